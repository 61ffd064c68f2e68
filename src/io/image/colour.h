/* Turns the colour models of files into grey or RGB. Everything here works in place, on contiguous
 * pixels, so that a large image is never held twice. */
#pragma once

#include "io/image/codec.h"

typedef struct efv_palette {
    size_t count;
    uint8_t colours[256][4]; /* red, green, blue and alpha */
} efv_palette;

/* Gives width x height bytes for the indices, with room behind them for their colours. NULL with
 * the message set. */
uint8_t *efv_allocate_indices(efv_decoding *decoding, const efv_palette *palette);

/* Replaces the indices by their colours, unless a mask is being read. An opaque palette of greys
 * gives one channel. */
efv_status efv_apply_palette(efv_decoding *decoding, const efv_palette *palette);

/* Turns the first four channels from CMYK into RGB. The pixels are uint8 or uint16. */
void efv_cmyk_to_rgb(efv_decoding *decoding, bool inverted);

/* The pixels for these two are uint8, uint16, float32 or float64. The first turns three channels
 * from CIE L*a*b* into sRGB; integers hold a* and b* as two's complement or, if `offset`, above the
 * middle of their range. The second undoes the multiplication of `colours` channels by the last. */
void efv_lab_to_rgb(const efv_array *pixels, bool offset);
void efv_divide_by_alpha(const efv_array *pixels, size_t colours);
