// Samples of whole numbers. Each method uses the stream as R does, so the same seed gives the same sample.
#include "frontend/interpreter/quick.h"
#include "frontend/vm.h"
#include "library/numerics/random/stream.h"
#include "library/vectors/ordering/radix.h"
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

// A few of the population's indices, each with an item.
typedef struct Entry {
    int64_t key; // the index and 1, or 0 where the entry is free
    int32_t item;
} Entry;

typedef struct IndexTable {
    Entry *entries;
    int bits;
} IndexTable;

static IndexTable index_table(Runtime *rt, int64_t most) {
    int bits = 1;
    while (INT64_C(1) << bits < 2 * most) bits++;
    return (IndexTable){scratch_zeros(rt, INT64_C(1) << bits, sizeof(Entry)), bits};
}

// The entry of this index, or the free one where it would go.
static Entry *entry_for(IndexTable table, int64_t index) {
    uint64_t slot = scrambled((uint64_t)index) >> (64 - table.bits);
    while (table.entries[slot].key != 0 && table.entries[slot].key != index + 1)
        slot = (slot + 1) & ((UINT64_C(1) << table.bits) - 1);
    return &table.entries[slot];
}

// Both of these turn places in the urn into its items. The last item takes the place of each that is drawn.
static void take_from_whole_urn(const Sample *sample) {
    enum { AHEAD = 32 };
    int64_t left = (int64_t)sample->population;
    int32_t *urn = first_indices(sample->rt, left), *out = sample->small;
    for (int64_t i = 0; i < sample->size; i++) {
        if (i + AHEAD < sample->size) __builtin_prefetch(urn + out[i + AHEAD]);
        int32_t place = out[i];
        out[i] = urn[place] + 1;
        urn[place] = urn[--left];
    }
}

// Notes only the items that have moved, so the time does not depend on the population.
static void take_from_implied_urn(const Sample *sample) {
    IndexTable moved = index_table(sample->rt, sample->size);
    int32_t last = (int32_t)sample->population - 1, *out = sample->small;
    for (int64_t i = 0; i < sample->size; i++, last--) {
        int32_t place = out[i];
        Entry *drawn = entry_for(moved, place), *at_end = entry_for(moved, last);
        out[i] = (drawn->key ? drawn->item : place) + 1;
        *drawn = (Entry){place + 1, at_end->key ? at_end->item : last};
    }
}

// The places do not depend on the urn, so they are drawn first.
static void sample_from_urn(const Sample *sample) {
    enum { ITEMS_FILLED_PER_LOOKUP = 128 };
    if (!sample->small) raise_unsupported(sample->rt, "a shuffle of more than 2^31 - 1 items");
    int32_t count = (int32_t)sample->population;
    if (!sample->rounds) twister_indices(sample->twister, count, true, sample->small, sample->size);
    for (int64_t i = 0; sample->rounds && i < sample->size; i++)
        sample->small[i] = (int32_t)draw_index(sample, (double)(count - i));
    (count / ITEMS_FILLED_PER_LOOKUP > sample->size ? take_from_implied_urn : take_from_whole_urn)(sample);
}

