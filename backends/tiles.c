// Takes one tile through the steps of a pass.
#include "backends/registers.h"

#include <stdlib.h>
#include <string.h>

#include "backends/large_product.h"
#include "backends/partials.h"
#include "backends/random/rmath.h"
#include "backends/row_routines.h"
#include "backends/sparse/structure.h"
#include "formats/bytes.h"
#include "optimizer/node.h"

// ---- Sources

static const int32_t *input_numbers(Worker *worker, const Step *step, int k) {
    Tile column = tile_in(worker, input_step(worker, step, k), (Panel){0, 1});
    worker->kernels->store_ints(worker->numbers, 1, worker->rows, column);
    return worker->numbers;
}

void load_block(const Kernels *kernels, Tile out, const Block *block) {
    Operand x = operand_of_block(block);
    if (block->cell == CELL_REAL)
        kernels->copy(out, x);
    else
        kernels->load_ints(out, block->data, x.row_step, x.col_step);
}

static void gather(Worker *worker, const Step *step, Tile out, Panel panel) {
    const Block *source = source_of(worker, step);
    Block columns = block_slice(*source, 0, source->rows, panel.first, panel.count);
    Operand x = operand_of_block(&columns);
    if (columns.cell == CELL_REAL)
        worker->kernels->gather(out, x, input_numbers(worker, step, 0));
    else
        worker->kernels->gather_ints(out, columns.data, x.row_step, x.col_step, input_numbers(worker, step, 0));
}

static void fill_sequence(const Worker *worker, const Step *step, Tile out) {
    double first = (double)worker->row, from = step->from, by = step->by;
#pragma omp simd
    for (int32_t i = 0; i < (int32_t)out.rows; i++) out.data[i] = from + (first + i) * by;
}

static void fill_repeats(const Worker *worker, const Step *step, Tile out, Panel panel) {
    const Block *source = source_of(worker, step);
    Operand x = operand_of_block(source);
    int64_t whole_steps = step->row / step->each % source->rows, rest = step->row % step->each;
    for (int64_t j = 0; j < out.cols; j++) {
        int64_t cell = worker->row * step->row + (panel.first + j) * step->col;
        if (step->row == 1) {
            worker->kernels->repeat(tile_slice(out, 0, out.rows, j, 1), x, source->rows, step->each, cell);
            continue;
        }
        int64_t index = cell / step->each % source->rows, repeats = cell % step->each;
        for (int64_t i = 0; i < out.rows; i++) {
            out.data[j * out.stride + i] = x.data[index * x.row_step];
            index += whole_steps;
            repeats += rest;
            if (repeats >= step->each) {
                repeats -= step->each;
                index++;
            }
            if (index >= source->rows) index -= source->rows;
        }
    }
}

static void fill_diagonal(const Worker *worker, const Step *step, Tile out, Panel panel) {
    const double *diagonal = operand(worker, step, 0, 0).data;
    for (int64_t j = 0; j < out.cols; j++) {
        double *column = memset(out.data + j * out.stride, 0, (size_t)out.rows * sizeof *column);
        int64_t i = panel.first + j - worker->row;
        if (i >= 0 && i < out.rows) column[i] = diagonal[i];
    }
}

static void fill_sparse(const Worker *worker, const Step *step, Tile out, Panel panel) {
    SparseBlock block = {INT32_MAX,
                         INT32_MAX,
                         step->variant,
                         (int64_t *)worker->registers[step->inputs[0]].data,
                         source_of(worker, step)->data,
                         (double *)worker->registers[step->inputs[1]].data};
    sparse_load_tile(&block, step->row + worker->row, step->col + panel.first, out);
}

static void fill_pair_distances(const Worker *worker, const Step *step, Tile out) {
    Tile points = tile_of_block(source_of(worker, input_step(worker, step, 0)));
    pair_distances(worker->kernels, (Metric)step->variant, out, worker->row, points);
}

// Stored cells that are all that the binding's register holds just now stand in for it, and need no copy.
static void put_part(Worker *worker, const Step *step, Tile space, Tile place, Operand part) {
    bool is_all = place.rows == space.rows && place.cols == space.cols && (step->holds_panel || step->span == 0);
    bool is_stored = part.data < worker->scratch || part.data >= worker->spare;
    int64_t row_step = worker->registers[place_of(worker, step)].row_step;
    if (is_all && is_stored && part.row_step == 1 && (part.col_step >= place.rows || step->width == 1))
        worker->registers[place_of(worker, step)] = part;
    else if (row_step == 1)
        worker->kernels->copy(place, part);
    else // the binding lies by rows
        worker->kernels->copy((Tile){place.data, place.cols, place.rows, row_step},
                              (Operand){part.data, part.col_step, part.row_step});
}

