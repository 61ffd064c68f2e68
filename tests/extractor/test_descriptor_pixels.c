/* From arrays of any kind to the levels of a pyramid. */
#include <math.h>
#include <string.h>

#include "images.h"

enum { WIDTH = 37, HEIGHT = 21, SAMPLES = WIDTH * HEIGHT * 3 };

static const efv_level *first_level(efv_context *context, const efv_array *image, bool colour) {
    return level_of(context, masked_of(context, image), NULL, image->shape[1], image->shape[0],
                    colour);
}

static double at(const efv_level *level, size_t plane, size_t x, size_t y) {
    return efv_plane_row(&level->planes[plane], (ptrdiff_t)y)[x];
}

static void assert_alike(efv_context *context, const efv_array *a, const efv_array *b,
                         double tolerance) {
    EFV_SCOPE(context);
    for (int colour = 0; colour < 2; colour++) {
        const efv_level *first = first_level(context, a, colour);
        const efv_level *second = first_level(context, b, colour);
        for (size_t i = 0; i < 3 * a->shape[0] * a->shape[1]; i++) {
            const size_t x = i / 3 % a->shape[1], y = i / 3 / a->shape[1];
            assert_close(at(first, i % 3, x, y), at(second, i % 3, x, y), tolerance);
        }
    }
}

static efv_array retyped(efv_context *context, const efv_array *image, efv_type type, double white,
                         double black) {
    efv_array twin = *image;
    void *data = test_memory(context, efv_array_count(image), sizeof(double));
    for (size_t i = 0; i < efv_array_count(image); i++) {
        const double value = black + ((const uint8_t *)image->data)[i] * (white - black) / 255;
        if (type == EFV_UINT16)
            ((uint16_t *)data)[i] = (uint16_t)lround(value);
        else if (type == EFV_INT16)
            ((int16_t *)data)[i] = (int16_t)lround(value);
        else if (type == EFV_INT64)
            ((int64_t *)data)[i] = llround(value);
        else if (type == EFV_FLOAT32)
            ((float *)data)[i] = (float)value;
        else
            ((double *)data)[i] = value;
    }
    twin.data = data;
    twin.type = type;
    return twin;
}

static void full_range_copies_read_alike(void **state) {
    efv_context *context = *state;
    static const struct {
        efv_type type;
        double white, black, tolerance;
    } twins[] = {{EFV_UINT16, 65535, 0, 0},
                 {EFV_UINT16, 65280, 0, 4e-3},
                 {EFV_FLOAT32, 1, 0, 0},
                 {EFV_FLOAT64, 1, 0, 0}};
    for (size_t channels = 1; channels <= 4; channels++) {
        const efv_array image = test_image(context, WIDTH, HEIGHT, channels, 1);
        memset((void *)image.data, 255, channels);
        memset((uint8_t *)image.data + channels, 0, channels);
        for (size_t t = 0; t < EFV_COUNT(twins); t++) {
            const efv_array twin =
                retyped(context, &image, twins[t].type, twins[t].white, twins[t].black);
            FOR_EACH_ISA(context) { assert_alike(context, &image, &twin, twins[t].tolerance); }
        }
    }
}

static void a_dark_image_keeps_its_depth(void **state) {
    efv_context *context = *state;
    uint8_t dark[] = {0, 3, 9, 15, 2, 1};
    const efv_array image = {dark, EFV_UINT8, 2, {2, 3}, {0}, 0};
    const efv_array deep = retyped(context, &image, EFV_UINT16, 65535, 0);
    const efv_array real = retyped(context, &image, EFV_FLOAT32, 1, 0);
    assert_alike(context, &image, &deep, 0);
    assert_alike(context, &image, &real, 0);
}

static void reads_bools_and_overshoot(void **state) {
    efv_context *context = *state;
    const uint8_t bytes[] = {0, 255, 255, 0}, flags[] = {0, 1, 7, 0};
    const float overshot[] = {-0.1f, 1.1f, 1, 0};
    const efv_array image = {bytes, EFV_UINT8, 2, {2, 2}, {0}, 0};
    assert_alike(context, &image, &(efv_array){flags, EFV_BOOL, 2, {2, 2}, {0}, 0}, 0);
    assert_alike(context, &image, &(efv_array){overshot, EFV_FLOAT32, 2, {2, 2}, {0}, 0}, 0);
}

