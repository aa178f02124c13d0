// Resolving subscripts. Consecutive places become a run, which needs no memory and is copied in one piece.
#include "library/vectors/indexing/subscript.h"
#include "frontend/vm.h"
#include "runtime/sparse/sparse.h"

#include "backends/positions.h"
#include "library/vectors/lazy.h"
#include "library/vectors/ordering/lookup.h"
#include "runtime/loops.h"

enum { FEW_NAMES = 4 };

static const char OUT_OF_BOUNDS[] = "subscript out of bounds";

void raise_out_of_bounds(Runtime *rt) { raise_error(rt, "%s", OUT_OF_BOUNDS); }

void raise_not_subsettable(Runtime *rt, Value x) {
    raise_error(rt, "object of type '%s' is not subsettable", type_name(type_of(x)));
}

void raise_subscript_type(Runtime *rt, Value index) {
    raise_error(rt, "invalid subscript type '%s'", type_name(type_of(index)));
}

Extents extents_of(Runtime *rt, Value x) {
    _Static_assert(offsetof(Vector, cols) == offsetof(Vector, rows) + sizeof(int32_t), "rows and cols form an array");
    if (is_matrix(x)) return (Extents){2, (const int32_t *)((const char *)as_vector(x) + offsetof(Vector, rows))};
    Value dim = is_bare(x) ? NIL : attr_get(rt, x, SYM(rt, dim));
    return is_null(dim) ? (Extents){0} : (Extents){(int)length_of(dim), integers(rt, dim)};
}

static Subscript run_subscript(int64_t start, int64_t count) {
    return (Subscript){run_of(start, count), count ? start + count : 0, false};
}

static Subscript listed_subscript(const int64_t *at, int64_t count) {
    int64_t low = 0, high = NO_PLACE;
    for (int64_t i = 0; i < count; i++) {
        low = at[i] < low ? at[i] : low;
        high = at[i] > high ? at[i] : high;
    }
    return (Subscript){{count, 0, at}, high + 1, low == NO_PLACE};
}

// ---- Numbers

typedef struct Numbers {
    const int32_t *ints; // one of the two is NULL
    const double *doubles;
    int64_t count;
} Numbers;

static Numbers numbers_of(Runtime *rt, Value index) {
    if (type_of(index) == T_REAL) return (Numbers){NULL, reals(rt, index), length_of(index)};
    return (Numbers){integers(rt, index), NULL, length_of(index)};
}

// Truncated, and INT64_MIN for NA.
static inline int64_t number_at(Numbers numbers, int64_t i) {
    if (!numbers.doubles) return numbers.ints[i] == NA_INT ? INT64_MIN : numbers.ints[i];
    double x = numbers.doubles[i];
    if (fabs(x) < LONGEST_VECTOR) return (int64_t)x;
    return isfinite(x) ? (int64_t)copysign(LONGEST_VECTOR, x) : INT64_MIN;
}

FOR_EACH_INSTRUCTION_SET static bool count_up(const int32_t *numbers, int32_t count) {
    uint32_t differences = 0;
#pragma omp simd reduction(| : differences)
    for (int32_t i = 0; i < count; i++) differences |= (uint32_t)numbers[i] ^ ((uint32_t)numbers[0] + (uint32_t)i);
    return !differences;
}

bool is_run(Runtime *rt, Value index, Places *run) {
    if (is_symbolic_run(index, run)) return true;
    if (!is_type_in(index, T_INTEGER, T_REAL) || length_of(index) == 0) return false;
    Numbers numbers = numbers_of(rt, index);
    int64_t first = number_at(numbers, 0);
    if (first < 1 || number_at(numbers, numbers.count - 1) != first + numbers.count - 1) return false;
    if (numbers.ints && !count_up(numbers.ints, (int32_t)numbers.count)) return false;
    for (int64_t i = 1; numbers.doubles && i < numbers.count; i++)
        if (number_at(numbers, i) != first + i) return false;
    *run = run_of(first - 1, numbers.count);
    return true;
}

static Subscript excluding(Runtime *rt, Numbers numbers, int64_t extent) {
    int64_t only = numbers.count == 1 ? -number_at(numbers, 0) : 0;
    if (only > extent) return run_subscript(0, extent);
    if (only && (only == 1 || only == extent)) return run_subscript(only == 1, extent - 1);
    bool *dropped = scratch_zeros(rt, extent + 1, sizeof(bool));
    for (int64_t i = 0; i < numbers.count; i++) {
        int64_t number = number_at(numbers, i);
        if (number > 0 || number == INT64_MIN) raise_error(rt, "only 0's may be mixed with negative subscripts");
        if (-number <= extent) dropped[-number] = true;
    }
    int64_t *at = SCRATCH(rt, int64_t, extent + 1), count = 0;
    for (int64_t i = 0; i < extent; i++) {
        at[count] = i;
        count += !dropped[i + 1];
    }
    return (Subscript){{count, 0, at}, count ? at[count - 1] + 1 : 0, false};
}

