#include "job/evaluate/answers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/file/text.h"

enum { DUPLICATE_EXAMPLES = 6 };

efv_status efv_answer_log_begin(efv_context *context, const efv_labels *labels,
                                const efv_input *inputs, bool keep_all, efv_evaluation *evaluation,
                                efv_answer_log *log) {
    *log = (efv_answer_log){labels, inputs, .evaluation = evaluation};
    if (keep_all)
        EFV_SCRATCH(context, log->answers, labels->count);
    return EFV_OK;
}

static efv_status name_input(efv_context *context, const efv_answer_log *log, size_t index,
                             const char **path) {
    const efv_input *input = &log->inputs[index];
    if (!input->path)
        return EFV_OK;
    char name[EFV_PATH_SIZE + 32];
    snprintf(name, sizeof name, input->set ? "%s#%zu" : "%s", input->path, input->set - 1);
    EFV_TRY(efv_as_utf8(context, name, path));
    EFV_KEEP_TEXT(context, log->evaluation, *path, *path);
    return EFV_OK;
}

/* Joins the names of the chosen classes or, if `chosen` is NULL, of the input's own. */
static efv_status name_classes(efv_context *context, const efv_answer_log *log, size_t input,
                               const bool *chosen, const char *separator, const char **names) {
    const efv_labels *labels = log->labels;
    EFV_FREED char *text = NULL;
    size_t length = 0, capacity = 0;
    for (size_t k = 0; k < labels->class_count; k++) {
        if (chosen ? !chosen[k] : efv_target(labels, input, k) <= 0)
            continue;
        const char *before = text ? separator : "", *name = labels->class_names[k];
        EFV_RESERVE(context, text, capacity, length + strlen(before) + strlen(name) + 1);
        length = (size_t)(stpcpy(stpcpy(text + length, before), name) - text);
    }
    EFV_KEEP_TEXT(context, log->evaluation, *names, text ?: "");
    return EFV_OK;
}

/* Whether two inputs are of one group and have the same labels. */
static bool alike(const efv_labels *labels, size_t a, size_t b) {
    const size_t count = labels->starts[a + 1] - labels->starts[a];
    bool same = labels->groups && labels->groups[a] == labels->groups[b] &&
                count == labels->starts[b + 1] - labels->starts[b];
    for (size_t i = 0; same && i < count; i++)
        same = labels->items[labels->starts[a] + i].class_index ==
               labels->items[labels->starts[b] + i].class_index;
    return same;
}

/* Folds may differ in the scale of their scores, so probabilities decide where they can. */
static bool more_confident(const efv_mistake *a, const efv_mistake *b) {
    return islessgreater(a->probability, b->probability) ? a->probability > b->probability
                                                         : a->score > b->score;
}

/* A mistake takes the place of a milder one of its group, or else of the mildest of a full list. */
static void note_mistake(efv_answer_log *log, efv_mistake wrong) {
    size_t place = 0;
    while (place < log->mistake_count &&
           !alike(log->labels, log->mistakes[place].index, wrong.index))
        place++;
    place = EFV_MIN(place, EFV_MOST_MISTAKES - 1);
    if (place == log->mistake_count)
        log->mistake_count++;
    else if (!more_confident(&wrong, &log->mistakes[place]))
        return;
    for (; place > 0 && more_confident(&wrong, &log->mistakes[place - 1]); place--)
        log->mistakes[place] = log->mistakes[place - 1];
    log->mistakes[place] = wrong;
}

static float probability_of(const efv_response *response, size_t class_index) {
    return response->probabilities ? response->probabilities[class_index] : NAN;
}

static float truth_probability(const efv_labels *labels, const efv_response *response) {
    float least = NAN;
    for (size_t k = 0; k < labels->class_count; k++) {
        const int target = efv_target(labels, response->input, k);
        if (target > 0)
            least = fminf(least, probability_of(response, k));
        else if (target < 0 && labels->multilabel)
            least = fminf(least, 1 - probability_of(response, k));
    }
    return least;
}

