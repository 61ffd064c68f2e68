#include "extractor/network/network.h"

#include <float.h>
#include <string.h>

#include "extractor/network/onnx.h"
#include "io/file/json.h"

enum { USUAL_SIDE = 224, LONGEST_SIDE = 4096, MOST_VALUES = 1 << 26, MOST_PREFIX_TOKENS = 32 };

efv_network *efv_network_share(efv_network *network) {
    if (network)
        network->owners++;
    return network;
}

void efv_network_free(efv_network *network) {
    if (!network || --network->owners)
        return;
    efv_session_close(&network->session);
    free(network->bytes);
    free(network);
}

static bool is_colour_count(int64_t length) { return length == 1 || length == 3; }

static efv_status read_input(efv_context *context, json_t *metadata, efv_network *network) {
    const int64_t *shape = network->session.input.shape;
    network->channels_last = !is_colour_count(shape[1]) && is_colour_count(shape[3]);
    const int64_t *sides = shape + (network->channels_last ? 1 : 2),
                  colours = shape[network->channels_last ? 3 : 1];
    json_int_t height = USUAL_SIDE, width = USUAL_SIDE;
    json_unpack(metadata, "{s[II]}", "size", &height, &width);
    height = sides[0] < 0 ? height : sides[0];
    width = sides[1] < 0 ? width : sides[1];
    if (network->session.input.rank != 4 || (shape[0] >= 0 && shape[0] != 1) ||
        (colours >= 0 && !is_colour_count(colours)) || EFV_MIN(height, width) < 1 ||
        EFV_MAX(height, width) > LONGEST_SIDE)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the network's input is not an image: it must be float32, 1 x 3 x H x W or "
                        "1 x H x W x 3, or grey, with sides up to %d",
                        LONGEST_SIDE);
    network->height = (size_t)height;
    network->width = (size_t)width;
    network->colours = colours == 1 ? 1 : 3;

    efv_normalisation *own = &network->normalisation;
    *own = (efv_normalisation){{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
    const json_t *mean = json_object_get(metadata, "mean"),
                 *deviation = json_object_get(metadata, "std");
    for (size_t i = 0; (mean || deviation) && i < network->colours; i++) {
        own->mean[i] = json_number_value(json_array_get(mean, i));
        own->deviation[i] = json_number_value(json_array_get(deviation, i));
        if (!(own->deviation[i] > 0))
            return EFV_FAIL(
                context, EFV_ERROR_INPUT,
                "the network's metadata needs a \"mean\" and a \"std\" for each colour");
    }
    return EFV_OK;
}

static efv_status new_input(efv_context *context, const efv_network *network, efv_tensor *input) {
    const int64_t height = (int64_t)network->height, width = (int64_t)network->width,
                  colours = (int64_t)network->colours;
    *input = network->channels_last ? (efv_tensor){4, {1, height, width, colours}, NULL}
                                    : (efv_tensor){4, {1, colours, height, width}, NULL};
    EFV_SCRATCH(context, input->data, network->colours * network->height * network->width);
    return EFV_OK;
}

/* How far a grid is from the proportions of the input. */
static double distortion(const efv_network *network, int64_t rows, int64_t columns) {
    return fabs(
        log((double)rows / (double)columns * (double)network->width / (double)network->height));
}

/* Tokens are a few leading ones and then a grid of square patches, with or without those that the
 * input's edge cuts. If no such grid fits, they are taken for a single line. */
static void find_token_grid(const efv_network *network, size_t tokens, efv_layer *layer) {
    size_t least_prefix = MOST_PREFIX_TOKENS + 1;
    layer->rows = 1;
    layer->columns = tokens;
    for (size_t cut = 0; cut < 2; cut++)
        for (size_t side = 1; side <= EFV_MIN(network->height, network->width); side++) {
            const size_t rows = (network->height + cut * (side - 1)) / side,
                         columns = (network->width + cut * (side - 1)) / side;
            /* A class token is far more usual than a cut patch. */
            if (rows * columns <= tokens && tokens - rows * columns + cut < least_prefix) {
                least_prefix = tokens - rows * columns + cut;
                layer->rows = rows;
                layer->columns = columns;
            }
        }
}

/* By the output's entry in the metadata, or else by its shape. False if it holds no features. */
static bool read_layer(const efv_network *network, const efv_tensor *output, json_t *entry,
                       efv_layer *layer) {
    const int64_t *shape = output->shape;
    const char *layout = "";
    json_int_t rows = 0, columns = 0;
    json_unpack(entry, "{s?s s?[II]}", "layout", &layout, "grid", &rows, &columns);
    bool empty = output->rank < 2 || shape[0] != 1;
    for (size_t axis = 1; axis < output->rank; axis++)
        empty |= shape[axis] < 1;
    if (empty)
        return false;
    layer->rows = layer->columns = 1;
    layer->dimension = (size_t)shape[output->rank - 1];
    if (output->rank == 3) {
        const size_t tokens = (size_t)shape[1];
        find_token_grid(network, tokens, layer);
        if (rows > 0 && columns > 0 && efv_product((size_t)rows, (size_t)columns) <= tokens) {
            layer->rows = (size_t)rows;
            layer->columns = (size_t)columns;
        }
        layer->prefix = tokens - efv_layer_places(layer);
    } else if (output->rank == 4) {
        const double leaning =
            distortion(network, shape[1], shape[2]) - distortion(network, shape[2], shape[3]);
        layer->channels_first = *layout        ? strcmp(layout, "nhwc") != 0
                                : leaning != 0 ? leaning > 0
                                               : !network->channels_last;
        layer->rows = (size_t)shape[1 + layer->channels_first];
        layer->columns = (size_t)shape[2 + layer->channels_first];
        layer->dimension = (size_t)shape[layer->channels_first ? 1 : 3];
    }
    return true;
}

typedef struct inspection {
    efv_network *network;
    json_t *layers;
} inspection;

static efv_status list_layers(efv_context *context, const efv_tensor *outputs, void *user) {
    const inspection *job = user;
    efv_network *network = job->network;
    for (size_t i = 0; i < network->session.output_count; i++) {
        efv_layer layer = {.output = i, .offset = network->length};
        if (!read_layer(network, &outputs[i],
                        json_object_get(job->layers, network->session.output_names[i]), &layer))
            continue;
        network->layers[network->layer_count++] = layer;
        network->length += efv_layer_places(&layer) * layer.dimension;
        if (network->length > MOST_VALUES || layer.dimension > EFV_MAX_DIMENSION)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the network's outputs may hold %d values, in rows of up to %d",
                            MOST_VALUES, EFV_MAX_DIMENSION);
    }
    if (!network->layer_count)
        return EFV_FAIL(
            context, EFV_ERROR_INPUT,
            "the network has no float32 output that is a feature map, tokens or a vector");
    return EFV_OK;
}

