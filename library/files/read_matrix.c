// readMatrix() and drmRead(): their arguments.
#include "library/files/arguments.h"
#include "library/files/connection.h"
#include "library/files/matrix_values.h"

enum { IN_CORE, FOR_DRM };

enum {
    PATH,
    FORMAT,
    HEADER,
    SEP,
    DEC,
    ROW_NAMES,
    COLUMNS,
    NA_STRINGS,
    SKIP,
    QUOTE,
    COMMENT_CHAR,
    THOUSANDS,
    FILL,
    BLANK_LINES_SKIP,
    FILE_ENCODING,
    BASE,
    NROW,
    NCOL
};

static FieldChoice selection_argument(const Call *call, int index) {
    Value v = call->args[index];
    if (is_null(v)) return (FieldChoice){0};
    if (length_of(v) == 0 || (!is_string(v) && !is_type_in(v, T_INTEGER, T_REAL))) raise_invalid_argument(call, index);
    if (is_string(v)) return (FieldChoice){length_of(v), strings(call->rt, v)};
    const int32_t *numbers = integers(call->rt, v);
    for (int64_t i = 0; i < length_of(v); i++)
        if (numbers[i] == NA_INT || numbers[i] == 0 || (numbers[i] < 0) != (numbers[0] < 0))
            raise_invalid_argument(call, index);
    return (FieldChoice){length_of(v), NULL, numbers};
}

static void read_key_option(const Call *call, ReadOptions *options) {
    Value v = call->args[ROW_NAMES];
    static const int32_t FIRST = 1;
    if (type_of(v) == T_LOGICAL) {
        options->no_keys = !flag_argument(call, ROW_NAMES);
        options->keys = (FieldChoice){!options->no_keys, NULL, &FIRST};
        return;
    }
    options->keys = selection_argument(call, ROW_NAMES);
    if (options->keys.count > 1 || (options->keys.numbers && options->keys.numbers[0] < 0))
        raise_invalid_argument(call, ROW_NAMES);
}

static int64_t optional_count(const Call *call, int index) {
    return is_null(call->args[index]) ? 0 : count_argument(call, index);
}

static Choice optional_flag(const Call *call, int index) {
    return is_null(call->args[index]) ? CHOICE_AUTO : flag_argument(call, index) ? CHOICE_YES : CHOICE_NO;
}

static ReadOptions read_options(const Call *call) {
    const Value *args = call->args;
    ReadOptions options = {
        .format = optional_string(call, FORMAT),
        .header = optional_flag(call, HEADER),
        .skip_blank = optional_flag(call, BLANK_LINES_SKIP),
        .sep = character_argument(call, SEP) == ' ' ? "" : optional_string(call, SEP),
        .quotes = is_null(args[QUOTE]) ? NULL : quotes_argument(call, QUOTE),
        .point = character_argument(call, DEC),
        .thousands = character_argument(call, THOUSANDS),
        .comment = character_argument(call, COMMENT_CHAR),
        .skips = !is_null(args[SKIP]),
        .skip = optional_count(call, SKIP),
        .fill = flag_argument(call, FILL),
        .missing = strings_of(call->rt, args[NA_STRINGS]),
        .columns = selection_argument(call, COLUMNS),
        .from_zero = count_argument(call, BASE) == 0,
        .rows = optional_count(call, NROW),
        .cols = optional_count(call, NCOL),
    };
    if (count_argument(call, BASE) > 1) raise_invalid_argument(call, BASE);
    if (options.sep && *options.sep == '\n') raise_invalid_argument(call, SEP);
    if (options.point && options.point == options.thousands) raise_invalid_argument(call, THOUSANDS);
    read_key_option(call, &options);
    return options;
}

static Value read_matrix(Call *call) {
    Runtime *rt = call->rt;
    ReadOptions options = read_options(call);
    OpenMatrix *file = open_matrix_new(rt);
    Value path = call->args[PATH];
    open_source(rt, path, encoding_argument(call, FILE_ENCODING), false, &file->source);
    if (call->row->variant == FOR_DRM)
        return read_drm(rt, is_string(path) ? usable_path(rt, string_at(path, 0)) : NULL, file, &options);
    open_matrix(rt, file, file_job(rt), &options);
    return whole_matrix(rt, file);
}

static const char READ_SIGNATURE[] =
    "path, format = NULL, header = NULL, sep = NULL, dec = NULL, row.names = NULL, columns = NULL, na.strings = NULL, "
    "skip = NULL, quote = NULL, comment.char = NULL, thousands = NULL, fill = FALSE, blank.lines.skip = NULL, "
    "fileEncoding = NULL, base = 1, "
    "nrow = NULL, ncol = NULL";

BUILTINS(read_matrix) = {
    {"readMatrix", READ_SIGNATURE, read_matrix, 0,
     "Reads a matrix from CSV, TSV, Matrix Market, LIBSVM, an edge list, .npy or .drm: from a file, gzip, a folder of "
     "parts, a connection, or \"-\" for standard input. What is left NULL is worked out from the file.",
     "# not in R\nreadMatrix(textConnection(c(\"x;y\", \"1,5;2\", \"3;4,25\")))"},
    {".readForDrm", READ_SIGNATURE, read_matrix, .variant = FOR_DRM},
    {0},
};
