#include "io/image/tiff_pages.h"

#include <math.h>
#include <string.h>

enum { MOST_PAGES = 4 * EFV_MAX_BANDS, METAMORPH_PLANES = 33629 };

typedef struct page {
    uint64_t offset;
    size_t width, height, samples;
    bool preview, mask;    /* by its own tags */
    size_t channels;       /* of the picture that it starts, by its description; or 0 */
    size_t implied_planes; /* above 1 if further planes follow that may have no tags */
} page;

typedef struct page_list {
    page *pages;
    size_t count;
} page_list;

/* The number after `key` and perhaps a quote, or else 1. */
static size_t number_after(const char *text, const char *key) {
    const char *found = strstr(text, key);
    if (!found)
        return 1;
    found += strlen(key);
    return strtoul(found + strspn(found, "\"'"), NULL, 10);
}

/* ImageJ, OME and tifffile each say in the description what the pages stand for. */
static void read_description(const char *text, page *p) {
    if (strncmp(text, "ImageJ=", 7) == 0) {
        p->implied_planes = number_after(text, "\nimages=");
        if (number_after(text, "\nslices=") == 1 && number_after(text, "\nframes=") == 1)
            p->channels = efv_product(number_after(text, "\nchannels="), p->samples);
    } else if (strstr(text, "openmicroscopy.org")) {
        if (number_after(text, "SizeZ=") == 1 && number_after(text, "SizeT=") == 1)
            p->channels = number_after(text, "SizeC=");
    } else if (strstr(text, "\"truncated\": true")) {
        p->implied_planes = number_after(text, "\"shape\": [");
    } else if (strstr(text, "\"axes\": \"CYX\"")) {
        p->channels = number_after(text, "\"shape\": [");
    }
}

static efv_status add_current_page(const efv_tiff_file *file, page_list *list) {
    if (list->count == MOST_PAGES)
        return EFV_FAIL_STACK(file->decoding);
    const size_t kind = efv_tiff_long(file, TIFFTAG_SUBFILETYPE);
    page *p = &list->pages[list->count++];
    *p = (page){.offset = TIFFCurrentDirOffset(file->tiff),
                .width = efv_tiff_long(file, TIFFTAG_IMAGEWIDTH),
                .height = efv_tiff_long(file, TIFFTAG_IMAGELENGTH),
                .samples = efv_tiff_short(file, TIFFTAG_SAMPLESPERPIXEL),
                .preview = kind & FILETYPE_REDUCEDIMAGE,
                .mask = kind & FILETYPE_MASK,
                .implied_planes = efv_tiff_long(file, TIFFTAG_IMAGEDEPTH)};
    uint32_t count;
    const char *description = efv_tiff_values(file, TIFFTAG_IMAGEDESCRIPTION, &count);
    if (description)
        read_description(description, p);
    if (efv_tiff_values(file, METAMORPH_PLANES, &count))
        p->implied_planes = count;
    return EFV_OK;
}

static efv_status list_pages(efv_tiff_file *file, page_list *list) {
    EFV_TRY(add_current_page(file, list));
    /* Cameras and scanners put a preview first, and the picture in a SubIFD of it. */
    uint16_t child_count = 0;
    uint64_t children[8] = {0}, *found;
    if (list->pages[0].preview && TIFFGetField(file->tiff, TIFFTAG_SUBIFD, &child_count, &found)) {
        child_count = (uint16_t)EFV_MIN(child_count, EFV_COUNT(children));
        memcpy(children, found, child_count * sizeof *children);
    }
    while (!TIFFLastDirectory(file->tiff)) {
        if (!TIFFReadDirectory(file->tiff))
            return EFV_FAIL_TIFF(file);
        EFV_TRY(add_current_page(file, list));
    }
    for (size_t i = 0; i < child_count; i++) {
        EFV_TRY(efv_tiff_turn_to(file, children[i]));
        EFV_TRY(add_current_page(file, list));
    }
    return EFV_OK;
}

static bool outranks(const page *a, const page *b) {
    const int against_a = 2 * a->mask + a->preview, against_b = 2 * b->mask + b->preview;
    return against_a != against_b ? against_a < against_b
                                  : a->width * a->height > b->width * b->height;
}

/* Many programs do not mark a thumbnail or a pyramid's level. It has the picture's proportions, to
 * within a pixel, and at most half its size. */
static bool is_reduced_copy(const page *p, const page *picture) {
    const double across = (double)p->width / (double)picture->width;
    const double down = (double)p->height / (double)picture->height;
    return 2 * p->width <= picture->width + 1 && p->width < picture->width &&
           fabs(across - down) <= 1 / (double)EFV_MIN(picture->width, picture->height);
}

efv_status efv_tiff_find_pages(efv_tiff_file *file, efv_tiff_pages *pages) {
    efv_decoding *d = file->decoding;
    EFV_SCOPE(d->context);
    page_list list = {0};
    EFV_SCRATCH(d->context, list.pages, MOST_PAGES);
    EFV_TRY(list_pages(file, &list));
    const page *picture = list.pages, *end = list.pages + list.count;
    for (const page *p = list.pages; p < end; p++)
        picture = outranks(p, picture) ? p : picture;
    EFV_TRY(efv_decoding_set_size(d, picture->width, picture->height));

    pages->count = pages->mask = 0;
    for (const page *p = list.pages; p < end; p++) {
        const bool same_size = p->width == d->width && p->height == d->height;
        if (p == picture || !(p->preview || p->mask || is_reduced_copy(p, picture))) {
            if (pages->count == EFV_MAX_BANDS || !same_size)
                return EFV_FAIL_STACK(d);
            pages->offsets[pages->count++] = p->offset;
        } else if (p->mask && same_size) {
            pages->mask = p->offset;
        }
    }
    if (picture->implied_planes <= pages->count &&
        (pages->count == 1 || picture->channels == pages->count * picture->samples))
        return EFV_OK;
    const efv_status status = EFV_FAIL_STACK(d);
    efv_extend_message(d->context, "if they are bands, save them as the samples of one page, or as "
                                   "ImageJ or OME channels");
    return status;
}
