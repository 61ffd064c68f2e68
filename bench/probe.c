/* Single stages of the library that the public API does not offer alone, for bench/native.py. */
#include <math.h>
#include <string.h>

#include "extractor/grid/describe.h"
#include "head/classifier/solver.h"
#include "head/classifier/svm.h"
#include "machine_limits.h"
#include "mixture/arrays.h"
#include "mixture/kmeans.h"
#include "mixture/maximise.h"
#include "mixture/start.h"

EFV_API efv_status bench_multiply_add(efv_context *context, size_t rounds, double *operations) {
    float value = 0.5f;
    *operations = EFV_ISA_SELECT(context->isa, bench_limit_loops)->multiply_add(rounds, &value);
    return EFV_OK;
}

EFV_API efv_status bench_read(efv_context *context, const float *values, size_t count, float *sum) {
    *sum = EFV_ISA_SELECT(context->isa, bench_limit_loops)->sum(values, count);
    return EFV_OK;
}

/* Repeats a public call without returning to Python in between. */
EFV_API efv_status bench_encode(efv_context *context, const efv_model *model,
                                const efv_input *inputs, size_t count, float *vectors,
                                size_t repeats) {
    for (size_t i = 0; i < repeats; i++)
        EFV_TRY(efv_encode(context, model, inputs, count, vectors));
    return EFV_OK;
}

EFV_API efv_status bench_gaussians(efv_context *context, const efv_array *weights,
                                   const efv_array *mean, const efv_array *var,
                                   efv_mixture **mixture) {
    const efv_named_array arrays[] = {{"weights", *weights}, {"mean", *mean}, {"var", *var}};
    const efv_mixture_settings settings = {
        .floor = NAN, .smoothing = NAN, .concentration = NAN, .degrees = NAN};
    return efv_mixture_from_arrays(context, &settings, arrays, EFV_COUNT(arrays), mixture);
}

EFV_API void bench_mixture_free(efv_mixture *mixture) { efv_mixture_free(mixture); }

/* One iteration of EM. Fills the new K x D means. */
EFV_API efv_status bench_iterate(efv_context *context, const efv_mixture *mixture,
                                 const float *data, size_t count, double *means) {
    EFV_SCOPE(context);
    const size_t dimension = mixture->hyper.dimension;
    const efv_rows rows = efv_rows_packed(data, EFV_ROWS_FLOAT, count, dimension);
    double *statistics;
    EFV_SCRATCH_ZEROED(context, statistics, efv_mixture_statistics_length(mixture));
    EFV_TRY(efv_mixture_accumulate(context, mixture, EFV_ASSIGN_FIT, &rows, statistics));
    EFV_OWNED(efv_mixture) next = NULL;
    bool revived;
    /* As in a fit, empty components are revived from a subset of the size that it starts with. */
    const size_t start = efv_mixture_start_size(mixture->components, dimension);
    const efv_rows subset = efv_rows_slice(&rows, 0, EFV_MIN(start, count));
    EFV_TRY(efv_mixture_maximise(context, mixture, statistics, 1, &subset, 0, &next, &revived));

    size_t array_count;
    const efv_named_array *arrays = efv_mixture_arrays(next, &array_count);
    for (size_t i = 0; i < array_count; i++)
        if (strcmp(arrays[i].name, "mean") == 0)
            memcpy(means, arrays[i].array.data, next->components * dimension * sizeof *means);
    return EFV_OK;
}

/* One iteration of k-means, from the K x D centres in `start` to those in `means`. */
EFV_API efv_status bench_kmeans(efv_context *context, const float *data, size_t count,
                                size_t components, size_t dimension, const double *start,
                                double *means) {
    EFV_SCOPE(context);
    const efv_rows rows = efv_rows_packed(data, EFV_ROWS_FLOAT, count, dimension);
    double *sizes, gain;
    EFV_SCRATCH(context, sizes, components);
    memcpy(means, start, components * dimension * sizeof *means);
    return efv_kmeans_step(context, &rows, components, means, sizes, &gain);
}

