/* Bringing the header of an earlier format up to date, so that its model behaves as it did. */
#pragma once

#include "io/file/json.h"

efv_status efv_migrate_header(efv_context *context, json_int_t format, json_t *header);
