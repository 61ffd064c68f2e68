/* Writes valid inputs for each target into a folder named after it. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>

#include "base/random.h"
#include "io/array/archive.h"
#include "io/dataset/dataset.h"
#include "io/file/output.h"
#include "io/file/path.h"
#include "io/image/image.h"

enum { SIDE = 40, SETS = 4, ROWS = 12 };

#define TEXT(path, literal)                                                                        \
    { path, literal, sizeof(literal) - 1 }

static const struct {
    const char *path, *bytes;
    size_t size;
} TEXTS[] = {
    TEXT("manifest/plain", "path,label,group,mask\na.png,x,g,\nb\\c.png,y|z,h,m.png\na.png,y,g,\n"),
    TEXT("manifest/sheet",
         "\xef\xbb\xbfTitle;\r\n;\r\nClass;File name\r\n\"a;\"\"\";./\xc3\xa9\r\n"),
    TEXT("voc/plain", "<?xml version='1.0'?><annotation><object><name>a&amp;b</name><part><name>c"
                      "</name></part><difficult>1</difficult><bndbox><xmin>1</xmin><ymin>2</ymin>"
                      "<xmax>3.5</xmax><ymax>4</ymax></bndbox></object></annotation>\0001\r\n1"),
    TEXT("arrays/pandas", ",0,1,2\n0,1.5,-2e3,True\n1,4,5,6\n"),
    TEXT("arrays/sheet", "Title\r\na;b\r\n1,5;\"2,25\"\r\n;\r\n"),
    TEXT("arrays/spaces", "# note\n0 1 2\n3.5  4 5\n"),
    TEXT("arrays/vecs", "\4\0\0\0abcd\4\0\0\0efgh\4\0\0\0ijkl\4\0\0\0mnop\4\0\0\0qrst"),
    TEXT("arrays/npy", "\x93NUMPY\1\0\x38\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2)}"
                       "abcdefgh"),
    TEXT("images/pbm", "P1 # note\n2 2\n0110"),
    TEXT("images/ppm", "P6 1 1 1000\n\1\2\3\4\1\2"),
    TEXT("images/gif", "GIF89a\1\0\1\0\x80\0\0abcdef\x21\xf9\4\1\0\0\0\0"
                       ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0;"),
    TEXT("images/runs", "BM\0\0\0\0\0\0\0\0\x3e\0\0\0\x28\0\0\0\3\0\0\0\2\0\0\0\1\0\x08\0\1\0\0\0"
                        "--------------------abc\0def\0\3\1\0\0\0\3\0\1\0\0\0\1"),
    TEXT("images/bmp", "BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\1\0\0\0\2\0\0\0\1\0\x18\0\0\0\0\0"
                       "--------------------abc\0def\0")};

static efv_status write_model(efv_context *context, const efv_model *model, const char *name) {
    efv_path path;
    snprintf(path, sizeof path, "model/%s", name);
    EFV_TRY(efv_model_save(context, model, path));
    EFV_OWNED(efv_archive) archive = NULL;
    EFV_FREED void *zip = NULL;
    size_t size;
    EFV_TRY(efv_archive_read(context, path, true, &archive));
    EFV_TRY(efv_archive_pack(context, NULL, archive->arrays, archive->count, &zip, &size));

    EFV_OWNED(efv_output) output = NULL;
    snprintf(path, sizeof path, "model/%s-apart", name);
    EFV_TRY(efv_output_open(context, path, &output));
    EFV_TRY(efv_output_write(context, output, archive->json, strlen(archive->json) + 1));
    EFV_TRY(efv_output_write(context, output, zip, size));
    EFV_TRY(efv_output_commit(context, output));

    /* A model's recipe spells out every setting. */
    EFV_FREED char *recipe = NULL;
    json_t *json = json_loads(archive->json, 0, NULL);
    recipe = json_dumps(json_object_get(json, "recipe"), 0);
    json_decref(json);
    snprintf(path, sizeof path, "recipe/%s", name);
    return recipe ? efv_write_file(context, path, recipe, strlen(recipe))
                  : EFV_FAIL(context, EFV_ERROR_INPUT, "the model %s has no recipe", name);
}

/* The sets differ by `step` bytes in where they start. */
static efv_status train(efv_context *context, const char *setting, const char *value,
                        efv_input input, size_t step) {
    EFV_OWNED(efv_dataset) dataset = NULL;
    const bool projected = strncmp(value, "sift", 4) == 0;
    const char *const changes[][2] = {{setting, value},
                                      {"components", "2"},
                                      {"pca", projected ? "2" : "0"},
                                      {"reject", projected ? "auto" : "0.1"}};
    EFV_TRY(efv_dataset_new(context, &dataset));
    for (size_t i = 0; i < SETS; i++, input.array.data = (const char *)input.array.data + step)
        EFV_TRY(efv_dataset_add(context, dataset, &input, (const char *[]){i % 2 ? "a" : "b"}, 1,
                                NULL));
    efv_settings *settings;
    efv_model *model = NULL;
    EFV_TRY(efv_settings_new(context, &settings));
    efv_status status = EFV_OK;
    for (size_t i = 0; i < EFV_COUNT(changes) && status == EFV_OK; i++)
        status = efv_settings_set(context, settings, changes[i][0], changes[i][1]);
    if (status == EFV_OK)
        status = efv_train(context, settings, NULL, dataset, &model);
    if (status == EFV_OK)
        status = write_model(context, model, value);
    efv_settings_free(settings);
    efv_model_free(model);
    return status;
}

