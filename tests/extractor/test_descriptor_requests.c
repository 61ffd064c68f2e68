/* Cells, masks, boxes, samples, projections and threads choose and order rows, but change none. */
#include <math.h>
#include <string.h>

#include "images.h"

enum { WIDTH = 171, HEIGHT = 143 };

static efv_features describe(efv_context *context, efv_masked_image *masked,
                             const efv_sampling *sampling, efv_describe_request request) {
    efv_features features;
    request.positions = true;
    assert_ok(context, efv_describe(context, masked, sampling, &request, &features));
    return features;
}

static void assert_same_patch(const efv_features *a, size_t i, const efv_features *b, size_t j) {
    assert_true(i < a->rows.count && j < b->rows.count);
    assert_true(memcmp(efv_row(&a->rows, i), efv_row(&b->rows, j), a->rows.stride) == 0);
    assert_true(a->patches[i].x == b->patches[j].x && a->patches[i].y == b->patches[j].y);
}

static size_t cuts_passed(const double *cuts, size_t count, float position) {
    size_t passed = 0;
    while (passed < count && position + 0.5 >= cuts[passed])
        passed++;
    return passed;
}

static void orders_rows_by_cell(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, WIDTH, HEIGHT, 3, 1);
    efv_masked_image *masked = masked_of(context, &image);
    const efv_cuts cuts = {.y_count = 3, .y = {0.01, 0.34, 0.67}, .x_count = 2, .x = {0.31, 0.5}};
    efv_sampling sampling = sampling_of("sift", 4);
    sampling.position = sampling.mirror = true;
    const efv_features plain =
        describe(context, masked, &sampling, (efv_describe_request){.unprojected = true});
    const efv_features cut = describe(context, masked, &sampling,
                                      (efv_describe_request){.unprojected = true, .cuts = &cuts});
    assert_int_equal(cut.rows.dimension, 130);
    assert_int_equal(plain.cell_starts[1], plain.rows.count);

    size_t next = 0;
    for (size_t cell = 0; cell < 12; cell++) {
        assert_int_equal(cut.cell_starts[cell], next);
        for (size_t i = 0; i < plain.rows.count; i++) {
            const float *position = (const float *)efv_row(&plain.rows, i) + 128;
            assert_close(fabsf(position[0]), fabs(plain.patches[i].x / WIDTH - 0.5), 1e-6);
            assert_close(position[1], plain.patches[i].y / HEIGHT - 0.5, 1e-6);
            if (3 * cuts_passed(cuts.y, 3, position[1]) + cuts_passed(cuts.x, 2, position[0]) ==
                cell)
                assert_same_patch(&cut, next++, &plain, i);
        }
    }
    assert_int_equal(cut.cell_starts[12], next);
    assert_int_equal(cut.rows.count, next);
}

static const efv_box BOXES[] = {{-20, 9.5f, 99.5f, 80}, {60, 50, 900, HEIGHT}, {5, 5, 6, 6}};

static bool is_lit(size_t x, size_t y) { return (x / 20 + y / 30) % 3 != 0; }

static efv_masked_image *restricted_image(efv_context *context, const efv_array *image) {
    int16_t *lights = test_memory(context, (size_t)WIDTH * HEIGHT, sizeof *lights);
    for (size_t i = 0; i < (size_t)WIDTH * HEIGHT; i++)
        lights[i] = is_lit(i % WIDTH, i / WIDTH) ? -1 : 0;
    const efv_array mask = {lights, EFV_INT16, 2, {HEIGHT, WIDTH}, {0}, 0};
    efv_masked_image *masked = NULL;
    assert_ok(context,
              open_masked(context, image, WIDTH, HEIGHT, &mask, BOXES, EFV_COUNT(BOXES), &masked));
    return masked;
}

static void keeps_patches_in_boxes_and_mask(void **state) {
    efv_context *context = *state;
    /* As if decoded at a reduced size. */
    const efv_array image = test_image(context, WIDTH / 2, HEIGHT / 2, 3, 2);
    efv_masked_image *whole = NULL, *masked = restricted_image(context, &image);
    assert_ok(context, open_masked(context, &image, WIDTH, HEIGHT, NULL, NULL, 0, &whole));
    for (size_t d = 0; efv_descriptor(d); d++) {
        efv_sampling sampling = sampling_of(efv_descriptor(d)->name, 2);
        sampling.level_factor = 0.5;
        const efv_features all = describe_all(context, whole, &sampling);
        const efv_features kept = describe_all(context, masked, &sampling);
        size_t next = 0, counted = 0;
        for (size_t i = 0; i < all.rows.count; i++) {
            const efv_patch *p = &all.patches[i];
            const bool halved = p->size > (float)sampling.patch + 0.5f;
            const double half = (double)sampling.patch / 2 - 1e-4;
            const double across = half * (halved ? WIDTH / 86.0 : 1);
            const double down = half * (halved ? HEIGHT / 72.0 : 1);
            bool inside = false;
            for (const efv_box *box = BOXES; box < BOXES + EFV_COUNT(BOXES); box++)
                inside |= p->x - across >= box->left && p->x + across <= box->right &&
                          p->y - down >= box->top && p->y + down <= box->bottom;
            if (inside && is_lit((size_t)p->x, (size_t)p->y))
                assert_same_patch(&kept, next++, &all, i);
        }
        assert_true(next > 0 && next < all.rows.count / 2);
        assert_int_equal(kept.rows.count, next);
        assert_ok(context, efv_count_patches(context, masked, &sampling, &counted));
        assert_int_equal(counted, next);
    }
}

