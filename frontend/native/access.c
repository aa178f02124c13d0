// Native code that moves values: between registers, to and from named variables, and in and out of vectors.
#include "frontend/native/emitter.h"

static void put_copy(Emitter *e, Cell to, Knowledge from, Shape shape) {
    put(e, to, shape);
    e->known[to].seems_tiny = from.seems_tiny;
    e->known[to].size = from.size;
    if (is_variable(e, to)) return;
    e->known[to].is_matrix = from.is_matrix;
    e->known[to].has_size = from.has_size;
    e->known[to].lookup = from.lookup;
}

void copy_cell(Emitter *e, Cell to, Cell from) {
    prove(e, from);
    put_copy(e, to, e->known[from], load(e, from));
}

// MOVE and SET. The interpreter hands on a large vector at its last use, so that it can still change in place.
static bool emit_move(Emitter *e, Cell to, bool keeps) {
    Cell from = cell_of(e, e->pc->b);
    if (to == NO_CELL || !is_readable(e, from) || !can_put(e, to, shape_in(e, from))) return false;
    bool is_large = is_object_shape(shape_in(e, from)) && !e->known[from].seems_tiny;
    if (is_large && !is_inlining(e) && e->pc->op == OP_MOVE && (e->pc->c & MOVE_LAST_USE)) return false;
    // Committing a temporary that stays could free the labels that its room borrows.
    if (keeps && e->known[from].is_pending && shape_in(e, from) == SHAPE_DATA && is_variable(e, to)) return false;
    prove(e, from);
    Knowledge source = e->known[from];
    Shape shape = load(e, from);
    if (!keeps) consume(e, e->pc->b);
    put_copy(e, to, source, shape);
    return true;
}

static bool emit_get(Emitter *e) {
    Cell from = named_cell(e, e->pc->name, ACCESS_READ), to = cell_of(e, e->pc->a);
    if (from == NO_CELL || !is_readable(e, from) || !can_put(e, to, shape_in(e, from))) return false;
    copy_cell(e, to, from);
    return true;
}

static bool emit_force(Emitter *e) {
    if (!is_readable(e, cell_of(e, e->pc->b))) return false;
    prove(e, cell_of(e, e->pc->b));
    return true;
}

// The temporaries above are dead by then, the rest of a loop's state among them.
static bool emit_drop(Emitter *e) {
    consume(e, e->pc->b);
    for (int32_t reg = e->pc->b + 1; reg < program_of(e)->register_count; reg++)
        e->known[cell_of(e, reg)] = (Knowledge){SHAPE_OTHER, .owes_count = e->known[cell_of(e, reg)].owes_count};
    return true;
}

void put_constant(Emitter *e, Cell cell, Value v) {
    Shape shape = shape_of(v);
    if (shape == SHAPE_REAL) {
        x86(e->code, SSE_LOAD, XMM0, in_pool(e, v.bits));
    } else if (is_vector_shape(shape)) {
        x86_load_number(e->code, RAX, v.bits);
        unbox(e, shape);
    } else {
        x86_load_number(e->code, RAX, is_scalar_shape(shape) ? (uint64_t)unboxed_int(v) : v.bits - TAG_OBJECT);
    }
    put(e, cell, shape);
}

static bool emit_load(Emitter *e) {
    Value constant = list_at(e->frame->code->constants, e->pc->d);
    if (!can_put(e, cell_of(e, e->pc->a), shape_of(constant))) return false;
    put_constant(e, cell_of(e, e->pc->a), constant);
    return true;
}

// ---- Elements

static bool is_matrix_access(const Instruction *pc) { return pc->op == OP_INDEX_MATRIX || pc->op == OP_STORE_MATRIX; }

static bool is_index(const Emitter *e, int32_t reg) {
    return is_scalar_shape(shape_in(e, cell_of(e, reg))) && shape_in(e, cell_of(e, reg)) != SHAPE_LOGICAL;
}

static bool picks_element(const Emitter *e) {
    return is_index(e, e->pc->c) && (!is_matrix_access(e->pc) || is_index(e, e->pc->d));
}

