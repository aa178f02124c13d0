// Builds nodes from values, with R's recycling, and wraps them as values.
#include "frontend/engine/engine.h"

#include "frontend/engine/placed.h"
#include "frontend/engine/sparse.h"
#include "frontend/vm.h"
#include "runtime/attributes.h"
#include "runtime/buffers/away.h"

// More runs of adjacent columns or rows than this are gathered instead.
enum { COLUMN_RUN_LIMIT = 512, ROW_RUN_LIMIT = 4 };

typedef struct Shape {
    int64_t rows, cols;
} Shape;

// ---- Values and nodes

Graph *deferred_graph(Runtime *rt) {
    rt->engine->graph.line = script_position(rt).line;
    return &rt->engine->graph;
}

static Node *held_node(Value x) { return is_object(x) && as_vector(x)->node ? node_resolve(as_vector(x)->node) : NULL; }

// The vector keeps its leaf until it is written, so what was computed from it can be found again.
static Node *attach_leaf(Runtime *rt, Vector *vector, Shape shape) {
    Graph *graph = &rt->engine->graph;
    Type type = (Type)vector->header.type;
    Block block = {vector->buffer, vector->data, shape.rows,
                   shape.cols,     shape.rows,   type == T_REAL ? CELL_REAL : CELL_INT};
    vector->node = node_leaf(graph, NODE_LEAF, type, block);
    node_hold(graph, vector->node);
    rt->engine->has_new_leaf |= node_is_large(vector->node);
    return vector->node;
}

Node *deferred_node(Runtime *rt, Value x, int64_t rows, int64_t cols) {
    Graph *graph = &rt->engine->graph;
    Node *node = held_node(x);
    if (node) return node_reshape(graph, node, rows, cols);
    if (length_of(x) == 1)
        return node_constant(graph, type_of(x), is_unboxed_real(x) ? unboxed_real(x) : *reals(rt, x), 1, 1);
    // A vector is always a column first, so that its uses as a row and as a column are known to be the same.
    Shape shape = rows == 1 ? (Shape){cols, 1} : (Shape){rows, cols};
    Vector *vector = as_vector(x);
    node = vector->buffer ? attach_leaf(rt, vector, shape)
                          : node_small_leaf(graph, type_of(x), shape.rows, shape.cols, vector->data);
    return node_reshape(graph, node, rows, cols);
}

static Node *node_of(Runtime *rt, Value x) { return deferred_node(rt, x, rows_of(x), cols_of(x)); }
static Node *column_of(Runtime *rt, Value x) { return deferred_node(rt, x, length_of(x), 1); }

// A large node can be stored already where a loop has built it again.
static bool is_at_hand(const Node *node) {
    if (!node_is_stored(node) || node_is_distributed(node)) return false;
    return !node_is_large(node) ||
           (node_op(node) > NODE_REPEAT && block_is_packed(&node->block) && !buffer_is_on_disk(node->block.buffer));
}

// `like` is a matrix whose dim the result takes, or any other value.
static Value wrap_like(Runtime *rt, Node *node, Value like) {
    node_hold(&rt->engine->graph, node);
    Value result = vector_deferred(rt, node_type(node), node_cells(node), node);
    if (is_matrix(like)) set_matrix_shape(rt, result, rows_of(like), cols_of(like));
    graph_settle(&rt->engine->graph);
    bound_pending_work(rt, node);
    if (!node_is_distributed(node) && is_at_hand(node_resolve(node))) vector_cells(rt, result);
    return result;
}

Value deferred_wrap(Runtime *rt, Node *node, bool with_dim) {
    Shape shape = {node_rows(node), node_cols(node)};
    Value result = wrap_like(rt, node, NIL);
    if (with_dim) set_matrix_shape(rt, result, shape.rows, shape.cols);
    return result;
}

Value deferred_of_block(Runtime *rt, Type type, Block block) {
    Graph *graph = deferred_graph(rt);
    Scope scope = scope_open(rt);
    scope_adopt_buffer(rt, block.buffer);
    bool is_packed = block_is_packed(&block);
    Node *node = node_leaf(graph, NODE_LEAF, type, is_packed ? block_packed_as(block, block.rows, block.cols) : block);
    // A vector's own cells are packed, so others stand behind a window that copies them when they are asked for.
    return scope_return(rt, scope, deferred_wrap(rt, is_packed ? node : node_place(graph, node, 0), true));
}

Block deferred_block(Runtime *rt, Value x) {
    Block block;
    Node *node = held_node(x);
    if (node && node_rows(node) == rows_of(x) && node_view(node, &block) && !buffer_is_streamed(block.buffer)) {
        require_collectable(rt, node);
        bring_here(rt, block);
        return block;
    }
    void *cells = (void *)vector_cells(rt, x);
    return (Block){is_object(x) ? as_vector(x)->buffer : NULL, cells, rows_of(x), cols_of(x), rows_of(x),
                   type_of(x) == T_REAL ? CELL_REAL : CELL_INT};
}

