// What decides a branch, for any value: the tests of if, while, && and ||, and the choice of a switch.
#include <string.h>

#include "frontend/interpreter/interpreter.h"

int32_t quick_case(const Program *program, const Instruction *pc, Value selector) {
    const Site *site = &program->sites[pc->site];
    const Input *cases = program->operands + site->first;
    if (is_unboxed(selector)) {
        double number = unboxed_number(selector);
        if (!(number >= 1 && number < site->count + 1)) return pc->d;
        return is_missing(cases[(int)number - 1].expression) ? 0 : cases[(int)number - 1].reg;
    }
    if (!is_string(selector) || length_of(selector) != 1) return 0;
    const char *choice = string_at(selector, 0) ? string_at(selector, 0) : "NA";
    int32_t otherwise = pc->d;
    for (int32_t i = 0; i < site->count; i++) {
        const Symbol *name = program->names[site->first + i];
        if (name && !strcmp(name->name, choice)) return cases[i].reg;
        if (!name && otherwise == pc->d) otherwise = cases[i].reg;
    }
    return otherwise;
}

int32_t choose_case(Runtime *rt, Activation *activation, Value selector) {
    if (!is_vector(selector) || length_of(selector) != 1) raise_error(rt, "EXPR must be a length 1 vector");
    if (!is_string(selector)) selector = integer_value(as_integer(rt, selector));
    int32_t jump = quick_case(activation->code->program, activation->pc, selector);
    if (jump == 0) raise_error(rt, "empty alternative in numeric switch");
    return jump;
}

bool condition_holds(Runtime *rt, Value condition) {
    if (length_of(condition) == 0) raise_error(rt, "argument is of length zero");
    if (length_of(condition) > 1) raise_error(rt, "the condition has length > 1");
    int32_t truth = as_logical(rt, condition);
    if (truth != NA_INT) return truth;
    raise_error(rt, type_of(condition) == T_LOGICAL ? "missing value where TRUE/FALSE needed"
                                                    : "argument is not interpretable as logical");
}

int32_t logic_operand(Runtime *rt, Value operand, const char *place, bool is_or) {
    if (!is_type_in(operand, T_LOGICAL, T_COMPLEX) && !(is_string(operand) && as_logical(rt, operand) != NA_INT))
        raise_error(rt, "invalid '%s' type in 'x %s y'", place, is_or ? "||" : "&&");
    if (length_of(operand) > 1)
        raise_warning(rt, "'length(x) = %lld > 1' in coercion to 'logical(1)'", (long long)length_of(operand));
    return as_logical(rt, operand);
}
