/* ONNX Runtime, which is loaded when the first network is. Every run stays on its calling thread,
 * so the runtime keeps no pool that a fork could break. */
#pragma once

#include "base/memory.h"

enum { EFV_MAX_OUTPUTS = 64, EFV_MAX_AXES = 4 };

/* A float32 tensor. The rank is 0 for a value of any other kind; a length that is left open is -1.
 */
typedef struct efv_tensor {
    size_t rank;
    int64_t shape[EFV_MAX_AXES];
    float *data;
} efv_tensor;

/* A network with one input, ready to run. Threads may share it. */
typedef struct efv_session {
    struct ort_session *handle;
    efv_tensor input;
    char *input_name, *output_names[EFV_MAX_OUTPUTS];
    size_t output_count;
    char *metadata; /* the file's entry "efv", or NULL */
} efv_session;

/* Close a zeroed session even if opening it fails. */
efv_status efv_session_open(efv_context *context, const void *bytes, size_t size,
                            efv_session *session);
void efv_session_close(efv_session *session);

/* Hands the outputs to `use`. They last only for that call. */
efv_status
efv_session_run(efv_context *context, const efv_session *session, const efv_tensor *input,
                efv_status (*use)(efv_context *context, const efv_tensor *outputs, void *user),
                void *user);
