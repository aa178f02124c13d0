// Marking and sweeping, in steps of bounded work. A minor collection sweeps the nursery and a major one every page.
// Sweeping only clears an unmarked object: that breaks its cycles, and the counts then free it.
#include <stdlib.h>
#include <time.h>

#include "runtime/buffers/profile.h"
#include "runtime/heap/census.h"
#include "runtime/heap/heap.h"
#include "runtime/heap/object.h"
#include "runtime/scope.h"

enum {
    NURSERY_BYTES = 512 << 10, // the growth between minor collections
    STEP_BYTES = 32 << 10,     // the growth between the steps of one collection
    STEP_WORK = 8000,          // objects and items visited in one step
    BYTES_PER_ROOT = 32,
    LIST_SLICE = 2048,
    PAYLOAD_TRIGGER = 64 << 20,
    FREE_OBJECT_BYTES = 64 << 20, // outside the budget, so that a small one has room for the library
};

static void push_gray(Heap *heap, Object *object, int64_t next) {
    if (heap->gray_count == heap->gray_capacity) {
        size_t capacity = 2 * heap->gray_capacity + 1024;
        Gray *gray = realloc(heap->gray, capacity * sizeof *gray);
        if (!gray) {
            heap->lost_gray = true;
            return;
        }
        heap->gray = gray;
        heap->gray_capacity = capacity;
    }
    object->gc_bits |= GC_GRAY;
    heap->gray[heap->gray_count++] = (Gray){object, next};
}

void heap_shade(Heap *heap, Object *object) {
    CollectionTally *tally = heap->major && heap->phase != PHASE_IDLE ? &heap->majors : &heap->minors;
    if (!(object->gc_bits & GC_MARK)) tally->promoted_bytes += page_of(object)->cell_bytes;
    object->gc_bits = (uint8_t)((object->gc_bits & ~GC_MARK) | heap->mark);
    bool is_leaf = (object->type <= T_STRING || object->type == T_SYMBOL) && is_null(object->attributes);
    if (!is_leaf && !(object->gc_bits & GC_GRAY)) push_gray(heap, object, 0);
}

void heap_adopt_registers(Runtime *rt, const Env *frame) {
    if (!is_marked(rt->heap, &frame->header)) return;
    for (int32_t i = 0; i < frame->register_count; i++) heap_mark(rt, frame->registers[i]);
}

// Returns the work done.
static int64_t scan_gray(Runtime *rt) {
    Heap *heap = rt->heap;
    Gray gray = heap->gray[--heap->gray_count];
    Object *object = gray.object;
    object->gc_bits &= (uint8_t)~GC_GRAY;
    if (object->type == T_FREE) {
        if (object->refs == 0) heap_free_cell(heap, object);
        return 1;
    }
    if (!is_marked(heap, object)) return 1; // it was gray when a major collection began
    if (gray.next == 0) object_visit(rt, object, heap_mark);
    if (!holds_items(object)) return 1;
    Value list = object_value(object);
    int64_t end = length_of(list);
    if (end - gray.next > LIST_SLICE) push_gray(heap, object, end = gray.next + LIST_SLICE);
    for (int64_t i = gray.next; i < end; i++) heap_mark(rt, list_at(list, i));
    return 1 + (end > gray.next ? (end - gray.next) / 2 : 0);
}

static void mark_roots(Runtime *rt) {
    for (size_t i = 0; i < rt->scope_size; i++) heap_mark(rt, rt->scope[i]);
    for (const Pin *pin = rt->pins; pin; pin = pin->next) heap_mark(rt, pin->value);
    for (uint32_t i = 0; i < rt->symbols.capacity; i++) {
        const Symbol *symbol = rt->symbols.slots[i];
        if (!symbol) continue;
        heap_mark(rt, object_value(symbol));
        heap_mark(rt, symbol->global);
        heap_mark(rt, symbol->base);
    }
    if (rt->hooks.trace) rt->hooks.trace(rt);
}

static int64_t drain_gray(Runtime *rt, int64_t budget) {
    while (rt->heap->gray_count > 0 && budget > 0) budget -= scan_gray(rt);
    return budget;
}

// Marking is over when the roots, taken afresh, lead to nothing new within one step.
static int64_t mark_some(Runtime *rt, int64_t budget) {
    Heap *heap = rt->heap;
    budget = drain_gray(rt, budget);
    if (heap->gray_count > 0) return 0;
    mark_roots(rt);
    budget = drain_gray(rt, larger(budget, STEP_WORK / 2));
    if (heap->gray_count > 0) return 0;
    heap->phase = PHASE_SWEEPING;
    heap->birth_mark = heap->mark;
    heap->cursor = 0;
    return budget;
}

static int64_t sweep_object(Runtime *rt, Object *object) {
    if (object->type == T_FREE || is_marked(rt->heap, object) || rt->heap->lost_gray) return 1;
    object->refs++;
    object_clear(rt, object);
    release(rt, object_value(object));
    return 4;
}

