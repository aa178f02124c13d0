// The null distributions that exact tests count out: of a table with fixed margins, and of Wilcoxon's rank sum.
#include "frontend/builtin.h"
#include "library/vectors/ordering/radix.h"

// ---- Fisher's test. A table is a left half of its columns, and a right half that uses the rest of the row sums. Its
// weight is the sum of its cells' log factorials, so the heavier of two tables is the less likely.

enum { MOST_ROWS = 64, MOST_COLUMNS = 4000, MOST_WAYS = 20000000, MOST_STEPS = 200000000 };

// The distinct weights of the ways to fill some columns, rising, and the chance of each.
typedef struct Ways {
    int64_t key, count;
    double *weights, *chances;
} Ways;

typedef struct Counting {
    Runtime *rt;
    int rows;
    int32_t sorted_sums[MOST_ROWS];
    const double *log_factorials;
    int64_t steps;
} Counting;

typedef struct Half {
    Counting *counting;
    const int32_t *totals; // of its columns
    Ways *known;           // a hash table by key, in which 0 is a free slot
    int64_t capacity, count;
} Half;

static _Noreturn void refuse_table(Runtime *rt) {
    raise_error(rt, "the table is too large for the exact test: use simulate.p.value = TRUE");
}

static void spend(Counting *counting, int64_t steps) {
    counting->steps += steps;
    if (counting->steps > MOST_STEPS) refuse_table(counting->rt);
}

// One way to take a total from the row sums.
typedef struct Draw {
    const int32_t *sums;
    int32_t taken[MOST_ROWS], left[MOST_ROWS];
} Draw;

static void take_from_top(Draw *draw, int rows, int32_t total) {
    for (int i = 0; i < rows; i++) {
        draw->taken[i] = total < draw->sums[i] ? total : draw->sums[i];
        draw->left[i] = draw->sums[i] - draw->taken[i];
        total -= draw->taken[i];
    }
}

static bool next_draw(Draw *draw, int rows) {
    for (int i = 1, above = draw->taken[0]; i < rows; above += draw->taken[i++]) {
        if (above == 0 || draw->left[i] == 0) continue;
        draw->taken[i]++;
        draw->left[i]--;
        take_from_top(draw, i, above - 1);
        return true;
    }
    return false;
}

static double weight_of(const Counting *counting, const int32_t *cells) {
    double weight = 0;
    for (int i = 0; i < counting->rows; i++) weight += counting->log_factorials[cells[i]];
    return weight;
}

// The logarithm of the multinomial coefficient.
static double log_orders(const Counting *counting, const int32_t *cells) {
    int32_t total = 0;
    for (int i = 0; i < counting->rows; i++) total += cells[i];
    return counting->log_factorials[total] - weight_of(counting, cells);
}

static double chance_of(const Counting *counting, const Draw *draw) {
    return exp(log_orders(counting, draw->taken) + log_orders(counting, draw->left) - log_orders(counting, draw->sums));
}

// The order of the rows does not matter to the weights, so the key is that of the sorted sums.
static int64_t key_of(const Counting *counting, const int32_t *sums) {
    int32_t sorted[MOST_ROWS];
    for (int i = 0; i < counting->rows; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > sums[i]; place--) sorted[place] = sorted[place - 1];
        sorted[place] = sums[i];
    }
    int64_t key = 0;
    for (int i = 0; i < counting->rows; i++) key = key * (counting->sorted_sums[i] + 1) + sorted[i];
    return key;
}

static Ways *slot_for(const Half *half, int64_t key) {
    uint64_t place = scrambled((uint64_t)key) >> 32, mask = (uint64_t)half->capacity - 1;
    while (half->known[place & mask].key != key && half->known[place & mask].key != 0) place++;
    return &half->known[place & mask];
}

static void grow(Half *half) {
    Half old = *half;
    half->capacity = old.capacity ? 4 * old.capacity : 64;
    half->known = scratch_zeros(half->counting->rt, half->capacity, sizeof(Ways));
    for (int64_t k = 0; k < old.capacity; k++)
        if (old.known[k].key) *slot_for(half, old.known[k].key) = old.known[k];
}

