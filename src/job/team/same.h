/* Collective steps. They refuse a team whose ranks were given different files, a different model or
 * recipe, or a different `value` of some other setting. */
#pragma once

#include "base/context.h"

efv_status efv_check_same_inputs(efv_context *context, const efv_input *inputs, size_t count);
efv_status efv_check_same_model(efv_context *context, const efv_model *model);
efv_status efv_check_same(efv_context *context, uint64_t value, const char *what);
