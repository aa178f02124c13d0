// Writing a heap profile, as JSON or as one self-contained page.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/buffers/profile.h"

enum { ADVICE_BYTES = 160, CHART_WIDTH = 900, CHART_HEIGHT = 220, LINES_SHOWN = 40 };

static int more_wasteful_line(const void *a, const void *b) {
    const LineProfile *x = a, *y = b;
    double difference = y->lag + y->drag - x->lag - x->drag;
    if (difference == 0) difference = y->bytes - x->bytes;
    return (difference > 0) - (difference < 0);
}

static int more_wasteful_object(const void *a, const void *b) {
    return (waste_of(b) > waste_of(a)) - (waste_of(b) < waste_of(a));
}

// Waste counts once several times as much has been allocated as the object holds.
static const char *advice_for(const Lifetime *life, char advice[ADVICE_BYTES]) {
    if (lag_of(life) < 4 * life->bytes && drag_of(life) < 4 * life->bytes) return "";
    if (!life->was_used) return "never used: do not keep it";
    if (lag_of(life) > drag_of(life)) return "make it nearer to its first use";
    snprintf(advice, ADVICE_BYTES, *life->name ? "rm(%s) after line %d" : "drop it%s after line %d", life->name,
             life->last_line);
    return advice;
}

// Turns the changes into totals, and returns how many points are in use.
static int accumulate(Profile *profile) {
    int used = 1;
    for (int i = 1; i < TIMELINE_POINTS; i++) {
        if (profile->live[i] != 0) used = i + 1;
        profile->live[i] += profile->live[i - 1];
        profile->dragging[i] += profile->dragging[i - 1];
    }
    return used;
}

// A script's text stays text in both formats.
static void put_escaped(FILE *file, const char *text, bool as_html) {
    for (; *text; text++) {
        bool is_special = (unsigned char)*text < ' ' || strchr(as_html ? "<>&\"'" : "\"\\", *text);
        fprintf(file, !is_special ? "%c" : as_html ? "&#%d;" : "\\u%04x", *text);
    }
}

static void put_series(FILE *file, const char *name, const double *points, int count) {
    fprintf(file, ", \"%s\": [", name);
    for (int i = 0; i < count; i++) fprintf(file, "%s%.0f", i ? ", " : "", points[i]);
    fputc(']', file);
}

static void write_json(FILE *file, const Profile *profile, int lines, int points) {
    char advice[ADVICE_BYTES];
    fputs("{\"lines\": [", file);
    for (const LineProfile *line = profile->lines; line < profile->lines + lines; line++) {
        fprintf(file,
                "%s\n  {\"line\": %d, \"objects\": %lld, \"bytes\": %.0f, \"lag\": %.0f, \"drag\": %.0f, \"text\": \"",
                line > profile->lines ? "," : "", line->line, (long long)line->objects, line->bytes,
                line->lag / line->bytes, line->drag / line->bytes);
        put_escaped(file, line->text, false);
        fputs("\", \"advice\": \"", file);
        put_escaped(file, advice_for(&line->worst, advice), false);
        fputs("\"}", file);
    }
    fputs("],\n\"objects\": [", file);
    for (const Lifetime *life = profile->worst; life < profile->worst + profile->worst_count; life++)
        fprintf(
            file,
            "%s\n  {\"line\": %d, \"bytes\": %zu, \"born\": %zu, \"lag\": %zu, \"drag\": %zu, \"last_use_line\": %d}",
            life > profile->worst ? "," : "", life->line, life->bytes, life->born, lag_of(life), drag_of(life),
            life->last_line);
    fprintf(file, "],\n\"timeline\": {\"tick\": %zu", profile->tick);
    put_series(file, "live", profile->live, points);
    put_series(file, "dragging", profile->dragging, points);
    fputs("}}\n", file);
}

