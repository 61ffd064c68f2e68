/* A weighted mean p over G groups has the variance
 *
 *     v = G / (G - 1) sum_g (sum_{i in g} weight_i residual_i)^2,
 *
 * which is that of n = p (1 - p) / v independent trials. The interval is Wilson's for those, with
 * Student's t for G - 1 degrees of freedom:
 *
 *     (p + t^2 / 2n  +-  t sqrt(p (1 - p) / n + t^2 / 4n^2)) / (1 + t^2 / n). */
#include "job/evaluate/intervals.h"

#include <math.h>

efv_status efv_spread_of_mean(efv_context *context, const efv_term *terms, size_t count,
                              size_t group_limit, efv_spread *spread) {
    EFV_SCOPE(context);
    efv_term *sums;
    EFV_SCRATCH_ZEROED(context, sums, group_limit);
    double squares = 0, input_weights = 0, group_weights = 0;
    size_t groups = 0;
    for (const efv_term *term = terms; term < terms + count; term++) {
        sums[term->group].weight += term->weight;
        sums[term->group].residual += term->weight * term->residual;
        input_weights += term->weight * term->weight;
    }
    for (const efv_term *sum = sums; sum < sums + group_limit; sum++) {
        groups += sum->weight > 0;
        squares += sum->residual * sum->residual;
        group_weights += sum->weight * sum->weight;
    }
    *spread = (efv_spread){squares * (double)groups / ((double)groups - 1), groups,
                           1 / input_weights, 1 / group_weights};
    return EFV_OK;
}

/* The 97.5% point of Student's t. Past the table, its series in 1 / degrees is good to 0.2%. */
static double student_t(size_t degrees) {
    static const double first[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    const double x = 1 / (double)degrees;
    return degrees <= EFV_COUNT(first) ? first[degrees - 1]
                                       : 1.95996 + x * (2.3723 + x * (2.8225 + x * 2.556));
}

efv_confidence efv_interval_around(double figure, const efv_spread *spread) {
    if (spread->groups < 2 || isnan(figure))
        return (efv_confidence){NAN, NAN};
    /* A figure of 0 or 1 says nothing of how alike a group's inputs fare, so assume the worst. */
    const double one_trial = figure * (1 - figure);
    const double trials = one_trial > 1e-12
                              ? fmin(one_trial / spread->variance, spread->most_trials)
                              : spread->fewest_trials;
    const double t = student_t(spread->groups - 1), pull = t * t / trials;
    const double centre = (figure + pull / 2) / (1 + pull);
    const double reach = sqrt(pull * fmax(one_trial, 0) + pull * pull / 4) / (1 + pull);
    return (efv_confidence){fmax(fmin(centre - reach, figure), 0),
                            fmin(fmax(centre + reach, figure), 1)};
}
