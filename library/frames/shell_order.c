// The order in which merge() takes rows. R leaves rows with equal keys where Shell's sort with Knuth's gaps (1, 4, 13,
// ..., up to a third of the length) puts them, and that sort is not stable, so no other gives the same order.
#include "frontend/builtin.h"

typedef struct KeyedRow {
    int32_t key, row;
} KeyedRow;

static void sort_at_gap(KeyedRow *rows, int64_t count, int64_t gap) {
    for (int64_t i = gap; i < count; i++) {
        KeyedRow moved = rows[i];
        int64_t place = i;
        for (; place >= gap && rows[place - gap].key > moved.key; place -= gap) rows[place] = rows[place - gap];
        rows[place] = moved;
    }
}

static Value shell_order(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), gap = 1;
    const int32_t *keys = integers(rt, call->args[0]);
    KeyedRow *rows = SCRATCH(rt, KeyedRow, count);
    for (int64_t i = 0; i < count; i++) rows[i] = (KeyedRow){keys[i], (int32_t)(i + 1)};
    while (gap <= count / 9) gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3) {
        check_interrupt(rt);
        sort_at_gap(rows, count, gap);
    }
    Value order = vector_new(rt, T_INTEGER, count);
    int32_t *places = ints_mut(rt, order);
    for (int64_t i = 0; i < count; i++) places[i] = rows[i].row;
    return order;
}

BUILTINS(shell_order) = {
    {".shellOrder", "keys", shell_order},
    {0},
};
