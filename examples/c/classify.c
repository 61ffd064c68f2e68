/* Classifies pixels held in memory. Usage: classify MODEL */
#include <efv/efv.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static uint8_t pixels[96][128]; /* stripes, where a camera's frame would be */
    for (size_t y = 0; y < 96; y++)
        for (size_t x = 0; x < 128; x++)
            pixels[y][x] = x % 12 < 6 ? 40 : 220;
    const efv_input image = {
        .kind = EFV_INPUT_PIXELS,
        .array = {.data = pixels, .type = EFV_UINT8, .rank = 2, .shape = {96, 128}}};

    efv_context *context = argc == 2 ? efv_context_new() : NULL;
    if (!context)
        return fputs("usage: classify MODEL\n", stderr), 2;
    efv_model *model = NULL;
    const bool loaded = efv_model_load(context, argv[1], &model) == EFV_OK;
    const size_t classes = loaded ? efv_model_class_count(model) : 0;
    float *scores = calloc(classes + 1, sizeof *scores);
    size_t *ranking = calloc(classes + 1, sizeof *ranking);
    const bool ok = loaded && scores && ranking && !efv_score(context, model, &image, 1, scores);
    for (size_t i = 0; ok && i < efv_rank(model, scores, ranking); i++)
        printf("%s %.3f\n", efv_model_class_name(model, ranking[i]), scores[ranking[i]]);
    if (!ok)
        fprintf(stderr, "%s\n", scores && ranking ? efv_context_message(context) : "out of memory");
    free(ranking);
    free(scores);
    efv_model_free(model);
    efv_context_free(context);
    return !ok;
}
