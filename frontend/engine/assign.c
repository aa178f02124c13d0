// Builds the nodes for assignments: choices between cells, and bindings of parts.
#include "frontend/engine/assign.h"

#include "optimizer/filter.h"

// A matrix that is filled by a loop is kept as its columns, or its rows, up to this many.
enum { MOST_FILLED_PARTS = 64 };
// An assignment to this share of the cells costs about as much as making all anew.
static const double LARGE_SHARE = 0.6;

static Node *matrix_node(Runtime *rt, Value x) { return deferred_node(rt, x, rows_of(x), cols_of(x)); }
static const Node *recipe_of(Value x) { return is_deferred(x) ? node_resolve(as_vector(x)->node) : NULL; }

// ---- By a mask

static bool is_never_missing(const Node *mask) {
    if (!node_is(mask, NODE_UNARY)) return false;
    if (mask->form.variant == UNARY_NOT) return is_never_missing(node_input(mask, 0));
    return mask->form.variant >= UNARY_IS_NA && mask->form.variant <= UNARY_IS_INFINITE;
}

Value deferred_assign_where(Runtime *rt, Value x, Value mask, Value value) {
    // An NA in the mask selects nothing.
    if (!is_deferred(mask) || !is_never_missing(recipe_of(mask)))
        mask = deferred_binary(rt, BINARY_MAX_PRESENT, mask, real_value(0));
    if (length_of(mask) < length_of(x)) mask = deferred_repeat(rt, mask, 1, length_of(x));
    return deferred_select(rt, mask, value, x);
}

Value deferred_assign_filtered(Runtime *rt, Value x, Value mask, Value value) {
    if (!is_deferred(value)) return UNBOUND;
    Node *cells = node_resolve(as_vector(value)->node), *positions = filter_of(cells), *result = NULL;
    int64_t width = length_of(x) / length_of(mask);
    if (!positions || node_cols(cells) != width) return UNBOUND;
    Graph *graph = deferred_graph(rt);
    if (node_input(positions, 0) == node_resolve(deferred_node(rt, mask, length_of(mask), 1)))
        result = assigned_through_filter(graph, matrix_node(rt, x), positions, cells);
    if (result) return deferred_wrap(rt, result, false);
    graph_settle(graph);
    return UNBOUND;
}

Value deferred_assign_diagonal(Runtime *rt, Value x, Value value) {
    const Node *recipe = recipe_of(x);
    if (!recipe || node_is_free(recipe) || (length_of(value) != 1 && length_of(value) != rows_of(x))) return UNBOUND;
    Graph *graph = deferred_graph(rt);
    Node *rows = node_sequence(graph, T_REAL, 1, 1, rows_of(x)), *cols = node_sequence(graph, T_REAL, 1, 1, cols_of(x));
    Node *on_diagonal = node_binary(graph, BINARY_EQUAL, rows, node_transpose(graph, cols));
    Node *cells = node_select(graph, on_diagonal, deferred_node(rt, value, length_of(value), 1), matrix_node(rt, x));
    return deferred_wrap(rt, cells, false);
}

// ---- To an area

static int64_t extent_along(NodeOp binding, const Node *x) {
    return binding == NODE_CBIND ? node_cols(x) : node_rows(x);
}

static Node *run_along(Graph *graph, NodeOp binding, Node *x, int64_t start, int64_t count) {
    return binding == NODE_CBIND ? node_slice(graph, x, 0, node_rows(x), start, count)
                                 : node_slice(graph, x, start, count, 0, node_cols(x));
}

// x with `part` in place of its columns, or its rows, from `start`. What was assigned there before is let go.
static Node *spliced(Graph *graph, NodeOp binding, Node *x, int64_t start, Node *part) {
    int64_t end = start + extent_along(binding, part), extent = extent_along(binding, x);
    if (node_is(x, binding)) {
        Node *first = node_input(x, 0), *second = node_input(x, 1);
        int64_t split = extent_along(binding, first);
        if (end <= split) return node_bind(graph, binding, spliced(graph, binding, first, start, part), second);
        if (start >= split)
            return node_bind(graph, binding, first, spliced(graph, binding, second, start - split, part));
    }
    if (end < extent) part = node_bind(graph, binding, part, run_along(graph, binding, x, end, extent - end));
    return start > 0 ? node_bind(graph, binding, run_along(graph, binding, x, 0, start), part) : part;
}

static bool has_work(Value x) { return is_deferred(x) && !node_is_free(recipe_of(x)); }

// The columns of a pending matrix, filled one by one, can share a pass. Once it is stored, it is written in place.
static bool is_being_filled(Value x, Area area, Value value) {
    const Node *recipe = recipe_of(x);
    if (!recipe || !(has_work(value) || length_of(value) == 1)) return false;
    bool by_columns = area.rows == rows_of(x) && cols_of(x) <= MOST_FILLED_PARTS;
    bool by_rows = area.cols == cols_of(x) && rows_of(x) <= MOST_FILLED_PARTS;
    return (by_columns || by_rows) && (node_is(recipe, NODE_CONSTANT) || node_is_binding(recipe));
}

Value deferred_assign_area(Runtime *rt, Value x, Area area, Value value) {
    bool is_run = area.cols == 0;
    if (is_run) area.cols = 1;
    int64_t cells = area.rows * area.cols;
    bool is_most = has_work(value) && (double)cells >= LARGE_SHARE * (double)length_of(x);
    if (!should_defer_size(rt, cells) || !(is_most || (!is_run && is_being_filled(x, area, value)))) return UNBOUND;
    Graph *graph = deferred_graph(rt);
    Type type = wider_type(type_of(x), type_of(value));
    Node *whole = node_cast(graph, type, is_run ? deferred_node(rt, x, length_of(x), 1) : matrix_node(rt, x));
    Node *part = length_of(value) == 1 ? node_broadcast(graph, deferred_node(rt, value, 1, 1), area.rows, area.cols)
                                       : deferred_node(rt, value, area.rows, area.cols);
    Node *band = run_along(graph, NODE_RBIND, whole, area.row, area.rows);
    band = spliced(graph, NODE_CBIND, band, area.col, node_cast(graph, type, part));
    return deferred_wrap(rt, spliced(graph, NODE_RBIND, whole, area.row, band), false);
}
