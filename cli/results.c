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

bool cli_is_round_threshold(double threshold) {
    const long percent = lround(100 * threshold);
    return percent == 2 || percent == 98 || percent % 20 == 10;
}

bool cli_is_balanced(const efv_evaluation *results) {
    json_t *recipe = cli_need(json_loads(results->recipe, 0, NULL));
    const bool balanced = json_is_true(json_object_get(recipe, "balance"));
    json_decref(recipe);
    return balanced;
}

void cli_put_alarm_rule(FILE *file, const efv_probability_figures *figures,
                        void (*put)(FILE *, const char *)) {
    fputs(figures->usual_class ? "An alarm is raised when the probability of not being \""
                               : "Each class raises an alarm when its probability",
          file);
    if (figures->usual_class) {
        put(file, figures->usual_class);
        fputc('"', file);
    }
    fputs(" reaches the threshold.", file);
}

void cli_put_settings(FILE *file, const json_t *settings, void (*put)(FILE *, const char *)) {
    const char *separator = "";
    const efv_option *setting;
    for (size_t i = 0; (setting = efv_setting(i)); i++) {
        const json_t *value = cli_changed_setting(settings, setting);
        if (!value)
            continue;
        fprintf(file, "%s%s%s", separator, json_is_false(value) ? "no-" : "", setting->name);
        if (!json_is_boolean(value)) {
            fputc(' ', file);
            cli_put_setting(file, value, put);
        }
        separator = ", ";
    }
    if (!*separator)
        fputs("the default settings", file);
}

static void print_interval(efv_confidence interval) {
    printf("%s to %s", cli_percent(interval.low).text, cli_percent(interval.high).text);
}

static void print_headline(const efv_evaluation *results) {
    const bool balanced = !results->multilabel;
    printf("%s %s on %zu inputs", cli_metric_title(results), cli_percent(results->metric).text,
           results->count);
    if (results->fold_count)
        printf(", mean of %zu folds", results->fold_count);
    if (balanced)
        printf(" (balanced over classes: %s)", cli_percent(results->balanced_accuracy).text);

    printf("\nbaseline %s by ", cli_percent(results->baseline).text);
    fputs(balanced ? "always answering " : "chance", stdout);
    if (balanced) {
        cli_put_text(stdout, results->majority_class);
        printf(" (balanced: %s)", cli_percent(results->balanced_baseline).text);
    }
    if (isnan(results->interval.low)) {
        puts("\nno interval, as there are too few groups");
        return;
    }
    fputs("\n95% interval ", stdout);
    print_interval(results->interval);
    if (results->group_count < results->count)
        printf(" over %zu groups", results->group_count);
    if (balanced) {
        fputs(" (balanced: ", stdout);
        print_interval(results->balanced_interval);
        putchar(')');
    }
    putchar('\n');
}

/* A line, or nothing if there is no such figure. */
static void print_auroc(const efv_evaluation *results) {
    const bool images = !isnan(results->image_auroc), pixels = !isnan(results->pixel_auroc);
    if (images)
        printf("image AUROC %s%s", cli_percent(results->image_auroc).text, pixels ? ", " : "\n");
    if (pixels)
        printf("pixel AUROC %s\n", cli_percent(results->pixel_auroc).text);
}

static void print_remarks(const efv_evaluation *results) {
    if (results->duplicate_count)
        printf("near-duplicates: %zu inputs in %zu group%s, which no fold splits\n",
               results->duplicate_count, results->duplicate_group_count,
               results->duplicate_group_count == 1 ? "" : "s");
    else if (results->sought_duplicates)
        puts("near-duplicates: none found");
    if (results->rejected_count)
        printf("rejected as unfamiliar, and counted as wrong: %zu (%s)\n", results->rejected_count,
               cli_percent((double)results->rejected_count / (double)results->count).text);
    if (results->probabilities)
        printf("calibration error %.3f%s\n", results->probabilities->calibration_error,
               cli_is_balanced(results)
                   ? " (with --balance, probabilities are those for equally common classes)"
                   : "");
}

static void print_recipe(const efv_evaluation *results) {
    json_t *recipe = cli_need(json_loads(results->recipe, 0, NULL));
    const json_t *channels = json_object_get(recipe, "channels");
    fputs("\nrecipe: ", stdout);
    cli_put_settings(stdout, recipe, cli_put_text);
    for (size_t i = 0; i < json_array_size(channels); i++) {
        printf("\nchannel %zu: ", i);
        cli_put_settings(stdout, json_array_get(channels, i), cli_put_text);
    }
    putchar('\n');
    json_decref(recipe);
}

static void print_thresholds(const efv_probability_figures *figures) {
    putchar('\n');
    cli_put_alarm_rule(stdout, figures, cli_put_text);
    printf("\nthreshold  misses (of %zu)  false alarms (of %zu)\n", figures->positives,
           figures->negatives);
    const int misses = snprintf(NULL, 0, "misses (of %zu)", figures->positives);
    const int alarms = snprintf(NULL, 0, "false alarms (of %zu)", figures->negatives);
    for (const efv_threshold_figures *t = figures->thresholds;
         t < figures->thresholds + EFV_THRESHOLDS; t++)
        if (cli_is_round_threshold(t->threshold))
            printf("%9.2f  %*zu  %*zu\n", t->threshold, misses, t->misses, alarms, t->false_alarms);
}

static void print_folds(const efv_evaluation *results) {
    int width = cli_text_width("class");
    for (size_t i = 0; i < results->fold_count; i++)
        width = MAX(width, cli_text_width(results->folds[i].name));
    printf("\n%-*s  %7s  %8s  C\n", width, "fold", "count", cli_metric_title(results));
    for (size_t i = 0; i < results->fold_count; i++) {
        const efv_fold_figures *fold = &results->folds[i];
        cli_put_padded(stdout, fold->name, width);
        printf(fold->c > 0 ? "  %7zu  %8s  %g\n" : "  %7zu  %8s  -\n", fold->count,
               cli_percent(fold->metric).text, fold->c);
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
    print_auroc(results);
    print_headline(results);
    print_remarks(results);
    print_recipe(results);
    if (results->probabilities)
        print_thresholds(results->probabilities);
    if (results->fold_count)
        print_folds(results);
    int width = cli_text_width("class");
    for (size_t i = 0; i < results->class_count; i++)
        width = MAX(width, cli_text_width(results->classes[i].name));
    print_classes(results, width);
    if (!results->multilabel && results->class_count <= LARGEST_PRINTED_MATRIX)
        print_confusion(results, width);
}
