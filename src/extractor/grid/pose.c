#include "extractor/grid/pose.h"

#include <string.h>

enum { ROWS_AHEAD = 4 };

efv_status efv_sort_by_pose(efv_context *context, const uint8_t *poses, size_t cells,
                            efv_features *features) {
    const efv_features from = *features;
    const size_t stride = from.rows.stride;
    char *rows;
    efv_patch *patches = NULL;
    EFV_SCRATCH(context, rows, from.rows.count * stride);
    if (from.patches)
        EFV_SCRATCH(context, patches, from.rows.count);
    for (size_t cell = 0; cell < cells; cell++) {
        const size_t first = from.cell_starts[cell], end = from.cell_starts[cell + 1];
        size_t *starts = features->cell_starts + cell * EFV_POSES, next[EFV_POSES] = {0};
        for (size_t i = first; i < end; i++)
            next[poses[i]]++;
        for (size_t pose = 0; pose < EFV_POSES; pose++) {
            starts[pose + 1] = starts[pose] + next[pose];
            next[pose] = starts[pose];
        }
        for (size_t i = first; i < end; i++) {
            const size_t place = next[poses[i]]++;
            efv_prefetch(rows + EFV_MIN(place + ROWS_AHEAD, end - 1) * stride, stride);
            memcpy(rows + place * stride, efv_row(&from.rows, i), stride);
            if (patches)
                patches[place] = from.patches[i];
        }
    }
    features->rows.data = rows;
    features->patches = patches;
    return EFV_OK;
}
