// Building compressed blocks from triplets, and changing a block's orientation.
//
// Both are one stable sort. Entries are first dealt into buckets of neighbouring lines, each small enough for the
// cache, and each bucket is then sorted by radix. Being stable, the result does not depend on the number of threads.
#include <omp.h>
#include <string.h>

#include "runtime/buffers/away.h"
#include "runtime/sparse/work.h"

enum { BIN_LIMIT = 4096, SMALLEST_BUCKET = 8192, DIGIT_BITS = 12 };

// The key is the line, followed by the bits of the index.
typedef struct Entry {
    uint64_t key;
    double value;
} Entry;

typedef struct Sorter {
    const int32_t *lines, *indices;
    const double *values;
    int64_t count, line_count, span;
    uint32_t base;
    Repeats repeats;
    bool indices_ascend; // so only the lines need sorting

    int index_bits;
    int parts;           // runs of the input, one for each thread
    int bin_shift, bins; // a bin is 2^bin_shift lines, and a bucket is a run of bins
    int64_t *tallies;    // for each part, the entries in each bin
    uint16_t bucket_of[BIN_LIMIT];
    Piece buckets[CHUNK_LIMIT];
    int bucket_count;
    int64_t largest_bucket;
} Sorter;

static int bits_to_number(int64_t count) { return count <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)count - 1); }

// Returns false where a triplet lies outside the matrix.
static bool tally_part(const Sorter *sorter, int part) {
    Range range = even_chunk(sorter->count, part, sorter->parts);
    int64_t *restrict tallies = sorter->tallies + (int64_t)part * sorter->bins;
    for (int64_t k = range.first; k < range.end; k++) {
        uint32_t line = (uint32_t)sorter->lines[k] - sorter->base;
        if (line >= sorter->line_count || (uint32_t)sorter->indices[k] - sorter->base >= sorter->span) return false;
        tallies[line >> sorter->bin_shift]++;
    }
    return true;
}

static bool tally(Workspace *work, Sorter *sorter) {
    int64_t most_bins = sorter->count / 256 < BIN_LIMIT ? sorter->count / 256 + 1 : BIN_LIMIT;
    while ((sorter->line_count - 1) >> sorter->bin_shift >= most_bins) sorter->bin_shift++;
    sorter->bins = (int)((sorter->line_count - 1) >> sorter->bin_shift) + 1;
    sorter->parts = smaller(chunk_count(sorter->count), work->threads);
    sorter->tallies = workspace_zeros(work, (int64_t)sorter->parts * sorter->bins, sizeof(int64_t));
    if (!sorter->tallies) return false;
    atomic_bool outside = false;
    EACH_CHUNK(work, part, sorter->parts, if (!tally_part(sorter, part)) outside = true);
    return !outside || status_fail(work->status, "each (i, j) must lie inside the matrix, and not be NA");
}

static void choose_buckets(Sorter *sorter) {
    int64_t target = sorter->count / (CHUNK_LIMIT - 1) + 1;
    target = larger(target, SMALLEST_BUCKET);
    Piece bucket = {0};
    for (int bin = 0; bin < sorter->bins; bin++) {
        sorter->bucket_of[bin] = (uint16_t)sorter->bucket_count;
        for (int part = 0; part < sorter->parts; part++) bucket.count += sorter->tallies[part * sorter->bins + bin];
        bool last = bin == sorter->bins - 1;
        if (bucket.count < target && !last) continue;
        bucket.lines.end = last ? sorter->line_count : (int64_t)(bin + 1) << sorter->bin_shift;
        sorter->largest_bucket = larger(sorter->largest_bucket, bucket.count);
        sorter->buckets[sorter->bucket_count++] = bucket;
        bucket = (Piece){.lines.first = bucket.lines.end, .offset = bucket.offset + bucket.count};
    }
}

static void deal_part(const Sorter *sorter, int part, Entry *entries) {
    Entry *next[CHUNK_LIMIT];
    for (int bucket = 0; bucket < sorter->bucket_count; bucket++)
        next[bucket] = entries + sorter->buckets[bucket].offset;
    for (int earlier = 0; earlier < part; earlier++)
        for (int bin = 0; bin < sorter->bins; bin++)
            next[sorter->bucket_of[bin]] += sorter->tallies[earlier * sorter->bins + bin];

    Range range = even_chunk(sorter->count, part, sorter->parts);
    const int32_t *lines = sorter->lines, *indices = sorter->indices;
    const double *values = sorter->values;
    uint32_t base = sorter->base;
    int bin_shift = sorter->bin_shift, index_bits = sorter->index_bits;
    for (int64_t k = range.first; k < range.end; k++) {
        uint64_t line = (uint32_t)lines[k] - base;
        Entry *place = next[sorter->bucket_of[line >> bin_shift]]++;
        __builtin_prefetch(place + 8, 1);
        *place = (Entry){line << index_bits | ((uint32_t)indices[k] - base), values ? values[k] : 1};
    }
}

static bool is_sorted(const Entry *entries, int64_t count) {
    for (int64_t k = 1; k < count; k++)
        if (entries[k].key < entries[k - 1].key) return false;
    return true;
}

static void sort_by_digit(const Entry *from, Entry *to, int64_t count, uint64_t least, int shift, int bits) {
    int64_t places[1 << DIGIT_BITS];
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    memset(places, 0, sizeof places[0] << bits);
    for (int64_t k = 0; k < count; k++) places[(from[k].key - least) >> shift & mask]++;
    int64_t total = 0;
    for (uint64_t digit = 0; digit <= mask; digit++) {
        int64_t size = places[digit];
        places[digit] = total;
        total += size;
    }
    for (int64_t k = 0; k < count; k++) to[places[(from[k].key - least) >> shift & mask]++] = from[k];
}

