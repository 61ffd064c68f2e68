/* An extractor turns an input into rows. It is opened once for each input, however many channels
 * read from it, so what they have in common is computed once. */
#pragma once

#include "base/limits.h"
#include "extractor/features.h"
#include "extractor/image/masked.h"
#include "extractor/pca.h"
#include "io/array/number_table.h"

typedef struct efv_extractor efv_extractor;

/* The factors by which the training images were scaled; 0 where unknown. */
typedef struct efv_magnification {
    double least, typical, most;
} efv_magnification;

/* What one channel reads from its extractor. */
typedef struct efv_feed {
    const efv_extractor *extractor;
    const struct efv_sampling *sampling; /* for the grid */
    const struct efv_tap *tap;           /* for a network */
    struct efv_output_cache *cache;      /* likewise, and only while a job learns; may be NULL */
    const efv_radiometry *radiometry;
    bool crop;   /* as for efv_masked_image_new */
    bool turned; /* the image's four quarter-turns are all described */
    efv_magnification magnification;
    bool packed_bits, binary; /* bytes are said to hold 8 bits each; the mixture takes bits */
    size_t dimension, side;   /* of the rows before PCA; 0 until they are known */
    efv_columns columns;      /* of the tables that the channel was fitted on */
    efv_pca pca;
} efv_feed;

/* One input, opened by extractor/source.h. */
typedef struct efv_source {
    const efv_input *input;
    size_t index;            /* names an input that has no path */
    size_t view;             /* which of several views (views.h) this shows, or 0 */
    efv_masked_image *image; /* decoded once for all extractors; NULL for a stored set */
    size_t width, height;    /* of the whole image */
    /* Each of several views is opened anew for each channel. So there is a slot for each, in which
     * an extractor may keep a block from the heap until the input is closed. NULL otherwise. */
    void **kept;
    size_t open_count;
    struct {
        const efv_extractor *extractor;
        void *state;
    } open[EFV_MAX_CHANNELS];
} efv_source;

/* What an input holds for a feed, as far as that can be told without describing it. */
typedef struct efv_contents {
    efv_rows rows; /* their count and their shape before PCA, without data */
    efv_columns columns;
    double magnification; /* the factor by which an image is scaled; 0 if there is no one factor */
    size_t width, height; /* of the image, or of the last of its boxes */
    bool booleans;        /* they are stored as true and false */
    bool seekable;        /* any of them can be read again at little cost */
} efv_contents;

/* An extractor with state of its own, such as a network, puts this record first in a larger one.
 * Threads share it. Results are in scratch memory of the caller's scope, and messages name the
 * input. */
struct efv_extractor {
    /* The factor by which it will scale an image of this size, so that a decoder need give no more.
     * NULL for an extractor that reads stored sets rather than images. */
    double (*scale)(const efv_feed *feed, size_t width, size_t height);
    /* Makes the state that it keeps for one input, which `close` releases even if this fails.
     * Either may be NULL. */
    efv_status (*open)(efv_context *context, const efv_extractor *self, const efv_source *source,
                       void **state);
    /* The type, dimension and side of the rows that a request gives. */
    efv_rows (*shape)(const efv_feed *feed, const efv_describe_request *request);
    efv_status (*count)(efv_context *context, const efv_source *source, void *state,
                        const efv_feed *feed, efv_contents *contents);
    efv_status (*describe)(efv_context *context, const efv_source *source, void *state,
                           const efv_feed *feed, const efv_describe_request *request,
                           efv_features *features);
    void (*close)(void *state);
};

/* Descriptors on a grid over an image's pyramid; descriptors in a file or in the caller's array. */
extern const efv_extractor efv_grid_extractor, efv_file_extractor;

static inline bool efv_feed_takes_images(const efv_feed *feed) { return feed->extractor->scale; }

/* Asks for rows as the channel's mixture takes them or, until its PCA is fitted, as that does. */
static inline efv_describe_request efv_feed_request(const efv_feed *feed) {
    return (efv_describe_request){.projection = feed->pca.projection,
                                  .unprojected = !feed->pca.outputs};
}

static inline efv_rows efv_feed_shape(const efv_feed *feed) {
    const efv_describe_request request = efv_feed_request(feed);
    return feed->extractor->shape(feed, &request);
}
