/* A narrow record has int8 entries where a record has int16, and so half the size. Each block is
 * scaled to its largest entry. */
#pragma once

#include "vectors/record.h"

static inline size_t efv_narrow_size(const efv_record_layout *layout) {
    return layout->header_size + layout->padded;
}

/* Returns the squared length that the rounding is expected to add. `narrow` gets its own norm. */
double efv_narrow(const efv_record_layout *layout, const efv_record *record, efv_record *narrow);

/* The record that equals a narrow one. */
void efv_widen(const efv_record_layout *layout, const efv_record *narrow, efv_record *record);
