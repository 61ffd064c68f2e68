/* Learning the detectors of a spot head, by ridge regression on a few places of each image. The
 * moments of a fold add to the others', so one pass serves the detectors of every fold.
 *
 * Without a mask, a class is first taken to show everywhere in its image, and in later rounds where
 * the detectors so far score highest (multiple-instance learning). */
#include <math.h>
#include <string.h>

#include "base/random.h"

#include "encoder/loops.h"
#include "head/places/spots.h"
#include "kernel/linear.h"

enum {
    MOST_FOLDS = 5,
    INPUTS_AT_ONCE = 128,
    /* The examples that one image gives: where its class shows, where none does, and where none
     * does but the detectors say so. */
    SHOWING = 12,
    EMPTY = 8,
    MISTAKEN = 2,
    EXAMPLES = SHOWING + EMPTY + MISTAKEN
};

/* Empty places weigh twice as much as those of all classes together. Those beside a mask, which may
 * show more of its class, have the first share of that, and mistaken ones add the second. */
static const double BESIDE_WEIGHT = 0.25, MISTAKEN_WEIGHT = 0.075;
static const double RIDGE = 0.3;
/* The share of an image where its class is taken to show. */
static const double SHOWING_SHARE = 0.015;

typedef struct learning {
    const efv_head_data *data;
    const efv_spots *spots;
    size_t round, fold_count, *inputs, fold_starts[MOST_FOLDS + 1];
    /* An example is a place's entries, a 1, and its target for each class, all times the root of
     * its weight. So the examples' moments hold both sides of the normal equations. */
    size_t example_length;
    double *class_weights, showing_weight, background_weight; /* of the inputs */
    const float *detectors;                                   /* that score the images being read */
} learning;

/* The places of one image that may serve as examples of one kind. */
typedef struct choice {
    size_t *places, count;
} choice;

typedef struct reading {
    const learning *l;
    const float *field;
    const uint8_t *region; /* NULL without masks */
    float *scores;         /* by the detectors so far; NULL in the first round */
    float *evidence, *sorted;
    bool *taken;
    choice chosen;
    efv_random random;
    float *next_example;
} reading;

/* Writes up to `most` of the chosen places, which share the weight. */
static void add_examples(reading *r, size_t most, size_t class_index, double weight) {
    const efv_field_shape *shape = &r->l->spots->standard.shape;
    const size_t count = EFV_MIN(most, r->chosen.count);
    const uint64_t key = efv_random_bits(&r->random);
    for (size_t i = 0; i < count; i++, r->next_example += r->l->example_length) {
        const size_t place = r->chosen.places[efv_stratified(key, i, count, r->chosen.count)];
        const float root = (float)sqrt(weight / (double)count);
        for (const efv_field_layer *l = shape->layers; l < shape->layers + shape->layer_count;
             l++) {
            const float *row = efv_cell_row(l, r->field, efv_cell_at(shape, l, place));
            for (size_t d = 0; d < l->depth; d++)
                r->next_example[l->entry + d] = root * row[d];
        }
        r->next_example[shape->depth] = root;
        /* Each detector sets its class against the empty places, which count against all. */
        for (size_t k = 0; k < r->l->spots->head.class_count; k++)
            r->next_example[shape->depth + 1 + k] = class_index == EFV_NO_CLASS ? -root
                                                    : class_index == k          ? root
                                                                                : 0;
    }
}

/* Chooses the places whose evidence is at least that of the `rank`-th, from 1, or `least`. */
static void choose_highest(reading *r, size_t rank, float least) {
    const size_t places = efv_place_count(&r->l->spots->standard.shape);
    if (rank) {
        memcpy(r->sorted, r->evidence, places * sizeof *r->sorted);
        least = efv_rank_highest(r->sorted, places, rank);
    }
    r->chosen.count = 0;
    for (size_t place = 0; place < places; place++)
        if (r->evidence[place] >= least)
            r->chosen.places[r->chosen.count++] = place;
}

