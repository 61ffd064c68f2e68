#include "extractor/image/radiometry.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

void efv_radiometry_init(size_t bands, efv_radiometry *radiometry) {
    *radiometry = (efv_radiometry){.bands = bands, .type = EFV_UINT8};
    for (size_t i = 0; i < efv_range_count(radiometry); i++)
        radiometry->ranges[i] = (efv_intensity_range){0, 255};
}

/* Reads the number before the next separator, and returns that separator or 0 at the end. */
static char next_number(const char **text, const char *separators, double *number) {
    char word[64];
    const size_t length = strcspn(*text, separators);
    snprintf(word, sizeof word, "%.*s", (int)EFV_MIN(length, sizeof word - 1), *text);
    if (!efv_parse_number(word, number))
        *number = NAN;
    const char separator = (*text)[length];
    *text += length + (separator != 0);
    return separator;
}

efv_status efv_radiometry_choose_bands(efv_context *context, const char *text,
                                       efv_radiometry *radiometry) {
    radiometry->chosen_count = 0;
    const char *rest = text;
    for (char separator = strcmp(text, "auto") != 0; separator;) {
        double first, last;
        separator = next_number(&rest, ",-", &first);
        last = first;
        if (separator == '-')
            separator = next_number(&rest, ",", &last);
        if (!(first >= 1 && first <= last && last <= EFV_MAX_BANDS) || first != floor(first) ||
            last != floor(last) || last - first + (double)radiometry->chosen_count >= EFV_MAX_BANDS)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "bands: '%s' is not a list such as 4,3,2 or 1-6; bands count from 1",
                            text);
        for (size_t band = (size_t)first; band <= (size_t)last; band++)
            radiometry->chosen[radiometry->chosen_count++] = (uint16_t)(band - 1);
    }
    return EFV_OK;
}

efv_status efv_radiometry_give_range(efv_context *context, const char *text,
                                     efv_radiometry *radiometry) {
    if (strcmp(text, "auto") == 0)
        return EFV_OK;
    double ends[2 * EFV_MAX_BANDS];
    const size_t needed = efv_range_count(radiometry),
                 count = efv_parse_numbers(text, ends, EFV_COUNT(ends));
    bool sound = count == 2 || count == 2 * needed;
    for (size_t i = 0; sound && i < needed; i++) {
        const efv_intensity_range range = radiometry->ranges[i] =
            (efv_intensity_range){ends[2 * i % count], ends[(2 * i + 1) % count]};
        sound = range.black < range.white && isfinite(range.white - range.black);
    }
    if (!sound)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "range: '%s' is not LO,HI with LO below HI, such as 0,4095, or such a pair "
                        "for each of %zu bands",
                        text, needed);
    radiometry->origin = EFV_RANGE_GIVEN;
    return EFV_OK;
}

efv_status efv_radiometry_decide(efv_context *context, const efv_radiometry *radiometry,
                                 efv_type type, bool fills_type, bool *stored) {
    const efv_intensity_range range = radiometry->ranges[0];
    const bool shallow = efv_sample_kind(type) == EFV_UINT8;
    /* A range such as 0 to 4095 cannot be meant for 8-bit samples. */
    const bool suits_bytes = type == EFV_UINT8 && range.black < 255 && range.white <= 2 * 255;
    if (radiometry->origin == EFV_RANGE_GIVEN) {
        *stored = !shallow || suits_bytes;
        return EFV_OK;
    }
    if (radiometry->origin == EFV_RANGE_FULL_SCALE) {
        *stored = type != EFV_BOOL && efv_sample_kind(type) == radiometry->type;
        if (*stored || shallow || fills_type)
            return EFV_OK;
    } else if (!shallow || (suits_bytes && range.white - range.black >= 16)) {
        *stored = true;
        return EFV_OK;
    }
    char training[96] = "8-bit images";
    if (radiometry->type != EFV_UINT8)
        snprintf(training, sizeof training, "values from %g to %g", range.black, range.white);
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the model is for %s, and this image is %s; say which of its values are black "
                    "and white with --range LO,HI",
                    training,
                    shallow ? "8-bit" : "not 8-bit, full-range 16-bit or floats from 0 to 1");
}
