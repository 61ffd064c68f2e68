/* The terms of a vector before the power and the norms. They are linear in the statistics, which
 * attribution and look-up tables rely on. */
#pragma once

#include "encoder/encoding.h"
#include "encoder/loops.h"
#include "mixture/expect.h"

enum { EFV_CODE_BITS = 8 };

/* A vector has leading terms (the cardinality, then K weight terms or the bins) and K blocks. */
typedef struct efv_encoder {
    efv_encoding encoding;
    const efv_mixture *mixture;
    const efv_loops *loops;
    efv_assignment assignment;
    size_t weight_terms, leading; /* the second includes the cardinality term */
    size_t blocks, width;
    size_t parts; /* 2 where all first halves of the blocks come before all second halves */

    const double *weights;      /* of the mixture for a Fisher vector, and NULL for plain counts */
    efv_normalizer normalizers; /* of all blocks, one after another */

    /* For a finite input space: the posteriors (K x codes) and T (q x codes) of every code. */
    size_t bits, codes;
    double *posteriors, *lifted;
} efv_encoder;

/* Statistics as the pass leaves them, whichever way they were gathered. */
typedef struct efv_sums {
    double count;
    const double *s0, *s1;
} efv_sums;

/* May use scratch memory of the caller's scope. */
efv_status efv_read_sums(efv_context *context, const efv_encoder *encoder, const double *statistics,
                         efv_sums *sums);
/* Checks that rows are codes for this encoder, packing them in the caller's scope if need be. */
efv_status efv_read_codes(efv_context *context, const efv_encoder *encoder, const efv_rows *rows,
                          efv_rows *codes);

static inline size_t efv_code(const efv_encoder *encoder, const efv_rows *codes, size_t row) {
    return *(const uint8_t *)efv_row(codes, row) >> (EFV_CODE_BITS - encoder->bits);
}

/* What every term is multiplied by: 1 / sqrt(N) in eq. 3, and 1 / sqrt(theta) in eq. 6. */
double efv_set_factor(const efv_encoding *encoding, double count, double theta);

/* The cardinality term, bounded by the length of the `rest` of its vector. */
double efv_bound_cardinality(double term, double rest);

/* Weight term k is (S0_k - N w_k) times this. */
static inline double efv_weight_scale(const efv_encoder *encoder, size_t k) {
    return encoder->weights ? 1 / sqrt(encoder->weights[k]) : 1;
}

void efv_leading_terms(const efv_encoder *encoder, const efv_sums *sums, double theta,
                       double *terms);
void efv_block_terms(const efv_encoder *encoder, const efv_sums *sums, size_t k, double *terms,
                     double *work);

static inline efv_normalizer efv_normalizer_of(const efv_encoder *encoder, size_t k) {
    const efv_normalizer *all = &encoder->normalizers;
    const efv_hyper *hyper = &encoder->mixture->hyper;
    return (efv_normalizer){all->cross ? all->cross + k * hyper->dimension : NULL,
                            all->scale + k * encoder->width,
                            all->coupling ? all->coupling + k * efv_coupling_length(hyper) : NULL};
}

/* Where entry j of block k lies in the vector. */
static inline size_t efv_position(const efv_encoder *encoder, size_t k, size_t j) {
    const size_t run = encoder->width / encoder->parts;
    return encoder->leading + (j / run * encoder->blocks + k) * run + j % run;
}

static inline size_t efv_encoder_work_length(const efv_encoder *encoder) {
    return encoder->mixture ? efv_work_length(encoder->mixture->hyper.dimension) : 0;
}

/* Writes each code's terms as a row, in the vector's order and with a cardinality term of zero. */
efv_status efv_code_terms(efv_context *context, const efv_encoder *encoder, size_t code,
                          double *terms);
