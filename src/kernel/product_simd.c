#include "kernel/product.h"

#include "base/context.h"
#include "kernel/tile.h"

SIMD_INLINE vint load_entry(arithmetic kind, const int32_t *a) {
    int32_t element;
    memcpy(&element, a, sizeof element);
    return kind == TABLES ? vload_int(a) : vsplat_int(element);
}

/* A tile that overhangs the last row repeats it. */
SIMD_INLINE void multiply_tile(const efv_operands *o, arithmetic kind, size_t row, size_t column,
                               int vectors) {
    const int32_t *a[EFV_TILE_ROWS], *b = (const int32_t *)o->b + column;
    tile_sum sums[EFV_TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < EFV_TILE_ROWS; r++) {
        a[r] = (const int32_t *)o->a + EFV_MIN(row + r, o->rows - 1) * o->a_stride;
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (tile_sum){0};
    }
    size_t left = o->depth, at = 0;
    do {
        vint line[TILE_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) line[v] = vload_int(b + v * LANES);
        UNROLLED for (int r = 0; r < EFV_TILE_ROWS; r++) {
            const vint entry = load_entry(kind, a[r] + at);
            UNROLLED for (int v = 0; v < vectors; v++) {
                multiply_add(kind, &sums[r][v], entry, line[v]);
            }
        }
        at += o->a_step;
        b += o->b_stride;
    } while (--left);
    UNROLLED for (int r = 0; r < EFV_TILE_ROWS; r++) {
        const size_t to = EFV_MIN(row + r, o->rows - 1) * (kind == TABLES ? 2 : 1);
        float *c = (float *)o->c + to * o->c_stride + column;
        UNROLLED for (int v = 0; v < vectors; v++) {
            const vunsigned sum =
                kind == FLOATS ? (vunsigned)sums[r][v].real : (vunsigned)sums[r][v].whole;
            vstore(c + v * LANES, kind == TABLES ? (vfloat)(sum & UINT16_MAX) : (vfloat)sum);
            if (kind == TABLES)
                vstore(c + o->c_stride + v * LANES, (vfloat)(sum >> 16));
        }
    }
}

SIMD_INLINE void multiply(const efv_operands o, arithmetic kind) {
    const size_t burst = o.ahead.count ? efv_divide_up(o.ahead.count * EFV_TILE_ROWS, o.rows) : 0;
    size_t fetched = 0;
    for (size_t column = 0; column < o.columns; column += (size_t)TILE_VECTORS * LANES) {
        const size_t vectors = (o.columns - column) / LANES;
        for (size_t row = 0; row < o.rows; row += EFV_TILE_ROWS) {
            fetch_rows(&o.ahead, fetched, burst);
            fetched += burst;
            if (vectors >= TILE_VECTORS)
                multiply_tile(&o, kind, row, column, TILE_VECTORS);
            else if (vectors == 1)
                multiply_tile(&o, kind, row, column, 1);
            else if (vectors == 2)
                multiply_tile(&o, kind, row, column, 2);
            else
                multiply_tile(&o, kind, row, column, TILE_VECTORS - 1);
        }
    }
}

static void multiply_floats(const efv_operands *operands) { multiply(*operands, FLOATS); }
static void multiply_pairs(const efv_operands *operands) { multiply(*operands, PAIRS); }
static void multiply_tables(const efv_operands *operands) { multiply(*operands, TABLES); }

static void add_floats(double *sums, const float *values, size_t count) {
    for (size_t i = 0; i < count; i += LANES)
        add_to_doubles(sums + i, vload(values + i), count - i);
}

const efv_product_kernels EFV_ISA_SYMBOL(efv_products) = {
    (size_t)TILE_VECTORS * LANES, multiply_floats, multiply_pairs, multiply_tables, add_floats};
