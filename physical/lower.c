// Fusion: turns the nodes that a pass streams into its steps.
#include "physical/draft.h"

#include "optimizer/sparse_node.h"

static int lower(Draft *draft, Item *item, bool flipped);

static int32_t slot_of(const Item *item) { return (int32_t)item->node->index; }

static Step step_for(const Item *item, StepKind kind, int64_t width) {
    const NodeForm *form = &item->node->form;
    return (Step){kind,
                  form->variant,
                  form->options,
                  form->type == T_INTEGER,
                  .inputs = {NONE, NONE, NONE},
                  .node = slot_of(item),
                  .output = NONE,
                  .formula_slot = NONE,
                  .width = width,
                  .scratch = NONE,
                  .view.slot = NONE};
}

static int emit(Draft *draft, Step step, int first, int second) {
    step.inputs[0] = first;
    step.inputs[1] = second;
    step.band = draft->band;
    LIST_ADD(draft->request->graph->rt, draft->steps, step);
    return draft->steps.count - 1;
}

// A step serves only the band that it was made for.
static int known_step(const Draft *draft, const Item *item, bool flipped) {
    int step = item->steps[flipped];
    return step != NONE && same_band(draft->steps.items[step].band, draft->band) ? step : NONE;
}

static int remember(Draft *draft, Item *item, bool flipped, int step) {
    if (range_rows(draft->band) < draft->pass.length)
        LIST_ADD(draft->request->graph->rt, draft->shadowed, {&item->steps[flipped], item->steps[flipped]});
    return item->steps[flipped] = step;
}

// ---- Stored operands

static View view_of(Item *item) {
    const Node *node = item->node;
    if (item == window_base(item)) return (View){slot_of(item), false, 0, node_rows(node), 0, node_cols(node)};
    View view = view_of(item_input(item, 0));
    if (node_is(node, NODE_AT)) return view_transposed(view);
    if (!node_is(node, NODE_SLICE)) return view;
    return (View){view.slot,       view.transposed,           view.row + node->form.row,
                  node_rows(node), view.col + node->form.col, node_cols(node)};
}

static View view_along(Item *item, bool flipped) { return flipped ? view_transposed(view_of(item)) : view_of(item); }

static int emit_whole(Draft *draft, Item *item, View view) {
    Step step = step_for(item, STEP_WHOLE, view.cols);
    step.view = view;
    step.is_row = true;
    return emit(draft, step, NONE, NONE);
}

static int emit_load(Draft *draft, Item *item, bool flipped) {
    View view = view_along(item, flipped);
    const Node *base = draft->items[view.slot].node;
    bool row_major = node_is_stored(base) && base->block.row_major;
    int64_t stride = node_is_stored(base) ? base->block.stride : node_rows(base);
    bool in_place = node_type(base) == T_REAL && (row_major == view.transposed || stride == 1);
    Step step = step_for(item, in_place ? STEP_VIEW : STEP_LOAD, view.cols);
    step.view = view;
    return emit(draft, step, NONE, NONE);
}

// The result may be a row or a column that stands for all.
static int lower_use(Draft *draft, Use use, bool flipped) {
    if (use.access == ACCESS_WHOLE) return emit_whole(draft, use.item, view_along(use.item, flipped));
    return lower(draft, use.item, use.access == ACCESS_COLUMNS);
}

// The result has every cell.
static int lower_dense(Draft *draft, Use use) {
    bool flipped = use.access == ACCESS_COLUMNS;
    int64_t width = width_across(use.item->node, flipped);
    int step = lower(draft, use.item, flipped);
    if (!draft->steps.items[step].is_row && draft->steps.items[step].width == width) return step;
    return remember(draft, use.item, flipped, emit(draft, step_for(use.item, STEP_COPY, width), step, NONE));
}

// ---- Parts

// A product takes a binding of a few parts, such as cbind(1, X), part by part, so that nothing is copied.
enum { PART_LIMIT = 4 };

typedef struct Parts {
    int count;
    Item *items[PART_LIMIT];
    int steps[PART_LIMIT];
    int64_t starts[PART_LIMIT + 1];
} Parts;

static bool find_parts(Item *item, bool flipped, Parts *parts) {
    if (!item->is_stored && item->steps[flipped] == NONE && node_is(item->node, flipped ? NODE_RBIND : NODE_CBIND))
        return find_parts(item_input(item, 0), flipped, parts) && find_parts(item_input(item, 1), flipped, parts);
    if (parts->count == PART_LIMIT) return false;
    parts->items[parts->count++] = item;
    return true;
}

