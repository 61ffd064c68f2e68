#include "vectors/search/codes.h"

#include <string.h>

#include "base/parallel.h"
#include "base/random.h"
#include "vectors/search/scan.h"

enum { PANELS_IN_TASK = 256 };

efv_status efv_codes_allocate(efv_context *context, efv_codes *codes) {
    EFV_NEW(context, codes->high,
            efv_product(efv_codes_panels(codes), EFV_PANEL_ROWS * codes->depth));
    EFV_NEW(context, codes->low, efv_product(codes->count, efv_codes_low_size(codes)));
    return EFV_OK;
}

void efv_codes_clear(efv_codes *codes) {
    free(codes->high);
    free(codes->low);
    free(codes->scales);
    free(codes->errors);
}

void efv_codes_put(efv_codes *codes, efv_isa isa, size_t row, const float *vector) {
    efv_scan_kernels_for(isa)->put(codes, row, vector);
}

void efv_codes_copy(efv_codes *to, size_t to_row, const efv_codes *from, size_t from_row) {
    const size_t size = efv_codes_low_size(to);
    uint8_t *high = efv_codes_high(to, to_row);
    const uint8_t *old = efv_codes_high(from, from_row);
    for (size_t at = 0; at < to->depth * EFV_PANEL_ROWS; at += EFV_PANEL_LINE)
        memmove(high + at, old + at, EFV_QUAD);
    memmove(to->low + to_row * size, from->low + from_row * size, size);
}

uint64_t efv_codes_hash(const efv_codes *codes, size_t row) {
    const uint8_t *high = efv_codes_high(codes, row);
    uint64_t hash = 0;
    for (size_t j = 0; j < codes->depth; j += EFV_QUAD) {
        uint32_t quad;
        memcpy(&quad, high + j * EFV_PANEL_ROWS, sizeof quad);
        hash = efv_hash(hash, quad);
    }
    return hash;
}

static efv_status measure_panels(efv_context *worker, size_t task, void *codes) {
    const size_t end = EFV_MIN((task + 1) * PANELS_IN_TASK, efv_codes_panels(codes));
    for (size_t panel = task * PANELS_IN_TASK; panel < end; panel++)
        efv_scan_kernels_for(worker->isa)->measure(codes, panel);
    return EFV_OK;
}

efv_status efv_codes_complete(efv_context *context, efv_codes *codes) {
    const size_t panels = efv_codes_panels(codes);
    EFV_NEW_RAW(context, codes->scales, panels * EFV_PANEL_ROWS);
    EFV_NEW_RAW(context, codes->errors, panels * EFV_PANEL_ROWS);
    return efv_parallel_for(context, efv_divide_up(panels, PANELS_IN_TASK), measure_panels, codes);
}

void efv_codes_get(const efv_codes *codes, efv_isa isa, size_t row, float *vector) {
    float entries[EFV_MAX_REDUCED];
    efv_scan_kernels_for(isa)->get(codes, row, entries);
    for (size_t j = 0; j < codes->dimension; j++)
        vector[j] = entries[j] * codes->scales[row];
}
