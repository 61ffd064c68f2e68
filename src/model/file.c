#include "model/file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "head/stored.h"
#include "model/migrate.h"
#include "recipe/json.h"
#include "recipe/settings.h"

enum { FORMAT = 2 };

#define DAMAGED(context, what) EFV_FAIL(context, EFV_ERROR_INPUT, "the model's %s", what)

static json_t *channel_to_json(const efv_channel *channel) {
    const efv_mixture *mixture = channel->mixture;
    const size_t length = channel->encoder || channel->layer
                              ? efv_region_length(channel) * channel->pooling.region_count
                              : 0;
    // clang-format off
    EFV_JSON json = json_pack("{sI sI sI sI sI so sI sI sb sb so}",
        "input_dimension", (json_int_t)channel->feed->dimension,
        "input_side", (json_int_t)channel->feed->side,
        "dimension", (json_int_t)length,
        "components", (json_int_t)(mixture ? mixture->components : 0),
        "parameters", (json_int_t)(mixture ? efv_mixture_free_parameters(mixture) : 0),
        "theta", efv_json_number(channel->theta > 0 ? channel->theta : NAN),
        "rows_seen", (json_int_t)channel->rows_seen,
        "iterations", (json_int_t)channel->em.iterations,
        "converged", channel->em.converged,
        "fitted", channel->em.finished,
        "log_likelihood", efv_json_number(channel->em.log_likelihood));
    // clang-format on
    const json_int_t names = channel->feed->columns.names, order = channel->feed->columns.order;
    if (names && json_object_set_new(json, "columns", json_pack("[II]", names, order)) != 0)
        return NULL;
    const efv_feed *feed = channel->feed;
    if (feed->magnification.typical > 0 &&
        json_object_set_new(json, "magnification",
                            json_pack("[fff]", feed->magnification.least,
                                      feed->magnification.typical, feed->magnification.most)) != 0)
        return NULL;
    return json_incref(json);
}

static const char *const origins[] = {"full scale", "learned", "given", "pending"};
static const char *const sample_types[] = {"bool",  "uint8",   "int8",  "uint16",
                                           "int16", "uint32",  "int32", "uint64",
                                           "int64", "float16", "float", "float64"};

static json_t *radiometry_to_json(const efv_radiometry *radiometry) {
    json_t *ranges = json_array();
    int failed = 0;
    for (size_t i = 0; i < efv_range_count(radiometry); i++)
        failed |= json_array_append_new(
            ranges, json_pack("[ff]", radiometry->ranges[i].black, radiometry->ranges[i].white));
    EFV_JSON json = json_pack("{sI ss ss so}", "bands", (json_int_t)radiometry->bands, "samples",
                              sample_types[radiometry->type], "origin", origins[radiometry->origin],
                              "ranges", ranges);
    return failed ? NULL : EFV_TAKE(json);
}

static efv_status restore_image_size(efv_context *context, json_t *json, efv_image_size *size) {
    int width, height, widest, tallest;
    if (json_unpack(json, "{s[ii] s[ii]}", "median", &width, &height, "largest", &widest,
                    &tallest) != 0 ||
        width < 1 || height < 1 || widest < width || tallest < height)
        return DAMAGED(context, "size of images is impossible");
    *size = (efv_image_size){(size_t)width, (size_t)height, (size_t)widest, (size_t)tallest};
    return EFV_OK;
}

/* The place of a JSON text among the names, or else their count. */
static size_t find_name(const json_t *text, const char *const *names, size_t count) {
    size_t i = 0;
    while (i < count && !(json_is_string(text) && strcmp(json_string_value(text), names[i]) == 0))
        i++;
    return i;
}

static efv_status restore_radiometry(efv_context *context, const json_t *json,
                                     efv_radiometry *radiometry) {
    radiometry->type = (efv_type)find_name(json_object_get(json, "samples"), sample_types,
                                           EFV_COUNT(sample_types));
    radiometry->origin =
        (efv_range_origin)find_name(json_object_get(json, "origin"), origins, EFV_RANGE_PENDING);
    bool sound = radiometry->type <= EFV_FLOAT64 && radiometry->origin != EFV_RANGE_PENDING;
    for (size_t i = 0; i < efv_range_count(radiometry); i++) {
        efv_intensity_range *range = &radiometry->ranges[i];
        sound &= json_unpack(json_array_get(json_object_get(json, "ranges"), i), "[FF]",
                             &range->black, &range->white) == 0 &&
                 range->black < range->white && isfinite(range->white - range->black);
    }
    return sound ? EFV_OK : DAMAGED(context, "intensity ranges are impossible");
}

