/* Making an encoder, and gathering a set's statistics. */
#include "encoder/encoder.h"

#include "encoder/terms.h"
#include "mixture/visit.h"

void efv_encoder_free(efv_encoder *encoder) {
    if (!encoder)
        return;
    free(encoder->normalizers.cross);
    free(encoder->normalizers.scale);
    free(encoder->normalizers.coupling);
    free(encoder->posteriors);
    free(encoder->lifted);
    free(encoder);
}

size_t efv_encoder_length(const efv_encoder *encoder) {
    return encoder->leading + encoder->blocks * encoder->width;
}

size_t efv_encoder_statistics_length(const efv_encoder *encoder) {
    return encoder->codes ? 1 + encoder->codes : efv_mixture_statistics_length(encoder->mixture);
}

static void normalise_component(void *job, size_t k, double *work) {
    const efv_encoder *encoder = job;
    const efv_mixture *mixture = encoder->mixture;
    const efv_normalizer normalizer = efv_normalizer_of(encoder, k);
    mixture->family->normalizer(&mixture->hyper, efv_component_of(mixture, k),
                                encoder->encoding.normalizer == EFV_NORMALIZER_BLOCK, normalizer,
                                work);
    /* scikit-image's second-order terms have the opposite sign. */
    const size_t negated =
        encoder->encoding.layout == EFV_LAYOUT_SKIMAGE ? encoder->width / 2 : encoder->width;
    const double factor = efv_weight_scale(encoder, k);
    for (size_t j = 0; j < encoder->width; j++)
        normalizer.scale[j] *= j < negated ? factor : -factor;
}

static efv_status prepare_fisher(efv_context *context, efv_encoder *encoder) {
    const efv_mixture *mixture = encoder->mixture;
    const efv_hyper *hyper = &mixture->hyper;
    efv_normalizer *all = &encoder->normalizers;
    encoder->weights = mixture->weights;
    if (mixture->family->lift == EFV_LIFT_QUADRATIC)
        EFV_NEW_RAW(context, all->cross, encoder->blocks * hyper->dimension);
    if (mixture->family->couple && encoder->encoding.normalizer == EFV_NORMALIZER_BLOCK)
        EFV_NEW_RAW(context, all->coupling, encoder->blocks * efv_coupling_length(hyper));
    return efv_visit(context, encoder->blocks, hyper->q, hyper->dimension, normalise_component,
                     encoder);
}

/* Residuals are in the data's units, or in those by which k-means measured distances. */
static void prepare_vlad(efv_encoder *encoder) {
    const efv_family *family = encoder->mixture->family;
    const efv_hyper *hyper = &encoder->mixture->hyper;
    bool standardised = false;
    for (size_t d = 0; d < hyper->variables && family->metric; d++)
        standardised |= hyper->spread[d] != hyper->spread[0];
    double *scale = encoder->normalizers.scale;
    for (size_t d = 0; d < encoder->width; d++)
        scale[d] = family->lift == EFV_LIFT_LOG
                       ? 1
                       : 1 / (hyper->scale[d] * (standardised ? sqrt(hyper->spread[d]) : 1));
    for (size_t k = 1; k < encoder->blocks; k++)
        memcpy(scale + k * encoder->width, scale, encoder->width * sizeof *scale);
}

/* The posteriors of every code, in double precision and without pruning. */
static efv_status tabulate_codes(efv_context *context, efv_encoder *encoder) {
    EFV_SCOPE(context);
    const efv_mixture *mixture = encoder->mixture;
    const size_t components = mixture->components, q = mixture->hyper.q, codes = encoder->codes;
    double *t, *gamma;
    EFV_SCRATCH(context, t, q);
    EFV_SCRATCH(context, gamma, components);
    EFV_NEW_RAW(context, encoder->posteriors, components * codes);
    EFV_NEW_RAW(context, encoder->lifted, q * codes);
    for (size_t code = 0; code < codes; code++) {
        const uint8_t byte = (uint8_t)(code << (EFV_CODE_BITS - encoder->bits));
        const efv_rows row = efv_rows_packed(&byte, EFV_ROWS_BITS, 1, encoder->bits);
        efv_lift_row(mixture, &row, 0, t);
        for (size_t j = 0; j < q; j++)
            encoder->lifted[j * codes + code] = t[j];
        size_t best = 0;
        for (size_t k = 0; k < components; k++) {
            gamma[k] = mixture->bias[k] + encoder->loops->dot(mixture->eta + k * q, t, q);
            best = gamma[k] > gamma[best] ? k : best;
        }
        const double top = gamma[best];
        double sum = 0;
        for (size_t k = 0; k < components; k++) {
            const bool counts = encoder->assignment != EFV_ASSIGN_HARD && gamma[k] - top > -50;
            sum += gamma[k] = counts ? exp(gamma[k] - top) : k == best;
        }
        for (size_t k = 0; k < components; k++)
            encoder->posteriors[k * codes + code] = gamma[k] / sum;
    }
    return EFV_OK;
}

static efv_status check_encoding(efv_context *context, const efv_encoding *encoding,
                                 const efv_mixture *mixture, size_t bits) {
    const bool histogram = encoding->encoder == EFV_ENCODER_HISTOGRAM;
    if (!(encoding->power >= 0 && isfinite(encoding->power)))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the power must not be negative, but it is %g",
                        encoding->power);
    if (histogram && (bits < 1 || bits > EFV_CODE_BITS))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the histogram encoder needs codes of 1 to %d bits, such as LBP's; the bow "
                        "encoder takes any descriptors",
                        EFV_CODE_BITS);
    if (!histogram && !mixture)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "this encoder needs a mixture");
    if (encoding->layout != EFV_LAYOUT_EFV &&
        (encoding->encoder != EFV_ENCODER_FISHER || mixture->family->lift != EFV_LIFT_QUADRATIC))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the vlfeat and skimage layouts are only for Fisher vectors of the "
                        "gaussian family; use the efv layout");
    return EFV_OK;
}

