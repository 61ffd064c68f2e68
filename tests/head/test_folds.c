#include "head/fixture.h"
#include "head/folds.h"

enum { COUNT = 103, CLASSES = 4, MOST_FOLDS = 7 };

static void classes_are_spread_evenly(void **state) {
    efv_context *context = *state;
    efv_label *items;
    const efv_labels labels = make_labels(context, COUNT, CLASSES, &items);
    for (size_t folds = 2; folds <= MOST_FOLDS; folds++) {
        size_t totals[CLASSES] = {0}, held[MOST_FOLDS][CLASSES] = {0}, sizes[MOST_FOLDS] = {0};
        for (size_t i = 0; i < COUNT; i++)
            totals[items[i].class_index = i == 9 ? 3 : efv_hash(folds, i) % 5 % 3]++;
        uint32_t fold_of[COUNT], again[COUNT];
        assert_ok(context, efv_make_folds(context, &labels, folds, 1, fold_of));
        for (size_t i = 0; i < COUNT; i++) {
            assert_true(fold_of[i] < folds);
            held[fold_of[i]][items[i].class_index]++;
            sizes[fold_of[i]]++;
        }
        for (size_t fold = 0; fold < folds; fold++) {
            assert_in_range(sizes[fold], COUNT / folds, efv_divide_up(COUNT, folds));
            for (size_t k = 0; k < CLASSES; k++)
                assert_in_range(held[fold][k], totals[k] / folds, efv_divide_up(totals[k], folds));
        }
        assert_ok(context, efv_make_folds(context, &labels, folds, 1, again));
        assert_memory_equal(fold_of, again, sizeof again);
        assert_ok(context, efv_make_folds(context, &labels, folds, 2, again));
        assert_memory_not_equal(fold_of, again, sizeof again);
    }
}

/* Each class has three groups of its own, so each of three folds can have one of them. */
static void groups_stay_whole(void **state) {
    efv_context *context = *state;
    efv_label *items;
    efv_labels labels = make_labels(context, COUNT, CLASSES, &items);
    uint32_t groups[COUNT], fold_of[COUNT], folds_of_class[CLASSES] = {0};
    labels.groups = groups;
    labels.group_count = 3 * CLASSES;
    for (size_t i = 0; i < COUNT; i++)
        groups[i] = i % labels.group_count;
    assert_ok(context, efv_make_folds(context, &labels, 3, 5, fold_of));
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(fold_of[i], fold_of[groups[i]]);
        folds_of_class[i % CLASSES] |= 1u << fold_of[i];
    }
    for (size_t k = 0; k < CLASSES; k++)
        assert_int_equal(folds_of_class[k], 7);
}

static void as_many_folds_as_groups_follow_their_order(void **state) {
    efv_context *context = *state;
    efv_label *items;
    efv_labels labels = make_labels(context, 5, 2, &items);
    labels.groups = (const uint32_t[]){4, 0, 2, 4, 0};
    labels.group_count = 6;
    uint32_t fold_of[5];
    assert_ok(context, efv_make_folds(context, &labels, 3, 0, fold_of));
    assert_memory_equal(fold_of, ((uint32_t[]){2, 0, 1, 2, 0}), sizeof fold_of);
    assert_fails(context, efv_make_folds(context, &labels, 4, 0, fold_of), EFV_ERROR_USAGE,
                 "4 folds from 3 groups");
}

static void a_draw_keeps_the_proportions(void **state) {
    efv_context *context = *state;
    efv_label *items;
    const efv_labels labels = make_labels(context, 200, CLASSES, &items);
    size_t inputs[40], drawn[CLASSES] = {0};
    bool seen[200] = {0};
    assert_ok(context, efv_draw_inputs(context, &labels, EFV_COUNT(inputs), 3, inputs));
    for (size_t i = 0; i < EFV_COUNT(inputs); i++) {
        assert_false(seen[inputs[i]]);
        seen[inputs[i]] = true;
        drawn[inputs[i] % CLASSES]++;
    }
    for (size_t k = 0; k < CLASSES; k++)
        assert_int_equal(drawn[k], 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(classes_are_spread_evenly),
                                       CONTEXT_TEST(groups_stay_whole),
                                       CONTEXT_TEST(as_many_folds_as_groups_follow_their_order),
                                       CONTEXT_TEST(a_draw_keeps_the_proportions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
