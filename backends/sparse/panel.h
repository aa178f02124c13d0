// Panels: a few columns of a dense matrix, copied so that each row is contiguous. A sparse entry then costs one or two
// cache lines, where a column-major matrix would cost one for each column.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/clones.h"
#include "runtime/sparse/work.h"

// For a function that is compiled anew for each constant argument and each instruction set.

enum { LANES = 4 };
typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

static inline int64_t lane_groups(int64_t width) { return (width + LANES - 1) / LANES; }

// Writes `rows` rows of lane_groups(width) groups each, padded with zeros.
void panel_pack(const Workspace *work, Operand x, int64_t rows, int64_t width, Lanes *panel);
