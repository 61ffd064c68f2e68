/* read_input FILE...: for each image or descriptor file, writes to standard output an empty line
 * and what the library reads as a .npy array, or else one line with the message. */
#include <stdio.h>

#include "base/array.h"
#include "io/array/descriptor_file.h"
#include "io/array/npy.h"
#include "io/image/image.h"

static efv_status print_array(efv_context *context, const efv_array *array) {
    const size_t size = efv_array_count(array) * efv_type_size(array->type);
    char header[EFV_NPY_HEADER_SIZE], *data;
    EFV_SCRATCH(context, data, size);
    efv_npy_format(array, header);
    efv_array_gather(array, data);
    putchar('\n');
    fwrite(header, 1, sizeof header, stdout);
    fwrite(data, 1, size, stdout);
    return EFV_OK;
}

static efv_status print_input(efv_context *context, const char *path) {
    EFV_SCOPE(context);
    if (!efv_is_descriptor_path(path)) {
        efv_image image;
        EFV_TRY(efv_read_image(context, path, NULL, &image));
        return print_array(context, &image.pixels);
    }
    EFV_OWNED(efv_descriptor_file) file = NULL;
    efv_array rows;
    EFV_TRY(efv_descriptor_file_open(context, path, 0, &file));
    EFV_TRY(efv_descriptor_file_read(context, file, 0, efv_descriptor_file_shape(file).shape[0],
                                     &rows));
    return print_array(context, &rows);
}

int main(int count, char **arguments) {
    efv_context *context = efv_context_new();
    if (!context)
        return 1;
    for (int i = 1; i < count; i++)
        if (print_input(context, arguments[i]) != EFV_OK)
            puts(efv_context_message(context));
    efv_context_free(context);
    return 0;
}
