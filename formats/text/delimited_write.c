// Writing delimited rows, with text that a spreadsheet will not run.
#include "formats/text/delimited_write.h"

#include "formats/text/decimal_print.h"
#include "formats/text/fields.h"
#include "runtime/missing.h"

enum { TYPICAL_CELL_BYTES = 16 };

typedef struct Writing {
    const PrintStyle *style;
    const PrintedColumn *columns;
    int64_t width, rows, rows_per_task;
    size_t sep_length, cell_room; // the room fits any number or NA, and what follows it
} Writing;

// A number that format() made and that goes out without quotes is meant as a number.
static bool needs_apostrophe(const PrintStyle *style, const char *text, size_t length, bool quoted) {
    double number = 0;
    return is_spreadsheet_sep(style->sep[0]) && !style->sep[1] && looks_like_formula(text, length) &&
           (quoted || !real_from_text(text, length, &number));
}

// Leaves `room` bytes free after it.
static bool add_text(const PrintStyle *style, const char *text, bool quoted, size_t room, Bytes *line, Status *status) {
    size_t length = strlen(text);
    char *out = bytes_reserve(line, 2 * length + 3 + room, status);
    if (!out) return false;
    if (quoted) *out++ = '"';
    if (needs_apostrophe(style, text, length, quoted)) *out++ = '\'';
    for (; *text; *out++ = *text++)
        if (*text == '"' && quoted) *out++ = style->quote_escape;
    if (quoted) *out++ = '"';
    bytes_end_at(line, out);
    return true;
}

static inline char *put_real(const PrintStyle *style, char *out, double x) {
    if (isnan(x) && (!style->exact || real_is_na(x))) return stpcpy(out, style->missing);
    char *end = style->exact ? put_exact(out, x) : put_rounded(out, x, style->scipen);
    char *point = style->point == '.' ? NULL : memchr(out, '.', (size_t)(end - out));
    if (point) *point = style->point;
    return end;
}

static inline char *put_whole(const PrintStyle *style, char *out, int32_t x, bool logical) {
    if (x == NA_INT) return stpcpy(out, style->missing);
    return logical ? stpcpy(out, x ? "TRUE" : "FALSE") : put_integer(out, x);
}

// Returns the end of the cell, which has room for a separator or a line end after it, or NULL.
static inline char *add_cell(const Writing *writing, const PrintedColumn *column, int64_t row, const JobTask *task) {
    const PrintStyle *style = writing->style;
    int64_t at = row * column->step;
    char *out = bytes_reserve(task->scratch, writing->cell_room, task->status);
    if (!out) return NULL;
    if (column->type == PRINTED_REAL) return put_real(style, out, ((const double *)column->cells)[at]);
    if (column->type != PRINTED_TEXT)
        return put_whole(style, out, ((const int32_t *)column->cells)[at], column->type == PRINTED_LOGICAL);
    const char *text = ((const char *const *)column->cells)[at];
    if (!text) return stpcpy(out, style->missing);
    bool added = add_text(style, text, column->quoted, writing->cell_room, task->scratch, task->status);
    return added ? task->scratch->data + task->scratch->length : NULL;
}

static bool render_rows(void *context, const JobTask *task) {
    const Writing *writing = context;
    const PrintStyle *style = writing->style;
    int64_t first = task->index * writing->rows_per_task, end = smaller(first + writing->rows_per_task, writing->rows);
    for (int64_t row = first; row < end; row++) {
        for (int64_t i = 0; i < writing->width; i++) {
            char *out = add_cell(writing, &writing->columns[i], row, task);
            if (!out) return false;
            if (i + 1 == writing->width)
                out = stpcpy(out, style->line_end);
            else if (writing->sep_length == 1)
                *out++ = style->sep[0];
            else
                out = stpcpy(out, style->sep);
            bytes_end_at(task->scratch, out);
        }
    }
    return true;
}

bool write_delimited(Outlet *outlet, const PrintStyle *style, const PrintedColumn *columns, int64_t width, int64_t rows,
                     Status *status) {
    size_t room = NUMBER_TEXT_SIZE + strlen(style->missing) + strlen(style->sep) + strlen(style->line_end);
    int64_t rows_per_task = job_rows_per_task(outlet_job(outlet), width * TYPICAL_CELL_BYTES);
    Writing writing = {style, columns, width, rows, rows_per_task, strlen(style->sep), room};
    return outlet_render(outlet, run_count(rows, rows_per_task), render_rows, &writing, status);
}

bool write_delimited_header(Outlet *outlet, const PrintStyle *style, Strings names, bool quoted, bool corner,
                            Status *status) {
    Bytes line = {outlet_job(outlet)->pool};
    bool ok = !corner || add_text(style, "", quoted, 0, &line, status);
    for (int64_t i = 0; ok && i < names.count; i++) {
        if (i > 0 || corner) ok = bytes_add(&line, style->sep, strlen(style->sep), status);
        const char *name = names.items[i];
        ok = ok && add_text(style, name ? name : "NA", quoted && (name || !style->exact), 0, &line, status);
    }
    ok = ok && bytes_add(&line, style->line_end, strlen(style->line_end), status) &&
         outlet_add(outlet, line.data, line.length, status);
    bytes_release(&line);
    return ok;
}
