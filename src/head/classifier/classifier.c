/* The classifier as a head: one linear SVM for each class. */
#include <string.h>

#include "base/array.h"
#include "head/classifier/kernels.h"
#include "head/classifier/svm.h"
#include "head/stored.h"

typedef struct classifier {
    efv_head head;
    double c;
    size_t least_labels; /* that it answers, even if no score is above zero */
} classifier;

static efv_status make_room(efv_context *context, const char *const *names, size_t classes,
                            bool multilabel, size_t dimension, efv_head **made) {
    EFV_TRY(efv_head_new(context, &efv_classifier, sizeof(classifier), names, classes, made));
    efv_head *head = *made;
    head->dimension = dimension;
    head->multilabel = multilabel;
    ((classifier *)head)->least_labels = !multilabel;
    EFV_NEW_RAW(context, head->weights, efv_product(classes, dimension));
    EFV_NEW_RAW(context, head->biases, classes);
    head->arrays[0] = (efv_named_array){
        "classifier/weights", {head->weights, EFV_FLOAT32, 2, .shape = {classes, dimension}}};
    head->arrays[1] =
        (efv_named_array){"classifier/biases", {head->biases, EFV_FLOAT32, 1, .shape = {classes}}};
    return EFV_OK;
}

static efv_status learn(efv_context *context, const efv_head_settings *settings,
                        const efv_head_data *data, efv_head **head) {
    const efv_labels *labels = data->labels;
    EFV_TRY(make_room(context, labels->class_names, labels->class_count, labels->multilabel,
                      data->store->layout.dimension, head));
    return efv_svm_train(context, settings, data, *head, &((classifier *)*head)->c);
}

static void apply(const efv_head *head, efv_isa isa, size_t count, const float *const *vectors,
                  float *const *scores) {
    for (size_t i = 0; i < count; i++)
        memcpy(scores[i], head->biases, head->class_count * sizeof *head->biases);
    EFV_ISA_SELECT(isa, efv_svm_kernel_table)
        ->add_scores(head->weights, head->class_count, head->dimension, vectors, count, scores);
}

static size_t decide(const efv_head *head, const float *scores) {
    size_t positive = 0;
    for (size_t i = 0; head->multilabel && i < head->class_count; i++)
        positive += scores[i] > 0;
    return EFV_MAX(positive, ((const classifier *)head)->least_labels);
}

static bool describe(const efv_head *head, json_t *header) {
    const classifier *own = (const classifier *)head;
    return json_object_set_new(header, "c", efv_json_number(own->c)) == 0 &&
           (!head->chosen ||
            json_object_set_new(header, "chosen", json_deep_copy(head->chosen)) == 0) &&
           json_object_set_new(header, "least_labels",
                               json_integer((json_int_t)own->least_labels)) == 0;
}

static efv_status restore(efv_context *context, const efv_stored_head *stored, efv_head **head) {
    EFV_SCOPE(context);
    const json_t *header = stored->header;
    const efv_archive *archive = stored->archive;
    const size_t dimension = stored->dimension;
    const json_t *classes = json_object_get(header, "classes");
    const size_t count = json_array_size(classes);

    const efv_array *weights =
        efv_find_array(archive->arrays, archive->count, "classifier/weights");
    if (!weights || efv_array_count(weights) != efv_product(count, dimension))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the model's classifier does not match its classes and vocabulary");
    const char **names;
    EFV_SCRATCH(context, names, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = json_string_value(json_array_get(classes, i));
        if (!names[i])
            return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's class names are not all text");
    }
    EFV_TRY(make_room(context, names, count, json_is_true(json_object_get(header, "multilabel")),
                      dimension, head));
    EFV_TRY(efv_take_floats(context, archive, &(*head)->arrays[0], &(*head)->weights));
    EFV_TRY(efv_fill_arrays(context, archive, &(*head)->arrays[1], 1));
    ((classifier *)*head)->c = json_number_value(json_object_get(header, "c"));
    (*head)->chosen = json_incref(json_object_get(header, "chosen"));
    ((classifier *)*head)->least_labels |=
        json_integer_value(json_object_get(header, "least_labels")) == 1;

    return EFV_OK;
}

const efv_head_kind efv_classifier = {
    .learn = learn, .apply = apply, .decide = decide, .describe = describe, .restore = restore};
