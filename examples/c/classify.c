/* Classifies pixels held in memory. Usage: classify MODEL */
#include <efv/efv.h>
#include <stdio.h>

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
    efv_prediction prediction;
    efv_status status = efv_model_load(context, argv[1], &model);
    if (status == EFV_OK)
        status = efv_predict(context, model, &image, 1, &prediction);
    if (status == EFV_OK)
        printf("%s %.3f\n", prediction.label ? prediction.label : "none", prediction.score);
    else
        fprintf(stderr, "%s\n", efv_context_message(context));
    efv_model_free(model);
    efv_context_free(context);
    return status != EFV_OK;
}
