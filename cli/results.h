/* Showing the results of efv_evaluate and efv_crossval. */
#pragma once

#include "json.h"
#include "run.h"

typedef struct cli_results {
    const json_t *all, *classes, *confusion, *folds, *mistakes;
    size_t class_count;
    bool multilabel;
    const char *metric, *metric_title; /* the headline figure's key, and its name for people */
} cli_results;

cli_results cli_view_results(const json_t *all);
const char *cli_class_name(const cli_results *results, size_t index);
size_t cli_confusion(const cli_results *results, size_t truth, size_t predicted);
/* The class that this one was most often mistaken for, or itself if it never was. */
size_t cli_most_confused(const cli_results *results, size_t truth);

typedef struct cli_percentage {
    char text[16];
} cli_percentage;

/* A fraction such as "87.5%", or "-" where it is undefined. */
cli_percentage cli_percent(const json_t *object, const char *key);

void cli_print_results(const cli_results *results);
efv_status cli_write_report(cli_run *run, const cli_results *results);
