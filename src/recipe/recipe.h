/* A recipe: everything that decides what is learned. fields.c lists its settings. */
#pragma once

#include "base/limits.h"
#include "encoder/encoder.h"
#include "extractor/grid/sampling.h"
#include "extractor/network/network.h"
#include "head/head.h"
#include "io/file/json.h"

/* What "auto" is stored as until it is decided; for a real it is NaN. */
#define EFV_AUTO SIZE_MAX

enum { EFV_SETTING_TEXT = 256 };

typedef struct efv_channel_recipe {
    efv_sampling sampling;
    char layer[EFV_SETTING_TEXT]; /* empty unless the channel reads the network */
    efv_tap tap;
    bool packed_bits;
    size_t pca;
    efv_mixture_settings mixture;
    size_t samples, iterations;
    double tolerance;
    efv_encoding encoding;
    char pooling[EFV_SETTING_TEXT];
    double weight;
    bool chosen_components; /* by the user, so that K is never lowered */
} efv_channel_recipe;

typedef struct efv_recipe {
    bool images; /* rather than the user's own descriptors */
    size_t channel_count;
    efv_channel_recipe channels[EFV_MAX_CHANNELS];
    char band_list[EFV_SETTING_TEXT], range[EFV_SETTING_TEXT];
    size_t bands; /* as in efv_radiometry; it follows from the images and `band_list` */
    bool crop;
    size_t turns;         /* true, false or EFV_AUTO */
    efv_network *network; /* or NULL; borrowed from the settings or the model */
    char network_input[EFV_SETTING_TEXT];
    size_t reduce; /* or EFV_AUTO for no whitening */
    efv_head_settings head;
    size_t seed;
} efv_recipe;

static inline bool efv_is_field(const efv_channel_recipe *channel) {
    return channel->encoding.encoder == EFV_ENCODER_FIELD;
}

static inline bool efv_has_mixture(const efv_channel_recipe *channel) {
    return channel->encoding.encoder != EFV_ENCODER_HISTOGRAM && !efv_is_field(channel);
}

static inline const efv_family *efv_family_of(const efv_channel_recipe *channel) {
    return efv_family_at(channel->mixture.family);
}