static Subscript number_subscript(Runtime *rt, Value index, int64_t extent) {
    Places run;
    if (is_run(rt, index, &run)) return run_subscript(run.start, run.count);
    Numbers numbers = numbers_of(rt, index);
    int64_t *at = SCRATCH(rt, int64_t, numbers.count), count = 0, reach = 0;
    bool has_na = false;
    for (int64_t i = 0; i < numbers.count; i++) {
        int64_t number = number_at(numbers, i);
        if (number > 0) {
            at[count++] = number - 1;
            reach = number > reach ? number : reach;
        } else if (number == INT64_MIN) {
            at[count++] = NO_PLACE;
            has_na = true;
        } else if (number < 0) {
            return excluding(rt, numbers, extent);
        }
    }
    return (Subscript){{count, 0, at}, reach, has_na};
}

// ---- Logicals

// Where each part of some flags puts the places of those that are TRUE.
typedef struct TrueCounts {
    int parts;
    int64_t starts[MOST_PARTS + 1];
} TrueCounts;

FOR_EACH_INSTRUCTION_SET static int64_t count_true(Runtime *rt, const int32_t *flags, int64_t length,
                                                   TrueCounts *counts) {
    int parts = counts->parts = part_count(rt, length);
    int64_t *starts = counts->starts;
    EACH_RANGE(rt, range, length, parts, {
        int64_t total = 0;
        PRAGMA(omp simd reduction(+ : total))
        for (int64_t i = range.start; i < range.end; i++) total += flags[i] & 1;
        starts[range.part + 1] = total;
    });
    starts[0] = 0;
    for (int part = 0; part < parts; part++) starts[part + 1] += starts[part];
    return starts[parts];
}

// Each place is written, and kept only where its flag is TRUE, so there is no branch to mispredict.
#define LIST_TRUE(rt, flags, length, counts, out, base)                                                                \
    EACH_RANGE(rt, range, length, (counts).parts, {                                                                    \
        int64_t i = range.start, first = (counts).starts[range.part], end = (counts).starts[range.part + 1];           \
        __typeof__(out) next = (out) + first;                                                                          \
        if (are_rare(end - first, range.count)) LIST_BY_WORDS(flags, i, range.end, next, base);                        \
        for (; next < (out) + end; next += (flags)[i++] & 1) *next = (__typeof__(*next))(i + (base));                  \
    })

Value true_positions(Runtime *rt, const int32_t *flags, int64_t length) {
    TrueCounts counts;
    Value result = vector_new(rt, T_INTEGER, count_true(rt, flags, length, &counts));
    int32_t *positions = ints_mut(rt, result);
    LIST_TRUE(rt, flags, length, counts, positions, 1);
    return result;
}

Places true_places(Runtime *rt, const int32_t *flags, int64_t length) {
    TrueCounts counts;
    int64_t total = count_true(rt, flags, length, &counts), *at = SCRATCH(rt, int64_t, total);
    LIST_TRUE(rt, flags, length, counts, at, 0);
    return (Places){total, 0, at};
}

FOR_EACH_INSTRUCTION_SET static bool any_missing(Runtime *rt, const int32_t *flags, int64_t length) {
    int32_t signs = 0;
    FOLD_CELLS(rt, i, length, reduction(| : signs), signs |= flags[i]);
    return signs < 0;
}

static Subscript logical_subscript(Runtime *rt, Value index, int64_t extent) {
    int64_t length = larger(length_of(index), extent);
    if (length_of(index) == 1 && as_logical(rt, index) == 1) return run_subscript(0, length);
    const int32_t *flags = logicals(rt, length_of(index) < length ? recycled(rt, index, length) : index);
    if (!any_missing(rt, flags, length)) return (Subscript){true_places(rt, flags, length), length, false};
    int64_t *at = SCRATCH(rt, int64_t, length), count = 0;
    for (int64_t i = 0; i < length; count += flags[i++] != 0) at[count] = flags[i] == NA_INT ? NO_PLACE : i;
    return (Subscript){{count, 0, at}, length, true};
}

// ---- Plain positions

FOR_EACH_INSTRUCTION_SET static Value checked_reals(Runtime *rt, Value index, int64_t extent) {
    const double *cells = reals(rt, index), limit = (double)extent + 1;
    Value numbers = vector_new(rt, T_INTEGER, length_of(index));
    int32_t *positions = ints_mut(rt, numbers), outside = 0;
    FOLD_CELLS(rt, i, length_of(index), reduction(| : outside), {
                   positions[i] =
                       (int32_t)(__builtin_isgreaterequal(cells[i], 1) & __builtin_isless(cells[i], limit) ? cells[i]
                                                                                                           : 0);
                   outside |= positions[i] == 0;
               });
    return outside ? NIL : numbers;
}

