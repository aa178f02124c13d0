// Counting the heap's objects by type, and reporting on the collector.
#include "runtime/heap/census.h"

#include "runtime/function.h"
#include "runtime/heap/heap.h"
#include "runtime/heap/object.h"
#include "runtime/scope.h"
#include "runtime/text/chunks.h"

static size_t needed_bytes(const Object *object) {
    Value v = object_value(object);
    switch (object->type) {
    case T_SYMBOL: return sizeof(Symbol) + strlen(symbol_name(v)) + 1;
    case T_CLOSURE: return sizeof(Closure);
    case T_BUILTIN: return sizeof(BuiltinFunction);
    case T_ENV: return sizeof(Env) + (size_t)as_env(v)->register_count * sizeof(Value);
    case T_PROMISE: return sizeof(Promise);
    case T_CODE: return sizeof(Code);
    case T_EXTERNAL: return sizeof(External);
    default: break;
    }
    const Vector *vector = as_vector(v);
    if (vector->data != vector + 1) return sizeof(Vector);
    size_t text =
        object->type == T_STRING && is_inline_text(vector, vector->text) ? sizeof(TextChunk) + vector->text->used : 0;
    return sizeof(Vector) + (size_t)vector->length * type_cell_size(object->type) + text;
}

// Every block but an object's last gives up a word to link to the next.
static size_t in_uniform_blocks(size_t bytes, size_t block_words) {
    size_t words = (bytes + sizeof(Value) - 1) / sizeof(Value);
    return (words + block_words - 3) / (block_words - 1) * block_words * sizeof(Value);
}

Census heap_census(const Runtime *rt) {
    Census census = {0};
    const Object *object;
    EACH_OBJECT(rt->heap, object) {
        size_t bytes = needed_bytes(object);
        int bin = 0;
        while (bin < SIZE_BINS - 1 && bytes > (size_t)32 << bin) bin++;
        census.objects++;
        census.by_size[bin]++;
        census.needed_bytes += bytes;
        census.cell_bytes += page_of(object)->cell_bytes;
        for (int k = 0; k < UNIFORM_BLOCK_COUNT; k++)
            census.uniform_bytes[k] += in_uniform_blocks(bytes, (size_t)8 << k);
    }
    return census;
}

static double overhead(size_t needed, size_t taken) { return taken ? 1 - (double)needed / (double)taken : 0; }
double census_overhead(const Census *census) { return overhead(census->needed_bytes, census->cell_bytes); }

static void add_tally(Text *text, const char *name, const CollectionTally *tally) {
    text_printf(text, "%-8s %8lld %10.3f %12.3f %10.1f %14.1f %13.1f\n", name, (long long)tally->count,
                tally->count ? tally->total_ms / (double)tally->count : 0, tally->longest_pause_ms, tally->total_ms,
                (double)tally->reclaimed_bytes / 0x1p20, (double)tally->promoted_bytes / 0x1p20);
}

static void add_collections(Text *text, const Heap *heap) {
    text_printf(text, "%-8s %8s %10s %12s %10s %14s %13s\n", "", "count", "mean ms", "longest ms", "total ms",
                "reclaimed MB", "promoted MB");
    add_tally(text, "minor", &heap->minors);
    add_tally(text, "major", &heap->majors);
    size_t reclaimed = heap->minors.reclaimed_bytes + heap->majors.reclaimed_bytes;
    if (reclaimed)
        text_printf(text, "Minor collections freed %.1f%% of what the collector did.\n",
                    100 * (double)heap->minors.reclaimed_bytes / (double)reclaimed);
    double running_ms = thread_time_ms() - heap->opened_ms;
    text_printf(text, "Throughput: %.2f%% of the interpreter's time was spent outside the collector.\n",
                100 - 100 * (heap->minors.total_ms + heap->majors.total_ms) / running_ms);
}

static void add_sizes(Text *text, const Census *census) {
    text_printf(text, "\n%zu objects at exit, by size:\n", census->objects);
    for (int bin = 0; bin < SIZE_BINS; bin++) {
        bool is_last = bin == SIZE_BINS - 1;
        text_printf(text, "  %s %4d bytes %10zu ", is_last ? " over" : "up to", 32 << (bin - is_last),
                    census->by_size[bin]);
        text_repeat(text, '#', (int64_t)(40 * census->by_size[bin] / census->objects));
        text_add_char(text, '\n');
    }
    text_printf(text, "\nOverhead of the block sizes in use: %.1f%%\n", 100 * census_overhead(census));
    int best = 0;
    for (int k = 1; k < UNIFORM_BLOCK_COUNT; k++)
        if (census->uniform_bytes[k] < census->uniform_bytes[best]) best = k;
    for (int k = 0; k < UNIFORM_BLOCK_COUNT; k++)
        text_printf(text, "  with uniform blocks of %2d words: %.1f%%%s\n", 8 << k,
                    100 * overhead(census->needed_bytes, census->uniform_bytes[k]),
                    k == best ? " (the best of these)" : "");
}

void print_collector_report(Runtime *rt) {
    Census census = heap_census(rt);
    Text text = text_new(rt);
    add_collections(&text, rt->heap);
    add_sizes(&text, &census);
    output_write(rt, STREAM_ERROR, text.chars, text.length);
}
