/* Output files that appear whole or not at all. */
#pragma once

#include "base/memory.h"

typedef struct efv_output efv_output;

/* A device or pipe, such as /dev/stdout, is written directly. */
efv_status efv_output_open(efv_context *context, const char *path, efv_output **output);
efv_status efv_output_write(efv_context *context, efv_output *output, const void *bytes,
                            size_t size);
efv_status efv_output_commit(efv_context *context, efv_output *output);
/* Without a commit, this leaves the old file as it was and nothing else. */
void efv_output_free(efv_output *output);
EFV_DEFINE_OWNED(efv_output)
