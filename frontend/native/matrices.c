// Native code for arithmetic on tiny matrices of doubles whose extents stay the same, unrolled for those extents.
// It adds and multiplies in the order of the tiny cases, and so gives their bits.
#include "frontend/native/emitter.h"

enum { MOST_TERMS = 256 };

static int cols_in(Size size) { return size.cols ? size.cols : 1; }
static int length_in(Size size) { return size.rows * cols_in(size); }

static bool is_sized(const Emitter *e, int32_t i) {
    return inputs_of(e)[i].kind == INPUT_REGISTER && shape_in(e, operand(e, i)) == SHAPE_REALS &&
           e->known[operand(e, i)].size.rows;
}
static Size size_in(const Emitter *e, int32_t i) { return e->known[operand(e, i)].size; }

// The cells of an operand lie at RDI for the first and at RDX for the second, and a single number in XMM2.
static Location cell_at(int32_t i, int place) { return at(i == 0 ? RDI : RDX, (size_t)place * sizeof(double)); }

static void load_operands(Emitter *e) {
    for (int32_t i = 0; i < e->pc->call->count; i++) (is_sized(e, i) ? prove_size : prove)(e, operand(e, i));
    for (int32_t i = 0; i < e->pc->call->count; i++) {
        if (is_sized(e, i)) {
            x86(e->code, X86_LOAD | WIDE, cell_at(i, 0).base, at(object_in(e, operand(e, i)), offsetof(Vector, data)));
        } else {
            load_real(e, XMM2, operand(e, i));
            x86(e->code, SSE_REPEAT_LOW, XMM2, in_register(XMM2));
        }
    }
}

static Location new_room(Emitter *e, Size size) {
    Room room = {0};
    tiny_matrix(&room, T_REAL, size.rows, cols_in(size));
    if (!size.cols) room.vector.header.flags = 0;
    return add_to_memory(e, &room, sizeof room);
}

static Location in_room(Location room, int place) {
    return at(STATE, (size_t)room.offset + offsetof(Room, reals) + (size_t)place * sizeof(double));
}

static void put_room(Emitter *e, Location room, Size size) {
    x86(e->code, X86_ADDRESS, RAX, in_room(room, 0));
    x86(e->code, X86_STORE | WIDE, RAX, at(STATE, (size_t)room.offset + offsetof(Vector, data)));
    x86(e->code, X86_ADDRESS, RAX, room);
    put_result(e, SHAPE_REALS);
    Knowledge *known = &e->known[cell_of(e, e->pc->a)];
    known->size = size;
    known->has_size = known->is_proven;
}

// An operation on a double becomes one on a pair of them.
static int widened(int operation, bool is_pair) { return is_pair ? (operation & 0xFFFF) | SSE_ON_PAIRS : operation; }

static void load_cells(Emitter *e, int xmm, int32_t i, int place, bool is_pair) {
    if (is_sized(e, i)) {
        x86(e->code, widened(SSE_LOAD, is_pair), xmm, cell_at(i, place));
    } else {
        x86(e->code, SSE_COPY, xmm, in_register(XMM2));
    }
}

static bool emit_elementwise(Emitter *e, int operation) {
    int32_t giver = is_sized(e, 0) && (size_in(e, 0).cols || !is_sized(e, 1)) ? 0 : 1;
    if (!is_sized(e, giver)) return false;
    Size size = size_in(e, giver), other = size_in(e, !giver);
    bool fits = is_sized(e, !giver) ? length_in(other) == length_in(size) && (!other.cols || other.cols == size.cols)
                                    : is_scalar_shape(shape_in(e, operand(e, !giver)));
    if (!fits) return false;
    load_operands(e);
    Location room = new_room(e, size);
    for (int place = 0; place < length_in(size); place += 2) {
        bool is_pair = place + 1 < length_in(size);
        load_cells(e, XMM0, 0, place, is_pair);
        load_cells(e, XMM1, 1, place, is_pair);
        x86(e->code, widened(operation, is_pair), XMM0, in_register(XMM1));
        x86(e->code, widened(SSE_STORE, is_pair), XMM0, in_room(room, place));
    }
    put_room(e, room, size);
    return true;
}

// Into XMM0: one or two rows of a column of the product.
static void sum_terms(Emitter *e, Size left, int row, int col, bool is_pair) {
    x86(e->code, SSE_XOR, XMM0, in_register(XMM0));
    for (int k = 0; k < left.cols; k++) {
        load_cells(e, XMM1, 0, k * left.rows + row, is_pair);
        x86(e->code, SSE_LOAD, XMM2, cell_at(1, col * left.cols + k));
        if (is_pair) x86(e->code, SSE_REPEAT_LOW, XMM2, in_register(XMM2));
        x86(e->code, widened(SSE_MULTIPLY, is_pair), XMM1, in_register(XMM2));
        x86(e->code, widened(SSE_ADD, is_pair), XMM0, in_register(XMM1));
    }
}

// A vector on the left is a row.
static bool emit_product(Emitter *e) {
    if (!is_sized(e, 0) || !is_sized(e, 1)) return false;
    Size left = size_in(e, 0).cols ? size_in(e, 0) : (Size){1, size_in(e, 0).rows};
    Size size = {left.rows, (uint8_t)cols_in(size_in(e, 1))};
    if (left.cols != size_in(e, 1).rows || length_in(size) > TINY_CELLS || length_in(size) * left.cols > MOST_TERMS)
        return false;
    load_operands(e);
    Location room = new_room(e, size);
    for (int col = 0; col < size.cols; col++)
        for (int row = 0; row < size.rows; row += 2) {
            sum_terms(e, left, row, col, row + 1 < size.rows);
            x86(e->code, widened(SSE_STORE, row + 1 < size.rows), XMM0, in_room(room, col * size.rows + row));
        }
    put_room(e, room, size);
    return true;
}

// Stores go by pairs, as the loads after them do, which lets the processor forward them.
static bool emit_transpose(Emitter *e) {
    if (!is_sized(e, 0)) return false;
    Size size = {(uint8_t)cols_in(size_in(e, 0)), size_in(e, 0).rows};
    load_operands(e);
    Location room = new_room(e, size);
    for (int place = 0; place < length_in(size); place++) {
        int from = place % size.rows * size.cols + place / size.rows;
        x86(e->code, place % 2 ? SSE_LOAD_HIGH : SSE_LOAD, XMM0, cell_at(0, from));
        if (place % 2 || place + 1 == length_in(size))
            x86(e->code, widened(SSE_STORE, place % 2), XMM0, in_room(room, place - place % 2));
    }
    put_room(e, room, size);
    return true;
}

bool emit_matrices(Emitter *e) {
    const Instruction *pc = e->pc;
    if (e->is_wary || pc->op < OP_BUILTIN || !pc->call->has_tiny_case || pc->call->has_names || pc->misses)
        return false;
    if (!can_put(e, cell_of(e, pc->a), SHAPE_REALS)) return false;
    switch (pc->op) {
    case OP_ADD: return emit_elementwise(e, SSE_ADD);
    case OP_SUBTRACT: return emit_elementwise(e, SSE_SUBTRACT);
    case OP_MULTIPLY: return emit_elementwise(e, SSE_MULTIPLY);
    case OP_DIVIDE: return emit_elementwise(e, SSE_DIVIDE);
    default:
        if (!strcmp(pc->call->callee->name, "%*%")) return emit_product(e);
        return !strcmp(pc->call->callee->name, "t") && emit_transpose(e);
    }
}
