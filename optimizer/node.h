// The logical DAG. A node is a matrix of numbers (a vector is one column) and the recipe that makes it.
//
// Nodes are counted C objects that hold buffers, never heap values. They are interned, so equal recipes are one node.
// What a node means never changes, but its recipe is dropped once it is stored, or forwarded to a cheaper equal.
//
// Constructors check nothing, since the builtins have, and return a borrowed node that lives until graph_settle().
#pragma once

#include "runtime/block.h"
#include "runtime/distributions.h"
#include "runtime/typing.h"
#include "runtime/value.h"

typedef enum NodeOp {
    // Stored from the start
    NODE_LEAF,
    NODE_CHECKPOINT,
    // Symbolic
    NODE_CONSTANT, // every cell is `value`
    NODE_SEQUENCE, // one column: value, value + step, ...
    NODE_DIAGONAL, // square, with its input, a column, on the diagonal
    NODE_SPARSE,   // the cells of a sparse block: see optimizer/sparse_node.h
    NODE_REPEAT,   // its input's cells in column order, each `each` times, over and over
    // Element-wise. An input with one row or one column is broadcast.
    NODE_UNARY,
    NODE_BINARY,
    NODE_SELECT,       // ifelse
    NODE_DISTRIBUTION, // the RmathFunction `variant` with the flags `options`, of three inputs
    // Products, under the names of the Samsara paper
    NODE_AT,
    NODE_AB,
    NODE_ATB,
    NODE_ATA,
    NODE_ABT,
    // Row by row. The `variant` of a distance is a Metric, and the cells are finite.
    NODE_DISTANCES,      // from each row of the first input to each row of the second
    NODE_PAIR_DISTANCES, // between the rows of a stored input, as the lower triangle column by column
    NODE_SUBSTITUTE, // x with x %*% -(second input) = first input. That is triangular: upper, or with `variant` lower.
    // Reductions. Those along rows and columns both give one column.
    NODE_REDUCE,
    NODE_ROW_REDUCE,
    NODE_COL_REDUCE,
    NODE_ROW_WHICH,  // the column of each row's largest or smallest cell
    NODE_GROUP_SUMS, // the sums of the first input's rows by the second's group numbers
    // Rearrangements
    NODE_SLICE,  // the block that starts at (`row`, `col`)
    NODE_GATHER, // the first input's rows whose numbers, from 1, are in the second
    NODE_WHICH,  // the places, from 1, where a column of logicals with no NA is TRUE
    NODE_CBIND,
    NODE_RBIND,
    NODE_RESHAPE,
    NODE_PLACE, // the same cells, partitioned as `placement` says: drm(), repartition() and collect()
    // Linear systems
    NODE_FACTORS,        // stored as soon as it is built: see backends/linear/factored.h. Its `bound` is the inverse's.
    NODE_INVERSE,        // of the matrix whose factors are its input
    NODE_SOLVE,          // that inverse, transposed where `variant` is set, times the second input
    NODE_SPARSE_PRODUCT, // a NODE_SPARSE, likewise
    NODE_OP_COUNT,
} NodeOp;

enum { NODE_INPUT_LIMIT = 3 };

// Bits of a node's `options`.
enum {
    SKIP_MISSING = 1,
    LAST_OF_TIES = 2,
    IN_ORDER = 4,     // a part of a product or a reduction: its terms are added from first to last, as the whole's are
    ONE_TRIANGLE = 8, // a product that is symmetric, so that the other triangle may be copied
    BY_ROOT = 16,     // a solve with Cholesky's lower factor alone
};

// How a DRM is cut. Matrices with one tag have the same rows in the same partitions.
typedef struct Placement {
    uint32_t tag;       // 0 for an in-core matrix
    int32_t partitions; // of about equal height
    bool by_columns;    // it is the transpose of a DRM
} Placement;

// All that defines a node except its inputs. It has no padding, so it is hashed and compared as bytes.
typedef struct NodeForm {
    uint8_t op;      // a NodeOp
    uint8_t variant; // a UnaryOp, BinaryOp or ReduceOp
    uint8_t options;
    uint8_t type; // T_LOGICAL, T_INTEGER or T_REAL
    int32_t input_count;
    int64_t rows, cols;
    union {
        struct {
            double value, step;
        };
        struct {
            int64_t row, col;
        };
        struct {
            int64_t tag, partitions;
        };
        int64_t each;
        uint64_t digest[2]; // of a leaf: its cells' hash where it is small, else their address
    };
} NodeForm;

