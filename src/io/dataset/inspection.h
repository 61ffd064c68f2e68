/* The labels of good and faulty parts. */
#pragma once

#include "io/dataset/labels.h"

/* The classes of an anomaly model, in byte order. */
enum { EFV_ANOMALOUS, EFV_GOOD };
extern const char *const efv_anomaly_classes[2];

bool efv_is_good_class(const char *name);

/* As efv_dataset_labels, with those two classes. An input is good unless it has a label that says
 * otherwise. If no class is named as good, all inputs are taken for good while `learning`. */
efv_status efv_anomaly_labels(efv_context *context, const efv_dataset *dataset, bool learning,
                              efv_labels *labels);
