// The dispatch loop. Each instruction handles unboxed scalars in line, and leaves the rest to a function.
// These passes would merge the instructions' jumps into one, which the processor predicts badly.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-gcse", "no-crossjumping", "no-tree-pre", "no-tree-tail-merge")
#endif

#include "frontend/interpreter/quick.h"
#include "frontend/native/native.h"
#include "runtime/buffers/profile.h"

ALWAYS_INLINE void set_register(Runtime *rt, Value *place, Value counted) {
    Value old = *place;
    *place = counted;
    if (UNLIKELY(is_object(old))) release(rt, old);
}

ALWAYS_INLINE Value constant_at(const Activation *activation, int32_t index) {
    return list_at(activation->code->constants, index);
}
ALWAYS_INLINE bool is_plain_value(Value v) { return is_unboxed(v) || (is_object(v) && !is_promise(v)); }

// The register's value, in the current scope.
static Value operand(Runtime *rt, Activation *activation, int32_t reg) {
    return scope_adopt(rt, take_register(rt, activation, reg, 0));
}

// The binding in the code's own environment, where that is quick to find. `hint` is the register it was last in.
ALWAYS_INLINE Value *own_place(Env *env, Symbol *name, int32_t hint) {
    if (env->kind == ENV_GLOBAL) return &name->global;
    bool is_there = is_object(env->layout) && hint < as_vector(env->layout)->length &&
                    as_symbol(list_at(env->layout, hint)) == name;
    return is_there ? &env->registers[hint] : NULL;
}

// A new variable may hide another, and an environment may be sealed: both are env_set()'s to handle.
ALWAYS_INLINE Value *assignable_place(Env *env, Symbol *name, int32_t hint) {
    Value *place = own_place(env, name, hint);
    return place && !is_unbound(*place) && !env->seal ? place : NULL;
}

static void update_hint(Runtime *rt, Env *env, Symbol *name, int32_t *hint) {
    const Value *place = env->kind == ENV_PLAIN ? env_place(rt, env, name) : NULL;
    if (place && place >= env->registers && place < env->registers + env->register_count)
        *hint = (int32_t)(place - env->registers);
}

ALWAYS_INLINE Value quick_get(Env *env, Symbol *name, int32_t hint) {
    for (uint64_t bit = symbol_bit(name); !(env->filter & bit);) env = env->parent;
    const Value *place = own_place(env, name, hint);
    Value v = place ? *place : UNBOUND;
    return is_promise(v) ? as_promise(v)->value : v;
}

static Value slow_get(Runtime *rt, Activation *activation, Instruction *pc) {
    Symbol *name = pc->name;
    Env *env = activation->env;
    while (!(env->filter & symbol_bit(name))) env = env->parent;
    update_hint(rt, env, name, &pc->b);
    Scope scope = scope_open(rt);
    Value value = retain(get_variable(rt, activation->env, name, pc->c & MOVE_ALLOWS_MISSING));
    scope_close(rt, scope);
    return value;
}

static void slow_set(Runtime *rt, Activation *activation, Instruction *pc) {
    Symbol *name = pc->name;
    Scope scope = scope_open(rt);
    Value value = scope_adopt(rt, take_register(rt, activation, pc->b, pc->c ? MOVE_KEEPS : 0));
    env_set(rt, pc->op == OP_SET ? activation->env : outer_owner(rt, activation->env, name), name, value);
    update_hint(rt, activation->env, name, &pc->a);
    scope_close(rt, scope);
}

static void get_target(Runtime *rt, Activation *activation, const Instruction *pc) {
    Symbol *name = pc->name;
    Env *env = pc->c ? outer_owner(rt, activation->env, name) : activation->env;
    if (env->seal) rt->hooks.check_seal(rt, env, name);
    Value *registers = activation->frame->registers, held = env_get_here(rt, env, name);
    Scope scope = scope_open(rt);
    bool is_held = is_plain_value(held) && env->kind != ENV_BASE;
    set_register(rt, &registers[pc->a], retain(is_held ? held : get_variable(rt, env, name, false)));
    set_register(rt, &registers[pc->a + 1], logical_value(is_held));
    scope_close(rt, scope);
}

