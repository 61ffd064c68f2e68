/* The fused kernel's softmax, which also picks the rows that need the exact kernel. */
#pragma once

#include <math_constants.h>

#include "cuda/tile.cuh"

/* A logit is within ERROR (size |eta| + |bias|) of the truth. */
constexpr float ERROR = 0x1p-17f;
/* A logit is in doubt if size |eta| passes SOUND_REACH or, for Gaussians, |eta| passes
 * SOUND_LENGTH. If its posterior could then exceed exp(-CUT), the row goes to the exact kernel. */
constexpr float SOUND_REACH = 1e5f, SOUND_LENGTH = 1e4f, CUT = 28;
constexpr float LOG2_E = 1.44269504f;

/* Of a row: its largest logit, its sum of exp(logit - top), and the most that a logit in doubt
 * could be. */
struct summary {
    float top, sum, rival;
};

__device__ inline float power_of_two(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ inline float3 &summary_of(const efv_launch &p, int row, int slab) {
    return p.summaries[(size_t(blockIdx.x) * EFV_SPAN_ROWS + row) * p.slabs + slab];
}

__device__ inline summary over_all_slabs(const efv_launch &p, int row, float sharpness) {
    summary all = {IMPOSSIBLE, 0, IMPOSSIBLE};
    for (int slab = threadIdx.x % 16; slab < p.slabs; slab += 16)
        all.top = fmaxf(all.top, summary_of(p, row, slab).x);
    all.top = lanes_max<16>(all.top);
    for (int slab = threadIdx.x % 16; slab < p.slabs; slab += 16) {
        const float3 one = summary_of(p, row, slab);
        all.sum += one.y * power_of_two((one.x - all.top) * sharpness);
        all.rival = fmaxf(all.rival, one.z);
    }
    return {all.top, lanes_sum<16>(all.sum), lanes_max<16>(all.rival)};
}

/* Half a warp takes a row, and each lane two of every 32 components. A hard assignment is a softmax
 * so sharp that its sum shows whether a second logit is within two errors of the first. */
template <class Tile>
__device__ void assign(const efv_launch &p, Tile &s, int first, bool surveying) {
    constexpr int GROUPS = Tile::GROUPS, PAIRS = (Tile::COMPONENTS + 31) / 32;
    /* With only 16 components, two lanes share each pair's groups. */
    constexpr int LANES = Tile::COMPONENTS == 16 ? 8 : 16, SHARING = 16 / LANES;
    const int thread = thread_index(), warp = thread / 32, lane = thread % 16;
    if (warp >= Tile::ROWS / 2)
        return;
    const int row = warp / 4 * 8 + thread / 16 % 2 * 4 + warp % 4, k = lane % LANES * 2;
    float size = p.q + lanes_sum<GROUPS>(s.squares[row][lane % GROUPS]);
    size *= rsqrtf(size);
    float2 logits[PAIRS];
    summary own = {IMPOSSIBLE, 0, IMPOSSIBLE};
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
        const float2 *parts = reinterpret_cast<float2 *>(&s.logits[row][32 * i + 2 * lane]);
        logits[i] = parts[0];
#pragma unroll
        for (int group = SHARING; group < GROUPS; group += SHARING) {
            const float2 part = parts[group * Tile::COMPONENTS / 2];
            logits[i] = {logits[i].x + part.x, logits[i].y + part.y};
        }
        if (SHARING > 1)
            logits[i] = {logits[i].x + __shfl_xor_sync(WHOLE_WARP, logits[i].x, LANES),
                         logits[i].y + __shfl_xor_sync(WHOLE_WARP, logits[i].y, LANES)};
        own.top = fmaxf(own.top, fmaxf(logits[i].x, logits[i].y));
    }
    own.top = lanes_max<LANES>(own.top);

    const float reach = Tile::SQUARES ? 1 / SOUND_LENGTH : size * (1 / SOUND_REACH);
    const bool doubts = p.any_fragile || p.longest_eta * reach > 1;
    if (Tile::SQUARES ? doubts : __any_sync(WHOLE_WARP, doubts)) {
#pragma unroll
        for (int i = 0; i < 2 * PAIRS; i++) {
            const efv_constants c = s.constants[i / 2 * 32 + k + i % 2];
            const float logit = i % 2 ? logits[i / 2].y : logits[i / 2].x;
            if (c.fragile || c.length * reach > 1)
                own.rival = fmaxf(own.rival, logit + ERROR * (size * c.length + fabsf(c.bias)));
        }
        own.rival = lanes_max<LANES>(own.rival);
    }

    const float error = ERROR * (size * p.longest_eta + p.largest_bias / 32) + 1e-30f;
    const float sharpness = p.hard ? __fdividef(LOG2_E, error) : LOG2_E;
#pragma unroll
    for (float2 &pair : logits) {
        pair = {power_of_two((pair.x - own.top) * sharpness),
                power_of_two((pair.y - own.top) * sharpness)};
        own.sum += pair.x + pair.y;
    }
    own.sum = lanes_sum<LANES>(own.sum);
    if (surveying) {
        if (lane == 0)
            summary_of(p, first + row, blockIdx.y) = {own.top, own.sum, own.rival};
        return;
    }

    const summary all = p.slabs > 1 ? over_all_slabs(p, first + row, sharpness) : own;
    const bool real = first + row < s.span.count;
    const bool sound = size < LARGEST_SIZE && fabsf(all.top) < p.sound_size &&
                       all.rival < all.top - CUT && !(p.hard && all.sum > 1.135f);
    float gain = power_of_two((own.top - all.top) * sharpness) * __fdividef(SHARE_UNIT, all.sum);
    if (p.hard || !real || !sound) {
        const bool counts = real && sound;
#pragma unroll
        for (float2 &pair : logits)
            pair = {float(counts && pair.x * gain > SHARE_UNIT / 2),
                    float(counts && pair.y * gain > SHARE_UNIT / 2)};
        gain = SHARE_UNIT;
    }
#pragma unroll
    for (int i = 0; i < PAIRS && lane < LANES; i++)
        split({logits[i].x * gain, logits[i].y * gain},
              *reinterpret_cast<__half2 *>(&s.shares[0][row][32 * i + k]),
              *reinterpret_cast<__half2 *>(&s.shares[1][row][32 * i + k]));
    if (lane == 0 && blockIdx.y == 0 && real)
        p.row_evidence[size_t(blockIdx.x) * EFV_SPAN_ROWS + first + row] =
            sound ? all.top + (p.hard ? 0 : __logf(all.sum)) : CUDART_NAN_F;
}
