/* The GPU, as the rest of the library sees it: the functions of the module that src/cuda builds.
 *
 * A context whose `device` is not zero has a `module`. Each function works on that device through
 * the context's own queue, so that threads do not wait for each other, and returns when it is done.
 */
#pragma once

#include "base/memory.h"
#include "base/module.h"
#include "base/rows.h"

typedef struct efv_device_module {
    efv_module_head head;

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

    const struct efv_gpu_kernels *kernels; /* what it computes; see kernel/gpu.h */
} efv_device_module;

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
