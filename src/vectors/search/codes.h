/* Filling and reading the codes of code_layout.h. */
#pragma once

#include "vectors/search/code_layout.h"

/* Gives a shape its arrays. Clear it even after a failure. */
efv_status efv_codes_allocate(efv_context *context, efv_codes *codes);
void efv_codes_clear(efv_codes *codes);

/* The vector is finite, and may have any length. Threads may put different rows at once. */
void efv_codes_put(efv_codes *codes, efv_isa isa, size_t row, const float *vector);
void efv_codes_copy(efv_codes *to, size_t to_row, const efv_codes *from, size_t from_row);

/* Of its high bytes, so that rows with one hash are equal or very nearly. */
uint64_t efv_codes_hash(const efv_codes *codes, size_t row);

/* Call it once all rows are there. Before that, `count` may be lowered. */
efv_status efv_codes_complete(efv_context *context, efv_codes *codes);

/* A row at unit length, or zeros if it was put so. */
void efv_codes_get(const efv_codes *codes, efv_isa isa, size_t row, float *vector);
