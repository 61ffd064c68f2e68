/* One input, opened: an image ready to be described, or a set of descriptors ready to be read. */
#pragma once

#include "io/array/descriptor_file.h"
#include "model/model.h"
#include "recipe/settings.h"

typedef struct efv_source {
    const efv_input *input;
    size_t index;

    efv_scene *scene;
    size_t width, height;

    efv_descriptor_file *file;
    efv_array array; /* without data, if in a file */
} efv_source;

void efv_source_close(efv_source *source);
#define EFV_SOURCE(name) EFV_CLEANUP(efv_source_close) efv_source name = {0}

bool efv_input_is_image(const efv_input *input);

/* Uses scratch memory of the caller's scope. `index` names an input that has no path. */
efv_status efv_source_open(efv_context *context, const efv_recipe *recipe, const efv_input *input,
                           size_t index, efv_source *source);

/* Puts the input's name before the message of a failure, and returns the status. */
efv_status efv_source_blame(efv_context *context, const efv_source *source, efv_status status);

void efv_source_notice(efv_context *context, const efv_source *source, const char *text);

/* The failure of an input that is no longer what the survey found. */
efv_status efv_source_changed(efv_context *context, const efv_source *source);

/* Whether a channel takes a set's bytes for packed bits: if it was told so, or if no other reading
 * gives the dimension that it has learned. */
bool efv_source_is_packed(const efv_source *source, const efv_channel *channel);

/* Some of a set's rows as a channel's mixture takes them, in scratch memory of the caller's scope.
 * A NaN among Gaussian rows is left for the pass to find, which saves reading them twice. */
efv_status efv_source_rows(efv_context *context, const efv_source *source,
                           const efv_channel *channel, size_t first, size_t count, efv_rows *rows);

/* All of a set that lies on the GPU, if the mixture can take it there; if not, `rows` is all zero
 * and the set has to be read as above. `lazily` leaves a NaN for the pass to find. */
efv_status efv_source_in_place(efv_context *context, const efv_source *source,
                               const efv_channel *channel, bool lazily, efv_rows *rows);

/* Fails, naming the input, row and value, unless the channel can take all of those rows. */
efv_status efv_source_check_rows(efv_context *context, const efv_source *source,
                                 const efv_channel *channel, size_t first, size_t count);

/* Returns the status of work on those rows, and on a failure looks for the value at fault. */
efv_status efv_source_blame_rows(efv_context *context, const efv_source *source,
                                 const efv_channel *channel, size_t first, size_t count,
                                 efv_status status);

/* An image's descriptors, admitted unless they are the raw ones for a PCA. */
efv_status efv_source_features(efv_context *context, const efv_source *source,
                               const efv_channel *channel, const efv_describe_request *request,
                               efv_features *features);
