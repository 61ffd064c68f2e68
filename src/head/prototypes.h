/* Sketches of some training vectors, and how remote another vector is from them:
 *
 *     remoteness(x) = the mean of the three least of  |x - p_j| - r_j / 2,
 *
 * where r_j is the mean distance from prototype j to its three nearest. Without that term, a varied
 * class would always seem remote, and the surroundings of a tight one never. */
#pragma once

#include "io/array/archive.h"
#include "io/file/json.h"
#include "vectors/subset.h"

enum { EFV_MOST_PROTOTYPES = 512, EFV_PROTOTYPE_ARRAYS = 4 };

/* A zeroed record may be closed. */
typedef struct efv_prototypes {
    efv_record_layout layout;
    size_t count, length;
    double unit;           /* by which vectors are divided */
    efv_gains gains;       /* and by which their parts are multiplied */
    float *centre;         /* the mean sketch, which is taken from each */
    int8_t *codes;         /* count x length */
    float *scales, *radii; /* for each prototype: the worth of its codes, and r */
    float *rows, *squares; /* the prototypes as floats, and their squared norms; not stored */
} efv_prototypes;

/* Collective. Takes the `chosen` vectors of a subset for prototypes, and measures every vector of
 * the subset against those outside its group. With none outside, its remoteness is infinite. */
efv_status efv_prototypes_learn(efv_context *context, const efv_subset *subset,
                                const uint32_t *groups, const size_t *chosen, size_t count,
                                efv_prototypes *prototypes, float *remoteness);
void efv_prototypes_close(efv_prototypes *prototypes);

efv_status efv_remoteness(efv_context *context, const efv_prototypes *prototypes, efv_isa isa,
                          const float *vector, float *remoteness);

/* A model file holds these arrays, and the keys "unit" and "gains" of an object. `describe` is
 * false if memory runs out. */
void efv_prototypes_list(const efv_prototypes *prototypes,
                         efv_named_array arrays[EFV_PROTOTYPE_ARRAYS]);
bool efv_prototypes_describe(const efv_prototypes *prototypes, json_t *object);
efv_status efv_prototypes_restore(efv_context *context, const json_t *object,
                                  const efv_archive *archive, size_t dimension,
                                  efv_prototypes *prototypes);
