#include "job/map/frames.h"

#include <string.h>

#include "extractor/image/intensity.h"
#include "job/run.h"

enum { PROGRAM_BYTES = 24 << 20 };

/* Much of what a model holds is worked out from its arrays, and as large again. */
static size_t model_bytes(const efv_model *model) {
    const efv_network *network = model->recipe.network;
    const size_t size = efv_model_array_bytes(model);
    return network ? efv_network_footprint(network) + 2 * (size - network->size) : 2 * size;
}

efv_status efv_frames_claim(efv_context *context, efv_frames *frames, size_t size) {
    if (size > frames->memory) {
        const size_t needed = (efv_memory_budget(context) >> 20) + ((size - frames->memory) >> 20);
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "this map needs a memory of %zuM or more, or a longer stride", needed + 2);
    }
    frames->memory -= size;
    return EFV_OK;
}

efv_status efv_frames_open(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t held, efv_frames *frames) {
    *frames = (efv_frames){model, input, .memory = efv_memory_budget(context)};
    EFV_TRY(efv_frames_claim(context, frames, PROGRAM_BYTES + model_bytes(model) + held));
    /* The rasters leave room for one thread, and the least number of cells. */
    const size_t reserve = EFV_MIN(frames->memory / 2, 3 * (size_t)EFV_WORKER_BYTES);
    for (size_t mask = 0; mask < 2; mask++) {
        efv_raster *raster = mask ? &frames->mask : &frames->image;
        EFV_TRY(efv_raster_open(context, input, mask, efv_spare(frames->memory, reserve), raster));
        EFV_TRY(efv_frames_claim(context, frames, efv_raster_held(raster)));
    }
    const efv_raster *image = &frames->image, *mask = &frames->mask;
    if (!mask->width || (mask->width == image->width && mask->height == image->height))
        return EFV_OK;
    return efv_source_blame(context, &(efv_source){.input = input},
                            EFV_FAIL(context, EFV_ERROR_INPUT,
                                     "the mask is %zu x %zu pixels but the image is %zu x %zu; "
                                     "give a mask of the image's size",
                                     mask->width, mask->height, image->width, image->height));
}

static efv_status find_opaque(efv_context *context, const efv_image *image, double *opaque) {
    const efv_array array = efv_array_strided(&image->pixels);
    *opaque = 0;
    return image->has_alpha ? efv_find_opaque(context, &array, opaque) : EFV_OK;
}

efv_status efv_frames_survey(efv_context *context, efv_frames *frames) {
    const efv_source named = {.input = frames->input};
    const size_t step = efv_raster_step(&frames->image);
    efv_image image, mask = {0};
    efv_masked_image *sample;
    EFV_TRY(efv_raster_sample(context, &frames->image, step, frames->memory / 4, &image));
    if (frames->mask.width)
        EFV_TRY(efv_raster_sample(context, &frames->mask, step, frames->memory / 4, &mask));
    EFV_TRY(find_opaque(context, &mask, &frames->mask_opaque));
    EFV_TRY(
        efv_source_blame(context, &named,
                         efv_masked_image_new(context, &image, &frames->model->radiometry,
                                              mask.width ? &mask : NULL, NULL, 0, false, &sample)));
    frames->sample = &sample->pyramid.pixels;
    EFV_SCRATCH(context, frames->radiometry, 1);
    *frames->radiometry = frames->model->radiometry;
    frames->radiometry->origin = EFV_RANGE_PENDING;
    char text[256];
    EFV_TRY(efv_judge_intensities(context, frames->sample, text, sizeof text));
    if (text[0])
        efv_source_notice(context, &named, text);
    return EFV_OK;
}

size_t efv_frame_cost(const efv_frames *frames, size_t width, size_t height) {
    const efv_model *model = frames->model;
    size_t rows = 0;
    for (const efv_channel *c = model->channels; c < model->channels + model->recipe.channel_count;
         c++)
        rows += (size_t)c->theta * (efv_feed_shape(c->feed).stride + sizeof(efv_patch));
    /* Rows are copied as they are sorted, and there is a map of the valid pixels. */
    return EFV_MAX(3 * rows, EFV_WORKER_BYTES) + efv_product(width, height);
}

efv_status efv_read_block(efv_context *context, const efv_frames *frames, efv_rectangle rectangle,
                          efv_frame_block *block) {
    EFV_TRY(efv_raster_read(context, &frames->image, rectangle, &block->image));
    return efv_raster_read(context, &frames->mask, rectangle, &block->mask);
}

efv_status efv_follow_sample(efv_context *context, const efv_pixels *sample, efv_pixels *pixels) {
    pixels->ranges = sample->ranges;
    /* By itself, a part whose alpha is all zero would pass for one that does not use it. */
    pixels->opaque = sample->opaque;
    if (pixels->opaque == 0)
        return EFV_OK;
    double *alpha;
    EFV_SCRATCH(context, alpha, pixels->width);
    for (size_t y = 0; y < pixels->height; y++) {
        efv_read_channel(&pixels->array, y, pixels->array.shape[2] - 1, alpha);
        for (size_t x = 0; x < pixels->width; x++)
            if (!(alpha[x] > 0)) {
                EFV_TRY(efv_pixels_need_valid(context, pixels));
                pixels->valid[y * pixels->valid_stride + x] = 0;
                pixels->filled = true;
            }
    }
    return EFV_OK;
}

efv_status efv_open_frame(efv_context *context, const efv_frames *frames,
                          const efv_frame_block *block, efv_rectangle rectangle,
                          efv_source *frame) {
    const efv_model *model = frames->model;
    const efv_image image = efv_part_view(&block->image, rectangle),
                    mask = frames->mask.width ? efv_part_view(&block->mask, rectangle)
                                              : (efv_image){0};
    *frame = (efv_source){frames->input, .width = image.width, .height = image.height};
    EFV_TRY(efv_masked_image_new(context, &image, frames->radiometry, mask.width ? &mask : NULL,
                                 NULL, 0, true, &frame->image));
    efv_pixels *pixels = &frame->image->pyramid.pixels;
    EFV_TRY(efv_follow_sample(context, frames->sample, pixels));
    double mask_opaque;
    EFV_TRY(find_opaque(context, &mask, &mask_opaque));
    if (frames->mask_opaque > 0 && mask_opaque == 0)
        memset(pixels->valid, 0, pixels->width * pixels->height);
    return efv_source_start(context, model->feeds, model->recipe.channel_count, frame);
}
