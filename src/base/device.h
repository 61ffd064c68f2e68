/* The GPU, as the rest of the library sees it: the functions of the module that src/cuda builds.
 *
 * A context whose `device` is not zero has a `module`. Each function works on that device through
 * the context's own queue, so that threads do not wait for each other, and returns when it is done.
 */
#pragma once

#include "base/rows.h"

struct efv_plan;
struct efv_pass_job;
struct efv_interval;

typedef struct efv_device_module {
    const char *version;
    size_t context_size; /* tells apart most builds of one version */

    /* Makes the context's card, as every other function does when it finds none. */
    efv_status (*open)(efv_context *context);
    void (*close)(struct efv_card *card);

    /* Zeroed memory on the device, or NULL if it would leave too little to work in. */
    efv_status (*reserve)(efv_context *context, size_t size, void **memory);
    void (*release)(efv_context *context, void *memory);
    /* Copies rows from the host or the device into such memory, without gaps. */
    efv_status (*put)(efv_context *context, const efv_rows *rows, void *to);
    /* Copies an array on the device to the host, in C order. With `indices`, of which there are
     * shape[0], it takes those along the first axis. */
    efv_status (*get)(efv_context *context, const efv_array *array, const size_t *indices,
                      void *to);
    /* Whether every value of float or double rows on the device is in the range. */
    efv_status (*screen)(efv_context *context, const efv_rows *rows,
                         const struct efv_interval *range, bool *inside);

    /* The pass, on rows that lie on either side. The first is efv_pass_sum_sets, and the second
     * takes a job without weights or statistics. */
    efv_status (*sum_sets)(efv_context *context, const struct efv_plan *plan, bool hard,
                           const efv_rows *sets, size_t count, const double **statistics);
    efv_status (*assign)(efv_context *context, const struct efv_plan *plan,
                         const struct efv_pass_job *job);
    /* Adds the dot products of `count` vectors on the host, each `length` values times its scale,
     * to the lower triangle of a matrix on the device. */
    efv_status (*add_gram)(efv_context *context, const int16_t *values, const float *scales,
                           size_t count, size_t length, float *gram, size_t stride);
} efv_device_module;

/* Whether the module is installed. It is not loaded. */
bool efv_has_cuda(void);

/* `device` is as in efv_array. A failure leaves the context on the CPU. */
efv_status efv_use_device(efv_context *context, size_t device);

/* Memory on the device that lasts until its variable's scope ends. */
typedef struct efv_device_memory {
    efv_context *context;
    void *data;
} efv_device_memory;

void efv_device_memory_release(efv_device_memory *memory);
#define EFV_DEVICE_MEMORY(owner, name)                                                             \
    EFV_CLEANUP(efv_device_memory_release) efv_device_memory name = {owner, NULL}

/* Refuses an array that lies on a GPU other than the context's. */
efv_status efv_check_reachable(efv_context *context, const efv_array *array);

/* Replaces an array on the device by a copy in scratch memory of the caller's scope. */
efv_status efv_array_to_host(efv_context *context, efv_array *array);
