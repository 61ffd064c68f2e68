#include "extractor/image/intensity.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/random.h"

enum { RANGE_SAMPLES = 8192, FIT_SAMPLES = 2048, CHECK_SAMPLES = 128, LOOK_SAMPLES = 256 };
static const size_t OBJECT_SIDE = 4;

typedef struct place {
    size_t y, x;
} place;

static double sample_at(const efv_pixels *pixels, place at, size_t channel) {
    double value;
    efv_read_doubles(efv_sample_at(&pixels->array, at.y, at.x, channel), pixels->array.type, 0, 1,
                     &value);
    return value;
}

static bool counts(const efv_pixels *pixels, place at) {
    return efv_pixel_is_valid(pixels, at.y, at.x) &&
           (pixels->opaque == 0 || sample_at(pixels, at, pixels->array.shape[2] - 1) > 0);
}

/* Lists up to `most` pixels that count, spread evenly. Where few count, it looks more closely. */
static efv_status draw_places(efv_context *context, const efv_pixels *pixels, size_t most,
                              place **places, size_t *count) {
    const size_t width = pixels->array.shape[1], total = pixels->array.shape[0] * width;
    EFV_SCRATCH(context, *places, most);
    for (size_t tries = EFV_MIN(most, total);; tries = EFV_MIN(4 * tries, total)) {
        EFV_TRY(efv_check_cancelled(context));
        *count = 0;
        for (size_t i = 0; i < tries && *count < most; i++) {
            const size_t index = efv_stratified(0, i, tries, total);
            (*places)[*count] = (place){index / width, index % width};
            *count += counts(pixels, (*places)[*count]);
        }
        if (tries == total || *count >= most / 8)
            return EFV_OK;
    }
}

/* Widens a range to the sorted values that lie within twice its span of it. */
static efv_intensity_range widened(efv_intensity_range bulk, const double *sorted, size_t count) {
    const double span = bulk.white - bulk.black, reach = span > 0 ? 2 * span : INFINITY;
    efv_intensity_range range = bulk;
    for (const double *value = sorted; value < sorted + count; value++)
        if (*value >= bulk.black - reach && *value <= bulk.white + reach)
            range = (efv_intensity_range){fmin(range.black, *value), fmax(range.white, *value)};
    return range;
}

/* The range of sorted values without `trimmed` of them at each end. */
static efv_intensity_range bulk_of(const double *sorted, size_t count, size_t trimmed) {
    return (efv_intensity_range){sorted[trimmed], sorted[count - 1 - trimmed]};
}

/* A sample, brought within the values of its neighbours. That removes a hot pixel, but no line. */
static double despeckled(const efv_pixels *pixels, place at, size_t channel) {
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < 9; i++) {
        const place near = {at.y + i / 3 - 1, at.x + i % 3 - 1};
        if (i != 4 && near.y < pixels->array.shape[0] && near.x < pixels->array.shape[1] &&
            counts(pixels, near)) {
            const double value = sample_at(pixels, near, channel);
            least = EFV_MIN(least, value);
            most = EFV_MAX(most, value);
        }
    }
    const double own = sample_at(pixels, at, channel);
    return least <= most ? fmin(fmax(own, least), most) : own;
}

/* One value that lies far from all others, and occurs often, is a fill value that the file
 * does not declare, such as -9999. This drops it from either end, and gives the limits between
 * which the other values lie. */
static efv_intensity_range drop_fill(const double **sorted, size_t *count) {
    enum { FEWEST_OTHERS = 16, FEWEST_REPEATS = 8 };
    const double lowest = **sorted, highest = (*sorted)[*count - 1];
    size_t first = 0, end = *count;
    while (first < end && (*sorted)[first] == lowest)
        first++;
    while (end > first && (*sorted)[end - 1] == highest)
        end--;
    efv_intensity_range inner = {0};
    if (end - first >= FEWEST_OTHERS)
        inner = widened(bulk_of(*sorted + first, end - first, (end - first) / 200), *sorted + first,
                        end - first);
    const double far = inner.white > inner.black ? 4 * (inner.white - inner.black) : INFINITY;
    const bool below = first >= FEWEST_REPEATS && inner.black - lowest > far,
               above = *count - end >= FEWEST_REPEATS && highest - inner.white > far;
    *count = (above ? end : *count) - (below ? first : 0);
    *sorted += below ? first : 0;
    return (efv_intensity_range){below ? lowest : -INFINITY, above ? highest : INFINITY};
}

/* Widens the range to each object that fills a square of OBJECT_SIDE pixels, as cells on a dark
 * field may be too few for a sample to show. A square of one value is fill, or saturated. */
