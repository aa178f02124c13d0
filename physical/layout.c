// Fits a pass to the caches: orders its steps into runs of panels, shares scratch among its registers, and chooses
// the height of its tiles and the number of its chunks.
#include "physical/draft.h"

#include <stdlib.h>

enum {
    CACHE_CELLS = 40000, // doubles of a core's second-level cache that a tile should use
    SCRATCH_CELLS = 1 << 19,
    TILE_UNIT = 16,
    STRIP_UNIT = 96, // rows that make whole strips of a formula on every instruction set
    OVERLAP_TILE_ROWS = 96,
    FEWEST_TILE_ROWS = 256,
    MOST_TILE_ROWS = 1024,
    LONE_TILE_ROWS = 4096, // where one register has the first-level cache to itself
    BLAS_TILE_ROWS = 512,
    MOST_CHUNKS = 256,
    FEW_CHUNKS = 8,
    CHUNK_CYCLES = 40000, // the least work that is worth handing to a thread
    PARTIAL_CELLS = 1 << 21,
    GRID_CHUNK_ROWS = 8192,
    GRID_PARTIAL_CELLS = 1 << 27,
};

// ---- Flat passes

static bool covers_packed_block(const Draft *draft, View view, View model) {
    const Node *node = draft->items[view.slot].node;
    if (view.transposed != model.transposed || view.cols != model.cols) return false;
    if (node_is_stored(node) && (node->block.row_major || !block_is_packed(&node->block))) return false;
    return (view.transposed ? view.cols : view.rows) == node_rows(node);
}

static bool ignores_shape(const Draft *draft, const Step *step, View model) {
    switch (step->kind) {
    case STEP_WHOLE: return step->view.rows * step->view.cols == 1;
    case STEP_VIEW:
    case STEP_LOAD:
    case STEP_STORE: return covers_packed_block(draft, step->view, model);
    case STEP_COPY:
    case STEP_UNARY:
    case STEP_BINARY:
    case STEP_SELECT:
    case STEP_REDUCE: return step->width == model.cols;
    default: return false;
    }
}

// Element-wise work on packed blocks of one shape runs straight through memory, but a DRM's rows stay together.
static void flatten(Draft *draft) {
    View model = {.cols = 1};
    for (int i = 0; i < draft->steps.count; i++)
        if (draft->steps.items[i].kind != STEP_WHOLE && draft->steps.items[i].view.slot != NONE)
            model = draft->steps.items[i].view;
    if (model.cols == 1 || draft->pass.is_on_grid) return;
    for (int i = 0; i < draft->steps.count; i++)
        if (!ignores_shape(draft, &draft->steps.items[i], model)) return;
    draft->pass.is_flat = true;
    draft->pass.length *= model.cols;
    for (int i = 0; i < draft->steps.count; i++) {
        Step *step = &draft->steps.items[i];
        step->width = 1;
        if (step->kind == STEP_LOAD && node_type(draft->items[step->view.slot].node) == T_REAL) step->kind = STEP_VIEW;
    }
}

// ---- Runs

static int64_t span_of(const Draft *draft, const Step *step) {
    int64_t span = step->width;
    if (step->kind == STEP_PUT_PRODUCT) {
        span = draft->steps.items[step->inputs[1]].width;
        return span > WIDE ? span : 0;
    }
    if (step->kind <= STEP_COLUMNS || step->kind == STEP_SPACE || step_is_alias(step)) return 0;
    if (step->kind == STEP_ROW_WHICH || step->kind == STEP_GRAM) return 0;
    if (step->kind == STEP_ROW_REDUCE && step->variant == REDUCE_MEAN) return 0;
    if (step->kind == STEP_ROW_REDUCE) span = draft->steps.items[step->inputs[0]].width;
    if (step->kind == STEP_CROSS) {
        if (step->width > WIDE && step->count > WIDE) return 0;
        if (step->count > span) span = step->count;
    }
    if (step->kind == STEP_MULTIPLY && draft->steps.items[step->inputs[0]].width > WIDE) return 0;
    return span > WIDE ? span : 0;
}

// Whether the step needs no more of its input than the current panel.
static bool reads_by_panels(const Step *step, const Step *input) {
    return step->kind != STEP_MULTIPLY && step->span > 0 && input->width == step->span;
}

