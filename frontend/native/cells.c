// Reading cells: finding them by name, proving what they hold, and loading them.
#include "frontend/native/emitter.h"

Knowledge expectation(Value binding) {
    Value value = unpromised(binding);
    return (Knowledge){shape_of(value), .is_promised = is_promise(binding), .size = size_of(value),
                       .seems_tiny = length_of(value) <= TINY_CELLS && !is_list(value)};
}

void set_constant(Emitter *e, Cell cell, Value v) {
    e->constants[cell] = is_unboxed(v) ? v : UNBOUND;
    e->known[cell] = is_unboxed(v) ? (Knowledge){shape_of(v), true, .seems_tiny = true} : (Knowledge){SHAPE_OTHER};
}

Cell named_cell(Emitter *e, Symbol *name, Access access) {
    const Frame *function = e->frame->function;
    for (int32_t reg = 0; function && reg < function->code->program->variable_count; reg++)
        if (as_symbol(list_at(function->code->program->layout, reg)) == name) return function->base + reg;
    int number = add_lookup(e->rt, e->activation, e->lookups, e->links, (Lookup){name, access, e->frame->root});
    if (number < 0) return NO_CELL;
    Cell cell = e->lookups->items[number].cell;
    // Until now a step may have changed it unnoticed, but a mere expectation does no harm.
    if (shape_in(e, cell) == SHAPE_UNSEEN) e->known[cell] = expectation(*e->links[number].place);
    e->known[cell].lookup = (uint8_t)(number + 1);
    return cell;
}

Location slot(Emitter *e, Cell cell) {
    int32_t number = cell - e->activation->frame->register_count;
    if (number < 0) return at(REGISTERS, (size_t)cell * sizeof(Value));
    x86(e->code, X86_LOAD | WIDE, RSI, link_field(number, offsetof(Link, place)));
    return at(RSI, 0);
}

// ---- Proofs

static void unbox_integer(Emitter *e, uint64_t tag) {
    x86(e->code, X86_SUB | WIDE, RAX, in_pool(e, tag));
    x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, UINT32_MAX));
    leave_if(e, IF_ABOVE);
    x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), (uint32_t)NA_INT);
    leave_if(e, IF_EQUAL);
    x86(e->code, X86_WIDEN, RAX, in_register(RAX));
}

static void check_type(Emitter *e, Test fails, Type type) {
    x86_with_byte(e->code, X86_CMP_BYTE, at(RAX, offsetof(Object, type)), type);
    leave_if(e, fails);
}

// Its home holds the same difference as for an object, whatever it is.
static void unbox_data(Emitter *e) {
    x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, NIL.bits));
    size_t is_no_object = x86_jump(e->code, IF_NOT_ABOVE);
    x86(e->code, X86_LOAD | WIDE, RCX, in_register(RAX));
    x86(e->code, X86_SUB | WIDE, RCX, in_pool(e, TAG_OBJECT));
    leave_if(e, IF_BELOW);
    x86_with_byte(e->code, X86_CMP_BYTE, at(RCX, offsetof(Object, type)), T_EXPRESSION);
    leave_if(e, IF_ABOVE);
    x86_land(e->code, is_no_object);
    x86(e->code, X86_SUB | WIDE, RAX, in_pool(e, TAG_OBJECT));
}

static void unbox_object(Emitter *e, Shape shape) {
    x86(e->code, X86_SUB | WIDE, RAX, in_pool(e, TAG_OBJECT));
    leave_if(e, IF_BELOW);
    if (shape == SHAPE_OBJECT) {
        check_type(e, IF_EQUAL, T_PROMISE);
        check_type(e, IF_EQUAL, T_DOTS);
        return;
    }
    check_type(e, IF_NOT_EQUAL, (Type)element_shape(shape));
    check_not_object(e, at(RAX, offsetof(Object, attributes)));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, at(RAX, offsetof(Vector, data)), 0);
    leave_if(e, IF_EQUAL);
}

void check_not_object(Emitter *e, Location value) {
    value.offset += 4;
    x86_with_number(e->code, X86_CMP_NUMBER, value, (uint32_t)(TAG_OBJECT >> 32));
    leave_if(e, IF_NOT_BELOW);
}

