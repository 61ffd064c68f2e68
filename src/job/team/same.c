#include "job/team/same.h"

#include <string.h>

#include "base/team.h"
#include "job/fingerprint.h"
#include "job/run.h"

/* A bit that is set both in some value and in some complement differs between two ranks. */
static efv_status compare_ranks(efv_context *context, uint64_t value, bool *differ) {
    uint64_t bits[2] = {value, ~value};
    EFV_TRY(efv_team_gather(context, bits, sizeof bits));
    *differ = bits[0] & bits[1];
    return EFV_OK;
}

efv_status efv_check_same(efv_context *context, uint64_t value, const char *what) {
    bool differ;
    EFV_TRY(compare_ranks(context, value, &differ));
    if (differ)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the processes have different %s; give them all the same options and files",
                        what);
    return EFV_OK;
}

efv_status efv_check_same_inputs(efv_context *context, const efv_input *inputs, size_t count) {
    EFV_TRY(efv_check_same(context, efv_job_options_of(context)->skip_unreadable,
                           "settings of skip-unreadable"));
    uint64_t hash = count;
    for (size_t i = 0; context->team.size > 1 && i < count; i++)
        if (inputs[i].path)
            hash = efv_hash_bytes(hash, inputs[i].path, strlen(inputs[i].path));
    bool differ;
    EFV_TRY(compare_ranks(context, hash, &differ));
    if (differ)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the processes see different inputs; put them on a file system that all "
                        "machines share");
    return EFV_OK;
}

efv_status efv_check_same_model(efv_context *context, const efv_model *model) {
    uint64_t hash = 0;
    if (context->team.size > 1)
        EFV_TRY(efv_hash_model(context, model, &hash));
    return efv_check_same(context, hash, "models or settings");
}
