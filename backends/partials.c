// Starts, combines and finishes partial results.
#include "backends/partials.h"

#include <string.h>

static int64_t cells_of(const Output *output) { return output->rows * output->cols; }

int64_t partial_size(const Output *output) {
    if (output->reduction == REDUCE_MEAN) return cells_of(output) * (int64_t)(sizeof(Mean) / sizeof(double));
    return cells_of(output) * (output->kind == OUTPUT_REDUCED ? 2 : 1);
}

void partial_start(const Output *output, double *partial) {
    memset(partial, 0, (size_t)partial_size(output) * sizeof *partial);
    double identity = reduce_identity((ReduceOp)output->reduction);
    for (int64_t i = 0; i < cells_of(output) && identity != 0; i++) partial[i] = identity;
}

static double combine(ReduceOp op, double x, double y) {
    switch (op) {
    case REDUCE_PROD: return x * y;
    case REDUCE_MIN: return real_min(x, y);
    case REDUCE_MAX: return real_max(x, y);
    case REDUCE_ANY: return x == 1 || y == 1 ? 1 : x + y;
    case REDUCE_ALL: return x == 0 || y == 0 ? 0 : x * y;
    default: return x + y;
    }
}

void fold_into(const Output *output, double *sums, int64_t first, const double *parts, int64_t count) {
    double *errors = sums + output->rows * output->cols + first;
    sums += first;
    if (output->reduction != REDUCE_SUM) {
        for (int64_t i = 0; i < count; i++) sums[i] = combine((ReduceOp)output->reduction, sums[i], parts[i]);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) ADD_EXACTLY(double, sums[i], errors[i], parts[i]);
}

// Of equal cells the first stays.
static bool takes_the_lead(const Output *output, const double *partial, int64_t cell, double extreme) {
    if (partial[cells_of(output) + cell] == 0) return true;
    return output->reduction == REDUCE_MAX ? extreme > partial[cell] : extreme < partial[cell];
}

void fold_places_into(const Output *output, double *partial, int64_t first, const double *extremes, Tile x,
                      int64_t row) {
    for (int64_t j = 0; j < x.cols; j++) {
        if (!takes_the_lead(output, partial, first + j, extremes[j])) continue;
        int64_t i = 0;
        while (i < x.rows && x.data[j * x.stride + i] != extremes[j]) i++;
        if (i == x.rows) continue; // all are missing
        partial[first + j] = extremes[j];
        partial[cells_of(output) + first + j] = (double)(row + i + 1);
    }
}

static void add_places(const Output *output, double *total, const double *part) {
    int64_t cells = cells_of(output);
    for (int64_t i = 0; i < cells; i++) {
        if (part[cells + i] == 0 || !takes_the_lead(output, total, i, part[i])) continue;
        total[i] = part[i];
        total[cells + i] = part[cells + i];
    }
}

void partial_add(const Kernels *kernels, const Output *output, double *total, const double *part) {
    int64_t cells = cells_of(output);
    if (output->gives_places) {
        add_places(output, total, part);
    } else if (output->reduction == REDUCE_MEAN) {
        for (int64_t i = 0; i < cells; i++) mean_join((Mean *)total + i, ((const Mean *)part)[i]);
    } else if (output->kind == OUTPUT_REDUCED) {
        fold_into(output, total, 0, part, cells);
        for (int64_t i = cells; i < 2 * cells; i++) total[i] += part[i];
    } else {
        Tile sums = tile_of_vector(total, cells);
        KernelState state;
        kernel_state_reset(&state);
        kernels->binary(&state, BINARY_ADD, sums, operand_of_tile(sums), (Operand){part, 1, 0});
    }
}

static double finished_cell(const Output *output, const double *total, int64_t cell) {
    if (output->reduction == REDUCE_MEAN) return mean_value(((const Mean *)total)[cell]);
    double second = total[cells_of(output) + cell];
    if (output->gives_places) return second == 0 ? NA_REAL : second;
    return second != 0 && isfinite(second) ? total[cell] + second : total[cell];
}

void partial_finish(const Output *output, const double *total, void *cells) {
    for (int64_t i = 0; i < cells_of(output); i++) {
        if (output->cell == CELL_REAL)
            ((double *)cells)[i] = finished_cell(output, total, i);
        else
            ((int32_t *)cells)[i] = real_to_int(finished_cell(output, total, i));
    }
}
