/* Reading and ordering numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False unless the whole text is one number, whatever the locale of the program that calls us.
 * "nan" and "inf" are numbers. */
bool efv_parse_number(const char *text, double *value);

/* Reads finite numbers with commas between them. Returns their count, or 0 if the text is anything
 * else or holds more than `most`. */
size_t efv_parse_numbers(const char *text, double *values, size_t most);

/* For qsort, in rising order. */
int efv_compare_doubles(const void *a, const void *b);
int efv_compare_floats(const void *a, const void *b);

/* Sorts the values, and takes the upper one of two in the middle. Zero if there are none. */
double efv_median(double *values, size_t count);