efv_status efv_model_describe(efv_context *context, const efv_model *model, char **json) {
    EFV_JSON channels = json_array();
    EFV_JSON header = json_pack("{si sb sI}", "format", FORMAT, "images", model->recipe.images,
                                "dimension", (json_int_t)efv_model_dimension(model));
    int failed = !efv_head_describe(model->head, header);
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        failed |= json_array_append_new(channels, channel_to_json(&model->channels[i]));
    if (model->label_type[0])
        failed |= json_object_set_new(header, "label_type", json_string(model->label_type));
    failed |= json_object_set_new(header, "lookup", json_boolean(model->lookup));
    if (model->recipe.images)
        failed |=
            json_object_set_new(header, "intensities", radiometry_to_json(&model->radiometry));
    const efv_image_size *size = &model->image_size;
    if (size->width)
        failed |= json_object_set_new(header, "image_size",
                                      json_pack("{s[ii] s[ii]}", "median", (int)size->width,
                                                (int)size->height, "largest", (int)size->widest,
                                                (int)size->tallest));
    failed |= json_object_set_new(header, "recipe", efv_recipe_to_json(&model->recipe));
    failed |= json_object_set(header, "channels", channels);
    return efv_json_to_text(context, failed ? NULL : EFV_TAKE(header), json);
}

efv_status efv_model_save(efv_context *context, const efv_model *model, const char *path) {
    EFV_FREED char *header = NULL;
    EFV_TRY(efv_model_describe(context, model, &header));
    return efv_archive_write(context, path, header, model->arrays, model->array_count);
}

efv_status efv_model_to_bytes(efv_context *context, const efv_model *model, void **bytes,
                              size_t *size) {
    EFV_FREED char *header = NULL;
    EFV_TRY(efv_model_describe(context, model, &header));
    return efv_archive_pack(context, header, model->arrays, model->array_count, bytes, size);
}

static efv_status read_finite(efv_context *context, const efv_array *array, double **values) {
    EFV_SCRATCH(context, *values, efv_array_count(array));
    efv_array_to_doubles(array, *values);
    for (size_t i = 0; i < efv_array_count(array); i++)
        if (!isfinite((*values)[i]))
            return DAMAGED(context, "PCA is not finite");
    return EFV_OK;
}

efv_status efv_channel_read_arrays(efv_context *context, const efv_named_array *arrays,
                                   size_t count, efv_channel *channel) {
    EFV_SCOPE(context);
    const efv_array *mean = efv_find_array(arrays, count, "pca_mean");
    const efv_array *axes = efv_find_array(arrays, count, "pca_axes");
    if ((mean || axes) && !channel->feed->pca.projection) {
        if (!mean || !axes || !channel->recipe->pca || axes->rank != 2 ||
            efv_array_count(mean) != channel->feed->dimension ||
            axes->shape[0] != channel->recipe->pca || axes->shape[1] != channel->feed->dimension)
            return DAMAGED(context,
                           "pca_mean and pca_axes do not have the shapes (D) and (pca, D)");
        double *mean_values, *axis_values;
        EFV_TRY(read_finite(context, mean, &mean_values));
        EFV_TRY(read_finite(context, axes, &axis_values));
        EFV_TRY(efv_pca_set(context, &channel->feed->pca, channel->feed->dimension, mean_values,
                            axis_values));
    }
    if (!efv_find_array(arrays, count, "weights"))
        return EFV_OK;
    efv_mixture_free(EFV_TAKE(channel->mixture)); /* a given start, which a checkpoint overtakes */
    return efv_mixture_from_arrays(context, &channel->recipe->mixture, arrays, count,
                                   &channel->mixture);
}

/* An extractor of images knows the shape of its rows already. */
static bool shape_is_possible(const efv_feed *feed, size_t dimension, size_t side) {
    if (efv_feed_takes_images(feed))
        return dimension == feed->dimension && side == feed->side;
    return dimension >= 1 && dimension <= EFV_MAX_DIMENSION && side <= dimension &&
           (!side || side * (side + 1) / 2 == dimension);
}

static efv_status restore_channel(efv_context *context, const efv_archive *archive, json_t *json,
                                  efv_model *model, size_t index) {
    EFV_SCOPE(context);
    efv_channel *channel = &model->channels[index];
    json_int_t dimension, side, rows_seen, iterations;
    json_t *theta, *likelihood;
    int converged, fitted;
    if (json_unpack(json, "{sI sI so sI sI sb sb so}", "input_dimension", &dimension, "input_side",
                    &side, "theta", &theta, "rows_seen", &rows_seen, "iterations", &iterations,
                    "converged", &converged, "fitted", &fitted, "log_likelihood", &likelihood) != 0)
        return DAMAGED(context, "description of a channel is incomplete");
    if (json_number_value(theta) < 0 || rows_seen < 0 ||
        !shape_is_possible(channel->feed, (size_t)dimension, (size_t)side))
        return DAMAGED(context, "description of a channel is impossible");
    channel->feed->dimension = (size_t)dimension;
    channel->feed->side = (size_t)side;
    const json_t *columns = json_object_get(json, "columns");
    channel->feed->columns =
        (efv_columns){(uint32_t)json_integer_value(json_array_get(columns, 0)),
                      (uint32_t)json_integer_value(json_array_get(columns, 1))};
    efv_feed *feed = channel->feed;
    json_unpack(json_object_get(json, "magnification"), "[FFF]", &feed->magnification.least,
                &feed->magnification.typical, &feed->magnification.most);
    channel->theta = json_number_value(theta);
    channel->rows_seen = (size_t)rows_seen;
    channel->em = (efv_em_state){(size_t)iterations,
                                 json_is_number(likelihood) ? json_number_value(likelihood) : NAN,
                                 converged, fitted};

    char folder[32];
    const size_t prefix = (size_t)snprintf(folder, sizeof folder, "channel%zu/", index);
    efv_named_array *own;
    size_t count = 0;
    EFV_SCRATCH(context, own, archive->count);
    for (const efv_named_array *a = archive->arrays; a < archive->arrays + archive->count; a++)
        if (strncmp(a->name, folder, prefix) == 0)
            own[count++] = (efv_named_array){a->name + prefix, a->array};
    return efv_channel_read_arrays(context, own, count, channel);
}

