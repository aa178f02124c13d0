// Takes a tile through the steps of a formula: writes them as the kernel's program, and collects its results.
#include "backends/registers.h"

#include "backends/partials.h"
#include "optimizer/node.h"

typedef struct Writer {
    Worker *worker;
    Panel panel;
    FormulaStep *next;
    int accumulated; // the step whose value the accumulator holds
} Writer;

// Fields are set one by one, since this runs for each tile, and clearing or copying a whole step takes far longer.
static inline void set_cells(Place *place, Operand x) {
    place->data = (double *)x.data;
    place->row_step = x.row_step;
    place->col_step = x.col_step;
    place->is_slot = place->is_far = false;
}

static void set_slot(const Worker *worker, Place *place, const Step *step) {
    set_cells(place, (Operand){worker->slots + (int64_t)step->formula_slot * SLOT_CELLS, 1, 0});
    place->is_slot = true;
}

static void set_input(const Writer *writer, Place *place, const Step *step, int k) {
    const Step *input = input_step(writer->worker, step, k);
    if (input->stays_in_formula)
        set_slot(writer->worker, place, input);
    else
        set_cells(place, operand(writer->worker, step, k, writer->panel.first));
    place->is_far =
        (input->kind == STEP_VIEW || input->kind == STEP_COLUMNS) && writer->worker->sweep->reads_main_memory;
}

// The caller sets the places that the action uses.
static FormulaStep *add(Writer *writer, const Step *step, Action action) {
    FormulaStep *added = writer->next++;
    added->action = action;
    added->op = step->variant;
    added->na_rm = step->options & SKIP_MISSING;
    added->warnings = 0;
    added->tag = place_of(writer->worker, step);
    set_cells(&added->x, operand_of_scalar(writer->worker->spare));
    set_cells(&added->y, operand_of_scalar(writer->worker->spare));
    return added;
}

// The comparison that holds with its operands exchanged. Other operators stay as they are.
static BinaryOp mirrored(BinaryOp op) {
    switch (op) {
    case BINARY_LESS: return BINARY_GREATER;
    case BINARY_LESS_EQUAL: return BINARY_GREATER_EQUAL;
    case BINARY_GREATER: return BINARY_LESS;
    case BINARY_GREATER_EQUAL: return BINARY_LESS_EQUAL;
    default: return op;
    }
}

static void write_binary(Writer *writer, const Step *step, int taken) {
    bool is_arithmetic = step->variant <= BINARY_DIVIDE;
    if (step_is_square(step)) {
        add(writer, step, ACTION_SQUARE);
    } else {
        FormulaStep *binary = add(writer, step, taken && is_arithmetic ? ACTION_REVERSED : ACTION_BINARY);
        if (taken) binary->op = mirrored((BinaryOp)step->variant);
        set_input(writer, &binary->x, step, 1 - taken);
    }
    if (step->is_integer && is_arithmetic) add(writer, step, ACTION_CONFINE);
}

static void write_operator(Writer *writer, const Step *step, int taken) {
    Worker *worker = writer->worker;
    if (step->kind == STEP_LOAD) {
        Block part = source_part(worker, step, writer->panel);
        set_cells(&add(writer, step, ACTION_LOAD_INTS)->x, operand_of_block(&part));
    } else if (step->kind == STEP_UNARY) {
        add(writer, step, ACTION_UNARY);
    } else if (step->kind == STEP_SELECT) {
        FormulaStep *select = add(writer, step, ACTION_SELECT);
        set_input(writer, &select->x, step, 1);
        set_input(writer, &select->y, step, 2);
    } else if (step->kind == STEP_BINARY) {
        write_binary(writer, step, taken);
    }
    if (!step->stays_in_formula)
        set_cells(&add(writer, step, ACTION_STORE)->x, operand_of_tile(tile_in(worker, step, writer->panel)));
    else if (step->formula_slot != NONE)
        set_slot(worker, &add(writer, step, ACTION_STORE)->x, step);
}

