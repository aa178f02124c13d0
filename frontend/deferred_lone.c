// The short way for one operator on cells that are in cache, where rules, a plan and a pass would take as long as the
// work itself. It gives the bits that a pass would.
#include "frontend/engine.h"

#include <omp.h>

#include "physical/operators.h"
#include "runtime/away.h"

static bool find_operand(const Node *user, int index, Operand *operand) {
    const Node *input = node_input(user, index);
    const Block *block = &input->block;
    if (node_is(input, NODE_CONSTANT)) {
        *operand = operand_of_scalar(&input->form.value);
        return true;
    }
    if (!node_is_stored(input) || block->cell != CELL_REAL || !block_is_packed(block) || buffer_is_away(block->buffer))
        return false;
    *operand = (Operand){block->data, 1, block->rows};
    if (node_is(user, NODE_AT)) return true;
    // A pass would write over an operand that nothing else holds.
    return same_shape(input, user) && (input->handles > 0 || !buffer_is_writable(block->buffer));
}

static bool is_quiet_operator(const Node *node) {
    return (node_is(node, NODE_UNARY) || node_is(node, NODE_BINARY) || node_is(node, NODE_AT)) &&
           node_type(node) == T_REAL && !node->warned && !node_step_may_warn(node);
}

// Threads would gain on a costly operator.
static bool is_lone(const Runtime *rt, const Node *node) {
    return is_quiet_operator(node) && node_is_large(node) && node_cells(node) <= CACHED_CELLS &&
           operator_cycles(node) <= (double)node_cells(node) && !node_is_distributed(node) && !rt->options.explain &&
           !rt->options.stats;
}

static void apply_operator(const Kernels *kernels, const Node *node, const Operand *operands, double *cells) {
    Tile out = tile_of_matrix(cells, node_rows(node), node_cols(node));
    KernelState state;
    kernel_state_reset(&state);
    if (node_is(node, NODE_AT))
        kernels->copy(out, (Operand){operands[0].data, operands[0].col_step, operands[0].row_step});
    else if (node_is(node, NODE_UNARY))
        kernels->unary(&state, (UnaryOp)node->form.variant, out, operands[0]);
    else
        kernels->binary(&state, (BinaryOp)node->form.variant, out, operands[0], operands[1]);
}

bool compute_if_lone(Runtime *rt, Node *node) {
    Operand operands[NODE_INPUT_LIMIT] = {{0}};
    if (!is_lone(rt, node)) return false;
    for (int i = 0; i < node_arity(node); i++)
        if (!find_operand(node, i, &operands[i])) return false;
    Engine *engine = rt->engine;
    Block result;
    Status status;
    status.failed = false;
    if (!block_new(rt->pool, node_rows(node), node_cols(node), CELL_REAL, &result, &status))
        raise_if_failed(rt, &status);
    double start = omp_get_wtime();
    apply_operator(engine->machine.kernels, node, operands, result.data);
    int64_t streams = operands[0].row_step + (operands[1].data == operands[0].data ? 0 : operands[1].row_step);
    count_pass(&engine->counters, (double)streams * node_bytes(node), node_bytes(node), omp_get_wtime() - start);
    if (node->reads < INT32_MAX) node->reads++;
    node_store(&engine->graph, node, result);
    return true;
}
