/* A network as an extractor. The image is squeezed to the network's input, which runs when the
 * first channel asks for rows. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "extractor/network/cache.h"
#include "extractor/network/network.h"
#include "extractor/source.h"

static const efv_network *network_of(const efv_feed *feed) {
    return (const efv_network *)feed->extractor;
}

static const efv_layer *layer_of(const efv_feed *feed) {
    return &network_of(feed)->layers[feed->tap->layer];
}

static double scale(const efv_feed *feed, size_t width, size_t height) {
    return fmax((double)network_of(feed)->width / (double)width,
                (double)network_of(feed)->height / (double)height);
}

/* The state points to the rows of all layers, once they are known. */
static efv_status open_image(efv_context *context, const efv_extractor *self,
                             const efv_source *source, void **state) {
    (void)self, (void)source;
    EFV_ASSIGN(*state, efv_scratch(context, sizeof(const float *), true));
    return EFV_OK;
}

static efv_rows shape(const efv_feed *feed, const efv_describe_request *request) {
    const size_t appended =
        feed->tap->position && (request->projection || request->unprojected) ? 2 : 0;
    return efv_rows_packed(NULL, EFV_ROWS_FLOAT, 0,
                           (request->projection ? feed->pca.outputs : layer_of(feed)->dimension) +
                               appended);
}

/* The centre of a place, as fractions of the image. */
static void locate(const efv_layer *layer, size_t place, double *x, double *y) {
    const size_t row = place / layer->columns;
    *x = ((double)(place % layer->columns) + 0.5) / (double)layer->columns;
    *y = ((double)row + 0.5) / (double)layer->rows;
}

static bool counts(const efv_masked_image *image, size_t x, size_t y) {
    const efv_pixels *pixels = &image->pyramid.pixels;
    const double across = (double)x + 0.5, down = (double)y + 0.5;
    bool boxed = !image->boxes;
    for (const efv_box *box = image->boxes; !boxed && box < image->boxes + image->box_count; box++)
        boxed =
            across >= box->left && across < box->right && down >= box->top && down < box->bottom;
    return boxed && (!pixels->valid || pixels->valid[y * pixels->valid_stride + x]);
}

static bool any_pixel_counts(const efv_masked_image *image, const efv_layer *layer, size_t place) {
    const size_t row = place / layer->columns, column = place % layer->columns;
    for (size_t y = row * image->height / layer->rows; y * layer->rows < (row + 1) * image->height;
         y++)
        for (size_t x = column * image->width / layer->columns;
             x * layer->columns < (column + 1) * image->width; x++)
            if (counts(image, x, y))
                return true;
    return false;
}

/* Lists the places whose centre counts. A mask may lie between all centres, and then those that it
 * touches stand in. */
static efv_status list_places(efv_context *context, const efv_masked_image *image,
                              const efv_layer *layer, size_t **places, size_t *count) {
    EFV_SCRATCH(context, *places, efv_layer_places(layer));
    *count = 0;
    for (size_t touching = 0; touching < 2 && !*count; touching++)
        for (size_t place = 0; place < efv_layer_places(layer); place++) {
            double x, y;
            locate(layer, place, &x, &y);
            if (touching ? any_pixel_counts(image, layer, place)
                         : counts(image, (size_t)(x * (double)image->width),
                                  (size_t)(y * (double)image->height)))
                (*places)[(*count)++] = place;
        }
    return EFV_OK;
}

static efv_status count_rows(efv_context *context, const efv_source *source, void *state,
                             const efv_feed *feed, efv_contents *contents) {
    (void)state;
    EFV_SCOPE(context);
    size_t *places, count;
    EFV_TRY(list_places(context, source->image, layer_of(feed), &places, &count));
    *contents = (efv_contents){.rows = shape(feed, &(efv_describe_request){0})};
    contents->rows.count = feed->tap->average ? count > 0 : count;
    return EFV_OK;
}

static efv_status run(efv_context *context, const efv_source *source, const efv_feed *feed,
                      const float **outputs) {
    const efv_network *network = network_of(feed);
    EFV_TRY(efv_output_cache_get(context, feed->cache, source->index, source->view, outputs));
    if (*outputs || (source->kept && (*outputs = *source->kept)))
        return EFV_OK;
    const efv_level *level;
    float *rows;
    EFV_SCRATCH(context, rows, network->length);
    EFV_TRY(efv_pyramid_level(context, &source->image->pyramid, NULL, network->width,
                              network->height, 0, network->colours == 3, 0, &level));
    EFV_TRY(efv_source_blame(
        context, source,
        efv_network_run(context, network, &feed->tap->normalisation, level->planes, rows)));
    efv_output_cache_put(context, feed->cache, source->index, source->view, rows);
    *outputs = rows;
    if (source->kept) {
        EFV_NEW_RAW(context, rows, network->length);
        *source->kept = memcpy(rows, *outputs, network->length * sizeof *rows);
    }
    return EFV_OK;
}

