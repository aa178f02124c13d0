// Chooses the height of a pass's tiles and the number of its chunks.
#include "physical/draft.h"

enum {
    CACHE_CELLS = 40000,  // doubles of a core's second-level cache that a tile should use
    NEAREST_CELLS = 4096, // and of its first-level cache
    SCRATCH_CELLS = 1 << 19,
    FEW_COLUMNS = 8,
    TILE_UNIT = 16,
    STRIP_UNIT = 96, // rows that make whole strips of a formula on every instruction set
    OVERLAP_TILE_ROWS = 192,
    FEWEST_TILE_ROWS = 256,
    MOST_TILE_ROWS = 1024,
    LONE_TILE_ROWS = 4096,    // where next to nothing has to stay in cache
    STREAM_TILE_ROWS = 16384, // where nothing has to, and the work on a row is slight
    BLAS_TILE_ROWS = 512,
    MOST_CHUNKS = 256,
    FEW_CHUNKS = 8,
    CHUNK_CYCLES = 40000, // the least work that is worth handing to a thread
    PARTIAL_CELLS = 1 << 21,
    GRID_CHUNK_ROWS = 8192,
    COMMON_GRID = 64,
    GRID_PARTIAL_CELLS = 1 << 27,
};

static int64_t columns_read(const Draft *draft) {
    int64_t cells = 0;
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++)
        if (step->kind == STEP_VIEW || step->kind == STEP_LOAD || step->kind == STEP_STORE)
            cells += step->width * range_rows(step->band);
    return cells / larger(draft->pass.length, 1);
}

static bool has_wide_product(const Draft *draft) {
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++) {
        int64_t other = step->kind == STEP_MULTIPLY ? draft->steps.items[step->inputs[0]].width : step->count;
        bool multiplies = step->kind == STEP_MULTIPLY || step->kind == STEP_CROSS || step->kind == STEP_GRAM;
        if (multiplies && step->width > WIDE && other > WIDE) return true;
    }
    return false;
}

// Whether a product fills several columns for other steps to use, which the second-level cache is too slow for. Sums
// by group take too long to start for short tiles.
static bool passes_on_product(const Draft *draft) {
    bool found = false;
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++) {
        if (step->kind == STEP_GROUP_SUMS) return false;
        found |= step->kind == STEP_MULTIPLY && step->width > 3 && step->span == 0 && step->store == NONE;
    }
    return found;
}

static bool has_turned_operand(const Draft *draft) {
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++)
        if (step->is_turned) return true;
    return false;
}

// Whether the step goes through its input more than once.
static bool rereads_input(const Step *step) {
    return step->kind == STEP_GRAM ? step->width > 1 : step->kind == STEP_CROSS && step->width > 1 && step->count > 1;
}

// The columns of stored operands that must stay in cache from one kernel to another: of those that only one run reads,
// a panel, and of those that only one kernel reads, none.
static int64_t columns_held(const Draft *draft) {
    const Step *steps = draft->steps.items;
    int *first_readers = scratch_zeros(draft->request->graph->rt, draft->steps.count, sizeof(int));
    int64_t *held = scratch_zeros(draft->request->graph->rt, draft->steps.count, sizeof *held), total = 0;
    for (int i = 0; i < draft->steps.count; i++)
        for (int k = 0; k < STEP_INPUT_LIMIT && steps[i].inputs[k] != NONE; k++) {
            int input = steps[i].inputs[k];
            if (steps[input].kind != STEP_VIEW) continue;
            if (first_readers[input] == 0) first_readers[input] = i;
            const Step *first = &steps[first_readers[input]];
            bool is_read_once = first == &steps[i] || same_formula(first, &steps[i]);
            if (is_read_once && !rereads_input(&steps[i]) && steps[i].kind != STEP_COLUMNS) continue;
            int64_t columns =
                same_run(first, &steps[i]) && steps[input].width > WIDE ? PANEL_COLUMNS : steps[input].width;
            if (columns <= held[input]) continue;
            total += columns - held[input];
            held[input] = columns;
        }
    return total;
}

// Reductions are left out, since they keep their rounding errors only from tile to tile.
static bool only_streams(const Draft *draft) {
    for (const Output *output = draft->outputs.items; output < draft->outputs.items + draft->outputs.count; output++)
        if (output->kind == OUTPUT_REDUCED) return false;
    return draft->pass.scratch_columns + columns_held(draft) == 0 && columns_read(draft) <= 3;
}

