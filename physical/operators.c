// Chooses physical operators by structure, shape and partitioning.
#include "physical/operators.h"

#include "optimizer/memo.h"
#include "runtime/scope.h"

enum {
    SHORT_SIDE = 1024, // a pass runs along the long side of a matrix whose other side is shorter than this
    LONG_RATIO = 8,
    FEWEST_STANDING_ROWS = 8,
    MOST_STANDING_CELLS = 1 << 17,
    THIN = 32,                 // a product with a side this short is bound by memory
    SLIM_RESULT = 512 * 512,   // cells of a sum that each chunk can afford to hold
    SMALL_FACTOR = 1024 * 1024 // cells of a factor that can be read again for each tile
};

// ---- Axes

static bool inherited_axis(Item *item) {
    const Node *node = item->node;
    if (node_is_stored(node)) return node->block.row_major;
    if (node_is(node, NODE_AT)) return !item_input(item, 0)->flipped;
    if (node_is(node, NODE_SPARSE)) return !node->form.variant;
    if (node_is_product(node)) return false;
    for (int i = 0; i < node_arity(node); i++)
        if (node_rows(node_input(node, i)) > 1 && node_cols(node_input(node, i)) > 1)
            return item_input(item, i)->flipped;
    return false;
}

static bool best_axis(Item *item) {
    const Node *node = item->node;
    int64_t rows = node_rows(node), cols = node_cols(node);
    if (node_is_distributed(node)) return node->placement.by_columns;
    if (rows == 1 || cols == 1) return cols > 1;
    if (rows < SHORT_SIDE && cols > LONG_RATIO * rows) return true;
    if (cols < SHORT_SIDE && rows > LONG_RATIO * cols) return false;
    return inherited_axis(item);
}

// ---- Products

static Item *left_factor(Item *item) { return item_input(item, 0); }
static Item *right_factor(Item *item) { return item_input(item, node_is(item->node, NODE_ATA) ? 0 : 1); }

static bool is_cut_by(const Node *node, bool columns) {
    return node_is_distributed(node) && node->placement.by_columns == columns;
}

// The rows of a DRM stay where they are, unless they are fewer cells than the sums that each rank would send.
static bool sums_over_drm(const Node *node) {
    Factors factors = node_factors(node);
    double rows = (double)factors.inner * (double)(node_rows(node) + node_cols(node));
    return rows >= (double)node_cells(node) &&
           (is_cut_by(factors.left, !factors.left_transposed) || is_cut_by(factors.right, factors.right_transposed));
}

static Method method_of_wide_product(Item *item, int64_t m, int64_t k, int64_t n) {
    if (sums_over_drm(item->node)) return m * n <= SLIM_RESULT ? METHOD_SINK : METHOD_WIDE_SINK;
    if (k * n <= SMALL_FACTOR && m >= LONG_RATIO * (k > n ? k : n)) return METHOD_STREAM_ROWS;
    if (k * m <= SMALL_FACTOR && n >= LONG_RATIO * (k > m ? k : m)) return METHOD_STREAM_COLUMNS;
    if (k < LONG_RATIO * (m > n ? m : n)) return METHOD_BLAS;
    if (m * n <= SLIM_RESULT) return METHOD_SINK;
    Block view;
    bool are_stored = node_view(left_factor(item)->node, &view) && node_view(right_factor(item)->node, &view);
    return are_stored ? METHOD_BLAS : METHOD_WIDE_SINK;
}

// Whether a wide matrix is too small for the threads to make up for transposing it.
static bool is_best_left_standing(const Item *factor) {
    const Node *node = factor->node;
    return factor->flipped && node_is_stored(node) && !node->block.row_major && !node_is_distributed(node) &&
           node_rows(node) >= FEWEST_STANDING_ROWS && node_cells(node) <= MOST_STANDING_CELLS;
}

// A thin product reads its larger factor once, along that factor's best axis.
static Method method_of_product(Item *item) {
    const Node *node = item->node;
    Factors factors = node_factors(node);
    int64_t m = node_rows(node), k = factors.inner, n = node_cols(node);
    if (!(node->form.options & IN_ORDER) && !node_is_distributed(node)) {
        if (n == 1 && is_best_left_standing(left_factor(item)))
            return factors.left_transposed ? METHOD_SINK : METHOD_STREAM_ROWS;
        if (m == 1 && is_best_left_standing(right_factor(item)))
            return factors.right_transposed ? METHOD_STREAM_COLUMNS : METHOD_SINK;
    }
    if (k <= THIN) return METHOD_STREAM;
    if (node_is_distributed(node)) return node->placement.by_columns ? METHOD_STREAM_COLUMNS : METHOD_STREAM_ROWS;
    if (node->form.options & IN_ORDER) return m >= n ? METHOD_STREAM_ROWS : METHOD_STREAM_COLUMNS;
    if (n <= THIN && n <= m)
        return left_factor(item)->flipped != factors.left_transposed ? METHOD_SINK : METHOD_STREAM_ROWS;
    if (m <= THIN) return right_factor(item)->flipped != factors.right_transposed ? METHOD_STREAM_COLUMNS : METHOD_SINK;
    return method_of_wide_product(item, m, k, n);
}

