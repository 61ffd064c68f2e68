/* Measuring an image's samples: to learn a model's ranges, and to see that an input suits them. */
#pragma once

#include "extractor/image/pixels.h"

/* What one training image tells of the ranges. */
typedef struct efv_intensity_summary {
    efv_type type;
    bool fills_type;              /* as a full-range 16-bit or 0-1 float copy of an image does */
    efv_intensity_range ranges[]; /* efv_range_count of them; NaN if it has no valid pixel */
} efv_intensity_summary;

/* The `ranges` are left alone for an 8-bit image. */
efv_status efv_summarise_intensities(efv_context *context, const efv_pixels *pixels,
                                     efv_intensity_summary *summary);

/* Learns from the summaries of the commonest kind of sample. */
efv_status efv_learn_ranges(efv_context *context, const efv_intensity_summary *const *summaries,
                            size_t count, efv_radiometry *radiometry);

/* Sets the pixels' `ranges`, or asks for them. They may be in the caller's scratch scope. */
efv_status efv_choose_ranges(efv_context *context, const efv_radiometry *radiometry,
                             efv_pixels *pixels);

/* Says that the image ends up flat or mostly clipped, or leaves `text` empty. */
efv_status efv_judge_intensities(efv_context *context, const efv_pixels *pixels, char *text,
                                 size_t size);

/* Means over a sample of the pixels and all bands, with intensities from 0 to 1. */
typedef struct efv_look {
    double brightness;
    double contrast, grain; /* the difference from the band's mean, and from the next pixel */
    bool flat;
} efv_look;

/* The next pixel is that of the image once it is resized by `scale`. */
efv_status efv_measure_look(efv_context *context, const efv_pixels *pixels, double scale,
                            efv_look *look);
