/* The kernels of the GPU module. They keep to the rules in base/device.h. */
#pragma once

#include "base/device.h"
#include "kernel/plan.h"
#include "kernel/reference.h"

typedef struct efv_gpu_kernels {
    /* Whether every value of float or double rows on the device is in the interval. */
    efv_status (*screen)(efv_context *context, const efv_rows *rows, const efv_interval *interval,
                         bool *inside);

    /* The pass, on rows that lie on either side. The first is efv_pass_sum_sets, and the second
     * takes a job without weights or statistics. */
    efv_status (*sum_sets)(efv_context *context, const efv_plan *plan, bool hard,
                           const efv_rows *sets, size_t count, const double **statistics);
    efv_status (*assign)(efv_context *context, const efv_plan *plan, const efv_pass_job *job);
    /* Adds the dot products of `count` vectors on the host, each `length` values times its scale,
     * to the lower triangle of a matrix on the device. */
    efv_status (*add_gram)(efv_context *context, const int16_t *values, const float *scales,
                           size_t count, size_t length, float *gram, size_t stride);
} efv_gpu_kernels;

static inline const efv_gpu_kernels *efv_gpu(const efv_context *context) {
    return context->module->kernels;
}
