// Infers which nodes are triangular, diagonal or symmetric.
#include "optimizer/traits.h"

#include "runtime/buffers/away.h"
#include "runtime/runtime.h"

static bool is_square(const Node *node) { return node_rows(node) == node_cols(node); }

// Where the cells lie must not change a plan, and a DRM's may lie anywhere.
static bool can_look(const Node *node, Block *view) {
    return node_rows(node) >= LEAST_STRUCTURED && node_type(node) == T_REAL && !node_is_distributed(node) &&
           node_view(node, view) && !buffer_is_away(view->buffer);
}

static bool is_sum(const Node *node) {
    return node_applies(node, NODE_BINARY, BINARY_ADD) || node_applies(node, NODE_BINARY, BINARY_SUBTRACT);
}

void node_set_traits(Node *node, unsigned traits) {
    node->traits = (uint8_t)traits;
    node->known_traits = TRAIT_DIAGONAL | TRAIT_SYMMETRIC;
}

// ---- Zeros

static unsigned factor_triangles(Graph *graph, Factor x) {
    unsigned triangles = node_triangles(graph, x.node);
    return x.transposed ? traits_transposed(triangles) : triangles;
}

static unsigned common_triangles(Graph *graph, Factor x, Factor y) {
    unsigned triangles = factor_triangles(graph, x);
    return triangles ? triangles & factor_triangles(graph, y) : 0;
}

static unsigned find_triangles(Graph *graph, Node *node) {
    Block view;
    if (node_is(node, NODE_DIAGONAL)) return TRAIT_DIAGONAL;
    if (node_is(node, NODE_AT)) return factor_triangles(graph, factor_of(node, false));
    if (can_look(node, &view)) return block_triangles(view, graph->rt->options.threads);
    if (node_is(node, NODE_INVERSE) || node_applies(node, NODE_UNARY, UNARY_NEGATE))
        return node_triangles(graph, node_input(node, 0));
    if (node_is_open_product(node))
        return common_triangles(graph, half_of((Factor){node}, false), half_of((Factor){node}, true));
    if (is_sum(node)) return common_triangles(graph, (Factor){node_input(node, 0)}, (Factor){node_input(node, 1)});
    if (!node_applies(node, NODE_BINARY, BINARY_MULTIPLY)) return 0;
    return node_triangles(graph, node_input(node, 0)) | node_triangles(graph, node_input(node, 1));
}

unsigned node_triangles(Graph *graph, Node *node) {
    if (!(node->known_traits & TRAIT_DIAGONAL) && is_square(node)) node->traits |= find_triangles(graph, node);
    node->known_traits |= TRAIT_DIAGONAL;
    return node->traits & TRAIT_DIAGONAL;
}

bool node_is_diagonal(Graph *graph, Node *node) {
    Block view;
    if (node_is(node, NODE_DIAGONAL)) return true;
    if (!is_square(node) || !can_look(node, &view) || node_triangles(graph, node) != TRAIT_DIAGONAL) return false;
    // A recipe's zeros are NaN where they have met Inf, so one that was stored needs a look of its own.
    return node_op(node) == NODE_LEAF || block_triangles(view, graph->rt->options.threads) == TRAIT_DIAGONAL;
}

// ---- Symmetry

typedef struct Word {
    int count;
    Factor factors[MOST_FACTORS];
} Word;

static bool spell(Word *word, Factor x, int reserved) {
    if (word->count + reserved >= MOST_FACTORS) return false;
    if (node_is_open_product(x.node))
        return spell(word, half_of(x, false), reserved + 1) && spell(word, half_of(x, true), reserved);
    word->factors[word->count++] = x;
    return true;
}

static bool is_transpose_of(Factor x, Factor y) {
    return factor_key(x) == factor_key(y) && x.transposed != y.transposed;
}

// Whether y is t(x) with its rows scaled, so that x %*% y is x %*% diag(w) %*% t(x).
static bool is_weighted_transpose_of(Factor x, Factor y) {
    for (int side = 0; side < 2 && node_applies(y.node, NODE_BINARY, BINARY_MULTIPLY); side++) {
        Factor weights = {node_input(y.node, side), y.transposed};
        if (factor_cols(weights) == 1 && is_transpose_of(x, factor_of(node_input(y.node, 1 - side), y.transposed)))
            return true;
    }
    return false;
}

// The cheap tests go first, since the last may look at cells.
static bool is_palindrome(Graph *graph, Node *product) {
    Word word = {0};
    if (!spell(&word, (Factor){product}, 0)) return false;
    const Factor *x = word.factors, *y = word.factors + word.count - 1;
    for (; x < y && factor_key(*x) == factor_key(*y); x++, y--) {
    }
    if (x + 1 == y && !is_weighted_transpose_of(*x, *y) &&
        !is_weighted_transpose_of(factor_flipped(*y), factor_flipped(*x)))
        return false;
    if (x + 1 < y || (x == y && !node_is_symmetric(graph, x->node))) return false;
    for (const Factor *left = word.factors, *right = left + word.count - 1; left < x; left++, right--)
        if (!is_transpose_of(*left, *right) && !node_is_symmetric(graph, left->node)) return false;
    return true;
}

// Only steps that keep rounding errors small, since an input may be symmetric only up to those.
static bool is_symmetric_arithmetic(Graph *graph, Node *node) {
    bool is_smooth = is_sum(node) || node_applies(node, NODE_BINARY, BINARY_MULTIPLY) ||
                     node_applies(node, NODE_UNARY, UNARY_NEGATE) ||
                     (node_applies(node, NODE_BINARY, BINARY_DIVIDE) && node_cells(node_input(node, 1)) == 1);
    if (!is_smooth) return false;
    Node *first = node_input(node, 0), *last = node_input(node, node_arity(node) - 1);
    if (is_transpose_of(factor_of(first, false), factor_of(last, false))) return node->form.variant != BINARY_SUBTRACT;
    return node_is_symmetric(graph, first) && node_is_symmetric(graph, last);
}

static bool find_symmetry(Graph *graph, Node *node) {
    Block view;
    if (node_cells(node) == 1 || node_is(node, NODE_DIAGONAL) || node_is(node, NODE_CONSTANT)) return true;
    if (node_is(node, NODE_AT) || node_is(node, NODE_INVERSE)) return node_is_symmetric(graph, node_input(node, 0));
    if (can_look(node, &view)) return block_is_symmetric(view, NULL, graph->rt->options.threads);
    return node_is_open_product(node) ? is_palindrome(graph, node) : is_symmetric_arithmetic(graph, node);
}

bool node_is_symmetric(Graph *graph, Node *node) {
    if (!(node->known_traits & TRAIT_SYMMETRIC) && is_square(node) && find_symmetry(graph, node))
        node->traits |= TRAIT_SYMMETRIC;
    node->known_traits |= TRAIT_SYMMETRIC;
    return node->traits & TRAIT_SYMMETRIC;
}
