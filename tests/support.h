/* What every C test needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/random.h"

/* Real images that are no part of the project; tests skip without them. */
#define SHARED_DATA SOURCE_DIR "/../shared/data"

/* A test listed by CONTEXT_TEST finds a fresh context in *state. Its scratch memory lasts until
 * the test ends. It uses the first GPU if EFV_TEST_DEVICE is set, or else the CPU. */
int open_context(void **state);
int close_context(void **state);
#define CONTEXT_TEST(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

/* Zeroed scratch memory. */
void *test_memory(efv_context *context, size_t count, size_t size);
double random_normal(efv_random *random);

void check_status(efv_context *context, efv_status status, efv_status expected, const char *words,
                  const char *file, int line);
void check_close(double value, double expected, double tolerance, const char *file, int line);

#define assert_ok(context, call) check_status(context, call, EFV_OK, NULL, __FILE__, __LINE__)
/* The message must contain `words`. */
#define assert_fails(context, call, status, words)                                                 \
    check_status(context, call, status, words, __FILE__, __LINE__)
/* |value - expected| <= tolerance * (1 + |expected|) */
#define assert_close(value, expected, tolerance)                                                   \
    check_close(value, expected, tolerance, __FILE__, __LINE__)