// A class matters only where it has a method.
static Value *item_place(Runtime *rt, const Site *site, Value holder, Value index) {
    Value *place = quick_item(rt, holder, index);
    if (!place || !has_class(holder)) return place;
    Scope scope = scope_open(rt);
    bool has_method = !is_unbound(find_method(rt, site->callee->name, holder));
    scope_close(rt, scope);
    return has_method ? NULL : quick_item(rt, holder, index);
}

static void begin_loop(Runtime *rt, Value *state) {
    Value sequence = state[LOOP_SEQUENCE];
    if (!is_null(sequence) && !is_atomic(sequence) && !is_list_like(sequence))
        raise_error(rt, "invalid for() loop sequence");
    if (inherits(rt, sequence, "factor")) {
        Scope scope = scope_open(rt);
        set_register(rt, &state[LOOP_SEQUENCE], retain(CALL_BASE(rt, "as.character", sequence)));
        scope_close(rt, scope);
    }
    if (length_of(sequence) > INT32_MAX) raise_error(rt, "a loop may have at most 2147483647 steps");
    set_register(rt, &state[LOOP_CURRENT], integer_value(0));
    set_register(rt, &state[LOOP_LAST], integer_value((int32_t)length_of(state[LOOP_SEQUENCE])));
}

static Value next_item(Runtime *rt, Value sequence, int32_t index) {
    Scope scope = scope_open(rt);
    Value item = retain(element_at(rt, sequence, index));
    scope_close(rt, scope);
    return item;
}

// The quick case of a RANGE. The state starts one step before the first number.
static bool begin_range(Runtime *rt, Value *registers, const Instruction *pc) {
    bool is_count = pc->d;
    Value *state = registers + pc->a, from = registers[pc->b], to = is_count ? NIL : registers[pc->c];
    double first = 1, last;
    if (!quick_number(is_count ? from : to, &last) || (!is_count && !quick_number(from, &first))) return false;
    if (!(fabs(first) < INT32_MAX - 1 && fabs(last) < INT32_MAX) || first != floor(first) || last != floor(last))
        return false;
    if (is_count && last < 0) return false;
    set_register(rt, &state[LOOP_SEQUENCE], UNBOUND);
    set_register(rt, &state[LOOP_CURRENT], integer_value((int32_t)first + (first <= last || is_count ? -1 : 1)));
    set_register(rt, &state[LOOP_LAST], integer_value((int32_t)last));
    return true;
}

static int32_t slow_logic(Runtime *rt, Activation *activation, const Instruction *pc) {
    Scope scope = scope_open(rt);
    int32_t truth = logic_operand(rt, operand(rt, activation, pc->b), pc->op == OP_LOGIC_LEFT ? "x" : "y", pc->c);
    scope_close(rt, scope);
    return truth;
}

// The jump that a JUMP_UNLESS or a SWITCH takes.
static int32_t slow_branch(Runtime *rt, Activation *activation, const Instruction *pc) {
    Scope scope = scope_open(rt);
    Value tested = operand(rt, activation, pc->b);
    int32_t jump = pc->op == OP_SWITCH ? choose_case(rt, activation, tested) : condition_holds(rt, tested) ? 1 : pc->d;
    scope_close(rt, scope);
    return jump;
}

static Value slow_constant(Runtime *rt, Activation *activation, const Instruction *pc) {
    Scope scope = scope_open(rt);
    Value value =
        retain(pc->op == OP_LOAD ? force(rt, constant_at(activation, pc->d)) : get_dot(rt, activation->env, pc->d));
    scope_close(rt, scope);
    return value;
}

// A variable that is returned keeps the visibility that forcing it leaves, as in R.
static Value take_result(Runtime *rt, Activation *activation, const Instruction *pc) {
    if (pc->c == VISIBILITY_ON) rt->vm->visible = true;
    Value result = pc->b == NO_REGISTER ? NIL : take_register(rt, activation, pc->b, 0);
    if (pc->c == VISIBILITY_OFF) rt->vm->visible = false;
    return result;
}

// Whether the target of a replacement has no holder but its variable or container.
ALWAYS_INLINE bool owns_target(const Value *r, const Instruction *pc, const Site *site) {
    if (!is_object(r[pc->a])) return false;
    if (LIKELY(site->may_change == NO_REGISTER)) return as_object(r[pc->a])->refs == 1;
    return as_object(r[pc->a])->refs == 2 && same_value(r[site->may_change], logical_value(true));
}

