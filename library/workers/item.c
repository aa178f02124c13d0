// An item's rows and its random stream.
#include "library/workers/item.h"

#include "formats/conversion.h"
#include "frontend/engine/placed.h"
#include "frontend/vm.h"
#include "library/numerics/random/stream.h"
#include "library/sparse/distributed.h"
#include "runtime/attributes.h"
#include "runtime/buffers/away.h"
#include "runtime/scope.h"

static void copy_slab(Runtime *rt, void *whole, Block slab, int64_t first) {
    (void)rt;
    copy_block(block_slice(*(Block *)whole, first, slab.rows, 0, slab.cols), slab);
}

int64_t input_cells(const Inputs *inputs) {
    int64_t cells = 0;
    for (int i = 0; i < inputs->count; i++) cells += inputs->blocks[i].rows * inputs->blocks[i].cols;
    for (int i = 0; i < inputs->sparse_count; i++) cells += sparse_count(&inputs->sparse[i].block);
    return cells;
}

// A view where that is worth having, and else a copy.
static Value rows_value(Runtime *rt, Type type, Block rows) {
    if (rows.buffer && !buffer_is_away(rows.buffer) && should_defer_size(rt, rows.rows * rows.cols))
        return matrix_on_block(rt, type, rows);
    Value copy = matrix_new(rt, type, rows.rows, rows.cols);
    visit_slabs(rt, rows, copy_slab, &(Block){NULL, cells_mut(rt, copy), rows.rows, rows.cols, rows.rows, rows.cell});
    return copy;
}

static Value sparse_rows_value(Runtime *rt, const SparseInput *input, RowRange rows, Value attributes) {
    Workspace work = WORK_OF(rt);
    SparseBlock slice;
    sparse_slice(&work, &input->block, (Range){rows.first - input->first, rows.end - input->first},
                 (Range){0, input->block.cols}, &slice);
    Value v = work_result(rt, &work, &slice, input->kind);
    if (!is_null(attributes)) attr_set(rt, v, SYM(rt, dimnames), list_get(rt, attributes, "dimnames"));
    return v;
}

Value row_numbers(Runtime *rt, RowRange rows) {
    int64_t count = rows.end - rows.first;
    if (should_defer_size(rt, count)) return deferred_sequence(rt, T_INTEGER, (double)rows.first + 1, 1, count);
    Value numbers = vector_new(rt, T_INTEGER, count);
    int32_t *cells = ints_mut(rt, numbers);
    for (int64_t i = 0; i < count; i++) cells[i] = (int32_t)(rows.first + i + 1);
    return numbers;
}

static Arguments partition_arguments(Runtime *rt, const Inputs *inputs, const Item *item) {
    int count = (int)length_of(item->argument);
    Value *values = SCRATCH(rt, Value, 1 + count), *parts = values + 1;
    RowRange rows = partition_rows(inputs, item->index, item->index + 1);
    values[0] = row_numbers(rt, rows);
    for (int i = 0; i < count; i++) parts[i] = list_at(item->argument, i);
    for (int i = 0; i < inputs->count; i++) {
        Block block = block_slice(inputs->blocks[i], rows.first, rows.end - rows.first, 0, inputs->blocks[i].cols);
        Value cells = rows_value(rt, inputs->types[i], block), *part = &parts[inputs->places[i]];
        *part = is_null(*part) ? cells : CALL_BASE(rt, "attributes<-", cells, *part);
    }
    for (const SparseInput *input = inputs->sparse; input < inputs->sparse + inputs->sparse_count; input++)
        parts[input->place] = sparse_rows_value(rt, input, rows, parts[input->place]);
    return (Arguments){values, NULL, 1 + count};
}

void run_item(Runtime *rt, const Task *task, Item *item) {
    check_interrupt(rt);
    Arguments arguments = task->inputs->partitions > 0 ? partition_arguments(rt, task->inputs, item)
                                                       : (Arguments){&item->argument, NULL, 1};
    // A state that is held here is copied by the first draw.
    Value seeded = scope_hold(rt, seed_random_stream(rt, (uint32_t)item->seed));
    if (task->sheets) use_sheets(rt, task->sheets);
    item->result = call_sealed(rt, task->captures, task->function, arguments);
    item->drew = !same_value(random_state_name(rt)->global, seeded);
}