static void refuses_bad_masks_and_boxes(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, 40, 30, 1, 3);
    const efv_array mask = test_image(context, 30, 40, 1, 3);
    efv_masked_image *masked = NULL;
    assert_fails(context, open_masked(context, &image, 40, 30, &mask, NULL, 0, &masked),
                 EFV_ERROR_INPUT, "mask is 30 x 40");
    assert_fails(context,
                 open_masked(context, &image, 40, 30, NULL, &(efv_box){30, 0, 10, 9}, 1, &masked),
                 EFV_ERROR_INPUT, "left, top, right, bottom");

    assert_ok(context, open_masked(context, &image, 40, 30, NULL, BOXES, 0, &masked));
    const efv_sampling sampling = sampling_of("lbp", 2);
    assert_int_equal(describe_all(context, masked, &sampling).rows.count, 0);
}

static void samples_are_rows_of_the_whole(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, WIDTH, HEIGHT, 3, 4);
    const efv_cuts cuts = {.y_count = 1, .y = {0.4}, .x_count = 1, .x = {0.6}};
    efv_masked_image *images[] = {masked_of(context, &image), restricted_image(context, &image)};
    for (size_t d = 0; efv_descriptor(d); d++)
        FOR_EACH_ISA(context) {
            const size_t variant = d + context->isa;
            efv_masked_image *masked = images[variant % 2];
            efv_sampling sampling = sampling_of(efv_descriptor(d)->name, 3);
            sampling.mirror = variant % 3 == 0;
            efv_describe_request request = {.cuts = &cuts, .sample_key = d};
            const efv_features all = describe(context, masked, &sampling, request);
            const size_t total = all.rows.count, sizes[] = {1, 7, total / 9, total - 1, total + 5};
            for (size_t s = 0; s < EFV_COUNT(sizes); s++) {
                request.sample = sizes[s];
                const efv_features some = describe(context, masked, &sampling, request);
                assert_int_equal(some.rows.count, EFV_MIN(sizes[s], total));
                for (size_t i = 0; i < some.rows.count; i++) {
                    const size_t pick = efv_stratified(d, i, some.rows.count, total);
                    assert_same_patch(&some, i, &all, pick);
                    assert_true((i < some.cell_starts[2]) == (pick < all.cell_starts[2]));
                }
            }
        }
}

static void assert_projects(efv_context *context, efv_masked_image *masked, const char *name) {
    enum { OUTPUTS = 13 };
    efv_sampling sampling = sampling_of(name, 2);
    const bool signs = efv_descriptor(sampling.descriptor)->binarised;
    sampling.position = !signs && strcmp(name, "brief") != 0;
    const efv_features raw = describe_all(context, masked, &sampling);
    const size_t inputs = raw.rows.dimension;
    double *centre = test_memory(context, (OUTPUTS + 1) * inputs, sizeof *centre);
    const double *matrix = centre + inputs;
    efv_random random = {.key = inputs};
    for (size_t i = 0; i < (OUTPUTS + 1) * inputs; i++)
        centre[i] = 0.1 * random_normal(&random);
    EFV_OWNED(efv_projection) projection = NULL;
    assert_ok(context, efv_projection_new(context, inputs, OUTPUTS, centre, matrix, &projection));

    const efv_rows rows =
        describe(context, masked, &sampling, (efv_describe_request){.projection = projection}).rows;
    assert_int_equal(rows.count, raw.rows.count);
    assert_int_equal(rows.dimension, OUTPUTS + 2 * sampling.position);
    assert_int_equal(rows.type, signs ? EFV_ROWS_BITS : EFV_ROWS_FLOAT);
    for (size_t i = 0; i < rows.count; i++) {
        for (size_t k = 0; k < OUTPUTS; k++) {
            double expected = 0;
            for (size_t j = 0; j < inputs; j++)
                expected += matrix[k * inputs + j] * (efv_row_value(&raw.rows, i, j) - centre[j]);
            if (!signs || fabs(expected) > 1e-5)
                assert_close(efv_row_value(&rows, i, k), signs ? (double)(expected > 0) : expected,
                             1e-5);
        }
        if (sampling.position)
            assert_close(efv_row_value(&rows, i, OUTPUTS), raw.patches[i].x / WIDTH - 0.5, 1e-6);
        for (size_t padding = OUTPUTS; signs && padding < 16; padding++)
            assert_true(efv_row_value(&rows, i, padding) == 0);
    }
}