Value plain_positions(Runtime *rt, Value index, int64_t extent) {
    if (!is_number(index) || extent > INT32_MAX) return NIL;
    if (type_of(index) == T_REAL) return checked_reals(rt, index, extent);
    const int32_t *cells = integers(rt, index);
    if (type_of(index) == T_LOGICAL)
        return length_of(index) != extent || any_missing(rt, cells, extent) ? NIL : true_positions(rt, cells, extent);
    IntegerSpan span = integer_span(rt, cells, length_of(index));
    return span.low < 1 || span.high > extent ? NIL : has_attributes(index) ? bare_copy(rt, index) : index;
}

// ---- Names

static inline bool is_usable_name(const char *name) { return name && *name; }

static void require_dimnames(Runtime *rt, Value x) {
    if (is_null(attr_get(rt, x, SYM(rt, dimnames)))) raise_error(rt, "no 'dimnames' attribute for array");
}

static int64_t *name_places(Runtime *rt, Value index, Value names) {
    int64_t count = length_of(index), *at = SCRATCH(rt, int64_t, count);
    if (count <= FEW_NAMES) {
        for (int64_t i = 0; i < count; i++) at[i] = find_name(rt, names, string_at(index, i));
        return at;
    }
    const int32_t *found = integers(rt, match_positions(rt, index, names));
    for (int64_t i = 0; i < count; i++)
        at[i] = found[i] != NA_INT && is_usable_name(string_at(index, i)) ? found[i] - 1 : NO_PLACE;
    return at;
}

// A new name that comes twice gets one place.
static void append_unknown_names(Runtime *rt, Value index, int64_t *at, int64_t length) {
    const int32_t *first = length_of(index) > 1 ? first_occurrences(rt, index) : NULL;
    for (int64_t i = 0; i < length_of(index); i++) {
        if (at[i] != NO_PLACE) continue;
        at[i] = first && first[i] < i && is_usable_name(string_at(index, i)) ? at[first[i]] : length++;
    }
}

// ---- A matrix with one row of coordinates for each cell

static Value coordinates_of_names(Runtime *rt, Value x, Value index) {
    require_dimnames(rt, x);
    int64_t rows = rows_of(index);
    Value coordinates = matrix_new(rt, T_INTEGER, rows, cols_of(index));
    int32_t *cells = ints_mut(rt, coordinates);
    for (int axis = 0; axis < cols_of(index); axis++) {
        Value column = gather_places(rt, index, run_of(axis * rows, rows));
        const int64_t *at = name_places(rt, column, axis_names(rt, x, axis));
        for (int64_t i = 0; i < rows; i++) {
            if (at[i] == NO_PLACE && string_at(column, i)) raise_out_of_bounds(rt);
            cells[axis * rows + i] = at[i] == NO_PLACE ? NA_INT : (int32_t)at[i] + 1;
        }
    }
    return coordinates;
}

// From 1; 0 where a coordinate is 0, and INT64_MIN where one is NA.
static inline int64_t coordinate_position(Runtime *rt, Extents extents, Numbers numbers, int64_t row, int64_t rows) {
    int64_t position = 1, stride = 1;
    for (int axis = 0; axis < extents.rank; axis++) {
        int64_t number = number_at(numbers, axis * rows + row);
        if (number == 0 || number == INT64_MIN) return number;
        if (number < 0) raise_error(rt, "negative values are not allowed in a matrix subscript");
        if (number > extents.of[axis]) raise_out_of_bounds(rt);
        position += (number - 1) * stride;
        stride *= extents.of[axis];
    }
    return position;
}

// The usual case, on all threads. It fails where a row of the index is not a cell of the matrix.
static bool place_plain_pairs(Runtime *rt, Extents extents, Numbers numbers, int64_t count, int64_t *at) {
    uint64_t height = (uint64_t)extents.of[0], width = (uint64_t)extents.of[1], strays = 0;
    FOLD_CELLS(rt, i, count, reduction(| : strays), {
                   uint64_t row = (uint64_t)number_at(numbers, i) - 1,
                            col = (uint64_t)number_at(numbers, count + i) - 1;
                   strays |= row >= height || col >= width;
                   at[i] = (int64_t)(row + col * height);
               });
    return !strays;
}

