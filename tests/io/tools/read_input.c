/* read_input FILE...: for each image or descriptor file, writes to standard output an empty line
 * and what the library reads as a .npy array, or else one line with the message.
 * read_input --image|--mask FILE: writes a line of JSON with the image's other fields, and then its
 * pixels and, if it has them, its valid places, each as above. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "io/array/descriptor_file.h"
#include "io/array/npy.h"
#include "io/image/image.h"

static efv_status print_array(efv_context *context, const efv_array *array) {
    const size_t size = efv_array_count(array) * efv_type_size(array->type);
    char header[EFV_NPY_HEADER_SIZE], *data = (char *)array->data;
    if (size && !efv_array_is_contiguous(array)) {
        EFV_SCRATCH(context, data, size);
        efv_array_gather(array, data);
    }
    efv_npy_format(array, header);
    putchar('\n');
    fwrite(header, 1, sizeof header, stdout);
    if (size)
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

static efv_status print_image(efv_context *context, const char *path, bool is_mask) {
    efv_image image;
    EFV_TRY(is_mask ? efv_read_mask(context, path, &image)
                    : efv_read_image(context, path, NULL, &image));
    printf("{\"colour\": %d, \"has_alpha\": %d, \"white_is_zero\": %d, \"no_data\": ", image.colour,
           image.has_alpha, image.white_is_zero);
    printf(image.has_no_data ? "\"%.17g\"}\n" : "null}\n", image.no_data);
    EFV_TRY(print_array(context, &image.pixels));
    return image.valid.rank ? print_array(context, &image.valid) : EFV_OK;
}

int main(int count, char **arguments) {
    efv_context *context = efv_context_new();
    if (!context)
        return 1;
    const bool is_mask = count == 3 && strcmp(arguments[1], "--mask") == 0;
    const bool in_full = is_mask || (count == 3 && strcmp(arguments[1], "--image") == 0);
    for (int i = 1 + in_full; i < count; i++)
        if ((in_full ? print_image(context, arguments[i], is_mask)
                     : print_input(context, arguments[i])) != EFV_OK)
            puts(efv_context_message(context));
    efv_context_free(context);
    return 0;
}
