#include "extractor/views.h"

#include <string.h>

#include "base/random.h"

/* One view, opened for one extractor. */
typedef struct view {
    const efv_extractor *extractor; /* NULL if its box holds no pixel */
    size_t turns;
    efv_masked_image upright, image;
    efv_source source;
    void *state;
} view;

static void close_view(view *v) {
    if (v->state && v->extractor->close)
        v->extractor->close(v->state);
}

static size_t box_count(const efv_source *whole) {
    return whole->image->by_box ? whole->image->box_count : 1;
}

static size_t view_count(const efv_source *whole, const efv_feed *feed) {
    return box_count(whole) * (feed->turned ? EFV_TURNS : 1);
}

static efv_status open_view(efv_context *context, const efv_source *whole, const efv_feed *feed,
                            size_t number, view *v) {
    const efv_masked_image *image = whole->image;
    v->turns = number / box_count(whole);
    v->upright = *image;
    if (image->by_box &&
        !efv_masked_image_crop(image, image->boxes[number % image->box_count], &v->upright))
        return EFV_OK;
    v->image = v->upright;
    for (size_t turn = 0; turn < v->turns; turn++)
        EFV_TRY(efv_masked_image_turn(context, &v->image));
    v->extractor = feed->extractor;
    v->source = (efv_source){whole->input, whole->index, number, .image = &v->image,
                             .kept = whole->kept + number};
    return v->extractor->open ? v->extractor->open(context, v->extractor, &v->source, &v->state)
                              : EFV_OK;
}

/* Fills the zeroed `starts` with the number of rows before each view, and then their total. */
static efv_status count_rows(efv_context *context, const efv_source *source, const efv_feed *feed,
                             size_t *starts, efv_contents *last) {
    for (size_t i = 0; i < view_count(source, feed); i++) {
        EFV_SCOPE(context);
        EFV_CLEANUP(close_view) view v = {0};
        *last = (efv_contents){0};
        EFV_TRY(open_view(context, source, feed, i, &v));
        if (v.extractor)
            EFV_TRY(v.extractor->count(context, &v.source, v.state, feed, last));
        starts[i + 1] = starts[i] + last->rows.count;
    }
    return EFV_OK;
}

efv_status efv_views_count(efv_context *context, const efv_source *source, const efv_feed *feed,
                           efv_contents *contents) {
    size_t starts[EFV_MAX_VIEWS + 1] = {0};
    efv_contents last = {0};
    EFV_TRY(count_rows(context, source, feed, starts, &last));
    *contents = (efv_contents){.rows = feed->extractor->shape(feed, &(efv_describe_request){0}),
                               .magnification = source->image->by_box ? 0 : last.magnification};
    contents->rows.count = starts[view_count(source, feed)];
    return EFV_OK;
}

/* Moves patches from a turned view to where they lie in the upright image. */
static void turn_back(const view *v, efv_patch *patches, size_t count) {
    const float sides[2] = {(float)v->upright.width, (float)v->upright.height};
    for (efv_patch *p = patches; v->turns && p < patches + count; p++) {
        for (size_t turn = v->turns; turn > 0; turn--)
            *p = (efv_patch){p->y, sides[turn % 2] - p->x, p->size};
        p->x += (float)v->upright.left;
        p->y += (float)v->upright.top;
    }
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

efv_status efv_views_describe(efv_context *context, const efv_source *source, const efv_feed *feed,
                              const efv_describe_request *request, efv_features *features) {
    const size_t views = view_count(source, feed);
    size_t starts[EFV_MAX_VIEWS + 1] = {0};
    EFV_TRY(count_rows(context, source, feed, starts, &(efv_contents){0}));
    const size_t available = starts[views],
                 total = request->sample ? EFV_MIN(request->sample, available) : available;
    for (size_t i = 0; available && i <= views; i++)
        starts[i] = starts[i] * total / available;

    efv_rows shape = feed->extractor->shape(feed, request);
    room joined, by_view;
    EFV_SCRATCH(context, joined.rows, total * shape.stride);
    EFV_SCRATCH(context, joined.patches, total);
    EFV_SCOPE(context);
    efv_features *parts;
    EFV_SCRATCH(context, by_view.rows, total * shape.stride);
    EFV_SCRATCH(context, by_view.patches, total);
    EFV_SCRATCH_ZEROED(context, parts, views);
    for (size_t i = 0; i < views; i++) {
        EFV_SCOPE(context);
        EFV_CLEANUP(close_view) view v = {0};
        const size_t count = starts[i + 1] - starts[i];
        efv_describe_request own = *request;
        own.sample = request->sample ? count : 0;
        own.sample_key = efv_hash(request->sample_key, i);
        EFV_TRY(open_view(context, source, feed, i, &v));
        if (!count || !v.extractor)
            continue;
        EFV_TRY(v.extractor->describe(context, &v.source, v.state, feed, &own, &parts[i]));
        copy_rows(&parts[i], 0, count, by_view, starts[i]);
        turn_back(&v, by_view.patches + starts[i], request->positions ? count : 0);
        parts[i].rows.data = by_view.rows + starts[i] * shape.stride;
        parts[i].patches = request->positions ? by_view.patches + starts[i] : NULL;
    }

    const size_t cells = efv_cell_count(request->cuts);
    shape.data = joined.rows;
    shape.count = features->cell_starts[0] = 0;
    for (size_t cell = 0; cell < cells; features->cell_starts[++cell] = shape.count)
        for (const efv_features *part = parts; part < parts + views; part++) {
            const size_t count = efv_cell_rows(part, cell).count;
            if (count)
                copy_rows(part, part->cell_starts[cell], count, joined, shape.count);
            shape.count += count;
        }
    features->rows = shape;
    features->patches = request->positions ? joined.patches : NULL;
    return EFV_OK;
}
