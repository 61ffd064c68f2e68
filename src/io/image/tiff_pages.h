/* Tells the picture in a TIFF file from its previews and its mask, and refuses stacks. */
#pragma once

#include "io/image/tiff_file.h"

/* Pages are known by the offset of their tags. */
typedef struct efv_tiff_pages {
    size_t count; /* above 1 if each channel has its own page */
    uint64_t offsets[EFV_MAX_BANDS];
    uint64_t mask; /* of the page that marks the valid pixels, or 0 */
} efv_tiff_pages;

/* The file is at its first page. This also records the picture's size in the decoding. */
efv_status efv_tiff_find_pages(efv_tiff_file *file, efv_tiff_pages *pages);
