// The grammar's actions: they build calls, and refuse what the grammar is too coarse to refuse.
#include <string.h>

#include "grammar/parse_state.h"
#include "runtime/attributes.h"
#include "runtime/scope.h"

// ---- The stack of items

int push_item(Parser *parser, Syntax item) {
    if (parser->item_count == parser->item_capacity) {
        parser->item_capacity = 2 * parser->item_capacity + 32;
        Item *items = SCRATCH(parser->rt, Item, parser->item_capacity);
        if (parser->item_count) memcpy(items, parser->items, parser->item_count * sizeof *items);
        parser->items = items;
    }
    parser->items[parser->item_count] = (Item){item, NULL};
    return parser->item_count++;
}

static Symbol *as_name(Parser *parser, Syntax name) {
    if (is_symbol(name.value)) return as_symbol(name.value);
    const char *text = is_null(name.value) ? "NULL" : string_at(name.value, 0);
    if (*text) return intern(parser->rt, text);
    parser_fail(parser, name, "attempt to use zero-length variable name");
    return SYM(parser->rt, value);
}

Syntax refuse_assignment(Parser *parser, Syntax expression) {
    if (!expression.is_assignment) return expression;
    Position op = call_position(expression.value);
    parser_fail(parser, (Syntax){.line = op.line, .column = op.column}, "unexpected '='");
    return expression;
}

int push_argument(Parser *parser, const Syntax *tag, const Syntax *argument) {
    int index = push_item(parser, argument ? refuse_assignment(parser, *argument) : (Syntax){MISSING});
    if (tag) parser->items[index].tag = as_name(parser, *tag);
    return index;
}

int push_formal(Parser *parser, int list, Syntax name, const Syntax *fallback) {
    for (int i = list; i < parser->item_count; i++)
        if (parser->items[i].tag == as_symbol(name.value))
            parser_fail(parser, name, "repeated formal argument '%s'", symbol_name(name.value));
    return push_argument(parser, &name, fallback);
}

void push_statement(Parser *parser, Syntax statement) {
    if (statement.placeholders) parser_fail(parser, statement, "invalid use of pipe placeholder");
    push_item(parser, statement);
}

// ---- Calls

static void set_child(Parser *parser, Syntax *parent, int index, Syntax child) {
    list_set(parser->rt, parent->value, index, child.value);
    parent->placeholders += child.placeholders;
    if (child.depth >= parent->depth) parent->depth = child.depth + 1;
    if (parent->depth > PARSE_DEPTH_LIMIT) reject_depth(parser);
}

static Syntax begin_call(Parser *parser, Syntax function, int argument_count) {
    Syntax call = {call_new(parser->rt, argument_count + 1), function.line, function.column};
    call_set_position(parser->rt, call.value, (Position){parser->source, function.line, function.column});
    set_child(parser, &call, 0, function);
    return call;
}

// Moves a list from the stack into the last places of `parent`, and its tags into the names.
static Syntax take_items(Parser *parser, Syntax parent, int list) {
    Value names = NIL;
    int length = (int)length_of(parent.value), offset = length - parser->item_count;
    for (int i = list; i < parser->item_count; i++) {
        const Item *item = &parser->items[i];
        set_child(parser, &parent, offset + i, item->syntax);
        if (!item->tag) continue;
        if (is_null(names)) names = vector_new(parser->rt, T_STRING, length);
        string_set(parser->rt, names, offset + i, item->tag->name);
    }
    if (!is_null(names)) attr_set(parser->rt, parent.value, SYM(parser->rt, names), names);
    parser->item_count = list;
    return parent;
}

static Syntax starting_at(Syntax first, Syntax whole) {
    whole.line = first.line;
    whole.column = first.column;
    return whole;
}

Syntax operator_call(Parser *parser, Syntax op, const Syntax *operands, int count) {
    Syntax call = begin_call(parser, op, count);
    for (int i = 0; i < count; i++) set_child(parser, &call, i + 1, operands[i]);
    return call;
}

