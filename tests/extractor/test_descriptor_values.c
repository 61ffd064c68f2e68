/* Each descriptor against its definition, on every instruction set. */
#include <math.h>
#include <string.h>

#include "extractor/grid/descriptor/brief_pattern.h"
#include "extractor/grid/descriptor/method.h"
#include "images.h"
#include "plain.h"

typedef struct trial {
    const char *name;
    double tolerance;
    size_t patches[6]; /* ending with 0 */
} trial;

static const trial TRIALS[] = {{"sift", 3e-5, {24, 4, 12, 16, 40}},
                               {"sift-bin", 3e-5, {24}},
                               {"brief", 0, {24, 8, 31}},
                               {"lbp", 0, {3}},
                               {"covariance", 2e-5, {24, 4, 12, 40}},
                               {"colour-histogram", 1e-8, {24, 4, 20}},
                               {"lhs", 2e-7, {3}},
                               {"contrast", 3e-5, {5, 2, 3, 4, 7, 16}},
                               {"colour", 1e-4, {24, 4, 20}}};

static size_t diagonal_entry(size_t side, size_t i) { return i * side - i * (i - 1) / 2; }

static void assert_row(const efv_rows *rows, size_t index, const double *expected, bool squared,
                       double tolerance) {
    for (size_t d = 0, i = 0, j = 0; d < rows->dimension; d++) {
        const double value = efv_row_value(rows, index, d);
        if (rows->side) { /* as a correlation, so that small entries count */
            const double scale = sqrt(expected[diagonal_entry(rows->side, i)] *
                                      expected[diagonal_entry(rows->side, j)]);
            assert_close(value / scale, expected[d] / scale, tolerance);
            j = j + 1 < rows->side ? j + 1 : ++i;
        } else if (squared) { /* a root magnifies errors near zero */
            assert_close(value * value, expected[d] * expected[d], tolerance);
        } else if (rows->type != EFV_ROWS_BITS || !isnan(expected[d])) {
            assert_close(value, expected[d], tolerance);
        }
    }
}

/* Checks the grid in full, and the values at its corners and at a few other patches. */
static void compare(efv_context *context, const efv_array *image, const efv_sampling *sampling,
                    double tolerance) {
    EFV_SCOPE(context);
    efv_masked_image *masked = masked_of(context, image);
    const efv_features features = describe_all(context, masked, sampling);
    const bool colour = efv_method_of(context->isa, sampling->descriptor)->colour;
    const size_t patch = sampling->patch, step = sampling->step;
    const efv_level *level = NULL;
    size_t first = 0;
    for (size_t l = 0; l < sampling->levels; l++) {
        const double scale = pow(sampling->level_factor, (double)l);
        const size_t width = (size_t)lround((double)image->shape[1] * scale);
        const size_t height = (size_t)lround((double)image->shape[0] * scale);
        if (width < patch || height < patch)
            break;
        level = level_of(context, masked, level, width, height, colour);
        const size_t columns = (width - patch) / step + 1, rows = (height - patch) / step + 1;
        const size_t count = columns * rows,
                     corners[] = {0, columns - 1, count - columns, count - 1};
        assert_true(first + count <= features.rows.count);
        for (size_t probe = 0; probe < 4 + 100 / patch; probe++) {
            const size_t i = probe < 4 ? corners[probe] : efv_hash(width + step, probe) % count;
            const size_t left = (width - patch) % step / 2 + i % columns * step;
            const size_t top = (height - patch) % step / 2 + i / columns * step;
            double expected[PLAIN_MAX_DIMENSION];
            plain_descriptor(sampling, level, (long)left, (long)top, expected);
            assert_row(&features.rows, first + i, expected, sampling->root, tolerance);
            const efv_patch *place = &features.patches[first + i];
            assert_close(place->x * (double)width / (double)image->shape[1],
                         (double)left + (double)patch / 2, 1e-6);
            assert_close(place->y * (double)height / (double)image->shape[0],
                         (double)top + (double)patch / 2, 1e-6);
            assert_close(place->size, (double)patch / scale, 0.3);
        }
        first += count;
    }
    assert_int_equal(features.rows.count, first);
}

