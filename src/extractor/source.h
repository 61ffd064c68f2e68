/* Opening an input for a model's extractors, and reading from it. */
#pragma once

#include "extractor/extractor.h"

/* `EFV_SOURCE(source);` is closed when it goes out of scope. */
void efv_source_close(efv_source *source);
#define EFV_SOURCE(name) EFV_CLEANUP(efv_source_close) efv_source name = {0}

bool efv_input_is_image(const efv_input *input);

/* Uses scratch memory of the caller's scope, in which the source must then be described. */
efv_status efv_source_open(efv_context *context, const efv_feed *feeds, size_t feed_count,
                           const efv_input *input, size_t index, efv_source *source);

/* The last step of that, for a source whose input, image and size the caller has filled in. */
efv_status efv_source_start(efv_context *context, const efv_feed *feeds, size_t feed_count,
                            efv_source *source);

/* What the first few images that can be read tell of a training set. */
typedef struct efv_probe {
    size_t bands; /* as in efv_radiometry */
    bool deep;    /* they have more than 8 bits */
} efv_probe;

efv_status efv_probe_images(efv_context *context, const efv_input *inputs, size_t count,
                            efv_probe *probe);

/* Gives a notice if an image ends up flat or clipped, or is scaled unlike the training images. */
efv_status efv_source_remark(efv_context *context, const efv_source *source, const efv_feed *feed);

/* These call the extractor of one of those feeds. */
efv_status efv_source_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                            efv_contents *contents);
efv_status efv_source_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                               const efv_describe_request *request, efv_features *features);

/* Puts the input's name before the message of a failure, and returns the status. */
efv_status efv_source_blame(efv_context *context, const efv_source *source, efv_status status);

void efv_source_notice(efv_context *context, const efv_source *source, const char *text);
