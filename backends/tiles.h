// The tile engine's state: what the threads of one pass share, and what each has for itself.
#pragma once

#include "backends/passes.h"

typedef struct Sweep {
    Machine *machine;
    const Pass *pass;
    const Step *steps;
    const Output *outputs;
    Block *sources; // for each step with a view, its cells
    Block *results; // for each output
    unsigned *warnings;
    int64_t scratch_stride;
    bool reads_main_memory, looks_ahead;
    bool streams_results;  // past the caches, in which they would not stay
    bool overwrites_input; // so it cannot be given up halfway
} Sweep;

static inline bool must_stop(const Sweep *sweep) {
    const Machine *machine = sweep->machine;
    return !sweep->overwrites_input && (atomic_load_explicit(machine->stop, memory_order_relaxed) & machine->stop_bits);
}

typedef struct Worker {
    const Sweep *sweep;
    const Kernels *kernels;
    KernelState state;
    Operand *registers;
    double **sums; // the current chunk's partial results, for each output
    double *scratch;
    FormulaStep *program; // room for any formula of the pass
    double *slots;
    double *spare;    // for one column, or a tally for each column of a step's panel
    int32_t *numbers; // for one column
    int64_t row, rows;
} Worker;

// Takes the worker's rows through every step.
void run_tile(Worker *worker);

static inline Tile tile_of_block(const Block *block) {
    return (Tile){block->data, block->rows, block->cols, block->stride};
}
static inline Operand operand_of_block(const Block *block) {
    return block->row_major ? (Operand){block->data, block->stride, 1} : (Operand){block->data, 1, block->stride};
}
// Copies the cells, as doubles.
void load_block(const Kernels *kernels, Tile out, const Block *block);
