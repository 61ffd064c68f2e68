#include "extractor/crops.h"

#include <string.h>

#include "base/random.h"

/* One box, opened for one extractor. */
typedef struct crop {
    const efv_extractor *extractor; /* NULL if the box holds no pixel */
    efv_masked_image image;
    efv_source source;
    void *state;
} crop;

static void close_crop(crop *c) {
    if (c->state && c->extractor->close)
        c->extractor->close(c->state);
}

static efv_status open_crop(efv_context *context, const efv_source *whole, const efv_feed *feed,
                            size_t box, crop *c) {
    if (!efv_masked_image_crop(whole->image, whole->image->boxes[box], &c->image))
        return EFV_OK;
    c->extractor = feed->extractor;
    c->source = (efv_source){whole->input, whole->index, box, .image = &c->image,
                             .kept = whole->kept + box};
    return c->extractor->open ? c->extractor->open(context, c->extractor, &c->source, &c->state)
                              : EFV_OK;
}

/* Fills `starts` with the number of rows before each box, and then their total. */
static efv_status count_rows(efv_context *context, const efv_source *source, const efv_feed *feed,
                             size_t *starts) {
    starts[0] = 0;
    for (size_t box = 0; box < source->image->box_count; box++) {
        EFV_SCOPE(context);
        EFV_CLEANUP(close_crop) crop c = {0};
        efv_contents contents = {0};
        EFV_TRY(open_crop(context, source, feed, box, &c));
        if (c.extractor)
            EFV_TRY(c.extractor->count(context, &c.source, c.state, feed, &contents));
        starts[box + 1] = starts[box] + contents.rows.count;
    }
    return EFV_OK;
}

efv_status efv_crops_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                           efv_contents *contents) {
    size_t starts[EFV_MAX_CROPS + 1];
    EFV_TRY(count_rows(context, source, feed, starts));
    *contents = (efv_contents){.rows = feed->extractor->shape(feed, &(efv_describe_request){0})};
    contents->rows.count = starts[source->image->box_count];
    return EFV_OK;
}

/* Room for rows and their patches, with which the joined features are written. */
typedef struct room {
    char *rows;
    efv_patch *patches;
} room;

static void copy_rows(const efv_features *from, size_t first, size_t count, room to, size_t at) {
    memcpy(to.rows + at * from->rows.stride, efv_row(&from->rows, first),
           count * from->rows.stride);
    if (from->patches)
        memcpy(to.patches + at, from->patches + first, count * sizeof *to.patches);
}

efv_status efv_crops_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                              const efv_describe_request *request, efv_features *features) {
    const size_t boxes = source->image->box_count;
    size_t starts[EFV_MAX_CROPS + 1];
    EFV_TRY(count_rows(context, source, feed, starts));
    const size_t available = starts[boxes],
                 total = request->sample ? EFV_MIN(request->sample, available) : available;
    for (size_t box = 0; available && box <= boxes; box++)
        starts[box] = starts[box] * total / available;

    efv_rows shape = feed->extractor->shape(feed, request);
    room joined, by_box;
    EFV_SCRATCH(context, joined.rows, total * shape.stride);
    EFV_SCRATCH(context, joined.patches, total);
    EFV_SCOPE(context);
    efv_features *parts;
    EFV_SCRATCH(context, by_box.rows, total * shape.stride);
    EFV_SCRATCH(context, by_box.patches, total);
    EFV_SCRATCH_ZEROED(context, parts, boxes);
    for (size_t box = 0; box < boxes; box++) {
        EFV_SCOPE(context);
        EFV_CLEANUP(close_crop) crop c = {0};
        const size_t count = starts[box + 1] - starts[box];
        efv_describe_request own = *request;
        own.sample = request->sample ? count : 0;
        own.sample_key = efv_hash(request->sample_key, box);
        EFV_TRY(open_crop(context, source, feed, box, &c));
        if (!count || !c.extractor)
            continue;
        EFV_TRY(c.extractor->describe(context, &c.source, c.state, feed, &own, &parts[box]));
        copy_rows(&parts[box], 0, count, by_box, starts[box]);
        parts[box].rows.data = by_box.rows + starts[box] * shape.stride;
        parts[box].patches = request->positions ? by_box.patches + starts[box] : NULL;
    }

    const efv_cuts *cuts = request->cuts;
    const size_t cells = cuts ? (cuts->y_count + 1) * (cuts->x_count + 1) : 1;
    shape.data = joined.rows;
    shape.count = features->cell_starts[0] = 0;
    for (size_t cell = 0; cell < cells; features->cell_starts[++cell] = shape.count)
        for (const efv_features *part = parts; part < parts + boxes; part++) {
            const size_t count = efv_cell_rows(part, cell).count;
            if (count)
                copy_rows(part, part->cell_starts[cell], count, joined, shape.count);
            shape.count += count;
        }
    features->rows = shape;
    features->patches = request->positions ? joined.patches : NULL;
    return EFV_OK;
}
