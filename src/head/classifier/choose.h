/* Choosing the loss, and how much each part of a vector counts, by cross-validation. */
#pragma once

#include "head/classifier/solver.h"
#include "head/head.h"

/* Collective. Sets the problems' loss, gives `subset`, which is theirs, the chosen gains, and says
 * in `chosen` what was chosen. That stays NULL if nothing was left open, or the inputs are too few.
 */
efv_status efv_choose(efv_context *context, const efv_head_settings *settings,
                      const efv_parts *parts, size_t memory, efv_problems *problems,
                      efv_subset *subset, json_t **chosen);
