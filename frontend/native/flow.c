// Jumps, and what is known where they meet.
#include "frontend/native/emitter.h"

typedef struct Branch {
    size_t jump;
    const Label *label;  // or NULL, for leaving
    int32_t instruction; // where the interpreter then goes on
} Branch;

static void add_jump(Emitter *e, Test test, const Label *label, int32_t instruction) {
    APPEND(e->jumps, Branch, {x86_jump(e->code, test), label, instruction});
    if (test == ALWAYS) e->is_reachable = false;
}

void leave_to(Emitter *e, Test test, int32_t instruction) { add_jump(e, test, NULL, instruction); }
void leave_if(Emitter *e, Test test) { leave_to(e, test, e->resume); }

static Knowledge *remember(const Emitter *e) {
    return memcpy(SCRATCH(e->rt, Knowledge, e->cell_count), e->known, (size_t)e->cell_count * sizeof(Knowledge));
}

static void restore(Emitter *e, const Knowledge *known) {
    memcpy(e->known, known, (size_t)e->cell_count * sizeof *known);
}

static bool expect_alike(Knowledge a, Knowledge b) { return a.shape == b.shape && a.is_promised == b.is_promised; }

static bool share_size(Knowledge a, Knowledge b) {
    return a.has_size && b.has_size && a.size.rows == b.size.rows && a.size.cols == b.size.cols;
}

static Knowledge common(Knowledge a, Knowledge b) {
    if (!expect_alike(a, b)) {
        Knowledge likelier = a.shape == SHAPE_UNSEEN || a.shape == SHAPE_OTHER || b.shape == SHAPE_DATA ? b : a;
        return (Knowledge){likelier.shape, .is_promised = a.is_promised || b.is_promised,
                           .seems_tiny = likelier.seems_tiny};
    }
    a.is_proven &= b.is_proven;
    a.has_size = share_size(a, b);
    a.is_matrix &= b.is_matrix;
    a.is_writable &= b.is_writable;
    a.is_forgotten |= b.is_forgotten;
    return a;
}

// Makes sure of all that `wanted` has proven.
static void conform(Emitter *e, Cell cell, Knowledge wanted) {
    if (!expect_alike(e->known[cell], wanted))
        e->known[cell] = (Knowledge){wanted.shape, .is_promised = wanted.is_promised, .seems_tiny = wanted.seems_tiny};
    prove(e, cell);
    if (wanted.is_matrix) prove_matrix(e, cell);
    if (wanted.is_writable) prove_writable(e, cell);
    if (!wanted.has_size || share_size(e->known[cell], wanted)) return;
    e->known[cell].has_size = false;
    e->known[cell].size = wanted.size;
    prove_size(e, cell);
}

// ---- Forward

static bool are_held_alike(Knowledge a, Knowledge b) {
    return a.is_pending == b.is_pending && a.owes_count == b.owes_count && (!a.is_pending || a.shape == b.shape);
}

// A register that is in line has no slot to fall back on, so where paths disagree it can no longer be read.
static void add_edge(Emitter *e, int32_t target) {
    Label *join = &e->frame->joins[target];
    if (!join->known) *join = (Label){0, remember(e), e->resume};
    bool agrees = join->resume == e->resume || !has_pending(e);
    for (Cell cell = 0; cell < e->free_cell; cell++) {
        bool is_alike = are_held_alike(join->known[cell], e->known[cell]);
        agrees &= is_alike || cell >= e->first_inlined;
        join->known[cell] = common(join->known[cell], e->known[cell]);
        if (cell >= e->first_inlined && !(is_alike && join->known[cell].is_proven))
            join->known[cell] = (Knowledge){SHAPE_OTHER};
    }
    if (is_inlining(e)) return;
    Note *note = &e->notes[target];
    if (!agrees) note->commits = e->must_repeat = true;
    if (!note->offered) note->offered = scratch_zeros(e->rt, e->cell_count, sizeof(Knowledge));
    for (Cell cell = 0; cell < e->first_inlined; cell++)
        if (e->known[cell].is_proven) note->offered[cell] = e->known[cell];
}

// So that a step on a rare path costs the common one nothing.
static void recall_forgotten(Emitter *e, const Knowledge *offered) {
    for (Cell cell = 0; offered && cell < e->first_inlined; cell++)
        if (e->known[cell].is_forgotten && offered[cell].is_proven && expect_alike(e->known[cell], offered[cell]))
            conform(e, cell, offered[cell]);
}

static void go_forward(Emitter *e, int32_t target) {
    if (!is_inlining(e)) {
        if (e->notes[target].commits) commit(e);
        if (!has_pending(e)) e->resume = target;
        recall_forgotten(e, e->notes[target].offered);
    }
    add_edge(e, target);
}

// ---- Loops

