// Calls and functions as code, with R's layout and with the parentheses that make it parse back to the same tree.
#include <string.h>

#include "grammar/deparser.h"
#include "runtime/attributes.h"
#include "runtime/function.h"
#include "runtime/runtime.h"

// From loosest to tightest, as in parser.y.
typedef enum Precedence {
    LOOSEST,
    BODY,
    EQUALS,
    ASSIGN,
    TILDE,
    OR,
    AND,
    NOT,
    COMPARE,
    SUM,
    PRODUCT,
    SPECIAL,
    RANGE,
    SIGN,
    POWER,
    POSTFIX,
    TIGHTEST,
} Precedence;

typedef struct Form Form;

// `next` is the precedence of the operator that will follow the call, which must not take a part of it for its operand.
typedef void (*FormWriter)(Deparser *out, Value call, const Form *form, Precedence next);

// A call that has a syntax of its own.
struct Form {
    const char *name;
    int fewest, most; // arguments
    FormWriter write;
    Precedence precedence;
    unsigned traits;
};

enum {
    SPACED = 1 << 0,
    BREAKS = 1 << 1, // a full line may end after the operator
    RIGHT_TO_LEFT = 1 << 2,
    OPEN_ENDED = 1 << 3, // it begins with its operator or keyword, and runs on as far to the right as it can
    ANY_COUNT = INT32_MAX,
};

static void emit_operand(Deparser *out, Value code, Precedence loosest, Precedence next);

static Value argument(Value call, int index) { return list_at(call, index + 1); }
static int64_t argument_count(Value call) { return length_of(call) - 1; }
static const char *callee_name(Value call) {
    return is_call(call) && length_of(call) > 0 && is_symbol(list_at(call, 0)) ? symbol_name(list_at(call, 0)) : "";
}
static bool is_block(Value code) { return strcmp(callee_name(code), "{") == 0; }

// ---- Arguments and ordinary calls

static void emit_items(Deparser *out, Value list, int64_t first, bool are_formals) {
    Value names = names_of(out->rt, list);
    bool broken = false;
    for (int64_t i = first; i < length_of(list) && out->lines_left; i++) {
        if (i > first) {
            emit_text(out, ", ");
            break_if_full(out, &broken);
        }
        const char *tag = is_null(names) ? NULL : string_at(names, i);
        if (tag && *tag) emit_name(out, tag, '"');
        if (tag && *tag && !(are_formals && is_missing(list_at(list, i)))) emit_text(out, " = ");
        emit_operand(out, list_at(list, i), ASSIGN, LOOSEST);
    }
    out->indent -= broken;
}

