/* The lists in a VOC root's ImageSets/Main. SPLIT.txt names the images of a split, and
 * CLASS_SPLIT.txt follows each name with 1 if it is of the class, -1 if not, and 0 if it is only
 * difficult. */
#pragma once

#include "io/dataset/dataset.h"

typedef struct efv_voc_split {
    efv_names images;
    efv_names verdicts; /* the pairs of an image and a class that the lists decide */
} efv_voc_split;

/* Lists the images, and gives the data set the labels that the lists have for them. Image i must
 * then become its input i. `split` starts zeroed. */
efv_status efv_read_voc_lists(efv_context *context, const char *root, const char *split_name,
                              efv_voc_split *split, efv_dataset *dataset);
void efv_voc_split_clear(efv_voc_split *split);

/* Adds a label, unless a list has already decided on that image and class. */
efv_status efv_add_voc_label(efv_context *context, const efv_voc_split *split, size_t image,
                             const char *label, bool difficult, efv_dataset *dataset);
