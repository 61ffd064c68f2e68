/* How rare a value is among those of held-out inputs. */
#pragma once

#include <stddef.h>

/* How many of the highest of `count` values an exponential tail is fitted to. */
size_t efv_tail_count(size_t count);

/* The share of inputs whose value is at least as high, from one or more values in rising order.
 * The i-th highest of n has the share i / (n + 1), so a new input like them falls below a share r
 * with a probability of about r. Past the highest, the share decays exponentially at the rate of
 * the top tenth, which gives a meaning to an r below 1 / n too. NaN has a share of 0. */
double efv_tail_share(const float *sorted, size_t count, double value);
