// Counts the passes, and for --stats reports their time by source line, and each large result that was not fused away.
#include "frontend/engine/engine.h"

#include <inttypes.h>
#include <stdio.h>

#include "optimizer/describe.h"

enum { ENTRY_LIMIT = 256, LINES_SHOWN = 8 };

// The passes, or the stored results, that one label describes.
typedef struct Entry {
    char label[200];
    int64_t count;
    double seconds, bytes;
} Entry;

typedef struct Table {
    int count;
    Entry entries[ENTRY_LIMIT + 1]; // the last takes whatever finds no room
} Table;

typedef struct Report {
    Table passes, unfused;
} Report;

static void print_report(Runtime *rt, void *state) {
    const Report *report = state;
    output_printf(rt, STREAM_ERROR, "%8s %10s %9s  %s\n", "passes", "seconds", "GB/s", "what");
    for (const Entry *entry = report->passes.entries; entry < report->passes.entries + report->passes.count; entry++)
        output_printf(rt, STREAM_ERROR, "%8" PRId64 " %10.6f %9.1f  %s\n", entry->count, entry->seconds,
                      entry->bytes / 1e9 / fmax(entry->seconds, 1e-9), entry->label);
    if (report->unfused.count > 0) output_printf(rt, STREAM_ERROR, "%8s %10s  %s\n", "unfused", "MB", "what, and why");
    for (const Entry *entry = report->unfused.entries; entry < report->unfused.entries + report->unfused.count; entry++)
        output_printf(rt, STREAM_ERROR, "%8" PRId64 " %10.1f  %s\n", entry->count, entry->bytes / 1e6, entry->label);
}

static const Module REPORT = {sizeof(Report), NULL, print_report};

static void add_entry(Table *table, const char *label, double seconds, double bytes) {
    Entry *entry = table->entries;
    while (entry < table->entries + table->count && entry < table->entries + ENTRY_LIMIT &&
           strncmp(entry->label, label, sizeof entry->label - 1) != 0)
        entry++;
    if (entry == table->entries + table->count)
        snprintf(entry->label, sizeof entry->label, "%s", table->count++ < ENTRY_LIMIT ? label : "others");
    entry->count++;
    entry->seconds += seconds;
    entry->bytes += bytes;
}

// The least line after `line` that built a node which the pass computes, or 0.
static int32_t next_line(const Request *request, const Plan *plan, const Pass *pass, int32_t line) {
    int32_t next = 0;
    for (int i = 0; i <= pass->step_count; i++) {
        int slot = i < pass->step_count ? pass_steps(plan, pass)[i].node : pass_outputs(plan, pass)->slot;
        const Node *node = request->nodes.items[slot];
        if (node_arity(node) > 0 && node->line > line && (next == 0 || node->line < next)) next = node->line;
    }
    return next;
}

static const char *pass_label(const Request *request, const Plan *plan, const Pass *pass) {
    Text label = text_new(request->graph->rt);
    int32_t line = 0;
    text_add(&label, "line");
    for (int shown = 0; shown < LINES_SHOWN && (line = next_line(request, plan, pass, line)) > 0; shown++)
        text_printf(&label, "%s %d", shown ? "," : "", line);
    for (int i = 0; i < pass->output_count; i++) {
        text_add(&label, i ? ", " : ": ");
        describe_operator(&label, request->nodes.items[pass_outputs(plan, pass)[i].slot]);
    }
    return label.chars;
}

static void report_unfused(Report *report, const Request *request, const Output *output) {
    const Node *node = request->nodes.items[output->slot];
    if (node_cells(node) < LARGE_CELLS || output->reason == REASON_SUMMARY) return;
    Text label = text_new(request->graph->rt);
    text_printf(&label, "line %d: ", node->line);
    describe_operator(&label, node);
    text_printf(&label, ", %" PRId64 " x %" PRId64 ", was stored: %s", output->rows, output->cols,
                reason_text((Reason)output->reason));
    add_entry(&report->unfused, label.chars, 0, node_bytes(node));
}

static double bytes_read_by(const Request *request, const Plan *plan, const Pass *pass) {
    double bytes = 0;
    for (const Step *step = pass_steps(plan, pass), *end = step + pass->step_count; step < end; step++)
        if (step->kind == STEP_VIEW || step->kind == STEP_LOAD)
            bytes += (double)(step->view.rows * step->view.cols) *
                     (double)cell_size(node_cell_type(request->nodes.items[step->view.slot]));
    for (int i = 0; i < 2; i++) bytes += (double)(pass->operands[i].rows * pass->operands[i].cols) * sizeof(double);
    return bytes;
}

void count_pass(EngineCounters *counters, double bytes_read, double bytes_stored, double seconds) {
    counters->passes++;
    counters->bytes_read += bytes_read;
    counters->bytes_stored += bytes_stored;
    counters->seconds += seconds;
}

void record_pass(const Request *request, const Plan *plan, const Pass *pass, double seconds) {
    if (!pass->is_scan) return;
    Runtime *rt = request->graph->rt;
    const Output *outputs = pass_outputs(plan, pass);
    double read = bytes_read_by(request, plan, pass), stored = 0;
    for (int i = 0; i < pass->output_count; i++) stored += node_bytes(request->nodes.items[outputs[i].slot]);
    count_pass(&rt->engine->counters, read, stored, seconds);
    if (!rt->options.stats) return;
    Report *report = module_state(rt, &REPORT);
    add_entry(&report->passes, pass_label(request, plan, pass), seconds, read + stored);
    for (int i = 0; i < pass->output_count; i++) report_unfused(report, request, &outputs[i]);
}
