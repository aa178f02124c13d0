// Random DRMs, whose cells depend on the seed and their place alone.
#include "frontend/engine/placed.h"
#include "library/sparse/distributed.h"

// Steps from entry to entry of a row by geometric gaps, drawn from another stream than the values. With no arrays it
// only counts.
static int64_t draw_row(const Origin *origin, double density, int64_t row, int32_t *indices, double *values) {
    int64_t count = 0;
    for (int64_t col = 0;; col++, count++) {
        double gap = floor(log(random_cell(ORIGIN_UNIFORM, ~origin->seed, row, count)) / log1p(-density));
        if (!(gap < (double)(origin->cols - col))) return count;
        col += (int64_t)gap;
        if (!indices) continue;
        indices[count] = (int32_t)col;
        values[count] = random_cell(origin->kind, origin->seed, row, col);
    }
}

typedef struct SparseDraw {
    Origin origin;
    double density;
} SparseDraw;

static bool draw_own_rows(Visit *visit, Status *status) {
    const Origin *origin = &((const SparseDraw *)visit->request.data)->origin;
    double density = ((const SparseDraw *)visit->request.data)->density;
    RowRange rows = rank_rows(origin->rows, visit->ranks, visit->rank);
    int64_t count = rows.end - rows.first;
    Workspace work = visit_work(visit, status);
    int64_t *starts = workspace_zeros(&work, count + 1, sizeof *starts);
    if (!starts) return false;
#pragma omp parallel for num_threads(work.threads) if (density > 0)
    for (int64_t k = 0; k < count; k++)
        starts[k + 1] = density > 0 ? draw_row(origin, density, rows.first + k, NULL, NULL) : 0;
    for (int64_t k = 0; k < count; k++) starts[k + 1] += starts[k];
    SparseBlock block;
    if (!sparse_new(work.pool, count, origin->cols, true, starts[count], &block, status)) return workspace_close(&work);
    memcpy(block.starts, starts, (size_t)(count + 1) * sizeof *starts);
#pragma omp parallel for num_threads(work.threads)
    for (int64_t k = 0; k < count; k++)
        if (starts[k + 1] > starts[k])
            draw_row(origin, density, rows.first + k, block.indices + starts[k], block.values + starts[k]);
    workspace_close(&work);
    return leave_lines(visit, &block, status);
}

static Value sparse_random(Runtime *rt, const Origin *origin, double density) {
    SparseDraw draw = {*origin, density};
    return stacked_value(rt, &(Errand){draw_own_rows, {&draw, sizeof draw}}, SPARSE_REAL);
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
