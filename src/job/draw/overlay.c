#include "job/draw/overlay.h"

#include <math.h>

/* Orange and blue stay apart for colour-blind readers. */
static const float colour_for[3] = {255, 122, 0}, colour_against[3] = {20, 110, 255};

/* A map of evidence per pixel. It has one more row and column than the picture. */
typedef struct evidence {
    double *values;
    size_t width, height, stride;
} evidence;

/* The pixels [ends[0], ends[1]) that a patch covers along one axis: always at least one. */
static void cover(double centre, double side, double scale, size_t length, size_t ends[2]) {
    const double first = fmin(fmax(round(scale * (centre - side / 2)), 0), (double)length - 1);
    ends[0] = (size_t)first;
    ends[1] = (size_t)fmin(fmax(round(scale * (centre + side / 2)), first + 1), (double)length);
}

/* Spreads each contribution evenly over its patch. Only the four corners are marked, with
 * alternating signs, and one running sum over the whole map then fills every rectangle. */
static void spread(const efv_result *explanation, const evidence *map) {
    const efv_array *contributions = efv_result_array(explanation, "contributions");
    const float(*patches)[3] = (const float(*)[3])efv_result_array(explanation, "positions")->data;
    const double *size = efv_result_array(explanation, "size")->data;
    for (size_t i = 0; i < contributions->shape[0]; i++) {
        size_t x[2], y[2];
        cover(patches[i][0], patches[i][2], (double)map->width / size[0], map->width, x);
        cover(patches[i][1], patches[i][2], (double)map->height / size[1], map->height, y);
        const double density =
            ((const double *)contributions->data)[i] / (double)((x[1] - x[0]) * (y[1] - y[0]));
        for (size_t corner = 0; corner < 4; corner++)
            map->values[y[corner / 2] * map->stride + x[corner % 2]] +=
                corner == 0 || corner == 3 ? density : -density;
    }
    for (size_t y = 0; y < map->height; y++) {
        double *row = map->values + y * map->stride, sum = 0;
        for (size_t x = 0; x < map->width; x++) {
            sum += row[x];
            row[x] = sum + (y ? (row - map->stride)[x] : 0);
        }
    }
}

/* Exponential smoothing, forwards and then backwards so that nothing shifts. */
static void smooth_line(double *line, size_t count, size_t step, double weight) {
    for (size_t i = 1; i < count; i++)
        line[i * step] += weight * (line[(i - 1) * step] - line[i * step]);
    for (size_t i = count - 1; i > 0; i--)
        line[(i - 1) * step] += weight * (line[i * step] - line[(i - 1) * step]);
}

/* Hides the edges of patches, and makes single-pixel ones visible. */
static void smooth(const evidence *map) {
    const double weight = exp(-100.0 / (double)EFV_MAX(map->width, map->height));
    for (size_t y = 0; y < map->height; y++)
        smooth_line(map->values + y * map->stride, map->width, 1, weight);
    for (size_t x = 0; x < map->width; x++)
        smooth_line(map->values + x, map->height, map->stride, weight);
}

static double root_mean_square(const evidence *map) {
    double sum = 0;
    for (size_t y = 0; y < map->height; y++)
        for (size_t x = 0; x < map->width; x++)
            sum += pow(map->values[y * map->stride + x], 2);
    return sqrt(sum / (double)(map->width * map->height));
}

/* The image turns grey, so that all colour is evidence, and its detail shows through the tint. */
static void tint(uint8_t *rgb, float strength) {
    const float grey = (0.299f * rgb[0] + 0.587f * rgb[1] + 0.114f * rgb[2]) / 255;
    const float *colour = strength > 0 ? colour_for : colour_against;
    for (size_t i = 0; i < 3; i++) {
        const float plain = 255 * (0.12f + 0.8f * grey);
        const float tinted = grey < 0.5f ? colour[i] * (0.4f + 1.2f * grey)
                                         : colour[i] + (255 - colour[i]) * (1.2f * grey - 0.6f);
        rgb[i] = (uint8_t)lrintf(plain + fabsf(strength) * (tinted - plain));
    }
}

efv_status efv_paint_overlay(efv_context *context, const efv_result *explanation, uint8_t *rgb,
                             size_t width, size_t height) {
    EFV_SCOPE(context);
    evidence map = {NULL, width, height, width + 1};
    EFV_SCRATCH_ZEROED(context, map.values, map.stride * (map.height + 1));
    spread(explanation, &map);
    smooth(&map);
    const double unit = 1.5 * root_mean_square(&map);
    for (size_t y = 0; y < map.height; y++)
        for (size_t x = 0; x < map.width; x++)
            tint(rgb + 3 * (y * map.width + x),
                 unit > 0 ? (float)tanh(map.values[y * map.stride + x] / unit) : 0);
    return EFV_OK;
}
