// Fits a pass to the caches: orders its steps into runs of panels, and shares scratch among its registers.
#include "physical/draft.h"

#include <stdlib.h>

// ---- Flat passes

static bool covers_packed_block(const Draft *draft, View view, View model) {
    const Node *node = draft->items[view.slot].node;
    if (view.transposed != model.transposed || view.cols != model.cols) return false;
    if (node_is_stored(node) && (node->block.row_major || !block_is_packed(&node->block))) return false;
    return (view.transposed ? view.cols : view.rows) == node_rows(node);
}

// A stored row or column that stands for all. Repeating it costs less than transposing the rest, or than short columns.
static bool is_worth_repeating(const Step *step, View model) {
    enum { SHORT_COLUMN = 256 };
    if (!model.transposed && model.rows >= SHORT_COLUMN) return false;
    if (step->kind == STEP_WHOLE) return step->view.rows == 1 && step->view.cols == model.cols;
    return step->kind != STEP_STORE && step->view.cols == 1;
}

static bool ignores_shape(const Draft *draft, const Step *step, View model) {
    switch (step->kind) {
    case STEP_WHOLE: return step->view.rows * step->view.cols == 1 || is_worth_repeating(step, model);
    case STEP_VIEW:
    case STEP_LOAD:
    case STEP_STORE: return covers_packed_block(draft, step->view, model) || is_worth_repeating(step, model);
    case STEP_REPEAT: return step->width == model.cols && (model.transposed ? step->col : step->row) == 1;
    case STEP_COPY:
    case STEP_UNARY:
    case STEP_BINARY:
    case STEP_DISTRIBUTION:
    case STEP_SELECT:
    case STEP_REDUCE: return step->width == model.cols;
    default: return false;
    }
}

static void flatten_step(const Draft *draft, Step *step, View model) {
    bool is_row = step->kind == STEP_WHOLE && step->width > 1;
    bool is_loaded = step->kind == STEP_VIEW || step->kind == STEP_LOAD;
    if (is_row || (is_loaded && step->width == 1)) {
        step->kind = STEP_REPEAT;
        step->is_row = false;
        step->each = is_row == model.transposed ? 1 : is_row ? model.rows : model.cols;
        if (is_row) step->view = view_transposed(step->view);
    } else if (is_loaded && node_type(draft->items[step->view.slot].node) == T_REAL) {
        step->kind = STEP_VIEW;
    }
    if (step->kind == STEP_REPEAT) step->row = 1;
    step->width = 1;
    step->band.end = draft->pass.length;
}

// Element-wise work on packed blocks of one shape runs straight through memory, but a DRM's rows stay together.
static void flatten(Draft *draft) {
    View model = {.cols = 1};
    Step *steps = draft->steps.items, *end = steps + draft->steps.count;
    for (const Step *step = steps; step < end; step++)
        if (step->kind != STEP_WHOLE && step->kind != STEP_REPEAT && step->view.slot != NONE && step->view.cols > 1)
            model = step->view;
    if (model.cols == 1 || draft->pass.is_on_grid) return;
    for (const Step *step = steps; step < end; step++)
        if (!ignores_shape(draft, step, model)) return;
    draft->pass.is_flat = true;
    draft->pass.length *= model.cols;
    for (Step *step = steps; step < end; step++) flatten_step(draft, step, model);
}

// ---- Runs

// Each part of a binding is visited for each panel.
enum { MOST_PANEL_PARTS = 8 };

static int64_t span_of(const Draft *draft, const Step *step) {
    if (step->is_turned || step_reads_turned(draft->steps.items, step)) return 0;
    int64_t span = step->width;
    if (step->kind == STEP_PUT_PRODUCT) {
        span = draft->steps.items[step->inputs[1]].width;
        return span > WIDE ? span : 0;
    }
    if (step->kind == STEP_SPACE) return span > WIDE && step->count > 0 && step->count <= MOST_PANEL_PARTS ? span : 0;
    if (step->kind <= STEP_COLUMNS) return 0;
    if (step_is_alias(step)) return draft->steps.items[step->inputs[0]].span;
    if (step->kind == STEP_ROW_WHICH || step->kind == STEP_GRAM || step->kind == STEP_SUBSTITUTE) return 0;
    if (step->kind == STEP_ROW_REDUCE && step->variant == REDUCE_MEAN && step->width == 1) return 0;
    if (step->kind == STEP_ROW_REDUCE) span = draft->steps.items[step->inputs[0]].width;
    if (step->kind == STEP_CROSS) {
        if (step->width > WIDE && step->count > WIDE) return 0;
        span = larger(span, step->count);
    }
    if (step->kind == STEP_MULTIPLY && draft->steps.items[step->inputs[0]].width > WIDE) return 0;
    return span > WIDE ? span : 0;
}

