// The short way for one operator on cells that are in cache, where rules, a plan and a pass would take as long as the
// work itself. It gives the bits that a pass would.
#include "frontend/engine/engine.h"

#include <omp.h>

#include "backends/parts.h"
#include "physical/operators.h"
#include "runtime/buffers/away.h"

typedef struct Lone {
    const Kernels *kernels;
    const Node *node;
    Cells operands[NODE_INPUT_LIMIT];
    void *result;
} Lone;

static bool find_operand(const Node *user, int index, Cells *operand) {
    const Node *input = node_input(user, index);
    const Block *block = &input->block;
    if (node_is(input, NODE_CONSTANT)) {
        *operand = (Cells){&input->form.value, 0, false};
        return true;
    }
    if (!node_is_stored(input) || !block_is_packed(block) || buffer_is_away(block->buffer)) return false;
    *operand = (Cells){block->data, 1, block->cell != CELL_REAL};
    if (operand->are_ints && node_type(user) == T_REAL) return false;
    if (node_is(user, NODE_AT)) return true;
    // A pass would write over an operand that nothing else holds.
    return same_shape(input, user) && (input->handles > 0 || !buffer_is_writable(block->buffer));
}

static bool is_quiet_operator(const Node *node) {
    if (node->warned) return false;
    if (node_type(node) == T_LOGICAL) return node_is(node, NODE_BINARY);
    return (node_is(node, NODE_UNARY) || node_is(node, NODE_BINARY) || node_is(node, NODE_AT)) &&
           node_type(node) == T_REAL && !node_step_may_warn(node);
}

// A costly operator hides the cost of a pass, whose threads share it more finely.
static bool is_lone(const Runtime *rt, const Node *node) {
    int64_t cells = node_cells(node), most = node_is(node, NODE_AT) ? CACHED_CELLS : MOST_PARTED_CELLS;
    return is_quiet_operator(node) && cells >= LARGE_CELLS && cells <= most && operator_cycles(node) <= (double)cells &&
           !node_is_distributed(node) && !rt->options.explain && !rt->options.stats;
}

static Cells cells_from(Cells x, int64_t first) {
    x.data = (const char *)x.data + first * x.step * (int64_t)cell_size(x.are_ints ? CELL_INT : CELL_REAL);
    return x;
}

static Operand doubles_from(Cells x, int64_t first) { return (Operand){cells_from(x, first).data, x.step, 0}; }

// Returns false where the kernel declines, which it also does for no cells.
static bool make_logicals(const Lone *lone, int32_t *out, Part part) {
    KernelState state;
    kernel_state_reset(&state);
    return lone->kernels->binary_to_ints(&state, (BinaryOp)lone->node->form.variant, out, part.count,
                                         cells_from(lone->operands[0], part.first),
                                         cells_from(lone->operands[1], part.first));
}

static void apply_to_part(const void *context, Part part) {
    const Lone *lone = context;
    if (node_type(lone->node) == T_LOGICAL) {
        make_logicals(lone, (int32_t *)lone->result + part.first, part);
        return;
    }
    Tile out = tile_of_vector((double *)lone->result + part.first, part.count);
    Operand x = doubles_from(lone->operands[0], part.first);
    int op = lone->node->form.variant;
    KernelState state;
    kernel_state_reset(&state);
    if (node_is(lone->node, NODE_UNARY))
        lone->kernels->unary(&state, (UnaryOp)op, out, x);
    else
        lone->kernels->binary(&state, (BinaryOp)op, out, x, doubles_from(lone->operands[1], part.first));
}

static void apply_operator(Machine *machine, const Lone *lone) {
    int64_t rows = node_rows(lone->node), cols = node_cols(lone->node);
    if (node_is(lone->node, NODE_AT))
        lone->kernels->copy(tile_of_matrix(lone->result, rows, cols), (Operand){lone->operands[0].data, cols, 1});
    else
        run_in_parts(machine, rows * cols, rows * cols, apply_to_part, lone);
}

bool compute_if_lone(Runtime *rt, Node *node) {
    if (!is_lone(rt, node)) return false;
    Engine *engine = rt->engine;
    Lone lone = {engine->machine.kernels, node};
    Cells *operands = lone.operands;
    for (int i = 0; i < node_arity(node); i++)
        if (!find_operand(node, i, &operands[i])) return false;
    if (node_type(node) == T_LOGICAL && !make_logicals(&lone, NULL, (Part){0})) return false;
    Block result;
    Status status;
    status.failed = false;
    if (!block_new(rt->pool, node_rows(node), node_cols(node), node_cell_type(node), &result, &status))
        raise_if_failed(rt, &status);
    double start = omp_get_wtime();
    lone.result = result.data;
    apply_operator(&engine->machine, &lone);
    double read = operands[0].step ? node_bytes(node_input(node, 0)) : 0;
    if (operands[1].step && operands[1].data != operands[0].data) read += node_bytes(node_input(node, 1));
    count_pass(&engine->counters, read, node_bytes(node), omp_get_wtime() - start);
    if (node->reads < INT32_MAX) node->reads++;
    node_store(&engine->graph, node, result);
    return true;
}
