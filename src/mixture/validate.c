/* Checking rows against a family's support, and the few changes that rows ever undergo. */
#include "base/array.h"
#include "base/parallel.h"
#include "kernel/gpu.h"
#include "mixture/internal.h"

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

static efv_row_type real_type(const efv_rows *rows) {
    return rows->type == EFV_ROWS_BITS ? EFV_ROWS_FLOAT : rows->type;
}

/* The first column outside the range, or the dimension. */
static size_t first_outside(efv_interval range, const double *x, size_t dimension) {
    size_t d = 0;
    while (d < dimension && x[d] >= range.lowest && x[d] <= range.highest &&
           (!range.whole || x[d] == floor(x[d])))
        d++;
    return d;
}

typedef struct admission {
    const efv_family *family;
    const efv_rows *rows;
    size_t first_row, chunk;
    atomic_bool needs_mending;
    const efv_mixture *mixture; /* when smoothing */
    efv_rows out;
} admission;

static size_t chunk_rows(const efv_rows *rows) {
    return efv_divide_up(CHUNK_BYTES, rows->dimension * sizeof(float));
}

static efv_rows chunk_of(const admission *job, const efv_rows *rows, size_t index) {
    const size_t first = index * job->chunk;
    return efv_rows_slice(rows, first, EFV_MIN(job->chunk, rows->count - first));
}

static efv_status for_chunks(efv_context *context, efv_task *task, admission *job) {
    return efv_parallel_for(context, efv_divide_up(job->rows->count, job->chunk), task, job);
}

/* The narrowest family that takes this row and a sample of the others. */
static const efv_family *suggest(efv_context *context, const efv_rows *rows, size_t culprit,
                                 double *x, double *work) {
    static const efv_family *const narrowest_first[] = {&efv_bernoulli, &efv_dirichlet,
                                                        &efv_poisson, &efv_exponential};
    const size_t samples = EFV_MIN(rows->count, 1000);
    for (size_t f = 0; f < EFV_COUNT(narrowest_first) && !rows->side; f++) {
        const efv_family *family = narrowest_first[f];
        bool fits = true;
        for (size_t i = 0; i <= samples && fits; i++) {
            efv_read_row(rows, i ? (i - 1) * rows->count / samples : culprit, x);
            fits = first_outside(family->range, x, rows->dimension) == rows->dimension &&
                   (!family->inspect || family->inspect(context, rows, x, work) != EFV_ROW_OUTSIDE);
        }
        if (fits)
            return family;
    }
    return &efv_gaussian;
}

static efv_status judge_row(efv_context *context, admission *job, size_t index, double *x,
                            double *work) {
    const efv_family *family = job->family;
    const efv_rows *rows = job->rows;
    const size_t row = job->first_row + index;
    efv_read_row(rows, index, x);
    size_t column = first_outside(efv_gaussian.range, x, rows->dimension);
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
        if (verdict == EFV_ROW_MENDED)
            job->needs_mending = true;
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
    admission *job = argument;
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
    const admission *job = argument;
    const efv_rows from = chunk_of(job, job->rows, index), to = chunk_of(job, &job->out, index);
    double *x, *work;
    EFV_SCRATCH(context, x, from.dimension);
    EFV_SCRATCH(context, work, efv_work_length(from.dimension));
    for (size_t row = 0; row < from.count; row++) {
        efv_read_row(&from, row, x);
        if (!job->mixture)
            job->family->inspect(context, &from, x, work);
        else if (first_outside(positive, x, from.dimension) < from.dimension)
            job->family->smooth(&job->mixture->frame, x);
        write_row(&to, row, x);
    }
    return EFV_OK;
}

static efv_status rewrite(efv_context *context, admission *job) {
    EFV_TRY(make_rows(context, job->rows, real_type(job->rows), &job->out));
    return for_chunks(context, rewrite_chunk, job);
}

efv_status efv_validate_for(efv_context *context, const efv_family *family, const efv_rows *rows,
                            size_t first_row, efv_rows *admitted) {
    if (rows->count && !rows->dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the descriptors have no columns");
    if (rows->count && family->matrix && !rows->side)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the %s family needs symmetric matrices (N x D x D), but these are rows of "
                        "%zu numbers; the gaussian family takes any rows",
                        family->name, rows->dimension);
    admission job = {.family = family, .rows = rows, .first_row = first_row, .out = *rows};
    if (rows->count && (rows->type != EFV_ROWS_BITS || family->inspect)) {
        job.chunk = chunk_rows(rows);
        if (family->binary)
            EFV_TRY(make_rows(context, rows, EFV_ROWS_BITS, &job.out));
        EFV_TRY(for_chunks(context, check_chunk, &job));
        if (job.needs_mending)
            EFV_TRY(rewrite(context, &job));
    } else if (family->binary && rows->type != EFV_ROWS_BITS) {
        job.out = efv_rows_packed(rows->data, EFV_ROWS_BITS, 0, rows->dimension);
    }
    *admitted = job.out;
    return EFV_OK;
}

efv_status efv_validate_rows(efv_context *context, size_t family, const efv_rows *rows,
                             size_t first_row, efv_rows *admitted) {
    const efv_family *record;
    EFV_TRY(efv_family_for(context, &(efv_mixture_settings){.family = family}, &record));
    return efv_validate_for(context, record, rows, first_row, admitted);
}

efv_status efv_validate_lazily(efv_context *context, size_t family, const efv_rows *rows,
                               efv_rows *admitted) {
    const efv_family *record = efv_family_at(family);
    if (!record || record->inspect || record->range.lowest > -DBL_MAX)
        return efv_validate_rows(context, family, rows, 0, admitted);
    *admitted = *rows;
    return EFV_OK;
}

efv_status efv_validate_in_place(efv_context *context, size_t family, const efv_rows *rows,
                                 bool lazily, bool *admitted) {
    const efv_family *record = efv_family_at(family);
    *admitted = record && !record->inspect && !record->binary;
    if (!*admitted || (lazily && record->range.lowest == -DBL_MAX))
        return EFV_OK;
    return efv_gpu(context)->screen(context, rows, &record->range, admitted);
}

efv_status efv_blame_rows(efv_context *context, const efv_family *family, const efv_rows *rows) {
    EFV_SCOPE(context);
    efv_rows admitted;
    if (!rows->device)
        EFV_TRY(efv_validate_for(context, family, rows, 0, &admitted));
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the descriptors are too large for the %s family in double precision; scale "
                    "them down",
                    family->name);
}

efv_status efv_prepare_rows(efv_context *context, const efv_mixture *mixture, const efv_rows *rows,
                            efv_rows *prepared) {
    const efv_frame *frame = &mixture->frame;
    if (rows->count && rows->dimension != frame->dimension)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the descriptors have %zu entries each, but the mixture was made for %zu",
                        rows->dimension, frame->dimension);
    admission job = {.family = mixture->family, .rows = rows, .mixture = mixture, .out = *rows};
    if (rows->count && !rows->device && frame->selective != 0 && mixture->family->smooth &&
        (rows->type == EFV_ROWS_BITS ||
         EFV_ISA_SELECT(context->isa, efv_screen)->outside(rows, positive) < rows->count)) {
        job.chunk = chunk_rows(rows);
        EFV_TRY(rewrite(context, &job));
    }
    *prepared = job.out;
    return EFV_OK;
}
