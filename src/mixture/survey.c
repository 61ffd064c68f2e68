#include "mixture/survey.h"

#include "base/number.h"
#include "mixture/validate.h"

/* The median of a column's values above zero, from a few hundred of them. */
static double positive_median(const efv_rows *rows, size_t column, double *values) {
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        values[count] = efv_row_value(rows, row, column);
        count += values[count] > 0;
    }
    const size_t kept = EFV_MIN(count, 511);
    for (size_t i = 0; i < kept; i++)
        values[i] = values[i * count / kept];
    return efv_median(values, kept);
}

/* Welford's updates, which give a constant column a variance of exactly zero. */
static void measure(const efv_hyper *hyper, const efv_rows *rows, const bool *outliers,
                    const efv_moments *moments, double *x) {
    const size_t variables = hyper->variables;
    size_t count = 0;
    memset(moments->mean, 0, variables * sizeof *moments->mean);
    memset(moments->variance, 0, variables * sizeof *moments->variance);
    for (size_t row = 0; row < rows->count; row++) {
        if (outliers[row])
            continue;
        efv_read_row(rows, row, x);
        const double share = 1 / (double)++count;
        for (size_t v = 0; v < variables; v++) {
            const double value = x[efv_variable_column(hyper, v)], step = value - moments->mean[v];
            moments->mean[v] += share * step;
            moments->variance[v] += step * (value - moments->mean[v]);
            moments->least[v] = count > 1 && moments->least[v] < value ? moments->least[v] : value;
        }
    }
    for (size_t v = 0; v < variables; v++) {
        moments->variance[v] /= (double)count;
        /* Values whose squares underflow must not pass for a constant. */
        if (moments->variance[v] == 0 && moments->mean[v] > moments->least[v])
            moments->variance[v] = DBL_MIN;
        if (hyper->side)
            moments->mean[v] = positive_median(rows, efv_variable_column(hyper, v), x);
    }
}

/* Some values of a column, sorted. */
typedef struct column_sample {
    double values[127];
    size_t count, distinct; /* `values` holds each distinct one once */
    bool nearly_constant;   /* in all but its lowest and highest tenth */
} column_sample;

static void sample_column(const efv_rows *rows, size_t column, column_sample *s) {
    s->count = EFV_MIN(rows->count, EFV_COUNT(s->values));
    for (size_t i = 0; i < s->count; i++)
        s->values[i] = efv_row_value(rows, efv_stratified(0, i, s->count, rows->count), column);
    qsort(s->values, s->count, sizeof *s->values, efv_compare_doubles);
    s->nearly_constant = s->values[s->count / 10] == s->values[s->count - 1 - s->count / 10];
    s->distinct = 1;
    for (size_t i = 1; i < s->count; i++)
        if (s->values[i] != s->values[s->distinct - 1])
            s->values[s->distinct++] = s->values[i];
}

/* A component gains without limit by keeping to one repeated value, such as a blank pixel, which
 * says little about clusters. So while EM searches, none is narrower than the usual gap between
 * values. A bit is the exception, since that would be its whole spread. */
static double search_floor(column_sample *s, double spread) {
    if (s->count - s->distinct <= s->count / 16)
        return 0;
    if (s->distinct < 3)
        return s->nearly_constant ? spread : 1e-3 * spread;
    for (size_t i = 0; i + 1 < s->distinct; i++)
        s->values[i] = s->values[i + 1] - s->values[i];
    const double gap = efv_median(s->values, s->distinct - 1);
    return fmin(gap * gap, spread);
}

/* The bulk of a column is its distinct values, without their lowest and highest tenth. Only if its
 * deviation exceeds the bulk's width has it outliers: the rows ten such widths outside the bulk. */
static void mark_outliers(const efv_rows *rows, size_t column, const column_sample *s,
                          double variance, bool *outliers) {
    const size_t tail = (s->distinct + 5) / 10;
    const double low = s->values[tail], high = s->values[s->distinct - 1 - tail],
                 width = high - low;
    for (size_t row = 0; width > 0 && !(variance < width * width) && row < rows->count; row++) {
        const double x = efv_row_value(rows, row, column);
        outliers[row] |= x < low - 10 * width || x > high + 10 * width;
    }
}

efv_status efv_survey_rows(efv_context *context, const efv_mixture_settings *settings,
                           const efv_rows *rows, efv_mixture *blank, bool *outliers) {
    EFV_SCOPE(context);
    efv_hyper *hyper = &blank->hyper;
    const size_t sampled = blank->family->real ? rows->dimension : 0;
    efv_moments moments;
    column_sample *samples;
    double *work;
    EFV_SCRATCH(context, moments.mean, hyper->variables);
    EFV_SCRATCH(context, moments.variance, hyper->variables);
    EFV_SCRATCH_ZEROED(context, moments.least, hyper->variables);
    EFV_SCRATCH(context, samples, sampled);
    EFV_SCRATCH(context, work, EFV_MAX(rows->dimension, rows->count));
    measure(hyper, rows, outliers, &moments, work);
    for (size_t d = 0; d < sampled; d++) {
        sample_column(rows, d, &samples[d]);
        mark_outliers(rows, d, &samples[d], moments.variance[d], outliers);
    }
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++)
        count += outliers[row];
    if (count > efv_divide_up(rows->count, 10)) /* the data just has long tails */
        memset(outliers, 0, rows->count * sizeof *outliers);
    else if (count)
        measure(hyper, rows, outliers, &moments, work);
    EFV_TRY(efv_mixture_calibrate(context, blank, &moments));
    for (size_t d = 0; d < sampled && efv_has_density_floor(settings); d++)
        hyper->search_floor[d] = search_floor(&samples[d], hyper->spread[d]);
    return EFV_OK;
}