static efv_status include_objects(efv_context *context, const efv_pixels *pixels, size_t channel,
                                  efv_intensity_range limits, efv_intensity_range *range) {
    const size_t height = pixels->array.shape[0], width = pixels->array.shape[1];
    const efv_intensity_range bulk = *range;
    EFV_SCOPE(context);
    double *row;
    EFV_SCRATCH(context, row, width);
    /* Every square has a pixel in one of these rows, and its other pixels are seldom read. */
    for (size_t y = OBJECT_SIDE - 1; y < height; y += OBJECT_SIDE) {
        EFV_TRY(efv_check_cancelled(context));
        efv_read_channel(&pixels->array, y, channel, row);
        for (size_t x = 0; x + OBJECT_SIDE <= width; x++)
            for (size_t top = y + 1 - OBJECT_SIDE; top <= y && top + OBJECT_SIDE <= height &&
                                                   (row[x] < range->black || row[x] > range->white);
                 top++) {
                double least = INFINITY, most = -INFINITY;
                bool sound = row[x] > limits.black && row[x] < limits.white;
                for (size_t i = 0; sound && i < OBJECT_SIDE * OBJECT_SIDE; i++) {
                    const place at = {top + i / OBJECT_SIDE, x + i % OBJECT_SIDE};
                    const double value = sample_at(pixels, at, channel);
                    least = EFV_MIN(least, value);
                    most = EFV_MAX(most, value);
                    sound = counts(pixels, at) && least > limits.black && most < limits.white &&
                            (least > bulk.white || most < bulk.black);
                }
                if (sound && least < most)
                    *range =
                        (efv_intensity_range){fmin(range->black, most), fmax(range->white, least)};
            }
    }
    return EFV_OK;
}

/* The range of one band, from its `values` at some places. */
static efv_status band_range(efv_context *context, const efv_pixels *pixels, size_t channel,
                             double *values, size_t count, efv_intensity_range *range) {
    *range = (efv_intensity_range){NAN, NAN};
    if (!count)
        return EFV_OK;
    qsort(values, count, sizeof *values, efv_compare_doubles);
    const double *sorted = values;
    const efv_intensity_range limits = drop_fill(&sorted, &count);
    *range = bulk_of(sorted, count, count / 200);
    EFV_TRY(include_objects(context, pixels, channel, limits, range));
    *range = widened(*range, sorted, count);
    return EFV_OK;
}

/* Zero for types that have no customary white. */
static double full_scale(efv_type type) {
    return type == EFV_UINT8    ? 255
           : type == EFV_UINT16 ? 65535
                                : type == EFV_BOOL || type >= EFV_FLOAT16;
}

/* Whether a sample is one of the 256 grey levels, stretched or shifted to fill its type. */
static bool is_grey_level(double value, efv_type type) {
    if (type == EFV_UINT16)
        return fmod(value, 257) == 0 || fmod(value, 256) == 0;
    return fabs(255 * value - round(255 * value)) <= (value < 1e-3          ? 0
                                                      : type == EFV_FLOAT16 ? 0.07
                                                                            : 1e-4);
}

static efv_status summarise(efv_context *context, const efv_pixels *pixels, size_t samples,
                            efv_intensity_summary *summary) {
    const efv_type type = summary->type = pixels->array.type;
    summary->fills_type = efv_sample_kind(type) == EFV_UINT8;
    if (summary->fills_type)
        return EFV_OK;
    EFV_SCOPE(context);
    place *places;
    double *values, black = INFINITY, white = -INFINITY;
    size_t count;
    bool grey_levels = true;
    EFV_TRY(draw_places(context, pixels, samples, &places, &count));
    EFV_SCRATCH(context, values, count);
    for (size_t band = 0; band < pixels->bands; band++) {
        EFV_TRY(efv_check_cancelled(context));
        const size_t channel = efv_band_channel(pixels, band);
        for (size_t i = 0; i < count; i++) {
            values[i] = despeckled(pixels, places[i], channel);
            grey_levels = grey_levels && is_grey_level(values[i], type);
        }
        EFV_TRY(band_range(context, pixels, channel, values, count, &summary->ranges[band]));
        black = fmin(black, summary->ranges[band].black);
        white = fmax(white, summary->ranges[band].white);
    }
    if (pixels->bands == 1)
        summary->ranges[1] = summary->ranges[2] = summary->ranges[0];
    /* Interpolation leaves floats a little outside 0..1. A 16-bit image that stays in the lowest
     * quarter may be of 14 bits or fewer, and a narrow range may be of some physical unit. */
    const double unit = full_scale(type), span = white - black;
    const bool inside = unit > 0 && black >= -span / 6 && white <= unit + span / 6;
    const bool bright = type != EFV_UINT16 || white > unit / 4;
    summary->fills_type = inside && (grey_levels || (bright && (span >= unit / 32 || span == 0)));
    return EFV_OK;
}

