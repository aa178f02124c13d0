// The constructors of nodes. They settle shape and type, and keep symbolic values in one canonical form.
#include "optimizer/node.h"

// A reshape is moved to the operands through this many element-wise steps at most.
enum { RESHAPE_DEPTH = 6, FREE_DEPTH = 8, WIDE_SIDE = 64 };

static Node *make(Graph *graph, NodeForm form, Node *x, Node *y) {
    form.input_count = y ? 2 : 1;
    return node_intern(graph, form, (Node *[]){x, y});
}

// ---- Reading

bool node_is_broadcast(const Node *node) {
    if (!node_is(node, NODE_REPEAT)) return false;
    const Node *x = node_input(node, 0);
    if (node_cells(x) == 1) return true;
    if (node_cols(x) == 1) return node_rows(x) == node_rows(node) && node->form.each == 1;
    return node_rows(x) == 1 && node_cols(x) == node_cols(node) && node->form.each == node_rows(node);
}

bool node_view(const Node *node, Block *block) {
    if (node_is_stored(node)) {
        *block = node->block;
        return true;
    }
    if (!node_is_window(node) || !node_view(node_input(node, 0), block)) return false;
    if (node_is(node, NODE_AT)) *block = block_transposed(*block);
    if (node_is(node, NODE_SLICE))
        *block = block_slice(*block, node->form.row, node_rows(node), node->form.col, node_cols(node));
    return true;
}

bool node_is_free(const Node *node) {
    if (node_arity(node) == 0 || node_is(node, NODE_DIAGONAL) || node_is(node, NODE_REPEAT)) return true;
    if (node_is(node, NODE_SPARSE)) return true;
    if (node_is_window(node)) return node_is_free(node_input(node, 0));
    return node_is_binding(node) && node->depth <= FREE_DEPTH && node_is_free(node_input(node, 0)) &&
           node_is_free(node_input(node, 1));
}

Factors node_factors(const Node *product) {
    NodeOp op = node_op(product);
    Node *left = node_input(product, 0), *right = op == NODE_ATA ? left : node_input(product, 1);
    bool left_transposed = op == NODE_ATB || op == NODE_ATA;
    return (Factors){left, right, left_transposed, op == NODE_ABT, left_transposed ? node_rows(left) : node_cols(left)};
}

bool node_is_wide_product(const Node *node) {
    return node_is_product(node) && node_factors(node).inner > WIDE_SIDE && node_rows(node) > WIDE_SIDE &&
           node_cols(node) > WIDE_SIDE;
}

// ---- Symbolic values

Node *node_constant(Graph *graph, Type type, double value, int64_t rows, int64_t cols) {
    return node_intern(graph, (NodeForm){.op = NODE_CONSTANT, .type = type, .rows = rows, .cols = cols, .value = value},
                       NULL);
}

Node *node_sequence(Graph *graph, Type type, double from, double step, int64_t count) {
    NodeForm form = {.op = NODE_SEQUENCE, .type = type, .rows = count, .cols = 1, .value = from, .step = step};
    return node_intern(graph, form, NULL);
}

Node *node_diagonal(Graph *graph, Node *column) {
    int64_t n = node_rows(column);
    if (n == 1) return column;
    return make(graph, (NodeForm){.op = NODE_DIAGONAL, .type = node_type(column), .rows = n, .cols = n}, column, NULL);
}

Node *node_repeat(Graph *graph, Node *x, int64_t each, int64_t rows, int64_t cols) {
    int64_t length = node_cells(x);
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, rows, cols);
    if (length == 1) each = 1;
    if (each == 1 && length == rows * cols) return node_reshape(graph, x, rows, cols);
    if (length > 1 && each == rows && length == cols) {
        x = node_reshape(graph, x, 1, cols);
    } else if (length > 1 && cols > 1 && rows % (length * each) == 0) {
        x = node_repeat(graph, x, each, rows, 1);
        each = 1;
    } else {
        x = node_reshape(graph, x, length, 1);
    }
    NodeForm form = {.op = NODE_REPEAT, .type = node_type(x), .rows = rows, .cols = cols};
    form.each = each;
    return make(graph, form, x, NULL);
}

Node *node_broadcast(Graph *graph, Node *x, int64_t rows, int64_t cols) {
    if (node_rows(x) == rows && node_cols(x) == cols) return x;
    return node_repeat(graph, x, node_rows(x) == 1 ? rows : 1, rows, cols);
}

// ---- Element-wise operators

