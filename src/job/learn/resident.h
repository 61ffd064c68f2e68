/* Keeping a sample on the GPU, so that EM reads it from the host once and not in each iteration. */
#pragma once

#include "base/device.h"
#include "job/learn/sample.h"

/* Sets `rows` to all of this rank's rows on the context's device: the caller's own array, or a copy
 * in `memory`. Their `device` stays zero if there is no GPU, or no room on it. */
efv_status efv_sample_to_device(efv_context *context, const efv_channel_sample *sample,
                                efv_device_memory *memory, efv_rows *rows);