// A hash of a whole recipe, down to the stamps of its leaves. It stays the same where the steps between have died
// and been built again.
typedef struct Identity {
    uint64_t low, high;
} Identity;

typedef struct NodeKey {
    NodeForm form;
    Identity inputs[NODE_INPUT_LIMIT];
} NodeKey;

// It holds each cell that is neither NA nor NaN.
typedef struct ValueRange {
    double low, high;
} ValueRange;

typedef enum Finiteness { FINITE_UNKNOWN, FINITE_ALL, FINITE_BY_RECIPE, FINITE_NOT_ALL } Finiteness;

// What the DAG that is being rewritten wants of a node: see optimizer/usage.h.
typedef struct Usage {
    int32_t users, parts_taken; // the second by slices and gathers
    float times_taken;          // how often over those parts cover it
    bool is_whole;              // more than a small part of it is wanted
    bool needs_cells;           // by a user that cannot apply it as a product can
    bool has_wide_chain;        // it comes from a chain in which a wide product or an inverse is a factor
} Usage;

typedef struct Node {
    union {
        NodeForm form;
        NodeKey key; // outlives the inputs, so a recipe that is written again finds the stored result
    };
    struct Node *inputs[NODE_INPUT_LIMIT]; // counted; NULL once stored or forwarded
    struct Node *forward;                  // counted; the equal node that stands for this one
    Block block;                           // where stored; else its buffer is NULL
    Placement placement;

    Identity identity;
    uint64_t id;     // never reused
    int32_t refs;    // from nodes, vectors and the graph
    int32_t handles; // those from vectors
    int32_t line;    // of the script, where it was first built

    int32_t depth;      // of the recipe when it was built
    int32_t scans;      // how many reductions of large data, one after another, the recipe then needed
    bool may_warn;      // computing the recipe could give a warning
    uint8_t warned;     // the KernelWarning bits that its own operator has given
    uint8_t finiteness; // a Finiteness
    int32_t reads;      // how many passes have computed its cells. From the first, only exact rules may cross it.
    int32_t peeks;      // how many small parts of it, or of the pending steps before it, have been computed alone
    ValueRange range;   // see optimizer/ranges.h
    double bound;       // where it is finite, no cell is larger
    double detours;     // the multiplications that have been spent on applying it without making it
    int32_t lives;      // how often it has been computed, died and been built again: see optimizer/memo.h
    uint8_t traits, known_traits; // see optimizer/traits.h
    uint64_t unbounded_at;        // the graph's `stores`, plus 1, when its recipe last gave no bound
    Identity name;                // of a product: a hash of its chain's factors, or zeros
    uint64_t named_in;            // the walk that gave it
    Usage usage;

    // Scratch for whoever is walking the graph: see graph_new_walk().
    uint64_t walk;
    union {
        struct Node *image;
        int64_t index;
    };

    struct Node *next_in_bucket, *next_by_name;
    struct Node *newer, *older; // among the live pending nodes
} Node;

typedef struct Memo Memo;

typedef struct Graph {
    Runtime *rt;
    double (*away_bound)(Runtime *rt, Block block); // scans cells that are spilled, or on other ranks
    int32_t line;                                   // given to new nodes
    Node **buckets;                                 // by identity, and then as many by name
    size_t bucket_count, node_count;
    Node **fresh; // the graph's own references to what constructors have returned
    size_t fresh_count, fresh_capacity;
    Node *newest_live; // the pending nodes that vectors hold
    int64_t live_count;
    double bytes_left_behind; // stored bytes that vectors have left to recipes, since someone last cleared this
    uint64_t last_id, last_walk, stores;
    uint32_t last_tag;
    bool has_ranks; // passes may run on other processes too
    Memo *memo;
} Graph;

// Operations on this many cells are worth deferring.
enum { LARGE_CELLS = 1 << 14 };

// ---- Lifetime: graph.c

