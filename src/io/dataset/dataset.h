/* What the library needs of a data set beyond the public calls. */
#pragma once

#include "base/memory.h"
#include "io/dataset/labels.h"

EFV_DEFINE_OWNED(efv_dataset)

/* The data set's own records, to change in place: a copy of a long list would double its memory. */
efv_input *efv_dataset_edit_inputs(efv_dataset *dataset);

/* In scratch memory of the caller's scope. Class and group names are valid UTF-8 in byte order. An
 * unlabelled input is an error unless the set is multi-label. */
efv_status efv_dataset_labels(efv_context *context, const efv_dataset *dataset, efv_labels *labels);
