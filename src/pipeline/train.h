/* Learning a classifier, with the vocabulary under it. */
#pragma once

#include "base/labels.h"
#include "pipeline/corpus.h"

/* A labelled data set, checked, and what to learn from it. */
typedef struct efv_lesson {
    efv_recipe recipe;
    const efv_model *vocabulary; /* NULL to learn one */
    efv_corpus corpus;
    efv_labels labels; /* of all inputs, readable or not */
} efv_lesson;

/* Uses scratch memory of the caller's scope. */
efv_status efv_lesson_prepare(efv_context *context, const efv_settings *settings,
                              const efv_model *vocabulary, const efv_dataset *dataset,
                              efv_lesson *lesson);

/* Learns from the members of the lesson's corpus. On failure the caller still frees the model. */
efv_status efv_lesson_learn(efv_context *context, const efv_lesson *lesson, bool checkpoints,
                            efv_model **model);
