// Chosen cells of a product of dense matrices, at a cost of the rank for each.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/sparse/work.h"

// Rows of a dense matrix, numbered from 1.
typedef struct PickedRows {
    Operand matrix;
    int64_t height;
    const int32_t *numbers;
} PickedRows;

// out[k] = sum(u[i[k], ] * v[j[k], ]), for `count` pairs of rows with `rank` columns. An NA number gives NA.
bool dots_of_rows(Workspace *work, PickedRows u, PickedRows v, int64_t rank, int64_t count, double *out);
