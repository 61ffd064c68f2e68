/* What an image's score rests on, as a map: the contributions of its patches, or its places. */
#include "head/metrics.h"
#include "head/places/novelty.h"
#include "job/classes.h"
#include "job/map/map.h"
#include "job/map/scores.h"
#include "job/map/summary.h"
#include "job/result.h"
#include "model/places.h"

enum {
    LONGER_SIDE = 128, /* of the grid */
    SMOOTHINGS = 50    /* which make a Gaussian whose deviation is 5 places */
};

/* The places [ends[0], ends[1]) that a patch covers along one axis: always at least one. */
static void cover(double centre, double side, size_t pixels, size_t places, size_t ends[2]) {
    const double scale = (double)places / (double)pixels;
    const double first = fmin(fmax(round(scale * (centre - side / 2)), 0), (double)places - 1);
    ends[0] = (size_t)first;
    ends[1] = (size_t)fmin(fmax(round(scale * (centre + side / 2)), first + 1), (double)places);
}

/* Spreads each contribution evenly over its patch. Only the four corners are marked, with
 * alternating signs, and one running sum over the whole grid then fills every rectangle. For that,
 * `values` has a row and a column to spare. */
static void spread(const efv_result *explanation, const efv_image_map *map, double *values) {
    const efv_array *contributions = efv_result_array(explanation, "contributions");
    const efv_patch *patches = efv_result_array(explanation, "positions")->data;
    const size_t stride = map->columns + 1;
    const double whole = 0.99 * sqrt((double)map->width * (double)map->height);
    for (size_t i = 0; i < contributions->shape[0]; i++) {
        const double side = patches[i].size < whole ? patches[i].size : INFINITY;
        size_t x[2], y[2];
        cover(patches[i].x, side, map->width, map->columns, x);
        cover(patches[i].y, side, map->height, map->rows, y);
        const double density =
            ((const double *)contributions->data)[i] / (double)((x[1] - x[0]) * (y[1] - y[0]));
        for (size_t corner = 0; corner < 4; corner++)
            values[y[corner / 2] * stride + x[corner % 2]] +=
                corner == 0 || corner == 3 ? density : -density;
    }
    for (size_t y = 0; y < map->rows; y++) {
        double *row = values + y * stride, sum = 0;
        for (size_t x = 0; x < map->columns; x++) {
            sum += row[x];
            row[x] = sum + (y ? (row - stride)[x] : 0);
        }
    }
}

/* Neighbours even out a quarter of their difference, which keeps the sum. */
static void smooth_line(double *line, size_t count, size_t step) {
    double inflow = 0;
    for (size_t i = 0; i < count; i++) {
        const double outflow = i + 1 < count ? (line[i * step] - line[(i + 1) * step]) / 4 : 0;
        line[i * step] += inflow - outflow;
        inflow = outflow;
    }
}

static efv_status map_contributions(efv_context *context, const efv_result *explanation,
                                    efv_image_map *map) {
    EFV_SCOPE(context);
    const double *size = efv_result_array(explanation, "size")->data;
    const double scale = LONGER_SIDE / fmax(size[0], size[1]);
    map->kind = EFV_MAP_EVIDENCE;
    map->width = map->window_width = (size_t)size[0];
    map->height = map->window_height = (size_t)size[1];
    map->columns = (size_t)ceil(scale * size[0] - 1e-9);
    map->rows = (size_t)ceil(scale * size[1] - 1e-9);
    map->depth = 1;
    map->data_area = size[0] * size[1];
    map->class_index = (size_t) * (const int64_t *)efv_result_array(explanation, "class")->data;
    map->score = (float)*(const double *)efv_result_array(explanation, "score")->data;
    map->probability = (float)*(const double *)efv_result_array(explanation, "probability")->data;

    const size_t stride = map->columns + 1, places = map->rows * map->columns;
    double *values;
    float *scores;
    EFV_SCRATCH_ZEROED(context, values, (map->rows + 1) * stride);
    spread(explanation, map, values);
    for (size_t i = 0; i < SMOOTHINGS; i++) {
        for (size_t y = 0; y < map->rows; y++)
            smooth_line(values + y * stride, map->columns, 1);
        for (size_t x = 0; x < map->columns; x++)
            smooth_line(values + x, map->rows, stride);
    }
    EFV_NEW_RAW(context, scores, places);
    for (size_t i = 0; i < places; i++)
        scores[i] = (float)(values[i / map->columns * stride + i % map->columns] * (double)places);
    map->scores = scores;
    return EFV_OK;
}

static efv_status map_places(efv_context *context, const efv_model *model, const efv_input *input,
                             size_t class_index, efv_image_map *map) {
    EFV_SCOPE(context);
    const size_t classes = model->head->class_count;
    float *scores;
    EFV_TRY(efv_check_class(context, model, class_index));
    EFV_TRY(efv_score_one_frame(context, model, input, map, &scores));
    const bool anomaly = map->kind == EFV_MAP_ANOMALY;
    map->class_index =
        anomaly || class_index == EFV_BEST_CLASS ? efv_best_class(scores, classes) : class_index;
    map->score = scores[anomaly ? EFV_ANOMALOUS : map->class_index];
    if (efv_model_is_calibrated(model)) {
        EFV_TRY(efv_probabilities(context, model, scores, 1, scores));
        map->probability = scores[map->class_index];
    }
    return efv_summarise_map(context, model, NULL, map);
}

efv_status efv_map_evidence(efv_context *context, const efv_model *model, const efv_input *input,
                            size_t class_index, efv_result **explanation, efv_image_map **map) {
    EFV_OWNED(efv_image_map) made = NULL;
    EFV_OWNED(efv_result) parts = NULL;
    EFV_TRY(efv_image_map_new(context, model, input, &made));
    if (efv_model_scores_places(model)) {
        EFV_TRY(map_places(context, model, input, class_index, made));
    } else {
        EFV_TRY(efv_explain(context, model, input, class_index, &parts));
        EFV_TRY(map_contributions(context, parts, made));
    }
    if (explanation)
        *explanation = EFV_TAKE(parts);
    *map = EFV_TAKE(made);
    return EFV_OK;
}