// ---- Element-wise operators

// The cells' order is all that matters, so take the shape that spares the most work: that of a recipe that is as long
// as the result, or else that of a matrix.
static Shape working_shape(const Value *operands, int count, int64_t length) {
    Shape shape = {length, 1};
    int best = 0;
    for (int i = 0; i < count; i++) {
        if (length_of(operands[i]) != length) continue;
        const Node *node = held_node(operands[i]);
        bool is_set = node && (node_is_distributed(node) || !node_reshapes_freely(node));
        bool is_reshaped = is_set && is_matrix(operands[i]) && node_rows(node) != rows_of(operands[i]);
        is_set &= !is_reshaped;
        int claim = 2 * is_set + is_matrix(operands[i]);
        if (claim <= best) continue;
        best = claim;
        shape =
            is_set ? (Shape){node_rows(node), node_cols(node)} : (Shape){rows_of(operands[i]), cols_of(operands[i])};
    }
    return shape;
}

static Value first_matrix(const Value *operands, int count, int64_t length) {
    for (int i = 0; i < count; i++)
        if (is_matrix(operands[i]) && length_of(operands[i]) == length) return operands[i];
    return NIL;
}

static Node *recycled(Runtime *rt, Value x, Shape shape) {
    Graph *graph = &rt->engine->graph;
    int64_t length = shape.rows * shape.cols;
    if (length_of(x) == length) return deferred_node(rt, x, shape.rows, shape.cols);
    Node *column = column_of(rt, x);
    if (length_of(x) > length) column = node_slice(graph, column, 0, length, 0, 1);
    return node_repeat(graph, column, 1, shape.rows, shape.cols);
}

Value deferred_unary(Runtime *rt, UnaryOp op, Value x) {
    Graph *graph = deferred_graph(rt);
    Node *operand = recycled(rt, x, working_shape(&x, 1, length_of(x))), *result = node_unary(graph, op, operand);
    return wrap_like(rt, result == operand ? result : with_warnings_settled(rt, result), x);
}

Value deferred_binary(Runtime *rt, BinaryOp op, Value x, Value y) {
    Graph *graph = deferred_graph(rt);
    Value operands[] = {x, y};
    int64_t length = larger(length_of(x), length_of(y));
    Shape shape = working_shape(operands, 2, length);
    Node *left = recycled(rt, x, shape), *right = recycled(rt, y, shape);
    Node *result = with_warnings_settled(rt, node_binary(graph, op, left, right));
    return wrap_like(rt, result, first_matrix(operands, 2, length));
}

Value deferred_select(Runtime *rt, Value test, Value yes, Value no) {
    Graph *graph = deferred_graph(rt);
    Value operands[] = {test, yes, no};
    Shape shape = working_shape(operands, 3, length_of(test));
    Node *inputs[3];
    for (int i = 0; i < 3; i++) inputs[i] = recycled(rt, operands[i], shape);
    return wrap_like(rt, node_select(graph, inputs[0], inputs[1], inputs[2]),
                     first_matrix(operands, 3, length_of(test)));
}

Value deferred_distribution(Runtime *rt, RmathFunction function, unsigned flags, const Value *arguments,
                            int64_t length) {
    Graph *graph = deferred_graph(rt);
    Shape shape = working_shape(arguments, 3, length);
    Node *inputs[3];
    for (int i = 0; i < 3; i++) inputs[i] = recycled(rt, arguments[i], shape);
    return wrap_like(rt, with_warnings_settled(rt, node_distribution(graph, function, flags, inputs)),
                     first_matrix(arguments, 3, length));
}

// ---- Symbolic values

Value deferred_constant(Runtime *rt, Type type, double value, int64_t length) {
    return deferred_wrap(rt, node_constant(deferred_graph(rt), type, value, length, 1), false);
}

Value deferred_sequence(Runtime *rt, Type type, double from, double step, int64_t length) {
    return deferred_wrap(rt, node_sequence(deferred_graph(rt), type, from, step, length), false);
}

Value deferred_repeat(Runtime *rt, Value x, int64_t each, int64_t length) {
    Graph *graph = deferred_graph(rt);
    Node *cells = held_node(x) && each == 1 && length == length_of(x) ? held_node(x) : column_of(rt, x);
    return deferred_wrap(rt, each == 1 && length == length_of(x) ? cells : node_repeat(graph, cells, each, length, 1),
                         false);
}