static void follows_any_strides(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, WIDTH, HEIGHT, 3, 2);
    const uint8_t *bytes = image.data;
    uint8_t backwards[SAMPLES], fortran[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        backwards[SAMPLES - 1 - i] =
            fortran[(i % 3 * WIDTH + i / 3 % WIDTH) * HEIGHT + i / 3 / WIDTH] = bytes[i];
    const efv_array views[] = {
        {backwards + SAMPLES - 1, EFV_UINT8, 3, {HEIGHT, WIDTH, 3}, {-3 * WIDTH, -3, -1}, 0},
        {fortran, EFV_UINT8, 3, {HEIGHT, WIDTH, 3}, {1, HEIGHT, WIDTH * HEIGHT}, 0}};
    FOR_EACH_ISA(context) {
        assert_alike(context, &image, &views[0], 0);
        assert_alike(context, &image, &views[1], 0);
    }

    const efv_array grey = {bytes, EFV_UINT8, 2, {HEIGHT, WIDTH}, {0}, 0};
    assert_alike(context, &grey,
                 &(efv_array){bytes, EFV_UINT8, 3, {HEIGHT, WIDTH, 3}, {WIDTH, 1, 0}, 0}, 0);
}

static void composites_over_mid_grey(void **state) {
    efv_context *context = *state;
    const uint8_t rgba[] = {200, 100, 50, 255, 200, 100, 50, 0, 255, 0, 128, 51};
    const double expected[3][3] = {{200, 100, 50}, {128, 128, 128}, {153.4, 102.4, 128}};
    const efv_array image = {rgba, EFV_UINT8, 3, {1, 3, 4}, {0}, 0};
    FOR_EACH_ISA(context) {
        const efv_level *colour = first_level(context, &image, true);
        const efv_level *grey = first_level(context, &image, false);
        for (size_t x = 0; x < 3; x++) {
            const double *rgb = expected[x];
            for (size_t c = 0; c < 3; c++)
                assert_close(at(colour, c, x, 0), rgb[c] / 255, 3e-6);
            assert_close(at(grey, 0, x, 0),
                         (0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]) / 255, 3e-6);
        }
    }
}

static efv_status open_image(efv_context *context, efv_array image) {
    efv_masked_image *masked;
    return open_masked(context, &image, image.shape[1], image.shape[0], NULL, NULL, 0, &masked);
}

static void refuses_what_is_no_image(void **state) {
    efv_context *context = *state;
    float *values = test_memory(context, SAMPLES, sizeof *values);
    const efv_array image = {values, EFV_FLOAT32, 3, {HEIGHT, WIDTH, 3}, {0}, 0};
    for (size_t i = 0; i < SAMPLES; i++)
        values[i] = 293 + (float)(i % 7);
    assert_fails(context, open_image(context, image), EFV_ERROR_INPUT, "--range");
    assert_fails(context, open_image(context, (efv_array){values, EFV_UINT8, 3, {3, 9, 9}, {0}, 0}),
                 EFV_ERROR_INPUT, "last axis");
    assert_fails(context, open_image(context, (efv_array){values, EFV_UINT8, 1, {9}, {0}, 0}),
                 EFV_ERROR_INPUT, "height x width");
    assert_fails(context, open_image(context, (efv_array){values, EFV_UINT8, 2, {0, 9}, {0}, 0}),
                 EFV_ERROR_INPUT, "no pixels");
}

static double keys_weight(size_t input, size_t inputs, size_t output, size_t outputs) {
    const double ratio = (double)inputs / (double)outputs;
    const double x = fabs((double)input + 0.5 - ((double)output + 0.5) * ratio) / fmax(1, ratio);
    return x >= 2   ? 0
           : x >= 1 ? -0.5 * (x - 1) * (x - 2) * (x - 2)
                    : (x - 1) * (1.5 * x * x - x - 1);
}

