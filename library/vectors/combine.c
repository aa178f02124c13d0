// Joining values end to end: c(), unlist() and list().
#include <string.h>

#include "frontend/vm.h"
#include "library/text/strings.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"
#include "library/vectors/tiny.h"

// What the result will be.
typedef struct Survey {
    Type type;
    int64_t length;
    bool named;
} Survey;

typedef struct Joiner {
    Runtime *rt;
    bool recursive;
    Value result;
    int64_t next;
    void *cells; // the result's, where they are numbers
    Text name;   // of the next cell
} Joiner;

static inline bool is_nested(Value v) { return is_type_in(v, T_LIST, T_EXPRESSION); }
static inline int64_t flat_length(Value v) { return is_vector(v) || is_null(v) ? length_of(v) : 1; }

static void survey_value(const Joiner *joiner, Value v, Survey *survey) {
    survey->named |= !is_bare(v) && is_vector(v) && !is_null(names_of(joiner->rt, v));
    if (joiner->recursive && is_nested(v)) {
        check_stack(joiner->rt);
        for (int64_t i = 0; i < length_of(v); i++) survey_value(joiner, list_at(v, i), survey);
        return;
    }
    survey->type = wider_type(survey->type, type_of(v) > T_EXPRESSION ? T_LIST : type_of(v));
    survey->length += flat_length(v);
}

static void append_cells(Joiner *joiner, Value v) {
    Runtime *rt = joiner->rt;
    Type type = type_of(joiner->result);
    if (is_unboxed(v) && type == T_REAL) {
        ((double *)joiner->cells)[joiner->next++] = unboxed_number(v);
    } else if (is_unboxed(v) && type < T_REAL) {
        ((int32_t *)joiner->cells)[joiner->next++] = unboxed_int(v);
    } else if (joiner->recursive && is_nested(v)) {
        for (int64_t i = 0; i < length_of(v); i++) append_cells(joiner, list_at(v, i));
    } else if (flat_length(v) > 0) {
        Scope scope = scope_open(rt);
        copy_cells(rt, joiner->result, joiner->next, as_cells_of(rt, v, type), 0, flat_length(v));
        joiner->next += flat_length(v);
        scope_close(rt, scope);
    }
}

// ---- Names. A cell is called after the tags above it and its own name, or else its number under the nearest tag.

typedef struct Prefix {
    const char *text; // NULL is NA
    int64_t count;    // of the cells under it that no inner tag claims
    int64_t seen;
} Prefix;

static const char *joined_name(Runtime *rt, const char *prefix, const char *name) {
    if (prefix && !*prefix) return name;
    return scratch_printf(rt, "%s.%s", prefix ? prefix : "NA", name ? name : "NA");
}

static inline bool is_blank(const char *name) { return name && !*name; }

static int64_t untagged_count(const Joiner *joiner, Value v) {
    if (!joiner->recursive || !is_nested(v)) return flat_length(v);
    Value names = names_of(joiner->rt, v);
    int64_t count = 0;
    for (int64_t i = 0; i < length_of(v); i++)
        if (is_null(names) || is_blank(string_at(names, i))) count += untagged_count(joiner, list_at(v, i));
    return count;
}

static void append_name(Joiner *joiner, Prefix *prefix, const char *name) {
    prefix->seen++;
    if (is_blank(prefix->text) || (is_blank(name) && prefix->count == 1)) {
        string_set(joiner->rt, joiner->result, joiner->next++, is_blank(name) ? prefix->text : name);
        return;
    }
    text_add(&joiner->name, prefix->text ?: "NA");
    if (is_blank(name)) {
        add_digits(&joiner->name, prefix->seen);
    } else {
        text_add_char(&joiner->name, '.');
        text_add(&joiner->name, name ?: "NA");
    }
    take_text(joiner->result, joiner->next++, &joiner->name);
}

static void append_names(Joiner *joiner, Value v, const char *tag, Prefix *outer) {
    Runtime *rt = joiner->rt;
    Scope scope = scope_open(rt);
    Prefix own = {0}, *prefix = is_blank(tag) ? outer : &own;
    if (prefix == &own) own = (Prefix){joined_name(rt, outer->text, tag), untagged_count(joiner, v), 0};
    Value names = is_vector(v) ? names_of(rt, v) : NIL;
    for (int64_t i = 0; i < flat_length(v); i++) {
        const char *name = is_null(names) ? "" : string_at(names, i);
        if (joiner->recursive && is_nested(v))
            append_names(joiner, list_at(v, i), name, prefix);
        else
            append_name(joiner, prefix, name);
    }
    outer->seen += own.seen;
    scope_close(rt, scope);
}

