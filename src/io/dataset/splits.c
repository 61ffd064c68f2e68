#include "io/dataset/splits.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "io/file/text.h"
#include "io/file/walk.h"

/* In rising order of certainty. "valid" beside "invalid" is a class, and so is "train" beside
 * "bus". */
typedef enum role { CLASS, EITHER, TRAINING, HELD_OUT } role;

static role word_role(const char *word) {
    if (efv_is_one_of(word, "train training trainval trainset"))
        return TRAINING;
    if (efv_is_one_of(word, "test testing testset val validation holdout truth groundtruth"))
        return HELD_OUT;
    return efv_is_one_of(word, "valid dev eval evaluation predict pred gt all") ? EITHER : CLASS;
}

/* The role of a name's split word, and its `other` words without those that say nothing. */
static role read_name(const char *name, char other[NAME_MAX + 1]) {
    char words[2 * NAME_MAX + 1], *end = words;
    for (size_t i = 0; name[i] && i < NAME_MAX; *end++ = name[i++])
        if (i && name[i] >= 'A' && name[i] <= 'Z' && name[i - 1] >= 'a' && name[i - 1] <= 'z')
            *end++ = ' ';
    *end = *other = 0;
    role found = CLASS;
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, " _-.0123456789");
        if (word_role(word) != CLASS)
            found = word_role(word);
        else if (!efv_is_one_of(word, "set data dataset split images imgs img seg ground"))
            other = stpcpy(other, word);
    }
    return found;
}

/* "Training Set" and "val2017" are splits, and so is "cats_test" beside "cats_train", but "test
 * tube" is not. */
static role folder_role(const char *name, const efv_names *beside) {
    char own[NAME_MAX + 1], theirs[NAME_MAX + 1];
    const role found = read_name(name, own);
    bool split = !*own;
    for (size_t i = 0; found != CLASS && !split && i < beside->count; i++) {
        const role other = read_name(beside->names[i], theirs);
        split = other != CLASS && (found == TRAINING) != (other == TRAINING) &&
                efv_same_name(own, theirs);
    }
    return split ? found : CLASS;
}

/* Whether a folder holds one that is named as a folder beside it, as test/cat beside cat. */
static efv_status repeats_classes(efv_context *context, const char *folder, const efv_names *beside,
                                  bool *repeats) {
    EFV_NAMES inside = {0};
    EFV_TRY(efv_list_subfolders(context, folder, &inside));
    for (size_t i = 0; i < inside.count; i++)
        *repeats = *repeats || efv_names_contain(beside, inside.names[i]);
    return EFV_OK;
}

efv_status efv_choose_split_folder(efv_context *context, const char *root, const char *split,
                                   efv_path chosen) {
    EFV_NAMES folders = {0};
    EFV_TRY(efv_list_subfolders(context, root, &folders));
    const char *example = NULL, *asked = NULL;
    size_t splits = 0;
    for (size_t i = 0; i < folders.count; i++) {
        const char *name = folders.names[i];
        const role found = folder_role(name, &folders);
        splits += found != CLASS;
        if (found != CLASS &&
            (!example || (found == TRAINING && folder_role(example, &folders) != TRAINING)))
            example = name;
        if (split && (asked ? strcmp(name, split) == 0 : efv_same_name(name, split)))
            asked = name;
    }
    EFV_TRY(efv_path_join(context, root, example ? example : "", chosen));
    const bool has_splits = splits > 1 || (splits && splits == folders.count);
    bool stray = splits == 1 && folder_role(example, &folders) == HELD_OUT && folders.count > 2;
    if (splits == 1 && !has_splits)
        EFV_TRY(repeats_classes(context, chosen, &folders, &stray));
    if (asked && splits)
        return efv_path_join(context, root, asked, chosen);
    if (split)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        has_splits ? "%s has splits, but none is named \"%s\""
                                   : "%s is a folder of classes, and has no splits such as \"%s\"",
                        root, split);
    if (has_splits)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s holds the splits of a data set, not its classes; give one of them, "
                        "such as %s, or add --split %s",
                        root, chosen, example);
    if (stray)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%s looks like a split among the class folders; move it away, or rename it "
                        "if it is a class",
                        chosen);
    return efv_path_join(context, "", root, chosen);
}
