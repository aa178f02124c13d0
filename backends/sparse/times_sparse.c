// Sparse times sparse, by Gustavson's method: each line of the product is a sum of lines of one operand, weighted by a
// line of the other. The sum is kept dense, and a tree of bits gives back its indices in order, with no sorting.
#include "backends/sparse/assemble.h"
#include "backends/sparse/diagonals.h"
#include "backends/sparse/products.h"
#include "backends/sparse/structure.h"

// A bit of each level says that a word of the level below is not zero. All is zero between lines.
typedef struct Accumulator {
    double *sums;
    uint64_t *low, *middle, *top;
} Accumulator;

typedef struct Product {
    const SparseBlock *weights, *terms;
    int64_t span, words_per_thread;
    uint64_t *memory;
} Product;

static int64_t words_for(int64_t span, int level) { return (span >> 6 * level) + 1; }

static Accumulator accumulator_of(const Product *product, int thread) {
    uint64_t *low = product->memory + thread * product->words_per_thread;
    uint64_t *middle = low + words_for(product->span, 1), *top = middle + words_for(product->span, 2);
    return (Accumulator){(double *)(top + words_for(product->span, 3)), low, middle, top};
}

static inline void mark(Accumulator accumulator, uint32_t index) {
    accumulator.low[index >> 6] |= UINT64_C(1) << (index & 63);
    accumulator.middle[index >> 12] |= UINT64_C(1) << (index >> 6 & 63);
    accumulator.top[index >> 18] |= UINT64_C(1) << (index >> 12 & 63);
}

// Writes the numbers of the bits that are set in the given words of a level, and clears those words.
static int64_t expand_level(uint64_t *level, const int32_t *words, int64_t count, int32_t *to) {
    int64_t found = 0;
    for (int64_t k = 0; k < count; k++) {
        int32_t word = words[k];
        for (uint64_t bits = level[word]; bits; bits &= bits - 1) to[found++] = word * 64 + __builtin_ctzll(bits);
        level[word] = 0;
    }
    return found;
}

// Writes the marked indices in order, and unmarks them.
static int64_t drain(Accumulator accumulator, int64_t span, int32_t *indices) {
    int64_t count = 0;
    for (int32_t word = 0; word < words_for(span, 3); word++) {
        int32_t middles[64], lows[64 * 64];
        int64_t middle_count = expand_level(accumulator.top, &word, 1, middles);
        int64_t low_count = expand_level(accumulator.middle, middles, middle_count, lows);
        count += expand_level(accumulator.low, lows, low_count, indices + count);
    }
    return count;
}

static int64_t term_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Product *product = context;
    Line weights = line_of(product->weights, line);
    int64_t count = 0;
    for (int64_t k = 0; k < weights.count; k++) count += line_of(product->terms, weights.indices[k]).count;
    return smaller(count, product->span);
}

static int64_t exact_bound(const void *context, int64_t line, int thread) {
    const Product *product = context;
    uint64_t *seen = accumulator_of(product, thread).low;
    Line weights = line_of(product->weights, line);
    int64_t count = 0;
    for (int64_t k = 0; k < weights.count; k++) {
        Line terms = line_of(product->terms, weights.indices[k]);
        for (int64_t p = 0; p < terms.count; p++) {
            uint64_t bit = UINT64_C(1) << (terms.indices[p] & 63);
            count += !(seen[terms.indices[p] >> 6] & bit);
            seen[terms.indices[p] >> 6] |= bit;
        }
    }
    for (int64_t k = 0; k < weights.count; k++) {
        Line terms = line_of(product->terms, weights.indices[k]);
        for (int64_t p = 0; p < terms.count; p++) seen[terms.indices[p] >> 6] = 0;
    }
    return count;
}

// The lines of terms lie anywhere in memory, so each is asked for some weights early, and its start earlier still.
static inline void prefetch_terms(const Product *product, const int32_t *weight) {
    enum { AHEAD = 6 };
    const SparseBlock *terms = product->terms;
    if (product->weights->indices + sparse_count(product->weights) - weight <= 2L * AHEAD) return;
    __builtin_prefetch(terms->starts + weight[2L * AHEAD]);
    prefetch_line(terms, weight[AHEAD]);
}

