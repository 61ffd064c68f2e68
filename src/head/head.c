#include "head/head.h"

#include <math.h>

efv_status efv_head_new(efv_context *context, const efv_head_kind *kind, size_t size,
                        const char *const *class_names, size_t class_count, efv_head **made) {
    efv_head *head;
    EFV_ASSIGN(head, efv_allocate(context, size, true));
    *made = head;
    *head = (efv_head){.kind = kind, .background = EFV_NO_CLASS};
    EFV_NEW(context, head->class_names, class_count);
    for (; head->class_count < class_count; head->class_count++)
        EFV_ASSIGN(head->class_names[head->class_count],
                   efv_copy_text(context, class_names[head->class_count]));
    return EFV_OK;
}

void efv_head_free(efv_head *head) {
    if (!head)
        return;
    if (head->kind->release)
        head->kind->release(head);
    for (size_t i = 0; i < head->class_count; i++)
        free(head->class_names[i]);
    free(head->class_names);
    free(head->weights);
    free(head->biases);
    free(head->held_out.inputs);
    free(head->held_out.scores);
    json_decref(head->chosen);
    efv_familiarity_close(&head->familiarity);
    free(head);
}

float efv_strongest_evidence(const efv_head *head, const float *place) {
    float strongest = NAN;
    for (size_t k = 0; k < head->place_depth; k++)
        strongest = k == head->background ? strongest : fmaxf(strongest, place[k]);
    return strongest;
}