static Parts lower_parts(Draft *draft, Use use, bool may_split) {
    bool flipped = use.access == ACCESS_COLUMNS;
    Parts parts = {0};
    if (!may_split || !find_parts(use.item, flipped, &parts)) parts = (Parts){1, {use.item}};
    for (int i = 0; i < parts.count; i++) {
        parts.steps[i] = lower_dense(draft, (Use){parts.items[i], use.access});
        parts.starts[i + 1] = parts.starts[i] + width_across(parts.items[i]->node, flipped);
    }
    return parts;
}

static int64_t part_width(const Parts *parts, int i) { return parts->starts[i + 1] - parts->starts[i]; }

// ---- Streamed nodes

static int lower_elementwise(Draft *draft, Item *item, bool flipped) {
    Uses uses = stream_uses(item, flipped);
    int inputs[STEP_INPUT_LIMIT] = {NONE, NONE, NONE};
    for (int i = 0; i < uses.count; i++) inputs[i] = lower_use(draft, uses.uses[i], flipped);
    StepKind kind = uses.count == 1 ? STEP_UNARY : uses.count == 2 ? STEP_BINARY : STEP_SELECT;
    if (node_is(item->node, NODE_DISTRIBUTION)) kind = STEP_DISTRIBUTION;
    Step step = step_for(item, kind, width_across(item->node, flipped));
    step.inputs[2] = inputs[2];
    return emit(draft, step, inputs[0], inputs[1]);
}

static int lower_product(Draft *draft, Item *item, bool flipped) {
    Uses uses = stream_uses(item, flipped);
    Factors factors = node_factors(item->node);
    int64_t width = width_across(item->node, flipped);
    Parts tall = lower_parts(draft, uses.uses[0], width <= WIDE);
    Item *small = uses.uses[1].item;
    View view = view_along(small, flipped ? !factors.left_transposed : factors.right_transposed);
    if (width > WIDE || (tall.count == 1 && factors.inner <= WIDE))
        return emit(draft, step_for(item, STEP_MULTIPLY, width), tall.steps[0], emit_whole(draft, small, view));
    int space = emit(draft, step_for(item, STEP_SPACE, width), NONE, NONE);
    for (int i = 0; i < tall.count; i++) {
        Step step = step_for(item, STEP_PUT_PRODUCT, width);
        step.col = tall.starts[i];
        View rows = {view.slot, view.transposed, view.row + tall.starts[i], part_width(&tall, i), view.col, view.cols};
        step.inputs[2] = emit_whole(draft, small, rows);
        space = emit(draft, step, space, tall.steps[i]);
    }
    return space;
}

static int lower_slice(Draft *draft, Item *item, bool flipped) {
    Use use = stream_uses(item, flipped).uses[0];
    if (use.access == ACCESS_WHOLE) return emit_load(draft, item, flipped);
    int input = lower_use(draft, use, flipped);
    if (draft->steps.items[input].width == 1) return input;
    Step step = step_for(item, STEP_COLUMNS, width_across(item->node, flipped));
    step.col = flipped ? item->node->form.row : item->node->form.col;
    step.is_row = draft->steps.items[input].is_row;
    return emit(draft, step, input, NONE);
}

typedef struct OuterBand {
    RowRange rows;
    int shadowed;
} OuterBand;

// A part of a stack is computed in the band of rows that it fills, and is forgotten outside it.
static OuterBand enter_band(Draft *draft, int64_t row, int64_t rows) {
    OuterBand outer = {draft->band, draft->shadowed.count};
    draft->band = (RowRange){outer.rows.first + row, outer.rows.first + row + rows};
    return outer;
}

static void leave_band(Draft *draft, OuterBand outer) {
    while (draft->shadowed.count > outer.shadowed) {
        Shadowed last = draft->shadowed.items[--draft->shadowed.count];
        *last.step = last.before;
    }
    draft->band = outer.rows;
}

