/* Vectors, their attribution to rows, and look-up tables. */
#include "mixture/fixtures.h"

static const efv_encoding ENCODINGS[] = {
    {.power = 0.5, .l2 = true, .cardinality = true},
    {.power = 1},
    {.power = 1, .l2 = true},
    {.power = 1, .cardinality = true},
    {.power = 1, .l2 = true, .cardinality = true, .normalizer = EFV_NORMALIZER_DIAGONAL},
    {.power = 0.3, .l2 = true, .intra = true},
    {.power = 0.5, .l2 = true, .intra = true, .cardinality = EFV_CARDINALITY_BOUNDED},
    {.power = 1, .l2 = true, .cardinality = EFV_CARDINALITY_BOUNDED},
    {.power = 1, .cardinality = EFV_CARDINALITY_BOUNDED},
    {.encoder = EFV_ENCODER_VLAD, .power = 1, .l2 = true},
    {.encoder = EFV_ENCODER_BOW, .power = 1},
    {.encoder = EFV_ENCODER_BOW, .power = 0.5, .l2 = true}};

static float *random_weights(efv_context *context, size_t count) {
    float *weights = test_memory(context, count, sizeof *weights);
    efv_random random = {count, 0};
    for (size_t i = 0; i < count; i++)
        weights[i] = (float)random_normal(&random);
    return weights;
}

static double score_of(encoded vector, const float *weights) {
    double score = 0;
    for (size_t i = 0; i < vector.length; i++)
        score += (double)vector.values[i] * weights[i];
    return score;
}

static void divide(encoded part, double divisor) {
    for (size_t j = 0; j < part.length; j++)
        part.values[j] /= (float)divisor;
}

static void powers_and_norms_follow_their_definitions(void **state) {
    efv_context *context = *state;
    enum { K = 5, Q = 38, LEADING = 1 + K };
    static const double powers[] = {0, 0.3, 0.5, 1, 2};
    FOR_EACH_ISA(context) {
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, GAUSSIAN, K, Q / 2, 0.2, 1);
        const efv_rows rows =
            draw_rows(context, mixture, 4, 2, NULL); /* so that a block is faint */
        for (size_t i = 0; i < 4 * EFV_COUNT(powers); i++) {
            const efv_encoding encoding = {
                .cardinality = true, .power = powers[i / 4], .intra = i & 1, .l2 = i & 2};
            const encoded expected = encode(context, ENCODINGS[3], mixture, &rows);
            for (float *g = expected.values; g < expected.values + expected.length; g++)
                *g = (float)copysign(pow(fabsf(*g), encoding.power), *g);
            const encoded leading = {expected.values, LEADING};
            double shortest = 0;
            for (size_t k = 0; k < K; k++)
                shortest += length_of((encoded){expected.values + LEADING + k * Q, Q}) / (4 * K);
            for (size_t k = 0; encoding.intra && k <= K; k++) {
                const encoded part =
                    k < K ? (encoded){expected.values + LEADING + k * Q, Q} : leading;
                divide(part, fmax(length_of(part), shortest));
            }
            if (encoding.l2)
                divide(expected, length_of(expected));
            assert_close(distance(encode(context, encoding, mixture, &rows), expected), 0, 1e-6);
        }
    }
}

static void an_empty_set_has_only_its_cardinality(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, family, 3, 4, 1, 1);
        const efv_rows rows = validated(context, family, &(efv_rows){0});
        for (size_t i = 0; i < EFV_COUNT(ENCODINGS); i++) {
            const encoded vector = encode(context, ENCODINGS[i], mixture, &rows);
            const double size = !ENCODINGS[i].cardinality ? 0 : ENCODINGS[i].l2 ? 1 : sqrt(THETA);
            assert_close(vector.values[0], -size, 1e-6);
            assert_close(length_of(vector), size, 1e-6);
        }
    }
}

/* The rows are attributed in two parts, as pooling cells would be. */
static void check_attribution(efv_context *context, const efv_encoding *encoding,
                              const efv_mixture *mixture, const efv_rows *rows) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_encoder) encoder = NULL;
    assert_ok(context,
              efv_encoder_new(context, encoding, mixture, mixture ? 0 : rows->dimension, &encoder));
    const double gain = 0.7, *statistics = gather(context, encoder, rows);
    const encoded vector = finish(context, encoder, statistics);
    const float *weights = random_weights(context, vector.length);
    double *parts = test_memory(context, rows->count, sizeof *parts), total = NAN;
    const efv_attribution cells[] = {{efv_rows_slice(rows, 0, 17), parts},
                                     {efv_rows_slice(rows, 17, rows->count - 17), parts + 17}};
    assert_ok(context, efv_encoder_attribute(context, encoder, statistics, THETA, gain, weights,
                                             cells, 2, &total));
    for (size_t row = 0; row < rows->count; row++)
        total += parts[row];
    const double length = length_of(vector);
    assert_close(total / length, gain * score_of(vector, weights) / length, 2e-6);

    /* Under eq. 6 alone, a row's part is its own score, less the cardinality term's. */
    if (encoding == &ENCODINGS[3]) {
        const efv_rows row = efv_rows_slice(rows, 5, 1);
        const encoded own = encode(context, *encoding, mixture, &row);
        own.values[0] = 0;
        assert_close(parts[5], gain * score_of(own, weights), 3e-3);
    }
}

