#include "support.h"

#include <math.h>
#include <string.h>

#include "base/device.h"

enum { SKIPPED = 77 }; /* as tests/cuda tells CTest */

int open_context(void **state) {
    *state = efv_context_new();
    const efv_status status =
        *state && getenv("EFV_TEST_DEVICE") ? efv_use_device(*state, 1) : EFV_OK;
    if (status != EFV_OK) {
        print_error("%s\n", efv_context_message(*state));
        exit(status == EFV_ERROR_UNAVAILABLE ? SKIPPED : 1);
    }
    return *state ? 0 : -1;
}

int close_context(void **state) {
    efv_context_free(*state);
    return 0;
}

void *test_memory(efv_context *context, size_t count, size_t size) {
    void *memory = efv_scratch(context, efv_product(count, size), true);
    assert_non_null(memory);
    return memory;
}

double random_normal(efv_random *random) {
    const double radius = sqrt(-2 * log(efv_random_uniform(random)));
    return radius * cos(2 * M_PI * efv_random_uniform(random));
}

void check_status(efv_context *context, efv_status status, efv_status expected, const char *words,
                  const char *file, int line) {
    if (status == expected && (!words || strstr(efv_context_message(context), words)))
        return;
    print_error("status %d, expected %d: %s\n", status, expected, efv_context_message(context));
    _fail(file, line);
}

void check_close(double value, double expected, double tolerance, const char *file, int line) {
    if (fabs(value - expected) <= tolerance * (1 + fabs(expected)))
        return;
    print_error("%.12g is not within %g of %.12g\n", value, tolerance, expected);
    _fail(file, line);
}
