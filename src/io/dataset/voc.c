#include "io/dataset/voc.h"

#include <expat.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/number.h"
#include "io/file/input.h"
#include "io/file/text.h"
#include "io/file/walk.h"

enum { LARGEST_ANNOTATION = 1 << 26, FIELD_SIZE = 256, SIDES = 4 };

typedef enum field { XMIN, YMIN, XMAX, YMAX, NAME, DIFFICULT, FIELD_COUNT } field;
static const char *const FIELD_NAMES[] = {"xmin", "ymin", "xmax", "ymax", "name", "difficult"};

typedef struct annotation {
    efv_context *context;
    efv_dataset *dataset; /* whose last input is the annotated one */
    bool wants_boxes;
    XML_Parser parser;
    efv_status status;

    size_t depth; /* 1 within the root element, and 2 within an object */
    bool in_object, in_box;
    char fields[FIELD_COUNT][FIELD_SIZE], *open_field;
    efv_box *boxes;
    size_t box_count, box_capacity;
} annotation;

static void stop_on_failure(annotation *a, efv_status status) {
    if (a->status == EFV_OK && (a->status = status) != EFV_OK)
        XML_StopParser(a->parser, XML_FALSE);
}

static efv_status add_box(annotation *a) {
    double sides[SIDES];
    for (field side = 0; side < (field)SIDES; side++) {
        const char *text = efv_trim(a->fields[side]);
        if (!efv_parse_number(text, &sides[side]) || !(fabs(sides[side]) <= EFV_MAX_PIXELS))
            return EFV_FAIL(a->context, EFV_ERROR_INPUT,
                            "<%s> must be a number of pixels, not \"%s\"", FIELD_NAMES[side], text);
    }
    if (sides[XMIN] > sides[XMAX] || sides[YMIN] > sides[YMAX])
        return EFV_FAIL(a->context, EFV_ERROR_INPUT, "the box ends before it starts");
    EFV_RESERVE(a->context, a->boxes, a->box_capacity, a->box_count + 1);
    /* VOC counts pixels from 1 and includes both ends. */
    a->boxes[a->box_count++] = (efv_box){(float)sides[XMIN] - 1, (float)sides[YMIN] - 1,
                                         (float)sides[XMAX], (float)sides[YMAX]};
    return EFV_OK;
}

static efv_status add_object(annotation *a) {
    const char *name = efv_trim(a->fields[NAME]), *flag = efv_trim(a->fields[DIFFICULT]);
    const bool difficult = efv_is_one_of(flag, "1 true");
    if (!*name)
        return EFV_FAIL(a->context, EFV_ERROR_INPUT, "an <object> has no <name>");
    if (*flag && !difficult && !efv_is_one_of(flag, "0 false unspecified"))
        return EFV_FAIL(a->context, EFV_ERROR_INPUT, "<difficult> must be 0 or 1, not \"%s\"",
                        flag);
    EFV_TRY(efv_dataset_add_label(a->context, a->dataset, a->dataset->count - 1, name, difficult));
    return a->wants_boxes ? add_box(a) : EFV_OK;
}

/* A field counts only at its own depth, because a person's parts have names and boxes too. */
static efv_status open_element(annotation *a, const char *name) {
    if (++a->depth > EFV_MAX_NESTING)
        return EFV_FAIL(a->context, EFV_ERROR_INPUT, "elements are nested more than %d deep",
                        EFV_MAX_NESTING);
    if (a->depth == 1 && strcmp(name, "annotation") != 0)
        return EFV_FAIL(a->context, EFV_ERROR_INPUT, "the root is <%s>, not <annotation>", name);
    if (a->depth == 2 && (a->in_object = strcmp(name, "object") == 0))
        memset(a->fields, 0, sizeof a->fields);
    if (a->depth == 3)
        a->in_box = strcmp(name, "bndbox") == 0;
    a->open_field = NULL;
    for (field which = 0; a->in_object && which < FIELD_COUNT; which++)
        if ((which < NAME ? a->depth == 4 && a->in_box : a->depth == 3) &&
            strcmp(name, FIELD_NAMES[which]) == 0)
            a->open_field = memset(a->fields[which], 0, FIELD_SIZE);
    return EFV_OK;
}

static void on_start(void *user, const char *name, const char **attributes) {
    (void)attributes;
    stop_on_failure(user, open_element(user, name));
}

static void on_text(void *user, const char *text, int size) {
    annotation *a = user;
    if (a->open_field && strlen(a->open_field) + (size_t)size < FIELD_SIZE)
        strncat(a->open_field, text, (size_t)size);
    else if (a->open_field)
        stop_on_failure(a, EFV_FAIL(a->context, EFV_ERROR_INPUT, "a value is longer than %d bytes",
                                    FIELD_SIZE - 1));
}

static void on_end(void *user, const char *name) {
    (void)name;
    annotation *a = user;
    a->open_field = NULL;
    if (a->depth-- == 2 && a->in_object && a->status == EFV_OK)
        stop_on_failure(a, add_object(a));
}

