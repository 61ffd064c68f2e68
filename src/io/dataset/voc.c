#include "io/dataset/voc.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "io/dataset/finder.h"
#include "io/dataset/voc_annotation.h"
#include "io/dataset/voc_lists.h"
#include "io/file/text.h"
#include "io/file/walk.h"
#include "io/image/image.h"

typedef struct reading {
    const char *root;
    bool boxes;
    efv_voc_split split;
    efv_finder finder;
    efv_dataset *dataset;
} reading;

static void clear_reading(reading *r) {
    efv_voc_split_clear(&r->split);
    efv_finder_clear(&r->finder);
}

/* The length of a name without an image's ending, which some tools write into the lists. */
static int stem_length(const char *name) {
    return (int)(strlen(name) - (efv_is_image_path(name) ? strlen(efv_path_ending(name)) + 1 : 0));
}

static efv_status find_member(efv_context *context, reading *r, const char *folder,
                              const char *name, int length, const char *ending, efv_path path,
                              bool *found) {
    char relative[EFV_PATH_SIZE + 1];
    snprintf(relative, sizeof relative, "%s/%.*s%s", folder, length, name, ending);
    EFV_TRY(efv_path_join(context, r->root, relative, path));
    return efv_find_path(context, &r->finder, path, found);
}

/* A missing image is given the ending .jpg, and is reported when it is read. */
static efv_status find_listed_image(efv_context *context, reading *r, const char *name,
                                    efv_path path, bool *found) {
    const int length = (int)strlen(name);
    EFV_TRY(find_member(context, r, "JPEGImages", name, length, ".jpg", path, found));
    efv_path other;
    if (*found)
        return EFV_OK;
    EFV_TRY(find_member(context, r, "JPEGImages", name, length, "", other, found));
    EFV_TRY(efv_find_input(context, &r->finder, other, found));
    return *found ? efv_path_join(context, "", other, path) : EFV_OK;
}

/* <filename> goes stale when files are renamed, so it counts only if there is such a file. */
static efv_status find_image(efv_context *context, reading *r, const char *name,
                             const char *filename, efv_path path) {
    bool declared = false, listed = false;
    if (*filename)
        EFV_TRY(find_member(context, r, "JPEGImages", filename, (int)strlen(filename), "", path,
                            &declared));
    while (!declared && strpbrk(filename, "/\\")) { /* a path on the annotator's machine */
        filename = strpbrk(filename, "/\\") + 1;
        EFV_TRY(find_member(context, r, "JPEGImages", filename, (int)strlen(filename), "", path,
                            &declared));
    }
    if (*filename && (!declared || efv_is_folder(path)) && !efv_is_image_path(filename))
        EFV_TRY(find_listed_image(context, r, filename, path, &declared));
    if (!*filename || !declared)
        return find_listed_image(context, r, name, path, &listed);
    efv_path stem, other;
    snprintf(stem, sizeof stem, "%.*s", stem_length(filename), filename);
    snprintf(other, sizeof other, "%.*s", stem_length(name), name);
    if (!efv_same_name(stem, other))
        EFV_TRY(find_listed_image(context, r, name, other, &listed));
    if (listed && strcmp(path, other) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "its <filename> is %s, but it is named after %s; correct or remove the "
                        "<filename>, or rename the annotation",
                        path, other);
    return EFV_OK;
}

static double smallest_scale(const void *unused, size_t width, size_t height) {
    (void)unused;
    return 1 / (double)EFV_MAX(width, height);
}

/* Boxes follow an image that was resized after they were drawn. */
static efv_status scale_boxes(efv_context *context, const efv_voc_annotation *a, const char *path,
                              efv_box *boxes) {
    EFV_SCOPE(context);
    efv_image image;
    const efv_status status =
        efv_read_image(context, path, &(efv_reduction_hint){smallest_scale, NULL}, &image);
    if (status != EFV_OK) /* a bad image is reported with the others, when the job reads it */
        return efv_is_input_failure(status) ? EFV_OK : status;
    const double across = (double)image.width / a->width, down = (double)image.height / a->height;
    /* Each side may have been rounded by a pixel, at either size. */
    const double slack =
        1 / fmin(a->width, (double)image.width) + 1 / fmin(a->height, (double)image.height);
    if (fabs(log(across / down)) > slack)
        return EFV_FAIL(
            context, EFV_ERROR_INPUT,
            "its boxes are for an image of %g x %g, but %s is %zu x %zu, so it may have "
            "been cropped, stretched or turned; correct the boxes and <size>",
            a->width, a->height, path, image.width, image.height);
    for (efv_box *box = boxes; box < boxes + a->count; box++)
        *box = (efv_box){(float)(box->left * across), (float)(box->top * down),
                         (float)(box->right * across), (float)(box->bottom * down)};
    return EFV_OK;
}

