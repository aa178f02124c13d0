// Samples of whole numbers. Each method uses the stream as R does, so the same seed gives the same sample.
#include "library/numerics/random/stream.h"
#include "runtime/loops.h"

// With more likely items than this, sampling with replacement uses Walker's alias table.
enum { ALIAS_FROM = 200 };

typedef struct Sample {
    Runtime *rt;
    Twister *twister;
    bool rounds;
    double population;
    int64_t size;
    int32_t *small; // the result, where the population fits an integer
    double *large;  // else
} Sample;

static void pick(const Sample *sample, int64_t i, int64_t index) {
    if (sample->small)
        sample->small[i] = (int32_t)index + 1;
    else
        sample->large[i] = (double)index + 1;
}

static int64_t draw_index(const Sample *sample, double bound) {
    if (!sample->rounds) return twister_index(sample->twister, bound);
    double uniform = twister_uniform(sample->twister);
    if (bound > INT32_MAX) uniform = (floor(uniform * 0x1p25) + twister_uniform(sample->twister)) / 0x1p25;
    return (int64_t)(bound * uniform);
}

static int32_t *first_indices(Runtime *rt, int64_t count) {
    int32_t *indices = SCRATCH(rt, int32_t, count);
    EACH_CELL(rt, i, count, indices[i] = (int32_t)i);
    return indices;
}

// ---- Equal weights

static bool draws_in_bulk(const Sample *sample) {
    return sample->size > 1 && sample->small && !sample->rounds && sample->population == floor(sample->population);
}

static void sample_independently(const Sample *sample) {
    if (!draws_in_bulk(sample)) {
        for (int64_t i = 0; i < sample->size; i++) pick(sample, i, draw_index(sample, sample->population));
        return;
    }
    int32_t *out = sample->small;
    twister_indices(sample->twister, (int32_t)sample->population, false, out, sample->size);
    EACH_CELL(sample->rt, i, sample->size, out[i]++);
}

// The places do not depend on the urn, so they are drawn first, and the random reads can then be fetched ahead.
static void sample_from_urn(const Sample *sample) {
    enum { AHEAD = 32 };
    if (!sample->small) raise_unsupported(sample->rt, "a shuffle of more than 2^31 - 1 items");
    int64_t left = (int64_t)sample->population;
    int32_t *urn = first_indices(sample->rt, left), *out = sample->small;
    if (!sample->rounds) twister_indices(sample->twister, (int32_t)left, true, out, sample->size);
    for (int64_t i = 0; sample->rounds && i < sample->size; i++)
        out[i] = (int32_t)draw_index(sample, (double)(left - i));
    for (int64_t i = 0; i < sample->size; i++) {
        if (i + AHEAD < sample->size) __builtin_prefetch(urn + out[i + AHEAD]);
        int32_t place = out[i];
        out[i] = urn[place] + 1;
        urn[place] = urn[--left];
    }
}

// Draws again on a repeat, so it needs memory only for the sample.
static void sample_by_rejection(const Sample *sample) {
    int bits = 1;
    while (INT64_C(1) << bits < 2 * sample->size) bits++;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    int64_t *seen = scratch_zeros(sample->rt, (int64_t)mask + 1, sizeof *seen);
    for (int64_t i = 0; i < sample->size;) {
        int64_t item = draw_index(sample, sample->population) + 1;
        uint64_t slot = scrambled((uint64_t)item) >> (64 - bits);
        while (seen[slot] != 0 && seen[slot] != item) slot = (slot + 1) & mask;
        if (seen[slot] == item) continue;
        seen[slot] = item;
        pick(sample, i++, item - 1);
    }
}

// ---- Unequal weights

typedef struct Weighted {
    double weight;
    int32_t index;
} Weighted;

// Sinks `item` from `hole` in a heap of `count` items whose lightest is on top.
static void sink(Weighted *heap, int64_t count, int64_t hole, Weighted item) {
    for (int64_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < count && heap[child].weight > heap[child + 1].weight) child++;
        if (item.weight <= heap[child].weight) break;
        heap[hole] = heap[child];
    }
    heap[hole] = item;
}

// It must be heapsort, since the order that it leaves among equal weights shows in the sample.
static void sort_heaviest_first(Weighted *items, int64_t count) {
    for (int64_t i = count / 2 - 1; i >= 0; i--) sink(items, count, i, items[i]);
    for (int64_t last = count - 1; last > 0; last--) {
        Weighted item = items[last];
        items[last] = items[0];
        sink(items, last, 0, item);
    }
}

static void sample_by_inversion(const Sample *sample, Weighted *items, int32_t count) {
    sort_heaviest_first(items, count);
    for (int32_t j = 1; j < count; j++) items[j].weight += items[j - 1].weight;
    for (int64_t i = 0; i < sample->size; i++) {
        double uniform = twister_uniform(sample->twister);
        const Weighted *first = items;
        for (int32_t span = count; span > 1; span -= span / 2)
            first += (span / 2) & -(int64_t)(first[span / 2 - 1].weight < uniform);
        pick(sample, i, first->index);
    }
}

