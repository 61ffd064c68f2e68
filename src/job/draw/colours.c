#include "job/draw/colours.h"

#include <math.h>

#include "head/places/novelty.h"
#include "model/model.h"

bool efv_is_background(const efv_model *model, int32_t class_index) {
    const size_t background = efv_model_is_anomaly(model) ? EFV_GOOD : model->head->background;
    return class_index < 0 || (size_t)class_index == background;
}

efv_colour efv_class_colour(const efv_model *model, int32_t class_index) {
    /* The first seven stay apart for colour-blind readers. None is grey, as the image is. */
    static const uint32_t chosen[] = {0xf08c00, 0x1c6fe0, 0x00a676, 0xe055a8, 0xf2dc1e, 0x4cc9f0,
                                      0xd62718, 0x7b3fe4, 0x8fd400, 0x8c510a, 0x0b7285, 0xffa8c5,
                                      0x14258f, 0x1e7b1e, 0xffc78a, 0x8f0f4f, 0xb9a7ff, 0x8a8a00,
                                      0x7dffd4, 0xff6b57, 0xd000ff, 0x5f8fb4};
    if (class_index < 0)
        return EFV_COLOUR(0x9a9a9a);
    if (efv_is_background(model, class_index))
        return EFV_COLOUR(0xd8d8d8);
    if (efv_model_is_anomaly(model))
        return EFV_COLOUR(0xd62718);
    if ((size_t)class_index < EFV_COUNT(chosen))
        return EFV_COLOUR(chosen[class_index]);
    /* Further hues go round by the golden angle, in three shades. */
    efv_colour colour;
    for (size_t i = 0; i < 3; i++)
        colour.rgb[i] = (uint8_t)(105 + 25 * (class_index % 3) +
                                  100 * cos(2.39996 * class_index + 2 * M_PI / 3 * (double)i));
    return colour;
}
