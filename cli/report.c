/* The page that --report writes. It has no script and refers to no other file. */
#include <netinet/in.h>
#include <resolv.h>
#include <string.h>

#include "io/array/descriptor_file.h"
#include "io/file/output.h"
#include "io/image/image.h"
#include "picture.h"
#include "results.h"
#include "text.h"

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

static void put_heading(FILE *page, const cli_run *run, const cli_results *results) {
    const size_t folds = json_array_size(results->folds);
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
    if (run->options[CLI_GROUPS])
        put(page, ", grouped by ", run->options[CLI_GROUPS], "");
    if (run->options[CLI_SPLIT])
        put(page, ", on the split ", run->options[CLI_SPLIT], "");
    if (run->recipe)
        put(page, ", with the recipe ", run->recipe, "");
    fprintf(page, ".</p>\n<div class=figures><div><b>%s</b>%s</div>",
            cli_percent(results->all, results->metric).text, results->metric_title);
    if (!results->multilabel)
        fprintf(page, "<div><b>%s</b>balanced over classes</div>",
                cli_percent(results->all, "balanced_accuracy").text);
    fprintf(page, "<div><b>%.0f</b>inputs</div><div><b>%zu</b>classes</div></div>\n",
            cli_number(results->all, "count"), results->class_count);
}

static void put_row_start(FILE *page, const json_t *row) {
    put(page, "<tr><th class=text>", cli_string(row, "name"), "");
    fprintf(page, "<td>%.0f", cli_number(row, "count"));
}

static void put_bar(FILE *page, const json_t *row, const char *key) {
    fprintf(page, "<td>%s<td class=bar><i style=\"width:%.1f%%\"></i>", cli_percent(row, key).text,
            100 * fmax(cli_number(row, key), 0));
}

static void put_folds(FILE *page, const cli_results *results) {
    fprintf(page,
            "<section><h2>Folds</h2>\n<table class=list><thead><tr><th class=text>held out"
            "<th>count<th>C<th>%s<th><tbody>\n",
            results->metric_title);
    for (size_t i = 0; i < json_array_size(results->folds); i++) {
        const json_t *fold = json_array_get(results->folds, i);
        put_row_start(page, fold);
        fprintf(page, "<td>%g", cli_number(fold, "c"));
        put_bar(page, fold, results->metric);
    }
    fputs("</table></section>\n", page);
}

static void put_classes(FILE *page, const cli_results *results) {
    fprintf(page,
            "<section><h2>Classes</h2>\n<table class=list><thead><tr><th class=text>class"
            "<th>count<th>precision<th>recall%s<tbody>\n",
            results->multilabel ? "<th>AP<th>" : "<th><th class=text>most often taken for");
    for (size_t i = 0; i < results->class_count; i++) {
        const json_t *row = json_array_get(results->classes, i);
        put_row_start(page, row);
        fprintf(page, "<td>%s", cli_percent(row, "precision").text);
        if (results->multilabel) {
            fprintf(page, "<td>%s", cli_percent(row, "recall").text);
            put_bar(page, row, "ap");
        } else {
            put_bar(page, row, "recall");
            const size_t other = cli_most_confused(results, i);
            put(page, "<td class=text>", other == i ? "" : cli_class_name(results, other), "");
            if (other != i)
                fprintf(page, " (%zu)", cli_confusion(results, i, other));
        }
        fputc('\n', page);
    }
    fputs("</table></section>\n", page);
}

