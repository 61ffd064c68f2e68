#include "head/places/spots.h"

#include <math.h>

#include "base/team.h"
#include "head/classifier/kernels.h"
#include "head/places/highest.h"
#include "head/stored.h"
#include "io/dataset/inspection.h"

enum { OWN_ARRAYS = 3, JUDGE_ARRAYS = 2, PLACES_PER_PEAK = 200 };

/* Of this many images without a class, one has a peak of that class above zero. */
enum { ABSENCES_PER_ALARM = 10 };

static void release(efv_head *head) {
    efv_spots *spots = (efv_spots *)head;
    efv_head_free(spots->judge);
    free(spots->standard.units);
    free(spots->detectors);
    free(spots->peak_units);
}

static efv_status make_room(efv_context *context, const efv_field_shape *shape,
                            const char *const *names, size_t classes, bool multilabel,
                            efv_head **made) {
    EFV_TRY(efv_head_new(context, &efv_spot_head, sizeof(efv_spots), names, classes, made));
    efv_head *head = *made;
    efv_spots *spots = (efv_spots *)head;
    head->dimension = shape->length;
    head->multilabel = multilabel;
    head->place_depth = classes;
    EFV_TRY(efv_standard_open(context, shape, true, &spots->standard, &head->arrays[0]));
    EFV_NEW(context, spots->detectors, efv_product(classes, efv_detector_length(spots)));
    EFV_NEW(context, spots->peak_units, 2 * spots->head.class_count);
    head->arrays[1] = (efv_named_array){
        "spots/detectors",
        {spots->detectors, EFV_FLOAT32, 2, .shape = {classes, efv_detector_length(spots)}}};
    head->arrays[2] = (efv_named_array){
        "spots/peak_units",
        {spots->peak_units, EFV_FLOAT32, 2, .shape = {2, spots->head.class_count}}};
    return EFV_OK;
}

static void list_judge(efv_spots *spots) {
    for (size_t i = 0; i < JUDGE_ARRAYS; i++)
        spots->head.arrays[OWN_ARRAYS + i] = spots->judge->arrays[i];
}

/* Adds what one layer says to the places. Each of its cells is scored once. */
static efv_status detect_in_layer(efv_context *context, const efv_spots *spots,
                                  const efv_field_layer *layer, const float *detectors,
                                  const float *field, float *places) {
    EFV_SCOPE(context);
    const efv_field_shape *shape = &spots->standard.shape;
    const size_t classes = spots->head.class_count, cells = efv_layer_cells(layer);
    float *weights, *scores, **outputs;
    const float **rows;
    EFV_SCRATCH(context, weights, classes * layer->depth);
    EFV_SCRATCH_ZEROED(context, scores, cells * classes);
    EFV_SCRATCH(context, rows, cells);
    EFV_SCRATCH(context, outputs, cells);
    for (size_t k = 0; k < classes; k++)
        for (size_t d = 0; d < layer->depth; d++)
            weights[k * layer->depth + d] =
                detectors[k * efv_detector_length(spots) + layer->entry + d];
    for (size_t cell = 0; cell < cells; cell++) {
        rows[cell] = efv_cell_row(layer, field, cell);
        outputs[cell] = scores + cell * classes;
    }
    EFV_ISA_SELECT(context->isa, efv_svm_kernel_table)
        ->add_scores(weights, classes, layer->depth, rows, cells, outputs);
    for (size_t place = 0; place < efv_place_count(shape); place++) {
        const float *own = outputs[efv_cell_at(shape, layer, place)];
        for (size_t k = 0; k < classes; k++)
            places[place * classes + k] += own[k];
    }
    return EFV_OK;
}

efv_status efv_detect(efv_context *context, const efv_spots *spots, const float *detectors,
                      const float *field, float *places) {
    const efv_field_shape *shape = &spots->standard.shape;
    const size_t classes = spots->head.class_count, length = efv_detector_length(spots);
    for (size_t place = 0; place < efv_place_count(shape); place++)
        for (size_t k = 0; k < classes; k++)
            places[place * classes + k] =
                efv_place_counts(shape, field, place) ? detectors[(k + 1) * length - 1] : NAN;
    for (size_t i = 0; i < shape->layer_count; i++)
        EFV_TRY(detect_in_layer(context, spots, &shape->layers[i], detectors, field, places));
    return EFV_OK;
}

