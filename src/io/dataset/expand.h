/* Turning a descriptor file of many sets into an input for each. */
#pragma once

#include "io/dataset/dataset.h"

/* Expands the inputs from `first` on. Each set gets the labels and the group of its file. */
efv_status efv_expand_sets(efv_context *context, efv_dataset *dataset, size_t first);
