/* The one thing that we read of an ONNX file ourselves. */
#pragma once

#include "base/context.h"

/* Refuses what is no ONNX file, and one with a tensor whose data lies in another file. The runtime
 * would read that file, and a model from someone else must not choose what is read. */
efv_status efv_check_self_contained(efv_context *context, const uint8_t *bytes, size_t size);
