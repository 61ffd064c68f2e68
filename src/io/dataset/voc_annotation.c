#include "io/dataset/voc_annotation.h"

#include <expat.h>
#include <iconv.h>
#include <math.h>
#include <string.h>

#include "base/limits.h"
#include "base/number.h"
#include "io/file/input.h"
#include "io/file/text.h"

enum { LARGEST_ANNOTATION = 1 << 26, MOST_OBJECTS = 1 << 16, LONGEST_CHARACTER = 4 };

/* Those before FILENAME belong to one object. */
typedef enum field {
    XMIN,
    YMIN,
    XMAX,
    YMAX,
    NAME,
    DIFFICULT,
    FILENAME,
    WIDTH,
    HEIGHT,
    FIELD_COUNT
} field;

/* Whole paths below the root, because the parts of a person have names and boxes too. */
static const char *const FIELD_PATHS[] = {
    "/object/bndbox/xmin", "/object/bndbox/ymin", "/object/bndbox/xmax",
    "/object/bndbox/ymax", "/object/name",        "/object/difficult",
    "/filename",           "/size/width",         "/size/height"};

typedef struct parsing {
    efv_context *context;
    efv_voc_annotation *annotation;
    bool wants_boxes;
    XML_Parser parser;
    efv_status status;
    char encoding[64]; /* declared, and unknown to Expat */

    char path[64]; /* of the open element, cut short if it is longer than any field's */
    size_t depth, path_lengths[EFV_MAX_NESTING];
    char fields[FIELD_COUNT][EFV_VOC_TEXT_SIZE], *open_field;
} parsing;

static void stop_on_failure(parsing *p, efv_status status) {
    if (p->status == EFV_OK && (p->status = status) != EFV_OK)
        XML_StopParser(p->parser, XML_FALSE);
}

static efv_status read_pixels(parsing *p, field which, double *value) {
    const char *text = efv_trim(p->fields[which]);
    if (efv_parse_number(text, value) && fabs(*value) <= EFV_MAX_PIXELS)
        return EFV_OK;
    return EFV_FAIL(p->context, EFV_ERROR_INPUT, "<%s> must be a number of pixels, not \"%s\"",
                    strrchr(FIELD_PATHS[which], '/') + 1, text);
}

static efv_status read_box(parsing *p, efv_box *box) {
    double sides[YMAX + 1];
    for (field side = XMIN; side <= YMAX; side++)
        EFV_TRY(read_pixels(p, side, &sides[side]));
    if (sides[XMIN] > sides[XMAX] || sides[YMIN] > sides[YMAX])
        return EFV_FAIL(p->context, EFV_ERROR_INPUT, "the box ends before it starts");
    /* VOC counts pixels from 1 and includes both ends. */
    *box = (efv_box){(float)sides[XMIN] - 1, (float)sides[YMIN] - 1, (float)sides[XMAX],
                     (float)sides[YMAX]};
    return EFV_OK;
}

static efv_status add_object(parsing *p) {
    const char *name = efv_trim(p->fields[NAME]), *flag = efv_trim(p->fields[DIFFICULT]);
    const bool difficult = efv_is_one_of(flag, "1 true");
    if (!*name)
        return EFV_FAIL(p->context, EFV_ERROR_INPUT, "an <object> has no <name>");
    if (*flag && !difficult && !efv_is_one_of(flag, "0 false unspecified"))
        return EFV_FAIL(p->context, EFV_ERROR_INPUT, "<difficult> must be 0 or 1, not \"%s\"",
                        flag);
    efv_voc_annotation *a = p->annotation;
    if (a->count == MOST_OBJECTS)
        return EFV_FAIL(p->context, EFV_ERROR_INPUT, "there are more than %d objects",
                        MOST_OBJECTS);
    EFV_RESERVE(p->context, a->objects, a->capacity, a->count + 1);
    efv_voc_object *object = &a->objects[a->count++];
    object->difficult = difficult;
    memcpy(object->name, name, strlen(name) + 1);
    if (p->wants_boxes)
        EFV_TRY(read_box(p, &object->box));
    memset(p->fields, 0, FILENAME * sizeof *p->fields);
    return EFV_OK;
}

static efv_status open_element(parsing *p, const char *name) {
    if (p->depth == EFV_MAX_NESTING)
        return EFV_FAIL(p->context, EFV_ERROR_INPUT, "elements are nested more than %d deep",
                        EFV_MAX_NESTING);
    if (!p->depth && strcmp(name, "annotation") != 0)
        return EFV_FAIL(p->context, EFV_ERROR_INPUT, "the root is <%s>, not <annotation>", name);
    const size_t length = p->path_lengths[p->depth] = strlen(p->path);
    if (p->depth++)
        snprintf(p->path + length, sizeof p->path - length, "/%s", name);
    p->open_field = NULL;
    for (field which = 0; which < FIELD_COUNT; which++)
        if (strcmp(p->path, FIELD_PATHS[which]) == 0)
            p->open_field = memset(p->fields[which], 0, EFV_VOC_TEXT_SIZE);
    return EFV_OK;
}