static size_t cuts_below(const double *cuts, size_t count, double value) {
    size_t below = 0;
    while (below < count && cuts[below] <= value)
        below++;
    return below;
}

/* Draws the request's sample from the places, and orders it by pooling cell. */
static efv_status arrange(efv_context *context, const efv_layer *layer,
                          const efv_describe_request *request, size_t **places, size_t *count,
                          size_t *cell_starts) {
    const efv_cuts *cuts = request->cuts ? request->cuts : &(efv_cuts){0};
    const size_t *all = *places, total = *count,
                 wanted = request->sample ? EFV_MIN(request->sample, total) : total;
    EFV_SCRATCH(context, *places, wanted);
    *count = cell_starts[0] = 0;
    for (size_t cell = 0; cell < (cuts->y_count + 1) * (cuts->x_count + 1);
         cell_starts[++cell] = *count)
        for (size_t i = 0; i < wanted; i++) {
            const size_t place =
                all[wanted < total ? efv_stratified(request->sample_key, i, wanted, total) : i];
            double x, y;
            locate(layer, place, &x, &y);
            if (cuts_below(cuts->y, cuts->y_count, y) * (cuts->x_count + 1) +
                    cuts_below(cuts->x, cuts->x_count, x) ==
                cell)
                (*places)[(*count)++] = place;
        }
    return EFV_OK;
}

static efv_status average(efv_context *context, const size_t *places, size_t count,
                          const efv_layer *layer, const float **values) {
    float *mean;
    EFV_SCRATCH_ZEROED(context, mean, layer->dimension);
    const float share = 1 / (float)EFV_MAX(count, 1);
    for (size_t i = 0; i < count; i++)
        for (size_t d = 0; d < layer->dimension; d++)
            mean[d] += share * (*values)[places[i] * layer->dimension + d];
    *values = mean;
    return EFV_OK;
}

static efv_status describe(efv_context *context, const efv_source *source, void *state,
                           const efv_feed *feed, const efv_describe_request *request,
                           efv_features *features) {
    const efv_masked_image *image = source->image;
    const float **outputs = state;
    efv_layer layer = *layer_of(feed);
    if (!*outputs)
        EFV_TRY(run(context, source, feed, outputs));
    const float *values = *outputs + layer.offset;
    size_t *places, count;
    EFV_TRY(list_places(context, image, &layer, &places, &count));
    if (feed->tap->average) {
        EFV_TRY(average(context, places, count, &layer, &values));
        layer.rows = layer.columns = 1;
        places[0] = 0;
        count = count > 0;
    }
    EFV_TRY(arrange(context, &layer, request, &places, &count, features->cell_starts));

    efv_rows rows = shape(feed, request);
    const size_t kept = request->projection ? feed->pca.outputs : layer.dimension;
    const size_t raw_stride = request->projection ? layer.dimension : rows.dimension;
    float *raw, *described;
    efv_patch *patches;
    EFV_SCRATCH(context, described, count * rows.dimension);
    EFV_SCRATCH(context, patches, count);
    EFV_SCOPE(context);
    raw = described;
    if (request->projection)
        EFV_SCRATCH(context, raw, count * raw_stride);
    const double width = (double)image->width, height = (double)image->height;
    const float side = (float)sqrt(width * height / (double)efv_layer_places(&layer));
    for (size_t i = 0; i < count; i++) {
        double x, y;
        locate(&layer, places[i], &x, &y);
        memcpy(raw + i * raw_stride, values + places[i] * layer.dimension,
               layer.dimension * sizeof *raw);
        patches[i] = (efv_patch){(float)((double)image->left + x * width),
                                 (float)((double)image->top + y * height), side};
        if (rows.dimension > kept) {
            described[i * rows.dimension + kept] = (float)(x - 0.5);
            described[i * rows.dimension + kept + 1] = (float)(y - 0.5);
        }
    }
    const efv_rows unprojected = efv_rows_packed(raw, EFV_ROWS_FLOAT, count, layer.dimension);
    if (request->projection)
        EFV_TRY(efv_project(context, request->projection, &unprojected, described, rows.dimension));
    rows.data = described;
    rows.count = count;
    features->rows = rows;
    features->patches = request->positions ? patches : NULL;
    return EFV_OK;
}

const efv_extractor efv_network_methods = {scale, open_image, shape, count_rows,
                                           .describe = describe};