efv_status efv_network_new(efv_context *context, const void *bytes, size_t size,
                           efv_network **network) {
    if (size > EFV_MAX_NETWORK_BYTES)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "a network may have %d bytes",
                        EFV_MAX_NETWORK_BYTES);
    EFV_TRY(efv_check_self_contained(context, bytes, size));
    EFV_SCOPE(context);
    EFV_OWNED(efv_network) made = NULL;
    EFV_NEW(context, made, 1);
    made->extractor = efv_network_methods;
    made->owners = 1;
    EFV_TRY(efv_session_open(context, bytes, size, &made->session));
    EFV_NEW_RAW(context, made->bytes, size);
    memcpy(made->bytes, bytes, made->size = size);

    EFV_JSON metadata = made->session.metadata ? json_loads(made->session.metadata, 0, NULL) : NULL;
    efv_tensor blank;
    EFV_TRY(read_input(context, metadata, made));
    EFV_TRY(new_input(context, made, &blank));
    memset(blank.data, 0, made->colours * made->height * made->width * sizeof(float));
    EFV_TRY(efv_session_run(context, &made->session, &blank, list_layers,
                            &(inspection){made, json_object_get(metadata, "layers")}));
    *network = EFV_TAKE(made);
    return EFV_OK;
}

/* In squares that stay in cache. */
static void transpose(const float *from, size_t rows, size_t columns, float *to) {
    enum { SIDE = 16 };
    for (size_t top = 0; top < rows; top += SIDE)
        for (size_t column = 0; column < columns; column++)
            for (size_t row = top; row < EFV_MIN(top + SIDE, rows); row++)
                to[column * rows + row] = from[row * columns + column];
}

typedef struct reading {
    const efv_network *network;
    float *rows;
} reading;

static efv_status keep_rows(efv_context *context, const efv_tensor *outputs, void *user) {
    const reading *job = user;
    const efv_network *network = job->network;
    for (const efv_layer *layer = network->layers; layer < network->layers + network->layer_count;
         layer++) {
        const efv_tensor *output = &outputs[layer->output];
        const char *name = network->session.output_names[layer->output];
        const size_t places = efv_layer_places(layer);
        size_t count = output->rank > 0;
        for (size_t axis = 0; axis < output->rank; axis++)
            count *= (size_t)output->shape[axis];
        if (count != (layer->prefix + places) * layer->dimension)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the size of the network's output '%s' depends on the image", name);
        bool finite = true;
        for (size_t i = 0; i < count; i++)
            finite &= fabsf(output->data[i]) <= FLT_MAX;
        if (!finite)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "the network's output '%s' holds NaN or infinity", name);
        if (layer->channels_first)
            transpose(output->data, layer->dimension, places, job->rows + layer->offset);
        else
            memcpy(job->rows + layer->offset, output->data + layer->prefix * layer->dimension,
                   places * layer->dimension * sizeof(float));
    }
    return EFV_OK;
}

efv_status efv_network_run(efv_context *context, const efv_network *network,
                           const efv_normalisation *normalisation, const efv_plane planes[3],
                           float *rows) {
    EFV_SCOPE(context);
    efv_tensor input;
    EFV_TRY(new_input(context, network, &input));
    const size_t width = network->width, step = network->channels_last ? network->colours : 1;
    for (size_t colour = 0; colour < network->colours; colour++) {
        const float mean = (float)normalisation->mean[colour],
                    gain = (float)(1 / normalisation->deviation[colour]);
        float *to = input.data + colour * (network->channels_last ? 1 : network->height * width);
        for (size_t y = 0; y < network->height; y++) {
            const float *from = efv_plane_row(&planes[colour], (ptrdiff_t)y);
            for (size_t x = 0; x < width; x++, to += step)
                *to = (from[x] - mean) * gain;
        }
    }
    return efv_session_run(context, &network->session, &input, keep_rows,
                           &(reading){network, rows});
}
