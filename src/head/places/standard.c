#include "head/places/standard.h"

#include "head/places/rows.h"

efv_status efv_standard_open(efv_context *context, const efv_field_shape *shape, bool magnitudes,
                             efv_standard *standard, efv_named_array *stored) {
    *standard = (efv_standard){.given = *shape};
    for (size_t i = 0; i < shape->layer_count; i++) {
        efv_field_layer layer = shape->layers[i];
        layer.depth *= magnitudes && layer.hand_crafted ? 2 : 1;
        efv_field_add_layer(&standard->shape, layer);
    }
    EFV_NEW(context, standard->units, 2 * shape->depth);
    *stored = (efv_named_array){"places/units",
                                {standard->units, EFV_FLOAT32, 2, .shape = {2, shape->depth}}};
    return EFV_OK;
}

efv_status efv_standardise(efv_context *context, const efv_standard *standard, const float *field,
                           const float **standardised) {
    const efv_row_kernels *kernels = EFV_ISA_SELECT(context->isa, efv_standard_rows);
    const float *means = standard->units, *scales = means + standard->given.depth;
    float *made;
    EFV_SCRATCH_ZEROED(context, made, standard->shape.length);
    *standardised = made;
    for (size_t i = 0; i < standard->shape.layer_count; i++) {
        const efv_field_layer *from = &standard->given.layers[i], *to = &standard->shape.layers[i];
        for (size_t cell = 0; cell < efv_layer_cells(from); cell++) {
            if (!efv_cell_counts(from, field, cell))
                continue;
            float *row = made + to->offset + cell * to->depth;
            kernels->standardise(efv_cell_row(from, field, cell), means + from->entry,
                                 scales + from->entry, from->depth, row);
            if (to->depth > from->depth)
                kernels->magnitudes(row, from->depth, row + from->depth);
            made[to->offset + efv_layer_cells(to) * to->depth + cell] = 1;
        }
    }
    return EFV_OK;
}
