/* Between the caller's arrays and rows. Rows are numbered from 0 in messages. */
#pragma once

#include "base/memory.h"
#include "base/rows.h"

/* The type, count, dimension and side of the rows in an N x D or N x D x D array. */
efv_status efv_array_row_shape(efv_context *context, const efv_array *array, bool packed_bits,
                               efv_rows *shape);

/* Whether rows can be a view of the array. */
bool efv_array_holds_rows(const efv_array *array, bool packed_bits);

/* A view of the array where possible, and otherwise in scratch memory of the caller's scope. */
efv_status efv_array_to_rows(efv_context *context, const efv_array *array, bool packed_bits,
                             size_t first_row, efv_rows *rows);

/* Writes rows without gaps as `type`, which is their own or a wider one. */
void efv_rows_copy(const efv_rows *rows, efv_row_type type, void *to);