efv_status efv_find_peaks(efv_context *context, const efv_spots *spots, const float *places,
                          float *peaks) {
    EFV_SCOPE(context);
    const size_t classes = spots->head.class_count, count = efv_place_count(&spots->standard.shape);
    float *scores;
    EFV_SCRATCH(context, scores, count);
    for (size_t k = 0; k < classes; k++) {
        for (size_t place = 0; place < count; place++)
            scores[place] = places[place * classes + k];
        peaks[k] = efv_mean_of_highest(scores, count, efv_divide_up(count, PLACES_PER_PEAK));
        peaks[k] = isnan(peaks[k]) ? 0 : peaks[k];
    }
    return EFV_OK;
}

static void put_in_units(const efv_spots *spots, float *peaks) {
    const size_t count = spots->head.class_count;
    for (size_t i = 0; i < count; i++)
        peaks[i] = (peaks[i] - spots->peak_units[i]) * spots->peak_units[count + i];
}

/* The class that an image has if nothing shows in it: the one with fewest masks or, without masks,
 * one whose name says that it is good, or else the commonest. */
static efv_status choose_background(efv_context *context, const efv_head_data *data,
                                    size_t *background) {
    EFV_SCOPE(context);
    const efv_labels *labels = data->labels;
    const size_t places = efv_place_count(data->field);
    double *merits;
    bool *marked;
    EFV_SCRATCH_ZEROED(context, merits, labels->class_count);
    EFV_SCRATCH_ZEROED(context, marked, labels->class_count);
    for (size_t i = 0; !labels->multilabel && i < labels->count; i++) {
        const size_t k = labels->items[labels->starts[i]].class_index;
        merits[k] += efv_is_good_class(labels->class_names[k]) ? (double)labels->count : 1;
        for (size_t place = 0; data->regions && place < places; place++)
            marked[k] |= data->regions[i * places + place] > 0;
    }
    *background = EFV_NO_CLASS;
    for (size_t k = 0; !labels->multilabel && k < labels->class_count; k++)
        if (!marked[k] && (*background == EFV_NO_CLASS || merits[k] > merits[*background]))
            *background = k;
    return EFV_OK;
}

/* Moves each detector's zero to where few images without its class reach. */
static efv_status quieten(efv_context *context, const efv_labels *labels, efv_spots *spots,
                          float *peaks) {
    EFV_SCOPE(context);
    const size_t stride = spots->head.class_count;
    float *highest;
    EFV_SCRATCH(context, highest, labels->count);
    for (size_t k = 0; k < labels->class_count; k++) {
        for (size_t i = 0; i < labels->count; i++)
            highest[i] = efv_target(labels, i, k) < 0 ? peaks[i * stride + k] : NAN;
        size_t absences = 0;
        for (size_t i = 0; i < labels->count; i++)
            absences += !isnan(highest[i]);
        const float zero = absences ? efv_rank_highest(highest, labels->count,
                                                       efv_divide_up(absences, ABSENCES_PER_ALARM))
                                    : 0;
        spots->detectors[(k + 1) * efv_detector_length(spots) - 1] -= zero;
        for (size_t i = 0; i < labels->count; i++)
            peaks[i * stride + k] -= zero;
    }
    return EFV_OK;
}

static void learn_peak_units(const float *peaks, size_t inputs, efv_spots *spots) {
    const size_t count = spots->head.class_count;
    for (size_t j = 0; j < count; j++) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < inputs; i++)
            mean += peaks[i * count + j] / (double)inputs;
        for (size_t i = 0; i < inputs; i++)
            variance += pow(peaks[i * count + j] - mean, 2) / (double)inputs;
        spots->peak_units[j] = (float)mean;
        spots->peak_units[count + j] =
            variance > 1e-12 ? (float)(1 / sqrt(variance * (double)count)) : 0;
    }
}