static Value join(Runtime *rt, const Value *values, int64_t count, Value tags, bool recursive, bool use_names) {
    Joiner joiner = {rt, recursive};
    Survey survey = {.named = !is_null(tags)};
    for (int64_t i = 0; i < count; i++) survey_value(&joiner, values[i], &survey);
    if (survey.type == T_NULL) return NIL;
    Value result = joiner.result = vector_new(rt, survey.type, survey.length);
    joiner.cells = as_vector(result)->data;
    for (int64_t i = 0; i < count; i++) append_cells(&joiner, values[i]);
    if (!use_names || !survey.named || survey.length == 0) return unbox_if_scalar(result);
    joiner = (Joiner){rt, recursive, vector_new(rt, T_STRING, survey.length), .name = text_new(rt)};
    for (int64_t i = 0; i < count; i++)
        append_names(&joiner, values[i], is_null(tags) ? "" : string_at(tags, i), &(Prefix){.text = ""});
    set_names(rt, result, joiner.result);
    return result;
}

static Value combine(Call *call) {
    Runtime *rt = call->rt;
    if (call->dot_count == 1 && !call->dot_names && is_number(call->dots[0]) && is_bare(call->dots[0]))
        return is_matrix(call->dots[0]) ? unbox_if_scalar(bare_copy(rt, call->dots[0])) : call->dots[0];
    Value deferred = call->dot_names ? UNBOUND : lazy_joining(rt, call->dots, call->dot_count);
    if (!is_unbound(deferred)) return deferred;
    // R overlooks the tag of a NULL, unless it stands first.
    bool tagged = false;
    for (int i = 0; call->dot_names && i < call->dot_count; i++)
        tagged |= call->dot_names[i] && (i == 0 || !is_null(call->dots[i]));
    Value tags = tagged ? dots_names(call) : NIL;
    return join(rt, call->dots, call->dot_count, tags, as_logical(rt, call->args[1]) == 1,
                as_logical(rt, call->args[2]) != 0);
}

// Adds the items of this class in v to `found`. Returns false where it holds anything else.
static bool collect_all(Runtime *rt, Value v, const char *class, bool recursive, Value found) {
    check_stack(rt);
    for (int64_t i = 0; i < length_of(v); i++) {
        Value item = list_at(v, i);
        if (has_class(item) && inherits(rt, item, class))
            list_push(rt, found, item);
        else if (!recursive || !is_nested(item) || !collect_all(rt, item, class, true, found))
            return false;
    }
    return true;
}

static Value unlist(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (!is_nested(x)) return x;
    bool recursive = flag_argument(call, 1), use_names = flag_argument(call, 2);
    Value result = join(rt, vector_cells(rt, x), length_of(x), names_of(rt, x), recursive, use_names);
    if (type_of(result) != T_INTEGER) return result;
    Value factors = vector_new(rt, T_LIST, 0);
    if (collect_all(rt, x, "factor", recursive, factors))
        return CALL_BASE(rt, ".joinFactors", factors, names_of(rt, result));
    return collect_all(rt, x, "raw", recursive, factors) ? CALL_BASE(rt, ".newRaw", result) : result;
}

static Value make_list(Call *call) { return dots_list(call); }

BUILTINS(combine) = {
    {"c", "..., recursive = FALSE, use.names = TRUE", combine, GENERIC | TINY_DOT_NAMES,
     "Joins its arguments into one vector, of the most general of their types.", "c(a = 1, b = 2:3, TRUE)",
     .tiny = tiny_combine},
    {"unlist", "x, recursive = TRUE, use.names = TRUE", unlist, GENERIC, "Flattens a list into one vector.",
     "unlist(list(a = 1, b = list(c = 2, d = 3:4)))"},
    {"list", "...", make_list, 0, "A list of its arguments.", "list(a = 1, \"b\")"},
    {0},
};
