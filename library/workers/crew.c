// Opening workers, handing items out to them, and stopping them.
#include "library/workers/crew.h"

#include <omp.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

#include "frontend/engine/engine.h"
#include "frontend/vm.h"
#include "library/files/access.h"
#include "library/language/variables.h"
#include "library/workers/record.h"
#include "runtime/buffers/pool.h"
#include "runtime/heap/heap.h"

// OpenMP's own locks are hidden from ThreadSanitizer, so it is told of them.
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define HAPPENS_BEFORE(address) __tsan_release((void *)(address))
#define HAPPENS_AFTER(address) __tsan_acquire((void *)(address))
#else
#define HAPPENS_BEFORE(address) ((void)0)
#define HAPPENS_AFTER(address) ((void)0)
#endif

// A worker that has been busy for this long collects its cycles, which may hold the script's matrices.
static const double SECONDS_WORTH_COLLECTING = 0.01;
// Opening an interpreter takes milliseconds, so a thread first waits this long to see whether it is needed.
static const double SECONDS_BEFORE_OPENING = 0.0005;
// A worker needs room for about this many copies of its rows.
enum { COPIES_OF_ROWS = 8 };
enum { WATCH_NANOSECONDS = 5000000, BILLION = 1000000000 };

// ---- Parcels

typedef struct Parcels {
    int64_t count;
    Parcel items[];
} Parcels;

static void free_parcels(void *pointer) {
    Parcels *parcels = pointer;
    for (int64_t i = 0; i < parcels->count; i++) parcel_release(&parcels->items[i]);
    free(parcels);
}

Parcel *parcels_new(Runtime *rt, int64_t count) {
    Parcels *parcels = owned_new(rt, sizeof *parcels + (size_t)count * sizeof(Parcel), free_parcels, NULL);
    parcels->count = count;
    return parcels->items;
}

void pack_kit(Runtime *rt, Captures *captures, Value function, Parcel *kit) {
    Packer packer = packer_new(rt, &captures->known, kit);
    pack_captures(&packer.writer, captures);
    put_value(&packer.writer, function);
    put_value(&packer.writer, call_base(rt, "options", (Arguments){0}));
    put_value(&packer.writer, changed_variables(rt));
}

// ---- The crew. Its interpreters hang on the script's `next_worker`.

typedef struct Crew {
    bool is_busy;
} Crew;

static void close_crew(Runtime *rt, void *state) {
    (void)state;
    for (Runtime *worker = atomic_exchange(&rt->next_worker, NULL), *next; worker; worker = next) {
        next = atomic_exchange(&worker->next_worker, NULL);
        vm_close(worker);
    }
}

static const Module CREW = {sizeof(Crew), NULL, close_crew};

bool crew_is_free(Runtime *rt) { return !rt->options.pool && !((Crew *)module_state(rt, &CREW))->is_busy; }

static Options worker_options(const Runtime *rt) {
    Options options = rt->options;
    options.pool = rt->pool;
    options.stats = options.gc_report = options.interactive = false;
    options.heap_profile = NULL;
    options.write = record_output;
    return options;
}

// ---- A shift

typedef struct Worker {
    struct Rota *rota;
    Runtime *_Atomic rt;
    _Atomic int64_t item; // that it has taken
    bool is_scripts_thread;
    Captures captures;
    double seconds;
} Worker;

typedef struct Rota {
    Runtime *rt;
    Shift *shift;
    Worker *workers;
    int worker_count;
    _Atomic int64_t next, end; // items from `end` on are no longer wanted
    atomic_bool has_failed, *is_made;
    sem_t finished; // posted by each worker
    int64_t made;   // the records before this one are all there
    Outcome script_outcome;
    Options options;      // of a new worker
    pthread_mutex_t lock; // of the status and the chain of workers
    Status status;
} Rota;

static void stop_from(Rota *rota, int64_t end) {
    rota->has_failed = true;
    for (int64_t now = rota->end; end < now && !atomic_compare_exchange_weak(&rota->end, &now, end);) continue;
    for (Worker *worker = rota->workers; worker < rota->workers + rota->worker_count; worker++) {
        Runtime *rt = worker->rt;
        if (rt && worker->item >= end) atomic_fetch_or(&rt->attention, ATTENTION_INTERRUPT);
    }
}

static void fail_shift(Rota *rota, const char *message) {
    pthread_mutex_lock(&rota->lock);
    status_fail(&rota->status, "%s", message);
    pthread_mutex_unlock(&rota->lock);
    stop_from(rota, 0);
}