Value deferred_diagonal(Runtime *rt, Value x, int64_t n) {
    Graph *graph = deferred_graph(rt);
    return deferred_wrap(rt, node_diagonal(graph, recycled(rt, x, (Shape){n, 1})), true);
}

// ---- Matrices

Value deferred_transpose(Runtime *rt, Value x) {
    Graph *graph = deferred_graph(rt);
    return deferred_wrap(rt, node_transpose(graph, node_of(rt, x)), true);
}

Value deferred_product(Runtime *rt, Value x, Value y, int64_t rows, int64_t inner, int64_t cols) {
    Value centred = centred_product(rt, x, y, rows, inner, cols);
    if (!is_null(centred)) return centred;
    Graph *graph = deferred_graph(rt);
    Node *left = deferred_node(rt, x, rows, inner), *right = deferred_node(rt, y, inner, cols);
    return deferred_wrap(rt, node_product(graph, NODE_AB, left, right), true);
}

// A balanced tree, so that many parts make no deep recipe.
static Node *bind_all(Graph *graph, NodeOp op, Node *const *parts, int count) {
    if (count == 1) return parts[0];
    Node *first = bind_all(graph, op, parts, count / 2);
    return node_bind(graph, op, first, bind_all(graph, op, parts + count / 2, count - count / 2));
}

static Value bind(Runtime *rt, NodeOp op, const Value *parts, int count, int64_t extent) {
    Graph *graph = deferred_graph(rt);
    Node **nodes = (Node **)scratch(rt, count, sizeof(Node *));
    for (int i = 0; i < count; i++) {
        nodes[i] = is_matrix(parts[i]) ? node_of(rt, parts[i]) : recycled(rt, parts[i], (Shape){extent, 1});
        if (op == NODE_RBIND && !is_matrix(parts[i])) nodes[i] = node_transpose(graph, nodes[i]);
    }
    return deferred_wrap(rt, bind_all(graph, op, nodes, count), true);
}

Value deferred_cbind(Runtime *rt, const Value *parts, int count, int64_t extent) {
    return bind(rt, NODE_CBIND, parts, count, extent);
}

Value deferred_rbind(Runtime *rt, const Value *parts, int count, int64_t extent) {
    return bind(rt, NODE_RBIND, parts, count, extent);
}

// ---- Parts

// The numbers of a selection that is at most `limit` runs of adjacent ones, and else NULL.
static const int32_t *in_few_runs(Runtime *rt, Selection selection, int limit) {
    if (is_null(selection.numbers)) return NULL;
    const int32_t *numbers = integers(rt, selection.numbers);
    for (int64_t i = 1; i < selection.count && limit > 0; i++) limit -= numbers[i] - 1 != numbers[i - 1];
    return limit > 0 ? numbers : NULL;
}

// A shift with a wrap, or a few rows left out: the runs are views, and need no gather.
static const int32_t *row_runs(Runtime *rt, Value x, Selection rows) {
    if (!should_defer_size(rt, rows.count * cols_of(x)) || is_deferred(rows.numbers)) return NULL;
    return held_node(x) && node_is_distributed(held_node(x)) ? NULL : in_few_runs(rt, rows, ROW_RUN_LIMIT);
}

static Node *bound_runs(Runtime *rt, NodeOp op, Node *x, const int32_t *numbers, int64_t count) {
    Graph *graph = &rt->engine->graph;
    NodeList runs = {0};
    for (int64_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && numbers[end] - 1 == numbers[end - 1]) end++;
        LIST_ADD(rt, runs,
                 op == NODE_CBIND ? node_slice(graph, x, 0, node_rows(x), numbers[start] - 1, end - start)
                                  : node_slice(graph, x, numbers[start] - 1, end - start, 0, node_cols(x)));
    }
    return bind_all(graph, op, runs.items, runs.count);
}

// `runs` are the selection's numbers, where it is to be taken run by run.
static Node *rows_in(Runtime *rt, Node *x, Selection rows, const int32_t *runs) {
    Graph *graph = &rt->engine->graph;
    if (is_null(rows.numbers)) return node_slice(graph, x, rows.start, rows.count, 0, node_cols(x));
    return runs ? bound_runs(rt, NODE_RBIND, x, runs, rows.count) : node_gather(graph, x, column_of(rt, rows.numbers));
}

static Node *columns_in(Runtime *rt, Node *x, Selection cols, const int32_t *runs) {
    Graph *graph = &rt->engine->graph;
    if (is_null(cols.numbers)) return node_slice(graph, x, 0, node_rows(x), cols.start, cols.count);
    if (runs) return bound_runs(rt, NODE_CBIND, x, runs, cols.count);
    return node_transpose(graph, rows_in(rt, node_transpose(graph, x), cols, NULL));
}