static void sample_and_remove(const Sample *sample, Weighted *items, int32_t count) {
    sort_heaviest_first(items, count);
    double total = 1;
    for (int64_t i = 0; i < sample->size; i++, count--) {
        double target = total * twister_uniform(sample->twister), passed = items[0].weight;
        int32_t j = 0;
        while (j < count - 1 && passed < target) passed += items[++j].weight;
        pick(sample, i, items[j].index);
        total -= items[j].weight;
        for (; j > 0; j--) items[j] = items[j - 1];
        items++;
        if (count > 4096) check_interrupt(sample->rt);
    }
}

// Walker's table (1977), built as in Ripley's Stochastic Simulation (1987): each item becomes a cell that keeps
// `weight` of its chance and gives the rest to `index`. Light cells queue from the front and heavy ones from the back.
static void build_aliases(Runtime *rt, Weighted *cells, int32_t count) {
    int32_t *queue = SCRATCH(rt, int32_t, count), light_end = 0, heavy = count;
    for (int32_t j = 0; j < count; j++) {
        cells[j].weight *= count;
        queue[cells[j].weight < 1 ? light_end++ : --heavy] = j;
    }
    for (int32_t next = 0; light_end > 0 && next < count - 1 && heavy < count; next++) {
        Weighted *light = &cells[queue[next]], *donor = &cells[queue[heavy]];
        light->index = queue[heavy];
        donor->weight += light->weight - 1;
        if (donor->weight < 1) heavy++;
    }
}

static void sample_by_aliases(const Sample *sample, Weighted *cells, int32_t count) {
    build_aliases(sample->rt, cells, count);
    for (int64_t i = 0; i < sample->size; i++) {
        double place = sample->rounds ? count * twister_uniform(sample->twister) : (double)draw_index(sample, count);
        int64_t cell = (int64_t)place;
        double share = sample->rounds ? place - (double)cell : twister_uniform(sample->twister);
        pick(sample, i, share < cells[cell].weight ? cell : cells[cell].index);
    }
}

static Weighted *normalized_weights(Runtime *rt, Value prob, int64_t positive_needed) {
    const double *weights = reals(rt, prob);
    int64_t count = length_of(prob), positive = 0;
    double total = 0;
    for (int64_t j = 0; j < count; j++) {
        if (!isfinite(weights[j])) raise_error(rt, "NA in probability vector");
        if (weights[j] < 0) raise_error(rt, "negative probability");
        positive += weights[j] > 0;
        total += weights[j];
    }
    if (positive == 0 || positive < positive_needed) raise_error(rt, "too few positive probabilities");
    Weighted *items = SCRATCH(rt, Weighted, count);
    for (int32_t j = 0; j < count; j++) items[j] = (Weighted){weights[j] / total, j};
    return items;
}

static void sample_weighted(const Sample *sample, Value prob, bool replace) {
    if (!sample->small || length_of(prob) != (int64_t)sample->population)
        raise_error(sample->rt, "incorrect number of probabilities");
    int32_t count = (int32_t)sample->population, likely = 0;
    Weighted *items = normalized_weights(sample->rt, prob, replace ? 0 : sample->size);
    for (int32_t j = 0; j < count; j++) likely += count * items[j].weight > 0.1;
    if (!replace)
        sample_and_remove(sample, items, count);
    else if (likely > ALIAS_FROM)
        sample_by_aliases(sample, items, count);
    else
        sample_by_inversion(sample, items, count);
}

static bool samples_by_rejection(const Call *call, const Sample *sample) {
    bool sparse = (double)sample->size <= sample->population / 2;
    if (is_missing(call->args[4])) return sample->population > 1e7 && sparse;
    if (!flag_argument(call, 4)) return false;
    if (!sparse) raise_error(call->rt, "This algorithm is for size <= n/2");
    return true;
}

static Value sample_int(Call *call) {
    Runtime *rt = call->rt;
    Sample sample = {rt, .population = length_of(call->args[0]) == 1 ? as_real(rt, call->args[0]) : NAN};
    if (!(sample.population >= 0 && sample.population <= 4.5e15)) raise_error(rt, "invalid first argument");
    sample.size = is_missing(call->args[1]) ? (int64_t)sample.population : count_argument(call, 1);
    bool replace = flag_argument(call, 2);
    if (sample.size > 0 && sample.population == 0) raise_error(rt, "invalid first argument");
    if (!replace && (double)sample.size > sample.population)
        raise_error(rt, "cannot take a sample larger than the population when 'replace = FALSE'");
    Value prob = is_null(call->args[3]) ? NIL : coerce(rt, call->args[3], T_REAL);

    Value result = vector_new(rt, sample.population <= INT32_MAX ? T_INTEGER : T_REAL, sample.size);
    if (sample.population <= INT32_MAX)
        sample.small = ints_mut(rt, result);
    else
        sample.large = reals_mut(rt, result);
    if (sample.size == 0 && is_null(prob)) return result;
    sample.twister = random_stream(rt);
    sample.rounds = samples_by_rounding(rt);
    if (!is_null(prob))
        sample_weighted(&sample, prob, replace);
    else if (replace || sample.size < 2)
        sample_independently(&sample);
    else if (samples_by_rejection(call, &sample))
        sample_by_rejection(&sample);
    else
        sample_from_urn(&sample);
    return unbox_if_scalar(result);
}

BUILTINS(random_sample) = {
    {"sample.int", "n, size = n, replace = FALSE, prob = NULL, useHash = .optional", sample_int, 0,
     "Draws `size` of the numbers from 1 to n, with the weights `prob` where given.",
     "set.seed(1); sample.int(100, 5)"},
    {0},
};
