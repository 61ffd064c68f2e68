/* Splitting a score among the rows. Each entry of the vector is its term times a factor that the
 * power and the norms decide. With those factors held fixed, the score is linear in the statistics:
 * a row adds constant + sum over k of gamma_k (intercept_k + <slope_k, T>). */
#include "mixture/terms.h"

enum { POSTERIORS_AT_ONCE = 1 << 18 };

typedef struct linear_score {
    double constant, *intercepts, *slopes;
} linear_score;

static double per_unit(float weight, float entry, double term) {
    return entry == 0 || term == 0 ? 0 : (double)weight * entry / term;
}

/* Applies the transpose of block k's normaliser. */
static void pull_back(const efv_encoder *encoder, size_t k, double *slope, double *work) {
    const efv_mixture *mixture = encoder->mixture;
    const efv_normalizer normalizer = efv_normalizer_of(encoder, k);
    if (normalizer.coupling)
        mixture->family->couple(&mixture->frame, normalizer.coupling, true, slope, work);
    for (size_t j = 0; j < encoder->width; j++)
        slope[j] *= normalizer.scale[j];
    for (size_t j = 0, half = encoder->width / 2; j < half && normalizer.cross; j++)
        slope[j] += normalizer.cross[j] * slope[half + j];
}

static efv_status linearise(efv_context *context, const efv_encoder *encoder,
                            const double *statistics, double theta, double gain,
                            const float *weights, linear_score *score, double *cardinality) {
    const efv_mixture *mixture = encoder->mixture;
    efv_sums sums;
    float *vector;
    double *head, *work;
    EFV_SCRATCH(context, vector, efv_encoder_length(encoder));
    EFV_SCRATCH(context, head, encoder->head);
    EFV_SCRATCH(context, work, efv_encoder_work_length(encoder));
    EFV_SCRATCH_ZEROED(context, score->intercepts, mixture ? mixture->components : encoder->codes);
    EFV_SCRATCH(context, score->slopes, encoder->blocks * encoder->width);
    EFV_TRY(efv_encoder_finish(context, encoder, statistics, theta, gain, vector));
    EFV_TRY(efv_read_sums(context, encoder, statistics, &sums));

    const size_t first = encoder->encoding.cardinality;
    *cardinality = first ? (double)weights[0] * vector[0] : 0;
    efv_head_terms(encoder, &sums, theta, head);
    score->constant = 0;
    for (size_t k = 0; k < encoder->singles; k++) {
        score->intercepts[k] = encoder->single_scales[k] *
                               per_unit(weights[first + k], vector[first + k], head[first + k]);
        score->constant -= score->intercepts[k] * encoder->shares[k];
    }
    for (size_t k = 0; mixture && k < encoder->blocks; k++) {
        double *slope = score->slopes + k * encoder->width;
        efv_block_terms(encoder, &sums, k, slope, work);
        for (size_t j = 0; j < encoder->width; j++) {
            const size_t at = efv_position(encoder, k, j);
            slope[j] = per_unit(weights[at], vector[at], slope[j]);
        }
        pull_back(encoder, k, slope, work);
        score->intercepts[k] -=
            encoder->loops->dot(slope, mixture->expected + k * mixture->frame.q, encoder->width);
    }
    return EFV_OK;
}

/* The row's posteriors lie `stride` apart. */
static double row_part(const efv_encoder *encoder, const linear_score *score,
                       const double *posteriors, size_t stride, const double *t) {
    double part = score->constant;
    for (size_t k = 0; k < encoder->mixture->components; k++) {
        const double gamma = posteriors[k * stride];
        if (gamma != 0 && encoder->blocks)
            part +=
                gamma * encoder->loops->dot(score->slopes + k * encoder->width, t, encoder->width);
        part += gamma * score->intercepts[k];
    }
    return part;
}

static efv_status attribute_codes(efv_context *context, const efv_encoder *encoder,
                                  const linear_score *score, const efv_rows *rows,
                                  double *contributions) {
    efv_rows codes;
    EFV_TRY(efv_read_codes(context, encoder, rows, &codes));
    double parts[1 << EFV_CODE_BITS] = {0}, t[2 * EFV_CODE_BITS];
    for (size_t code = 0; code < encoder->codes; code++) {
        for (size_t j = 0; encoder->mixture && j < encoder->mixture->frame.q; j++)
            t[j] = encoder->lifted[j * encoder->codes + code];
        parts[code] = encoder->mixture
                          ? row_part(encoder, score, encoder->posteriors + code, encoder->codes, t)
                          : score->intercepts[code];
    }
    for (size_t row = 0; row < codes.count; row++)
        contributions[row] += parts[efv_code(encoder, &codes, row)];
    return EFV_OK;
}

efv_status efv_encoder_attribute(efv_context *context, const efv_encoder *encoder,
                                 const double *statistics, double theta, double gain,
                                 const float *weights, const efv_rows *rows, double *contributions,
                                 double *cardinality) {
    EFV_SCOPE(context);
    const efv_mixture *mixture = encoder->mixture;
    linear_score score;
    EFV_TRY(linearise(context, encoder, statistics, theta, gain, weights, &score, cardinality));
    if (!mixture || encoder->codes)
        return attribute_codes(context, encoder, &score, rows, contributions);

    const size_t components = mixture->components, chunk = POSTERIORS_AT_ONCE / components;
    efv_rows prepared;
    double *posteriors, *t;
    EFV_TRY(efv_prepare_rows(context, mixture, rows, &prepared));
    EFV_SCRATCH(context, posteriors, EFV_MIN(chunk, rows->count) * components);
    EFV_SCRATCH(context, t, mixture->frame.q);
    for (size_t first = 0; first < rows->count; first += chunk) {
        const efv_rows slice =
            efv_rows_slice(&prepared, first, EFV_MIN(chunk, rows->count - first));
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_pass_assign(context, mixture->pass, encoder->assignment, &slice, posteriors,
                                NULL, NULL));
        for (size_t row = 0; row < slice.count; row++) {
            efv_lift_row(mixture, &slice, row, t);
            contributions[first + row] +=
                row_part(encoder, &score, posteriors + row * components, 1, t);
        }
    }
    return EFV_OK;
}
