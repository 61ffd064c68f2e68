/* Refusing the labels of a manifest where they are hardly meant as they read. */
#pragma once

#include "io/dataset/dataset.h"

/* Messages do not name the file. */
efv_status efv_check_labels(efv_context *context, const efv_dataset *dataset,
                            const efv_dataset_options *options);
