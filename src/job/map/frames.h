/* The input of a map, from which frames are cut for the model to describe. */
#pragma once

#include "job/map/raster.h"
#include "model/model.h"

typedef struct efv_frames {
    const efv_model *model;
    const efv_input *input;
    efv_raster image, mask;
    size_t memory; /* that is left for the job */

    /* Set by efv_frames_survey. */
    efv_radiometry *radiometry; /* the model's, but with its ranges left pending */
    const efv_pixels *sample;   /* of the whole image */
    double mask_opaque;
} efv_frames;

/* Both use scratch memory of the caller's scope. The first reads no more than it must to know the
 * size; `held` is memory that the caller has taken. The second decides what the samples mean, and
 * gives notice of a flat or clipped image. */
efv_status efv_frames_open(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t held, efv_frames *frames);
efv_status efv_frames_survey(efv_context *context, efv_frames *frames);

/* Takes `size` bytes from the job's memory, or says how much it would need. */
efv_status efv_frames_claim(efv_context *context, efv_frames *frames, size_t size);

/* What reading a block takes for each pixel, and what describing a frame takes a thread. */
static inline size_t efv_block_cost(const efv_frames *frames) {
    return efv_raster_cost(&frames->image) + efv_raster_cost(&frames->mask);
}
size_t efv_frame_cost(const efv_frames *frames, size_t width, size_t height);

/* The pixels of some frames, which threads share. */
typedef struct efv_frame_block {
    efv_image_part image, mask;
} efv_frame_block;

efv_status efv_read_block(efv_context *context, const efv_frames *frames, efv_rectangle rectangle,
                          efv_frame_block *block);

/* Gives part of an image the ranges and the meaning of alpha that a sample of the whole has, and
 * marks its transparent pixels as holding no data. */
efv_status efv_follow_sample(efv_context *context, const efv_pixels *sample, efv_pixels *pixels);

/* Opens a rectangle of the block as an image of its own. */
efv_status efv_open_frame(efv_context *context, const efv_frames *frames,
                          const efv_frame_block *block, efv_rectangle rectangle, efv_source *frame);
