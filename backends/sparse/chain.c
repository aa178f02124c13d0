// Ordering chains of sparse factors. The estimates take each factor's entries to be scattered independently.
#include "backends/sparse/chain.h"

#include <string.h>

typedef struct Order {
    ChainEstimate estimate[FACTOR_LIMIT][FACTOR_LIMIT]; // of the factors from the first subscript to the second
    int last_of_left[FACTOR_LIMIT][FACTOR_LIMIT];
} Order;

static ChainEstimate estimate_product(ChainEstimate left, ChainEstimate right, double cells, double inner) {
    double terms = inner > 0 ? left.entries * right.entries / inner : 0;
    double entries = cells > 0 ? cells * -expm1(-terms / cells) : 0;
    return (ChainEstimate){entries, left.terms + right.terms + terms + left.entries + right.entries};
}

static void order_run(const SparseChain *chain, int first, int last, Order *order) {
    double cells = (double)chain->factors[first].rows * (double)chain->factors[last].cols;
    for (int cut = first; cut < last; cut++) {
        ChainEstimate estimate = estimate_product(order->estimate[first][cut], order->estimate[cut + 1][last], cells,
                                                  (double)chain->factors[cut].cols);
        if (cut > first && estimate.terms > order->estimate[first][last].terms) continue;
        order->estimate[first][last] = estimate;
        order->last_of_left[first][last] = cut;
    }
}

static void order_chain(const SparseChain *chain, Order *order) {
    for (int first = chain->count - 1; first >= 0; first--) {
        order->estimate[first][first] = (ChainEstimate){(double)sparse_count(&chain->factors[first]), 0};
        for (int last = first + 1; last < chain->count; last++) order_run(chain, first, last, order);
    }
}

ChainEstimate chain_estimate(const SparseChain *chain) {
    Order order;
    order_chain(chain, &order);
    return order.estimate[0][chain->count - 1];
}

static char *describe_run(const Order *order, int first, int last, bool is_operand, char *text) {
    if (first == last) return stpcpy(text, (char[]){'%', (char)('1' + first), 0});
    int cut = order->last_of_left[first][last];
    text = describe_run(order, first, cut, true, stpcpy(text, is_operand ? "(" : ""));
    text = describe_run(order, cut + 1, last, true, stpcpy(text, " %*% "));
    return stpcpy(text, is_operand ? ")" : "");
}

void chain_describe(const SparseChain *chain, char text[CHAIN_TEXT_SIZE]) {
    Order order;
    order_chain(chain, &order);
    describe_run(&order, 0, chain->count - 1, false, text);
}

static bool form_run(Workspace *work, const SparseChain *chain, const Order *order, int first, int last,
                     SparseBlock *product) {
    if (first == last) {
        *product = sparse_retain(&chain->factors[first]);
        return true;
    }
    int cut = order->last_of_left[first][last];
    SparseBlock left = {0}, right = {0};
    if (form_run(work, chain, order, first, cut, &left) && form_run(work, chain, order, cut + 1, last, &right))
        sparse_times_sparse(work, &left, &right, product);
    sparse_release(&left);
    sparse_release(&right);
    return workspace_close(work);
}

bool chain_form(Workspace *work, const SparseChain *chain, SparseBlock *product) {
    Order order;
    order_chain(chain, &order);
    return form_run(work, chain, &order, 0, chain->count - 1, product);
}

bool chain_is_cheaper_unformed(const SparseChain *chain, int64_t width) {
    // A term of a sparse product costs about as much as 16 of a dense one, and a product that is multiplied once is
    // often multiplied again.
    enum { SPARSE_TERM_COST = 16, EXPECTED_USES = 8 };
    double steps = 0;
    for (int k = 0; k < chain->count; k++) steps += (double)(sparse_count(&chain->factors[k]) + chain->factors[k].rows);
    ChainEstimate formed = chain_estimate(chain);
    return steps * (double)width < formed.entries * (double)width + formed.terms * SPARSE_TERM_COST / EXPECTED_USES;
}

bool chain_times_dense(Workspace *work, const SparseChain *chain, Operand b, int64_t width, Target out) {
    for (int k = chain->count - 1; k > 0; k--) {
        int64_t rows = chain->factors[k].rows;
        Target partial = {workspace_take(work, rows * width, sizeof(double)), 1, rows};
        if (!partial.data || !sparse_times_dense(work, &chain->factors[k], b, width, partial)) return false;
        b = (Operand){partial.data, 1, rows};
    }
    return sparse_times_dense(work, &chain->factors[0], b, width, out);
}
