/* The input is tried as each kind of descriptor file. */
#include "base/array.h"
#include "harness.h"
#include "io/array/descriptor_file.h"

static efv_status read_all(efv_context *context, const char *path, size_t set) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_descriptor_file) file = NULL;
    EFV_TRY(efv_descriptor_file_open(context, path, set, &file));
    const size_t count = efv_descriptor_file_shape(file).shape[0];
    if (!efv_descriptor_file_shape(file).shape[1]) /* refused when the rows are converted */
        return EFV_OK;
    for (size_t first = 0; first <= EFV_MIN(count, 1U); first++) {
        efv_array rows;
        double *values;
        EFV_TRY(efv_descriptor_file_read(context, file, first, count - first, &rows));
        REQUIRE(rows.rank >= 2 && rows.shape[0] == count - first);
        EFV_SCRATCH(context, values, efv_array_count(&rows));
        efv_array_to_doubles(&rows, values);
    }
    return EFV_OK;
}

efv_status fuzz(efv_context *context, char *data, size_t size) {
    const char *const paths[] = {"a.npy", "a.npz", "a.fvecs", "a.bvecs", "a.csv"};
    repair_zip(data, size);
    for (size_t i = 0; i < EFV_COUNT(paths); i++) {
        put_file(paths[i], data, size);
        size_t sets;
        REQUIRE(efv_count_sets(context, paths[i], &sets) == EFV_OK);
        const size_t tried[] = {0, 1, sets};
        for (size_t j = 0; j < (sets > 1 ? EFV_COUNT(tried) : 1); j++) {
            const efv_status status = read_all(context, paths[i], tried[j]);
            REQUIRE(status == EFV_OK || status == EFV_ERROR_INPUT);
        }
    }
    return EFV_OK;
}