static Ways ways_new(Runtime *rt, int64_t count) {
    double *cells = SCRATCH(rt, double, 2 * count);
    return (Ways){0, count, cells, cells + count};
}

// Sorts the ways, and joins those whose weights differ only by rounding. The result is all that stays in the scope.
static Ways merged_ways(Runtime *rt, Scope scope, Ways all) {
    uint64_t *keys = SCRATCH(rt, uint64_t, all.count);
    int32_t *places = SCRATCH(rt, int32_t, all.count);
    for (int32_t k = 0; k < all.count; k++) {
        keys[k] = (uint64_t)(all.weights[k] * 0x1p28);
        places[k] = k;
    }
    radix_sort(rt, keys, places, all.count);
    int64_t count = 1;
    for (int64_t k = 1; k < all.count; k++) count += keys[k] != keys[k - 1];
    Value kept = vector_zeros(rt, T_REAL, 2 * count);
    Ways ways = {0, count, reals_mut(rt, kept), reals_mut(rt, kept) + count};
    for (int64_t k = 0, last = -1; k < all.count; k++) {
        last += k == 0 || keys[k] != keys[k - 1];
        ways.weights[last] = all.weights[places[k]];
        ways.chances[last] += all.chances[places[k]];
    }
    scope_return(rt, scope, kept);
    return ways;
}

static Ways ways_to_fill(Half *half, int columns, const int32_t *sums);

// The last column takes each possible draw, and the columns before it take what that leaves.
static Ways counted_ways(Half *half, int columns, const int32_t *sums) {
    Counting *counting = half->counting;
    Draw draw = {sums};
    int64_t count = 0;
    take_from_top(&draw, counting->rows, half->totals[columns - 1]);
    do {
        count += columns == 2 ? 1 : ways_to_fill(half, columns - 1, draw.left).count;
        if (count > MOST_WAYS) refuse_table(counting->rt);
    } while (next_draw(&draw, counting->rows));
    spend(counting, 2 * count);
    Scope scope = scope_open(counting->rt);
    Ways all = ways_new(counting->rt, count);
    take_from_top(&draw, counting->rows, half->totals[columns - 1]);
    do {
        Ways rest = columns == 2 ? (Ways){0, 1, &(double){weight_of(counting, draw.left)}, &(double){1}}
                                 : ways_to_fill(half, columns - 1, draw.left);
        double weight = weight_of(counting, draw.taken), chance = chance_of(counting, &draw);
        count -= rest.count;
        for (int64_t k = 0; k < rest.count; k++) {
            all.weights[count + k] = weight + rest.weights[k];
            all.chances[count + k] = chance * rest.chances[k];
        }
    } while (next_draw(&draw, counting->rows));
    return merged_ways(counting->rt, scope, all);
}

static Ways only_way(const Counting *counting, const int32_t *cells) {
    Ways ways = ways_new(counting->rt, 1);
    *ways.weights = weight_of(counting, cells);
    *ways.chances = 1;
    return ways;
}

// Of the first so many columns of a half. No total is 0, so the sums tell how many those are.
static Ways ways_to_fill(Half *half, int columns, const int32_t *sums) {
    int64_t key = key_of(half->counting, sums);
    if (half->capacity > 0 && slot_for(half, key)->key) return *slot_for(half, key);
    check_interrupt(half->counting->rt);
    spend(half->counting, 40);
    Ways ways = columns == 1 ? only_way(half->counting, sums) : counted_ways(half, columns, sums);
    ways.key = key;
    if (2 * ++half->count > half->capacity) grow(half);
    return *slot_for(half, key) = ways;
}

static double chance_of_reaching(double weight, Ways left, Ways right) {
    double total = 0, tail = 0;
    for (int64_t i = 0, j = right.count - 1; i < left.count; i++) {
        for (; j >= 0 && left.weights[i] + right.weights[j] >= weight; j--) tail += right.chances[j];
        total += left.chances[i] * tail;
    }
    return total;
}

