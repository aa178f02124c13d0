// Sets of a buffer's bytes.
#pragma once

#include "backends/share.h"
#include "formats/bytes.h"

// Ascending offsets, at which the set begins and ends in turn. `failed` stays once memory has run out.
typedef struct Spans {
    Bytes edges;
    bool failed;
} Spans;

static inline const int64_t *span_edges(const Spans *spans) { return (const int64_t *)spans->edges.data; }
static inline int64_t span_edge_count(const Spans *spans) { return (int64_t)(spans->edges.length / sizeof(int64_t)); }
static inline void spans_release(Spans *spans) { bytes_release(&spans->edges); }

// The range may not begin before the last one does.
void spans_add(Spans *spans, int64_t start, int64_t end);
// Where these rows of a block lie in its buffer.
Spans spans_of_rows(Pool *pool, Block block, RowRange rows);
int64_t spans_bytes(const Spans *spans);

// Bit 2 * in_a + in_b says whether the result has a byte.
typedef enum SetOperation { SET_UNION = 14, SET_INTERSECTION = 8, SET_DIFFERENCE = 4 } SetOperation;
Spans spans_combined(const Spans *a, SetOperation operation, const Spans *b);
// Replaces a by the result.
void spans_apply(Spans *a, SetOperation operation, const Spans *b);