static void lay_out(efv_encoder *encoder, size_t bits) {
    efv_encoding *encoding = &encoder->encoding;
    const efv_mixture *mixture = encoder->mixture;
    const bool fisher = encoding->encoder == EFV_ENCODER_FISHER;
    const bool vlad = encoding->encoder == EFV_ENCODER_VLAD;
    const bool peer = encoding->layout != EFV_LAYOUT_EFV;
    encoding->cardinality = fisher && !peer ? encoding->cardinality : false;
    encoding->normalizer = peer ? EFV_NORMALIZER_BLOCK : encoding->normalizer;
    encoder->parts = peer ? 2 : 1;
    if (mixture) {
        const size_t dimension = mixture->hyper.dimension;
        const bool coded =
            mixture->family->binary || (bits == dimension && !mixture->family->inspect);
        bits = coded && dimension <= EFV_CODE_BITS ? dimension : 0;
        encoder->assignment = fisher && !mixture->hard ? EFV_ASSIGN_ENCODE : EFV_ASSIGN_HARD;
        encoder->weight_terms =
            vlad || encoding->layout == EFV_LAYOUT_VLFEAT ? 0 : mixture->components;
        encoder->blocks = fisher || vlad ? mixture->components : 0;
        encoder->width = fisher ? mixture->hyper.q : dimension;
    }
    encoder->bits = bits;
    encoder->codes = bits ? (size_t)1 << bits : 0;
    encoder->weight_terms = mixture ? encoder->weight_terms : encoder->codes;
    encoder->leading = encoder->weight_terms + (encoding->cardinality != 0);
}

efv_status efv_encoder_new(efv_context *context, const efv_encoding *encoding,
                           const efv_mixture *mixture, size_t bits, efv_encoder **encoder) {
    EFV_TRY(check_encoding(context, encoding, mixture, bits));
    EFV_OWNED(efv_encoder) made = NULL;
    EFV_NEW(context, made, 1);
    made->encoding = *encoding;
    made->mixture = encoding->encoder == EFV_ENCODER_HISTOGRAM ? NULL : mixture;
    made->loops = EFV_ISA_SELECT(context->isa, efv_encoder_loops);
    lay_out(made, bits);
    EFV_NEW_RAW(context, made->normalizers.scale, made->blocks * made->width);
    if (made->mixture && encoding->encoder == EFV_ENCODER_FISHER)
        EFV_TRY(prepare_fisher(context, made));
    if (made->mixture && encoding->encoder == EFV_ENCODER_VLAD)
        prepare_vlad(made);
    if (made->mixture && made->codes)
        EFV_TRY(tabulate_codes(context, made));
    *encoder = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_encoder_accumulate(efv_context *context, const efv_encoder *encoder,
                                  const efv_rows *rows, double *statistics) {
    if (!encoder->codes)
        return efv_mixture_accumulate(context, encoder->mixture, encoder->assignment, rows,
                                      statistics);
    EFV_SCOPE(context);
    efv_rows codes;
    EFV_TRY(efv_read_codes(context, encoder, rows, &codes));
    /* Neighbouring pixels often share a code, and one counter would make each wait for the last. */
    enum { COUNTERS = 4 };
    size_t counts[COUNTERS][1 << EFV_CODE_BITS] = {0};
    for (size_t row = 0; row < codes.count; row++)
        counts[row % COUNTERS][efv_code(encoder, &codes, row)]++;
    statistics[0] += (double)codes.count;
    for (size_t counter = 0; counter < COUNTERS; counter++)
        for (size_t code = 0; code < encoder->codes; code++)
            statistics[1 + code] += (double)counts[counter][code];
    return EFV_OK;
}

double efv_encoder_evidence(const efv_encoder *encoder, const double *statistics) {
    return encoder->codes ? 0 : statistics[EFV_STATISTIC_EVIDENCE];
}

efv_status efv_encoder_sum_sets(efv_context *context, const efv_encoder *encoder,
                                const efv_rows *sets, size_t count, const double **statistics) {
    const size_t length = efv_encoder_statistics_length(encoder);
    if (encoder->codes) {
        double *counts;
        EFV_SCRATCH_ZEROED(context, counts, count * length);
        for (size_t i = 0; i < count; i++)
            EFV_TRY(efv_encoder_accumulate(context, encoder, &sets[i], counts + i * length));
        *statistics = counts;
        return EFV_OK;
    }
    efv_rows *prepared;
    EFV_SCRATCH(context, prepared, count);
    for (size_t i = 0; i < count; i++)
        EFV_TRY(efv_prepare_rows(context, encoder->mixture, &sets[i], &prepared[i]));
    EFV_TRY(efv_pass_sum_sets(context, encoder->mixture->pass, encoder->assignment, prepared, count,
                              statistics));
    for (size_t i = 0; i < count; i++)
        if (isnan((*statistics)[i * length + EFV_STATISTIC_EVIDENCE]))
            return EFV_FAIL(context, EFV_ERROR_INPUT, "a descriptor is not finite");
    return EFV_OK;
}
