// Building and combining sets of bytes.
#include "backends/mpi/spans.h"

static void add_edge(Spans *spans, int64_t edge) {
    Status status;
    status.failed = false;
    spans->failed |= !bytes_add(&spans->edges, &edge, sizeof edge, &status);
}

void spans_add(Spans *spans, int64_t start, int64_t end) {
    if (start >= end || spans->failed) return;
    int64_t *edges = (int64_t *)spans->edges.data, count = span_edge_count(spans);
    if (count > 0 && edges[count - 1] >= start) {
        edges[count - 1] = larger(edges[count - 1], end);
        return;
    }
    add_edge(spans, start);
    add_edge(spans, end);
}

Spans spans_of_rows(Pool *pool, Block block, RowRange rows) {
    Spans spans = {{pool}};
    if (rows.first >= rows.end) return spans;
    block = block_slice(block, rows.first, rows.end - rows.first, 0, block.cols);
    if (block.row_major) block = block_transposed(block);
    if (block_is_packed(&block)) block = block_packed_as(block, block.rows * block.cols, 1);
    for (int64_t col = 0; col < block.cols; col++) {
        int64_t start = (char *)block_cell(&block, 0, col) - (char *)block.buffer->data;
        spans_add(&spans, start, start + block.rows * (int64_t)cell_size(block.cell));
    }
    return spans;
}

int64_t spans_bytes(const Spans *spans) {
    int64_t bytes = 0;
    for (int64_t i = 0; i + 1 < span_edge_count(spans); i += 2)
        bytes += span_edges(spans)[i + 1] - span_edges(spans)[i];
    return bytes;
}

static int64_t edge_or_end(const Spans *spans, int64_t i) {
    return i < span_edge_count(spans) ? span_edges(spans)[i] : INT64_MAX;
}

Spans spans_combined(const Spans *a, SetOperation operation, const Spans *b) {
    Spans result = {{a->edges.pool}, a->failed || b->failed};
    for (int64_t i = 0, j = 0; !result.failed && (i < span_edge_count(a) || j < span_edge_count(b));) {
        int64_t edge = smaller(edge_or_end(a, i), edge_or_end(b, j));
        i += edge_or_end(a, i) == edge;
        j += edge_or_end(b, j) == edge;
        if ((operation >> (2 * (i % 2) + j % 2) & 1) != span_edge_count(&result) % 2) add_edge(&result, edge);
    }
    return result;
}

void spans_apply(Spans *a, SetOperation operation, const Spans *b) {
    Spans result = spans_combined(a, operation, b);
    spans_release(a);
    *a = result;
}
