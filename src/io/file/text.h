/* Reading UTF-8 text, and taking it apart into lines and words. */
#pragma once

#include "base/memory.h"

/* A whole file as NUL-terminated UTF-8 with no byte order mark, for free(). A file of more than
 * `limit` bytes is refused. Messages name the file. */
efv_status efv_read_text(efv_context *context, const char *path, size_t limit, char **text,
                         size_t *size);

/* Removes a byte order mark in place. Refuses NUL bytes and, if `strict`, anything else that is not
 * UTF-8, with a message that gives `name` and the line. */
efv_status efv_check_text(efv_context *context, const char *name, bool strict, char *text,
                          size_t *size);

bool efv_is_utf8(const char *text);

/* Valid UTF-8 in scratch memory of the caller's scope, or the text itself if it already is. Each
 * stray byte becomes \xNN, so that different names stay different. */
efv_status efv_as_utf8(efv_context *context, const char *text, const char **valid);

/* The same, in Unicode's composed form (NFC): the one spelling by which names are compared. */
efv_status efv_normalize_name(efv_context *context, const char *name, const char **normal);

/* Whether two names differ at most in case and Unicode form. */
bool efv_same_name(const char *a, const char *b);

bool efv_is_ascii(const char *text);

/* Cuts blanks, no-break spaces included, from both ends in place. */
char *efv_trim(char *text);

/* Cuts the next line from *rest in place, at LF, CR or both. Gives NULL after the last. */
char *efv_next_line(char **rest);

/* Unlike tolower, this ignores the locale. */
static inline int efv_lower(int letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether `word`, in any case, is one of those that spaces separate in `words`. */
bool efv_is_one_of(const char *word, const char *words);

/* For qsort on an array of strings, in byte order. */
int efv_compare_texts(const void *a, const void *b);
