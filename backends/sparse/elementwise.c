// Arithmetic on the entries of sparse blocks.
#include "backends/sparse/assemble.h"
#include "backends/sparse/structure.h"

// ---- Merging

typedef struct Merge {
    MergeOp op;
    const SparseBlock *a, *b;
} Merge;

static int64_t merge_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Merge *merge = context;
    int64_t a = line_of(merge->a, line).count, b = line_of(merge->b, line).count;
    return merge->op != MERGE_MULTIPLY ? a + b : smaller(a, b);
}

static inline double merged(MergeOp op, double x, double y) {
    return op == MERGE_ADD ? x + y : op == MERGE_SUBTRACT ? x - y : op == MERGE_LEFT ? x : y;
}

static inline double value_if(bool present, double x) { return real_from_bits(real_bits(x) & -(uint64_t)present); }

// Which line comes next is as good as random, so the loop has no branch on it.
ALWAYS_INLINE int64_t unite(MergeOp op, Line a, Line b, LineOutput out) {
    int64_t p = 0, q = 0, count = 0;
    for (; p < a.count && q < b.count; count++) {
        int32_t in_a = a.indices[p], in_b = b.indices[q];
        out.indices[count] = in_a < in_b ? in_a : in_b;
        out.values[count] = merged(op, value_if(in_a <= in_b, a.values[p]), value_if(in_b <= in_a, b.values[q]));
        p += in_a <= in_b;
        q += in_b <= in_a;
    }
    for (; p < a.count; p++, count++) {
        out.indices[count] = a.indices[p];
        out.values[count] = merged(op, a.values[p], 0);
    }
    for (; q < b.count; q++, count++) {
        out.indices[count] = b.indices[q];
        out.values[count] = merged(op, 0, b.values[q]);
    }
    return count;
}

static int64_t intersect(Line a, Line b, LineOutput out) {
    int64_t p = 0, q = 0, count = 0;
    while (p < a.count && q < b.count) {
        int32_t in_a = a.indices[p], in_b = b.indices[q];
        if (in_a == in_b) {
            out.indices[count] = in_a;
            out.values[count++] = a.values[p] * b.values[q];
        }
        p += in_a <= in_b;
        q += in_b <= in_a;
    }
    return count;
}

static int64_t overlay(Line a, Line b, LineOutput out) {
    int64_t p = 0, count = 0;
    for (int64_t q = 0; q < b.count; q++) {
        for (; p < a.count && a.indices[p] < b.indices[q]; p++, count++) {
            out.indices[count] = a.indices[p];
            out.values[count] = a.values[p];
        }
        p += p < a.count && a.indices[p] == b.indices[q];
        out.indices[count] = b.indices[q];
        out.values[count] = b.values[q];
        count += b.values[q] != 0;
    }
    Line rest = {a.indices + p, a.values + p, a.count - p};
    return count + copy_line(rest, 0, (LineOutput){out.indices + count, out.values + count});
}

static int64_t merge_fill(const void *context, int64_t line, LineOutput out) {
    const Merge *merge = context;
    Line a = line_of(merge->a, line), b = line_of(merge->b, line);
    switch (merge->op) {
    case MERGE_ADD: return unite(MERGE_ADD, a, b, out);
    case MERGE_SUBTRACT: return unite(MERGE_SUBTRACT, a, b, out);
    case MERGE_LEFT: return unite(MERGE_LEFT, a, b, out);
    case MERGE_RIGHT: return unite(MERGE_RIGHT, a, b, out);
    case MERGE_REPLACE: return overlay(a, b, out);
    default: return intersect(a, b, out);
    }
}

bool sparse_merge(Workspace *work, MergeOp op, const SparseBlock *a, const SparseBlock *b, SparseBlock *result) {
    Assembly assembly = {a->rows, a->cols, a->by_row, &(Merge){op, a, b}, merge_bound, merge_fill};
    return sparse_assemble(work, &assembly, result);
}

// ---- Scaling

static void scale_lines(const SparseBlock *block, Range lines, const double *factors, bool divides, double *out) {
    const double *values = block->values;
    if (!block->by_row) {
        for (int64_t p = block->starts[lines.first], end = block->starts[lines.end]; p < end; p++)
            out[p] = divides ? values[p] / factors[block->indices[p]] : values[p] * factors[block->indices[p]];
        return;
    }
    for (int64_t row = lines.first; row < lines.end; row++) {
        double factor = factors[row];
        for (int64_t p = block->starts[row], end = block->starts[row + 1]; p < end; p++)
            out[p] = divides ? values[p] / factor : values[p] * factor;
    }
}

void sparse_scale_rows(const Workspace *work, const SparseBlock *block, const double *factors, bool divides,
                       double *out) {
    int chunks = chunk_count(sparse_count(block) + sparse_lines(block));
    EACH_CHUNK(
        work, chunk, chunks,
        scale_lines(block, line_chunk(block->starts, sparse_lines(block), chunk, chunks), factors, divides, out));
}
