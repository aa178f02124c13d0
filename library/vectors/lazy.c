// The choice between the engine and computing at once.
#include "library/vectors/lazy.h"

#include "frontend/engine/gathers.h"
#include "frontend/engine/index.h"
#include "library/vectors/shape.h"
#include "runtime/clones.h"

bool is_symbolic_run(Value index, Places *run) {
    if (!is_deferred(index)) return false;
    const NodeForm *form = &as_vector(index)->node->form;
    if (form->op != NODE_SEQUENCE || form->step != 1 || !(form->value >= 1 && form->value < INT32_MAX)) return false;
    *run = run_of((int64_t)form->value - 1, length_of(index));
    return true;
}

// ---- Selections

// A long index goes to the engine as it stands, without being resolved to places.
static bool select_directly(Runtime *rt, Value index, int64_t extent, Selection *selection) {
    Places run;
    if (!is_number(index) || length_of(index) < LARGE_CELLS || extent > INT32_MAX || is_symbolic_run(index, &run))
        return false;
    bool is_pending_mask = type_of(index) == T_LOGICAL && is_deferred(index) && !is_distributed(index);
    Value numbers = is_pending_mask && length_of(index) == extent ? deferred_true_positions(rt, index)
                    : is_pending_which(index, extent)             ? index
                                                                  : plain_positions(rt, index, extent);
    *selection = (Selection){0, length_of(numbers), numbers};
    return selection->count > 0;
}

static bool select_places(Runtime *rt, Subscript subscript, int64_t extent, Selection *selection) {
    Places places = subscript.places;
    if (subscript.has_na || subscript.reach > extent || places.count == 0) return false;
    *selection = selection_run(places.start, places.count);
    if (!places.at) return true;
    if (extent > INT32_MAX) return false;
    selection->numbers = vector_new(rt, T_INTEGER, places.count);
    int32_t *positions = ints_mut(rt, selection->numbers);
    for (int64_t i = 0; i < places.count; i++) positions[i] = (int32_t)places.at[i] + 1;
    return true;
}

// A bound on how many places an index selects, found without reading much of it.
static int64_t most_places(Runtime *rt, Value index, int64_t extent) {
    if (is_string(index)) return length_of(index);
    if (!is_type_in(index, T_INTEGER, T_REAL)) return extent;
    if (is_deferred(index)) return larger(length_of(index), extent);
    return as_real(rt, index) > 0 ? length_of(index) : extent;
}

enum { TALLY_COUNT = 16, CELLS_PER_SMALL_READ = 2048 };

typedef struct Tally {
    uint64_t node_id;
    int64_t reads;
} Tally;

static const Module tallies = {.size = TALLY_COUNT * sizeof(Tally)};

// Whether a small part of x is for the engine to compute. A loop that reads x piece by piece gets it stored, as soon as
// the pieces have cost about what the whole would.
static bool reads_lazily(Runtime *rt, Value x) {
    if (is_distributed(x)) return true;
    if (!is_deferred(x)) return false;
    uint64_t id = as_vector(x)->node->id;
    Tally *tally = (Tally *)module_state(rt, &tallies) + id % TALLY_COUNT;
    *tally = (Tally){id, tally->node_id == id ? tally->reads + 1 : 0};
    return tally->reads * CELLS_PER_SMALL_READ < length_of(x) ||
           (size_t)length_of(x) > pool_usage(rt->pool).budget / 4 / sizeof(double);
}

// A small part is computed at once, so that what is done with it next is quick.
static Value settled(Runtime *rt, Value part) {
    if (should_defer_size(rt, length_of(part)) || is_distributed(part)) return part;
    return gather_places(rt, part, run_of(0, length_of(part)));
}

Value lazy_cells(Runtime *rt, Value x, Value index) {
    int64_t length = length_of(x);
    if (is_matrix(index) && type_of(index) != T_LOGICAL) return deferred_row_cells(rt, x, index);
    if (!is_bare(x)) return UNBOUND;
    if (!should_defer_size(rt, most_places(rt, index, length)) && !reads_lazily(rt, x)) return UNBOUND;
    Selection cells;
    if (select_directly(rt, index, length, &cells)) return settled(rt, deferred_elements(rt, x, cells));
    Subscript subscript = vector_subscript(rt, x, index, false);
    if (select_places(rt, subscript, length, &cells)) return settled(rt, deferred_elements(rt, x, cells));
    return gather_places(rt, x, subscript.places);
}

Value lazy_block(Runtime *rt, Value x, const Value *indices, Subscript *axes) {
    const int64_t extents[2] = {rows_of(x), cols_of(x)};
    int64_t bound = most_places(rt, indices[0], extents[0]) * most_places(rt, indices[1], extents[1]);
    bool is_scattered = picks_scattered_rows(rt, x, indices[0]) && bound >= length_of(indices[0]) * extents[1] / 2;
    Value source = is_scattered ? source_of_scattered_rows(rt, x, length_of(indices[0])) : x;
    if (!should_defer_size(rt, bound) && same_value(source, x) && !reads_lazily(rt, x)) return UNBOUND;
    Selection selections[2];
    for (int axis = 0; axis < 2; axis++) {
        if (is_null(axis_names(rt, x, axis)) && select_directly(rt, indices[axis], extents[axis], &selections[axis])) {
            axes[axis] = (Subscript){run_of(0, selections[axis].count)};
            continue;
        }
        axes[axis] = axis_subscript(rt, x, axis, extents[axis], indices[axis]);
        if (!select_places(rt, axes[axis], extents[axis], &selections[axis])) return UNBOUND;
    }
    Value block = settled(rt, deferred_submatrix(rt, source, selections[0], selections[1]));
    remove_shape(rt, block);
    return block;
}