static bool is_primitive(const char *name) {
    static const char *const names[] = {"c",      "list",    "return",  "switch",     "invisible", "rep",
                                        "length", "sum",     "prod",    "min",        "max",       "abs",
                                        "sqrt",   "exp",     "log",     "round",      "any",       "all",
                                        "quote",  "on.exit", "seq_len", "as.numeric", "as.integer"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    return false;
}

static void emit_plain_call(Deparser *out, Value call) {
    bool primitive = is_primitive(callee_name(call));
    if (*callee_name(call))
        emit_name(out, callee_name(call), '`');
    else
        emit_operand(out, length_of(call) ? list_at(call, 0) : NIL, POSTFIX, POSTFIX);
    emit_text(out, "(");
    out->primitives += primitive;
    emit_items(out, call, 1, false);
    out->primitives -= primitive;
    emit_text(out, ")");
}

// ---- Operators

static void emit_prefix(Deparser *out, Value call, const Form *form, Precedence next) {
    emit_text(out, form->name);
    emit_operand(out, argument(call, 0), form->precedence, next);
}

static void emit_infix(Deparser *out, Value call, const Form *form, Precedence next) {
    bool from_right = form->traits & RIGHT_TO_LEFT, broken = false;
    const char *space = form->traits & SPACED ? " " : "";
    emit_operand(out, argument(call, 0), form->precedence + (from_right || form->precedence == COMPARE),
                 form->precedence);
    emit_text(out, space);
    emit_text(out, callee_name(call));
    emit_text(out, space);
    if (form->traits & BREAKS) break_if_full(out, &broken);
    emit_operand(out, argument(call, 1), form->precedence + !from_right, next);
    out->indent -= broken;
}

static void emit_member(Deparser *out, Value call, const Form *form, Precedence next) {
    Value member = argument(call, 1);
    if (is_symbol(member) || (is_string(member) && length_of(member) == 1))
        emit_infix(out, call, form, next);
    else
        emit_plain_call(out, call);
}

static void emit_index(Deparser *out, Value call, const Form *form, Precedence next) {
    (void)next;
    emit_operand(out, argument(call, 0), POSTFIX, POSTFIX);
    emit_text(out, form->name);
    out->primitives++;
    emit_items(out, call, 2, false);
    out->primitives--;
    emit_text(out, form->name[1] ? "]]" : "]");
}

// ---- Brackets and keywords

static void emit_group(Deparser *out, Value call, const Form *form, Precedence next) {
    (void)form, (void)next;
    emit_text(out, "(");
    emit_operand(out, argument(call, 0), LOOSEST, LOOSEST);
    emit_text(out, ")");
}

static void emit_block(Deparser *out, Value call, const Form *form, Precedence next) {
    (void)form, (void)next;
    emit_text(out, "{");
    out->braces++;
    out->indent++;
    end_code_line(out);
    for (int i = 0; i < argument_count(call) && out->lines_left; i++) {
        emit_code(out, argument(call, i));
        end_code_line(out);
    }
    out->indent--;
    emit_text(out, "}");
    out->braces--;
}

// The keyword, and the condition or the sequence where there is one.
static void emit_header(Deparser *out, Value call, const Form *form) {
    emit_text(out, form->name);
    emit_text(out, form->fewest == 1 ? " " : " (");
    if (form->fewest == 1) return;
    if (form->fewest == 3) {
        emit_code(out, argument(call, 0));
        emit_text(out, " in ");
    }
    emit_operand(out, argument(call, form->fewest - 2), ASSIGN, LOOSEST);
    emit_text(out, ") ");
}

static void emit_loop(Deparser *out, Value call, const Form *form, Precedence next) {
    emit_header(out, call, form);
    emit_operand(out, argument(call, form->fewest - 1), BODY, next);
}

static void emit_if(Deparser *out, Value call, const Form *form, Precedence next) {
    bool spread = out->braces && !out->primitives, has_else = argument_count(call) == 3;
    bool own_line = spread && !is_block(argument(call, 1));
    emit_header(out, call, form);
    if (own_line) end_code_line(out);
    out->indent += own_line;
    emit_operand(out, argument(call, 1), BODY, has_else ? BODY : next);
    out->indent -= own_line;
    if (!has_else) return;
    if (spread) end_code_line(out);
    emit_text(out, spread ? "else " : " else ");
    emit_operand(out, argument(call, 2), BODY, next);
}

static void emit_function(Deparser *out, Value call, const Form *form, Precedence next) {
    (void)form;
    if (!is_null(argument(call, 0)) && !is_list(argument(call, 0))) {
        emit_plain_call(out, call);
        return;
    }
    emit_text(out, "function(");
    emit_items(out, argument(call, 0), 0, true);
    emit_text(out, ") ");
    emit_operand(out, argument(call, 1), BODY, next);
}

static void emit_keyword(Deparser *out, Value call, const Form *form, Precedence next) {
    (void)call, (void)next;
    emit_text(out, form->name);
}

void emit_closure(Deparser *out, Value closure) {
    const Code *code = as_closure(closure)->code;
    unsigned style = out->style;
    out->style = (style & ~DEPARSE_QUOTE_EXPRESSIONS) | DEPARSE_BACKTICK;
    emit_text(out, "function (");
    emit_items(out, code->formals, 0, true);
    emit_text(out, ") ");
    end_code_line(out);
    emit_code(out, code->body);
    out->style = style;
}

// ---- Choosing the form

static const Form forms[] = {
    {"(", 1, 1, emit_group, TIGHTEST},
    {"{", 0, ANY_COUNT, emit_block, TIGHTEST},
    {"[", 1, ANY_COUNT, emit_index, POSTFIX},
    {"[[", 1, ANY_COUNT, emit_index, POSTFIX},
    {"$", 2, 2, emit_member, POSTFIX},
    {"@", 2, 2, emit_member, POSTFIX},
    {"::", 2, 2, emit_member, TIGHTEST},
    {":::", 2, 2, emit_member, TIGHTEST},
    {"if", 2, 3, emit_if, BODY, OPEN_ENDED},
    {"for", 3, 3, emit_loop, BODY, OPEN_ENDED},
    {"while", 2, 2, emit_loop, BODY, OPEN_ENDED},
    {"repeat", 1, 1, emit_loop, BODY, OPEN_ENDED},
    {"function", 2, 3, emit_function, BODY, OPEN_ENDED},
    {"break", 0, 0, emit_keyword, TIGHTEST},
    {"next", 0, 0, emit_keyword, TIGHTEST},
    {"~", 1, 1, emit_prefix, TILDE, OPEN_ENDED},
    {"!", 1, 1, emit_prefix, NOT, OPEN_ENDED},
    {"-", 1, 1, emit_prefix, SIGN, OPEN_ENDED},
    {"+", 1, 1, emit_prefix, SIGN, OPEN_ENDED},
    {"=", 2, 2, emit_infix, EQUALS, SPACED | RIGHT_TO_LEFT},
    {"<-", 2, 2, emit_infix, ASSIGN, SPACED | RIGHT_TO_LEFT},
    {"<<-", 2, 2, emit_infix, ASSIGN, SPACED | RIGHT_TO_LEFT},
    {"~", 2, 2, emit_infix, TILDE, SPACED | BREAKS},
    {"|", 2, 2, emit_infix, OR, SPACED | BREAKS},
    {"||", 2, 2, emit_infix, OR, SPACED | BREAKS},
    {"&", 2, 2, emit_infix, AND, SPACED | BREAKS},
    {"&&", 2, 2, emit_infix, AND, SPACED | BREAKS},
    {"==", 2, 2, emit_infix, COMPARE, SPACED | BREAKS},
    {"!=", 2, 2, emit_infix, COMPARE, SPACED | BREAKS},
    {"<", 2, 2, emit_infix, COMPARE, SPACED | BREAKS},
    {"<=", 2, 2, emit_infix, COMPARE, SPACED | BREAKS},
    {">", 2, 2, emit_infix, COMPARE, SPACED | BREAKS},
    {">=", 2, 2, emit_infix, COMPARE, SPACED | BREAKS},
    {"+", 2, 2, emit_infix, SUM, SPACED | BREAKS},
    {"-", 2, 2, emit_infix, SUM, SPACED | BREAKS},
    {"*", 2, 2, emit_infix, PRODUCT, SPACED | BREAKS},
    {"/", 2, 2, emit_infix, PRODUCT},
    {"%%", 2, 2, emit_infix, SPECIAL},
    {"%/%", 2, 2, emit_infix, SPECIAL},
    {":", 2, 2, emit_infix, RANGE},
    {"^", 2, 2, emit_infix, POWER, RIGHT_TO_LEFT},
};

// NULL where the code is no call, or an ordinary one.
static const Form *form_of(const Deparser *out, Value code) {
    static const Form special = {"%op%", 2, 2, emit_infix, SPECIAL, SPACED | BREAKS};
    const char *name = callee_name(code);
    if (!*name) return NULL;
    int64_t count = argument_count(code);
    for (const Form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (count >= form->fewest && count <= form->most && strcmp(name, form->name) == 0) return form;
    bool is_special = name[0] == '%' && strchr(name + 1, '%') == name + strlen(name) - 1;
    return is_special && count == 2 && is_null(names_of(out->rt, code)) ? &special : NULL;
}

// A constant that was put into a tree may be written with an operator.
static Precedence constant_precedence(Runtime *rt, Value v) {
    if (type_of(v) == T_CLOSURE) return ASSIGN;
    if (!is_atomic(v) || has_attributes(v)) return TIGHTEST;
    if (length_of(v) != 1) return is_written_as_range(rt, v) ? RANGE : TIGHTEST;
    if (type_of(v) == T_COMPLEX) return SUM;
    return is_number(v) && reals(rt, v)[0] < 0 ? SIGN : TIGHTEST;
}

// An `if` with no `else` would take the one that follows.
static bool takes_else(Value call, const Form *form) { return form->write == emit_if && argument_count(call) == 2; }

static bool needs_parentheses(const Deparser *out, Value code, const Form *form, Precedence loosest, Precedence next) {
    if (form && form->traits & OPEN_ENDED) return form->precedence < next || (next == BODY && takes_else(code, form));
    if (form) return form->precedence < loosest;
    Precedence own = constant_precedence(out->rt, code);
    return own != TIGHTEST && own < (own == SIGN ? next : loosest);
}

// `loosest` is the lowest precedence that can stand here without parentheses.
static void emit_operand(Deparser *out, Value code, Precedence loosest, Precedence next) {
    check_stack(out->rt);
    const Form *form = form_of(out, code);
    bool wrapped = needs_parentheses(out, code, form, loosest, next);
    if (wrapped) emit_text(out, "(");
    if (form)
        form->write(out, code, form, wrapped ? LOOSEST : next);
    else if (is_call(code))
        emit_plain_call(out, code);
    else if (type_of(code) == T_SYMBOL)
        emit_name(out, symbol_name(code), '\0');
    else
        emit_value(out, code);
    if (wrapped) emit_text(out, ")");
}

void emit_code(Deparser *out, Value code) { emit_operand(out, code, LOOSEST, LOOSEST); }
