// Sorts each row of a matrix. A sorting network does the same steps on any row, so several rows go through it as
// vectors.
#include "frontend/builtin.h"
#include "library/arithmetic/compute.h"
#include "runtime/loops.h"

enum { ABREAST = 8, LONGEST_ROW = 1024 };
typedef enum Wanted { WANTS_VALUES, WANTS_ORDER, WANTS_RANK } Wanted;

typedef double Lanes[ABREAST];

typedef struct Exchange {
    int16_t low, high;
} Exchange;

typedef struct Sorting {
    Block x;
    double sign; // -1 for a decreasing order
    Wanted wanted;
    const Exchange *network;
    int exchange_count;
    double *out;
} Sorting;

// Batcher's merge exchange. With a NULL network it only counts.
static int list_exchanges(int size, Exchange *network) {
    int top = 1, count = 0;
    while (2 * top < size) top *= 2;
    for (int bit = top; bit > 0; bit /= 2)
        for (int span = 2 * top, gap = bit, side = 0; span > bit; span /= 2, gap = span - bit, side = bit)
            for (int i = 0; i + gap < size; i++) {
                if ((i & bit) != side) continue;
                if (network) network[count] = (Exchange){(int16_t)i, (int16_t)(i + gap)};
                count++;
            }
    return count;
}

ALWAYS_INLINE void exchange(double *restrict low, double *restrict high) {
#pragma omp simd
    for (int k = 0; k < ABREAST; k++) {
        double a = low[k], b = high[k];
        low[k] = a < b ? a : b;
        high[k] = a < b ? b : a;
    }
}

// Equal keys keep the order of their places.
ALWAYS_INLINE void exchange_with_places(double *restrict low, double *restrict high, double *restrict low_place,
                                        double *restrict high_place) {
#pragma omp simd
    for (int k = 0; k < ABREAST; k++) {
        double a = low[k], b = high[k], from_a = low_place[k], from_b = high_place[k];
        bool stays = (a < b) | ((a == b) & (from_a < from_b));
        low[k] = stays ? a : b;
        high[k] = stays ? b : a;
        low_place[k] = stays ? from_a : from_b;
        high_place[k] = stays ? from_b : from_a;
    }
}

// Ties share their mean rank.
static void put_ranks(double *row, int64_t stride, const Lanes *keys, const Lanes *places, int size, int lane) {
    for (int first = 0, end = 1; first < size; first = end++) {
        while (end < size && keys[end][lane] == keys[first][lane]) end++;
        for (int j = first; j < end; j++) row[((int64_t)places[j][lane] - 1) * stride] = (first + 1 + end) / 2.0;
    }
}

// Returns whether it met a missing value.
FOR_EACH_INSTRUCTION_SET static bool sort_some_rows(const Sorting *s, int64_t first) {
    _Alignas(64) Lanes keys[LONGEST_ROW], places[LONGEST_ROW];
    int size = (int)s->x.cols, count = (int)smaller(s->x.rows - first, ABREAST), missing = 0;
    int64_t row_step = s->x.row_major ? s->x.stride : 1;
    for (int j = 0; j < size; j++) {
        const double *cells = block_cell(&s->x, first, j);
        for (int k = 0; k < ABREAST; k++) {
            missing |= isnan(keys[j][k] = s->sign * cells[k < count ? k * row_step : 0]);
            places[j][k] = j + 1;
        }
    }
    for (const Exchange *e = s->network, *end = e + s->exchange_count; e < end; e++) {
        if (s->wanted == WANTS_VALUES) {
            exchange(keys[e->low], keys[e->high]);
        } else {
            exchange_with_places(keys[e->low], keys[e->high], places[e->low], places[e->high]);
        }
    }
    if (missing) return true;
    for (int k = 0; k < count && s->wanted == WANTS_RANK; k++)
        put_ranks(s->out + first + k, s->x.rows, keys, places, size, k);
    for (int j = 0; j < size && s->wanted != WANTS_RANK; j++)
        for (int k = 0; k < count; k++)
            s->out[j * s->x.rows + first + k] = s->wanted == WANTS_VALUES ? s->sign * keys[j][k] : places[j][k];
    return false;
}

// NULL where a cell is missing.
static Value sort_rows(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (!is_number(x) || !is_matrix(x) || length_of(x) == 0 || cols_of(x) > LONGEST_ROW)
        raise_invalid_argument(call, 0);
    Wanted wanted = (Wanted)choice_argument(call, 1, (const char *const[]){"values", "order", "rank", NULL});
    int size = (int)cols_of(x);
    Exchange *network = SCRATCH(rt, Exchange, list_exchanges(size, NULL) + 1);
    Value result = matrix_new(rt, T_REAL, rows_of(x), size);
    Value doubles = type_of(x) == T_REAL ? x : with_shape_of(rt, compute_unary(rt, UNARY_AS_REAL, x), x);
    Sorting sorting = {
        deferred_block(rt, doubles), flag_argument(call, 2) ? -1 : 1, wanted, network, list_exchanges(size, network),
        reals_mut(rt, result)};
    _Atomic bool has_missing = false;
    EACH_TURN(rt, turn, run_count(rows_of(x), ABREAST), MANY_DEAR_TURNS / size,
              if (!has_missing && sort_some_rows(&sorting, turn * ABREAST)) has_missing = true);
    if (has_missing) return NIL;
    bool gives_integers = wanted == WANTS_ORDER || (wanted == WANTS_VALUES && type_of(x) != T_REAL);
    return gives_integers ? with_shape_of(rt, compute_unary(rt, UNARY_AS_INTEGER, result), result) : result;
}

BUILTINS(sort_rows) = {
    {".sortRows", "x, what, decreasing", sort_rows},
    {0},
};
