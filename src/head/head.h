/* A head turns a vector into an answer. Each kind is one constant record, listed in heads.c. A
 * model holds one head, and knows nothing of it but what stands here. */
#pragma once

#include "head/bounds.h"
#include "head/calibration.h"
#include "head/familiarity.h"
#include "head/places/field.h"
#include "io/array/archive.h"
#include "io/dataset/labels.h"
#include "io/file/json.h"
#include "vectors/gains.h"
#include "vectors/store.h"

enum { EFV_LOSS_HINGE, EFV_LOSS_SQUARED, EFV_LOSS_AUTO };

/* The part of a recipe that concerns heads. */
typedef struct efv_head_settings {
    double c; /* NaN to choose it */
    size_t loss;
    bool reweigh;
    bool balance;
    double reject; /* the share of ordinary inputs to turn away; NaN leaves it to the head */
    bool anomaly;
    size_t spots; /* true, false or EFV_AUTO */
} efv_head_settings;

/* Whether the head reads fields rather than Fisher vectors. */
static inline bool efv_wants_fields(const efv_head_settings *settings) {
    return settings->anomaly || settings->spots == true;
}

/* A run of a vector's entries: a channel, or those of its regions that are `turned`, or the rest.
 */
typedef struct efv_part {
    size_t end, channel;
    bool turned;      /* quarter-turns of an image leave it as it is */
    bool replaceable; /* the next part has the same rows, turned */
} efv_part;

typedef struct efv_parts {
    size_t count;
    efv_part items[EFV_MAX_PARTS];
} efv_parts;

/* What a head learns from. Each rank holds its own share of the vectors, and all the labels. */
typedef struct efv_head_data {
    const efv_store *store;
    const efv_labels *labels; /* with the weights that efv_weigh_inputs gives */
    size_t memory;            /* that it may take beside the store */
    uint64_t seed;
    const efv_parts *parts;       /* NULL if they are not known */
    const efv_field_shape *field; /* of the vectors, if they are fields */
    /* NULL, or for each input and place how much of it the input's mask covers, from 0 to 255. */
    const uint8_t *regions;
} efv_head_data;

/* Scores that training inputs received from heads that had not learned from them. */
typedef struct efv_held_out {
    size_t count;
    size_t *inputs; /* their indices in efv_head_data's labels */
    float *scores;  /* count x classes */
} efv_held_out;

enum { EFV_MAX_HEAD_ARRAYS = 2 + EFV_MAX_CHANNELS + EFV_FAMILIARITY_ARRAYS };

#define EFV_NO_CLASS SIZE_MAX

/* A kind puts this first in a record of its own. Threads share it. */
typedef struct efv_head {
    const struct efv_head_kind *kind;
    size_t dimension, class_count; /* the lengths of a vector and of its scores */
    char **class_names;
    bool multilabel;
    /* Set if the scores are weights (classes x dimension) times the vector, plus biases. Look-up
     * tables and explanations need that. */
    float *weights, *biases;
    /* A head of fields gives this many scores for each place. Its `background` is the class of the
     * places where nothing shows, or EFV_NO_CLASS. */
    size_t place_depth, background;
    /* heads.c learns and stores these three for every kind, the first two from `held_out`. */
    efv_calibration calibration;
    efv_familiarity familiarity;
    efv_bounds bounds;
    double validated;      /* the metric of the held-out scores; not stored */
    efv_held_out held_out; /* the same on all ranks; not stored */
    efv_gains gains;       /* that it chose for the parts of a vector; not stored */
    json_t *chosen;        /* what it chose by validation besides C, or NULL */
    efv_named_array arrays[EFV_MAX_HEAD_ARRAYS]; /* what it stores; a NULL name ends them */
} efv_head;

/* What a model file says of its head. */
typedef struct efv_stored_head {
    const json_t *header;
    const efv_archive *archive;
    size_t dimension;
    const efv_field_shape *field;
} efv_stored_head;

typedef struct efv_head_kind {
    /* A collective step. Here and in `restore`, the caller frees the head even after a failure. */
    efv_status (*learn)(efv_context *context, const efv_head_settings *settings,
                        const efv_head_data *data, efv_head **head);
    /* Scores `count` vectors. None of them changes a bit of another's scores. */
    void (*apply)(const efv_head *head, efv_isa isa, size_t count, const float *const *vectors,
                  float *const *scores);
    /* A head of fields has this instead. It also scores each place; NaN if that does not count. */
    efv_status (*apply_to_field)(efv_context *context, const efv_head *head, efv_isa isa,
                                 const float *field, float *scores, float *places);
    /* How many of the best-scoring classes are its answer. */
    size_t (*decide)(const efv_head *head, const float *scores);
    /* Adds its own keys to a model's header. False if memory runs out. */
    bool (*describe)(const efv_head *head, json_t *header);
    efv_status (*restore)(efv_context *context, const efv_stored_head *stored, efv_head **head);
    /* Releases what its own record holds. May be NULL. */
    void (*release)(efv_head *head);
} efv_head_kind;

extern const efv_head_kind efv_classifier, efv_novelty_head, efv_spot_head;

/* A zeroed record of `size` bytes, which the caller frees even after a failure. */
efv_status efv_head_new(efv_context *context, const efv_head_kind *kind, size_t size,
                        const char *const *class_names, size_t class_count, efv_head **made);
void efv_head_free(efv_head *head);
EFV_DEFINE_OWNED(efv_head)

/* The highest of one place's scores but the background's: how far something shows there. */
float efv_strongest_evidence(const efv_head *head, const float *place);
