// The heap of small objects: pages of fixed-size cells that never move, and a generational collector over them.
//
// Counts free most objects the moment that they die (runtime/value.h), so the collector is left with cycles.
// A marked object is old, and stays marked until a major collection changes what the mark is.
//
// Invariant: no marked object refers to an unmarked one, unless it is still on the gray stack. heap_store() keeps this
// by marking what is stored, which serves as both the generational and the incremental barrier. The registers of a
// running frame are exempt: they are roots, and heap_adopt_registers() mends them when the frame ends.
#pragma once

#include <string.h>

#include "runtime/runtime.h"

enum { PAGE_BYTES = 32 << 10, CELL_UNIT = 16, LARGEST_CELL = 2048, SIZE_CLASS_COUNT = 29, LARGE_CLASS = 0 };
// In Object.gc_bits. GC_LISTED belongs to the cell, and outlasts the object.
enum { GC_MARK = 3, GC_GRAY = 4, GC_LISTED = 8 };

typedef struct FreeCell {
    Object header;
    struct FreeCell *next;
} FreeCell;

// An object above LARGEST_CELL has a page to itself.
typedef struct Page {
    FreeCell *free;
    struct Page *next_open; // among the pages of its class that have a free cell
    size_t cell_bytes;
    uint32_t used, capacity;
    uint8_t size_class;
    bool open; // in that list, or the one being allocated from
    _Alignas(CELL_UNIT) char cells[];
} Page;

typedef struct Gray {
    Object *object;
    int64_t next; // a long list is scanned in slices
} Gray;

typedef struct CollectionTally {
    int64_t count;
    double total_ms, longest_pause_ms;
    size_t reclaimed_bytes, promoted_bytes;
} CollectionTally;

typedef enum Phase { PHASE_IDLE, PHASE_MARKING, PHASE_SWEEPING } Phase;

typedef struct Heap {
    Page *current[SIZE_CLASS_COUNT], *open_pages[SIZE_CLASS_COUNT];
    uint8_t class_of[LARGEST_CELL / CELL_UNIT + 1];
    uint8_t mark;       // 1 or 2
    uint8_t birth_mark; // 0, or `mark` during a sweep
    size_t live_bytes;  // in cells
    size_t step_at;     // the live_bytes at which the collector next runs

    Object **nursery; // the cells that have held a young object since the last collection
    size_t nursery_count, nursery_capacity;
    Gray *gray;
    size_t gray_count, gray_capacity;
    Page **pages;
    size_t page_count, page_capacity, empty_pages;

    Phase phase;
    bool major;
    bool lost_gray;  // the gray stack once could not grow, so marks can no longer be trusted and nothing is swept
    size_t cursor;   // of the sweep
    size_t major_at; // the live_bytes at which the next collection is a major one
    size_t payload_at_minor, payload_at_major;
    int free_depth;
    int64_t fail_after; // where positive, the allocation that counts it down to zero fails
    bool verifies;      // under stress, check the invariants at each step
    const char *broken; // the one that was found broken
    double opened_ms;
    CollectionTally minors, majors;
} Heap;

// The calling thread's processor time.
double thread_time_ms(void);

Heap *heap_open(void);
// Frees every object, whatever its count.
void heap_close(Runtime *rt);

static inline Page *page_of(const Object *object) {
    if (object->size_class == LARGE_CLASS) return (Page *)((char *)object - offsetof(Page, cells));
    return (Page *)((char *)object - ((uintptr_t)object & (PAGE_BYTES - 1)));
}
static inline Object *page_cell(Page *page, size_t index) { return (Object *)(page->cells + index * page->cell_bytes); }

#define EACH_OBJECT(heap, object)                                                                                      \
    for (size_t p = 0; p < (heap)->page_count; p++)                                                                    \
        for (size_t i = 0; i < (heap)->pages[p]->capacity; i++)                                                        \
            if (((object) = page_cell((heap)->pages[p], i))->type != T_FREE)

// An object with a count of 1, which is the caller's, and no attributes. The rest of it is uninitialized.
void *heap_allocate(Runtime *rt, Type type, size_t bytes);
#define CLEAR_BODY(object) memset((Object *)(object) + 1, 0, sizeof *(object) - sizeof(Object))
// Puts back the cell of an object that holds nothing any more.
void heap_free_cell(Heap *heap, Object *object);
// Returns empty pages to the system. Only between collections.
void heap_release_pages(Heap *heap);
// For tests of failing allocations: see Heap.fail_after.
static inline void heap_count_allocation(Runtime *rt) {
    if (rt->heap->fail_after > 0 && --rt->heap->fail_after == 0) raise_out_of_memory(rt);
}

void heap_shade(Heap *heap, Object *object);
static inline bool is_marked(const Heap *heap, const Object *object) {
    return (object->gc_bits & GC_MARK) == heap->mark;
}

static inline void heap_mark(Runtime *rt, Value v) {
    if (is_object(v) && !is_marked(rt->heap, as_object(v))) heap_shade(rt->heap, as_object(v));
}

static inline void heap_barrier(Runtime *rt, const void *holder, Value v) {
    if (is_object(v) && is_marked(rt->heap, holder)) heap_mark(rt, v);
}

// The one way to store a value in an object. What it replaces lives on until the current scope closes.
void heap_store(Runtime *rt, const void *holder, Value *place, Value v);
void heap_adopt_registers(Runtime *rt, const Env *frame);
// Payloads count toward the collector's triggers: call this when a vector has gained one.
void heap_note_payload(Runtime *rt, Buffer *buffer);

// Does a bounded amount of the collector's work. Call it only at a safepoint, where ATTENTION_COLLECT is set.
void heap_step(Runtime *rt);
// A whole major collection.
void heap_collect(Runtime *rt);
// NULL, or the invariant that is broken.
const char *heap_verify(Runtime *rt);
