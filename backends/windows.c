// Filling and emptying the windows of a pass.
#include "backends/windows.h"

#include <stdlib.h>

#include "formats/conversion.h"
#include "runtime/away.h"

enum {
    WINDOW_BYTES = 128 << 10,
    COLUMN_ROWS = 2048, // a spilled column is read in pieces of at least this many, where the window can afford it
    LARGE_WINDOW_BYTES = 4 << 20,
    AHEAD_BYTES = 8 << 20,
    WINDOWS_IN_BUDGET = 4, // for each thread
    JUMPS_PER_RUN = 4,     // the most that a gather may read each run of a file, on average
};

// ---- Which steps have windows

static int64_t row_bytes(const Block *block) { return block->cols * (int64_t)cell_size(block->cell); }

// The rows that a window has room for. The last run that it reads may end past what was wanted.
static int64_t window_rows(const Pass *pass, const Block *whole) {
    int64_t wanted = buffer_is_streamed(whole->buffer) && block_longest_run(whole) > 1 ? 0 : COLUMN_ROWS;
    wanted = larger(WINDOW_BYTES / row_bytes(whole), smaller(wanted, LARGE_WINDOW_BYTES / row_bytes(whole)));
    return smaller(whole->rows, larger(wanted, pass->tile_rows) + block_longest_run(whole) - 1);
}

static bool can_have_window(const Machine *machine, const Pass *pass, const Step *step, Block source) {
    bool goes_by_rows = step->kind == STEP_VIEW || step->kind == STEP_LOAD || step->kind == STEP_STORE ||
                        step->kind == STEP_PUT_ROWS || (step->kind == STEP_GATHER && buffer_is_streamed(source.buffer));
    if (!goes_by_rows || pass->is_flat || !block_is_readable(&source)) return false;
    Block whole = block_widened(source);
    return (size_t)(window_rows(pass, &whole) * row_bytes(&whole) * machine->threads) * WINDOWS_IN_BUDGET <=
           pool_usage(machine->pool).budget;
}

// Whether the rows that it names are few or about in order, so that the file is not read over and over.
static bool gathers_cheaply(const Step *steps, const Step *step, const Block *slots) {
    const Step *input = &steps[step->inputs[0]];
    if (input->kind != STEP_VIEW && input->kind != STEP_LOAD) return false;
    Block numbers = view_block(slots, input->view), whole = block_widened(view_block(slots, step->view));
    if (buffer_is_streamed(numbers.buffer) || buffer_is_scattered(numbers.buffer)) return false;
    int64_t run = larger(block_longest_run(&whole), WINDOW_BYTES / row_bytes(&whole)), jumps = 0;
    for (int64_t i = 1; i < numbers.rows; i++) {
        double stride = block_real_at(&numbers, i, 0) - block_real_at(&numbers, i - 1, 0);
        jumps += stride < 0 || stride > (double)run;
    }
    return jumps <= JUMPS_PER_RUN * run_count(whole.rows, run);
}

static bool settle(const Machine *machine, Block block, Status *status) {
    return buffer_settle(block.buffer, machine->threads, status);
}

bool settle_inputs(const Machine *machine, const Plan *plan, const Pass *pass, const Block *slots, bool *streams,
                   Status *status) {
    if (pass->kind != PASS_TILES) {
        Block first = view_block(slots, pass->operands[0]);
        if (pass->kind == PASS_RESHAPE && block_is_packed(&first)) return true;
        bool has_second = pass->kind == PASS_PRODUCT || pass->kind == PASS_SOLVE;
        return settle(machine, first, status) &&
               (!has_second || settle(machine, slots[pass->operands[1].slot], status));
    }
    const Step *steps = pass_steps(plan, pass);
    for (const Step *step = steps; step < steps + pass->step_count; step++) {
        if (step->view.slot == NONE || !buffer_is_on_disk(slots[step->view.slot].buffer)) continue;
        *streams = true;
        if (!buffer_is_streamed(slots[step->view.slot].buffer)) continue;
        bool has_window = can_have_window(machine, pass, step, view_block(slots, step->view)) &&
                          (step->kind != STEP_GATHER || gathers_cheaply(steps, step, slots));
        if (!has_window && !settle(machine, slots[step->view.slot], status)) return false;
    }
    return true;
}

