/* When training learns spots, and the masks that it learns them from. */
#pragma once

#include "job/learn/training.h"

/* Gives the training its recipe: one of spots if the data has regions. */
efv_status efv_choose_recipe(efv_context *context, const efv_settings *settings,
                             efv_training *training);

/* Sets `tries_spots` and `spot_recipe`, once the labels are known. */
efv_status efv_consider_spots(efv_context *context, const efv_settings *settings,
                              efv_training *training);

/* Whether spots could do, or have done, clearly better than a classifier of whole images. */
bool efv_spots_are_worth_trying(const efv_training *training, const efv_head *whole);
efv_status efv_spots_are_better(efv_context *context, const efv_training *training,
                                const efv_head *spots, const efv_head *whole, bool *better);

/* Collective. Those of efv_head_data, in scratch memory of the caller's scope. */
efv_status efv_read_regions(efv_context *context, const efv_training *training,
                            const efv_field_shape *shape, const uint8_t **regions);
