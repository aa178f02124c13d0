// Hierarchical clustering: merges the two nearest clusters again and again, keeping each one's nearest later neighbour.
#include <string.h>

#include "frontend/builtin.h"
#include "frontend/deferred.h"

// In the order of hclust()'s methods.
typedef enum Linkage { WARD, WARD_SQUARED, SINGLE, COMPLETE, AVERAGE, MCQUITTY, MEDIAN, CENTROID } Linkage;

// A merged cluster lives on in the place of its first member.
typedef struct Group {
    double size; // 0 once merged away
    double gap;  // to `neighbour`
    int32_t neighbour;
    int32_t label; // minus an observation's number, or the step that made it
} Group;

typedef struct Forest {
    double *distances; // as dist() lays them out; infinite from an earlier group to one that was merged away
    Group *groups;
    int32_t count;
    Linkage linkage;
    const Kernels *kernels;
} Forest;

static double *distance_between(const Forest *forest, int64_t a, int64_t b) {
    int64_t first = smaller(a, b), second = larger(a, b);
    return forest->distances + first * forest->count - first * (first + 3) / 2 + second - 1;
}

static void find_neighbour(const Forest *forest, int32_t i) {
    const double *gaps = distance_between(forest, i, i + 1);
    int32_t count = forest->count - i - 1, place = 0;
    KernelState state;
    kernel_state_reset(&state);
    double least = forest->kernels->reduce_all(&state, REDUCE_MIN, true, tile_of_vector(gaps, count));
    while (place < count && (gaps[place] > least || forest->groups[i + 1 + place].size == 0)) place++;
    forest->groups[i].gap = least;
    forest->groups[i].neighbour = place < count ? i + 1 + place : -1;
}

// The distance from a third cluster to the union of a and b, by the formula of Lance and Williams (1967).
static double merged_distance(const Forest *forest, int32_t a, int32_t b, int32_t third) {
    double to_a = *distance_between(forest, a, third), to_b = *distance_between(forest, b, third);
    double apart = *distance_between(forest, a, b);
    double m = forest->groups[a].size, n = forest->groups[b].size, k = forest->groups[third].size;
    switch (forest->linkage) {
    case SINGLE: return to_a < to_b ? to_a : to_b;
    case COMPLETE: return to_a > to_b ? to_a : to_b;
    case AVERAGE: return (m * to_a + n * to_b) / (m + n);
    case MCQUITTY: return (to_a + to_b) / 2;
    case MEDIAN: return (to_a + to_b - apart / 2) / 2;
    case CENTROID: return (m * to_a + n * to_b - m * n * apart / (m + n)) / (m + n);
    default: return ((m + k) * to_a + (n + k) * to_b - k * apart) / (m + n + k);
    }
}

static void merge_groups(const Forest *forest, int32_t a, int32_t b) {
    Group *groups = forest->groups;
    for (int32_t k = 0; k < forest->count; k++) {
        if (groups[k].size == 0 || k == a || k == b) continue;
        double gap = *distance_between(forest, a, k) = merged_distance(forest, a, b, k);
        if (k < a && gap < groups[k].gap) groups[k].gap = gap, groups[k].neighbour = a;
        if (k < b) *distance_between(forest, k, b) = INFINITY;
    }
    *distance_between(forest, a, b) = INFINITY;
    groups[a].size += groups[b].size;
    groups[b].size = 0;
    for (int32_t k = 0; k < b; k++)
        if (groups[k].size > 0 && (groups[k].neighbour == a || groups[k].neighbour == b)) find_neighbour(forest, k);
}

// The first group is never merged away, so it always has a neighbour.
static int32_t closest_group(const Forest *forest) {
    int32_t closest = 0;
    for (int32_t i = 1; i < forest->count; i++)
        if (forest->groups[i].size > 0 && forest->groups[i].gap < forest->groups[closest].gap) closest = i;
    return closest;
}

// The observations from left to right, in a tree of merges whose sides lie `steps` apart.
static Value leaf_order(Runtime *rt, const int32_t *merge, int32_t steps) {
    Value order = vector_new(rt, T_INTEGER, steps + 1);
    int32_t *leaves = ints_mut(rt, order), *waiting = SCRATCH(rt, int32_t, steps + 1), count = 1;
    for (waiting[0] = steps; count > 0;) {
        int32_t label = waiting[--count];
        if (label < 0) {
            *leaves++ = -label;
        } else {
            waiting[count++] = merge[(int64_t)steps + label - 1];
            waiting[count++] = merge[label - 1];
        }
    }
    return order;
}

static Value agglomerate(Call *call) {
    Runtime *rt = call->rt;
    int32_t count = integer_argument(call, 1), steps = count - 1;
    int64_t pairs = length_of(call->args[0]);
    if (count < 2 || pairs != (int64_t)count * steps / 2) raise_error(rt, "invalid dissimilarities");
    Forest forest = {SCRATCH(rt, double, pairs), SCRATCH(rt, Group, count), count, (Linkage)integer_argument(call, 2),
                     engine_kernels(rt)};
    memcpy(forest.distances, reals(rt, call->args[0]), (size_t)pairs * sizeof(double));
    for (int32_t i = 0; i < count; i++) forest.groups[i] = (Group){1, .label = -(i + 1)};
    for (int32_t i = 0; i < count; i++) find_neighbour(&forest, i);

    Value merge = matrix_new(rt, T_INTEGER, steps, 2), height = vector_new(rt, T_REAL, steps);
    for (int32_t step = 0; step < steps; step++) {
        check_interrupt(rt);
        int32_t a = closest_group(&forest), b = forest.groups[a].neighbour;
        int32_t left = forest.groups[a].label, right = forest.groups[b].label;
        bool swapped = left > 0 && right < left; // observations come before clusters, and earlier clusters first
        ints_mut(rt, merge)[step] = swapped ? right : left;
        ints_mut(rt, merge)[steps + step] = swapped ? left : right;
        reals_mut(rt, height)[step] = forest.groups[a].gap;
        forest.groups[a].label = step + 1;
        merge_groups(&forest, a, b);
    }
    return LIST_OF(rt, {"merge", merge}, {"height", height}, {"order", leaf_order(rt, integers(rt, merge), steps)});
}

BUILTINS(agglomerate) = {
    {".agglomerate", "distances, size, linkage", agglomerate},
    {0},
};
