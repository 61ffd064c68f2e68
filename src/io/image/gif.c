/* GIF files, through giflib. */
#include <gif_lib.h>
#include <string.h>

#include "io/image/colour.h"

static int read_bytes(GifFileType *gif, GifByteType *to, int size) {
    return (int)fread(to, 1, (size_t)size, gif->UserData);
}

static efv_status failure(efv_decoding *d, int code) {
    return code == D_GIF_ERR_NOT_ENOUGH_MEM         ? EFV_FAIL_NO_MEMORY(d)
           : feof(d->file) || !GifErrorString(code) ? EFV_FAIL_TRUNCATED(d)
                                                    : EFV_FAIL_DAMAGED(d, GifErrorString(code));
}

/* Reads up to the next frame or the end of the file. `control` takes the frame's transparency. */
static efv_status skip_extensions(efv_decoding *d, GifFileType *gif, GraphicsControlBlock *control,
                                  GifRecordType *next) {
    while (DGifGetRecordType(gif, next)) {
        if (*next != EXTENSION_RECORD_TYPE)
            return EFV_OK;
        int code;
        GifByteType *block;
        if (!DGifGetExtension(gif, &code, &block))
            break;
        if (block && code == GRAPHICS_EXT_FUNC_CODE)
            DGifExtensionToGCB(block[0], block + 1, control);
        while (block)
            if (!DGifGetExtensionNext(gif, &block))
                return failure(d, gif->Error);
    }
    return failure(d, gif->Error);
}

static efv_status read_frame(efv_decoding *d, GifFileType *gif, int transparent) {
    const GifImageDesc *frame = &gif->Image;
    const ColorMapObject *map = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    if (!map || frame->Width < 1 || frame->Height < 1)
        return EFV_FAIL_DAMAGED(d, "it has no palette or no pixels");
    EFV_TRY(efv_decoding_set_size(d, (size_t)EFV_MAX(gif->SWidth, frame->Left + frame->Width),
                                  (size_t)EFV_MAX(gif->SHeight, frame->Top + frame->Height)));
    if (d->width * d->height / EFV_MOST_LZW_EXPANSION > d->size)
        return EFV_FAIL_TRUNCATED(d);
    efv_palette palette = {.count = (size_t)EFV_MAX(map->ColorCount, transparent + 1)};
    for (int i = 0; i < map->ColorCount; i++) {
        const GifColorType *c = &map->Colors[i];
        memcpy(palette.colours[i],
               (uint8_t[]){c->Red, c->Green, c->Blue, i == transparent ? 0 : 255}, 4);
    }
    uint8_t *indices;
    EFV_ASSIGN(indices, efv_allocate_indices(d, &palette));
    memset(indices, EFV_MAX(transparent, 0), d->width * d->height); /* around a smaller frame */

    /* The first row and the step of each pass over the rows. The last is for plain files. */
    static const int passes[][2] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0, 1}};
    for (size_t pass = frame->Interlace ? 0 : 4; pass < (frame->Interlace ? 4 : 5); pass++)
        for (int y = passes[pass][0]; y < frame->Height; y += passes[pass][1]) {
            EFV_TRY(efv_check_cancelled(d->context));
            if (!DGifGetLine(gif, indices + (size_t)(frame->Top + y) * d->width + frame->Left,
                             frame->Width))
                return failure(d, gif->Error);
        }
    return efv_apply_palette(d, &palette);
}

static efv_status read_only_frame(efv_decoding *d, GifFileType *gif) {
    GraphicsControlBlock control = {.TransparentColor = NO_TRANSPARENT_COLOR};
    GifRecordType next;
    EFV_TRY(skip_extensions(d, gif, &control, &next));
    if (next != IMAGE_DESC_RECORD_TYPE)
        return EFV_FAIL_DAMAGED(d, "it has no pixels");
    if (!DGifGetImageDesc(gif))
        return failure(d, gif->Error);
    EFV_TRY(read_frame(d, gif, control.TransparentColor));
    EFV_TRY(skip_extensions(d, gif, &control, &next));
    return next == IMAGE_DESC_RECORD_TYPE ? EFV_FAIL_STACK(d) : EFV_OK;
}

static efv_status decode(efv_decoding *d) {
    int code = 0;
    GifFileType *gif = DGifOpen(d->file, read_bytes, &code);
    if (!gif)
        return failure(d, code);
    const efv_status status = read_only_frame(d, gif);
    DGifCloseFile(gif, NULL);
    return status;
}

static bool recognises(const uint8_t *start) {
    return memcmp(start, "GIF87a", 6) == 0 || memcmp(start, "GIF89a", 6) == 0;
}

const efv_codec efv_gif = {"GIF", "gif", recognises, .decode = decode};