// The place, from 0, among as many as `extent` says. Whatever is below 1 wraps round to a huge one.
static void load_place(Emitter *e, Gpr into, Cell index, Location extent) {
    Location number = is_integral(e, index) ? integer_in(e, index) : real_in(e, index, XMM1);
    bool is_at_hand = is_integral(e, index) && !number.is_memory;
    if (!is_at_hand) x86(e->code, is_integral(e, index) ? X86_LOAD | WIDE : SSE_TO_INT, into, number);
    x86(e->code, X86_ADDRESS, into, (Location){true, is_at_hand ? number.base : (int)into, NO_INDEX, 0, -1});
    x86(e->code, X86_CMP | WIDE, into, extent);
    leave_if(e, IF_NOT_BELOW);
}

// Into RCX.
static void find_element(Emitter *e, Cell vector) {
    const Instruction *pc = e->pc;
    prove(e, cell_of(e, pc->c));
    if (!is_matrix_access(pc)) {
        prove(e, vector);
        load_place(e, RCX, cell_of(e, pc->c), at(object_in(e, vector), offsetof(Vector, length)));
        return;
    }
    prove(e, cell_of(e, pc->d));
    prove_matrix(e, vector);
    Gpr matrix = object_in(e, vector);
    x86(e->code, X86_WIDEN, RDX, at(matrix, offsetof(Vector, cols)));
    load_place(e, RCX, cell_of(e, pc->d), in_register(RDX));
    x86(e->code, X86_WIDEN, RDX, at(matrix, offsetof(Vector, rows)));
    load_place(e, RAX, cell_of(e, pc->c), in_register(RDX));
    x86(e->code, X86_MULTIPLY | WIDE, RCX, in_register(RDX));
    x86(e->code, X86_ADD | WIDE, RCX, in_register(RAX));
}

// Data is taken for doubles.
static Location element(Emitter *e, Cell vector) {
    x86(e->code, X86_LOAD | WIDE, RDX, at(object_in(e, vector), offsetof(Vector, data)));
    return at_index(RDX, RCX, shape_in(e, vector) >= SHAPE_REALS ? 3 : 2);
}

// A NaN from a file can have any bits, and those of a tag with either sign.
static void check_not_tag(Emitter *e) {
    x86(e->code, SSE_TO_BITS, XMM0, in_register(RAX));
    x86(e->code, X86_ADD | WIDE, RAX, in_register(RAX));
    x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, TAG_INTEGER << 1));
    leave_if(e, IF_NOT_BELOW);
}

Shape load_element(Emitter *e, Cell vector) {
    Shape shape = element_shape(shape_in(e, vector));
    x86(e->code, shape == SHAPE_REAL ? SSE_LOAD : X86_WIDEN, RAX, element(e, vector)); // XMM0 has RAX's number
    if (shape == SHAPE_REAL) {
        check_not_tag(e);
    } else {
        x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), (uint32_t)NA_INT);
        leave_if(e, IF_EQUAL);
    }
    return shape;
}

// Whether the result goes straight to is.na().
static bool is_tested_for_na(const Emitter *e) {
    const Instruction *next = e->pc + 1;
    if (next->op != OP_BUILTIN || next->call->count != 1 || strcmp(next->call->callee->name, "is.na") != 0)
        return false;
    const Input *input = program_of(e)->operands + next->call->first;
    return input->last_use && input->reg == e->pc->a && input->reg >= program_of(e)->first_temporary &&
           !e->frame->joins[index_of(e) + 1].known && can_put(e, cell_of(e, next->a), SHAPE_LOGICAL);
}

static bool emit_index(Emitter *e) {
    Cell vector = cell_of(e, e->pc->b);
    if (!is_vector_shape(shape_in(e, vector)) || !picks_element(e) || !can_put(e, cell_of(e, e->pc->a), SHAPE_REAL))
        return false;
    find_element(e, vector);
    if (shape_in(e, vector) == SHAPE_REALS || !is_tested_for_na(e)) {
        put_result(e, load_element(e, vector));
        return true;
    }
    x86_with_number(e->code, X86_CMP_NUMBER, element(e, vector), (uint32_t)NA_INT);
    consume_inputs(e);
    e->pc++;
    put_truth(e, IF_EQUAL);
    return true;
}

