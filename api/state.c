// Opening and closing interpreters, and the one way in, which turns whatever unwinds into a status.
#include "api/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What the runtime's options point back to.
typedef struct Host {
    sam_options options;
    sam_state *sam;
} Host;

static void close_state(Runtime *rt, void *state) {
    (void)rt;
    free(((sam_state *)state)->callbacks);
}

static void open_state(Runtime *rt, void *state) {
    Failure *failure = &rt->failure;
    *(sam_state *)state = (sam_state){rt, {failure->message, failure->report, failure->file}};
}

sam_state *state_of(Runtime *rt) {
    static const Module module = {sizeof(sam_state), open_state, close_state};
    return module_state(rt, &module);
}

const Callback *host_callback(const Host *host, int index) {
    return index >= 0 && index < host->sam->callback_count ? &host->sam->callbacks[index] : NULL;
}

const char *sam_version(void) { return SAMSARA_VERSION; }

static void write_to_host(void *context, Stream stream, const char *chars, size_t length) {
    const sam_options *options = &((const Host *)context)->options;
    options->write(options->write_context, stream == STREAM_OUTPUT ? SAM_STDOUT : SAM_STDERR, chars, length);
}

// The modes that exist to find faults in samsara itself, as in SAMSARA_TEST=defer-all,tile-rows=3,gc-stress.
static void add_test_modes(Options *options) {
    static const char tile_rows[] = "tile-rows=";
    const char *modes = getenv("SAMSARA_TEST");
    if (!modes) return;
    options->defer_all = strstr(modes, "defer-all");
    options->gc_stress = strstr(modes, "gc-stress");
    const char *tiles = strstr(modes, tile_rows);
    if (tiles) options->tile_rows = (int)strtol(tiles + strlen(tile_rows), NULL, 10);
}

static Options runtime_options(Host *host) {
    const sam_options *given = &host->options;
    Options options = {
        .threads = larger(given->threads, 0),
        .memory = given->memory,
        .no_optimize = given->no_optimize,
        .rules_off = given->disabled_rules,
        .explain = given->explain,
        .stats = given->stats,
        .no_files = given->no_files,
        .interactive = given->interactive,
        .gc_report = given->gc_report,
        .heap_profile = given->heap_profile,
        .arg_count = given->arg_count,
        .args = given->args,
        .write = given->write ? write_to_host : NULL,
        .write_context = host,
        .call_host = call_callback,
        .host = host,
    };
    add_test_modes(&options);
    return options;
}

static void attach_state(Runtime *rt, void *context) {
    Host *host = context;
    host->sam = state_of(rt);
    host->sam->host = host;
}

sam_state *sam_open(const sam_options *options) {
    Host *host = calloc(1, sizeof *host);
    if (!host) return NULL;
    if (options) host->options = *options;
    Options settings = runtime_options(host);
    Runtime *rt = vm_open(&settings);
    if (rt && vm_enter(rt, attach_state, host) == OUTCOME_DONE) return host->sam;
    if (rt) vm_close(rt);
    free(host);
    return NULL;
}

sam_status sam_close(sam_state *sam) {
    if (!sam || !sam->host) return SAM_OK;
    Host *host = sam->host;
    bool is_complete = vm_close(sam->rt);
    free(host);
    return is_complete ? SAM_OK : SAM_ERROR;
}

void sam_interrupt(sam_state *sam) { runtime_interrupt(sam->rt); }

// ---- Errors

const sam_error *sam_last_error(const sam_state *sam) { return &sam->error; }

static sam_status fail_without_place(sam_state *sam, sam_status status, const char *heading, const char *message) {
    Failure failure = {0};
    snprintf(failure.message, sizeof failure.message, "%s", message);
    snprintf(failure.report, sizeof failure.report, "%s%s\n", heading, failure.message);
    sam->rt->failure = failure;
    sam->error.line = sam->error.column = 0;
    return status;
}

sam_status sam_fail(sam_state *sam, const char *message) {
    return fail_without_place(sam, SAM_ERROR, "Error: ", message ? message : "");
}

static sam_status outcome_status(sam_state *sam, Outcome outcome) {
    switch (outcome) {
    case OUTCOME_DONE: return SAM_OK;
    case OUTCOME_INTERRUPT: return fail_without_place(sam, SAM_INTERRUPTED, "", "Interrupted");
    case OUTCOME_QUIT:
        sam->error.exit_status = sam->rt->exit_status;
        return fail_without_place(sam, SAM_QUIT, "", "The script called quit()");
    default:
        sam->error.line = sam->rt->failure.line;
        sam->error.column = sam->rt->failure.column;
        return SAM_ERROR;
    }
}

// ---- The way in

static sam_value *handle_new(sam_state *sam, Value v) {
    Runtime *rt = sam->rt;
    Pin *pin = sam->spare_count ? sam->spares[--sam->spare_count] : scope_pin(rt, vector_new(rt, T_LIST, HANDLE_SIZE));
    list_set(rt, pin->value, HANDLE_VALUE, v);
    return (sam_value *)pin;
}

typedef struct Entry {
    sam_state *sam;
    Task task;
    const void *request;
    bool wants_result;
    sam_value *result;
} Entry;

static void run_entry(Runtime *rt, void *context) {
    Entry *entry = context;
    Scope scope = scope_open(rt);
    Value result = entry->task(rt, entry->request);
    if (entry->wants_result) entry->result = handle_new(entry->sam, result);
    scope_close(rt, scope);
}

sam_status run_task(sam_state *sam, Task task, const void *request, sam_value **result) {
    Runtime *rt = sam->rt;
    bool outermost = sam->depth++ == 0 && sam->host;
    if (outermost && interrupt_pending(rt)) atomic_fetch_and(&rt->attention, ~ATTENTION_INTERRUPT);
    Text *capture = rt->capture;
    Entry entry = {sam, task, request, result != NULL};
    Outcome outcome = vm_enter(rt, run_entry, &entry);
    rt->capture = capture;
    sam->depth--;
    if (result) *result = entry.result;
    return outcome_status(sam, outcome);
}

Value handle_value(Runtime *rt, const sam_value *handle) {
    if (!handle) raise_error(rt, "a NULL pointer was passed where a value is needed");
    return list_at(handle_parts(handle), HANDLE_VALUE);
}

const char *given_text(Runtime *rt, const char *text) {
    if (!text) raise_error(rt, "a NULL pointer was passed where a string is needed");
    return text;
}

void sam_release(sam_state *sam, sam_value *value) {
    if (!value) return;
    for (Value *cell = handle_cells(value); cell < handle_cells(value) + HANDLE_SIZE; cell++) {
        Value held = *cell;
        *cell = NIL;
        release(sam->rt, held);
    }
    if (sam->spare_count < MOST_SPARES)
        sam->spares[sam->spare_count++] = (Pin *)value;
    else
        scope_unpin(sam->rt, (Pin *)value);
}
