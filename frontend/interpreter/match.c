// Matching arguments to formals, for closures and builtins alike.
#include <string.h>

#include "frontend/interpreter/interpreter.h"
#include "grammar/deparse.h"

enum { UNPLACED = -2 };

static Match match_exactly(Value formals, int formal_count, int dots_index, Arguments arguments, int32_t *places,
                           bool *taken) {
    for (int i = 0; i < arguments.count; i++) {
        for (int f = 0; arguments.names[i] && f < formal_count; f++) {
            if (as_symbol(list_at(formals, f)) != arguments.names[i] || f == dots_index) continue;
            if (taken[f]) return (Match){MATCH_REPEATED, i};
            taken[places[i] = f] = true;
        }
    }
    return (Match){MATCH_OK};
}

// Only the formals before `...` match by a part of their name.
static Match match_partly(Value formals, int leading, Arguments arguments, int32_t *places, const bool *taken) {
    for (int i = 0; i < arguments.count; i++) {
        if (places[i] != UNPLACED || !arguments.names[i]) continue;
        const char *name = arguments.names[i]->name;
        for (int f = 0; f < leading; f++) {
            if (taken[f] || strncmp(symbol_name(list_at(formals, f)), name, strlen(name)) != 0) continue;
            if (places[i] != UNPLACED) return (Match){MATCH_AMBIGUOUS, i};
            for (int earlier = 0; earlier < i; earlier++)
                if (places[earlier] == f) return (Match){MATCH_REPEATED, i};
            places[i] = f;
        }
    }
    return (Match){MATCH_OK};
}

Match match_leading(Value formals, int formal_count, int dots_index, Arguments arguments, int32_t *places) {
    int leading = dots_index >= 0 ? dots_index : formal_count;
    bool taken[formal_count + 1];
    memset(taken, 0, sizeof taken);
    for (int i = 0; i < arguments.count; i++) places[i] = UNPLACED;
    if (arguments.names) {
        Match match = match_exactly(formals, formal_count, dots_index, arguments, places, taken);
        if (match.problem == MATCH_OK) match = match_partly(formals, leading, arguments, places, taken);
        if (match.problem != MATCH_OK) return match;
        for (int i = 0; i < arguments.count; i++)
            if (places[i] >= 0) taken[places[i]] = true;
    }
    for (int i = 0, next = 0; i < arguments.count; i++) {
        if (places[i] != UNPLACED) continue;
        while (next < leading && taken[next]) next++;
        bool by_position = next < leading && !(arguments.names && arguments.names[i]);
        if (!by_position && dots_index < 0) return (Match){MATCH_UNUSED, i};
        places[i] = by_position ? next++ : PLACE_IN_DOTS;
    }
    return (Match){MATCH_OK};
}

Match match_arguments(Value formals, int dots_index, Arguments arguments, int32_t *places) {
    return match_leading(formals, (int)length_of(formals), dots_index, arguments, places);
}

Arguments list_arguments(Runtime *rt, Value list) {
    Value tags = names_of(rt, list);
    Symbol **names = is_null(tags) ? NULL : scratch_zeros(rt, length_of(list), sizeof(Symbol *));
    for (int64_t i = 0; i < length_of(tags); i++)
        if (string_at(tags, i) && *string_at(tags, i)) names[i] = intern(rt, string_at(tags, i));
    return (Arguments){vector_cells(rt, list), names, (int)length_of(list)};
}

Value argument_expression(const Invocation *invocation, int index) {
    Value argument = invocation->arguments.values[index];
    return invocation->operands && !is_promise(argument) ? invocation->operands[index].expression
                                                         : promise_expression(argument);
}

void raise_mismatch(Runtime *rt, const Invocation *invocation, Match match) {
    const Symbol *name = invocation->arguments.names ? invocation->arguments.names[match.argument] : NULL;
    const char *message;
    if (match.problem == MATCH_AMBIGUOUS) {
        message = scratch_printf(rt, "argument %d matches multiple formal arguments", match.argument + 1);
    } else if (match.problem == MATCH_REPEATED && name) {
        message = scratch_printf(rt, "formal argument \"%s\" matched by multiple actual arguments", name->name);
    } else {
        Value written = deparse_with(rt, argument_expression(invocation, match.argument), 60, 0, 1);
        message = scratch_printf(rt, "unused argument (%s%s%s)", name ? name->name : "", name ? " = " : "",
                                 string_at(written, 0));
    }
    Value call = is_null(invocation->expression) ? current_call(rt) : invocation->expression;
    signal_error(rt, condition_new(rt, message, call, "error"));
}