efv_status efv_summarise_intensities(efv_context *context, const efv_pixels *pixels,
                                     efv_intensity_summary *summary) {
    return summarise(context, pixels, RANGE_SAMPLES, summary);
}

/* Whether every band lies between 0 and `unit`, and uses a good part of that. */
static bool fills_scale(const efv_radiometry *radiometry, double unit) {
    bool fills = unit > 0;
    for (size_t band = 0; band < efv_range_count(radiometry); band++) {
        const efv_intensity_range range = radiometry->ranges[band];
        const double slack = unit == 1 ? 0.05 : 0;
        fills &= range.black >= -slack && range.white <= unit + slack &&
                 range.white - range.black >= unit / 3;
    }
    return fills;
}

efv_status efv_learn_ranges(efv_context *context, const efv_intensity_summary *const *summaries,
                            size_t count, efv_radiometry *radiometry) {
    size_t tally[EFV_FLOAT64 + 1] = {0};
    efv_type kind = EFV_UINT8;
    for (size_t i = 0; i < count; i++)
        tally[efv_sample_kind(summaries[i]->type)]++;
    for (efv_type type = 0; type <= EFV_FLOAT64; type++)
        kind = tally[type] > tally[kind] ? type : kind;
    radiometry->type = kind;
    radiometry->origin = EFV_RANGE_FULL_SCALE;
    if (kind == EFV_UINT8)
        return EFV_OK;

    EFV_SCOPE(context);
    double *ends;
    EFV_SCRATCH(context, ends, 2 * count);
    for (size_t band = 0; band < efv_range_count(radiometry); band++) {
        /* A flat image may be all fill, so it has a say only if every image is flat. */
        size_t used = 0;
        for (size_t with_flat = 0; with_flat < 2 && !used; with_flat++)
            for (size_t i = 0; i < count; i++) {
                const efv_intensity_range own = summaries[i]->ranges[band];
                if (efv_sample_kind(summaries[i]->type) == kind &&
                    (with_flat ? own.black <= own.white : own.black < own.white)) {
                    ends[used++] = own.black;
                    ends[used++] = own.white;
                }
            }
        qsort(ends, used, sizeof *ends, efv_compare_doubles);
        /* One image in a hundred, or one of a dozen or more, may be wholly wrong. */
        efv_intensity_range range = {0};
        if (used)
            range = widened(bulk_of(ends, used, used < 24 ? 0 : 2 + used / 100), ends, used);
        if (!isfinite(range.white - range.black))
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the images' values are too large; give --range");
        if (range.white == range.black) /* a constant band */
            range.white += fmax(fabs(range.black), 1);
        radiometry->ranges[band] = range;
    }
    /* Deep copies of ordinary images get the scale of the originals, so that either may follow. */
    const double unit = fills_scale(radiometry, full_scale(kind)) ? full_scale(kind)
                        : fills_scale(radiometry, 255)            ? 255
                                                                  : 0;
    for (size_t band = 0; unit > 0 && band < efv_range_count(radiometry); band++)
        radiometry->ranges[band] = (efv_intensity_range){0, unit};
    radiometry->origin = unit > 0 ? EFV_RANGE_FULL_SCALE : EFV_RANGE_LEARNED;
    return EFV_OK;
}

efv_status efv_choose_ranges(efv_context *context, const efv_radiometry *radiometry,
                             efv_pixels *pixels) {
    const efv_type type = pixels->array.type;
    const size_t count = efv_range_count(radiometry);
    efv_intensity_summary *summary;
    EFV_ASSIGN(summary,
               efv_scratch(context, sizeof *summary + count * sizeof *summary->ranges, true));
    if (radiometry->origin == EFV_RANGE_FULL_SCALE && efv_sample_kind(type) != radiometry->type)
        EFV_TRY(summarise(context, pixels, FIT_SAMPLES, summary));
    bool stored;
    EFV_TRY(efv_radiometry_decide(context, radiometry, type, summary->fills_type, &stored));
    for (size_t band = 0; band < count; band++)
        summary->ranges[band] =
            stored ? radiometry->ranges[band] : (efv_intensity_range){0, full_scale(type)};
    pixels->ranges = summary->ranges;
    return EFV_OK;
}