// The cache holds the scratch, this tile's input and the next one's. Where it cannot, long runs of memory matter more.
static int64_t choose_tile_rows(const Draft *draft) {
    const Pass *pass = &draft->pass;
    int64_t columns = pass->scratch_columns + 2 * columns_read(draft) + 1;
    bool mostly_reads = pass->cycles < 2 * (double)pass->length * (double)columns_read(draft);
    // Arithmetic can hide the fetching of the next tile, which is worth shorter runs.
    bool overlaps = !mostly_reads && CACHE_CELLS / columns >= OVERLAP_TILE_ROWS / 3;
    int64_t rows = clamped(CACHE_CELLS / columns, overlaps ? OVERLAP_TILE_ROWS : FEWEST_TILE_ROWS,
                           pass->scratch_columns > 1 ? MOST_TILE_ROWS : LONE_TILE_ROWS);
    if (passes_on_product(draft))
        rows = clamped(NEAREST_CELLS / (pass->scratch_columns + columns_read(draft)), OVERLAP_TILE_ROWS, rows);
    if (columns > CACHE_CELLS / FEWEST_TILE_ROWS * 4) rows = BLAS_TILE_ROWS;
    int64_t kept = pass->scratch_columns + columns_held(draft);
    if (kept <= CACHE_CELLS / MOST_TILE_ROWS && 2 * kept <= columns_read(draft) + 1)
        rows = kept > FEW_COLUMNS ? MOST_TILE_ROWS : LONE_TILE_ROWS;
    // Whole rows are long runs of memory already.
    if (has_turned_operand(draft)) rows = clamped(CACHE_CELLS / columns_read(draft), 3L * TILE_UNIT, rows);
    if (only_streams(draft)) rows = STREAM_TILE_ROWS;
    if (pass->scratch_columns * rows > SCRATCH_CELLS) rows = SCRATCH_CELLS / pass->scratch_columns;
    if (pass->calls_blas) rows = pass->wide_product ? MOST_TILE_ROWS : BLAS_TILE_ROWS;
    // A short pass is cut finer for the threads' sake, but not so fine that reading, where that is its work, suffers.
    int64_t fewest = mostly_reads && rows >= FEWEST_TILE_ROWS ? FEWEST_TILE_ROWS : STRIP_UNIT;
    if (pass->cycles > FEW_CHUNKS * CHUNK_CYCLES && rows * FEW_CHUNKS > pass->length && rows > fewest &&
        !pass->wide_product)
        rows = clamped(pass->length / FEW_CHUNKS + TILE_UNIT - 1, fewest, rows);
    if (rows >= STRIP_UNIT) return (rows + STRIP_UNIT / 2) / STRIP_UNIT * STRIP_UNIT;
    return clamped(rows / TILE_UNIT * TILE_UNIT, TILE_UNIT, rows + TILE_UNIT);
}

// A long DRM gets as many chunks as cost next to nothing, for any number of ranks to share.
static int64_t choose_grid_chunks(const Pass *pass, double affordable, int64_t partial_cells) {
    double most = fmax(fmin(affordable / (pass->wide_product ? 8 : 1), MOST_CHUNKS),
                       fmin(affordable / 16, (double)pass->length / GRID_CHUNK_ROWS));
    if (partial_cells > PARTIAL_CELLS / FEW_CHUNKS)
        most = fmin(most, fmax(2, GRID_PARTIAL_CELLS / (double)partial_cells));
    return (int64_t)most;
}

// Chunks finer than the threads need, so that up to 8 ranks find their rows where other passes have left them.
static int64_t common_grid_chunks(const Pass *pass, int64_t partial_cells) {
    double affordable = pass->cycles / (CHUNK_CYCLES / 10.0 + 32 * (double)partial_cells);
    return (int64_t)fmin(fmin(affordable, COMMON_GRID), (double)pass->length / OVERLAP_TILE_ROWS);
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
                         : (int64_t)fmin(affordable, (double)clamped(PARTIAL_CELLS / partial_cells, 2, MOST_CHUNKS));
    if (draft->request->graph->rt->options.tile_rows > 0) chunks = FEW_CHUNKS;
    chunks = clamped(run_count(pass->length, pass->tile_rows), 1, larger(chunks, 1));
    // An odd one out of a few would leave threads waiting.
    if (!pass->is_on_grid) return chunks > 2 && chunks < 2L * FEW_CHUNKS ? chunks / 2 * 2 : chunks;
    if (affordable >= 2 && !pass->calls_blas) chunks = larger(common_grid_chunks(pass, partial_cells), chunks);
    return (int64_t)exp2(floor(log2((double)chunks)));
}

// Evens out the tiles, lest the last of a chunk of the grid have only a few rows, or a few chunks be unequal.
static int64_t even_tile_rows(const Pass *pass) {
    int64_t rows = pass->length / pass->chunks + TILE_UNIT, tiles = run_count(rows, pass->tile_rows);
    return clamped((rows / tiles / STRIP_UNIT + 1) * STRIP_UNIT, 1, pass->tile_rows);
}

void choose_tiling(Draft *draft) {
    Pass *pass = &draft->pass;
    pass->cycles += (double)pass->length * (double)columns_read(draft);
    pass->calls_blas = has_wide_product(draft);
    int forced_rows = draft->request->graph->rt->options.tile_rows;
    pass->tile_rows = clamped(forced_rows > 0 ? forced_rows : choose_tile_rows(draft), 1, larger(pass->length, 1));
    pass->chunks = choose_chunks(draft);
    if (pass->chunks > 1 && (pass->is_on_grid || pass->chunks < 2L * FEW_CHUNKS))
        pass->tile_rows = even_tile_rows(pass);
}