// Whether the step needs no more of its input than the current panel.
static bool reads_by_panels(const Step *step, const Step *input) {
    return !step_takes_whole_rows(step) && step->span > 0 && input->width == step->span;
}

// Steps of one stage that go by panels run after those that do not.
static void assign_stages(Draft *draft) {
    Step *steps = draft->steps.items;
    for (Step *step = steps; step < steps + draft->steps.count; step++) {
        step->span = span_of(draft, step);
        for (int i = 0; i < STEP_INPUT_LIMIT && step->inputs[i] != NONE; i++) {
            const Step *input = &steps[step->inputs[i]];
            int32_t stage = input->stage + (input->span > 0 && !reads_by_panels(step, input));
            step->stage = larger(step->stage, stage);
        }
    }
}

// `scratch` holds each step's former place meanwhile.
static int compare_steps(const void *left, const void *right) {
    const Step *a = left, *b = right;
    if (a->stage != b->stage) return a->stage < b->stage ? -1 : 1;
    if (a->span != b->span) return a->span < b->span ? -1 : 1;
    if (a->phase != b->phase) return a->phase < b->phase ? -1 : 1;
    if (a->formula_width != b->formula_width) return a->formula_width < b->formula_width ? -1 : 1;
    if (a->formula_width > 0 && a->band.first != b->band.first) return a->band.first < b->band.first ? -1 : 1;
    if (a->formula_width > 0 && a->band.end != b->band.end) return a->band.end < b->band.end ? -1 : 1;
    return a->scratch < b->scratch ? -1 : 1;
}

static void sort_into_runs(Draft *draft) {
    Step *steps = draft->steps.items;
    int count = draft->steps.count, *places = SCRATCH(draft->request->graph->rt, int, count);
    for (int i = 0; i < count; i++) steps[i].scratch = i;
    qsort(steps, (size_t)count, sizeof *steps, compare_steps);
    for (int i = 0; i < count; i++) places[steps[i].scratch] = i;
    for (Step *step = steps; step < steps + count; step++) {
        step->scratch = NONE;
        for (int i = 0; i < STEP_INPUT_LIMIT && step->inputs[i] != NONE; i++) step->inputs[i] = places[step->inputs[i]];
    }
}

// ---- Registers

static bool has_scratch(const Step *step) {
    return step->kind > STEP_COLUMNS && !step_is_alias(step) && !step_is_sink(step) && !step->stays_in_formula;
}

// For each step, the last of those that are together with it.
static int *find_ends(const Draft *draft, bool (*are_together)(const Step *, const Step *)) {
    const Step *steps = draft->steps.items;
    int count = draft->steps.count, *ends = SCRATCH(draft->request->graph->rt, int, count);
    for (int i = count - 1; i >= 0; i--)
        ends[i] = i + 1 < count && are_together(&steps[i], &steps[i + 1]) ? ends[i + 1] : i;
    return ends;
}

// A register that only its own run reads holds just the panel. The steps that fill a binding share its space's.
static void find_panel_registers(Draft *draft) {
    Step *steps = draft->steps.items, *end = steps + draft->steps.count;
    for (Step *step = steps; step < end; step++) {
        step->holds_panel = (has_scratch(step) || step_fills_binding(step)) && step->span == step->width;
        for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++)
            if (!same_run(step, &steps[step->inputs[k]])) steps[step->inputs[k]].holds_panel = false;
    }
    for (Step *step = end; step-- > steps;)
        if (step_fills_binding(step)) steps[step->inputs[0]].holds_panel &= step->holds_panel;
    for (Step *step = steps; step < end; step++)
        if (step_fills_binding(step)) step->holds_panel = steps[step->inputs[0]].holds_panel;
}

// The last step during which each register is needed. One that is not a panel lasts through the runs that read it,
// and one that a formula reads other than cell by cell lasts through the formula.
static int *find_last_uses(const Draft *draft) {
    const Step *steps = draft->steps.items;
    int *last = SCRATCH(draft->request->graph->rt, int, draft->steps.count);
    const int *run_ends = find_ends(draft, same_run), *formula_ends = find_ends(draft, same_formula);
    for (int i = 0; i < draft->steps.count; i++) last[i] = formula_ends[i];
    for (int i = draft->steps.count - 1; i >= 0; i--)
        for (int k = 0; k < STEP_INPUT_LIMIT && steps[i].inputs[k] != NONE; k++) {
            int input = steps[i].inputs[k];
            bool is_read_in_step = steps[input].width == steps[i].formula_width && !step_is_alias(&steps[input]);
            int until = !steps[input].holds_panel && steps[i].span > 0 ? run_ends[i]
                        : is_read_in_step                              ? i
                                                                       : formula_ends[i];
            if (k == 0 && step_is_alias(&steps[i]) && last[i] > until) until = last[i];
            last[input] = larger(last[input], until);
        }
    return last;
}