// Steps of one stage that go by panels run after those that do not.
static void assign_stages(Draft *draft) {
    Step *steps = draft->steps.items;
    for (Step *step = steps; step < steps + draft->steps.count; step++) {
        step->span = span_of(draft, step);
        for (int i = 0; i < STEP_INPUT_LIMIT && step->inputs[i] != NONE; i++) {
            const Step *input = &steps[step->inputs[i]];
            int32_t stage = input->stage + (input->span > 0 && !reads_by_panels(step, input));
            if (stage > step->stage) step->stage = stage;
        }
    }
}

// `scratch` holds each step's former place meanwhile.
static int compare_steps(const void *left, const void *right) {
    const Step *a = left, *b = right;
    if (a->stage != b->stage) return a->stage < b->stage ? -1 : 1;
    if (a->span != b->span) return a->span < b->span ? -1 : 1;
    if (a->phase != b->phase) return a->phase < b->phase ? -1 : 1;
    if (a->formula_width != b->formula_width) return a->formula_width < b->formula_width ? -1 : 1;
    return a->scratch < b->scratch ? -1 : 1;
}

static void sort_into_runs(Draft *draft) {
    Step *steps = draft->steps.items;
    int count = draft->steps.count, *places = SCRATCH(draft->request->graph->rt, int, count);
    for (int i = 0; i < count; i++) steps[i].scratch = i;
    qsort(steps, (size_t)count, sizeof *steps, compare_steps);
    for (int i = 0; i < count; i++) places[steps[i].scratch] = i;
    for (Step *step = steps; step < steps + count; step++) {
        step->scratch = NONE;
        for (int i = 0; i < STEP_INPUT_LIMIT && step->inputs[i] != NONE; i++) step->inputs[i] = places[step->inputs[i]];
    }
}

// ---- Registers

static bool has_scratch(const Step *step) {
    return step->kind > STEP_COLUMNS && !step_is_alias(step) && !step_is_sink(step) && !step->stays_in_formula;
}

// For each step, the last of those that are together with it.
static int *find_ends(const Draft *draft, bool (*are_together)(const Step *, const Step *)) {
    const Step *steps = draft->steps.items;
    int count = draft->steps.count, *ends = SCRATCH(draft->request->graph->rt, int, count);
    for (int i = count - 1; i >= 0; i--)
        ends[i] = i + 1 < count && are_together(&steps[i], &steps[i + 1]) ? ends[i + 1] : i;
    return ends;
}

// The last step during which each register is needed. One that is not a panel lasts through the runs that read it.
static int *find_last_uses(Draft *draft) {
    Step *steps = draft->steps.items;
    int *last = SCRATCH(draft->request->graph->rt, int, draft->steps.count);
    const int *run_ends = find_ends(draft, same_run), *formula_ends = find_ends(draft, same_formula);
    for (int i = 0; i < draft->steps.count; i++) {
        last[i] = formula_ends[i];
        steps[i].holds_panel = has_scratch(&steps[i]) && steps[i].span == steps[i].width;
        for (int k = 0; k < STEP_INPUT_LIMIT && steps[i].inputs[k] != NONE; k++)
            if (!same_run(&steps[i], &steps[steps[i].inputs[k]])) steps[steps[i].inputs[k]].holds_panel = false;
    }
    for (int i = draft->steps.count - 1; i >= 0; i--)
        for (int k = 0; k < STEP_INPUT_LIMIT && steps[i].inputs[k] != NONE; k++) {
            int input = steps[i].inputs[k];
            int until = steps[input].holds_panel || steps[i].span == 0 ? formula_ends[i] : run_ends[i];
            if (k == 0 && step_is_alias(&steps[i]) && last[i] > until) until = last[i];
            if (until > last[input]) last[input] = until;
        }
    return last;
}

typedef struct Space {
    int64_t start, columns;
    int owner;
} Space;

