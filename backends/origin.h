// Random matrices, whose rows any rank can make for itself.
#pragma once

#include "formats/job.h"
#include "runtime/block.h"
#include "runtime/sparse/sparse.h"

typedef enum OriginKind { ORIGIN_UNIFORM, ORIGIN_NORMAL } OriginKind;

// Flat, so that it can be sent.
typedef struct Origin {
    OriginKind kind;
    CellType cell;
    int64_t rows, cols;
    uint64_t seed;
} Origin;

// Fills the rows first .. first + count of a block that has the whole shape.
bool origin_fill(const Origin *origin, const Job *job, Block whole, int64_t first, int64_t count, Status *status);

// A random number depends on these alone, and so not on who draws it, or when.
double random_cell(OriginKind kind, uint64_t seed, int64_t row, int64_t col);
