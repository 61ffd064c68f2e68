/* One-vs-all linear SVMs. Each class minimises LIBLINEAR's default objective,
 *
 *     (|w|^2 + (b / B)^2) / 2 + C sum_i s_i max(0, 1 - y_i (w . x_i + b))^2,
 *
 * where s_i is the input's weight, and the bias feature B is the median norm of the vectors: 1 if
 * they are normalised. The least-squares SVM is the same without the max. */
#pragma once

#include "head/head.h"

/* Collective. Fills the weights and biases for which `head` has room, and gives the C used. It
 * also allocates the head's held-out scores, which are those of that C, and sets `chosen`. */
efv_status efv_svm_train(efv_context *context, const efv_head_settings *settings,
                         const efv_head_data *data, efv_head *head, double *c);
