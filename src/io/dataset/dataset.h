/* The inside of a data set, which the reader of each layout fills. */
#pragma once

#include "io/dataset/labels.h"
#include "io/file/names.h"

enum {
    EFV_MAX_LIST_SIZE = 2000000000, /* bytes of a manifest or list */
    EFV_MAX_INPUTS = INT32_MAX
};

#define EFV_NO_GROUP UINT32_MAX

/* One label of one input. */
typedef struct efv_tag {
    uint32_t input;
    efv_label label; /* numbered as in `classes` */
} efv_tag;

/* Whatever lies past its end weighs 1. */
typedef struct efv_weight_list {
    double *values;
    size_t count, capacity;
} efv_weight_list;

struct efv_dataset {
    efv_input *inputs;
    uint32_t *input_groups; /* numbered as in `groups` */
    size_t count, capacity, group_capacity;
    efv_tag *tags; /* in any order, perhaps repeated */
    size_t tag_count, tag_capacity;
    bool multilabel; /* even if no input has two labels */
    bool ungrouped;  /* every input is independent, whatever groups it was given */
    efv_names classes, groups;
    efv_weight_list input_weights, class_weights; /* the second is numbered as in `classes` */
    efv_input *regions; /* the masks of the first inputs; a zeroed one stands for none */
    size_t region_count, region_capacity;
    efv_pool pool; /* the inputs' paths and boxes */
};

static inline const efv_input *efv_dataset_region(const efv_dataset *dataset, size_t input) {
    const efv_input *mask = input < dataset->region_count ? &dataset->regions[input] : NULL;
    return mask && (mask->path || mask->kind == EFV_INPUT_PIXELS) ? mask : NULL;
}

EFV_DEFINE_OWNED(efv_dataset)

/* Labels an input that is already there. A class that an input gets twice is ignored only if it is
 * ignored both times. */
efv_status efv_dataset_add_label(efv_context *context, efv_dataset *dataset, size_t input,
                                 const char *label, bool ignored);

/* In scratch memory of the caller's scope. Class and group names are valid UTF-8 in byte order. An
 * unlabelled input is an error unless the set is multi-label. */
efv_status efv_dataset_labels(efv_context *context, const efv_dataset *dataset, efv_labels *labels);

/* The last step of efv_dataset_labels, which adds the weights if any were given. */
efv_status efv_dataset_list_weights(efv_context *context, const efv_dataset *dataset,
                                    efv_labels *labels);