static efv_status learn_judge(efv_context *context, const efv_head_settings *settings,
                              const efv_head_data *data, float *peaks, efv_spots *spots) {
    const size_t inputs = data->labels->count, count = spots->head.class_count;
    EFV_OWNED(efv_store) store = NULL;
    EFV_TRY(efv_store_new(context, count, efv_team_share(context, inputs), data->memory, &store));
    learn_peak_units(peaks, inputs, spots);
    for (size_t i = 0; i < inputs; i++) {
        put_in_units(spots, peaks + i * count);
        if (efv_team_holds(context, i))
            EFV_TRY(efv_store_put(context, store, efv_team_place(context, i), peaks + i * count));
    }
    const efv_head_data of_peaks = {store, data->labels, data->memory, .seed = data->seed};
    return efv_classifier.learn(context, settings, &of_peaks, &spots->judge);
}

static efv_status learn(efv_context *context, const efv_head_settings *settings,
                        const efv_head_data *data, efv_head **head) {
    const efv_labels *labels = data->labels;
    EFV_TRY(make_room(context, data->field, labels->class_names, labels->class_count,
                      labels->multilabel, head));
    EFV_SCOPE(context);
    efv_spots *spots = (efv_spots *)*head;
    float *peaks;
    EFV_SCRATCH(context, peaks, labels->count * spots->head.class_count);
    EFV_TRY(choose_background(context, data, &(*head)->background));
    EFV_TRY(efv_standard_learn(context, data, true, &spots->standard));
    EFV_TRY(efv_learn_detectors(context, data, spots, peaks));
    EFV_TRY(quieten(context, labels, spots, peaks));
    EFV_TRY(learn_judge(context, settings, data, peaks, spots));
    list_judge(spots);
    (*head)->held_out = spots->judge->held_out;
    spots->judge->held_out = (efv_held_out){0};
    return EFV_OK;
}

static efv_status apply_to_field(efv_context *context, const efv_head *head, efv_isa isa,
                                 const float *field, float *scores, float *places) {
    EFV_SCOPE(context);
    const efv_spots *spots = (const efv_spots *)head;
    const size_t classes = head->class_count, count = efv_place_count(&spots->standard.shape);
    float *peaks;
    EFV_SCRATCH(context, peaks, spots->head.class_count);
    EFV_TRY(efv_standardise(context, &spots->standard, field, &field));
    EFV_TRY(efv_detect(context, spots, spots->detectors, field, places));
    EFV_TRY(efv_find_peaks(context, spots, places, peaks));
    put_in_units(spots, peaks);
    spots->judge->kind->apply(spots->judge, isa, 1, &(const float *){peaks}, &scores);
    /* The background has no detector. It wins where no other class is above zero. */
    for (size_t i = 0; head->background != EFV_NO_CLASS && i < count; i++)
        places[i * classes + head->background] =
            -efv_strongest_evidence(head, places + i * classes);
    return EFV_OK;
}

static size_t decide(const efv_head *head, const float *scores) {
    const efv_head *judge = ((const efv_spots *)head)->judge;
    return judge->kind->decide(judge, scores);
}

static bool describe(const efv_head *head, json_t *header) {
    const efv_head *judge = ((const efv_spots *)head)->judge;
    return judge->kind->describe(judge, header) &&
           json_object_set_new(header, "background",
                               head->background == EFV_NO_CLASS
                                   ? json_null()
                                   : json_integer((json_int_t)head->background)) == 0;
}

static efv_status restore(efv_context *context, const efv_stored_head *stored, efv_head **head) {
    efv_stored_head of_peaks = *stored;
    of_peaks.dimension = json_array_size(json_object_get(stored->header, "classes"));
    EFV_OWNED(efv_head) judge = NULL;
    EFV_TRY(efv_classifier.restore(context, &of_peaks, &judge));
    EFV_TRY(make_room(context, stored->field, (const char *const *)judge->class_names,
                      judge->class_count, judge->multilabel, head));
    efv_spots *spots = (efv_spots *)*head;
    spots->judge = EFV_TAKE(judge);
    list_judge(spots);
    const json_t *background = json_object_get(stored->header, "background");
    if (json_is_integer(background))
        (*head)->background = (size_t)json_integer_value(background);
    if (json_is_integer(background) && (*head)->background >= (*head)->class_count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's background is none of its classes");
    return efv_fill_arrays(context, stored->archive, (*head)->arrays, OWN_ARRAYS);
}

const efv_head_kind efv_spot_head = {.learn = learn,
                                     .apply_to_field = apply_to_field,
                                     .decide = decide,
                                     .describe = describe,
                                     .restore = restore,
                                     .release = release};