static void on_start(void *user, const char *name, const char **attributes) {
    (void)attributes;
    stop_on_failure(user, open_element(user, name));
}

static void on_text(void *user, const char *text, int size) {
    parsing *p = user;
    if (p->open_field && strlen(p->open_field) + (size_t)size < EFV_VOC_TEXT_SIZE)
        strncat(p->open_field, text, (size_t)size);
    else if (p->open_field)
        stop_on_failure(p, EFV_FAIL(p->context, EFV_ERROR_INPUT, "a value is longer than %d bytes",
                                    EFV_VOC_TEXT_SIZE - 1));
}

static void on_end(void *user, const char *name) {
    (void)name;
    parsing *p = user;
    p->open_field = NULL;
    if (p->status != EFV_OK)
        return;
    if (strcmp(p->path, "/object") == 0)
        stop_on_failure(p, add_object(p));
    p->path[p->path_lengths[--p->depth]] = 0;
}

static int on_unknown_encoding(void *user, const char *name, XML_Encoding *unused) {
    (void)unused;
    parsing *p = user;
    snprintf(p->encoding, sizeof p->encoding, "%s", name);
    return XML_STATUS_ERROR;
}

/* `encoding` overrides the declared one, unless it is NULL. */
static efv_status parse(parsing *p, const char *path, const char *encoding, const char *text,
                        size_t size) {
    p->parser = XML_ParserCreate(encoding);
    if (!p->parser)
        return EFV_FAIL(p->context, EFV_ERROR_MEMORY, "%s: out of memory", path);
    XML_SetUserData(p->parser, p);
    XML_SetElementHandler(p->parser, on_start, on_end);
    XML_SetCharacterDataHandler(p->parser, on_text);
    XML_SetUnknownEncodingHandler(p->parser, on_unknown_encoding, p);
    const bool parsed = XML_Parse(p->parser, text, (int)size, XML_TRUE) == XML_STATUS_OK;
    const enum XML_Error error = XML_GetErrorCode(p->parser);
    const unsigned long line = XML_GetCurrentLineNumber(p->parser);
    XML_ParserFree(p->parser);
    efv_status status = p->status;
    if (!parsed && status == EFV_OK)
        status =
            EFV_FAIL(p->context, error == XML_ERROR_NO_MEMORY ? EFV_ERROR_MEMORY : EFV_ERROR_INPUT,
                     "cannot parse the XML (%s)", XML_ErrorString(error));
    EFV_TRY_IN(p->context, status, "%s, line %lu", path, line);
    return EFV_OK;
}

/* Expat knows four encodings, each by one name. iconv knows the rest, such as utf8 and GBK. */
static efv_status parse_converted(parsing *p, const char *path, char *text, size_t size) {
    EFV_SCOPE(p->context);
    size_t room = LONGEST_CHARACTER * size;
    char *converted;
    EFV_SCRATCH(p->context, converted, room);
    char *end = converted;
    iconv_t converter = iconv_open("UTF-8", p->encoding);
    const bool known = (intptr_t)converter != -1;
    const bool valid = known && iconv(converter, &text, &size, &end, &room) != (size_t)-1;
    if (known)
        iconv_close(converter);
    if (!valid)
        return EFV_FAIL(p->context, EFV_ERROR_INPUT,
                        "%s: it declares the encoding \"%s\", which %s; save it as UTF-8", path,
                        p->encoding, known ? "it is not in" : "is unknown");
    return parse(p, path, "UTF-8", converted, (size_t)(end - converted));
}

efv_status efv_read_voc_annotation(efv_context *context, const char *path, bool boxes,
                                   efv_voc_annotation *annotation) {
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(efv_read_file(context, path, LARGEST_ANNOTATION, &text, &size));
    parsing p = {.context = context, .annotation = annotation, .wants_boxes = boxes};
    const efv_status status = parse(&p, path, NULL, text, size);
    EFV_TRY(*p.encoding ? parse_converted(&p, path, text, size) : status);
    snprintf(annotation->filename, sizeof annotation->filename, "%s", efv_trim(p.fields[FILENAME]));
    if (boxes && *efv_trim(p.fields[WIDTH]) && *efv_trim(p.fields[HEIGHT])) {
        EFV_TRY_IN(context, read_pixels(&p, WIDTH, &annotation->width), "%s", path);
        EFV_TRY_IN(context, read_pixels(&p, HEIGHT, &annotation->height), "%s", path);
    }
    return EFV_OK;
}

void efv_voc_annotation_clear(efv_voc_annotation *annotation) { free(annotation->objects); }