// Puts the parts of nested bindings straight into the one space, from `at` on. `filled` is the last step that did.
static int put_parts(Draft *draft, Item *binding, bool flipped, int space, int filled, int64_t at) {
    bool stacked = is_stacked(binding, flipped);
    for (int i = 0; i < 2; i++) {
        Item *part = item_input(binding, i);
        Step step = step_for(binding, stacked ? STEP_PUT_ROWS : STEP_PUT_COLUMNS, draft->steps.items[space].width);
        step.row = step.col = at;
        step.count = stacked ? length_along(part->node, flipped) : width_across(part->node, flipped);
        if (!part->is_stored && node_is(part->node, node_op(binding->node))) {
            filled = put_parts(draft, part, flipped, space, filled, at);
        } else {
            OuterBand outer = stacked ? enter_band(draft, at, step.count) : (OuterBand){0};
            int cells = lower(draft, part, flipped);
            if (stacked) leave_band(draft, outer);
            filled = emit(draft, step, filled, cells);
            draft->steps.items[space].count++;
        }
        at += step.count;
    }
    return filled;
}

static int lower_binding(Draft *draft, Item *item, bool flipped) {
    int space = emit(draft, step_for(item, STEP_SPACE, width_across(item->node, flipped)), NONE, NONE);
    return put_parts(draft, item, flipped, space, space, 0);
}

static int lower_repeat(Draft *draft, Item *item, bool flipped) {
    const Node *node = item->node;
    if (node_is_broadcast(node)) return lower_use(draft, stream_uses(item, flipped).uses[0], flipped);
    Step step = step_for(item, STEP_REPEAT, width_across(node, flipped));
    step.view = view_of(item_input(item, 0));
    step.each = node->form.each;
    step.row = flipped ? node_rows(node) : 1;
    step.col = flipped ? 1 : node_rows(node);
    return emit(draft, step, NONE, NONE);
}

static int lower_sparse(Draft *draft, Item *item, bool flipped) {
    const NodeForm *form = &item->node->form;
    Item *starts = item_input(item, SPARSE_STARTS), *values = item_input(item, SPARSE_VALUES);
    Step step = step_for(item, STEP_SPARSE, width_across(item->node, flipped));
    step.variant ^= flipped;
    step.row = flipped ? form->col : form->row;
    step.col = flipped ? form->row : form->col;
    step.view = view_of(item_input(item, SPARSE_INDICES));
    int first = emit_whole(draft, starts, view_of(starts));
    return emit(draft, step, first, emit_whole(draft, values, view_of(values)));
}

// A mean of wide rows that are not already in memory goes by panels, so that they never need room all at once.
static int lower_row_reduction(Draft *draft, Item *item, int input) {
    enum { MOST_HELD_COLUMNS = 256 }; // up to here a tile is small, and the kernel for whole rows is faster
    const Step *rows = &draft->steps.items[input];
    Step step = step_for(item, STEP_ROW_REDUCE, 1);
    if (step.variant != REDUCE_MEAN || rows->width <= MOST_HELD_COLUMNS || rows->kind <= STEP_COLUMNS)
        return emit(draft, step, input, NONE);
    step.width = ROW_TALLY_COLUMNS;
    return emit(draft, step_for(item, STEP_COLUMNS, 1), emit(draft, step, input, NONE), NONE);
}

// The tile is one input, and the other is small and whole.
static int lower_against_whole(Draft *draft, Item *item, bool flipped, StepKind kind) {
    Uses uses = stream_uses(item, flipped);
    Item *small = uses.uses[1].item;
    int rows = lower_dense(draft, uses.uses[0]),
        whole = emit_whole(draft, small, view_along(small, kind == STEP_DISTANCES));
    return emit(draft, step_for(item, kind, width_across(item->node, flipped)), rows, whole);
}

