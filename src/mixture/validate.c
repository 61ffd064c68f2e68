#include "mixture/validate.h"

#include "base/array.h"
#include "base/parallel.h"
#include "kernel/gpu.h"

enum { CHUNK_BYTES = 1 << 20 };

void efv_read_row(const efv_rows *rows, size_t index, double *x) {
    const void *row = efv_row(rows, index);
    if (rows->type == EFV_ROWS_DOUBLE)
        memcpy(x, row, rows->dimension * sizeof *x);
    else if (rows->type == EFV_ROWS_FLOAT)
        efv_read_doubles(row, EFV_FLOAT32, sizeof(float), rows->dimension, x);
    else
        for (size_t d = 0; d < rows->dimension; d++)
            x[d] = efv_row_value(rows, index, d);
}

static void write_row(const efv_rows *rows, size_t index, const double *x) {
    void *row = (void *)efv_row(rows, index);
    if (rows->type == EFV_ROWS_DOUBLE)
        memcpy(row, x, rows->dimension * sizeof *x);
    else
        efv_read_floats(x, EFV_FLOAT64, sizeof *x, rows->dimension, row);
}

/* Rows of the same shape in the caller's scope, to be filled. */
static efv_status make_rows(efv_context *context, const efv_rows *like, efv_row_type type,
                            efv_rows *made) {
    char *data;
    EFV_SCRATCH(context, data, efv_product(like->count, efv_row_size(type, like->dimension)));
    *made = efv_rows_packed(data, type, like->count, like->dimension);
    made->side = like->side;
    return EFV_OK;
}

/* The first column outside the range, or the dimension. */
static size_t first_outside(efv_interval range, const double *x, size_t dimension) {
    size_t d = 0;
    while (d < dimension && x[d] >= range.lowest && x[d] <= range.highest &&
           (!range.whole || x[d] == floor(x[d])))
        d++;
    return d;
}

typedef struct validation {
    const efv_family *family;
    const efv_rows *rows;
    size_t first_row, chunk;
    atomic_bool needs_correction;
    const efv_mixture *mixture; /* when smoothing */
    efv_rows out;
} validation;

static efv_rows chunk_of(const validation *job, const efv_rows *rows, size_t index) {
    const size_t first = index * job->chunk;
    return efv_rows_slice(rows, first, EFV_MIN(job->chunk, rows->count - first));
}

static efv_status for_chunks(efv_context *context, efv_task *task, validation *job) {
    job->chunk = efv_divide_up(CHUNK_BYTES, job->rows->dimension * sizeof(float));
    return efv_parallel_for(context, efv_divide_up(job->rows->count, job->chunk), task, job);
}

/* The narrowest family that takes this row and a sample of the others. */
static const efv_family *suggest(efv_context *context, const efv_rows *rows, size_t culprit,
                                 double *x, double *work) {
    const efv_family *best = efv_family_at(efv_family_taking(false, false)), *family;
    const size_t samples = EFV_MIN(rows->count, 1000);
    for (size_t f = 0; !rows->side && (family = efv_family_at(f)); f++) {
        bool fits = family->narrowness > best->narrowness;
        for (size_t i = 0; i <= samples && fits; i++) {
            efv_read_row(rows, i ? (i - 1) * rows->count / samples : culprit, x);
            fits = first_outside(family->range, x, rows->dimension) == rows->dimension &&
                   (!family->inspect || family->inspect(context, rows, x, work) != EFV_ROW_OUTSIDE);
        }
        best = fits ? family : best;
    }
    return best;
}

static efv_status judge_row(efv_context *context, validation *job, size_t index, double *x,
                            double *work) {
    const efv_family *family = job->family;
    const efv_rows *rows = job->rows;
    const size_t row = job->first_row + index;
    efv_read_row(rows, index, x);
    size_t column = first_outside((efv_interval){-DBL_MAX, DBL_MAX, false}, x, rows->dimension);
    if (column < rows->dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "row %zu holds %s in %s %zu; remove such rows or fill in the value", row,
                        isnan(x[column]) ? "NaN"
                        : x[column] > 0  ? "infinity"
                                         : "-infinity",
                        rows->side ? "upper-triangle entry" : "column", column);

    column = first_outside(family->range, x, rows->dimension);
    if (column < rows->dimension) {
        efv_set_message(context, "holds %.*g in column %zu, but the %s family needs %s",
                        rows->type == EFV_ROWS_FLOAT ? 7 : 15, x[column], column, family->name,
                        family->support);
    } else {
        const efv_verdict verdict =
            family->inspect ? family->inspect(context, rows, x, work) : EFV_ROW_FINE;
        if (verdict == EFV_ROW_CORRECTED)
            job->needs_correction = true;
        if (verdict != EFV_ROW_OUTSIDE)
            return EFV_OK;
    }
    char fault[EFV_MESSAGE_SIZE];
    memcpy(fault, context->message, sizeof fault);
    const efv_family *better = suggest(context, rows, index, x, work);
    return EFV_FAIL(context, EFV_ERROR_INPUT, "row %zu %s; the %s family would fit %s", row, fault,
                    better->name, rows->side ? "their entries as plain rows" : "these values");
}

