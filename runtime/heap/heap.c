// Pages and cells.
#include "runtime/heap/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/heap/object.h"
#include "runtime/poison.h"
#include "runtime/scope.h"

enum { FIRST_STEP_BYTES = 1 << 20, SPARE_PAGES = 256 };

// Every multiple of the unit up to 256 bytes, then four sizes to each doubling.
static size_t class_bytes(int size_class) {
    if (size_class <= 16) return (size_t)size_class * CELL_UNIT;
    int step = size_class - 17;
    return (size_t)(5 + step % 4) * (64U << (step / 4));
}

Heap *heap_open(void) {
    Heap *heap = calloc(1, sizeof *heap);
    if (!heap) return NULL;
    int size_class = 2; // the smallest cell that holds a FreeCell
    for (size_t units = 0; units <= LARGEST_CELL / CELL_UNIT; units++) {
        if (units * CELL_UNIT > class_bytes(size_class)) size_class++;
        heap->class_of[units] = (uint8_t)size_class;
    }
    heap->mark = 1;
    heap->opened_ms = thread_time_ms();
    heap->step_at = FIRST_STEP_BYTES;
    heap->major_at = (size_t)8 * FIRST_STEP_BYTES;
    return heap;
}

// Pages are mapped, so that an empty one can go back to the system.
static Page *map_page(void) {
    char *start = mmap(NULL, (size_t)2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    size_t lead = PAGE_BYTES - ((uintptr_t)start & (PAGE_BYTES - 1));
    munmap(start, lead);
    if (lead < PAGE_BYTES) munmap(start + lead + PAGE_BYTES, PAGE_BYTES - lead);
    return (Page *)(start + lead);
}

static void free_page(Page *page) {
    if (page->size_class == LARGE_CLASS) {
        free(page);
        return;
    }
    ASAN_UNPOISON_MEMORY_REGION(page, PAGE_BYTES);
    munmap(page, PAGE_BYTES);
}

void heap_close(Runtime *rt) {
    Heap *heap = rt->heap;
    for (size_t p = 0; p < heap->page_count; p++)
        for (size_t i = 0; i < heap->pages[p]->capacity; i++) object_drop_payload(rt, page_cell(heap->pages[p], i));
    for (size_t p = 0; p < heap->page_count; p++) free_page(heap->pages[p]);
    free(heap->pages);
    free(heap->nursery);
    free(heap->gray);
    free(heap);
}

static void push_free(Page *page, Object *object) {
    FreeCell *cell = (FreeCell *)object;
    cell->header.type = T_FREE;
    cell->next = page->free;
    page->free = cell;
    ASAN_POISON_MEMORY_REGION(cell + 1, page->cell_bytes - sizeof *cell);
}

static Page *page_new(Runtime *rt, int size_class, size_t cell_bytes) {
    Heap *heap = rt->heap;
    if (heap->page_count == heap->page_capacity) {
        size_t capacity = 2 * heap->page_capacity + 64;
        Page **pages = realloc(heap->pages, capacity * sizeof(Page *));
        if (!pages) raise_out_of_memory(rt);
        heap->pages = pages;
        heap->page_capacity = capacity;
    }
    bool large = size_class == LARGE_CLASS;
    Page *page = large ? malloc(sizeof(Page) + cell_bytes) : map_page();
    if (!page) raise_out_of_memory(rt);
    uint32_t capacity = large ? 1 : (uint32_t)((PAGE_BYTES - sizeof(Page)) / cell_bytes);
    *page = (Page){.cell_bytes = cell_bytes, .capacity = capacity, .size_class = (uint8_t)size_class, .open = true};
    for (size_t i = capacity; i-- > 0;) {
        *page_cell(page, i) = (Object){.size_class = (uint8_t)size_class};
        push_free(page, page_cell(page, i));
    }
    heap->pages[heap->page_count++] = page;
    heap->empty_pages++;
    return page;
}

// Dead large cells are reused where they fit, as the frames of one big function do.
static Page *large_page(Runtime *rt, size_t bytes) {
    Page **link = &rt->heap->open_pages[LARGE_CLASS];
    for (int tries = 0; *link && tries < 8; tries++, link = &(*link)->next_open) {
        Page *page = *link;
        if (page->cell_bytes < bytes || page->cell_bytes > 2 * bytes) continue;
        *link = page->next_open;
        page->open = false;
        return page;
    }
    Page *page = page_new(rt, LARGE_CLASS, bytes);
    page->open = false;
    return page;
}

static __attribute__((noinline)) Page *page_with_room(Runtime *rt, size_t bytes) {
    if (bytes > LARGEST_CELL) return large_page(rt, bytes);
    Heap *heap = rt->heap;
    int size_class = heap->class_of[(bytes + CELL_UNIT - 1) / CELL_UNIT];
    Page *page = heap->open_pages[size_class];
    if (page) {
        heap->open_pages[size_class] = page->next_open;
    } else {
        page = page_new(rt, size_class, class_bytes(size_class));
    }
    if (heap->current[size_class]) heap->current[size_class]->open = false;
    return heap->current[size_class] = page;
}

// A cell that cannot be listed waits for a major collection.
static __attribute__((noinline)) void list_in_nursery(Heap *heap, Object *object) {
    if (heap->nursery_count == heap->nursery_capacity) {
        size_t capacity = 2 * heap->nursery_capacity + 4096;
        Object **nursery = realloc(heap->nursery, capacity * sizeof(Object *));
        if (!nursery) return;
        heap->nursery = nursery;
        heap->nursery_capacity = capacity;
    }
    heap->nursery[heap->nursery_count++] = object;
    object->gc_bits |= GC_LISTED;
}

void *heap_allocate(Runtime *rt, Type type, size_t bytes) {
    Heap *heap = rt->heap;
    heap_count_allocation(rt);
    Page *page = bytes <= LARGEST_CELL ? heap->current[heap->class_of[(bytes + CELL_UNIT - 1) / CELL_UNIT]] : NULL;
    if (!page || !page->free) page = page_with_room(rt, bytes);
    Object *object = &page->free->header;
    page->free = page->free->next;
    heap->empty_pages -= page->used++ == 0;
    ASAN_UNPOISON_MEMORY_REGION(object, page->cell_bytes);
    uint8_t gc_bits = (object->gc_bits & GC_LISTED) | heap->birth_mark;
    *object = (Object){type, page->size_class, gc_bits, 0, 1, NIL};
    if (!gc_bits) list_in_nursery(heap, object);
    heap->live_bytes += page->cell_bytes;
    if (heap->live_bytes >= heap->step_at) rt->attention |= ATTENTION_COLLECT;
    return object;
}

static void open_page(Heap *heap, Page *page) {
    page->open = true;
    page->next_open = heap->open_pages[page->size_class];
    heap->open_pages[page->size_class] = page;
}

void heap_free_cell(Heap *heap, Object *object) {
    Page *page = page_of(object);
    push_free(page, object);
    heap->live_bytes -= page->cell_bytes;
    heap->empty_pages += --page->used == 0;
    if (!page->open) open_page(heap, page);
}

void heap_release_pages(Heap *heap) {
    if (heap->empty_pages <= SPARE_PAGES) return;
    memset(heap->current, 0, sizeof heap->current);
    memset(heap->open_pages, 0, sizeof heap->open_pages);
    size_t kept = 0, quota = SPARE_PAGES; // which bounds the pause
    for (size_t p = 0; p < heap->page_count; p++) {
        Page *page = heap->pages[p];
        if (page->used == 0 && quota > 0) {
            free_page(page);
            heap->empty_pages--;
            quota--;
            continue;
        }
        heap->pages[kept++] = page;
        page->open = false;
        if (page->free) open_page(heap, page);
    }
    heap->page_count = kept;
}

void heap_store(Runtime *rt, const void *holder, Value *place, Value v) {
    heap_barrier(rt, holder, v);
    Value old = *place;
    *place = retain(v);
    if (is_object(old) && as_object(old)->refs > 1) {
        as_object(old)->refs--;
    } else {
        scope_adopt(rt, old);
    }
}
