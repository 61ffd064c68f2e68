/* Learning each channel's PCA and mixture. */
#pragma once

#include "job/learn/checkpoint.h"

/* Fills and seals a new model. */
efv_status efv_learn_vocabulary(efv_context *context, const efv_corpus *corpus,
                                efv_checkpoint *checkpoint, efv_model *model);
