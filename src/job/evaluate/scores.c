#include "job/evaluate/scores.h"

#include <string.h>

enum { BLOCK_BYTES = 2 << 20, FEWEST_BLOCK_ROWS = 16 };

static size_t block_size(const efv_score_table *table) {
    return table->block_rows * table->classes * sizeof(float);
}

efv_status efv_score_table_open(efv_context *context, size_t capacity, size_t classes,
                                efv_score_table *table) {
    const size_t rows = EFV_MAX(BLOCK_BYTES / sizeof(float) / classes, (size_t)FEWEST_BLOCK_ROWS);
    *table = (efv_score_table){.classes = classes, .block_rows = EFV_MIN(rows, capacity + 1)};
    EFV_SCRATCH(context, table->last_block, table->block_rows * classes);
    return efv_spill_open(context, "the temporary file of scores",
                          capacity / table->block_rows * block_size(table), 0, &table->full_blocks);
}

void efv_score_table_close(efv_score_table *table) { efv_spill_close(&table->full_blocks); }

efv_status efv_score_table_add(efv_context *context, efv_score_table *table, const float *scores) {
    const size_t block = table->count / table->block_rows, row = table->count++ % table->block_rows;
    for (size_t k = 0; k < table->classes; k++)
        table->last_block[k * table->block_rows + row] = scores[k];
    if (row + 1 < table->block_rows)
        return EFV_OK;
    return efv_spill_write(context, &table->full_blocks, block * block_size(table),
                           block_size(table), table->last_block);
}

efv_status efv_score_table_read(efv_context *context, const efv_score_table *table,
                                size_t class_index, float *column) {
    const size_t rows = table->block_rows, size = rows * sizeof *column;
    for (size_t block = 0; block < table->count / rows; block++, column += rows)
        EFV_TRY(efv_spill_read(context, &table->full_blocks,
                               block * block_size(table) + class_index * size, size, column,
                               &(const void *){0}));
    memcpy(column, table->last_block + class_index * rows, table->count % rows * sizeof *column);
    return EFV_OK;
}
