#include "io/file/text.h"

#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "io/file/input.h"

/* The number of bytes before the first that is NUL or not UTF-8. */
static size_t valid_length(const char *text) {
    const utf8proc_uint8_t *start = (const utf8proc_uint8_t *)text, *at = start;
    utf8proc_int32_t character;
    for (utf8proc_ssize_t size;; at += size) {
        while (*at && *at < 0x80)
            at++;
        if (!*at || (size = utf8proc_iterate(at, -1, &character)) <= 0)
            return (size_t)(at - start);
    }
}

efv_status efv_check_text(efv_context *context, const char *name, bool strict, char *text,
                          size_t *size) {
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) {
        *size -= 3;
        memmove(text, text + 3, *size + 1);
    }
    const size_t valid = strict ? valid_length(text) : strlen(text);
    if (valid == *size)
        return EFV_OK;
    size_t line = 1;
    for (size_t i = 0; i < valid; i++)
        line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "%s, line %zu: this is not UTF-8 text (byte 0x%02x); save the file with that "
                    "encoding, which spreadsheets call \"CSV UTF-8\"",
                    name, line, (unsigned char)text[valid]);
}

efv_status efv_read_text(efv_context *context, const char *path, size_t limit, char **text,
                         size_t *size) {
    EFV_FREED char *bytes = NULL;
    EFV_TRY(efv_read_file(context, path, limit, &bytes, size));
    EFV_TRY(efv_check_text(context, path, true, bytes, size));
    *text = EFV_TAKE(bytes);
    return EFV_OK;
}

bool efv_is_utf8(const char *text) { return !text[valid_length(text)]; }

efv_status efv_as_utf8(efv_context *context, const char *text, const char **valid) {
    *valid = text;
    if (efv_is_utf8(text))
        return EFV_OK;
    char *to;
    EFV_SCRATCH(context, to, 4 * strlen(text) + 1);
    *valid = to;
    while (*text) {
        const size_t length = valid_length(text);
        to = stpncpy(to, text, length);
        text += length;
        if (*text)
            to += snprintf(to, 5, "\\x%02x", (unsigned char)*text++);
    }
    *to = 0;
    return EFV_OK;
}

bool efv_is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

efv_status efv_normalize_name(efv_context *context, const char *name, const char **normal) {
    EFV_TRY(efv_as_utf8(context, name, normal));
    if (efv_is_ascii(*normal))
        return EFV_OK;
    EFV_FREED char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)*normal);
    if (!composed)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "out of memory");
    char *copy;
    EFV_SCRATCH(context, copy, strlen(composed) + 1);
    *normal = memcpy(copy, composed, strlen(composed) + 1);
    return EFV_OK;
}

bool efv_same_name(const char *a, const char *b) {
    if (efv_is_ascii(a) && efv_is_ascii(b))
        return strcasecmp(a, b) == 0;
    EFV_FREED char *folded_a = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)a);
    EFV_FREED char *folded_b = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)b);
    return strcmp(folded_a && folded_b ? folded_a : a, folded_a && folded_b ? folded_b : b) == 0;
}

enum { LONGEST_BLANK = 3 };

/* The bytes of the blank that starts the text, or 0. */
static size_t blank_size(const char *text) {
    if (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        return 1;
    if (text[0] == '\xc2' && text[1] == '\xa0')
        return 2;
    /* A file that was pasted together from several has byte order marks inside it. */
    return text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf' ? 3 : 0;
}

char *efv_trim(char *text) {
    for (size_t size; (size = blank_size(text));)
        text += size;
    char *end = text + strlen(text);
    for (size_t size = 1; size <= LONGEST_BLANK && size <= (size_t)(end - text); size++)
        if (blank_size(end - size) == size) {
            end -= size;
            size = 0;
        }
    *end = 0;
    return text;
}

char *efv_next_line(char **rest) {
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    if (!*line)
        return NULL;
    *rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != 0);
    *end = 0;
    return line;
}

bool efv_is_one_of(const char *word, const char *words) {
    while (*words) {
        size_t same = 0, length = strcspn(words, " ");
        while (same < length && efv_lower(word[same]) == words[same])
            same++;
        if (same == length && !word[same])
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

int efv_compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