void graph_close(Graph *graph);
// Frees the constructed nodes that nothing has retained.
void graph_settle(Graph *graph);
// A node whose `walk` differs from the result has not been visited. Walks do not nest.
static inline uint64_t graph_new_walk(Graph *graph) { return ++graph->last_walk; }

static inline Node *node_retain(Node *node) {
    node->refs++;
    return node;
}
void node_release(Graph *graph, Node *node);
// The same for a vector's reference.
void node_hold(Graph *graph, Node *node);
void node_let_go(Graph *graph, Node *node);
// Steps through the pending nodes that vectors hold, newest first, starting from NULL. They may be forwarded.
Node *graph_next_live(Graph *graph, Node *previous);

// The one node with this form and these inputs. Prefer the constructors below, which settle shape and type.
Node *node_intern(Graph *graph, NodeForm form, Node *const *inputs);
// Each drops the recipe. The node takes over one count of the block's buffer.
void node_store(Graph *graph, Node *node, Block block);
void node_forward(Graph *graph, Node *node, Node *equal);

Identity identity_of_bytes(const void *bytes, size_t size);
// A node keeps its first name while it lives, and leaves it to the node that it is forwarded to.
void node_name(Graph *graph, Node *node, Identity name);
// NULL where there is none.
Node *node_named(const Graph *graph, Identity name);
// Brings `depth`, `scans` and `may_warn` up to date, which fall as inputs are stored.
void node_refresh(Graph *graph, Node *node);

static inline Node *node_resolve(Node *node) {
    while (node->forward) node = node->forward;
    return node;
}

// ---- Reading

static inline NodeOp node_op(const Node *node) { return (NodeOp)node->form.op; }
static inline Type node_type(const Node *node) { return (Type)node->form.type; }
static inline int64_t node_rows(const Node *node) { return node->form.rows; }
static inline int64_t node_cols(const Node *node) { return node->form.cols; }
static inline int64_t node_cells(const Node *node) { return node->form.rows * node->form.cols; }
static inline CellType node_cell_type(const Node *node) { return node->form.type == T_REAL ? CELL_REAL : CELL_INT; }
static inline double node_bytes(const Node *node) {
    return (double)node_cells(node) * (double)cell_size(node_cell_type(node));
}
static inline bool node_is_stored(const Node *node) { return node->block.buffer != NULL; }
static inline bool node_is_distributed(const Node *node) { return node->placement.tag != 0; }
static inline bool node_is_large(const Node *node) {
    return node_cells(node) >= LARGE_CELLS || node_is_distributed(node);
}
static inline int64_t node_long_side(const Node *node) { return larger(node_rows(node), node_cols(node)); }
// Whether it lacks the long dimension of some large data, as t(X) %*% X and colSums(X) lack that of a tall X.
static inline bool node_is_small_beside(const Node *node, const Node *data) {
    return node_is_large(data) && (!node_is_large(node) || node_long_side(node) <= node_long_side(data) / 8);
}
// Whether it still has a recipe with this operator.
static inline bool node_is(const Node *node, NodeOp op) {
    return node->form.op == op && !node_is_stored(node) && !node->forward;
}
static inline bool node_applies(const Node *node, NodeOp op, int variant) {
    return node_is(node, op) && node->form.variant == variant;
}
// How many inputs it still has.
static inline int node_arity(const Node *node) { return node->inputs[0] ? node->form.input_count : 0; }
static inline Node *node_input(const Node *node, int index) { return node_resolve(node->inputs[index]); }
static inline bool same_shape(const Node *a, const Node *b) {
    return a->form.rows == b->form.rows && a->form.cols == b->form.cols;
}
static inline bool node_is_elementwise(const Node *node) {
    return node_is(node, NODE_UNARY) || node_is(node, NODE_BINARY) || node_is(node, NODE_SELECT) ||
           node_is(node, NODE_DISTRIBUTION);
}
static inline bool node_is_product(const Node *node) {
    return node->form.op >= NODE_AB && node->form.op <= NODE_ABT && node_arity(node) > 0;
}

static inline bool node_is_binding(const Node *node) { return node_is(node, NODE_CBIND) || node_is(node, NODE_RBIND); }