// The same selection with its count set, and as a run where its numbers are one.
static Selection simplified(Runtime *rt, Selection selection) {
    if (is_null(selection.numbers)) return selection;
    int64_t count = selection.count = length_of(selection.numbers);
    const Node *node = held_node(selection.numbers);
    if (node && node_is(node, NODE_SEQUENCE) && node->form.step == 1)
        return selection_run((int64_t)node->form.value - 1, count);
    if (is_deferred(selection.numbers)) return selection;
    const int32_t *numbers = integers(rt, selection.numbers);
    for (int64_t i = 1; i < count; i++)
        if (numbers[i] - 1 != numbers[i - 1]) return selection;
    return selection_run(numbers[0] - 1, count);
}

static void note_part(Runtime *rt, Value x, int64_t cells) {
    if (!held_node(x) || should_defer_size(rt, cells)) return;
    note_peek(rt, held_node(x), as_object(x)->refs > 1);
    if (held_node(x) && node_is_stored(held_node(x)) && !node_is_distributed(held_node(x))) vector_cells(rt, x);
}

Value deferred_submatrix(Runtime *rt, Value x, Selection rows, Selection cols) {
    rows = simplified(rt, rows);
    cols = simplified(rt, cols);
    note_part(rt, x, rows.count * cols.count);
    bool has_long_columns = rows_of(x) >= (cols.count < COLUMN_RUN_LIMIT ? cols.count : COLUMN_RUN_LIMIT);
    const int32_t *of_columns = has_long_columns ? in_few_runs(rt, cols, COLUMN_RUN_LIMIT) : NULL;
    const int32_t *of_rows = row_runs(rt, x, rows);
    deferred_graph(rt);
    Node *node = node_of(rt, x);
    // A gather needs its input whole, so it comes after a run of columns, which is a view.
    if (is_null(cols.numbers))
        return deferred_wrap(rt, rows_in(rt, columns_in(rt, node, cols, NULL), rows, of_rows), true);
    return deferred_wrap(rt, columns_in(rt, rows_in(rt, node, rows, of_rows), cols, of_columns), true);
}

Value deferred_elements(Runtime *rt, Value x, Selection cells) {
    cells = simplified(rt, cells);
    note_part(rt, x, cells.count);
    const int32_t *runs = is_matrix(x) ? NULL : row_runs(rt, x, cells);
    Graph *graph = deferred_graph(rt);
    Node *node = held_node(x);
    if (node && is_null(cells.numbers)) {
        int64_t row = cells.start % node_rows(node), col = cells.start / node_rows(node);
        if (row + cells.count <= node_rows(node))
            return deferred_wrap(rt, node_slice(graph, node, row, cells.count, col, 1), false);
    }
    return deferred_wrap(rt, rows_in(rt, column_of(rt, x), cells, runs), false);
}

// ---- Reductions

Value deferred_reduce(Runtime *rt, ReduceOp op, Margin margin, bool na_rm, Value x) {
    static const NodeOp ops[] = {
        [MARGIN_ALL] = NODE_REDUCE, [MARGIN_ROWS] = NODE_ROW_REDUCE, [MARGIN_COLUMNS] = NODE_COL_REDUCE};
    Value dots = op == REDUCE_SUM && margin == MARGIN_ROWS && !na_rm ? sums_of_picked_rows(rt, x) : NIL;
    if (!is_null(dots)) return dots;
    Graph *graph = deferred_graph(rt);
    Node *input = margin == MARGIN_ALL && held_node(x) ? held_node(x) : node_of(rt, x);
    return deferred_wrap(rt, node_reduce(graph, ops[margin], op, na_rm ? SKIP_MISSING : 0, input), false);
}

Value deferred_which_in_rows(Runtime *rt, ReduceOp op, bool last, bool na_rm, Value x) {
    Graph *graph = deferred_graph(rt);
    unsigned options = (last ? LAST_OF_TIES : 0) | (na_rm ? SKIP_MISSING : 0);
    return deferred_wrap(rt, node_reduce(graph, NODE_ROW_WHICH, op, options, node_of(rt, x)), false);
}

Value deferred_group_sums(Runtime *rt, Value x, Value groups, int64_t group_count) {
    Graph *graph = deferred_graph(rt);
    Node *rows = length_of(x) == 1 ? recycled(rt, x, (Shape){length_of(groups), 1}) : node_of(rt, x);
    return deferred_wrap(rt, node_group_sums(graph, rows, column_of(rt, groups), group_count), true);
}

int64_t deferred_group_limit(Value groups) {
    const Node *node = held_node(groups);
    while (node && (node_is_window(node) || (node_is(node, NODE_UNARY) && node->form.variant == UNARY_AS_REAL)))
        node = node_input(node, 0);
    return node && node_is(node, NODE_ROW_WHICH) ? node_cols(node_input(node, 0)) : 0;
}
