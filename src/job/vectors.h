/* Encoding many inputs. Every job that needs vectors or scores gets them from this one map. */
#pragma once

#include "base/map.h"
#include "model/model.h"

typedef struct efv_encoding_job {
    const efv_model *model;
    const efv_input *inputs;
    const size_t *members; /* item i is inputs[members[i]]; NULL for all inputs in order */
    /* An item's result is its vector, unless one of these is set. */
    bool scoring;     /* it is the head's scores */
    efv_store *store; /* there is none, and each rank's vectors go here */
    bool assessing;   /* with `scoring`: the familiarity follows the scores */
    bool placing;     /* with `assessing`: an efv_evidence follows that */
    void *user;
} efv_encoding_job;

/* Where something shows in an image, for a model that scores places. */
typedef struct efv_evidence {
    float sides[2];    /* the image's width and height */
    float strongest[]; /* for each place */
} efv_evidence;

static inline efv_evidence *efv_evidence_in(const efv_model *model, const float *scores) {
    return (efv_evidence *)(scores + model->head->class_count + 1);
}

/* Runs a map that has its count and whatever takes the results. Its callbacks receive `job`. */
efv_status efv_map_vectors(efv_context *context, efv_encoding_job *job, efv_map map);