static void clear_annotation(annotation *a) {
    XML_ParserFree(a->parser);
    free(a->boxes);
}

static efv_status parse(annotation *a, const char *text, size_t size) {
    XML_SetUserData(a->parser, a);
    XML_SetElementHandler(a->parser, on_start, on_end);
    XML_SetCharacterDataHandler(a->parser, on_text);
    if (XML_Parse(a->parser, text, (int)size, XML_TRUE) == XML_STATUS_OK || a->status != EFV_OK)
        return a->status;
    const enum XML_Error error = XML_GetErrorCode(a->parser);
    return EFV_FAIL(a->context, error == XML_ERROR_NO_MEMORY ? EFV_ERROR_MEMORY : EFV_ERROR_INPUT,
                    "cannot parse the XML (%s)", XML_ErrorString(error));
}

static efv_status member_path(efv_context *context, const char *root, const char *folder,
                              const char *name, const char *ending, efv_path path) {
    char relative[EFV_PATH_SIZE + 1];
    snprintf(relative, sizeof relative, "%s/%s%s", folder, name, ending);
    return efv_path_join(context, root, relative, path);
}

static efv_status find_image(efv_context *context, const char *root, const char *name,
                             efv_path path) {
    static const char *const endings[] = {".jpg", ".jpeg", ".png", ".JPG", ".JPEG", ".PNG"};
    for (size_t i = 0; i < EFV_COUNT(endings); i++) {
        EFV_TRY(member_path(context, root, "JPEGImages", name, endings[i], path));
        if (access(path, F_OK) == 0)
            return EFV_OK;
    }
    return member_path(context, root, "JPEGImages", name, endings[0], path);
}

static efv_status add_image(efv_context *context, const char *root, const char *name, bool boxes,
                            efv_dataset *dataset) {
    efv_path path;
    EFV_TRY(find_image(context, root, name, path));
    EFV_TRY(efv_dataset_add(context, dataset, &(efv_input){.path = path}, NULL, 0, NULL));

    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(member_path(context, root, "Annotations", name, ".xml", path));
    EFV_TRY(efv_read_file(context, path, LARGEST_ANNOTATION, &text, &size));
    EFV_CLEANUP(clear_annotation)
    annotation a = {context, dataset, boxes, .parser = XML_ParserCreate(NULL)};
    if (!a.parser)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "%s: out of memory", path);
    EFV_RESERVE(context, a.boxes, a.box_capacity, 1);
    EFV_TRY_IN(context, parse(&a, text, size), "%s, line %lu", path,
               (unsigned long)XML_GetCurrentLineNumber(a.parser));
    efv_input *input = &dataset->inputs[dataset->count - 1];
    input->box_count = a.box_count;
    if (boxes)
        EFV_ASSIGN(input->boxes,
                   efv_pool_copy(context, &dataset->pool, a.boxes, a.box_count * sizeof *a.boxes));
    return EFV_OK;
}

efv_status efv_read_voc(efv_context *context, const char *root, const efv_dataset_options *options,
                        efv_dataset *dataset) {
    if (!options->split)
        return EFV_FAIL(
            context, EFV_ERROR_USAGE,
            "%s is a VOC root; choose its images with --split, such as trainval or test", root);
    efv_path list;
    EFV_TRY(member_path(context, root, "ImageSets/Main", options->split, ".txt", list));
    if (access(list, F_OK) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there is no split \"%s\": %s is missing",
                        options->split, list);
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(efv_read_text(context, list, EFV_MAX_LIST_SIZE, &text, &size));
    dataset->multilabel = true;
    EFV_NAMES seen = {0};
    for (char *rest = text, *line; (line = efv_next_line(&rest));) {
        const char *name = efv_trim(line);
        if (!*name || efv_names_contain(&seen, name))
            continue;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_names_add(context, &seen, name, NULL));
        EFV_TRY(add_image(context, root, name, options->boxes, dataset));
    }
    return dataset->count ? EFV_OK : EFV_FAIL(context, EFV_ERROR_INPUT, "%s lists no images", list);
}

static bool is_voc_root(efv_context *context, const char *folder) {
    efv_path images;
    return efv_path_join(context, folder, "JPEGImages", images) == EFV_OK && efv_is_folder(images);
}

efv_status efv_find_voc_root(efv_context *context, const char *folder, efv_path root) {
    if (is_voc_root(context, folder))
        return efv_path_join(context, "", folder, root);
    EFV_LISTING listing = {0};
    EFV_TRY(efv_list_folder(context, folder, &listing));
    root[0] = 0;
    for (size_t i = 0; i < listing.count; i++) {
        efv_path child;
        EFV_TRY(efv_path_join(context, folder, listing.entries[i]->d_name, child));
        if (listing.entries[i]->d_type == DT_REG || !is_voc_root(context, child))
            continue;
        if (root[0])
            return EFV_FAIL(context, EFV_ERROR_USAGE, "both %s and %s are VOC roots; name one",
                            root, child);
        memcpy(root, child, sizeof child);
    }
    return EFV_OK;
}
