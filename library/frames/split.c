// Cutting a vector into groups by a factor's codes.
#include "library/vectors/lazy.h"
#include "runtime/heap/heap.h"
#include "runtime/loops.h"

// Where each part of the cells writes those of each group: at [part * (groups + 1) + code], with 0 for NA.
typedef struct Cursors {
    int64_t *at;
    int64_t groups;
    int parts;
} Cursors;

static inline int32_t group_of(int32_t code) { return code == NA_INT ? 0 : code; }

// Also makes the groups' vectors, in a list.
static Value count_groups(Runtime *rt, Type type, const int32_t *codes, int64_t length, Cursors cursors) {
    int32_t outside = 0, last = (int32_t)cursors.groups;
    FOLD_CELLS(rt, i, length,
               reduction(|
                         : outside), outside |= (codes[i] > last) | ((codes[i] < 1) & (codes[i] != NA_INT)));
    if (outside) raise_error(rt, "factor has bad level");
    EACH_RANGE(rt, range, length, cursors.parts, {
        int64_t *counts = cursors.at + range.part * (cursors.groups + 1);
        for (int64_t i = range.start; i < range.end; i++) counts[group_of(codes[i])]++;
    });
    Value vectors = vector_new(rt, T_LIST, cursors.groups);
    for (int64_t group = 1; group <= cursors.groups; group++) {
        int64_t total = 0;
        for (int64_t part = 0; part < cursors.parts; part++) {
            int64_t *cursor = &cursors.at[part * (cursors.groups + 1) + group];
            total += *cursor;
            *cursor = total - *cursor;
        }
        // Not by list_set(), which would unbox a single number.
        heap_store(rt, as_object(vectors), (Value *)as_vector(vectors)->data + group - 1, vector_new(rt, type, total));
    }
    return vectors;
}

ALWAYS_INLINE void deal(size_t size, Value groups, const char *cells, const int32_t *codes, LoopRange range,
                        int64_t *next) {
    for (int64_t i = range.start; i < range.end; i++) {
        if (codes[i] == NA_INT) continue;
        char *target = as_vector(list_at(groups, codes[i] - 1))->data;
        memcpy(target + (size_t)next[codes[i]]++ * size, cells + (size_t)i * size, size);
    }
}

// The items of the result are all boxed.
static Value split_numbers(Runtime *rt, Value x, const int32_t *codes, int64_t count) {
    int64_t length = length_of(x);
    int parts = count * 16 > length ? 1 : part_count(rt, length);
    Cursors cursors = {scratch_zeros(rt, parts * (count + 1), sizeof(int64_t)), count, parts};
    const char *cells = vector_cells(rt, x);
    Value groups = count_groups(rt, type_of(x), codes, length, cursors);
    EACH_RANGE(rt, range, length, parts, {
        int64_t *next = cursors.at + range.part * (count + 1);
        if (type_of(x) == T_REAL)
            deal(sizeof(double), groups, cells, codes, range, next);
        else
            deal(sizeof(int32_t), groups, cells, codes, range, next);
    });
    return groups;
}

// Anything but plain numbers is taken at the positions that fall to each group.
static Value split_by_codes(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], names = names_of(rt, x);
    if (!is_vector(x)) raise_error(rt, "first argument must be a vector");
    int64_t length = length_of(x), count = integer_argument(call, 2);
    if (length_of(call->args[1]) != length || count < 0) raise_invalid_argument(call, 1);
    bool is_plain = is_number(x) && is_null(names);
    if (!is_plain && length > INT32_MAX) raise_unsupported(rt, "split() of 2^31 cells or more");
    Value groups =
        split_numbers(rt, is_plain ? x : stepped(rt, T_INTEGER, 1, 1, length), integers(rt, call->args[1]), count);
    for (int64_t k = 0; k < count; k++) {
        Value own = list_at(groups, k), part = is_plain ? own : gather_positions(rt, x, own);
        if (!is_null(names)) attr_set(rt, part, SYM(rt, names), gather_positions(rt, names, own));
        list_set(rt, groups, k, part);
    }
    return groups;
}

BUILTINS(split) = {
    {".splitByCodes", "x, f, groups", split_by_codes},
    {0},
};
