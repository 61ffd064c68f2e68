/* The figures of a finished tally. */
#pragma once

#include "job/evaluate/tally.h"

/* Completes the tally's evaluation, and hands it over. */
efv_status efv_summarise(efv_context *context, efv_tally *tally, efv_evaluation **evaluation);
