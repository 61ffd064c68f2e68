/* The XML file that describes one image of a VOC data set. */
#pragma once

#include "base/memory.h"

enum { EFV_VOC_TEXT_SIZE = 1024 };

typedef struct efv_voc_object {
    char name[EFV_VOC_TEXT_SIZE];
    bool difficult;
    efv_box box;
} efv_voc_object;

typedef struct efv_voc_annotation {
    char filename[EFV_VOC_TEXT_SIZE]; /* empty if it is not given */
    double width, height;             /* that the boxes were drawn on; 0 if they are not given */
    efv_voc_object *objects;
    size_t count, capacity;
} efv_voc_annotation;

/* `annotation` starts zeroed. Without `boxes`, those are neither read nor checked. */
efv_status efv_read_voc_annotation(efv_context *context, const char *path, bool boxes,
                                   efv_voc_annotation *annotation);
void efv_voc_annotation_clear(efv_voc_annotation *annotation);
