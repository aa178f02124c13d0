// The range of some integers, found on all threads.
#include "runtime/loops.h"

FOR_EACH_INSTRUCTION_SET static IntegerSpan span_of(const int32_t *cells, int64_t count) {
    int32_t low = INT32_MAX, high = NA_INT;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int64_t i = 0; i < count; i++) {
        low = cells[i] < low ? cells[i] : low;
        high = cells[i] > high ? cells[i] : high;
    }
    return (IntegerSpan){low, high};
}

IntegerSpan integer_span(const Runtime *rt, const int32_t *cells, int64_t count) {
    IntegerSpan spans[MOST_PARTS], all = {INT32_MAX, NA_INT};
    int parts = part_count(rt, count);
    EACH_RANGE(rt, range, count, parts, spans[range.part] = span_of(cells + range.start, range.count));
    for (int part = 0; part < parts; part++)
        all = (IntegerSpan){smaller(all.low, spans[part].low), larger(all.high, spans[part].high)};
    return all;
}
