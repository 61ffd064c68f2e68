/* The list of heads, and the calls that go to the right one. */
#pragma once

#include "head/head.h"

/* On failure the caller still frees the head. */
efv_status efv_head_learn(efv_context *context, const efv_head_settings *settings,
                          const efv_head_data *data, efv_head **head);
/* Leaves `head` NULL if the file holds a vocabulary. */
efv_status efv_head_restore(efv_context *context, const efv_head_settings *settings,
                            const efv_stored_head *stored, efv_head **head);

/* Takes NULL, which is the head of a vocabulary. False if memory runs out. */
bool efv_head_describe(const efv_head *head, json_t *header);

/* NaN if the head measures none, and then `vector` may be NULL. An input that is `far`, beyond the
 * head's bounds, has 0. */
efv_status efv_head_familiarity(efv_context *context, const efv_head *head, efv_isa isa,
                                const float *vector, const float *scores, bool far,
                                float *familiarity);

/* As efv_rank. */
size_t efv_head_rank(const efv_head *head, const float *scores, size_t *ranking);
