/* What this folder offers: from a set's rows to its statistics, its vector and its scores. */
#pragma once

#include "encoder/encoding.h"
#include "mixture/expect.h"

/* An encoding with its normalisers worked out. Threads may share it. */
typedef struct efv_encoder efv_encoder;

/* The mixture must outlive the encoder. For a histogram it is NULL and `bits` gives the codes'
 * width. With a mixture, `bits` is 0, or the dimension if all rows will be zeros and ones. */
efv_status efv_encoder_new(efv_context *context, const efv_encoding *encoding,
                           const efv_mixture *mixture, size_t bits, efv_encoder **encoder);
void efv_encoder_free(efv_encoder *encoder);
EFV_DEFINE_OWNED(efv_encoder)

size_t efv_encoder_length(const efv_encoder *encoder);
size_t efv_encoder_statistics_length(const efv_encoder *encoder);

/* Adds valid rows to additive statistics, whose first entry counts the rows. Codes of at most 8
 * bits are only counted (section 5.1). */
efv_status efv_encoder_accumulate(efv_context *context, const efv_encoder *encoder,
                                  const efv_rows *rows, double *statistics);

/* The same for several sets at once, as by efv_pass_sum_sets. A failure does not name its row. */
efv_status efv_encoder_sum_sets(efv_context *context, const efv_encoder *encoder,
                                const efv_rows *sets, size_t count, const double **statistics);

/* The sum of the rows' log-likelihoods, but for a constant each; 0 where codes are only counted. */
double efv_encoder_evidence(const efv_encoder *encoder, const double *statistics);

/* Writes the finished vector times `gain`. Theta is the expected number of rows. */
efv_status efv_encoder_finish(efv_context *context, const efv_encoder *encoder,
                              const double *statistics, double theta, double gain, float *vector);

typedef struct efv_attribution {
    efv_rows rows;
    double *contributions; /* one for each row */
} efv_attribution;

/* Splits the dot product of that vector with `weights`. Together the parts hold all the rows behind
 * `statistics`. Adds each row's share to its contribution, and sets the cardinality term's. */
efv_status efv_encoder_attribute(efv_context *context, const efv_encoder *encoder,
                                 const double *statistics, double theta, double gain,
                                 const float *weights, const efv_attribution *parts,
                                 size_t part_count, double *cardinality);

/* Exact class scores from the counts of codes, at a cost independent of K (section 5.1). */
typedef struct efv_lookup efv_lookup;

/* `weights` is classes x length. The table is NULL where the encoder does not allow one. */
efv_status efv_lookup_new(efv_context *context, const efv_encoder *encoder, double theta,
                          const float *weights, size_t classes, efv_lookup **lookup);
void efv_lookup_free(efv_lookup *lookup);

/* The scores without their biases. */
void efv_lookup_scores(const efv_lookup *lookup, const double *statistics, float *scores);
