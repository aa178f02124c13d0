// Matrices whose rows any rank can make for itself: random ones, and those in a file that all ranks see.
#pragma once

#include <limits.h>

#include "formats/matrix_file.h"

typedef enum OriginKind { ORIGIN_UNIFORM, ORIGIN_NORMAL, ORIGIN_FILE } OriginKind;

// Flat, so that it can be sent.
typedef struct Origin {
    OriginKind kind;
    CellType cell;
    int64_t rows, cols;
    uint64_t seed;
    char path[PATH_MAX];
    int64_t size, changed; // of the file or its first part, as rank 0 saw it
} Origin;

// Fills the rows first .. first + count of a block that has the whole shape.
bool origin_fill(const Origin *origin, const Job *job, Block whole, int64_t first, int64_t count, Status *status);

// A random number depends on these alone, and so not on who draws it, or when.
double random_cell(OriginKind kind, uint64_t seed, int64_t row, int64_t col);