static void matches_the_definitions(void **state) {
    efv_context *context = *state;
    static const size_t steps[] = {1, 2, 3, 4, 6, 7, 29, 45};
    context->threads = 1;
    efv_random random = {.key = 1};
    for (size_t d = 0; efv_descriptor(d); d++) {
        assert_true(d < EFV_COUNT(TRIALS));
        assert_string_equal(efv_descriptor(d)->name, TRIALS[d].name);
        for (size_t p = 0; p < EFV_COUNT(TRIALS[d].patches) && TRIALS[d].patches[p]; p++)
            for (size_t s = 0; s < EFV_COUNT(steps); s++) {
                EFV_SCOPE(context);
                efv_sampling sampling = sampling_of(TRIALS[d].name, 2);
                sampling.patch = TRIALS[d].patches[p];
                sampling.step = steps[s];
                sampling.root = d == 0 && (p + s) % 2;
                const size_t room = EFV_MIN(24 * steps[s], 130);
                const size_t width = sampling.patch + efv_random_below(&random, room);
                const size_t height = sampling.patch + efv_random_below(&random, room);
                const efv_array image = test_image(context, width, height, s % 3 ? 3 : 1, s);
                FOR_EACH_ISA(context) { compare(context, &image, &sampling, TRIALS[d].tolerance); }
            }
    }
}

static void takes_the_largest_patch(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, EFV_MAX_PATCH + 9, EFV_MAX_PATCH + 1, 3, 2);
    for (size_t d = 0; d < EFV_COUNT(TRIALS); d++) {
        efv_sampling sampling = sampling_of(TRIALS[d].name, 1);
        sampling.patch = efv_method_of(context->isa, d)->max_patch;
        compare(context, &image, &sampling, 3 * TRIALS[d].tolerance);
    }
}

/* Permuting entries must give what describing the mirror image gives. */
static void mirrors_like_the_image(void **state) {
    efv_context *context = *state;
    for (size_t d = 0; d < EFV_COUNT(TRIALS); d++)
        FOR_EACH_ISA(context) {
            EFV_SCOPE(context);
            efv_sampling sampling = sampling_of(TRIALS[d].name, 1);
            const size_t width = sampling.patch + 18 * sampling.step;
            const efv_array image = test_image(context, width, 31, 3, d);
            efv_array flipped = efv_array_strided(&image);
            flipped.data = (const uint8_t *)image.data + 3 * (width - 1);
            flipped.strides[1] = -3;
            const efv_rows expected =
                describe_all(context, masked_of(context, &flipped), &sampling).rows;

            sampling.mirror = true;
            const efv_features both = describe_all(context, masked_of(context, &image), &sampling);
            assert_int_equal(both.rows.count, 2 * expected.count);
            const size_t strip = 19 * 16;
            for (size_t i = 0; i < expected.count; i++) {
                double values[PLAIN_MAX_DIMENSION] = {0};
                for (size_t j = 0; j < expected.dimension; j++)
                    values[j] = efv_row_value(&expected, i / 19 * 19 + 18 - i % 19, j);
                const size_t before = i / strip * strip;
                const size_t plain = before + i;
                const size_t mirrored = plain + EFV_MIN(strip, expected.count - before);
                assert_memory_equal(&both.patches[plain], &both.patches[mirrored],
                                    sizeof(efv_patch));
                assert_row(&both.rows, mirrored, values, false, TRIALS[d].tolerance);
            }
        }
}

static void assert_definite(const efv_rows *rows, size_t index) {
    double m[9][9];
    for (size_t i = 0, d = 0; i < 9; i++)
        for (size_t j = i; j < 9; j++)
            m[i][j] = efv_row_value(rows, index, d++);
    for (size_t k = 0; k < 9; k++) {
        assert_true(m[k][k] > 0.9e-6);
        for (size_t i = k + 1; i < 9; i++)
            for (size_t j = i; j < 9; j++)
                m[i][j] -= m[k][i] * m[k][j] / m[k][k];
    }
}

