#include "materials.h"

#include <math.h>

#include "base/random.h"

static const float pi = (float)M_PI;

/* A number between -1 and 1 for each cell of the plane. */
static float cell_value(uint64_t key, float column, float row) {
    const uint64_t cell = (uint64_t)((int64_t)row * 65537 + (int64_t)column);
    return (float)(efv_hash(key, cell) >> 40) * 0x1p-23f - 1;
}

static float mix(float a, float b, float share) { return a + share * (b - a); }

static float ease(float t) { return t <= 0 ? 0 : t >= 1 ? 1 : t * t * (3 - 2 * t); }

float noise(uint64_t key, float x, float y) {
    const float left = floorf(x), top = floorf(y), across = ease(x - left);
    return mix(mix(cell_value(key, left, top), cell_value(key, left + 1, top), across),
               mix(cell_value(key, left, top + 1), cell_value(key, left + 1, top + 1), across),
               ease(y - top));
}

/* Each octave is turned, so that the grid does not show. */
static float fractal(uint64_t key, float x, float y, int octaves) {
    float sum = 0, amplitude = 0.6f;
    for (int octave = 0; octave < octaves; octave++) {
        sum += amplitude * noise(key + (uint64_t)octave, x, y);
        const float turned = 1.6f * x + 1.2f * y;
        y = 1.6f * y - 1.2f * x;
        x = turned;
        amplitude /= 2;
    }
    return sum;
}

static surface bricks(uint64_t key, float x, float y) {
    const float length = 38, depth = 16, grit = fractal(key, x / 3, y / 3, 2);
    const float row = floorf(y / depth), along = x + length * (row / 2 + 0.1f * noise(key, 0, row));
    const float column = floorf(along / length);
    const float edge = fminf(length / 2 - fabsf(along - (column + 0.5f) * length),
                             depth / 2 - fabsf(y - (row + 0.5f) * depth));
    const float brick = ease((edge + 0.7f * grit - 0.6f) / 1.4f);
    const float clay =
        0.25f + 0.18f * cell_value(key + 9, column, row) + 0.12f * noise(key + 8, x / 9, y / 7);
    return (surface){mix(0.85f, clay, brick) + 0.08f * grit, 1.1f * brick + 0.45f * grit};
}

static surface fur(uint64_t key, float x, float y) {
    const float across = y + 13 * fractal(key, x / 42, y / 42, 2);
    const float hairs = noise(key + 4, x / 15, across / 1.3f),
                tufts = noise(key + 5, x / 22, across / 5);
    return (surface){0.5f + 0.25f * hairs + 0.2f * tufts + 0.2f * noise(key + 6, x / 50, y / 50),
                     0.35f * hairs + 0.8f * tufts};
}

static surface marble(uint64_t key, float x, float y) {
    const float swirl = fractal(key, x / 44, y / 44, 5),
                cloud = fractal(key + 7, x / 26, y / 26, 4);
    const float vein = expf(-5 * fabsf(sinf(x / 15 + 4.5f * swirl))),
                crack = expf(-22 * fabsf(cloud));
    return (surface){0.84f + 0.22f * cloud - 0.6f * vein - 0.22f * crack, 0};
}

/* Voronoi cells. A soft minimum of the distances to their walls rounds the corners. */
static surface pebbles(uint64_t key, float x, float y) {
    const float size = 19, column = floorf(x / size), row = floorf(y / size);
    float distances[9], colours[9];
    int nearest = 0;
    for (int i = 0; i < 9; i++) {
        const int down = i / 3;
        const float u = column + (float)(i % 3 - 1), v = row + (float)(down - 1);
        const float dx = u + 0.5f + 0.38f * cell_value(key, u, v) - x / size;
        const float dy = v + 0.5f + 0.38f * cell_value(key + 1, u, v) - y / size;
        distances[i] = dx * dx + dy * dy;
        colours[i] = cell_value(key + 2, u, v);
        nearest = distances[i] < distances[nearest] ? i : nearest;
    }
    float closeness = 0;
    for (int i = 0; i < 9; i++)
        closeness += i == nearest ? 0 : expf(5 * (distances[nearest] - distances[i]));
    const float inside = fmaxf(1 - 1.15f * closeness, 0), grit = noise(key + 3, x / 1.7f, y / 1.7f);
    return (surface){ease(2.5f * inside) * (0.62f + 0.3f * colours[nearest]) + 0.05f * grit,
                     2.6f * inside + 0.12f * grit};
}

static surface weave(uint64_t key, float x, float y) {
    const float pitch = 8, u = x / pitch + 0.3f * noise(key, x / 30, y / 30),
                v = y / pitch + 0.3f * noise(key + 1, x / 30, y / 30);
    const float column = floorf(u), row = floorf(v);
    const float warp = sinf(pi * (u - column)) * (1 + 0.6f * sinf(pi * (v + column)));
    const float weft = sinf(pi * (v - row)) * (1 - 0.6f * sinf(pi * (u + row)));
    const float fibre = warp > weft ? noise(key + 2, x, y / 5) + cell_value(key + 3, column, 0)
                                    : noise(key + 4, x / 5, y) + cell_value(key + 5, 0, row);
    const float top = fmaxf(warp, weft);
    return (surface){0.5f * top + 0.09f * fibre, 1.1f * top};
}

static surface wood(uint64_t key, float x, float y) {
    const float years = y / 9 + 3.2f * fractal(key, x / 120, y / 42, 3),
                ring = years - floorf(years);
    const float late = ring * ring * ease((1 - ring) * 6), pores = noise(key + 5, x / 11, y / 1.1f);
    return (surface){0.72f - 0.7f * late + 0.1f * pores + 0.14f * noise(key + 6, x / 90, y / 16),
                     0.12f * pores};
}

/* Fur, weave and wood are close in colour on purpose: telling them apart takes texture. */
const material materials[MATERIAL_COUNT] = {
    [BRICKS] = {"bricks", bricks, {128, 48, 30}, {222, 200, 176}},
    [FUR] = {"fur", fur, {70, 44, 26}, {226, 186, 136}},
    [MARBLE] = {"marble", marble, {62, 60, 62}, {226, 220, 210}},
    [PEBBLES] = {"pebbles", pebbles, {40, 36, 34}, {214, 204, 188}},
    [WEAVE] = {"weave", weave, {58, 44, 30}, {232, 206, 160}},
    [WOOD] = {"wood", wood, {84, 46, 22}, {222, 172, 116}},
};
