/* Reading and ordering numbers. */
#pragma once

#include <stdbool.h>

/* False unless the whole text is one number, whatever the locale of the program that calls us.
 * "nan" and "inf" are numbers. */
bool efv_parse_number(const char *text, double *value);

/* For qsort, in rising order. */
int efv_compare_doubles(const void *a, const void *b);
