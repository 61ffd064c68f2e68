#include "io/dataset/dataset.h"

#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "io/file/text.h"

efv_status efv_dataset_new(efv_context *context, efv_dataset **dataset) {
    EFV_NEW(context, *dataset, 1);
    return EFV_OK;
}

void efv_dataset_free(efv_dataset *dataset) {
    if (!dataset)
        return;
    free(dataset->inputs);
    free(dataset->input_groups);
    free(dataset->tags);
    free(dataset->regions);
    free(dataset->input_weights.values);
    free(dataset->class_weights.values);
    efv_names_clear(&dataset->classes);
    efv_names_clear(&dataset->groups);
    efv_pool_clear(&dataset->pool);
    free(dataset);
}

size_t efv_dataset_count(const efv_dataset *dataset) { return dataset->count; }

const efv_input *efv_dataset_inputs(const efv_dataset *dataset) { return dataset->inputs; }

void efv_dataset_ungroup(efv_dataset *dataset) { dataset->ungrouped = true; }

void efv_dataset_set_multilabel(efv_dataset *dataset) { dataset->multilabel = true; }

static efv_status add_name(efv_context *context, efv_names *names, const char *name,
                           uint32_t *number) {
    EFV_SCOPE(context);
    EFV_TRY(efv_normalize_name(context, name, &name));
    return efv_names_add(context, names, name, number);
}

efv_status efv_dataset_add_label(efv_context *context, efv_dataset *dataset, size_t input,
                                 const char *label, bool ignored) {
    if (!label || !*label)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "a label is empty");
    efv_tag tag = {.input = (uint32_t)input, .label.ignored = ignored};
    EFV_TRY(add_name(context, &dataset->classes, label, &tag.label.class_index));
    if (tag.label.class_index >= EFV_MAX_CLASSES)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "\"%s\" is past the limit of %d classes", label,
                        EFV_MAX_CLASSES);
    EFV_RESERVE(context, dataset->tags, dataset->tag_capacity, dataset->tag_count + 1);
    dataset->tags[dataset->tag_count++] = tag;
    return EFV_OK;
}

static efv_status copy_input(efv_context *context, efv_pool *pool, const efv_input *input,
                             efv_input *copy) {
    *copy = *input;
    if (input->kind == EFV_INPUT_FILE && !input->path)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an input file has no path");
    if (input->path)
        EFV_ASSIGN(copy->path, efv_pool_text(context, pool, input->path));
    if (input->mask_path)
        EFV_ASSIGN(copy->mask_path, efv_pool_text(context, pool, input->mask_path));
    if (input->boxes && input->box_count > EFV_MAX_INPUTS)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "an input has %zu boxes", input->box_count);
    if (input->boxes)
        EFV_ASSIGN(copy->boxes, efv_pool_copy(context, pool, input->boxes,
                                              input->box_count * sizeof *input->boxes));
    return EFV_OK;
}

efv_status efv_dataset_add(efv_context *context, efv_dataset *dataset, const efv_input *input,
                           const char *const *labels, size_t label_count, const char *group) {
    const size_t index = dataset->count, old_tag_count = dataset->tag_count;
    if (index == EFV_MAX_INPUTS)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are more than %d inputs", EFV_MAX_INPUTS);
    efv_input copy; /* made first, because `input` may point into the array that grows below */
    EFV_TRY(copy_input(context, &dataset->pool, input, &copy));
    EFV_RESERVE(context, dataset->inputs, dataset->capacity, index + 1);
    EFV_RESERVE(context, dataset->input_groups, dataset->group_capacity, index + 1);
    dataset->inputs[index] = copy;
    dataset->input_groups[index] = EFV_NO_GROUP;
    if (group)
        EFV_TRY(add_name(context, &dataset->groups, group, &dataset->input_groups[index]));
    for (size_t i = 0; i < label_count; i++) {
        const efv_status status = efv_dataset_add_label(context, dataset, index, labels[i], false);
        if (status != EFV_OK) {
            dataset->tag_count = old_tag_count;
            return status;
        }
    }
    dataset->count++;
    return EFV_OK;
}

efv_status efv_dataset_set_mask(efv_context *context, efv_dataset *dataset, const char *mask_path) {
    if (access(mask_path, R_OK) != 0)
        return EFV_FAIL_SYSTEM(context, "open the mask", mask_path);
    EFV_ASSIGN(mask_path, efv_pool_text(context, &dataset->pool, mask_path));
    for (size_t i = 0; i < dataset->count; i++)
        dataset->inputs[i].mask_path = mask_path;
    return EFV_OK;
}

