/* What an index was asked to be, which an update must keep. */
#pragma once

#include "job/learn/train.h"
#include "job/search/index.h"

/* Fills in the recipe and vocabulary of a training that has its corpus, and notes them in the new
 * index. With a previous index they are that one's. */
efv_status efv_index_ask(efv_context *context, const efv_settings *settings,
                         const efv_index_options *options, efv_training *training,
                         efv_index *index);