// A run goes round once for each panel, so a whole register that it writes cannot take over from one that it reads.
static bool can_take_over(const Step *steps, const int *last, int index, int owner) {
    const Step *step = &steps[index];
    if (steps[owner].holds_panel != step->holds_panel || last[owner] > index) return false;
    if (step->span > 0 && !step->holds_panel) return !same_run(step, &steps[last[owner]]);
    if (last[owner] < index) return true;
    if (step->kind < STEP_UNARY || step->kind > STEP_SELECT || step->formula_width > 0) return false;
    for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++)
        if (step_is_alias(&steps[step->inputs[k]])) return false;
    return true;
}

static void assign_scratch(Draft *draft) {
    Step *steps = draft->steps.items;
    const int *last = find_last_uses(draft);
    LIST(Space) spaces = {0};
    for (int i = 0; i < draft->steps.count; i++) {
        if (!has_scratch(&steps[i])) continue;
        int64_t columns = steps[i].holds_panel ? PANEL_COLUMNS : steps[i].width;
        int found = 0;
        while (found < spaces.count &&
               !(spaces.items[found].columns == columns && can_take_over(steps, last, i, spaces.items[found].owner)))
            found++;
        if (found == spaces.count) {
            LIST_ADD(draft->request->graph->rt, spaces, {draft->pass.scratch_columns, columns});
            draft->pass.scratch_columns += columns;
        }
        spaces.items[found].owner = i;
        steps[i].scratch = spaces.items[found].start;
    }
}

// ---- Tiles and chunks

static int64_t clamp(int64_t x, int64_t low, int64_t high) { return x < low ? low : x > high ? high : x; }

static int64_t columns_read(const Draft *draft) {
    int64_t columns = 0;
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++)
        if (step->kind == STEP_VIEW || step->kind == STEP_LOAD || step->kind == STEP_STORE) columns += step->width;
    return columns;
}

static bool has_wide_product(const Draft *draft) {
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++) {
        int64_t other = step->kind == STEP_MULTIPLY ? draft->steps.items[step->inputs[0]].width : step->count;
        bool multiplies = step->kind == STEP_MULTIPLY || step->kind == STEP_CROSS || step->kind == STEP_GRAM;
        if (multiplies && step->width > WIDE && other > WIDE) return true;
    }
    return false;
}

// The cache holds the scratch, this tile's input and the next one's. Where it cannot, long runs of memory matter more.
static int64_t choose_tile_rows(const Draft *draft) {
    const Pass *pass = &draft->pass;
    int64_t columns = pass->scratch_columns + 2 * columns_read(draft) + 1;
    bool mostly_reads = pass->cycles < 2 * (double)pass->length * (double)columns_read(draft);
    // Arithmetic can hide the fetching of the next tile, which is worth shorter runs.
    bool overlaps = !mostly_reads && CACHE_CELLS / columns >= OVERLAP_TILE_ROWS * 2 / 3;
    int64_t rows = clamp(CACHE_CELLS / columns, overlaps ? OVERLAP_TILE_ROWS : FEWEST_TILE_ROWS,
                         pass->scratch_columns > 1 ? MOST_TILE_ROWS : LONE_TILE_ROWS);
    if (columns > CACHE_CELLS / FEWEST_TILE_ROWS * 4) rows = BLAS_TILE_ROWS;
    if (pass->scratch_columns * rows > SCRATCH_CELLS) rows = SCRATCH_CELLS / pass->scratch_columns;
    if (pass->calls_blas) rows = pass->wide_product ? MOST_TILE_ROWS : BLAS_TILE_ROWS;
    // A short pass is cut finer for the threads' sake, but not so fine that reading, where that is its work, suffers.
    int64_t fewest = mostly_reads && rows >= FEWEST_TILE_ROWS ? FEWEST_TILE_ROWS : STRIP_UNIT;
    if (pass->cycles > FEW_CHUNKS * CHUNK_CYCLES && rows * FEW_CHUNKS > pass->length && !pass->wide_product)
        rows = clamp(pass->length / FEW_CHUNKS + TILE_UNIT - 1, fewest, rows);
    if (rows >= STRIP_UNIT) return (rows + STRIP_UNIT / 2) / STRIP_UNIT * STRIP_UNIT;
    return clamp(rows / TILE_UNIT * TILE_UNIT, TILE_UNIT, rows + TILE_UNIT);
}

