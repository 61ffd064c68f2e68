/* Values are laid out as by printf's "%.9g" in the C locale. printf itself works in arbitrary
 * precision, and would take eight times as long as making the vectors. Here one product in double
 * precision gives the nine digits. */
#include "io/array/libsvm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 9, MOST_DECADES = 54, LONGEST_ENTRY = 64, CHUNK = 1 << 14 };

/* Of a positive number, whose first digit is then worth 10 to the `exponent`. */
static uint32_t leading_digits(double value, const double *powers, int *exponent) {
    /* This is the exponent or one less. The offset makes the conversion round down. */
    for (*exponent = (int)(ilogb(value) * (M_LN2 / M_LN10) + 100) - 100;; ++*exponent) {
        const int shift = DIGITS - 1 - *exponent;
        const long digits = lrint(shift < 0 ? value / powers[-shift] : value * powers[shift]);
        if (digits < 1000000000)
            return (uint32_t)digits;
    }
}

static void put_three_digits(uint32_t number, char *to) {
    to[0] = (char)('0' + number / 100);
    to[1] = (char)('0' + number / 10 % 10);
    to[2] = (char)('0' + number % 10);
}

/* Returns the end of the text. It may write a little past that. */
static char *put_value(float value, const double *powers, char *to) {
    *to = '-';
    to += value < 0;
    if (value == 0 || !isfinite(value))
        return stpcpy(to, value == 0 ? "0" : isnan(value) ? "nan" : "inf");
    int exponent;
    const uint32_t digits = leading_digits(fabsf(value), powers, &exponent);
    const bool plain = exponent >= -4 && exponent < DIGITS, fraction = plain && exponent < 0;
    stpcpy(to, "0.000");
    char *first = to + (fraction ? 1 - exponent : 1), *end = first + DIGITS;
    put_three_digits(digits / 1000000, first);
    put_three_digits(digits / 1000 % 1000, first + 3);
    put_three_digits(digits % 1000, first + 6);
    if (!fraction) {
        const int whole = plain ? exponent + 1 : 1;
        memmove(to, first, (size_t)whole);
        to[whole] = '.';
    }
    while (end[-1] == '0')
        end--;
    end -= end[-1] == '.';
    if (plain)
        return end;
    end[0] = 'e';
    put_three_digits((uint32_t)abs(exponent), end + 1);
    end[1] = exponent < 0 ? '-' : '+';
    return end + 4;
}

/* Adds one to a decimal number whose digits are followed by zero bytes. Returns its length. */
static size_t increment(char *number, size_t length) {
    for (size_t i = length; i-- > 0; number[i] = '0')
        if (number[i]++ != '9')
            return length;
    number[length] = '0';
    number[0] = '1';
    return length + 1;
}

efv_status efv_output_libsvm_entries(efv_context *context, efv_output *output, const float *values,
                                     size_t count) {
    double powers[MOST_DECADES] = {1};
    for (size_t i = 1; i < MOST_DECADES; i++)
        powers[i] = 10 * powers[i - 1];
    char text[CHUNK + LONGEST_ENTRY], *end = text, index[16] = "";
    for (size_t i = 0, length = 0; i < count; i++) {
        length = increment(index, length);
        if (values[i] == 0 && i + 1 < count)
            continue;
        *end++ = ' ';
        memcpy(end, index, sizeof index);
        end[length] = ':';
        end = put_value(values[i], powers, end + length + 1);
        if (end - text >= CHUNK) {
            EFV_TRY(efv_output_write(context, output, text, (size_t)(end - text)));
            end = text;
        }
    }
    *end++ = '\n';
    return efv_output_write(context, output, text, (size_t)(end - text));
}
