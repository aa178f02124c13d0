// A libFuzzer target: any stream, inside a sound container, gives readValue() a value or an error.
#include <stdlib.h>

#include "formats/container.h"
#include "frontend/engine/engine.h"
#include "frontend/vm.h"
#include "library/files/connection.h"
#include "library/language/variables.h"

extern const Builtin read_value_builtins[];

// These three stand in for the connections, the VM and the environment. The file is an External of Bytes.
void open_source(Runtime *rt, Value file, const char *encoding, bool as_r, Source *source) {
    (void)encoding, (void)as_r;
    Status status = {0};
    const Bytes *bytes = as_external(file)->pointer;
    require_success(rt, source_in_memory("input", bytes->data, bytes->length, source, &status), &status);
}

Value find_function(Runtime *rt, Env *env, Symbol *name) {
    (void)rt, (void)env, (void)name;
    return UNBOUND;
}

const char *environment_variable(Runtime *rt, const char *name) {
    (void)rt, (void)name;
    return NULL;
}

static void give_up(Runtime *rt, const char *message) {
    (void)message;
    unwind(rt, OUTCOME_ERROR);
}

static void keep(void *bytes) { (void)bytes; }

static void read_file(Runtime *rt, void *bytes) {
    Value file = external_new(rt, bytes, keep);
    read_value_builtins->handler(&(Call){rt, read_value_builtins, &file});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Runtime *rt = runtime_open(&(Options){.threads = 1, .memory = 32 << 20});
    if (!rt) abort();
    rt->hooks.signal_error = give_up;
    rt->engine = &(Engine){0}; // file_job() asks it whether to show progress
    Job job = file_job(rt);
    Status status = {0};
    Outlet *outlet = outlet_open(&job, "", OUTLET_MEMORY, false, &status);
    ContainerWriter writer;
    if (!container_begin(&writer, outlet, HOLDS_VALUE, &status) ||
        !container_add_bytes(&writer, data, (int64_t)size, 50, &status) || !container_end(&writer, &status))
        abort();
    protect(rt, read_file, outlet_memory(outlet));
    container_writer_release(&writer);
    outlet_close(outlet);
    runtime_close(rt);
    return 0;
}
