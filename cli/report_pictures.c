/* The sections of the report that show inputs: mistakes and near-duplicates. */
#include "report_page.h"

enum { MOST_MISTAKES = 24, THUMBNAIL_SIDE = 512, LONGEST_FOLDERS = 24 };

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

/* Focus enlarges it. */
void cli_put_thumbnail(FILE *page, const cli_run *run, const char *path, size_t side) {
    if (run->signal || efv_is_descriptor_path(path))
        return;
    const efv_drawing drawing = {side / 2, side, .jpeg = true};
    void *jpeg;
    size_t size;
    if (efv_draw(run->context, path, &drawing, &jpeg, &size) != EFV_OK) {
        cli_notice("no thumbnail: %s", efv_context_message(run->context));
        return;
    }
    fputs("<span class=picture><img alt=\"\" tabindex=0 src=\"data:image/jpeg;base64,", page);
    put_base64(page, jpeg, size);
    fputs("\"></span>", page);
    efv_free(jpeg);
}

void cli_put_path(FILE *page, const char *path, size_t shared) {
    const char *start = path + shared, *last_slash = strrchr(start, '/');
    while (last_slash && last_slash - start > LONGEST_FOLDERS)
        start = strchr(start, '/') + 1;
    cli_put_between(page, "<small title=\"", path, "\">");
    cli_put_between(page, start > path + shared ? "…/" : "", start, "</small>");
}

void cli_put_mistakes(FILE *page, const cli_run *run, const efv_evaluation *results) {
    const size_t count = MIN(results->mistake_count, MOST_MISTAKES);
    const size_t shared = cli_shared_folder(run, SIZE_MAX);
    fprintf(page,
            "<section><h2>Most confident mistakes</h2><p>%s%s</p>\n<div class=\"cards large\">\n",
            count ? "Wrong labels in the data often show up here." : "There were none.",
            count && results->group_count < results->count ? " Each group shows one for each label."
                                                           : "");
    for (const efv_mistake *m = results->mistakes; m < results->mistakes + count; m++) {
        fputs("<figure>", page);
        cli_put_thumbnail(page, run, run->inputs[m->index].path, THUMBNAIL_SIDE);
        cli_put_between(page, "<figcaption><b>", *m->truth ? m->truth : "no label",
                        "</b> taken for ");
        cli_put_between(page, "<em>", m->predicted, "</em><small>");
        if (!isnan(m->probability))
            fprintf(page, "probability %s, ", cli_percent(m->probability).text);
        fprintf(page, "score %.2f</small>", m->score);
        cli_put_path(page, m->path, shared);
        fputs("</figcaption></figure>\n", page);
    }
    fputs("</div></section>\n", page);
}

void cli_put_duplicates(FILE *page, const cli_run *run, const efv_evaluation *results) {
    if (!results->sought_duplicates)
        return;
    fputs("<section><h2>Near-duplicates</h2><p>", page);
    if (results->duplicate_count)
        fprintf(page,
                "%zu inputs form %zu group%s, which no fold splits. The largest comes first. If "
                "they do not show one specimen each, name the true groups with --groups, or use "
                "--groups none.</p>\n",
                results->duplicate_count, results->duplicate_group_count,
                results->duplicate_group_count == 1 ? "" : "s");
    else
        fputs("None were found.</p>\n", page);
    for (size_t g = 0; g < results->duplicate_example_count; g++) {
        const efv_duplicate_group *group = &results->duplicate_examples[g];
        fprintf(page, "<h3>Group %s, of %zu inputs</h3><div class=cards>\n", group->shown[0]->group,
                group->count);
        for (size_t i = 0; i < MIN(group->count, EFV_SHOWN_DUPLICATES); i++) {
            fputs("<figure>", page);
            cli_put_thumbnail(page, run, run->inputs[group->shown[i]->index].path,
                              THUMBNAIL_SIDE / 2);
            cli_put_between(page, "<figcaption><b>", group->shown[i]->truth, "</b>");
            const char *path = group->shown[i]->path, *last_slash = strrchr(path, '/');
            cli_put_path(page, path, last_slash ? (size_t)(last_slash + 1 - path) : 0);
            fputs("</figcaption></figure>\n", page);
        }
        fputs("</div>\n", page);
    }
    fputs("</section>\n", page);
}
