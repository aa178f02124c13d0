// Finds the operands that lie by rows of the pass, as a wide matrix does, and need not be transposed tile by tile: each
// step that reads them has a twin that works across the other way. See backends/turned.c.
#include "physical/draft.h"

enum { FEWEST_TURNED_COLUMNS = 16, MOST_TURNED_COLUMNS = 4096 };

static bool has_twin(const Draft *draft, const Step *step, int k) {
    if (step->kind == STEP_PUT_COLUMNS || step->kind == STEP_PUT_ROWS) return true;
    if (k != step_main_input(step) || step->inputs[0] == step->inputs[1]) return false;
    switch (step->kind) {
    case STEP_ROW_REDUCE: return true;
    case STEP_MULTIPLY:
    case STEP_PUT_PRODUCT: return step->width <= WIDE;
    case STEP_COL_REDUCE: return !draft->outputs.items[step->output].gives_places && !is_short_sum(&draft->pass, step);
    case STEP_CROSS: return k == 0 ? step->count <= WIDE : draft->outputs.items[step->output].rows == 1;
    default: return false;
    }
}

static bool is_worth_turning(const Step *step) {
    return step->width >= FEWEST_TURNED_COLUMNS && step->width <= MOST_TURNED_COLUMNS;
}

// A binding that is only stored, and transposed, is put together where it is stored.
static void turn_binding(Step *steps, const Step *store, const int *readers) {
    Step *maker = &steps[store->inputs[0]];
    if (!store->view.transposed || !step_fills_binding(maker) || readers[store->inputs[0]] > 1) return;
    while (step_fills_binding(maker)) maker = &steps[maker->inputs[0]];
    maker->is_turned = is_worth_turning(maker);
}

void turn_operands(Draft *draft) {
    Step *steps = draft->steps.items, *end = steps + draft->steps.count;
    if (draft->pass.is_flat || draft->pass.wide_product) return;
    int *readers = scratch_zeros(draft->request->graph->rt, draft->steps.count, sizeof *readers);
    for (Step *step = steps; step < end; step++) {
        step->is_turned = step->kind == STEP_LOAD && is_worth_turning(step) &&
                          node_type(draft->items[step->view.slot].node) == T_REAL;
        for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++) {
            readers[step->inputs[k]]++;
            if (!has_twin(draft, step, k)) steps[step->inputs[k]].is_turned = false;
        }
    }
    for (Step *step = steps; step < end; step++) {
        if (step->kind == STEP_LOAD && step->is_turned) step->kind = STEP_VIEW;
        if (step->kind == STEP_STORE) turn_binding(steps, step, readers);
        bool multiplies = step->kind == STEP_MULTIPLY || step->kind == STEP_PUT_PRODUCT;
        if (multiplies && step_reads_turned(steps, step))
            steps[step->inputs[step_main_input(step) + 1]].is_turned = true;
    }
}
