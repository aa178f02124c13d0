// When a loop is translated, how it is entered, and when it is given up.
#include <stdlib.h>
#include <sys/mman.h>

#include "frontend/native/translate.h"

enum { TRANSLATION_LIMIT = 6, EXITS_TOLERATED = 64 };
// The time and memory of a translation, and at worst its code, grow as its instructions times the frame's registers.
enum { LONGEST_LOOP = 4000, MOST_WORK = 250000 };
// Code that leaves early more often than this is translated again, and at the last given up.
enum { ROUNDS_PER_EXIT = 64, FEWEST_ROUNDS_PER_EXIT = 4 };

typedef struct NativeLoop {
    NativeCode *code;
    NativeState *state;
    size_t code_bytes, state_bytes;
    int translations;
    int64_t early_exits;
    uint64_t redefinitions; // as the VM counted them when it was translated
    Lookups lookups;
} NativeLoop;

static void drop_code(NativeLoop *loop) {
    if (loop->code) munmap((void *)loop->code, loop->code_bytes);
    free(loop->state);
    *loop = (NativeLoop){.translations = loop->translations};
}

static void free_loop(void *loop) {
    drop_code(loop);
    free(loop);
}

// The loop lives as long as the Code that it is part of.
static NativeLoop *loop_new(Runtime *rt, const Code *owner) {
    NativeLoop *loop = calloc(1, sizeof *loop);
    if (loop) list_push(rt, owner->constants, external_new(rt, loop, free_loop));
    return loop;
}

// The memory is never both writable and executable. Where the system refuses it, the loop stays interpreted.
static void install(NativeLoop *loop, const Translation *translation) {
    const Text *code = &translation->code, *memory = &translation->memory;
    if (!(loop->state = malloc(memory->length))) return;
    memcpy(loop->state, memory->chars, loop->state_bytes = memory->length);
    loop->lookups = translation->lookups;
    void *pages = mmap(NULL, code->length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return;
    loop->code = memcpy(pages, code->chars, loop->code_bytes = code->length);
    if (mprotect(pages, code->length, PROT_READ | PROT_EXEC) != 0) drop_code(loop);
}

// A call further out may be inside this loop's code, which must then stay as it is.
static bool is_running(const Activation *activation, const NativeLoop *loop) {
    for (const Activation *outer = activation->outer; outer; outer = outer->outer)
        if ((uintptr_t)outer->pc - (uintptr_t)loop->state < loop->state_bytes) return true;
    return false;
}

static bool is_small_enough(const Activation *activation, const Instruction *edge) {
    return -edge->d < LONGEST_LOOP && (int64_t)-edge->d * activation->frame->register_count < MOST_WORK;
}

static void translate(Runtime *rt, Activation *activation, Instruction *edge) {
    Scope scope = scope_open(rt);
    if (!edge->native && is_small_enough(activation, edge)) edge->native = loop_new(rt, activation->code);
    NativeLoop *loop = edge->native;
    if (loop && loop->translations < TRANSLATION_LIMIT && !is_running(activation, loop)) {
        drop_code(loop);
        loop->translations++;
        loop->redefinitions = rt->vm->redefinitions;
        Translation translation;
        if (translate_loop(rt, activation, edge, loop->translations > TRANSLATION_LIMIT / 2, &translation))
            install(loop, &translation);
    }
    scope_close(rt, scope);
}

static bool is_usable(const Runtime *rt, const NativeLoop *loop) {
    if (!loop || !loop->code || loop->redefinitions != rt->vm->redefinitions) return false;
    int rounds_per_exit = loop->translations < TRANSLATION_LIMIT ? ROUNDS_PER_EXIT : FEWEST_ROUNDS_PER_EXIT;
    return (loop->early_exits - EXITS_TOLERATED) * rounds_per_exit <= loop->state->rounds;
}

// Returns as the code does.
static int32_t enter(Runtime *rt, const Activation *activation, NativeLoop *loop) {
    Scope scope = scope_open(rt);
    loop->state->registers = activation->frame->registers;
    int32_t next = link_all(rt, activation, &loop->lookups, loop->state->links) ? loop->code(loop->state) : 0;
    scope_close(rt, scope);
    return next;
}

Instruction *run_hot_loop(Runtime *rt, Activation *activation, Instruction *edge) {
    Instruction *first = edge + edge->d;
#ifdef __x86_64__
    if (!is_usable(rt, edge->native) && !rt->options.no_optimize) translate(rt, activation, edge);
#endif
    edge->c = is_usable(rt, edge->native) ? 1 : INT32_MAX;
    if (lift_loop(rt, activation, edge, edge->c == 1)) {
        edge->c = 1;
        return first;
    }
    if (edge->c > 1 || rt->vm->skips_native) {
        rt->vm->skips_native = false;
        return first;
    }
    Instruction *next = first + enter(rt, activation, edge->native);
    activation->pc = edge; // a step has left it in the loop's memory, which a new translation frees
    edge->native->early_exits += next >= first && next < edge;
    return next;
}
