/* The pass, as kernel/gpu.h describes it. */
#pragma once

#include "kernel/plan.h"
#include "kernel/reference.h"

efv_status efv_cuda_sum_sets(efv_context *context, const efv_plan *plan, bool hard,
                             const efv_rows *sets, size_t count, const double **statistics);
efv_status efv_cuda_assign(efv_context *context, const efv_plan *plan, const efv_pass_job *job);
