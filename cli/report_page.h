/* What every HTML page of the program shares. A page has no script and refers to no other file. */
#pragma once

#include "cli.h"

/* All up to and including the heading. report.css has the style. */
void cli_put_page_start(FILE *page, const char *title);
void cli_put_page_end(FILE *page);

/* At most `side` pixels long. A file that cannot be drawn costs only its picture. */
void cli_put_thumbnail(FILE *page, const cli_run *run, const char *path, size_t side);

/* The file's name and its nearest folders, without the first `shared` bytes. The whole path appears
 * under the pointer. */
void cli_put_path(FILE *page, const char *path, size_t shared);