// For t(X) %*% (X * w) and its mirror images, where w is a column: X and w.
static bool find_weights(Item *item, Item **matrix, Item **weights) {
    if (!node_is(item->node, NODE_ATB) || item->method != METHOD_SINK || node_cols(item->node) == 1) return false;
    for (int side = 0; side < 4; side++) {
        Item *plain = item_input(item, side / 2), *scaled = item_input(item, 1 - side / 2);
        const Node *node = scaled->node;
        if (!node_is(node, NODE_BINARY) || node->form.variant != BINARY_MULTIPLY || node_type(node) != T_REAL) continue;
        *matrix = item_input(scaled, side % 2);
        *weights = item_input(scaled, 1 - side % 2);
        const Node *column = (*weights)->node;
        if (*matrix == plain && node_cols(column) == 1 && node_rows(column) == node_rows(node)) return true;
    }
    return false;
}

bool is_gram(Item *item) {
    Item *matrix, *weights;
    return node_is(item->node, NODE_ATA) || find_weights(item, &matrix, &weights);
}

// ---- Methods

static Method choose_method(Item *item) {
    const Node *node = item->node;
    if (node_is_stored(node)) return METHOD_STREAM;
    if (node_is_product(node)) return method_of_product(item);
    switch (node_op(node)) {
    case NODE_ROW_REDUCE:
    case NODE_COL_REDUCE: {
        bool along_pass = item_input(item, 0)->flipped == node_is(node, NODE_ROW_REDUCE);
        return along_pass && !(node->form.options & IN_ORDER) ? METHOD_SINK : METHOD_STREAM_ROWS;
    }
    case NODE_REDUCE:
    case NODE_GROUP_SUMS: return METHOD_SINK;
    case NODE_ROW_WHICH: {
        bool along_pass = item_input(item, 0)->flipped && node_cols(node_input(node, 0)) >= SHORT_SIDE;
        return along_pass && (node->form.options & ~IN_ORDER) == SKIP_MISSING ? METHOD_SINK : METHOD_STREAM_ROWS;
    }
    case NODE_SEQUENCE:
    case NODE_PAIR_DISTANCES:
    case NODE_SUBSTITUTE:
    case NODE_GATHER: return METHOD_STREAM_ROWS;
    case NODE_WHICH:
    case NODE_INVERSE:
    case NODE_SOLVE:
    case NODE_SPARSE_PRODUCT:
    case NODE_RESHAPE: return METHOD_WHOLE;
    default: return METHOD_STREAM;
    }
}

static bool streams_large(Item *item) {
    if (node_is_large(item->node)) return true;
    Uses uses = item->method < METHOD_SINK && node_arity(item->node) > 0 ? stream_uses(item, item->flipped) : (Uses){0};
    for (int i = 0; i < uses.count; i++)
        if (uses.uses[i].access != ACCESS_WHOLE && uses.uses[i].item->streams_large)
            return !node_is(item->node, NODE_SLICE);
    return false;
}

enum { NO_USER = -2, MANY_STACKS = -3, SHORT_RECIPE = 4 };

// For each item, the innermost stack through which all its uses go: its place, NONE or MANY_STACKS.
static const int *find_stacks(const Request *request, Item *items) {
    int *stacks = SCRATCH(request->graph->rt, int, request->nodes.count);
    for (int i = 0; i < request->nodes.count; i++) stacks[i] = NO_USER;
    for (int i = request->nodes.count - 1; i >= 0; i--) {
        int own = is_stacked(&items[i], items[i].flipped) ? i : stacks[i] == NO_USER ? NONE : stacks[i];
        for (int k = 0; k < node_arity(items[i].node); k++) {
            int *stack = &stacks[node_input(items[i].node, k)->index];
            *stack = *stack == NO_USER || *stack == own ? own : MANY_STACKS;
        }
    }
    return stacks;
}

