// Questions that every rank answers with one number.
#include "backends/mpi/orders.h"

#include <stdlib.h>

#include "optimizer/properties.h"

static bool answer(Visit *visit, double number, Status *status) {
    return bytes_add(visit->reply, &number, sizeof number, status);
}

// The sum of the answers, or else the largest. INFINITY where a rank could give none.
static double survey(Cluster *cluster, Errand errand, bool adds) {
    errand.replies = ledger_array(cluster, cluster->ranks.count, sizeof(Bytes));
    for (int rank = 0; rank < cluster->ranks.count; rank++) errand.replies[rank].pool = cluster->ledger;
    bool done = cluster_run_errand(cluster, &errand, &(Status){0});
    double result = done ? 0 : INFINITY;
    for (Bytes *reply = errand.replies; reply < errand.replies + cluster->ranks.count; reply++) {
        if (done) result = adds ? result + *(double *)reply->data : fmax(result, *(double *)reply->data);
        bytes_release(reply);
    }
    free(errand.replies);
    return result;
}

static bool own_bytes_sent(Visit *visit, Status *status) {
    return answer(visit, transport_bytes_sent(visit->cluster->transport), status);
}

double cluster_bytes_sent(Cluster *cluster) { return survey(cluster, (Errand){own_bytes_sent}, true); }

static bool own_bound(Visit *visit, Status *status) {
    RowRange rows = visit->rows[0];
    Block own = block_slice(visit->blocks[0], rows.first, rows.end - rows.first, 0, visit->blocks[0].cols);
    return answer(visit, own.rows > 0 ? block_bound(own, visit->machine->threads) : 0, status);
}

static int64_t bytes_made_in(Cluster *cluster, Block block, int rank) {
    Spans rows = spans_of_rows(cluster->ledger, block, rank_rows(block.rows, cluster->ranks.count, rank));
    spans_apply(&rows, SET_INTERSECTION, &mirror_at(cluster, find_mirror(cluster, block.buffer))->holdings[rank].made);
    int64_t bytes = spans_bytes(&rows);
    spans_release(&rows);
    return bytes;
}

// The block may be the transpose of a DRM, so it is taken along the axis on which rank 0 made more of its share.
double cluster_bound(Cluster *cluster, Block block) {
    Block turned = block_transposed(block);
    ErrandBlock read = {bytes_made_in(cluster, turned, 0) > bytes_made_in(cluster, block, 0) ? turned : block};
    return survey(cluster, (Errand){own_bound, .blocks = &read, 1}, false);
}
