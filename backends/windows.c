// Filling and emptying the windows of a pass.
#include "backends/windows.h"

#include <stdlib.h>

#include "formats/conversion.h"
#include "runtime/buffers/away.h"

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
                        (step->kind == STEP_GATHER && buffer_is_streamed(source.buffer));
    if (!goes_by_rows || pass->is_flat || !block_is_readable(&source)) return false;
    Block whole = block_widened(source);
    return (size_t)(window_rows(pass, &whole) * row_bytes(&whole) * machine->threads) * WINDOWS_IN_BUDGET <=
           pool_usage(machine->pool).budget;
}

// Whether the rows that it names are few or about in order, so that the file is not read over and over.
static bool gathers_cheaply(const Sweep *sweep, const Step *step, Block whole) {
    StepKind kind = sweep->steps[step->inputs[0]].kind;
    Block numbers = sweep->sources[step->inputs[0]];
    if ((kind != STEP_VIEW && kind != STEP_LOAD) || buffer_is_streamed(numbers.buffer)) return false;
    int64_t run = larger(block_longest_run(&whole), WINDOW_BYTES / row_bytes(&whole)), jumps = 0;
    for (int64_t i = 1; i < numbers.rows; i++) {
        double stride = block_real_at(&numbers, i, 0) - block_real_at(&numbers, i - 1, 0);
        jumps += stride < 0 || stride > (double)run;
    }
    return jumps <= JUMPS_PER_RUN * run_count(whole.rows, run);
}

bool bring_source(const Sweep *sweep, const Step *step, Block *source, Buffer **copy, Status *status) {
    const Machine *machine = sweep->machine;
    if (!buffer_is_streamed(source->buffer)) return true;
    if (step && can_have_window(machine, sweep->pass, step, *source) &&
        (step->kind != STEP_GATHER || gathers_cheaply(sweep, step, block_widened(*source))))
        return true;
    Block part = source->row_major ? block_transposed(*source) : *source, whole = block_widened(part), held;
    if (!block_is_readable(&part) || crowds_memory(machine->pool, WINDOWS_IN_BUDGET * block_bytes(&whole)))
        return buffer_settle(source->buffer, machine->threads, status);
    if (!block_new(machine->pool, whole.rows, whole.cols, whole.cell, &held, status)) return false;
    *copy = held.buffer;
    part = block_slice(held, 0, part.rows, first_column_in(&whole, &part), part.cols);
    *source = source->row_major ? block_transposed(part) : part;
    return block_read(held, whole, machine->threads, status);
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
    if (window->asked > window->end + reach) window->asked = 0;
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
    if (window->step->kind != STEP_GATHER) read_ahead(window);
    return block_read(held_rows(window, start, window->end), whole_rows(window, start, window->end), 1, status);
}

static bool flush(Window *window, Status *status) {
    int64_t first = window->first, end = window->end;
    return first == end || block_write(whole_rows(window, first, end), held_rows(window, first, end), status);
}

static bool make_room(Window *window, RowRange rows, Status *status) {
    if (rows.first != window->end || rows.end - window->first > window->held.rows) {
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

struct Windows {
    Worker *worker;
    const Sweep *shared;
    Sweep sweep;
    int *of_step; // the place of each step's window, or NONE
    int count;
    Window items[];
};

// Steps that read the same rows of a streamed matrix share a window, since it has all the columns.
static int find_window(const Windows *windows, const Step *step, Block whole) {
    bool follows_tile = step->kind == STEP_VIEW || step->kind == STEP_LOAD;
    for (int i = 0; follows_tile && i < windows->count; i++) {
        const Window *other = &windows->items[i];
        if ((other->step->kind == STEP_VIEW || other->step->kind == STEP_LOAD) && other->whole.data == whole.data &&
            other->whole.cols == whole.cols && same_band(other->step->band, step->band))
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
    ((Step *)windows->sweep.steps)[index].kind = STEP_LOAD;
    return block_new(shared->machine->pool, shared->pass->tile_rows, whole.cols, whole.cell, &window->gathered, status);
}

Windows *windows_open(Worker *worker, RowRange share, Status *status) {
    const Sweep *shared = worker->sweep;
    size_t count = (size_t)shared->pass->step_count;
    Windows *windows = malloc(sizeof *windows + count * (sizeof(Window) + sizeof(Step) + sizeof(Block) + sizeof(int)));
    if (!windows) {
        status_fail(status, "out of memory");
        return NULL;
    }
    Step *steps = memcpy(windows->items + count, shared->steps, count * sizeof(Step));
    Block *sources = memcpy(steps + count, shared->sources, count * sizeof(Block));
    *windows = (Windows){worker, shared, *shared, (int *)(sources + count)};
    windows->sweep.steps = steps;
    windows->sweep.sources = sources;
    windows->sweep.looks_ahead = false;
    worker->sweep = &windows->sweep;
    for (int i = 0; i < shared->pass->step_count; i++) {
        windows->of_step[i] = NONE;
        if (!has_window(shared, i) || open_window(windows, i, share, status)) continue;
        windows_close(windows, status);
        return NULL;
    }
    return windows;
}

static bool move_window(const Sweep *shared, Window *window, RowRange tile, Status *status) {
    const Step *step = window->step;
    RowRange rows = rows_within(step->band, tile);
    if (step->kind == STEP_GATHER) return gather(window, shared->sources[step->inputs[0]], rows, status);
    return rows.first == rows.end || (step->kind == STEP_STORE ? make_room : fill)(window, rows, status);
}

// The source keeps its shape, and its origin moves so that the rows in the window lie where they are held.
static void point_source(Windows *windows, int index, RowRange tile) {
    const Window *window = &windows->items[windows->of_step[index]];
    const Block *source = &windows->shared->sources[index];
    bool gathers = window->step->kind == STEP_GATHER;
    int64_t first = gathers ? rows_within(window->step->band, tile).first : window->first;
    int64_t col = first_column_in(&window->whole, source);
    windows->sweep.sources[index] =
        block_slice(gathers ? window->gathered : window->held, -first, source->rows, col, source->cols);
}

bool windows_move(Windows *windows, Status *status) {
    RowRange tile = {windows->worker->row, windows->worker->row + windows->worker->rows};
    for (int i = 0; i < windows->count; i++)
        if (!move_window(windows->shared, &windows->items[i], tile, status)) return false;
    for (int i = 0; i < windows->shared->pass->step_count; i++)
        if (windows->of_step[i] != NONE) point_source(windows, i, tile);
    return true;
}

bool windows_close(Windows *windows, Status *status) {
    if (!windows) return true;
    bool ok = true;
    for (Window *window = windows->items; window < windows->items + windows->count; window++) {
        ok = ok && (window->step->kind != STEP_STORE || flush(window, status));
        buffer_release(window->held.buffer);
        buffer_release(window->gathered.buffer);
    }
    windows->worker->sweep = windows->shared;
    free(windows);
    return ok;
}
