/* The page that evaluate and crossval write with --report. */
#include "report_page.h"

enum { LARGEST_MATRIX = 64 };

static const char style[] = {
#include "report.css.inc"
    0};

void cli_put_page_start(FILE *page, const char *title) {
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy "
          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n",
          page);
    cli_put_between(page, "<title>efv: ", title, "</title>\n");
    fprintf(page, "<style>\n%s</style>\n", style);
    cli_put_between(page, "<h1>", title, "</h1>\n");
}

void cli_put_page_end(FILE *page) {
    fprintf(page, "<footer>efv %s</footer>\n</html>\n", efv_version());
}

static void put_heading(FILE *page, const cli_run *run, const efv_evaluation *results) {
    const size_t folds = results->fold_count;
    cli_put_page_start(page, run->operands[run->operand_count - 1]);
    if (folds)
        fprintf(page, "<p>Cross-validation: the mean of %zu folds", folds);
    else
        cli_put_between(page, "<p>Evaluation of ", run->model_path, "");
    const char *groups = run->options[CLI_GROUP_COLUMN] ?: run->options[CLI_GROUPS];
    if (groups && strcmp(groups, "none") == 0)
        fputs(", without groups", page);
    else if (groups)
        cli_put_between(page, ", grouped by ", groups, "");
    else if (results->duplicate_count)
        fputs(", with near-duplicates kept together", page);
    if (run->options[CLI_SPLIT])
        cli_put_between(page, ", on the split ", run->options[CLI_SPLIT], "");
    if (run->recipe)
        cli_put_between(page, ", with the recipe ", run->recipe, "");
    if (run->network)
        cli_put_between(page, ", over the network ", run->network, "");
    fputs(".</p>\n", page);
}

/* Leaves the card open. */
static void put_estimate(FILE *page, const char *title, double figure, efv_confidence interval) {
    fprintf(page, "<div><b>%s</b>%s", cli_percent(figure).text, title);
    if (!isnan(interval.low))
        fprintf(page, "<small>95%% interval %s to %s</small>", cli_percent(interval.low).text,
                cli_percent(interval.high).text);
}

static void put_auroc(FILE *page, const char *kind, double auroc) {
    if (!isnan(auroc))
        fprintf(page, "<div><b>%s</b>%s AUROC<small>50%% by chance</small></div>\n",
                cli_percent(auroc).text, kind);
}

static void put_figures(FILE *page, const efv_evaluation *results) {
    fputs("<div class=figures>", page);
    put_auroc(page, "image", results->image_auroc);
    put_auroc(page, "pixel", results->pixel_auroc);
    put_estimate(page, cli_metric_title(results), results->metric, results->interval);
    fprintf(page, "</div>\n<div><b>%s</b>", cli_percent(results->baseline).text);
    if (results->multilabel) {
        fputs("baseline<small>by chance</small>", page);
    } else {
        cli_put_between(page, "majority baseline<small>by always answering “",
                        results->majority_class, "”</small></div>\n");
        put_estimate(page, "balanced over classes", results->balanced_accuracy,
                     results->balanced_interval);
        fprintf(page, "<small>baseline %s</small>", cli_percent(results->balanced_baseline).text);
    }
    fprintf(page, "</div>\n<div><b>%zu</b>inputs of %zu classes", results->count,
            results->class_count);
    if (results->group_count < results->count)
        fprintf(page, "<small>The interval rests on %zu group%s.</small>", results->group_count,
                results->group_count == 1 ? "" : "s");
    if (results->rejected_count)
        fprintf(page, "<small>%zu rejected as unfamiliar, and counted as wrong.</small>",
                results->rejected_count);
    fputs("</div></div>\n", page);
    if (results->interval.low <= results->baseline && results->metric < 1)
        fprintf(page, "<p class=warning>The %s may be no better than its baseline%s.</p>\n",
                cli_metric_title(results),
                results->balanced_interval.low > results->balanced_baseline
                    ? ", but the balanced accuracy is"
                    : "");
}

static void put_row_start(FILE *page, const char *name, size_t count) {
    cli_put_between(page, "<tr><th class=text>", name, "");
    fprintf(page, "<td>%zu", count);
}

static void put_bar(FILE *page, double fraction) {
    fprintf(page, "<td>%s<td class=bar><i style=\"width:%.1f%%\"></i>", cli_percent(fraction).text,
            100 * fmax(fraction, 0));
}