static efv_status add_annotated(efv_context *context, reading *r, size_t index,
                                const efv_voc_annotation *a) {
    EFV_SCOPE(context);
    efv_path path;
    efv_box *boxes;
    EFV_TRY(find_image(context, r, r->split.images.names[index], a->filename, path));
    EFV_SCRATCH(context, boxes, a->count);
    for (size_t i = 0; i < a->count; i++) {
        const efv_voc_object *object = &a->objects[i];
        EFV_TRY(efv_add_voc_label(context, &r->split, index, object->name, object->difficult,
                                  r->dataset));
        if (r->boxes)
            boxes[i] = object->box;
    }
    if (a->count && a->width > 0 && a->height > 0)
        EFV_TRY(scale_boxes(context, a, path, boxes));
    const efv_input input = {
        .path = path, .boxes = r->boxes ? boxes : NULL, .box_count = r->boxes ? a->count : 0};
    return efv_dataset_add(context, r->dataset, &input, NULL, 0, NULL);
}

static efv_status add_image(efv_context *context, reading *r, size_t index) {
    const char *name = r->split.images.names[index];
    efv_path path;
    bool found;
    EFV_TRY(find_member(context, r, "Annotations", name, (int)strlen(name), ".xml", path, &found));
    if (!found)
        EFV_TRY(
            find_member(context, r, "Annotations", name, stem_length(name), ".xml", path, &found));
    EFV_CLEANUP(efv_voc_annotation_clear) efv_voc_annotation annotation = {0};
    /* Lists for each class are enough to label the images. */
    if (found || r->boxes || !r->split.verdicts.count)
        EFV_TRY(efv_read_voc_annotation(context, path, r->boxes, &annotation));
    EFV_TRY_IN(context, add_annotated(context, r, index, &annotation), "%s", path);
    return EFV_OK;
}

efv_status efv_read_voc(efv_context *context, const char *root, const efv_dataset_options *options,
                        efv_dataset *dataset) {
    if (!options->split)
        return EFV_FAIL(
            context, EFV_ERROR_USAGE,
            "%s is a VOC root; choose its images with --split, such as trainval or test", root);
    EFV_CLEANUP(clear_reading)
    reading r = {.root = root, .boxes = options->boxes, .dataset = dataset};
    dataset->multilabel = true;
    EFV_TRY(efv_read_voc_lists(context, root, options->split, &r.split, dataset));
    for (size_t i = 0; i < r.split.images.count; i++)
        EFV_TRY(add_image(context, &r, i));
    return EFV_OK;
}

static bool is_voc_root(efv_context *context, const char *folder) {
    efv_path images;
    return efv_path_join(context, folder, "JPEGImages", images) == EFV_OK && efv_is_folder(images);
}

efv_status efv_find_voc_root(efv_context *context, const char *folder, efv_path root) {
    if (is_voc_root(context, folder))
        return efv_path_join(context, "", folder, root);
    EFV_NAMES subfolders = {0};
    EFV_TRY(efv_list_subfolders(context, folder, &subfolders));
    root[0] = 0;
    for (size_t i = 0; i < subfolders.count; i++) {
        efv_path child;
        EFV_TRY(efv_path_join(context, folder, subfolders.names[i], child));
        if (!is_voc_root(context, child))
            continue;
        if (root[0])
            return EFV_FAIL(context, EFV_ERROR_USAGE, "both %s and %s are VOC roots; name one",
                            root, child);
        memcpy(root, child, sizeof child);
    }
    return EFV_OK;
}
