/* A labelled data set, checked, and what to learn from it. */
#pragma once

#include "io/dataset/dataset.h"
#include "job/learn/corpus.h"
#include "vectors/store.h"

typedef struct efv_training {
    efv_recipe recipe;
    const efv_model *vocabulary; /* NULL to learn one */
    const efv_dataset *dataset;
    bool tries_spots; /* and keeps them if they validate clearly better */
    efv_recipe spot_recipe;
    efv_corpus corpus;
    efv_labels labels;        /* of all inputs, readable or not */
    bool seeks_duplicates;    /* to give the labels groups */
    const efv_store *vectors; /* of the corpus's members, if they are encoded already */
} efv_training;
