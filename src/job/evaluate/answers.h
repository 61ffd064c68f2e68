/* What an evaluation says of single inputs: the worst mistakes, every held-out answer, and
 * examples of near-duplicates. */
#pragma once

#include "io/dataset/labels.h"
#include "job/evaluate/evaluation.h"

enum { EFV_MOST_MISTAKES = 48 };

typedef struct efv_answer_log {
    const efv_labels *labels;
    const efv_input *inputs;
    efv_evaluation *evaluation;
    size_t mistake_count, answer_count;
    efv_mistake mistakes[EFV_MOST_MISTAKES]; /* by falling score; without paths and truths */
    efv_held_out_answer *answers;            /* NULL unless all are kept */
} efv_answer_log;

/* Uses scratch memory of the caller's scope. */
efv_status efv_answer_log_begin(efv_context *context, const efv_labels *labels,
                                const efv_input *inputs, bool keep_all, efv_evaluation *evaluation,
                                efv_answer_log *log);
efv_status efv_answer_log_add(efv_context *context, efv_answer_log *log,
                              const efv_response *response, size_t fold, bool correct);

/* Sets the evaluation's mistakes, answers and near-duplicates. */
efv_status efv_answer_log_finish(efv_context *context, efv_answer_log *log);
