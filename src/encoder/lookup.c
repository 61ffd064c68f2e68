/* Scores by look-up (section 5.1, eq. 19). The terms of a set are Phi c, where c counts its codes.
 * For weights (v0, v) and the cardinality term e, the score after L2 normalisation is
 *     (v0 e + <Phi^T v, c>) / sqrt(e^2 + c^T Phi^T Phi c),   so two tables over the codes suffice.
 */
#include "encoder/encoder.h"
#include "encoder/terms.h"

struct efv_lookup {
    const efv_loops *loops;
    efv_encoding encoding;
    double theta;
    size_t codes, classes;
    double *gram; /* codes x codes, of which the lower triangle is used; after the tables */
    /* For each class, the cardinality term's weight and then the score of each code. */
    double tables[];
};

void efv_lookup_free(efv_lookup *lookup) { free(lookup); }

static bool needs_length(const efv_encoding *encoding) {
    return encoding->l2 || encoding->cardinality == EFV_CARDINALITY_BOUNDED;
}

/* A stretch of all rows at a time, so that they stay in cache. */
static efv_status fill_gram(efv_context *context, efv_lookup *lookup, const double *terms,
                            size_t length) {
    const size_t stretch = 256;
    for (size_t first = 0; first < length; first += stretch) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t a = 0; a < lookup->codes; a++)
            for (size_t b = 0; b <= a; b++)
                lookup->gram[a * lookup->codes + b] +=
                    lookup->loops->dot(terms + a * length + first, terms + b * length + first,
                                       EFV_MIN(stretch, length - first));
    }
    return EFV_OK;
}

efv_status efv_lookup_new(efv_context *context, const efv_encoder *encoder, double theta,
                          const float *weights, size_t classes, efv_lookup **lookup) {
    const efv_encoding *encoding = &encoder->encoding;
    *lookup = NULL;
    if (!encoder->codes || encoding->power != 1 || encoding->intra)
        return EFV_OK;
    EFV_SCOPE(context);
    const size_t codes = encoder->codes, length = efv_encoder_length(encoder);
    const size_t table_values = classes * (1 + codes), values = table_values + codes * codes;
    EFV_FREED efv_lookup *made = NULL;
    EFV_ASSIGN(made, efv_allocate(context, sizeof *made + values * sizeof(double), true));
    *made =
        (efv_lookup){encoder->loops, *encoding, theta, codes, classes, made->tables + table_values};
    double *terms, *wide;
    EFV_SCRATCH(context, terms, codes * length);
    EFV_SCRATCH(context, wide, length);
    for (size_t code = 0; code < codes; code++)
        EFV_TRY(efv_code_terms(context, encoder, code, terms + code * length));
    for (size_t c = 0; c < classes; c++) {
        EFV_TRY(efv_check_cancelled(context));
        double *table = made->tables + c * (1 + codes);
        for (size_t i = 0; i < length; i++)
            wide[i] = weights[c * length + i];
        table[0] = encoding->cardinality ? weights[c * length] : 0;
        for (size_t code = 0; code < codes; code++)
            table[1 + code] = made->loops->dot(wide, terms + code * length, length);
    }
    if (needs_length(encoding))
        EFV_TRY(fill_gram(context, made, terms, length));
    *lookup = EFV_TAKE(made);
    return EFV_OK;
}

void efv_lookup_scores(const efv_lookup *lookup, const double *statistics, float *scores) {
    const size_t codes = lookup->codes;
    const double *counts = statistics + 1;
    const efv_encoding *encoding = &lookup->encoding;
    double excess = encoding->cardinality ? statistics[0] - lookup->theta : 0, squares = 0;
    for (size_t code = 0; code < codes && needs_length(encoding); code++) {
        const double *row = lookup->gram + code * codes, count = counts[code];
        if (count != 0)
            squares += count * (count * row[code] + 2 * lookup->loops->dot(row, counts, code));
    }
    if (encoding->cardinality == EFV_CARDINALITY_BOUNDED)
        excess = efv_bound_cardinality(excess, sqrt(fmax(squares, 0)));
    squares += excess * excess;
    const double factor = !encoding->l2 ? efv_set_factor(encoding, statistics[0], lookup->theta)
                          : squares > 0 ? 1 / sqrt(squares)
                                        : 0;
    for (size_t c = 0; c < lookup->classes; c++) {
        const double *table = lookup->tables + c * (1 + codes);
        scores[c] =
            (float)(factor * (table[0] * excess + lookup->loops->dot(table + 1, counts, codes)));
    }
}