static int lower_operator(Draft *draft, Item *item, bool flipped) {
    const Node *node = item->node;
    int64_t width = width_across(node, flipped);
    Use first = stream_uses(item, flipped).uses[0];
    Step step = step_for(item, STEP_SPACE, width);
    switch (node_op(node)) {
    case NODE_CONSTANT: return emit_whole(draft, item, (View){slot_of(item), false, 0, 1, 0, 1});
    case NODE_AT:
    case NODE_PLACE: return lower_use(draft, first, flipped);
    case NODE_SLICE: return lower_slice(draft, item, flipped);
    case NODE_SPARSE: return lower_sparse(draft, item, flipped);
    case NODE_REPEAT: return lower_repeat(draft, item, flipped);
    case NODE_CBIND:
    case NODE_RBIND: return lower_binding(draft, item, flipped);
    case NODE_DISTANCES: return lower_against_whole(draft, item, flipped, STEP_DISTANCES);
    case NODE_SUBSTITUTE: return lower_against_whole(draft, item, flipped, STEP_SUBSTITUTE);
    case NODE_PAIR_DISTANCES:
        step.kind = STEP_PAIR_DISTANCES;
        return emit(draft, step, lower_use(draft, first, false), NONE);
    case NODE_SEQUENCE:
        step.kind = STEP_SEQUENCE;
        step.from = node->form.value;
        step.by = node->form.step;
        return emit(draft, step, NONE, NONE);
    case NODE_GATHER:
        step.kind = STEP_GATHER;
        step.view = view_of(first.item);
        return emit(draft, step, lower_dense(draft, (Use){item_input(item, 1), ACCESS_ROWS}), NONE);
    case NODE_DIAGONAL: step.kind = STEP_DIAGONAL; break;
    case NODE_ROW_WHICH: step.kind = STEP_ROW_WHICH; break;
    default: return lower_row_reduction(draft, item, lower_dense(draft, first));
    }
    return emit(draft, step, lower_dense(draft, first), NONE);
}

static int lower_anew(Draft *draft, Item *item, bool flipped) {
    if (window_base(item)->is_stored) return emit_load(draft, item, flipped);
    draft->pass.cycles += operator_cycles(item->node);
    if (node_is_elementwise(item->node)) return lower_elementwise(draft, item, flipped);
    return node_is_product(item->node) ? lower_product(draft, item, flipped) : lower_operator(draft, item, flipped);
}

static int lower(Draft *draft, Item *item, bool flipped) {
    int step = known_step(draft, item, flipped);
    return step != NONE ? step : remember(draft, item, flipped, lower_anew(draft, item, flipped));
}

// ---- Sinks

static bool is_symmetric_output(Item *item) {
    if (item->method == METHOD_BLAS && item->node->form.options & ONE_TRIANGLE) return true;
    return item->method >= METHOD_SINK && is_gram(item);
}

static int add_output(Draft *draft, Item *item, OutputKind kind) {
    const Node *node = item->node;
    Output output = {slot_of(item),
                     NONE,
                     kind,
                     item->reason,
                     kind == OUTPUT_REDUCED ? node->form.variant : REDUCE_SUM,
                     node_cell_type(node),
                     is_symmetric_output(item),
                     kind == OUTPUT_REDUCED && node_is(node, NODE_ROW_WHICH),
                     node_rows(node),
                     node_cols(node)};
    LIST_ADD(draft->request->graph->rt, draft->outputs, output);
    return draft->outputs.count - 1;
}

static void emit_store(Draft *draft, Step store, Item *cells) {
    store.width = store.view.cols;
    emit(draft, store, lower_dense(draft, (Use){cells, store.view.transposed ? ACCESS_COLUMNS : ACCESS_ROWS}), NONE);
}

// Each part of a binding goes straight to its place in the result.
static void store_by_parts(Draft *draft, Step store, Item *item) {
    if (item->is_stored || !node_is_binding(item->node) || known_step(draft, item, false) != NONE) {
        emit_store(draft, store, item);
        return;
    }
    bool stacked = is_stacked(item, false);
    for (int64_t i = 0, row = 0; i < 2; i++) {
        Item *part = item_input(item, (int)i);
        store.view.rows = node_rows(part->node);
        store.view.cols = node_cols(part->node);
        OuterBand outer = stacked ? enter_band(draft, row, store.view.rows) : (OuterBand){0};
        store_by_parts(draft, store, part);
        if (stacked) leave_band(draft, outer);
        row = store.view.rows;
        *(stacked ? &store.view.row : &store.view.col) += length_along(part->node, !stacked);
    }
}

void lower_store(Draft *draft, Item *item, bool flipped) {
    const Node *node = item->node;
    Step store = step_for(item, STEP_STORE, 0);
    View view = {slot_of(item), false, 0, node_rows(node), 0, node_cols(node)};
    store.view = flipped ? view_transposed(view) : view;
    store.output = add_output(draft, item, OUTPUT_CELLS);
    // A result that may go to disk or to other ranks is written in whole rows.
    bool stays_here = !node_is_distributed(node) && !draft->request->graph->has_ranks &&
                      node_bytes(node) <= draft->request->spare_bytes / 2;
    (stays_here && !flipped ? store_by_parts : emit_store)(draft, store, item);
}

