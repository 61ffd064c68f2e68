/* The bounds of an ordinary input's profile. Beyond them, an input is far from all of training. */
#pragma once

#include "io/dataset/labels.h"
#include "io/file/json.h"
#include "vectors/store.h"

typedef struct efv_bounds {
    bool known;
    efv_profile least, most;
} efv_bounds;

/* Collective. */
efv_status efv_bounds_learn(efv_context *context, const efv_store *store, const efv_labels *labels,
                            efv_bounds *bounds);

/* How the input passes a bound, as in "it is far darker than the training images"; or NULL. */
const char *efv_bounds_judge(const efv_bounds *bounds, const efv_profile *profile);

/* The key "bounds" of a model's header. The first is false if memory runs out. */
bool efv_bounds_describe(const efv_bounds *bounds, json_t *header);
efv_status efv_bounds_restore(efv_context *context, const json_t *header, efv_bounds *bounds);
