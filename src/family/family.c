#include "family/family.h"

const efv_family *efv_family_at(size_t index) {
    static const efv_family *const families[] = {&efv_gaussian, &efv_bernoulli, &efv_exponential,
                                                 &efv_poisson,  &efv_dirichlet, &efv_wishart};
    return index < EFV_COUNT(families) ? families[index] : NULL;
}

size_t efv_family_number(const efv_family *family) {
    size_t number = 0;
    while (efv_family_at(number) != family)
        number++;
    return number;
}

size_t efv_family_taking(bool matrices, bool bits) {
    for (size_t number = 0;; number++) {
        const efv_family *family = efv_family_at(number);
        if (matrices ? family->matrix : bits ? family->binary : family->real)
            return number;
    }
}

unsigned efv_family_traits(const char *name) {
    const efv_family *family;
    for (size_t i = 0; (family = efv_family_at(i)); i++)
        if (strcmp(family->name, name) == 0)
            return (family->real ? EFV_FAMILY_REAL : 0) |
                   (family->matrix ? EFV_FAMILY_MATRICES : 0) |
                   (family->range.lowest >= 0 ? EFV_FAMILY_NON_NEGATIVE : 0);
    return 0;
}

double efv_log_gamma(double x) {
    int sign; /* plain lgamma writes this to a global */
    return lgamma_r(x, &sign);
}

bool efv_tighten_mean(efv_hyper *hyper, size_t components, const double *weights, const double *t,
                      size_t column, double lowest) {
    const double before = hyper->spread[column];
    for (size_t k = 0; k < components; k++) {
        const double mean = t[k * hyper->q + column] / hyper->scale[column] + hyper->centre[column];
        if (weights[k] > 0)
            hyper->spread[column] = fmin(hyper->spread[column], fmax(100 * mean, lowest));
    }
    return hyper->spread[column] < before;
}

void efv_standardising_lift(efv_hyper *hyper) {
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double origin = hyper->origin[d], deviation = sqrt(hyper->spread[d]);
        /* Float32 rows are centred in float32, so a centre that it can hold is better. */
        const double rounded = fabs(origin) < FLT_MAX ? (float)origin : origin;
        hyper->centre[d] = fabs(rounded - origin) < deviation / 16 ? rounded : origin;
        hyper->scale[d] = efv_unit_scale(deviation);
    }
}