static int emit_weighted(Draft *draft, Item *item, int cells, int weights) {
    Step step = step_for(item, STEP_BINARY, draft->steps.items[cells].width);
    step.variant = BINARY_MULTIPLY;
    return emit(draft, step, cells, weights);
}

// One block of t(left) %*% right. Of its two parts, the narrower takes the weights.
static void emit_cross(Draft *draft, Item *item, Step step, const int parts[2], int weights) {
    int inputs[] = {parts[0], parts[1]}, narrower = step.count < step.width;
    if (weights != NONE) inputs[narrower] = emit_weighted(draft, item, inputs[narrower], weights);
    emit(draft, step, inputs[0], inputs[1]);
}

static void lower_cross(Draft *draft, Item *item) {
    Uses uses = task_uses(item);
    bool gram = is_gram(item), is_slim = item->method == METHOD_SINK;
    Parts left = lower_parts(draft, uses.uses[0], is_slim),
          right = gram ? left : lower_parts(draft, uses.uses[1], is_slim);
    int weights = gram && uses.count > 1 ? lower_dense(draft, uses.uses[1]) : NONE;
    int output = add_output(draft, item, OUTPUT_SUMMED);
    draft->pass.wide_product = !is_slim;
    for (int i = 0; i < left.count; i++)
        for (int j = gram ? i : 0; j < right.count; j++) {
            Step step = step_for(item, gram && i == j ? STEP_GRAM : STEP_CROSS, part_width(&left, i));
            step.count = part_width(&right, j);
            step.row = left.starts[i];
            step.col = right.starts[j];
            step.output = output;
            if (step.kind == STEP_GRAM)
                emit(draft, step, left.steps[i], weights);
            else
                emit_cross(draft, item, step, (int[]){left.steps[i], right.steps[j]}, weights);
        }
}

static void lower_reduction(Draft *draft, Item *item) {
    Uses uses = task_uses(item);
    int first = lower_dense(draft, uses.uses[0]), groups = uses.count > 1 ? lower_dense(draft, uses.uses[1]) : NONE;
    StepKind kind = groups != NONE ? STEP_GROUP_SUMS : node_is(item->node, NODE_REDUCE) ? STEP_REDUCE : STEP_COL_REDUCE;
    Step step = step_for(item, kind, draft->steps.items[first].width);
    step.output = add_output(draft, item, groups != NONE ? OUTPUT_SUMMED : OUTPUT_REDUCED);
    emit(draft, step, first, groups);
}

static void lower_whole_task(Draft *draft, Item *item) {
    Uses uses = task_uses(item);
    bool is_product = item->method == METHOD_BLAS;
    Factors factors = is_product ? node_factors(item->node) : (Factors){0};
    draft->pass.kind = is_product ? PASS_PRODUCT : node_is(item->node, NODE_WHICH) ? PASS_WHICH : PASS_RESHAPE;
    draft->pass.operands[0] = view_along(uses.uses[0].item, factors.left_transposed);
    if (is_product) draft->pass.operands[1] = view_along(uses.uses[1].item, factors.right_transposed);
    add_output(draft, item, OUTPUT_CELLS);
}

static void lower_linear_system(Draft *draft, Item *item) {
    bool solves = node_is(item->node, NODE_SOLVE);
    draft->pass.kind = solves ? PASS_SOLVE : PASS_INVERT;
    draft->pass.operands[0] = view_along(item_input(item, 0), item->node->form.variant);
    if (item->node->form.options & BY_ROOT) draft->pass.operands[0].cols = node_rows(item->node);
    if (solves) draft->pass.operands[1] = view_along(item_input(item, 1), false);
    add_output(draft, item, OUTPUT_CELLS);
}

void lower_task(Draft *draft, Item *target) {
    draft->band = (RowRange){0, draft->pass.length};
    if (target->method < METHOD_SINK) {
        lower_store(draft, target, target->flipped);
        return;
    }
    draft->pass.cycles += operator_cycles(target->node);
    if (node_is(target->node, NODE_SOLVE) || node_is(target->node, NODE_INVERSE))
        lower_linear_system(draft, target);
    else if (target->method > METHOD_WIDE_SINK)
        lower_whole_task(draft, target);
    else if (node_is_product(target->node))
        lower_cross(draft, target);
    else
        lower_reduction(draft, target);
}
