// Making a DRM's rows where they will lie.
#include "backends/mpi/errands.h"

static bool make_own_rows(Visit *visit, Status *status) {
    const Machine *machine = visit->machine;
    Job job = {machine->pool, machine->threads, PIECE_BYTES, machine->stop};
    RowRange rows = visit->rows[0];
    return origin_fill(visit->request.data, &job, visit->blocks[0], rows.first, rows.end - rows.first, status);
}

bool cluster_make(Cluster *cluster, const Origin *origin, Block *block, Status *status) {
    ErrandBlock made = {{.rows = origin->rows, .cols = origin->cols, .cell = origin->cell}, MAKES_ROWS};
    Errand errand = {make_own_rows, {origin, sizeof *origin}, .blocks = &made, 1};
    bool done = cluster_run_errand(cluster, &errand, status);
    *block = made.block;
    return done;
}
