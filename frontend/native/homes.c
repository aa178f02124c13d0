// Where native code keeps things: the loop's memory, and the machine's registers.
#include "frontend/native/emitter.h"

typedef struct Pooled {
    uint64_t bits;
    Location place;
} Pooled;

static const Gpr home_registers[] = {R12, R13, R14, R15, R8, R9, R10, R11};

Location add_to_memory(Emitter *e, const void *bytes, size_t size) {
    Location place = at(STATE, e->memory->length);
    text_add_span(e->memory, bytes ? bytes : scratch_zeros(e->rt, 1, size), size);
    return place;
}

Location in_pool(Emitter *e, uint64_t bits) {
    for (int32_t i = 0; i < ITEM_COUNT(e->pool, Pooled); i++)
        if (ITEMS(e->pool, Pooled)[i].bits == bits) return ITEMS(e->pool, Pooled)[i].place;
    Location place = add_to_memory(e, &bits, sizeof bits);
    APPEND(e->pool, Pooled, {bits, place});
    return place;
}

static Location memory_home(Cell cell) { return at(STATE, sizeof(NativeState) + (size_t)cell * sizeof(Value)); }

Location home(Emitter *e, Cell cell, Shape shape) {
    Home *chosen = &e->homes[cell][shape == SHAPE_REAL];
    chosen->uses += e->weight;
    return chosen->reg ? in_register(chosen->reg) : memory_home(cell);
}

void fill_home(Emitter *e, Cell cell, Shape shape) {
    if (shape == SHAPE_RANGE) return;
    Location place = home(e, cell, shape);
    if (shape != SHAPE_REAL) {
        x86(e->code, X86_STORE | WIDE, RAX, place);
    } else if (place.is_memory) {
        x86(e->code, SSE_STORE, XMM0, place);
    } else {
        x86(e->code, SSE_COPY, place.base, in_register(XMM0));
    }
}

static bool outlives_calls(int reg, bool is_real) { return !is_real && reg >= R12; }

static void move_exposed_homes(Emitter *e, int for_integers, int for_reals) {
    for (Cell cell = 0; cell < e->free_cell; cell++) {
        if (!e->known[cell].is_proven || is_constant(e, cell) || shape_in(e, cell) == SHAPE_RANGE) continue;
        bool is_real = shape_in(e, cell) == SHAPE_REAL;
        Home *exposed = &e->homes[cell][is_real];
        exposed->calls += e->weight;
        if (exposed->reg && !outlives_calls(exposed->reg, is_real))
            x86(e->code, is_real ? for_reals : for_integers, exposed->reg, memory_home(cell));
    }
}

void call_out(Emitter *e, uintptr_t function) {
    move_exposed_homes(e, X86_STORE | WIDE, SSE_STORE);
    x86_load_number(e->code, RAX, function);
    x86(e->code, X86_CALL, 0, in_register(RAX));
    move_exposed_homes(e, X86_LOAD | WIDE, SSE_LOAD);
}

static void give_register(Emitter *e, int reg, bool is_real) {
    Home *best = NULL;
    double most = 0;
    for (Cell cell = 0; cell < e->cell_count; cell++) {
        Home *candidate = &e->homes[cell][is_real];
        double gain = candidate->uses - (outlives_calls(reg, is_real) ? 0 : candidate->calls);
        if (candidate->reg || gain <= most) continue;
        best = candidate;
        most = gain;
    }
    if (best) best->reg = reg;
}

void choose_registers(Emitter *e) {
    for (Cell cell = 0; cell < e->cell_count; cell++) e->homes[cell][false].reg = e->homes[cell][true].reg = 0;
    for (size_t i = 0; i < COUNT_OF(home_registers); i++) give_register(e, home_registers[i], false);
    for (int xmm = XMM2 + 1; xmm < XMM_COUNT; xmm++) give_register(e, xmm, true);
    for (Cell cell = 0; cell < e->cell_count; cell++)
        for (int is_real = 0; is_real < 2; is_real++)
            e->homes[cell][is_real] = (Home){.reg = e->homes[cell][is_real].reg};
}