efv_status efv_answer_log_add(efv_context *context, efv_answer_log *log,
                              const efv_response *response, size_t fold, bool correct) {
    const efv_labels *labels = log->labels;
    const size_t input = response->input;
    for (size_t k = 0; !correct && k < labels->class_count; k++)
        if (response->predicted[k] && efv_target(labels, input, k) < 0)
            note_mistake(log, (efv_mistake){input, .predicted = labels->class_names[k],
                                            response->scores[k], probability_of(response, k)});
    if (!log->answers)
        return EFV_OK;
    efv_held_out_answer *answer = &log->answers[log->answer_count++];
    *answer = (efv_held_out_answer){.index = input,
                                    .score = response->scores[response->best],
                                    .probability = probability_of(response, response->best),
                                    .truth_probability = truth_probability(labels, response),
                                    .correct = correct,
                                    .rejected = response->rejected,
                                    .fold = fold,
                                    .group = ""};
    EFV_TRY(name_input(context, log, input, &answer->path));
    if (labels->groups && labels->group_names)
        EFV_KEEP_TEXT(context, log->evaluation, answer->group,
                      labels->group_names[labels->groups[input]]);
    EFV_TRY(name_classes(context, log, input, NULL, "|", &answer->truth));
    return name_classes(context, log, input, response->predicted, "|", &answer->predicted);
}

typedef struct found_group {
    size_t size, number; /* numbers start from 1, and an input that stands alone has none */
    efv_duplicate_group *example;
} found_group;

/* Numbers the groups of near-duplicates, and returns the largest. */
static efv_status number_duplicates(efv_context *context, efv_answer_log *log, found_group *groups,
                                    found_group **largest) {
    efv_evaluation *e = log->evaluation;
    const uint32_t *group_of = log->labels->groups;
    for (size_t i = 0; i < log->answer_count; i++)
        groups[group_of[log->answers[i].index]].size++;
    *largest = groups;
    for (efv_held_out_answer *a = log->answers; a < log->answers + log->answer_count; a++) {
        found_group *group = &groups[group_of[a->index]];
        if (group->size < 2)
            continue;
        e->duplicate_count++;
        group->number = group->number ?: ++e->duplicate_group_count;
        *largest = group->size > (*largest)->size ? group : *largest;
        char name[24];
        snprintf(name, sizeof name, "%zu", group->number);
        EFV_KEEP_TEXT(context, e, a->group, name);
    }
    return EFV_OK;
}

/* The largest group is the likeliest to be wrong. The others are spread over the data set. */
static efv_status show_duplicates(efv_context *context, const efv_answer_log *log,
                                  found_group *groups, found_group *largest) {
    efv_evaluation *e = log->evaluation;
    const size_t step = efv_divide_up(e->duplicate_group_count, DUPLICATE_EXAMPLES);
    efv_duplicate_group examples[DUPLICATE_EXAMPLES] = {0};
    largest->example = &examples[e->duplicate_example_count++];
    for (const efv_held_out_answer *a = e->answers; a < e->answers + log->answer_count; a++) {
        found_group *group = &groups[log->labels->groups[a->index]];
        if (group->number && !group->example && group->number % step == 0 &&
            e->duplicate_example_count < DUPLICATE_EXAMPLES)
            group->example = &examples[e->duplicate_example_count++];
        if (group->example && group->example->count++ < EFV_SHOWN_DUPLICATES)
            group->example->shown[group->example->count - 1] = a;
    }
    EFV_KEEP(context, e, e->duplicate_examples, examples, e->duplicate_example_count);
    return EFV_OK;
}

static int by_index(const void *left, const void *right) {
    const efv_held_out_answer *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

efv_status efv_answer_log_finish(efv_context *context, efv_answer_log *log) {
    EFV_SCOPE(context);
    efv_evaluation *e = log->evaluation;
    for (efv_mistake *m = log->mistakes; m < log->mistakes + log->mistake_count; m++) {
        EFV_TRY(name_input(context, log, m->index, &m->path));
        EFV_TRY(name_classes(context, log, m->index, NULL, ", ", &m->truth));
        EFV_KEEP_TEXT(context, e, m->predicted, m->predicted);
    }
    e->mistake_count = log->mistake_count;
    EFV_KEEP(context, e, e->mistakes, log->mistakes, e->mistake_count);
    if (!log->answers)
        return EFV_OK;

    qsort(log->answers, log->answer_count, sizeof *log->answers, by_index);
    found_group *groups = NULL, *largest = NULL;
    if (log->labels->groups && !log->labels->group_names) {
        EFV_SCRATCH_ZEROED(context, groups, log->labels->group_count);
        EFV_TRY(number_duplicates(context, log, groups, &largest));
    }
    EFV_KEEP(context, e, e->answers, log->answers, log->answer_count);
    return groups && e->duplicate_count ? show_duplicates(context, log, groups, largest) : EFV_OK;
}
