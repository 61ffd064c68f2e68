/* Finishing a vector. Each term is divided by sqrt N (eq. 3) or sqrt theta (eq. 6), and the result
 * g becomes sign(g) |g|^power (section 6). Then come intra-normalisation and L2, if they are set.
 */
#include "encoder/encoder.h"
#include "encoder/terms.h"

typedef struct finishing {
    const efv_encoder *encoder;
    efv_sums sums;
    double theta, factor;
    double *terms, *work;
    float *vector;
} finishing;

/* Pieces 0 to K - 1 are the blocks, and piece K the leading terms. Returns its length. */
static size_t piece_terms(const finishing *f, size_t piece) {
    if (piece == f->encoder->blocks) {
        efv_leading_terms(f->encoder, &f->sums, f->theta, f->terms);
        return f->encoder->leading;
    }
    efv_block_terms(f->encoder, &f->sums, piece, f->terms, f->work);
    return f->encoder->width;
}

/* Writes a piece's terms times `factor` to the power. Returns their sum of squares. */
static double write_piece(const finishing *f, size_t piece, double factor) {
    const efv_encoder *encoder = f->encoder;
    const float power = (float)encoder->encoding.power;
    if (piece == encoder->blocks)
        return encoder->loops->compress(encoder->leading, f->terms, factor, power, f->vector);
    const size_t run = encoder->width / encoder->parts;
    double squares = 0;
    for (size_t part = 0; part < encoder->parts; part++)
        squares += encoder->loops->compress(run, f->terms + part * run, factor, power,
                                            f->vector + encoder->leading +
                                                (part * encoder->blocks + piece) * run);
    return squares;
}

static void scale_piece(const finishing *f, size_t piece, double factor) {
    const efv_encoder *encoder = f->encoder;
    /* Without a norm, a true value may lie past float32's range. */
    const float bounded = (float)EFV_MIN(factor, FLT_MAX);
    if (piece == encoder->blocks) {
        encoder->loops->multiply(encoder->leading, bounded, f->vector);
        return;
    }
    const size_t run = encoder->width / encoder->parts;
    for (size_t part = 0; part < encoder->parts; part++)
        encoder->loops->multiply(
            run, bounded, f->vector + encoder->leading + (part * encoder->blocks + piece) * run);
}

/* A piece's true values are those written times `unit`, and have this `length`. */
typedef struct piece_size {
    double unit, length;
} piece_size;

/* Float32 serves nearly always. A piece that is too large or small for it is written again, in
 * units of its largest term. */
static piece_size compress_piece(const finishing *f, size_t piece) {
    const size_t count = piece_terms(f, piece);
    const double squares = write_piece(f, piece, f->factor);
    if (squares > 1e-16 && squares < 1e30)
        return (piece_size){1, sqrt(squares)};
    if (piece < f->encoder->blocks && f->sums.s0[piece] == 0)
        return (piece_size){1, 0};
    double largest = 0;
    for (size_t j = 0; j < count; j++) {
        if (!isfinite(f->terms[j]))
            return (piece_size){1, NAN};
        largest = fmax(largest, fabs(f->terms[j]));
    }
    if (largest * f->factor < DBL_MIN || largest < DBL_MIN)
        return (piece_size){1, 0};
    const double unit = pow(largest * f->factor, f->encoder->encoding.power);
    return (piece_size){unit, unit * sqrt(write_piece(f, piece, 1 / largest))};
}

/* Intra-normalisation. Under soft assignment a component that no row is near still has a faint
 * block, which unit length would turn into noise; so no divisor is below a share of the mean
 * length. */
static void equalise(const efv_encoder *encoder, piece_size *sizes) {
    const double short_share = encoder->encoding.encoder == EFV_ENCODER_FISHER ? 0.25 : 0;
    double shortest = 0;
    for (size_t k = 0; k < encoder->blocks; k++)
        shortest += short_share * sizes[k].length / (double)encoder->blocks;
    for (piece_size *size = sizes; size <= sizes + encoder->blocks; size++) {
        const double divisor = EFV_MAX(size->length, shortest);
        if (divisor > 0)
            *size = (piece_size){size->unit / divisor, size->length / divisor};
    }
}

/* Bounds the first entry of a finished vector of this `length`, which L2 normalisation keeps. */
static void bound_cardinality(const efv_encoder *encoder, double length, float *vector) {
    const size_t count = efv_encoder_length(encoder);
    const double term = vector[0];
    if (efv_bound_cardinality(term, length / 2) == term) /* as nearly always, and without a scan */
        return;
    double sums[4] = {0}; /* They take turns, so that none waits for the last addition. */
    size_t i = 1;
    for (; i + 4 <= count; i += 4)
        for (size_t j = 0; j < 4; j++)
            sums[j] += (double)vector[i + j] * vector[i + j];
    double squares = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i < count; i++)
        squares += (double)vector[i] * vector[i];
    vector[0] = (float)efv_bound_cardinality(term, sqrt(squares));
    if (encoder->encoding.l2 && vector[0] != term)
        encoder->loops->multiply(
            count, (float)fmin(length / hypot(vector[0], sqrt(squares)), FLT_MAX), vector);
}

efv_status efv_encoder_finish(efv_context *context, const efv_encoder *encoder,
                              const double *statistics, double theta, double gain, float *vector) {
    const efv_encoding *encoding = &encoder->encoding;
    if (encoding->cardinality && !(theta > 0 && isfinite(theta)))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the cardinality term needs theta, the expected number of descriptors, "
                        "above zero, but it is %g",
                        theta);
    EFV_SCOPE(context);
    const size_t pieces = encoder->blocks + 1;
    finishing f = {.encoder = encoder, .theta = theta, .vector = vector};
    piece_size *sizes;
    EFV_TRY(efv_read_sums(context, encoder, statistics, &f.sums));
    EFV_SCRATCH(context, f.terms, EFV_MAX(encoder->leading, encoder->width));
    EFV_SCRATCH(context, f.work, efv_encoder_work_length(encoder));
    EFV_SCRATCH(context, sizes, pieces);
    f.factor = efv_set_factor(encoding, f.sums.count, theta);

    for (size_t piece = 0; piece < pieces; piece++) {
        sizes[piece] = compress_piece(&f, piece);
        if (!isfinite(sizes[piece].length))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the descriptors lie too far from the vocabulary for double "
                            "precision; check that they are in the units it was fitted in");
    }
    if (encoding->intra && encoder->blocks)
        equalise(encoder, sizes);
    double longest = 0;
    for (size_t piece = 0; piece < pieces; piece++)
        longest = EFV_MAX(longest, sizes[piece].length);
    double squares = 0;
    for (size_t piece = 0; piece < pieces && longest > 0; piece++)
        squares += (sizes[piece].length / longest) * (sizes[piece].length / longest);
    const double length = longest * sqrt(squares);
    if (encoding->l2 && length > 0)
        gain /= length;
    for (size_t piece = 0; piece < pieces; piece++)
        if (sizes[piece].length > 0 && sizes[piece].unit * gain != 1)
            scale_piece(&f, piece, sizes[piece].unit * gain);
    if (encoding->cardinality == EFV_CARDINALITY_BOUNDED)
        bound_cardinality(encoder, length * gain, vector);
    return EFV_OK;
}
