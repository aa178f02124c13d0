// Working out a delimited file's layout from a sample. A line is only ever passed over where it cannot be data.
#include "formats/text/csv_layout.h"

#include "formats/text/delimited_read.h"

enum { SAMPLE_RECORDS = 100, SAMPLE_CELLS = 1 << 14, LEAST_SAMPLE_RECORDS = 6 };

typedef struct Line {
    const char *start, *end;
    size_t first_cell;
    int64_t count, filled, numbers; // fields; those that are not empty; those that are numbers
} Line;

typedef struct Sample {
    const ReadOptions *options;
    CsvLayout *layout;
    Cursor cursor; // at its start
    Bytes cells;
    Line lines[SAMPLE_RECORDS];
    int count;
    int64_t text_bytes; // in fields that are not numbers
} Sample;

static Cell cell_of(const Sample *sample, const Line *line, int64_t i) {
    return ((const Cell *)sample->cells.data)[line->first_cell + (size_t)i];
}

static CellKind kind_with(const Sample *sample, Cell cell, char point, char thousands) {
    double x = 0;
    return cell_to_number(&(Numerals){point, thousands, sample->layout->style.missing}, cell, &x);
}

// Before the decimal mark is known, a number may have either.
static CellKind kind_of(const Sample *sample, Cell cell) {
    CellKind kind = kind_with(sample, cell, '.', ',');
    return kind == CELL_IS_TEXT ? kind_with(sample, cell, ',', '.') : kind;
}

static bool is_numeral(CellKind kind) { return kind == CELL_IS_WHOLE || kind == CELL_IS_REAL; }

static void describe_line(Sample *sample, Line *line) {
    for (int64_t i = 0; i < line->count; i++) {
        Cell cell = cell_of(sample, line, i);
        CellKind kind = kind_of(sample, cell);
        line->filled += cell_trimmed(cell).length > 0;
        line->numbers += is_numeral(kind);
        if (kind == CELL_IS_TEXT) sample->text_bytes += (int64_t)cell.length;
    }
}

// Splits up to `limit` records. It stops at wrong quotes, which are reported when the rows are read.
static void split_sample(Sample *sample, char sep, int limit) {
    sample->layout->syntax.sep = sep;
    cursor_set_syntax(&sample->cursor, &sample->layout->syntax);
    Status ignored = {0};
    Cursor cursor = sample->cursor;
    cursor.status = &ignored;
    sample->cells.length = 0;
    sample->count = 0;
    sample->text_bytes = 0;
    while (sample->count < limit && cursor_find_record(&cursor)) {
        Line line = {cursor.at, .first_cell = sample->cells.length / sizeof(Cell)};
        if ((line.first_cell > SAMPLE_CELLS && sample->count >= LEAST_SAMPLE_RECORDS) ||
            !read_cells(&cursor, &sample->cells))
            break;
        line.end = cursor.at;
        line.count = (int64_t)(sample->cells.length / sizeof(Cell) - line.first_cell);
        describe_line(sample, &line);
        sample->lines[sample->count++] = line;
    }
}

// The commonest count of fields, among the lines that hold a number where there are any. A tie goes to the wider.
static int64_t usual_width(const Sample *sample) {
    int64_t width = 0, best = -1;
    for (const Line *line = sample->lines; line < sample->lines + sample->count; line++) {
        int64_t votes = 0;
        for (const Line *other = sample->lines; other < sample->lines + sample->count; other++)
            if (other->count == line->count) votes += other->numbers > 0 ? SAMPLE_RECORDS : 1;
        if (votes < best || (votes == best && line->count < width)) continue;
        best = votes;
        width = line->count;
    }
    return width;
}

// The share of the sample that this way of splitting leaves as text, or in rows of another width.
static double unexplained(const Sample *sample, int64_t width) {
    int64_t bytes = sample->text_bytes;
    for (const Line *line = sample->lines; line < sample->lines + sample->count; line++)
        if (line->count != width && line->numbers > 0) bytes += line->end - line->start;
    return (double)bytes / (double)(sample->lines[sample->count - 1].end - sample->lines[0].start);
}