static void choose_showing(reading *r, size_t class_index) {
    const efv_field_shape *shape = &r->l->spots->standard.shape;
    const size_t places = efv_place_count(shape), classes = r->l->spots->head.class_count;
    float fullest = 0;
    for (size_t place = 0; place < places; place++) {
        r->evidence[place] = !efv_place_counts(shape, r->field, place) ? NAN
                             : r->region                               ? (float)r->region[place]
                             : r->scores ? r->scores[place * classes + class_index]
                                         : 1;
        fullest = fmaxf(fullest, r->evidence[place]);
    }
    const bool inferred = !r->region && r->scores;
    choose_highest(r, inferred ? (size_t)ceil(SHOWING_SHARE * (double)places) : 0,
                   fmaxf(fullest / 2, 0.5f));
    for (size_t i = 0; i < r->chosen.count; i++)
        r->taken[r->chosen.places[i]] = true;
}

/* Chooses the empty places, or the `mistaken` ones among them that score highest. */
static void choose_empty(reading *r, size_t mistaken) {
    const efv_head *head = &r->l->spots->head;
    const efv_field_shape *shape = &r->l->spots->standard.shape;
    for (size_t place = 0; place < efv_place_count(shape); place++) {
        const bool empty = efv_place_counts(shape, r->field, place) && !r->taken[place] &&
                           !(r->region && r->region[place]);
        r->evidence[place] =
            !empty     ? NAN
            : mistaken ? efv_strongest_evidence(head, r->scores + place * head->class_count)
                       : 0;
    }
    choose_highest(r, mistaken, 0);
}

static bool shows(const learning *l, efv_label label) {
    return !label.ignored && label.class_index != l->spots->head.background;
}

static size_t count_shown(const learning *l, size_t input) {
    const efv_labels *labels = l->data->labels;
    size_t count = 0;
    for (size_t i = labels->starts[input]; i < labels->starts[input + 1]; i++)
        count += shows(l, labels->items[i]);
    return count;
}

static efv_status read_examples(efv_context *worker, size_t input, const float *field,
                                float *examples, const void *argument) {
    const learning *l = argument;
    const efv_labels *labels = l->data->labels;
    const size_t places = efv_place_count(l->data->field), shown = count_shown(l, input);
    const double weight = efv_input_weight(labels, input),
                 empty_weight = 2 * (double)(labels->class_count -
                                             (l->spots->head.background != EFV_NO_CLASS));
    reading r = {l, field, l->data->regions ? l->data->regions + input * places : NULL,
                 .random = {efv_hash(l->data->seed, input), 0}, .next_example = examples};
    if (weight == 0)
        return EFV_OK;
    EFV_SCRATCH(worker, r.evidence, places);
    EFV_SCRATCH(worker, r.sorted, places);
    EFV_SCRATCH_ZEROED(worker, r.taken, places);
    EFV_SCRATCH(worker, r.chosen.places, places);
    if (l->round) {
        EFV_SCRATCH(worker, r.scores, places * labels->class_count);
        EFV_TRY(efv_detect(worker, l->spots, l->detectors, field, r.scores));
    }
    for (size_t i = labels->starts[input], done = 0; i < labels->starts[input + 1]; i++) {
        const size_t k = labels->items[i].class_index;
        if (!shows(l, labels->items[i]))
            continue;
        choose_showing(&r, k);
        add_examples(&r, SHOWING / shown + (done++ < SHOWING % shown), k,
                     weight / l->class_weights[k]);
    }
    choose_empty(&r, 0);
    const double trust = l->background_weight == 0 ? 1 : r.region ? BESIDE_WEIGHT : 0;
    add_examples(&r, EMPTY, EFV_NO_CLASS,
                 empty_weight * weight *
                     (shown ? trust / l->showing_weight : (1 - trust) / l->background_weight));
    if (shown || !r.scores)
        return EFV_OK;
    choose_empty(&r, efv_divide_up(places, 100));
    add_examples(&r, MISTAKEN, EFV_NO_CLASS,
                 MISTAKEN_WEIGHT * empty_weight * weight / l->background_weight);
    return EFV_OK;
}

