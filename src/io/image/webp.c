/* WebP files, through libwebp. */
#include <string.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include "io/image/codec.h"

enum { LOSSLESS = 2 };

static efv_status check(efv_decoding *d, VP8StatusCode code) {
    if (code == VP8_STATUS_OUT_OF_MEMORY)
        return EFV_FAIL_NO_MEMORY(d);
    if (code == VP8_STATUS_NOT_ENOUGH_DATA)
        return EFV_FAIL_TRUNCATED(d);
    return code == VP8_STATUS_OK ? EFV_OK : EFV_FAIL_DAMAGED(d, "its data cannot be decoded");
}

/* The only frame of an animation may cover only a part of the canvas. */
static efv_status read_frame(efv_decoding *d, const WebPDemuxer *container, bool has_alpha) {
    WebPIterator frame;
    WebPDecoderConfig config;
    if (!WebPDemuxGetFrame(container, 1, &frame) || !WebPInitDecoderConfig(&config))
        return EFV_FAIL_DAMAGED(d, "it has no frame");
    if (frame.num_frames > 1)
        return EFV_FAIL_STACK(d);
    EFV_TRY(check(d, WebPGetFeatures(frame.fragment.bytes, frame.fragment.size, &config.input)));
    if (config.input.format == LOSSLESS) /* Then libwebp holds four bytes for each pixel. */
        EFV_TRY(efv_decoding_reserve(d, 4 * d->width * d->height));
    const size_t channels = has_alpha ? 4 : 3, stride = d->width * channels;
    uint8_t *pixels;
    EFV_ASSIGN(pixels, efv_decoding_allocate(d, d->width, d->height, channels, EFV_UINT8));
    if ((size_t)frame.width < d->width || (size_t)frame.height < d->height)
        memset(pixels, 0, stride * d->height);
    const size_t offset = (size_t)frame.y_offset * stride + (size_t)frame.x_offset * channels;
    config.output.colorspace = has_alpha ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = true;
    config.output.u.RGBA =
        (WebPRGBABuffer){pixels + offset, (int)stride, stride * d->height - offset};
    EFV_TRY(check(d, WebPDecode(frame.fragment.bytes, frame.fragment.size, &config)));
    WebPChunkIterator exif;
    return WebPDemuxGetChunk(container, "EXIF", 1, &exif)
               ? efv_decoding_read_exif(d, exif.chunk.bytes, exif.chunk.size)
               : EFV_OK;
}

static efv_status decode(efv_decoding *d) {
    uint8_t *bytes;
    EFV_TRY(efv_decoding_load(d, &bytes));
    WebPBitstreamFeatures features;
    EFV_TRY(check(d, WebPGetFeatures(bytes, d->size, &features)));
    EFV_TRY(efv_decoding_set_size(d, (size_t)features.width, (size_t)features.height));
    uint32_t declared;
    memcpy(&declared, bytes + 4, sizeof declared);
    if (declared > d->size - 8)
        return EFV_FAIL_TRUNCATED(d);
    WebPDemuxer *container = WebPDemux(&(WebPData){bytes, d->size});
    const efv_status status = container ? read_frame(d, container, features.has_alpha)
                                        : EFV_FAIL_DAMAGED(d, "its chunks are inconsistent");
    WebPDemuxDelete(container);
    return status;
}

static bool recognises(const uint8_t *start) {
    return memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WEBP", 4) == 0;
}

const efv_codec efv_webp = {"WebP", "webp", recognises, .decode = decode};