ALWAYS_INLINE Value note_shape(Instruction *pc, Value v) {
    Shape shape = shape_of(v);
    if (shape != pc->seen) {
        pc->call->shape_varies |= pc->seen != SHAPE_UNSEEN;
        pc->seen = shape;
    }
    return v;
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-function-size)
#define NEXT(step)                                                                                                     \
    do {                                                                                                               \
        pc += (step);                                                                                                  \
        goto *labels[pc->op];                                                                                          \
    } while (0)
#define RESULT(counted)                                                                                                \
    do {                                                                                                               \
        Value result = (counted);                                                                                      \
        set_register(rt, &r[pc->a], result);                                                                           \
        NEXT(1);                                                                                                       \
    } while (0)
#define RESULT_IF_ANY(attempt)                                                                                         \
    do {                                                                                                               \
        Value attempted = (attempt);                                                                                   \
        if (is_unbound(attempted)) goto BUILTIN;                                                                       \
        RESULT(attempted);                                                                                             \
    } while (0)
// Before anything that may raise an error or run other code.
#define SAVE_PC() (activation->pc = pc)
#define SITE (pc->call)
#define OPERANDS (program->operands + SITE->first)
#define CONSUME(reg)                                                                                                   \
    if ((reg) >= first_temporary) set_register(rt, &r[reg], NIL)
#define NUMBERS_OR_BUILTIN()                                                                                           \
    if (!quick_number(r[pc->b], &x) || !quick_number(r[pc->c], &y)) goto BUILTIN
#define ARITHMETIC(expression)                                                                                         \
    NUMBERS_OR_BUILTIN();                                                                                              \
    if (LIKELY(is_unboxed_real(r[pc->c]) || is_unboxed_real(r[pc->b]))) RESULT(raw_real(expression));                  \
    RESULT_IF_ANY(whole_result(expression))
#define COMPARISON(operator)                                                                                           \
    NUMBERS_OR_BUILTIN();                                                                                              \
    if (isunordered(x, y)) goto BUILTIN;                                                                               \
    if (pc->d) NEXT(x operator y ? 2 : 1 + pc[1].d);                                                                   \
    RESULT(logical_value(x operator y))

