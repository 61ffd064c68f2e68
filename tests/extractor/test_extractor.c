/* A small extractor with state, as the architecture page describes: the means of an image's rows.
 */
#include "extractor/source.h"
#include "images.h"

typedef struct row_means {
    efv_extractor extractor;
    int *opened;
} row_means;

static int closed;

static double own_size(const efv_feed *feed, size_t width, size_t height) {
    (void)feed, (void)width, (void)height;
    return 1;
}

static efv_status open_means(efv_context *context, const efv_extractor *self,
                             const efv_source *source, void **state) {
    ++*((const row_means *)self)->opened;
    const efv_masked_image *image = source->image;
    const efv_plane *plane =
        level_of(context, source->image, NULL, image->width, image->height, false)->planes;
    float *means;
    EFV_SCRATCH_ZEROED(context, means, plane->height);
    for (size_t y = 0; y < plane->height; y++)
        for (size_t x = 0; x < plane->width; x++)
            means[y] += efv_plane_row(plane, (ptrdiff_t)y)[x] / (float)plane->width;
    *state = means;
    return EFV_OK;
}

static efv_status describe(efv_context *context, const efv_source *source, void *state,
                           const efv_feed *feed, const efv_describe_request *request,
                           efv_features *features) {
    (void)context, (void)feed, (void)request;
    *features = (efv_features){efv_rows_packed(state, EFV_ROWS_FLOAT, source->image->height, 1),
                               .cell_starts[1] = source->image->height};
    return EFV_OK;
}

static void close_means(void *state) { closed += state != NULL; }

static void channels_share_one_opening_beside_the_grid(void **state) {
    efv_context *context = *state;
    int opened = 0;
    const row_means means = {{own_size, open_means, .describe = describe, .close = close_means},
                             &opened};
    const efv_sampling sampling = sampling_of("lbp", 1);
    efv_radiometry radiometry;
    efv_radiometry_init(0, &radiometry);
    const efv_feed feeds[] = {{&means.extractor, .radiometry = &radiometry},
                              {&efv_grid_extractor, .sampling = &sampling},
                              {&means.extractor, .sampling = NULL}};
    const uint8_t pixels[3][3] = {{0, 0, 0}, {51, 51, 51}, {255, 0, 255}};
    const efv_input input = {EFV_INPUT_PIXELS, .array = {pixels, EFV_UINT8, 2, .shape = {3, 3}}};
    {
        EFV_SOURCE(source);
        efv_features features[3];
        assert_ok(context, efv_source_open(context, feeds, 3, &input, 0, &source));
        for (size_t i = 0; i < 3; i++)
            assert_ok(context, efv_source_describe(context, &source, &feeds[i],
                                                   &(efv_describe_request){0}, &features[i]));
        assert_ptr_equal(features[0].rows.data, features[2].rows.data);
        assert_close(efv_row_value(&features[0].rows, 1, 0), 0.2, 1e-5);
        assert_int_equal(features[1].rows.count, 1);
    }
    assert_int_equal(opened, 1);
    assert_int_equal(closed, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(channels_share_one_opening_beside_the_grid)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
