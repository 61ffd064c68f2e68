#include "fixtures.h"

efv_mixture_settings default_settings(size_t family, size_t components) {
    return (efv_mixture_settings){family, components, false, NAN, NAN, NAN, NAN, false, 0, 0};
}

efv_named_array named(const char *name, const double *data, size_t length, size_t width,
                      size_t depth) {
    return (efv_named_array){name,
                             {.data = data,
                              .type = EFV_FLOAT64,
                              .rank = 1 + (width > 0) + (depth > 0),
                              .shape = {length, width, depth}}};
}

double *array_of(const efv_mixture *mixture, const char *name) {
    size_t count;
    const efv_named_array *arrays = efv_mixture_arrays(mixture, &count);
    const efv_array *array = efv_find_array(arrays, count, name);
    assert_non_null(array);
    return (double *)array->data;
}

/* Every family finds its parameters among the arrays, and passes over the rest. */
efv_mixture *random_mixture(efv_context *context, size_t family, size_t components, size_t size,
                            double separation, uint64_t seed) {
    EFV_SCOPE(context);
    const size_t count = components * size;
    double *weights = test_memory(context, components + (5 + size) * count, sizeof(double));
    double *mean = weights + components, *var = mean + count, *p = var + count, *rate = p + count;
    double *alpha = rate + count, *scale = alpha + count, n = 40;
    efv_random random = {seed, 0};
    for (size_t k = 0; k < components; k++)
        weights[k] = (double)(components + 2 * k) / (double)(components * (2 * components - 1));
    for (size_t i = 0; i < count; i++) {
        const double z = separation * random_normal(&random);
        mean[i] = 3 + 2 * z;
        var[i] = 0.5 + efv_random_uniform(&random);
        p[i] = 0.5 + 0.45 * tanh(2 * z);
        rate[i] = 8 * exp(2.5 * tanh(z / 2));
        alpha[i] = 2 * rate[i];
    }
    for (size_t k = 0; k < components; k++)
        for (size_t i = 0; i < size; i++)
            for (size_t j = 0; j < size; j++)
                scale[(k * size + i) * size + j] =
                    sqrt(rate[k * size + i] * rate[k * size + j]) * (i == j ? 1 : 0.3);
    const efv_named_array arrays[] = {
        named("weights", weights, components, 0, 0),   named("mean", mean, components, size, 0),
        named("var", var, components, size, 0),        named("p", p, components, size, 0),
        named("rate", rate, components, size, 0),      named("alpha", alpha, components, size, 0),
        named("scale", scale, components, size, size), named("n", &n, 1, 0, 0)};
    const efv_mixture_settings settings = default_settings(family, 0);
    efv_mixture *mixture = NULL;
    assert_ok(context,
              efv_mixture_from_arrays(context, &settings, arrays, EFV_COUNT(arrays), &mixture));
    return mixture;
}

efv_rows draw_rows(efv_context *context, const efv_mixture *mixture, size_t count, uint64_t seed,
                   int32_t *labels) {
    const size_t side = mixture->hyper.side, dimension = mixture->hyper.dimension;
    const size_t width = side ? side * side : dimension;
    double *data = test_memory(context, count * width, sizeof *data), *next = data;
    assert_ok(context, efv_mixture_sample(context, mixture, count, seed, data, labels));
    for (size_t i = 0; i < count * width; i++)
        if (!side || i % side >= i / side % side)
            *next++ = data[i];
    efv_rows rows = efv_rows_packed(data, EFV_ROWS_DOUBLE, count, dimension);
    rows.side = side;
    return rows;
}

efv_rows converted(efv_context *context, const efv_rows *rows, efv_row_type type) {
    efv_rows copy = *rows;
    copy.type = type;
    copy.stride = efv_row_size(type, rows->dimension);
    void *data = test_memory(context, rows->count, copy.stride);
    for (size_t i = 0; i < rows->count * rows->dimension; i++) {
        const double value = efv_row_value(rows, i / rows->dimension, i % rows->dimension);
        if (type == EFV_ROWS_FLOAT)
            ((float *)data)[i] = (float)value;
        else
            ((double *)data)[i] = value;
    }
    copy.data = data;
    return copy;
}

efv_rows validated(efv_context *context, size_t family, const efv_rows *rows) {
    efv_rows result;
    assert_ok(context, efv_validate_rows(context, efv_family_at(family), rows, 0, &result));
    return result;
}

double step_em(efv_context *context, efv_mixture **mixture, const efv_rows *rows, bool *revived) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_mixture) old = *mixture;
    double *statistics = test_memory(context, efv_mixture_statistics_length(old), sizeof(double));
    assert_ok(context, efv_mixture_accumulate(context, old, EFV_ASSIGN_FIT, rows, statistics));
    assert_ok(context,
              efv_mixture_maximise(context, old, statistics, 1, rows, 5, mixture, revived));
    return efv_mixture_mean_log_likelihood(old, statistics);
}

efv_mixture *fit_mixture(efv_context *context, const efv_mixture_settings *settings,
                         const efv_rows *rows, size_t steps, uint64_t seed) {
    efv_mixture *mixture = NULL;
    bool revived;
    assert_ok(context,
              efv_mixture_start(context, &(efv_start){settings, *rows, rows->count, steps, seed},
                                &mixture, &(double){0}));
    for (size_t step = 0; step < steps; step++)
        assert_true(isfinite(step_em(context, &mixture, rows, &revived)));
    return mixture;
}

double *gather(efv_context *context, const efv_encoder *encoder, const efv_rows *rows) {
    double *statistics =
        test_memory(context, efv_encoder_statistics_length(encoder), sizeof(double));
    assert_ok(context, efv_encoder_accumulate(context, encoder, rows, statistics));
    return statistics;
}

encoded finish(efv_context *context, const efv_encoder *encoder, const double *statistics) {
    encoded vector = {.length = efv_encoder_length(encoder)};
    vector.values = test_memory(context, vector.length, sizeof(float));
    memset(vector.values, 0xff, vector.length * sizeof(float)); /* NaN, unless it is written */
    assert_ok(context, efv_encoder_finish(context, encoder, statistics, THETA, 1, vector.values));
    assert_true(isfinite(length_of(vector)));
    return vector;
}

encoded encode(efv_context *context, efv_encoding encoding, const efv_mixture *mixture,
               const efv_rows *rows) {
    EFV_OWNED(efv_encoder) encoder = NULL;
    assert_ok(context, efv_encoder_new(context, &encoding, mixture, 0, &encoder));
    return finish(context, encoder, gather(context, encoder, rows));
}

double length_of(encoded vector) {
    double squares = 0;
    for (size_t i = 0; i < vector.length; i++)
        squares += (double)vector.values[i] * vector.values[i];
    return sqrt(squares);
}

double distance(encoded a, encoded b) {
    assert_int_equal(a.length, b.length);
    double squares = 0;
    for (size_t i = 0; i < a.length; i++)
        squares += pow((double)a.values[i] - b.values[i], 2);
    return sqrt(squares) / length_of(b);
}