static void projects_and_binarises(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, WIDTH, HEIGHT, 3, 5);
    efv_masked_image *masked = masked_of(context, &image);
    FOR_EACH_ISA(context) {
        assert_projects(context, masked, "sift");
        assert_projects(context, masked, "sift-bin");
        assert_projects(context, masked, "colour");
        assert_projects(context, masked, "brief");
    }
}

static void threads_change_no_bit(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, 530, 401, 3, 6);
    for (size_t d = 0; efv_descriptor(d); d++) {
        EFV_SCOPE(context);
        efv_sampling sampling = sampling_of(efv_descriptor(d)->name, 3);
        sampling.max_pixels = d % 2 * 100000;
        efv_rows rows[2];
        for (size_t i = 0; i < 2; i++) {
            context->threads = 1 + 4 * i;
            rows[i] = describe_all(context, masked_of(context, &image), &sampling).rows;
        }
        assert_same_rows(&rows[0], &rows[1]);
    }
}

static void takes_images_of_any_shape(void **state) {
    efv_context *context = *state;
    static const size_t sizes[][3] = {{1, 1, 0}, {23, 500, 0}, {24, 5000, 830}, {5000, 24, 830}};
    for (size_t s = 0; s < EFV_COUNT(sizes); s++) {
        const efv_array image = test_image(context, sizes[s][0], sizes[s][1], 3, s);
        for (size_t d = 0; efv_descriptor(d); d++) {
            EFV_SCOPE(context);
            const efv_sampling sampling = sampling_of(efv_descriptor(d)->name, 5);
            const efv_rows rows = describe_all(context, masked_of(context, &image), &sampling).rows;
            if (sampling.patch == 24 || s == 0)
                assert_int_equal(rows.count, sizes[s][2]);
            double sum = 0;
            for (size_t i = 0; i < rows.count; i++)
                for (size_t j = 0; j < rows.dimension; j++)
                    sum += efv_row_value(&rows, i, j);
            assert_true(isfinite(sum));
        }
    }
}

static void scales_to_the_working_size(void **state) {
    (void)state;
    const efv_sampling sampling = {.min_pixels = 90000, .max_pixels = 250000, .max_zoom = 4};
    assert_close(efv_working_scale(&sampling, 500, 375), 1, 0);
    assert_close(efv_working_scale(&sampling, 2000, 500), 0.5, 0);
    assert_close(efv_working_scale(&sampling, 200, 200), 1.5, 0);
    assert_close(efv_working_scale(&sampling, 32, 32), 4, 0);
    assert_close(efv_working_scale(&(efv_sampling){0}, 9000, 9000), 1, 0);
}

static void refuses_what_it_cannot_follow(void **state) {
    efv_context *context = *state;
    static const struct {
        const char *name;
        size_t patch, step, levels;
        bool position;
        const char *words;
    } cases[] = {{"sift", 22, 6, 5, false, "multiple of 4"},
                 {"colour", 260, 6, 5, false, "to 256"},
                 {"lbp", 24, 1, 5, false, "needs patch 3"},
                 {"contrast", 24, 3, 5, false, "from 2 to 16"},
                 {"sift", 24, 0, 5, false, "step"},
                 {"sift", 24, 6, 0, false, "levels"},
                 {"sift-bin", 24, 6, 5, true, "bits of sift-bin"},
                 {"covariance", 24, 6, 5, true, "matrices"}};
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        efv_sampling sampling = sampling_of(cases[i].name, cases[i].levels);
        sampling.patch = cases[i].patch;
        sampling.step = cases[i].step;
        sampling.position = cases[i].position;
        assert_fails(context, efv_sampling_check(context, &sampling), EFV_ERROR_USAGE,
                     cases[i].words);
    }

    const uint8_t black = 0;
    const efv_array huge = {&black, EFV_UINT8, 3, {9000, 9000, 1}, {0, 0, 1}, 0};
    const efv_sampling sampling = sampling_of("sift", 1);
    size_t count;
    assert_fails(context, efv_count_patches(context, masked_of(context, &huge), &sampling, &count),
                 EFV_ERROR_INPUT, "max-pixels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(orders_rows_by_cell),          CONTEXT_TEST(keeps_patches_in_boxes_and_mask),
        CONTEXT_TEST(refuses_bad_masks_and_boxes),  CONTEXT_TEST(samples_are_rows_of_the_whole),
        CONTEXT_TEST(projects_and_binarises),       CONTEXT_TEST(threads_change_no_bit),
        CONTEXT_TEST(takes_images_of_any_shape),    CONTEXT_TEST(scales_to_the_working_size),
        CONTEXT_TEST(refuses_what_it_cannot_follow)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
