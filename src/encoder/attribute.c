/* Splitting a score among the rows, as eq. 19 does for a vector without the power and the norms.
 * Each entry is its term times a factor that those decide. With the factors held fixed, a row adds
 *     constant + sum_k gamma_k (intercept_k + <slope_k, T>).
 * The factor of a small term is large, and would magnify what the pass prunes and rounds. So the
 * terms are summed again, from the very posteriors that then split them. */
#include "encoder/encoder.h"
#include "encoder/terms.h"

enum { POSTERIORS_AT_ONCE = 1 << 18 };

typedef struct splitting {
    const efv_encoder *encoder;
    const efv_attribution *parts;
    size_t part_count;
    double *s0, *s1; /* summed again */
    double constant, *intercepts, *slopes;
} splitting;

/* A row's posteriors lie `stride` apart. */
typedef double row_visitor(const splitting *s, const double *posteriors, size_t stride,
                           const double *t);

static double add_to_sums(const splitting *s, const double *posteriors, size_t stride,
                          const double *t) {
    const size_t q = s->encoder->mixture->hyper.q;
    for (size_t k = 0; k < s->encoder->mixture->components; k++) {
        const double gamma = posteriors[k * stride];
        s->s0[k] += gamma;
        if (gamma != 0)
            s->encoder->loops->add_multiple(q, gamma, t, s->s1 + k * q);
    }
    return 0;
}

static double contribution(const splitting *s, const double *posteriors, size_t stride,
                           const double *t) {
    const efv_encoder *encoder = s->encoder;
    double sum = s->constant;
    for (size_t k = 0; k < encoder->mixture->components; k++) {
        const double gamma = posteriors[k * stride];
        if (gamma != 0 && encoder->blocks)
            sum += gamma * encoder->loops->dot(s->slopes + k * encoder->width, t, encoder->width);
        sum += gamma * s->intercepts[k];
    }
    return sum;
}

/* Adds what `visit` returns to each row's contribution. */
static efv_status visit_rows(efv_context *context, const splitting *s, row_visitor *visit) {
    EFV_SCOPE(context);
    const efv_mixture *mixture = s->encoder->mixture;
    const size_t components = mixture->components, chunk = POSTERIORS_AT_ONCE / components;
    double *posteriors, *t;
    EFV_SCRATCH(context, posteriors, chunk * components);
    EFV_SCRATCH(context, t, mixture->hyper.q);
    for (const efv_attribution *part = s->parts; part < s->parts + s->part_count; part++)
        for (size_t first = 0; first < part->rows.count; first += chunk) {
            EFV_SCOPE(context);
            const efv_rows slice =
                efv_rows_slice(&part->rows, first, EFV_MIN(chunk, part->rows.count - first));
            efv_rows rows;
            EFV_TRY(efv_check_cancelled(context));
            EFV_TRY(efv_prepare_rows(context, mixture, &slice, &rows));
            EFV_TRY(efv_pass_assign(context, mixture->pass, s->encoder->assignment, &rows,
                                    posteriors, NULL, NULL));
            for (size_t row = 0; row < rows.count; row++) {
                efv_lift_row(mixture, &rows, row, t);
                part->contributions[first + row] += visit(s, posteriors + row * components, 1, t);
            }
        }
    return EFV_OK;
}

static efv_status split_among_codes(efv_context *context, const splitting *s) {
    const efv_encoder *encoder = s->encoder;
    double values[1 << EFV_CODE_BITS] = {0}, t[2 * EFV_CODE_BITS];
    for (size_t code = 0; code < encoder->codes; code++) {
        for (size_t j = 0; encoder->mixture && j < encoder->mixture->hyper.q; j++)
            t[j] = encoder->lifted[j * encoder->codes + code];
        values[code] = encoder->mixture
                           ? contribution(s, encoder->posteriors + code, encoder->codes, t)
                           : s->intercepts[code];
    }
    for (const efv_attribution *part = s->parts; part < s->parts + s->part_count; part++) {
        efv_rows codes;
        EFV_TRY(efv_read_codes(context, encoder, &part->rows, &codes));
        for (size_t row = 0; row < codes.count; row++)
            part->contributions[row] += values[efv_code(encoder, &codes, row)];
    }
    return EFV_OK;
}