void unbox(Emitter *e, Shape shape) {
    if (shape == SHAPE_DATA) {
        unbox_data(e);
    } else if (is_object_shape(shape)) {
        unbox_object(e, shape);
    } else if (shape == SHAPE_RANGE) {
        x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, UNBOUND.bits));
        leave_if(e, IF_NOT_EQUAL);
    } else if (shape == SHAPE_REAL) {
        x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, TAG_INTEGER));
        leave_if(e, IF_NOT_BELOW);
        x86(e->code, SSE_FROM_BITS, XMM0, in_register(RAX));
    } else {
        unbox_integer(e, shape == SHAPE_INTEGER ? TAG_INTEGER : TAG_LOGICAL);
    }
}

// As unpromised(), of RAX.
static void look_through_promise(Emitter *e) {
    x86(e->code, X86_LOAD | WIDE, RCX, in_register(RAX));
    x86(e->code, X86_SUB | WIDE, RCX, in_pool(e, TAG_OBJECT));
    size_t is_no_object = x86_jump(e->code, IF_BELOW);
    x86_with_byte(e->code, X86_CMP_BYTE, at(RCX, offsetof(Object, type)), T_PROMISE);
    size_t is_no_promise = x86_jump(e->code, IF_NOT_EQUAL);
    x86(e->code, X86_LOAD | WIDE, RAX, at(RCX, offsetof(Promise, value)));
    x86_land(e->code, is_no_object);
    x86_land(e->code, is_no_promise);
}

void prove(Emitter *e, Cell cell) {
    Knowledge *known = &e->known[cell];
    if (known->is_proven) return;
    x86(e->code, X86_LOAD | WIDE, RAX, slot(e, cell));
    if (known->is_promised) look_through_promise(e);
    unbox(e, known->shape);
    fill_home(e, cell, known->shape);
    known->is_proven = true;
    known->is_forgotten = false;
    if (e->loop) e->loop->is_checked[cell] = true;
}

void prove_matrix(Emitter *e, Cell cell) {
    prove(e, cell);
    if (e->known[cell].is_matrix) return;
    x86_with_byte(e->code, X86_TEST_BYTE, at(object_in(e, cell), offsetof(Object, flags)), OBJECT_IS_MATRIX);
    leave_if(e, IF_EQUAL);
    e->known[cell].is_matrix = true;
}

static void check_equal(Emitter *e, int width, Location place, uint32_t number) {
    x86_with_number(e->code, X86_CMP_NUMBER | width, place, number);
    leave_if(e, IF_NOT_EQUAL);
}

void prove_size(Emitter *e, Cell cell) {
    prove(e, cell);
    if (e->known[cell].has_size) return;
    Size size = e->known[cell].size;
    Gpr vector = object_in(e, cell);
    check_equal(e, WIDE, at(vector, offsetof(Vector, length)), size.rows * (size.cols ? size.cols : 1));
    x86_with_byte(e->code, X86_TEST_BYTE, at(vector, offsetof(Object, flags)), OBJECT_IS_MATRIX);
    leave_if(e, size.cols ? IF_EQUAL : IF_NOT_EQUAL);
    if (size.cols) check_equal(e, 0, at(vector, offsetof(Vector, rows)), size.rows);
    // A node may place it on other ranks.
    check_equal(e, WIDE, at(vector, offsetof(Vector, node)), 0);
    e->known[cell].has_size = true;
}

static void check_stored_vector(Emitter *e, Cell cell) {
    box(e, cell);
    x86(e->code, X86_SUB | WIDE, RAX, in_pool(e, TAG_OBJECT));
    leave_if(e, IF_BELOW);
    x86_with_byte(e->code, X86_TEST_BYTE, at(RAX, offsetof(Object, flags)), OBJECT_HAS_CLASS);
    leave_if(e, IF_NOT_EQUAL);
}

