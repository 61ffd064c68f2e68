#include "io/file/text.h"

#include <string.h>

#include "io/file/input.h"

/* The length of the character that starts here, or 0 if it is not UTF-8 (RFC 3629, section 4). */
static size_t character_size(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text, lead = bytes[0];
    if (lead < 0x80)
        return 1;
    const unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (lead < 0xc2 || lead > 0xf4 || bytes[1] < low || bytes[1] > high)
        return 0;
    const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < size; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

static size_t valid_length(const char *text) {
    size_t length = 0;
    for (size_t size; text[length] && (size = character_size(text + length));)
        length += size;
    return length;
}

efv_status efv_accept_text(efv_context *context, const char *name, bool strict, char *text,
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
    EFV_TRY(efv_accept_text(context, path, true, bytes, size));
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
        memcpy(to, text, length);
        to += length;
        text += length;
        if (*text)
            to += snprintf(to, 5, "\\x%02x", (unsigned char)*text++);
    }
    *to = 0;
    return EFV_OK;
}

static size_t blank_size(const char *text) {
    if (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        return 1;
    if (text[0] == '\xc2' && text[1] == '\xa0')
        return 2;
    /* Files that were joined keep their byte order marks. */
    return text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf' ? 3 : 0;
}

char *efv_trim(char *text) {
    for (size_t size; (size = blank_size(text));)
        text += size;
    char *end = text;
    for (char *at = text; *at;) {
        const size_t size = blank_size(at);
        at += size ? size : 1;
        end = size ? end : at;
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
