/* Centres that cover the rows of good images, rare ones too, and how far other rows lie from them.
 */
#pragma once

#include "kernel/pass.h"

/* A zeroed record may be closed. */
typedef struct efv_centres {
    size_t count, depth;
    float *values; /* count x depth */
    double *room;  /* which the pass borrows */
    efv_pass *pass;
} efv_centres;

void efv_centres_close(efv_centres *centres);
#define EFV_CENTRES EFV_CLEANUP(efv_centres_close) efv_centres

/* Makes room for the values. Once they are filled in, `prepare` makes the centres ready for use. */
efv_status efv_centres_open(efv_context *context, size_t count, size_t depth, efv_centres *centres);
efv_status efv_centres_prepare(efv_context *context, efv_centres *centres);

/* Labels each of some packed float rows with one of at most `count` clusters. They start at the
 * rows that lie furthest apart, because k-means alone spends its centres on what is common. */
efv_status efv_cover_rows(efv_context *context, const efv_rows *rows, size_t count,
                          int32_t *labels);

/* Opens and prepares the means of those clusters. A row with a negative label is left out, and so
 * is a cluster that then has none. Some row must remain. */
efv_status efv_centres_of(efv_context *context, const efv_rows *rows, const int32_t *labels,
                          efv_centres *centres);

/* The distance from each row to its nearest centre. */
efv_status efv_centres_measure(efv_context *context, const efv_centres *centres,
                               const efv_rows *rows, float *distances);