static Node *without_broadcast(Graph *graph, Node *x) {
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, 1, 1);
    if (node_is(x, NODE_AT) && node_is_broadcast(node_input(x, 0)))
        return node_transpose(graph, node_input(node_input(x, 0), 0));
    return node_is_broadcast(x) ? node_input(x, 0) : x;
}

static void set_broadcast_shape(NodeForm *form, Node *const *inputs) {
    form->rows = form->cols = 1;
    for (int i = 0; i < form->input_count; i++) {
        if (node_rows(inputs[i]) != 1) form->rows = node_rows(inputs[i]);
        if (node_cols(inputs[i]) != 1) form->cols = node_cols(inputs[i]);
    }
}

// The operator is applied to the distinct cells only, and its result is broadcast.
static Node *elementwise(Graph *graph, NodeForm form, Node *const *operands) {
    set_broadcast_shape(&form, operands);
    int64_t rows = form.rows, cols = form.cols;
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < form.input_count; i++) inputs[i] = without_broadcast(graph, operands[i]);
    set_broadcast_shape(&form, inputs);
    return node_broadcast(graph, node_intern(graph, form, inputs), rows, cols);
}

Node *node_unary(Graph *graph, UnaryOp op, Node *x) {
    if (op == cast_to(node_type(x))) return x;
    if (node_is(x, NODE_DIAGONAL) && (op == UNARY_SQRT || op == UNARY_ABS))
        return node_diagonal(graph, node_unary(graph, op, node_input(x, 0)));
    // Tiles hold integers as doubles, where a negated 0 would keep its sign.
    if (op == UNARY_NEGATE && node_type(x) != T_REAL)
        return node_binary(graph, BINARY_SUBTRACT, node_constant(graph, T_INTEGER, 0, 1, 1), x);
    Type type = unary_type(op, node_type(x));
    if (op == cast_to(type) && type > node_type(x) && node_is(x, NODE_CONSTANT))
        return node_constant(graph, type, x->form.value, node_rows(x), node_cols(x));
    return elementwise(graph, (NodeForm){.op = NODE_UNARY, .variant = op, .type = type, .input_count = 1}, &x);
}

Node *node_cast(Graph *graph, Type type, Node *x) { return node_unary(graph, cast_to(type), x); }

static bool is_modest_whole(double x) { return x == trunc(x) && fabs(x) < 0x1p30; }

// So that x[i + 1] is a slice where i is a range.
static Node *shifted_sequence(Graph *graph, Type type, const Node *x, const Node *shift, double sign) {
    if (!node_is(x, NODE_SEQUENCE) || !node_is(shift, NODE_CONSTANT) || node_cols(shift) > 1) return NULL;
    double from = x->form.value, step = x->form.step;
    if (!is_modest_whole(from) || !is_modest_whole(step) || !is_modest_whole(shift->form.value)) return NULL;
    if (!is_modest_whole(from + step * (double)node_rows(x)) || node_rows(shift) > node_rows(x)) return NULL;
    return node_sequence(graph, type, from + sign * shift->form.value, step, node_rows(x));
}

static bool is_positive_number(const Node *x) {
    return node_is(x, NODE_CONSTANT) && x->form.value > 0 && isfinite(x->form.value);
}

// Where the zeros of a diagonal matrix stay zeros, the result is one too.
static Node *diagonal_result(Graph *graph, BinaryOp op, Node *x, Node *y) {
    bool on_left = node_is(x, NODE_DIAGONAL), on_right = node_is(y, NODE_DIAGONAL);
    bool keeps_zeros =
        on_left && on_right ? op == BINARY_ADD || op == BINARY_SUBTRACT || op == BINARY_MULTIPLY
        : on_left ? is_positive_number(y) && (op == BINARY_MULTIPLY || op == BINARY_DIVIDE || op == BINARY_POWER)
                  : on_right && is_positive_number(x) && op == BINARY_MULTIPLY;
    if (!keeps_zeros) return NULL;
    return node_diagonal(graph, node_binary(graph, op, on_left ? node_input(x, 0) : without_broadcast(graph, x),
                                            on_right ? node_input(y, 0) : without_broadcast(graph, y)));
}

Node *node_binary(Graph *graph, BinaryOp op, Node *x, Node *y) {
    Node *diagonal = diagonal_result(graph, op, x, y);
    if (diagonal) return diagonal;
    Type type = binary_type(op, node_type(x), node_type(y));
    Node *shifted = op == BINARY_ADD ? shifted_sequence(graph, type, y, x, 1) : NULL;
    if (!shifted && op <= BINARY_SUBTRACT) shifted = shifted_sequence(graph, type, x, y, op == BINARY_ADD ? 1 : -1);
    if (shifted) return shifted;
    NodeForm form = {.op = NODE_BINARY, .variant = op, .type = type, .input_count = 2};
    return elementwise(graph, form, (Node *[]){x, y});
}

