/* Images and calls that the descriptor tests share. All memory is the test's scratch memory. */
#pragma once

#include "extractor/grid/describe.h"
#include "support.h"

/* Contiguous uint8: waves, an edge, a flat corner, a faint band and noise. */
efv_array test_image(efv_context *context, size_t width, size_t height, size_t channels,
                     uint64_t seed);

/* A descriptor's defaults, on levels a factor of root 2 apart. */
efv_sampling sampling_of(const char *name, size_t levels);

/* As a model of 8-bit images sees it, without cropping. `pixels` may be below width x height. */
efv_status open_masked(efv_context *context, const efv_array *pixels, size_t width, size_t height,
                       const efv_array *mask, const efv_box *boxes, size_t box_count,
                       efv_masked_image **masked);
efv_masked_image *masked_of(efv_context *context, const efv_array *pixels);

/* Raw descriptors, with their positions. */
efv_features describe_all(efv_context *context, efv_masked_image *masked,
                          const efv_sampling *sampling);

const efv_level *level_of(efv_context *context, efv_masked_image *masked, const efv_level *parent,
                          size_t width, size_t height, bool colour);

void assert_same_rows(const efv_rows *a, const efv_rows *b);

#define FOR_EACH_ISA(context)                                                                      \
    for (int isa_ = 0; isa_ <= (int)efv_best_isa() && ((context)->isa = (efv_isa)isa_, true);      \
         isa_++)
