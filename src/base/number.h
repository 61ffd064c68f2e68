/* Numbers in text, whatever the locale of the program that calls us. */
#pragma once

#include <stdbool.h>

/* False unless the whole text is one number. "nan" and "inf" are numbers. */
bool efv_parse_number(const char *text, double *value);
