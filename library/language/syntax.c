// The syntax as functions. The compiler handles these in line; the rows give them names, and serve the rare call
// that reaches one as a value, as in sapply(x, `(`) or do.call("switch", cases).
#include <string.h>

#include "frontend/interpreter/interpreter.h"

enum { TAKES_VALUES, TAKES_CODE };

// Promises stand in the rebuilt call as they are, so each is still evaluated where it was written.
static Value rebuild_and_run(Call *call) {
    Runtime *rt = call->rt;
    Arguments arguments = call->invocation->arguments;
    Value form = call_new(rt, arguments.count + 1), tags = vector_new(rt, T_STRING, arguments.count + 1);
    list_set(rt, form, 0, symbol_value(rt, call->row->name));
    for (int i = 0; i < arguments.count; i++) {
        Value argument = arguments.values[i];
        if (call->row->variant == TAKES_CODE) {
            argument = promise_expression(argument);
        } else if (is_call(argument) || is_symbol(argument)) {
            argument = promise_forced(rt, code_new(rt, UNBOUND, argument), argument);
        }
        list_set(rt, form, i + 1, argument);
        if (arguments.names && arguments.names[i]) string_set(rt, tags, i + 1, arguments.names[i]->name);
    }
    if (arguments.names) attr_set(rt, form, SYM(rt, names), tags);
    Code *code = code_new(rt, UNBOUND, form);
    compile_as_syntax(rt, code, call->env);
    return run_code(rt, code, call->env);
}

static Value formula(Call *call) {
    Runtime *rt = call->rt;
    if (has_class(call->expression)) return call->expression;
    Value result = call_new(rt, call->dot_count + 1);
    list_set(rt, result, 0, symbol_value(rt, "~"));
    for (int i = 0; i < call->dot_count; i++) list_set(rt, result, i + 1, promise_expression(call->dots[i]));
    set_class(rt, result, "formula");
    attr_set(rt, result, intern(rt, ".Environment"), object_value(call->env));
    return result;
}

static Value invisible(Call *call) { return call->args[0]; }

#define FORM(name, variant, help, example)                                                                             \
    { name, "...", rebuild_and_run, LAZY | SETS_VISIBLE, help, example, variant }

BUILTINS(syntax_forms) = {
    FORM("{", TAKES_VALUES, "Evaluates expressions in turn, and gives the last one's value.", "{ x <- 2; x + 1 }"),
    FORM("(", TAKES_VALUES, "Groups an expression, and makes its value visible.", "(x <- 2)"),
    FORM("if", TAKES_VALUES, "Evaluates one of two expressions.", "if (1 < 2) \"yes\" else \"no\""),
    FORM("&&", TAKES_VALUES, "And, of single values. The right one is evaluated only where it matters.",
         "FALSE && stop()"),
    FORM("||", TAKES_VALUES, "Or, of single values. The right one is evaluated only where it matters.",
         "TRUE || stop()"),
    FORM("switch", TAKES_VALUES, "Evaluates the case that a name or a number picks. An empty case falls through.",
         "switch(\"b\", a = , b = \"early\", \"late\")"),
    FORM("return", TAKES_VALUES, "Leaves a function with a value.", "(function() { return(1); 2 })()"),
    FORM("<-", TAKES_CODE, "Assigns to a variable, or to a part of one.", "x <- 1:3; x[2] <- 9L; x"),
    FORM("=", TAKES_CODE, "Assigns, as <- does.", "x = 2; x"),
    FORM("<<-", TAKES_CODE, "Assigns in the nearest enclosing environment that has the variable, or else globally.",
         "n <- 0; (function() n <<- n + 1)(); n"),
    FORM("for", TAKES_CODE, "Evaluates its body for each item of a vector.", "for (i in 1:2) print(i)"),
    FORM("while", TAKES_CODE, "Evaluates its body for as long as a condition holds.",
         "i <- 1; while (i < 9) i <- 2 * i; i"),
    FORM("repeat", TAKES_CODE, "Evaluates its body until a break.", "i <- 0; repeat if ((i <- i + 1) > 2) break; i"),
    FORM("break", TAKES_CODE, "Leaves the innermost loop.", "for (i in 1:5) if (i == 2) break; i"),
    FORM("next", TAKES_CODE, "Goes on to the next step of the innermost loop.",
         "for (i in 1:3) { if (i == 2) next; print(i) }"),
    FORM("function", TAKES_CODE, "Makes a function.", "(function(x, by = 2) x * by)(4)"),
    FORM("quote", TAKES_CODE, "Gives its argument as code, unevaluated.", "quote(x + 1)"),
    {"~", "...", formula, LAZY, "Makes a formula.", "all.vars(y ~ a + b)"},
    {"invisible", "x = NULL", invisible, INVISIBLE, "Gives a value that does not print at top level.", "invisible(1)"},
    {0},
};
