/* The first few principal axes of a small sample, roughly and cheaply. All lengths are multiples of
 * EFV_BLOCK_STEP. */
#pragma once

#include "base/context.h"

enum { EFV_AXIS_SAMPLE = 256 };

/* Finds the leading axis of at most EFV_AXIS_SAMPLE centred rows, and takes it out of them, so that
 * the next call finds the next. Returns their sum of squares along it. The axis has unit length,
 * or is zero if nothing was left. */
float efv_take_axis(efv_isa isa, float *rows, size_t count, size_t length, float *axis);

/* to += factor * from */
void efv_add_multiple(float *restrict to, float factor, const float *restrict from, size_t length);