static int64_t count_made(Rota *rota) {
    while (rota->made < rota->end && rota->is_made[rota->made]) rota->made++;
    return rota->made;
}

static void deliver(Runtime *rt, void *context) {
    Rota *rota = context;
    rota->shift->deliver(rt, rota->shift, count_made(rota));
}

// It goes on for as long as no worker has taken an item, so all that it does is in order.
static void begin_here(Runtime *rt, void *context) {
    Rota *rota = context;
    for (int64_t i = 0; i < rota->end && atomic_compare_exchange_strong(&rota->next, &(int64_t){i}, i + 1); i++) {
        rota->shift->run_here(rt, rota->shift);
        rota->is_made[i] = true;
    }
}

static void run_in_script(Rota *rota, void (*body)(Runtime *rt, void *rota)) {
    rota->script_outcome = protect(rota->rt, body, rota);
    if (rota->script_outcome != OUTCOME_DONE) stop_from(rota, 0);
}

static void work_on(Runtime *rt, Worker *worker, const Task *task, int64_t i) {
    Rota *rota = worker->rota;
    Shift *shift = rota->shift;
    Numbering *known = &worker->captures.known;
    Scope scope = scope_open(rt);
    int64_t known_count = length_of(known->objects);
    Unpacker unpacker = unpacker_new(rt, known, &shift->items[i]);
    Item item = {shift->first + i, .seed = (int32_t)get_word(&unpacker.reader)};
    item.argument = get_value(&unpacker.reader);
    numbering_truncate(rt, known, known_count);
    double start = omp_get_wtime();
    if (!record_item(rt, task, &item, known, &shift->records[i])) stop_from(rota, i + 1);
    worker->seconds += omp_get_wtime() - start;
    scope_close(rt, scope);
    rota->is_made[i] = true;
}

static void take_items(Runtime *rt, void *context) {
    Worker *worker = context;
    Rota *rota = worker->rota;
    Unpacker unpacker = unpacker_new(rt, &worker->captures.known, rota->shift->kit);
    unpack_captures(&unpacker.reader, &worker->captures);
    Task task = {get_value(&unpacker.reader), &worker->captures, &rota->shift->inputs, rota->shift->sheets};
    CALL_BASE(rt, ".adoptOptions", get_value(&unpacker.reader));
    set_changed_variables(rt, get_value(&unpacker.reader));
    for (worker->item = rota->next++; worker->item < rota->end; worker->item = rota->next++) {
        work_on(rt, worker, &task, worker->item);
        if (worker->is_scripts_thread && rota->shift->deliver) run_in_script(rota, deliver);
    }
}

static void work_and_tidy(Runtime *rt, void *context) {
    Worker *worker = context;
    Scope scope = scope_open(rt);
    worker->captures = (Captures){standard_environments(rt), .variables = vector_new(rt, T_LIST, 0)};
    Outcome outcome = protect(rt, take_items, worker);
    drop_captures(rt, &worker->captures);
    scope_close(rt, scope);
    if (worker->seconds > SECONDS_WORTH_COLLECTING) heap_collect(rt);
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
}

static Runtime *add_worker(Rota *rota) {
    Runtime *rt = vm_open(&rota->options);
    if (!rt) return NULL;
    rt->options.write_context = rt;
    pthread_mutex_lock(&rota->lock);
    rt->next_worker = rota->rt->next_worker;
    rota->rt->next_worker = rt;
    pthread_mutex_unlock(&rota->lock);
    return rt;
}

// Where there are fewer items than threads, the passes of each have the threads that are left over.
static void share_threads(Runtime *rt, int threads) {
    rt->engine->machine.threads = rt->options.threads = threads;
    if (threads > 1 && omp_in_parallel()) omp_set_max_active_levels(omp_get_active_level() + 1);
}

static bool is_needed(const Worker *worker) {
    Rota *rota = worker->rota;
    if (worker->is_scripts_thread && rota->shift->run_here) {
        share_threads(rota->rt, rota->options.threads / rota->worker_count);
        run_in_script(rota, begin_here);
        share_threads(rota->rt, rota->options.threads);
    }
    bool waits = !worker->rt && !worker->is_scripts_thread && rota->shift->run_here;
    double until = omp_get_wtime() + SECONDS_BEFORE_OPENING;
    while (waits && rota->next < rota->end && omp_get_wtime() < until) sched_yield();
    return rota->next < rota->end;
}

