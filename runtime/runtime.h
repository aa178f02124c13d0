// One interpreter's state. Runtimes share no object, so each may run on a thread of its own.
#pragma once

#include <pthread.h>

#include "runtime/env.h"
#include "runtime/error.h"
#include "runtime/vector.h"

struct Activation;

typedef struct Options {
    int threads;   // 0: one for each core
    size_t memory; // the budget in bytes; 0: most of the machine's
    Pool *pool;    // NULL, or another runtime's, whose budget this one shares and which must outlive it
    bool no_optimize;
    const char *rules_off; // names of rules, between commas, or NULL
    bool explain;          // print each plan before it runs
    bool stats;            // record the time of each pass
    bool no_files;         // scripts may not read or write files
    bool interactive;
    bool gc_report;
    const char *heap_profile; // the file to write, or NULL
    int arg_count;            // the script's own arguments
    const char *const *args;
    // Where NULL, text goes to stdout and stderr.
    void (*write)(void *context, Stream stream, const char *chars, size_t length);
    void *write_context;
    // Runs the C function that the host registered as number `index`, or is NULL. Workers' runtimes inherit both.
    Value (*call_host)(Runtime *rt, void *host, int index, const Value *args, int count);
    void *host;

    // For tests
    bool defer_all; // defer operations of every size
    int tile_rows;  // 0: chosen by the plan
    bool gc_stress; // collect at every safepoint
} Options;

// The upward calls: what the runtime needs from the layers built on it. Those that take a Runtime may raise errors,
// except where noted.
typedef struct Hooks {
    // Computes a deferred vector, and sets its `data` and its `buffer`, of which it then owns a count.
    void (*force)(Runtime *rt, Vector *vector);
    // A vector gains or loses its count of a node. Neither may raise errors.
    void (*retain_node)(Runtime *rt, struct Node *node);
    void (*release_node)(Runtime *rt, struct Node *node);
    // A stored vector that has a node is about to be written. It drops the node here, and caches and small
    // views may let go of its buffer, which spares the copy.
    void (*unshare)(Runtime *rt, Vector *vector);
    // Neither returns where a handler exits. signal_error() never returns.
    void (*signal_error)(Runtime *rt, const char *message);
    void (*signal_warning)(Runtime *rt, const char *message);
    // Makes the base binding of a symbol that has an `entry`.
    Value (*load_base)(Runtime *rt, Symbol *name);
    // A script has bound a function to a name that compiled code has inlined. It may not raise errors.
    void (*redefine)(Runtime *rt, Symbol *name);
    // A variable of a sealed environment is about to change.
    void (*check_seal)(Runtime *rt, const Env *env, const Symbol *name);
    // Ends every activation inside `target`, before their C frames are abandoned. It may not raise errors.
    void (*abandon)(Runtime *rt, struct Activation *target);
    // Calls heap_mark() on each value that the frontend holds outside the heap.
    void (*trace)(Runtime *rt);
    // Where the script is now. It may not raise errors.
    Position (*position)(const Runtime *rt);
    // One line of R code for a language object or a nested list, for as.character().
    const char *(*deparse)(Runtime *rt, Value v);
} Hooks;

// State that a module keeps for each runtime. Its address is the key, so declare it static const.
typedef struct Module {
    size_t size;                             // zeroed at first use
    void (*open)(Runtime *rt, void *state);  // optional
    void (*close)(Runtime *rt, void *state); // optional; runs while the heap is still there, and may not raise errors
    bool outlasts_values;                    // it is closed after the heap instead
} Module;

typedef struct ModuleState {
    const Module *module;
    void *state;
} ModuleState;

enum { MODULE_LIMIT = 48 };

struct Runtime {
    Value *scope;
    size_t scope_size, scope_capacity;
    struct Heap *heap;
    Pool *pool;
    struct Profile *profile; // NULL unless options.heap_profile is set
    struct Vm *vm;           // the frontend's
    struct Engine *engine;   // likewise: DAGs, plans and counters
    atomic_int attention;    // ATTENTION_* bits, which the VM looks at in loops and calls
    Options options;         // with `threads` settled
    Hooks hooks;
    Runtime *_Atomic next_worker; // in the chain of those that run its closures, which an interrupt reaches too

    SymbolTable symbols;
    Symbol *known[KNOWN_SYMBOL_COUNT];
    Env *global, *base, *empty;
    uint64_t epoch; // changes whenever a name may have come to mean another place
    struct Pin *pins;

    // options(digits, scipen, width), kept here because printing asks so often
    int digits, scipen, width;
    Text *capture; // where set, it takes what goes to STREAM_OUTPUT

    struct Protection *protection; // the nearest protect()
    struct Activation *activation; // the innermost code that the frontend is running
    Outcome outcome;
    const char *stack_limit;
    pthread_t stack_owner;
    Failure failure;
    int exit_status;
    bool has_lost_output;

    ModuleState modules[MODULE_LIMIT];
    int module_count;
};

enum { ATTENTION_INTERRUPT = 1, ATTENTION_COLLECT = 2, ATTENTION_PROFILE = 4 };

// Returns NULL when out of memory. The strings of `options` must outlive the runtime. For one that can run scripts,
// see vm_open() in frontend/vm.h.
Runtime *runtime_open(const Options *options);
// The first half of runtime_close(), for an owner whose own state must outlast every value.
void runtime_free_values(Runtime *rt);
void runtime_close(Runtime *rt);
void *module_state(Runtime *rt, const Module *module);

// Both may be called from any thread, and the first from a signal handler.
static inline void runtime_interrupt(Runtime *rt) {
    for (; rt; rt = rt->next_worker) atomic_fetch_or(&rt->attention, ATTENTION_INTERRUPT);
}
static inline bool interrupt_pending(const Runtime *rt) { return rt->attention & ATTENTION_INTERRUPT; }
