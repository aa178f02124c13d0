// Moving cells between vectors of one type: the loops under indexing, assignment, recycling and binding.
#pragma once

#include "frontend/builtin.h"

// The place that NA selects, and the place of what is not found.
enum { NO_PLACE = -1 };

// Places along one axis, from 0.
typedef struct Places {
    int64_t count;
    int64_t start;     // where `at` is NULL, the places are the run that begins here
    const int64_t *at; // else they are these
} Places;

static inline Places run_of(int64_t start, int64_t count) { return (Places){count, start, NULL}; }
static inline int64_t place_at(Places places, int64_t i) { return places.at ? places.at[i] : places.start + i; }

// The cells at row + col * height, column by column. A vector is one column.
typedef struct Grid {
    Places rows, cols;
    int64_t height;
} Grid;

static inline Grid column_grid(Places rows, int64_t height) { return (Grid){rows, run_of(0, 1), height}; }
// The number of cells. Raises an error where no vector could be that long.
int64_t cell_count(Runtime *rt, int64_t rows, int64_t cols);

// These give a new vector of x's type, with no attributes. NO_PLACE, and a row past the height, give NA.
Value gather_grid(Runtime *rt, Value x, Grid grid);
Value gather_places(Runtime *rt, Value x, Places places);
Value gather(Runtime *rt, Value x, const int64_t *at, int64_t count);
// At an integer vector of positions from 1, all of which x has.
Value gather_positions(Runtime *rt, Value x, Value positions);
Value gather_backward(Runtime *rt, Value x);
// Runs of one length, one after another. `starts` count from 1, and x has all their cells.
Value gather_runs(Runtime *rt, Value x, const double *starts, int64_t count, int64_t length);
// The cell at each sum of an inner and an outer offset, the inner running fastest. Both must list their places.
Value gather_sums(Runtime *rt, Value x, Places inner, Places outer);
// x repeated or cut to this length, and all NA where x is empty.
Value recycled(Runtime *rt, Value x, int64_t length);
// The cells of x in this type, recycled where it has another length.
const void *recycled_cells(Runtime *rt, Value x, Type type, int64_t length);
// Each cell `each` times, or cell i times[i] times where `times` is given; `length` is the total.
Value repeat_cells(Runtime *rt, Value x, int64_t each, const int64_t *times, int64_t length);
// The cells of x, recycled, laid row by row into a matrix of this shape.
Value fill_by_row(Runtime *rt, Value x, int64_t rows, int64_t cols);

// Writes `from`, recycled, to the grid's cells of `to`, and skips NO_PLACE. Both have one type, and `from` is not
// empty.
void scatter_grid(Runtime *rt, Value to, Grid grid, Value from);

Value list_of_one(Runtime *rt, Value item);
// v in this type for one who only reads its cells. Anything but a vector becomes a list's one item.
Value as_cells_of(Runtime *rt, Value v, Type type);
// A value that is new, as an object whose cells and attributes may be set.
static inline Value boxed(Runtime *rt, Value v) { return is_object(v) ? v : shallow_copy(rt, v); }