// Whether it repeats a row, a column or one cell.
bool node_is_broadcast(const Node *node);
// Whether it shows cells of its input as they are, all of them or a block, transposed or not.
static inline bool node_is_window(const Node *node) {
    return node_is(node, NODE_AT) || node_is(node, NODE_SLICE) || node_is(node, NODE_PLACE);
}
// Where it is stored, or a window on what is, gives its cells. The block borrows the buffer.
bool node_view(const Node *node, Block *block);
// Whether it only rearranges stored or constant cells, so that reading it costs no arithmetic.
bool node_is_free(const Node *node);
// Whether its own operator could give a warning that it has not given yet.
bool node_step_may_warn(const Node *node);
// Whether it takes any shape without being stored first.
bool node_reshapes_freely(const Node *x);

// A product of any of the four kinds, as left %*% right, each of which may be a transpose.
typedef struct Factors {
    Node *left, *right;
    bool left_transposed, right_transposed;
    int64_t inner;
} Factors;
Factors node_factors(const Node *product);
// Whether it is a product whose sides are all long enough for BLAS.
bool node_is_wide_product(const Node *node);

// ---- Constructors: node.c

// Takes a count of its own of the block's buffer. `op` is NODE_LEAF or NODE_CHECKPOINT.
Node *node_leaf(Graph *graph, NodeOp op, Type type, Block block);
// Copies a few packed cells. Leaves with equal cells are merged.
Node *node_small_leaf(Graph *graph, Type type, int64_t rows, int64_t cols, const void *cells);
Node *node_constant(Graph *graph, Type type, double value, int64_t rows, int64_t cols);
Node *node_sequence(Graph *graph, Type type, double from, double step, int64_t count);
Node *node_diagonal(Graph *graph, Node *column);
Node *node_repeat(Graph *graph, Node *x, int64_t each, int64_t rows, int64_t cols);
// A row, a column or a single cell, copied to fill a shape.
Node *node_broadcast(Graph *graph, Node *x, int64_t rows, int64_t cols);

Node *node_unary(Graph *graph, UnaryOp op, Node *x);
Node *node_cast(Graph *graph, Type type, Node *x);
Node *node_binary(Graph *graph, BinaryOp op, Node *x, Node *y);
Node *node_select(Graph *graph, Node *test, Node *yes, Node *no);
Node *node_distribution(Graph *graph, RmathFunction function, unsigned flags, Node *const *inputs);

Node *node_transpose(Graph *graph, Node *x);
// `op` is one of NODE_AB, NODE_ATB, NODE_ABT and NODE_ATA, which ignores y.
Node *node_product(Graph *graph, NodeOp op, Node *x, Node *y);
// One that is known to be symmetric.
Node *node_symmetric_product(Graph *graph, NodeOp op, Node *x, Node *y);
Node *node_solve(Graph *graph, Node *factors, bool transposed, unsigned options, Node *y);
Node *node_sparse_product(Graph *graph, Node *sparse, bool transposed, Node *y);

Node *node_distances(Graph *graph, int metric, Node *x, Node *y);

// `op` is one of NODE_REDUCE, NODE_ROW_REDUCE, NODE_COL_REDUCE and NODE_ROW_WHICH.
Node *node_reduce(Graph *graph, NodeOp op, ReduceOp reduction, unsigned options, Node *x);
Node *node_group_sums(Graph *graph, Node *x, Node *groups, int64_t group_count);

Node *node_slice(Graph *graph, Node *x, int64_t row, int64_t rows, int64_t col, int64_t cols);
Node *node_gather(Graph *graph, Node *x, Node *row_numbers);
// `op` is NODE_CBIND or NODE_RBIND.
Node *node_bind(Graph *graph, NodeOp op, Node *x, Node *y);
// The same cells in column order.
Node *node_reshape(Graph *graph, Node *x, int64_t rows, int64_t cols);
// The same operator on other inputs, which may have other shapes where it is element-wise.
Node *node_rebuild(Graph *graph, const Node *node, Node *const *inputs);
// The node itself where the inputs are its own, and else the same operator on those equals of them.
Node *node_with_inputs(Graph *graph, Node *node, Node *const *inputs);
// A new DRM, or with 0 partitions an in-core matrix.
Node *node_place(Graph *graph, Node *x, int32_t partitions);
