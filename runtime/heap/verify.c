// Checking the counts and the invariant of the collector, for tests.
#include "runtime/heap/heap.h"
#include "runtime/heap/object.h"
#include "runtime/scope.h"

static void visit_all(Runtime *rt, const Object *object, Visitor visit) {
    object_visit(rt, object, visit);
    for (int64_t i = 0; holds_items(object) && i < length_of(object_value(object)); i++)
        visit(rt, list_at(object_value(object), i));
}

static void uncount(Runtime *rt, Value child) {
    if (is_object(child) && as_object(child)->refs-- == 0)
        rt->heap->broken = "an object has more references than its count";
}

static void recount(Runtime *rt, Value child) {
    (void)rt;
    retain(child);
}

static void expect_marked(Runtime *rt, Value child) {
    if (!is_object(child)) return;
    if (as_object(child)->type == T_FREE) rt->heap->broken = "a live object refers to a dead one";
    if (!is_marked(rt->heap, as_object(child))) rt->heap->broken = "a marked object refers to an unmarked one";
}

const char *heap_verify(Runtime *rt) {
    Heap *heap = rt->heap;
    const Object *object;
    EACH_OBJECT(heap, object) visit_all(rt, object, uncount);
    EACH_OBJECT(heap, object) visit_all(rt, object, recount);
    if (rt->hooks.trace) rt->hooks.trace(rt); // which takes in the registers of running frames
    EACH_OBJECT(heap, object) {
        if (is_marked(heap, object) && !(object->gc_bits & GC_GRAY)) visit_all(rt, object, expect_marked);
    }
    return heap->broken;
}
