#include "head/places/examples.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "head/places/highest.h"

/* Empty places weigh twice as much as those of all classes together. Those beside a mask, which may
 * show more of its class, have the first share of that, and mistaken ones add the second. */
static const double BESIDE_WEIGHT = 0.25, MISTAKEN_WEIGHT = 0.075;
/* The share of an image where its class is taken to show. */
static const double SHOWING_SHARE = 0.015;

/* The places of one image that may serve as examples of one kind. */
typedef struct choice {
    size_t *places, count;
} choice;

typedef struct reading {
    const efv_examples *job;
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
    const efv_field_shape *shape = &r->job->spots->standard.shape;
    const size_t count = EFV_MIN(most, r->chosen.count);
    const uint64_t key = efv_random_bits(&r->random);
    for (size_t i = 0; i < count; i++, r->next_example += r->job->length) {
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
        for (size_t k = 0; k < r->job->spots->head.class_count; k++)
            r->next_example[shape->depth + 1 + k] = class_index == EFV_NO_CLASS ? -root
                                                    : class_index == k          ? root
                                                                                : 0;
    }
}

/* Chooses the places whose evidence is at least that of the `rank`-th, from 1, or `least`. */
static void choose_highest(reading *r, size_t rank, float least) {
    const size_t places = efv_place_count(&r->job->spots->standard.shape);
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
    const efv_field_shape *shape = &r->job->spots->standard.shape;
    const size_t places = efv_place_count(shape), classes = r->job->spots->head.class_count;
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
    const efv_head *head = &r->job->spots->head;
    const efv_field_shape *shape = &r->job->spots->standard.shape;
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

static bool shows(const efv_examples *job, efv_label label) {
    return !label.ignored && label.class_index != job->spots->head.background;
}

static size_t count_shown(const efv_examples *job, size_t input) {
    const efv_labels *labels = job->data->labels;
    size_t count = 0;
    for (size_t i = labels->starts[input]; i < labels->starts[input + 1]; i++)
        count += shows(job, labels->items[i]);
    return count;
}

efv_status efv_read_examples(efv_context *worker, size_t input, const float *field, float *examples,
                             const void *argument) {
    const efv_examples *job = argument;
    const efv_labels *labels = job->data->labels;
    const size_t places = efv_place_count(job->data->field), shown = count_shown(job, input);
    const double weight = efv_input_weight(labels, input),
                 empty_weight = 2 * (double)(labels->class_count -
                                             (job->spots->head.background != EFV_NO_CLASS));
    reading r = {job, field, job->data->regions ? job->data->regions + input * places : NULL,
                 .random = {efv_hash(job->data->seed, input), 0}, .next_example = examples};
    if (weight == 0)
        return EFV_OK;
    EFV_SCRATCH(worker, r.evidence, places);
    EFV_SCRATCH(worker, r.sorted, places);
    EFV_SCRATCH_ZEROED(worker, r.taken, places);
    EFV_SCRATCH(worker, r.chosen.places, places);
    if (job->detectors) {
        EFV_SCRATCH(worker, r.scores, places * labels->class_count);
        EFV_TRY(efv_detect(worker, job->spots, job->detectors, field, r.scores));
    }
    for (size_t i = labels->starts[input], done = 0; i < labels->starts[input + 1]; i++) {
        const size_t k = labels->items[i].class_index;
        if (!shows(job, labels->items[i]))
            continue;
        choose_showing(&r, k);
        add_examples(&r, EFV_SHOWING / shown + (done++ < EFV_SHOWING % shown), k,
                     weight / job->class_weights[k]);
    }
    choose_empty(&r, 0);
    const double trust = job->background_weight == 0 ? 1 : r.region ? BESIDE_WEIGHT : 0;
    add_examples(&r, EFV_EMPTY, EFV_NO_CLASS,
                 empty_weight * weight *
                     (shown ? trust / job->showing_weight : (1 - trust) / job->background_weight));
    if (shown || !r.scores)
        return EFV_OK;
    choose_empty(&r, efv_divide_up(places, 100));
    add_examples(&r, EFV_MISTAKEN, EFV_NO_CLASS,
                 MISTAKEN_WEIGHT * empty_weight * weight / job->background_weight);
    return EFV_OK;
}

efv_status efv_examples_begin(efv_context *context, const efv_head_data *data,
                              const efv_spots *spots, efv_examples *examples) {
    const efv_labels *labels = data->labels;
    *examples =
        (efv_examples){data, spots, .length = efv_detector_length(spots) + labels->class_count};
    EFV_SCRATCH_ZEROED(context, examples->class_weights, labels->class_count);
    for (size_t i = 0; i < labels->count; i++) {
        const double weight = efv_input_weight(labels, i);
        *(count_shown(examples, i) ? &examples->showing_weight : &examples->background_weight) +=
            weight;
        for (size_t item = labels->starts[i]; item < labels->starts[i + 1]; item++)
            examples->class_weights[labels->items[item].class_index] += weight;
    }
    return EFV_OK;
}
