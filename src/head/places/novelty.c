#include "head/places/novelty.h"

#include <math.h>

#include "base/array.h"
#include "head/places/highest.h"
#include "head/stored.h"

enum { PLACES_PER_PEAK = 100, FIRST_CENTRES = 2 };
static const double DEFAULT_RATE = 0.01;

static void release(efv_head *head) {
    efv_novelty *novelty = (efv_novelty *)head;
    for (size_t i = 0; i < EFV_MAX_CHANNELS; i++)
        efv_centres_close(&novelty->centres[i]);
    free(novelty->standard.units);
    free(novelty->usual);
}

static efv_status make_room(efv_context *context, const efv_field_shape *shape, efv_head **head) {
    EFV_TRY(efv_head_new(context, &efv_novelty_head, sizeof(efv_novelty), efv_anomaly_classes, 2,
                         head));
    efv_novelty *novelty = (efv_novelty *)*head;
    (*head)->dimension = shape->length;
    (*head)->place_depth = 1;
    EFV_TRY(efv_standard_open(context, shape, false, &novelty->standard, &(*head)->arrays[0]));
    for (size_t i = 0; i < shape->layer_count; i++)
        novelty->cell_count += efv_layer_cells(&shape->layers[i]);
    EFV_NEW(context, novelty->usual, 2 * novelty->cell_count);
    (*head)->arrays[1] = (efv_named_array){
        "novelty/usual", {novelty->usual, EFV_FLOAT32, 2, .shape = {2, novelty->cell_count}}};
    return EFV_OK;
}

static const char *centres_name(size_t layer) {
#define NAME(n) "novelty/centres" #n
    static const char *const names[EFV_MAX_CHANNELS] = {
        NAME(0), NAME(1), NAME(2),  NAME(3),  NAME(4),  NAME(5),  NAME(6),  NAME(7),
        NAME(8), NAME(9), NAME(10), NAME(11), NAME(12), NAME(13), NAME(14), NAME(15)};
    return names[layer];
}

static const efv_named_array *list_centres(efv_novelty *novelty, size_t layer) {
    const efv_centres *centres = &novelty->centres[layer];
    efv_named_array *array = &novelty->head.arrays[FIRST_CENTRES + layer];
    *array = (efv_named_array){
        centres_name(layer),
        {centres->values, EFV_FLOAT32, 2, .shape = {centres->count, centres->depth}}};
    return array;
}

static efv_status learn(efv_context *context, const efv_head_settings *settings,
                        const efv_head_data *data, efv_head **head) {
    EFV_TRY(make_room(context, data->field, head));
    efv_novelty *novelty = (efv_novelty *)*head;
    novelty->rate = isnan(settings->reject) ? DEFAULT_RATE : settings->reject;
    EFV_TRY(efv_novelty_learn(context, data, novelty));
    for (size_t i = 0; i < data->field->layer_count; i++)
        list_centres(novelty, i);
    return EFV_OK;
}

efv_status efv_measure_layer(efv_context *context, const efv_centres *centres,
                             const efv_field_layer *layer, const float *field, float *distances) {
    const efv_rows rows = efv_rows_packed(efv_cell_row(layer, field, 0), EFV_ROWS_FLOAT,
                                          efv_layer_cells(layer), layer->depth);
    EFV_TRY(efv_centres_measure(context, centres, &rows, distances));
    for (size_t cell = 0; cell < rows.count; cell++)
        distances[cell] = efv_cell_counts(layer, field, cell) ? distances[cell] : NAN;
    return EFV_OK;
}

static float score_place(const efv_field_shape *shape, const float *excesses, size_t place) {
    const size_t row = place / shape->columns;
    const double x = ((double)(place % shape->columns) + 0.5) / (double)shape->columns,
                 y = ((double)row + 0.5) / (double)shape->rows;
    double sum = 0, shares = 0;
    for (size_t i = 0; i < shape->layer_count; i++) {
        const efv_field_layer *layer = &shape->layers[i];
        if (i == shape->finest && isnan(excesses[place]))
            return NAN;
        const float excess =
            efv_interpolate(&(efv_grid_values){layer->rows, layer->columns, excesses}, x, y);
        sum += isnan(excess) ? 0 : layer->share * excess;
        shares += isnan(excess) ? 0 : layer->share;
        excesses += efv_layer_cells(layer);
    }
    return (float)(sum / shares);
}

