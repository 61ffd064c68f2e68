/* A frozen network: its file, and where its outputs lie on an image. */
#pragma once

#include "extractor/extractor.h"
#include "extractor/network/runtime.h"

enum { EFV_MAX_NETWORK_BYTES = INT32_MAX };

/* An output, read as one row for each place of a grid that covers the image. A global vector has a
 * grid of one place. */
typedef struct efv_layer {
    size_t output;
    size_t rows, columns, dimension;
    bool channels_first;
    size_t prefix; /* tokens before the grid's, such as a class token */
    size_t offset; /* of its rows among those of all layers, in floats */
} efv_layer;

/* An intensity v of each colour enters the network as (v - mean) / deviation. */
typedef struct efv_normalisation {
    double mean[3], deviation[3];
} efv_normalisation;

/* What one channel reads from a network. */
typedef struct efv_tap {
    size_t layer;
    bool average;  /* the mean of the layer's rows, in place of them */
    bool position; /* append x and y, from -1/2 to 1/2, after the projection */
    efv_normalisation normalisation;
} efv_tap;

extern const efv_extractor efv_network_methods;

/* Settings and models share it, and it never changes. */
typedef struct efv_network {
    efv_extractor extractor;
    atomic_size_t owners;
    uint8_t *bytes;
    size_t size;
    efv_session session;

    size_t width, height, colours; /* of its input */
    bool channels_last;
    efv_normalisation normalisation; /* its own, or else ImageNet's */
    efv_layer layers[EFV_MAX_OUTPUTS];
    size_t layer_count, length; /* floats in all layers */
} efv_network;

/* Copies the bytes of an ONNX file, and runs it once to see what it gives. */
efv_status efv_network_new(efv_context *context, const void *bytes, size_t size,
                           efv_network **network);

/* Both take NULL. The last owner to call efv_network_free releases it. */
efv_network *efv_network_share(efv_network *network);
void efv_network_free(efv_network *network);
EFV_DEFINE_OWNED(efv_network)

/* Its resident memory, roughly: the file, the runtime's copy of the weights, and the runtime. */
static inline size_t efv_network_footprint(const efv_network *network) {
    return 2 * network->size + (32 << 20);
}

static inline size_t efv_layer_places(const efv_layer *layer) {
    return layer->rows * layer->columns;
}

static inline const char *efv_layer_name(const efv_network *network, size_t layer) {
    return network->session.output_names[network->layers[layer].output];
}

/* Fills `length` floats with every layer's rows. The planes have the input's size. */
efv_status efv_network_run(efv_context *context, const efv_network *network,
                           const efv_normalisation *normalisation, const efv_plane planes[3],
                           float *rows);
