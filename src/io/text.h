/* Text files. */
#pragma once

#include "base/memory.h"

/* A whole file as NUL-terminated UTF-8 with no byte order mark, for free(). A file of more than
 * `limit` bytes is refused. Messages name the file. */
efv_status efv_read_text(efv_context *context, const char *path, size_t limit, char **text,
                         size_t *size);