// Returns whichever of the two arrays ends up holding the sorted entries.
static const Entry *sort_bucket(const Sorter *sorter, const Piece *bucket, Entry *entries, Entry *spare) {
    if (is_sorted(entries, bucket->count)) return entries;
    int shift = sorter->indices_ascend ? sorter->index_bits : 0;
    int top = sorter->index_bits + bits_to_number(bucket->lines.end - bucket->lines.first);
    int widest = bucket->count < 1 << DIGIT_BITS ? bits_to_number(bucket->count) + 1 : DIGIT_BITS;
    widest = smaller(widest, DIGIT_BITS);
    for (int passes = (top - shift + widest - 1) / widest; passes > 0; passes--) {
        int bits = (top - shift + passes - 1) / passes;
        sort_by_digit(entries, spare, bucket->count, (uint64_t)bucket->lines.first << sorter->index_bits, shift, bits);
        shift += bits;
        Entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static double combine(Repeats repeats, double earlier, double later) {
    if (repeats == REPEATS_LAST) return later;
    if (repeats == REPEATS_OR && (fabs(earlier) > 0 || fabs(later) > 0)) return 1;
    return earlier + later;
}

// Writes a bucket's sorted entries at its offset, and leaves its count at the number of distinct cells.
static void emit_bucket(const Sorter *sorter, Piece *bucket, const Entry *entries, const SparseBlock *block) {
    int64_t *ends = block->starts + 1;
    int32_t *indices = block->indices;
    double *values = block->values;
    Range lines = bucket->lines;
    memset(ends + lines.first, 0, (size_t)(lines.end - lines.first) * sizeof(int64_t));
    int index_bits = sorter->index_bits;
    uint64_t previous = UINT64_MAX, index_mask = (UINT64_C(1) << index_bits) - 1;
    int64_t next = bucket->offset;
    for (const Entry *entry = entries, *end = entries + bucket->count; entry < end; entry++) {
        if (entry->key == previous) {
            values[next - 1] = combine(sorter->repeats, values[next - 1], entry->value);
            continue;
        }
        previous = entry->key;
        indices[next] = (int32_t)(previous & index_mask);
        values[next] = entry->value;
        ends[previous >> index_bits] = ++next;
    }
    bucket->count = next - bucket->offset;
    int64_t reached = bucket->offset;
    for (int64_t line = lines.first; line < lines.end; line++) ends[line] = reached = larger(ends[line], reached);
}

static bool sort_into(Workspace *work, Sorter *sorter, const SparseBlock *block) {
    sorter->line_count = sparse_lines(block);
    sorter->span = sparse_span(block);
    sorter->index_bits = bits_to_number(sorter->span);
    if (!tally(work, sorter)) return false;
    choose_buckets(sorter);
    Entry *entries = workspace_take(work, sorter->count, sizeof(Entry));
    if (!entries) return false;
    const Buffer *dealt = work->temporaries[work->count - 1];
    buffer_expect_scatter(dealt, true);
    EACH_CHUNK(work, part, sorter->parts, deal_part(sorter, part, entries));
    buffer_expect_scatter(dealt, false);

    // Only a thread that meets a large bucket touches much of its spare room, but all of it counts as taken.
    Workspace team = {.threads = sorter->parts};
    while (team.threads > 2 && team.threads * sorter->largest_bucket > 2 * sorter->count) team.threads--;
    Entry *spares = workspace_take(work, team.threads * sorter->largest_bucket, sizeof(Entry));
    if (!spares) return false;
    EACH_CHUNK(&team, k, sorter->bucket_count, {
        Piece *bucket = &sorter->buckets[k];
        Entry *spare = spares + k_thread * sorter->largest_bucket;
        emit_bucket(sorter, bucket, sort_bucket(sorter, bucket, entries + bucket->offset, spare), block);
    });
    return true;
}

// Fills a new block and closes the workspace. Releases the block on failure.
static bool build(Workspace *work, Sorter *sorter, SparseBlock *block) {
    if (!work->status->failed) sort_into(work, sorter, block);
    if (workspace_close(work)) return sparse_close_gaps(work, block, sorter->buckets, sorter->bucket_count);
    sparse_release(block);
    return false;
}

bool sparse_from_triplets(Pool *pool, int threads, const Triplets *triplets, bool by_row, SparseBlock *block,
                          Status *status) {
    if (!sparse_new(pool, triplets->rows, triplets->cols, by_row, triplets->count, block, status)) return false;
    Workspace work = {pool, threads, status};
    Sorter sorter = {.lines = by_row ? triplets->i : triplets->j,
                     .indices = by_row ? triplets->j : triplets->i,
                     .values = triplets->values,
                     .count = triplets->count,
                     .base = (uint32_t)triplets->base,
                     .repeats = triplets->repeats};
    return build(&work, &sorter, block);
}

bool sparse_oriented(Pool *pool, int threads, const SparseBlock *from, bool by_row, SparseBlock *block,
                     Status *status) {
    if (from->by_row == by_row) {
        *block = sparse_retain(from);
        return true;
    }
    int64_t count = sparse_count(from);
    if (!sparse_new(pool, from->rows, from->cols, by_row, count, block, status)) return false;
    Workspace work = {pool, threads, status};
    int32_t *lines = workspace_take(&work, count, sizeof(int32_t));
    if (lines) sparse_entry_lines(&work, from, 0, lines);
    Sorter sorter = {
        .lines = from->indices, .indices = lines, .values = from->values, .count = count, .indices_ascend = true};
    return build(&work, &sorter, block);
}
