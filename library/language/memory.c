// What a script can learn of its memory.
#include "frontend/builtin.h"
#include "frontend/deferred.h"
#include "frontend/vm.h"
#include "optimizer/memo.h"
#include "runtime/heap/census.h"
#include "runtime/heap/heap.h"
#include "runtime/sparse/sparse.h"

static Value collect(Call *call) {
    heap_collect(call->rt);
    pool_trim(call->rt->pool);
    return NIL;
}

// For a benchmark that repeats an operation on operands that have not changed.
static Value forget_results(Call *call) {
    memo_clear(deferred_graph(call->rt));
    return NIL;
}

static Value statistics(Call *call) {
    Runtime *rt = call->rt;
    Census census = heap_census(rt);
    PoolUsage payloads = pool_usage(rt->pool);
    const CollectionTally *minors = &rt->heap->minors, *majors = &rt->heap->majors;
    return LIST_OF(
        rt, {"minor_count", real_value((double)minors->count)}, {"minor_max_ms", real_value(minors->longest_pause_ms)},
        {"major_count", real_value((double)majors->count)}, {"major_max_ms", real_value(majors->longest_pause_ms)},
        {"total_ms", real_value(minors->total_ms + majors->total_ms)},
        {"live_objects", real_value((double)census.objects)},
        {"live_bytes", real_value((double)(census.cell_bytes + payloads.live))},
        {"payload_bytes", real_value((double)payloads.live)}, {"peak_payload_bytes", real_value((double)payloads.peak)},
        {"overhead", real_value(census_overhead(&census))});
}

// What it would take if nothing were shared or deferred.
static double size_of(Runtime *rt, Value v) {
    if (!is_object(v)) return is_null(v) ? 0 : sizeof(Value);
    check_stack(rt);
    double bytes = (double)page_of(as_object(v))->cell_bytes + size_of(rt, as_object(v)->attributes);
    if (is_sparse(v)) return bytes + as_real(rt, CALL_BASE(rt, "nnzero", v)) * (sizeof(double) + sizeof(int32_t));
    if (!is_boxed_vector(v)) return is_symbol(v) ? 0 : bytes;
    if (as_vector(v)->data != as_vector(v) + 1) bytes += (double)length_of(v) * (double)type_cell_size(type_of(v));
    for (int64_t i = 0; i < length_of(v) && type_of(v) >= T_STRING; i++) {
        if (is_string(v) && string_at(v, i)) bytes += (double)strlen(string_at(v, i)) + 1;
        if (!is_string(v) && is_object(list_at(v, i))) bytes += size_of(rt, list_at(v, i));
    }
    return bytes;
}

static Value object_size(Call *call) {
    Value size = shallow_copy(call->rt, real_value(size_of(call->rt, call->args[0])));
    set_class(call->rt, size, "object_size");
    return size;
}

BUILTINS(memory) = {
    {".collect", "", collect},
    {".forgetResults", "", forget_results},
    {"gcStats", "", statistics, 0, "Gives the collector's counters since start, and the sizes of the heap.",
     "# not in R\nnames(gcStats())"},
    {"object.size", "x", object_size, 0, "Gives the bytes that a value takes once it is stored.",
     "format(object.size(runif(1e6)), units = \"MB\")"},
    {0},
};
