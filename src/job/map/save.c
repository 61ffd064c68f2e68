/* A map as a file: its scores, its classes or its picture. */
#include <string.h>

#include "base/array.h"
#include "head/places/novelty.h"
#include "io/array/npy.h"
#include "io/file/path.h"
#include "io/file/text.h"
#include "io/image/class_tiff.h"
#include "job/draw/colours.h"
#include "job/map/map.h"
#include "job/map/raster.h"

efv_status efv_check_map_path(efv_context *context, const char *path) {
    const char *ending = efv_path_ending(path);
    if (!*ending || efv_is_one_of(ending, "npy tif tiff png jpg jpeg"))
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "%s: end the name with .png or .jpg for a picture, .tif for each pixel's "
                    "class, or .npy for the scores",
                    path);
}

static efv_status save_scores(efv_context *context, const efv_image_map *map, const char *path) {
    const efv_array shape = {NULL, EFV_FLOAT32, map->kind == EFV_MAP_CLASSES ? 3 : 2,
                             .shape = {map->rows, map->columns, map->depth}};
    EFV_OWNED(efv_output) output = NULL;
    EFV_TRY(efv_output_open(context, path, &output));
    EFV_TRY(efv_output_npy_header(context, output, &shape));
    EFV_TRY(efv_output_write(context, output, map->scores,
                             map->rows * map->columns * map->depth * sizeof *map->scores));
    return efv_output_commit(context, output);
}

/* Whatever the order of the model's classes, a mask has 1 where something is amiss. */
static efv_status make_mask(efv_context *context, const efv_model *model, const char *names[2],
                            efv_class_image *image) {
    const int32_t *classes = image->classes.data;
    int32_t *mask;
    EFV_SCRATCH(context, mask, efv_array_count(&image->classes));
    for (size_t i = 0; i < efv_array_count(&image->classes); i++)
        mask[i] = classes[i] < 0 ? classes[i] : classes[i] == EFV_ANOMALOUS;
    for (size_t value = 0; value < 2; value++) {
        const int32_t k = value ? EFV_ANOMALOUS : EFV_GOOD;
        names[value] = image->names[k];
        memcpy(image->colours[value], efv_class_colour(model, k).rgb, 3);
    }
    image->classes.data = mask;
    image->names = names;
    return EFV_OK;
}

static efv_status encode_classes(efv_context *context, const efv_model *model,
                                 const efv_input *input, const efv_image_map *map, void **bytes,
                                 size_t *size) {
    if (!map->classes)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "evidence has no classes for a TIFF; write a .png, .jpg or .npy file");
    EFV_SCOPE(context);
    efv_class_image image = {{map->classes, EFV_INT32, 2, .shape = {map->rows, map->columns}},
                             map->width,
                             map->height,
                             model->head->class_count,
                             .names = (const char *const *)model->head->class_names};
    for (size_t k = 0; k < EFV_COUNT(image.colours); k++)
        memcpy(image.colours[k],
               efv_class_colour(model, k < image.class_count ? (int32_t)k : EFV_PLACE_NO_CLASS).rgb,
               3);
    const char *names[2];
    if (map->kind == EFV_MAP_ANOMALY)
        EFV_TRY(make_mask(context, model, names, &image));
    EFV_TRY(efv_read_georeference(context, efv_image_path(input), &image.georeference));
    if (image.georeference.from_world_file)
        efv_notice(context, "the TIFF takes its place from the image's world file, which names no "
                            "projection; give it that of the image");
    return efv_encode_class_tiff(context, &image, bytes, size);
}

efv_status efv_save_map(efv_context *context, const efv_model *model, const efv_input *input,
                        const efv_image_map *map, size_t class_index, const char *path) {
    const char *ending = efv_path_ending(path);
    EFV_TRY(efv_check_map_path(context, path));
    if (efv_is_one_of(ending, "npy"))
        return save_scores(context, map, path);
    EFV_FREED void *bytes = NULL;
    size_t size;
    if (efv_is_one_of(ending, "tif tiff"))
        EFV_TRY(encode_classes(context, model, input, map, &bytes, &size));
    else
        EFV_TRY(efv_draw_map(context, model, input, map, class_index,
                             efv_is_one_of(ending, "jpg jpeg"), &bytes, &size));
    return efv_write_file(context, path, bytes, size);
}