static void put_folds(FILE *page, const efv_evaluation *results) {
    fprintf(page,
            "<section><h2>Folds</h2>\n<table class=list><thead><tr><th class=text>held out"
            "<th>count<th>C<th>%s<th><tbody>\n",
            cli_metric_title(results));
    for (size_t i = 0; i < results->fold_count; i++) {
        const efv_fold_figures *fold = &results->folds[i];
        put_row_start(page, fold->name, fold->count);
        fprintf(page, fold->c > 0 ? "<td>%g" : "<td>-", fold->c);
        put_bar(page, fold->metric);
    }
    fputs("</table></section>\n", page);
}

static void put_classes(FILE *page, const efv_evaluation *results) {
    fprintf(page,
            "<section><h2>Classes</h2>\n<table class=list><thead><tr><th class=text>class"
            "<th>count<th>precision<th>recall%s<tbody>\n",
            results->multilabel ? "<th>AP<th>" : "<th><th class=text>most often taken for");
    for (size_t i = 0; i < results->class_count; i++) {
        const efv_class_figures *row = &results->classes[i];
        put_row_start(page, row->name, row->count);
        fprintf(page, "<td>%s", cli_percent(row->precision).text);
        if (results->multilabel) {
            fprintf(page, "<td>%s", cli_percent(row->recall).text);
            put_bar(page, row->ap);
        } else {
            put_bar(page, row->recall);
            const size_t other = cli_most_confused(results, i);
            cli_put_between(page, "<td class=text>", other == i ? "" : results->classes[other].name,
                            "");
            if (other != i)
                fprintf(page, " (%zu)", cli_confusion(results, i, other));
        }
        fputc('\n', page);
    }
    fputs("</table></section>\n", page);
}

static void put_confusion(FILE *page, const efv_evaluation *results) {
    fputs("<section><h2>Confusion</h2><p>Rows are true classes and columns are predictions. Shade "
          "is the share of the row.</p>\n<table class=matrix><thead><tr><th>",
          page);
    for (size_t i = 0; i < results->class_count; i++)
        cli_put_between(page, "<th><span>", results->classes[i].name, "</span>");
    fputs("<tbody>", page);
    for (size_t truth = 0; truth < results->class_count; truth++) {
        const double total = (double)results->classes[truth].count;
        cli_put_between(page, "\n<tr><th>", results->classes[truth].name, "");
        for (size_t i = 0; i < results->class_count; i++) {
            const size_t count = cli_confusion(results, truth, i);
            const double shade = sqrt((double)count / fmax(total, 1));
            if (count)
                fprintf(page, "<td%s style=\"background:rgba(var(--%s),%.2f)\">%zu",
                        shade > 0.75 ? " class=strong" : "", i == truth ? "good" : "bad", shade,
                        count);
            else
                fputs("<td>", page);
        }
    }
    fputs("</table></section>\n", page);
}

static void put_recipe(FILE *page, const efv_evaluation *results) {
    json_t *recipe = cli_need(json_loads(results->recipe, 0, NULL));
    const json_t *channels = json_object_get(recipe, "channels");
    fprintf(page,
            "<section><h2>Recipe</h2><p>The settings that differ from their defaults%s.</p>\n"
            "<table class=list><tr><th class=key>whole model<td class=text>",
            results->fold_count ? ", in the first fold" : "");
    cli_put_settings(page, recipe, cli_put_html);
    for (size_t i = 0; i < json_array_size(channels); i++) {
        fprintf(page, "\n<tr><th class=key>channel %zu<td class=text>", i);
        cli_put_settings(page, json_array_get(channels, i), cli_put_html);
    }
    fputs("</table></section>\n", page);
    json_decref(recipe);
}

void cli_put_report(FILE *page, const cli_run *run, const efv_evaluation *results) {
    put_heading(page, run, results);
    put_figures(page, results);
    put_classes(page, results);
    if (results->multilabel)
        cli_put_precision_curves(page, results);
    else if (results->class_count <= LARGEST_MATRIX)
        put_confusion(page, results);
    cli_put_probability_charts(page, results);
    cli_put_mistakes(page, run, results);
    cli_put_duplicates(page, run, results);
    if (results->fold_count)
        put_folds(page, results);
    put_recipe(page, results);
    cli_put_page_end(page);
}
