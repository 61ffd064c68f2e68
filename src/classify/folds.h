/* Splitting inputs for cross-validation. */
#pragma once

#include "base/labels.h"

/* Gives each input a fold below `folds`, keeping groups whole and classes as even as it can. There
 * must be at least that many groups, or inputs. With exactly that many, folds follow their order.
 */
efv_status efv_make_folds(efv_context *context, const efv_labels *labels, size_t folds,
                          uint64_t seed, uint32_t *fold_of_input);
