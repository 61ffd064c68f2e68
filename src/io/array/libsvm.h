/* The entries of a row of LIBSVM text. */
#pragma once

#include "io/file/output.h"

/* Writes " index:value" for each value but zero, and ends the line. Values have nine significant
 * digits, so they read back as the same floats. The last is always written, so that readers learn
 * the dimension. */
efv_status efv_output_libsvm_entries(efv_context *context, efv_output *output, const float *values,
                                     size_t count);
