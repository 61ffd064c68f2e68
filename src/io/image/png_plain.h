/* A short cut for the commonest PNG files: 8 bits, not interlaced, and with no palette, transparent
 * colour or EXIF data. libdeflate inflates them in a third of the time that libpng needs in all. */
#pragma once

#include "io/image/codec.h"

/* Leaves `decoded` false for any other file and any faulty one, so that libpng has the last word.
 */
efv_status efv_png_decode_plain(efv_decoding *decoding, bool *decoded);