static void put_rows(Worker *worker, const Step *step, Tile space, Operand part) {
    RowRange tile = {worker->row, worker->row + worker->rows};
    RowRange rows = rows_within(tile, (RowRange){step->row, step->row + step->count});
    if (rows.end == 0) return;
    int64_t first = rows.first * worker->registers[place_of(worker, step)].row_step;
    put_part(worker, step, space, tile_slice(space, first, range_rows(rows), 0, space.cols), part);
}

static void put_columns(Worker *worker, const Step *step, Tile space, Panel panel) {
    int64_t first = larger(step->col, panel.first), end = smaller(step->col + step->count, panel.first + panel.count);
    if (first < end)
        put_part(worker, step, space, tile_slice(space, 0, space.rows, first - panel.first, end - first),
                 operand(worker, step, 1, first - step->col));
}

// ---- Reductions

static void reduce_rows(Worker *worker, const Step *step, Panel panel) {
    const Kernels *kernels = worker->kernels;
    Tile out = tile_in(worker, step, (Panel){0, step->width}), x = input_tile(worker, step, 0, panel);
    ReduceOp op = (ReduceOp)step->variant;
    bool na_rm = step->options & SKIP_MISSING;
    if (step->width == ROW_TALLY_COLUMNS)
        kernels->fold_row_means(&worker->state, na_rm, panel.first, out, x);
    else
        (panel.first == 0 ? kernels->reduce_rows : kernels->fold_rows)(&worker->state, op, na_rm, out.data, x);
}

static void add_each_cell(Worker *worker, const Step *step, Tile x, int64_t first) {
    for (int64_t j = 0; j < x.cols; j++)
        for (const double *cell = x.data + j * x.stride, *end = cell + x.rows; cell < end; cell++)
            if (!(step->options & SKIP_MISSING && isnan(*cell)))
                fold_into(&worker->sweep->outputs[step->output], worker->sums[step->output],
                          step->kind == STEP_REDUCE ? 0 : first + j, cell, 1);
}

static void reduce(Worker *worker, const Step *step, Panel panel) {
    const Output *output = &worker->sweep->outputs[step->output];
    Tile x = input_tile(worker, step, 0, panel);
    ReduceOp op = (ReduceOp)step->variant;
    bool na_rm = step->options & SKIP_MISSING;
    if (op == REDUCE_MEAN) {
        int64_t per_column = step->kind == STEP_COL_REDUCE;
        Mean *means = (Mean *)worker->sums[step->output] + per_column * panel.first;
        worker->kernels->add_to_means(&worker->state, na_rm, means, per_column, x);
    } else if (op == REDUCE_SUM && is_short_sum(worker->sweep->pass, step)) {
        add_each_cell(worker, step, x, panel.first);
    } else if (step->kind == STEP_REDUCE) {
        double part = worker->kernels->reduce_all(&worker->state, op, na_rm, x);
        fold_into(output, worker->sums[step->output], 0, &part, 1);
    } else {
        worker->kernels->reduce_columns(&worker->state, op, na_rm, worker->spare, x);
        if (output->gives_places)
            fold_places_into(output, worker->sums[step->output], panel.first, worker->spare, x, worker->row);
        else
            fold_into(output, worker->sums[step->output], panel.first, worker->spare, panel.count);
    }
}

// ---- Products and stores

static Tile sums_tile(const Worker *worker, const Step *step) {
    const Output *output = &worker->sweep->outputs[step->output];
    return tile_of_matrix(worker->sums[step->output], output->rows, output->cols);
}

static Block block_of_tile(Tile tile) { return (Block){NULL, tile.data, tile.rows, tile.cols, tile.stride, CELL_REAL}; }

static void add_product(Worker *worker, const Step *step, Panel panel) {
    int second = step->kind == STEP_CROSS;
    Panel rows = panel_of(input_step(worker, step, 0), step, panel);
    Panel cols = panel_of(input_step(worker, step, second), step, panel);
    Tile a = input_tile(worker, step, 0, panel), b = input_tile(worker, step, second, panel);
    Tile sums = tile_slice(sums_tile(worker, step), step->row + rows.first, a.cols, step->col + cols.first, b.cols);
    if (worker->sweep->pass->wide_product) {
        LargeProduct product = {block_of_tile(sums), block_transposed(block_of_tile(a)), block_of_tile(b), true,
                                !second};
        multiply_large(&product, worker->sweep->machine->threads);
    } else if (step->kind == STEP_CROSS) {
        worker->kernels->add_cross(&worker->state, sums, a, b);
    } else {
        const double *weights = step->inputs[1] == NONE ? NULL : operand(worker, step, 1, 0).data;
        worker->kernels->add_gram(&worker->state, sums, a, weights);
    }
}

