#include "model/migrate.h"

efv_status efv_migrate_header(efv_context *context, json_int_t format, json_t *header) {
    json_t *recipe = json_object_get(header, "recipe");
    if (format > 1 || !json_is_object(recipe))
        return EFV_OK;
    /* Format 1 has no "intensities", so it counts as trained on 8-bit images. Its boxes and masks
     * only chose among the patches of the whole image, and it never answers "none". */
    int failed = json_object_set_new(header, "least_labels", json_integer(1));
    if (json_is_true(json_object_get(header, "images")))
        failed |= json_object_set_new(recipe, "crop", json_false());
    return failed ? EFV_OUT_OF_MEMORY(context) : EFV_OK;
}
