// Visiting and releasing what an object holds.
#include "runtime/heap/object.h"

#include <stdlib.h>

#include "runtime/function.h"
#include "runtime/heap/heap.h"
#include "runtime/scope.h"
#include "runtime/text/chunks.h"

// Freeing recurses through what an object holds. Whatever lies deeper than this is left to the collector.
enum { FREE_DEPTH_LIMIT = 400 };

const char *type_name(Type type) {
    static const char *const names[] = {"NULL",    "logical",     "integer",  "double",   "complex",     "character",
                                        "list",    "expression",  "language", "...",      "symbol",      "closure",
                                        "builtin", "environment", "promise",  "bytecode", "externalptr", "free"};
    return names[type];
}

static inline void visit_pointer(Runtime *rt, const void *object, Visitor visit) {
    if (object) visit(rt, object_value(object));
}

static inline void visit_env(Runtime *rt, const Env *env, Visitor visit) {
    visit_pointer(rt, env->parent, visit);
    visit(rt, env->layout);
    for (int32_t i = 0; i < env->register_count; i++) visit(rt, env->registers[i]);
    for (uint32_t i = 0; i < env->table_capacity; i++)
        if (env->table[i].name) visit(rt, env->table[i].value);
}

ALWAYS_INLINE void visit_fields(Runtime *rt, const Object *object, Visitor visit) {
    Value v = object_value(object);
    visit(rt, object->attributes);
    switch (object->type) {
    case T_CALL: visit_pointer(rt, as_vector(v)->source, visit); break;
    case T_ENV: visit_env(rt, as_env(v), visit); break;
    case T_CLOSURE:
        visit_pointer(rt, as_closure(v)->code, visit);
        visit_pointer(rt, as_closure(v)->env, visit);
        break;
    case T_BUILTIN:
        visit(rt, as_builtin(v)->formals);
        visit(rt, as_builtin(v)->formal_symbols);
        break;
    case T_PROMISE:
        visit_pointer(rt, as_promise(v)->code, visit);
        visit_pointer(rt, as_promise(v)->env, visit);
        visit(rt, as_promise(v)->value);
        break;
    case T_CODE:
        visit(rt, as_code(v)->formals);
        visit(rt, as_code(v)->body);
        visit(rt, as_code(v)->constants);
        break;
    default: break;
    }
}

void object_visit(Runtime *rt, const Object *object, Visitor visit) { visit_fields(rt, object, visit); }

static void drop_vector_payload(Runtime *rt, Vector *vector) {
    if (vector->header.type == T_STRING) {
        strings_drop_text(vector);
    } else if (vector->header.type <= T_REAL && vector->node) {
        rt->hooks.release_node(rt, vector->node);
    }
    if (vector->buffer) buffer_release(vector->buffer);
}

void object_drop_payload(Runtime *rt, Object *object) {
    Value v = object_value(object);
    if (object->type <= T_DOTS) drop_vector_payload(rt, as_vector(v));
    if (object->type == T_ENV && as_env(v)->table) free(as_env(v)->table);
    if (object->type == T_CODE) free(as_code(v)->program);
    if (object->type == T_EXTERNAL && as_external(v)->finalize) as_external(v)->finalize(as_external(v)->pointer);
}

// A cleared object has the type T_FREE, though its cell is in use for as long as it is counted or gray.
void object_clear(Runtime *rt, Object *object) {
    if (object->type == T_FREE) return;
    if (holds_items(object)) {
        Value list = object_value(object);
        for (int64_t i = 0, count = as_vector(list)->length; i < count; i++) release(rt, list_at(list, i));
    }
    visit_fields(rt, object, release);
    object_drop_payload(rt, object);
    object->attributes = NIL;
    object->type = T_FREE;
}

void object_free(Runtime *rt, Object *object) {
    Heap *heap = rt->heap;
    const Vector *vector = (Vector *)object;
    if (object->type <= T_REAL && is_null(object->attributes) && !vector->buffer && !vector->node &&
        !(object->gc_bits & GC_GRAY)) {
        heap_free_cell(heap, object);
        return;
    }
    if (heap->free_depth >= FREE_DEPTH_LIMIT) return;
    heap->free_depth++;
    object_clear(rt, object);
    heap->free_depth--;
    // The gray stack frees its own.
    if (!(object->gc_bits & GC_GRAY)) heap_free_cell(heap, object);
}