static void put_product(Worker *worker, const Step *step, Panel panel) {
    Tile a = input_tile(worker, step, 1, panel);
    Operand b = worker->registers[step->inputs[2]];
    b.data += panel.first * b.row_step;
    Tile out = tile_in(worker, step, (Panel){0, step->width});
    if (step->col + panel.first > 0)
        worker->kernels->add_multiply(&worker->state, out, a, b);
    else
        worker->kernels->multiply(&worker->state, out, a, b);
}

static void add_by_group(Worker *worker, const Step *step, Panel panel) {
    Tile sums = sums_tile(worker, step);
    worker->kernels->add_by_group(&worker->state, tile_slice(sums, 0, sums.rows, panel.first, panel.count),
                                  input_tile(worker, step, 0, panel), input_numbers(worker, step, 1));
}

static void store(const Worker *worker, const Step *step, Panel panel) {
    Block part = source_part(worker, step, panel);
    Operand to = operand_of_block(&part);
    Tile x = input_tile(worker, step, 0, panel);
    if (x.data == part.data) return;
    if (part.cell == CELL_REAL)
        worker->kernels->store(part.data, to.row_step, to.col_step, x);
    else
        worker->kernels->store_ints(part.data, to.row_step, to.col_step, x);
}

// ---- Steps

// Whether a later step stores this one's cells as they are, so that it can write them there itself.
static bool writes_through(const Worker *worker, const Step *step) {
    if (step->store == NONE || (step->kind > STEP_SELECT && worker->sweep->overwrites_input)) return false;
    const Block *result = &worker->sweep->sources[step->store];
    return result->cell == CELL_REAL && (!result->row_major || result->stride == 1 || step->is_turned);
}

static Operand register_at(const Step *step, const Block *part) {
    Operand x = operand_of_block(part);
    return (Operand){x.data, step->is_turned ? x.row_step : 1, x.col_step};
}

static void point(Worker *worker, const Step *step, Panel panel) {
    Operand *target = &worker->registers[place_of(worker, step)];
    if (step->kind == STEP_VIEW) {
        Block part = source_part(worker, step, panel);
        *target = register_at(step, &part);
    } else if (writes_through(worker, step)) {
        Block part = source_part(worker, &worker->sweep->steps[step->store],
                                 step->holds_panel ? panel : (Panel){0, step->width});
        *target = register_at(step, &part);
    } else if (step->kind == STEP_COLUMNS) {
        *target = operand(worker, step, 0, step->col);
    } else if (step_is_alias(step)) {
        *target = worker->registers[step->inputs[0]];
    }
}

static void fill_register(Worker *worker, const Step *step, Panel panel) {
    const Kernels *kernels = worker->kernels;
    KernelState *state = &worker->state;
    Tile out = tile_in(worker, step, panel);
    Operand x[STEP_INPUT_LIMIT] = {{0}};
    for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++) x[k] = operand(worker, step, k, panel.first);
    switch (step->kind) {
    case STEP_LOAD: {
        Block part = source_part(worker, step, panel);
        load_block(kernels, out, &part);
        break;
    }
    case STEP_GATHER: gather(worker, step, out, panel); break;
    case STEP_SEQUENCE: fill_sequence(worker, step, out); break;
    case STEP_REPEAT: fill_repeats(worker, step, out, panel); break;
    case STEP_DIAGONAL: fill_diagonal(worker, step, out, panel); break;
    case STEP_SPARSE: fill_sparse(worker, step, out, panel); break;
    case STEP_COPY: kernels->copy(out, x[0]); break;
    case STEP_UNARY: kernels->unary(state, (UnaryOp)step->variant, out, x[0]); break;
    case STEP_BINARY:
        (step->is_integer ? kernels->integer_binary : kernels->binary)(state, (BinaryOp)step->variant, out, x[0], x[1]);
        break;
    case STEP_DISTRIBUTION: rmath_tile(kernels, state, (RmathFunction)step->variant, step->options, out, x); break;
    case STEP_SELECT: kernels->select(out, x[0], x[1], x[2]); break;
    case STEP_MULTIPLY: kernels->multiply(state, out, input_tile(worker, step, 0, panel), x[1]); break;
    case STEP_DISTANCES:
        kernels->distances((Metric)step->variant, out, input_tile(worker, step, 0, panel), x[1]);
        break;
    case STEP_PAIR_DISTANCES: fill_pair_distances(worker, step, out); break;
    case STEP_SUBSTITUTE:
        substitute_rows(kernels, state, step->variant, out, input_tile(worker, step, 0, panel), x[1]);
        break;
    case STEP_ROW_WHICH:
        kernels->which_in_rows((ReduceOp)step->variant, step->options & LAST_OF_TIES, step->options & SKIP_MISSING,
                               out.data, input_tile(worker, step, 0, panel));
        break;
    case STEP_PUT_COLUMNS: put_columns(worker, step, out, panel); break;
    case STEP_PUT_ROWS: put_rows(worker, step, out, x[1]); break;
    default: break;
    }
}

