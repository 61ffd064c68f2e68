#include "kernel/lift.h"

#include <math.h>

size_t efv_lifter_size(size_t dimension) {
    return efv_round_up(dimension, EFV_WIDEST) * (2 * sizeof(double) + 3 * sizeof(float));
}

efv_lifter efv_lifter_make(const efv_lift *lift, void *memory) {
    const size_t padded = efv_round_up(lift->dimension, EFV_WIDEST);
    efv_lifter lifter = {
        .kind = lift->kind, .dimension = lift->dimension, .centre = memory, .fits_float = true};
    lifter.scale = lifter.centre + padded;
    lifter.near_centre = (float *)(lifter.scale + padded);
    lifter.near_scale = lifter.near_centre + padded;
    lifter.remainder = lifter.near_scale + padded;

    for (size_t d = 0; d < padded; d++) {
        /* Padding reads as x = 0 and must lift to T = 0. */
        double centre = lift->kind == EFV_LIFT_LOG ? -1 : 0, scale = 1;
        if (d < lift->dimension) {
            centre = lift->centre ? lift->centre[d] : 0;
            scale = lift->scale ? lift->scale[d] : 1;
        }
        lifter.centre[d] = centre;
        lifter.scale[d] = scale;
        lifter.near_centre[d] = (float)centre;
        lifter.near_scale[d] = (float)scale;
        lifter.remainder[d] = (float)((centre - lifter.near_centre[d]) * scale);
        lifter.fits_float &= isfinite(lifter.remainder[d]) && isnormal(lifter.near_scale[d]);
    }
    return lifter;
}
