/* What the libFuzzer targets share. They run in an empty folder of their own. */
#pragma once

#include "base/memory.h"

/* Each target defines this. The data is its own to change, and a NUL follows it. */
efv_status fuzz(efv_context *context, char *data, size_t size);

void put_file(const char *path, const void *data, size_t size);

/* Corrects the checksums of a zip's stored members, so that changes to them are not just refused.
 */
void repair_zip(char *data, size_t size);

/* Opens a data set, and checks that its labels are consistent. */
efv_status check_dataset(efv_context *context, const char *path,
                         const efv_dataset_options *options);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