static efv_status parse_header(efv_context *context, const efv_archive *archive, json_t **header) {
    *header = json_loads(archive->json, 0, NULL);
    const json_int_t format = json_integer_value(json_object_get(*header, "format"));
    if (format > FORMAT)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the model has format version %lld, and efv " EFV_VERSION
                        " reads up to %d; install a newer efv",
                        format, FORMAT);
    return format >= 1 ? efv_migrate_header(context, format, *header)
                       : DAMAGED(context, "header cannot be read");
}

efv_status efv_model_restore_vocabulary(efv_context *context, const efv_archive *archive,
                                        efv_model *model) {
    EFV_JSON header = NULL;
    EFV_TRY(parse_header(context, archive, &header));
    const json_t *channels = json_object_get(header, "channels");
    if (json_array_size(channels) != model->recipe.channel_count)
        return DAMAGED(context, "channels are not those of its recipe");
    for (size_t i = 0; i < model->recipe.channel_count; i++)
        EFV_TRY(restore_channel(context, archive, json_array_get(channels, i), model, i));
    return EFV_OK;
}

static efv_status restore_whitening(efv_context *context, const efv_archive *archive,
                                    efv_model *model) {
    if (model->recipe.reduce == EFV_AUTO)
        return EFV_OK;
    EFV_TRY(efv_whitening_new(context, model->dimension, model->recipe.reduce, &model->whitening));
    return efv_fill_arrays(context, archive, model->whitening->arrays, EFV_WHITENING_ARRAYS);
}

static efv_status restore(efv_context *context, const efv_archive *archive, efv_model **model) {
    EFV_JSON header = NULL;
    EFV_OWNED(efv_model) made = NULL;
    efv_recipe recipe;
    EFV_TRY(parse_header(context, archive, &header));
    const json_t *intensities = json_object_get(header, "intensities");
    const size_t bands = (size_t)json_integer_value(json_object_get(intensities, "bands"));
    if (bands == 1 || bands > EFV_MAX_BANDS)
        return DAMAGED(context, "number of bands is impossible");
    EFV_OWNED(efv_network) network = NULL;
    const efv_array *onnx = efv_find_array(archive->arrays, archive->count, "network");
    if (onnx)
        EFV_TRY(efv_network_new(context, onnx->data, efv_array_count(onnx), &network));
    EFV_TRY(
        efv_recipe_from_json(context, json_object_get(header, "recipe"), bands, network, &recipe));
    EFV_TRY(efv_model_new(context, &recipe, &made));
    if (intensities)
        EFV_TRY(restore_radiometry(context, intensities, &made->radiometry));
    json_t *image_size = json_object_get(header, "image_size");
    if (image_size)
        EFV_TRY(restore_image_size(context, image_size, &made->image_size));
    const char *label_type = json_string_value(json_object_get(header, "label_type"));
    if (label_type)
        EFV_TRY(efv_model_set(context, made, "label-type", label_type));
    EFV_TRY(efv_model_restore_vocabulary(context, archive, made));
    EFV_TRY(efv_model_complete(context, made));
    EFV_TRY(restore_whitening(context, archive, made));
    EFV_TRY(efv_head_restore(context, &made->recipe.head,
                             &(efv_stored_head){header, archive, made->dimension, &made->field},
                             &made->head));
    EFV_TRY(efv_model_complete(context, made));
    *model = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_model_restore(efv_context *context, const efv_archive *archive, efv_model **model) {
    const efv_status status = restore(context, archive, model);
    /* A wrong setting inside a file is bad input, not the caller's mistake. */
    return status == EFV_ERROR_USAGE ? EFV_ERROR_INPUT : status;
}

efv_status efv_model_load(efv_context *context, const char *path, efv_model **model) {
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_TRY(efv_archive_read(context, path, true, &archive));
    EFV_TRY_IN(context, efv_model_restore(context, archive, model), "%s", path);
    return EFV_OK;
}

efv_status efv_model_from_bytes(efv_context *context, const void *bytes, size_t size,
                                efv_model **model) {
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_TRY(efv_archive_unpack(context, bytes, size, true, &archive));
    return efv_model_restore(context, archive, model);
}
