/* With q and x of unit length, q' the rounded query and x' the row's high bytes, Cauchy-Schwarz
 * gives
 *
 *     q . x  <=  q' . x'  +  |q - q'|  +  |q'| |x - x'|.
 *
 * So a product of bytes tells which rows cannot beat a query's worst match, and only the few others
 * are compared in full. */
#include "vectors/search/scan.h"

#include <math.h>

#include "kernel/tile.h"

/* With fewer registers, a product of bytes needs some to spare. */
enum { TILE_QUERIES = LANES == 16 ? 6 : 4, TILE_ROWS = TILE_VECTORS * LANES };

/* Rows ---------------------------------------------------------------------------------------- */

SIMD_INLINE float dot(const float *a, const float *b, size_t count) {
    vfloat sums = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        sums += vload(a + i) * vload(b + i);
    float sum = vsum(sums);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void put(efv_codes *codes, size_t row, const float *vector) {
    const size_t size = efv_codes_low_size(codes), dimension = codes->dimension;
    const int bits = (int)codes->low_bits, zero = (128 << bits) + (1 << bits) / 2;
    int32_t peak_bits = 0; /* positive floats are ordered as their bits are */
    for (size_t j = 0; j < dimension; j++) {
        int32_t entry;
        memcpy(&entry, vector + j, sizeof entry);
        peak_bits = EFV_MAX(peak_bits, entry & INT32_MAX);
    }
    float peak;
    memcpy(&peak, &peak_bits, sizeof peak);
    const double factor = peak > 0 ? (INT8_MAX << bits) / (double)peak : 0;
    uint16_t whole[EFV_MAX_REDUCED];
    uint8_t bytes[EFV_MAX_REDUCED], *high = efv_codes_high(codes, row);
    memset(whole, 0, codes->depth * sizeof *whole); /* for the analyser, which loses count */
    for (size_t j = 0; j < dimension; j++)
        whole[j] = (uint16_t)(int32_t)(vector[j] * factor + (zero + 0.5));
    for (size_t j = dimension; j < codes->depth; j++)
        whole[j] = (uint16_t)zero;
    for (size_t j = 0, depth = codes->depth; j < depth; j++)
        bytes[j] = (uint8_t)(whole[j] >> bits);
    for (size_t j = 0; j < codes->depth; j += EFV_QUAD)
        memcpy(high + j * EFV_PANEL_ROWS, bytes + j, EFV_QUAD);
    memset(bytes, 0, size);
    for (int shift = 0; shift < 8; shift += bits)
        for (size_t j = 0; j < size; j++)
            bytes[j] |= (uint8_t)((whole[shift / bits * size + j] & ((1 << bits) - 1)) << shift);
    memcpy(codes->low + row * size, bytes, size);
}

SIMD_INLINE void get_fractions(const efv_codes *codes, size_t row, float *restrict entries) {
    const size_t size = efv_codes_low_size(codes);
    const int bits = (int)codes->low_bits, mask = (1 << bits) - 1;
    const uint8_t *restrict low = codes->low + row * size;
    const float step = 1 / (float)(1 << bits);
    memset(entries, 0, codes->depth * sizeof *entries); /* for the analyser, as above */
    for (int shift = 0; shift < 8; shift += bits, entries += size)
        for (size_t j = 0; j < size; j++)
            entries[j] = (float)(low[j] >> shift & mask) * step - 0.5f;
}

SIMD_INLINE void add_high(const efv_codes *codes, size_t row, float *restrict entries) {
    const uint8_t *high = efv_codes_high(codes, row);
    const size_t depth = codes->depth;
    uint8_t bytes[EFV_MAX_REDUCED];
    for (size_t j = 0; j < depth; j += EFV_QUAD)
        memcpy(bytes + j, high + j * EFV_PANEL_ROWS, EFV_QUAD);
    for (size_t j = 0; j < depth; j++)
        entries[j] += (float)(bytes[j] - 128);
}

static void get(const efv_codes *codes, size_t row, float *entries) {
    get_fractions(codes, row, entries);
    add_high(codes, row, entries);
}

static void measure(efv_codes *codes, size_t panel) {
    float entries[EFV_MAX_REDUCED];
    for (size_t row = panel * EFV_PANEL_ROWS; row < (panel + 1) * EFV_PANEL_ROWS; row++) {
        codes->scales[row] = 0;
        codes->errors[row] = -INFINITY; /* a row past the end never matches */
        if (row >= codes->count)
            continue;
        get_fractions(codes, row, entries);
        const float left_out = sqrtf(dot(entries, entries, codes->depth));
        add_high(codes, row, entries);
        const float length = sqrtf(dot(entries, entries, codes->depth));
        codes->scales[row] = length > 0 ? 1 / length : 0;
        codes->errors[row] = left_out * codes->scales[row];
    }
}

/* The scan ------------------------------------------------------------------------------------ */

SIMD_INLINE bool is_worse(efv_match a, efv_match b) {
    return a.similarity < b.similarity || (a.similarity == b.similarity && a.item > b.item);
}

static void offer(const efv_codes *codes, size_t row, const efv_query *query) {
    float entries[EFV_MAX_REDUCED];
    get(codes, row, entries);
    const float cosine = dot(entries, query->exact, codes->depth) * codes->scales[row];
    const efv_match match = {row, EFV_MAX(EFV_MIN(cosine, 1.0f), -1.0f)};
    efv_match *heap = query->best;
    if (!is_worse(heap[0], match))
        return;
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < query->top; place = child) {
        child += child + 1 < query->top && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], match))
            break;
        heap[place] = heap[child];
    }
    heap[place] = match;
}

