/* Archives, outputs, ranges of rows and reduced images. */
#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "base/array.h"
#include "files.h"
#include "io/array/archive.h"
#include "io/array/descriptor_file.h"
#include "io/array/npy.h"
#include "io/array/set_file.h"
#include "io/file/output.h"
#include "io/file/text.h"
#include "io/image/image.h"

static const int16_t NUMBERS[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static const efv_named_array ARRAYS[] = {{"a/rows", {NUMBERS, EFV_INT16, 2, {2, 3}, {0}, 0}},
                                         {"turned", {NUMBERS, EFV_INT16, 2, {3, 2}, {2, 6}, 0}},
                                         {"none", {NULL, EFV_FLOAT64, 1, {0}, {0}, 0}}};

static void an_archive_gives_back_what_was_packed(void **state) {
    efv_context *context = *state;
    EFV_OWNED(efv_archive) archive = NULL;
    assert_ok(context, efv_archive_write(context, "m", "{}", ARRAYS, EFV_COUNT(ARRAYS)));
    assert_ok(context, efv_archive_read(context, "m", true, &archive));
    assert_string_equal(archive->json, "{}");
    assert_int_equal(archive->count, EFV_COUNT(ARRAYS));
    assert_string_equal(archive->arrays[0].name, "a/rows");
    assert_memory_equal(archive->arrays[0].array.data, NUMBERS, 12);
    assert_memory_equal(archive->arrays[1].array.data, ((int16_t[]){1, 4, 2, 5, 3, 6}), 12);
    assert_int_equal(efv_array_count(&archive->arrays[2].array), 0);
}

static void any_cut_or_change_breaks_the_checksum(void **state) {
    efv_context *context = *state;
    EFV_FREED void *packed = NULL;
    size_t size;
    efv_archive *archive = NULL;
    assert_ok(context, efv_archive_pack(context, "{}", ARRAYS, 2, &packed, &size));
    uint8_t *bytes = packed;
    for (size_t i = 0; i < size; i++) {
        assert_fails(context, efv_archive_unpack(context, bytes, i, true, &archive),
                     EFV_ERROR_INPUT, i ? "truncated" : "empty");
        bytes[i] ^= 1 << i % 8;
        assert_fails(context, efv_archive_unpack(context, bytes, size, true, &archive),
                     EFV_ERROR_INPUT, i < 4 ? "not a model" : "altered");
        bytes[i] ^= 1 << i % 8;
    }
    assert_null(archive);
}

static void expect_rows(efv_context *context, const char *path, const double expected[6]) {
    EFV_OWNED(efv_descriptor_file) file = NULL;
    efv_array rows;
    double values[6];
    assert_ok(context, efv_descriptor_file_open(context, path, 0, &file));
    assert_int_equal(efv_descriptor_file_shape(file).shape[0], 4);
    assert_ok(context, efv_descriptor_file_read(context, file, 1, 2, &rows));
    assert_int_equal(efv_array_count(&rows), 6);
    efv_array_to_doubles(&rows, values);
    assert_memory_equal(values, expected, sizeof values);
    assert_fails(context, efv_descriptor_file_read(context, file, 3, 2, &rows), EFV_ERROR_INPUT,
                 "only 4 rows");
}

static void rows_are_read_by_ranges(void **state) {
    const double middle[] = {4, 5, 6, 7, 8, 9};
    char npy[EFV_NPY_HEADER_SIZE + sizeof NUMBERS];
    efv_npy_format(&(efv_array){NULL, EFV_INT16, 2, {4, 3}, {0}, 0}, npy);
    memcpy(npy + EFV_NPY_HEADER_SIZE, NUMBERS, sizeof NUMBERS);
    put_bytes("c.npy", npy, sizeof npy);
    expect_rows(*state, "c.npy", middle);
    static const char yes[] = {' ', 'T', 'r', 'u', 'e'};
    memcpy(memmem(npy, sizeof npy, "False", sizeof yes), yes, sizeof yes);
    put_bytes("fortran.npy", npy, sizeof npy);
    expect_rows(*state, "fortran.npy", (double[]){2, 6, 10, 3, 7, 11});
    put_bytes("a.bvecs", "\3\0\0\0\1\2\3\3\0\0\0\4\5\6\3\0\0\0\7\10\11\3\0\0\0abc", 28);
    expect_rows(*state, "a.bvecs", middle);
    put_text("a.csv", "1,2,3\n4,5,6\n7,8,9\n10,11,12");
    expect_rows(*state, "a.csv", middle);
    efv_descriptor_file *file;
    put_bytes("cut.npy", npy, sizeof npy - 1);
    assert_fails(*state, efv_descriptor_file_open(*state, "cut.npy", 0, &file), EFV_ERROR_INPUT,
                 "cut.npy: the array is truncated");
}

static void a_job_opens_a_file_of_sets_once(void **state) {
    efv_context *context = *state;
    const efv_named_array arrays[] = {{"x", {NUMBERS, EFV_INT16, 2, {6, 2}, {0}, 0}},
                                      {"lengths", {NUMBERS, EFV_INT16, 1, {3}, {0}, 0}}};
    assert_ok(context, efv_archive_write(context, "a.npz", NULL, arrays, EFV_COUNT(arrays)));
    const efv_set_file *first, *second;
    assert_ok(context, efv_set_file_borrow(context, "a.npz", &first));
    efv_set_file_release(context, first);
    assert_ok(context, efv_set_file_borrow(context, "a.npz", &second));
    efv_set_file_release(context, second);
    assert_true(first == second && second->sets.count == 3);

    EFV_OWNED(efv_descriptor_file) file = NULL;
    efv_array rows;
    assert_fails(context, efv_descriptor_file_open(context, "a.npz", 0, &file), EFV_ERROR_INPUT,
                 "holds 3 sets");
    assert_fails(context, efv_descriptor_file_open(context, "a.npz", 4, &file), EFV_ERROR_INPUT,
                 "only 3 sets");
    assert_ok(context, efv_descriptor_file_open(context, "a.npz", 3, &file));
    assert_true(efv_descriptor_file_streams(file));
    assert_ok(context, efv_descriptor_file_read(context, file, 1, 2, &rows));
    assert_memory_equal(rows.data, NUMBERS + 8, 4 * sizeof *NUMBERS);
}

static void every_half_is_exact_when_subnormals_are_flushed(void **state) {
    (void)state;
#ifdef __SSE__
    const unsigned mode = _mm_getcsr(), flush_inputs_and_results = 0x8040;
    _mm_setcsr(mode | flush_inputs_and_results);
#endif
    size_t wrong = 0;
    for (int bits = 0; bits <= UINT16_MAX; bits++) {
        const int exponent = bits >> 10 & 31, fraction = bits & 1023;
        const double size = exponent == 31 ? INFINITY
                            : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                           : ldexp(fraction, -24);
        float value;
        efv_read_floats(&(uint16_t){(uint16_t)bits}, EFV_FLOAT16, 2, 1, &value);
        wrong += exponent == 31 && fraction
                     ? !isnan(value)
                     : fabsf(value) != size || !signbit(value) != !(bits >> 15);
    }
#ifdef __SSE__
    _mm_setcsr(mode);
#endif
    assert_int_equal(wrong, 0);
}

static void expect_text(efv_context *context, const char *path, const char *expected) {
    EFV_FREED char *text = NULL;
    size_t size;
    assert_ok(context, efv_read_text(context, path, 100, &text, &size));
    assert_string_equal(text, expected);
}

static size_t count_entries(void) {
    size_t count = 0;
    DIR *folder = opendir(".");
    while (folder && readdir(folder))
        count++;
    assert_true(folder && closedir(folder) == 0);
    return count - 2;
}

static void an_output_keeps_links_and_permissions(void **state) {
    efv_context *context = *state;
    struct stat status;
    assert_int_equal(symlink("real", "link"), 0);
    assert_ok(context, efv_write_file(context, "link", "old", 3));
    assert_int_equal(chmod("real", 0640), 0);
    assert_ok(context, efv_write_file(context, "link", "new", 3));
    expect_text(context, "real", "new");
    assert_true(stat("real", &status) == 0 && (status.st_mode & 0777) == 0640);
    assert_int_equal(count_entries(), 2);
    assert_fails(context, efv_write_file(context, ".", "", 0), EFV_ERROR_SYSTEM, "directory");
    assert_fails(context, efv_write_file(context, "no/file", "", 0), EFV_ERROR_SYSTEM, "no/file");
}

static void an_open_file_is_added_to(void **state) {
    char path[32];
    put_text("log", "old ");
    const int file = open("log", O_WRONLY | O_APPEND);
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    assert_ok(*state, efv_write_file(*state, path, "new", 3));
    close(file);
    expect_text(*state, "log", "old new");
}

static void a_full_disk_or_a_kill_leaves_the_old_file(void **state) {
    efv_context *context = *state;
    enum { SIZE = 200000 };
    const char *bytes = test_memory(context, SIZE, 1);
    put_text("out", "old");
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, old.rlim_max});
    const efv_status late = efv_write_file(context, "out", bytes, 2000);
    const efv_status early = efv_write_file(context, "out", bytes, SIZE);
    setrlimit(RLIMIT_FSIZE, &old);
    assert_fails(context, late, EFV_ERROR_SYSTEM, "cannot write out");
    assert_int_equal(early, EFV_ERROR_SYSTEM);
    assert_int_equal(count_entries(), 1);

    const pid_t child = fork();
    if (!child) {
        efv_output *output;
        if (efv_output_open(context, "out", &output) == EFV_OK &&
            efv_output_write(context, output, bytes, SIZE) == EFV_OK)
            raise(SIGKILL);
        _exit(1);
    }
    int ending = 0;
    assert_true(waitpid(child, &ending, 0) == child && WIFSIGNALED(ending));
    expect_text(context, "out", "old");
    const int unnamed = open(".", O_TMPFILE | O_WRONLY, 0600);
    if (unnamed >= 0 && close(unnamed) == 0)
        assert_int_equal(count_entries(), 1);
}