static void run_step(Worker *worker, const Step *step, Panel panel) {
    point(worker, step, panel);
    if (run_turned(worker, step)) return;
    switch (step->kind) {
    case STEP_WHOLE:
    case STEP_VIEW:
    case STEP_COLUMNS:
    case STEP_SPACE: return;
    case STEP_PUT_PRODUCT: put_product(worker, step, panel); break;
    case STEP_ROW_REDUCE: reduce_rows(worker, step, panel); break;
    case STEP_STORE: store(worker, step, panel); break;
    case STEP_REDUCE:
    case STEP_COL_REDUCE: reduce(worker, step, panel); break;
    case STEP_CROSS:
    case STEP_GRAM: add_product(worker, step, panel); break;
    case STEP_GROUP_SUMS: add_by_group(worker, step, panel); break;
    default: fill_register(worker, step, panel);
    }
    note_warnings(worker, place_of(worker, step), worker->state.warnings);
    worker->state.warnings = 0;
}

// Runs a step, or the formula that it starts, and returns the next. A panel with no columns stands for all of them.
static const Step *run_next(Worker *worker, const Step *step, const Step *end, RowRange tile, Panel panel) {
    const Step *next = step + 1;
    while (next < end && same_formula(step, next)) next++;
    RowRange rows = rows_within(step->band, tile);
    if (rows.end == 0) return next;
    worker->row = rows.first;
    worker->rows = range_rows(rows);
    if (panel.count == 0) panel.count = step->width;
    if (step->formula_width > 0)
        run_formula(worker, step, next, panel);
    else
        run_step(worker, step, panel);
    return next;
}

enum { SHORT_GAP_CELLS = 64 };

// Other columns of the same row-major rows begin inside a run that is already to be fetched.
static bool is_foreseen(const Lookahead *ahead, const char *start) {
    for (const Region *region = ahead->regions; region < ahead->regions + ahead->region_count; region++)
        if (region->count == 1 && llabs(start - region->start) <= SHORT_GAP_CELLS * (int64_t)sizeof(double))
            return true;
    return false;
}

static void look_ahead(Worker *worker, RowRange tile) {
    const Sweep *sweep = worker->sweep;
    lookahead_clear(&worker->state.ahead);
    for (int i = 0; i < sweep->pass->step_count; i++) {
        if (sweep->steps[i].kind != STEP_VIEW && sweep->steps[i].kind != STEP_LOAD) continue;
        RowRange rows = rows_within(sweep->steps[i].band, (RowRange){tile.end, tile.end + range_rows(tile)});
        if (rows.end == 0) continue;
        Block next = block_slice(sweep->sources[i], rows.first, range_rows(rows), 0, sweep->steps[i].width);
        if (next.row_major && next.stride <= SHORT_GAP_CELLS && is_foreseen(&worker->state.ahead, next.data)) continue;
        if (next.row_major) next = block_transposed(next);
        // Runs with short gaps, as in some columns of a row-major block, are fetched as one.
        if (block_is_packed(&next) || next.stride - next.rows <= SHORT_GAP_CELLS)
            next = block_packed_as(next, (next.cols - 1) * next.stride + next.rows, 1);
        int64_t size = (int64_t)cell_size(next.cell);
        lookahead_add(&worker->state.ahead, (Region){next.data, next.rows * size, next.cols, next.stride * size});
    }
    lookahead_start(&worker->state.ahead);
}

// A product on its own passes nothing on, so it takes many panels at a time.
static int64_t panel_width(const Step *step, const Step *end) {
    bool is_lone_product = end == step + 1 && (step->kind == STEP_PUT_PRODUCT || step->kind == STEP_CROSS);
    return is_lone_product ? 16L * PANEL_COLUMNS : PANEL_COLUMNS;
}

void run_tile(Worker *worker) {
    const Step *step = worker->sweep->steps, *end = step + worker->sweep->pass->step_count;
    RowRange tile = {worker->row, worker->row + worker->rows};
    if (worker->sweep->looks_ahead) look_ahead(worker, tile);
    while (step < end) {
        if (step->span == 0) {
            step = run_next(worker, step, end, tile, (Panel){0});
            continue;
        }
        const Step *run_end = step + 1;
        while (run_end < end && same_run(step, run_end)) run_end++;
        int64_t width = panel_width(step, run_end);
        for (int64_t first = 0; first < step->span; first += width) {
            if (first > 0 && must_stop(worker->sweep)) return; // a very wide tile takes long
            Panel panel = {first, smaller(step->span - first, width)};
            for (const Step *member = step; member < run_end;) member = run_next(worker, member, run_end, tile, panel);
        }
        step = run_end;
    }
}
