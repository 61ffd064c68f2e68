#include "io/image/tiff_file.h"

#include <string.h>

/* Before 4.5, libtiff has only handlers for the whole process, which are not ours to set. */
#define HAS_OWN_HANDLERS (TIFFLIB_VERSION >= 20221213)

static tmsize_t read_bytes(thandle_t user, void *to, tmsize_t size) {
    efv_tiff_file *file = user;
    const size_t got = fread(to, 1, (size_t)size, file->decoding->file);
    file->past_end |= got < (size_t)size;
    return (tmsize_t)got;
}

static tmsize_t write_bytes(thandle_t user, void *from, tmsize_t size) {
    return (tmsize_t)fwrite(from, 1, (size_t)size, ((efv_tiff_file *)user)->decoding->file);
}

static toff_t seek(thandle_t user, toff_t offset, int whence) {
    FILE *stream = ((efv_tiff_file *)user)->decoding->file;
    return fseeko(stream, (off_t)offset, whence) == 0 ? (toff_t)ftello(stream) : (toff_t)-1;
}

static toff_t file_size(thandle_t user) { return ((efv_tiff_file *)user)->decoding->size; }

static int leave_open(thandle_t user) { return (void)user, 0; }

#if HAS_OWN_HANDLERS
static int on_error(TIFF *tiff, void *user, const char *module, const char *format,
                    va_list values) {
    (void)tiff, (void)module;
    efv_tiff_file *file = user;
    if (!file->cause[0])
        vsnprintf(file->cause, sizeof file->cause, format, values);
    return true;
}

/* Some faults draw only a warning. In particular, the JPEG and fax decoders warn and make pixels
 * up. A message may start with either case, so its first letter is not compared. */
static int on_warning(TIFF *tiff, void *user, const char *module, const char *format,
                      va_list values) {
    (void)tiff, (void)module;
    efv_tiff_file *file = user;
    char text[sizeof file->cause];
    vsnprintf(text, sizeof text, format, values);
    file->untagged_extra |= strstr(text, "ExtraSamples doesn't match") != NULL;
    file->short_table |=
        strstr(text, "ncorrect count") && (strstr(text, "\"Strip") || strstr(text, "\"Tile"));
    if (!file->cause[0] && (strstr(text, "remature") || strstr(text, "Line length mismatch") ||
                            (strstr(text, "Corrupt") && !strstr(text, "extraneous"))))
        memcpy(file->cause, text, sizeof text);
    return true;
}

static TIFF *open_tiff(efv_tiff_file *file, const char *mode) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    TIFF *tiff = TIFFClientOpenExt("TIFF", mode, file, read_bytes, write_bytes, seek, leave_open,
                                   file_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return tiff;
}
#else
static TIFF *open_tiff(efv_tiff_file *file, const char *mode) {
    return TIFFClientOpen("TIFF", mode, file, read_bytes, write_bytes, seek, leave_open, file_size,
                          NULL, NULL);
}
#endif

void efv_tiff_explain(const efv_tiff_file *file) {
    (void)(file->past_end
               ? EFV_FAIL_TRUNCATED(file->decoding)
               : EFV_FAIL_DAMAGED(file->decoding, file->cause[0] ? file->cause : "libtiff fails"));
}

efv_status efv_tiff_open(efv_decoding *decoding, efv_tiff_file *file) {
    *file = (efv_tiff_file){.decoding = decoding};
    file->tiff = open_tiff(file, "rm");
    return file->tiff ? EFV_OK : EFV_FAIL_TIFF(file);
}

bool efv_tiff_create(efv_decoding *decoding, bool big, efv_tiff_file *file) {
    *file = (efv_tiff_file){.decoding = decoding};
    file->tiff = open_tiff(file, big ? "w8" : "w");
    return file->tiff;
}

efv_status efv_tiff_turn_to(efv_tiff_file *file, uint64_t offset) {
    if (TIFFCurrentDirOffset(file->tiff) != offset && !TIFFSetSubDirectory(file->tiff, offset))
        return EFV_FAIL_TIFF(file);
    file->cause[0] = 0; /* The page opened, so any complaint so far was about metadata. */
    /* libtiff leaves out a tag that it cannot allocate, with only a warning. */
    return errno == ENOMEM ? EFV_FAIL_NO_MEMORY(file->decoding) : EFV_OK;
}

uint16_t efv_tiff_short(const efv_tiff_file *file, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(file->tiff, tag, &value);
    return value;
}

size_t efv_tiff_long(const efv_tiff_file *file, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(file->tiff, tag, &value);
    return value;
}

const char *efv_tiff_values(const efv_tiff_file *file, uint32_t tag, uint32_t *count) {
    const TIFFField *field = TIFFFindField(file->tiff, tag, TIFF_ANY);
    const char *values = NULL;
    *count = 0;
    if (field && TIFFFieldPassCount(field))
        TIFFGetField(file->tiff, tag, count, &values);
    else if (field && TIFFGetField(file->tiff, tag, &values) && values)
        *count = (uint32_t)strlen(values);
    return values;
}
