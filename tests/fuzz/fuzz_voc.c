/* The input is an annotation. Any of it after a NUL is the list of the split and of a class. */
#include <string.h>
#include <sys/stat.h>

#include "harness.h"

efv_status fuzz(efv_context *context, char *data, size_t size) {
    const char *const folders[] = {"JPEGImages", "Annotations", "ImageSets", "ImageSets/Main"};
    for (size_t i = 0; i < EFV_COUNT(folders); i++)
        mkdir(folders[i], 0777);
    const size_t length = strlen(data);
    const char *list = length < size ? data + length + 1 : "1";
    put_file("Annotations/1.xml", data, length);
    put_file("ImageSets/Main/test.txt", list, strlen(list));
    put_file("ImageSets/Main/cat_test.txt", list, strlen(list));
    return check_dataset(context, ".", &(efv_dataset_options){.split = "test", .boxes = true});
}
