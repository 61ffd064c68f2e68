#include "job/map/raster.h"

#include <math.h>
#include <string.h>

#include "extractor/image/pixels.h"

enum { USUAL_TILE = 512, SAMPLED_PIXELS = 1 << 16 };

efv_status efv_raster_open(efv_context *context, const efv_input *input, bool mask, size_t memory,
                           efv_raster *raster) {
    const char *path = mask ? input->mask_path : efv_image_path(input);
    const efv_array *array = mask ? &input->mask : &input->array;
    *raster = (efv_raster){.request = {{0, 0, 1, 1}, memory / 2, memory / 4 * 3, mask}};
    efv_image_part part = {0};
    if (path) {
        EFV_TRY(efv_read_image_part(context, path, &raster->request, &part));
    } else if (array->device) {
        return EFV_FAIL(context, EFV_ERROR_INPUT, "pixels and masks must be in host memory");
    } else if (!mask || array->rank) {
        EFV_TRY(efv_image_from_array(context, array, mask ? "mask" : "image", &part.image));
        part.width = part.image.width;
        part.height = part.image.height;
        raster->request.most = 0; /* The caller holds it. */
    }
    raster->width = part.width;
    raster->height = part.height;
    raster->pixel_bytes = part.image.pixels.shape[2] * efv_type_size(part.image.pixels.type);
    raster->whole = part.image;
    if (part.image.width < part.width || part.image.height < part.height)
        raster->path = path;
    return EFV_OK;
}

size_t efv_raster_held(const efv_raster *raster) {
    const size_t each = raster->pixel_bytes + (raster->whole.valid.rank > 0);
    return raster->request.most ? raster->whole.width * raster->whole.height * each : 0;
}

efv_status efv_raster_read(efv_context *context, const efv_raster *raster, efv_rectangle wanted,
                           efv_image_part *part) {
    const size_t width = raster->width, height = raster->height;
    *part = (efv_image_part){raster->whole, {0, 0, width, height}, width, height};
    if (!raster->path)
        return EFV_OK;
    efv_part_request request = raster->request;
    request.wanted = wanted;
    EFV_TRY(efv_read_image_part(context, raster->path, &request, part));
    const efv_array *now = &part->image.pixels, *before = &raster->whole.pixels;
    if (part->width != width || part->height != height || now->type != before->type ||
        now->shape[2] != before->shape[2])
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: it changed while it was in use",
                        raster->path);
    return EFV_OK;
}

static efv_array crop(const efv_array *array, efv_rectangle rectangle) {
    efv_array view = efv_array_strided(array);
    view.data = efv_sample_at(&view, rectangle.top, rectangle.left, 0);
    view.shape[0] = rectangle.height;
    view.shape[1] = rectangle.width;
    return view;
}

efv_image efv_part_view(const efv_image_part *part, efv_rectangle rectangle) {
    efv_image view = part->image;
    rectangle.left -= part->place.left;
    rectangle.top -= part->place.top;
    view.width = rectangle.width;
    view.height = rectangle.height;
    view.pixels = crop(&view.pixels, rectangle);
    if (view.valid.rank)
        view.valid = crop(&view.valid, rectangle);
    return view;
}

/* Whole tiles, where there is room for them, so that none is decoded twice. */
static size_t block_side(size_t room, size_t side) {
    return room >= side ? side : room > USUAL_TILE ? room - room % USUAL_TILE : EFV_MAX(room, 1);
}

efv_rectangle efv_raster_block(const efv_raster *raster, size_t memory) {
    if (!raster->path)
        return (efv_rectangle){0, 0, raster->width, raster->height};
    const size_t pixels = EFV_MIN(memory, (size_t)EFV_LARGEST_BLOCK) / efv_raster_cost(raster);
    const size_t width = block_side(pixels / (USUAL_TILE / 4), raster->width);
    return (efv_rectangle){0, 0, width, block_side(pixels / width, raster->height)};
}

static efv_status sample_block(efv_context *context, const efv_raster *raster, size_t step,
                               efv_rectangle block, const efv_image *sample) {
    EFV_SCOPE(context);
    efv_image_part part;
    EFV_TRY(efv_raster_read(context, raster, block, &part));
    const efv_image view = efv_part_view(&part, block);
    const size_t size = efv_type_size(view.pixels.type);
    for (size_t y = efv_round_up(block.top, step) - block.top; y < block.height; y += step)
        for (size_t x = efv_round_up(block.left, step) - block.left; x < block.width; x += step) {
            const size_t at = (block.top + y) / step * sample->width + (block.left + x) / step;
            char *to = (char *)sample->pixels.data + at * raster->pixel_bytes;
            for (size_t channel = 0; channel < view.pixels.shape[2]; channel++)
                memcpy(to + channel * size, efv_sample_at(&view.pixels, y, x, channel), size);
            ((uint8_t *)sample->valid.data)[at] =
                !view.valid.rank || *(const uint8_t *)efv_sample_at(&view.valid, y, x, 0);
        }
    return EFV_OK;
}

efv_status efv_raster_sample(efv_context *context, const efv_raster *raster, size_t step,
                             size_t memory, efv_image *sample) {
    const size_t width = efv_divide_up(raster->width, step),
                 height = efv_divide_up(raster->height, step);
    *sample = raster->whole;
    sample->width = width;
    sample->height = height;
    sample->pixels = (efv_array){NULL, raster->whole.pixels.type, 3,
                                 .shape = {height, width, raster->whole.pixels.shape[2]}};
    sample->valid = (efv_array){NULL, EFV_UINT8, 2, .shape = {height, width}};
    EFV_ASSIGN(sample->pixels.data, efv_scratch(context, width * height * raster->pixel_bytes, 0));
    EFV_ASSIGN(sample->valid.data, efv_scratch(context, width * height, false));
    const efv_rectangle size = efv_raster_block(raster, memory);
    for (size_t top = 0; top < raster->height; top += size.height)
        for (size_t left = 0; left < raster->width; left += size.width) {
            if (raster->path)
                efv_progress(context, "checking the image", top, raster->height);
            const efv_rectangle block = {left, top, EFV_MIN(size.width, raster->width - left),
                                         EFV_MIN(size.height, raster->height - top)};
            EFV_TRY(sample_block(context, raster, step, block, sample));
        }
    return EFV_OK;
}

size_t efv_raster_step(const efv_raster *raster) {
    const double wanted = SAMPLED_PIXELS / fmax((double)raster->pixel_bytes / 64, 1);
    return (size_t)ceil(sqrt((double)raster->width * (double)raster->height / wanted));
}
