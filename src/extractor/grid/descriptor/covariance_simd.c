/* Region covariances of (x, y, sigma, I, |Ix|, |Iy|, |Ixx|, |Ixy|, |Iyy|), equation 20.
 *
 * Raw moments in float would cancel by more than the ridge. So statistics are kept about their own
 * means and merged four times: pixels into the columns of cells, those into the columns of patches,
 * and, with rows of patches in the lanes, columns into cell-wide bars and bars into patches. */
#include "extractor/grid/descriptor/cells.h"
#include "extractor/image/squares.h"

enum { SIDE = 9, DIMENSION = SIDE * (SIDE + 1) / 2, FEATURES = 6 };

/* A group of pixels has the means of the last six features, their covariances with each other, with
 * y and with x, in that order. A single pixel has only the first, and a column lacks the last. */
enum {
    PRODUCTS = FEATURES,
    WITH_Y = PRODUCTS + FEATURES * (FEATURES + 1) / 2,
    WITH_X = WITH_Y + FEATURES,
    OF_PIXEL = PRODUCTS,
    OF_COLUMN = WITH_X,
    OF_AREA = WITH_X + FEATURES
};

static const float RIDGE = 1e-6f; /* about the variance of 8-bit rounding */
/* Keeps a matrix definite where large, perfectly correlated variances swallow the ridge. */
static const float INFLATION = 1 + 1e-5f;

SIMD_INLINE void pixel(const efv_plane *grey, size_t x, ptrdiff_t y, vfloat *features) {
    const float *above = efv_plane_row(grey, y - 1) + x, *row = efv_plane_row(grey, y) + x;
    const float *below = efv_plane_row(grey, y + 1) + x;
    const vfloat centre = vload(row), left = vload(row - 1), right = vload(row + 1);
    const vfloat up = vload(above), down = vload(below);
    features[0] = centre;
    features[1] = 0.5f * vabs(right - left);
    features[2] = 0.5f * vabs(down - up);
    features[3] = vabs((right - centre) + (left - centre));
    features[4] =
        0.25f * vabs((vload(below + 1) - vload(below - 1)) - (vload(above + 1) - vload(above - 1)));
    features[5] = vabs((down - centre) + (up - centre));
}

/* Merges equal groups of `known` statistics each, which lie `spacing` pixels apart along the axis
 * whose covariances start at `along`. */
SIMD_INLINE void merge(const vfloat *const *groups, size_t count, size_t known, size_t along,
                       float spacing, vfloat *restrict merged) {
    const float share = 1 / (float)count;
    vfloat mean[FEATURES], sums[OF_AREA];
    UNROLLED for (size_t f = 0; f < FEATURES; f++) mean[f] = vsplat(0);
    for (size_t g = 1; g < count; g++)
        UNROLLED for (size_t f = 0; f < FEATURES; f++) mean[f] += groups[g][f] - groups[0][f];
    UNROLLED for (size_t f = 0; f < FEATURES; f++) merged[f] = mean[f] =
        groups[0][f] + share * mean[f];

    const size_t end = along + FEATURES;
    LONG_UNROLLED for (size_t s = PRODUCTS; s < end; s++) sums[s] = vsplat(0);
    float offset = -0.5f * spacing * (float)(count - 1);
    for (size_t g = 0; g < count; g++) {
        vfloat away[FEATURES];
        UNROLLED for (size_t f = 0; f < FEATURES; f++) away[f] = groups[g][f] - mean[f];
        size_t s = PRODUCTS;
        UNROLLED for (size_t f = 0; f < FEATURES; f++) {
            sums[along + f] += offset * away[f];
            UNROLLED for (size_t h = f; h < FEATURES; h++) sums[s++] += away[f] * away[h];
        }
        LONG_UNROLLED for (s = PRODUCTS; s < known; s++) sums[s] += groups[g][s];
        offset += spacing;
    }
    LONG_UNROLLED for (size_t s = PRODUCTS; s < end; s++) merged[s] = share * sums[s];
}

/* The upper triangle. Sigma is constant in a patch, and x and y are uncorrelated. */
SIMD_INLINE void spell_out(const vfloat *area, size_t patch, vfloat *entries) {
    const float spread = (float)(patch * patch - 1) / 12;
    const vfloat *product = area + PRODUCTS;
    UNROLLED for (size_t i = 0; i < SIDE; i++) {
        UNROLLED for (size_t j = i; j < SIDE; j++) {
            const vfloat value = i > 2             ? *product++
                                 : i < 2 && j > 2  ? area[(i ? WITH_Y : WITH_X) + j - 3]
                                 : i < 2 && j == i ? vsplat(spread)
                                                   : vsplat(0);
            *entries++ = i == j ? value * INFLATION + RIDGE : value;
        }
    }
}

typedef struct sweep {
    const efv_strip *strip;
    const efv_cells *cells;
    size_t row, rows;       /* the rows of patches that are in the lanes */
    vfloat *cell_columns;   /* a ring by cell row */
    vfloat *columns, *bars; /* rings by x and by cell column */
    size_t cell_mask, column_mask;
} sweep;