Value execute(Runtime *rt, Activation *activation) {
#define X(name) &&name,
    static const void *const labels[] = {OPCODES(X)};
#undef X
    const Program *program = activation->code->program;
    const int32_t first_temporary = program->first_temporary;
    Instruction *pc = (Instruction *)activation->pc;
    Value *const r = activation->frame->registers;
    double x, y;
    Value v, *place;
    Vector *vector;
    int64_t index;
    NEXT(0);

MOVE:
    if (is_unboxed(r[pc->b])) RESULT(r[pc->b]);
    SAVE_PC();
    RESULT(take_register(rt, activation, pc->b, (unsigned)pc->c));
FORCE:
    SAVE_PC();
    if (is_promise(r[pc->b])) release(rt, take_register(rt, activation, pc->b, MOVE_ALLOWS_MISSING));
    NEXT(1);
TOUCH:
    SAVE_PC();
    profile_use(rt, r[pc->b], constant_at(activation, pc->d));
    NEXT(1);
DROP:
    set_register(rt, &r[pc->b], NIL);
    NEXT(1);
LOAD:
    if (!is_promise(v = constant_at(activation, pc->d))) RESULT(retain(v));
GET_DOT:
    SAVE_PC();
    RESULT(slow_constant(rt, activation, pc));
GET:
    v = quick_get(activation->env, pc->name, pc->b);
    if (is_unboxed(v)) RESULT(v);
    if (is_object(v) && as_object(v)->type != T_DOTS) RESULT(retain(v));
    SAVE_PC();
    RESULT(slow_get(rt, activation, pc));
GET_TARGET:
    SAVE_PC();
    get_target(rt, activation, pc);
    NEXT(1);
SET:
    place = assignable_place(activation->env, pc->name, pc->a);
    if (place && is_unboxed(r[pc->b])) {
        set_register(rt, place, r[pc->b]);
        NEXT(1);
    }
    if (place && same_value(*place, r[pc->b]) && is_boxed_vector(*place) && !pc->c) { // it was changed in place
        CONSUME(pc->b);
        NEXT(1);
    }
SET_OUTER:
    SAVE_PC();
    slow_set(rt, activation, pc);
    NEXT(1);
CLOSURE:
    SAVE_PC();
    closure_new(rt, as_code(constant_at(activation, pc->d)), activation->env);
    RESULT(rt->scope[--rt->scope_size]);
LOOP:
    SAVE_PC();
    if (rt->attention) attend(rt);
    if (--pc->c > 0) NEXT(pc->d);
    pc = run_hot_loop(rt, activation, pc);
    NEXT(0);
JUMP:
    NEXT(pc->d);
JUMP_UNLESS:
    if (same_value(r[pc->b], logical_value(true))) NEXT(1);
    if (same_value(r[pc->b], logical_value(false))) NEXT(pc->d);
SWITCH:
    SAVE_PC();
    NEXT(slow_branch(rt, activation, pc));
LOGIC_LEFT:
    SAVE_PC();
    index = is_unboxed_logical(r[pc->b]) ? unboxed_int(r[pc->b]) : slow_logic(rt, activation, pc);
    set_register(rt, &r[pc->a], logical_value((int32_t)index));
    NEXT(index == pc->c ? pc->d : 1);
LOGIC_RIGHT:
    SAVE_PC();
    index = is_unboxed_logical(r[pc->b]) ? unboxed_int(r[pc->b]) : slow_logic(rt, activation, pc);
    if (index != !pc->c) r[pc->a] = logical_value((int32_t)index);
    NEXT(1);
RANGE:
    if (!begin_range(rt, r, pc)) goto BUILTIN;
    NEXT(2);
FOR_BEGIN:
    SAVE_PC();
    begin_loop(rt, &r[pc->a]);
    NEXT(1);
FOR_NEXT : {
    Value *state = &r[pc->b];
    int32_t current = unboxed_int(state[LOOP_CURRENT]), last = unboxed_int(state[LOOP_LAST]);
    if (current == last) NEXT(1);
    v = state[LOOP_CURRENT] = integer_value(current < last ? current + 1 : current - 1);
    if (!is_unbound(state[LOOP_SEQUENCE])) {
        SAVE_PC();
        vector = quick_numbers(state[LOOP_SEQUENCE]);
        v = vector ? quick_cell(vector, current) : next_item(rt, state[LOOP_SEQUENCE], current);
    }
    set_register(rt, &r[pc->a], v);
    goto LOOP;
}
RETURN:
    SAVE_PC();
    return take_result(rt, activation, pc);
LEAVE:
    SAVE_PC();
    leave(rt, activation->env, (JumpKind)pc->d, scope_adopt(rt, take_result(rt, activation, pc)));
PAUSE:
    return NIL;
BUILTIN:
    SAVE_PC();
    if (SITE->reads_parameters && force_parameters(rt, activation, SITE)) NEXT(0);
    if (SITE->is_direct) RESULT(note_shape(pc, call_directly(rt, activation, SITE)));
CALL:
REDEFINED:
    SAVE_PC();
    RESULT(note_shape(pc, call_site(rt, activation)));

ADD:
    ARITHMETIC(x + y);
SUBTRACT:
    ARITHMETIC(x - y);
MULTIPLY:
    ARITHMETIC(x * y);
MODULO:
    ARITHMETIC(real_mod(x, y));
FLOOR_DIVIDE:
    ARITHMETIC(real_floor_divide(x, y));
MIN:
    ARITHMETIC(real_min(x, y));
MAX:
    ARITHMETIC(real_max(x, y));
DIVIDE:
    NUMBERS_OR_BUILTIN();
    RESULT(raw_real(x / y));
POWER:
    NUMBERS_OR_BUILTIN();
    RESULT(raw_real(real_pow(x, y)));
MIN_OF_MANY:
    RESULT_IF_ANY(quick_extreme(r, OPERANDS, SITE->count, false));
MAX_OF_MANY:
    RESULT_IF_ANY(quick_extreme(r, OPERANDS, SITE->count, true));
LESS:
    COMPARISON(<);
LESS_EQUAL:
    COMPARISON(<=);
GREATER:
    COMPARISON(>);
GREATER_EQUAL:
    COMPARISON(>=);
EQUAL:
    COMPARISON(==);
NOT_EQUAL:
    COMPARISON(!=);
NEGATE:
    RESULT_IF_ANY(quick_number(r[pc->b], &x) ? typed_result(-x, r[pc->b]) : UNBOUND);
ABS:
    RESULT_IF_ANY(quick_number(r[pc->b], &x) ? typed_result(fabs(x), r[pc->b]) : UNBOUND);
NOT:
    RESULT_IF_ANY(quick_number(r[pc->b], &x) && !isnan(x) ? logical_value(x == 0) : UNBOUND);
SQRT:
    RESULT_IF_ANY(quick_number(r[pc->b], &x) && x >= 0 ? raw_real(sqrt(x)) : UNBOUND);
FLOOR:
    RESULT_IF_ANY(is_unboxed_real(r[pc->b]) ? raw_real(floor(unboxed_real(r[pc->b]))) : UNBOUND);
LENGTH:
    if (!is_boxed_vector(r[pc->b]) || has_class(r[pc->b])) goto BUILTIN;
    v = count_value(as_vector(r[pc->b])->length);
    CONSUME(pc->b);
    RESULT(v);

INDEX_ITEM:
    if (!quick_numbers(r[pc->b])) goto FIELD;
INDEX:
    if (!(vector = quick_numbers(r[pc->b])) || (index = quick_place(r[pc->c], vector->length)) < 0) goto BUILTIN;
    v = quick_cell(vector, index);
    CONSUME(pc->b);
    RESULT(v);
INDEX_MATRIX:
    if (!(vector = quick_numbers(r[pc->b])) || (index = quick_matrix_place(vector, r[pc->c], r[pc->d])) < 0)
        goto BUILTIN;
    v = quick_cell(vector, index);
    CONSUME(pc->b);
    RESULT(v);
FIELD:
FETCH:
    SAVE_PC();
    place = item_place(rt, SITE, r[pc->b], pc->c == NO_REGISTER ? OPERANDS[1].value : r[pc->c]);
    if (!place) goto BUILTIN;
    note_tiny_outcome(pc, !has_class(r[pc->b]));
    SITE->last_size = size_of(*place);
    v = note_shape(pc, retain(*place));
    CONSUME(pc->c);
    if (pc->op == OP_FETCH) {
        bool holder_is_own = as_object(r[pc->b])->refs == 2 && same_value(r[pc->b + 1], logical_value(true));
        set_register(rt, &r[pc->a + 1], logical_value(is_env(r[pc->b]) ? !as_env(r[pc->b])->seal : holder_is_own));
    } else {
        CONSUME(pc->b);
    }
    RESULT(v);

STORE_ITEM:
    if (is_list(r[pc->a])) goto STORE_FIELD;
STORE:
    if (!owns_target(r, pc, SITE) || !(vector = quick_writable(r[pc->a]))) goto BUILTIN;
    if (!quick_store(vector, quick_place(r[pc->c], vector->length), r[pc->d]) &&
        !quick_append(vector, r[pc->c], r[pc->d]))
        goto BUILTIN;
    NEXT(1);
STORE_MATRIX:
    if (!owns_target(r, pc, SITE) || !(vector = quick_writable(r[pc->a]))) goto BUILTIN;
    if (!quick_store(vector, quick_matrix_place(vector, r[pc->c], r[pc->d]), r[OPERANDS[3].reg])) goto BUILTIN;
    NEXT(1);
STORE_FIELD:
    SAVE_PC();
    v = r[pc->d];
    if (!is_list(r[pc->a]) || !owns_target(r, pc, SITE) || !is_plain_value(v) || same_value(v, r[pc->a])) goto BUILTIN;
    if (!(place = item_place(rt, SITE, r[pc->a], pc->c == NO_REGISTER ? OPERANDS[1].value : r[pc->c]))) goto BUILTIN;
    heap_barrier(rt, as_object(r[pc->a]), v);
    set_register(rt, place, retain(v));
    CONSUME(pc->c);
    if (OPERANDS[2].last_use) CONSUME(pc->d);
    NEXT(1);
}
// NOLINTEND(bugprone-macro-parentheses,readability-function-size)