static void text_is_utf8(void **state) {
    put_text("t", "\xef\xbb\xbf\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80");
    expect_text(*state, "t", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80");
    const char *valid;
    assert_ok(*state,
              efv_as_utf8(*state, "\xc0\x80 \xed\xa0\x80 \xf4\x90 \xc3\xa9\xe2\x82", &valid));
    assert_string_equal(valid, "\\xc0\\x80 \\xed\\xa0\\x80 \\xf4\\x90 \xc3\xa9\\xe2\\x82");
    char *text;
    size_t size;
    assert_fails(*state, efv_read_text(*state, "t", 11, &text, &size), EFV_ERROR_INPUT, "limit");
}

static double to_width(const void *user, size_t width, size_t height) {
    (void)height;
    return *(const double *)user / (double)width;
}

static void written_pictures_read_back_and_jpeg_is_reduced(void **state) {
    efv_context *context = *state;
    enum { WIDTH = 160, HEIGHT = 96, SIZE = WIDTH * HEIGHT * 3 };
    uint8_t *ramp = test_memory(context, SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        ramp[i] = (uint8_t)(i / 3 % WIDTH + i % 3 * 40);
    const efv_array pixels = {ramp, EFV_UINT8, 3, {HEIGHT, WIDTH, 3}, {0}, 0};
    EFV_FREED void *png = NULL;
    EFV_FREED void *jpeg = NULL;
    size_t size;
    efv_image image;
    assert_ok(context, efv_encode_png(context, &pixels, &png, &size));
    put_bytes("png", png, size);
    assert_ok(context, efv_read_image(context, "png", NULL, &image));
    assert_memory_equal(image.pixels.data, ramp, SIZE);

    assert_ok(context, efv_encode_jpeg(context, &pixels, &jpeg, &size));
    put_bytes("jpeg", jpeg, size);
    const double widths[][2] = {{500, 160}, {81, 160}, {80, 80}, {21, 40}, {1, 20}};
    for (size_t i = 0; i < EFV_COUNT(widths); i++) {
        assert_ok(context, efv_read_image(context, "jpeg",
                                          &(efv_reduction_hint){to_width, widths[i]}, &image));
        assert_true(image.width == WIDTH && image.height == HEIGHT);
        assert_int_equal(image.pixels.shape[1], widths[i][1]);
        const uint8_t *centre = (const uint8_t *)image.pixels.data + image.pixels.shape[1] / 2 * 3;
        assert_close(centre[1], 80 + 40, 0.05);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(an_archive_gives_back_what_was_packed),
        CONTEXT_TEST(any_cut_or_change_breaks_the_checksum),
        FOLDER_TEST(rows_are_read_by_ranges),
        FOLDER_TEST(a_job_opens_a_file_of_sets_once),
        CONTEXT_TEST(every_half_is_exact_when_subnormals_are_flushed),
        FOLDER_TEST(an_output_keeps_links_and_permissions),
        FOLDER_TEST(an_open_file_is_added_to),
        FOLDER_TEST(a_full_disk_or_a_kill_leaves_the_old_file),
        FOLDER_TEST(text_is_utf8),
        FOLDER_TEST(written_pictures_read_back_and_jpeg_is_reduced)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
