#include "kernel/product.h"

#include "base/context.h"
#include "kernel/lanes.h"

/* The sums of a tile fill three quarters of the registers. */
#if LANES == 16 || defined(__aarch64__)
enum { TILE_VECTORS = 4 };
#else
enum { TILE_VECTORS = 2 };
#endif

typedef enum arithmetic { FLOATS, PAIRS, TABLES } arithmetic;

/* Keeps a sum in its register, where GCC would otherwise shuffle or spill it. */
#ifdef __x86_64__
#define PIN(v) __asm__("" : "+v"(v))
#else
#define PIN(v) (void)(v)
#endif

SIMD_INLINE vint load_entry(arithmetic kind, const int32_t *a) {
    int32_t element;
    memcpy(&element, a, sizeof element);
    return kind == TABLES ? vload_int(a) : vsplat_int(element);
}

SIMD_INLINE vfloat multiply_add(arithmetic kind, vfloat sum, vint a, vint b) {
    if (kind == FLOATS)
        return sum + (vfloat)a * (vfloat)b;
    sum = kind == PAIRS ? (vfloat)vdot_pairs((vint)sum, a, b)
                        : (vfloat)((vunsigned)sum + (vunsigned)look_up(a, b));
    PIN(sum);
    return sum;
}

/* A tile that overhangs the last row repeats it. */
SIMD_INLINE void multiply_tile(const efv_operands *o, arithmetic kind, size_t row, size_t column,
                               int vectors) {
    const int32_t *a[EFV_TILE_ROWS], *b = (const int32_t *)o->b + column;
    vfloat sums[EFV_TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < EFV_TILE_ROWS; r++) {
        a[r] = (const int32_t *)o->a + EFV_MIN(row + r, o->rows - 1) * o->a_stride;
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = vsplat(0);
    }
    size_t left = o->depth, at = 0;
    do {
        vint line[TILE_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) line[v] = vload_int(b + v * LANES);
        UNROLLED for (int r = 0; r < EFV_TILE_ROWS; r++) {
            const vint entry = load_entry(kind, a[r] + at);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[r][v] = multiply_add(kind, sums[r][v], entry, line[v]);
            }
        }
        at += o->a_step;
        b += o->b_stride;
    } while (--left);
    UNROLLED for (int r = 0; r < EFV_TILE_ROWS; r++) {
        const size_t to = EFV_MIN(row + r, o->rows - 1) * (kind == TABLES ? 2 : 1);
        float *c = (float *)o->c + to * o->c_stride + column;
        UNROLLED for (int v = 0; v < vectors; v++) {
            const vunsigned sum = (vunsigned)sums[r][v];
            vstore(c + v * LANES, kind == TABLES ? (vfloat)(sum & UINT16_MAX) : sums[r][v]);
            if (kind == TABLES)
                vstore(c + o->c_stride + v * LANES, (vfloat)(sum >> 16));
        }
    }
}

/* Prefetches rows, which are read in bursts too short for the processor's own prefetcher. Each is
 * read once, so it need not push anything out of the second-level cache. */
SIMD_INLINE void fetch_rows(const efv_rows *rows, size_t first, size_t count) {
    enum { CACHE_LINE = 64 };
    for (size_t row = first; row < EFV_MIN(first + count, rows->count); row++)
        for (size_t at = 0; at < efv_row_size(rows->type, rows->dimension); at += CACHE_LINE)
            __builtin_prefetch((const char *)efv_row(rows, row) + at, 0, 0);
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