static char choose_sep(Sample *sample) {
    static const char CANDIDATES[] = {'\t', ';', '|', ',', '\0'};
    char best = ',';
    double least = INFINITY;
    for (size_t i = 0; i < sizeof CANDIDATES; i++) {
        char sep = CANDIDATES[i];
        if (sep && (sep == sample->options->point || sep == sample->options->thousands) && least < INFINITY) continue;
        split_sample(sample, sep, SAMPLE_RECORDS);
        int64_t width = usual_width(sample);
        // Spaces often stand inside fields, so they separate only where they explain far more than a mark does.
        double score = width > 1 ? unexplained(sample, width) * (sep ? 1 : 4) : INFINITY;
        if (score >= least) continue;
        least = score;
        best = sep;
    }
    return best;
}

// Under dec = "," or thousands = ",", lines such as 1,5 are one column, unless quotes show that commas separate.
static char settle_sep(Sample *sample) {
    const ReadOptions *options = sample->options;
    if (options->sep) return options->sep[0];
    char sep = choose_sep(sample);
    if (sep != options->point && sep != options->thousands) return sep;
    return sep && !memchr(sample->cursor.at, '"', (size_t)(sample->cursor.end - sample->cursor.at)) ? ';' : sep;
}

// A comma is the decimal mark where it can be nothing else in some cell, and a point can be nothing else in none.
static char choose_point(const Sample *sample) {
    if (sample->options->thousands) return sample->options->thousands == '.' ? ',' : '.';
    bool comma = false;
    for (const Line *line = sample->lines; line < sample->lines + sample->count; line++)
        for (int64_t i = 0; i < line->count; i++) {
            Cell cell = cell_of(sample, line, i);
            bool with_point = kind_with(sample, cell, '.', ',') != CELL_IS_TEXT;
            bool with_comma = kind_with(sample, cell, ',', '.') != CELL_IS_TEXT;
            if (with_point && !with_comma) return '.';
            comma = comma || (with_comma && !with_point);
        }
    return comma ? ',' : '.';
}

// ---- Title and header

static bool begins_with_text(const Sample *sample, const Line *line) {
    for (int64_t i = 0; i < line->count; i++) {
        Cell cell = cell_trimmed(cell_of(sample, line, i));
        if (cell.length > 0) return kind_of(sample, cell) == CELL_IS_TEXT;
    }
    return false;
}

// A comment, or the line by which Excel is told the separator.
static bool is_remark(const Line *line) {
    if (strncmp(line->start, "sep=", 4) == 0) return true;
    return line->start[0] == '#' && (is_blank(line->start[1]) || is_line_end(line->start[1]));
}

static int64_t count_bare(const Sample *sample, const Line *line, const char *text) {
    int64_t count = 0;
    for (int64_t i = 0; i < line->count; i++)
        count += !cell_of(sample, line, i).quote && (!text || cell_equals(cell_of(sample, line, i), text));
    return count;
}

// But for any names that are NA, which are written bare.
static bool is_all_quoted(const Sample *sample, const Line *line) {
    int64_t bare = count_bare(sample, line, NULL);
    return bare < line->count && bare == count_bare(sample, line, "NA");
}

// Whether most of the later rows have text in this field.
static bool is_text_column(const Sample *sample, int after, int64_t column) {
    int balance = 0;
    for (const Line *line = sample->lines + after + 1; line < sample->lines + sample->count; line++) {
        CellKind kind =
            line->count == sample->layout->width ? kind_of(sample, cell_of(sample, line, column)) : CELL_IS_EMPTY;
        balance += kind == CELL_IS_TEXT ? 1 : is_numeral(kind) ? -1 : 0;
    }
    return balance > 0;
}

// As years are, or the names that pandas gives.
static bool counts_up(const Sample *sample, const Line *line, double *from) {
    double x = 0;
    for (int64_t i = 1; i < line->count; i++) {
        if (cell_to_number(&sample->layout->style, cell_of(sample, line, i), &x) != CELL_IS_WHOLE) return false;
        if (i == 1)
            *from = x;
        else if (x != *from + (double)(i - 1))
            return false;
    }
    return line->count > 2;
}

typedef enum Role { ROLE_DATA, ROLE_HEADER, ROLE_UNCLEAR } Role;

