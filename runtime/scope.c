// Opening and closing scopes, and what lives in them.
#include "runtime/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/heap/heap.h"

void scope_grow(Runtime *rt, Value pending) {
    size_t capacity = 2 * rt->scope_capacity + 1024;
    Value *scope = realloc(rt->scope, capacity * sizeof *scope);
    if (!scope) {
        release(rt, pending);
        raise_out_of_memory(rt);
    }
    rt->scope = scope;
    rt->scope_capacity = capacity;
}

// Complex cells are the ones that are aligned for any item.
void *scratch(Runtime *rt, int64_t count, size_t size) {
    double cells = (double)count * (double)size / sizeof(Complex) + 2;
    char *data = as_vector(vector_new(rt, T_COMPLEX, cells < 0x1p62 ? (int64_t)cells : INT64_MAX))->data;
    return data + (-(uintptr_t)data & (sizeof(Complex) - 1));
}

void *scratch_zeros(Runtime *rt, int64_t count, size_t size) {
    return memset(scratch(rt, count, size), 0, (size_t)count * size);
}

const char *scratch_printf(Runtime *rt, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = scratch(rt, (int64_t)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

static void allocate_external(Runtime *rt, void *result) {
    External *external = heap_allocate(rt, T_EXTERNAL, sizeof *external);
    external->finalize = NULL;
    *(Value *)result = scope_adopt(rt, object_value(external));
}

Value external_new(Runtime *rt, void *pointer, void (*finalize)(void *pointer)) {
    Value external;
    Outcome outcome = protect(rt, allocate_external, &external);
    if (outcome != OUTCOME_DONE) {
        if (finalize) finalize(pointer);
        unwind(rt, outcome);
    }
    as_external(external)->pointer = pointer;
    as_external(external)->finalize = finalize;
    return external;
}

static void release_buffer(void *buffer) { buffer_release(buffer); }

Buffer *scope_adopt_buffer(Runtime *rt, Buffer *buffer) {
    external_new(rt, buffer, release_buffer);
    return buffer;
}

Pin *scope_pin(Runtime *rt, Value v) {
    Pin *pin = malloc(sizeof *pin);
    if (!pin) raise_out_of_memory(rt);
    *pin = (Pin){retain(v), NULL, rt->pins};
    if (rt->pins) rt->pins->previous = pin;
    return rt->pins = pin;
}

void pin_set(Runtime *rt, Pin *pin, Value v) {
    Value old = pin->value;
    pin->value = retain(v);
    scope_adopt(rt, old);
}

void scope_unpin(Runtime *rt, Pin *pin) {
    *(pin->previous ? &pin->previous->next : &rt->pins) = pin->next;
    if (pin->next) pin->next->previous = pin->previous;
    release(rt, pin->value);
    free(pin);
}
