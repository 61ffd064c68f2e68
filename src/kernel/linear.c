#include "kernel/linear.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/sum.h"
#include "kernel/lift.h"
#include "kernel/product.h"
#include "kernel/rounded.h"

enum { PROJECTED_ROWS = 8 * EFV_TILE_ROWS, SUMMED_ROWS = 128 };

struct efv_projection {
    const efv_lift_kernels *lifts;
    const efv_product_kernels *products;
    const efv_rounded_kernels *rounding; /* NULL unless efv_projection_round was called */
    efv_rounded_matrix rounded;
    size_t outputs;
    efv_lifter lifter;
    void *lifter_memory;
    float *panels; /* the transposed matrix, cut into panels of inputs x tile_columns */
};

efv_status efv_projection_new(efv_context *context, size_t inputs, size_t outputs,
                              const double *centre, const double *matrix,
                              efv_projection **projection) {
    EFV_OWNED(efv_projection) made = NULL;
    EFV_NEW(context, made, 1);
    made->lifts = EFV_ISA_SELECT(context->isa, efv_lifts);
    made->products = EFV_ISA_SELECT(context->isa, efv_products);
    made->outputs = outputs;
    EFV_ASSIGN(made->lifter_memory, efv_allocate(context, efv_lifter_size(inputs), false));
    made->lifter =
        efv_lifter_make(&(efv_lift){.dimension = inputs, .centre = centre}, made->lifter_memory);

    const size_t width = made->products->tile_columns;
    EFV_NEW(context, made->panels, efv_product(inputs, efv_round_up(outputs, width)));
    for (size_t j = 0; j < outputs; j++)
        for (size_t d = 0; d < inputs; d++)
            made->panels[(j / width * inputs + d) * width + j % width] =
                (float)matrix[j * inputs + d];
    *projection = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_projection_round(efv_context *context, efv_projection *projection,
                                const double *matrix) {
    const size_t inputs = projection->lifter.dimension, outputs = projection->outputs;
    const size_t lanes = projection->lifts->lanes, columns = efv_round_up(outputs, lanes);
    double longest = DBL_MIN;
    for (size_t j = 0; j < outputs; j++) {
        double square = 0;
        for (size_t d = 0; d < inputs; d++)
            square += matrix[j * inputs + d] * matrix[j * inputs + d];
        longest = fmax(longest, sqrt(square));
    }
    efv_rounded_matrix *rounded = &projection->rounded;
    *rounded = (efv_rounded_matrix){outputs, columns, efv_round_up(inputs, 2 * lanes) / 2, NULL,
                                    (float)(longest / EFV_ROUNDED_LENGTH)};
    EFV_NEW(context, rounded->pairs, rounded->depth * columns);
    for (size_t j = 0; j < outputs; j++)
        for (size_t d = 0; d < inputs; d++) {
            const long entry = lrint(matrix[j * inputs + d] / longest * EFV_ROUNDED_LENGTH);
            rounded->pairs[(d / (2 * lanes) * lanes + d % lanes) * columns + j] |=
                (int32_t)((uint32_t)(uint16_t)entry << d / lanes % 2 * 16);
        }
    projection->rounding = EFV_ISA_SELECT(context->isa, efv_rounded);
    return EFV_OK;
}

void efv_projection_free(efv_projection *projection) {
    if (!projection)
        return;
    free(projection->lifter_memory);
    free(projection->panels);
    free(projection->rounded.pairs);
    free(projection);
}

size_t efv_projection_outputs(const efv_projection *projection) { return projection->outputs; }

typedef struct projecting {
    const efv_projection *projection;
    const efv_rows *rows;
    float *to;
    size_t stride;
} projecting;

/* `spare` takes a panel that ends within a vector, whose padding must not reach `to`. */
static void project_block(const efv_projection *p, const float *u, size_t u_stride, size_t count,
                          float *to, size_t stride, float *spare, efv_rows ahead) {
    const size_t inputs = p->lifter.dimension, width = p->products->tile_columns;
    for (size_t j = 0; j < p->outputs; j += width) {
        const size_t columns = EFV_MIN(width, p->outputs - j);
        const bool whole = columns % p->lifts->lanes == 0;
        p->products->floats(&(efv_operands){.rows = count,
                                            .depth = inputs,
                                            .columns = efv_round_up(columns, p->lifts->lanes),
                                            .a = u,
                                            .a_stride = u_stride,
                                            .a_step = 1,
                                            .b = p->panels + j * inputs,
                                            .b_stride = width,
                                            .c = whole ? to + j : spare,
                                            .c_stride = whole ? stride : width,
                                            .ahead = j ? (efv_rows){0} : ahead});
        for (size_t row = 0; !whole && row < count; row++)
            memcpy(to + row * stride + j, spare + row * width, columns * sizeof *to);
    }
}

static efv_status project_chunk(efv_context *worker, size_t first, size_t count, double *sums,
                                const void *argument) {
    (void)sums;
    const projecting *job = argument;
    const efv_projection *p = job->projection;
    const size_t u_stride = efv_padded_stride(p->lifter.dimension);
    float *u, *spare;
    EFV_SCRATCH(worker, u, PROJECTED_ROWS * u_stride);
    EFV_SCRATCH(worker, spare, PROJECTED_ROWS * p->products->tile_columns);
    for (size_t row = first, end = first + count; row < end; row += PROJECTED_ROWS) {
        EFV_TRY(efv_check_cancelled(worker));
        const efv_rows block = efv_rows_slice(job->rows, row, EFV_MIN(PROJECTED_ROWS, end - row));
        p->lifts->rows(&p->lifter, &block, u, u_stride);
        project_block(p, u, u_stride, block.count, job->to + row * job->stride, job->stride, spare,
                      efv_rows_ahead(job->rows, row + PROJECTED_ROWS, PROJECTED_ROWS));
    }
    return EFV_OK;
}

static efv_status project_rounded(efv_context *worker, size_t first, size_t count, double *sums,
                                  const void *argument) {
    (void)sums;
    const projecting *job = argument;
    const efv_projection *p = job->projection;
    int32_t *work;
    EFV_SCRATCH(worker, work, PROJECTED_ROWS * (p->rounded.depth + p->rounded.columns + 1));
    for (size_t row = first, end = first + count; row < end; row += PROJECTED_ROWS) {
        EFV_TRY(efv_check_cancelled(worker));
        const efv_rows block = efv_rows_slice(job->rows, row, EFV_MIN(PROJECTED_ROWS, end - row));
        p->rounding->project(&p->rounded, &p->lifter, &block, work, job->to + row * job->stride,
                             job->stride);
    }
    return EFV_OK;
}

efv_status efv_project(efv_context *context, const efv_projection *projection, const efv_rows *rows,
                       float *to, size_t stride) {
    const projecting job = {projection, rows, to, stride};
    const bool rounded = projection->rounding && rows->type == EFV_ROWS_FLOAT;
    return efv_sum_chunks(context, rows->count, rows->dimension * projection->outputs + 1,
                          rounded ? project_rounded : project_chunk, &job, NULL, 0);
}

typedef struct summing {
    efv_lifter lifter;
    const efv_rows *rows;
    const float *directions;
} summing;

static efv_status sum_moments(efv_context *worker, size_t first, size_t count, double *sums,
                              const void *argument) {
    const summing *job = argument;
    const efv_lift_kernels *lifts = EFV_ISA_SELECT(worker->isa, efv_lifts);
    const efv_product_kernels *products = EFV_ISA_SELECT(worker->isa, efv_products);
    const size_t dimension = job->rows->dimension, stride = efv_padded_stride(dimension);
    const size_t padded = efv_round_up(dimension, lifts->lanes);
    const size_t band = lifts->lanes * 3 / 2; /* a whole number of tiles */
    float *u, *panel;
    EFV_SCRATCH(worker, u, SUMMED_ROWS * stride);
    EFV_SCRATCH(worker, panel, band * stride);

    for (size_t row = first, end = first + count; row < end; row += SUMMED_ROWS) {
        EFV_TRY(efv_check_cancelled(worker));
        const efv_rows block = efv_rows_slice(job->rows, row, EFV_MIN(SUMMED_ROWS, end - row));
        lifts->rows(&job->lifter, &block, u, stride);
        for (size_t i = 0; i < block.count; i++)
            products->add(sums, u + i * stride, dimension);
        for (size_t top = 0; top < dimension; top += band) {
            const size_t left = top / lifts->lanes * lifts->lanes;
            const size_t height = EFV_MIN(band, dimension - top);
            products->floats(&(efv_operands){.rows = height,
                                             .depth = block.count,
                                             .columns = padded - left,
                                             .a = u + top,
                                             .a_stride = 1,
                                             .a_step = stride,
                                             .b = u + left,
                                             .b_stride = stride,
                                             .c = panel,
                                             .c_stride = stride});
            for (size_t i = 0; i < height; i++)
                products->add(sums + (1 + top + i) * dimension + left, panel + i * stride,
                              dimension - left);
        }
    }
    return EFV_OK;
}

/* With the rows of a block as U, this adds [1, U V]' U, whose first row is the sum of u. */
static efv_status sum_along_directions(efv_context *worker, size_t first, size_t count,
                                       double *sums, const void *argument) {
    enum { ROWS = 4 * PROJECTED_ROWS, WEIGHTS = 1 + EFV_DIRECTIONS };
    const summing *job = argument;
    const efv_lift_kernels *lifts = EFV_ISA_SELECT(worker->isa, efv_lifts);
    const efv_product_kernels *products = EFV_ISA_SELECT(worker->isa, efv_products);
    const size_t dimension = job->rows->dimension, stride = efv_padded_stride(dimension);
    float *u, *panel, weights[ROWS][WEIGHTS];
    EFV_SCRATCH(worker, u, ROWS * stride);
    EFV_SCRATCH(worker, panel, WEIGHTS * stride);
    for (size_t i = 0; i < ROWS; i++)
        weights[i][0] = 1;

    for (size_t row = first, end = first + count; row < end; row += ROWS) {
        EFV_TRY(efv_check_cancelled(worker));
        const efv_rows block = efv_rows_slice(job->rows, row, EFV_MIN((size_t)ROWS, end - row));
        lifts->rows(&job->lifter, &block, u, stride);
        products->floats(&(efv_operands){.rows = block.count,
                                         .depth = dimension,
                                         .columns = EFV_DIRECTIONS,
                                         .a = u,
                                         .a_stride = stride,
                                         .a_step = 1,
                                         .b = job->directions,
                                         .b_stride = EFV_DIRECTIONS,
                                         .c = &weights[0][1],
                                         .c_stride = WEIGHTS});
        products->floats(&(efv_operands){.rows = WEIGHTS,
                                         .depth = block.count,
                                         .columns = efv_round_up(dimension, lifts->lanes),
                                         .a = weights,
                                         .a_stride = 1,
                                         .a_step = WEIGHTS,
                                         .b = u,
                                         .b_stride = stride,
                                         .c = panel,
                                         .c_stride = stride});
        for (size_t i = 0; i < WEIGHTS; i++)
            products->add(sums + i * dimension, panel + i * stride, dimension);
    }
    return EFV_OK;
}

efv_status efv_accumulate_moments(efv_context *context, const efv_rows *rows,
                                  const efv_moment_request *request, double *sums) {
    EFV_SCOPE(context);
    const size_t dimension = rows->dimension, length = efv_moments_length(request, dimension);
    const efv_lift lift = {
        .dimension = dimension, .centre = request->centre, .scale = request->scale};
    char *memory;
    EFV_SCRATCH(context, memory, efv_lifter_size(dimension));
    const summing job = {efv_lifter_make(&lift, memory), rows, request->directions};
    return efv_sum_chunks(context, rows->count, length / 2,
                          job.directions ? sum_along_directions : sum_moments, &job, sums, length);
}

efv_status efv_check_moments(efv_context *context, const double *sums, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(sums[i]))
            return EFV_FAIL(context, EFV_ERROR_INPUT, "PCA overflowed; remove extreme values");
    return EFV_OK;
}
