#include "extractor/source.h"

#include "base/array.h"
#include "base/device.h"
#include "extractor/file/convert.h"
#include "io/image/image.h"

bool efv_input_is_image(const efv_input *input) {
    return input->kind == EFV_INPUT_PIXELS ||
           (input->kind == EFV_INPUT_FILE && input->path && !efv_is_descriptor_path(input->path));
}

efv_status efv_source_blame(efv_context *context, const efv_source *source, efv_status status) {
    if (status == EFV_ERROR_INPUT && source->input->path)
        efv_prefix_message(context, "%s", source->input->path);
    else if (status == EFV_ERROR_INPUT)
        efv_prefix_message(context, "input %zu", source->index);
    return status;
}

void efv_source_notice(efv_context *context, const efv_source *source, const char *text) {
    efv_source_blame(context, source, EFV_FAIL(context, EFV_ERROR_INPUT, "%s", text));
    efv_notice(context, "%s", context->message);
}

efv_status efv_source_changed(efv_context *context, const efv_source *source) {
    return efv_source_blame(context, source,
                            EFV_FAIL(context, EFV_ERROR_INPUT, "it changed while it was in use"));
}

static double largest_working_scale(const void *user, size_t width, size_t height) {
    const efv_recipe *recipe = user;
    double largest = 0;
    for (size_t i = 0; i < recipe->channel_count; i++) {
        const double scale = efv_working_scale(&recipe->channels[i].sampling, width, height);
        largest = EFV_MAX(largest, scale);
    }
    return largest;
}

static efv_status open_image(efv_context *context, const efv_recipe *recipe, efv_source *source) {
    const efv_input *input = source->input;
    efv_image image = {input->array, input->array.shape[1], input->array.shape[0]};
    efv_image mask = {.pixels = input->mask};
    if (input->kind == EFV_INPUT_FILE)
        EFV_TRY(efv_read_image(context, input->path,
                               &(efv_reduction_hint){largest_working_scale, recipe}, &image));
    if (input->mask_path)
        EFV_TRY(efv_read_image(context, input->mask_path, NULL, &mask));
    source->width = image.width;
    source->height = image.height;
    return efv_source_blame(context, source,
                            efv_scene_new(context, &image.pixels, image.width, image.height,
                                          mask.pixels.rank ? &mask.pixels : NULL, input->boxes,
                                          input->box_count, &source->scene));
}

static efv_status check_kind(efv_context *context, const efv_recipe *recipe,
                             const efv_input *input) {
    if (input->kind > EFV_INPUT_DESCRIPTORS || (input->kind == EFV_INPUT_FILE && !input->path))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an input needs a path, or a kind and an array");
    if (recipe->images && !efv_input_is_image(input))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "this holds descriptors, where images are expected");
    if (!recipe->images && efv_input_is_image(input))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "expected descriptors (an array, or a .npy, .npz, .fvecs, .bvecs or .csv "
                        "file), not an image");
    if (!recipe->images && (input->boxes || input->mask_path || input->mask.rank))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "masks and boxes apply to images only");
    if (recipe->images && (input->array.device || input->mask.device))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "pixels and masks must be in host memory");
    return efv_check_reachable(context, &input->array);
}

efv_status efv_source_open(efv_context *context, const efv_recipe *recipe, const efv_input *input,
                           size_t index, efv_source *source) {
    *source = (efv_source){.input = input, .index = index, .array = input->array};
    EFV_TRY(efv_source_blame(context, source, check_kind(context, recipe, input)));
    if (recipe->images)
        return open_image(context, recipe, source);
    if (input->kind == EFV_INPUT_FILE) {
        EFV_TRY(efv_descriptor_file_open(context, input->path, &source->file));
        source->array = efv_descriptor_file_shape(source->file);
    } else {
        EFV_TRY(efv_source_blame(context, source, efv_array_check(context, &input->array)));
    }
    efv_rows shape;
    return efv_source_blame(context, source,
                            efv_array_row_shape(context, &source->array, false, &shape));
}

void efv_source_close(efv_source *source) { efv_descriptor_file_free(source->file); }

bool efv_source_is_packed(const efv_source *source, const efv_channel *channel) {
    const efv_array *array = &source->array;
    if (!channel->input_dimension)
        return channel->recipe->packed_bits;
    const bool holds_bits =
        channel->recipe->packed_bits || efv_has_family(channel->recipe, "bernoulli");
    if (!holds_bits || array->type != EFV_UINT8 || array->rank != 2)
        return false;
    return array->shape[1] == efv_divide_up(channel->input_dimension, 8) &&
           (channel->recipe->packed_bits || 8 * array->shape[1] == channel->input_dimension);
}

static efv_status check_dimension(efv_context *context, const efv_channel *channel,
                                  efv_rows *rows) {
    const size_t expected = channel->input_dimension;
    if (rows->type == EFV_ROWS_BITS && expected && expected < rows->dimension) {
        for (size_t i = 0; i < rows->count; i++)
            if (((const uint8_t *)efv_row(rows, i))[expected / 8] & (0xff >> expected % 8))
                return EFV_FAIL(context, EFV_ERROR_INPUT, "a bit past the model's %zu is set",
                                expected);
        rows->dimension = expected;
    }
    if (!expected || (rows->dimension == expected && rows->side == channel->input_side))
        return EFV_OK;
    if (channel->input_side)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model takes N x %zu x %zu matrices",
                        channel->input_side, channel->input_side);
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the descriptors %s %zu dimensions, but the model takes %zu",
                    rows->side ? "are matrices of" : "have", rows->dimension, expected);
}

