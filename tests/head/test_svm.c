#include <linear.h>
#include <math.h>
#include <string.h>

#include "head/classifier/solver.h"
#include "head/fixture.h"
#include "head/folds.h"
#include "head/metrics.h"

static double objective(const dataset *data, const trained *model, size_t k) {
    double sum = 0.5 * model->biases[k] * model->biases[k];
    for (size_t j = k * data->dimension; j < (k + 1) * data->dimension; j++)
        sum += 0.5 * model->weights[j] * model->weights[j];
    for (size_t i = 0; i < data->labels.count; i++) {
        const int target = efv_target(&data->labels, i, k);
        const double loss = target ? fmax(0, 1 - target * score_of(data, model, k, i)) : 0;
        sum += model->c * loss * loss;
    }
    return sum;
}

static void stay_silent(const char *text) { (void)text; }

/* By its primal solver, which converges at any C. */
static void train_liblinear(efv_context *context, const dataset *data, size_t k, trained *result) {
    EFV_SCOPE(context);
    const size_t count = data->labels.count, dimension = data->dimension;
    struct feature_node *nodes = test_memory(context, count * (dimension + 2), sizeof *nodes);
    struct problem problem = {.n = (int)dimension + 1,
                              .y = test_memory(context, count, sizeof(double)),
                              .x = test_memory(context, count, sizeof(struct feature_node *)),
                              .bias = 1};
    for (size_t i = 0; i < count; i++) {
        if (!efv_target(&data->labels, i, k))
            continue;
        problem.y[problem.l] = efv_target(&data->labels, i, k);
        problem.x[problem.l++] = nodes;
        for (size_t j = 0; j <= dimension; j++)
            *nodes++ = (struct feature_node){(int)j + 1,
                                             j < dimension ? data->vectors[i * dimension + j] : 1};
        (nodes++)->index = -1;
    }
    set_print_string_function(stay_silent);
    struct model *model = train(
        &problem, &(struct parameter){.solver_type = L2R_L2LOSS_SVC, .eps = 1e-8, .C = result->c});
    for (size_t j = 0; j < dimension; j++)
        result->weights[k * dimension + j] = (float)(model->label[0] * model->w[j]);
    result->biases[k] = (float)(model->label[0] * model->w[dimension]);
    free_and_destroy_model(&model);
}

static void count_notice(void *user, const char *text) {
    *(size_t *)user += strstr(text, "ran out of iterations") != NULL;
}

/* With the Gram matrix and without, on every instruction set. */
static void check_against_liblinear(efv_context *context, const dataset *data, double c) {
    const size_t classes = data->labels.class_count, memories[] = {AMPLE, below_gram(data)};
    trained expected = {test_memory(context, classes * data->dimension, sizeof(float)),
                        test_memory(context, classes, sizeof(float)), .c = c};
    for (size_t k = 0; k < classes; k++)
        train_liblinear(context, data, k, &expected);
    size_t notices = 0;
    context->observer = (efv_observer){.notice = count_notice, .user = &notices};
    for (efv_isa isa = 0; isa <= efv_best_isa(); isa++)
        for (size_t m = 0; m < EFV_COUNT(memories); m++) {
            context->isa = isa;
            const trained model = fit(context, data, c, memories[m]);
            for (size_t k = 0; k < classes; k++)
                assert_close(objective(data, &model, k) / objective(data, &expected, k), 1, 5e-4);
            assert_true(largest_score_gap(data, &model, &expected) < 0.03);
        }
    context->observer = (efv_observer){0};
    assert_int_equal(notices, 0);
}

static void long_vectors_agree_with_liblinear(void **state) {
    const dataset data = make_dataset(*state, 131, 1045, 3, 0.1, 0);
    check_against_liblinear(*state, &data, 0.01);
    check_against_liblinear(*state, &data, 30);
}

static void nearly_parallel_vectors_agree_with_liblinear(void **state) {
    const dataset data = make_dataset(*state, 150, 530, 2, 0.1, 4);
    check_against_liblinear(*state, &data, 500);
}

static void short_overlapping_vectors_agree_with_liblinear(void **state) {
    const dataset data = make_dataset(*state, 401, 19, 3, 0.5, 1);
    check_against_liblinear(*state, &data, 1);
    check_against_liblinear(*state, &data, 1000);
    check_against_liblinear(*state, &data, 1e7);
}

