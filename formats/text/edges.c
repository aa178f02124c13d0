// Edge lists: a line for each edge, of its two nodes and perhaps a weight, read as the adjacency matrix.
#include <stdio.h>

#include "formats/text/decimal_scan.h"
#include "formats/text/entries.h"

// The comment by which a list that we wrote keeps its shape.
#define SHAPE_COMMENT "# matrix of "

static const Syntax EDGE_SYNTAX = {.comment = '#'};

static void read_shape_comment(const Cursor *cursor, EntryRules *rules) {
    int64_t rows = 0, cols = 0;
    const char *p = strncmp(cursor->at, SHAPE_COMMENT, strlen(SHAPE_COMMENT)) == 0
                        ? scan_count(cursor->at + strlen(SHAPE_COMMENT), &rows)
                        : NULL;
    if (!p || strncmp(p, " x ", 3) != 0 || !scan_count(p + 3, &cols)) return;
    if (rules->rows < 0) rules->rows = rows;
    if (rules->cols < 0) rules->cols = cols;
}

// Whether no word of the line begins as a number does.
static bool is_header(const char *p) {
    for (; !is_line_end(*p); p += strcspn(p, " \t,;\r\n")) {
        p += strspn(p, " \t,;\"");
        if (is_digit(*p) || *p == '-') return false;
    }
    return true;
}

// Passes over headers and the comments of KONECT, which begin with a percent sign. The first edge shows the layout.
static void read_head(Cursor *cursor, EntryRules *rules) {
    read_shape_comment(cursor, rules);
    while (cursor_find_record(cursor) && *cursor->at == '%') cursor_leave_line(cursor, cursor->at);
    if (cursor_find_record(cursor) && is_header(cursor->at)) cursor_leave_line(cursor, cursor->at);
    if (!cursor_find_record(cursor) || rules->sep) return;
    const char *p = cursor->at + strspn(cursor->at, " \t0123456789");
    rules->sep = *p == ';' ? ';' : ',';
    int fields = 0;
    for (p = cursor->at; p += strspn(p, " \t,;"), !strchr("#\r\n", *p); p += strcspn(p, " \t,;#\r\n")) fields++;
    rules->valued = fields > 2;
}

static bool add_part(MatrixReader *reader, const Input *input, EntryRules *rules, Status *status) {
    enum { HEAD_RECORDS = 100 };
    Bytes head = {reader->job.pool};
    Cursor cursor;
    bool ok = cursor_load_head(&cursor, &EDGE_SYNTAX, input, input_text_start(input), HEAD_RECORDS, &head, status);
    if (ok) read_head(&cursor, rules);
    ok = ok && records_add(reader->state, &reader->job, input, cursor_offset(&cursor, cursor.at), status);
    bytes_release(&head);
    return ok;
}

static bool open_edges(MatrixReader *reader, Status *status) {
    const ReadOptions *options = &reader->options;
    *(Records *)reader->state = (Records){EDGE_SYNTAX, {reader->job.pool}};
    EntryRules rules = {.base = !options->from_zero,
                        .rows = options->rows ? options->rows : -1,
                        .cols = options->cols ? options->cols : -1,
                        .advice = options->from_zero ? "" : ". If nodes are numbered from 0, give base = 0"};
    for (int i = 0; i < reader->source.count; i++)
        if (!add_part(reader, &reader->source.parts[i], &rules, status)) return false;
    if (((Records *)reader->state)->count == 0 && (rules.rows < 0 || rules.cols < 0))
        return refuse_empty(reader, status);
    return check_shape(reader, larger(rules.rows, 0), larger(rules.cols, 0), status) &&
           read_entries(reader, reader->state, rules, status);
}

static void close_edges(void *state) { records_release(state); }

static bool begin_edges(MatrixWriter *writer, Status *status) {
    char line[80];
    int length =
        sprintf(line, SHAPE_COMMENT "%lld x %lld\n", (long long)writer->info.rows, (long long)writer->info.cols);
    return outlet_add(writer->outlet, line, (size_t)length, status);
}

static bool write_edges(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    return write_entries(writer->outlet, &rows->sparse, first, writer->info.content != CONTENT_PATTERN, status);
}

const Format EDGES_FORMAT = {"edges",
                             " edges edgelist el ",
                             SHAPE_COMMENT,
                             READS_FOLDERS | TAKES_INDEX_OPTIONS | WRITES_SPARSE,
                             sizeof(Records),
                             open_edges,
                             NULL,
                             close_edges,
                             begin_edges,
                             write_edges};
