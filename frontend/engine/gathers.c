// The copy is the stored transpose. The graph finds it by its recipe, and the memo decides how long it lives.
#include "frontend/engine/gathers.h"

#include "frontend/engine/engine.h"
#include "optimizer/memo.h"
#include "runtime/buffers/away.h"

enum {
    FEWEST_COLUMNS = 4,
    FEWEST_CELLS = 1 << 18,
    FEWEST_PICKED_CELLS = 1024, // that make up for the cost of a pass
    NUMBERS_SAMPLED = 16,
    MISS_COST = 8, // in cells that could be copied in that time
};

static bool is_stored_by_columns(Value x) {
    const Node *node = as_vector(x)->node ? node_resolve(as_vector(x)->node) : NULL;
    if (!node) return true;
    return node_is_stored(node) && !node_is_distributed(node) && !node->block.row_major &&
           !buffer_is_away(node->block.buffer);
}

bool picks_scattered_rows(Runtime *rt, Value x, Value index) {
    if (length_of(x) < FEWEST_CELLS || cols_of(x) < FEWEST_COLUMNS || !is_stored_by_columns(x)) return false;
    if (!is_type_in(index, T_INTEGER, T_REAL) || is_deferred(index) || length_of(index) < 2) return false;
    if (length_of(index) * cols_of(x) < FEWEST_PICKED_CELLS) return false;
    const double *numbers = reals(rt, index);
    for (int64_t i = 1; i < smaller(length_of(index), NUMBERS_SAMPLED); i++)
        if (numbers[i] > 0 && numbers[i] + 1 < numbers[i - 1]) return true;
    return false;
}

Value source_of_scattered_rows(Runtime *rt, Value x, int64_t count) {
    Graph *graph = deferred_graph(rt);
    Node *matrix = deferred_node(rt, x, rows_of(x), cols_of(x));
    Node *copy = node_place(graph, node_transpose(graph, matrix), 0);
    if (!node_is_stored(copy)) {
        bool pays = matrix->detours >= (double)node_cells(matrix) && memo_has_room(graph, copy);
        matrix->detours = pays ? 0 : matrix->detours + (double)(MISS_COST * count * node_cols(matrix));
        if (!pays) {
            graph_settle(graph);
            return x;
        }
        hold_for_scope(rt, (NodeList){&copy, 1});
        compute_nodes(rt, &copy, 1);
        memo_keep(graph, copy = node_resolve(copy), SHELF_RECURRING);
    }
    return deferred_wrap(rt, node_transpose(graph, copy), true);
}
