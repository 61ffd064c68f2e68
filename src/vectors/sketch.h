/* Short stand-ins for stored vectors, whose distances tell which of them are alike. */
#pragma once

#include "vectors/count_sketch.h"
#include "vectors/store.h"

/* The norm of a sketch. Four times its square, which bounds a squared distance, fits an int32. */
enum { EFV_SKETCH_NORM = 22000 };

/* Every rank has all of them. A zeroed record may be closed. */
typedef struct efv_sketches {
    size_t count, dimension, length; /* the dimension is that of the vectors */
    efv_spill rows;                  /* count x length, int16 */
} efv_sketches;

/* Collective, for `count` vectors that are dealt to the stores as in base/team.h. It reads each
 * once, and holds at most `memory` bytes of the sketches in memory. */
efv_status efv_sketch_vectors(efv_context *context, const efv_store *store, size_t count,
                              size_t memory, efv_sketches *sketches);
void efv_sketches_close(efv_sketches *sketches);

typedef struct efv_sketch_pair {
    size_t a, b;
} efv_sketch_pair;

/* Shrinks all sketches along the directions in which the pairs, at most EFV_AXIS_SAMPLE, differ
 * most. For pictures of one specimen, those stand for changes such as that of the exposure. */
efv_status efv_sketches_discount(efv_context *context, const efv_sketches *sketches,
                                 const efv_sketch_pair *pairs, size_t count);

efv_status efv_sketch_read(efv_context *context, const efv_sketches *sketches, size_t index,
                           int16_t *sketch);
/* The same at unit length. */
efv_status efv_sketch_read_floats(efv_context *context, const efv_sketches *sketches, size_t index,
                                  float *floats);