static void ignored_labels_are_left_out(void **state) {
    dataset data = make_dataset(*state, 120, 70, 2, 0.3, 0);
    data.labels.multilabel = true;
    for (size_t i = 0; i < data.labels.count; i += 3)
        data.items[i].ignored = true;
    check_against_liblinear(*state, &data, 4);
}

/* By each solver: the Gram matrix, Newton's method and streaming. */
static void weights_agree_with_liblinear_on_repeats(void **state) {
    efv_context *context = *state;
    enum { COUNT = 300, DIMENSION = 25, CLASSES = 3, MOST_REPEATS = 6 };
    dataset data = make_dataset(context, COUNT, DIMENSION, CLASSES, 0.4, 0.5);
    dataset repeated = make_dataset(context, COUNT * MOST_REPEATS, DIMENSION, CLASSES, 0, 0);
    double weights[COUNT];
    repeated.labels.count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        const size_t repeats = efv_hash(SEED, i) % (i % CLASSES ? 3 : MOST_REPEATS + 1);
        weights[i] = (double)repeats;
        for (size_t r = 0; r < repeats; r++) {
            memcpy(repeated.vectors + repeated.labels.count * DIMENSION,
                   data.vectors + i * DIMENSION, DIMENSION * sizeof(float));
            repeated.items[repeated.labels.count++] = data.items[i];
        }
    }
    data.labels.weights = weights;
    trained expected = fit(context, &repeated, 20, AMPLE);
    for (size_t k = 0; k < CLASSES; k++)
        train_liblinear(context, &repeated, k, &expected);
    const size_t memories[] = {AMPLE, 160000, 30000};
    for (size_t m = 0; m < EFV_COUNT(memories); m++) {
        const trained model = fit(context, &data, expected.c, memories[m]);
        assert_true(largest_score_gap(&data, &model, &expected) < 0.02);
    }
    const efv_held_out held_out = fit(context, &data, NAN, AMPLE).held_out;
    for (size_t i = 0, listed = 0; i < COUNT; i++)
        if (weights[i] > 0)
            assert_int_equal(held_out.inputs[listed++], i);
}

/* The objective is smooth and convex, so it is least where its gradient is zero. */
static double least_squares_gradient(const dataset *data, const trained *model, size_t k) {
    double largest = 0;
    for (size_t j = 0; j <= data->dimension; j++) {
        const bool bias = j == data->dimension;
        double slope = bias ? model->biases[k] : model->weights[k * data->dimension + j];
        for (size_t i = 0; i < data->labels.count; i++) {
            const int target = efv_target(&data->labels, i, k);
            const double entry = bias ? 1 : data->vectors[i * data->dimension + j];
            slope += target ? 2 * model->c * (score_of(data, model, k, i) - target) * entry : 0;
        }
        largest = fmax(largest, fabs(slope));
    }
    return largest / (2 * model->c * (double)data->labels.count);
}

static void least_squares_zeroes_its_gradient(void **state) {
    efv_context *context = *state;
    dataset sets[] = {make_dataset(context, 90, 200, 3, 0.5, 0),
                      make_dataset(context, 401, 19, 3, 1, 1)};
    for (dataset *data = sets; data < sets + EFV_COUNT(sets); data++) {
        data->labels.multilabel = data->items[0].ignored = true;
        const trained hinge = fit(context, data, 5, AMPLE);
        assert_true(least_squares_gradient(data, &hinge, 0) > 2e-3);
        data->loss = EFV_LOSS_SQUARED;
        const trained models[] = {fit(context, data, NAN, AMPLE),
                                  fit(context, data, 5, below_gram(data)),
                                  fit(context, data, 1e7, AMPLE)};
        for (size_t m = 0; m < EFV_COUNT(models); m++)
            assert_close(least_squares_gradient(data, &models[m], 0), 0, 1e-3);
    }
}

static void many_vectors_agree_with_liblinear(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 6500, 9, 2, 0.5, 0);
    const trained model = fit(context, &data, NAN, AMPLE);
    trained expected = fit(context, &data, model.c, AMPLE);
    train_liblinear(context, &data, 0, &expected);
    assert_close(objective(&data, &model, 0) / objective(&data, &expected, 0), 1, 1e-4);
}

static double accuracy(efv_context *context, const dataset *data, const trained *model) {
    const size_t classes = data->labels.class_count;
    float *scores = test_memory(context, data->labels.count * classes, sizeof *scores);
    for (size_t i = 0; i < data->labels.count * classes; i++)
        scores[i] = (float)score_of(data, model, i % classes, i / classes);
    double metric;
    assert_ok(context, efv_validation_metric(context, &data->labels, scores, &metric));
    return metric;
}

