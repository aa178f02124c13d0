// Matrices in delimited text: which fields are read, the parts of a folder, and writing.
#include <stdlib.h>

#include "formats/format.h"
#include "formats/text/csv_layout.h"
#include "formats/text/delimited_read.h"
#include "formats/text/delimited_write.h"

typedef struct Csv {
    CsvLayout layout;
    Table table;
    int64_t *fields; // the field that each column of the matrix comes from
    Buffer *column_buffer, *field_buffer;
} Csv;

// ---- Choosing fields

static int64_t field_named(const Strings *header, const char *name) {
    for (int64_t i = 0; name && i < header->count; i++)
        if (header->items[i] && strcmp(header->items[i], name) == 0) return i;
    return -1;
}

// Gives a field its use, and returns it, or -1.
static int64_t choose_field(const MatrixReader *reader, const FieldChoice *selection, int64_t i, ColumnUse use,
                            Status *status) {
    Csv *csv = reader->state;
    const char *file = reader->source.parts->name;
    int64_t field =
        selection->names ? field_named(&csv->layout.header, selection->names[i]) : llabs(selection->numbers[i]) - 1;
    if (field < 0 && selection->names)
        status_fail(status, "'%s' has no column named \"%s\"", file, selection->names[i] ? selection->names[i] : "NA");
    else if (field < 0 || field >= csv->table.width)
        status_fail(status, "'%s' has no column %lld: it has %lld", file, (long long)field + 1,
                    (long long)csv->table.width);
    else if (use != COLUMN_SKIP && csv->table.columns[field].use != COLUMN_SKIP)
        status_fail(status, "column %lld of '%s' is chosen twice", (long long)field + 1, file);
    else {
        if (csv->table.columns[field].use != COLUMN_KEYS) csv->table.columns[field].use = use;
        return field;
    }
    return -1;
}

static bool choose_listed_fields(MatrixReader *reader, Status *status) {
    Csv *csv = reader->state;
    const FieldChoice *chosen = &reader->options.columns;
    for (int64_t i = 0; i < chosen->count; i++) {
        int64_t field = choose_field(reader, chosen, i, COLUMN_NUMBERS, status);
        if (field < 0) return false;
        csv->fields[reader->info.cols++] = field;
    }
    return true;
}

static bool choose_other_fields(MatrixReader *reader, Status *status) {
    Csv *csv = reader->state;
    Column *columns = csv->table.columns;
    for (int64_t i = 0; i < csv->table.width; i++)
        if (columns[i].use == COLUMN_SKIP)
            columns[i].use = csv->layout.empty_last && i == csv->table.width - 1 ? COLUMN_EMPTY : COLUMN_NUMBERS;
    for (int64_t i = 0; i < reader->options.columns.count; i++)
        if (choose_field(reader, &reader->options.columns, i, COLUMN_SKIP, status) < 0) return false;
    for (int64_t i = 0; i < csv->table.width; i++)
        if (columns[i].use == COLUMN_NUMBERS) csv->fields[reader->info.cols++] = i;
    return true;
}

static bool choose_fields(MatrixReader *reader, Status *status) {
    Csv *csv = reader->state;
    const ReadOptions *options = &reader->options;
    csv->table.columns = array_new(reader->job.pool, csv->table.width, sizeof(Column), &csv->column_buffer, status);
    csv->fields = array_new(reader->job.pool, csv->table.width, sizeof(int64_t), &csv->field_buffer, status);
    if (!csv->table.columns || !csv->fields) return false;
    reader->info.keyed = options->keys.count || (csv->layout.unnamed_first && !options->no_keys);
    const FieldChoice *keys = options->keys.count ? &options->keys : &(FieldChoice){1, NULL, (const int32_t[]){1}};
    if (reader->info.keyed && choose_field(reader, keys, 0, COLUMN_KEYS, status) < 0) return false;
    bool lists = options->columns.count && (options->columns.names || options->columns.numbers[0] > 0);
    return lists ? choose_listed_fields(reader, status) : choose_other_fields(reader, status);
}

static bool name_columns(MatrixReader *reader, Status *status) {
    const Csv *csv = reader->state;
    if (!csv->layout.header.items) return true;
    Bytes packed = {reader->job.pool};
    bool ok = true;
    for (int64_t col = 0; ok && col < reader->info.cols; col++)
        ok = bytes_pack_string(&packed, csv->layout.header.items[csv->fields[col]], status);
    bool all_empty = packed.length == (size_t)reader->info.cols;
    ok = ok && (all_empty || strings_unpack(reader->job.pool, &packed, 1, &reader->info.names, status));
    bytes_release(&packed);
    return ok;
}

// ---- Parts

static bool same_names(const Strings *a, const Strings *b) {
    for (int64_t i = 0; i < a->count && a->count == b->count; i++)
        if (a->items[i] && b->items[i] ? strcmp(a->items[i], b->items[i]) != 0 : a->items[i] != b->items[i])
            return false;
    return a->count == b->count;
}

