/* The layout of PASCAL VOC: JPEGImages, Annotations and ImageSets/Main. */
#pragma once

#include "io/dataset/dataset.h"
#include "io/file/path.h"

/* The folder itself or the one below it that has the VOC layout; empty if there is none. */
efv_status efv_find_voc_root(efv_context *context, const char *folder, efv_path root);
efv_status efv_read_voc(efv_context *context, const char *root, const efv_dataset_options *options,
                        efv_dataset *dataset);
