/* The settings that say which vector a set becomes. */
#pragma once

#include "base/context.h"

enum {
    EFV_ENCODER_FISHER,
    EFV_ENCODER_VLAD,
    EFV_ENCODER_BOW,
    EFV_ENCODER_HISTOGRAM, /* of the codes of at most 8 bits; it has no mixture */
    EFV_ENCODER_FIELD /* the rows where they lie; model/places.h makes that, and no efv_encoder */
};
enum { EFV_NORMALIZER_BLOCK, EFV_NORMALIZER_DIAGONAL };
/* The peers' layouts are for Gaussian Fisher vectors, and fix the scale and the terms too. */
enum { EFV_LAYOUT_EFV, EFV_LAYOUT_VLFEAT, EFV_LAYOUT_SKIMAGE };

/* Eq. 6 with a cardinality term that cannot swamp the rest. It is the setting's "auto". */
#define EFV_CARDINALITY_BOUNDED SIZE_MAX

typedef struct efv_encoding {
    size_t encoder, normalizer, layout;
    double power;
    size_t cardinality; /* false for eq. 3, true for eq. 6, or EFV_CARDINALITY_BOUNDED */
    bool intra;         /* after the power, give each component's block unit length */
    bool l2;
} efv_encoding;
