// Where the steps of a pass find their cells in the current tile.
#pragma once

#include "backends/tiles.h"

// The columns that a step works on now.
typedef struct Panel {
    int64_t first, count;
} Panel;

static inline int place_of(const Worker *worker, const Step *step) { return (int)(step - worker->sweep->steps); }
static inline const Step *input_step(const Worker *worker, const Step *step, int k) {
    return &worker->sweep->steps[step->inputs[k]];
}

// An input's columns from `first`. One that is a single column stands for every column.
static inline Operand operand(const Worker *worker, const Step *step, int k, int64_t first) {
    const Step *input = input_step(worker, step, k);
    Operand x = worker->registers[step->inputs[k]];
    if (input->width == 1) return (Operand){x.data, x.row_step, 0};
    if (!input->holds_panel && x.data) x.data += first * x.col_step; // none before its band of rows
    return x;
}

static inline Tile tile_in(const Worker *worker, const Step *step, Panel panel) {
    Operand x = worker->registers[place_of(worker, step)];
    int64_t stride = step->width == 1 ? worker->rows : x.col_step;
    return (Tile){(double *)x.data + (step->holds_panel ? 0 : panel.first * stride), worker->rows, panel.count, stride};
}

// The input's part of the panel, or all of an input that the run does not go through.
static inline Panel panel_of(const Step *input, const Step *step, Panel panel) {
    return input->width == step->span && !step_takes_whole_rows(step) ? panel : (Panel){0, input->width};
}

static inline Tile input_tile(const Worker *worker, const Step *step, int k, Panel panel) {
    const Step *input = input_step(worker, step, k);
    return tile_in(worker, input, panel_of(input, step, panel));
}

static inline const Block *source_of(const Worker *worker, const Step *step) {
    return &worker->sweep->sources[place_of(worker, step)];
}

static inline Block source_part(const Worker *worker, const Step *step, Panel panel) {
    return block_slice(*source_of(worker, step), worker->row, worker->rows, panel.first, panel.count);
}

static inline void note_warnings(const Worker *worker, int step, unsigned warnings) {
    if (!warnings) return;
#pragma omp atomic
    worker->sweep->warnings[step] |= warnings;
}

// Runs the step if its main input lies by rows, and says whether it did.
bool run_turned(Worker *worker, const Step *step);
// Takes the panel through the steps `first` .. `end`, which form a formula.
void run_formula(Worker *worker, const Step *first, const Step *end, Panel panel);
