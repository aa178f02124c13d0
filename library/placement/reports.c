// The reports of the optimizer and the engine: plans and counters.
#include "frontend/builtin.h"
#include "frontend/engine/engine.h"
#include "frontend/engine/errand.h"
#include "frontend/vm.h"
#include "runtime/buffers/away.h"

static Value explain(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    Text text = text_new(rt);
    if (is_object(x) && is_number(x) && as_vector(x)->node)
        explain_node(&text, as_vector(x)->node);
    else
        text_add(&text, "Nothing is pending: this value was computed at once.\n");
    if (is_null(call->args[1]))
        output_write(rt, STREAM_OUTPUT, text.chars, text.length);
    else
        CALL_BASE(rt, ".drawPlan", text_value(&text), string_value(rt, string_argument(call, 1)));
    return x;
}

static Value run_stats(Call *call) {
    const Engine *engine = call->rt->engine;
    const EngineCounters *counters = &engine->counters;
    double spilled_elsewhere = engine->cluster ? cluster_bytes_spilled(engine->cluster) : 0;
    return LIST_OF(
        call->rt, {"passes", count_value(counters->passes)}, {"seconds", real_value(counters->seconds)},
        {"bytes_read", real_value(counters->bytes_read)}, {"bytes_stored", real_value(counters->bytes_stored)},
        {"bytes_spilled", real_value(pool_bytes_spilled(call->rt->pool) + spilled_elsewhere)},
        {"bytes_sent", real_value(engine->cluster ? cluster_bytes_sent(engine->cluster) : 0)},
        {"ranks", integer_value(rank_count(call->rt))},
        {"peak_bytes", real_value((double)pool_usage(call->rt->pool).peak)},
        {"rules_fired", count_value(counters->rules_fired)}, {"plans_made", count_value(engine->plans.misses)},
        {"plans_reused", count_value(engine->plans.hits)});
}

BUILTINS(reports) = {
    {"explain", "x, file = NULL", explain, GENERIC | INVISIBLE,
     "Prints how x would be computed: the logical plan, the rules that fire, and the physical plan with its reasons. "
     "With `file`, which ends in .dot, .svg, .png or .pdf, it draws them with Graphviz instead.",
     "# not in R\nX <- drm(diag(3)); explain(t(X) %*% X)"},
    {"runStats", "", run_stats, 0,
     "Counters since the start, as a named list: passes (scans of large data), their seconds, bytes_read and "
     "bytes_stored, bytes_spilled, bytes_sent, ranks, peak_bytes, rules_fired, plans_made and plans_reused.",
     "# not in R\nrunStats()$passes"},
    {0},
};