efv_status efv_score_distances(efv_context *context, const efv_novelty *novelty, float *distances,
                               float *places, float *score) {
    EFV_SCOPE(context);
    const efv_field_shape *shape = &novelty->standard.shape;
    const size_t count = efv_place_count(shape);
    const float *usual = novelty->usual;
    float *sorted;
    EFV_SCRATCH(context, sorted, count);
    for (size_t i = 0; i < novelty->cell_count; i++)
        distances[i] = (distances[i] - usual[i]) / usual[novelty->cell_count + i];
    for (size_t i = 0; i < count; i++)
        sorted[i] = places[i] = score_place(shape, distances, i) / (float)novelty->threshold;
    *score = efv_mean_of_highest(sorted, count, efv_divide_up(count, PLACES_PER_PEAK));
    for (size_t i = 0; i < count; i++)
        places[i] = places[i] > *score ? *score : places[i];
    return EFV_OK;
}

static efv_status apply_to_field(efv_context *context, const efv_head *head, efv_isa isa,
                                 const float *field, float *scores, float *places) {
    (void)isa;
    EFV_SCOPE(context);
    const efv_novelty *novelty = (const efv_novelty *)head;
    const efv_field_shape *shape = &novelty->standard.shape;
    float *distances;
    EFV_SCRATCH(context, distances, novelty->cell_count);
    EFV_TRY(efv_standardise(context, &novelty->standard, field, &field));
    for (size_t i = 0, first = 0; i < shape->layer_count;
         first += efv_layer_cells(&shape->layers[i++]))
        EFV_TRY(efv_measure_layer(context, &novelty->centres[i], &shape->layers[i], field,
                                  distances + first));
    EFV_TRY(efv_score_distances(context, novelty, distances, places, &scores[EFV_ANOMALOUS]));
    scores[EFV_GOOD] = 1;
    return EFV_OK;
}

static size_t decide(const efv_head *head, const float *scores) {
    (void)head, (void)scores;
    return 1;
}

static bool describe(const efv_head *head, json_t *header) {
    const efv_novelty *novelty = (const efv_novelty *)head;
    return json_object_set_new(
               header, "novelty",
               json_pack("{sf sf}", "threshold", novelty->threshold, "rate", novelty->rate)) == 0;
}

static efv_status restore_centres(efv_context *context, const efv_archive *archive, size_t layer,
                                  efv_novelty *novelty) {
    const efv_array *stored = efv_find_array(archive->arrays, archive->count, centres_name(layer));
    const size_t depth = novelty->standard.shape.layers[layer].depth,
                 count = stored ? efv_array_count(stored) / depth : 0;
    if (count < 1 || count > EFV_MAX_COMPONENTS)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model has no sound %s", centres_name(layer));
    EFV_TRY(efv_centres_open(context, count, depth, &novelty->centres[layer]));
    EFV_TRY(efv_fill_arrays(context, archive, list_centres(novelty, layer), 1));
    return efv_centres_prepare(context, &novelty->centres[layer]);
}

static efv_status restore(efv_context *context, const efv_stored_head *stored, efv_head **head) {
    EFV_TRY(make_room(context, stored->field, head));
    efv_novelty *novelty = (efv_novelty *)*head;
    EFV_TRY(efv_fill_arrays(context, stored->archive, (*head)->arrays, FIRST_CENTRES));
    bool sound = json_unpack(json_object_get(stored->header, "novelty"), "{sF sF}", "threshold",
                             &novelty->threshold, "rate", &novelty->rate) == 0 &&
                 novelty->threshold > 0;
    for (size_t i = 0; i < novelty->cell_count; i++)
        sound &= novelty->usual[novelty->cell_count + i] > 0;
    if (!sound)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's threshold is impossible");
    for (size_t i = 0; i < stored->field->layer_count; i++)
        EFV_TRY(restore_centres(context, stored->archive, i, novelty));
    return EFV_OK;
}

const efv_head_kind efv_novelty_head = {.learn = learn,
                                        .apply_to_field = apply_to_field,
                                        .decide = decide,
                                        .describe = describe,
                                        .restore = restore,
                                        .release = release};