// Nothing is kept from within a stack, so a recipe that has been computed before, or a long one that is also wanted
// outside, gets a pass of its own, in which what recurs can be stored. So does a DRM's, which must run where its rows
// lie.
static bool can_stream_in_stack(Item *item, bool is_shared) {
    const Node *node = item->node;
    if (node_is_distributed(node)) return false;
    bool recurs = node->reads + node_repeats(node) > 0 || (is_shared && node->depth > SHORT_RECIPE);
    if (recurs && operator_cycles(node) > 0 && !node_is_free(node)) return false;
    for (int i = 0; i < node_arity(node); i++)
        if (!item_input(item, i)->streams_in_stack && item_input(item, i)->method < METHOD_SINK) return false;
    return true;
}

Item *choose_operators(const Request *request) {
    Item *items = scratch_zeros(request->graph->rt, request->nodes.count, sizeof *items);
    for (int i = 0; i < request->nodes.count; i++) {
        Item *item = &items[i];
        Node *node = request->nodes.items[i];
        *item = (Item){node, .is_stored = node_is_stored(node), .reads = node->reads, .steps = {NONE, NONE}};
        item->method = choose_method(item);
        item->flipped = best_axis(item);
        if (item->method == METHOD_STREAM_ROWS || item->method == METHOD_STREAM_COLUMNS)
            item->flipped = item->method == METHOD_STREAM_COLUMNS;
    }
    const int *stacks = find_stacks(request, items);
    for (int i = 0; i < request->nodes.count; i++) {
        items[i].streams_in_stack = can_stream_in_stack(&items[i], stacks[i] == MANY_STACKS);
        items[i].streams_large = streams_large(&items[i]);
    }
    return items;
}

bool has_live_indivisible(const Request *request) {
    Item *items = choose_operators(request);
    bool *indivisible = SCRATCH(request->graph->rt, bool, request->nodes.count);
    for (int i = 0; i < request->nodes.count; i++) {
        const Node *node = items[i].node;
        int64_t short_side = node_rows(node) + node_cols(node) - node_long_side(node);
        bool uses_blas = node_is_product(node) && node_factors(node).inner > WIDE && short_side > WIDE;
        indivisible[i] = uses_blas || (items[i].method >= METHOD_SINK && items[i].method <= METHOD_BLAS);
        for (int k = 0; k < node_arity(node); k++) indivisible[i] |= indivisible[node_input(node, k)->index];
        indivisible[i] &= node_is_large(node);
        if (indivisible[i] && request->is_live[i]) return true;
    }
    return false;
}

// ---- Uses

bool can_stream(const Item *item, bool flipped) {
    return item->method == METHOD_STREAM || item->method == (flipped ? METHOD_STREAM_COLUMNS : METHOD_STREAM_ROWS);
}

bool is_stacked(const Item *item, bool flipped) {
    return !item->is_stored && node_is(item->node, flipped ? NODE_CBIND : NODE_RBIND);
}

Item *window_base(Item *item) {
    while (!item->is_stored && node_is_window(item->node)) item = item_input(item, 0);
    return item;
}

static Use along(Item *item, bool flipped) { return (Use){item, flipped ? ACCESS_COLUMNS : ACCESS_ROWS}; }
static Use whole(Item *item) { return (Use){item, ACCESS_WHOLE}; }
static Uses one_use(Use use) { return (Uses){1, {use}}; }
static Uses two_uses(Use first, Use second) { return (Uses){2, {first, second}}; }

// An input that is as long as the pass is streamed. Any other is a row to broadcast, or a block to slice.
static Uses aligned_uses(Item *item, bool flipped) {
    Uses uses = {node_arity(item->node)};
    for (int i = 0; i < uses.count; i++) {
        Item *input = item_input(item, i);
        bool streams = is_stacked(item, flipped)
                           ? input->streams_in_stack || is_stacked(input, flipped)
                           : length_along(input->node, flipped) == length_along(item->node, flipped);
        uses.uses[i] = streams ? along(input, flipped) : whole(input);
    }
    return uses;
}

// The rows of a DRM are fetched before the pass, so their numbers must be known by then.
static Uses gather_uses(Item *item) {
    Item *source = item_input(item, 0), *numbers = item_input(item, 1);
    return two_uses(whole(source), is_cut_by(source->node, false) ? whole(numbers) : along(numbers, false));
}