// Draws again on a repeat.
static void sample_by_rejection(const Sample *sample) {
    IndexTable seen = index_table(sample->rt, sample->size);
    for (int64_t i = 0; i < sample->size;) {
        int64_t index = draw_index(sample, sample->population);
        Entry *entry = entry_for(seen, index);
        if (entry->key) continue;
        entry->key = index + 1;
        pick(sample, i++, index);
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
        if (child + 1 < count) child += heap[child].weight > heap[child + 1].weight;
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

// A way to draw from items that stand heaviest first. It may change them.
typedef void OrderedSampler(const Sample *sample, Weighted *items, int32_t count);

static void sample_by_inversion(const Sample *sample, Weighted *items, int32_t count) {
    for (int32_t j = 1; j < count; j++) items[j].weight += items[j - 1].weight;
    for (int64_t i = 0; i < sample->size; i++) {
        double uniform = twister_uniform(sample->twister);
        const Weighted *first = items;
        for (int32_t span = count; span > 1; span -= span / 2)
            first += (span / 2) & -(int64_t)(first[span / 2 - 1].weight < uniform);
        pick(sample, i, first->index);
    }
}

enum { REMOVED = -1 };

// The first item at which the running sum reaches the target, or else the last.
static int64_t scan_for(const Weighted *items, int32_t count, double target) {
    int64_t found = 0;
    double passed = 0;
    for (int32_t j = 0; j < count; j++) {
        if (items[j].index == REMOVED) continue;
        found = j;
        if ((passed += items[j].weight) >= target) break;
    }
    return found;
}

// Each node is the sum of those at twice its place and the next.
typedef struct SumTree {
    double *nodes;
    int64_t leaves; // a power of 2, and the place of the first
} SumTree;

static SumTree sum_tree(Runtime *rt, const Weighted *items, int32_t count) {
    int64_t leaves = 1;
    while (leaves < count) leaves *= 2;
    double *nodes = scratch_zeros(rt, 2 * leaves, sizeof *nodes);
    for (int32_t j = 0; j < count; j++) nodes[leaves + j] = items[j].weight;
    for (int64_t at = leaves - 1; at > 0; at--) nodes[at] = nodes[2 * at] + nodes[2 * at + 1];
    return (SumTree){nodes, leaves};
}

// Takes what scan_for() would find. The tree rounds its sums otherwise, so it leaves the close calls to the scan.
static int64_t take_from_tree(SumTree tree, const Weighted *items, int32_t count, double target) {
    double rest = target, doubt = fabs(target) * (count + 64.0) * 0x1p-51;
    int64_t at = 1;
    while (at < tree.leaves) {
        bool is_beyond = rest > tree.nodes[2 * at];
        rest -= is_beyond * tree.nodes[2 * at];
        at = 2 * at + is_beyond;
    }
    int64_t found = rest > doubt && rest < tree.nodes[at] - doubt ? at - tree.leaves : scan_for(items, count, target);
    tree.nodes[at = tree.leaves + found] = 0;
    while ((at /= 2) > 0) tree.nodes[at] = tree.nodes[2 * at] + tree.nodes[2 * at + 1];
    return found;
}

static void sample_and_remove(const Sample *sample, Weighted *items, int32_t count) {
    enum { FEW_DRAWS = 8 };
    SumTree tree = sample->size > FEW_DRAWS ? sum_tree(sample->rt, items, count) : (SumTree){0};
    double total = 1;
    for (int64_t i = 0; i < sample->size; i++) {
        double target = total * twister_uniform(sample->twister);
        int64_t found = tree.nodes ? take_from_tree(tree, items, count, target) : scan_for(items, count, target);
        pick(sample, i, items[found].index);
        total -= items[found].weight;
        items[found].index = REMOVED;
        check_interrupt(sample->rt);
    }
}

static bool has_drawn_tie(const Sample *sample, const uint64_t *keys, int32_t count) {
    for (int64_t i = 0; i < sample->size; i++) {
        int32_t rank = sample->small[i] - 1;
        if ((rank > 0 && keys[rank - 1] == keys[rank]) || (rank + 1 < count && keys[rank + 1] == keys[rank]))
            return true;
    }
    return false;
}

// Any sort gives the same ranks to draw, so the slow one is needed only to tell the items of a tied rank apart.
static void sample_by_rank(const Sample *sample, OrderedSampler *sampler, Weighted *items, int32_t count) {
    Runtime *rt = sample->rt;
    uint64_t *keys = SCRATCH(rt, uint64_t, count);
    int32_t *order = first_indices(rt, count);
    EACH_CELL(rt, j, count, keys[j] = ~real_key(items[j].weight + 0.0));
    radix_sort(rt, keys, order, count);
    Weighted *ranks = SCRATCH(rt, Weighted, count);
    EACH_CELL(rt, j, count, ranks[j] = (Weighted){real_of_key(~keys[j]), (int32_t)j});
    sampler(sample, ranks, count);
    if (has_drawn_tie(sample, keys, count)) {
        sort_heaviest_first(items, count);
        for (int32_t j = 0; j < count; j++) order[j] = items[j].index;
    }
    for (int64_t i = 0; i < sample->size; i++) pick(sample, i, order[sample->small[i] - 1]);
}

static void sample_in_order(const Sample *sample, OrderedSampler *sampler, Weighted *items, int32_t count) {
    enum { FEW_ITEMS = 32 };
    if (count > FEW_ITEMS) {
        sample_by_rank(sample, sampler, items, count);
        return;
    }
    sort_heaviest_first(items, count);
    sampler(sample, items, count);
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

// Returns what is wrong with the weights, or NULL.
static const char *normalize(Weighted *items, const double *weights, int32_t count, int64_t positive_needed) {
    int64_t positive = 0;
    double total = 0;
    for (int64_t j = 0; j < count; j++) {
        if (!isfinite(weights[j])) return "NA in probability vector";
        if (weights[j] < 0) return "negative probability";
        positive += weights[j] > 0;
        total += weights[j];
    }
    if (positive == 0 || positive < positive_needed) return "too few positive probabilities";
    for (int32_t j = 0; j < count; j++) items[j] = (Weighted){weights[j] / total, j};
    return NULL;
}

static void sample_weighted(const Sample *sample, Value prob, bool replace) {
    if (!sample->small || length_of(prob) != (int64_t)sample->population)
        raise_error(sample->rt, "incorrect number of probabilities");
    int32_t count = (int32_t)sample->population, likely = 0;
    Weighted *items = SCRATCH(sample->rt, Weighted, count);
    const char *fault = normalize(items, reals(sample->rt, prob), count, replace ? 0 : sample->size);
    if (fault) raise_error(sample->rt, "%s", fault);
    for (int32_t j = 0; j < count; j++) likely += count * items[j].weight > 0.1;
    if (replace && likely > ALIAS_FROM)
        sample_by_aliases(sample, items, count);
    else
        sample_in_order(sample, replace ? sample_by_inversion : sample_and_remove, items, count);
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

// One draw, or a few with replacement. The variant says whether x may be the items themselves.
static Value tiny_sample(const TinyCall *call, Room *room) {
    Value x = call->args[0], replace = call->args[2], prob = call->args[3];
    const Vector *items = call->variant && length_of(x) > 1 && is_bare(x) ? plain_numbers(x) : NULL;
    int32_t drawn[TINY_CELLS],
        count = (int32_t)(items ? smaller(items->length, INT32_MAX) : quick_place(x, INT32_MAX) + 1);
    Sample sample = {call->rt, ready_stream(call->rt),         samples_by_rounding(call->rt),
                     count,    tiny_draw_count(call->args[1]), drawn};
    if (count == 0 || count == INT32_MAX || sample.size == 0 || !sample.twister ||
        (!items && unboxed_number(x) != count))
        return UNBOUND;
    if (!same_value(replace, logical_value(true)) && !(same_value(replace, logical_value(false)) && sample.size == 1))
        return UNBOUND;
    if (is_null(prob)) {
        for (int64_t i = 0; i < sample.size; i++) pick(&sample, i, draw_index(&sample, count));
    } else {
        double space[TINY_CELLS];
        Weighted weighted[TINY_CELLS];
        const double *weights = length_of(prob) == count ? doubles_of_any(prob, space) : NULL;
        if (!weights || normalize(weighted, weights, count, 1)) return UNBOUND;
        sort_heaviest_first(weighted, count);
        sample_by_inversion(&sample, weighted, count);
    }
    for (int64_t i = 0; i < sample.size; i++) room->reals[i] = items ? plain_number_at(items, drawn[i] - 1) : drawn[i];
    return tiny_vector(room, items ? type_of(x) : T_INTEGER, sample.size);
}

static Value sample_items(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    bool is_count = length_of(x) == 1 && (type_of(x) == T_INTEGER || type_of(x) == T_REAL) &&
                    isfinite(as_real(rt, x)) && as_real(rt, x) >= 1;
    if (is_count && has_class(x)) is_count = as_logical(rt, CALL_BASE(rt, "is.numeric", x));
    Call numbers = *call;
    numbers.args =
        (Value[]){is_count ? x : CALL_BASE(rt, "length", x), call->args[1], call->args[2], call->args[3], MISSING};
    return is_count ? sample_int(&numbers) : CALL_BASE(rt, "[", x, sample_int(&numbers));
}

BUILTINS(random_sample) = {
    {"sample", "x, size = .optional, replace = FALSE, prob = NULL", sample_items, DRAWS,
     "Draws `size` of the elements of x, or of 1:x where x is one number. The default is a shuffle.",
     "set.seed(1); sample(10); sample(c(\"a\", \"b\"), 5, replace = TRUE, prob = c(1, 3))", true, tiny_sample},
    {"sample.int", "n, size = n, replace = FALSE, prob = NULL, useHash = .optional", sample_int, DRAWS,
     "Draws `size` of the numbers from 1 to n, with the weights `prob` where given.", "set.seed(1); sample.int(100, 5)",
     false, tiny_sample},
    {0},
};
