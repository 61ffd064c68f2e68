/* The elementary functions of base/simd.h, at the baseline's width. */
#include <math.h>

#include "base/simd.h"
#include "support.h"

static void exponentials_and_logarithms_hold_over_their_range(void **state) {
    (void)state;
    for (int hundredths = -8600; hundredths <= 8700; hundredths++) {
        const float x = (float)hundredths / 100, power = expf(x);
        assert_close(vexp(vsplat(x))[0] / exp((double)x), 1, 1e-7 * (1 + fabsf(x)));
        assert_close(vlog(vsplat(power))[LANES - 1], log((double)power), 2e-7);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponentials_and_logarithms_hold_over_their_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