// Only so many of the newest spaces are considered, so that planning takes linear time.
enum { SPACE_SEARCH = 64 };

typedef struct Space {
    int64_t start, columns;
    int owner;
} Space;

// A run goes round once for each panel, so a whole register that it writes cannot take over from one that it reads.
static bool can_take_over(const Step *steps, const int *last, int index, int owner) {
    const Step *step = &steps[index];
    if (steps[owner].holds_panel != step->holds_panel || last[owner] > index) return false;
    if (step->span > 0 && !step->holds_panel) return !same_run(step, &steps[last[owner]]);
    // A formula clears the columns that it sums into before it starts.
    if (step->kind > STEP_SELECT && same_formula(step, &steps[last[owner]])) return false;
    if (last[owner] < index) return true;
    if (step->kind < STEP_UNARY || step->kind > STEP_SELECT) return false;
    for (int k = 0; k < STEP_INPUT_LIMIT && step->inputs[k] != NONE; k++)
        if (step_is_alias(&steps[step->inputs[k]])) return false;
    return true;
}

static void assign_scratch(Draft *draft) {
    Step *steps = draft->steps.items;
    const int *last = find_last_uses(draft);
    LIST(Space) spaces = {0};
    for (int i = 0; i < draft->steps.count; i++) {
        if (!has_scratch(&steps[i])) continue;
        int64_t columns = steps[i].holds_panel ? PANEL_COLUMNS : steps[i].width;
        int found = spaces.count > SPACE_SEARCH ? spaces.count - SPACE_SEARCH : 0;
        while (found < spaces.count &&
               !(spaces.items[found].columns == columns && can_take_over(steps, last, i, spaces.items[found].owner)))
            found++;
        if (found == spaces.count) {
            LIST_ADD(draft->request->graph->rt, spaces, {draft->pass.scratch_columns, columns});
            draft->pass.scratch_columns += columns;
        }
        spaces.items[found].owner = i;
        steps[i].scratch = spaces.items[found].start;
    }
}

static bool can_write_through(const Step *step) {
    return step->kind >= STEP_LOAD &&
           (step->kind <= STEP_MULTIPLY || (step->kind <= STEP_ROW_REDUCE && step->width == 1));
}

// A store gets its cells straight from the step before it, or from the parts of a binding.
static void find_direct_stores(Draft *draft) {
    Step *steps = draft->steps.items;
    for (int i = 0; i < draft->steps.count; i++) {
        steps[i].store = NONE;
        if (steps[i].kind != STEP_STORE) continue;
        Step *maker = &steps[steps[i].inputs[0]];
        bool is_next = maker == &steps[i - 1] && maker->stage == steps[i].stage;
        if (!step_fills_binding(maker) && !(is_next && can_write_through(maker))) continue;
        while (step_fills_binding(maker)) maker = &steps[maker->inputs[0]];
        maker->store = i;
    }
}

// ---- The whole

static bool streams_drm(const Draft *draft) {
    for (const Step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++)
        if (step->kind != STEP_WHOLE && node_is_distributed(draft->items[step->node].node)) return true;
    return false;
}

void lay_out(Draft *draft) {
    Pass *pass = &draft->pass;
    pass->is_on_grid = streams_drm(draft);
    flatten(draft);
    turn_operands(draft);
    assign_stages(draft);
    assign_phases(draft);
    sort_into_runs(draft);
    assign_slots(draft);
    find_panel_registers(draft);
    assign_scratch(draft);
    find_direct_stores(draft);
    choose_tiling(draft);
}

// ---- Writing in place

static bool is_read_in_time(const Draft *draft, int store, int load) {
    const Step *steps = draft->steps.items;
    if (steps[load].kind == STEP_LOAD) return load < store;
    for (int i = load + 1; i < draft->steps.count; i++)
        for (int k = 0; k < STEP_INPUT_LIMIT; k++) {
            if (steps[i].inputs[k] != load) continue;
            if (i >= store || steps[i].kind == STEP_COLUMNS || step_fills_binding(&steps[i])) return false;
            if (same_run(&steps[i], &steps[store]) && !reads_by_panels(&steps[i], &steps[load])) return false;
        }
    return true;
}

bool can_overwrite(const Draft *draft, int store, int slot) {
    View target = draft->steps.items[store].view;
    for (int i = 0; i < draft->steps.count; i++) {
        const Step *step = &draft->steps.items[i];
        if (step->view.slot != slot) continue;
        View view = step->view;
        if (step->kind != STEP_VIEW && step->kind != STEP_LOAD) return false;
        if (view.transposed != target.transposed || view.rows != target.rows || view.cols != target.cols) return false;
        if (!is_read_in_time(draft, store, i)) return false;
    }
    return true;
}