static void covariances_are_definite(void **state) {
    efv_context *context = *state;
    enum { SIZE = 64, KINDS = 7 };
    uint8_t(*pixels)[SIZE] = test_memory(context, SIZE, SIZE);
    const efv_array image = {pixels, EFV_UINT8, 2, {SIZE, SIZE}, {0}, 0};
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (size_t y = 0; y < SIZE; y++)
            for (size_t x = 0; x < SIZE; x++) {
                const size_t values[KINDS] = {255,
                                              4 * x,
                                              2 * (x + y),
                                              255 * (x > y),
                                              x % 2 * 255,
                                              (x + y) % 2 * 255,
                                              x > 30 ? (x + y) % 2 * 255 : 0};
                pixels[y][x] = (uint8_t)values[kind];
            }
        FOR_EACH_ISA(context) {
            EFV_SCOPE(context);
            const efv_sampling sampling = sampling_of("covariance", 3);
            const efv_rows rows = describe_all(context, masked_of(context, &image), &sampling).rows;
            assert_int_equal(rows.side, 9);
            for (size_t i = 0; i < rows.count; i++)
                assert_definite(&rows, i);
        }
    }
}

static void assert_featureless(const char *name, const efv_rows *rows) {
    assert_true(rows->count > 0);
    for (size_t i = 1; i < rows->count; i++)
        assert_true(memcmp(efv_row(rows, i), rows->data, rows->stride) == 0);
    for (size_t d = 0; d < rows->dimension; d++) {
        const double value = efv_row_value(rows, 0, d);
        assert_true(isfinite(value));
        if (strcmp(name, "colour") == 0)
            assert_true(d % 6 < 3 || value == 0);
        else if (rows->side)
            assert_true(d < diagonal_entry(9, 2) || value == 0 || value == 1e-6f);
        else if (strcmp(name, "colour-histogram") != 0)
            assert_true(value == (strcmp(name, "lbp") == 0));
    }
}

static void flat_images_stay_flat(void **state) {
    efv_context *context = *state;
    static const float colours[][3] = {
        {0, 0, 0}, {1, 1, 1}, {0.5f, 0.75f, 0.25f}, {0.9f, 0.3f, 0.07f}};
    for (size_t c = 0; c < EFV_COUNT(colours); c++)
        FOR_EACH_ISA(context) {
            EFV_SCOPE(context);
            const size_t side = c % 2 ? 23 : 301;
            const efv_array image = {colours[c], EFV_FLOAT32, 3, {side, side, 3}, {0, 0, 4}, 0};
            efv_masked_image *masked = masked_of(context, &image);
            for (size_t d = 0; d < EFV_COUNT(TRIALS); d++) {
                efv_sampling sampling = sampling_of(TRIALS[d].name, 3);
                sampling.min_pixels = sampling.max_pixels = 4000;
                sampling.max_zoom = 4;
                const efv_rows rows = describe_all(context, masked, &sampling).rows;
                assert_featureless(TRIALS[d].name, &rows);
            }
        }
}

/* A change would silently spoil every saved BRIEF model. */
static void the_brief_pattern_is_fixed(void **state) {
    (void)state;
    efv_brief_pair pairs[EFV_BRIEF_BITS];
    efv_brief_pattern(24, pairs);
    uint64_t digest = 0;
    double square = 0;
    for (size_t i = 0; i < sizeof pairs; i++) {
        const uint8_t coordinate = ((const uint8_t *)pairs)[i];
        digest = efv_hash(digest, coordinate);
        square += pow(coordinate - 11.5, 2) / sizeof pairs;
    }
    assert_close(sqrt(square), 24.0 / 5, 0.06);
    assert_int_equal(digest, 0x31df4d6aa12618b5u);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(matches_the_definitions), CONTEXT_TEST(takes_the_largest_patch),
        CONTEXT_TEST(mirrors_like_the_image),  CONTEXT_TEST(covariances_are_definite),
        CONTEXT_TEST(flat_images_stay_flat),   CONTEXT_TEST(the_brief_pattern_is_fixed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
