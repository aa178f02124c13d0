// Random DRMs, whose cells depend on the seed and their place alone.
#include "frontend/builtin.h"
#include "frontend/placed.h"

// Steps from entry to entry of a row by geometric gaps, drawn from another stream than the values. With no block it
// only counts.
static int64_t draw_row(const Origin *origin, double density, int64_t row, SparseBlock *block) {
    int64_t count = 0;
    for (int64_t col = 0;; col++, count++) {
        double gap = floor(log(random_cell(ORIGIN_UNIFORM, ~origin->seed, row, count)) / log1p(-density));
        if (!(gap < (double)(origin->cols - col))) return count;
        col += (int64_t)gap;
        if (!block) continue;
        block->indices[block->starts[row] + count] = (int32_t)col;
        block->values[block->starts[row] + count] = random_cell(origin->kind, origin->seed, row, col);
    }
}

static Value sparse_random(Runtime *rt, const Origin *origin, double density) {
    int64_t *starts = scratch_zeros(rt, origin->rows + 1, sizeof *starts);
#pragma omp parallel for num_threads(rt->options.threads) if (density > 0)
    for (int64_t row = 0; row < origin->rows; row++)
        starts[row + 1] = density > 0 ? draw_row(origin, density, row, NULL) : 0;
    for (int64_t row = 0; row < origin->rows; row++) starts[row + 1] += starts[row];
    SparseBlock block;
    Status status = {0};
    sparse_new(rt->pool, origin->rows, origin->cols, true, starts[origin->rows], &block, &status);
    raise_if_failed(rt, &status);
    memcpy(block.starts, starts, (size_t)(origin->rows + 1) * sizeof *starts);
#pragma omp parallel for num_threads(rt->options.threads)
    for (int64_t row = 0; row < origin->rows; row++)
        if (starts[row + 1] > starts[row]) draw_row(origin, density, row, &block);
    return sparse_value(rt, block, SPARSE_REAL);
}

static int64_t extent_argument(const Call *call, int index) {
    int64_t extent = count_argument(call, index);
    if (extent > INT32_MAX) raise_invalid_argument(call, index);
    return extent;
}

static Value random_matrix(Call *call) {
    enum { NROW, NCOL, DISTRIBUTION, DENSITY, SEED };
    static const char *const DISTRIBUTIONS[] = {[ORIGIN_UNIFORM] = "uniform", [ORIGIN_NORMAL] = "normal", NULL};
    Origin origin = {choice_argument(call, DISTRIBUTION, DISTRIBUTIONS), CELL_REAL, extent_argument(call, NROW),
                     extent_argument(call, NCOL), (uint64_t)integer_argument(call, SEED)};
    double density = real_argument(call, DENSITY);
    if (density < 0 || density > 1) raise_invalid_argument(call, DENSITY);
    if (density < 1) return sparse_random(call->rt, &origin, density);
    if (origin.rows == 0 || origin.cols == 0) return matrix_new(call->rt, T_REAL, origin.rows, origin.cols);
    return matrix_from_origin(call->rt, T_REAL, &origin);
}

BUILTINS(random_drms) = {
    {".randomMatrix", "nrow, ncol, distribution, density, seed", random_matrix},
    {0},
};
