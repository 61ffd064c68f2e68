#include "extractor/grid/pose.h"
#include "model/windows/channel.h"

static bool pooled_alike(const efv_window_channel *own, size_t pose, size_t other) {
    const efv_pooling *pooling = &own->channel.pooling;
    if (own->placeless && (pose ^ other) & EFV_TRANSPOSE)
        return false; /* One has x where the other has y. */
    for (size_t r = 0; r < pooling->region_count; r++)
        for (size_t cell = 0; cell < pooling->cell_count; cell += EFV_POSES)
            if (efv_region_has_cell(pooling, &pooling->regions[r], cell + pose) !=
                efv_region_has_cell(pooling, &pooling->regions[r], cell + other))
                return false;
    return true;
}

static void group_poses(efv_window_channel *own) {
    own->grouped = own->channel;
    efv_pooling *pooling = &own->grouped.pooling;
    unsigned firsts = 0;
    own->poses = pooling->cuts.posed ? EFV_POSES : 1;
    for (size_t pose = 0; pose < own->poses; pose++) {
        size_t group = 0;
        while (group < own->groups && !pooled_alike(own, pose, own->first_pose[group]))
            group++;
        if (group == own->groups) {
            own->first_pose[own->groups++] = pose;
            firsts |= 1U << pose;
        }
        own->group_of[pose] = group;
    }
    for (size_t r = 0; r < pooling->region_count; r++)
        pooling->regions[r].poses &= firsts;
}

efv_status efv_windows_new(efv_context *context, const efv_model *model, size_t rows,
                           size_t columns, const double *scales, efv_windows **windows) {
    EFV_OWNED(efv_windows) made = NULL;
    EFV_NEW(context, made, 1);
    *made = (efv_windows){model, rows, columns,
                          .depth = model->head->class_count + (efv_model_reject_rate(model) > 0)};
    EFV_NEW(context, made->channels, model->recipe.channel_count);
    for (size_t i = 0; i < model->recipe.channel_count; i++) {
        efv_window_channel *own = &made->channels[i];
        own->channel = model->channels[i];
        own->channel.feed = &own->feed;
        own->feed = model->feeds[i];
        own->feed.sampling = &own->sampling;
        own->sampling = *model->feeds[i].sampling;
        own->sampling.scale = scales[i];
        own->length = efv_encoder_statistics_length(own->channel.encoder);
        own->record = efv_round_up(own->length, EFV_SUM_MULTIPLE);
        EFV_TRY(efv_prepare_positions(context, own));
        group_poses(own);
        own->offset = made->cell_length;
        made->cell_length += own->groups * own->record;
    }
    *windows = EFV_TAKE(made);
    return EFV_OK;
}

void efv_windows_free(efv_windows *windows) {
    if (!windows)
        return;
    for (size_t i = 0; windows->channels && i < windows->model->recipe.channel_count; i++) {
        efv_encoder_free(windows->channels[i].placeless_encoder);
        efv_mixture_free(windows->channels[i].placeless);
    }
    free(windows->channels);
    free(windows);
}