Uses stream_uses(Item *item, bool flipped) {
    const Node *node = item->node;
    if (node_is_product(node)) {
        Factors factors = node_factors(node);
        if (flipped) return two_uses(along(right_factor(item), !factors.right_transposed), whole(left_factor(item)));
        return two_uses(along(left_factor(item), factors.left_transposed), whole(right_factor(item)));
    }
    switch (node_op(node)) {
    case NODE_AT: return one_use(along(item_input(item, 0), !flipped));
    case NODE_DIAGONAL: return one_use(along(item_input(item, 0), false));
    case NODE_SPARSE:
        return (Uses){3, {whole(item_input(item, 0)), whole(item_input(item, 1)), whole(item_input(item, 2))}};
    case NODE_COL_REDUCE: return one_use(along(item_input(item, 0), true));
    case NODE_GATHER: return gather_uses(item);
    case NODE_DISTANCES: return two_uses(along(item_input(item, flipped), false), whole(item_input(item, !flipped)));
    case NODE_PAIR_DISTANCES: return one_use(whole(item_input(item, 0)));
    case NODE_SUBSTITUTE: return two_uses(along(item_input(item, 0), false), whole(item_input(item, 1)));
    case NODE_REPEAT:
        return node_is_broadcast(node) ? aligned_uses(item, flipped) : one_use(whole(item_input(item, 0)));
    default: return aligned_uses(item, flipped);
    }
}

static Uses product_task_uses(Item *item) {
    Item *matrix, *weights;
    if (item->method == METHOD_BLAS) return two_uses(whole(left_factor(item)), whole(right_factor(item)));
    if (find_weights(item, &matrix, &weights)) return two_uses(along(matrix, false), along(weights, false));
    Factors factors = node_factors(item->node);
    Use left = along(left_factor(item), !factors.left_transposed);
    if (node_is(item->node, NODE_ATA)) return one_use(left);
    return two_uses(left, along(right_factor(item), factors.right_transposed));
}

Uses task_uses(Item *item) {
    if (item->method < METHOD_SINK) return one_use(along(item, item->flipped));
    if (node_is_product(item->node)) return product_task_uses(item);
    Item *input = item_input(item, 0);
    switch (node_op(item->node)) {
    case NODE_WHICH:
    case NODE_INVERSE:
    case NODE_RESHAPE: return one_use(whole(input));
    case NODE_SPARSE_PRODUCT: return one_use(whole(item_input(item, 1)));
    case NODE_SOLVE: return two_uses(whole(input), whole(item_input(item, 1)));
    case NODE_GROUP_SUMS: return two_uses(along(input, false), along(item_input(item, 1), false));
    default: return one_use(along(input, input->flipped));
    }
}

// ---- Costs

static double unary_cycles(UnaryOp op) {
    if (op == UNARY_SQRT) return 2.5;
    if (op == UNARY_LGAMMA || op == UNARY_DIGAMMA) return 12;
    if (op >= UNARY_SINPI && op <= UNARY_ERFC) return 40;
    return op >= UNARY_EXP && op <= UNARY_ATANH ? 6 : 0.3;
}

static double binary_cycles(BinaryOp op) {
    if (op == BINARY_DIVIDE) return 1.3;
    bool is_slow = op == BINARY_POWER || op == BINARY_MODULO || op == BINARY_FLOOR_DIVIDE || op >= BINARY_ATAN2;
    return is_slow ? 12 : 0.3;
}

double operator_cycles(const Node *node) {
    if (node_arity(node) == 0 || node_is_window(node) || node_is_broadcast(node)) return 0;
    double cells = (double)node_cells(node), input_cells = (double)node_cells(node_input(node, 0));
    if (node_is_product(node)) return cells * (0.3 + (double)node_factors(node).inner / 8);
    switch (node_op(node)) {
    case NODE_UNARY: return cells * unary_cycles((UnaryOp)node->form.variant);
    case NODE_BINARY: return cells * binary_cycles((BinaryOp)node->form.variant);
    case NODE_DISTRIBUTION: return cells * (node->form.variant == RMATH_dnorm ? 6 : 20);
    case NODE_REDUCE:
    case NODE_ROW_REDUCE:
    case NODE_COL_REDUCE: return input_cells * 0.3;
    case NODE_ROW_WHICH:
    case NODE_GROUP_SUMS: return input_cells;
    case NODE_GATHER: return cells * 4;
    case NODE_DISTANCES:
    case NODE_PAIR_DISTANCES: return cells * (unary_cycles(UNARY_SQRT) + (double)node_cols(node_input(node, 0)) / 4);
    case NODE_SUBSTITUTE: return cells * (binary_cycles(BINARY_DIVIDE) + (double)node_cols(node) / 12);
    case NODE_INVERSE:
    case NODE_SOLVE: return cells * (double)node_rows(node) / 8;
    default: return cells * 0.3;
    }
}
