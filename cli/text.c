/* Writing users' names so that they stay text wherever they go. A byte that is not UTF-8, and any
 * control character, is spelled \xNN. */
#include <ctype.h>
#include <strings.h>

#include "cli.h"

enum { ESCAPE_WIDTH = 4 };

/* The bytes in the first character, or 0 if its first byte must be escaped. */
static size_t plain_length(const char *text) {
    const unsigned char first = (unsigned char)*text;
    if (first < 0x80)
        return !iscntrl(first);
    if (first == 0xc2 && (unsigned char)text[1] < 0xa0) /* the second block of controls */
        return 0;
    json_t *valid = json_stringn(text, strnlen(text, first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4));
    const size_t length = json_string_length(valid);
    json_decref(valid);
    return length;
}

/* Writes `replacements[i]` in place of `special[i]`. Where the backslash is special, so is that of
 * an escape. */
static void put_escaped(FILE *file, const char *text, const char *special,
                        const char *const *replacements) {
    const char *backslash = strchr(special, '\\');
    while (*text) {
        const size_t length = plain_length(text);
        const char *found = strchr(special, *text);
        if (found)
            fputs(replacements[found - special], file);
        else if (length)
            fwrite(text, 1, length, file);
        else
            fprintf(file, "%sx%02x", backslash ? replacements[backslash - special] : "\\",
                    (unsigned char)*text);
        text += length ? length : 1;
    }
}

void cli_put_text(FILE *file, const char *text) {
    put_escaped(file, text, "", (const char *const[]){""});
}

int cli_text_width(const char *text) {
    int width = 0;
    while (*text) {
        const size_t length = plain_length(text);
        width += length ? 1 : ESCAPE_WIDTH;
        text += length ? length : 1;
    }
    return width;
}

void cli_put_padded(FILE *file, const char *text, int width) {
    cli_put_text(file, text);
    fprintf(file, "%*s", MAX(width - cli_text_width(text), 0), "");
}

void cli_put_html(FILE *file, const char *text) {
    put_escaped(file, text, "&<>\"'",
                (const char *const[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"});
}

void cli_put_between(FILE *file, const char *before, const char *text, const char *after) {
    fputs(before, file);
    cli_put_html(file, text);
    fputs(after, file);
}

void cli_put_json(FILE *file, const char *text) {
    fputs(text ? "\"" : "null", file);
    if (text) {
        put_escaped(file, text, "\"\\", (const char *const[]){"\\\"", "\\\\"});
        putc('"', file);
    }
}

double cli_number(const char *text) {
    char *end;
    const double number = strtod(text, &end);
    return end != text && !*end ? number : NAN;
}

static bool looks_like_formula(const char *text) {
    const char first = text[strspn(text, " ")];
    /* A label such as -1 is harmless. */
    const bool signed_number = first && isdigit((unsigned char)text[1]) && !isnan(cli_number(text));
    return first && strchr("=+-@", first) && !signed_number;
}

void cli_put_csv(FILE *file, const char *text, const char *guard) {
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    fprintf(file, "%s%s", quote, looks_like_formula(text) ? guard : "");
    put_escaped(file, text, "\"", (const char *const[]){"\"\""});
    fputs(quote, file);
}

bool cli_ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}
