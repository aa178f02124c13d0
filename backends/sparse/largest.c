// The largest entries of each line.
#include "backends/sparse/largest.h"

#include "backends/sparse/assemble.h"

typedef struct Cut {
    const SparseBlock *block;
    int64_t count;
} Cut;

static int64_t cut_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Cut *cut = context;
    int64_t count = line_of(cut->block, line).count;
    return smaller(count, cut->count);
}

static double strength(double x) { return isnan(x) ? -INFINITY : x; }

// In a heap whose root is its least.
static void replace_root(double *heap, int64_t size, double x) {
    int64_t place = 0;
    for (int64_t child = 1; child < size; place = child, child = 2 * child + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= x) break;
        heap[place] = heap[child];
    }
    heap[place] = x;
}

static int64_t cut_fill(const void *context, int64_t line, LineOutput out) {
    Line from = line_of(((const Cut *)context)->block, line);
    int64_t size = cut_bound(context, line, out.thread);
    if (size == 0) return 0;
    double *heap = out.values;
    for (int64_t k = 0; k < size; k++) heap[k] = -INFINITY;
    for (int64_t k = 0; size < from.count && k < from.count; k++)
        if (from.values[k] > heap[0]) replace_root(heap, size, from.values[k]);
    double least = heap[0];
    int64_t ties = 0, count = 0;
    for (int64_t k = 0; k < size; k++) ties += heap[k] == least;
    for (int64_t k = 0; k < from.count; k++) {
        if (strength(from.values[k]) < least || (strength(from.values[k]) == least && ties-- <= 0)) continue;
        out.indices[count] = from.indices[k];
        out.values[count++] = from.values[k];
    }
    return count;
}

bool sparse_largest(Workspace *work, const SparseBlock *block, int64_t count, SparseBlock *result) {
    Assembly assembly = {block->rows, block->cols, block->by_row,      &(Cut){block, count},
                         cut_bound,   cut_fill,    sparse_count(block)};
    return sparse_assemble(work, &assembly, result);
}
