#include "results.h"

#include "text.h"

enum { LARGEST_PRINTED_MATRIX = 25 };

cli_results cli_view_results(const json_t *all) {
    const bool multilabel = json_is_true(json_object_get(all, "multilabel"));
    return (cli_results){.all = all,
                         .classes = json_object_get(all, "classes"),
                         .confusion = json_object_get(all, "confusion"),
                         .folds = json_object_get(all, "folds"),
                         .mistakes = json_object_get(all, "mistakes"),
                         .class_count = json_array_size(json_object_get(all, "classes")),
                         .multilabel = multilabel,
                         .metric = multilabel ? "mean_ap" : "accuracy",
                         .metric_title = multilabel ? "mAP" : "accuracy"};
}

const char *cli_class_name(const cli_results *results, size_t index) {
    return cli_string(json_array_get(results->classes, index), "name");
}

size_t cli_confusion(const cli_results *results, size_t truth, size_t predicted) {
    const json_t *row = json_array_get(results->confusion, truth);
    return (size_t)json_number_value(json_array_get(row, predicted));
}

size_t cli_most_confused(const cli_results *results, size_t truth) {
    size_t worst = truth, most = 0;
    for (size_t i = 0; i < results->class_count; i++)
        if (i != truth && cli_confusion(results, truth, i) > most) {
            worst = i;
            most = cli_confusion(results, truth, i);
        }
    return worst;
}

cli_percentage cli_percent(const json_t *object, const char *key) {
    cli_percentage percentage = {"-"};
    const double fraction = cli_number(object, key);
    if (!isnan(fraction))
        snprintf(percentage.text, sizeof percentage.text, "%.1f%%", 100 * fraction);
    return percentage;
}

static int name_width(const json_t *rows) {
    int width = cli_text_width("class");
    for (size_t i = 0; i < json_array_size(rows); i++)
        width = EFV_MAX(width, cli_text_width(cli_string(json_array_get(rows, i), "name")));
    return width;
}

static void print_folds(const cli_results *results) {
    const int width = name_width(results->folds);
    printf("\n%-*s  %7s  %8s  C\n", width, "fold", "count", results->metric_title);
    for (size_t i = 0; i < json_array_size(results->folds); i++) {
        const json_t *fold = json_array_get(results->folds, i);
        cli_put_padded(stdout, cli_string(fold, "name"), width);
        printf("  %7.0f  %8s  %g\n", cli_number(fold, "count"),
               cli_percent(fold, results->metric).text, cli_number(fold, "c"));
    }
}

static void print_classes(const cli_results *results) {
    const int width = name_width(results->classes);
    printf("\n%-*s  %7s  precision  recall  %s\n", width, "class", "count",
           results->multilabel ? "    AP" : "most often taken for");
    for (size_t i = 0; i < results->class_count; i++) {
        const json_t *row = json_array_get(results->classes, i);
        cli_put_padded(stdout, cli_string(row, "name"), width);
        printf("  %7.0f  %9s  %6s", cli_number(row, "count"), cli_percent(row, "precision").text,
               cli_percent(row, "recall").text);
        const size_t other = cli_most_confused(results, i);
        if (results->multilabel) {
            printf("  %6s", cli_percent(row, "ap").text);
        } else if (other != i) {
            fputs("  ", stdout);
            cli_put_text(stdout, cli_class_name(results, other));
            printf(" (%zu)", cli_confusion(results, i, other));
        }
        putchar('\n');
    }
}

static void print_confusion(const cli_results *results) {
    const size_t classes = results->class_count;
    size_t largest = classes;
    for (size_t i = 0; i < classes * classes; i++)
        largest = EFV_MAX(largest, cli_confusion(results, i / classes, i % classes));
    const int width = name_width(results->classes), cell = 2 + snprintf(NULL, 0, "%zu", largest);
    printf("\nconfusion (rows are true classes, columns are predictions)\n%*s", width + 3, "");
    for (size_t i = 0; i < classes; i++)
        printf("%*zu", cell, i + 1);
    for (size_t truth = 0; truth < classes; truth++) {
        printf("\n%2zu ", truth + 1);
        cli_put_padded(stdout, cli_class_name(results, truth), width);
        for (size_t i = 0; i < classes; i++)
            if (cli_confusion(results, truth, i))
                printf("%*zu", cell, cli_confusion(results, truth, i));
            else
                printf("%*s", cell, ".");
    }
    putchar('\n');
}

void cli_print_results(const cli_results *results) {
    const size_t folds = json_array_size(results->folds);
    printf("%s %s on %.0f inputs", results->metric_title,
           cli_percent(results->all, results->metric).text, cli_number(results->all, "count"));
    if (folds)
        printf(", mean of %zu folds", folds);
    if (!results->multilabel)
        printf(" (balanced over classes: %s)", cli_percent(results->all, "balanced_accuracy").text);
    putchar('\n');
    if (folds)
        print_folds(results);
    print_classes(results);
    if (!results->multilabel && results->class_count <= LARGEST_PRINTED_MATRIX)
        print_confusion(results);
}
