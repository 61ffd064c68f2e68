/* Random variates. */
#pragma once

#include "base/random.h"

double efv_draw_normal(efv_random *random);
void efv_draw_normals(efv_random *random, size_t count, double *values);
/* The logarithm of a gamma variate of scale 1, which for a small shape would itself underflow. */
double efv_draw_log_gamma(efv_random *random, double shape);
double efv_draw_poisson(efv_random *random, double rate);
/* An index in proportion to its weight, given the running sums of the weights. */
size_t efv_draw_index(efv_random *random, const double *cumulative, size_t count);