static void put_confusion(FILE *page, const cli_results *results) {
    fputs("<section><h2>Confusion</h2><p>Rows are true classes and columns are predictions. Shade "
          "is the share of the row.</p>\n<table class=matrix><thead><tr><th>",
          page);
    for (size_t i = 0; i < results->class_count; i++)
        put(page, "<th><span>", cli_class_name(results, i), "</span>");
    fputs("<tbody>", page);
    for (size_t truth = 0; truth < results->class_count; truth++) {
        const double total = cli_number(json_array_get(results->classes, truth), "count");
        put(page, "\n<tr><th>", cli_class_name(results, truth), "");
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

static void put_points(FILE *page, const json_t *curve) {
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *point = json_array_get(curve, i);
        fprintf(page, "%.1f,%.1f ", 100 * json_number_value(json_array_get(point, 0)),
                100 - 100 * json_number_value(json_array_get(point, 1)));
    }
}

static void put_curves(FILE *page, const cli_results *results) {
    fputs("<section><h2>Precision and recall</h2><p>Recall runs across and precision up, both from "
          "0 to 100%.</p>\n<div class=cards>\n",
          page);
    for (size_t i = 0; i < results->class_count; i++) {
        const json_t *row = json_array_get(results->classes, i);
        if (isnan(cli_number(row, "ap")))
            continue;
        fputs(
            "<figure><svg viewBox=\"-4 -4 108 108\"><path d=\"M0 0H100V100H0ZM50 0V100M0 50H100\"/>"
            "<polygon points=\"0,100 ",
            page);
        put_points(page, json_object_get(row, "curve"));
        fputs("100,100\"/><polyline points=\"", page);
        put_points(page, json_object_get(row, "curve"));
        put(page, "\"/></svg><figcaption><b>", cli_string(row, "name"), "</b>");
        fprintf(page, "<small>AP %s</small></figcaption></figure>\n", cli_percent(row, "ap").text);
    }
    fputs("</div></section>\n", page);
}

static efv_status put_thumbnail(efv_context *context, FILE *page, const char *path) {
    EFV_SCOPE(context);
    cli_picture picture;
    EFV_TRY(cli_read_picture(context, path, THUMBNAIL_SIDE / 2, THUMBNAIL_SIDE, &picture));
    const efv_array pixels = cli_picture_array(&picture);
    EFV_FREED void *jpeg = NULL;
    size_t size;
    EFV_TRY(efv_encode_jpeg(context, &pixels, &jpeg, &size));
    const size_t room = 4 * efv_divide_up(size, 3) + 1;
    char *base64;
    EFV_SCRATCH(context, base64, room);
    b64_ntop(jpeg, size, base64, room);
    fprintf(page, "<img alt=\"\" src=\"data:image/jpeg;base64,%s\">", base64);
    return EFV_OK;
}

/* The heading names the folder already. */
static const char *below(const char *folder, const char *path) {
    const size_t length = strlen(folder) - cli_ends_with(folder, "/");
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

static efv_status put_mistakes(FILE *page, const cli_run *run, const cli_results *results) {
    const size_t count = EFV_MIN(json_array_size(results->mistakes), MOST_MISTAKES);
    fprintf(page, "<section><h2>Most confident mistakes</h2><p>%s</p>\n<div class=cards>\n",
            count ? "Wrong labels in the data often show up here." : "There were none.");
    for (size_t i = 0; i < count; i++) {
        const json_t *mistake = json_array_get(results->mistakes, i);
        const char *path = run->inputs[(size_t)cli_number(mistake, "index")].path;
        EFV_TRY(efv_check_cancelled(run->context));
        fputs("<figure>", page);
        /* A file that has gone since it was scored costs only its picture. */
        if (!efv_is_descriptor_path(path) && put_thumbnail(run->context, page, path) != EFV_OK)
            efv_notice(run->context, "no thumbnail: %s", efv_context_message(run->context));
        const char *truth = cli_string(mistake, "truth");
        put(page, "<figcaption><b>", *truth ? truth : "no label", "</b> taken for ");
        put(page, "<em>", cli_string(mistake, "predicted"), "");
        fprintf(page, "</em><small>score %.2f</small>", cli_number(mistake, "score"));
        put(page, "<small>", below(run->operands[run->operand_count - 1], path),
            "</small></figcaption></figure>\n");
    }
    fputs("</div></section>\n", page);
    return EFV_OK;
}

efv_status cli_write_report(cli_run *run, const cli_results *results) {
    EFV_FREED char *text = NULL;
    size_t size;
    FILE *page = open_memstream(&text, &size);
    if (!page)
        return EFV_OUT_OF_MEMORY(run->context);
    put_heading(page, run, results);
    if (json_array_size(results->folds))
        put_folds(page, results);
    put_classes(page, results);
    if (results->multilabel)
        put_curves(page, results);
    else if (results->class_count <= LARGEST_MATRIX)
        put_confusion(page, results);
    const efv_status status = put_mistakes(page, run, results);
    fprintf(page, "<footer>efv %s</footer>\n</html>\n", efv_version());
    const bool damaged = ferror(page);
    if (fclose(page) != 0 || damaged || !text)
        return EFV_OUT_OF_MEMORY(run->context);
    EFV_TRY(status);
    return efv_write_file(run->context, run->options[CLI_REPORT], text, size);
}
