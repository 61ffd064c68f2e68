/* Telling the zeros that pad sets to one length from rows of data that happen to be zero. */
#pragma once

#include "io/array/array_file.h"

/* Gives the length of each set of a prepared S x N x D array, without its padding. Fails if the
 * zero rows that end the sets could be either. */
efv_status efv_unpadded_lengths(efv_context *context, const efv_array_file *file, size_t *lengths);