/* Adds the LANES columns from x on to the ring. */
static void sweep_down(const sweep *s, size_t x) {
    enum { MAX_CELL = EFV_MAX_PATCH / EFV_CELLS };
    const efv_plane grey = s->strip->planes[0];
    const efv_cell_axis *down = &s->cells->y;
    const size_t size = s->cells->size, pixel_mask = efv_ring_size(size) - 1;
    vfloat pixels[MAX_CELL][OF_PIXEL], patch_columns[LANES][OF_COLUMN];
    const vfloat *groups[MAX_CELL];

    size_t y = 0, cell = down->of[s->row * EFV_CELLS];
    for (size_t lane = 0; lane < s->rows; lane++) {
        const size_t *cells = down->of + (s->row + lane) * EFV_CELLS;
        for (; cell <= cells[EFV_CELLS - 1]; cell++) {
            const size_t first = down->origins[cell];
            for (y = EFV_MAX(y, first); y < first + size; y++)
                pixel(&grey, x, (ptrdiff_t)y, pixels[y & pixel_mask]);
            for (size_t t = 0; t < size; t++)
                groups[t] = pixels[(first + t) & pixel_mask];
            merge(groups, size, OF_PIXEL, WITH_Y, 1,
                  s->cell_columns + (cell & s->cell_mask) * OF_COLUMN);
        }
        for (size_t j = 0; j < EFV_CELLS; j++)
            groups[j] = s->cell_columns + (cells[j] & s->cell_mask) * OF_COLUMN;
        merge(groups, EFV_CELLS, OF_COLUMN, WITH_Y, (float)size, patch_columns[lane]);
    }
    memset(patch_columns + s->rows, 0, (LANES - s->rows) * sizeof *patch_columns);

    vfloat *slot = s->columns + (x & s->column_mask) * OF_COLUMN, block[LANES];
    for (size_t statistic = 0; statistic < OF_COLUMN; statistic++) {
        load_columns(&patch_columns[0][statistic], OF_COLUMN * LANES, block);
        UNROLLED for (size_t i = 0; i < LANES; i++) slot[i * OF_COLUMN + statistic] = block[i];
    }
}

static efv_status sweep_across(efv_context *context, const sweep *s, float *to) {
    const efv_cell_axis *across = &s->cells->x;
    const size_t size = s->cells->size, count = s->strip->columns;
    const vfloat *groups[EFV_MAX_PATCH / EFV_CELLS];
    size_t x = 0, cell = 0;
    for (size_t column = 0; column < count; column++) {
        EFV_TRY(efv_check_cancelled(context));
        const size_t *cells = across->of + column * EFV_CELLS;
        for (; cell <= cells[EFV_CELLS - 1]; cell++) {
            const size_t first = across->origins[cell];
            for (x = EFV_MAX(x, first / LANES * LANES); x < first + size; x += LANES)
                sweep_down(s, x);
            for (size_t t = 0; t < size; t++)
                groups[t] = s->columns + ((first + t) & s->column_mask) * OF_COLUMN;
            merge(groups, size, OF_COLUMN, WITH_X, 1, s->bars + (cell & s->cell_mask) * OF_AREA);
        }
        vfloat area[OF_AREA], entries[DIMENSION];
        for (size_t i = 0; i < EFV_CELLS; i++)
            groups[i] = s->bars + (cells[i] & s->cell_mask) * OF_AREA;
        merge(groups, EFV_CELLS, OF_AREA, WITH_X, (float)size, area);
        spell_out(area, s->strip->patch, entries);
        store_lanes_as_rows(entries, DIMENSION, s->rows, to + column * DIMENSION,
                            count * DIMENSION);
    }
    return EFV_OK;
}

/* The most cells that lie from the first to the last of one patch. */
static size_t widest_span(const efv_cell_axis *axis, size_t patches) {
    size_t widest = 0;
    for (const size_t *of = axis->of; of < axis->of + patches * EFV_CELLS; of += EFV_CELLS)
        widest = EFV_MAX(widest, of[EFV_CELLS - 1] - of[0] + 1);
    return widest;
}

/* Describes the whole strip. */
static efv_status prepare(efv_context *context, const efv_strip *strip, const void **shared) {
    float *rows;
    EFV_SCRATCH(context, rows, strip->rows * strip->columns * DIMENSION);
    *shared = rows;

    EFV_SCOPE(context);
    efv_cells *cells;
    EFV_TRY(efv_cells_new(context, strip, &cells));
    const size_t cell_slots = efv_ring_size(
        EFV_MAX(widest_span(&cells->x, strip->columns), widest_span(&cells->y, strip->rows)));
    const size_t column_slots = efv_ring_size(cells->size + LANES);
    sweep s = {.strip = strip,
               .cells = cells,
               .cell_mask = cell_slots - 1,
               .column_mask = column_slots - 1};
    EFV_SCRATCH(context, s.cell_columns, cell_slots * OF_COLUMN);
    EFV_SCRATCH(context, s.columns, column_slots * OF_COLUMN);
    EFV_SCRATCH(context, s.bars, cell_slots * OF_AREA);
    for (; s.row < strip->rows; s.row += LANES) {
        s.rows = EFV_MIN(LANES, strip->rows - s.row);
        EFV_TRY(sweep_across(context, &s, rows + s.row * strip->columns * DIMENSION));
    }
    return EFV_OK;
}

static void write_rows(const efv_strip *strip, const void *shared, size_t row, size_t column,
                       size_t count, void *to) {
    memcpy(to, (const float *)shared + (row * strip->columns + column) * DIMENSION,
           count * DIMENSION * sizeof(float));
}

/* Only x changes sign. */
static void mirror(size_t patch, const void *from, size_t count, void *to) {
    (void)patch;
    float *rows = memcpy(to, from, count * DIMENSION * sizeof(float));
    for (size_t i = 0; i < count; i++)
        for (size_t j = 1; j < SIDE; j++)
            rows[i * DIMENSION + j] = 0 - rows[i * DIMENSION + j];
}

const efv_method EFV_ISA_SYMBOL(efv_covariance) = {
    .info = {.name = "covariance", .family = &efv_wishart, .patch = 24, .step = 6, .degrees = 1},
    .type = EFV_ROWS_FLOAT,
    .dimension = DIMENSION,
    .side = SIDE,
    EFV_CELL_PATCHES,
    .prepare = prepare,
    .write = write_rows,
    .mirror = mirror};
