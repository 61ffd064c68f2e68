#include "job/map/summary.h"

#include "head/metrics.h"
#include "head/places/novelty.h"

static efv_box box_of(const efv_image_map *map, size_t place) {
    const size_t row = place / map->columns, column = place % map->columns;
    return (efv_box){(float)efv_place_start(column, map->columns, map->width),
                     (float)efv_place_start(row, map->rows, map->height),
                     (float)efv_place_start(column + 1, map->columns, map->width),
                     (float)efv_place_start(row + 1, map->rows, map->height)};
}

static double area_of(efv_box box) {
    return (double)(box.right - box.left) * (double)(box.bottom - box.top);
}

/* Adds the place's area to each class that it has, and returns the best of them. */
static int32_t classify(const efv_model *model, const efv_image_map *map, size_t place,
                        bool rejected, double *areas) {
    const efv_head *head = model->head;
    const float *scores = map->scores + place * map->depth;
    const double area = area_of(box_of(map, place));
    size_t best = efv_best_class(scores, map->depth);
    if (map->kind == EFV_MAP_ANOMALY) {
        best = *scores > 1 ? EFV_ANOMALOUS : EFV_GOOD;
    } else if (rejected || (head->place_depth ? scores[best] <= 0 && best != head->background
                                              : !head->kind->decide(head, scores))) {
        areas[head->class_count] += area;
        return EFV_PLACE_NO_CLASS;
    }
    for (size_t k = 0; k < head->class_count; k++)
        areas[k] += k == best || (head->multilabel && scores[k] > 0) ? area : 0;
    return (int32_t)best;
}

/* Gathers the anomalous places that touch the one in `queue`, by side or corner. */
static efv_anomaly gather(const efv_image_map *map, size_t *queue, bool *seen) {
    efv_anomaly found = {box_of(map, *queue), map->scores[*queue], 0};
    seen[*queue] = true;
    for (size_t *next = queue, *end = queue + 1; next < end; next++) {
        const efv_box box = box_of(map, *next), all = found.box;
        found = (efv_anomaly){{fminf(all.left, box.left), fminf(all.top, box.top),
                               fmaxf(all.right, box.right), fmaxf(all.bottom, box.bottom)},
                              fmaxf(found.score, map->scores[*next]),
                              found.area + area_of(box)};
        for (size_t i = 0; i < 9; i++) {
            const size_t row = *next / map->columns + i / 3 - 1,
                         column = *next % map->columns + i % 3 - 1;
            const size_t place = row * map->columns + column;
            if (row < map->rows && column < map->columns && !seen[place] &&
                map->scores[place] > 1) {
                seen[place] = true;
                *end++ = place;
            }
        }
    }
    return found;
}

static int by_falling_score(const void *left, const void *right) {
    const efv_anomaly *a = left, *b = right;
    const float differences[] = {b->score - a->score, a->box.top - b->box.top,
                                 a->box.left - b->box.left};
    const float first = differences[differences[0] != 0 ? 0 : differences[1] != 0 ? 1 : 2];
    return (first > 0) - (first < 0);
}

static efv_status find_anomalies(efv_context *context, efv_image_map *map) {
    EFV_SCOPE(context);
    const size_t places = map->rows * map->columns;
    efv_anomaly *found = NULL;
    size_t *queue, capacity = 0;
    bool *seen;
    EFV_SCRATCH(context, queue, places);
    EFV_SCRATCH_ZEROED(context, seen, places);
    for (size_t place = 0; place < places; place++) {
        if (seen[place] || !(map->scores[place] > 1))
            continue;
        EFV_RESERVE(context, found, capacity, map->anomaly_count + 1);
        map->anomalies = found;
        *queue = place;
        found[map->anomaly_count++] = gather(map, queue, seen);
    }
    if (found)
        qsort(found, map->anomaly_count, sizeof *found, by_falling_score);
    return EFV_OK;
}

efv_status efv_summarise_map(efv_context *context, const efv_model *model, const float *familiarity,
                             efv_image_map *map) {
    int32_t *classes;
    double *areas;
    EFV_NEW_RAW(context, classes, map->rows * map->columns);
    map->classes = classes;
    EFV_NEW(context, areas, model->head->class_count + 1);
    map->areas = areas;
    for (size_t place = 0; place < map->rows * map->columns; place++) {
        classes[place] = EFV_PLACE_NO_DATA;
        if (isnan(map->scores[place * map->depth]))
            continue;
        const bool rejected = familiarity && familiarity[place] < efv_model_reject_rate(model);
        classes[place] = classify(model, map, place, rejected, areas);
        map->data_area += area_of(box_of(map, place));
    }
    return map->kind == EFV_MAP_ANOMALY ? find_anomalies(context, map) : EFV_OK;
}
