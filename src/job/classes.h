/* A model's classes, as a caller names or numbers them. */
#pragma once

#include "base/context.h"

/* Refuses a number that is neither that of a class nor EFV_BEST_CLASS. */
efv_status efv_check_class(efv_context *context, const efv_model *model, size_t class_index);