static void rare_and_absent_classes_train(void **state) {
    efv_context *context = *state;
    dataset data = make_dataset(context, 30, 200, 3, 1, 0);
    data.labels.class_count = 5;
    data.items[7].class_index = 3;
    const size_t memories[] = {AMPLE, below_gram(&data)};
    for (size_t m = 0; m < EFV_COUNT(memories); m++) {
        const trained model = fit(context, &data, NAN, memories[m]);
        assert_true(accuracy(context, &data, &model) == 1);
        for (size_t i = 0; i < data.labels.count; i++)
            assert_true(score_of(&data, &model, 4, i) < -0.9);
    }
}

static void the_search_works_from_one_vector_a_class(void **state) {
    efv_context *context = *state;
    const uint32_t one_group[15] = {0};
    for (size_t count = 1; count <= EFV_COUNT(one_group); count += count < 3 ? 1 : 3) {
        dataset data = make_dataset(context, count, 50, 3, 1, 0);
        data.labels.groups = count % 2 ? one_group : NULL;
        data.labels.group_count = 1;
        const trained model = fit(context, &data, NAN, AMPLE);
        assert_true(accuracy(context, &data, &model) == 1);
    }
}

static void equal_and_zero_vectors_give_finite_scores(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 40, 8, 2, 1, 0);
    for (int value = 0; value < 2; value++) {
        for (size_t i = 0; i < 40 * data.dimension; i++)
            data.vectors[i] = (float)value;
        const trained by_gram = fit(context, &data, NAN, AMPLE);
        const trained by_stream = fit(context, &data, NAN, below_gram(&data));
        assert_close(score_of(&data, &by_gram, 0, 0), 0, 0.02);
        assert_close(score_of(&data, &by_stream, 0, 0), 0, 0.02);
    }
}

static void units_change_no_score(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 90, 600, 3, 0.2, 0.5);
    const trained expected = fit(context, &data, NAN, AMPLE);
    const float units[] = {1e-25f, 1e-12f, 1e12f, 1e25f};
    for (size_t u = 0; u < EFV_COUNT(units); u++) {
        const dataset scaled = make_dataset(context, 90, 600, 3, 0.2, 0.5);
        for (size_t i = 0; i < 90 * data.dimension; i++)
            scaled.vectors[i] *= units[u];
        const trained model = fit(context, &scaled, NAN, u % 2 ? AMPLE : below_gram(&data));
        assert_close(model.c * units[u] * units[u], expected.c, 1e-4);
        for (size_t i = 0; i < data.labels.count; i++)
            assert_close(score_of(&scaled, &model, 1, i), score_of(&data, &expected, 1, i), 0.01);
    }
}

static void outlying_vectors_spoil_no_other(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 300, 30, 3, 1.5, 0);
    const float factors[] = {1e3f, 1e6f, 1e10f, 1e-10f};
    for (size_t i = 0; i < EFV_COUNT(factors) * data.dimension; i++)
        data.vectors[i] *= factors[i / data.dimension];
    const size_t memories[] = {AMPLE, below_gram(&data)};
    for (size_t m = 0; m < EFV_COUNT(memories); m++) {
        const trained model = fit(context, &data, NAN, memories[m]);
        assert_true(accuracy(context, &data, &model) > 0.98);
    }
}

/* The classes differ only along a faint direction, which a usual C would ignore. */
static void the_search_finds_a_large_c(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 300, 12, 2, 0, 0);
    for (size_t i = 0; i < data.labels.count; i++)
        data.vectors[i * data.dimension] = i % 2 ? 0.0015f : -0.0015f;
    const trained usual = fit(context, &data, 16, AMPLE), chosen = fit(context, &data, NAN, AMPLE);
    assert_true(accuracy(context, &data, &usual) < 0.8);
    assert_true(accuracy(context, &data, &chosen) > 0.95);
    assert_true(fit(context, &data, NAN, below_gram(&data)).c == chosen.c);
}

