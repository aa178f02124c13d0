// Forward and back substitution, in whichever orientation the matrix is stored.
#include "backends/sparse/substitution.h"

// The entries of a line that lie inside the triangle and off the diagonal, and the one on it, which may be 0.
typedef struct Line {
    int64_t first, end;
    double pivot;
} Line;

static inline Line line_of(const SparseBlock *a, int64_t k, bool starts_at_pivot) {
    Line line = {a->starts[k], a->starts[k + 1]};
    if (starts_at_pivot) {
        for (; line.first < line.end && a->indices[line.first] <= k; line.first++)
            if (a->indices[line.first] == k) line.pivot = a->values[line.first];
    } else {
        for (; line.end > line.first && a->indices[line.end - 1] >= k; line.end--)
            if (a->indices[line.end - 1] == k) line.pivot = a->values[line.end - 1];
    }
    return line;
}

static bool substitute_column(const SparseBlock *a, bool is_upper, double *x) {
    for (int64_t step = 0; step < a->rows; step++) {
        int64_t k = is_upper ? a->rows - 1 - step : step;
        Line line = line_of(a, k, is_upper == a->by_row);
        if (line.pivot == 0) return false;
        double cell = x[k];
        if (a->by_row)
            for (int64_t at = line.first; at < line.end; at++) cell -= a->values[at] * x[a->indices[at]];
        x[k] = cell /= line.pivot;
        if (!a->by_row && cell != 0)
            for (int64_t at = line.first; at < line.end; at++) x[a->indices[at]] -= a->values[at] * cell;
    }
    return true;
}

bool sparse_substitute(Workspace *work, const SparseBlock *triangle, bool is_upper, Tile x) {
    for (int64_t col = 0; col < x.cols && !workspace_is_interrupted(work); col++)
        if (!substitute_column(triangle, is_upper, x.data + col * x.stride))
            return status_fail(work->status, "the sparse matrix is singular");
    return workspace_was_finished(work);
}