Node *node_select(Graph *graph, Node *test, Node *yes, Node *no) {
    NodeForm form = {.op = NODE_SELECT, .type = wider_type(node_type(yes), node_type(no)), .input_count = 3};
    return elementwise(graph, form, (Node *[]){test, yes, no});
}

Node *node_distribution(Graph *graph, RmathFunction function, unsigned flags, Node *const *inputs) {
    return elementwise(graph, (NodeForm){NODE_DISTRIBUTION, function, flags, T_REAL, .input_count = 3}, inputs);
}

// ---- Products and reductions

Node *node_transpose(Graph *graph, Node *x) {
    int64_t rows = node_cols(x), cols = node_rows(x);
    if (node_cells(x) == 1) return x;
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, rows, cols);
    return make(graph, (NodeForm){.op = NODE_AT, .type = node_type(x), .rows = rows, .cols = cols}, x, NULL);
}

static NodeForm product_form(NodeOp op, const Node *x, const Node *y) {
    int64_t rows = op == NODE_ATB || op == NODE_ATA ? node_cols(x) : node_rows(x);
    return (NodeForm){.op = op, .type = T_REAL, .rows = rows, .cols = op == NODE_ABT ? node_rows(y) : node_cols(y)};
}

Node *node_product(Graph *graph, NodeOp op, Node *x, Node *y) {
    return op == NODE_ATA ? make(graph, product_form(op, x, x), x, NULL) : make(graph, product_form(op, x, y), x, y);
}

Node *node_symmetric_product(Graph *graph, NodeOp op, Node *x, Node *y) {
    NodeForm form = product_form(op, x, y);
    form.options = ONE_TRIANGLE;
    return make(graph, form, x, y);
}

Node *node_solve(Graph *graph, Node *factors, bool transposed, unsigned options, Node *y) {
    NodeForm form = {NODE_SOLVE, transposed, options, T_REAL, .rows = node_rows(y), .cols = node_cols(y)};
    return make(graph, form, factors, y);
}

Node *node_sparse_product(Graph *graph, Node *sparse, bool transposed, Node *y) {
    NodeForm form = {NODE_SPARSE_PRODUCT, transposed, .type = T_REAL, .cols = node_cols(y)};
    form.rows = transposed ? node_cols(sparse) : node_rows(sparse);
    return make(graph, form, sparse, node_cast(graph, T_REAL, y));
}

Node *node_distances(Graph *graph, int metric, Node *x, Node *y) {
    return make(graph, (NodeForm){NODE_DISTANCES, metric, .type = T_REAL, .rows = node_rows(x), .cols = node_rows(y)},
                x, y);
}

// A sum of integers is exact, and that of a product may be had without the product.
static Node *sum_over_count(Graph *graph, NodeOp op, unsigned options, Node *x) {
    Node *sum = node_reduce(graph, op, REDUCE_SUM, options, x);
    int64_t terms = node_cells(x) / node_cells(sum);
    Node *count = options & SKIP_MISSING ? node_reduce(graph, op, REDUCE_COUNT, 0, x)
                                         : node_constant(graph, T_REAL, (double)terms, 1, 1);
    return node_binary(graph, BINARY_DIVIDE, sum, count);
}

Node *node_reduce(Graph *graph, NodeOp op, ReduceOp reduction, unsigned options, Node *x) {
    if (reduction == REDUCE_MEAN && (node_type(x) != T_REAL || node_is_product(x)))
        return sum_over_count(graph, op, options, x);
    NodeForm form = {.op = op, .variant = reduction, .options = options, .cols = 1};
    form.type = op == NODE_ROW_WHICH ? T_INTEGER : reduction_type(reduction, node_type(x));
    form.rows = op == NODE_REDUCE ? 1 : op == NODE_COL_REDUCE ? node_cols(x) : node_rows(x);
    return make(graph, form, x, NULL);
}

Node *node_group_sums(Graph *graph, Node *x, Node *groups, int64_t group_count) {
    return make(graph, (NodeForm){.op = NODE_GROUP_SUMS, .type = T_REAL, .rows = group_count, .cols = node_cols(x)}, x,
                groups);
}

// ---- Rearrangements