/* Each group repeats its vectors, so folds that split groups reward learning them by heart. */
static void the_search_keeps_groups_whole(void **state) {
    efv_context *context = *state;
    enum { DISTINCT = 150, COPIES = 4, DIMENSION = 100 };
    dataset data = make_dataset(context, DISTINCT * COPIES, DIMENSION, 2, 0.2, 0);
    uint32_t groups[DISTINCT * COPIES];
    for (size_t i = 0; i < data.labels.count; i++) {
        groups[i] = i % DISTINCT;
        memmove(data.vectors + i * DIMENSION, data.vectors + groups[i] * DIMENSION,
                DIMENSION * sizeof(float));
    }
    const double mixed = fit(context, &data, NAN, AMPLE).c;
    data.labels.groups = groups;
    data.labels.group_count = DISTINCT;
    assert_true(fit(context, &data, NAN, AMPLE).c < mixed / 10);
}

/* LIBLINEAR's model of the held-out inputs that are not in `fold`. */
static trained train_without(efv_context *context, const dataset *data, const trained *model,
                             const uint32_t *folds, size_t fold) {
    const size_t classes = data->labels.class_count, dimension = data->dimension;
    dataset rest = make_dataset(context, model->held_out.count, dimension, classes, 0, 0);
    rest.labels.count = 0;
    for (size_t i = 0; i < model->held_out.count; i++)
        if (folds[i] != fold) {
            const size_t input = model->held_out.inputs[i];
            memcpy(rest.vectors + rest.labels.count * dimension, data->vectors + input * dimension,
                   dimension * sizeof(float));
            rest.items[rest.labels.count++] = data->items[input];
        }
    trained result = {test_memory(context, classes * dimension, sizeof(float)),
                      test_memory(context, classes, sizeof(float)), .c = model->c};
    for (size_t k = 0; k < classes; k++)
        train_liblinear(context, &rest, k, &result);
    return result;
}

/* The mean, since the search solves only roughly. */
static double held_out_error(efv_context *context, const dataset *data, const trained *model) {
    const efv_held_out *held_out = &model->held_out;
    const size_t classes = data->labels.class_count, fold_count = held_out->count < 600 ? 5 : 3;
    uint32_t *folds = test_memory(context, held_out->count, sizeof *folds);
    efv_labels labels;
    assert_ok(context, efv_labels_select(context, &data->labels, held_out->inputs, held_out->count,
                                         &labels));
    assert_ok(context, efv_make_folds(context, &labels, fold_count, SEED, folds));
    double sum = 0;
    for (size_t fold = 0; fold < fold_count; fold++) {
        const trained expected = train_without(context, data, model, folds, fold);
        for (size_t i = 0; i < held_out->count * classes; i++)
            if (folds[i / classes] == fold)
                sum += fabs(held_out->scores[i] -
                            score_of(data, &expected, i % classes, held_out->inputs[i / classes]));
    }
    return sum / (double)(held_out->count * classes);
}

/* The smallest memory has no room for Newton's method, or for the scores of every step. */
static void held_out_scores_are_those_of_the_chosen_c(void **state) {
    efv_context *context = *state;
    for (size_t classes = 2; classes <= 3; classes++) {
        const dataset data = make_dataset(context, 200, 40, classes, 0.4, 0);
        const size_t memories[] = {AMPLE, below_gram(&data), 20000};
        for (size_t m = 0; m < EFV_COUNT(memories); m++) {
            trained model = fit(context, &data, NAN, memories[m]);
            assert_int_equal(model.held_out.count, data.labels.count);
            assert_close(held_out_error(context, &data, &model), 0, 0.03);
            model.c /= 4;
            assert_true(held_out_error(context, &data, &model) > 0.06);
            model.c *= 16;
            assert_true(held_out_error(context, &data, &model) > 0.06);
        }
        const trained given = fit(context, &data, 1, AMPLE);
        assert_int_equal(given.held_out.count, data.labels.count);
        assert_close(held_out_error(context, &data, &given), 0, 0.03);
    }
}

static void held_out_scores_name_the_inputs_that_were_drawn(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 6500, 9, 3, 0.5, 0);
    const trained model = fit(context, &data, NAN, below_gram(&data));
    assert_int_equal(model.held_out.count, 6144);
    assert_close(held_out_error(context, &data, &model), 0, 0.03);
}

static void threads_change_no_bit(void **state) {
    efv_context *context = *state;
    const dataset sets[] = {make_dataset(context, 140, 2600, 3, 0.1, 0),
                            make_dataset(context, 1100, 20, 3, 0.5, 0)};
    for (const dataset *data = sets; data < sets + EFV_COUNT(sets); data++) {
        const size_t memories[] = {AMPLE, below_gram(data)};
        for (size_t m = 0; m < EFV_COUNT(memories); m++) {
            context->threads = 1;
            trained expected;
            assert_ok(context, try_training(context, data, NAN, 30000, memories[m], &expected));
            for (context->threads = 2; context->threads <= 5; context->threads += 3) {
                trained model;
                assert_ok(context, try_training(context, data, NAN, 30000, memories[m], &model));
                assert_same_model(data, &model, &expected);
            }
        }
    }
}

