#include "vectors/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spill.h"
#include "vectors/kernels.h"

#define MAGIC UINT64_C(0x3163657676666500) /* also tells the byte order and the record format */

/* The saved file is this, then the records. */
typedef struct file_head {
    uint64_t magic, dimension, count;
} file_head;

/* Rows below `resident` are in memory. Of the others, those below `saved` are in the saved file and
 * the rest in the spill file. */
struct efv_store {
    efv_record_layout layout;
    size_t capacity, resident, saved, resumed;
    efv_spill spill;
    char *path;
    int saved_file;
};

static size_t saved_offset(const efv_store *store, size_t row) {
    return sizeof(file_head) + row * store->layout.size;
}

/* A file that is absent, or was killed before its first save ended, holds no vectors. */
static efv_status resume(efv_context *context, efv_store *store) {
    store->saved_file = open(store->path, O_RDWR | O_CLOEXEC);
    if (store->saved_file < 0 && errno == ENOENT)
        return EFV_OK;
    struct stat status;
    if (store->saved_file < 0 || fstat(store->saved_file, &status) != 0)
        return EFV_FAIL_SYSTEM(context, "open", store->path);
    file_head head;
    if ((size_t)status.st_size < sizeof head)
        return EFV_OK;
    EFV_TRY(efv_read_at(context, store->saved_file, store->path, &head, sizeof head, 0));
    if (head.magic != MAGIC || head.dimension != store->layout.dimension)
        return EFV_OK;
    const size_t size = store->layout.size, whole = ((size_t)status.st_size - sizeof head) / size;
    store->saved = store->resumed = EFV_MIN(EFV_MIN(head.count, whole), store->capacity);
    for (size_t row = 0; row < EFV_MIN(store->saved, store->resident); row++) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_read_at(context, store->saved_file, store->path,
                            store->spill.memory + row * size, size, saved_offset(store, row)));
    }
    return EFV_OK;
}

efv_status efv_store_new(efv_context *context, size_t dimension, size_t capacity, size_t memory,
                         const char *path, efv_store **store) {
    EFV_OWNED(efv_store) made = NULL;
    EFV_NEW(context, made, 1);
    made->saved_file = -1;
    made->layout = efv_record_layout_for(dimension);
    made->capacity = capacity;
    made->resident = EFV_MIN(capacity, memory / made->layout.size);
    EFV_TRY(efv_spill_open(context, "the temporary file of vectors", capacity * made->layout.size,
                           made->resident * made->layout.size, &made->spill));
    if (path) {
        EFV_ASSIGN(made->path, efv_copy_text(context, path));
        EFV_TRY(resume(context, made));
    }
    *store = EFV_TAKE(made);
    return EFV_OK;
}

void efv_store_free(efv_store *store) {
    if (!store)
        return;
    if (store->saved_file >= 0)
        close(store->saved_file);
    efv_spill_close(&store->spill);
    free(store->path);
    free(store);
}

size_t efv_store_resumed(const efv_store *store) { return store->resumed; }

const efv_record_layout *efv_store_layout(const efv_store *store) { return &store->layout; }

efv_status efv_store_put(efv_context *context, efv_store *store, size_t row, const float *vector) {
    EFV_SCOPE(context);
    const size_t size = store->layout.size;
    char *record;
    if (row < store->resident)
        record = store->spill.memory + row * size;
    else
        EFV_SCRATCH(context, record, size);
    if (!efv_svm_kernels_for(context->isa)->quantize(&store->layout, vector, record))
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "training vector %zu holds NaN or infinity; rescale its descriptors", row);
    if (row < store->resident)
        return EFV_OK;
    return efv_spill_write(context, &store->spill, row * size, size, record);
}

efv_status efv_store_read(efv_context *context, const efv_store *store, size_t row, size_t offset,
                          size_t size, void *buffer, const void **bytes) {
    if (row < store->resident || row >= store->saved)
        return efv_spill_read(context, &store->spill, row * store->layout.size + offset, size,
                              buffer, bytes);
    *bytes = buffer;
    return efv_read_at(context, store->saved_file, store->path, buffer, size,
                       saved_offset(store, row) + offset);
}

efv_status efv_store_read_blocks(efv_context *context, const efv_store *store, size_t row,
                                 size_t first, size_t count, float *scale_buffer,
                                 int16_t *value_buffer, const float **scales,
                                 const int16_t **values) {
    const efv_record_layout *layout = &store->layout;
    const size_t start = efv_block_offset(layout, first);
    const size_t end = EFV_MIN(efv_block_offset(layout, first + count), layout->size);
    const void *bytes;
    EFV_TRY(efv_store_read(context, store, row, sizeof(efv_record_head) + first * sizeof(float),
                           count * sizeof(float), scale_buffer, &bytes));
    *scales = bytes;
    EFV_TRY(efv_store_read(context, store, row, start, end - start, value_buffer, &bytes));
    *values = bytes;
    return EFV_OK;
}

/* So that the disk does not hold a vector twice. */
static void release_saved_rows(const efv_store *store) {
#ifdef FALLOC_FL_PUNCH_HOLE
    if (store->saved > store->resident)
        fallocate(store->spill.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)((store->saved - store->resident) * store->layout.size));
#endif
}

efv_status efv_store_save(efv_context *context, efv_store *store, size_t count) {
    if (!store->path || count <= store->saved)
        return EFV_OK;
    EFV_SCOPE(context);
    const size_t size = store->layout.size;
    char *buffer;
    EFV_SCRATCH(context, buffer, size);
    if (store->saved_file < 0)
        store->saved_file = open(store->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    const int file = store->saved_file;
    if (file < 0 || (store->saved == 0 && ftruncate(file, 0) != 0))
        return EFV_FAIL_SYSTEM(context, "create", store->path);
    for (size_t row = store->saved; row < count; row++) {
        const void *record;
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(efv_store_read(context, store, row, 0, size, buffer, &record));
        EFV_TRY(efv_write_at(context, file, store->path, record, size, saved_offset(store, row)));
    }
    /* The count must not reach the disk before the records do. */
    if (fsync(file) != 0)
        return EFV_FAIL_SYSTEM(context, "write", store->path);
    const file_head head = {MAGIC, store->layout.dimension, count};
    EFV_TRY(efv_write_at(context, file, store->path, &head, sizeof head, 0));
    store->saved = count;
    release_saved_rows(store);
    return EFV_OK;
}
