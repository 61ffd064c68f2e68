/* Images as they are shown to people. */
#pragma once

#include "base/memory.h"

typedef struct cli_picture {
    uint8_t *rgb;
    size_t width, height;
} cli_picture;

/* Reads an image into scratch memory. If its longer side is below `least` it is enlarged by a whole
 * factor, and if that is above `most` it is reduced. */
efv_status cli_read_picture(efv_context *context, const char *path, size_t least, size_t most,
                            cli_picture *picture);

static inline efv_array cli_picture_array(const cli_picture *picture) {
    return (efv_array){picture->rgb, EFV_UINT8, 3, {picture->height, picture->width, 3}, {0}, 0};
}
