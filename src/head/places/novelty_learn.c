/* Learning a novelty head. The rows are clustered once. A fold's images are then measured against
 * the means that the clusters have without that fold, so what only they show is new to them. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "head/folds.h"
#include "head/places/novelty.h"
#include "head/places/reading.h"
#include "head/tail.h"

enum {
    FEWEST_INPUTS = 5,
    MOST_INPUTS = 2000,
    MOST_FOLDS = 10,
    MOST_ROWS = 60000,
    MOST_ROW_ENTRIES = 8 << 20,
    MOST_CENTRES = 2048,
    MOST_CENTRE_ENTRIES = 1 << 18
};

/* A cell's variance is drawn towards its layer's by this share, and more while images are few. */
static const double POOLED_SHARE = 0.3, POOLED_IMAGES = 8;
/* A tail's scale is about this share of where it starts, which counts as so many scores. */
static const double PRIOR_SCALE = 0.4, PRIOR_SCORES = 20;

typedef struct learning {
    const efv_head_data *data;
    efv_novelty *novelty;
    size_t count, fold_count;
    size_t *inputs;                     /* ordered by fold */
    size_t fold_starts[MOST_FOLDS + 1]; /* among those */
    float *distances;                   /* count x cells of all layers, each held out */
} learning;

static efv_status make_folds(efv_context *context, learning *l) {
    const efv_labels *all = l->data->labels;
    l->count = EFV_MIN(all->count, (size_t)MOST_INPUTS);
    EFV_SCRATCH(context, l->inputs, l->count);
    EFV_SCOPE(context);
    size_t *drawn;
    efv_labels labels;
    EFV_SCRATCH(context, drawn, l->count);
    EFV_TRY(efv_draw_inputs(context, all, l->count, l->data->seed, drawn));
    EFV_TRY(efv_labels_select(context, all, drawn, l->count, &labels));
    if (l->count < FEWEST_INPUTS)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "a threshold needs %d good images or more, but there are %zu",
                        FEWEST_INPUTS, l->count);
    l->fold_count = MOST_FOLDS;
    EFV_TRY(efv_list_by_fold(context, &labels, &l->fold_count, l->data->seed, l->inputs,
                             l->fold_starts));
    for (size_t i = 0; i < l->count; i++)
        l->inputs[i] = drawn[l->inputs[i]];
    return EFV_OK;
}

typedef struct layer_job {
    const efv_field_layer *layer;
    size_t rows_per_input;
    uint64_t seed;
    const efv_centres *centres;
} layer_job;

/* Gives the number of rows, and then those. */
static efv_status draw_rows(efv_context *worker, size_t input, const float *field, float *result,
                            const void *argument) {
    const layer_job *job = argument;
    const efv_field_layer *layer = job->layer;
    size_t *cells, count = 0;
    EFV_SCRATCH(worker, cells, efv_layer_cells(layer));
    for (size_t cell = 0; cell < efv_layer_cells(layer); cell++)
        if (efv_cell_counts(layer, field, cell))
            cells[count++] = cell;
    const size_t drawn = EFV_MIN(count, job->rows_per_input);
    *result++ = (float)drawn;
    for (size_t i = 0; i < drawn; i++) {
        const size_t cell = cells[efv_stratified(efv_hash(job->seed, input), i, drawn, count)];
        memcpy(result + i * layer->depth, efv_cell_row(layer, field, cell),
               layer->depth * sizeof *result);
    }
    return EFV_OK;
}

/* The rows are in scratch memory of the caller's scope, and `starts` gives each fold's. */
static efv_status sample_layer(efv_context *context, const learning *l, layer_job job,
                               efv_rows *rows, size_t *starts) {
    const size_t depth = job.layer->depth,
                 most = EFV_MIN((size_t)MOST_ROWS, MOST_ROW_ENTRIES / depth);
    job.rows_per_input = EFV_MIN(efv_divide_up(most, l->count), efv_layer_cells(job.layer));
    const efv_field_reading reading = {l->data, &l->novelty->standard, draw_rows, &job,
                                       1 + job.rows_per_input * depth};
    float *values;
    EFV_SCRATCH(context, values, l->count * reading.result_length);
    EFV_TRY(efv_read_fields(context, &reading, l->inputs, l->count, values));
    *rows = efv_rows_packed(values, EFV_ROWS_FLOAT, 0, depth);
    for (size_t fold = 0; fold < l->fold_count; starts[++fold] = rows->count)
        for (size_t i = l->fold_starts[fold]; i < l->fold_starts[fold + 1]; i++) {
            const float *result = values + i * reading.result_length;
            const size_t count = (size_t)*result;
            memmove(values + rows->count * depth, result + 1, count * rows->stride);
            rows->count += count;
        }
    for (size_t fold = 0; fold < l->fold_count; fold++)
        if (starts[fold + 1] - starts[fold] == rows->count)
            return EFV_FAIL(context, EFV_ERROR_INPUT, "the masks leave too little of the images");
    return EFV_OK;
}

