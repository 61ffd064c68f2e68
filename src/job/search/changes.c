#include "job/search/changes.h"

#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/map.h"
#include "base/random.h"
#include "io/file/input.h"
#include "job/fingerprint.h"
#include "job/run.h"

enum { PART_SIZE = 256 << 10 };

/* Finding items by a key ---------------------------------------------------------------------- */

typedef struct entry {
    uint64_t key;
    size_t item;
} entry;

typedef struct table {
    entry *entries; /* sorted */
    size_t count;
} table;

static int by_key(const void *left, const void *right) {
    const uint64_t a = ((const entry *)left)->key, b = ((const entry *)right)->key;
    return (a > b) - (a < b);
}

static uint64_t version_key(const efv_index *index, size_t item) {
    return index->keys[item].version;
}

static uint64_t content_key(const efv_index *index, size_t item) {
    return index->keys[item].content;
}

static uint64_t name_key(const efv_index *index, size_t item) {
    const efv_input input = efv_index_input(index, item);
    return input.path ? efv_hash_bytes(input.set, input.path, strlen(input.path)) : 0;
}

/* In scratch memory of the caller's scope. `index` may be NULL. */
static efv_status list_by(efv_context *context, const efv_index *index,
                          uint64_t (*key)(const efv_index *, size_t), table *t) {
    t->count = index ? index->summary.count : 0;
    EFV_SCRATCH(context, t->entries, t->count);
    for (size_t i = 0; i < t->count; i++)
        t->entries[i] = (entry){key(index, i), i};
    qsort(t->entries, t->count, sizeof *t->entries, by_key);
    return efv_check_cancelled(context);
}

static size_t look_up(const table *t, uint64_t key) {
    const entry *found =
        key ? bsearch(&(entry){.key = key}, t->entries, t->count, sizeof *found, by_key) : NULL;
    return found ? found->item : SIZE_MAX;
}

/* The keys of an input ------------------------------------------------------------------------ */

/* Moving a file's folder changes none of this, while any writing changes its status time. It is 0
 * for anything but a regular file. */
static uint64_t file_version(const char *path) {
    struct stat s;
    if (!path || stat(path, &s) != 0 || !S_ISREG(s.st_mode))
        return 0;
    const int64_t version[] = {(int64_t)s.st_ino, s.st_size,        s.st_mtim.tv_sec,
                               s.st_mtim.tv_nsec, s.st_ctim.tv_sec, s.st_ctim.tv_nsec};
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return efv_hash_bytes(efv_hash_bytes(0, name, strlen(name)), version, sizeof version);
}

static efv_status hash_file(efv_context *context, const char *path, uint64_t *hash) {
    EFV_SCOPE(context);
    EFV_FILE file = {0};
    char *part;
    EFV_SCRATCH(context, part, PART_SIZE);
    EFV_TRY(efv_file_open(context, path, &file));
    for (size_t done = 0; done < file.size; done += PART_SIZE) {
        const size_t size = EFV_MIN((size_t)PART_SIZE, file.size - done);
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_file_read_at(context, &file, path, part, size, done));
        *hash = efv_hash_bytes(*hash, part, size);
    }
    return EFV_OK;
}

/* Adds all of an input but its files. */
static efv_status hash_rest(efv_context *context, efv_input input, uint64_t *hash) {
    input.path = input.mask_path = NULL;
    return efv_hash_input(context, &input, hash);
}

/* `file` is the version of its own file. */
static efv_status find_version(efv_context *context, const efv_input *input, uint64_t file,
                               uint64_t *version) {
    *version = file ? efv_hash(file, file_version(input->mask_path)) : 0;
    return file ? hash_rest(context, *input, version) : EFV_OK;
}

typedef struct recognition {
    const efv_index *previous;
    const efv_input *inputs;
    size_t count;
    table versions;
    efv_item_keys *keys;
} recognition;

static bool shares_file_with_last(const recognition *r, size_t i) {
    const efv_input *input = &r->inputs[i];
    return i && i < r->count && input->kind == EFV_INPUT_FILE && input[-1].kind == EFV_INPUT_FILE &&
           input->path && input[-1].path && strcmp(input->path, input[-1].path) == 0;
}