static efv_status check_chunk(efv_context *context, size_t index, void *argument) {
    validation *job = argument;
    const efv_family *family = job->family;
    const efv_screens *screens = EFV_ISA_SELECT(context->isa, efv_screen);
    const efv_rows chunk = chunk_of(job, job->rows, index);
    double *x, *work;
    EFV_SCRATCH(context, x, chunk.dimension);
    EFV_SCRATCH(context, work, efv_work_length(chunk.dimension));
    for (size_t row = 0; row < chunk.count; row++) {
        const efv_rows rest = efv_rows_slice(&chunk, row, chunk.count - row);
        if (rest.type != EFV_ROWS_BITS)
            row += family->screen ? family->screen(screens, &rest, work)
                                  : screens->outside(&rest, family->range);
        if (row < chunk.count)
            EFV_TRY(judge_row(context, job, index * job->chunk + row, x, work));
    }
    if (family->binary)
        screens->pack(&chunk, (uint8_t *)chunk_of(job, &job->out, index).data);
    return EFV_OK;
}

/* Rows to be smoothed are those whose logarithm float32 cannot take. */
static const efv_interval positive = {FLT_MIN, DBL_MAX, false};

static efv_status rewrite_chunk(efv_context *context, size_t index, void *argument) {
    const validation *job = argument;
    const efv_rows from = chunk_of(job, job->rows, index), to = chunk_of(job, &job->out, index);
    double *x, *work;
    EFV_SCRATCH(context, x, from.dimension);
    EFV_SCRATCH(context, work, efv_work_length(from.dimension));
    for (size_t row = 0; row < from.count; row++) {
        efv_read_row(&from, row, x);
        if (!job->mixture)
            job->family->inspect(context, &from, x, work);
        else if (first_outside(positive, x, from.dimension) < from.dimension)
            job->family->smooth(&job->mixture->hyper, x);
        write_row(&to, row, x);
    }
    return EFV_OK;
}

static efv_status rewrite(efv_context *context, validation *job) {
    const efv_row_type type = job->rows->type == EFV_ROWS_BITS ? EFV_ROWS_FLOAT : job->rows->type;
    EFV_TRY(make_rows(context, job->rows, type, &job->out));
    return for_chunks(context, rewrite_chunk, job);
}

efv_status efv_validate_rows(efv_context *context, const efv_family *family, const efv_rows *rows,
                             size_t first_row, efv_rows *valid) {
    if (rows->count && !rows->dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the descriptors have no columns");
    if (rows->count && family->matrix && !rows->side)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s family needs symmetric matrices (N x D x D), but these are rows of "
                        "%zu numbers; the %s family takes any rows",
                        family->name, rows->dimension,
                        efv_family_at(efv_family_taking(false, false))->name);
    validation job = {.family = family, .rows = rows, .first_row = first_row, .out = *rows};
    if (rows->count && (rows->type != EFV_ROWS_BITS || family->inspect)) {
        if (family->binary)
            EFV_TRY(make_rows(context, rows, EFV_ROWS_BITS, &job.out));
        EFV_TRY(for_chunks(context, check_chunk, &job));
        if (job.needs_correction)
            EFV_TRY(rewrite(context, &job));
    } else if (family->binary && rows->type != EFV_ROWS_BITS) {
        job.out = efv_rows_packed(rows->data, EFV_ROWS_BITS, 0, rows->dimension);
    }
    *valid = job.out;
    return EFV_OK;
}

efv_status efv_validate_lazily(efv_context *context, const efv_family *family, const efv_rows *rows,
                               efv_rows *valid) {
    *valid = *rows;
    return family->real ? EFV_OK : efv_validate_rows(context, family, rows, 0, valid);
}

efv_status efv_validate_in_place(efv_context *context, const efv_family *family,
                                 const efv_rows *rows, bool lazily, bool *valid) {
    *valid = !family->inspect && !family->binary;
    if (!*valid || (lazily && family->real))
        return EFV_OK;
    return efv_gpu(context)->screen(context, rows, &family->range, valid);
}

efv_status efv_blame_rows(efv_context *context, const efv_family *family, const efv_rows *rows) {
    EFV_SCOPE(context);
    efv_rows valid;
    if (!rows->device)
        EFV_TRY(efv_validate_rows(context, family, rows, 0, &valid));
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the descriptors are too large for the %s family in double precision; scale "
                    "them down",
                    family->name);
}

efv_status efv_prepare_rows(efv_context *context, const efv_mixture *mixture, const efv_rows *rows,
                            efv_rows *prepared) {
    const efv_hyper *hyper = &mixture->hyper;
    if (rows->count && rows->dimension != hyper->dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the descriptors have %zu entries each, but the mixture was made for %zu",
                        rows->dimension, hyper->dimension);
    validation job = {.family = mixture->family, .rows = rows, .mixture = mixture, .out = *rows};
    if (rows->count && !rows->device && hyper->selective != 0 && mixture->family->smooth &&
        (rows->type == EFV_ROWS_BITS ||
         EFV_ISA_SELECT(context->isa, efv_screen)->outside(rows, positive) < rows->count))
        EFV_TRY(rewrite(context, &job));
    *prepared = job.out;
    return EFV_OK;
}
