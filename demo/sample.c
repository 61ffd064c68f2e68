/* efv-sample DIR writes the built-in sample: DIR/train and DIR/test, with a folder for each
 * material; DIR/mixed.png and DIR/yard.jpg, which show several at once; and DIR/parts, good and
 * faulty boards in MVTec's layout. Each image has its own angle, scale, tint, light and sensor
 * noise, all drawn from a fixed seed. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/parallel.h"
#include "base/random.h"
#include "io/file/output.h"
#include "io/image/image.h"
#include "materials.h"

enum { SIDE = 160, TRAINING = 20, TESTING = 15, PER_CLASS = TRAINING + TESTING, SEED = 2015 };
enum { GOOD_TO_LEARN = 40, GOOD_TO_TEST = 24, FAULTY = 24 };
enum { MIXED_WIDTH = 400, MIXED_HEIGHT = 280, YARD_WIDTH = 1120, YARD_HEIGHT = 800 };

/* A piece of material as one photograph shows it. */
typedef struct view {
    const material *material;
    uint64_t key;
    float cosine, sine; /* of its angle, over its scale */
    float light_x, light_y, tint[3], grain;
} view;

static float between(efv_random *random, float low, float high) {
    return low + (high - low) * (float)efv_random_uniform(random);
}

static view choose_view(size_t kind, uint64_t index) {
    efv_random random = {efv_hash(SEED, index), 0};
    view chosen = {.material = &materials[kind], .key = efv_random_bits(&random)};
    const float angle = between(&random, 0, 2 * (float)M_PI);
    const float scale = exp2f(between(&random, -0.7f, 0.7f));
    chosen.cosine = cosf(angle) / scale;
    chosen.sine = sinf(angle) / scale;
    chosen.light_x = between(&random, -0.5f, 0.5f);
    chosen.light_y = between(&random, 0.1f, 0.5f);
    const float exposure = between(&random, 0.75f, 1.1f), warmth = between(&random, -0.1f, 0.1f);
    for (int i = 0; i < 3; i++)
        chosen.tint[i] = exposure * (1 + warmth * (float)(1 - i));
    chosen.grain = between(&random, 1, 8);
    return chosen;
}

static surface look(const view *at, float x, float y) {
    return at->material->at(at->key, at->cosine * x + at->sine * y, at->cosine * y - at->sine * x);
}

static void shade(const view *at, float x, float y, uint8_t *rgb) {
    const surface here = look(at, x, y);
    const float slope = look(at, x + at->light_x, y + at->light_y).height - here.height;
    const float light = 1 + 0.6f * tanhf(1.6f * slope) + 0.12f * noise(~at->key, x / 130, y / 130);
    const float grain = at->grain * noise(at->key / 3, x, y);
    for (int i = 0; i < 3; i++) {
        const float dark = at->material->dark[i];
        const float colour = dark + here.tone * (at->material->light[i] - dark);
        rgb[i] = (uint8_t)fminf(fmaxf(colour * light * at->tint[i] + grain, 0), 255);
    }
}

static efv_status save(efv_context *context, const char *path, const uint8_t *rgb, size_t width,
                       size_t height, bool lossless) {
    const efv_array pixels = {rgb, EFV_UINT8, 3, {height, width, 3}, {0}, 0};
    EFV_FREED void *bytes = NULL;
    size_t size;
    EFV_TRY((lossless ? efv_encode_png : efv_encode_jpeg)(context, &pixels, &bytes, &size));
    return efv_write_file(context, path, bytes, size);
}

static efv_status make_folder(efv_context *context, const char *path) {
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return EFV_FAIL_SYSTEM(context, "create the folder", path);
    return EFV_OK;
}

/* Saves a small image as ROOT/PART/LABEL/NUMBER, in the folders that it makes. */
static efv_status file_away(efv_context *context, const char *root, const char *part,
                            const char *label, size_t number, const uint8_t *rgb, bool lossless) {
    char path[EFV_PATH_SIZE + 64];
    snprintf(path, sizeof path, "%s/%s", root, part);
    EFV_TRY(make_folder(context, path));
    snprintf(path, sizeof path, "%s/%s/%s", root, part, label);
    EFV_TRY(make_folder(context, path));
    snprintf(path, sizeof path, "%s/%s/%s/%02zu.%s", root, part, label, number,
             lossless ? "png" : "jpg");
    return save(context, path, rgb, SIDE, SIDE, lossless);
}

static efv_status write_example(efv_context *context, size_t index, void *root) {
    const size_t kind = index / PER_CLASS, number = index % PER_CLASS;
    const view at = choose_view(kind, index);
    uint8_t *rgb;
    EFV_SCRATCH(context, rgb, 3 * SIDE * SIDE);
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            shade(&at, (float)x, (float)y, rgb + 3 * (y * SIDE + x));

    return file_away(context, root, number < TRAINING ? "train" : "test", at.material->name, number,
                     rgb, false);
}

/* How much of a pixel a hole or a scratch covers, from its offset to the fault's middle. */
static float fault_share(bool hole, float angle, float x, float y) {
    const float along = x * cosf(angle) + y * sinf(angle),
                across = y * cosf(angle) - x * sinf(angle);
    const float inside = hole ? 8 - hypotf(along, 1.3f * across)
                              : fminf(26 - fabsf(along), 2 - fabsf(across - along * along / 150));
    return fminf(fmaxf(inside, 0), 1);
}

