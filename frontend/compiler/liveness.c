// Finds where each variable is last used, so that the VM can release it there. That lets a dead matrix go, or be
// written in place, and tells the planner which pending values are still wanted.
#include "frontend/compiler/compiler.h"

typedef struct Flow {
    Program *program;
    VariableSet variables;
    VariableSet *live; // on entry to each instruction
} Flow;

static bool reads_b(Opcode op) { return op < OP_REDEFINED && op != OP_GET && op != OP_FOR_NEXT; }

static VariableSet uses(const Flow *flow, const Instruction *instruction) {
    VariableSet set = reads_b(instruction->op) ? variable_bit(instruction->b) : 0;
    if (instruction->op < OP_CALL && instruction->op != OP_CLOSURE) return set & flow->variables;
    const Site *site = &flow->program->sites[instruction->site];
    const Input *operands = flow->program->operands + site->first;
    for (int32_t i = 0; i < site->count; i++) set |= variable_bit(operands[i].reg);
    return (set | site->mentions) & flow->variables;
}

static VariableSet defines(const Instruction *instruction) {
    bool writes_a = instruction->op != OP_SET && instruction->op != OP_SET_OUTER && instruction->op != OP_FOR_NEXT;
    return writes_a ? variable_bit(instruction->a) : 0;
}

static VariableSet live_after(const Flow *flow, int32_t at) {
    const Instruction *instruction = &flow->program->instructions[at];
    const VariableSet *live = flow->live + at;
    switch (instruction->op) {
    case OP_RETURN:
    case OP_LEAVE: return 0;
    case OP_JUMP:
    case OP_LOOP: return live[instruction->d];
    case OP_JUMP_UNLESS:
    case OP_LOGIC_LEFT:
    case OP_FOR_NEXT: return live[1] | live[instruction->d];
    case OP_SWITCH: {
        const Site *site = &flow->program->sites[instruction->site];
        VariableSet set = live[instruction->d];
        for (int32_t i = 0; i < site->count; i++) set |= live[flow->program->operands[site->first + i].reg];
        return set;
    }
    default: return live[1] & ~defines(instruction);
    }
}

static void solve(Flow *flow) {
    for (bool changed = true; changed;) {
        changed = false;
        for (int32_t at = flow->program->instruction_count - 1; at >= 0; at--) {
            VariableSet live = live_after(flow, at) | uses(flow, &flow->program->instructions[at]);
            changed |= live != flow->live[at];
            flow->live[at] = live;
        }
    }
}

// Of several operands that are one variable, the last one takes it.
static void mark_site(Program *program, Site *site, VariableSet dead) {
    site->dying = dead & site->mentions;
    dead &= ~site->mentions;
    for (int32_t i = site->count - 1; i >= 0; i--) {
        Input *operand = &program->operands[site->first + i];
        operand->last_use |= (dead & variable_bit(operand->reg)) != 0;
        dead &= ~variable_bit(operand->reg);
    }
}

void mark_last_uses(Runtime *rt, Program *program, VariableSet pinned) {
    Flow flow = {program, (variable_bit(program->variable_count) - 1) & ~pinned,
                 scratch_zeros(rt, program->instruction_count + 1, sizeof(VariableSet))};
    solve(&flow);
    for (int32_t at = 0; at < program->instruction_count; at++) {
        Instruction *instruction = &program->instructions[at];
        VariableSet dead = uses(&flow, instruction) & ~live_after(&flow, at);
        if (instruction->op == OP_MOVE && dead && !(instruction->c & MOVE_KEEPS)) instruction->c |= MOVE_LAST_USE;
        if (instruction->op >= OP_CALL) mark_site(program, &program->sites[instruction->site], dead);
    }
}
