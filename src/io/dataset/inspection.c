#include "io/dataset/inspection.h"

#include "io/dataset/dataset.h"
#include "io/file/text.h"

const char *const efv_anomaly_classes[2] = {"anomalous", "good"};

bool efv_is_good_class(const char *name) {
    return efv_is_one_of(name,
                         "good ok normal pass free no_defect no-defect defect_free defect-free");
}

static bool is_good(const efv_labels *labels, size_t input) {
    bool good = true;
    for (size_t i = labels->starts[input]; i < labels->starts[input + 1]; i++)
        good &= efv_is_good_class(labels->class_names[labels->items[i].class_index]);
    return good;
}

efv_status efv_anomaly_labels(efv_context *context, const efv_dataset *dataset, bool learning,
                              efv_labels *labels) {
    efv_dataset lenient = *dataset;
    lenient.multilabel = true; /* so that an input may have no label */
    efv_labels given;
    size_t *starts, good = 0;
    efv_label *items;
    EFV_TRY(efv_dataset_labels(context, &lenient, &given));
    EFV_SCRATCH_ZEROED(context, starts, given.count + 1);
    EFV_SCRATCH(context, items, given.count);
    for (size_t i = 0; i < given.count; i++)
        good += is_good(&given, i);
    if (!good && !learning && given.class_count)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "no class of the data is named good, ok or normal, so all would count as "
                        "anomalous; rename the class of the good inputs");
    if (!good && given.class_count > 1)
        efv_notice(context, "taking all inputs for good, both those in %s and those in %s",
                   given.class_names[0], given.class_count > 2 ? "the rest" : given.class_names[1]);
    if (learning && good && good < given.count)
        efv_notice(context, "learning from the %zu good inputs, and not from the other %zu", good,
                   given.count - good);
    for (size_t i = 0; i < given.count; i++) {
        items[i] = (efv_label){!good || is_good(&given, i) ? EFV_GOOD : EFV_ANOMALOUS, false};
        starts[i + 1] = i + 1;
    }
    *labels = (efv_labels){given.count,
                           2,
                           given.group_count,
                           false,
                           starts,
                           items,
                           given.groups,
                           efv_anomaly_classes,
                           .group_names = given.group_names,
                           .weights = given.weights};
    return EFV_OK;
}
