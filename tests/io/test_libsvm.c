#include <math.h>
#include <stdio.h>
#include <string.h>

#include "files.h"
#include "io/array/libsvm.h"

enum { COUNT = 200000 };

static void assert_as_printf(efv_context *context, const float *values, size_t count) {
    EFV_OWNED(efv_output) output = NULL;
    assert_ok(context, efv_output_open(context, "row", &output));
    assert_ok(context, efv_output_libsvm_entries(context, output, values, count));
    assert_ok(context, efv_output_commit(context, output));
    char *text = test_memory(context, 32 * count, 1), *at = text;
    FILE *file = fopen("row", "rb");
    text[fread(text, 1, 32 * count - 1, file)] = 0;
    fclose(file);
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0 && i + 1 < count)
            continue;
        char expected[64];
        const int length = snprintf(expected, sizeof expected, " %zu:%.9g", i + 1, values[i]);
        assert_memory_equal(at, expected, (size_t)length);
        at += length;
    }
    assert_string_equal(at, "\n");
}

static void random_floats_of_every_size_are_as_by_printf(void **state) {
    float *values = test_memory(*state, COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++) {
        const uint32_t bits = (uint32_t)efv_hash(0, i);
        memcpy(&values[i], &bits, sizeof bits);
        values[i] = isnan(values[i]) ? 0 : values[i];
    }
    assert_as_printf(*state, values, COUNT);
}

static void round_numbers_and_their_neighbours_are_as_by_printf(void **state) {
    for (int exponent = -45; exponent <= 38; exponent++) {
        const float power = (float)pow(10, exponent);
        const float values[] = {power,
                                nextafterf(power, 0),
                                nextafterf(power, INFINITY),
                                -2.5f * power,
                                ldexpf(1, exponent),
                                NAN,
                                -INFINITY,
                                0};
        assert_as_printf(*state, values, EFV_COUNT(values));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(random_floats_of_every_size_are_as_by_printf),
        FOLDER_TEST(round_numbers_and_their_neighbours_are_as_by_printf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