static void assert_resized(const efv_level *from, const efv_level *to, size_t plane, size_t x,
                           size_t y) {
    const efv_plane *in = from->planes, *out = to->planes;
    double sum = 0, total = 0;
    for (size_t j = 0; j < in->height; j++) {
        const double down = keys_weight(j, in->height, y, out->height);
        for (size_t i = 0; i < in->width && down != 0; i++) {
            const double weight = down * keys_weight(i, in->width, x, out->width);
            sum += weight * at(from, plane, i, j);
            total += weight;
        }
    }
    assert_close(at(to, plane, x, y), fmin(fmax(sum / total, 0), 1), 3e-6);
}

static void resizes_by_the_cubic(void **state) {
    efv_context *context = *state;
    static const size_t sizes[][4] = {{71, 50, 50, 35}, {17, 9, 69, 37}, {333, 290, 19, 18},
                                      {1, 1, 33, 33},   {2, 97, 5, 16},  {64, 64, 1, 1},
                                      {40, 33, 40, 32}};
    for (size_t s = 0; s < EFV_COUNT(sizes); s++)
        FOR_EACH_ISA(context) {
            EFV_SCOPE(context);
            const size_t *size = sizes[s], count = size[2] * size[3];
            const efv_array image = test_image(context, size[0], size[1], 3, s);
            efv_masked_image *masked = masked_of(context, &image);
            const efv_level *full = level_of(context, masked, NULL, size[0], size[1], s % 2);
            for (int streamed = 0; streamed < 2; streamed++) {
                const efv_level *resized =
                    level_of(context, masked, streamed ? NULL : full, size[2], size[3], s % 2);
                for (size_t probe = 0; probe < 40; probe++) {
                    const size_t i = probe < 2 ? probe * (count - 1) : efv_hash(s, probe) % count;
                    assert_resized(full, resized, probe % 3, i % size[2], i / size[2]);
                }
            }
        }
}

static size_t scratch_bytes(const efv_context *context) {
    size_t bytes = 0;
    for (size_t i = 0; i < context->scratch_capacity; i++)
        bytes += context->scratch[i].size;
    return bytes;
}

/* Stripes finer than the result must vanish, not alias. */
static void reduces_24_megapixels_in_little_memory(void **state) {
    efv_context *context = *state;
    context->threads = 1;
    uint8_t row[6000];
    for (size_t x = 0; x < sizeof row; x++)
        row[x] = x % 5 < 2 ? 255 : 0;
    const efv_array image = {row, EFV_UINT8, 2, {4000, sizeof row}, {0, 1}, 0};
    const efv_level *level = level_of(context, masked_of(context, &image), NULL, 547, 365, false);
    for (size_t x = 2; x < 545; x++)
        assert_close(at(level, 0, x, x % 365), 0.4, 0.01);
    assert_true(scratch_bytes(context) < 4 << 20);
}

static void channels_share_levels(void **state) {
    efv_context *context = *state;
    const efv_array image = test_image(context, 90, 70, 3, 3);
    const efv_sampling sift = sampling_of("sift", 3), contrast = sampling_of("contrast", 3);
    const efv_rows alone = describe_all(context, masked_of(context, &image), &contrast).rows;

    efv_masked_image *masked = masked_of(context, &image);
    describe_all(context, masked, &sift);
    const efv_level *newest = masked->pyramid.levels;
    const efv_rows shared = describe_all(context, masked, &contrast).rows;
    assert_ptr_equal(masked->pyramid.levels, newest);
    assert_same_rows(&alone, &shared);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(full_range_copies_read_alike),
                                       CONTEXT_TEST(a_dark_image_keeps_its_depth),
                                       CONTEXT_TEST(reads_bools_and_overshoot),
                                       CONTEXT_TEST(follows_any_strides),
                                       CONTEXT_TEST(composites_over_mid_grey),
                                       CONTEXT_TEST(refuses_what_is_no_image),
                                       CONTEXT_TEST(resizes_by_the_cubic),
                                       CONTEXT_TEST(reduces_24_megapixels_in_little_memory),
                                       CONTEXT_TEST(channels_share_levels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
