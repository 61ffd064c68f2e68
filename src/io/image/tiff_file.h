/* An open TIFF file: libtiff's handle, its complaints, and the tags of its current page. */
#pragma once

#include <tiffio.h>

#include "io/image/codec.h"

enum { EFV_GDAL_NO_DATA = 42113 }; /* a tag */

typedef struct efv_tiff_file {
    efv_decoding *decoding;
    TIFF *tiff;
    char cause[256];     /* libtiff's first complaint since the page was opened */
    bool past_end;       /* libtiff asked for more than the file holds */
    bool short_table;    /* a page lists fewer strips or tiles than its size needs */
    bool untagged_extra; /* a page has more samples than its tags explain */
} efv_tiff_file;

/* On success, the caller ends with TIFFClose. */
efv_status efv_tiff_open(efv_decoding *decoding, efv_tiff_file *file);

/* The same to write a new file, which is a BigTIFF if `big`. False if memory runs out. */
bool efv_tiff_create(efv_decoding *decoding, bool big, efv_tiff_file *file);

/* Opens the page whose tags lie at `offset`. */
efv_status efv_tiff_turn_to(efv_tiff_file *file, uint64_t offset);

/* Sets the message for a call to libtiff that failed. */
void efv_tiff_explain(const efv_tiff_file *file);
#define EFV_FAIL_TIFF(file) (efv_tiff_explain(file), EFV_ERROR_INPUT)

/* A tag's value, or else its default, or else 0. */
uint16_t efv_tiff_short(const efv_tiff_file *file, uint32_t tag);
size_t efv_tiff_long(const efv_tiff_file *file, uint32_t tag);

/* The values of a text tag, or of a tag that libtiff does not know. NULL if the page lacks it. */
const char *efv_tiff_values(const efv_tiff_file *file, uint32_t tag, uint32_t *count);