// R's write.table() gives the row names no field in the header.
static Role role_of_short_line(const Sample *sample, int index) {
    const Line *line = &sample->lines[index];
    if (index + 1 == sample->count || (line->numbers > 0 && !is_all_quoted(sample, line))) return ROLE_DATA;
    if (sample->options->keys.count) return ROLE_HEADER;
    bool keys_follow = cell_of(sample, line + 1, 0).quote || is_text_column(sample, index, 0);
    return keys_follow && (line + 1)->numbers > 0 ? ROLE_HEADER : ROLE_DATA;
}

static Role role_of(const Sample *sample, int index) {
    const Line *line = &sample->lines[index];
    if (line->count == sample->layout->width - 1) return role_of_short_line(sample, index);
    if (line->count != sample->layout->width) return ROLE_DATA;
    bool last = index + 1 == sample->count, corner = cell_trimmed(cell_of(sample, line, 0)).length == 0;
    bool bare_next = !last && count_bare(sample, line + 1, NULL) > count_bare(sample, line + 1, "");
    bool only_corner = corner && line->filled == 0 && line->count > 1;
    if (is_all_quoted(sample, line) && (bare_next || only_corner)) return ROLE_HEADER;
    int64_t names = 0; // texts above numbers
    for (int64_t i = 0; i < line->count; i++)
        names += kind_of(sample, cell_of(sample, line, i)) == CELL_IS_TEXT && !is_text_column(sample, index, i);
    if (names > 0) return line->numbers == 0 || corner ? ROLE_HEADER : ROLE_UNCLEAR;
    double from = 0;
    if (last || !counts_up(sample, line, &from)) return ROLE_DATA;
    if (corner) return from == 0 ? ROLE_HEADER : ROLE_UNCLEAR;
    return from >= 1000 && begins_with_text(sample, line) ? ROLE_UNCLEAR : ROLE_DATA;
}

// A title has words and few fields, though a spreadsheet pads it with empty ones.
static bool may_be_title(const Sample *sample, int index) {
    const Line *line = &sample->lines[index];
    int64_t width = sample->layout->width;
    if (is_remark(line)) return true;
    if (line->filled == 0) return !is_all_quoted(sample, line);
    if (!begins_with_text(sample, line) || width == 1) return false;
    if (line->count == width - 1) return role_of_short_line(sample, index) != ROLE_HEADER;
    if (line->count == width && cell_trimmed(cell_of(sample, line, 0)).length == 0) return false;
    return line->count != width || line->filled == 1 || 2 * line->filled <= width;
}

// With no header below it, only what cannot be a damaged row is a title.
static bool is_surely_title(const Sample *sample, int index) {
    const Line *line = &sample->lines[index];
    if (is_remark(line) || (index > 0 && line->filled == 0)) return true;
    return line->filled == 1 && sample->layout->width > 2 &&
           kind_of(sample, cell_of(sample, line, 0)) == CELL_IS_TEXT &&
           (line->count == 1 || !is_text_column(sample, index, 0));
}

// The first line that is not a title, and whether it is a header.
static int find_top(const Sample *sample, Role *role) {
    const ReadOptions *options = sample->options;
    int top = 0;
    while (!options->skips && top + 1 < sample->count && may_be_title(sample, top)) top++;
    *role = options->header == CHOICE_AUTO  ? role_of(sample, top)
            : options->header == CHOICE_YES ? ROLE_HEADER
                                            : ROLE_DATA;
    if (top == 0 || (options->header != CHOICE_NO && role_of(sample, top) != ROLE_DATA)) return top;
    top = 0;
    while (top + 1 < sample->count && is_surely_title(sample, top)) top++;
    if (options->header == CHOICE_AUTO) *role = role_of(sample, top);
    return top;
}

static bool last_field_is_empty(const Sample *sample, int top) {
    for (const Line *line = sample->lines + top; line < sample->lines + sample->count; line++) {
        Cell cell = cell_of(sample, line, line->count - 1);
        if (line->count == sample->layout->width && (cell.quote || cell_trimmed(cell).length > 0)) return false;
    }
    return sample->layout->width > 1;
}

static bool refuse_header_width(const Sample *sample, const Line *line) {
    const CsvLayout *layout = sample->layout;
    bool one_short = line->count == layout->width - 1;
    if (one_short && line->count == 1 && layout->syntax.sep == ',')
        return cursor_fail(&sample->cursor, line->end, 1,
                           "the comma could be either, under a header of one name: give "
                           "dec = \",\", thousands = \",\" or row.names = 1, or skip = 1 for a title");
    return cursor_fail(
        &sample->cursor, line->start, smaller(line->count, layout->width) + 1,
        "%lld names above rows of %lld fields. Give %s", (long long)line->count, (long long)layout->width,
        one_short ? "row.names = 1 if the rows begin with keys, or skip = for a title" : "skip = or sep =");
}

