// Builds the nodes for masks and for matrix subscripts.
#include "frontend/engine/index.h"

// Picking a cell costs a comparison for each column.
enum { MOST_COLUMNS = 1024 };

Value deferred_true_positions(Runtime *rt, Value mask) {
    double count = *reals(rt, deferred_reduce(rt, REDUCE_SUM, MARGIN_ALL, false, mask));
    if (!(count > 0)) return NIL;
    Graph *graph = deferred_graph(rt);
    NodeForm form = {.op = NODE_WHICH, .type = T_INTEGER, .input_count = 1, .rows = (int64_t)count, .cols = 1};
    Node *flags = deferred_node(rt, mask, length_of(mask), 1);
    return deferred_wrap(rt, node_intern(graph, form, &flags), false);
}

int64_t deferred_place_of_extreme(Runtime *rt, ReduceOp op, Value x) {
    const Node *recipe = node_resolve(as_vector(x)->node);
    int64_t place = length_of(x), rows = node_rows(recipe) == 1 ? place : node_rows(recipe), cols = place / rows;
    Graph *graph = deferred_graph(rt);
    Node *by_column = node_transpose(graph, deferred_node(rt, x, rows, cols));
    Value each_row = deferred_wrap(rt, node_reduce(graph, NODE_ROW_WHICH, op, SKIP_MISSING, by_column), false);
    if (cols == 1) return *integers(rt, each_row) == NA_INT ? place : *integers(rt, each_row) - 1;
    graph = deferred_graph(rt);
    Node *cells = node_cast(graph, T_REAL, deferred_node(rt, x, rows, cols));
    const double *extremes =
        reals(rt, deferred_wrap(rt, node_reduce(graph, NODE_COL_REDUCE, op, SKIP_MISSING, cells), false));
    const int32_t *found = integers(rt, each_row);
    for (int64_t j = 0, best = 0; j < cols; j++) {
        if (found[j] == NA_INT) continue;
        if (place < length_of(x) && !(op == REDUCE_MAX ? extremes[j] > extremes[best] : extremes[j] < extremes[best]))
            continue;
        best = j;
        place = j * rows + found[j] - 1;
    }
    return place;
}

static Node *pending_positions(Value index, int64_t length) {
    Node *node = is_number(index) && is_deferred(index) ? node_resolve(as_vector(index)->node) : NULL;
    return node && node_is(node, NODE_WHICH) && node_rows(node_input(node, 0)) == length ? node : NULL;
}

bool is_pending_which(Value index, int64_t length) { return pending_positions(index, length) != NULL; }

Value deferred_mask_of(Runtime *rt, Value index, int64_t length) {
    Node *positions = pending_positions(index, length);
    deferred_graph(rt);
    return positions ? deferred_wrap(rt, node_input(positions, 0), false) : NIL;
}

// The second column of an index whose first counts the rows of x, or UNBOUND.
static Value columns_of_each_row(Runtime *rt, Value x, Value index) {
    if (!is_matrix(x) || !is_number(x) || !is_deferred(x) || cols_of(x) > MOST_COLUMNS) return UNBOUND;
    if (!is_matrix(index) || !is_type_in(index, T_INTEGER, T_REAL) || !is_deferred(index)) return UNBOUND;
    const Node *pair = node_resolve(as_vector(index)->node);
    if (!node_is(pair, NODE_CBIND) || node_rows(pair) != rows_of(x) || rows_of(index) != rows_of(x) ||
        node_cols(pair) != 2)
        return UNBOUND;
    const NodeForm *rows = &node_input(pair, 0)->form;
    if (rows->op != NODE_SEQUENCE || rows->value != 1 || rows->step != 1) return UNBOUND;
    deferred_graph(rt);
    Value columns = deferred_wrap(rt, node_input(pair, 1), false);
    Value least = deferred_reduce(rt, REDUCE_MIN, MARGIN_ALL, false, columns);
    Value most = deferred_reduce(rt, REDUCE_MAX, MARGIN_ALL, false, columns);
    return *reals(rt, least) >= 1 && *reals(rt, most) <= (double)cols_of(x) ? columns : UNBOUND;
}

static Node *chosen_cells(Runtime *rt, Graph *graph, Value x, Value columns) {
    Node *chosen = node_cast(graph, T_INTEGER, deferred_node(rt, columns, rows_of(x), 1));
    return node_binary(graph, BINARY_EQUAL, chosen,
                       node_transpose(graph, node_sequence(graph, T_INTEGER, 1, 1, cols_of(x))));
}

Value deferred_row_cells(Runtime *rt, Value x, Value index) {
    Value columns = columns_of_each_row(rt, x, index);
    if (is_unbound(columns)) return UNBOUND;
    Graph *graph = deferred_graph(rt);
    Node *cells = node_select(graph, chosen_cells(rt, graph, x, columns), deferred_node(rt, x, rows_of(x), cols_of(x)),
                              node_constant(graph, T_REAL, 0, 1, 1));
    Node *sums = node_reduce(graph, NODE_ROW_REDUCE, REDUCE_SUM, 0, cells);
    return deferred_wrap(rt, node_cast(graph, type_of(x), sums), false);
}

Value deferred_assign_row_cells(Runtime *rt, Value x, Value index, Value value) {
    if (!is_number(value) || (length_of(value) != 1 && length_of(value) != rows_of(x))) return UNBOUND;
    Value columns = columns_of_each_row(rt, x, index);
    if (is_unbound(columns)) return UNBOUND;
    Graph *graph = deferred_graph(rt);
    Node *cells = node_select(graph, chosen_cells(rt, graph, x, columns), deferred_node(rt, value, length_of(value), 1),
                              deferred_node(rt, x, rows_of(x), cols_of(x)));
    return deferred_wrap(rt, cells, true);
}
