// Moving cells. Each loop is written once, and compiled once for each kind of cell.
#include "library/vectors/cells.h"

#include "runtime/loops.h"
#include "runtime/text/chunks.h"
#include <string.h>

// Runs shorter than the first are not worth a call of memcpy(), and a recycled pattern grows no longer than the second.
enum { SHORT_RUN = 16, CACHED_RUN = 4096 };

// Rows that are moved together where one side is read across its columns.
enum { BAND = 64 };

// Doubles, and strings whose text is shared, move as words.
typedef enum Kind { KIND_INT, KIND_WORD, KIND_OTHER } Kind;
typedef uint64_t __attribute__((may_alias)) Word;

typedef struct Mover {
    Runtime *rt;
    Value to, from;
    void *target;
    const void *source;
    Type type;
    Kind kind;
} Mover;

static inline Mover mover_new(Runtime *rt, Value to, Value from) {
    Type type = type_of(to);
    if (type > T_COMPLEX) return (Mover){rt, to, from, NULL, NULL, type, KIND_OTHER};
    void *target = cells_mut(rt, to);
    Kind kind = type < T_REAL ? KIND_INT : type == T_REAL ? KIND_WORD : KIND_OTHER;
    return (Mover){rt, to, from, target, cells_of_type(rt, from, type_of(from)), type, kind};
}

// For filling a vector that is new.
static inline Mover filler_new(Runtime *rt, Value to, Value from) {
    const void *lent = is_string(to) ? strings_lent(rt, to, from, length_of(to)) : NULL;
    return lent ? (Mover){rt, to, from, as_vector(to)->data, lent, T_STRING, KIND_WORD} : mover_new(rt, to, from);
}

#define RUN_LOOP(loop, mover, ...)                                                                                     \
    ((mover).kind == KIND_WORD  ? loop(KIND_WORD, mover, __VA_ARGS__)                                                  \
     : (mover).kind == KIND_INT ? loop(KIND_INT, mover, __VA_ARGS__)                                                   \
                                : loop(KIND_OTHER, mover, __VA_ARGS__))

ALWAYS_INLINE void move_cell(Kind kind, Mover m, int64_t to, int64_t from) {
    if (kind == KIND_WORD)
        ((Word *)m.target)[to] = ((const Word *)m.source)[from];
    else if (kind == KIND_INT)
        ((int32_t *)m.target)[to] = ((const int32_t *)m.source)[from];
    else if (m.type == T_STRING)
        string_set(m.rt, m.to, to, string_at(m.from, from));
    else if (m.type == T_COMPLEX)
        ((Complex *)m.target)[to] = ((const Complex *)m.source)[from];
    else
        list_set(m.rt, m.to, to, list_at(m.from, from));
}

ALWAYS_INLINE void move_run(Kind kind, Mover m, int64_t to, int64_t from, int64_t count) {
    if (kind == KIND_OTHER || count < SHORT_RUN) {
        for (int64_t i = 0; i < count; i++) move_cell(kind, m, to + i, from + i);
        return;
    }
    size_t size = kind == KIND_WORD ? sizeof(Word) : sizeof(int32_t);
    copy_bytes(m.rt, (char *)m.target + (size_t)to * size, (const char *)m.source + (size_t)from * size,
               (size_t)count * size);
}

ALWAYS_INLINE void fill_run(Kind kind, Mover m, int64_t to, int64_t from, int64_t count) {
    if (kind == KIND_OTHER) {
        for (int64_t i = 0; i < count; i++) move_cell(kind, m, to + i, from);
        return;
    }
    if (kind == KIND_WORD) {
        Word *cells = (Word *)m.target + to, cell = ((const Word *)m.source)[from];
        EACH_CELL(m.rt, i, count, cells[i] = cell);
    } else {
        int32_t *cells = (int32_t *)m.target + to, cell = ((const int32_t *)m.source)[from];
        EACH_CELL(m.rt, i, count, cells[i] = cell);
    }
}

int64_t cell_count(Runtime *rt, int64_t rows, int64_t cols) {
    int64_t count = 0;
    if (__builtin_mul_overflow(rows, cols, &count) || count > (int64_t)LONGEST_VECTOR)
        raise_error(rt, "result would be too long a vector");
    return count;
}

