// The range of some integers, found on all threads.
#include "runtime/loops.h"

IntegerSpan integer_span(const Runtime *rt, const int32_t *cells, int64_t count) {
    int32_t low = INT32_MAX, high = NA_INT;
    FOLD_CELLS(rt, i, count, reduction(min
                         : low) reduction(max
                                          : high), {
                   low = cells[i] < low ? cells[i] : low;
                   high = cells[i] > high ? cells[i] : high;
               });
    return (IntegerSpan){low, high};
}