/* `ranks` comes in non-zero for the names in use, and leaves with their places in byte order. */
static efv_status sort_names(efv_context *context, const efv_names *names, uint32_t *ranks,
                             const char *const **sorted, size_t *count) {
    const char **list;
    EFV_SCRATCH(context, list, names->count);
    *count = 0;
    for (size_t i = 0; i < names->count; i++)
        if (ranks[i])
            list[(*count)++] = names->names[i];
    qsort(list, *count, sizeof *list, efv_compare_texts);
    for (uint32_t i = 0; i < *count; i++)
        ranks[efv_names_number(names, list[i])] = i;
    *sorted = list;
    return EFV_OK;
}

static efv_status lacks(efv_context *context, const efv_dataset *dataset, size_t index,
                        const char *what) {
    const char *path = dataset->inputs[index].path;
    if (path)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s has no %s", path, what);
    return EFV_FAIL(context, EFV_ERROR_INPUT, "input %zu has no %s", index, what);
}

static efv_status number_groups(efv_context *context, const efv_dataset *dataset,
                                efv_labels *labels) {
    uint32_t *ranks, *groups;
    EFV_SCRATCH_ZEROED(context, ranks, dataset->groups.count);
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->input_groups[i] != EFV_NO_GROUP)
            ranks[dataset->input_groups[i]] = 1;
    EFV_TRY(
        sort_names(context, &dataset->groups, ranks, &labels->group_names, &labels->group_count));
    if (!labels->group_count)
        return EFV_OK;
    EFV_SCRATCH(context, groups, dataset->count);
    for (size_t i = 0; i < dataset->count; i++) {
        if (dataset->input_groups[i] == EFV_NO_GROUP)
            return lacks(context, dataset, i, "group, although others have one");
        groups[i] = ranks[dataset->input_groups[i]];
    }
    labels->groups = groups;
    return EFV_OK;
}

static int by_input_and_class(const void *left, const void *right) {
    const efv_tag *a = left, *b = right;
    if (a->input != b->input)
        return a->input < b->input ? -1 : 1;
    if (a->label.class_index != b->label.class_index)
        return a->label.class_index < b->label.class_index ? -1 : 1;
    return a->label.ignored - b->label.ignored;
}

static efv_status list_labels(efv_context *context, const efv_dataset *dataset,
                              const uint32_t *ranks, efv_labels *labels) {
    size_t *starts;
    efv_label *items;
    EFV_SCRATCH_ZEROED(context, starts, dataset->count + 1);
    EFV_SCRATCH_ZEROED(context, items, dataset->tag_count);
    EFV_SCOPE(context);
    efv_tag *tags;
    EFV_SCRATCH(context, tags, dataset->tag_count);
    for (size_t i = 0; i < dataset->tag_count; i++) {
        tags[i] = dataset->tags[i];
        tags[i].label.class_index = ranks[tags[i].label.class_index];
    }
    qsort(tags, dataset->tag_count, sizeof *tags, by_input_and_class);
    for (size_t i = 0, next = 0, used = 0; i < dataset->count; i++) {
        for (; next < dataset->tag_count && tags[next].input == i; next++)
            if (used == starts[i] || items[used - 1].class_index != tags[next].label.class_index)
                items[used++] = tags[next].label;
        starts[i + 1] = used;
        labels->multilabel |= used - starts[i] > 1;
    }
    labels->starts = starts;
    labels->items = items;
    return EFV_OK;
}

efv_status efv_dataset_labels(efv_context *context, const efv_dataset *dataset,
                              efv_labels *labels) {
    *labels = (efv_labels){.count = dataset->count, .multilabel = dataset->multilabel};
    uint32_t *ranks;
    EFV_SCRATCH_ZEROED(context, ranks, dataset->classes.count);
    for (size_t i = 0; i < dataset->tag_count; i++)
        ranks[dataset->tags[i].label.class_index] = 1;
    EFV_TRY(
        sort_names(context, &dataset->classes, ranks, &labels->class_names, &labels->class_count));
    EFV_TRY(list_labels(context, dataset, ranks, labels));
    for (size_t i = 0; i < dataset->count && !labels->multilabel; i++)
        if (labels->starts[i] == labels->starts[i + 1])
            return lacks(context, dataset, i, "label");
    if (!dataset->ungrouped)
        EFV_TRY(number_groups(context, dataset, labels));
    return efv_dataset_list_weights(context, dataset, labels);
}