ALWAYS_INLINE void gather_column(Kind kind, Mover m, int64_t to, int64_t offset, Places rows, int64_t height) {
    if (!rows.at && rows.start + rows.count <= height) {
        move_run(kind, m, to, offset + rows.start, rows.count);
        return;
    }
    if (!rows.at && rows.start < height) {
        move_run(kind, m, to, offset + rows.start, height - rows.start);
        fill_na(m.rt, m.to, to + height - rows.start, rows.start + rows.count - height);
        return;
    }
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t row = place_at(rows, i);
        if ((uint64_t)row < (uint64_t)height)
            move_cell(kind, m, to + i, offset + row);
        else
            fill_na(m.rt, m.to, to + i, 1);
    }
}

// Threads share the columns of a grid, unless they share each of its long runs.
static int column_parts(Mover m, Places rows, Places cols) {
    bool is_long_run = !rows.at && rows.count >= MANY_CHEAP_TURNS;
    return m.kind == KIND_OTHER || is_long_run ? 1
                                               : (int)smaller(part_count(m.rt, rows.count * cols.count), cols.count);
}

ALWAYS_INLINE void gather_loop(Kind kind, Mover m, Grid grid, LoopRange cols) {
    for (int64_t j = cols.start; j < cols.end; j++) {
        int64_t col = place_at(grid.cols, j);
        if (col == NO_PLACE)
            fill_na(m.rt, m.to, j * grid.rows.count, grid.rows.count);
        else
            gather_column(kind, m, j * grid.rows.count, col * grid.height, grid.rows, grid.height);
    }
}

Value gather_grid(Runtime *rt, Value x, Grid grid) {
    int64_t count = cell_count(rt, grid.rows.count, grid.cols.count);
    Value result = vector_new(rt, type_of(x), count);
    if (count == 0) return result;
    Mover mover = filler_new(rt, result, x);
    int parts = is_string(x) ? 1 : column_parts(mover, grid.rows, grid.cols);
    EACH_RANGE(rt, cols, grid.cols.count, parts, RUN_LOOP(gather_loop, mover, grid, cols));
    return result;
}

// A body that OpenMP shares becomes a function of its own, so it is written out for each kind.
#define MOVE_EACH(m, i, count, to, from)                                                                               \
    do {                                                                                                               \
        if ((m).kind == KIND_WORD)                                                                                     \
            EACH_CELL((m).rt, i, count, move_cell(KIND_WORD, m, to, from));                                            \
        else if ((m).kind == KIND_INT)                                                                                 \
            EACH_CELL((m).rt, i, count, move_cell(KIND_INT, m, to, from));                                             \
        else                                                                                                           \
            EACH_TURN((m).rt, i, count, INT64_MAX, move_cell(KIND_OTHER, m, to, from));                                \
    } while (false)

static bool all_lie_within(Runtime *rt, Places places, int64_t length) {
    int64_t signs = 0;
    FOLD_CELLS(rt, i, places.count, reduction(| : signs), signs |= places.at[i] | (length - 1 - places.at[i]));
    return signs >= 0;
}

Value gather_places(Runtime *rt, Value x, Places places) {
    if (!places.at || places.count < MANY_CHEAP_TURNS || !all_lie_within(rt, places, length_of(x)))
        return gather_grid(rt, x, column_grid(places, length_of(x)));
    Value result = vector_new(rt, type_of(x), places.count);
    const Mover mover = filler_new(rt, result, x);
    MOVE_EACH(mover, i, places.count, i, places.at[i]);
    return result;
}

Value gather(Runtime *rt, Value x, const int64_t *at, int64_t count) {
    return gather_places(rt, x, (Places){count, 0, at});
}

// Both the cells and their text are fetched ahead.
static void copy_scattered_strings(Mover m, const int32_t *positions, int64_t count) {
    enum { AHEAD = 8 };
    const char *const *cells = strings(m.rt, m.from);
    for (int64_t i = 0; i < count; i++) {
        if (i + 2 * AHEAD < count) {
            __builtin_prefetch(&cells[positions[i + 2 * AHEAD] - 1]);
            __builtin_prefetch(cells[positions[i + AHEAD] - 1]);
        }
        string_set(m.rt, m.to, i, cells[positions[i] - 1]);
    }
}