static efv_status write_part(efv_context *context, size_t index, void *root) {
    efv_random random = {efv_hash(SEED + 1, index), 0};
    view at = choose_view(WOOD, efv_random_bits(&random));
    at.sine = between(&random, -0.1f, 0.1f);
    at.cosine = 1;
    const float left = between(&random, 25, SIDE - 25), top = between(&random, 25, SIDE - 25),
                angle = between(&random, 0.6f, 2.5f);
    const bool faulty = index >= GOOD_TO_LEARN + GOOD_TO_TEST, hole = index % 2;
    uint8_t *rgb, *mask;
    EFV_SCRATCH(context, rgb, 3 * SIDE * SIDE);
    EFV_SCRATCH(context, mask, 3 * SIDE * SIDE);
    for (size_t y = 0, i = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++) {
            const float share =
                faulty ? fault_share(hole, angle, (float)x - left, (float)y - top) : 0;
            shade(&at, (float)x, (float)y, rgb + i);
            for (const size_t end = i + 3; i < end; i++) {
                rgb[i] = (uint8_t)((float)rgb[i] * (1 - share) + (hole ? 35 : 215) * share);
                mask[i] = share > 0 ? UINT8_MAX : 0;
            }
        }
    const char *label = !faulty ? "good" : hole ? "hole" : "scratch";
    if (faulty)
        EFV_TRY(file_away(context, root, "ground_truth", label, index, mask, true));
    return file_away(context, root, index < GOOD_TO_LEARN ? "train" : "test", label, index, rgb,
                     false);
}

/* A path of pebbles that winds between wood and bricks. */
static efv_status write_mixed(efv_context *context, const char *root) {
    enum { UNSEEN = MATERIAL_COUNT * PER_CLASS };
    view views[] = {choose_view(WOOD, UNSEEN), choose_view(PEBBLES, UNSEEN + 1),
                    choose_view(BRICKS, UNSEEN + 2)};
    for (size_t i = 0; i < EFV_COUNT(views); i++) {
        views[i].cosine = 1;
        views[i].sine = 0;
    }
    EFV_SCOPE(context);
    uint8_t *rgb;
    EFV_SCRATCH(context, rgb, 3 * MIXED_WIDTH * MIXED_HEIGHT);
    for (size_t y = 0; y < MIXED_HEIGHT; y++) {
        const float down = (float)y / MIXED_HEIGHT;
        const float middle = MIXED_WIDTH * (0.5f + 0.13f * sinf(6 * down));
        const float half = MIXED_WIDTH * (0.15f + 0.09f * down);
        for (size_t x = 0; x < MIXED_WIDTH; x++) {
            const int region = ((float)x > middle - half) + ((float)x > middle + half);
            shade(&views[region], (float)x, (float)y, rgb + 3 * (y * MIXED_WIDTH + x));
        }
    }
    char path[EFV_PATH_SIZE + 16];
    snprintf(path, sizeof path, "%s/mixed.png", root);
    return save(context, path, rgb, MIXED_WIDTH, MIXED_HEIGHT, true);
}

/* A deck, a paved corner, a path and a rug: large enough for a map. */
static size_t yard_material(float x, float y) {
    const float path = 600 + 130 * sinf(y / 150);
    if (fabsf(x - path) < 125)
        return PEBBLES;
    if (x < path)
        return hypotf(x - 170, y - 620) < 210 ? WEAVE : WOOD;
    return y < 330 + 0.1f * (YARD_WIDTH - x) ? MARBLE : BRICKS;
}

static efv_status write_yard(efv_context *context, const char *root) {
    view views[MATERIAL_COUNT];
    for (size_t kind = 0; kind < MATERIAL_COUNT; kind++) {
        views[kind] = choose_view(kind, (size_t)2 * MATERIAL_COUNT * PER_CLASS + kind);
        views[kind].cosine = 1;
        views[kind].sine = 0;
    }
    EFV_SCOPE(context);
    uint8_t *rgb;
    EFV_SCRATCH(context, rgb, 3 * YARD_WIDTH * YARD_HEIGHT);
    for (size_t y = 0; y < YARD_HEIGHT; y++)
        for (size_t x = 0; x < YARD_WIDTH; x++)
            shade(&views[yard_material((float)x, (float)y)], (float)x, (float)y,
                  rgb + 3 * (y * YARD_WIDTH + x));
    char path[EFV_PATH_SIZE + 16];
    snprintf(path, sizeof path, "%s/yard.jpg", root);
    return save(context, path, rgb, YARD_WIDTH, YARD_HEIGHT, false);
}

static efv_status write_sample(efv_context *context, char *root) {
    EFV_TRY(make_folder(context, root));
    EFV_TRY(efv_parallel_for(context, MATERIAL_COUNT * PER_CLASS, write_example, root));
    char parts[EFV_PATH_SIZE];
    snprintf(parts, sizeof parts, "%s/parts", root);
    EFV_TRY(make_folder(context, parts));
    EFV_TRY(efv_parallel_for(context, GOOD_TO_LEARN + GOOD_TO_TEST + FAULTY, write_part, parts));
    EFV_TRY(write_yard(context, root));
    return write_mixed(context, root);
}

int main(int argc, char **argv) {
    if (argc != 2 || argv[1][0] == '-' || argv[1][0] == '\0') {
        fputs("Usage: efv-sample DIR\nWrites generated textures to DIR/train, DIR/test, "
              "DIR/parts, DIR/mixed.png and DIR/yard.jpg.\n",
              stderr);
        return 2;
    }
    efv_context *context = efv_context_new();
    const bool written = context && write_sample(context, argv[1]) == EFV_OK;
    if (!written)
        fprintf(stderr, "efv-sample: %s\n", context ? efv_context_message(context) : "no memory");
    efv_context_free(context);
    return !written;
}