static int64_t multiply_line(const void *context, int64_t line, LineOutput out) {
    const Product *product = context;
    Line weights = line_of(product->weights, line);
    if (weights.count == 0) return 0;
    Accumulator accumulator = accumulator_of(product, out.thread);
    for (int64_t k = 0; k < weights.count; k++) {
        prefetch_terms(product, weights.indices + k);
        Line terms = line_of(product->terms, weights.indices[k]);
        double weight = weights.values[k];
        for (int64_t p = 0; p < terms.count; p++) {
            accumulator.sums[terms.indices[p]] += weight * terms.values[p];
            mark(accumulator, (uint32_t)terms.indices[p]);
        }
    }
    int64_t count = drain(accumulator, product->span, out.indices);
    for (int64_t k = 0; k < count; k++) {
        out.values[k] = accumulator.sums[out.indices[k]];
        accumulator.sums[out.indices[k]] = 0;
    }
    return count;
}

// A line of the product has at least as many entries as the longest of its terms.
static int64_t least_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Product *product = context;
    Line weights = line_of(product->weights, line);
    int64_t longest = 0;
    for (int64_t k = 0; k < weights.count; k++) {
        int64_t count = line_of(product->terms, weights.indices[k]).count;
        longest = larger(longest, count);
    }
    return longest;
}

static double entry_bytes(const int64_t *bounds, int64_t lines) {
    return (double)bounds[lines] * (sizeof(int32_t) + sizeof(double));
}

// Room for every term is the quickest to find. Where that is a lot, the entries are counted, unless it is already
// plain that they cannot fit.
static const int64_t *measure(Workspace *work, Assembly *assembly, int64_t lines) {
    PoolUsage usage = pool_usage(work->pool);
    double room = (double)usage.budget - (double)usage.live;
    assembly->bound = term_bound;
    const int64_t *bounds = assembly_measure(work, assembly);
    if (!bounds || entry_bytes(bounds, lines) <= room / 8) return bounds;
    assembly->bound = least_bound;
    bounds = assembly_measure(work, assembly);
    if (bounds && entry_bytes(bounds, lines) > room) {
        status_fail(work->status, "the product has at least %.3g entries and would need %.1f GB, but %.1f GB are free",
                    (double)bounds[lines], entry_bytes(bounds, lines) / 1e9, room / 1e9);
    }
    assembly->bound = exact_bound;
    return assembly_measure(work, assembly);
}

static bool multiply_alike(Workspace *work, const SparseBlock *a, const SparseBlock *b, SparseBlock *result) {
    Product product = {a->by_row ? a : b, a->by_row ? b : a};
    product.span = sparse_span(product.terms);
    int64_t words = words_for(product.span, 3) + words_for(product.span, 2) + words_for(product.span, 1) + product.span;
    product.words_per_thread = (words + 15) / 16 * 16;
    product.memory = workspace_zeros(work, work->threads * product.words_per_thread, sizeof(uint64_t));
    Assembly assembly = {a->rows, b->cols, a->by_row, &product, NULL, multiply_line, 4 * sparse_count(product.weights)};
    const int64_t *bounds = measure(work, &assembly, sparse_lines(product.weights));
    return bounds && assembly_fill(work, &assembly, bounds, result);
}

// The product shares the block's pattern.
static bool scale_rows(Workspace *work, SparseBlock block, const double *factors, bool transposes,
                       SparseBlock *product) {
    Buffer *values = buffer_new(work->pool, sparse_count(&block), sizeof(double), work->status);
    if (!values) return false;
    SparseBlock seen = transposes ? sparse_transposed(block) : block;
    sparse_scale_rows(work, &seen, factors, false, values->data);
    block.values = values->data;
    block.value_buffer = values;
    *product = sparse_retain(&block);
    buffer_release(values);
    return true;
}

bool sparse_times_sparse(Workspace *work, const SparseBlock *a, const SparseBlock *b, SparseBlock *product) {
    if (sparse_is_full_diagonal(a)) return scale_rows(work, *b, a->values, false, product);
    if (sparse_is_full_diagonal(b)) return scale_rows(work, *a, b->values, true, product);
    if (a->by_row == b->by_row) return multiply_alike(work, a, b, product);
    bool turn_a = sparse_count(a) <= sparse_count(b);
    SparseBlock turned;
    if (!sparse_oriented(work->pool, work->threads, turn_a ? a : b, turn_a ? b->by_row : a->by_row, &turned,
                         work->status))
        return false;
    bool done = multiply_alike(work, turn_a ? &turned : a, turn_a ? b : &turned, product);
    sparse_release(&turned);
    return done;
}
