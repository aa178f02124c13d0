// Prints nodes.
#include "optimizer/describe.h"

#include <inttypes.h>

#include "optimizer/list.h"

enum { SHAPE_COLUMN = 44 };

static const char *const OPERATOR_NAMES[NODE_OP_COUNT] = {
    [NODE_LEAF] = "Stored",
    [NODE_CHECKPOINT] = "Checkpoint (barrier)",
    [NODE_CONSTANT] = "Constant",
    [NODE_SEQUENCE] = "Sequence",
    [NODE_DIAGONAL] = "Diagonal",
    [NODE_SPARSE] = "Sparse",
    [NODE_REPEAT] = "OpRepeat",
    [NODE_UNARY] = "OpUnary",
    [NODE_BINARY] = "OpBinary",
    [NODE_SELECT] = "OpIfElse",
    [NODE_DISTRIBUTION] = "OpDistribution",
    [NODE_AT] = "OpAt",
    [NODE_AB] = "OpAB",
    [NODE_ATB] = "OpAtB",
    [NODE_ATA] = "OpAtA",
    [NODE_ABT] = "OpABt",
    [NODE_DISTANCES] = "OpDistances",
    [NODE_PAIR_DISTANCES] = "OpPairDistances",
    [NODE_SUBSTITUTE] = "OpSubstitute",
    [NODE_REDUCE] = "OpReduce",
    [NODE_ROW_REDUCE] = "OpRowReduce",
    [NODE_COL_REDUCE] = "OpColReduce",
    [NODE_ROW_WHICH] = "OpRowWhich",
    [NODE_GROUP_SUMS] = "OpGroupSums",
    [NODE_SLICE] = "OpSlice",
    [NODE_GATHER] = "OpGather",
    [NODE_WHICH] = "OpWhich",
    [NODE_CBIND] = "OpCbind",
    [NODE_RBIND] = "OpRbind",
    [NODE_RESHAPE] = "OpReshape",
    [NODE_PLACE] = "OpPar",
    [NODE_FACTORS] = "Factors",
    [NODE_INVERSE] = "OpInverse",
    [NODE_SOLVE] = "OpSolve",
    [NODE_SPARSE_PRODUCT] = "OpSparseProduct",
};

void describe_operator(Text *text, const Node *node) {
    const NodeForm *form = &node->form;
    NodeOp op = node_is_stored(node) && form->op != NODE_CHECKPOINT ? NODE_LEAF : node_op(node);
    text_add(text, op == NODE_PLACE && !form->tag ? "OpCollect" : OPERATOR_NAMES[op]);
    if (op == NODE_UNARY) text_printf(text, " %s", unary_name((UnaryOp)form->variant));
    if (op == NODE_BINARY) text_printf(text, " %s", binary_name((BinaryOp)form->variant));
    if (op == NODE_DISTRIBUTION) text_printf(text, " %s", rmath_name((RmathFunction)form->variant));
    if (op >= NODE_REDUCE && op <= NODE_ROW_WHICH) text_printf(text, " %s", reduce_name((ReduceOp)form->variant));
    if (op != NODE_LEAF && form->options & ONE_TRIANGLE) text_add(text, " symmetric");
    if (op == NODE_SOLVE && form->options & BY_ROOT) text_add(text, " by one factor");
    if (op == NODE_CONSTANT) text_printf(text, " %g", form->value);
    if (op == NODE_SEQUENCE) text_printf(text, " from %g by %g", form->value, form->step);
    if (op == NODE_SLICE)
        text_printf(text, " [%" PRId64 ":%" PRId64 ", %" PRId64 ":%" PRId64 "]", form->row + 1, form->row + form->rows,
                    form->col + 1, form->col + form->cols);
}

static void describe_node(Text *text, const Node *node) {
    size_t start = text->length;
    text_printf(text, "  %%%" PRId64 " = ", node->index + 1);
    describe_operator(text, node);
    for (int i = 0; i < node_arity(node); i++) text_printf(text, " %%%" PRId64, node_input(node, i)->index + 1);
    text_repeat(text, ' ', SHAPE_COLUMN - (int64_t)(text->length - start));
    text_printf(text, " %" PRId64 " x %" PRId64, node_rows(node), node_cols(node));
    if (node_type(node) != T_REAL) text_printf(text, " %s", type_name(node_type(node)));
    if (node_is_distributed(node))
        text_printf(text, ", DRM: %d partitions%s, tag %u", node->placement.partitions,
                    node->placement.by_columns ? " of columns" : "", node->placement.tag);
    text_add_char(text, '\n');
}

void describe_dag(Text *text, Graph *graph, Node *const *roots, int root_count) {
    NodeList order = nodes_in_order(graph, roots, root_count);
    for (int i = 0; i < order.count; i++) describe_node(text, order.items[i]);
}

void describe_firings(Text *text, const Rewriting *rewriting) {
    text_add(text, rewriting->firings.count ? "Rules fired\n" : "No rule fired\n");
    for (int i = 0; i < rewriting->firings.count; i++) {
        const Firing *firing = &rewriting->firings.items[i];
        const Rule *rule = firing->rule;
        text_printf(text, "  %s: %s  =>  %s  (%s)\n", rule->name, rule->from, rule->to, rule->reason);
        text_printf(text, "    estimated cost: %.3g before, %.3g after\n", firing->cost_before, firing->cost_after);
    }
}