static void put_area(FILE *file, const double *points, int count, double peak, const char *kind) {
    fprintf(file, "<path class=\"%s\" d=\"M0 %d", kind, CHART_HEIGHT);
    for (int i = 0; i < count; i++)
        fprintf(file, "V%.1fH%.1f", CHART_HEIGHT * (1 - points[i] / peak), (double)CHART_WIDTH * (i + 1) / count);
    fprintf(file, "V%dZ\"/>\n", CHART_HEIGHT);
}

static void put_chart(FILE *file, const Profile *profile, int points) {
    double peak = 1;
    for (int i = 0; i < points; i++) peak = fmax(peak, profile->live[i]);
    fprintf(file,
            "<p><span class=\"live\"></span> live, at most %.1f MB <span class=\"dragging\"></span> dragging: kept "
            "after its last use</p>\n",
            peak / 0x1p20);
    fprintf(file, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Live and dragging bytes over time\">\n",
            CHART_WIDTH, CHART_HEIGHT);
    put_area(file, profile->live, points, peak, "live");
    put_area(file, profile->dragging, points, peak, "dragging");
    fprintf(file, "</svg>\n<p>Time runs from left to right, as memory allocated: %.1f MB in all.</p>\n",
            (double)pool_usage(profile->pool).allocated / 0x1p20);
}

static void write_page(FILE *file, const Profile *profile, int lines, int points) {
    fputs("<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Heap profile</title>\n<style>\n"
          "body { font: 15px system-ui, sans-serif; max-width: 60em; margin: 2em auto; color: #222 }\n"
          "svg { width: 100%; border-bottom: 1px solid #888 } span { display: inline-block; padding: .4em; "
          "margin-left: 1em }\n"
          ".live { fill: #9cc3e6; background: #9cc3e6 } .dragging { fill: #d9662b; background: #d9662b }\n"
          "table { border-collapse: collapse; width: 100% } td, th { padding: .3em .6em; border-bottom: 1px solid "
          "#ddd; text-align: right }\n"
          ":is(td, th):is(:nth-child(2), :last-child) { text-align: left }\n</style>\n<h1>Heap profile</h1>\n",
          file);
    put_chart(file, profile, points);
    fputs("<h2>Lines, by the memory that they hold idle</h2>\n<table>\n"
          "<tr><th>Line<th>Code<th>Objects<th>MB<th>Mean lag, MB<th>Mean drag, MB<th>Advice\n",
          file);
    char advice[ADVICE_BYTES];
    for (const LineProfile *line = profile->lines; line < profile->lines + lines && line < profile->lines + LINES_SHOWN;
         line++) {
        fprintf(file, "<tr><td>%d<td><code>", line->line);
        put_escaped(file, line->text, true);
        fprintf(file, "</code><td>%lld<td>%.1f<td>%.1f<td>%.1f<td>", (long long)line->objects, line->bytes / 0x1p20,
                line->lag / line->bytes / 0x1p20, line->drag / line->bytes / 0x1p20);
        put_escaped(file, advice_for(&line->worst, advice), true);
        fputc('\n', file);
    }
    fputs("</table>\n</html>\n", file);
}

bool profile_write(Profile *profile, const char *path, Status *status) {
    int lines = 0;
    for (int32_t i = 1; i < profile->line_capacity; i++) // line 0 is the start-up's
        if (profile->lines[i].objects > 0) profile->lines[lines++] = profile->lines[i];
    if (lines > 0) qsort(profile->lines, (size_t)lines, sizeof *profile->lines, more_wasteful_line);
    qsort(profile->worst, (size_t)profile->worst_count, sizeof *profile->worst, more_wasteful_object);
    FILE *file = fopen(path, "we");
    if (file) {
        const char *extension = strrchr(path, '.');
        (extension && !strcmp(extension, ".html") ? write_page : write_json)(file, profile, lines, accumulate(profile));
    }
    return (file && fclose(file) == 0) ||
           status_fail(status, "cannot write the heap profile '%s': %s", path, strerror(errno));
}
