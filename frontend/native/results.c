// Writing cells: pending temporaries, their commits, and assignments to variables.
#include "frontend/native/emitter.h"

void consume(Emitter *e, int32_t reg) {
    if (reg < program_of(e)->first_temporary) return;
    Knowledge *known = &e->known[cell_of(e, reg)];
    bool may_be_object = !known->is_proven || is_object_shape(known->shape);
    bool owes_count = known->owes_count || (may_be_object && !known->is_pending && !is_inlining(e));
    *known = (Knowledge){SHAPE_OTHER, .owes_count = owes_count};
}

void consume_inputs(Emitter *e) {
    for (int32_t i = 0; i < e->pc->call->count; i++)
        if (inputs_of(e)[i].last_use) consume(e, inputs_of(e)[i].reg);
}

static bool is_uncommitted(Knowledge known) { return known.is_pending || known.owes_count; }

bool has_pending(const Emitter *e) {
    for (Cell cell = 0; cell < e->activation->frame->register_count; cell++)
        if (is_uncommitted(e->known[cell])) return true;
    return false;
}

// Calls native_put() or native_assign(), with the value in RAX. Either may give a vector another holder.
static void call_to_store(Emitter *e, Cell cell, uintptr_t function) {
    x86(e->code, X86_LOAD | WIDE, RDX, in_register(RAX));
    x86(e->code, X86_ADDRESS, RSI, slot(e, cell));
    x86(e->code, X86_LOAD | WIDE, RDI, at(STATE, offsetof(NativeState, rt)));
    call_out(e, function);
}

static void forget_writable(Emitter *e) {
    for (Cell cell = 0; cell < e->first_inlined; cell++) e->known[cell].is_writable = false;
}

static void commit_cell(Emitter *e, Cell cell) {
    Knowledge was = e->known[cell], *known = &e->known[cell];
    bool is_object = was.is_pending && is_object_shape(was.shape);
    if (was.is_pending) {
        box(e, cell);
    } else {
        x86_load_number(e->code, RAX, NIL.bits);
    }
    known->is_pending = known->owes_count = false;
    // The slot then has a double for the one, and maybe a copy for the other.
    if (was.shape == SHAPE_WHOLE || is_object)
        *known = (Knowledge){is_object ? was.shape : SHAPE_REAL, .size = was.size, .seems_tiny = was.seems_tiny};
    if (is_object) forget_writable(e);
    if (is_object || was.owes_count) {
        call_to_store(e, cell, (uintptr_t)native_put);
    } else {
        x86(e->code, X86_STORE | WIDE, RAX, slot(e, cell));
    }
}

// A result has a lower register than its operands, so what it borrows from one is counted before that is released.
static void commit_where(Emitter *e, bool also_debts) {
    for (Cell cell = 0; cell < e->activation->frame->register_count; cell++)
        if (e->known[cell].is_pending || (also_debts && e->known[cell].owes_count)) commit_cell(e, cell);
}

void commit(Emitter *e) { commit_where(e, true); }

void commit_objects(Emitter *e, Cell value) {
    for (Cell cell = 0; cell < e->activation->frame->register_count; cell++) {
        Knowledge known = e->known[cell];
        if (!known.owes_count && !(known.is_pending && is_object_shape(known.shape) && cell != value)) continue;
        commit(e);
        e->resume = index_of(e);
        return;
    }
}

static void assign_scalar(Emitter *e, Cell cell, Shape shape) {
    Knowledge was = e->known[cell];
    Location place = slot(e, cell);
    if (!was.is_proven || !is_scalar_shape(was.shape) || was.is_promised) check_not_object(e, place);
    fill_home(e, cell, shape);
    if (shape != SHAPE_REAL) box_result(e, shape);
    x86(e->code, shape == SHAPE_REAL ? SSE_STORE : X86_STORE | WIDE, RAX, place); // XMM0 has RAX's number
    e->known[cell] = (Knowledge){shape, true};
}

// Temporaries that borrow the old value get counts of their own first.
static void assign_vector(Emitter *e, Cell cell, Shape shape) {
    int32_t number = cell - e->activation->frame->register_count;
    Location parked = add_to_memory(e, NULL, sizeof(Value));
    box_result(e, shape);
    x86(e->code, X86_STORE | WIDE, RAX, parked);
    commit_where(e, false);
    e->known[cell] = (Knowledge){shape, .seems_tiny = true};
    forget_writable(e);
    x86(e->code, X86_LOAD | WIDE, RAX, parked);
    if (number < 0) {
        x86_load_number(e->code, RCX, 0);
    } else {
        x86(e->code, X86_ADDRESS, RCX, link_field(number, 0));
    }
    call_to_store(e, cell, (uintptr_t)native_assign);
}

bool can_put(const Emitter *e, Cell cell, Shape shape) {
    if (!is_variable(e, cell)) return is_scalar_shape(shape) || is_object_shape(shape);
    return !is_inlining(e) && (is_data_shape(shape) || (is_scalar_shape(shape) && !e->known[cell].is_promised));
}

void put(Emitter *e, Cell cell, Shape shape) {
    if (is_variable(e, cell)) {
        (is_scalar_shape(shape) ? assign_scalar : assign_vector)(e, cell, shape);
        commit(e);
        return;
    }
    fill_home(e, cell, shape);
    e->constants[cell] = UNBOUND;
    e->known[cell] = (Knowledge){shape, true, true, e->known[cell].owes_count, .seems_tiny = true};
}

void put_result(Emitter *e, Shape shape) {
    consume_inputs(e);
    if (shape == SHAPE_WHOLE && e->pc->a < program_of(e)->variable_count) {
        x86_integer_to_real(e->code, XMM0, in_register(RAX));
        shape = SHAPE_REAL;
    }
    put(e, cell_of(e, e->pc->a), shape);
}