static void end_collection(Runtime *rt) {
    Heap *heap = rt->heap;
    heap->phase = PHASE_IDLE;
    heap->birth_mark = 0;
    heap->nursery_count = 0;
    heap->payload_at_minor = pool_usage(rt->pool).live;
    if (heap->major) {
        heap->major_at = 2 * heap->live_bytes + (size_t)8 * NURSERY_BYTES;
        heap->payload_at_major = heap->payload_at_minor;
    }
    (heap->major ? &heap->majors : &heap->minors)->count++;
    heap_release_pages(heap);
}

// The cursor runs through the nursery and then, in a major collection, through the pages.
static void sweep_some(Runtime *rt, int64_t budget) {
    Heap *heap = rt->heap;
    for (; budget > 0 && heap->cursor < heap->nursery_count; heap->cursor++) {
        Object *object = heap->nursery[heap->cursor];
        object->gc_bits &= (uint8_t)~GC_LISTED;
        budget -= sweep_object(rt, object);
    }
    size_t end = heap->nursery_count + (heap->major ? heap->page_count : 0);
    for (; budget > 0 && heap->cursor < end; heap->cursor++) {
        Page *page = heap->pages[heap->cursor - heap->nursery_count];
        int64_t work = 0;
        for (size_t i = 0; i < page->capacity && page->used > 0; i++) work += sweep_object(rt, page_cell(page, i));
        budget -= 1 + work / 2;
    }
    if (heap->cursor == end) end_collection(rt);
}

static void begin_collection(Heap *heap, bool major) {
    heap->phase = PHASE_MARKING;
    heap->major = major;
    if (major) heap->mark ^= GC_MARK;
}

double thread_time_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void advance(Runtime *rt, int64_t budget) {
    Heap *heap = rt->heap;
    CollectionTally *tally = heap->major ? &heap->majors : &heap->minors;
    double start = thread_time_ms();
    size_t before = heap->live_bytes + pool_usage(rt->pool).live;
    if (heap->phase == PHASE_MARKING) budget = mark_some(rt, budget);
    if (heap->phase == PHASE_SWEEPING) sweep_some(rt, budget);
    size_t after = heap->live_bytes + pool_usage(rt->pool).live;
    double pause = thread_time_ms() - start;
    tally->total_ms += pause;
    if (pause > tally->longest_pause_ms) tally->longest_pause_ms = pause;
    if (before > after) tally->reclaimed_bytes += before - after;
    // Every symbol is a root, so a script with millions of keys must collect less often.
    size_t nursery = NURSERY_BYTES, for_roots = (size_t)rt->symbols.count * BYTES_PER_ROOT;
    heap->step_at = heap->live_bytes + (heap->phase != PHASE_IDLE ? STEP_BYTES
                                        : nursery > for_roots     ? nursery
                                                                  : for_roots);
}

void heap_collect(Runtime *rt) {
    if (rt->heap->phase != PHASE_IDLE) advance(rt, INT64_MAX);
    begin_collection(rt->heap, true);
    advance(rt, INT64_MAX);
}

void heap_note_payload(Runtime *rt, Buffer *buffer) {
    profile_birth(rt, buffer);
    if (!buffer || buffer->bytes < PAYLOAD_TRIGGER / 1024) return;
    if (pool_usage(rt->pool).live >= rt->heap->payload_at_minor + PAYLOAD_TRIGGER) rt->attention |= ATTENTION_COLLECT;
}

// Under stress, collections follow each other at every safepoint, and now and then a major one goes in tiny steps.
static void stress(Runtime *rt) {
    Heap *heap = rt->heap;
    if (heap->phase == PHASE_IDLE) begin_collection(heap, (heap->minors.count + heap->majors.count) % 64 == 63);
    advance(rt, heap->major ? 256 : INT64_MAX);
    if (heap->verifies) heap_verify(rt);
}

static bool is_over_budget(Runtime *rt) {
    PoolUsage usage = pool_usage(rt->pool);
    return rt->heap->live_bytes + usage.live > usage.budget + FREE_OBJECT_BYTES;
}

// Objects are held to the budget at safepoints, where an error can be handled. The growth that the next step waits for
// gives the handlers room.
static void keep_to_budget(Runtime *rt) {
    if (!is_over_budget(rt)) return;
    heap_collect(rt);
    if (is_over_budget(rt))
        raise_error(rt, "cannot allocate memory: small objects take %.1f Mb", (double)rt->heap->live_bytes / 0x1p20);
}

void heap_step(Runtime *rt) {
    Heap *heap = rt->heap;
    if (rt->options.gc_stress) {
        stress(rt);
        return;
    }
    rt->attention &= ~ATTENTION_COLLECT;
    pool_trim_idle(rt->pool);
    size_t payload = pool_usage(rt->pool).live;
    if (heap->phase == PHASE_IDLE) {
        bool payload_doubled = payload >= 2 * heap->payload_at_major + PAYLOAD_TRIGGER;
        begin_collection(heap, heap->live_bytes >= heap->major_at || payload_doubled);
    }
    // Filling a large payload takes far longer than a collection, so it pays for many steps.
    size_t grown = payload > heap->payload_at_minor ? payload - heap->payload_at_minor : 0;
    advance(rt, STEP_WORK + (grown >= PAYLOAD_TRIGGER ? (int64_t)(grown / 4096) : 0));
    keep_to_budget(rt);
}
