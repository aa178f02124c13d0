// Takes a part of an operator's result by taking parts of its inputs.
#include "optimizer/pushdown.h"

#include "optimizer/sparse_node.h"
#include "optimizer/usage.h"

// A part that is large, or whose whole is computed anyway, moves only through a shallow recipe. Otherwise each step of
// a loop over shifted slices would repeat the steps before it.
enum { SHALLOW = 5, DEEP = 16, MOST_STENCIL_BYTES = 1 << 30 };
static const float MOST_TIMES_TAKEN = 2.5F;

// Rows and columns of a matrix. The rows are those that `row_numbers` lists, where it is not NULL.
typedef struct Part {
    int64_t row, rows, col, cols;
    Node *row_numbers;
} Part;

static Node *take(Graph *graph, Node *x, Part part) {
    if (!part.row_numbers) return node_slice(graph, x, part.row, part.rows, part.col, part.cols);
    return node_gather(graph, node_slice(graph, x, 0, node_rows(x), part.col, part.cols), part.row_numbers);
}

static Part transposed(Part part) { return (Part){part.col, part.cols, part.row, part.rows}; }
static Part with_all_columns(Part part, const Node *x) {
    return (Part){part.row, part.rows, 0, node_cols(x), part.row_numbers};
}

// Of an input that may be broadcast.
static Node *take_aligned(Graph *graph, Node *input, Part part) {
    if (node_rows(input) == 1) part = (Part){0, 1, part.col, part.cols};
    return take(graph, input, node_cols(input) == 1 ? with_all_columns(part, input) : part);
}

static Node *of_elementwise(Graph *graph, Node *x, Part part) {
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(x); i++) inputs[i] = take_aligned(graph, node_input(x, i), part);
    return node_rebuild(graph, x, inputs);
}

static Node *of_binding(Graph *graph, Node *x, Part part) {
    bool by_rows = node_is(x, NODE_RBIND);
    if (by_rows && part.row_numbers) return NULL;
    int64_t split = by_rows ? node_rows(node_input(x, 0)) : node_cols(node_input(x, 0));
    int64_t start = by_rows ? part.row : part.col, end = start + (by_rows ? part.rows : part.cols);
    int64_t starts[] = {start, start > split ? start - split : 0}, ends[] = {end < split ? end : split, end - split};
    Node *sides[2] = {0};
    for (int i = 0; i < 2; i++) {
        Part side = part;
        *(by_rows ? &side.row : &side.col) = starts[i];
        *(by_rows ? &side.rows : &side.cols) = ends[i] - starts[i];
        if (ends[i] > starts[i]) sides[i] = take(graph, node_input(x, i), side);
    }
    return sides[0] && sides[1] ? node_bind(graph, node_op(x), sides[0], sides[1]) : sides[sides[0] ? 0 : 1];
}

static Node *of_product(Graph *graph, Node *x, Part part) {
    Factors factors = node_factors(x);
    if (factors.left_transposed && part.row_numbers) return NULL;
    Part left = {part.row, part.rows, 0, factors.inner, part.row_numbers},
         right = {0, factors.inner, part.col, part.cols};
    Node *inputs[] = {take(graph, factors.left, factors.left_transposed ? transposed(left) : left),
                      take(graph, factors.right, factors.right_transposed ? transposed(right) : right)};
    NodeForm form = {.op = node_is(x, NODE_ATA) ? NODE_ATB : node_op(x), .type = T_REAL, .input_count = 2};
    form.rows = part.rows;
    form.cols = part.cols;
    form.options = x->reads > 0 ? IN_ORDER : x->form.options & IN_ORDER;
    return node_intern(graph, form, inputs);
}

static Node *of_distances(Graph *graph, Node *x, Part part) {
    Node *from = node_input(x, 0), *to = node_input(x, 1);
    return node_distances(graph, x->form.variant, take(graph, from, with_all_columns(part, from)),
                          take(graph, to, with_all_columns(transposed(part), to)));
}

static Node *of_reduction(Graph *graph, Node *x, Part part) {
    Node *input = node_input(x, 0);
    if (!node_is(x, NODE_COL_REDUCE))
        input = take(graph, input, with_all_columns(part, input));
    else if (!part.row_numbers)
        input = take(graph, input, (Part){0, node_rows(input), part.row, part.rows});
    else
        return NULL;
    return node_reduce(graph, node_op(x), (ReduceOp)x->form.variant, x->form.options | IN_ORDER, input);
}