static efv_status measure(efv_context *worker, size_t input, const float *field, float *distances,
                          const void *argument) {
    (void)input;
    const layer_job *job = argument;
    return efv_measure_layer(worker, job->centres, job->layer, field, distances);
}

/* `first` is that of the layer's cells among all. */
static efv_status hold_out(efv_context *context, const learning *l, size_t fold,
                           const layer_job *job, size_t first) {
    EFV_SCOPE(context);
    const size_t start = l->fold_starts[fold], count = l->fold_starts[fold + 1] - start,
                 cells = efv_layer_cells(job->layer);
    float *distances;
    EFV_SCRATCH(context, distances, count * cells);
    EFV_TRY(efv_read_fields(
        context, &(efv_field_reading){l->data, &l->novelty->standard, measure, job, cells},
        l->inputs + start, count, distances));
    for (size_t i = 0; i < count; i++)
        memcpy(l->distances + (start + i) * l->novelty->cell_count + first, distances + i * cells,
               cells * sizeof *distances);
    return EFV_OK;
}

static efv_status learn_layer(efv_context *context, const learning *l, size_t index, size_t first) {
    EFV_SCOPE(context);
    const efv_field_layer *layer = &l->novelty->standard.shape.layers[index];
    const size_t count =
        layer->prototypes ?: EFV_MIN((size_t)MOST_CENTRES, MOST_CENTRE_ENTRIES / layer->depth);
    efv_rows rows;
    size_t starts[MOST_FOLDS + 1] = {0};
    int32_t *labels, *others;
    EFV_TRY(sample_layer(context, l, (layer_job){layer, .seed = efv_hash(l->data->seed, index)},
                         &rows, starts));
    EFV_SCRATCH(context, labels, rows.count);
    EFV_SCRATCH(context, others, rows.count);
    EFV_TRY(efv_cover_rows(context, &rows, count, labels));
    for (size_t fold = 0; fold < l->fold_count; fold++) {
        for (size_t i = 0; i < rows.count; i++)
            others[i] = i >= starts[fold] && i < starts[fold + 1] ? -1 : labels[i];
        EFV_CENTRES centres = {0};
        EFV_TRY(efv_centres_of(context, &rows, others, &centres));
        EFV_TRY(hold_out(context, l, fold, &(layer_job){layer, .centres = &centres}, first));
    }
    return efv_centres_of(context, &rows, labels, &l->novelty->centres[index]);
}

typedef struct moments {
    double count, sum, squares;
} moments;

static double scatter(moments m) {
    return m.count > 0 ? fmax(m.squares - m.sum * m.sum / m.count, 0) : 0;
}

static void settle_layer(const moments *cells, size_t count, float *usual, float *deviations) {
    double values = 0, sum = 0, scatters = 0, freedom = 0;
    for (const moments *m = cells; m < cells + count; m++) {
        values += m->count;
        sum += m->sum;
        scatters += scatter(*m);
        freedom += fmax(m->count - 1, 0);
    }
    /* Drawn images may not vary at all. Standardised rows are a few units apart. */
    const double mean = sum / fmax(values, 1), pooled = fmax(scatters / fmax(freedom, 1), 1e-4);
    for (size_t i = 0; i < count; i++) {
        const moments m = cells[i];
        const double own = fmax(m.count - 1, 0),
                     trust = (1 - POOLED_SHARE) * own / (own + POOLED_IMAGES);
        usual[i] = (float)(m.count > 0 ? m.sum / m.count : mean);
        deviations[i] = (float)sqrt(trust * scatter(m) / fmax(own, 1) + (1 - trust) * pooled);
    }
}

