#include "job/map/map.h"

#include "io/image/georeference.h"
#include "job/map/scores.h"
#include "job/map/summary.h"
#include "model/places.h"

efv_status efv_image_map_new(efv_context *context, const efv_model *model, const efv_input *input,
                             efv_image_map **map) {
    EFV_TRY(efv_need_head(context, model));
    if (!model->recipe.images || !efv_input_is_image(input)) {
        efv_set_message(context, "a map needs %s",
                        model->recipe.images ? "an image, not descriptors"
                                             : "a model of images, not of descriptors");
        efv_source_blame(context, &(efv_source){.input = input}, EFV_ERROR_INPUT);
        return EFV_ERROR_INPUT;
    }
    if (input->boxes)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a map takes a mask, but no boxes");
    EFV_NEW(context, *map, 1);
    **map = (efv_image_map){.kind = efv_model_is_anomaly(model) ? EFV_MAP_ANOMALY : EFV_MAP_CLASSES,
                            .pixel_area = NAN,
                            .class_index = EFV_BEST_CLASS,
                            .score = NAN,
                            .probability = NAN};
    return EFV_OK;
}

void efv_image_map_free(efv_image_map *map) {
    if (!map)
        return;
    free((void *)map->scores);
    free((void *)map->classes);
    free((void *)map->areas);
    free((void *)map->anomalies);
    free(map);
}

static efv_status fill_map(efv_context *context, const efv_model *model, const efv_input *input,
                           const efv_map_options *options, efv_image_map *map) {
    EFV_SCOPE(context);
    efv_frames frames;
    efv_window window;
    efv_georeference georeference;
    float *familiarity = NULL;
    EFV_TRY(efv_frames_open(context, model, input, 0, &frames));
    EFV_TRY(efv_choose_window(context, &frames, options, &window));
    map->width = frames.image.width;
    map->height = frames.image.height;
    map->window_width = window.width;
    map->window_height = window.height;
    const bool whole = window.width >= map->width && window.height >= map->height;
    if (!efv_model_scores_places(model))
        EFV_TRY(efv_sweep_windows(context, &frames, &window, map, &familiarity));
    else if (whole && !frames.image.path && !frames.mask.path)
        EFV_TRY(efv_score_one_frame(context, model, input, map, &(float *){0}));
    else
        EFV_TRY(efv_stitch_frames(context, &frames, &window, map));
    EFV_TRY(efv_summarise_map(context, model, familiarity, map));
    if (map->data_area == 0)
        efv_source_notice(context, &(efv_source){.input = input},
                          "no place has enough pixels that hold data and are not masked");
    EFV_TRY(efv_read_georeference(context, efv_image_path(input), &georeference));
    map->pixel_area = efv_pixel_area(&georeference);
    return EFV_OK;
}

efv_status efv_map_image(efv_context *context, const efv_model *model, const efv_input *input,
                         const efv_map_options *options, efv_image_map **map) {
    EFV_OWNED(efv_image_map) made = NULL;
    EFV_TRY(efv_image_map_new(context, model, input, &made));

    const size_t threads = context->threads; /* The job uses as many as the memory allows. */
    const efv_status status =
        fill_map(context, model, input, options ?: &(efv_map_options){0}, made);
    context->threads = threads;
    efv_scratch_shrink(context, efv_memory_budget(context) / 16); /* A picture may follow. */
    if (made->width * made->height > EFV_MAX_WORKING_PIXELS)
        efv_scratch_trim(context);
    EFV_TRY(status);
    *map = EFV_TAKE(made);
    return EFV_OK;
}
