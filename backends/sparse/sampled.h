// Chosen cells of a product of dense matrices, at a cost of the rank for each.
#pragma once

#include "backends/sparse/panel.h"

// The factors of u %*% t(v), as panels.
typedef struct PanelPair {
    const Lanes *u, *v;
    int64_t groups; // in each row
} PanelPair;

bool panel_pair_pack(Workspace *work, Operand u, int64_t u_rows, Operand v, int64_t v_rows, int64_t rank,
                     PanelPair *pair);
// out[k] = sum(u[i[k], ] * v[j[k], ]), counting from 1. An NA index gives NA. It uses one thread.
void panel_pair_sample(const PanelPair *pair, const int32_t *i, const int32_t *j, int64_t count, double *out);
