#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool efv_parse_number(const char *text, double *value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    locale_t previous = uselocale(plain); /* this thread's only */
    char *end;
    *value = strtod(text, &end);
    uselocale(previous);
    freelocale(plain);
    return end != text && !*end;
}

size_t efv_parse_numbers(const char *text, double *values, size_t most) {
    for (size_t count = 0; count < most; text++) {
        char word[64];
        const size_t length = strcspn(text, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (length >= sizeof word || !efv_parse_number(word, &values[count]) ||
            !isfinite(values[count]))
            break;
        count++;
        text += length;
        if (!*text)
            return count;
    }
    return 0;
}

int efv_compare_doubles(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int efv_compare_floats(const void *a, const void *b) {
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

double efv_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, efv_compare_doubles);
    return count ? values[count / 2] : 0;
}
