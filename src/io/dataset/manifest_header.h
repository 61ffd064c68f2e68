/* Finding a manifest's header, and what each of its columns means. */
#pragma once

#include "io/file/csv_reader.h"

typedef enum efv_column {
    EFV_PATH_COLUMN,
    EFV_LABEL_COLUMN,
    EFV_GROUP_COLUMN,
    EFV_MASK_COLUMN,
    EFV_SPLIT_COLUMN,
    EFV_COLUMN_COUNT
} efv_column;

#define EFV_NO_COLUMN SIZE_MAX

typedef struct efv_manifest_header {
    size_t places[EFV_COLUMN_COUNT], count;
    bool by_id; /* the paths stand under "id" or "name", as could the names of descriptors */
    const char *repeated; /* the name of a column that is there twice */
    /* For one-hot labels: the class that each of the `count` columns stands for, or NULL. */
    const char **classes;
} efv_manifest_header;

const char *efv_column_name(efv_column which);

/* Whether a cell reads as the head of that column. */
bool efv_heads_column(const char *cell, efv_column which, const efv_dataset_options *options);

/* Gives the header's row, and a reader that stands after it, or NULL if there is none. */
efv_status efv_find_manifest_header(efv_context *context, const char *path, const char *text,
                                    const efv_dataset_options *options, efv_csv **csv,
                                    efv_csv_row *row);

/* Places the columns that have a name of their own. */
efv_manifest_header efv_read_manifest_header(const efv_csv_row *row,
                                             const efv_dataset_options *options);

/* For a header without a label column, fills `classes` in scratch memory of the caller's scope:
 * with the columns that the options list, or else with all that have no other meaning. */
efv_status efv_find_class_columns(efv_context *context, const efv_csv_row *row,
                                  const efv_dataset_options *options, efv_manifest_header *header);

/* A cell of such a column as 0 or 1, or else -1. */
int efv_one_hot_flag(const char *cell);
