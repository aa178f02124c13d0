// The parts of read.table() and write.table() that touch the text.
#include <stdlib.h>

#include "formats/text/delimited_read.h"
#include "formats/text/delimited_write.h"
#include "frontend/vm.h"
#include "library/files/arguments.h"
#include "library/files/connection.h"

// ---- Reading

enum {
    FILE_ARGUMENT,
    PLAN,
    SEP,
    QUOTE,
    DEC,
    NA_STRINGS,
    NROWS,
    SKIP,
    FILL,
    STRIP_WHITE,
    BLANK_LINES_SKIP,
    COMMENT_CHAR,
    FILE_ENCODING
};
enum { LINES_THAT_SET_THE_WIDTH = 5, ROWS_TO_GUESS_FROM = 100 };

typedef struct TableFile {
    Runtime *rt;
    Job job;
    Source source;
    int64_t skip;
    Table table;
    Strings texts;
    Status status;
} TableFile;

static void close_table_file(void *pointer) {
    TableFile *file = pointer;
    strings_release(&file->texts);
    records_release(&file->table.records);
    source_close(&file->source);
    free(file);
}

static void check(TableFile *file, bool ok) { require_success(file->rt, ok, &file->status); }

static TableFile *open_table_file(const Call *call) {
    Runtime *rt = call->rt;
    TableFile *file = owned_new(rt, sizeof *file, close_table_file, NULL);
    Syntax syntax = syntax_arguments(call, SEP, QUOTE, COMMENT_CHAR, BLANK_LINES_SKIP);
    Numerals numerals = {character_argument(call, DEC), '\0', strings_of(rt, call->args[NA_STRINGS])};
    if (!numerals.point) raise_invalid_argument(call, DEC);
    Table table = {{syntax, {rt->pool}},
                   numerals,
                   .fill = flag_argument(call, FILL),
                   .strip_white = flag_argument(call, STRIP_WHITE)};
    *file = (TableFile){rt, file_job(rt), .skip = count_argument(call, SKIP), .table = table};
    open_source(rt, call->args[FILE_ARGUMENT], encoding_argument(call, FILE_ENCODING), true, &file->source);
    return file;
}

static Cursor load_head(TableFile *file, const Input *input, Bytes *store) {
    int64_t start = input_text_start(input);
    Cursor cursor = {0};
    check(file, skip_lines(input, &start, file->skip, store, &file->status) &&
                    cursor_load_head(&cursor, &file->table.records.syntax, input, start, LINES_THAT_SET_THE_WIDTH,
                                     store, &file->status));
    return cursor;
}

static Value next_line_fields(TableFile *file, Cursor *cursor) {
    Runtime *rt = file->rt;
    Bytes *cells = scoped_bytes(rt), *packed = scoped_bytes(rt);
    check(file, read_cells(cursor, cells));
    Value fields = vector_new(rt, T_STRING, (int64_t)(cells->length / sizeof(Cell)));
    for (int64_t i = 0; i < length_of(fields); i++, packed->length = 0) {
        Cell cell = ((const Cell *)cells->data)[i];
        check(file, pack_checked(cursor, cell.quote ? cell : cell_trimmed(cell), i + 1, packed));
        string_set(rt, fields, i, packed->data);
    }
    return fields;
}

// The fields of the first lines, of the first part that has any.
static Value first_lines(TableFile *file) {
    Value lines = vector_new(file->rt, T_LIST, 0);
    Bytes *store = scoped_bytes(file->rt);
    for (int i = 0; i < file->source.count && length_of(lines) == 0; i++) {
        Cursor cursor = load_head(file, &file->source.parts[i], store);
        while (length_of(lines) < LINES_THAT_SET_THE_WIDTH && cursor_find_record(&cursor))
            list_push(file->rt, lines, next_line_fields(file, &cursor));
    }
    return lines;
}

