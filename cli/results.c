/* An evaluation as plain text, and what the report shares with that. */
#include "cli.h"

enum { LARGEST_PRINTED_MATRIX = 25 };

const char *cli_metric_title(const efv_evaluation *results) {
    return results->multilabel ? "mAP" : "accuracy";
}

size_t cli_confusion(const efv_evaluation *results, size_t truth, size_t predicted) {
    return results->confusion ? results->confusion[truth * results->class_count + predicted] : 0;
}

size_t cli_most_confused(const efv_evaluation *results, size_t truth) {
    size_t worst = truth, most = 0;
    for (size_t i = 0; i < results->class_count; i++)
        if (i != truth && cli_confusion(results, truth, i) > most) {
            worst = i;
            most = cli_confusion(results, truth, i);
        }
    return worst;
}

cli_percentage cli_percent(double fraction) {
    cli_percentage percentage = {"-"};
    if (!isnan(fraction))
        snprintf(percentage.text, sizeof percentage.text, "%.1f%%", 100 * fraction);
    return percentage;
}

static void print_folds(const efv_evaluation *results) {
    int width = cli_text_width("class");
    for (size_t i = 0; i < results->fold_count; i++)
        width = MAX(width, cli_text_width(results->folds[i].name));
    printf("\n%-*s  %7s  %8s  C\n", width, "fold", "count", cli_metric_title(results));
    for (size_t i = 0; i < results->fold_count; i++) {
        const efv_fold_figures *fold = &results->folds[i];
        cli_put_padded(stdout, fold->name, width);
        printf("  %7zu  %8s  %g\n", fold->count, cli_percent(fold->metric).text, fold->c);
    }
}

static void print_classes(const efv_evaluation *results, int width) {
    printf("\n%-*s  %7s  precision  recall  %s\n", width, "class", "count",
           results->multilabel ? "    AP" : "most often taken for");
    for (size_t i = 0; i < results->class_count; i++) {
        const efv_class_figures *row = &results->classes[i];
        cli_put_padded(stdout, row->name, width);
        printf("  %7zu  %9s  %6s", row->count, cli_percent(row->precision).text,
               cli_percent(row->recall).text);
        const size_t other = cli_most_confused(results, i);
        if (results->multilabel) {
            printf("  %6s", cli_percent(row->ap).text);
        } else if (other != i) {
            fputs("  ", stdout);
            cli_put_text(stdout, results->classes[other].name);
            printf(" (%zu)", cli_confusion(results, i, other));
        }
        putchar('\n');
    }
}

static void print_confusion(const efv_evaluation *results, int width) {
    const size_t classes = results->class_count;
    size_t largest = classes;
    for (size_t i = 0; i < classes * classes; i++)
        largest = MAX(largest, cli_confusion(results, i / classes, i % classes));
    const int cell = 2 + snprintf(NULL, 0, "%zu", largest);
    printf("\nconfusion (rows are true classes, columns are predictions)\n%*s", width + 3, "");
    for (size_t i = 0; i < classes; i++)
        printf("%*zu", cell, i + 1);
    for (size_t truth = 0; truth < classes; truth++) {
        printf("\n%2zu ", truth + 1);
        cli_put_padded(stdout, results->classes[truth].name, width);
        for (size_t i = 0; i < classes; i++)
            if (cli_confusion(results, truth, i))
                printf("%*zu", cell, cli_confusion(results, truth, i));
            else
                printf("%*s", cell, ".");
    }
    putchar('\n');
}

void cli_print_results(const efv_evaluation *results) {
    const size_t folds = results->fold_count;
    printf("%s %s on %zu inputs", cli_metric_title(results), cli_percent(results->metric).text,
           results->count);
    if (folds)
        printf(", mean of %zu folds", folds);
    if (!results->multilabel)
        printf(" (balanced over classes: %s)", cli_percent(results->balanced_accuracy).text);
    putchar('\n');
    if (folds)
        print_folds(results);
    int width = cli_text_width("class");
    for (size_t i = 0; i < results->class_count; i++)
        width = MAX(width, cli_text_width(results->classes[i].name));
    print_classes(results, width);
    if (!results->multilabel && results->class_count <= LARGEST_PRINTED_MATRIX)
        print_confusion(results, width);
}
