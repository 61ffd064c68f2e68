#include "harness.h"

efv_status fuzz(efv_context *context, char *data, size_t size) {
    put_file("manifest.csv", data, size);
    return check_dataset(context, "manifest.csv", NULL);
}
