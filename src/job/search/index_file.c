/* The index file: a model file with more arrays, and "index" in its header (docs/search.md). */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "job/search/paths.h"
#include "model/file.h"

enum { FORMAT = 1, OWN_ARRAYS = 7 };

#define DAMAGED(context, what)                                                                     \
    EFV_FAIL(context, EFV_ERROR_INPUT, "the index's %s are impossible", what)

typedef struct contents {
    char *header;
    efv_named_array *arrays;
    size_t count;
} contents;

static void release(contents *c) { free(c->header); }

static efv_array high_array(const efv_codes *codes) {
    return (efv_array){codes->high, EFV_UINT8, 3,
                       .shape = {efv_codes_panels(codes), codes->depth / EFV_QUAD, EFV_PANEL_LINE}};
}

static efv_array low_array(const efv_codes *codes) {
    return (efv_array){codes->low, EFV_UINT8, 2,
                       .shape = {codes->count, efv_codes_low_size(codes)}};
}

static efv_array keys_array(const efv_index *index) {
    return (efv_array){index->keys, EFV_UINT64, 2, .shape = {index->codes.count, 2}};
}

static efv_array sets_array(const efv_index *index) {
    return (efv_array){index->sets, EFV_UINT32, 1, .shape = {index->codes.count}};
}

/* Writing -------------------------------------------------------------------------------------- */

static efv_status write_header(efv_context *context, const efv_index *index, char **text) {
    EFV_FREED char *of_model = NULL;
    if (index->model)
        EFV_TRY(efv_model_describe(context, index->model, &of_model));
    EFV_JSON header = json_loads(of_model ?: "{}", 0, NULL);
    // clang-format off
    json_t *own = json_pack("{si sI sI sI sI sI sI sO?}", "format", FORMAT,
        "count", (json_int_t)index->codes.count,
        "dimension", (json_int_t)index->codes.dimension,
        "low_bits", (json_int_t)index->codes.low_bits,
        "learned_from", (json_int_t)index->summary.learned_from,
        "vocabulary", (json_int_t)index->vocabulary,
        "job", (json_int_t)index->job,
        "asked", index->asked);
    // clang-format on
    const bool failed = json_object_set_new(header, "index", own) != 0;
    return efv_json_to_text(context, failed ? NULL : EFV_TAKE(header), text);
}

static void add(contents *c, const char *name, efv_array array) {
    c->arrays[c->count++] = (efv_named_array){name, array};
}

static void add_text(contents *c, const char *name, const char *text, size_t size) {
    add(c, name, (efv_array){text, EFV_UINT8, 1, .shape = {size}});
}

/* The list of arrays is in scratch memory of the caller's scope. */
static efv_status gather(efv_context *context, const efv_index *index, const char *file,
                         contents *c) {
    const efv_model *model = index->model;
    EFV_TRY(write_header(context, index, &c->header));
    EFV_SCRATCH(context, c->arrays, OWN_ARRAYS + (model ? model->array_count : 0));
    add(c, "index/high", high_array(&index->codes));
    add(c, "index/low", low_array(&index->codes));
    if (!model)
        return EFV_OK;
    efv_anchors *anchors;
    EFV_SCRATCH(context, anchors, 1);
    efv_index_anchors(index, file, anchors);
    add_text(c, "index/paths", index->paths, index->path_starts[index->codes.count]);
    add_text(c, "index/relative_start", anchors->relative, strlen(anchors->relative) + 1);
    add_text(c, "index/absolute_start", anchors->absolute, strlen(anchors->absolute) + 1);
    add(c, "index/keys", keys_array(index));
    bool has_sets = false;
    for (size_t i = 0; i < index->codes.count; i++)
        has_sets |= index->sets[i] != 0;
    if (has_sets)
        add(c, "index/sets", sets_array(index));
    for (size_t i = 0; i < model->array_count; i++)
        c->arrays[c->count++] = model->arrays[i];
    return EFV_OK;
}

efv_status efv_index_save(efv_context *context, const efv_index *index, const char *path) {
    EFV_SCOPE(context);
    EFV_CLEANUP(release) contents c = {0};
    EFV_TRY(gather(context, index, path, &c));
    return efv_archive_write(context, path, c.header, c.arrays, c.count);
}

efv_status efv_index_to_bytes(efv_context *context, const efv_index *index, void **bytes,
                              size_t *size) {
    EFV_SCOPE(context);
    EFV_CLEANUP(release) contents c = {0};
    EFV_TRY(gather(context, index, NULL, &c));
    return efv_archive_pack(context, c.header, c.arrays, c.count, bytes, size);
}

/* Reading -------------------------------------------------------------------------------------- */

/* The data, for free(), of the array with this name, type and shape; or NULL. */
static void *take(const efv_archive *archive, const char *name, efv_array wanted) {
    const efv_array *stored = efv_find_array(archive->arrays, archive->count, name);
    if (!stored || stored->type != wanted.type || stored->rank != wanted.rank ||
        memcmp(stored->shape, wanted.shape, wanted.rank * sizeof *wanted.shape) != 0)
        return NULL;
    return efv_archive_take(archive, stored);
}

