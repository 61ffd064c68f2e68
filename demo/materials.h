/* Procedural materials. One unit of their coordinates is about one pixel. */
#pragma once

#include <stdint.h>

typedef struct surface {
    float tone;   /* 0 is the material's dark colour and 1 its light one */
    float height; /* which the light turns into shading */
} surface;

typedef struct material {
    const char *name;
    surface (*at)(uint64_t key, float x, float y);
    float dark[3], light[3];
} material;

enum { BRICKS, FUR, MARBLE, PEBBLES, WEAVE, WOOD, MATERIAL_COUNT };

extern const material materials[MATERIAL_COUNT];

/* Smooth noise between -1 and 1, with features one unit across. */
float noise(uint64_t key, float x, float y);
