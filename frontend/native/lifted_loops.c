// Offers the remaining rounds of a hot `for` loop to the library, which may run them all at once: see
// library/arithmetic/lifting/loops.sam.
#include "frontend/native/native.h"

// An attempt costs as much as so many rounds, of the interpreter and of native code. After a failure it takes more.
enum { FEWEST_ROUNDS = 1000, FEWEST_NATIVE_ROUNDS = 4000, MOST_DECLINES = 6 };
// A longer loop goes in batches, which bounds what is stored for its rounds.
enum { MOST_ROUNDS = 1 << 15 };

// On single numbers alone, native code is quicker.
static bool works_on_vectors(const Instruction *edge, bool is_native) {
    for (const Instruction *pc = edge + edge->d; pc < edge; pc++) {
        if (pc->op == OP_CALL && !is_native) return true;
        if (pc->op >= OP_BUILTIN && !pc->call->replaces && pc->seen >= SHAPE_LOGICALS && pc->seen <= SHAPE_DATA)
            return true;
    }
    return false;
}

static bool is_lifted(Runtime *rt, Activation *activation, const Instruction *edge, int32_t current, int32_t last) {
    Scope scope = scope_open(rt);
    Value sequence = activation->frame->registers[edge->b + LOOP_SEQUENCE];
    Value items = CALL_BASE(rt, ":", integer_value(current), integer_value(last));
    if (!is_unbound(sequence)) items = CALL_BASE(rt, "[", sequence, items);
    Value loop = activation->code->program->sites[edge->site].call;
    bool is_done =
        same_value(CALL_BASE(rt, ".liftLoop", loop, items, object_value(activation->env)), logical_value(true));
    scope_close(rt, scope);
    return is_done;
}

bool lift_loop(Runtime *rt, Activation *activation, Instruction *edge, bool is_native) {
    if (edge->op != OP_FOR_NEXT || edge->misses >= MOST_DECLINES || rt->options.no_optimize) return false;
    Value *registers = activation->frame->registers, sequence = registers[edge->b + LOOP_SEQUENCE];
    int32_t current = unboxed_int(registers[edge->b + LOOP_CURRENT]),
            last = unboxed_int(registers[edge->b + LOOP_LAST]);
    if ((int64_t)last - current < (int64_t)(is_native ? FEWEST_NATIVE_ROUNDS : FEWEST_ROUNDS) << 3 * edge->misses)
        return false;
    if ((!is_unbound(sequence) && !quick_numbers(sequence)) || !is_unboxed(registers[edge->a])) return false;
    if (activation->code->program->is_library || !works_on_vectors(edge, is_native)) return false;
    last = (int32_t)smaller(last, (int64_t)current + MOST_ROUNDS);
    edge->seen = is_lifted(rt, activation, edge, current, last);
    if (!edge->seen) {
        edge->misses++;
        return false;
    }
    registers[edge->b + LOOP_CURRENT] = integer_value(last);
    registers[edge->a] = is_unbound(sequence) ? integer_value(last) : quick_cell(as_vector(sequence), last - 1);
    return true;
}