/* What a row's bound must pass. The constant allows for the rounding of floats. */
SIMD_INLINE float bar_of(const efv_query *query) {
    return query->best->similarity - query->error - 1e-4f;
}

__attribute__((noinline)) static void offer_tile(const efv_codes *codes, size_t first_row,
                                                 const float *bounds, const efv_query *query) {
    for (size_t i = 0; i < TILE_ROWS; i++)
        if (bounds[i] > bar_of(query) && first_row + i != query->excluded)
            offer(codes, first_row + i, query);
}

/* The bytes of `query` are signed, and those of `rows` unsigned. */
SIMD_INLINE vint add_quads(vint sum, vint query, vint rows) {
#if LANES == 16
    sum = dot_quads(sum, query, rows);
#elif LANES == 8
    sum = vdot_pairs(sum, (vint)_mm256_maddubs_epi16((vraw)rows, (vraw)query), vsplat_int(0x10001));
#else
    typedef int16_t signed_pairs __attribute__((vector_size(4 * LANES)));
    typedef uint16_t unsigned_pairs __attribute__((vector_size(4 * LANES)));
    sum = vdot_pairs(sum, (vint)((signed_pairs)((unsigned_pairs)query << 8) >> 8), rows & 0xff00ff);
    sum = vdot_pairs(sum, (vint)((signed_pairs)query >> 8), (vint)((unsigned_pairs)rows >> 8));
#endif
    PIN(sum);
    return sum;
}

SIMD_INLINE bool any_above(vfloat v, float bar) {
#if LANES == 16
    return _mm512_cmp_ps_mask(v, vsplat(bar), _CMP_GT_OQ);
#elif defined(__x86_64__)
    return X86(movemask_ps)((vfloat)(v > bar));
#else
    return vmaxvq_f32(v) > bar;
#endif
}

/* Meanwhile it prefetches the same rows `ahead` bytes on. */
SIMD_INLINE void scan_tile(const efv_codes *codes, size_t row, const efv_query *queries, int count,
                           size_t ahead) {
    const uint8_t *line = efv_codes_high(codes, row);
    vint sums[TILE_QUERIES][TILE_VECTORS];
    UNROLLED for (int q = 0; q < count; q++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[q][v] = vsplat_int(queries[q].offset);
    }
    size_t j = 0;
    do {
        vint rows[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            rows[v] = vload_int(line + v * sizeof(vint));
            if (count == 1 && v * sizeof(vint) % 64 == 0)
                __builtin_prefetch(line + v * sizeof(vint) + ahead);
        }
        UNROLLED for (int q = 0; q < count; q++) {
            int32_t quad;
            memcpy(&quad, queries[q].rounded + j, sizeof quad);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                sums[q][v] = add_quads(sums[q][v], vsplat_int(quad), rows[v]);
            }
        }
        line += EFV_PANEL_LINE;
    } while ((j += EFV_QUAD) < codes->depth);

    float bounds[TILE_QUERIES][TILE_ROWS];
    unsigned passed = 0;
    UNROLLED for (int q = 0; q < count; q++) {
        vfloat highest = vsplat(-INFINITY);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            const vfloat bound =
                vto_float(sums[q][v]) * queries[q].step * vload(codes->scales + row + v * LANES) +
                (1 + queries[q].error) * vload(codes->errors + row + v * LANES);
            vstore(bounds[q] + v * LANES, bound);
            highest = vmax(highest, bound);
        }
        passed |= (unsigned)any_above(highest, bar_of(&queries[q])) << q;
    }
    for (; passed; passed &= passed - 1)
        offer_tile(codes, row, bounds[__builtin_ctz(passed)], &queries[__builtin_ctz(passed)]);
}

static void scan(const efv_codes *codes, size_t first_panel, size_t end_panel,
                 const efv_query *queries, size_t count) {
    for (size_t panel = first_panel; panel < end_panel; panel++) {
        const size_t ahead = panel + 1 < end_panel ? EFV_PANEL_ROWS * codes->depth : 0;
        for (size_t q = 0; q < count; q += count - q >= TILE_QUERIES ? TILE_QUERIES : 1)
            for (size_t row = panel * EFV_PANEL_ROWS; row < (panel + 1) * EFV_PANEL_ROWS;
                 row += TILE_ROWS)
                if (count - q >= TILE_QUERIES)
                    scan_tile(codes, row, queries + q, TILE_QUERIES, ahead);
                else
                    scan_tile(codes, row, queries + q, 1, ahead);
    }
}

/* AVX2 adds two products of bytes in 16 bits. */
const efv_scan_kernels EFV_ISA_SYMBOL(efv_scan_kernel_table) = {LANES == 8 ? 64 : INT8_MAX, put,
                                                                get, measure, scan};
