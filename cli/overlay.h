/* Painting patches' contributions over a picture. */
#pragma once

#include "picture.h"

/* `explanation` comes from efv_explain on the image that the picture shows. */
efv_status cli_paint_overlay(efv_context *context, const efv_result *explanation,
                             cli_picture *picture);
