/* CSV files that list paths, perhaps with their labels. */
#pragma once

#include "io/dataset/dataset.h"

typedef enum efv_manifest_kind {
    EFV_NO_MANIFEST,
    EFV_MANIFEST_OF_PATHS,
    EFV_MANIFEST_WITH_LABELS
} efv_manifest_kind;

/* Tells a manifest from a table of descriptors, or any other path, by its name and first rows. */
efv_status efv_find_manifest_kind(efv_context *context, const char *path,
                                  const efv_dataset_options *options, efv_manifest_kind *kind);

/* If `labelled`, the data set must be empty; if not, labels and groups may be missing. */
efv_status efv_read_manifest(efv_context *context, const char *path, bool labelled,
                             const efv_dataset_options *options, efv_dataset *dataset);
