// Deferred operations on values: what a builtin calls in place of computing, where should_defer() says so.
//
// The builtin makes R's checks first: operands here are logical, integer or double, conformable, in bounds and not
// empty. They may be unboxed, stored or deferred, and a vector counts as one column. Each result is a new Vector with
// no attribute but the dim that is stated, so the builtin adds names and dimnames. Reading its cells computes it.
// Warnings that depend on the cells (NaNs produced, integer overflow) are given then, or at once where a handler
// could hear them.
//
// To reshape or relabel, set attributes on a shallow_copy(), which computes nothing.
#pragma once

#include "backends/kernels/kernels.h"
#include "optimizer/node.h"
#include "runtime/runtime.h"

// So many doubles stay in a core's cache, and are too few for threads to make up for the cost of a pass.
enum { CACHED_CELLS = 1 << 16 };

// For a result that is large though its operands are not: rep(), outer(), matrix(0, n, n), diag(n), 1:n.
static inline bool should_defer_size(const Runtime *rt, int64_t cells) {
    return cells >= LARGE_CELLS || (rt->options.defer_all && cells > 0);
}

// Whether x is a dense DRM, of which this process may also have the cells.
static inline bool is_distributed(Value x) {
    return is_object(x) && is_number(x) && as_vector(x)->node && node_is_distributed(as_vector(x)->node);
}

// Whether x is numbers that are many, pending or distributed. Defer an operation where this holds for any operand,
// and no operand is empty.
static inline bool should_defer(const Runtime *rt, Value x) {
    if (!is_object(x) || !is_number(x)) return false;
    const Vector *vector = as_vector(x);
    if (should_defer_size(rt, vector->length)) return true;
    if (!vector->node || vector->length == 0) return false;
    return node_is_distributed(vector->node) || !node_is_stored(node_resolve(vector->node));
}

// The kernels that this interpreter uses.
const Kernels *engine_kernels(Runtime *rt);

// `warnings` has KernelWarning bits.
void raise_kernel_warnings(Runtime *rt, unsigned warnings);

// ---- Element-wise. The result has the dim of the first operand that is a matrix of its length.

// The type is as runtime/scalar.h says. Casts are UNARY_AS_LOGICAL, UNARY_AS_INTEGER and UNARY_AS_REAL.
Value deferred_unary(Runtime *rt, UnaryOp op, Value x);
// The shorter operand is recycled. The warning where it does not fit evenly is the builtin's.
Value deferred_binary(Runtime *rt, BinaryOp op, Value x, Value y);
// ifelse(), as long as `test`, with the higher type of `yes` and `no`.
Value deferred_select(Runtime *rt, Value test, Value yes, Value no);
// A function for which rmath_fuses() holds, of three arguments that are recycled to `length`.
Value deferred_distribution(Runtime *rt, RmathFunction function, unsigned flags, const Value *arguments,
                            int64_t length);

// ---- Symbolic values, which take no memory. Element-wise operations see through them to a broadcast.

// These three have no dim. A constant's NA is NA_REAL for every type.
Value deferred_constant(Runtime *rt, Type type, double value, int64_t length);
Value deferred_sequence(Runtime *rt, Type type, double from, double step, int64_t length);
// rep(x, each = each, length.out = length). With a dim it is matrix(x, rows, cols), and where x is as long as a row
// and `each` is the number of rows, it is the row broadcast of sweep(X, 2, x) and matrix(x, byrow = TRUE).
Value deferred_repeat(Runtime *rt, Value x, int64_t each, int64_t length);
// The n by n matrix with x, recycled, on its diagonal, and x's type.
Value deferred_diagonal(Runtime *rt, Value x, int64_t n);

// ---- Matrices. Each result has a dim.

Value deferred_transpose(Runtime *rt, Value x);
// x %*% y, with x taken as `rows` by `inner` and y as `inner` by `cols`, whatever their dim. For crossprod() and
// tcrossprod(), pass a deferred_transpose().
Value deferred_product(Runtime *rt, Value x, Value y, int64_t rows, int64_t inner, int64_t cols);

// Rows, columns or elements: `count` in a run from `start` (from 0), or else those that `numbers` lists.
typedef struct Selection {
    int64_t start, count;
    Value numbers; // NIL, or an integer vector: from 1, in bounds, and with no NA. For a filter, which(mask).
} Selection;
static inline Selection selection_run(int64_t start, int64_t count) { return (Selection){start, count, NIL}; }

// x[rows, cols, drop = FALSE]. Worth calling where x is deferred or distributed, or the result is large. Runs are
// views. A small part of a deferred matrix is computed alone.
Value deferred_submatrix(Runtime *rt, Value x, Selection rows, Selection cols);
// x[cells], with no dim.
Value deferred_elements(Runtime *rt, Value x, Selection cells);
// cbind() of parts that are `extent` rows high, and rbind() of parts that are `extent` columns wide. A part with no
// dim is one column or row, and is recycled. The type is the highest of the parts'.
Value deferred_cbind(Runtime *rt, const Value *parts, int count, int64_t extent);
Value deferred_rbind(Runtime *rt, const Value *parts, int count, int64_t extent);

// ---- Reductions

typedef enum Margin { MARGIN_ALL, MARGIN_ROWS, MARGIN_COLUMNS } Margin;

// One number for all of x, for each row or for each column, with no dim. Sums and products are doubles: cast the
// result where R wants an integer. Minima and maxima of integers are integers, and NA where na_rm leaves nothing.
Value deferred_reduce(Runtime *rt, ReduceOp op, Margin margin, bool na_rm, Value x);
// Integers, as which_in_rows in backends/kernels/kernels.h gives them.
Value deferred_which_in_rows(Runtime *rt, ReduceOp op, bool last, bool na_rm, Value x);
// The `group_count` by ncol(x) doubles whose row g sums the rows of x where groups == g. Other groups are skipped.
// A single number for x stands for a column of it, so 1 counts the groups, as tabulate() does.
Value deferred_group_sums(Runtime *rt, Value x, Value groups, int64_t group_count);
// Where `groups` is deferred and its recipe shows that each is NA or in 1..k (as for max.col), k; otherwise 0.
// With it rowsum() takes one pass: defer both the sums and the counts, read them, and drop the empty groups.
int64_t deferred_group_limit(Value groups);

// ---- Blocks, nodes and barriers

// A matrix, with a dim, on a block of either orientation. It takes over one count of the buffer, also on failure.
Value deferred_of_block(Runtime *rt, Type type, Block block);
// The cells of x, which is computed unless it is a view. The block is valid for as long as x lives unchanged.
Block deferred_block(Runtime *rt, Value x);

// For building nodes directly: get the graph, then the operands' nodes, then construct, and wrap the result at once.
// Nothing in between may read a value's cells.
Graph *deferred_graph(Runtime *rt);
// The node of x taken as `rows` by `cols`.
Node *deferred_node(Runtime *rt, Value x, int64_t rows, int64_t cols);
// A small result may be computed at once, and its node freed.
Value deferred_wrap(Runtime *rt, Node *node, bool with_dim);

// Computes x now, unless it is a view or symbolic. For system.time(); x may be any value, and lists are searched.
void deferred_complete(Runtime *rt, Value x);
// The same for every live pending value that fits in memory. For reading the clock.
void deferred_complete_all(Runtime *rt);

// The VM calls these: the first sets rt->engine and the hooks, and the second runs after the heap is freed.
bool engine_open(Runtime *rt);
void engine_close(Runtime *rt);
