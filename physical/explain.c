// Physical plans as text, with the reason for each choice.
#include "physical/operators.h"

#include <inttypes.h>

#include "optimizer/describe.h"

const char *reason_text(Reason reason) {
    static const char *const texts[REASON_COUNT] = {
        [REASON_REQUESTED] = "its cells are asked for",
        [REASON_SUMMARY] = "it sums over all rows",
        [REASON_NEEDED_WHOLE] = "its user needs all of it at once",
        [REASON_OTHER_AXIS] = "its user runs along its other axis",
        [REASON_LARGE_PRODUCT] = "it is a product that is large on every side",
        [REASON_CHEAPER_TO_KEEP] = "it is wanted again, and storing costs less than recomputing",
    };
    return texts[reason];
}

static const char *alignment_text(const Node *node) {
    Placement left = node_input(node, 0)->placement, right = node_input(node, 1)->placement;
    if (!left.tag && !right.tag) return "zipped: both operands are in-core, and are read tile by tile together";
    if (left.tag == right.tag) return "zipped: the operands are co-partitioned, so no rows move";
    if (!left.tag || !right.tag) return "realigned: the in-core operand is cut as the DRM is";
    return "realigned: the operands are partitioned differently, so the second is cut as the first is";
}

static const char *cross_text(const Pass *pass, const Step *step, const Node *node) {
    if (pass->wide_product) return "wide: the result is too large to copy for each thread, so they share its columns";
    if (step->kind == STEP_CROSS) return alignment_text(node);
    if (step->inputs[1] != NONE) return "weighted: the scaled operand is never made, and one triangle is summed";
    return "slim: the result is small, so each worker sums one triangle of its own";
}

// NULL for the steps that only move cells.
static const char *step_text(const Pass *pass, const Step *step, const Node *node) {
    switch (step->kind) {
    case STEP_VIEW: return "read in place";
    case STEP_LOAD: return "read, and converted or transposed tile by tile";
    case STEP_WHOLE:
    case STEP_COPY:
    case STEP_PUT_PRODUCT:
    case STEP_PUT_COLUMNS:
    case STEP_PUT_ROWS:
    case STEP_STORE: return NULL;
    case STEP_CROSS:
    case STEP_GRAM: return step->row + step->col == 0 ? cross_text(pass, step, node) : NULL;
    default:
        if (!node_is_product(node)) return step_is_sink(step) ? "each worker reduces its own rows" : "fused";
        return step->kind == STEP_BINARY ? NULL : "broadcast: each tile is multiplied by the small operand";
    }
}

static void describe_line(Text *text, const Request *request, int slot, const char *how) {
    text_printf(text, "    %%%d ", slot + 1);
    describe_operator(text, request->nodes.items[slot]);
    text_printf(text, ", %s\n", how);
}

// The bytes of a pass over a DRM that travel between ranks, whatever their number.
typedef struct Traffic {
    double sums, whole, shared_out, shuffled;
} Traffic;

static void count_step(Traffic *traffic, const Request *request, const Pass *pass, const Step *step) {
    if (step->view.slot == NONE || step->kind == STEP_STORE) return;
    const Node *source = request->nodes.items[step->view.slot];
    double row_bytes = (double)step->view.cols * (double)cell_size(node_cell_type(source));
    if (step->kind == STEP_GATHER && step->view.rows >= pass->length)
        traffic->shuffled += row_bytes * (double)pass->length;
    else if (step->kind != STEP_VIEW && step->kind != STEP_LOAD)
        traffic->whole += row_bytes * (double)step->view.rows;
    else if (range_rows(step->band) < pass->length || !node_is_distributed(request->nodes.items[step->node]))
        traffic->shared_out += row_bytes * (double)step->view.rows;
}

static void describe_traffic(Text *text, const Request *request, const Plan *plan, const Pass *pass) {
    Traffic traffic = {0};
    for (int i = 0; i < pass->step_count; i++) count_step(&traffic, request, pass, &pass_steps(plan, pass)[i]);
    for (const Output *output = pass_outputs(plan, pass), *end = output + pass->output_count; output < end; output++)
        if (output->kind != OUTPUT_CELLS) traffic.sums += (double)(output->rows * output->cols) * sizeof(double);
    text_printf(text, "    on ranks: %.0f bytes of operands go to each, and %.0f bytes of sums come from each",
                traffic.whole, traffic.sums);
    if (traffic.shared_out > 0) text_printf(text, "; up to %.0f bytes of rows are shared out once", traffic.shared_out);
    if (traffic.shuffled > 0) text_printf(text, "; up to %.0f bytes of rows are shuffled", traffic.shuffled);
    text_add(text, "\n");
}

static void describe_tiles(Text *text, const Request *request, const Plan *plan, const Pass *pass) {
    text_printf(text, "%" PRId64 " %s, in tiles of %" PRId64 " and %" PRId64 " chunk%s\n", pass->length,
                pass->is_flat ? "cells" : "rows", pass->tile_rows, pass->chunks, pass->chunks == 1 ? "" : "s");
    for (const Step *step = pass_steps(plan, pass), *end = step + pass->step_count; step < end; step++) {
        const char *how = step_text(pass, step, request->nodes.items[step->node]);
        if (how) describe_line(text, request, step->node, how);
    }
    if (pass->is_on_grid && pass->chunks > 1) describe_traffic(text, request, plan, pass);
}

static void describe_outputs(Text *text, const Plan *plan, const Pass *pass) {
    for (const Output *output = pass_outputs(plan, pass), *end = output + pass->output_count; output < end; output++) {
        text_printf(text, "    -> %%%d is stored", output->slot + 1);
        if (output->reuses != NONE) text_printf(text, " over %%%d", output->reuses + 1);
        text_printf(text, ": %s\n", reason_text((Reason)output->reason));
    }
}

static const char *whole_text(const Pass *pass, const Output *output, const Node *node) {
    if (node_is(node, NODE_SPARSE_PRODUCT)) return "by the sparse matrix's entries";
    switch (pass->kind) {
    case PASS_RESHAPE: return "the same cells in a new shape";
    case PASS_INVERT: return "from the stored factors, since its own cells are needed";
    case PASS_SOLVE: return "by substitution with the stored factors, so the inverse is never made";
    case PASS_WHICH: return "the mask is counted and then listed";
    default:
        if (node_is_distributed(node_factors(node).left) || node_is_distributed(node_factors(node).right))
            return "gathered: the operands are fewer bytes than the sums that each rank would send";
        return output->symmetric ? "wide: one triangle, cut by column ranges into BLAS calls"
                                 : "cut by shape into BLAS calls";
    }
}

void describe_plan(Text *text, const Request *request, const Plan *plan) {
    if (plan->pass_count == 0) text_add(text, "  nothing to compute\n");
    for (const Pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        const Output *output = pass_outputs(plan, pass);
        text_printf(text, "  Pass %d: ", (int)(pass - plan->passes) + 1);
        if (pass->kind == PASS_TILES) {
            describe_tiles(text, request, plan, pass);
        } else {
            text_add(text, "whole operands\n");
            describe_line(text, request, output->slot, whole_text(pass, output, request->nodes.items[output->slot]));
        }
        describe_outputs(text, plan, pass);
    }
}
