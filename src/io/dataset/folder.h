/* Which files below a folder are inputs, and of which class and group. */
#pragma once

#include "io/dataset/dataset.h"

/* Each folder below `root` is a class. If `grouped`, each folder below a class is a group. */
efv_status efv_read_class_folders(efv_context *context, const char *root, bool grouped,
                                  efv_dataset *dataset);
/* Adds the inputs without labels. */
efv_status efv_read_input_folder(efv_context *context, const char *root, efv_dataset *dataset);