static efv_status read_peaks(efv_context *worker, size_t input, const float *field, float *peaks,
                             const void *argument) {
    (void)input;
    const learning *l = argument;
    float *places;
    EFV_SCRATCH(worker, places, efv_place_count(l->data->field) * l->spots->head.class_count);
    EFV_TRY(efv_detect(worker, l->spots, l->detectors, field, places));
    return efv_find_peaks(worker, l->spots, places, peaks);
}

static efv_status add_moments(efv_context *context, const learning *l, size_t fold,
                              double *moments) {
    EFV_SCOPE(context);
    const efv_field_reading examples = {l->data, &l->spots->standard, read_examples, l,
                                        EXAMPLES * l->example_length};
    float *values;
    EFV_SCRATCH(context, values, INPUTS_AT_ONCE * examples.result_length);
    for (size_t i = l->fold_starts[fold]; i < l->fold_starts[fold + 1]; i += INPUTS_AT_ONCE) {
        const size_t count = EFV_MIN(l->fold_starts[fold + 1] - i, (size_t)INPUTS_AT_ONCE);
        EFV_TRY(efv_read_fields(context, &examples, l->inputs + i, count, values));
        efv_rows rows = efv_rows_packed(values, EFV_ROWS_FLOAT, 0, l->example_length);
        for (const float *v = values; v < values + count * examples.result_length;
             v += l->example_length)
            if (v[l->spots->standard.shape.depth] > 0)
                memmove(values + rows.count++ * l->example_length, v, rows.stride);
        EFV_TRY(efv_accumulate_moments(context, &rows, &(efv_moment_request){0}, moments));
    }
    return EFV_OK;
}

/* Conjugate gradients, which the ridge makes quick. `matrix` has rows of `stride`, and `residual`
 * starts as the right-hand side. */
static efv_status solve(efv_context *context, const double *matrix, size_t size, size_t stride,
                        double *residual, float *solution) {
    EFV_SCOPE(context);
    double (*const dot)(const double *, const double *, size_t) =
        EFV_ISA_SELECT(context->isa, efv_encoder_loops)->dot;
    double *direction, *product, squares = dot(residual, residual, size);
    EFV_SCRATCH(context, direction, size);
    EFV_SCRATCH(context, product, size);
    memcpy(direction, residual, size * sizeof *direction);
    memset(solution, 0, size * sizeof *solution);
    const double enough = 1e-6 * squares;
    for (size_t step = 0; step < size && squares > enough; step++) {
        EFV_TRY(efv_check_cancelled(context));
        for (size_t i = 0; i < size; i++)
            product[i] = dot(matrix + i * stride, direction, size);
        const double length = squares / dot(direction, product, size), before = squares;
        for (size_t i = 0; i < size; i++) {
            solution[i] += (float)(length * direction[i]);
            residual[i] -= length * product[i];
        }
        squares = dot(residual, residual, size);
        for (size_t i = 0; i < size; i++)
            direction[i] = residual[i] + squares / before * direction[i];
    }
    return EFV_OK;
}

static size_t moments_length(const learning *l) {
    return efv_moments_length(&(efv_moment_request){0}, l->example_length);
}

