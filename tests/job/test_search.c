/* Short vectors and indexes, through the public calls. */
#include <string.h>

#include "fake_team.h"
#include "io/array/archive.h"
#include "io/file/json.h"
#include "job/fixtures.h"

enum { ENTRIES = 24 };

static efv_index *build(efv_context *context, const efv_input *inputs, size_t count,
                        const efv_index *previous) {
    efv_settings *settings = SETTINGS(context, "components", "4", "reduce", "24");
    efv_index *index;
    assert_ok(context, efv_index_build(context, settings, inputs, count,
                                       &(efv_index_options){.previous = previous}, &index));
    efv_settings_free(settings);
    return index;
}

static void every_input_finds_itself(void **state) {
    efv_context *context = *state;
    const efv_input *inputs = make_sets(context, 50, 6);
    efv_index *first = build(context, inputs + 4, 10, NULL),
              *index = build(context, inputs, 12, first);
    const efv_index_summary *summary = efv_index_summarize(index);
    assert_true(summary->count == 12 && summary->encoded == 4 && summary->dimension == ENTRIES);
    efv_index_free(first);
    efv_match matches[12][2];
    assert_ok(context, efv_search(context, index, inputs, 12, 2, matches[0]));
    for (size_t i = 0, set; i < 12; i++) {
        assert_int_equal(matches[i][0].item, i);
        assert_close(matches[i][0].similarity, 1, 1e-4);
        assert_int_equal(matches[i][1].item % CLASSES, i % CLASSES);
        assert_null(efv_index_path(index, i, &set));
        assert_int_equal(set, i + 1);
    }
    assert_fails(context, efv_search_neighbours(context, index, 11, 2, 1, matches[0]),
                 EFV_ERROR_USAGE, "only 12 items");
    efv_index_free(index);
}

static void finishing_gives_what_encoding_does(void **state) {
    efv_context *context = *state;
    const efv_input *inputs = make_sets(context, 50, 6);
    efv_model *model =
        fit_model(context, SETTINGS(context, "components", "4", "reduce", "24"), inputs);
    double *statistics = test_memory(context, efv_model_statistics_length(model), sizeof(double));
    float vector[ENTRIES];
    assert_ok(context, efv_accumulate(context, model, inputs, statistics));
    assert_ok(context, efv_finish(context, model, statistics, vector));
    assert_memory_equal(vector, encode_all(context, model, inputs), sizeof vector);
    efv_model_free(model);
}

typedef struct reducing {
    const efv_settings *settings;
    const efv_model *vocabulary;
    const efv_input *inputs;
    efv_model *models[MOST_RANKS];
} reducing;

static efv_status reduce_on_rank(efv_context *context, void *user) {
    reducing *r = user;
    return efv_reduce(context, r->settings, r->vocabulary, r->inputs, INPUTS,
                      &r->models[context->team.rank]);
}

static void a_team_learns_the_same_whitening(void **state) {
    efv_context *context = *state;
    const efv_input *inputs = make_sets(context, 50, 6);
    efv_model *vocabulary = fit_model(context, SETTINGS(context, "components", "4"), inputs),
              *alone;
    efv_settings *settings = SETTINGS(context, "reduce", "8");
    assert_ok(context, efv_reduce(context, settings, vocabulary, inputs, INPUTS, &alone));
    reducing r = {settings, vocabulary, .inputs = inputs};
    fake_team team = {MOST_RANKS, reduce_on_rank, .user = &r};
    run_team(&team);
    const float *expected = encode_all(context, alone, inputs);
    for (size_t rank = 0; rank < MOST_RANKS; rank++) {
        assert_ok(team.ranks[rank].context, team.ranks[rank].status);
        const float *vectors = encode_all(context, r.models[rank], inputs);
        for (size_t j = 0; j < INPUTS * 8; j++)
            assert_close(vectors[j], expected[j], 5e-3);
        efv_model_free(r.models[rank]);
    }
    disband(&team);
    efv_settings_free(settings);
    efv_model_free(alone);
    efv_model_free(vocabulary);
}

static void assert_refused(efv_context *context, const char *header, const efv_archive *archive) {
    void *bytes;
    size_t size;
    efv_index *index;
    assert_ok(context,
              efv_archive_pack(context, header, archive->arrays, archive->count, &bytes, &size));
    assert_fails(context, efv_index_from_bytes(context, bytes, size, &index), EFV_ERROR_INPUT,
                 "index");
    efv_free(bytes);
}

/* Such a file has a sound checksum, so only its contents can give it away. */
static void an_impossible_index_is_refused(void **state) {
    efv_context *context = *state;
    efv_index *index = build(context, make_sets(context, 50, 6), INPUTS, NULL);
    EFV_FREED void *bytes = NULL;
    size_t size, shortened = 0;
    EFV_OWNED(efv_archive) archive = NULL;
    assert_ok(context, efv_index_to_bytes(context, index, &bytes, &size));
    assert_ok(context, efv_archive_unpack(context, bytes, size, true, &archive));
    for (efv_named_array *a = archive->arrays; a < archive->arrays + archive->count; a++) {
        if (strncmp(a->name, "index/", 6) != 0)
            continue;
        a->array.shape[0]--;
        assert_refused(context, archive->json, archive);
        a->array.shape[0]++;
        shortened++;
    }
    assert_int_equal(shortened, 7);
    static const char *const keys[] = {"count", "dimension", "low_bits", "format"};
    static const json_int_t values[] = {17, 22, 5000, INT64_MAX};
    for (size_t k = 0; k < EFV_COUNT(keys); k++)
        for (size_t v = 0; v < EFV_COUNT(values); v++) {
            EFV_JSON header = json_loads(archive->json, 0, NULL);
            json_object_set_new(json_object_get(header, "index"), keys[k], json_integer(values[v]));
            EFV_FREED char *text = json_dumps(header, 0);
            assert_refused(context, text, archive);
        }
    efv_index_free(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(every_input_finds_itself),
                                       CONTEXT_TEST(finishing_gives_what_encoding_does),
                                       CONTEXT_TEST(a_team_learns_the_same_whitening),
                                       CONTEXT_TEST(an_impossible_index_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