static Subscript coordinate_subscript(Runtime *rt, Value x, Extents extents, Value index) {
    Numbers numbers = numbers_of(rt, is_string(index) ? coordinates_of_names(rt, x, index) : index);
    int64_t rows = rows_of(index), *at = SCRATCH(rt, int64_t, rows), count = 0;
    if (extents.rank == 2 && rows > 1 && place_plain_pairs(rt, extents, numbers, rows, at))
        return (Subscript){{rows, 0, at}, length_of(x), false};
    for (int64_t i = 0; i < rows; i++) {
        int64_t position = coordinate_position(rt, extents, numbers, i, rows);
        if (position) at[count++] = position == INT64_MIN ? NO_PLACE : position - 1;
    }
    return listed_subscript(at, count);
}

// ---- Any index

static inline Subscript unnamed_subscript(Runtime *rt, Value index, int64_t extent) {
    if (is_missing(index)) return run_subscript(0, extent);
    if (is_unboxed_integer(index) && unboxed_int(index) > 0) return run_subscript(unboxed_int(index) - 1, 1);
    if (is_unboxed_real(index) && unboxed_real(index) >= 1 && unboxed_real(index) < LONGEST_VECTOR)
        return run_subscript((int64_t)unboxed_real(index) - 1, 1);
    if (is_sparse(index)) index = CALL_BASE(rt, "as.vector", index);
    if (!is_number(index) && !is_null(index)) raise_subscript_type(rt, index);
    if (length_of(index) == 0) return run_subscript(0, 0);
    return type_of(index) == T_LOGICAL ? logical_subscript(rt, index, extent) : number_subscript(rt, index, extent);
}

Subscript vector_subscript(Runtime *rt, Value x, Value index, bool grows) {
    if (is_matrix(index) && (is_type_in(index, T_INTEGER, T_REAL) || is_string(index))) {
        Extents extents = extents_of(rt, x);
        if (extents.rank && extents.rank == cols_of(index)) return coordinate_subscript(rt, x, extents, index);
    }
    if (!is_string(index)) return unnamed_subscript(rt, index, length_of(x));
    int64_t *at = name_places(rt, index, names_of(rt, x));
    if (grows) append_unknown_names(rt, index, at, length_of(x));
    return listed_subscript(at, length_of(index));
}

static const char *axis_word(int axis) { return axis == 0 ? "row" : axis == 1 ? "column" : "slice"; }

static _Noreturn void raise_unknown_name(Runtime *rt, int axis, Value names, const int64_t *places) {
    int64_t i = 0;
    while (places[i] != NO_PLACE) i++;
    raise_with_advice(rt, OUT_OF_BOUNDS,
                      scratch_printf(rt, "there is no %s '%s'", axis_word(axis), string_at(names, i) ?: "NA"));
}

Subscript axis_subscript(Runtime *rt, Value x, int axis, int64_t extent, Value index) {
    if (is_string(index)) {
        require_dimnames(rt, x);
        const int64_t *places = name_places(rt, index, axis_names(rt, x, axis));
        Subscript named = listed_subscript(places, length_of(index));
        if (named.has_na) raise_unknown_name(rt, axis, index, places);
        return named;
    }
    if (type_of(index) == T_LOGICAL && length_of(index) > extent)
        raise_error(rt, "(subscript) logical subscript too long");
    Subscript subscript = unnamed_subscript(rt, index, extent);
    if (subscript.reach > extent)
        raise_with_advice(rt, OUT_OF_BOUNDS,
                          scratch_printf(rt, "there is no %s %lld, only %lld", axis_word(axis),
                                         (long long)subscript.reach, (long long)extent));
    return subscript;
}

// The columns that `inner`, over `extent` columns, and the next axis select together.
static Places crossed(Runtime *rt, Places inner, int64_t extent, Places outer) {
    if (!inner.at && !outer.at && (inner.count == extent || outer.count == 1))
        return run_of(inner.start + outer.start * extent, cell_count(rt, inner.count, outer.count));
    int64_t *at = SCRATCH(rt, int64_t, cell_count(rt, inner.count, outer.count)), count = 0;
    for (int64_t j = 0; j < outer.count; j++) {
        for (int64_t i = 0; i < inner.count; i++) {
            int64_t near = place_at(inner, i), far = place_at(outer, j);
            at[count++] = near == NO_PLACE || far == NO_PLACE ? NO_PLACE : near + far * extent;
        }
    }
    return (Places){count, 0, at};
}

Grid grid_of(Runtime *rt, Extents extents, const Subscript *axes) {
    Places cols = axes[1].places;
    int64_t width = extents.of[1];
    for (int axis = 2; axis < extents.rank; axis++) {
        cols = crossed(rt, cols, width, axes[axis].places);
        width = cell_count(rt, width, extents.of[axis]);
    }
    return (Grid){axes[0].places, cols, extents.of[0]};
}
