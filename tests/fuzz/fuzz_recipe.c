#include "harness.h"
#include "recipe/settings.h"

efv_status fuzz(efv_context *context, char *data, size_t size) {
    efv_settings *settings;
    EFV_TRY(efv_settings_new(context, &settings));
    put_file("recipe.json", data, size);
    const efv_status status = efv_settings_set(context, settings, "recipe", "recipe.json");
    for (efv_material material = 0; material <= EFV_MATRICES && status == EFV_OK; material++) {
        efv_recipe recipe;
        REQUIRE(efv_settings_resolve(context, settings, material, 0, NULL, &recipe) == EFV_OK ||
                *efv_context_message(context));
    }
    efv_settings_free(settings);
    return status;
}