static bool emit_length(Emitter *e) {
    Cell vector = cell_of(e, e->pc->b);
    bool is_single = is_scalar_shape(shape_in(e, vector));
    if (!(is_single || is_vector_shape(shape_in(e, vector))) || !can_put(e, cell_of(e, e->pc->a), SHAPE_INTEGER))
        return false;
    prove(e, vector);
    x86(e->code, X86_LOAD | WIDE, RAX, is_single ? in_pool(e, 1) : at(object_in(e, vector), offsetof(Vector, length)));
    check_magnitude(e, INT32_MAX);
    put_result(e, SHAPE_INTEGER);
    return true;
}

static bool emit_element_store(Emitter *e, Cell vector) {
    if (e->pc->op < OP_STORE || e->pc->op > OP_STORE_MATRIX || !picks_element(e)) return false;
    Cell value = inputs_of(e)[e->pc->call->count - 1].reg;
    // Where the quick case has always stored a double in other data, that is doubles with attributes.
    bool is_labelled = shape_in(e, vector) == SHAPE_DATA;
    if (is_labelled && (e->pc->seen != SHAPE_UNSEEN || e->pc->op == OP_STORE_ITEM || shape_in(e, value) < SHAPE_REAL))
        return false;
    Shape shape = is_labelled ? SHAPE_REAL : element_shape(shape_in(e, vector));
    if (!is_scalar_shape(shape_in(e, value)) || (shape != SHAPE_REAL && shape_in(e, value) > shape)) return false;
    prove(e, value);
    prove_writable(e, vector);
    if (is_labelled) {
        x86_with_byte(e->code, X86_CMP_BYTE, at(object_in(e, vector), offsetof(Object, type)), T_REAL);
        leave_if(e, IF_NOT_EQUAL);
    }
    find_element(e, vector);
    if (shape == SHAPE_REAL) {
        load_real(e, XMM0, value);
    } else {
        load(e, value);
    }
    x86(e->code, shape == SHAPE_REAL ? SSE_STORE : X86_STORE, RAX, element(e, vector));
    return true;
}

static bool replaces_in(const Instruction *pc, int32_t reg) {
    return pc->op >= OP_BUILTIN && pc->call->replaces && pc->a == reg;
}

// A replacement in a variable's vector. That of a named variable stands between a GET_TARGET and a SET.
static bool emit_replacement(Emitter *e) {
    const Instruction *first = e->pc;
    bool is_named = first->op == OP_GET_TARGET;
    if (is_named && (!replaces_in(first + 1, first->a) || (first[2].op != OP_SET && first[2].op != OP_SET_OUTER)))
        return false;
    Cell target = is_named ? named_cell(e, first->name, first->c ? ACCESS_OUTER : ACCESS_OWN) : first->a;
    if (target == NO_CELL || !is_variable(e, target) || !is_data_shape(shape_in(e, target))) return false;
    const Site *site = first[is_named].call;
    const Input *inputs = program_of(e)->operands + site->first;
    const Input *value = &inputs[site->count - 1];
    commit_objects(e, value->last_use ? value->reg : NO_CELL);
    e->pc += is_named;
    if (!emit_element_store(e, target) && !emit_tiny_store(e, target)) {
        e->pc = first;
        return false;
    }
    for (int32_t i = 1; i < site->count; i++)
        if (inputs[i].last_use) consume(e, inputs[i].reg);
    commit(e);
    e->pc += is_named;
    return true;
}

bool emit_access(Emitter *e) {
    const Instruction *pc = e->pc;
    switch (pc->op) {
    case OP_MOVE: return emit_move(e, cell_of(e, pc->a), pc->c & MOVE_KEEPS);
    case OP_FORCE: return emit_force(e);
    case OP_TOUCH: return true; // see attend()
    case OP_DROP: return emit_drop(e);
    case OP_LOAD: return emit_load(e);
    case OP_GET: return emit_get(e);
    case OP_SET:
    case OP_SET_OUTER:
        return !is_inlining(e) &&
               emit_move(e, named_cell(e, pc->name, pc->op == OP_SET ? ACCESS_OWN : ACCESS_OUTER), pc->c);
    case OP_INDEX:
    case OP_INDEX_ITEM:
    case OP_INDEX_MATRIX: return emit_index(e);
    case OP_LENGTH: return emit_length(e);
    default: return !is_inlining(e) && (pc->op == OP_GET_TARGET || replaces_in(pc, pc->a)) && emit_replacement(e);
    }
}