static bool take_header(const Sample *sample, int top, Pool *pool, Status *status) {
    CsvLayout *layout = sample->layout;
    const Line *line = &sample->lines[top];
    bool one_short = line->count == layout->width - 1;
    layout->empty_last = last_field_is_empty(sample, top);
    if (line->count != layout->width &&
        !(one_short && (layout->empty_last || role_of_short_line(sample, top) == ROLE_HEADER)))
        return refuse_header_width(sample, line);
    layout->unnamed_first = one_short ? !layout->empty_last : cell_trimmed(cell_of(sample, line, 0)).length == 0;
    layout->start = cursor_offset(&sample->cursor, line->end);
    Bytes packed = {pool};
    bool ok = !one_short || layout->empty_last || bytes_pack_string(&packed, "", status);
    for (int64_t i = 0; ok && i < line->count; i++) {
        Cell cell = cell_of(sample, line, i);
        if (!cell.quote) cell = cell_trimmed(cell);
        bool missing = !cell.quote && cell_equals(cell, "NA") && is_all_quoted(sample, line);
        ok = missing ? bytes_pack_string(&packed, NULL, status) : pack_checked(&sample->cursor, cell, i + 1, &packed);
    }
    ok = ok && (!one_short || !layout->empty_last || bytes_pack_string(&packed, "", status)) &&
         strings_unpack(pool, &packed, 1, &layout->header, status);
    bytes_release(&packed);
    return ok;
}

static int64_t widest_line(const Sample *sample) {
    int64_t width = 0;
    for (int i = 0; i < sample->count; i++) width = larger(width, sample->lines[i].count);
    return width;
}

static bool study_sample(Sample *sample, Pool *pool, Status *status) {
    CsvLayout *layout = sample->layout;
    const ReadOptions *options = sample->options;
    split_sample(sample, settle_sep(sample), SAMPLE_RECORDS);
    layout->style.point = options->point ? options->point : choose_point(sample);
    layout->start = cursor_offset(&sample->cursor, sample->cursor.at);
    // A first record that could not be split is split again, to say why.
    if (sample->count == 0) return !cursor_find_record(&sample->cursor) || read_cells(&sample->cursor, &sample->cells);
    layout->width = options->fill ? widest_line(sample) : usual_width(sample);
    Role role = ROLE_DATA;
    int top = find_top(sample, &role);
    const Line *line = &sample->lines[top];
    layout->start = cursor_offset(&sample->cursor, line->start);
    if (role == ROLE_UNCLEAR)
        return cursor_fail(&sample->cursor, line->start, 1,
                           "this line could be a header or a row. Give header = TRUE or header = FALSE");
    if (role == ROLE_DATA && options->header == CHOICE_AUTO && line->numbers == 0 && line->count != layout->width &&
        line->filled > 0)
        return refuse_header_width(sample, line);
    return role == ROLE_DATA || take_header(sample, top, pool, status);
}

bool find_csv_layout(Pool *pool, const Input *input, const ReadOptions *options, CsvLayout *layout, Status *status) {
    static const char *const NA_TEXT[] = {"NA"};
    *layout =
        (CsvLayout){{',', "\"", options->comment, options->skip_blank == CHOICE_NO, options->skip_blank == CHOICE_YES},
                    {'.', options->thousands, options->missing}};
    if (!options->missing.items) layout->style.missing = (Strings){NA_TEXT, 1};
    if (options->quotes) strncpy(layout->syntax.quotes, options->quotes, sizeof layout->syntax.quotes - 1);
    Sample sample = {options, layout, .cells = {pool}};
    Bytes head = {pool};
    int64_t start = input_text_start(input);
    bool ok = skip_lines(input, &start, options->skip, &head, status) &&
              cursor_load_head(&sample.cursor, &layout->syntax, input, start, SAMPLE_RECORDS, &head, status) &&
              study_sample(&sample, pool, status);
    bytes_release(&head);
    bytes_release(&sample.cells);
    return ok;
}
