/* Fails each allocation of a whole job in turn, ours and Jansson's. The linker sends our calls
 * here. */
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "job/fixtures.h"

static atomic_long countdown = -1;

static bool refused(void) { return atomic_fetch_sub(&countdown, 1) == 0; }

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters { return refused() ? (failure) : __real_##name arguments; }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *memory, size_t size), (memory, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(int, posix_memalign, ENOMEM, (void **memory, size_t align, size_t size), (memory, align, size))
// NOLINTEND(bugprone-reserved-identifier)

typedef struct handles {
    efv_settings *settings;
    efv_dataset *dataset;
    efv_model *trained, *loaded;
    efv_result *explanation;
    char *json;
} handles;

static void release(const handles *h) {
    efv_free(h->json);
    efv_result_free(h->explanation);
    efv_model_free(h->loaded);
    efv_model_free(h->trained);
    efv_dataset_free(h->dataset);
    efv_settings_free(h->settings);
}

static const char PATH[] = "allocation-failure.efv";

static efv_status run_job(efv_context *context, const char *recipe, const efv_input *inputs,
                          handles *h) {
    static const char *const names[CLASSES] = {"a", "b", "c"};
    EFV_TRY(efv_settings_new(context, &h->settings));
    EFV_TRY(efv_settings_set(context, h->settings, "recipe", recipe));
    EFV_TRY(efv_dataset_new(context, &h->dataset));
    for (size_t i = 0; i < 2 * CLASSES; i++)
        EFV_TRY(efv_dataset_add(context, h->dataset, &inputs[i], &names[i % CLASSES], 1, NULL));
    EFV_TRY(efv_train(context, h->settings, NULL, h->dataset, &h->trained));
    EFV_TRY(efv_model_save(context, h->trained, PATH));
    EFV_TRY(efv_model_load(context, PATH, &h->loaded));
    EFV_TRY(efv_explain(context, h->loaded, inputs, EFV_BEST_CLASS, &h->explanation));
    return efv_evaluate(context, h->loaded, h->dataset, &h->json);
}

/* Returns whether the job came to the allocation that fails. */
static bool attempt(efv_context *checker, const char *recipe, const efv_input *inputs, long failing,
                    const efv_model *expected) {
    efv_context *context = efv_context_new();
    context->threads = 1;
    handles h = {0};
    countdown = failing;
    const efv_status status = run_job(context, recipe, inputs, &h);
    const bool reached = atomic_exchange(&countdown, -1) < 0;
    if (status != EFV_OK && (!reached || !efv_context_message(context)[0]))
        fail_msg("allocation %ld: status %d, '%s'", failing, status, efv_context_message(context));

    efv_model *on_disk;
    assert_ok(checker, efv_model_load(checker, PATH, &on_disk));
    assert_same_model(checker, on_disk, expected);
    efv_model_free(on_disk);
    release(&h);
    efv_context_free(context);
    return reached;
}

static void check_job(efv_context *context, const char *recipe, const efv_input *inputs) {
    handles h = {0};
    assert_ok(context, run_job(context, recipe, inputs, &h));
    long failing = 0;
    while (attempt(context, recipe, inputs, failing, h.trained))
        failing++;
    assert_true(failing > 100);
    remove(PATH);
    release(&h);
}

static void any_allocation_may_fail(void **state) {
    json_set_alloc_funcs(__wrap_malloc, free);
    check_job(*state,
              "{\"components\": 2, \"min-pixels\": 0, \"levels\": 2, \"iterations\": 1, \"pca\": 3,"
              " \"patch\": 16, \"pooling\": \"2x1\"}",
              make_images(*state, 28));
    check_job(*state, "{\"components\": 2, \"iterations\": 1, \"c\": 1, \"reject\": 0.1}",
              make_sets(*state, 8, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
