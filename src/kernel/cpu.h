/* The CPU back end of the pass. */
#pragma once

#include "kernel/plan.h"
#include "kernel/reference.h"

efv_status efv_cpu_pass(efv_context *context, const efv_plan *plan, const efv_pass_job *job);