// Each part begins with the header, where there is one.
static void index_rows(TableFile *file, Value header) {
    Runtime *rt = file->rt;
    Bytes *store = scoped_bytes(rt);
    for (const Input *input = file->source.parts; input < file->source.parts + file->source.count; input++) {
        Scope scope = scope_open(rt);
        Cursor cursor = load_head(file, input, store);
        if (!is_null(header) && cursor_find_record(&cursor) &&
            !values_identical(rt, header, next_line_fields(file, &cursor)))
            raise_error(rt, "the header of '%s' is not that of the parts before it", input->name);
        check(file,
              records_add(&file->table.records, &file->job, input, cursor_offset(&cursor, cursor.at), &file->status));
        scope_close(rt, scope);
    }
}

static bool holds_numbers(const Column *column) { return column->use == COLUMN_GUESS || column->use == COLUMN_NUMBERS; }

// Returns whether every guess held. Those that did not become text.
static bool try_reading(TableFile *file, Value *numbers, int64_t rows) {
    Table *table = &file->table;
    for (int64_t i = 0; i < table->width; i++) {
        Column *column = &table->columns[i];
        if (holds_numbers(column) && length_of(numbers[i]) != rows) numbers[i] = vector_new(file->rt, T_REAL, rows);
        column->numbers = holds_numbers(column) && rows > 0 ? reals_mut(file->rt, numbers[i]) : NULL;
    }
    strings_release(&file->texts);
    check(file, table_read(table, &file->job, 0, rows, &file->texts, &file->status));
    bool held = true;
    for (Column *column = table->columns; column < table->columns + table->width; column++) {
        if (column->use != COLUMN_GUESS || column->kind != CELL_IS_TEXT) continue;
        column->use = COLUMN_TEXT;
        held = false;
    }
    return held;
}

static Value narrowest(Runtime *rt, Value numbers, CellKind kind) {
    if (kind == CELL_IS_REAL) return numbers;
    const double *cells = reals(rt, numbers);
    for (int64_t i = 0; i < length_of(numbers); i++)
        if (fabs(cells[i]) > INT32_MAX) return numbers;
    return coerce(rt, numbers, kind == CELL_IS_EMPTY ? T_LOGICAL : T_INTEGER);
}

static Value finish_columns(TableFile *file, const Value *numbers, int64_t rows) {
    Runtime *rt = file->rt;
    Value columns = vector_new(rt, T_LIST, file->table.width);
    int64_t text_count = rows ? file->texts.count / rows : 0, text_index = 0;
    for (int64_t i = 0; i < file->table.width; i++) {
        const Column *column = &file->table.columns[i];
        if (column->use == COLUMN_NUMBERS) list_set(rt, columns, i, numbers[i]);
        if (column->use == COLUMN_GUESS) list_set(rt, columns, i, narrowest(rt, numbers[i], column->kind));
        if (column->use != COLUMN_TEXT) continue;
        Value text = vector_new(rt, T_STRING, rows);
        for (int64_t row = 0; row < rows; row++)
            string_set(rt, text, row, file->texts.items[row * text_count + text_index]);
        list_set(rt, columns, i, text);
        text_index++;
    }
    return columns;
}

static void set_uses(TableFile *file, Value uses) {
    static const char *const USES[] = {
        [COLUMN_SKIP] = "skip", [COLUMN_NUMBERS] = "numbers", [COLUMN_GUESS] = "guess", [COLUMN_TEXT] = "text"};
    const char *const *names = strings(file->rt, uses);
    file->table.width = length_of(uses);
    file->table.columns = scratch_zeros(file->rt, file->table.width, sizeof(Column));
    for (int64_t i = 0; i < file->table.width; i++)
        for (ColumnUse use = COLUMN_SKIP; use <= COLUMN_TEXT; use++)
            if (names[i] && strcmp(names[i], USES[use]) == 0) file->table.columns[i].use = use;
}

