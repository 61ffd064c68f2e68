/* Learning each channel's PCA and mixture. */
#pragma once

#include "job/learn/checkpoint.h"

/* The first stage of what follows, for a model that has been sized. */
efv_status efv_learn_projections(efv_context *context, const efv_corpus *corpus, efv_model *model);

/* Fills and completes a new model. */
efv_status efv_learn_vocabulary(efv_context *context, const efv_corpus *corpus,
                                efv_checkpoint *checkpoint, efv_model *model);
