/* Jobs on a device module that computes on the CPU, and counts the sets that come in groups. */
#include "job/fixtures.h"
#include "kernel/cpu.h"
#include "kernel/gpu.h"

static atomic_size_t grouped;

static efv_status sum_sets(efv_context *context, const efv_plan *plan, bool hard,
                           const efv_rows *sets, size_t count, const double **statistics) {
    const size_t length = efv_statistics_length(plan->components, plan->q);
    double *sums;
    EFV_SCRATCH_ZEROED(context, sums, count * length);
    *statistics = sums;
    grouped += count > 1 ? count : 0;
    for (size_t i = 0; i < count; i++) {
        const efv_pass_job job = {hard ? EFV_ASSIGN_HARD : EFV_ASSIGN_ENCODE, sets[i],
                                  .results.statistics = sums + i * length};
        EFV_TRY(efv_cpu_pass(context, plan, &job));
    }
    return EFV_OK;
}

/* It has no memory to spare, so samples and Gram matrices stay on the host. */
static efv_status reserve(efv_context *context, size_t size, void **memory) {
    (void)context, (void)size;
    *memory = NULL;
    return EFV_OK;
}

static const efv_gpu_kernels kernels = {.sum_sets = sum_sets, .assign = efv_cpu_pass};
static const efv_device_module module = {.reserve = reserve, .kernels = &kernels};

typedef struct results {
    efv_model *model;
    float *vectors;
    char *summary;
} results;

static void assert_grouped(const efv_context *context, size_t expected) {
    assert_int_equal(atomic_exchange(&grouped, 0), context->device ? expected : 0);
}

static results run_jobs(efv_context *context, const efv_model *vocabulary, const efv_input *sets,
                        size_t in_groups) {
    efv_dataset *dataset = make_dataset(context, sets);
    results r;
    assert_ok(context, efv_train(context, NULL, vocabulary, dataset, &r.model));
    assert_grouped(context, in_groups);
    r.vectors = encode_all(context, r.model, sets);
    assert_grouped(context, in_groups);
    assert_ok(context, efv_evaluate(context, r.model, dataset, &r.summary));
    assert_grouped(context, in_groups);
    efv_dataset_free(dataset);
    return r;
}

static void compare_with_the_cpu(efv_context *context, const efv_input *sets, size_t in_groups) {
    efv_model *vocabulary = fit_model(context, SETTINGS(context, "components", "4"), sets);
    const results expected = run_jobs(context, vocabulary, sets, 0);
    context->module = &module;
    context->device = 1;
    for (context->threads = 1; context->threads <= 3; context->threads += 2) {
        const results r = run_jobs(context, vocabulary, sets, in_groups);
        assert_same_model(context, r.model, expected.model);
        assert_memory_equal(r.vectors, expected.vectors,
                            INPUTS * efv_model_dimension(r.model) * sizeof(float));
        assert_string_equal(r.summary, expected.summary);
        efv_model_free(r.model);
        efv_free(r.summary);
    }
    efv_model_free(vocabulary);
    efv_model_free(expected.model);
    efv_free(expected.summary);
}

static void train_encode_and_evaluate_group_every_set(void **state) {
    compare_with_the_cpu(*state, make_sets(*state, 40, 6), INPUTS);
}

static void groups_give_the_familiarity_of_single_sets(void **state) {
    efv_context *context = *state;
    const efv_input *sets = make_sets(context, 40, 6);
    efv_model *model =
        train_model(context, SETTINGS(context, "components", "4", "reject", "0.1"), sets);
    float rows[2][INPUTS][CLASSES + 1];
    const efv_input *others = make_sets(context, 30, 6);
    for (size_t i = 0; i < 30 * 6; i++)
        ((float *)others[3].array.data)[i] *= 100;
    context->module = &module;
    for (size_t device = 0; device < 2; device++) {
        context->device = device;
        assert_ok(context, efv_assess(context, model, others, INPUTS, &rows[device][0][0]));
    }
    assert_grouped(context, INPUTS);
    assert_memory_equal(rows[0], rows[1], sizeof rows[0]);
    assert_true(rows[0][2][CLASSES] > 0 && rows[0][3][CLASSES] == 0);
    efv_model_free(model);
}

/* The first group, of 16, holds the empty set. */
static void a_group_with_an_empty_set_is_taken_one_by_one(void **state) {
    efv_input *sets = make_sets(*state, 40, 6);
    sets[3].array.shape[0] = 0;
    compare_with_the_cpu(*state, sets, INPUTS - 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(train_encode_and_evaluate_group_every_set),
                                       CONTEXT_TEST(groups_give_the_familiarity_of_single_sets),
                                       CONTEXT_TEST(a_group_with_an_empty_set_is_taken_one_by_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
