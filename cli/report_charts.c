/* The report's charts, as SVG. Each plots two fractions in a square of side 100. */
#include "cli.h"

#define GRID "<path d=\"M0 0H100V100H0ZM50 0V100M0 50H100\"/>"

static void put_point(FILE *page, double x, double y) {
    fprintf(page, "%.1f,%.1f ", 100 * x, 100 - 100 * y);
}

static void put_curve(FILE *page, const double *curve) {
    for (int i = 0; i < EFV_CURVE_POINTS; i++)
        put_point(page, (double)i / (EFV_CURVE_POINTS - 1), curve[i]);
}

void cli_put_precision_curves(FILE *page, const efv_evaluation *results) {
    fputs("<section><h2>Precision and recall</h2><p>Recall runs across and precision up, both from "
          "0 to 100%.</p>\n<div class=cards>\n",
          page);
    for (size_t i = 0; i < results->class_count; i++) {
        const efv_class_figures *row = &results->classes[i];
        if (!row->curve)
            continue;
        fputs("<figure><svg viewBox=\"-4 -4 108 108\">" GRID "<polygon points=\"0,100 ", page);
        put_curve(page, row->curve);
        fputs("100,100\"/><polyline points=\"", page);
        put_curve(page, row->curve);
        cli_put_between(page, "\"/></svg><figcaption><b>", row->name, "</b>");
        fprintf(page, "<small>AP %s</small></figcaption></figure>\n", cli_percent(row->ap).text);
    }
    fputs("</div></section>\n", page);
}

static void begin_chart(FILE *page, const char *across, const char *up) {
    fprintf(
        page,
        "<svg class=chart role=img aria-label=\"%s against %s\" viewBox=\"-20 -5 126 123\">" GRID
        "<text x=50 y=115>%s</text><text transform=\"rotate(-90)\" x=-50 y=-15>%s</text>",
        up, across, across, up);
    for (int tick = 0; tick <= 100; tick += 50)
        fprintf(page, "<text x=%d y=107>%g</text><text x=-7 y=%d>%d%%</text>", tick, tick / 100.0,
                101 - tick, tick);
}

static void put_reliability(FILE *page, const efv_evaluation *results) {
    const efv_probability_figures *figures = results->probabilities;
    fprintf(page,
            "<section><h2>Reliability</h2><p>On the diagonal, answers are right as often as their "
            "probability says. A dot's area shows their number. The calibration error, which is "
            "the mean gap, is <b>%.3f</b>.%s</p>\n",
            figures->calibration_error,
            cli_is_balanced(results)
                ? " With --balance, probabilities are those for equally common classes, so they "
                  "miss the diagonal where the classes are not."
                : "");
    begin_chart(page, "probability", "right");
    fputs("<path class=ideal d=\"M0 100L100 0\"/>", page);
    size_t largest = 1;
    for (size_t b = 0; b < EFV_RELIABILITY_BINS; b++)
        largest = MAX(largest, figures->reliability[b].count);
    for (const efv_reliability_bin *bin = figures->reliability;
         bin < figures->reliability + EFV_RELIABILITY_BINS; bin++)
        if (bin->count)
            fprintf(page,
                    "<circle cx=%.1f cy=%.1f r=%.2f><title>%zu answers of probability %.2f: %s "
                    "right</title></circle>",
                    100 * bin->probability, 100 - 100 * bin->accuracy,
                    fmax(4.5 * sqrt((double)bin->count / (double)largest), 0.8), bin->count,
                    bin->probability, cli_percent(bin->accuracy).text);
    fputs("</svg></section>\n", page);
}

static double share(size_t part, size_t whole) { return whole ? (double)part / (double)whole : 0; }

static void put_thresholds(FILE *page, const efv_probability_figures *figures) {
    const efv_threshold_figures *first = figures->thresholds, *end = first + EFV_THRESHOLDS, *t;
    fputs("<section><h2>Misses and false alarms</h2><p>", page);
    cli_put_alarm_rule(page, figures, cli_put_html);
    fputs("</p>\n", page);
    begin_chart(page, "threshold", "share of cases");
    fputs("<polyline class=misses points=\"", page);
    for (t = first; t < end; t++)
        put_point(page, t->threshold, share(t->misses, figures->positives));
    fputs("\"/><polyline class=alarms points=\"", page);
    for (t = first; t < end; t++)
        put_point(page, t->threshold, share(t->false_alarms, figures->negatives));
    fprintf(page,
            "\"/></svg>\n<table class=list><thead><tr><th>threshold<th colspan=2 class=misses>"
            "misses, of %zu<th colspan=2 class=alarms>false alarms, of %zu<tbody>\n",
            figures->positives, figures->negatives);
    for (t = first; t < end; t++)
        if (cli_is_round_threshold(t->threshold))
            fprintf(page, "<tr><th>%.2f<td>%zu<td>%s<td>%zu<td>%s\n", t->threshold, t->misses,
                    cli_percent(share(t->misses, figures->positives)).text, t->false_alarms,
                    cli_percent(share(t->false_alarms, figures->negatives)).text);
    fputs("</table></section>\n", page);
}

void cli_put_probability_charts(FILE *page, const efv_evaluation *results) {
    if (!results->probabilities) {
        fputs("<section><h2>Reliability</h2><p>There are no probabilities to judge. A model has "
              "them if this version of efv trained it, on enough inputs to hold some out.</p>"
              "</section>\n",
              page);
        return;
    }
    fputs("<div class=pair>\n", page);
    put_reliability(page, results);
    put_thresholds(page, results->probabilities);
    fputs("</div>\n", page);
}
