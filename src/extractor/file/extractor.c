/* The extractor of the user's own descriptors, which lie in a file or in the caller's array. */
#include "base/array.h"
#include "base/device.h"
#include "base/random.h"
#include "base/sum.h"
#include "extractor/file/convert.h"
#include "extractor/source.h"
#include "io/array/descriptor_file.h"

typedef struct stored_set {
    efv_descriptor_file *file;
    efv_array array; /* without data, if in a file */
} stored_set;

static efv_status open_set(efv_context *context, const efv_extractor *self,
                           const efv_source *source, void **state) {
    (void)self;
    stored_set *set;
    EFV_NEW(context, set, 1);
    *state = set;
    set->array = source->input->array;
    if (source->input->kind == EFV_INPUT_FILE) {
        EFV_TRY(
            efv_descriptor_file_open(context, source->input->path, source->input->set, &set->file));
        set->array = efv_descriptor_file_shape(set->file);
    } else {
        EFV_TRY(efv_source_blame(context, source, efv_array_check(context, &set->array)));
    }
    efv_rows rows;
    return efv_source_blame(context, source,
                            efv_array_row_shape(context, &set->array, false, &rows));
}

static void close_set(void *state) {
    efv_descriptor_file_free(((stored_set *)state)->file);
    free(state);
}

static efv_rows shape(const efv_feed *feed, const efv_describe_request *request) {
    if (request->projection)
        return (efv_rows){.dimension = feed->pca.outputs};
    return (efv_rows){.dimension = feed->dimension, .side = feed->side};
}

/* Bytes are taken for packed bits if the channel was told so, or if no other reading gives the
 * dimension that it has learned. */
static bool is_packed(const efv_array *array, const efv_feed *feed) {
    if (!feed->dimension)
        return feed->packed_bits && array->shape[0];
    if (!(feed->packed_bits || feed->binary) || array->type != EFV_UINT8 || array->rank != 2)
        return false;
    return array->shape[1] == efv_divide_up(feed->dimension, 8) &&
           (feed->packed_bits || 8 * array->shape[1] == feed->dimension);
}

static efv_status count_rows(efv_context *context, const efv_source *source, void *state,
                             const efv_feed *feed, efv_contents *contents) {
    const stored_set *set = state;
    *contents = (efv_contents){.columns = efv_descriptor_file_columns(set->file),
                               .booleans = set->array.type == EFV_BOOL,
                               .seekable = !set->file || efv_descriptor_file_streams(set->file)};
    return efv_source_blame(
        context, source,
        efv_array_row_shape(context, &set->array, is_packed(&set->array, feed), &contents->rows));
}

/* Also drops the bits that pad a packed row to whole bytes. */
static efv_status check_dimension(efv_context *context, const efv_feed *feed, efv_rows *rows) {
    const size_t expected = feed->dimension;
    if (rows->type == EFV_ROWS_BITS && expected && expected < rows->dimension) {
        for (size_t i = 0; i < rows->count; i++)
            if (((const uint8_t *)efv_row(rows, i))[expected / 8] & (0xff >> expected % 8))
                return EFV_FAIL(context, EFV_ERROR_INPUT, "a bit past the model's %zu is set",
                                expected);
        rows->dimension = expected;
    }
    if (!expected || (rows->dimension == expected && rows->side == feed->side))
        return EFV_OK;
    if (feed->side)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model takes N x %zu x %zu matrices",
                        feed->side, feed->side);
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the descriptors %s %zu dimensions, but the model takes %zu",
                    rows->side ? "are matrices of" : "have", rows->dimension, expected);
}

static efv_status read_rows(efv_context *context, const efv_source *source, const stored_set *set,
                            const efv_feed *feed, size_t first, size_t count, efv_rows *rows) {
    efv_array part = efv_array_strided(&set->array);
    if (set->file) {
        EFV_TRY(efv_source_blame(context, source,
                                 efv_check_columns(context, efv_descriptor_file_columns(set->file),
                                                   feed->columns,
                                                   "the files that the model was fitted on")));
        EFV_TRY(efv_descriptor_file_read(context, set->file, first, count, &part));
    } else {
        part.data = (const char *)part.data + (ptrdiff_t)first * part.strides[0];
        part.shape[0] = count;
        EFV_TRY(efv_array_to_host(context, &part));
    }
    const bool packed = is_packed(&set->array, feed);
    EFV_TRY(
        efv_source_blame(context, source, efv_array_to_rows(context, &part, packed, first, rows)));
    return efv_source_blame(context, source, check_dimension(context, feed, rows));
}

/* Reads the set a batch at a time, and keeps the sampled rows. */
static efv_status read_sample(efv_context *context, const efv_source *source, const stored_set *set,
                              const efv_feed *feed, const efv_describe_request *request,
                              efv_rows *sample) {
    const size_t total = set->array.shape[0];
    EFV_TRY(efv_array_row_shape(context, &set->array, is_packed(&set->array, feed), sample));
    char *kept;
    EFV_SCRATCH(context, kept, request->count * sample->stride);
    sample->data = kept;
    for (sample->count = 0; sample->count < request->count;) {
        EFV_SCOPE(context);
        EFV_TRY(efv_check_cancelled(context));
        efv_rows batch = {0};
        for (size_t start = 0; sample->count < request->count; sample->count++) {
            const size_t row = efv_stratified(request->sample_key, request->first + sample->count,
                                              request->sample, total);
            if (!batch.count) {
                start = row;
                EFV_TRY(read_rows(context, source, set, feed, row,
                                  EFV_MIN(efv_batch_rows(sample->dimension), total - row), &batch));
                sample->dimension = batch.dimension;
            }
            if (row - start >= batch.count)
                break;
            const efv_rows one = efv_rows_slice(&batch, row - start, 1);
            efv_rows_copy(&one, one.type, kept + sample->count * sample->stride);
        }
    }
    return EFV_OK;
}

static efv_status describe(efv_context *context, const efv_source *source, void *state,
                           const efv_feed *feed, const efv_describe_request *request,
                           efv_features *features) {
    const stored_set *set = state;
    efv_rows rows = {0};
    if (request->in_place) {
        if (!feed->pca.outputs && !feed->packed_bits && efv_array_holds_rows(&set->array, false))
            EFV_TRY(efv_array_to_rows(context, &set->array, false, 0, &rows));
        if (check_dimension(context, feed, &rows) != EFV_OK)
            rows.count = 0;
    } else if (request->sample && request->sample < set->array.shape[0]) {
        EFV_TRY(read_sample(context, source, set, feed, request, &rows));
    } else {
        EFV_TRY(read_rows(context, source, set, feed, request->first, request->count, &rows));
    }
    if (request->projection) {
        const size_t outputs = feed->pca.outputs;
        float *projected;
        EFV_SCRATCH(context, projected, efv_product(rows.count, outputs));
        EFV_TRY(efv_project(context, request->projection, &rows, projected, outputs));
        rows = efv_rows_packed(projected, EFV_ROWS_FLOAT, rows.count, outputs);
    }
    features->rows = rows;
    features->bytes = set->array.type == EFV_UINT8;
    features->patches = NULL;
    features->cell_starts[0] = 0;
    features->cell_starts[1] = rows.count;
    return EFV_OK;
}

const efv_extractor efv_file_extractor = {.open = open_set,
                                          .shape = shape,
                                          .count = count_rows,
                                          .describe = describe,
                                          .close = close_set};
