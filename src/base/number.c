#include "base/number.h"

#include <locale.h>
#include <stdlib.h>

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

int efv_compare_doubles(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}
