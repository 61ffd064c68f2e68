#include "head/prototypes.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/parallel.h"
#include "base/team.h"
#include "head/stored.h"
#include "vectors/count_sketch.h"
#include "vectors/kernels.h"

enum { NEAREST = 3 };

#define CODES "prototypes/codes"

static efv_status make_room(efv_context *context, size_t dimension, size_t count,
                            efv_prototypes *p) {
    p->layout = efv_record_layout_of(dimension);
    p->count = count;
    p->length = efv_sketch_length(&p->layout);
    EFV_NEW(context, p->centre, p->length);
    EFV_NEW(context, p->codes, count * p->length);
    EFV_NEW(context, p->scales, count);
    EFV_NEW(context, p->radii, count);
    EFV_NEW(context, p->rows, count * p->length);
    EFV_NEW(context, p->squares, count);
    return EFV_OK;
}

void efv_prototypes_close(efv_prototypes *p) {
    free(p->centre);
    free(p->codes);
    free(p->scales);
    free(p->radii);
    free(p->rows);
    free(p->squares);
}

static void encode_rows(efv_prototypes *p) {
    for (size_t i = 0; i < p->count; i++)
        for (size_t j = 0; j < p->length; j++)
            p->centre[j] += p->rows[i * p->length + j] / (float)p->count;
    for (size_t i = 0; i < p->count; i++) {
        const float *row = p->rows + i * p->length;
        float peak = 0;
        for (size_t j = 0; j < p->length; j++)
            peak = fmaxf(peak, fabsf(row[j] - p->centre[j]));
        p->scales[i] = peak / INT8_MAX;
        for (size_t j = 0; peak > 0 && j < p->length; j++)
            p->codes[i * p->length + j] = (int8_t)lrintf((row[j] - p->centre[j]) / peak * INT8_MAX);
    }
}

static void decode_rows(efv_prototypes *p) {
    for (size_t i = 0; i < p->count; i++) {
        float *row = p->rows + i * p->length;
        double square = 0;
        for (size_t j = 0; j < p->length; j++) {
            row[j] = p->scales[i] * (float)p->codes[i * p->length + j];
            square += (double)row[j] * row[j];
        }
        p->squares[i] = (float)square;
    }
}

/* From a centred sketch to every prototype. */
static void find_distances(const efv_prototypes *p, efv_isa isa, const float *sketch,
                           float *distances) {
    const efv_vector_kernels *kernels = efv_vector_kernels_for(isa);
    const float own = kernels->dot(sketch, sketch, p->length);
    for (size_t i = 0; i < p->count; i++) {
        const float product = kernels->dot(sketch, p->rows + i * p->length, p->length);
        const float square = own + p->squares[i] - 2 * product;
        distances[i] = square < 0 ? 0 : sqrtf(square);
    }
}

static void find_record_distances(const efv_prototypes *p, efv_isa isa, const efv_record *record,
                                  float *distances) {
    float sketch[EFV_LONGEST_SKETCH];
    efv_count_sketch(&p->layout, record, p->unit, sketch);
    for (size_t j = 0; j < p->length; j++)
        sketch[j] -= p->centre[j];
    find_distances(p, isa, sketch, distances);
}

/* Of the NEAREST least values, or of all that are finite; infinite if none is. It uses them up. */
static float mean_of_least(float *values, size_t count) {
    float sum = 0;
    size_t found = 0;
    for (; found < EFV_MIN(count, (size_t)NEAREST); found++) {
        size_t least = 0;
        for (size_t i = 1; i < count; i++)
            least = values[i] < values[least] ? i : least;
        if (!isfinite(values[least]))
            break;
        sum += values[least];
        values[least] = INFINITY;
    }
    return found ? sum / (float)found : INFINITY;
}

static float remoteness_at(const efv_prototypes *p, float *distances) {
    for (size_t i = 0; i < p->count; i++)
        distances[i] -= p->radii[i] / 2;
    return mean_of_least(distances, p->count);
}

efv_status efv_remoteness(efv_context *context, const efv_prototypes *p, efv_isa isa,
                          const float *vector, float *remoteness) {
    EFV_SCOPE(context);
    float distances[EFV_MOST_PROTOTYPES];
    char *record;
    EFV_SCRATCH(context, record, p->layout.size);
    *remoteness = INFINITY;
    if (efv_vector_kernels_for(isa)->quantize(&p->layout, vector, record)) {
        efv_gains_apply_to_record(&p->gains, &p->layout, (efv_record *)record);
        find_record_distances(p, isa, (const efv_record *)record, distances);
        *remoteness = remoteness_at(p, distances);
    }
    return EFV_OK;
}

/* Learning --------------------------------------------------------------------------------- */

typedef struct learning {
    efv_prototypes *prototypes;
    const efv_subset *subset, *picked; /* all vectors, and the prototypes */
    const uint32_t *groups;
    const size_t *chosen;
    float *remoteness;
} learning;

static efv_status read_record(efv_context *context, const efv_subset *subset, size_t local,
                              const efv_record **record) {
    char *buffer;
    EFV_SCRATCH(context, buffer, subset->layout->size);
    return efv_subset_record(context, subset, local, buffer, record);
}

static efv_status sketch_prototype(efv_context *worker, size_t local, void *argument) {
    const learning *job = argument;
    const efv_prototypes *p = job->prototypes;
    const efv_record *record;
    EFV_TRY(read_record(worker, job->picked, local, &record));
    efv_count_sketch(&p->layout, record, p->unit, p->rows + job->picked->local[local] * p->length);
    return EFV_OK;
}