static void work(Worker *worker) {
    Rota *rota = worker->rota;
    if (!is_needed(worker)) return;
    if (!worker->rt) worker->rt = add_worker(rota);
    Runtime *rt = worker->rt;
    if (!rt) {
        fail_shift(rota, "cannot allocate memory for a worker");
        return;
    }
    share_threads(rt, rota->options.threads / rota->worker_count);
    // The script's own flag is set first, so an interrupt cannot be lost here.
    atomic_fetch_and(&rt->attention, ~ATTENTION_INTERRUPT);
    if (interrupt_pending(rota->rt)) stop_from(rota, 0);
    Outcome outcome = vm_enter(rt, work_and_tidy, worker);
    if (outcome != OUTCOME_DONE && larger(0, worker->item) < rota->end)
        fail_shift(rota, outcome == OUTCOME_ERROR ? rt->failure.message : "a worker was interrupted");
}

static void watch(Rota *rota, int workers) {
    while (workers > 0) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += WATCH_NANOSECONDS;
        until = (struct timespec){until.tv_sec + until.tv_nsec / BILLION, until.tv_nsec % BILLION};
        if (sem_clockwait(&rota->finished, CLOCK_MONOTONIC, &until) == 0)
            workers--;
        else if (rota->shift->watch(rota->shift, rota->has_failed || interrupt_pending(rota->rt)))
            stop_from(rota, 0);
    }
}

// OpenMP may give fewer threads than were asked for.
static void take_part(Rota *rota, int thread, int threads) {
    bool is_watched = rota->shift->watch && threads > 1;
    if (is_watched && thread == 0) {
        watch(rota, threads - 1);
        return;
    }
    work(&rota->workers[thread - is_watched]);
    sem_post(&rota->finished);
}

__attribute__((no_sanitize("thread"))) static void work_on_threads(Rota *rota) {
    sem_init(&rota->finished, 0, 0);
    HAPPENS_BEFORE(&rota->next);
#pragma omp parallel num_threads(rota->worker_count + (rota->shift->watch != NULL))
    {
        HAPPENS_AFTER(&rota->next);
        take_part(rota, omp_get_thread_num(), omp_get_num_threads());
        HAPPENS_BEFORE(&rota->end);
    }
    HAPPENS_AFTER(&rota->end);
    sem_destroy(&rota->finished);
}

static int worker_count_for(const Runtime *rt, const Shift *shift) {
    int64_t wanted = smaller(shift->count, smaller(shift->worker_limit, rt->options.threads));
    if (shift->inputs.partitions == 0) return (int)wanted;
    PoolUsage usage = pool_usage(rt->pool);
    double item_bytes =
        COPIES_OF_ROWS * sizeof(double) * (double)input_cells(&shift->inputs) / (double)shift->inputs.partitions;
    return (int)fmax(1, fmin((double)wanted, ((double)usage.budget - (double)usage.live) / (item_bytes + 1)));
}

static void take_counters(EngineCounters *to, EngineCounters *from) {
    to->passes += from->passes;
    to->rules_fired += from->rules_fired;
    to->bytes_read += from->bytes_read;
    to->bytes_stored += from->bytes_stored;
    to->seconds += from->seconds;
    *from = (EngineCounters){0};
}

int64_t run_shift(Runtime *rt, Shift *shift) {
    Crew *crew = module_state(rt, &CREW);
    int count = worker_count_for(rt, shift);
    Rota rota = {rt,
                 shift,
                 scratch_zeros(rt, count, sizeof(Worker)),
                 count,
                 .end = shift->count,
                 .is_made = scratch_zeros(rt, shift->count, sizeof(atomic_bool)),
                 .options = worker_options(rt),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    Runtime *kept = rt->next_worker;
    for (int i = 0; i < count; i++, kept = kept ? kept->next_worker : NULL)
        rota.workers[i] = (Worker){&rota, kept, .item = -1, .is_scripts_thread = i == 0};
    crew->is_busy = true;
    if (count > 1) pool_open_tills(rt->pool);
    work_on_threads(&rota);
    pool_close_tills(rt->pool);
    crew->is_busy = false;
    shift->has_failed = rota.has_failed;
    for (const Worker *worker = rota.workers; worker < rota.workers + count; worker++) {
        shift->seconds += worker->seconds;
        if (worker->rt) take_counters(&rt->engine->counters, &worker->rt->engine->counters);
    }
    if (rota.script_outcome != OUTCOME_DONE) unwind(rt, rota.script_outcome);
    check_interrupt(rt);
    raise_if_failed(rt, &rota.status);
    return count_made(&rota);
}
