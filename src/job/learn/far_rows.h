/* Rows that the subset of a sample missed, and that no component comes near. A few such outliers
 * would drag a component off its cluster, and a tiny distant cluster would get none of its own. */
#pragma once

#include "job/learn/sample.h"

/* For a family of real rows, appends some of the sample's rows that are far less likely than any of
 * the subset, the same on every rank. The subset becomes a copy in the caller's scope. */
efv_status efv_add_far_rows(efv_context *context, const efv_channel_sample *sample,
                            const efv_mixture *mixture, efv_rows *subset);
