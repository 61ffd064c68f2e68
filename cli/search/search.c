/* efv search: rows of CSV for queries, for the items themselves, or for near-duplicates. */
#include "page.h"

enum { USUAL_TOP = 10, MATCHES_AT_ONCE = 1 << 16, FEWEST_AT_ONCE = 24 };

static struct {
    efv_index *index;
    const efv_model *model;
    size_t count, dimension; /* of the index */
    size_t at_once;          /* queries */
    efv_match *matches;
    cli_card *cards;
    cli_gallery gallery;
    bool prints;    /* unless the page goes to standard output */
    float *vectors; /* of the queries in hand */
    bool *failed;
} s;

static cli_card card_of(size_t item, float similarity) {
    cli_card card = {.similarity = similarity};
    card.input.path = efv_index_path(s.index, item, &card.input.set);
    return card;
}

static void print_name(const efv_input *input) {
    char *name = cli_name_of(input);
    cli_put_csv(stdout, name, "./");
    free(name);
    putchar(',');
}

static void check_printing(cli_run *run) {
    if (cli_stdout_fault() || run->signal)
        cli_end(run, EFV_ERROR_CANCELLED);
}

/* A query that has failed has no matches. It gets as many rows as the others, so that they stay
 * aligned. */
static void show(cli_run *run, const efv_input *query, const efv_match *matches) {
    s.cards[0] = (cli_card){.input = *query};
    for (size_t i = 0; matches && i < run->top; i++)
        s.cards[1 + i] = card_of(matches[i].item, matches[i].similarity);
    for (size_t i = 1; s.prints && i <= run->top; i++) {
        print_name(query);
        if (matches)
            print_name(&s.cards[i].input);
        printf(matches ? "%.6f\n" : ",\n", matches ? s.cards[i].similarity : 0);
    }
    check_printing(run);
    if (matches)
        cli_gallery_add(run, &s.gallery, s.cards, 1 + run->top);
}

static void show_neighbours(cli_run *run) {
    for (size_t first = 0; first < s.count && run->top; first += s.at_once) {
        const size_t count = MIN(s.at_once, s.count - first);
        cli_check(run,
                  efv_search_neighbours(run->context, s.index, first, count, run->top, s.matches));
        for (size_t i = 0; i < count; i++) {
            const cli_card query = card_of(first + i, 1);
            show(run, &query.input, s.matches + i * run->top);
        }
    }
}

static bool keep_vector(void *run, size_t index, const float *vector, const char *failure) {
    s.failed[index] = !vector;
    if (!vector)
        return cli_count_failure(run, index, failure);
    memcpy(s.vectors + index * s.dimension, vector, s.dimension * sizeof *vector);
    return true;
}

static void answer_queries(cli_run *run) {
    s.vectors = cli_need(calloc(run->input_count, s.dimension * sizeof *s.vectors));
    s.failed = cli_allocate(run->input_count * sizeof *s.failed);
    if (run->options[CLI_REPORT])
        cli_protect_inputs(run, &run->options[CLI_REPORT], 1);
    cli_check(run, efv_encode_each(run->context, s.model, run->inputs, run->input_count,
                                   keep_vector, run));
    cli_clear_progress();
    for (size_t first = 0; first < run->input_count; first += s.at_once) {
        const size_t count = MIN(s.at_once, run->input_count - first);
        cli_check(run, efv_search_vectors(run->context, s.index, s.vectors + first * s.dimension,
                                          count, run->top, s.matches));
        for (size_t i = 0; i < count; i++)
            show(run, &run->inputs[first + i],
                 s.failed[first + i] ? NULL : s.matches + i * run->top);
    }
    fflush(stdout);
    free(s.vectors);
    free(s.failed);
}

