/* The page that --report writes. It has no script and refers to no other file. */
#include "cli.h"

enum { LARGEST_MATRIX = 64, MOST_MISTAKES = 24, THUMBNAIL_SIDE = 224 };

static const char style[] = {
#include "report.css.inc"
    0};

/* The user's `text` between two pieces of our markup. */
static void put(FILE *page, const char *before, const char *text, const char *after) {
    fputs(before, page);
    cli_put_html(page, text);
    fputs(after, page);
}

static void put_heading(FILE *page, const cli_run *run, const efv_evaluation *results) {
    const size_t folds = results->fold_count;
    const char *data = run->operands[run->operand_count - 1];
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy "
          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n",
          page);
    put(page, "<title>efv: ", data, "</title>\n");
    fprintf(page, "<style>\n%s</style>\n", style);
    put(page, "<h1>", data, "</h1>\n");
    if (folds)
        fprintf(page, "<p>Cross-validation: the mean of %zu folds", folds);
    else
        put(page, "<p>Evaluation of ", run->model_path, "");
    const char *groups = run->options[CLI_GROUP_COLUMN] ?: run->options[CLI_GROUPS];
    if (groups)
        put(page, ", grouped by ", groups, "");
    if (run->options[CLI_SPLIT])
        put(page, ", on the split ", run->options[CLI_SPLIT], "");
    if (run->recipe)
        put(page, ", with the recipe ", run->recipe, "");
    if (run->network)
        put(page, ", over the network ", run->network, "");
    fprintf(page, ".</p>\n<div class=figures><div><b>%s</b>%s</div>",
            cli_percent(results->metric).text, cli_metric_title(results));
    if (!results->multilabel)
        fprintf(page, "<div><b>%s</b>balanced over classes</div>",
                cli_percent(results->balanced_accuracy).text);
    fprintf(page, "<div><b>%zu</b>inputs</div><div><b>%zu</b>classes</div></div>\n", results->count,
            results->class_count);
}

static void put_row_start(FILE *page, const char *name, size_t count) {
    put(page, "<tr><th class=text>", name, "");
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
        fprintf(page, "<td>%g", fold->c);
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
            put(page, "<td class=text>", other == i ? "" : results->classes[other].name, "");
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
        put(page, "<th><span>", results->classes[i].name, "</span>");
    fputs("<tbody>", page);
    for (size_t truth = 0; truth < results->class_count; truth++) {
        const double total = (double)results->classes[truth].count;
        put(page, "\n<tr><th>", results->classes[truth].name, "");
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

static void put_points(FILE *page, const double *curve) {
    for (int i = 0; i < EFV_CURVE_POINTS; i++)
        fprintf(page, "%.1f,%.1f ", 100.0 * i / (EFV_CURVE_POINTS - 1), 100 - 100 * curve[i]);
}

static void put_curves(FILE *page, const efv_evaluation *results) {
    fputs("<section><h2>Precision and recall</h2><p>Recall runs across and precision up, both from "
          "0 to 100%.</p>\n<div class=cards>\n",
          page);
    for (size_t i = 0; i < results->class_count; i++) {
        const efv_class_figures *row = &results->classes[i];
        if (!row->curve)
            continue;
        fputs(
            "<figure><svg viewBox=\"-4 -4 108 108\"><path d=\"M0 0H100V100H0ZM50 0V100M0 50H100\"/>"
            "<polygon points=\"0,100 ",
            page);
        put_points(page, row->curve);
        fputs("100,100\"/><polyline points=\"", page);
        put_points(page, row->curve);
        put(page, "\"/></svg><figcaption><b>", row->name, "</b>");
        fprintf(page, "<small>AP %s</small></figcaption></figure>\n", cli_percent(row->ap).text);
    }
    fputs("</div></section>\n", page);
}

/* Base64 (RFC 4648): each three bytes become four digits, and "=" fills the last group. */
static void put_base64(FILE *page, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t first = 0; first < size; first += 3) {
        uint32_t group = 0;
        for (size_t i = first; i < first + 3; i++)
            group = group << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(first + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', page);
    }
}

/* A file that has gone since it was scored costs only its picture. */
static void put_thumbnail(FILE *page, efv_context *context, const char *path) {
    const efv_drawing drawing = {THUMBNAIL_SIDE / 2, THUMBNAIL_SIDE, .jpeg = true};
    void *jpeg;
    size_t size;
    if (efv_draw(context, path, &drawing, &jpeg, &size) != EFV_OK) {
        cli_notice("no thumbnail: %s", efv_context_message(context));
        return;
    }
    fputs("<img alt=\"\" src=\"data:image/jpeg;base64,", page);
    put_base64(page, jpeg, size);
    fputs("\">", page);
    efv_free(jpeg);
}

/* The heading names the folder already. */
static const char *below(const char *folder, const char *path) {
    const size_t length = strlen(folder) - cli_ends_with(folder, "/");
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

static void put_mistakes(FILE *page, const cli_run *run, const efv_evaluation *results) {
    const size_t count = MIN(results->mistake_count, MOST_MISTAKES);
    fprintf(page, "<section><h2>Most confident mistakes</h2><p>%s</p>\n<div class=cards>\n",
            count ? "Wrong labels in the data often show up here." : "There were none.");
    for (size_t i = 0; i < count && !run->signal; i++) {
        const efv_mistake *mistake = &results->mistakes[i];
        const char *path = run->inputs[mistake->index].path;
        fputs("<figure>", page);
        if (!efv_is_descriptor_path(path))
            put_thumbnail(page, run->context, path);
        put(page, "<figcaption><b>", *mistake->truth ? mistake->truth : "no label",
            "</b> taken for ");
        put(page, "<em>", mistake->predicted, "");
        fprintf(page, "</em><small>score %.2f</small>", mistake->score);
        put(page, "<small>", below(run->operands[run->operand_count - 1], mistake->path),
            "</small></figcaption></figure>\n");
    }
    fputs("</div></section>\n", page);
}

void cli_write_report(cli_run *run, const efv_evaluation *results) {
    char *text = NULL;
    size_t size;
    FILE *page = cli_need(open_memstream(&text, &size));
    put_heading(page, run, results);
    if (results->fold_count)
        put_folds(page, results);
    put_classes(page, results);
    if (results->multilabel)
        put_curves(page, results);
    else if (results->class_count <= LARGEST_MATRIX)
        put_confusion(page, results);
    put_mistakes(page, run, results);
    fprintf(page, "<footer>efv %s</footer>\n</html>\n", efv_version());
    const bool damaged = ferror(page);
    cli_need(fclose(page) == 0 && !damaged ? text : NULL);
    cli_check(run, run->signal
                       ? EFV_ERROR_CANCELLED
                       : efv_write_file(run->context, run->options[CLI_REPORT], text, size));
    free(text);
}
