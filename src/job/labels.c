/* Labels for the caller: a lasting copy of a data set's. */
#include "io/dataset/dataset.h"

typedef struct kept_labels {
    efv_labels view;
    efv_pool pool; /* the view's arrays */
} kept_labels;

void efv_labels_free(efv_labels *labels) {
    if (labels)
        efv_pool_clear(&((kept_labels *)labels)->pool);
    free(labels);
}

EFV_DEFINE_OWNED(efv_labels)

#define KEEP(array, count)                                                                         \
    EFV_ASSIGN(array, efv_pool_copy(context, pool, array, (count) * sizeof *(array)))

efv_status efv_labels_new(efv_context *context, const efv_dataset *dataset, efv_labels **labels) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_labels) made = NULL;
    EFV_ASSIGN(made, efv_allocate(context, sizeof(kept_labels), true));
    efv_pool *pool = &((kept_labels *)made)->pool;
    EFV_TRY(efv_dataset_labels(context, dataset, made));
    KEEP(made->starts, made->count + 1);
    KEEP(made->items, made->starts[made->count]);
    KEEP(made->class_names, made->class_count);
    KEEP(made->group_names, made->group_count);
    if (made->groups)
        KEEP(made->groups, made->count);
    if (made->weights)
        KEEP(made->weights, made->count);
    if (made->class_weights)
        KEEP(made->class_weights, made->class_count);
    *labels = EFV_TAKE(made);
    return EFV_OK;
}
