/* Writing users' names so that they stay text wherever they go. A byte that is not UTF-8, and any
 * control character, is spelled \xNN. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

void cli_put_text(FILE *file, const char *text);
/* How many characters cli_put_text writes. */
int cli_text_width(const char *text);
/* Left-aligned in a column. */
void cli_put_padded(FILE *file, const char *text, int width);

void cli_put_html(FILE *file, const char *text);

/* A field that a spreadsheet would take for a formula gets `guard` in front. */
void cli_put_csv(FILE *file, const char *text, const char *guard);

bool cli_ends_with(const char *text, const char *ending); /* in either case */