static double intensity_at(const efv_pixels *pixels, place at, size_t band) {
    const efv_intensity_range range = pixels->ranges[band];
    return (sample_at(pixels, at, efv_band_channel(pixels, band)) - range.black) /
           (range.white - range.black);
}

/* By more than half a grey level. A drawing may lie in its alpha alone. */
static bool differs(const efv_pixels *pixels, place a, place b) {
    const size_t alpha = pixels->array.shape[2] - 1;
    if (pixels->opaque != 0 && sample_at(pixels, a, alpha) != sample_at(pixels, b, alpha))
        return true;
    for (size_t band = 0; band < pixels->bands; band++)
        if (fabs(intensity_at(pixels, a, band) - intensity_at(pixels, b, band)) > 0.5 / 255)
            return true;
    return false;
}

/* Flat means that next to no pixel differs from the others, so the search ends early. The drawn
 * places come first, in case the image has a wide, even border. */
static bool is_flat(const efv_pixels *pixels, const place *drawn, size_t count) {
    const size_t height = pixels->array.shape[0], width = pixels->array.shape[1];
    size_t differing = 0;
    for (size_t i = 0; i < count && differing < 4; i++)
        differing += differs(pixels, drawn[i], drawn[count / 2]);
    if (!count || differing == 4)
        return false;
    differing = 0;
    for (place at = {0}; at.y < height; at.y++)
        for (at.x = 0; at.x < width; at.x++)
            if (efv_pixel_is_valid(pixels, at.y, at.x) && differs(pixels, at, drawn[count / 2]) &&
                ++differing > EFV_MIN((size_t)16, height * width / 256))
                return false;
    return true;
}

efv_status efv_judge_intensities(efv_context *context, const efv_pixels *pixels, char *text,
                                 size_t size) {
    EFV_SCOPE(context);
    place *places;
    size_t count;
    EFV_TRY(draw_places(context, pixels, CHECK_SAMPLES, &places, &count));
    text[0] = '\0';
    for (size_t band = 0; count && band < pixels->bands; band++) {
        const efv_intensity_range range = pixels->ranges[band];
        size_t clipped = 0;
        for (size_t i = 0; i < count; i++) {
            const double intensity = intensity_at(pixels, places[i], band);
            clipped += intensity < 0 || intensity > 1;
        }
        if (2 * clipped > count) {
            snprintf(text, size,
                     "most of band %zu is clipped, as it lies outside %g to %g; if its units "
                     "differ, give --range",
                     efv_band_channel(pixels, band) + 1, range.black, range.white);
            return EFV_OK;
        }
    }
    if (is_flat(pixels, places, count))
        snprintf(text, size, "the image is flat on the range %g to %g%s", pixels->ranges->black,
                 pixels->ranges->white,
                 pixels->array.type == EFV_UINT8 ? "" : "; if its units differ, give --range");
    return EFV_OK;
}

static double shown_at(const efv_pixels *pixels, place at, size_t band) {
    const double intensity = intensity_at(pixels, at, band);
    return intensity > 0 ? EFV_MIN(intensity, 1.0) : 0;
}

efv_status efv_measure_look(efv_context *context, const efv_pixels *pixels, double scale,
                            efv_look *look) {
    EFV_SCOPE(context);
    const size_t height = pixels->array.shape[0], width = pixels->array.shape[1];
    const size_t step = (size_t)fmax(round((double)width / ((double)pixels->width * scale)), 1);
    place *places;
    size_t count, pairs = 0;
    EFV_TRY(draw_places(context, pixels, LOOK_SAMPLES, &places, &count));
    *look = (efv_look){.flat = is_flat(pixels, places, count)};
    const double share = 1 / (double)EFV_MAX(count * pixels->bands, 1);
    for (size_t band = 0; band < pixels->bands; band++) {
        double values[LOOK_SAMPLES], sum = 0;
        for (size_t i = 0; i < count; i++) {
            sum += values[i] = shown_at(pixels, places[i], band);
            const place next = {places[i].y + i % 2 * step, places[i].x + (1 - i % 2) * step};
            if (next.y < height && next.x < width && counts(pixels, next)) {
                look->grain += fabs(shown_at(pixels, next, band) - values[i]);
                pairs++;
            }
        }
        look->brightness += share * sum;
        for (size_t i = 0; i < count; i++)
            look->contrast += share * fabs(values[i] - sum / (double)count);
    }
    look->grain /= (double)EFV_MAX(pairs, 1);
    return EFV_OK;
}