// A long DRM gets as many chunks as cost next to nothing, for any number of ranks to share.
static int64_t choose_grid_chunks(const Pass *pass, double affordable, int64_t partial_cells) {
    double most = fmax(fmin(affordable / (pass->wide_product ? 8 : 1), MOST_CHUNKS),
                       fmin(affordable / 16, (double)pass->length / GRID_CHUNK_ROWS));
    if (partial_cells > PARTIAL_CELLS / FEW_CHUNKS)
        most = fmin(most, fmax(2, GRID_PARTIAL_CELLS / (double)partial_cells));
    return (int64_t)most;
}

static int64_t choose_chunks(const Draft *draft) {
    const Pass *pass = &draft->pass;
    int64_t partial_cells = 1;
    for (const Output *output = draft->outputs.items; output < draft->outputs.items + draft->outputs.count; output++)
        if (output->kind != OUTPUT_CELLS) partial_cells += output->rows * output->cols;
    double affordable = pass->cycles / (CHUNK_CYCLES + 32 * (double)partial_cells);
    int64_t chunks = pass->is_on_grid ? choose_grid_chunks(pass, affordable, partial_cells)
                     : pass->wide_product
                         ? 1
                         : (int64_t)fmin(affordable, (double)clamp(PARTIAL_CELLS / partial_cells, 2, MOST_CHUNKS));
    if (draft->request->graph->rt->options.tile_rows > 0) chunks = FEW_CHUNKS;
    chunks = clamp((pass->length + pass->tile_rows - 1) / pass->tile_rows, 1, clamp(chunks, 1, INT64_MAX));
    return pass->is_on_grid ? (int64_t)exp2(floor(log2((double)chunks))) : chunks;
}

// A chunk of the grid is not whole tiles, so they are evened out, lest its last have only a few rows.
static int64_t even_tile_rows(const Pass *pass) {
    int64_t rows = pass->length / pass->chunks + TILE_UNIT, tiles = (rows + pass->tile_rows - 1) / pass->tile_rows;
    return clamp((rows / tiles / STRIP_UNIT + 1) * STRIP_UNIT, 1, pass->tile_rows);
}

static bool streams_drm(const Draft *draft) {
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++)
        if (step->kind != STEP_WHOLE && node_is_distributed(draft->items[step->node].node)) return true;
    return false;
}

void lay_out(Draft *draft) {
    Pass *pass = &draft->pass;
    pass->is_on_grid = streams_drm(draft);
    flatten(draft);
    assign_stages(draft);
    assign_phases(draft);
    sort_into_runs(draft);
    assign_slots(draft);
    assign_scratch(draft);
    pass->cycles += (double)pass->length * (double)columns_read(draft);
    pass->calls_blas = has_wide_product(draft);
    int forced_rows = draft->request->graph->rt->options.tile_rows;
    pass->tile_rows =
        clamp(forced_rows > 0 ? forced_rows : choose_tile_rows(draft), 1, clamp(pass->length, 1, INT64_MAX));
    pass->chunks = choose_chunks(draft);
    if (pass->is_on_grid && pass->chunks > 1) pass->tile_rows = even_tile_rows(pass);
}

// ---- Writing in place

static bool is_read_in_time(const Draft *draft, int store, int load) {
    const Step *steps = draft->steps.items;
    if (steps[load].kind == STEP_LOAD) return load < store;
    for (int i = load + 1; i < draft->steps.count; i++)
        for (int k = 0; k < STEP_INPUT_LIMIT; k++) {
            if (steps[i].inputs[k] != load) continue;
            if (i >= store || steps[i].kind == STEP_COLUMNS) return false;
            if (same_run(&steps[i], &steps[store]) && !reads_by_panels(&steps[i], &steps[load])) return false;
        }
    return true;
}

bool can_overwrite(const Draft *draft, int store, int slot) {
    View target = draft->steps.items[store].view;
    for (int i = 0; i < draft->steps.count; i++) {
        const Step *step = &draft->steps.items[i];
        if (step->view.slot != slot) continue;
        View view = step->view;
        if (step->kind != STEP_VIEW && step->kind != STEP_LOAD) return false;
        if (view.transposed != target.transposed || view.rows != target.rows || view.cols != target.cols) return false;
        if (!is_read_in_time(draft, store, i)) return false;
    }
    return true;
}
