#include "job/fingerprint.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"

uint64_t efv_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, EFV_MIN(sizeof word, size - done));
        hash = efv_hash(hash, word);
    }
    return efv_hash(hash, size);
}

/* A part at a time, so that a large array does not delay cancelling. */
static efv_status hash_array(efv_context *context, const efv_array *array, uint64_t *hash) {
    if (!array->rank)
        return EFV_OK;
    const efv_array view = efv_array_strided(array);
    const size_t size = efv_type_size(view.type), total = efv_array_count(array) * size,
                 part = 1 << 20;
    const bool contiguous = efv_array_is_contiguous(array);
    *hash = efv_hash_bytes(efv_hash(*hash, view.type), view.shape, sizeof view.shape);
    for (size_t done = 0; contiguous && done < total; done += part) {
        EFV_TRY(efv_check_cancelled(context));
        *hash = efv_hash_bytes(*hash, (const char *)view.data + done, EFV_MIN(part, total - done));
    }
    for (ptrdiff_t i = 0; !contiguous && total && i < (ptrdiff_t)view.shape[0]; i++) {
        EFV_TRY(efv_check_cancelled(context));
        const char *row = (const char *)view.data + i * view.strides[0];
        for (ptrdiff_t j = 0; j < (ptrdiff_t)view.shape[1]; j++)
            for (ptrdiff_t k = 0; k < (ptrdiff_t)view.shape[2]; k++)
                *hash =
                    efv_hash_bytes(*hash, row + j * view.strides[1] + k * view.strides[2], size);
    }
    return EFV_OK;
}

efv_status efv_hash_model(efv_context *context, const efv_model *model, uint64_t *hash) {
    EFV_FREED char *header = NULL;
    EFV_TRY(efv_model_describe(context, model, &header));
    *hash = efv_hash_bytes(*hash, header, strlen(header));
    for (size_t i = 0; i < model->recipe.channel_count; i++) /* the header does not show this */
        *hash = efv_hash(*hash, model->recipe.channels[i].chosen_components);
    for (size_t i = 0; i < model->array_count; i++)
        EFV_TRY(hash_array(context, &model->arrays[i].array, hash));
    return EFV_OK;
}

static uint64_t hash_path(uint64_t hash, const char *path) {
    return efv_hash_bytes(hash, path, path ? strlen(path) : 0);
}

efv_status efv_hash_input(efv_context *context, const efv_input *input, uint64_t *hash) {
    if (input->kind == EFV_INPUT_FILE)
        *hash = hash_path(*hash + input->set, input->path);
    else
        EFV_TRY(hash_array(context, &input->array, hash));
    *hash = hash_path(*hash, input->mask_path);
    if (input->boxes)
        *hash = efv_hash_bytes(*hash, input->boxes, input->box_count * sizeof(efv_box));
    return hash_array(context, &input->mask, hash);
}

static uint64_t hash_version(uint64_t hash, const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return efv_hash(hash, 0);
    const int64_t version[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                               access(path, R_OK)};
    return efv_hash_bytes(hash, version, sizeof version);
}

void efv_hash_file_versions(const efv_input *input, uint64_t *hash) {
    *hash = hash_version(*hash, input->kind == EFV_INPUT_FILE ? input->path : NULL);
    *hash = hash_version(*hash, input->mask_path);
}