Value gather_positions(Runtime *rt, Value x, Value positions) {
    Value result = vector_new(rt, type_of(x), length_of(positions));
    const int32_t *at = integers(rt, positions);
    const Mover mover = filler_new(rt, result, x);
    if (mover.type == T_STRING && mover.kind == KIND_OTHER)
        copy_scattered_strings(mover, at, length_of(positions));
    else
        MOVE_EACH(mover, i, length_of(positions), i, at[i] - 1);
    return result;
}

Value gather_backward(Runtime *rt, Value x) {
    Value result = vector_new(rt, type_of(x), length_of(x));
    const Mover mover = filler_new(rt, result, x);
    const int64_t last = length_of(x) - 1;
    MOVE_EACH(mover, i, last + 1, i, last - i);
    return result;
}

Value gather_runs(Runtime *rt, Value x, const double *starts, int64_t count, int64_t length) {
    Value result = vector_new(rt, type_of(x), cell_count(rt, length, count));
    const Mover mover = filler_new(rt, result, x);
    // The threads share each long run, and else the runs.
    bool shares_runs = mover.kind != KIND_OTHER && length < MANY_CHEAP_TURNS && count * length >= MANY_CHEAP_TURNS;
    EACH_TURN(rt, j, count, shares_runs ? 2 : INT64_MAX,
              RUN_LOOP(move_run, mover, j * length, (int64_t)starts[j] - 1, length));
    return result;
}

// A square of offsets at a time, since the inner ones may lie far apart while the outer ones lie close.
ALWAYS_INLINE void sums_loop(Kind kind, Mover m, Places inner, Places outer, LoopRange part) {
    for (int64_t left = part.start; left < part.end; left += BAND)
        for (int64_t top = 0; top < inner.count; top += BAND) {
            int64_t right = smaller(left + BAND, part.end), bottom = smaller(top + BAND, inner.count);
            for (int64_t j = left; j < right; j++)
                for (int64_t i = top, start = outer.at[j]; i < bottom; i++)
                    move_cell(kind, m, i + j * inner.count, inner.at[i] + start);
        }
}

Value gather_sums(Runtime *rt, Value x, Places inner, Places outer) {
    Value result = vector_new(rt, type_of(x), inner.count * outer.count);
    Mover mover = filler_new(rt, result, x);
    int parts = column_parts(mover, inner, outer);
    EACH_RANGE(rt, part, outer.count, parts, RUN_LOOP(sums_loop, mover, inner, outer, part));
    return result;
}

// Returns the place in `from` that is next to be written.
ALWAYS_INLINE int64_t scatter_column(Kind kind, Mover m, int64_t offset, Places rows, int64_t next, int64_t length) {
    if (!rows.at && length == 1) {
        fill_run(kind, m, offset + rows.start, 0, rows.count);
        return 0;
    }
    if (!rows.at && next + rows.count <= length) {
        move_run(kind, m, offset + rows.start, next, rows.count);
        return next + rows.count == length ? 0 : next + rows.count;
    }
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t row = place_at(rows, i);
        if (row != NO_PLACE) move_cell(kind, m, offset + row, next);
        if (++next == length) next = 0;
    }
    return next;
}

ALWAYS_INLINE void scatter_loop(Kind kind, Mover m, Grid grid, int64_t length, LoopRange cols) {
    if (grid.rows.count == 1 && !grid.rows.at && !grid.cols.at && length == grid.cols.count) {
        int64_t first = grid.rows.start + grid.cols.start * grid.height;
        for (int64_t j = cols.start; j < cols.end; j++) move_cell(kind, m, first + j * grid.height, j);
        return;
    }
    int64_t next = cols.start ? cols.start * grid.rows.count % length : 0;
    for (int64_t j = cols.start; j < cols.end; j++) {
        int64_t col = place_at(grid.cols, j);
        if (col != NO_PLACE) next = scatter_column(kind, m, col * grid.height, grid.rows, next, length);
    }
}

static bool ascends(Places places) {
    for (int64_t i = 1; places.at && i < places.count; i++)
        if (places.at[i] <= places.at[i - 1]) return false;
    return true;
}

