// A part of a pass: which rows it has, which cells those need, and how its sums join the others'.
#pragma once

#include "physical/plan.h"

typedef struct RowRange {
    int64_t first, end;
} RowRange;

// The rows of the chunks first .. end.
static inline RowRange chunk_rows(const Pass *pass, int64_t first, int64_t end) {
    int64_t tiles = (pass->length + pass->tile_rows - 1) / pass->tile_rows;
    int64_t top = tiles * first / pass->chunks * pass->tile_rows, bottom = tiles * end / pass->chunks * pass->tile_rows;
    return (RowRange){top < pass->length ? top : pass->length, bottom < pass->length ? bottom : pass->length};
}

// The rows of a step's view, which has `height`, that some rows of the pass may touch.
static inline RowRange step_rows(const Step *step, int64_t height, RowRange rows) {
    if (step->kind == STEP_VIEW || step->kind == STEP_LOAD || step->kind == STEP_STORE) return rows;
    if (step->kind != STEP_PUT_ROWS) return (RowRange){0, rows.first < rows.end ? height : 0};
    int64_t first = rows.first > step->row ? rows.first - step->row : 0;
    int64_t end = rows.end - step->row < height ? rows.end - step->row : height;
    return first < end ? (RowRange){first, end} : (RowRange){0, 0};
}

// The chunks that one rank runs. The rank that has the first chunk folds all the sums, in the usual order.
typedef struct Share {
    int64_t first_chunk, end_chunk;
    // Called once the chunks have run, or failed to. Whether they have on every rank.
    bool (*agree)(struct Share *share, bool done);
    // Brings the partial sums of one output to that rank. `second` is chunk 1's, and each later one lies `cells` on.
    void (*gather)(struct Share *share, double *second, int64_t cells);
} Share;