static Node *row_numbers_of(Graph *graph, Part part) {
    return part.row_numbers ? part.row_numbers : node_sequence(graph, T_REAL, (double)part.row + 1, 1, part.rows);
}

static Node *of_diagonal(Graph *graph, Node *x, Part part) {
    Node *columns = node_transpose(graph, row_numbers_of(graph, transposed(part)));
    Node *on_diagonal = node_binary(graph, BINARY_EQUAL, row_numbers_of(graph, part), columns);
    return node_select(graph, on_diagonal, take_aligned(graph, node_input(x, 0), part),
                       node_constant(graph, node_type(x), 0, 1, 1));
}

static Node *of_sequence(Graph *graph, Node *x, Part part) {
    double from = x->form.value, step = x->form.step;
    if (!part.row_numbers && from == trunc(from) && step == trunc(step))
        return node_sequence(graph, node_type(x), from + step * (double)part.row, step, part.rows);
    Node *steps =
        node_binary(graph, BINARY_SUBTRACT, row_numbers_of(graph, part), node_constant(graph, T_REAL, 1, 1, 1));
    Node *offsets = node_binary(graph, BINARY_MULTIPLY, steps, node_constant(graph, T_REAL, step, 1, 1));
    return node_binary(graph, BINARY_ADD, offsets, node_constant(graph, T_REAL, from, 1, 1));
}

static Node *part_of(Graph *graph, Node *x, Part part, bool is_small_share) {
    if (node_is_elementwise(x)) return of_elementwise(graph, x, part);
    if (node_is_broadcast(x)) return take_aligned(graph, node_input(x, 0), part);
    bool worth_splitting = node_is_large(x) && (is_small_share || !part.row_numbers);
    if (node_is_product(x)) return worth_splitting ? of_product(graph, x, part) : NULL;
    switch (node_op(x)) {
    case NODE_SEQUENCE: return of_sequence(graph, x, part);
    case NODE_DISTANCES: return of_distances(graph, x, part);
    case NODE_DIAGONAL: return of_diagonal(graph, x, part);
    case NODE_SPARSE:
        return part.row_numbers ? NULL : node_sparse_slice(graph, x, part.row, part.rows, part.col, part.cols);
    case NODE_AT:
        return part.row_numbers ? NULL : node_transpose(graph, take(graph, node_input(x, 0), transposed(part)));
    case NODE_ROW_REDUCE:
    case NODE_COL_REDUCE:
    case NODE_ROW_WHICH: return worth_splitting && is_small_share ? of_reduction(graph, x, part) : NULL;
    case NODE_GATHER:
        part.row_numbers = take(graph, node_input(x, 1), with_all_columns(part, node_input(x, 1)));
        return take(graph, node_input(x, 0), part);
    case NODE_CBIND:
    case NODE_RBIND: return of_binding(graph, x, part);
    default: return NULL;
    }
}

// Each part of a stencil's step takes several parts of the step before, so soon the whole is cheaper.
static bool is_better_whole(const Node *x) {
    if (node_bytes(x) > MOST_STENCIL_BYTES) return false;
    bool overlaps = x->usage.times_taken > MOST_TIMES_TAKEN && node_op(x) > NODE_REPEAT && !node_is_distributed(x);
    return overlaps || (x->depth > DEEP && x->usage.parts_taken > 1);
}

// Before chains are ordered, a part moves only where that spares a wide product, which could not keep its bits anyway.
Node *push_down(const Match *match) {
    Node *node = match->root;
    bool gathers = node_is(node, NODE_GATHER);
    if (!gathers && !node_is(node, NODE_SLICE)) return NULL;
    Node *x = node_input(node, 0);
    Block view;
    if (node_view(x, &view) || node_cells(node) > node_cells(x)) return NULL;
    bool is_small_share = takes_small_part(node);
    if (is_better_whole(x) || (x->depth > SHALLOW && (!is_small_share || x->usage.is_whole))) return NULL;
    if (match->stage == STAGE_EARLY && !(x->usage.has_wide_chain && is_small_share && !x->usage.is_whole)) return NULL;
    Part part = {node->form.row, node_rows(node), node->form.col, node_cols(node),
                 gathers ? node_input(node, 1) : NULL};
    return part_of(match->graph, x, part, is_small_share);
}