static void count_pass(void *user, const char *stage, size_t done, size_t total) {
    (void)done, (void)total;
    *(size_t *)user += strcmp(stage, EFV_TRAINING_STAGE) == 0;
}

/* Each pass of the streaming solver reports once, and so do its start and its end. */
static size_t count_passes(efv_context *context, const dataset *data, size_t store_memory,
                           trained *model) {
    size_t reports = 0;
    context->observer = (efv_observer){.progress = count_pass, .user = &reports};
    assert_ok(context, try_training(context, data, 16, store_memory, 400000, model));
    context->observer = (efv_observer){0};
    return reports - 2;
}

/* The window holds about a tenth of the vectors. */
static void streaming_from_disk_needs_fewer_passes(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 1200, 1000, 3, 0.1, 0);
    const trained exact = fit(context, &data, 16, AMPLE);
    trained model;
    const size_t in_memory = count_passes(context, &data, AMPLE, &model);
    assert_in_range(count_passes(context, &data, 250000, &model), 3, in_memory * 2 / 3);
    for (size_t k = 0; k < data.labels.class_count; k++)
        assert_close(objective(&data, &model, k) / objective(&data, &exact, k), 1, 1e-3);
    assert_true(largest_score_gap(&data, &model, &exact) < 0.03);
}

static void copies_with_two_labels_cost_few_passes(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 1200, 1000, 3, 0.1, 0);
    const size_t stores[] = {AMPLE, 250000};
    size_t passes[EFV_COUNT(stores)];
    trained model;
    for (size_t i = 0; i < EFV_COUNT(stores); i++)
        passes[i] = count_passes(context, &data, stores[i], &model);
    memcpy(data.vectors + 601 * data.dimension, data.vectors, 4 * data.dimension * sizeof(float));
    for (size_t i = 0; i < EFV_COUNT(stores); i++)
        assert_in_range(count_passes(context, &data, stores[i], &model), 3, passes[i] * 3 / 2);
}

/* The memories cut the matrix into 2, 3 and 5 groups of vectors, the last of them ragged. */
static void a_gram_matrix_on_disk_changes_no_bit(void **state) {
    efv_context *context = *state;
    if (context->device) /* The CPU multiplies all parts but the first, and rounds otherwise. */
        skip();
    const dataset data = make_dataset(context, 1101, 530, 3, 0.1, 0);
    const trained expected = fit(context, &data, NAN, AMPLE);
    const size_t memories[] = {5500000, 3200000, 1100000};
    for (size_t m = 0; m < EFV_COUNT(memories); m++) {
        trained model;
        context->threads = 1 + m;
        assert_ok(context, try_training(context, &data, NAN, 30000, memories[m], &model));
        assert_same_model(&data, &model, &expected);
    }
}

static void inputs_of_no_weight_are_left_out_of_a_drawn_search(void **state) {
    efv_context *context = *state;
    enum { LEFT_OUT = 51, KEPT = 6200 };
    dataset data = make_dataset(context, LEFT_OUT + KEPT, 5, 2, 3, 0), kept = data;
    double *weights = test_memory(context, LEFT_OUT + KEPT, sizeof *weights);
    for (size_t i = LEFT_OUT; i < LEFT_OUT + KEPT; i++)
        weights[i] = 1;
    data.labels.weights = weights;
    kept.vectors += LEFT_OUT * kept.dimension;
    kept.labels.starts += LEFT_OUT;
    kept.labels.count = KEPT;
    const trained model = fit(context, &data, NAN, below_gram(&data));
    const trained expected = fit(context, &kept, NAN, below_gram(&data));
    assert_same_model(&data, &model, &expected);
}

static void batches_of_classes_change_no_bit(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 140, 2100, 7, 0.1, 0);
    const trained whole = fit(context, &data, 8, below_gram(&data));
    const trained batched = fit(context, &data, 8, 90000);
    assert_same_model(&data, &batched, &whole);
}