/* An array of bytes that ends with a NUL, or else NULL. */
static const efv_array *find_text(const efv_archive *archive, const char *name) {
    const efv_array *text = efv_find_array(archive->arrays, archive->count, name);
    const bool bytes = text && text->type == EFV_UINT8 && text->rank == 1 && text->shape[0];
    return bytes && !((const char *)text->data)[text->shape[0] - 1] ? text : NULL;
}

static efv_status restore_paths(efv_context *context, const efv_archive *archive, const char *file,
                                efv_index *index) {
    const efv_array *paths = find_text(archive, "index/paths");
    const efv_array *relative = find_text(archive, "index/relative_start");
    const efv_array *absolute = find_text(archive, "index/absolute_start");
    if (!paths || !relative || !absolute)
        return DAMAGED(context, "paths");
    const size_t size = paths->shape[0], count = index->codes.count;
    index->paths = efv_archive_take(archive, paths);
    EFV_NEW(context, index->path_starts, count + 1);
    size_t *starts = index->path_starts;
    for (size_t i = 0; i < count && starts[i] < size; i++)
        starts[i + 1] = starts[i] + strlen(index->paths + starts[i]) + 1;
    if (starts[count] != size)
        return DAMAGED(context, "paths");
    efv_anchors anchors;
    snprintf(anchors.relative, EFV_PATH_SIZE, "%s", (const char *)relative->data);
    snprintf(anchors.absolute, EFV_PATH_SIZE, "%s", (const char *)absolute->data);
    return efv_index_rebase(context, &anchors, file, index);
}

static efv_status restore_items(efv_context *context, const efv_archive *archive, const char *file,
                                efv_index *index) {
    EFV_TRY(efv_model_restore(context, archive, &index->model));
    index->keys = take(archive, "index/keys", keys_array(index));
    if (efv_find_array(archive->arrays, archive->count, "index/sets"))
        index->sets = take(archive, "index/sets", sets_array(index));
    else
        EFV_NEW(context, index->sets, index->codes.count);
    if (!index->keys || !index->sets || !index->model->whitening ||
        efv_model_dimension(index->model) != index->codes.dimension)
        return DAMAGED(context, "items");
    return restore_paths(context, archive, file, index);
}

static efv_status restore(efv_context *context, const efv_archive *archive, const char *file,
                          efv_index **index) {
    errno = 0;
    EFV_JSON header = json_loads(archive->json, 0, NULL);
    json_t *own = json_object_get(header, "index"), *asked;
    if (!header && errno == ENOMEM)
        return EFV_OUT_OF_MEMORY(context);
    if (!own)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "this is a model, not an index; make one with it as the vocabulary");
    if (json_integer_value(json_object_get(own, "format")) > FORMAT)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the index is too new for efv " EFV_VERSION "; install a newer efv");
    json_int_t count, dimension, bits, learned, vocabulary, job;
    if (json_unpack(own, "{sI sI sI sI sI sI so}", "count", &count, "dimension", &dimension,
                    "low_bits", &bits, "learned_from", &learned, "vocabulary", &vocabulary, "job",
                    &job, "asked", &asked) != 0 ||
        count < 1 || dimension < 1 || dimension > EFV_MAX_REDUCED || (bits != 2 && bits != 8) ||
        learned < 0)
        return DAMAGED(context, "sizes");
    EFV_OWNED(efv_index) made = NULL;
    EFV_NEW(context, made, 1);
    *made =
        (efv_index){.summary = {(size_t)count, (size_t)dimension, .learned_from = (size_t)learned},
                    .codes = efv_codes_shape((size_t)count, (size_t)dimension, (size_t)bits),
                    .asked = json_is_null(asked) ? NULL : json_incref(asked),
                    .vocabulary = (uint64_t)vocabulary,
                    .job = (uint64_t)job};
    made->codes.high = take(archive, "index/high", high_array(&made->codes));
    made->codes.low = take(archive, "index/low", low_array(&made->codes));
    if (!made->codes.high || !made->codes.low)
        return DAMAGED(context, "vectors");
    if (made->asked)
        EFV_TRY(restore_items(context, archive, file, made));
    EFV_TRY(efv_codes_complete(context, &made->codes));
    *index = EFV_TAKE(made);
    return EFV_OK;
}

efv_status efv_index_load(efv_context *context, const char *path, efv_index **index) {
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_TRY(efv_archive_read(context, path, true, &archive));
    EFV_TRY_IN(context, restore(context, archive, path, index), "%s", path);
    return EFV_OK;
}

efv_status efv_index_from_bytes(efv_context *context, const void *bytes, size_t size,
                                efv_index **index) {
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_TRY(efv_archive_unpack(context, bytes, size, true, &archive));
    return restore(context, archive, NULL, index);
}
