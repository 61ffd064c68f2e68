#include "vectors/select.h"

#include <string.h>

#include "base/map.h"
#include "base/team.h"

typedef struct selecting {
    const efv_store *from, *to;
    const bool *chosen;
    size_t taken;
} selecting;

static efv_status send_record(efv_context *worker, size_t item, void *record, void *argument) {
    const selecting *job = argument;
    const size_t size = job->from->layout.size;
    const void *bytes = record;
    if (job->chosen[item])
        EFV_TRY(efv_store_read(worker, job->from, efv_team_place(worker, item), 0, size, record,
                               &bytes));
    if (bytes != record)
        memcpy(record, bytes, size);
    return EFV_OK;
}

static efv_status receive_record(efv_context *context, size_t item, const void *record,
                                 void *argument) {
    selecting *job = argument;
    const size_t index = job->taken, size = job->to->layout.size;
    job->taken += job->chosen[item];
    if (!job->chosen[item] || !efv_team_holds(context, index))
        return EFV_OK;
    return efv_spill_write(context, &job->to->records, efv_team_place(context, index) * size, size,
                           record);
}

efv_status efv_store_select(efv_context *context, const efv_store *from, size_t count,
                            const bool *chosen, size_t memory, efv_store **selection) {
    size_t selected = 0;
    for (size_t i = 0; i < count; i++)
        selected += chosen[i];
    EFV_TRY(efv_store_new(context, from->layout.dimension, efv_team_share(context, selected),
                          memory, selection));
    return efv_map_run(context,
                       &(efv_map){.count = count,
                                  .result_size = from->layout.size,
                                  .produce = send_record,
                                  .consume = receive_record,
                                  .job = &(selecting){from, *selection, .chosen = chosen}});
}
