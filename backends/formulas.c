// Takes a tile through the steps of a formula: writes them as the kernel's program, and collects its results.
#include "backends/registers.h"

#include "optimizer/node.h"

typedef struct Writer {
    Worker *worker;
    Panel panel;
    FormulaStep *next;
    int accumulated; // the step whose value the accumulator holds
} Writer;

static Place place_at(Operand x) { return (Place){(double *)x.data, x.row_step, x.col_step}; }

static Place slot_of(const Worker *worker, const Step *step) {
    return (Place){worker->slots + (int64_t)step->formula_slot * SLOT_CELLS, 1, 0, true};
}

// These two are inlined so that a place is written once, where it belongs: a copy would wait for its parts.
#define IN_PLACE static inline __attribute__((always_inline))

IN_PLACE Place input_place(const Writer *writer, const Step *step, int k) {
    const Step *input = input_step(writer->worker, step, k);
    if (input->stays_in_formula) return slot_of(writer->worker, input);
    Place place = place_at(operand(writer->worker, step, k, writer->panel.first));
    place.is_far = input->kind == STEP_VIEW && !writer->worker->sweep->looks_ahead;
    return place;
}

IN_PLACE FormulaStep *add(Writer *writer, const Step *step, Action action, Place x) {
    FormulaStep *added = writer->next++;
    *added = (FormulaStep){action, step->variant, step->options & SKIP_MISSING, .x = x, .y = x};
    added->tag = place_of(writer->worker, step);
    return added;
}

// For a step with no operand in memory.
static Place nowhere(const Writer *writer) { return (Place){writer->worker->spare}; }

static void write_operator(Writer *writer, const Step *step, int taken) {
    if (step->kind == STEP_UNARY)
        add(writer, step, ACTION_UNARY, nowhere(writer));
    else if (step->kind == STEP_SELECT)
        add(writer, step, ACTION_SELECT, input_place(writer, step, 1))->y = input_place(writer, step, 2);
    else if (step_is_square(step))
        add(writer, step, ACTION_SQUARE, nowhere(writer));
    else if (step->kind == STEP_BINARY)
        add(writer, step, taken ? ACTION_REVERSED : ACTION_BINARY, input_place(writer, step, 1 - taken));
    if (!step->stays_in_formula)
        add(writer, step, ACTION_STORE, place_at(operand_of_tile(tile_in(writer->worker, step, writer->panel))));
    else if (step->formula_slot != NONE)
        add(writer, step, ACTION_STORE, slot_of(writer->worker, step));
}

// The column that a row reduction or a product adds to, which starts as zeros.
static Place running_column(const Writer *writer, const Step *step) {
    Worker *worker = writer->worker;
    if (step->kind == STEP_PUT_PRODUCT) worker->registers[place_of(worker, step)] = worker->registers[step->inputs[0]];
    Tile column = tile_in(worker, step, (Panel){0, 1});
    if (step->col + writer->panel.first == 0) worker->kernels->copy(column, operand_of_scalar(&(double){0}));
    return (Place){column.data, 1, 0};
}

static void write_product(Writer *writer, const Step *step) {
    Operand factors = writer->worker->registers[step->inputs[step_main_input(step) + 1]];
    Operand row = {factors.data + writer->panel.first * factors.row_step, 0, factors.row_step};
    add(writer, step, ACTION_ADD_PRODUCTS, running_column(writer, step))->y = place_at(row);
}

static void write_step(Writer *writer, const Step *step) {
    Worker *worker = writer->worker;
    int taken = step_accumulated_input(step, writer->accumulated);
    if (step->inputs[taken] != writer->accumulated) add(writer, step, ACTION_LOAD, input_place(writer, step, taken));
    writer->accumulated = step_leaves_accumulated(worker->sweep->steps, place_of(worker, step));
    switch (step->kind) {
    case STEP_STORE: {
        Block part = source_part(worker, step, writer->panel);
        add(writer, step, ACTION_STORE, (Place){part.data, 1, operand_of_block(&part).col_step});
        break;
    }
    case STEP_ROW_REDUCE: add(writer, step, ACTION_FOLD_ROWS, running_column(writer, step)); break;
    case STEP_MULTIPLY:
    case STEP_PUT_PRODUCT: write_product(writer, step); break;
    case STEP_REDUCE:
    case STEP_COL_REDUCE: add(writer, step, ACTION_FOLD_COLUMNS, slot_of(worker, step)); break;
    case STEP_CROSS: {
        FormulaStep *dot = add(writer, step, ACTION_DOT, slot_of(worker, step));
        dot->op = REDUCE_SUM;
        dot->y = input_place(writer, step, 1 - taken);
        break;
    }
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
    const FormulaStep *last = add(&writer, first, ACTION_END, nowhere(&writer));
    worker->kernels->formula(&worker->state, worker->program, worker->rows, panel.count);
    for (const FormulaStep *done = worker->program; done < last; done++) {
        note_warnings(worker, done->tag, done->warnings);
        if (done->action >= ACTION_FOLD_COLUMNS) collect(worker, &worker->sweep->steps[done->tag], panel, done->x.data);
    }
}
