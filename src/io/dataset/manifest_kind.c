/* Telling a manifest from a table of descriptors. */
#include <string.h>

#include "io/dataset/manifest.h"
#include "io/dataset/manifest_header.h"
#include "io/file/input.h"
#include "io/file/path.h"
#include "io/file/text.h"

static bool is_text(const efv_csv_row *row, size_t place) {
    return place < row->count &&
           row->cells[place][strspn(row->cells[place], "0123456789+-.,;eE \t")];
}

/* A table of descriptors too may have a column "image" or "id", so the first row has a say. */
static efv_manifest_kind kind_of(const efv_manifest_header *header, const efv_csv_row *first) {
    const size_t path = header->places[EFV_PATH_COLUMN], label = header->places[EFV_LABEL_COLUMN];
    if (label != EFV_NO_COLUMN && (!header->by_id || header->count == 2 || is_text(first, label)))
        return EFV_MANIFEST_WITH_LABELS;
    if (first->count <= path || first->count > header->count)
        return EFV_NO_MANIFEST;
    if (header->by_id ? header->count > 1 : !is_text(first, path))
        return EFV_NO_MANIFEST;
    size_t flags = 0, others = first->count;
    for (size_t i = 0; i < first->count; i++)
        flags += efv_one_hot_flag(first->cells[i]) >= 0;
    for (efv_column which = 0; which < EFV_COLUMN_COUNT; which++)
        others -= header->places[which] < first->count;
    return others > 1 && flags >= others ? EFV_MANIFEST_WITH_LABELS : EFV_MANIFEST_OF_PATHS;
}

efv_status efv_find_manifest_kind(efv_context *context, const char *path,
                                  const efv_dataset_options *options, efv_manifest_kind *kind) {
    *kind = EFV_NO_MANIFEST;
    if (!efv_is_one_of(efv_path_ending(path), "csv tsv") || !efv_is_file(path))
        return EFV_OK;
    EFV_FILE stream = {0};
    char start[8192] = "";
    /* A file that cannot be read is reported later, by the reader of descriptors. */
    if (efv_file_open(context, path, &stream) != EFV_OK ||
        !fread(start, 1, sizeof start - 1, stream.file))
        return EFV_OK;
    EFV_OWNED(efv_csv) csv = NULL;
    efv_csv_row row;
    EFV_TRY(efv_find_manifest_header(context, path, start, options, &csv, &row));
    if (!csv)
        return EFV_OK;
    const efv_manifest_header header = efv_read_manifest_header(&row, options);
    const efv_status next = efv_csv_next(context, csv, &row);
    *kind = kind_of(&header, &row);
    return next == EFV_ERROR_INPUT ? EFV_OK : next;
}
