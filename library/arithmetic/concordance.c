// Kendall's count of concordant less discordant pairs, in n log n steps.
#include "frontend/builtin.h"

// Fenwick's tree (1994) over the ranks from 1 to n.
static int64_t count_up_to(const int32_t *tree, int64_t rank) {
    int64_t count = 0;
    for (; rank > 0; rank &= rank - 1) count += tree[rank];
    return count;
}

static void add_rank(int32_t *tree, int64_t n, int64_t rank) {
    for (; rank <= n; rank += rank & -rank) tree[rank]++;
}

// Both are ranks, and those of x rise. Each point is set against all that have a smaller x.
static Value concordance(Call *call) {
    Runtime *rt = call->rt;
    int64_t n = length_of(call->args[0]), total = 0;
    if (length_of(call->args[1]) != n || n > INT32_MAX) raise_invalid_argument(call, 1);
    const int32_t *x = integers(rt, call->args[0]), *y = integers(rt, call->args[1]);
    int32_t *tree = scratch_zeros(rt, n + 1, sizeof *tree);
    for (int64_t i = 0, added = 0; i < n; i++) {
        if (y[i] < 1 || y[i] > n) raise_invalid_argument(call, 1);
        while (x[added] < x[i]) add_rank(tree, n, y[added++]);
        total += count_up_to(tree, y[i] - 1) - (added - count_up_to(tree, y[i]));
    }
    return real_value((double)total);
}

BUILTINS(concordance) = {
    {".concordance", "x, y", concordance},
    {0},
};