static void hide_own_group(const learning *job, size_t vector, float *distances) {
    for (size_t i = 0; i < job->prototypes->count; i++)
        if (job->groups ? job->groups[job->chosen[i]] == job->groups[vector]
                        : job->chosen[i] == vector)
            distances[i] = INFINITY;
}

static efv_status measure_radius(efv_context *worker, size_t index, void *argument) {
    const learning *job = argument;
    const efv_prototypes *p = job->prototypes;
    float distances[EFV_MOST_PROTOTYPES];
    find_distances(p, worker->isa, p->rows + index * p->length, distances);
    hide_own_group(job, job->chosen[index], distances);
    const float radius = mean_of_least(distances, p->count);
    p->radii[index] = isfinite(radius) ? radius : 0;
    return EFV_OK;
}

static efv_status measure_held_out(efv_context *worker, size_t local, void *argument) {
    const learning *job = argument;
    const size_t vector = job->subset->local[local];
    float distances[EFV_MOST_PROTOTYPES];
    const efv_record *record;
    EFV_TRY(read_record(worker, job->subset, local, &record));
    find_record_distances(job->prototypes, worker->isa, record, distances);
    hide_own_group(job, vector, distances);
    job->remoteness[vector] = remoteness_at(job->prototypes, distances);
    return EFV_OK;
}

efv_status efv_prototypes_learn(efv_context *context, const efv_subset *subset,
                                const uint32_t *groups, const size_t *chosen, size_t count,
                                efv_prototypes *p, float *remoteness) {
    EFV_SCOPE(context);
    efv_subset picked;
    learning job = {p, subset, &picked, groups, chosen, remoteness};
    *p = (efv_prototypes){.unit = subset->unit, .gains = subset->gains};
    EFV_TRY(make_room(context, subset->layout->dimension, count, p));
    EFV_TRY(efv_subset_select(context, subset, chosen, count, &picked));
    EFV_TRY(efv_parallel_for(context, picked.local_count, sketch_prototype, &job));
    EFV_TRY(efv_team_gather(context, p->rows, count * p->length * sizeof *p->rows));
    encode_rows(p);
    decode_rows(p);
    EFV_TRY(efv_parallel_for(context, count, measure_radius, &job));
    memset(remoteness, 0, subset->count * sizeof *remoteness);
    EFV_TRY(efv_parallel_for(context, subset->local_count, measure_held_out, &job));
    return efv_team_gather(context, remoteness, subset->count * sizeof *remoteness);
}

/* Storing ---------------------------------------------------------------------------------- */

void efv_prototypes_list(const efv_prototypes *p, efv_named_array arrays[EFV_PROTOTYPE_ARRAYS]) {
    const efv_named_array own[EFV_PROTOTYPE_ARRAYS] = {
        {CODES, {p->codes, EFV_INT8, 2, .shape = {p->count, p->length}}},
        {"prototypes/scales", {p->scales, EFV_FLOAT32, 1, .shape = {p->count}}},
        {"prototypes/radii", {p->radii, EFV_FLOAT32, 1, .shape = {p->count}}},
        {"prototypes/centre", {p->centre, EFV_FLOAT32, 1, .shape = {p->length}}}};
    memcpy(arrays, own, sizeof own);
}

bool efv_prototypes_describe(const efv_prototypes *p, json_t *object) {
    json_t *gains = json_array();
    int failed = json_object_set_new(object, "unit", json_real(p->unit));
    for (size_t i = 0; i < p->gains.count; i++)
        failed |= json_array_append_new(gains, json_pack("[If]", (json_int_t)p->gains.starts[i + 1],
                                                         (double)p->gains.factors[i]));
    return (json_object_set_new(object, "gains", gains) | failed) == 0;
}

/* False unless there are none, or their parts cover a vector. */
static bool restore_gains(const json_t *list, size_t dimension, efv_gains *gains) {
    if (json_array_size(list) > EFV_MAX_PARTS)
        return false;
    gains->count = json_array_size(list);
    for (size_t i = 0; i < gains->count; i++) {
        json_int_t end;
        double factor;
        if (json_unpack(json_array_get(list, i), "[IF!]", &end, &factor) != 0 ||
            (size_t)end <= gains->starts[i] || factor < 0 || factor > FLT_MAX)
            return false;
        gains->starts[i + 1] = (size_t)end;
        gains->factors[i] = (float)factor;
    }
    return !gains->count || gains->starts[gains->count] == dimension;
}

efv_status efv_prototypes_restore(efv_context *context, const json_t *object,
                                  const efv_archive *archive, size_t dimension, efv_prototypes *p) {
    const efv_array *codes = efv_find_array(archive->arrays, archive->count, CODES);
    *p = (efv_prototypes){.unit = json_number_value(json_object_get(object, "unit"))};
    if (!codes || !codes->shape[0] || codes->shape[0] > EFV_MOST_PROTOTYPES || p->unit <= 0 ||
        !restore_gains(json_object_get(object, "gains"), dimension, &p->gains))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's prototypes are impossible");
    EFV_TRY(make_room(context, dimension, codes->shape[0], p));
    efv_named_array arrays[EFV_PROTOTYPE_ARRAYS];
    efv_prototypes_list(p, arrays);
    EFV_TRY(efv_fill_arrays(context, archive, arrays, EFV_PROTOTYPE_ARRAYS));
    decode_rows(p);
    return EFV_OK;
}