// A row sum or a product adds to its register, which starts as zeros.
static FormulaStep *add_to_column(Writer *writer, const Step *step, Action action, int64_t col) {
    Worker *worker = writer->worker;
    if (step->kind == STEP_PUT_PRODUCT) worker->registers[place_of(worker, step)] = worker->registers[step->inputs[0]];
    Tile column = tile_in(worker, step, (Panel){col, 1});
    if (step->col + writer->panel.first == 0) worker->kernels->copy(column, operand_of_scalar(&(double){0}));
    FormulaStep *added = add(writer, step, action);
    set_cells(&added->x, (Operand){column.data, 1, 0});
    return added;
}

static void write_product(Writer *writer, const Step *step) {
    Operand factors = writer->worker->registers[step->inputs[step_main_input(step) + 1]];
    for (int64_t j = 0; j < step->width; j++) {
        Operand row = {factors.data + writer->panel.first * factors.row_step + j * factors.col_step, 0,
                       factors.row_step};
        set_cells(&add_to_column(writer, step, ACTION_ADD_PRODUCTS, j)->y, row);
    }
}

static void write_dot(Writer *writer, const Step *step, int taken) {
    FormulaStep *dot = add(writer, step, ACTION_DOT);
    dot->op = REDUCE_SUM;
    set_slot(writer->worker, &dot->x, step);
    set_input(writer, &dot->y, step, 1 - taken);
}

static void write_store(Writer *writer, const Step *step) {
    Block part = source_part(writer->worker, step, writer->panel);
    bool streams = writer->worker->sweep->streams_results;
    Action action = streams ? ACTION_STREAM : ACTION_STORE;
    if (part.cell != CELL_REAL) action = streams ? ACTION_STREAM_INTS : ACTION_STORE_INTS;
    set_cells(&add(writer, step, action)->x, (Operand){part.data, 1, operand_of_block(&part).col_step});
}

static void write_step(Writer *writer, const Step *step) {
    Worker *worker = writer->worker;
    int taken = step_accumulated_input(step, writer->accumulated);
    if (step->kind != STEP_LOAD && step->inputs[taken] != writer->accumulated)
        set_input(writer, &add(writer, step, ACTION_LOAD)->x, step, taken);
    writer->accumulated = step_leaves_accumulated(worker->sweep->steps, place_of(worker, step));
    switch (step->kind) {
    case STEP_STORE: write_store(writer, step); break;
    case STEP_ROW_REDUCE: add_to_column(writer, step, ACTION_FOLD_ROWS, 0); break;
    case STEP_MULTIPLY:
    case STEP_PUT_PRODUCT: write_product(writer, step); break;
    case STEP_REDUCE:
    case STEP_COL_REDUCE: set_slot(worker, &add(writer, step, ACTION_FOLD_COLUMNS)->x, step); break;
    case STEP_CROSS: write_dot(writer, step, taken); break;
    default: write_operator(writer, step, taken);
    }
}

// Adds the results for the panel's columns to the chunk's.
static void collect(Worker *worker, const Step *step, Panel panel, const double *parts) {
    const Output *output = &worker->sweep->outputs[step->output];
    double *sums = worker->sums[step->output];
    if (step->kind == STEP_COL_REDUCE) fold_into(output, sums, panel.first, parts, panel.count);
    for (int64_t j = 0; step->kind == STEP_REDUCE && j < panel.count; j++) fold_into(output, sums, 0, parts + j, 1);
    if (step->kind != STEP_CROSS) return;
    int64_t stride = step_main_input(step) == 0 ? 1 : output->rows;
    sums += step->col * output->rows + step->row + panel.first * stride;
    for (int64_t j = 0; j < panel.count; j++) sums[j * stride] += parts[j];
}

void run_formula(Worker *worker, const Step *first, const Step *end, Panel panel) {
    Writer writer = {worker, panel, worker->program, NONE};
    for (const Step *step = first; step < end; step++) write_step(&writer, step);
    const FormulaStep *last = add(&writer, first, ACTION_END);
    worker->kernels->formula(&worker->state, worker->program, worker->rows, panel.count);
    for (const FormulaStep *done = worker->program; done < last; done++) {
        note_warnings(worker, done->tag, done->warnings);
        if (done->action >= ACTION_FOLD_COLUMNS) collect(worker, &worker->sweep->steps[done->tag], panel, done->x.data);
    }
}