/* One item takes all the sets of a file, so that the file is read once. */
static efv_status find_keys(efv_context *worker, size_t i, void *no_result, void *argument) {
    (void)no_result;
    const recognition *r = argument;
    if (shares_file_with_last(r, i))
        return EFV_OK;
    const bool is_file = r->inputs[i].kind == EFV_INPUT_FILE;
    const uint64_t version = is_file ? file_version(r->inputs[i].path) : 0;
    uint64_t bytes = 0;
    do {
        const efv_input *input = &r->inputs[i];
        efv_item_keys keys = {0};
        if ((is_file && !version) || input->array.device ||
            (input->mask_path && !file_version(input->mask_path)))
            continue;
        EFV_TRY(find_version(worker, input, version, &keys.version));
        const size_t known = look_up(&r->versions, keys.version);
        if (known != SIZE_MAX) {
            r->keys[i] = r->previous->keys[known];
            continue;
        }
        if (is_file && !bytes)
            EFV_TRY(hash_file(worker, input->path, &bytes));
        keys.content = bytes;
        if (input->mask_path)
            EFV_TRY(hash_file(worker, input->mask_path, &keys.content));
        EFV_TRY(hash_rest(worker, *input, &keys.content));
        r->keys[i] = keys;
    } while (shares_file_with_last(r, ++i));
    return EFV_OK;
}

efv_status efv_recognise_inputs(efv_context *context, const efv_index *previous,
                                const efv_input *inputs, size_t count, efv_item_keys *keys,
                                size_t *items) {
    EFV_SCOPE(context);
    recognition r = {previous, inputs, count, .keys = keys};
    table contents;
    memset(keys, 0, count * sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].kind != EFV_INPUT_FILE)
            EFV_TRY_IN(context, efv_array_check(context, &inputs[i].array), "input %zu", i);
        if (inputs[i].mask.rank)
            EFV_TRY_IN(context, efv_array_check(context, &inputs[i].mask), "the mask of input %zu",
                       i);
    }
    EFV_TRY(list_by(context, previous, version_key, &r.versions));
    EFV_TRY(list_by(context, previous, content_key, &contents));
    EFV_TRY(efv_map_run(context,
                        &(efv_map){.stage = previous ? "looking for changes" : "reading inputs",
                                   .count = count,
                                   .worker_bytes = PART_SIZE,
                                   .produce = find_keys,
                                   .recover = efv_pass_over,
                                   .job = &r}));
    for (size_t i = 0; i < count; i++)
        items[i] = look_up(&contents, keys[i].content);
    return EFV_OK;
}

efv_status efv_count_forgotten(efv_context *context, const efv_index *previous,
                               const efv_index *next, size_t *forgotten) {
    EFV_SCOPE(context);
    table contents, names, versions;
    EFV_TRY(list_by(context, next, version_key, &versions));
    EFV_TRY(list_by(context, next, content_key, &contents));
    EFV_TRY(list_by(context, next, name_key, &names));
    size_t left_out = 0;
    const char *example = NULL;
    *forgotten = 0;
    for (size_t i = 0; i < previous->summary.count; i++) {
        if (look_up(&contents, content_key(previous, i)) != SIZE_MAX ||
            look_up(&names, name_key(previous, i)) != SIZE_MAX)
            continue;
        EFV_TRY(efv_check_cancelled(context));
        /* A changed file may be among the inputs under another spelling of its path. */
        const efv_input input = efv_index_input(previous, i);
        uint64_t version;
        EFV_TRY(find_version(context, &input, file_version(input.path), &version));
        if (look_up(&versions, version) != SIZE_MAX)
            continue;
        ++*forgotten;
        if (version && !left_out++)
            example = input.path;
    }
    if (left_out && *forgotten == previous->summary.count)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "none of the index's items is among the inputs, though %s is still there; "
                        "an update takes the whole collection, so name the old inputs too",
                        example);
    if (left_out)
        efv_notice(context,
                   "forgetting %zu that still exist%s but %s not among the inputs, such as %s",
                   left_out, left_out == 1 ? "s" : "", left_out == 1 ? "is" : "are", example);
    return EFV_OK;
}
