#include "io/array/descriptor_file.h"

#include "base/map.h"
#include "io/array/set_file.h"
#include "io/file/path.h"
#include "io/file/text.h"

struct efv_descriptor_file {
    efv_set_file own;           /* if the whole file was asked for */
    const efv_set_file *shared; /* if one of its sets was */
    const efv_context *borrower;
    efv_array_file view; /* the set is `count` of its rows, from `first` on */
    size_t first, count;
};

bool efv_may_hold_many_sets(const char *path) {
    return efv_is_one_of(efv_path_ending(path), "npy npz");
}

efv_status efv_count_sets(efv_context *context, const char *path, size_t *count) {
    *count = 1;
    if (!efv_may_hold_many_sets(path) || !efv_is_file(path))
        return EFV_OK;
    EFV_CLEANUP(efv_set_file_close) efv_set_file opened = {0};
    const efv_status status = efv_set_file_open(context, path, &opened);
    if (status == EFV_OK)
        *count = opened.sets.count;
    return efv_is_input_failure(status) ? EFV_OK : status;
}

static efv_status open_whole(efv_context *context, const char *path, efv_set_file *own) {
    EFV_TRY(efv_set_file_open(context, path, own));
    if (own->sets.count != 1)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s: the file holds %zu sets, where one is expected; save that one by "
                        "itself, or in C let efv_dataset_add_path make an input of each",
                        path, own->sets.count);
    /* Reading all of an .npz member verifies its checksum. */
    return own->file.zip.zip ? efv_array_file_load(context, &own->file) : EFV_OK;
}

efv_status efv_descriptor_file_open(efv_context *context, const char *path, size_t set,
                                    efv_descriptor_file **file) {
    EFV_OWNED(efv_descriptor_file) made = NULL;
    EFV_NEW(context, made, 1);
    made->borrower = context;
    EFV_TRY(set ? efv_set_file_borrow(context, path, &made->shared)
                : open_whole(context, path, &made->own));
    const efv_set_file *opened = set ? made->shared : &made->own;
    if (set > opened->sets.count)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: it has only %zu sets; did it change?", path,
                        opened->sets.count);
    made->view =
        efv_select_set(&opened->file, &opened->sets, set ? set - 1 : 0, &made->first, &made->count);
    *file = EFV_TAKE(made);
    return EFV_OK;
}

void efv_descriptor_file_free(efv_descriptor_file *file) {
    if (!file)
        return;
    if (file->shared)
        efv_set_file_release(file->borrower, file->shared);
    efv_set_file_close(&file->own);
    free(file);
}

efv_array efv_descriptor_file_shape(const efv_descriptor_file *file) {
    const efv_array *array = &file->view.array;
    return (efv_array){.type = array->type,
                       .rank = array->rank,
                       .shape = {file->count, array->shape[1], array->shape[2]}};
}

efv_columns efv_descriptor_file_columns(const efv_descriptor_file *file) {
    return file ? file->view.columns : (efv_columns){0};
}

bool efv_descriptor_file_streams(const efv_descriptor_file *file) {
    return !file->view.array.data && !file->view.stream.piped;
}

efv_status efv_descriptor_file_read(efv_context *context, const efv_descriptor_file *file,
                                    size_t first, size_t count, efv_array *rows) {
    if (first > file->count || count > file->count - first)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: it has only %zu rows; did it change?",
                        file->view.path, file->count);
    return efv_array_file_read(context, &file->view, file->first + first, count, rows);
}
