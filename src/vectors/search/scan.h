/* The inner loops over codes. */
#pragma once

#include "vectors/search/code_layout.h"
#include "vectors/search/whitening.h"

/* One query, and the best rows that it has met. */
typedef struct efv_query {
    const float *exact;    /* of unit length, and padded to the depth */
    const int8_t *rounded; /* in steps of `step` */
    float step, error;     /* the second is the length of what rounding changed */
    int32_t offset;        /* minus 128 times the sum of `rounded` */
    size_t excluded;       /* a row that cannot match, or SIZE_MAX */
    efv_match *best;       /* a heap, with the worst first */
    size_t top;
} efv_query;

typedef struct efv_scan_kernels {
    int largest_rounded; /* that its byte products take without overflow */
    void (*put)(efv_codes *codes, size_t row, const float *vector);
    /* Writes `depth` entries, before their scale. */
    void (*get)(const efv_codes *codes, size_t row, float *entries);
    /* Sets the scales and errors of one panel. */
    void (*measure)(efv_codes *codes, size_t panel);
    /* Offers the rows of some panels, in rising order, to every query. */
    void (*scan)(const efv_codes *codes, size_t first_panel, size_t end_panel,
                 const efv_query *queries, size_t count);
} efv_scan_kernels;

EFV_ISA_DECLARE(efv_scan_kernels, efv_scan_kernel_table);

static inline const efv_scan_kernels *efv_scan_kernels_for(efv_isa isa) {
    return EFV_ISA_SELECT(isa, efv_scan_kernel_table);
}
