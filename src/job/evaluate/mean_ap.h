/* The mean average precision of multi-label data, one class at a time. */
#pragma once

#include "job/evaluate/intervals.h"
#include "job/evaluate/tally.h"

/* Sets each class's AP and curve, each fold's metric and the evaluation's baseline. `spread` comes
 * in as that of a mean over the inputs, and leaves as that of the mean AP. */
efv_status efv_measure_mean_ap(efv_context *context, efv_tally *tally, efv_class_figures *classes,
                               efv_spread *spread);
