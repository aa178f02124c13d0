// Opening and closing a runtime, and the state of its modules.
#include "runtime/runtime.h"

#include <omp.h>
#include <stdlib.h>

#include "runtime/heap/heap.h"
#include "runtime/scope.h"

static Env *root_env(Runtime *rt, EnvKind kind, Env *parent) {
    Env *env = env_new(rt, parent);
    env->kind = (uint8_t)kind;
    env->filter = UINT64_MAX; // so that a search by the filter ends at one of them
    scope_pin(rt, object_value(env));
    return env;
}

static void populate(Runtime *rt, void *unused) {
    (void)unused;
    symbols_open(rt);
    rt->empty = root_env(rt, ENV_EMPTY, NULL);
    rt->base = root_env(rt, ENV_BASE, rt->empty);
    rt->global = root_env(rt, ENV_GLOBAL, rt->base);
    scope_close(rt, 0);
}

Runtime *runtime_open(const Options *options) {
    Runtime *rt = calloc(1, sizeof *rt);
    if (!rt) return NULL;
    rt->options = *options;
    if (options->threads <= 0) rt->options.threads = omp_get_max_threads();
    rt->digits = 7;
    rt->width = 80;
    rt->attention = options->gc_stress ? ATTENTION_COLLECT : 0;
    rt->heap = heap_open();
    rt->pool = options->pool ? options->pool : pool_open(options->memory);
    if (rt->heap && rt->pool && protect(rt, populate, NULL) == OUTCOME_DONE) return rt;
    runtime_close(rt);
    return NULL;
}

static void close_module(Runtime *rt, ModuleState opened) {
    if (opened.module->close) opened.module->close(rt, opened.state);
    free(opened.state);
}

void runtime_free_values(Runtime *rt) {
    ModuleState lasting[MODULE_LIMIT];
    int lasting_count = 0;
    while (rt->module_count > 0) {
        ModuleState last = rt->modules[--rt->module_count];
        if (last.module->outlasts_values)
            lasting[lasting_count++] = last;
        else
            close_module(rt, last);
    }
    for (Pin *pin = rt->pins, *next; pin; pin = next) {
        next = pin->next;
        free(pin);
    }
    rt->pins = NULL;
    if (rt->heap) heap_close(rt);
    rt->heap = NULL;
    for (int i = 0; i < lasting_count; i++) close_module(rt, lasting[i]);
}

void runtime_close(Runtime *rt) {
    runtime_free_values(rt);
    symbols_close(rt);
    if (!rt->options.pool) pool_close(rt->pool);
    free(rt->scope);
    free(rt);
}

void *module_state(Runtime *rt, const Module *module) {
    for (int i = 0; i < rt->module_count; i++)
        if (rt->modules[i].module == module) return rt->modules[i].state;
    void *state = rt->module_count < MODULE_LIMIT ? calloc(1, module->size) : NULL;
    if (!state) raise_out_of_memory(rt);
    rt->modules[rt->module_count++] = (ModuleState){module, state};
    if (module->open) module->open(rt, state);
    return state;
}