Value lazy_element(Runtime *rt, Value x, int64_t place) {
    if (!reads_lazily(rt, x)) return element_at(rt, x, place);
    return element_at(rt, deferred_elements(rt, x, selection_run(place, 1)), 0);
}

// ---- Binding

Value lazy_joining(Runtime *rt, const Value *pieces, int count) {
    enum { MOST_PIECES = 8 };
    if (count > MOST_PIECES) return UNBOUND;
    bool worthwhile = false;
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        if (!is_number(pieces[i]) || !is_bare(pieces[i]) || length_of(pieces[i]) == 0) return UNBOUND;
        worthwhile |= is_pending(pieces[i]);
        length += length_of(pieces[i]);
    }
    if (!worthwhile || length > INT32_MAX || !should_defer_size(rt, length)) return UNBOUND;
    Value columns[MOST_PIECES];
    for (int i = 0; i < count; i++) {
        columns[i] = bare_copy(rt, pieces[i]);
        set_matrix_shape(rt, columns[i], length_of(pieces[i]), 1);
    }
    Value result = deferred_rbind(rt, columns, count, 1);
    remove_shape(rt, result);
    return result;
}

Value lazy_columns(Runtime *rt, Value list) {
    enum { MOST_COLUMNS = 256 };
    int64_t count = length_of(list), rows = length_of(list_at(list, 0));
    bool worthwhile = false;
    for (int64_t i = 0; i < count; i++) {
        Value item = list_at(list, i);
        if (!is_number(item) || has_class(item) || cols_of(item) > 1 || length_of(item) != rows) return UNBOUND;
        worthwhile |= is_pending(item);
    }
    if (!worthwhile || count > MOST_COLUMNS || rows > INT32_MAX || !should_defer_size(rt, rows)) return UNBOUND;
    Value *columns = SCRATCH(rt, Value, count);
    for (int64_t i = 0; i < count; i++) columns[i] = list_at(list, i);
    return deferred_cbind(rt, columns, (int)count, rows);
}

Value lazy_binding(Runtime *rt, const Value *pieces, int count, int along, int64_t rows, int64_t cols) {
    int64_t extent = along ? rows : cols;
    bool worthwhile = false;
    for (int i = 0; i < count; i++) {
        if (!is_number(pieces[i]) && !is_null(pieces[i])) return UNBOUND;
        if (!is_null(pieces[i]) && length_of(pieces[i]) == 0) return UNBOUND;
        if (!is_matrix(pieces[i]) && length_of(pieces[i]) > extent) return UNBOUND;
        worthwhile |= should_defer(rt, pieces[i]);
    }
    if (!worthwhile) return UNBOUND;
    Value *parts = SCRATCH(rt, Value, count);
    int used = 0;
    for (int i = 0; i < count; i++)
        if (!is_null(pieces[i])) parts[used++] = pieces[i];
    return along ? deferred_cbind(rt, parts, used, extent) : deferred_rbind(rt, parts, used, extent);
}

// ---- Construction

Value repeated(Runtime *rt, Value x, int64_t each, int64_t length) {
    int64_t period = cell_count(rt, length_of(x), each);
    if (is_number(x) && period > 0) {
        if (each == 1 && length == period) return bare_copy(rt, x);
        if (length_of(x) == 1 && should_defer_size(rt, length))
            return deferred_constant(rt, type_of(x), as_real(rt, x), length);
        if (should_defer_size(rt, length)) return deferred_repeat(rt, x, each, length);
    }
    if (each == 1) return recycled(rt, x, length);
    Value once = repeat_cells(rt, x, each, NULL, smaller(period, length));
    return period < length ? recycled(rt, once, length) : once;
}

FOR_EACH_INSTRUCTION_SET static void fill_steps(void *cells, Type type, double from, double step, int32_t count) {
    if (type == T_REAL) {
#pragma omp simd
        for (int32_t i = 0; i < count; i++) ((double *)cells)[i] = from + i * step;
    } else {
        uint32_t first = (uint32_t)(int64_t)from, stride = (uint32_t)(int64_t)step;
#pragma omp simd
        for (int32_t i = 0; i < count; i++) ((int32_t *)cells)[i] = (int32_t)(first + (uint32_t)i * stride);
    }
}

Value stepped(Runtime *rt, Type type, double from, double step, int64_t length) {
    if (should_defer_size(rt, length)) return deferred_sequence(rt, type, from, step, length);
    Value result = vector_new(rt, type, length);
    fill_steps(cells_mut(rt, result), type, from, step, (int32_t)length);
    return result;
}

Value converted(Runtime *rt, Value x, Type type) {
    if (type == type_of(x) || type > T_REAL || !should_defer(rt, x)) return coerce(rt, x, type);
    Value result = deferred_unary(rt, cast_to(type), x);
    copy_attributes(rt, result, x);
    return result;
}