// As owns_target() and quick_writable(). A promise's value is not the variable's to change.
void prove_writable(Emitter *e, Cell cell) {
    prove(e, cell);
    if (e->known[cell].is_writable) return;
    if (shape_in(e, cell) == SHAPE_DATA) check_stored_vector(e, cell);
    if (e->known[cell].is_promised) {
        box(e, cell);
        x86(e->code, X86_CMP | WIDE, RAX, slot(e, cell));
        leave_if(e, IF_NOT_EQUAL);
    }
    Gpr vector = object_in(e, cell);
    check_equal(e, 0, at(vector, offsetof(Object, refs)), 1);
    check_equal(e, WIDE, at(vector, offsetof(Vector, node)), 0);
    x86(e->code, X86_LOAD | WIDE, RDX, at(vector, offsetof(Vector, buffer)));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, in_register(RDX), 0);
    size_t is_inline = x86_jump(e->code, IF_EQUAL);
    check_equal(e, 0, at(RDX, offsetof(Buffer, refs)), 1);
    x86_with_byte(e->code, X86_CMP_BYTE, at(RDX, offsetof(Buffer, borrowed)), false);
    leave_if(e, IF_NOT_EQUAL);
    x86_land(e->code, is_inline);
    e->known[cell].is_writable = true;
}

// ---- Loads

static double constant_number(const Emitter *e, Cell cell) {
    double number = 0;
    quick_number(e->constants[cell], &number);
    return number;
}

bool is_integral(const Emitter *e, Cell cell) {
    if (shape_in(e, cell) != SHAPE_REAL) return is_scalar_shape(shape_in(e, cell));
    double number = constant_number(e, cell);
    return is_constant(e, cell) && !signbit(number) && number <= INT32_MAX && number == floor(number);
}

Location integer_in(Emitter *e, Cell cell) {
    return is_constant(e, cell) ? in_pool(e, (uint64_t)(int64_t)constant_number(e, cell))
                                : home(e, cell, SHAPE_INTEGER);
}

Location real_in(Emitter *e, Cell cell, int spare) {
    if (is_constant(e, cell)) return in_pool(e, real_bits(constant_number(e, cell)));
    if (shape_in(e, cell) == SHAPE_REAL) return home(e, cell, SHAPE_REAL);
    x86_integer_to_real(e->code, spare, integer_in(e, cell));
    return in_register(spare);
}

void load_real(Emitter *e, int xmm, Cell cell) {
    Location number = real_in(e, cell, xmm);
    if (number.is_memory || number.base != xmm) x86(e->code, number.is_memory ? SSE_LOAD : SSE_COPY, xmm, number);
}

Gpr object_in(Emitter *e, Cell cell) {
    Location place = home(e, cell, SHAPE_OBJECT);
    if (!place.is_memory) return (Gpr)place.base;
    x86(e->code, X86_LOAD | WIDE, RSI, place);
    return RSI;
}

Shape load(Emitter *e, Cell cell) {
    Shape shape = shape_in(e, cell) == SHAPE_WHOLE ? SHAPE_REAL : shape_in(e, cell);
    if (shape == SHAPE_REAL) {
        load_real(e, XMM0, cell);
    } else if (shape == SHAPE_DATA && is_constant(e, cell)) {
        x86_load_number(e->code, RAX, e->constants[cell].bits - TAG_OBJECT);
    } else {
        x86(e->code, X86_LOAD | WIDE, RAX, integer_in(e, cell));
    }
    return shape;
}

void box_result(Emitter *e, Shape shape) {
    if (shape == SHAPE_REAL) {
        x86(e->code, SSE_TO_BITS, XMM0, in_register(RAX));
        return;
    }
    if (!is_object_shape(shape)) x86(e->code, X86_LOAD, RAX, in_register(RAX)); // which clears the upper half
    uint64_t tag = shape == SHAPE_LOGICAL ? TAG_LOGICAL : shape == SHAPE_INTEGER ? TAG_INTEGER : TAG_OBJECT;
    x86(e->code, X86_ADD | WIDE, RAX, in_pool(e, tag));
}

void box(Emitter *e, Cell cell) {
    if (is_constant(e, cell) || shape_in(e, cell) == SHAPE_RANGE) {
        x86_load_number(e->code, RAX, e->constants[cell].bits);
    } else {
        box_result(e, load(e, cell));
    }
}