static efv_status read_raw_rows(efv_context *context, const efv_source *source,
                                const efv_channel *channel, size_t first, size_t count,
                                efv_rows *rows) {
    efv_array part = efv_array_strided(&source->array);
    if (source->file) {
        EFV_TRY(efv_source_blame(
            context, source,
            efv_check_columns(context, efv_descriptor_file_columns(source->file), channel->columns,
                              "the files that the model was fitted on")));
        EFV_TRY(efv_descriptor_file_read(context, source->file, first, count, &part));
    } else {
        part.data = (const char *)part.data + (ptrdiff_t)first * part.strides[0];
        part.shape[0] = count;
        EFV_TRY(efv_array_to_host(context, &part));
    }
    const bool packed = efv_source_is_packed(source, channel);
    EFV_TRY(
        efv_source_blame(context, source, efv_array_to_rows(context, &part, packed, first, rows)));
    return efv_source_blame(context, source, check_dimension(context, channel, rows));
}

static efv_status prepare(efv_context *context, const efv_channel *channel, efv_rows *rows) {
    efv_rows raw = *rows;
    if (channel->projection) {
        const size_t outputs = channel->recipe->pca;
        float *projected;
        EFV_SCRATCH(context, projected, efv_product(raw.count, outputs));
        EFV_TRY(efv_project(context, channel->projection, &raw, projected, outputs));
        raw = efv_rows_packed(projected, EFV_ROWS_FLOAT, raw.count, outputs);
    } else if (channel->recipe->pca) { /* they are on their way to fitting it */
        return EFV_OK;
    }
    return efv_validate_lazily(context, channel->recipe->mixture.family, &raw, rows);
}

efv_status efv_source_in_place(efv_context *context, const efv_source *source,
                               const efv_channel *channel, bool lazily, efv_rows *rows) {
    const efv_array *array = &source->array;
    *rows = (efv_rows){0};
    if (!array->device || channel->recipe->pca || channel->recipe->packed_bits ||
        channel->recipe->encoding.encoder == EFV_ENCODER_HISTOGRAM ||
        !efv_array_holds_rows(array, false))
        return EFV_OK;
    efv_rows view;
    bool admitted = false;
    EFV_TRY(efv_array_to_rows(context, array, false, 0, &view));
    if (view.count && check_dimension(context, channel, &view) == EFV_OK)
        EFV_TRY(efv_validate_in_place(context, channel->recipe->mixture.family, &view, lazily,
                                      &admitted));
    if (admitted)
        *rows = view;
    return EFV_OK;
}

efv_status efv_source_check_rows(efv_context *context, const efv_source *source,
                                 const efv_channel *channel, size_t first, size_t count) {
    EFV_SCOPE(context);
    efv_rows raw, admitted;
    EFV_TRY(read_raw_rows(context, source, channel, first, count, &raw));
    const size_t family =
        channel->recipe->pca ? efv_family_index("gaussian") : channel->recipe->mixture.family;
    const efv_status status = efv_validate_rows(context, family, &raw, first, &admitted);
    if (status == EFV_ERROR_INPUT && source->array.type == EFV_UINT8 &&
        family == efv_family_index("bernoulli"))
        efv_extend_message(context, "if each byte holds 8 bits, set packed-bits");
    return efv_source_blame(context, source, status);
}

efv_status efv_source_blame_rows(efv_context *context, const efv_source *source,
                                 const efv_channel *channel, size_t first, size_t count,
                                 efv_status status) {
    if (status == EFV_ERROR_INPUT)
        EFV_TRY(efv_source_check_rows(context, source, channel, first, count));
    return efv_source_blame(context, source, status);
}

efv_status efv_source_rows(efv_context *context, const efv_source *source,
                           const efv_channel *channel, size_t first, size_t count, efv_rows *rows) {
    EFV_TRY(read_raw_rows(context, source, channel, first, count, rows));
    return efv_source_blame_rows(context, source, channel, first, count,
                                 prepare(context, channel, rows));
}

efv_status efv_source_features(efv_context *context, const efv_source *source,
                               const efv_channel *channel, const efv_describe_request *request,
                               efv_features *features) {
    const efv_channel_recipe *recipe = channel->recipe;
    EFV_TRY(efv_source_blame(
        context, source,
        efv_describe(context, source->scene, &recipe->sampling, request, features)));
    if (recipe->pca && !request->projection)
        return EFV_OK;
    const efv_rows described = features->rows;
    const efv_status status =
        efv_validate_lazily(context, recipe->mixture.family, &described, &features->rows);
    if (status != EFV_ERROR_INPUT)
        return status;
    efv_prefix_message(context, "the %s family does not suit %s descriptors",
                       efv_family_name(recipe->mixture.family),
                       efv_descriptor(recipe->sampling.descriptor)->name);
    return EFV_ERROR_USAGE;
}
