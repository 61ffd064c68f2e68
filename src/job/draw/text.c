#include "job/draw/text.h"

#include <fribidi.h>
#include <ft2build.h>
#include <utf8proc.h>
#include FT_FREETYPE_H

/* DejaVu Sans has the alphabets of Europe and the Near East. Unifont is coarser, but has the rest.
 * The build finds both files, and the assembler copies them in. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name                       \
            "_end:\n.popsection");                                                                 \
    extern const __attribute__((visibility("hidden"))) FT_Byte name[], name##_end[]
EMBED(efv_main_font, EFV_MAIN_FONT);
EMBED(efv_wide_font, EFV_WIDE_FONT);

enum { MOST_CHARACTERS = 160, ELLIPSIS = 0x2026, REPLACEMENT = 0xfffd };

struct efv_fonts {
    FT_Library library;
    FT_Face main, wide; /* the second is opened when it is first needed */
    bool failed;
};

efv_status efv_fonts_new(efv_context *context, efv_fonts **fonts) {
    EFV_OWNED(efv_fonts) made = NULL;
    EFV_NEW(context, made, 1);
    made->failed = FT_Init_FreeType(&made->library) ||
                   FT_New_Memory_Face(made->library, efv_main_font,
                                      efv_main_font_end - efv_main_font, 0, &made->main);
    EFV_TRY(efv_fonts_status(context, made));
    *fonts = EFV_TAKE(made);
    return EFV_OK;
}

void efv_fonts_free(efv_fonts *fonts) {
    if (fonts)
        FT_Done_FreeType(fonts->library);
    free(fonts);
}

efv_status efv_fonts_status(efv_context *context, const efv_fonts *fonts) {
    return fonts->failed ? EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory") : EFV_OK;
}

/* NULL for a character that is not shown, such as a mark of direction. */
static FT_GlyphSlot load_glyph(efv_pen pen, FriBidiChar character, FT_Int32 flags) {
    efv_fonts *fonts = pen.fonts;
    if (fonts->failed || utf8proc_category((int32_t)character) == UTF8PROC_CATEGORY_CF)
        return NULL;
    FT_Face face = fonts->main;
    if (!FT_Get_Char_Index(face, character)) {
        fonts->failed =
            !fonts->wide && FT_New_Memory_Face(fonts->library, efv_wide_font,
                                               efv_wide_font_end - efv_wide_font, 0, &fonts->wide);
        face = !fonts->failed && FT_Get_Char_Index(fonts->wide, character) ? fonts->wide : face;
    }
    if (face->size->metrics.y_ppem != pen.size)
        fonts->failed |= FT_Set_Pixel_Sizes(face, 0, (FT_UInt)pen.size) != 0;
    fonts->failed |= FT_Load_Char(face, character, flags | FT_LOAD_NO_HINTING) != 0;
    return fonts->failed ? NULL : face->glyph;
}

static int advance_of(FT_GlyphSlot glyph) { return glyph ? (int)(glyph->advance.x + 32) / 64 : 0; }

/* Decodes and composes the text, and ends it with an ellipsis if it does not fit. */
static int read_characters(efv_pen pen, const char *text, int room, FriBidiChar *characters) {
    int32_t *codes = (int32_t *)characters;
    int count = 0;
    while (*text && count < MOST_CHARACTERS) {
        const ptrdiff_t length = utf8proc_iterate((const uint8_t *)text, -1, &codes[count]);
        if (length < 1 || utf8proc_category(codes[count]) == UTF8PROC_CATEGORY_CC)
            codes[count] = REPLACEMENT;
        text += EFV_MAX(length, 1);
        count++;
    }
    count = (int)utf8proc_normalize_utf32(codes, count, UTF8PROC_COMPOSE);
    const int ellipsis = advance_of(load_glyph(pen, ELLIPSIS, FT_LOAD_DEFAULT));
    int width = 0, fitting = 0;
    for (int i = 0; i < count; i++) {
        width += advance_of(load_glyph(pen, characters[i], FT_LOAD_DEFAULT));
        fitting += width + ellipsis <= room;
    }
    if (width <= room && !*text)
        return count;
    characters[fitting] = ELLIPSIS;
    return fitting + 1;
}

static void draw_glyph(const efv_canvas *canvas, FT_GlyphSlot glyph, int left, int baseline,
                       efv_colour colour) {
    const FT_Bitmap *bitmap = &glyph->bitmap;
    for (int y = 0; y < (int)bitmap->rows; y++)
        for (int x = 0; x < (int)bitmap->width; x++)
            efv_paint(canvas, left + glyph->bitmap_left + x, baseline - glyph->bitmap_top + y, 1, 1,
                      colour, (float)bitmap->buffer[y * bitmap->pitch + x] / 255);
}

int efv_write_text(const efv_canvas *canvas, efv_pen pen, int left, int middle, int room,
                   const char *text) {
    FriBidiChar logical[MOST_CHARACTERS + 1], visual[MOST_CHARACTERS + 1];
    FriBidiParType direction = FRIBIDI_PAR_ON;
    const int count = read_characters(pen, text, room, logical);
    /* This also joins Arabic letters. */
    pen.fonts->failed |= !fribidi_log2vis(logical, count, &direction, visual, NULL, NULL, NULL);
    int width = 0;
    for (int i = 0; i < count && !pen.fonts->failed; i++) {
        FT_GlyphSlot glyph = load_glyph(pen, visual[i], canvas ? FT_LOAD_RENDER : FT_LOAD_DEFAULT);
        if (glyph && canvas)
            draw_glyph(canvas, glyph, left + width, middle + pen.size * 3 / 8, pen.colour);
        width += advance_of(glyph);
    }
    return width;
}