// `plan` gets the fields of the first lines, and returns list(header =, uses =). The result is the list of columns.
static Value read_table(Call *call) {
    Runtime *rt = call->rt;
    TableFile *file = open_table_file(call);
    Value lines = first_lines(file);
    if (length_of(lines) == 0) raise_error(rt, "no lines available in input");
    Value plan = call_function(rt, function_argument(call, PLAN), ARGUMENTS(lines));
    if (!is_list(plan)) raise_invalid_argument(call, PLAN);
    set_uses(file, list_get(rt, plan, "uses"));
    index_rows(file, as_logical(rt, list_get(rt, plan, "header")) ? list_at(lines, 0) : NIL);
    double limit = real_argument(call, NROWS);
    int64_t rows = file->table.records.count;
    if (limit > 0 && limit < (double)rows) rows = (int64_t)limit;
    Value *numbers = SCRATCH(rt, Value, file->table.width);
    for (int64_t i = 0; i < file->table.width; i++) numbers[i] = vector_new(rt, T_REAL, 0);
    if (rows > ROWS_TO_GUESS_FROM) try_reading(file, numbers, ROWS_TO_GUESS_FROM);
    while (!try_reading(file, numbers, rows)) continue;
    return finish_columns(file, numbers, rows);
}

// ---- Writing

// Each item is a vector or a matrix, of numbers or strings.
static PrintedColumn *printed_columns(Runtime *rt, Value items, Value quoted, int64_t rows, int64_t *width) {
    *width = 0;
    for (int64_t i = 0; i < length_of(items); i++) *width += cols_of(list_at(items, i));
    if (length_of(quoted) != *width) raise_error(rt, "invalid 'quote' specification");
    PrintedColumn *columns = SCRATCH(rt, PrintedColumn, *width), *next = columns;
    const int32_t *quotes = logicals(rt, quoted);
    for (int64_t i = 0; i < length_of(items); i++) {
        Value item = list_at(items, i);
        Type type = type_of(item);
        if (!is_number(item) && !is_string(item))
            raise_error(rt, "unimplemented type '%s' in 'EncodeElement'", type_name(type));
        if (rows_of(item) != rows)
            raise_error(rt, "corrupt data frame -- length of column %lld does not match nrows", (long long)i + 1);
        const char *cells = vector_cells(rt, item);
        PrintedType printed = type == T_REAL      ? PRINTED_REAL
                              : type == T_INTEGER ? PRINTED_INTEGER
                              : type == T_LOGICAL ? PRINTED_LOGICAL
                                                  : PRINTED_TEXT;
        for (int64_t col = 0; col < cols_of(item); col++, next++)
            *next = (PrintedColumn){printed, quotes[next - columns] == 1,
                                    cells + (size_t)(col * rows) * type_cell_size(type), 1};
    }
    return columns;
}

static Value write_table(Call *call) {
    enum { ITEMS, ROWS, QUOTED, HEADER, QUOTE_HEADER, TARGET, APPEND, TARGET_SEP, EOL, NA, TARGET_DEC, DOUBLE_QUOTES };
    Runtime *rt = call->rt;
    if (!is_list(call->args[ITEMS])) raise_invalid_argument(call, ITEMS);
    int64_t rows = count_argument(call, ROWS), width = 0;
    PrintedColumn *columns = printed_columns(rt, call->args[ITEMS], call->args[QUOTED], rows, &width);
    PrintStyle style = {string_argument(call, TARGET_SEP),
                        string_argument(call, EOL),
                        string_argument(call, NA),
                        character_argument(call, TARGET_DEC),
                        flag_argument(call, DOUBLE_QUOTES) ? '"' : '\\',
                        .scipen = rt->scipen};
    if (!style.point) raise_invalid_argument(call, TARGET_DEC);
    Strings header = strings_of(rt, call->args[HEADER]);
    bool quote_header = flag_argument(call, QUOTE_HEADER);
    Connection *connection = connection_to_write(rt, call->args[TARGET], flag_argument(call, APPEND));
    Outlet *outlet = connection_outlet(rt, connection);
    Status status = {0};
    bool ok = (!header.items || write_delimited_header(outlet, &style, header, quote_header, false, &status)) &&
              write_delimited(outlet, &style, columns, width, rows, &status);
    require_success(rt, ok, &status);
    connection_finish(rt, connection);
    return NIL;
}

BUILTINS(table_files) = {
    {".readTable",
     "file, plan, sep, quote, dec, na.strings, nrows, skip, fill, strip.white, blank.lines.skip, comment.char, "
     "fileEncoding",
     read_table},
    {".writeTable", "items, rows, quoted, header, quote, file, append, sep, eol, na, dec, doubleQuotes", write_table,
     INVISIBLE},
    {0},
};
