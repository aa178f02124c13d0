// Groups the element-wise steps of a pass, and the reductions and stores of their results, into formulas: see
// backends/kernels/formula.h. A formula goes column by column, so its members have one width.
#include "physical/draft.h"

enum {
    FEWEST_FORMULA_ROWS = 96,
    FORMULA_PRODUCT_COLUMNS = 3, // beyond which the product's own kernel is quicker
    SLOT_SEARCH = 64,
};

// Costlier operators gain nothing from a formula, and their kernels want longer runs.
static bool is_formula_operator(const Step *step) {
    switch (step->kind) {
    case STEP_LOAD: return step->formula_width > 0; // see loads_runs_of_integers()
    case STEP_COPY:
    case STEP_UNARY:
    case STEP_SELECT: return true;
    case STEP_BINARY:
        return step->variant <= BINARY_DIVIDE || (step->variant >= BINARY_EQUAL && step->variant <= BINARY_MAX_PRESENT);
    default: return false;
    }
}

static bool loads_runs_of_integers(const Draft *draft, const Step *step) {
    if (step->kind != STEP_LOAD) return false;
    const Node *source = draft->items[step->view.slot].node;
    bool row_major = node_is_stored(source) && source->block.row_major;
    return node_cell_type(source) == CELL_INT && (row_major == step->view.transposed || draft->pass.is_flat);
}

// Whether the step could take its main input from a formula, strip by strip.
static bool can_end_formula(const Draft *draft, const Step *step) {
    switch (step->kind) {
    case STEP_STORE: return !step->view.transposed || step->view.cols == 1 || draft->pass.is_flat;
    case STEP_ROW_REDUCE: return step->variant == REDUCE_SUM && !(step->options & SKIP_MISSING);
    case STEP_REDUCE:
    case STEP_COL_REDUCE:
        if (draft->outputs.items[step->output].gives_places) return false;
        if (step->variant == REDUCE_SUM) return !is_short_sum(&draft->pass, step);
        return step->variant != REDUCE_MEAN && step->variant != REDUCE_PROD;
    case STEP_MULTIPLY:
    case STEP_PUT_PRODUCT: return step->width <= FORMULA_PRODUCT_COLUMNS;
    case STEP_CROSS: return !draft->pass.wide_product && (step->width == 1 || step->count == 1);
    default: return false;
    }
}

static bool same_stretch(const Step *a, const Step *b) { return a->stage == b->stage && a->span == b->span; }

// The first phase in which the step can run, in a formula of this width or with 0 in none.
static int32_t earliest_phase(const Step *steps, const Step *step, int64_t width) {
    int32_t phase = 0;
    for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++) {
        const Step *input = &steps[step->inputs[k]];
        if (!same_stretch(step, input)) continue;
        bool must_end = input->formula_width > 0 && (input->formula_width != width || !is_formula_operator(input));
        if (input->phase + must_end > phase) phase = input->phase + must_end;
    }
    return phase;
}

// Moves an operator that only later formulas use to the first of them, so that its result need not be stored.
static void postpone_operators(Draft *draft) {
    Step *steps = draft->steps.items;
    int32_t *latest = SCRATCH(draft->request->graph->rt, int32_t, draft->steps.count);
    for (int i = 0; i < draft->steps.count; i++) latest[i] = INT32_MAX;
    for (int i = draft->steps.count - 1; i >= 0; i--) {
        Step *step = &steps[i];
        if (is_formula_operator(step) && step->kind != STEP_SELECT && latest[i] != INT32_MAX) step->phase = latest[i];
        for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++) {
            int input = step->inputs[k];
            bool may_join = same_stretch(step, &steps[input]) && step->formula_width == steps[input].formula_width;
            int32_t limit = may_join ? step->phase : steps[input].phase;
            if (limit < latest[input]) latest[input] = limit;
        }
    }
}

void assign_phases(Draft *draft) {
    if (draft->pass.length < FEWEST_FORMULA_ROWS) return;
    Step *steps = draft->steps.items;
    for (Step *step = steps; step < steps + draft->steps.count; step++) {
        if (is_formula_operator(step) || loads_runs_of_integers(draft, step)) {
            step->formula_width = step->width;
        } else if (can_end_formula(draft, step)) {
            const Step *main = &steps[step->inputs[step_main_input(step)]];
            if (is_formula_operator(main) && same_stretch(step, main) &&
                earliest_phase(steps, step, main->width) == main->phase)
                step->formula_width = main->width;
        }
        step->phase = earliest_phase(steps, step, step->formula_width);
    }
    postpone_operators(draft);
}

// ---- Where values are kept

// Whether the user finds its k-th input in the accumulator, which the operator `last` has left there.
static bool finds_in_accumulator(const Step *user, int k, int last) {
    int taken = step_accumulated_input(user, last);
    return user->inputs[k] == last && (k == taken || (step_is_square(user) && k == 1));
}

// For each member: the last step that reads it from a slot, or NONE. Marks those that steps elsewhere read.
static int *find_slot_uses(Draft *draft) {
    Step *steps = draft->steps.items;
    int *last = SCRATCH(draft->request->graph->rt, int, draft->steps.count), accumulated = NONE;
    for (int i = 0; i < draft->steps.count; i++) {
        last[i] = NONE;
        steps[i].stays_in_formula = steps[i].formula_width > 0 && is_formula_operator(&steps[i]);
        for (int k = 0; k < STEP_INPUT_LIMIT && steps[i].inputs[k] != NONE; k++) {
            int input = steps[i].inputs[k];
            if (!same_formula(&steps[i], &steps[input]))
                steps[input].stays_in_formula = false;
            else if (!finds_in_accumulator(&steps[i], k, accumulated))
                last[input] = i;
        }
        accumulated = step_leaves_accumulated(steps, i);
    }
    return last;
}

void assign_slots(Draft *draft) {
    Step *steps = draft->steps.items;
    int count = draft->steps.count;
    // A function or a conversion on its own is quicker over the whole tile.
    for (int i = 0; i < count; i++)
        if ((steps[i].kind == STEP_UNARY || steps[i].kind == STEP_LOAD) &&
            !(i > 0 && same_formula(&steps[i - 1], &steps[i])) &&
            !(i + 1 < count && same_formula(&steps[i], &steps[i + 1])))
            steps[i].formula_width = 0;
    const int *last = find_slot_uses(draft);
    int *taken_until = SCRATCH(draft->request->graph->rt, int, count);
    for (int i = 0; i < count; i++) {
        bool folds = steps[i].formula_width > 0 && step_is_sink(&steps[i]) && steps[i].kind != STEP_STORE;
        if (!folds && !(steps[i].stays_in_formula && last[i] != NONE)) continue;
        // A fold keeps its results from strip to strip, so it shares its slot with nothing.
        int32_t slots = draft->pass.formula_slots, slot = folds ? slots : slots > SLOT_SEARCH ? slots - SLOT_SEARCH : 0;
        while (slot < draft->pass.formula_slots && taken_until[slot] > i) slot++;
        if (slot == draft->pass.formula_slots) draft->pass.formula_slots++;
        taken_until[slot] = folds ? count : last[i];
        steps[i].formula_slot = slot;
    }
}
