/* The readers of each layout of data set, and how they fill one. */
#pragma once

#include "io/dataset/dataset.h"
#include "io/file/names.h"
#include "io/file/path.h"

enum { EFV_MAX_LIST_SIZE = 2000000000 }; /* bytes of a manifest or list */

#define EFV_NO_GROUP UINT32_MAX

/* One label of one input. */
typedef struct efv_tag {
    uint32_t input;
    efv_label label; /* numbered as in `classes` */
} efv_tag;

struct efv_dataset {
    efv_input *inputs;
    uint32_t *input_groups; /* numbered as in `groups` */
    size_t count, capacity, group_capacity;
    efv_tag *tags; /* in any order, perhaps repeated */
    size_t tag_count, tag_capacity;
    bool multilabel; /* even if no input has two labels */
    efv_names classes, groups;
    efv_pool pool;
};

/* Labels an input that is already there. Of two labels of one class, one that is not ignored wins.
 */
efv_status efv_dataset_tag(efv_context *context, efv_dataset *dataset, size_t input,
                           const char *label, bool ignored);

efv_status efv_read_class_folders(efv_context *context, const char *root, bool grouped,
                                  efv_dataset *dataset);
efv_status efv_read_input_folder(efv_context *context, const char *root, efv_dataset *dataset);

/* The folder itself or the one below it that has the VOC layout; empty if there is none. */
efv_status efv_find_voc_root(efv_context *context, const char *folder, efv_path root);
efv_status efv_read_voc(efv_context *context, const char *root, const efv_dataset_options *options,
                        efv_dataset *dataset);