static efv_status write_models(efv_context *context, const uint8_t *noise) {
    uint8_t bits[SETS * ROWS * 3], matrices[SETS * ROWS][4];
    for (size_t i = 0; i < sizeof bits; i++)
        bits[i] = i % 3 == noise[i / 3] % 3;
    for (size_t i = 0; i < EFV_COUNT(matrices); i++)
        memcpy(matrices[i], (uint8_t[]){noise[i] | 2, 1, 1, noise[i + 1] | 2}, 4);
    const efv_input rows = {EFV_INPUT_DESCRIPTORS,
                            .array = {bits, EFV_UINT8, 2, {ROWS, 3}, {0}, 0}};
    const efv_input covariances = {EFV_INPUT_DESCRIPTORS,
                                   .array = {matrices, EFV_UINT8, 3, {ROWS, 2, 2}, {0}, 0}};
    const efv_input image = {EFV_INPUT_PIXELS,
                             .array = {noise, EFV_UINT8, 2, {SIDE, SIDE}, {0}, 0}};
    const char *const families[] = {"gaussian", "bernoulli", "exponential", "poisson", "dirichlet"};
    const char *const descriptors[] = {"sift", "sift-bin", "lbp"};
    for (size_t i = 0; i < EFV_COUNT(families); i++)
        EFV_TRY(train(context, "family", families[i], rows, sizeof bits / SETS));
    for (size_t i = 0; i < EFV_COUNT(descriptors); i++)
        EFV_TRY(train(context, "descriptor", descriptors[i], image, SIDE * SIDE / 2 + 1));
    return train(context, "family", "wishart", covariances, sizeof matrices / SETS);
}

static efv_status write_tiff(efv_context *context, const char *path, int photometric, int bits,
                             int samples, uint8_t *noise) {
    TIFF *tiff = TIFFOpen(path, "w");
    if (!tiff)
        return EFV_FAIL_SYSTEM(context, "write", path);
    const int tags[][2] = {{TIFFTAG_IMAGEWIDTH, 5},       {TIFFTAG_IMAGELENGTH, 3},
                           {TIFFTAG_ROWSPERSTRIP, 2},     {TIFFTAG_PHOTOMETRIC, photometric},
                           {TIFFTAG_BITSPERSAMPLE, bits}, {TIFFTAG_SAMPLESPERPIXEL, samples},
                           {TIFFTAG_SAMPLEFORMAT, 1},     {TIFFTAG_PLANARCONFIG, 1},
                           {TIFFTAG_ORIENTATION, samples}};
    for (size_t i = 0; i < EFV_COUNT(tags); i++)
        TIFFSetField(tiff, (uint32_t)tags[i][0], tags[i][1]);
    for (uint32_t y = 0; y < 3; y++)
        TIFFWriteScanline(tiff, noise, y, 0);
    TIFFClose(tiff);
    return EFV_OK;
}

static efv_status write_images(efv_context *context, uint8_t *noise) {
    const efv_array pixels = {noise, EFV_UINT8, 3, {3, 5, 3}, {0}, 0};
    for (int png = 0; png < 2; png++) {
        EFV_FREED void *bytes = NULL;
        size_t size;
        EFV_TRY((png ? efv_encode_png : efv_encode_jpeg)(context, &pixels, &bytes, &size));
        EFV_TRY(efv_write_file(context, png ? "images/png" : "images/jpeg", bytes, size));
    }
    EFV_TRY(write_tiff(context, "images/cmyk", PHOTOMETRIC_SEPARATED, 16, 5, noise));
    return write_tiff(context, "images/grey", PHOTOMETRIC_MINISWHITE, 4, 1, noise);
}

static efv_status write_seeds(efv_context *context) {
    const char *const targets[] = {"model", "arrays", "recipe", "manifest", "voc", "images"};
    for (size_t i = 0; i < EFV_COUNT(targets); i++)
        mkdir(targets[i], 0777);
    for (size_t i = 0; i < EFV_COUNT(TEXTS); i++)
        EFV_TRY(efv_write_file(context, TEXTS[i].path, TEXTS[i].bytes, TEXTS[i].size));
    uint8_t noise[SETS * SIDE * SIDE];
    efv_random random = {0};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)(255 * efv_random_uniform(&random));
    const efv_named_array arrays[] = {{"x", {noise, EFV_UINT8, 3, {3, 2, 2}, {0}, 0}},
                                      {"y", {noise, EFV_INT8, 1, {2}, {0}, 0}}};
    EFV_TRY(efv_archive_write(context, "arrays/npz", NULL, arrays, EFV_COUNT(arrays)));
    const efv_named_array sets[] = {{"x", {noise, EFV_UINT8, 3, {2, 3, 2}, {0}, 0}},
                                    {"lengths", {"\3\1", EFV_UINT8, 1, {2}, {0}, 0}},
                                    {"offsets", {"\0\3\4", EFV_UINT8, 1, {3}, {0}, 0}}};
    EFV_TRY(efv_archive_write(context, "arrays/sets", NULL, sets, EFV_COUNT(sets)));
    EFV_TRY(efv_archive_write(context, "arrays/stack", NULL, sets, 1));
    EFV_TRY(write_images(context, noise));
    return write_models(context, noise);
}

int main(void) {
    efv_context *context = efv_context_new();
    const bool written = context && write_seeds(context) == EFV_OK;
    if (context && !written)
        fprintf(stderr, "%s\n", efv_context_message(context));
    efv_context_free(context);
    return !written;
}
