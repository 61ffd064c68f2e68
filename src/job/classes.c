#include "job/classes.h"

#include "base/memory.h"
#include "io/file/json.h"
#include "io/file/text.h"

efv_status efv_check_class(efv_context *context, const efv_model *model, size_t class_index) {
    if (class_index == EFV_BEST_CLASS || class_index < efv_model_class_count(model))
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "the model has no class number %zu", class_index);
}

efv_status efv_model_find_classes(efv_context *context, const efv_model *model,
                                  const char *const *names, size_t count, size_t *indices) {
    EFV_SCOPE(context);
    EFV_JSON places = json_object();
    const char *name;
    for (size_t i = 0; i < efv_model_class_count(model); i++) {
        EFV_TRY(efv_normalize_name(context, efv_model_class_name(model, i), &name));
        if (json_object_set_new_nocheck(places, name, json_integer((json_int_t)i)) != 0)
            return EFV_OUT_OF_MEMORY(context);
    }
    for (size_t i = 0; i < count; i++) {
        EFV_TRY(efv_normalize_name(context, names[i], &name));
        const json_t *place = json_object_get(places, name);
        indices[i] = place ? (size_t)json_integer_value(place) : SIZE_MAX;
    }
    return EFV_OK;
}
