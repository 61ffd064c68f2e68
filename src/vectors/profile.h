/* A few plain measurements of an input. A vector is normalised, and so hides how far off its input
 * was; these do not. Each is on a scale where a step of 1 is very large. */
#pragma once

typedef enum efv_trait {
    EFV_TRAIT_BLANK,      /* 1 for a flat image or an input without rows, else 0 */
    EFV_TRAIT_GRAIN,      /* the root of the mean difference between neighbouring pixels */
    EFV_TRAIT_BRIGHTNESS, /* the mean intensity, from 0 to 1 */
    EFV_TRAIT_CONTRAST,   /* the root of the mean difference from that */
    EFV_TRAIT_FIT,        /* a row's mean log-likelihood, over the root of its dimension */
    EFV_TRAITS
} efv_trait;

/* A trait that does not apply is 0. */
typedef struct efv_profile {
    float traits[EFV_TRAITS];
} efv_profile;
