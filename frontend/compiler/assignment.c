// Compiling assignments. For f(g(x, i), j) <- v the code evaluates v and the indices, fetches x and g(x, i), and then
// calls `f<-` and `g<-` in turn. Each fetched part carries a flag that says whether it may change in place: that holds
// where nothing refers to it but its register and a holder that may change in place itself.
#include "frontend/compiler/compiler.h"

typedef struct Assignment {
    Value name;
    bool outer;
    Value value_expression;
} Assignment;

// One step from the variable toward the part that is replaced.
typedef struct Level {
    Draft getter, setter;
    int32_t reg; // of the holder; its flag follows it
} Level;

static void store_variable(Compiler *c, const Assignment *assignment, int32_t reg, bool keep) {
    int32_t variable = assignment->outer ? NO_REGISTER : variable_register(c, assignment->name);
    if (variable == NO_REGISTER) {
        emit(c, assignment->outer ? OP_SET_OUTER : OP_SET, 0, reg, keep, add_constant(c, assignment->name));
    } else {
        emit(c, OP_MOVE, variable, reg, keep ? MOVE_KEEPS : 0, 0);
    }
}

static void assign_whole(Compiler *c, const Assignment *assignment, int32_t target) {
    int32_t variable = assignment->outer ? NO_REGISTER : variable_register(c, assignment->name);
    if (variable != NO_REGISTER) {
        compile_into(c, assignment->value_expression, variable);
        deliver(c, variable, target, VISIBILITY_OFF);
        return;
    }
    int32_t value = compile_operand(c, assignment->value_expression);
    store_variable(c, assignment, value, target != DISCARD);
    if (target != DISCARD) deliver(c, value, target, VISIBILITY_OFF);
}

// base::names(x) <- v is names(x) <- v.
static Value setter_name(Compiler *c, Value part) {
    Value function = list_at(part, 0);
    if (is_call_of(function, "::") && length_of(function) == 3) function = list_at(function, 2);
    if (!is_symbol(function)) raise_error(c->rt, "invalid function in complex assignment");
    return symbol_value(c->rt, scratch_printf(c->rt, "%s<-", symbol_name(function)));
}

static void emit_setter(Compiler *c, Level *level, Input holder, Input value) {
    Draft *setter = &level->setter;
    setter->operands[0] = holder;
    setter->operands[setter->count] = value;
    setter->names[setter->count++] = SYM(c->rt, value);
    setter->replaces = true;
    setter->may_change = level->reg < c->program.variable_count ? NO_REGISTER : level->reg + 1;
    emit_call(c, setter, level->reg);
}

// levels[0] is the outermost call, whose setter takes the value, and the last level's holder is the variable.
static void fetch_parts(Compiler *c, const Assignment *assignment, Level *levels, int depth) {
    Level *root = &levels[depth - 1];
    root->reg = assignment->outer || depth > 1 ? NO_REGISTER : variable_register(c, assignment->name);
    if (root->reg != NO_REGISTER) return;
    root->reg = new_temporaries(c, 2);
    emit(c, OP_GET_TARGET, root->reg, variable_register(c, assignment->name), assignment->outer,
         add_constant(c, assignment->name));
    for (int i = depth - 1; i > 0; i--) {
        Draft *getter = &levels[i].getter;
        getter->operands[0] = register_operand(c, levels[i].reg, symbol_value(c->rt, "*tmp*"));
        getter->operands[0].last_use = false;
        getter->fetches = true;
        emit_call(c, getter, levels[i - 1].reg = new_temporaries(c, 2));
    }
}

static bool has_computed_index(Value part) {
    for (; is_call(part) && length_of(part) > 1; part = list_at(part, 1))
        for (int64_t i = 2; i < length_of(part); i++)
            if (is_call(list_at(part, i))) return true;
    return false;
}

// Variables are read when the setter runs, but R takes the value and then the target before any index.
static int32_t compile_value(Compiler *c, const Assignment *assignment, Value part, int32_t target) {
    int32_t value = compile_operand(c, assignment->value_expression);
    bool calls_follow = has_computed_index(part);
    bool may_change = calls_follow && ((c->volatiles & variable_bit(value)) || has_assignment(c->rt, part));
    if (value < c->program.variable_count && (target != DISCARD || may_change))
        value = instruction_at(c, emit(c, OP_MOVE, new_temporaries(c, 1), value, 0, 0))->a;
    force_parameter(c, value);
    if (calls_follow && !assignment->outer) force_parameter(c, variable_register(c, assignment->name));
    return value;
}

static void assign_part(Compiler *c, const Assignment *assignment, Value call, int depth, int32_t target) {
    Value part = list_at(call, 1), holder = symbol_value(c->rt, "*tmp*");
    int32_t value = compile_value(c, assignment, part, target);
    Level *levels = SCRATCH(c->rt, Level, depth);
    for (int i = 0; i < depth; i++, part = list_at(part, 1)) {
        if (i > 0) levels[i].getter = draft_call(c, part, list_at(part, 0), 2);
        levels[i].setter = draft_call(c, part, setter_name(c, part), 2);
        levels[i].setter.call = call;
    }
    fetch_parts(c, assignment, levels, depth);
    Input replacement = register_operand(c, value, assignment->value_expression);
    replacement.last_use &= target == DISCARD;
    for (int i = 0; i < depth; i++) {
        emit_setter(c, &levels[i], register_operand(c, levels[i].reg, holder), replacement);
        replacement = register_operand(c, levels[i].reg, holder);
    }
    int32_t whole = levels[depth - 1].reg;
    if (whole >= c->program.variable_count) store_variable(c, assignment, whole, false);
    if (target != DISCARD) deliver(c, value, target, VISIBILITY_OFF);
}

void compile_assignment(Compiler *c, Value call, bool outer, int32_t target) {
    Assignment assignment = {list_at(call, 1), outer, list_at(call, 2)};
    int depth = 0;
    for (; is_call(assignment.name) && length_of(assignment.name) > 1; depth++)
        assignment.name = list_at(assignment.name, 1);
    if (is_string(assignment.name) && length_of(assignment.name) == 1 && string_at(assignment.name, 0))
        assignment.name = symbol_value(c->rt, string_at(assignment.name, 0));
    if (!is_symbol(assignment.name))
        raise_error(c->rt, depth ? "target of assignment expands to non-language object"
                                 : "invalid (do_set) left-hand side to assignment");
    if (depth == 0) {
        assign_whole(c, &assignment, target);
    } else {
        assign_part(c, &assignment, call, depth, target);
    }
}
