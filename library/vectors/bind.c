// cbind() and rbind(). Each argument is a piece: some lines (columns for cbind), which all have one length.
#include <string.h>

#include "grammar/deparse.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"

enum { LONGEST_LABEL = 100 };

typedef struct Binder {
    Call *call;
    Runtime *rt;
    int along; // the axis that grows
    Type type;
    int64_t lines, line_length;
    bool skips_empty; // empty vectors count only where the lines are empty
} Binder;

static inline int64_t extent_along(Value matrix, int axis) { return axis ? cols_of(matrix) : rows_of(matrix); }
static inline const char *across_word(const Binder *binder) { return binder->along ? "rows" : "columns"; }

static int64_t lines_in(const Binder *binder, Value piece) {
    if (is_matrix(piece)) return extent_along(piece, binder->along);
    return length_of(piece) > 0 || !binder->skips_empty;
}

static void measure(Binder *binder) {
    const Call *call = binder->call;
    bool fixed = false;
    for (int i = 0; i < call->dot_count; i++) {
        Value piece = call->dots[i];
        if (type_of(piece) > T_EXPRESSION && !is_call(piece) && !is_symbol(piece))
            raise_error(binder->rt, "cannot create a matrix from type '%s'", type_name(type_of(piece)));
        binder->type = wider_type(binder->type, type_of(piece) > T_LIST ? T_LIST : type_of(piece));
        int64_t length = is_matrix(piece) ? extent_along(piece, !binder->along) : length_of(piece);
        binder->skips_empty |= length > 0;
        if (is_matrix(piece) && fixed && length != binder->line_length)
            raise_error(binder->rt, "number of %s of matrices must match (see arg %d)", across_word(binder), i + 1);
        if (is_matrix(piece) || (!fixed && length > binder->line_length)) binder->line_length = length;
        fixed |= is_matrix(piece);
    }
    for (int i = 0; i < call->dot_count; i++) binder->lines += lines_in(binder, call->dots[i]);
}

static void warn_of_first_misfit(const Binder *binder) {
    for (int i = 0; i < binder->call->dot_count; i++) {
        Value piece = binder->call->dots[i];
        if (is_matrix(piece) || length_of(piece) == 0) continue;
        if (length_of(piece) <= binder->line_length && binder->line_length % length_of(piece) == 0) continue;
        raise_warning(binder->rt, "number of %s of result is not a multiple of vector length (arg %d)",
                      across_word(binder), i + 1);
        return;
    }
}

static Value bound_cells(const Binder *binder) {
    Runtime *rt = binder->rt;
    int64_t length = binder->line_length, done = 0;
    int64_t rows = binder->along ? length : binder->lines, cols = binder->along ? binder->lines : length;
    Value result = lazy_binding(rt, binder->call->dots, binder->call->dot_count, binder->along, rows, cols);
    if (!is_unbound(result)) return result;
    result = matrix_new(rt, binder->type, rows, cols);
    for (int i = 0; length > 0 && i < binder->call->dot_count; i++) {
        Value piece = binder->call->dots[i];
        Places lines = run_of(done, lines_in(binder, piece));
        if (lines.count == 0) continue;
        Grid grid = binder->along ? (Grid){run_of(0, rows), lines, rows} : (Grid){lines, run_of(0, cols), rows};
        Scope scope = scope_open(rt);
        scatter_grid(rt, result, grid, as_cells_of(rt, piece, binder->type));
        scope_close(rt, scope);
        done += lines.count;
    }
    return result;
}

// NULL where the vector gets none.
static const char *label_of(const Binder *binder, int i, int deparse_level) {
    const Call *call = binder->call;
    if (call->dot_names && call->dot_names[i]) return call->dot_names[i]->name;
    Value expression = deparse_level == 1 || deparse_level == 2 ? dot_expression(call, i) : NIL;
    if (is_symbol(expression)) return symbol_name(expression);
    if (deparse_level != 2) return NULL;
    const char *text = deparse_text(binder->rt, is_null(expression) ? call->dots[i] : expression);
    return strlen(text) <= LONGEST_LABEL ? text : scratch_printf(binder->rt, "%.*s...", LONGEST_LABEL, text);
}

static Value line_names(const Binder *binder, int deparse_level) {
    Runtime *rt = binder->rt;
    Value names = NIL;
    int64_t done = 0;
    for (int i = 0; i < binder->call->dot_count; i++) {
        Value piece = binder->call->dots[i];
        int64_t lines = lines_in(binder, piece);
        Value own = is_matrix(piece) && !is_bare(piece) ? axis_names(rt, piece, binder->along) : NIL;
        const char *label = lines && !is_matrix(piece) ? label_of(binder, i, deparse_level) : NULL;
        if (is_null(names) && (label || !is_null(own))) names = vector_new(rt, T_STRING, binder->lines);
        if (label) string_set(rt, names, done, label);
        if (!is_null(own)) copy_cells(rt, names, done, own, 0, lines);
        done += lines;
    }
    return names;
}

// Those of the first piece that has them in the full length. A vector with more names spoils it for all vectors.
static Value cross_names(const Binder *binder) {
    Value of_vector = NIL;
    int64_t longest = 0;
    for (int i = 0; i < binder->call->dot_count; i++) {
        Value piece = binder->call->dots[i];
        if (is_bare(piece)) continue;
        Value names = is_matrix(piece) ? axis_names(binder->rt, piece, !binder->along) : names_of(binder->rt, piece);
        if (is_matrix(piece) && !is_null(names)) return is_null(of_vector) ? names : of_vector;
        longest = larger(length_of(names), longest);
        if (is_null(of_vector) && length_of(names) == binder->line_length) of_vector = names;
    }
    return longest && longest == binder->line_length ? of_vector : NIL;
}

// Empty lines get a list of two NULLs as their dimnames, unless a vector brought names that found no place.
static bool has_empty_dimnames(const Binder *binder) {
    for (int i = 0; binder->line_length == 0 && i < binder->call->dot_count; i++)
        if (length_of(names_of(binder->rt, binder->call->dots[i])) > 0) return false;
    return binder->line_length == 0;
}

static Value bind(Call *call) {
    Runtime *rt = call->rt;
    Binder binder = {call, rt, call->row->variant};
    measure(&binder);
    warn_of_first_misfit(&binder);
    if (binder.type == T_NULL) return NIL;
    Value result = bound_cells(&binder);
    Value along = line_names(&binder, as_integer(rt, call->args[1])), across = cross_names(&binder);
    if (is_null(along) && is_null(across) && !has_empty_dimnames(&binder)) return result;
    Value dimnames = vector_new(rt, T_LIST, 2);
    list_set(rt, dimnames, binder.along, along);
    list_set(rt, dimnames, !binder.along, across);
    attr_set(rt, result, SYM(rt, dimnames), dimnames);
    return result;
}

BUILTINS(bind) = {
    {"cbind", "..., deparse.level = 1", bind, BINDS,
     "Puts matrices and vectors side by side. Vectors are recycled, and labelled with their tags or variables.",
     "x <- 1:2; cbind(x, one = 1, diag(2))", 1},
    {"rbind", "..., deparse.level = 1", bind, BINDS,
     "Stacks matrices and vectors. Vectors are recycled, and labelled with their tags or variables.",
     "rbind(diag(2), total = 1)", 0},
    {0},
};
