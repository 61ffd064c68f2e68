/* Lines of text, by FreeType and FriBidi, in fonts that are part of the library. */
#pragma once

#include "job/draw/canvas.h"

enum { EFV_TEXT_SIZE = 16, EFV_TITLE_SIZE = 20 }; /* in pixels */

typedef struct efv_fonts efv_fonts;

efv_status efv_fonts_new(efv_context *context, efv_fonts **fonts);
void efv_fonts_free(efv_fonts *fonts);
EFV_DEFINE_OWNED(efv_fonts)

/* Drawing fails only for lack of memory. It then goes on without the text, and this tells. */
efv_status efv_fonts_status(efv_context *context, const efv_fonts *fonts);

typedef struct efv_pen {
    efv_fonts *fonts;
    int size;
    efv_colour colour;
} efv_pen;

/* Writes UTF-8, shortened if it is wider than `room`, and returns its width. `middle` is the height
 * of the middle of a capital letter. Without a canvas, it only measures. */
int efv_write_text(const efv_canvas *canvas, efv_pen pen, int left, int middle, int room,
                   const char *text);

static inline int efv_text_width(efv_pen pen, int room, const char *text) {
    return efv_write_text(NULL, pen, 0, 0, room, text);
}
