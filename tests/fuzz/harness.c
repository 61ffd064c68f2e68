#include "harness.h"

#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/dataset/dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    efv_context *context = efv_context_new();
    char *copy = calloc(size + 1, 1);
    REQUIRE(context && copy);
    memcpy(copy, data, size);
    context->threads = 1;
    context->memory = 1 << 26;
    const efv_status status = fuzz(context, copy, size);
    REQUIRE(status == EFV_OK || *efv_context_message(context));
    efv_context_free(context);
    free(copy);
    return 0;
}

void put_file(const char *path, const void *data, size_t size) {
    unlink(path); /* some file systems write a file out when it is overwritten */
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static size_t field(const char *at, size_t size) {
    size_t value = 0;
    memcpy(&value, at, size);
    return value;
}

void repair_zip(char *data, size_t size) {
    enum { LOCAL_HEADER = 30, CENTRAL_HEADER = 46 };
    for (char *entry = data; (size_t)(entry - data) + CENTRAL_HEADER <= size; entry++) {
        const size_t local = field(entry + 42, 4), length = field(entry + 20, 4);
        if (memcmp(entry, "PK\1\2", 4) != 0 || local + LOCAL_HEADER > size)
            continue;
        const size_t start =
            local + LOCAL_HEADER + field(data + local + 26, 2) + field(data + local + 28, 2);
        if (start + length > size)
            continue;
        const uint32_t checksum = libdeflate_crc32(0, data + start, length);
        memcpy(entry + 16, &checksum, sizeof checksum);
        memcpy(data + local + 14, &checksum, sizeof checksum);
    }
}

efv_status check_dataset(efv_context *context, const char *path,
                         const efv_dataset_options *options) {
    EFV_OWNED(efv_dataset) dataset = NULL;
    efv_labels labels;
    EFV_TRY(efv_dataset_open(context, path, options, &dataset));
    REQUIRE(efv_dataset_labels(context, dataset, &labels) == EFV_OK);
    for (size_t i = 0; i < labels.count; i++) {
        REQUIRE(*efv_dataset_inputs(dataset)[i].path);
        REQUIRE(labels.multilabel || labels.starts[i + 1] == labels.starts[i] + 1);
        REQUIRE(!labels.groups || labels.groups[i] < labels.group_count);
    }
    for (size_t i = 0; i < labels.starts[labels.count]; i++)
        REQUIRE(labels.items[i].class_index < labels.class_count);
    for (size_t i = 1; i < labels.class_count; i++)
        REQUIRE(strcmp(labels.class_names[i - 1], labels.class_names[i]) < 0);
    return EFV_OK;
}
