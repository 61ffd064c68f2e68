/* Measuring the rows that EM starts from, for the lift and the floors. */
#pragma once

#include "mixture/mixture.h"

/* Calibrates a blank mixture. Real rows may hold a few far outliers, which would set every scale.
 * Those are left out, and marked in `outliers`, which starts as all false. */
efv_status efv_survey_rows(efv_context *context, const efv_mixture_settings *settings,
                           const efv_rows *rows, efv_mixture *blank, bool *outliers);