/* From all images but those of one fold; with `fold_count`, from all. */
static efv_status learn_usual(efv_context *context, const learning *l, size_t fold, float *usual) {
    EFV_SCOPE(context);
    const efv_field_shape *shape = &l->novelty->standard.shape;
    const size_t cells = l->novelty->cell_count;
    moments *sums;
    EFV_SCRATCH_ZEROED(context, sums, cells);
    for (size_t i = 0; i < l->count; i++) {
        if (fold < l->fold_count && i >= l->fold_starts[fold] && i < l->fold_starts[fold + 1])
            continue;
        for (size_t cell = 0; cell < cells; cell++) {
            const double distance = l->distances[i * cells + cell];
            if (!isnan(distance))
                sums[cell] = (moments){sums[cell].count + 1, sums[cell].sum + distance,
                                       sums[cell].squares + distance * distance};
        }
    }
    for (size_t i = 0, first = 0; i < shape->layer_count;
         first += efv_layer_cells(&shape->layers[i++]))
        settle_layer(sums + first, efv_layer_cells(&shape->layers[i]), usual + first,
                     usual + cells + first);
    return EFV_OK;
}

/* The score that the given share of good images would pass, from held-out ones in rising order. A
 * new image passes the i-th highest of n with a probability of i / (n + 1). A rarer score comes
 * from an exponential tail, whose scale a few scores say little about. So it starts from a prior,
 * and allows for being unsure of it (the Lomax distribution). */
static double find_threshold(const float *scores, size_t count, double rate) {
    const double rank = fmin(rate * (double)(count + 1), (double)count),
                 highest = scores[count - 1];
    if (rank >= 1) {
        const size_t at = count - (size_t)rank, below = at - (at > 0);
        return scores[at] + (rank - floor(rank)) * (scores[below] - scores[at]);
    }
    const size_t in_tail = efv_tail_count(count);
    const double start = scores[count - 1 - in_tail], evidence = (double)in_tail + PRIOR_SCORES;
    double excess = PRIOR_SCORES * PRIOR_SCALE * fmax(start, 1);
    for (size_t i = count - in_tail; i < count; i++)
        excess += scores[i] - start;
    return fmax(start + excess * (pow((double)(in_tail + 1) / rank, 1 / evidence) - 1), highest);
}

static efv_status learn_threshold(efv_context *context, const learning *l) {
    EFV_SCOPE(context);
    efv_novelty *novelty = l->novelty;
    const size_t cells = novelty->cell_count;
    float *scores, *distances, *places;
    size_t scored = 0;
    EFV_SCRATCH(context, scores, l->count);
    EFV_SCRATCH(context, distances, cells);
    EFV_SCRATCH(context, places, efv_place_count(&novelty->standard.shape));
    novelty->threshold = 1;
    for (size_t fold = 0; fold < l->fold_count; fold++) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(learn_usual(context, l, fold, novelty->usual));
        for (size_t i = l->fold_starts[fold]; i < l->fold_starts[fold + 1]; i++) {
            memcpy(distances, l->distances + i * cells, cells * sizeof *distances);
            EFV_TRY(efv_score_distances(context, novelty, distances, places, &scores[scored]));
            scored += !isnan(scores[scored]);
        }
    }
    qsort(scores, scored, sizeof *scores, efv_compare_floats);
    /* No image that stays within one deviation is anomalous, however alike the good ones are. */
    novelty->threshold = scored ? fmax(find_threshold(scores, scored, novelty->rate), 1) : 1;
    return learn_usual(context, l, l->fold_count, novelty->usual);
}

efv_status efv_novelty_learn(efv_context *context, const efv_head_data *data,
                             efv_novelty *novelty) {
    EFV_SCOPE(context);
    const efv_field_shape *shape = &novelty->standard.shape;
    learning l = {data, .novelty = novelty};
    EFV_TRY(make_folds(context, &l));
    EFV_SCRATCH(context, l.distances, l.count * novelty->cell_count);
    EFV_TRY(efv_standard_learn(context, data, false, &novelty->standard));
    for (size_t i = 0, first = 0; i < shape->layer_count;
         first += efv_layer_cells(&shape->layers[i++])) {
        efv_progress(context, "learning what is usual", i, shape->layer_count);
        EFV_TRY(learn_layer(context, &l, i, first));
    }
    efv_progress(context, "learning what is usual", shape->layer_count, shape->layer_count);
    return learn_threshold(context, &l);
}