/* The score's slope in one term. An entry that is only the pass's rounding belongs to no row. */
static double per_unit(float weight, float entry, double rough, double exact) {
    return fabs(exact) > 1e-4 * fabs(rough) && entry != 0 ? (double)weight * entry / exact : 0;
}

/* Applies the transpose of block k's normaliser. */
static void pull_back(const efv_encoder *encoder, size_t k, double *slope, double *work) {
    const efv_mixture *mixture = encoder->mixture;
    const efv_normalizer normalizer = efv_normalizer_of(encoder, k);
    if (normalizer.coupling)
        mixture->family->couple(&mixture->hyper, normalizer.coupling, true, slope, work);
    for (size_t j = 0; j < encoder->width; j++)
        slope[j] *= normalizer.scale[j];
    for (size_t j = 0, half = encoder->width / 2; j < half && normalizer.cross; j++)
        slope[j] += normalizer.cross[j] * slope[half + j];
}

static efv_status linearise(efv_context *context, splitting *s, const efv_sums *rough,
                            const efv_sums *exact, const float *vector, const float *weights) {
    const efv_encoder *encoder = s->encoder;
    const efv_mixture *mixture = encoder->mixture;
    double *terms, *work;
    EFV_SCRATCH(context, terms, 2 * encoder->leading + encoder->width);
    EFV_SCRATCH(context, work, efv_encoder_work_length(encoder));
    EFV_SCRATCH_ZEROED(context, s->intercepts, mixture ? mixture->components : encoder->codes);
    EFV_SCRATCH(context, s->slopes, encoder->blocks * encoder->width);

    efv_leading_terms(encoder, rough, 0, terms);
    efv_leading_terms(encoder, exact, 0, terms + encoder->leading);
    for (size_t k = 0, at = encoder->leading - encoder->weight_terms; k < encoder->weight_terms;
         k++, at++) {
        s->intercepts[k] =
            efv_weight_scale(encoder, k) *
            per_unit(weights[at], vector[at], terms[at], terms[encoder->leading + at]);
        s->constant -= encoder->weights ? s->intercepts[k] * encoder->weights[k] : 0;
    }
    for (size_t k = 0; mixture && k < encoder->blocks; k++) {
        double *slope = s->slopes + k * encoder->width;
        efv_block_terms(encoder, rough, k, terms, work);
        efv_block_terms(encoder, exact, k, slope, work);
        for (size_t j = 0; j < encoder->width; j++) {
            const size_t at = efv_position(encoder, k, j);
            slope[j] = per_unit(weights[at], vector[at], terms[j], slope[j]);
        }
        pull_back(encoder, k, slope, work);
        s->intercepts[k] -=
            encoder->loops->dot(slope, mixture->expected + k * mixture->hyper.q, encoder->width);
    }
    return EFV_OK;
}

efv_status efv_encoder_attribute(efv_context *context, const efv_encoder *encoder,
                                 const double *statistics, double theta, double gain,
                                 const float *weights, const efv_attribution *parts,
                                 size_t part_count, double *cardinality) {
    EFV_SCOPE(context);
    const efv_mixture *mixture = encoder->mixture;
    splitting s = {.encoder = encoder, .parts = parts, .part_count = part_count};
    float *vector;
    efv_sums rough;
    EFV_SCRATCH(context, vector, efv_encoder_length(encoder));
    EFV_TRY(efv_encoder_finish(context, encoder, statistics, theta, gain, vector));
    EFV_TRY(efv_read_sums(context, encoder, statistics, &rough));
    *cardinality = encoder->encoding.cardinality ? (double)weights[0] * vector[0] : 0;
    if (!mixture || encoder->codes) {
        EFV_TRY(linearise(context, &s, &rough, &rough, vector, weights));
        return split_among_codes(context, &s);
    }
    EFV_SCRATCH_ZEROED(context, s.s0, mixture->components);
    EFV_SCRATCH_ZEROED(context, s.s1, mixture->components * mixture->hyper.q);
    EFV_TRY(visit_rows(context, &s, add_to_sums));
    EFV_TRY(linearise(context, &s, &rough, &(efv_sums){rough.count, s.s0, s.s1}, vector, weights));
    return visit_rows(context, &s, contribution);
}
