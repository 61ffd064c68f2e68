/* Summed over a set of N rows, the terms of the Fisher vector are
 *     N - theta (eq. 6),   (S0_k - N w_k) / sqrt w_k (eq. 16),
 *     L_k (S1_k - S0_k E_k[T]) / sqrt w_k (eq. 17).
 * VLAD keeps the residuals S1_k - S0_k E_k[T], and a bag of words or a histogram keeps S0. */
#include "encoder/terms.h"

efv_status efv_read_sums(efv_context *context, const efv_encoder *encoder, const double *statistics,
                         efv_sums *sums) {
    const efv_mixture *mixture = encoder->mixture;
    if (!mixture) {
        *sums = (efv_sums){statistics[0], statistics + 1, NULL};
        return EFV_OK;
    }
    const size_t components = mixture->components, q = mixture->hyper.q, codes = encoder->codes;
    if (!codes) {
        const double *s0 = statistics + EFV_STATISTIC_S0;
        *sums = (efv_sums){statistics[EFV_STATISTIC_COUNT], s0, s0 + components};
        return EFV_OK;
    }
    double *s0, *weighted;
    EFV_SCRATCH(context, s0, components * (1 + q));
    EFV_SCRATCH(context, weighted, q * codes);
    const double *counts = statistics + 1;
    for (size_t j = 0; j < q; j++)
        for (size_t code = 0; code < codes; code++)
            weighted[j * codes + code] = counts[code] * encoder->lifted[j * codes + code];
    for (size_t k = 0; k < components; k++) {
        const double *posteriors = encoder->posteriors + k * codes;
        s0[k] = encoder->loops->dot(posteriors, counts, codes);
        for (size_t j = 0; j < q; j++)
            s0[components + k * q + j] =
                encoder->loops->dot(posteriors, weighted + j * codes, codes);
    }
    *sums = (efv_sums){statistics[0], s0, s0 + components};
    return EFV_OK;
}

efv_status efv_read_codes(efv_context *context, const efv_encoder *encoder, const efv_rows *rows,
                          efv_rows *codes) {
    if (rows->count && rows->dimension != encoder->bits)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the descriptors have %zu entries each, but the model was made for %zu",
                        rows->dimension, encoder->bits);
    return efv_validate_rows(context, efv_family_at(efv_family_taking(false, true)), rows, 0,
                             codes);
}

double efv_set_factor(const efv_encoding *encoding, double count, double theta) {
    if (encoding->encoder == EFV_ENCODER_VLAD)
        return 1;
    const bool root = encoding->encoder == EFV_ENCODER_FISHER && encoding->layout == EFV_LAYOUT_EFV;
    const double size = encoding->cardinality ? theta : count;
    return size > 0 ? 1 / (root ? sqrt(size) : size) : 0;
}

/* Exact up to a sixth of the rest. Beyond, it rises smoothly towards a third, which is a tenth of
 * the squared length, so that larger and smaller sets can still be told apart. */
double efv_bound_cardinality(double term, double rest) {
    const double knee = rest / 6;
    return rest > 0 && fabs(term) > knee ? copysign(knee * (2 - knee / fabs(term)), term) : term;
}

void efv_leading_terms(const efv_encoder *encoder, const efv_sums *sums, double theta,
                       double *terms) {
    if (encoder->encoding.cardinality)
        *terms++ = sums->count - theta;
    for (size_t k = 0; k < encoder->weight_terms; k++)
        terms[k] = (sums->s0[k] - (encoder->weights ? sums->count * encoder->weights[k] : 0)) *
                   efv_weight_scale(encoder, k);
}

void efv_block_terms(const efv_encoder *encoder, const efv_sums *sums, size_t k, double *terms,
                     double *work) {
    const efv_mixture *mixture = encoder->mixture;
    const size_t first = k * mixture->hyper.q;
    if (sums->s0[k] == 0) {
        memset(terms, 0, encoder->width * sizeof *terms);
        return;
    }
    const efv_normalizer normalizer = efv_normalizer_of(encoder, k);
    encoder->loops->residual(encoder->width, sums->s1 + first, sums->s0[k],
                             mixture->expected + first, normalizer.cross, normalizer.scale, terms);
    if (normalizer.coupling)
        mixture->family->couple(&mixture->hyper, normalizer.coupling, false, terms, work);
}

efv_status efv_code_terms(efv_context *context, const efv_encoder *encoder, size_t code,
                          double *terms) {
    EFV_SCOPE(context);
    const efv_mixture *mixture = encoder->mixture;
    const size_t components = mixture ? mixture->components : encoder->codes;
    const size_t q = mixture ? mixture->hyper.q : 0;
    double *s0, *block, *work;
    EFV_SCRATCH(context, s0, components * (1 + q));
    EFV_SCRATCH(context, block, encoder->width);
    EFV_SCRATCH(context, work, efv_encoder_work_length(encoder));
    for (size_t k = 0; k < components; k++) {
        s0[k] = mixture ? encoder->posteriors[k * encoder->codes + code] : k == code;
        for (size_t j = 0; j < q; j++)
            s0[components + k * q + j] = s0[k] * encoder->lifted[j * encoder->codes + code];
    }
    const efv_sums sums = {1, s0, s0 + components};
    efv_leading_terms(encoder, &sums, 1, terms);
    const size_t run = encoder->width / encoder->parts;
    for (size_t k = 0; mixture && k < encoder->blocks; k++) {
        efv_block_terms(encoder, &sums, k, block, work);
        for (size_t j = 0; j < encoder->width; j += run)
            memcpy(terms + efv_position(encoder, k, j), block + j, run * sizeof *block);
    }
    return EFV_OK;
}