static void show_group(cli_run *run, size_t number, size_t first, const size_t *next,
                       float *vectors) {
    size_t count = 0;
    cli_check(run, efv_index_vectors(run->context, s.index, first, 1, vectors));
    for (size_t item = first; item != SIZE_MAX; item = next[item]) {
        cli_check(run, efv_index_vectors(run->context, s.index, item, 1, vectors + s.dimension));
        double similarity = 0;
        for (size_t j = 0; j < s.dimension; j++)
            similarity += (double)vectors[j] * vectors[s.dimension + j];
        s.cards[count++] = card_of(item, (float)MIN(similarity, 1));
    }
    for (size_t i = 0; s.prints && i < count; i++) {
        printf("%zu,", number);
        print_name(&s.cards[i].input);
        printf("%.6f\n", s.cards[i].similarity);
    }
    check_printing(run);
    cli_gallery_add(run, &s.gallery, s.cards, count);
}

static void show_duplicates(cli_run *run) {
    size_t *firsts = cli_allocate(2 * s.count * sizeof *firsts), *next = firsts + s.count;
    cli_check(run, efv_search_duplicates(run->context, s.index, firsts));
    cli_clear_progress();
    /* Each group becomes a chain from its first item. */
    size_t copies = 0, groups = 0;
    for (size_t i = 0; i < s.count; i++)
        next[i] = SIZE_MAX;
    for (size_t i = s.count; i-- > 0;)
        if (firsts[i] != i) {
            next[i] = next[firsts[i]];
            next[firsts[i]] = i;
            copies++;
        }
    float *vectors = cli_allocate(2 * s.dimension * sizeof *vectors);
    s.cards = cli_allocate((1 + copies) * sizeof *s.cards);
    for (size_t i = 0; i < s.count; i++)
        if (firsts[i] == i && next[i] != SIZE_MAX)
            show_group(run, ++groups, i, next, vectors);
    if (!groups)
        cli_notice("no near-duplicates were found");
    free(vectors);
    free(firsts);
}

/* Only a model of its own can read the queries in another way than the items were read. */
static void choose_model(cli_run *run) {
    s.model = efv_index_model(s.index);
    if (!s.model)
        cli_fail(run, EFV_ERROR_INPUT,
                 "%s was made from vectors, so it has no model to read a query with",
                 run->operands[0]);
    for (size_t i = 0; i < CLI_ADJUSTMENTS && !run->model; i++)
        if (run->adjustments[i])
            cli_load_model(run, run->operands[0]);
    s.model = run->model ?: s.model;
}

void cli_search(cli_run *run) {
    const char *report = run->options[CLI_REPORT];
    const bool queried = run->operand_count > 1 || run->options[CLI_LIST];
    if (run->options[CLI_DUPLICATES] && (queried || run->options[CLI_TOP]))
        cli_fail(run, EFV_ERROR_USAGE, "--duplicates groups the index's own items, and takes no %s",
                 queried ? "query" : "--top");
    run->top = cli_read_count(run, CLI_TOP, 1, USUAL_TOP);
    cli_check_output(run, report);
    cli_check(run, efv_index_load(run->context, run->operands[0], &s.index));
    s.count = efv_index_summarize(s.index)->count;
    s.dimension = efv_index_summarize(s.index)->dimension;
    if (queried)
        choose_model(run);
    s.prints = !report || !cli_is_stdout(report);
    /* The other end of a pipe may wait for the header before it writes a line. */
    if (s.prints)
        puts(run->options[CLI_DUPLICATES] ? "group,path,similarity" : "query,match,similarity");
    if (cli_lists_stdin(run))
        fflush(stdout);
    cli_gallery_open(run, &s.gallery);

    if (run->options[CLI_DUPLICATES]) {
        show_duplicates(run);
    } else {
        run->top = MIN(run->top, s.count - !queried);
        s.at_once = MAX(FEWEST_AT_ONCE, MATCHES_AT_ONCE / (1 + run->top));
        s.matches = cli_allocate(s.at_once * (1 + run->top) * sizeof *s.matches);
        s.cards = cli_allocate((1 + run->top) * sizeof *s.cards);
        if (queried)
            cli_take_inputs_as_they_come(run, answer_queries);
        else
            show_neighbours(run);
    }
    cli_gallery_write(run, &s.gallery);
}
