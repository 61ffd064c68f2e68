#include "page.h"

#include "../report_page.h"

enum { MOST_ROWS = 50, MOST_CARDS = 12, THUMBNAIL_SIDE = 256 };

void cli_gallery_open(cli_run *run, cli_gallery *gallery) {
    *gallery = (cli_gallery){0};
    if (!run->options[CLI_REPORT])
        return;
    gallery->page = cli_need(open_memstream(&gallery->text, &gallery->size));
    cli_put_page_start(gallery->page, run->operands[0]);
    fputs(run->options[CLI_DUPLICATES]
              ? "<p>Groups of near-duplicates, with each one's similarity to the first.</p>\n"
              : "<p>Each query, and then its matches with their similarities.</p>\n",
          gallery->page);
}

static void put_card(cli_run *run, FILE *page, const cli_card *card, const char *title) {
    fputs("<figure>", page);
    if (card->input.path)
        cli_put_thumbnail(page, run, card->input.path, THUMBNAIL_SIDE);
    if (title)
        fprintf(page, "<figcaption><em>%s</em>", title);
    else
        fprintf(page, "<figcaption><b>%.2f</b>", card->similarity);
    char *name = cli_name_of(&card->input);
    cli_put_path(page, name, 0);
    free(name);
    fputs("</figcaption></figure>\n", page);
}

void cli_gallery_add(cli_run *run, cli_gallery *gallery, const cli_card *cards, size_t count) {
    if (!gallery->page || ++gallery->rows > MOST_ROWS)
        return;
    char title[48] = "query";
    if (run->options[CLI_DUPLICATES])
        snprintf(title, sizeof title, "group %zu", gallery->rows);
    fputs("<section><div class=cards>\n", gallery->page);
    for (size_t i = 0; i < MIN(count, MOST_CARDS); i++)
        put_card(run, gallery->page, &cards[i], i ? NULL : title);
    fputs("</div>", gallery->page);
    if (count > MOST_CARDS)
        fprintf(gallery->page, "<small>and %zu more</small>", count - MOST_CARDS);
    fputs("</section>\n", gallery->page);
}

void cli_gallery_write(cli_run *run, cli_gallery *gallery) {
    if (!gallery->page)
        return;
    if (gallery->rows > MOST_ROWS)
        fprintf(gallery->page, "<section>These are the first %d of %zu.</section>\n", MOST_ROWS,
                gallery->rows);
    else if (!gallery->rows)
        fputs("<section>There are none.</section>\n", gallery->page);
    cli_put_page_end(gallery->page);
    cli_write_memstream(run, run->options[CLI_REPORT], gallery->page, &gallery->text,
                        &gallery->size);
}
