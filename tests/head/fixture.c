#include "head/fixture.h"

#include <math.h>
#include <string.h>

#include "base/team.h"
#include "vectors/gram_file.h"

efv_labels make_labels(efv_context *context, size_t count, size_t classes, efv_label **items) {
    size_t *starts = test_memory(context, count + 1, sizeof *starts);
    *items = test_memory(context, count, sizeof **items);
    for (size_t i = 0; i < count; i++) {
        starts[i + 1] = i + 1;
        (*items)[i].class_index = (uint32_t)(i % classes);
    }
    return (efv_labels){.count = count, .class_count = classes, .starts = starts, .items = *items};
}

dataset make_dataset(efv_context *context, size_t count, size_t dimension, size_t classes,
                     double signal, double offset) {
    dataset data = {.dimension = dimension,
                    .vectors = test_memory(context, count * dimension, sizeof(float))};
    data.labels = make_labels(context, count, classes, &data.items);
    efv_random noise = {.key = classes};
    for (size_t i = 0; i < count; i++) {
        efv_random centre = {.key = i % classes};
        float *vector = data.vectors + i * dimension;
        double square = 0;
        for (size_t j = 0; j < dimension; j++) {
            vector[j] = (float)(offset + signal * (2 * efv_random_uniform(&centre) - 1) +
                                2 * efv_random_uniform(&noise) - 1);
            square += (double)vector[j] * vector[j];
        }
        for (size_t j = 0; j < dimension; j++)
            vector[j] /= (float)sqrt(square);
    }
    return data;
}

efv_status try_training(efv_context *context, const dataset *data, double c, size_t store_memory,
                        size_t memory, trained *model) {
    const size_t local_count = efv_team_share(context, data->labels.count);
    EFV_OWNED(efv_store) store = NULL;
    EFV_SCRATCH(context, model->weights, data->labels.class_count * data->dimension);
    EFV_SCRATCH(context, model->biases, data->labels.class_count);
    EFV_TRY(efv_store_new(context, data->dimension, local_count, store_memory, &store));
    for (size_t row = 0; row < local_count; row++)
        EFV_TRY(efv_store_put(context, store, row,
                              data->vectors + efv_team_item(context, row) * data->dimension));
    efv_head head = {.weights = model->weights, .biases = model->biases};
    const efv_status status = efv_svm_train(
        context, &(efv_head_settings){.c = c, .loss = data->loss},
        &(efv_head_data){store, &data->labels, memory, .seed = SEED}, &head, &model->c);
    EFV_FREED size_t *inputs = head.held_out.inputs;
    EFV_FREED float *scores = head.held_out.scores;
    efv_held_out *copy = &model->held_out;
    copy->count = head.held_out.count;
    EFV_SCRATCH(context, copy->inputs, copy->count);
    EFV_SCRATCH(context, copy->scores, copy->count * data->labels.class_count);
    if (copy->count) {
        memcpy(copy->inputs, inputs, copy->count * sizeof *inputs);
        memcpy(copy->scores, scores, copy->count * data->labels.class_count * sizeof *scores);
    }
    return status;
}

trained fit(efv_context *context, const dataset *data, double c, size_t memory) {
    trained model = {0};
    assert_ok(context, try_training(context, data, c, AMPLE, memory, &model));
    return model;
}

size_t below_gram(const dataset *data) { return efv_gram_least_memory(data->labels.count); }

double score_of(const dataset *data, const trained *model, size_t class_index, size_t input) {
    double score = model->biases[class_index];
    for (size_t j = 0; j < data->dimension; j++)
        score += (double)model->weights[class_index * data->dimension + j] *
                 data->vectors[input * data->dimension + j];
    return score;
}

double largest_score_gap(const dataset *data, const trained *a, const trained *b) {
    double largest = 0;
    for (size_t k = 0; k < data->labels.class_count; k++)
        for (size_t i = 0; i < data->labels.count; i++) {
            const double gap = fabs(score_of(data, a, k, i) - score_of(data, b, k, i));
            largest = isnan(gap) ? INFINITY : fmax(largest, gap);
        }
    return largest;
}

void assert_same_model(const dataset *data, const trained *a, const trained *b) {
    const size_t classes = data->labels.class_count;
    assert_true(a->c == b->c);
    assert_memory_equal(a->weights, b->weights, classes * data->dimension * sizeof(float));
    assert_memory_equal(a->biases, b->biases, classes * sizeof(float));
    assert_int_equal(a->held_out.count, b->held_out.count);
    assert_memory_equal(a->held_out.scores, b->held_out.scores,
                        a->held_out.count * classes * sizeof(float));
}
