// When a loop is translated, how it is entered, and when it is given up.
#include <stdlib.h>
#include <sys/mman.h>

#include "frontend/native/translate.h"
#include "frontend/quick.h"

enum { LONGEST_LOOP = 4000, TRANSLATION_LIMIT = 3, EXITS_TOLERATED = 64, ROUNDS_PER_EXIT = 4 };

// No environment on the way may have an empty place for the name, since the VM could fill that unnoticed.
Value *find_place(Runtime *rt, Env *env, Named named) {
    if (named.access == ACCESS_OUTER) env = env->parent;
    for (; env; env = named.access == ACCESS_OWN ? NULL : env->parent) {
        Value *place = env->kind == ENV_BASE && named.access != ACCESS_READ ? NULL : env_place(rt, env, named.name);
        if (place && !is_unbound(*place)) return env->seal && named.access != ACCESS_READ ? NULL : place;
        if (place && env->kind != ENV_GLOBAL) return NULL;
    }
    return NULL;
}

bool native_step(NativeRun *run, Instruction *step) {
    uint64_t epoch = run->rt->epoch;
    run->activation->pc = step;
    execute(run->rt, run->activation);
    return run->rt->epoch == epoch;
}

static void drop_code(NativeLoop *loop) {
    if (loop->code) munmap((void *)loop->code, loop->code_bytes);
    loop->code = NULL;
}

static void free_loop(void *loop) {
    drop_code(loop);
    free(loop);
}

// The loop lives as long as the Code that it is part of.
static NativeLoop *loop_new(Runtime *rt, const Code *owner, int32_t count) {
    NativeLoop *loop = calloc(1, sizeof *loop + 2 * (size_t)count * sizeof(Instruction));
    if (loop) list_push(rt, owner->constants, external_new(rt, loop, free_loop));
    return loop;
}

// The memory is never both writable and executable. Where the system refuses it, the loop stays interpreted.
static void install(NativeLoop *loop, const Text *code) {
    void *memory = mmap(NULL, code->length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return;
    loop->code = memcpy(memory, code->chars, loop->code_bytes = code->length);
    if (mprotect(memory, code->length, PROT_READ | PROT_EXEC) != 0) drop_code(loop);
}

// A call further out may be inside this loop's code, which must then stay as it is.
static bool is_running(const Activation *activation, const NativeLoop *loop, int32_t count) {
    for (const Activation *outer = activation->outer; outer; outer = outer->outer)
        if ((uintptr_t)outer->pc - (uintptr_t)loop->steps < 2 * (size_t)count * sizeof(Instruction)) return true;
    return false;
}

static void translate(Runtime *rt, Activation *activation, Instruction *edge) {
    int32_t count = 1 - edge->d;
    Scope scope = scope_open(rt);
    if (!edge->native && count <= LONGEST_LOOP) edge->native = loop_new(rt, activation->code, count);
    NativeLoop *loop = edge->native;
    if (loop && loop->translations < TRANSLATION_LIMIT && !is_running(activation, loop, count)) {
        drop_code(loop);
        *loop = (NativeLoop){.translations = loop->translations + 1, .redefinitions = rt->vm->redefinitions};
        Text code = text_new(rt);
        if (translate_loop(&code, loop, activation, edge + edge->d, count)) install(loop, &code);
    }
    scope_close(rt, scope);
}

static bool is_usable(const Runtime *rt, const NativeLoop *loop) {
    if (!loop || !loop->code || loop->redefinitions != rt->vm->redefinitions) return false;
    return loop->early_exits <= EXITS_TOLERATED + loop->rounds / ROUNDS_PER_EXIT;
}

static bool find_places(NativeRun *run, const NativeLoop *loop) {
    for (int i = 0; i < loop->named_count; i++)
        if (!(run->places[i] = find_place(run->rt, run->activation->env, loop->named[i]))) return false;
    return true;
}

Instruction *run_hot_loop(Runtime *rt, Activation *activation, Instruction *edge) {
    Instruction *first = edge + edge->d;
#ifdef __x86_64__
    if (!is_usable(rt, edge->native) && !rt->options.no_optimize) translate(rt, activation, edge);
#endif
    NativeLoop *loop = edge->native;
    edge->c = is_usable(rt, loop) ? 1 : INT32_MAX;
    if (edge->c > 1 || rt->vm->skips_native) {
        rt->vm->skips_native = false;
        return first;
    }
    NativeRun run;
    run.rt = rt;
    run.activation = activation;
    run.registers = activation->frame->registers;
    run.rounds = 0;
    Instruction *next = find_places(&run, loop) ? first + loop->code(&run) : first;
    loop->rounds += run.rounds;
    loop->early_exits += next < edge;
    return next;
}