void scatter_grid(Runtime *rt, Value to, Grid grid, Value from) {
    Mover mover = mover_new(rt, to, from);
    int parts = column_parts(mover, grid.rows, grid.cols);
    // Of two writes to one column, the later must win.
    if (parts > 1 && !ascends(grid.cols)) parts = 1;
    EACH_RANGE(rt, cols, grid.cols.count, parts, RUN_LOOP(scatter_loop, mover, grid, length_of(from), cols));
}

// Copies the pattern once, and then copies from the result itself, in ever longer runs.
ALWAYS_INLINE void recycle_loop(Kind kind, Mover m, int64_t pattern, int64_t length) {
    if (pattern == 1) {
        fill_run(kind, m, 0, 0, length);
        return;
    }
    for (int64_t done = 0; done < length;) {
        int64_t count = smaller(length - done, pattern);
        move_run(kind, m, done, 0, count);
        done += count;
        if (kind != KIND_OTHER && done <= CACHED_RUN) {
            m.source = m.target;
            pattern = done;
        }
    }
}

Value recycled(Runtime *rt, Value x, int64_t length) {
    if (length_of(x) == 0) return gather_places(rt, x, run_of(0, length));
    Value result = vector_new(rt, type_of(x), length);
    Mover mover = filler_new(rt, result, x);
    RUN_LOOP(recycle_loop, mover, length_of(x), length);
    return result;
}

const void *recycled_cells(Runtime *rt, Value x, Type type, int64_t length) {
    x = as_cells_of(rt, x, type);
    return vector_cells(rt, length_of(x) == length ? x : recycled(rt, x, length));
}

ALWAYS_INLINE void repeat_loop(Kind kind, Mover m, int64_t each, const int64_t *times, int64_t length) {
    enum { BLIND_RUN = 8 };
    for (int64_t i = 0, done = 0; done < length; i++) {
        int64_t count = times ? times[i] : each;
        count = smaller(count, length - done);
        // A short run is written too long, so that its length is no branch to mispredict. The next overwrites the rest.
        if (kind != KIND_OTHER && count <= BLIND_RUN && done + BLIND_RUN <= length) {
#pragma GCC unroll BLIND_RUN
            for (int k = 0; k < BLIND_RUN; k++) move_cell(kind, m, done + k, i);
        } else {
            fill_run(kind, m, done, i, count);
        }
        done += count;
    }
}

Value repeat_cells(Runtime *rt, Value x, int64_t each, const int64_t *times, int64_t length) {
    Value result = vector_new(rt, type_of(x), length);
    Mover mover = filler_new(rt, result, x);
    RUN_LOOP(repeat_loop, mover, each, times, length);
    return result;
}

// A band of rows at a time, so that what is read and what is written both stay in cache.
ALWAYS_INLINE void by_row_loop(Kind kind, Mover m, int64_t rows, int64_t cols, int64_t length) {
    int64_t step = cols % length;
    for (int64_t top = 0; top < rows; top += BAND) {
        int64_t bottom = smaller(top + BAND, rows), first = top * cols % length;
        for (int64_t j = 0; j < cols; j++) {
            for (int64_t i = top, from = first; i < bottom; i++) {
                move_cell(kind, m, i + j * rows, from);
                from += from + step < length ? step : step - length;
            }
            if (++first == length) first = 0;
        }
    }
}

Value fill_by_row(Runtime *rt, Value x, int64_t rows, int64_t cols) {
    int64_t count = cell_count(rt, rows, cols);
    if (length_of(x) <= 1) return recycled(rt, x, count);
    Value result = vector_new(rt, type_of(x), count);
    Mover mover = filler_new(rt, result, x);
    RUN_LOOP(by_row_loop, mover, rows, cols, length_of(x));
    return result;
}

Value list_of_one(Runtime *rt, Value item) {
    Value list = vector_new(rt, T_LIST, 1);
    list_set(rt, list, 0, item);
    return list;
}

Value as_cells_of(Runtime *rt, Value v, Type type) {
    if (type_of(v) == type || (type == T_INTEGER && type_of(v) == T_LOGICAL)) return v;
    if (type < T_LIST) return coerce(rt, v, type);
    if (!is_vector(v)) return list_of_one(rt, v);
    return is_list_like(v) ? v : coerce(rt, v, T_LIST);
}
