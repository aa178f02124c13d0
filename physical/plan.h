// A physical plan: a list of passes over slots, each of which holds a block.
//
// A plan is flat data in one allocation, with no pointers, so it can be cached, printed and sent to another process.
// Slot n belongs to node n of the DAG's order. A pass takes one tile of rows after another through its steps. A pass
// along the columns of a matrix sees its transpose.
#pragma once

#include "runtime/block.h"
#include "runtime/scalar.h"

enum { NONE = -1, STEP_INPUT_LIMIT = 3 };

// A tile with more than WIDE columns goes through a run of steps one panel at a time, so that what passes between them
// stays in cache.
enum { PANEL_COLUMNS = 24, WIDE = 64 };
// The width of a STEP_ROW_REDUCE that takes a mean by panels: the means, and what fold_row_means() needs to go on.
enum { ROW_TALLY_COLUMNS = 5 };

// A slot's block, transposed or not, and then sliced.
typedef struct View {
    int32_t slot;
    bool transposed;
    int64_t row, rows, col, cols;
} View;

static inline View view_transposed(View view) {
    return (View){view.slot, !view.transposed, view.col, view.cols, view.row, view.rows};
}

static inline Block view_block(const Block *slots, View view) {
    Block block = view.transposed ? block_transposed(slots[view.slot]) : slots[view.slot];
    return block_slice(block, view.row, view.rows, view.col, view.cols);
}

typedef struct RowRange {
    int64_t first, end;
} RowRange;

static inline int64_t range_rows(RowRange range) { return range.end - range.first; }

static inline bool same_band(RowRange a, RowRange b) { return a.first == b.first && a.end == b.end; }

// The rows that lie in `band`, counted from its first.
static inline RowRange rows_within(RowRange band, RowRange rows) {
    int64_t first = larger(rows.first, band.first), end = smaller(rows.end, band.end);
    return first < end ? (RowRange){first - band.first, end - band.first} : (RowRange){0, 0};
}

// Each step but a sink defines the register with its own number: `width` columns of the tile, as doubles.
typedef enum StepKind {
    // These point to cells that are already there.
    STEP_WHOLE,   // all of `view`, the same for every tile
    STEP_VIEW,    // the tile's rows of `view`
    STEP_COLUMNS, // its input's columns from `col`
    // These fill a register.
    STEP_LOAD, // the tile's rows of `view`, converted or transposed
    STEP_GATHER,
    STEP_SEQUENCE,
    STEP_REPEAT, // `view`, each cell `each` times, in a matrix in which a row is `row` cells on and a column `col`
    STEP_DIAGONAL,
    STEP_SPARSE, // from (`row`, `col`): its inputs are starts and values, `view` the indices, and `variant` by_row
    STEP_COPY,   // of a broadcast, for a kernel that takes none
    STEP_UNARY,
    STEP_BINARY,
    STEP_DISTRIBUTION,
    STEP_SELECT,
    STEP_MULTIPLY,
    STEP_DISTANCES,      // to the columns of the second input
    STEP_PAIR_DISTANCES, // between the rows of its input, which is whole
    STEP_SUBSTITUTE,
    STEP_ROW_REDUCE,
    STEP_ROW_WHICH,
    // A space is filled by a chain of steps, each of which writes to its first input and then stands for it.
    STEP_SPACE,       // `count` parts are put in it, where it is for a binding
    STEP_PUT_PRODUCT, // the second input times the third; where `col` is not 0, added to what is there
    STEP_PUT_COLUMNS, // the second input, as `count` columns from `col`
    STEP_PUT_ROWS,    // the second input, as `count` rows from `row`
    // Sinks, which write to an output. Those of products add to its block that starts at (`row`, `col`).
    STEP_STORE,
    STEP_REDUCE,
    STEP_COL_REDUCE,
    STEP_CROSS, // `width` rows by `count` columns
    STEP_GRAM,  // its second input, if any, weights the rows
    STEP_GROUP_SUMS,
    STEP_KIND_COUNT,
} StepKind;

typedef struct Step {
    uint8_t kind;
    uint8_t variant, options; // as a node's
    bool is_integer;          // the result is
    bool is_row;              // the register is one row, which stands for every row
    bool is_turned;           // the register lies by rows, or is the small factor of one that does
    bool holds_panel;         // the register holds only the current panel
    bool stays_in_formula;    // only its formula reads it, so it has no register
    int32_t inputs[STEP_INPUT_LIMIT];
    int32_t node;          // the slot of the node that it computes
    int32_t output;        // of a sink, counted within the pass
    int32_t store;         // the sink to whose output the step may write at once, or NONE
    int32_t stage;         // steps of one stage and span form a run
    int32_t phase;         // within a run, steps of one phase and formula width form a formula
    int32_t formula_slot;  // or NONE
    int64_t formula_width; // 0 where it is in no formula
    RowRange band;         // the rows of the pass that it works on: all, or those of one part of a stack
    int64_t width;
    int64_t span;    // the columns that it goes through by panels, or 0
    int64_t scratch; // the register's first column in a thread's scratch, or NONE
    int64_t row, col, count, each;
    double from, by;
    View view;
} Step;

