/* efv: maps, which say what lies at each place of an image. The rules at the top of efv.h hold. */
#ifndef EFV_MAP_H
#define EFV_MAP_H

#include "efv/efv.h"

#ifdef __cplusplus
extern "C" {
#endif

#define EFV_WHOLE_IMAGE SIZE_MAX

/* In the pixels of the image to be mapped. Leave zero what you do not choose. */
typedef struct efv_map_options {
    /* How much of the image shows as much as one training image did; by default, their median
     * size. Without a height, the window has their proportions. With a width of EFV_WHOLE_IMAGE,
     * the image is one window. Models of version 0.1 need a width. */
    size_t window_width, window_height;
    size_t stride; /* from one window to the next; by default, a quarter of a classifier's window */
    /* Describe each of a classifier's windows by itself, as if it had been cut out. That takes
     * several times as long, and is more often right where classes meet. */
    bool exact;
} efv_map_options;

typedef enum efv_map_kind {
    EFV_MAP_CLASSES, /* a score for each class, on the scale of efv_score */
    EFV_MAP_ANOMALY, /* one score, which is above 1 where a place is anomalous */
    /* One number: what the patches would add to a class's score, if all of the image spoke as this
     * place does. Its mean is what they do add. */
    EFV_MAP_EVIDENCE
} efv_map_kind;

/* What a place has instead of a class. The first is for one that the model rejects as unfamiliar,
 * or to which a multi-label model gives no label. */
enum { EFV_PLACE_NO_CLASS = -1, EFV_PLACE_NO_DATA = -2 };

/* Anomalous places that touch. */
typedef struct efv_anomaly {
    efv_box box;
    float score; /* the highest of theirs */
    double area; /* in pixels */
} efv_anomaly;

/* Scores on a grid that covers an image evenly. Only the library makes one. */
typedef struct efv_image_map {
    efv_map_kind kind;
    size_t width, height;               /* of the upright image */
    size_t window_width, window_height; /* as in efv_map_options */
    size_t rows, columns, depth;
    const float *scores; /* rows x columns x depth; NaN where the image is masked or has no data */

    /* These are NULL for evidence. */
    const int32_t
        *classes; /* rows x columns: the best class, EFV_PLACE_NO_CLASS or EFV_PLACE_NO_DATA */
    /* The pixels of each class, and then those of none. A place counts for each of its labels. */
    const double *areas;
    double data_area;  /* the pixels of all the places that have scores */
    double pixel_area; /* of one pixel, in the units of a GeoTIFF's projection squared; or NaN */
    size_t anomaly_count;
    const efv_anomaly *anomalies; /* the highest score first */

    /* From efv_map_evidence: the class, and the whole image's score and probability for it, as in
     * efv_prediction. Otherwise they are EFV_BEST_CLASS and NaN. */
    size_t class_index;
    float score, probability;
} efv_image_map;

/* Maps an image of any size, within the memory allowed.
 * @param model     a classifier or anomaly model of images
 * @param input     an image, perhaps with a mask, but without boxes
 * @param options   NULL for the defaults
 * @param[out] map  of its classes, or of its anomaly */
EFV_API efv_status efv_map_image(efv_context *context, const efv_model *model,
                                 const efv_input *input, const efv_map_options *options,
                                 efv_image_map **map);

/* Maps what an image's score for one class rests on: the evidence of its patches or, where the
 * model scores places by themselves, those scores.
 * @param model, input, class_index  as for efv_explain, but only an image without boxes will do
 * @param[out] explanation           NULL, or what efv_explain gives; NULL if places are scored
 * @param[out] map                   of the evidence or the scores */
EFV_API efv_status efv_map_evidence(efv_context *context, const efv_model *model,
                                    const efv_input *input, size_t class_index,
                                    efv_result **explanation, efv_image_map **map);
EFV_API void efv_image_map_free(efv_image_map *map);

/* Draws the image beside a copy with the map laid over it, under a title and above a legend.
 * @param model, input  those that the map was made from
 * @param map           to draw
 * @param class_index   a class whose strength to show, or EFV_BEST_CLASS for the usual picture
 * @param jpeg          or else PNG
 * @param[out] bytes    the contents of a PNG or JPEG file
 * @param[out] size     how many there are */
EFV_API efv_status efv_draw_map(efv_context *context, const efv_model *model,
                                const efv_input *input, const efv_image_map *map,
                                size_t class_index, bool jpeg, void **bytes, size_t *size);

/* Makes sure, before long work, that efv_save_map knows how to write a file.
 * @param path  of the file */
EFV_API efv_status efv_check_map_path(efv_context *context, const char *path);

/* @param model, input, map, class_index  as for efv_draw_map
 * @param path  ends with .npy for the scores, which lose their last axis unless they are of
 *              classes; with .tif for each pixel's class, or 1 where it is anomalous, with the
 *              input's georeferencing; or with .png, .jpg or nothing for the picture. */
EFV_API efv_status efv_save_map(efv_context *context, const efv_model *model,
                                const efv_input *input, const efv_image_map *map,
                                size_t class_index, const char *path);

#ifdef __cplusplus
}
#endif

#endif
