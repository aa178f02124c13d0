// Chosen cells of a product of dense matrices.
#include "backends/sparse/sampled.h"

#include "backends/sparse/panel.h"

typedef struct PanelPair {
    const Lanes *u, *v;
    int64_t groups; // in each row
} PanelPair;

ALWAYS_INLINE void sample(PanelPair pair, int64_t groups, const int32_t *i, const int32_t *j, int64_t count,
                          double *out) {
    enum { AHEAD = 16 };
    for (int64_t k = 0; k < count; k++) {
        int64_t soon = k + AHEAD < count ? k + AHEAD : k;
        if (i[soon] > 0 && j[soon] > 0) {
            for (int64_t group = 0; group < groups; group += 2) {
                __builtin_prefetch(pair.u + (i[soon] - 1) * groups + group);
                __builtin_prefetch(pair.v + (j[soon] - 1) * groups + group);
            }
        }
        if (i[k] == NA_INT || j[k] == NA_INT) {
            out[k] = NA_REAL;
            continue;
        }
        const Lanes *u = pair.u + (i[k] - 1) * groups, *v = pair.v + (j[k] - 1) * groups;
        Lanes sums = {0};
#pragma GCC unroll 4
        for (int64_t group = 0; group < groups; group++) sums += u[group] * v[group];
        out[k] = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
}

FOR_EACH_INSTRUCTION_SET static void sample_on_this_cpu(PanelPair pair, const int32_t *i, const int32_t *j,
                                                        int64_t count, double *out) {
    switch (pair.groups) {
    case 1: sample(pair, 1, i, j, count, out); break;
    case 2: sample(pair, 2, i, j, count, out); break;
    case 3: sample(pair, 3, i, j, count, out); break;
    case 4: sample(pair, 4, i, j, count, out); break;
    default: sample(pair, pair.groups, i, j, count, out);
    }
}

bool dots_of_rows(Workspace *work, PickedRows u, PickedRows v, int64_t rank, int64_t count, double *out) {
    int64_t groups = lane_groups(rank);
    Lanes *panels = workspace_take(work, (u.height + v.height) * groups, sizeof(Lanes));
    if (!panels) return false;
    panel_pack(work, u.matrix, u.height, rank, panels);
    panel_pack(work, v.matrix, v.height, rank, panels + u.height * groups);
    PanelPair pair = {panels, panels + u.height * groups, groups};
    int chunks = chunk_count(count * groups);
    EACH_CHUNK(work, chunk, chunks, {
        if (workspace_is_interrupted(work)) continue;
        Range part = even_chunk(count, chunk, chunks);
        sample_on_this_cpu(pair, u.numbers + part.first, v.numbers + part.first, part.end - part.first,
                           out + part.first);
    });
    return workspace_was_finished(work);
}