static Counting counting_new(const Call *call) {
    Runtime *rt = call->rt;
    int64_t rows = length_of(call->args[0]), columns = length_of(call->args[1]) + length_of(call->args[2]);
    const double *sums = reals(rt, call->args[0]);
    double keys = 1, total = 0;
    for (int64_t i = 0; i < rows; i++) {
        if (!(sums[i] >= (i ? sums[i - 1] : 1))) raise_invalid_argument(call, 0);
        keys *= sums[i] + 1;
        total += sums[i];
    }
    if (keys > 0x1p62 || total > MOST_WAYS || columns > MOST_COLUMNS) refuse_table(rt);
    double *logs = SCRATCH(rt, double, (int64_t)total + 1);
    for (int32_t k = 0, sign = 0; k <= total; k++) logs[k] = lgamma_r(k + 1, &sign);
    Counting counting = {rt, (int)rows, .log_factorials = logs};
    for (int64_t i = 0; i < rows; i++) counting.sorted_sums[i] = (int32_t)sums[i];
    return counting;
}

static int64_t checked_total(const Call *call, int index) {
    const int32_t *counts = integers(call->rt, call->args[index]);
    int64_t total = 0;
    for (int64_t k = 0; k < length_of(call->args[index]); k++) {
        if (counts[k] < 1) raise_invalid_argument(call, index);
        total += counts[k];
    }
    if (total == 0) raise_invalid_argument(call, index);
    return total;
}

// The chance that a table weighs at least so much, given its rising row sums and the column sums of its two halves.
static Value chance_of_heavier_table(Call *call) {
    Runtime *rt = call->rt;
    Counting counting = counting_new(call);
    int64_t left_total = checked_total(call, 1);
    if (left_total + checked_total(call, 2) != checked_total(call, 0)) raise_invalid_argument(call, 0);
    Half first = {&counting, integers(rt, call->args[1])}, second = {&counting, integers(rt, call->args[2])};
    double weight = real_argument(call, 3), chance = 0;
    Draw draw = {counting.sorted_sums};
    take_from_top(&draw, counting.rows, (int32_t)left_total);
    do {
        Ways left = ways_to_fill(&first, (int)length_of(call->args[1]), draw.taken);
        Ways right = ways_to_fill(&second, (int)length_of(call->args[2]), draw.left);
        spend(&counting, 1 + (left.count + right.count) / 16);
        chance += chance_of(&counting, &draw) * chance_of_reaching(weight, left, right);
    } while (next_draw(&draw, counting.rows));
    return real_value(fmin(chance, 1));
}

// ---- The rank sum

// The chances of 0, 1, ..., m n for the number of pairs in which one of m values exceeds one of n others. Of i and j
// values the largest is one of the i, and adds no pair the other way round, or it is one of the j, and adds i.
static Value rank_sum_chances(Call *call) {
    Runtime *rt = call->rt;
    int64_t m = integer_argument(call, 0), n = integer_argument(call, 1);
    if (m < 0 || n < 0) raise_invalid_argument(call, n < 0);
    int64_t pairs = m * n, fewer = smaller(m, n), half = pairs / 2 + 1;
    Value result = vector_new(rt, T_REAL, pairs + 1);
    double *table = scratch_zeros(rt, half, (size_t)(fewer + 1) * sizeof(double)), *chances = reals_mut(rt, result);
    for (int64_t j = 0; j <= fewer; j++) table[j * half] = 1;
    for (int64_t i = 1; i <= m + n - fewer; i++) {
        check_interrupt(rt);
        for (int64_t j = 1; j <= fewer; j++) {
            double *own = table + j * half, *before = own - half;
            double stays = (double)i / (double)(i + j), moves = (double)j / (double)(i + j);
            int64_t end = i * j < half ? i * j + 1 : half;
            for (int64_t k = 0; k < i && k < end; k++) own[k] *= stays;
#pragma omp simd
            for (int64_t k = i; k < end; k++) own[k] = stays * own[k] + moves * before[k - i];
        }
    }
    for (int64_t k = 0; k < half; k++) chances[k] = chances[pairs - k] = table[fewer * half + k];
    return result;
}

BUILTINS(exact_tests) = {
    {".chanceOfHeavierTable", "rows, left, right, weight", chance_of_heavier_table},
    {".rankSumChances", "m, n", rank_sum_chances},
    {0},
};