/* From the moments of all folds but one; with `fold_count`, from all. */
static efv_status fit_detectors(efv_context *context, const learning *l, const double *moments,
                                size_t left_out, float *detectors) {
    EFV_SCOPE(context);
    const size_t length = l->example_length, size = efv_detector_length(l->spots);
    double *matrix;
    EFV_SCRATCH_ZEROED(context, matrix, length * length);
    for (size_t fold = 0; fold < l->fold_count; fold++)
        for (size_t i = 0; fold != left_out && i < length * length; i++)
            matrix[i] += moments[fold * moments_length(l) + length + i];
    const double total_weight = matrix[(size - 1) * (length + 1)];
    for (size_t i = 0; i < length; i++) {
        for (size_t j = 0; j < i; j++)
            matrix[i * length + j] = matrix[j * length + i];
        matrix[i * length + i] += RIDGE * total_weight;
    }
    for (size_t k = 0; k < l->spots->head.class_count; k++) {
        double *targets = matrix + (size + k) * length;
        if (k == l->spots->head.background)
            memset(targets, 0, size * sizeof *targets);
        EFV_TRY(solve(context, matrix, size, length, targets, detectors + k * size));
    }
    return EFV_OK;
}

static efv_status prepare(efv_context *context, learning *l) {
    const efv_labels *labels = l->data->labels;
    EFV_SCRATCH(context, l->inputs, labels->count);
    EFV_SCRATCH_ZEROED(context, l->class_weights, labels->class_count);
    for (size_t i = 0; i < labels->count; i++) {
        const double weight = efv_input_weight(labels, i);
        *(count_shown(l, i) ? &l->showing_weight : &l->background_weight) += weight;
        for (size_t item = labels->starts[i]; item < labels->starts[i + 1]; item++)
            l->class_weights[labels->items[item].class_index] += weight;
    }
    l->fold_count = MOST_FOLDS;
    return efv_list_by_fold(context, labels, &l->fold_count, l->data->seed, l->inputs,
                            l->fold_starts);
}

static efv_status hold_out_peaks(efv_context *context, const learning *l, size_t fold,
                                 float *peaks) {
    EFV_SCOPE(context);
    const size_t length = l->spots->head.class_count, *inputs = l->inputs + l->fold_starts[fold],
                 count = l->fold_starts[fold + 1] - l->fold_starts[fold];
    float *found;
    EFV_SCRATCH(context, found, count * length);
    EFV_TRY(efv_read_fields(
        context, &(efv_field_reading){l->data, &l->spots->standard, read_peaks, l, length}, inputs,
        count, found));
    for (size_t i = 0; i < count; i++)
        memcpy(peaks + inputs[i] * length, found + i * length, length * sizeof *peaks);
    return EFV_OK;
}

efv_status efv_learn_detectors(efv_context *context, const efv_head_data *data, efv_spots *spots,
                               float *peaks) {
    EFV_SCOPE(context);
    const size_t classes = spots->head.class_count, all = classes * efv_detector_length(spots),
                 rounds = data->regions ? 2 : 5;
    learning l = {data, spots, .example_length = efv_detector_length(spots) + classes};
    double *moments;
    float *held_out;
    EFV_TRY(prepare(context, &l));
    EFV_SCRATCH_ZEROED(context, moments, efv_product(l.fold_count, moments_length(&l)));
    EFV_SCRATCH(context, held_out, all);
    for (l.detectors = spots->detectors; l.round < rounds; l.round++) {
        efv_progress(context, "learning where classes show", l.round, rounds);
        /* Earlier rounds fade slowly, or a class that covers much would shrink to its oddest part.
         */
        for (size_t i = 0; i < l.fold_count * moments_length(&l); i++)
            moments[i] /= 2;
        for (size_t fold = 0; fold < l.fold_count; fold++)
            EFV_TRY(add_moments(context, &l, fold, moments + fold * moments_length(&l)));
        EFV_TRY(fit_detectors(context, &l, moments, l.fold_count, spots->detectors));
    }
    l.detectors = held_out;
    for (size_t fold = 0; fold < l.fold_count; fold++) {
        EFV_TRY(fit_detectors(context, &l, moments, fold, held_out));
        EFV_TRY(hold_out_peaks(context, &l, fold, peaks));
    }
    efv_progress(context, "learning where classes show", rounds, rounds);
    return EFV_OK;
}
