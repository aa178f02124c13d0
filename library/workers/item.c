// An item's rows and its random stream.
#include "library/workers/item.h"

#include "formats/conversion.h"
#include "frontend/placed.h"
#include "frontend/vm.h"
#include "library/numerics/random/stream.h"
#include "runtime/away.h"

static void copy_slab(Runtime *rt, void *whole, Block slab, int64_t first) {
    (void)rt;
    copy_block(block_slice(*(Block *)whole, first, slab.rows, 0, slab.cols), slab);
}

// A view where that is worth having, and else a copy.
static Value rows_value(Runtime *rt, Type type, Block rows) {
    if (rows.buffer && !buffer_is_away(rows.buffer) && should_defer_size(rt, rows.rows * rows.cols))
        return matrix_on_block(rt, type, rows);
    Value copy = matrix_new(rt, type, rows.rows, rows.cols);
    visit_slabs(rt, rows, copy_slab, &(Block){NULL, cells_mut(rt, copy), rows.rows, rows.cols, rows.rows, rows.cell});
    return copy;
}

void run_item(Runtime *rt, const Task *task, Item *item) {
    check_interrupt(rt);
    const Inputs *inputs = task->inputs;
    Value arguments[1 + INPUT_LIMIT] = {item->argument};
    RowRange rows = partition_rows(inputs, item->index, item->index + 1);
    for (int i = 0; i < inputs->count; i++) {
        Block block = block_slice(inputs->blocks[i], rows.first, rows.end - rows.first, 0, inputs->blocks[i].cols);
        arguments[1 + i] = rows_value(rt, inputs->types[i], block);
    }
    // A state that is held here is copied by the first draw.
    Value seeded = scope_hold(rt, seed_random_stream(rt, (uint32_t)item->seed));
    use_sheets(rt, task->sheets);
    item->result = call_sealed(rt, task->captures, task->function, (Arguments){arguments, NULL, 1 + inputs->count});
    item->drew = !same_value(random_state_name(rt)->global, seeded);
}
