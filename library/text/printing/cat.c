// cat(), and the capture of what a script prints.
#include <string.h>

#include "frontend/vm.h"
#include "library/files/redirect.h"
#include "library/text/printing/column.h"
#include "library/vectors/types.h"
#include "runtime/text/utf8.h"

enum { FILE_ARGUMENT = 1, SEP, FILL, LABELS, APPEND };

typedef struct Cat {
    Text out;
    Value separators, labels;
    int64_t fill;      // the width to fill, or 0
    int64_t used;      // of the current line
    int64_t separated; // how many separators have been written
    int64_t lines;
} Cat;

// The text of a cell of an atomic vector. Numbers are written in `chars`.
static const char *cell_text(Runtime *rt, Value v, int64_t i, char chars[2 * NUMBER_TEXT_SIZE]) {
    if (is_string(v)) return string_at(v, i) ?: "NA";
    if (type_of(v) == T_REAL) {
        real_to_text(is_unboxed(v) ? unboxed_real(v) : reals(rt, v)[i], rt->digits, rt->scipen, chars);
    } else if (type_of(v) == T_COMPLEX) {
        complex_to_text(complexes(rt, v)[i], rt->digits, rt->scipen, chars);
    } else {
        int32_t x = is_unboxed(v) ? unboxed_int(v) : ((const int32_t *)vector_cells(rt, v))[i];
        if (x == NA_INT) return "NA";
        if (type_of(v) == T_LOGICAL) return x ? "TRUE" : "FALSE";
        integer_to_text(x, chars);
    }
    return chars;
}

// NULL where cat() cannot write it.
static const char *item_text(Runtime *rt, Value v, int64_t i, char chars[2 * NUMBER_TEXT_SIZE]) {
    if (is_list(v)) {
        v = list_at(v, i);
        i = 0;
        if (length_of(v) != 1) return NULL;
    }
    if (type_of(v) == T_SYMBOL) return symbol_name(v);
    return is_atomic(v) ? cell_text(rt, v, i, chars) : NULL;
}

static const char *next_separator(const Cat *cat) {
    if (length_of(cat->separators) == 0) return "";
    return string_at(cat->separators, cat->separated % length_of(cat->separators)) ?: "NA";
}

static void separate(Cat *cat) {
    text_add(&cat->out, next_separator(cat));
    cat->separated++;
}

static void start_line(Cat *cat) {
    cat->used = 0;
    if (length_of(cat->labels) == 0) return;
    const char *label = string_at(cat->labels, cat->lines++ % length_of(cat->labels)) ?: "NA";
    text_printf(&cat->out, "%s ", label);
    cat->used = utf8_width(label) + 1;
}

static void make_room(Cat *cat, const char *item, bool is_first) {
    int64_t needed = (int64_t)strlen(item) + utf8_width(next_separator(cat));
    bool wraps = !is_first && cat->used + needed > cat->fill;
    if (wraps) text_add_char(&cat->out, '\n');
    if (wraps || is_first) start_line(cat);
    cat->used += needed;
}

// Returns false at an item that cannot be written.
static bool add_argument(Cat *cat, Value v, bool is_first) {
    if (!is_first && !is_null(v)) separate(cat);
    for (int64_t i = 0; i < length_of(v); i++) {
        char chars[2 * NUMBER_TEXT_SIZE];
        const char *item = item_text(cat->out.rt, v, i, chars);
        if (!item) return false;
        if (i > 0) separate(cat);
        if (cat->fill > 0) make_room(cat, item, is_first && i == 0);
        text_add(&cat->out, item);
    }
    return true;
}

static int64_t fill_width(const Call *call) {
    Value fill = call->args[FILL];
    if (!is_number(fill) || length_of(fill) != 1) raise_invalid_argument(call, FILL);
    if (type_of(fill) == T_LOGICAL) return as_logical(call->rt, fill) == 1 ? call->rt->width : 0;
    int32_t width = as_integer(call->rt, fill);
    if (width <= 0) raise_warning(call->rt, "non-positive 'fill' argument will be ignored");
    return larger(width, 0);
}

static bool ends_with_newline(const Cat *cat) {
    for (int64_t i = 0; i < length_of(cat->separators); i++)
        if (strchr(string_at(cat->separators, i) ?: "", '\n')) return true;
    return cat->fill > 0;
}

static void deliver(const Call *call, const Text *out) {
    write_to_file(call->rt, call->args[FILE_ARGUMENT], flag_argument(call, APPEND), out->chars, out->length);
}

static Value cat(Call *call) {
    Runtime *rt = call->rt;
    Cat state = {text_new(rt), call->args[SEP], call->args[LABELS], fill_width(call)};
    if (!is_string(state.separators)) raise_error(rt, "invalid 'sep' specification");
    if (!is_string(state.labels) && !is_null(state.labels)) raise_invalid_argument(call, LABELS);
    for (int i = 0; i < call->dot_count; i++) {
        Value given = call->dots[i];
        if (add_argument(&state, is_raw(rt, given) ? CALL_BASE(rt, "as.character", given) : given, i == 0)) continue;
        deliver(call, &state.out);
        raise_error(rt, "argument %d (type '%s') cannot be handled by 'cat'", i + 1, type_name(type_of(call->dots[i])));
    }
    if (ends_with_newline(&state)) text_add_char(&state.out, '\n');
    deliver(call, &state.out);
    return NIL;
}

// ---- Capturing

static void run_thunk(Runtime *rt, void *thunk) { call_function(rt, *(Value *)thunk, (Arguments){0}); }

static Value captured(Call *call) {
    Runtime *rt = call->rt;
    Text text = text_new(rt), *outer = rt->capture;
    rt->capture = &text;
    Outcome outcome = protect(rt, run_thunk, &call->args[0]);
    rt->capture = outer;
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
    return text_value(&text);
}

BUILTINS(cat) = {
    {"cat", "..., file = \"\", sep = \" \", fill = FALSE, labels = NULL, append = FALSE", cat, INVISIBLE,
     "Writes its arguments' elements, with `sep` between them and no quotes.", "cat(\"x is\", 1:3 / 7, \"\\n\")"},
    {".captured", "thunk", captured},
    {0},
};