static void running_out_of_iterations_is_reported(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 60, 3, 2, 0, 0);
    size_t notices = 0;
    context->observer = (efv_observer){.notice = count_notice, .user = &notices};
    fit(context, &data, 1e6, 8000); /* too little for Newton's method */
    assert_int_equal(notices, 1);
}

static void cancel_on_progress(void *user, const char *stage, size_t done, size_t total) {
    (void)stage;
    assert_true(done <= total);
    efv_context_cancel(user, true);
}

static void failures_name_their_cause(void **state) {
    efv_context *context = *state;
    const dataset data = make_dataset(context, 50, 100, 2, 1, 0);
    trained model;
    assert_fails(context, try_training(context, &data, 0, AMPLE, AMPLE, &model), EFV_ERROR_USAGE,
                 "above zero");
    assert_fails(context, try_training(context, &data, 1, AMPLE, 100, &model), EFV_ERROR_MEMORY,
                 "allow more memory");
    context->observer = (efv_observer){.progress = cancel_on_progress, .user = context};
    const size_t memories[] = {AMPLE, below_gram(&data)};
    for (size_t m = 0; m < EFV_COUNT(memories); m++) {
        assert_fails(context, try_training(context, &data, NAN, AMPLE, memories[m], &model),
                     EFV_ERROR_CANCELLED, "cancelled");
        efv_context_cancel(context, false);
    }
}

static void linear_scores_agree_with_doubles_in_any_batch(void **state) {
    efv_context *context = *state;
    enum { CLASSES = 7, COUNT = 9 };
    for (size_t dimension = 1; dimension < 3000; dimension = 3 * dimension + 4) {
        const dataset data = make_dataset(context, COUNT, dimension, 3, 1, 0);
        const trained model = {data.vectors, (float[CLASSES]){1, 2, -1}, .c = 1};
        const efv_head head = {.dimension = dimension,
                               .class_count = CLASSES,
                               .weights = model.weights,
                               .biases = model.biases};
        float together[COUNT][CLASSES], alone[CLASSES], *scores[COUNT];
        const float *vectors[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            vectors[i] = data.vectors + i * dimension;
            scores[i] = together[i];
        }
        for (efv_isa isa = 0; isa <= efv_best_isa(); isa++) {
            efv_classifier.apply(&head, isa, COUNT, vectors, scores);
            for (size_t i = 0; i < COUNT; i++) {
                efv_classifier.apply(&head, isa, 1, &vectors[i], &(float *){alone});
                assert_memory_equal(alone, together[i], sizeof alone);
                for (size_t k = 0; k < CLASSES; k++)
                    assert_close(alone[k], score_of(&data, &model, k, i), 1e-6);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(long_vectors_agree_with_liblinear),
        CONTEXT_TEST(nearly_parallel_vectors_agree_with_liblinear),
        CONTEXT_TEST(short_overlapping_vectors_agree_with_liblinear),
        CONTEXT_TEST(ignored_labels_are_left_out),
        CONTEXT_TEST(weights_agree_with_liblinear_on_repeats),
        CONTEXT_TEST(least_squares_zeroes_its_gradient),
        CONTEXT_TEST(many_vectors_agree_with_liblinear),
        CONTEXT_TEST(rare_and_absent_classes_train),
        CONTEXT_TEST(the_search_works_from_one_vector_a_class),
        CONTEXT_TEST(equal_and_zero_vectors_give_finite_scores),
        CONTEXT_TEST(units_change_no_score),
        CONTEXT_TEST(outlying_vectors_spoil_no_other),
        CONTEXT_TEST(the_search_finds_a_large_c),
        CONTEXT_TEST(the_search_keeps_groups_whole),
        CONTEXT_TEST(held_out_scores_are_those_of_the_chosen_c),
        CONTEXT_TEST(held_out_scores_name_the_inputs_that_were_drawn),
        CONTEXT_TEST(threads_change_no_bit),
        CONTEXT_TEST(streaming_from_disk_needs_fewer_passes),
        CONTEXT_TEST(copies_with_two_labels_cost_few_passes),
        CONTEXT_TEST(a_gram_matrix_on_disk_changes_no_bit),
        CONTEXT_TEST(inputs_of_no_weight_are_left_out_of_a_drawn_search),
        CONTEXT_TEST(batches_of_classes_change_no_bit),
        CONTEXT_TEST(running_out_of_iterations_is_reported),
        CONTEXT_TEST(failures_name_their_cause),
        CONTEXT_TEST(linear_scores_agree_with_doubles_in_any_batch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
