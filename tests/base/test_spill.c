#include <stdio.h>
#include <unistd.h>

#include "base/spill.h"
#include "support.h"

enum { COUNT = 50, SIZE = COUNT * sizeof(uint64_t) };

static void bytes_come_back_from_memory_and_from_a_file_without_a_name(void **state) {
    efv_context *context = *state;
    for (size_t resident = 0; resident <= SIZE; resident += SIZE / 2) {
        char folder[] = "spill-XXXXXX", prefix[32];
        snprintf(prefix, sizeof prefix, "%s/file", mkdtemp(folder));
        context->spill_prefix = prefix;
        EFV_CLEANUP(efv_spill_close) efv_spill spill = {0};
        assert_ok(context, efv_spill_open(context, "the spill", SIZE, resident, &spill));
        assert_int_equal(rmdir(folder), 0);
        for (size_t i = COUNT; i-- > 0;)
            assert_ok(context,
                      efv_spill_write(context, &spill, 8 * i, 8, &(uint64_t){efv_hash(1, i)}));
        for (size_t i = 0; i < COUNT; i++) {
            uint64_t buffer;
            const void *bytes;
            assert_ok(context,
                      efv_spill_read(context, &spill, 8 * i, 8, i % 2 ? &buffer : NULL, &bytes));
            assert_int_equal(*(const uint64_t *)bytes, efv_hash(1, i));
            assert_int_equal(bytes == &buffer, i % 2 && 8 * i >= resident);
        }
    }
}

static void a_folder_is_needed_only_beyond_the_memory(void **state) {
    efv_context *context = *state;
    efv_spill spill;
    context->spill_prefix = "absent/file";
    assert_ok(context, efv_spill_open(context, "the spill", SIZE, SIZE, &spill));
    efv_spill_close(&spill);
    assert_fails(context, efv_spill_open(context, "the spill", SIZE, 8, &spill), EFV_ERROR_SYSTEM,
                 "absent/file");
    efv_spill_close(&spill);
}

static void reading_past_the_end_names_the_file(void **state) {
    efv_context *context = *state;
    FILE *file = tmpfile();
    char text[4];
    assert_ok(context, efv_write_at(context, fileno(file), "notes", "abcd", 4, 0));
    assert_fails(context, efv_read_at(context, fileno(file), "notes", text, 4, 1), EFV_ERROR_INPUT,
                 "notes: the file is truncated");
    fclose(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(bytes_come_back_from_memory_and_from_a_file_without_a_name),
        CONTEXT_TEST(a_folder_is_needed_only_beyond_the_memory),
        CONTEXT_TEST(reading_past_the_end_names_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
