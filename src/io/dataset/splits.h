/* Telling a folder of splits, such as train and test, from a folder of classes. */
#pragma once

#include "io/file/path.h"

/* Gives the folder that holds the classes: `root`, or its split of the name `split`, which may be
 * NULL. A root of splits is refused unless one is named. */
efv_status efv_choose_split_folder(efv_context *context, const char *root, const char *split,
                                   efv_path chosen);
