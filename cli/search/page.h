/* The page that efv search --report writes: rows of pictures, each a query and its matches or a
 * group of near-duplicates. */
#pragma once

#include "../cli.h"

/* An image or set in a row. */
typedef struct cli_card {
    efv_input input;  /* its path, which is NULL for an array, and its set */
    float similarity; /* to the first of its row */
} cli_card;

typedef struct cli_gallery {
    FILE *page; /* NULL without --report, and then none of these does anything */
    char *text;
    size_t size, rows;
} cli_gallery;

void cli_gallery_open(cli_run *run, cli_gallery *gallery);
/* Only the first rows are drawn, and the first cards of each. */
void cli_gallery_add(cli_run *run, cli_gallery *gallery, const cli_card *cards, size_t count);
void cli_gallery_write(cli_run *run, cli_gallery *gallery);