Node *node_slice(Graph *graph, Node *x, int64_t row, int64_t rows, int64_t col, int64_t cols) {
    if (rows == node_rows(x) && cols == node_cols(x)) return x;
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, rows, cols);
    if (node_is(x, NODE_SLICE))
        return node_slice(graph, node_input(x, 0), x->form.row + row, rows, x->form.col + col, cols);
    NodeForm form = {.op = NODE_SLICE, .type = node_type(x), .rows = rows, .cols = cols, .row = row, .col = col};
    return make(graph, form, x, NULL);
}

Node *node_gather(Graph *graph, Node *x, Node *row_numbers) {
    int64_t rows = node_rows(row_numbers), cols = node_cols(x);
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, rows, cols);
    return make(graph, (NodeForm){.op = NODE_GATHER, .type = node_type(x), .rows = rows, .cols = cols}, x, row_numbers);
}

Node *node_bind(Graph *graph, NodeOp op, Node *x, Node *y) {
    NodeForm form = {.op = op, .type = wider_type(node_type(x), node_type(y))};
    form.rows = node_rows(x) + (op == NODE_RBIND ? node_rows(y) : 0);
    form.cols = node_cols(x) + (op == NODE_CBIND ? node_cols(y) : 0);
    return make(graph, form, x, y);
}

bool node_reshapes_freely(const Node *x) {
    Block view;
    if (node_view(x, &view)) return block_is_packed(&view);
    if (node_is(x, NODE_CONSTANT) || node_is(x, NODE_REPEAT) || node_is(x, NODE_RESHAPE)) return true;
    if (!node_is_elementwise(x) || x->depth > RESHAPE_DEPTH) return false;
    for (int i = 0; i < node_arity(x); i++) {
        const Node *input = node_input(x, i);
        if (node_cells(input) > 1 && !(same_shape(input, x) && node_reshapes_freely(input))) return false;
    }
    return true;
}

static Node *reshape_operands(Graph *graph, Node *x, int64_t rows, int64_t cols) {
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(x); i++) {
        Node *input = node_input(x, i);
        inputs[i] = node_cells(input) == 1 ? input : node_reshape(graph, input, rows, cols);
    }
    return node_rebuild(graph, x, inputs);
}

Node *node_reshape(Graph *graph, Node *x, int64_t rows, int64_t cols) {
    if (rows == node_rows(x)) return x;
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, rows, cols);
    if (node_is(x, NODE_RESHAPE)) return node_reshape(graph, node_input(x, 0), rows, cols);
    if (rows == node_cols(x) && (rows == 1 || cols == 1))
        return node_is(x, NODE_AT) ? node_input(x, 0) : node_transpose(graph, x);
    if (node_is(x, NODE_REPEAT)) return node_repeat(graph, node_input(x, 0), x->form.each, rows, cols);
    Block block;
    if (node_view(x, &block) && block_is_packed(&block))
        return node_leaf(graph, NODE_LEAF, node_type(x), block_packed_as(block, rows, cols));
    if (node_reshapes_freely(x)) return reshape_operands(graph, x, rows, cols);
    return make(graph, (NodeForm){.op = NODE_RESHAPE, .type = node_type(x), .rows = rows, .cols = cols}, x, NULL);
}

Node *node_rebuild(Graph *graph, const Node *node, Node *const *inputs) {
    int32_t line = graph->line;
    uint64_t last_id = graph->last_id;
    graph->line = node->line;
    Node *rebuilt =
        node_is_elementwise(node) ? elementwise(graph, node->form, inputs) : node_intern(graph, node->form, inputs);
    if (rebuilt->id > last_id) rebuilt->warned = node->warned;
    graph->line = line;
    return rebuilt;
}

Node *node_with_inputs(Graph *graph, Node *node, Node *const *inputs) {
    bool changed = false;
    for (int i = 0; i < node_arity(node); i++) changed |= inputs[i] != node->inputs[i];
    if (!changed) return node;
    Node *equal = node_rebuild(graph, node, inputs);
    equal->reads = larger(equal->reads, node->reads);
    if (equal->id > node->id) equal->usage = node->usage;
    if (node->traits & ~equal->traits && !node_is_stored(equal)) {
        equal->traits |= node->traits;
        equal->known_traits |= node->traits;
    }
    return equal;
}

Node *node_place(Graph *graph, Node *x, int32_t partitions) {
    NodeForm form = {.op = NODE_PLACE, .type = node_type(x), .rows = node_rows(x), .cols = node_cols(x)};
    form.tag = partitions > 0 ? ++graph->last_tag : 0;
    form.partitions = partitions;
    return make(graph, form, x, NULL);
}