static inline bool step_is_sink(const Step *step) { return step->kind >= STEP_STORE; }
static inline bool step_is_alias(const Step *step) {
    return step->kind == STEP_COLUMNS || (step->kind > STEP_SPACE && step->kind <= STEP_PUT_ROWS);
}
static inline bool step_fills_binding(const Step *step) {
    return step->kind == STEP_PUT_COLUMNS || step->kind == STEP_PUT_ROWS;
}
static inline bool same_run(const Step *a, const Step *b) {
    return a->span > 0 && a->span == b->span && a->stage == b->stage;
}

static inline bool same_formula(const Step *a, const Step *b) {
    return a->formula_width > 0 && a->formula_width == b->formula_width && a->phase == b->phase &&
           a->stage == b->stage && a->span == b->span && same_band(a->band, b->band);
}

// Whether each of its columns comes from all those of its first input.
static inline bool step_takes_whole_rows(const Step *step) {
    return step->kind == STEP_MULTIPLY || step->kind == STEP_DISTANCES;
}

static inline bool step_is_square(const Step *step) {
    return step->kind == STEP_BINARY && step->variant == BINARY_MULTIPLY && step->inputs[0] == step->inputs[1];
}

// The input whose columns the step goes through.
static inline int step_main_input(const Step *step) {
    return step->kind == STEP_PUT_PRODUCT || (step->kind == STEP_CROSS && step->count > step->width);
}

static inline bool step_reads_turned(const Step *steps, const Step *step) {
    int main = step->inputs[step_main_input(step)];
    return main != NONE && steps[main].is_turned && steps[main].kind == STEP_VIEW;
}

// The input that a formula's step takes in the accumulator, which before it holds the value of the step `held`.
static inline int step_accumulated_input(const Step *step, int held) {
    bool is_reversible = step->kind == STEP_BINARY && (step->variant <= BINARY_DIVIDE ||
                                                       (step->variant >= BINARY_EQUAL && step->variant <= BINARY_OR));
    return is_reversible ? step->inputs[1] == held && step->inputs[0] != held : step_main_input(step);
}

// The step whose value the accumulator holds after this one.
static inline int step_leaves_accumulated(const Step *steps, int index) {
    const Step *step = &steps[index];
    return step->kind <= STEP_SELECT ? index : step->inputs[step_main_input(step)];
}

typedef enum OutputKind {
    OUTPUT_CELLS,   // stored tile by tile
    OUTPUT_REDUCED, // each chunk reduces its tiles, and the chunks are combined along a fixed tree
    OUTPUT_SUMMED,  // the same for the sums of products and groups
} OutputKind;

// Why a node gets a block of its own.
typedef enum Reason {
    REASON_REQUESTED,
    REASON_SUMMARY,
    REASON_NEEDED_WHOLE,
    REASON_OTHER_AXIS,
    REASON_LARGE_PRODUCT,
    REASON_CHEAPER_TO_KEEP,
    REASON_COUNT,
} Reason;

// A column-major block that a pass makes.
typedef struct Output {
    int32_t slot;
    int32_t reuses; // a slot that is dead after the pass, and whose cells may be overwritten; or NONE
    uint8_t kind, reason;
    uint8_t reduction; // a ReduceOp
    uint8_t cell;      // a CellType
    bool symmetric;    // only the upper triangle is summed
    bool gives_places; // of the extremes, and not their values
    int64_t rows, cols;
} Output;

typedef enum PassKind {
    PASS_TILES,
    PASS_PRODUCT, // operands[0] %*% operands[1], by BLAS
    PASS_RESHAPE, // of operands[0]
    PASS_WHICH,   // of operands[0]
    PASS_INVERT,  // the matrix whose factors are operands[0]
    PASS_SOLVE,   // with those factors, oriented as the matrix is, or their square part alone, for operands[1]
} PassKind;

typedef struct Pass {
    uint8_t kind;
    bool is_scan; // of large data
    bool is_flat; // its views are packed and all alike, and each is taken as one column
    bool calls_blas;
    bool wide_product; // its chunks run in turn, and the threads share each tile's product
    bool is_on_grid;   // it goes through a DRM, so its chunks are a power of two: see grid_edge()
    int32_t first_step, step_count, first_output, output_count;
    int32_t formula_slots;
    int64_t length; // rows
    int64_t tile_rows;
    int64_t chunks; // runs of rows, which the shape alone decides: the units of work and of summation
    int64_t scratch_columns;
    double cycles; // an estimate, for one thread
    View operands[2];
} Pass;

// Whether the sum has so few terms that it keeps every digit, as R's long double nearly does.
static inline bool is_short_sum(const Pass *pass, const Step *step) { return pass->length * step->width <= 1024; }

typedef struct Plan {
    int64_t bytes; // of the whole allocation
    int32_t slot_count, pass_count, step_count, output_count;
    Pass passes[]; // followed by the steps, and then the outputs
} Plan;

static inline const Step *plan_steps(const Plan *plan) { return (const Step *)&plan->passes[plan->pass_count]; }
static inline const Output *plan_outputs(const Plan *plan) {
    return (const Output *)&plan_steps(plan)[plan->step_count];
}
static inline const Step *pass_steps(const Plan *plan, const Pass *pass) { return plan_steps(plan) + pass->first_step; }
static inline const Output *pass_outputs(const Plan *plan, const Pass *pass) {
    return plan_outputs(plan) + pass->first_output;
}