static bool has_window(const Sweep *sweep, int index) {
    return buffer_is_on_disk(sweep->sources[index].buffer) &&
           can_have_window(sweep->machine, sweep->pass, &sweep->steps[index], sweep->sources[index]);
}

bool needs_windows(const Sweep *sweep) {
    for (int i = 0; i < sweep->pass->step_count; i++)
        if (has_window(sweep, i)) return true;
    return false;
}

// ---- One window

typedef struct Window {
    const Step *step;     // the first that looks through it
    Block whole, held;    // on disk, and the room in memory
    int64_t first, end;   // the rows of the whole that it holds
    int64_t asked, limit; // how far it has asked the disk to read ahead, and may
    Block gathered;       // the current tile's rows, for a gather
} Window;

static Block held_rows(const Window *window, int64_t first, int64_t end) {
    return block_slice(window->held, first - window->first, end - first, 0, window->held.cols);
}

static Block whole_rows(const Window *window, int64_t first, int64_t end) {
    return block_slice(window->whole, first, end - first, 0, window->whole.cols);
}

static void read_ahead(Window *window) {
    int64_t reach = larger(AHEAD_BYTES / row_bytes(&window->whole), 2 * window->held.rows);
    if (window->asked >= smaller(window->end + reach / 2, window->limit)) return;
    int64_t first = larger(window->asked, window->end);
    window->asked = smaller(window->end + reach, window->limit);
    if (first < window->asked) block_read_ahead(whole_rows(window, first, window->asked));
}

// Makes it hold the rows, and keeps those of them that it has.
static bool fill(Window *window, RowRange rows, Status *status) {
    if (rows.first >= window->first && rows.end <= window->end) return true;
    int64_t kept = rows.first >= window->first ? larger(0, window->end - rows.first) : 0;
    for (int64_t col = 0; kept > 0 && col < window->held.cols; col++)
        memmove(block_cell(&window->held, 0, col), block_cell(&window->held, rows.first - window->first, col),
                (size_t)kept * cell_size(window->held.cell));
    int64_t start = rows.first + kept, room = window->held.rows - (block_longest_run(&window->whole) - 1);
    int64_t wanted = larger(rows.end, smaller(rows.first + room, window->limit)) - start;
    window->first = rows.first;
    window->end = start + block_whole_runs(whole_rows(window, start, window->whole.rows), wanted);
    read_ahead(window);
    return block_read(held_rows(window, start, window->end), whole_rows(window, start, window->end), 1, status);
}

static bool flush(Window *window, Status *status) {
    int64_t first = window->first, end = window->end;
    return first == end || block_write(whole_rows(window, first, end), held_rows(window, first, end), status);
}

static bool make_room(Window *window, RowRange rows, Status *status) {
    if (window->first == window->end || rows.end - window->first > window->held.rows) {
        if (!flush(window, status)) return false;
        window->first = rows.first;
    }
    window->end = rows.end;
    return true;
}

static bool gather(Window *window, Block numbers, RowRange rows, Status *status) {
    for (int64_t i = rows.first; i < rows.end; i++) {
        int64_t row = (int64_t)block_real_at(&numbers, i, 0) - 1;
        if (!fill(window, (RowRange){row, row + 1}, status)) return false;
        copy_block(block_slice(window->gathered, i - rows.first, 1, 0, window->gathered.cols),
                   held_rows(window, row, row + 1));
    }
    return true;
}

// ---- A thread's windows. It works on its own copy of the sweep, whose sources are pointed into them for each tile.

typedef struct Windows {
    const Sweep *shared;
    Sweep sweep;
    Window *items;
    int count;
    int *of_step; // the place of each step's window, or NONE
} Windows;

// Steps that read the same rows of a streamed matrix share a window, since it has all the columns.
static int find_window(const Windows *windows, const Step *step, Block whole) {
    bool follows_tile = step->kind == STEP_VIEW || step->kind == STEP_LOAD;
    for (int i = 0; follows_tile && i < windows->count; i++) {
        const Window *other = &windows->items[i];
        if ((other->step->kind == STEP_VIEW || other->step->kind == STEP_LOAD) && other->whole.data == whole.data &&
            other->whole.cols == whole.cols)
            return i;
    }
    return NONE;
}

