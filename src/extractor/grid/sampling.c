/* The list of descriptors, and what follows from a sampling alone. */
#include "extractor/grid/sampling.h"

#include <math.h>

EFV_ISA_DECLARE(efv_method, efv_sift);
EFV_ISA_DECLARE(efv_method, efv_sift_bin);
EFV_ISA_DECLARE(efv_method, efv_brief);
EFV_ISA_DECLARE(efv_method, efv_lbp);
EFV_ISA_DECLARE(efv_method, efv_covariance);
EFV_ISA_DECLARE(efv_method, efv_colour_histogram);
EFV_ISA_DECLARE(efv_method, efv_lhs);
EFV_ISA_DECLARE(efv_method, efv_contrast);
EFV_ISA_DECLARE(efv_method, efv_colour);

const efv_method *efv_method_of(efv_isa isa, size_t descriptor) {
    const efv_method *const methods[] = {
        EFV_ISA_SELECT(isa, efv_sift),       EFV_ISA_SELECT(isa, efv_sift_bin),
        EFV_ISA_SELECT(isa, efv_brief),      EFV_ISA_SELECT(isa, efv_lbp),
        EFV_ISA_SELECT(isa, efv_covariance), EFV_ISA_SELECT(isa, efv_colour_histogram),
        EFV_ISA_SELECT(isa, efv_lhs),        EFV_ISA_SELECT(isa, efv_contrast),
        EFV_ISA_SELECT(isa, efv_colour)};
    return descriptor < EFV_COUNT(methods) ? methods[descriptor] : NULL;
}

const efv_descriptor_info *efv_descriptor(size_t index) {
    const efv_method *method = efv_method_of(EFV_ISA_BASELINE, index);
    return method ? &method->info : NULL;
}

static efv_status check_patch(efv_context *context, const efv_method *method, size_t patch) {
    const char *name = method->info.name;
    if (patch >= method->min_patch && patch <= method->max_patch &&
        patch % method->patch_multiple == 0)
        return EFV_OK;
    if (method->min_patch == method->max_patch)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s needs patch %zu, not %zu", name,
                        method->min_patch, patch);
    if (method->patch_multiple == 1)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s needs a patch from %zu to %zu, not %zu", name,
                        method->min_patch, method->max_patch, patch);
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "%s needs a patch that is a multiple of %zu from %zu to %zu, not %zu", name,
                    method->patch_multiple, method->min_patch, method->max_patch, patch);
}

efv_status efv_sampling_check(efv_context *context, const efv_sampling *sampling) {
    const efv_method *method = efv_method_of(EFV_ISA_BASELINE, sampling->descriptor);
    if (!method)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no descriptor number %zu",
                        sampling->descriptor);
    EFV_TRY(check_patch(context, method, sampling->patch));
    if (sampling->step < 1 || sampling->step > EFV_MAX_STEP)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the step must be from 1 to %d, not %zu",
                        EFV_MAX_STEP, sampling->step);
    if (sampling->levels < 1 || sampling->levels > EFV_MAX_LEVELS)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there must be 1 to %d levels, not %zu",
                        EFV_MAX_LEVELS, sampling->levels);
    if (sampling->level_blur > 0 && sampling->level_blur < 0.5)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the blur between levels must be 0, or 0.5 or more, not %g",
                        sampling->level_blur);
    if (sampling->levels > 1 && !(sampling->level_factor > 0 && sampling->level_factor < 1))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the factor between levels must lie between 0 and 1, not %g",
                        sampling->level_factor);
    if (sampling->position &&
        (method->type == EFV_ROWS_BITS || method->info.binarised || method->side))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "a position cannot be appended to the %s of %s; turn position off",
                        method->side ? "matrices" : "bits", method->info.name);
    return EFV_OK;
}

double efv_working_scale(const efv_sampling *sampling, size_t width, size_t height) {
    if (sampling->square)
        return (double)sampling->square / (double)EFV_MIN(width, height);
    if (sampling->scale > 0)
        return sampling->scale;
    const double pixels = (double)width * (double)height;
    const double zoom = fmin(sqrt((double)sampling->min_pixels / pixels), sampling->max_zoom);
    const double most = sampling->max_pixels ? (double)sampling->max_pixels : INFINITY;
    return fmin(fmax(zoom, 1), sqrt(most / pixels));
}

size_t efv_plane_groups(const efv_sampling *sampling) {
    const bool colour = efv_method_of(EFV_ISA_BASELINE, sampling->descriptor)->colour;
    return EFV_MAX(efv_divide_up(sampling->planes, colour ? 3 : 1), 1);
}

efv_rows efv_described_shape(const efv_sampling *sampling, const efv_describe_request *request) {
    const efv_method *method = efv_method_of(EFV_ISA_BASELINE, sampling->descriptor);
    const efv_projection *projection = request->projection;
    const size_t appended =
        sampling->position && (projection || request->unprojected) ? 2 + sampling->level : 0;
    if (projection)
        return efv_rows_packed(NULL, method->info.binarised ? EFV_ROWS_BITS : EFV_ROWS_FLOAT, 0,
                               efv_projection_outputs(projection) + appended);
    const size_t raw = method->dimension ? method->dimension : sampling->patch * sampling->patch;
    efv_rows shape = efv_rows_packed(
        NULL, method->type, 0, raw * (method->side ? 1 : efv_plane_groups(sampling)) + appended);
    shape.side = method->side;
    return shape;
}