/* From pixels to raw descriptors on the paper's pyramid. Gives their number and size. */
EFV_API efv_status bench_describe(efv_context *context, const char *name, const efv_array *pixels,
                                  size_t *count, size_t *bytes) {
    EFV_SCOPE(context);
    size_t index = 0;
    while (efv_descriptor(index) && strcmp(efv_descriptor(index)->name, name) != 0)
        index++;
    const efv_descriptor_info *info = efv_descriptor(index);
    if (!info)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no descriptor '%s'", name);
    const size_t height = pixels->shape[0], width = pixels->shape[1];
    const efv_sampling sampling = {.descriptor = index,
                                   .max_pixels = width * height,
                                   .max_zoom = 1,
                                   .levels = 5,
                                   .level_factor = M_SQRT1_2,
                                   .patch = info->patch,
                                   .step = info->step};
    efv_masked_image *masked;
    efv_image image;
    efv_radiometry radiometry;
    efv_radiometry_init(0, &radiometry);
    EFV_TRY(efv_image_from_array(context, pixels, "image", &image));
    EFV_TRY(efv_masked_image_new(context, &image, &radiometry, NULL, NULL, 0, true, &masked));
    efv_features features;
    EFV_TRY(efv_describe(context, masked, &sampling, &(efv_describe_request){0}, &features));
    *count = features.rows.count;
    *bytes = *count * efv_row_size(features.rows.type, features.rows.dimension);
    return EFV_OK;
}

enum { USUAL_SOLVER, STREAMED_HINGE, STREAMED_SQUARES };

/* As for a set too large for a Gram matrix. The vectors must have unit length. */
static efv_status stream(efv_context *context, const efv_head_data *data, double c,
                         bool least_squares, efv_head *head) {
    efv_subset all;
    EFV_TRY(efv_subset_all(context, data->store, data->labels->count, &all));
    efv_problems problems = {.subset = &all,
                             .labels = data->labels,
                             .count = data->labels->class_count,
                             .classes = data->labels->class_count,
                             .c = c,
                             .least_squares = least_squares,
                             .tolerance = efv_final_tolerance(c),
                             .max_passes = SIZE_MAX,
                             .weights = head->weights,
                             .biases = head->biases};
    EFV_SCRATCH(context, problems.unconverged, problems.count);
    void *state;
    EFV_TRY(efv_stream_solver.open(context, &problems, data->memory, &state));
    const efv_status status = efv_stream_solver.solve(context, state, &problems);
    if (efv_stream_solver.close)
        efv_stream_solver.close(state);
    return status;
}

/* One-vs-all SVMs from float32 vectors, the copy into the store included. `memory` is for the
 * store, and again for the solver. */
EFV_API efv_status bench_svm(efv_context *context, const float *vectors, const uint32_t *classes,
                             size_t count, size_t dimension, size_t class_count, double c,
                             size_t memory, size_t solver, float *weights, float *biases) {
    EFV_SCOPE(context);
    size_t *starts;
    efv_label *items;
    const char **names;
    EFV_SCRATCH_ZEROED(context, starts, count + 1);
    EFV_SCRATCH(context, items, count);
    EFV_SCRATCH(context, names, class_count);
    for (size_t i = 0; i < class_count; i++)
        names[i] = "a class";
    EFV_OWNED(efv_store) store = NULL;
    EFV_TRY(efv_store_new(context, dimension, count, memory, &store));
    for (size_t i = 0; i < count; i++) {
        starts[i + 1] = i + 1;
        items[i] = (efv_label){.class_index = classes[i]};
        EFV_TRY(efv_store_put(context, store, i, vectors + i * dimension));
    }
    const efv_labels labels = {.count = count,
                               .class_count = class_count,
                               .starts = starts,
                               .items = items,
                               .class_names = names};
    efv_head head = {.weights = weights, .biases = biases};
    const efv_head_data data = {store, &labels, .memory = memory};
    const efv_status status =
        solver != USUAL_SOLVER
            ? stream(context, &data, c, solver == STREAMED_SQUARES, &head)
            : efv_svm_train(context, &(efv_head_settings){.c = c}, &data, &head, &c);
    free(head.held_out.inputs);
    free(head.held_out.scores);
    return status;
}