// A later part has the header of the first, or none.
static bool find_later_start(MatrixReader *reader, const Input *input, int64_t *start, Status *status) {
    Csv *csv = reader->state;
    CsvLayout *first = &csv->layout;
    ReadOptions options = reader->options;
    options.sep = (char[]){first->syntax.sep, '\0'};
    // Parts that are only a header do not show the decimal mark.
    if (csv->table.records.count > 0) options.point = first->style.point;
    if (!first->header.items) options.header = CHOICE_NO;
    CsvLayout layout;
    bool ok = find_csv_layout(reader->job.pool, input, &options, &layout, status);
    if (ok && layout.header.items && !same_names(&layout.header, &first->header))
        ok = status_fail(status, "the header of '%s' is not that of the parts before it", input->name);
    *start = layout.start;
    first->style.point = layout.style.point;
    strings_release(&layout.header);
    return ok;
}

static bool add_part(MatrixReader *reader, const Input *input, Status *status) {
    Csv *csv = reader->state;
    int64_t start = 0;
    if (csv->layout.width > 0) {
        if (!find_later_start(reader, input, &start, status)) return false;
    } else {
        if (!find_csv_layout(reader->job.pool, input, &reader->options, &csv->layout, status)) return false;
        csv->table.records.syntax = csv->layout.syntax;
        start = csv->layout.start;
    }
    return records_add(&csv->table.records, &reader->job, input, start, status);
}

// ---- Reading

static bool open_csv(MatrixReader *reader, Status *status) {
    Csv *csv = reader->state;
    Table *table = &csv->table;
    *table = (Table){{.store = {reader->job.pool}},
                     .fill = reader->options.fill,
                     .strip_white = true,
                     .doubt_empty = reader->options.skip_blank == CHOICE_AUTO,
                     .for_matrix = true};
    for (int i = 0; i < reader->source.count; i++)
        if (!add_part(reader, &reader->source.parts[i], status)) return false;
    if (csv->layout.width == 0) return refuse_empty(reader, status);
    table->style = csv->layout.style;
    table->width = csv->layout.width;
    reader->info.rows = table->records.count;
    return check_shape(reader, table->records.count, table->width, status) && choose_fields(reader, status) &&
           name_columns(reader, status);
}

static bool read_csv(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    Csv *csv = reader->state;
    for (int64_t col = 0; col < reader->info.cols; col++)
        csv->table.columns[csv->fields[col]].numbers = block_cell(&rows->dense, 0, col);
    if (!table_read(&csv->table, &reader->job, first, count, &rows->keys, status)) return false;
    if (!reader->info.keyed) strings_release(&rows->keys);
    return true;
}

static void close_csv(void *state) {
    Csv *csv = state;
    strings_release(&csv->layout.header);
    records_release(&csv->table.records);
    buffer_release(csv->column_buffer);
    buffer_release(csv->field_buffer);
}

// ---- Writing

static PrintStyle print_style(const MatrixWriter *writer) {
    const WriteOptions *options = &writer->options;
    const char *usual_sep = writer->format == &TSV_FORMAT ? "\t" : options->point == ',' ? ";" : ",";
    return (PrintStyle){options->sep ? options->sep : usual_sep, "\n", options->missing ? options->missing : "NA",
                        options->point ? options->point : '.',   '"',  .exact = true};
}

// Keys go under an empty name, so a matrix with keys alone gets a header of empty names.
static bool begin_csv(MatrixWriter *writer, Status *status) {
    const MatrixInfo *info = &writer->info;
    PrintStyle style = print_style(writer);
    if (strchr(style.sep, style.point) || !*style.sep)
        return status_fail(status, "'sep' must be given, and differ from 'dec'");
    if (info->cols + info->keyed == 1 && !*style.missing) writer->options.missing = "\"\""; // a blank line is no row
    if (!info->names.items && !info->keyed) return true;
    Buffer *buffer = NULL;
    const char **names = array_new(outlet_job(writer->outlet)->pool, info->cols, sizeof *names, &buffer, status);
    for (int64_t i = 0; names && i < info->cols; i++) names[i] = info->names.items ? info->names.items[i] : "";
    bool ok = names &&
              write_delimited_header(writer->outlet, &style, (Strings){names, info->cols}, true, info->keyed, status);
    buffer_release(buffer);
    return ok;
}

static bool write_csv(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    (void)first;
    const Block *block = &rows->dense;
    bool keyed = writer->info.keyed;
    Buffer *buffer = NULL;
    PrintedColumn *columns =
        array_new(outlet_job(writer->outlet)->pool, block->cols + 1, sizeof *columns, &buffer, status);
    if (!columns) return false;
    columns[0] = (PrintedColumn){PRINTED_TEXT, true, rows->keys.items, 1};
    for (int64_t col = 0; col < block->cols; col++)
        columns[keyed + col] = (PrintedColumn){block->cell == CELL_REAL ? PRINTED_REAL : PRINTED_INTEGER, false,
                                               block_cell(block, 0, col), block->row_major ? block->stride : 1};
    PrintStyle style = print_style(writer);
    bool ok = write_delimited(writer->outlet, &style, columns, keyed + block->cols, block->rows, status);
    buffer_release(buffer);
    return ok;
}

enum { CSV_FLAGS = READS_FOLDERS | TAKES_DELIMITED_OPTIONS | WRITES_DENSE };
const Format CSV_FORMAT = {"csv",    " csv ",  NULL,      CSV_FLAGS, sizeof(Csv),
                           open_csv, read_csv, close_csv, begin_csv, write_csv};
const Format TSV_FORMAT = {"tsv",    " tsv tab ", NULL,      CSV_FLAGS, sizeof(Csv),
                           open_csv, read_csv,    close_csv, begin_csv, write_csv};