// Proves once, ahead of the loop, what the last pass proved inside it and still knew at its end.
static void enter_loop(Emitter *e, const Note *note) {
    commit(e);
    e->resume = index_of(e);
    for (Cell cell = 0; note->returning && cell < e->first_inlined; cell++) {
        Knowledge later = note->returning[cell], *known = &e->known[cell];
        bool lasts = expect_alike(*known, later) && !later.is_forgotten;
        bool can_prove = is_readable(e, cell) || later.shape == SHAPE_RANGE;
        if (lasts && can_prove && note->is_checked[cell]) conform(e, cell, later);
        if (!lasts) *known = common(later, *known);
        known->has_size = share_size(*known, later);
        if (!known->has_size && later.size.rows) known->size = later.size;
        known->is_matrix &= later.is_matrix;
        known->is_writable &= later.is_writable;
    }
    e->frame->heads[index_of(e)] = (Label){e->code->length, remember(e)};
}

static void go_back(Emitter *e, int32_t target) {
    const Label *head = &e->frame->heads[target];
    commit(e);
    e->resume = target;
    e->notes[target].returning = remember(e);
    for (Cell cell = 0; cell < e->first_inlined; cell++)
        if (head->known[cell].is_proven) conform(e, cell, head->known[cell]);
    add_jump(e, ALWAYS, head, 0);
    e->goes_round |= target == 0;
}

// Loops are listed inner ones first.
static bool find_loops_around(Emitter *e) {
    const Program *program = program_of(e);
    int32_t here = (int32_t)(e->pc - program->instructions), first = here - index_of(e);
    bool starts_loop = false;
    e->weight = 1;
    e->loop = NULL;
    for (const Loop *loop = program->loops; loop < program->loops + program->loop_count; loop++) {
        if (here < loop->start || here >= loop->end || loop->start < first) continue;
        starts_loop |= here == loop->start;
        e->weight *= 8;
        if (!e->loop) e->loop = &e->notes[loop->start - first];
    }
    if (!e->loop->is_checked) e->loop->is_checked = scratch_zeros(e->rt, e->cell_count, sizeof(bool));
    return starts_loop;
}

// ---- Both

static bool is_outside(const Emitter *e, int32_t target) {
    return !is_inlining(e) && (target < 0 || target >= e->frame->count);
}

static void jump(Emitter *e, int32_t target) {
    if (is_outside(e, target)) {
        commit(e);
        leave_to(e, ALWAYS, target);
    } else if (target <= index_of(e)) {
        go_back(e, target);
    } else {
        go_forward(e, target);
        add_jump(e, ALWAYS, &e->frame->joins[target], 0);
    }
}

void branch(Emitter *e, Test test, int32_t target) {
    bool commits = !is_inlining(e) && has_pending(e) && (is_outside(e, target) || e->notes[target].commits);
    if (test == ALWAYS) {
        jump(e, target);
    } else if (commits) {
        const Knowledge *known = remember(e);
        int32_t resume = e->resume;
        size_t stays = x86_jump(e->code, test ^ 1);
        jump(e, target);
        x86_land(e->code, stays);
        restore(e, known);
        e->resume = resume;
        e->is_reachable = true;
    } else if (is_outside(e, target)) {
        leave_to(e, test, target);
    } else {
        add_edge(e, target);
        add_jump(e, test, &e->frame->joins[target], 0);
    }
}

void meet_at(Emitter *e, int32_t target) {
    Label *join = &e->frame->joins[target];
    if (!join->known) return;
    if (e->is_reachable) go_forward(e, target);
    join->address = e->code->length;
    restore(e, join->known);
    e->resume = join->resume;
    e->is_reachable = true;
}

void arrive(Emitter *e) {
    meet_at(e, index_of(e));
    if (is_inlining(e) || !e->is_reachable) return;
    Note *outer = e->loop;
    if (find_loops_around(e)) {
        Note *inner = e->loop;
        e->loop = outer;
        enter_loop(e, inner);
        e->loop = inner;
    }
    if (!has_pending(e)) e->resume = index_of(e);
}

// Jumps that leave for one instruction follow each other, and share the code that says which.
void resolve_jumps(Emitter *e, size_t exit) {
    size_t stub = 0;
    int32_t stub_instruction = INT32_MIN;
    for (int32_t i = 0; i < ITEM_COUNT(e->jumps, Branch); i++) {
        Branch branch = ITEMS(e->jumps, Branch)[i];
        if (!branch.label && branch.instruction != stub_instruction) {
            stub = e->code->length;
            x86_load_number(e->code, RAX, (uint32_t)(stub_instruction = branch.instruction));
            x86_aim(e->code, x86_jump(e->code, ALWAYS), exit);
        }
        x86_aim(e->code, branch.jump, branch.label ? branch.label->address : stub);
    }
}