static bool open_window(Windows *windows, int index, RowRange rows, Status *status) {
    const Sweep *shared = windows->shared;
    const Step *step = &shared->steps[index];
    Block whole = block_widened(shared->sources[index]);
    windows->of_step[index] = find_window(windows, step, whole);
    if (windows->of_step[index] != NONE) return true;
    Window *window = &windows->items[windows->of_step[index] = windows->count++];
    *window = (Window){step, whole, .limit = step_rows(step, whole.rows, rows).end};
    // An odd number of cache lines from one column to the next keeps them out of each other's cache sets.
    int64_t height = window_rows(shared->pass, &whole), stride = (run_count(height, 16) | 1) * 16;
    if (!block_new(shared->machine->pool, stride, whole.cols, whole.cell, &window->held, status)) return false;
    window->held.rows = height;
    if (step->kind != STEP_GATHER) return true;
    window->asked = whole.rows;
    ((Step *)windows->sweep.steps)[index].kind = STEP_LOAD;
    return block_new(shared->machine->pool, shared->pass->tile_rows, whole.cols, whole.cell, &window->gathered, status);
}

static bool open_windows(Windows *windows, RowRange rows, Status *status) {
    const Sweep *shared = windows->shared;
    size_t count = (size_t)shared->pass->step_count;
    windows->items = malloc(count * (sizeof(Window) + sizeof(Step) + sizeof(Block) + sizeof(int)));
    if (!windows->items) return status_fail(status, "out of memory");
    Step *steps = memcpy(windows->items + count, shared->steps, count * sizeof(Step));
    windows->sweep.steps = steps;
    windows->sweep.sources = memcpy(steps + count, shared->sources, count * sizeof(Block));
    windows->sweep.looks_ahead = false;
    windows->of_step = (int *)(windows->sweep.sources + count);
    for (int i = 0; i < shared->pass->step_count; i++) {
        windows->of_step[i] = NONE;
        if (has_window(shared, i) && !open_window(windows, i, rows, status)) return false;
    }
    return true;
}

static bool move_window(const Sweep *shared, Window *window, RowRange tile, Status *status) {
    const Step *step = window->step;
    if (step->kind == STEP_GATHER) return gather(window, shared->sources[step->inputs[0]], tile, status);
    RowRange rows = step_rows(step, window->whole.rows, tile);
    return rows.first == rows.end || (step->kind == STEP_STORE ? make_room : fill)(window, rows, status);
}

// The source keeps its shape, and its origin moves so that the rows in the window lie where they are held.
static void point_source(Windows *windows, int index, RowRange tile) {
    const Window *window = &windows->items[windows->of_step[index]];
    const Block *source = &windows->shared->sources[index];
    bool gathers = window->step->kind == STEP_GATHER;
    int64_t col = first_column_in(&window->whole, source);
    windows->sweep.sources[index] =
        block_slice(gathers ? window->gathered : window->held, gathers ? -tile.first : -window->first, source->rows,
                    col, source->cols);
}

static bool run_tiles(Windows *windows, Worker *worker, RowRange rows, Status *status) {
    const Pass *pass = windows->shared->pass;
    for (int64_t row = rows.first; row < rows.end && !must_stop(windows->shared); row += pass->tile_rows) {
        RowRange tile = {row, smaller(row + pass->tile_rows, rows.end)};
        for (int i = 0; i < windows->count; i++)
            if (!move_window(windows->shared, &windows->items[i], tile, status)) return false;
        for (int i = 0; i < pass->step_count; i++)
            if (windows->of_step[i] != NONE) point_source(windows, i, tile);
        worker->row = row;
        worker->rows = tile.end - row;
        run_tile(worker);
    }
    for (Window *window = windows->items; window < windows->items + windows->count; window++)
        if (window->step->kind == STEP_STORE && !flush(window, status)) return false;
    return true;
}

bool run_through_windows(Worker *worker, RowRange rows, Status *status) {
    Windows windows = {worker->sweep, *worker->sweep};
    worker->sweep = &windows.sweep;
    bool ok = open_windows(&windows, rows, status) && run_tiles(&windows, worker, rows, status);
    worker->sweep = windows.shared;
    for (int i = 0; i < windows.count; i++) {
        buffer_release(windows.items[i].held.buffer);
        buffer_release(windows.items[i].gathered.buffer);
    }
    free(windows.items);
    return ok;
}