static void contributions_sum_to_the_score(void **state) {
    efv_context *context = *state;
    FOR_EACH_FAMILY(family) {
        for (size_t size = 5; size <= 29; size += 24) { /* five bits are counted */
            EFV_OWNED(efv_mixture)
            mixture = random_mixture(context, family, 4 * size,
                                     family == WISHART ? 3 + size / 4 : size, 0.3, 1);
            efv_rows rows = draw_rows(context, mixture, 200, 2, NULL);
            rows = validated(context, family, &rows);
            for (size_t i = 0; i < EFV_COUNT(ENCODINGS); i++)
                check_attribution(context, &ENCODINGS[i], mixture, &rows);
            efv_encoding other = IMPROVED;
            other.layout = family == GAUSSIAN ? EFV_LAYOUT_SKIMAGE : EFV_LAYOUT_EFV;
            other.encoder = family == BERNOULLI && size == 5 ? EFV_ENCODER_HISTOGRAM : 0;
            check_attribution(context, &other, other.encoder ? NULL : mixture, &rows);
        }
    }
}

static void counting_codes_matches_the_pass(void **state) {
    efv_context *context = *state;
    for (size_t bits = 3; bits <= 8; bits += 5) {
        EFV_OWNED(efv_mixture) source = random_mixture(context, BERNOULLI, 4, bits, 0.5, 1);
        const efv_rows numbers = draw_rows(context, source, 500, 2, NULL);
        const efv_rows codes = validated(context, BERNOULLI, &numbers);
        EFV_OWNED(efv_mixture) mixture = random_mixture(context, GAUSSIAN, 7, bits, 0.2, 3);
        for (size_t i = 0; i < EFV_COUNT(ENCODINGS); i++) {
            EFV_OWNED(efv_encoder) encoder = NULL;
            assert_ok(context, efv_encoder_new(context, &ENCODINGS[i], mixture, bits, &encoder));
            assert_int_equal(efv_encoder_statistics_length(encoder), 1 + (1 << bits));
            assert_close(distance(finish(context, encoder, gather(context, encoder, &codes)),
                                  encode(context, ENCODINGS[i], mixture, &numbers)),
                         0, 1e-4);
        }
    }
}

static void a_histogram_holds_the_shares_of_codes(void **state) {
    efv_context *context = *state;
    const efv_encoding encoding = {.encoder = EFV_ENCODER_HISTOGRAM, .power = 1};
    const efv_rows rows = efv_rows_packed((uint8_t[]){0x80, 0x40, 0x80, 0x80}, EFV_ROWS_BITS, 4, 2);
    EFV_OWNED(efv_encoder) encoder = NULL;
    assert_fails(context, efv_encoder_new(context, &encoding, NULL, 9, &encoder), EFV_ERROR_USAGE,
                 "1 to 8 bits");
    assert_ok(context, efv_encoder_new(context, &encoding, NULL, 2, &encoder));
    assert_close(distance(finish(context, encoder, gather(context, encoder, &rows)),
                          (encoded){(float[]){0, 0.25f, 0.75f, 0}, 4}),
                 0, 0);
}

static void look_up_tables_are_exact(void **state) {
    efv_context *context = *state;
    enum { CLASSES = 3 };
    const efv_encoding histogram = {.encoder = EFV_ENCODER_HISTOGRAM, .power = 1, .l2 = true};
    EFV_OWNED(efv_mixture) mixture = random_mixture(context, BERNOULLI, 37, 8, 0.5, 1);
    efv_rows rows = draw_rows(context, mixture, 3000, 2, NULL);
    rows = validated(context, BERNOULLI, &rows);
    for (size_t i = 0; i <= EFV_COUNT(ENCODINGS); i++) {
        context->isa = (efv_isa)(i % (efv_best_isa() + 1));
        const efv_encoding *encoding = i < EFV_COUNT(ENCODINGS) ? &ENCODINGS[i] : &histogram;
        EFV_OWNED(efv_encoder) encoder = NULL;
        assert_ok(context, efv_encoder_new(context, encoding, mixture, 8, &encoder));
        const size_t length = efv_encoder_length(encoder);
        const float *weights = random_weights(context, CLASSES * length);
        efv_lookup *lookup;
        assert_ok(context, efv_lookup_new(context, encoder, THETA, weights, CLASSES, &lookup));
        assert_true((lookup != NULL) == (encoding->power == 1));
        for (size_t count = 0; lookup && count <= rows.count; count = 50 * count + 1) {
            const efv_rows some = efv_rows_slice(&rows, 0, count);
            const double *statistics = gather(context, encoder, &some);
            const encoded vector = finish(context, encoder, statistics);
            float scores[CLASSES];
            efv_lookup_scores(lookup, statistics, scores);
            for (size_t c = 0; c < CLASSES; c++)
                assert_close(scores[c], score_of(vector, weights + c * length), 2e-6);
        }
        efv_lookup_free(lookup);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(powers_and_norms_follow_their_definitions),
                                       CONTEXT_TEST(an_empty_set_has_only_its_cardinality),
                                       CONTEXT_TEST(contributions_sum_to_the_score),
                                       CONTEXT_TEST(counting_codes_matches_the_pass),
                                       CONTEXT_TEST(a_histogram_holds_the_shares_of_codes),
                                       CONTEXT_TEST(look_up_tables_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
