#include "base/device.h"

#include <string.h>

#include "base/array.h"

static const efv_module_info cuda = {
    .name = "cuda",
    .absent = "this build has no CUDA module; install the CUDA toolkit and build efv from source "
              "as docs/gpu.md says, or use the cpu",
    .broken = "CUDA needs an NVIDIA GPU, its driver and cuBLAS; install what is missing, or use "
              "the cpu"};

static void close_card(efv_context *context) {
    if (context->card)
        context->module->close(EFV_TAKE(context->card));
}

efv_status efv_use_device(efv_context *context, size_t device) {
    for (size_t i = 0; i < context->worker_count; i++)
        close_card(&context->workers[i]);
    close_card(context);
    context->device = 0;
    if (!device)
        return EFV_OK;
    const void *module;
    EFV_TRY(efv_load_module(context, &cuda, &module));
    context->module = module;
    context->device = device;
    const efv_status status = context->module->open(context);
    if (status != EFV_OK)
        context->device = 0;
    return status;
}

void efv_device_memory_release(efv_device_memory *memory) {
    if (memory->data)
        memory->context->module->release(memory->context, memory->data);
}

efv_status efv_check_reachable(efv_context *context, const efv_array *array) {
    if (!array->device || array->device == context->device)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "the descriptors are on a GPU that is not in use; set device to cuda:%zu, or "
                    "move them to the host",
                    array->device - 1);
}

efv_status efv_array_to_host(efv_context *context, efv_array *array) {
    if (!array->device)
        return EFV_OK;
    EFV_TRY(efv_check_reachable(context, array));
    char *copy;
    EFV_SCRATCH(context, copy, efv_product(efv_array_count(array), efv_type_size(array->type)));
    EFV_TRY(context->module->get(context, array, NULL, copy));
    array->data = copy;
    array->device = 0;
    memset(array->strides, 0, sizeof array->strides);
    return EFV_OK;
}
