#include "harness.h"
#include "io/dataset/manifest.h"

efv_status fuzz(efv_context *context, char *data, size_t size) {
    put_file("manifest.csv", data, size);
    const efv_dataset_options named = {.label_column = "a, b", .label_separator = " "};
    efv_manifest_kind kind;
    REQUIRE(efv_find_manifest_kind(context, "manifest.csv", &named, &kind) == EFV_OK);
    check_dataset(context, "manifest.csv", &named);
    return check_dataset(context, "manifest.csv", NULL);
}