Syntax binary_call(Parser *parser, Syntax left, Syntax op, Syntax right) {
    return starting_at(left, operator_call(parser, op, (Syntax[]){left, right}, 2));
}

Syntax block_call(Parser *parser, Syntax brace, int statements) {
    return take_items(parser, begin_call(parser, brace, parser->item_count - statements), statements);
}

Syntax function_call(Parser *parser, Syntax function, int arguments) {
    // f() has no arguments, while x[] has an empty one.
    const Item *first = &parser->items[arguments];
    if (parser->item_count == arguments + 1 && is_missing(first->syntax.value) && !first->tag) parser->item_count--;
    if (is_string(function.value) && string_at(function.value, 0))
        function.value = object_value(as_name(parser, function));
    return take_items(parser, begin_call(parser, function, parser->item_count - arguments), arguments);
}

Syntax index_call(Parser *parser, Syntax object, Syntax op, int arguments) {
    Syntax call = begin_call(parser, op, parser->item_count - arguments + 1);
    set_child(parser, &call, 1, object);
    return starting_at(object, take_items(parser, call, arguments));
}

Syntax function_definition(Parser *parser, Syntax keyword, int formals, Syntax body) {
    int count = parser->item_count - formals;
    Syntax list = take_items(parser, (Syntax){count ? vector_new(parser->rt, T_LIST, count) : NIL}, formals);
    return operator_call(parser, keyword, (Syntax[]){list, body}, 2);
}

// ---- Pipes

static bool accepts_pipe(Parser *parser, Syntax op, Value call) {
    static const char *const syntax[] = {
        "function", "if", "for", "while", "repeat", "break", "next", "return", "(", "{",  "[",   "[[",  "$",  "@",
        "+",        "-",  "*",   "/",     "^",      "%%",    "%/%",  "%*%",    ":", "::", ":::", "<",   "<=", ">",
        ">=",       "==", "!=",  "&",     "&&",     "|",     "||",   "!",      "~", "?",  "<-",  "<<-", "="};
    if (!is_call(call)) {
        parser_fail(parser, op, "The pipe operator requires a function call as RHS");
        return false;
    }
    const char *name = is_symbol(list_at(call, 0)) ? symbol_name(list_at(call, 0)) : "";
    for (size_t i = 0; i < COUNT_OF(syntax); i++)
        if (strcmp(name, syntax[i]) == 0)
            parser_fail(parser, op, "function '%s' not supported in RHS call of a pipe", name);
    return !parser->error[0];
}

static Symbol *tag_at(Parser *parser, Value call, int index) {
    Value names = names_of(parser->rt, call);
    return is_null(names) || !*string_at(names, index) ? NULL : intern(parser->rt, string_at(names, index));
}

static Syntax fill_placeholder(Parser *parser, Syntax input, Syntax call) {
    Value placeholder = symbol_value(parser->rt, "_");
    if (call.placeholders > 1) parser_fail(parser, call, "pipe placeholder may only appear once");
    for (int i = 1; i < length_of(call.value); i++) {
        if (!same_value(list_at(call.value, i), placeholder)) continue;
        if (!tag_at(parser, call.value, i))
            parser_fail(parser, call, "pipe placeholder can only be used as a named argument");
        call.placeholders = 0;
        set_child(parser, &call, i, input);
        break;
    }
    return call;
}

static Syntax prepend_argument(Parser *parser, Syntax input, Syntax call) {
    int arguments = push_item(parser, input);
    for (int i = 1; i < length_of(call.value); i++) {
        int index = push_item(parser, (Syntax){list_at(call.value, i), .depth = call.depth - 1});
        parser->items[index].tag = tag_at(parser, call.value, i);
    }
    return function_call(parser, (Syntax){list_at(call.value, 0), call.line, call.column, call.depth - 1}, arguments);
}

Syntax pipe_call(Parser *parser, Syntax input, Syntax op, Syntax call) {
    if (!accepts_pipe(parser, op, call.value)) return input;
    return starting_at(input, (call.placeholders ? fill_placeholder : prepend_argument)(parser, input, call));
}
