// The walk that puts a DAG in order.
#include "optimizer/list.h"

static void visit(Graph *graph, NodeList *order, Node *node, uint64_t walk) {
    if (node->walk == walk) return;
    node->walk = walk;
    for (int i = 0; i < node_arity(node); i++) visit(graph, order, node_input(node, i), walk);
    node->index = order->count;
    LIST_ADD(graph->rt, *order, node);
}

NodeList nodes_in_order(Graph *graph, Node *const *roots, int root_count) {
    NodeList order = {0};
    uint64_t walk = graph_new_walk(graph);
    for (int i = 0; i < root_count; i++) visit(graph, &order, node_resolve(roots[i]), walk);
    return order;
}
