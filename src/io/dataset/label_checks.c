#include "io/dataset/label_checks.h"

#include <stdio.h>
#include <string.h>

#include "io/file/path.h"
#include "io/file/text.h"

static const char DIGITS[] = "0123456789";

/* Below these numbers of inputs, as many classes as inputs are no surprise. */
enum { FEWEST_FRACTIONS = 6, FEWEST_INTEGERS = 12 };

/* "Oak" beside "oak", or "1.0" beside "1", is more likely a typing error than a name of its own.
 * Single letters may differ in case, since people classify letters. */
static efv_status check_spellings(efv_context *context, const efv_names *names) {
    EFV_NAMES folded = {0};
    for (size_t i = 0; i < names->count; i++) {
        EFV_SCOPE(context);
        const char *name = names->names[i], *end = name + strspn(name, DIGITS);
        const size_t length =
            end > name && strcmp(end, ".0") == 0 ? (size_t)(end - name) : strlen(name);
        char *key;
        EFV_SCRATCH_ZEROED(context, key, length + 1);
        for (size_t j = 0; j < length; j++)
            key[j] = (char)(length > 1 ? efv_lower(name[j]) : name[j]);
        uint32_t first;
        EFV_TRY(efv_names_add(context, &folded, key, &first));
        if (first != i)
            return EFV_FAIL(context, EFV_ERROR_INPUT,
                            "\"%s\" and \"%s\" could be one name or two; spell them alike, or "
                            "further apart",
                            names->names[first], name);
    }
    return EFV_OK;
}

static efv_status could_be_several(efv_context *context, const char *label) {
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "the label \"%s\" could be one class or several; put | between several labels, "
                    "or say what parts them with --label-separator ('|' keeps it whole)",
                    label);
}

/* "cat;dog" or "cat dog" beside the classes "cat" and "dog" is hardly meant as a third one. */
static bool joins_classes(const efv_names *classes, const char *name, const char *separators) {
    efv_path parts;
    snprintf(parts, sizeof parts, "%s", name);
    bool all_classes = strpbrk(parts, separators) != NULL;
    for (char *rest = parts; rest && all_classes;)
        all_classes = efv_names_contain(classes, efv_trim(strsep(&rest, separators)));
    return all_classes;
}

/* Some tags never stand alone. They show by making more labels, of several lengths, than there are
 * tags: "clear water", "clear road", "clear water road", "haze water", ... */
static efv_status check_combinations(efv_context *context, const efv_names *classes) {
    EFV_NAMES words = {0};
    size_t fewest = SIZE_MAX, most = 0;
    const char *longest = NULL;
    for (size_t i = 0; i < classes->count; i++) {
        efv_path parts;
        snprintf(parts, sizeof parts, "%s", classes->names[i]);
        size_t count = 0;
        for (char *rest, *word = strtok_r(parts, " ,;", &rest); word;
             word = strtok_r(NULL, " ,;", &rest), count++)
            EFV_TRY(efv_names_add(context, &words, word, NULL));
        longest = count > most ? classes->names[i] : longest;
        fewest = EFV_MIN(fewest, count);
        most = EFV_MAX(most, count);
    }
    return fewest < most && words.count < classes->count ? could_be_several(context, longest)
                                                         : EFV_OK;
}

static efv_status check_joined_labels(efv_context *context, const efv_names *classes) {
    for (size_t i = 0; i < classes->count; i++) {
        const char *name = classes->names[i];
        /* pandas writes a list as Python spells it. */
        const bool list = *name == '[' && name[strlen(name) - 1] == ']' && strchr(name, ',');
        if (list || joins_classes(classes, name, ",;") || joins_classes(classes, name, " "))
            return could_be_several(context, name);
    }
    return check_combinations(context, classes);
}

/* Numbers, perhaps with a unit, that few inputs share. Whole ones could number real classes, so
 * naming their column vouches for them. */
static efv_status check_measurements(efv_context *context, const efv_dataset *dataset, bool named) {
    const efv_names *classes = &dataset->classes;
    bool fractional = false;
    size_t numbers = 0;
    for (size_t i = 0; i < classes->count; i++) {
        const char *digits = classes->names[i] + strspn(classes->names[i], "+-");
        const char *end = digits + strspn(digits, DIGITS);
        const size_t decimals = *end == '.' || *end == ',' ? strspn(end + 1, DIGITS) : 0;
        numbers += end > digits || decimals;
        fractional = fractional || (decimals && strspn(end + 1, "0") < decimals);
    }
    const size_t inputs = dataset->count;
    const bool scattered = fractional
                               ? inputs >= FEWEST_FRACTIONS && 2 * numbers > inputs
                               : inputs >= FEWEST_INTEGERS && 5 * numbers > 4 * inputs && !named;
    if (!scattered || dataset->multilabel)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_INPUT,
                    "%zu inputs have %zu different labels, such as \"%s\", which look like "
                    "measurements; efv predicts classes, so sort the values into a few ranges%s",
                    inputs, classes->count, classes->names[0],
                    fractional ? ""
                               : ", or name the column with --label-column if these are classes");
}

efv_status efv_check_labels(efv_context *context, const efv_dataset *dataset,
                            const efv_dataset_options *options) {
    EFV_TRY(check_measurements(context, dataset, options->label_column != NULL));
    EFV_TRY(check_spellings(context, &dataset->classes));
    EFV_TRY(check_spellings(context, &dataset->groups));
    return options->label_separator ? EFV_OK : check_joined_labels(context, &dataset->classes);
}
