// Counting, dealing and sorting the entries of a sparse file.
#include "formats/dealing.h"

#include "runtime/buffers/away.h"
#include "runtime/sparse/work.h"

enum { USUAL_BINS = 512, LINE_BITS = 16, INDEX_BITS = 31 };
// Sorting a run takes four times its memory, so only a small share of the entries is being sorted at any time.
enum { SHORTEST_RUN = 1 << 14, RUNS = 256, SORTING_THREADS = 8 };

// ---- Counting

static void join_bins(LineTally *tally) {
    int64_t *counts = (int64_t *)tally->counts.data, bins = tally_bins(tally);
    for (int64_t bin = 0; bin < bins; bin += 2) counts[bin / 2] = counts[bin] + (bin + 1 < bins ? counts[bin + 1] : 0);
    tally->counts.length = (size_t)run_count(bins, 2) * sizeof *counts;
    tally->shift++;
}

bool tally_reach(LineTally *tally, int64_t line, Status *status) {
    while (line >> tally->shift >= USUAL_BINS && tally->shift < LINE_BITS) join_bins(tally);
    while (line >> tally->shift >= tally_bins(tally))
        if (!bytes_add(&tally->counts, &(int64_t){0}, sizeof(int64_t), status)) return false;
    return true;
}

// ---- Dealing

// Each bin holds the parts' entries in the order of the parts.
static void assign_berths(Dealer *dealer, const LineTally *tallies) {
    for (int64_t bin = 0; bin < dealer->bins; bin++)
        for (int64_t part = 0; part < dealer->parts; part++) {
            int64_t start = dealer->count;
            dealer->count += ((const int64_t *)tallies[part].counts.data)[bin];
            dealer->berths[part * dealer->bins + bin] = (Berth){start, dealer->count};
        }
}

static void expect_scatter(const Dealer *dealer, bool expected) {
    buffer_expect_scatter(dealer->block.index_buffer, expected);
    buffer_expect_scatter(dealer->block.value_buffer, expected);
    buffer_expect_scatter(dealer->line_buffer, expected);
}

bool dealer_open(Pool *pool, SparseBlock shape, LineTally *tallies, int64_t parts, Dealer *dealer, Status *status) {
    *dealer = (Dealer){.parts = parts};
    for (int64_t part = 0; part < parts; part++)
        if (!tally_reach(&tallies[part], larger(0, sparse_lines(&shape) - 1), status)) return false;
    dealer->bins = tally_bins(tallies);
    dealer->shift = tallies->shift;
    dealer->berths = array_new(pool, parts * dealer->bins, sizeof(Berth), &dealer->berth_buffer, status);
    if (!dealer->berths) return false;
    assign_berths(dealer, tallies);
    if (!sparse_new(pool, shape.rows, shape.cols, shape.by_row, dealer->count, &dealer->block, status)) return false;
    dealer->line_buffer = buffer_new_or_spilled(pool, dealer->count, sizeof *dealer->lines, status);
    if (dealer->line_buffer) dealer->lines = dealer->line_buffer->data;
    expect_scatter(dealer, true);
    return dealer->lines != NULL;
}

bool dealer_is_full(const Dealer *dealer) {
    for (int64_t i = 0; i < dealer->parts * dealer->bins; i++)
        if (dealer->berths[i].next != dealer->berths[i].end) return false;
    return true;
}

void dealer_close(Dealer *dealer) {
    sparse_release(&dealer->block);
    buffer_release(dealer->line_buffer);
    buffer_release(dealer->berth_buffer);
}

// ---- Cutting into runs. An entry's key is its line followed by its index.

// The entries first .. end, whose keys differ from `key` only in their last `bits` bits.
typedef struct Run {
    int64_t key, first, end;
    int bits;
} Run;

#define SWAP(Type, a, b)                                                                                               \
    do {                                                                                                               \
        Type swapped = (a);                                                                                            \
        (a) = (b);                                                                                                     \
        (b) = swapped;                                                                                                 \
    } while (false)

static bool has_key_bit(const Dealer *dealer, int64_t k, int bit) {
    return ((int64_t)dealer->lines[k] << INDEX_BITS | dealer->block.indices[k]) >> bit & 1;
}

// Returns where the entries with the bit begin.
static int64_t partition(const Dealer *dealer, int64_t first, int64_t end, int bit) {
    for (;;) {
        while (first < end && !has_key_bit(dealer, first, bit)) first++;
        while (first < end && has_key_bit(dealer, end - 1, bit)) end--;
        if (first == end) return first;
        SWAP(uint16_t, dealer->lines[first], dealer->lines[end - 1]);
        SWAP(int32_t, dealer->block.indices[first], dealer->block.indices[end - 1]);
        SWAP(double, dealer->block.values[first], dealer->block.values[end - 1]);
    }
}

static int64_t start_of_bin(const Dealer *dealer, int64_t bin) {
    return bin > dealer->bins ? dealer->count : dealer->berths[(dealer->parts - 1) * dealer->bins + bin - 1].end;
}

// Halves the run until its parts are short. Only a crowded bin has to be rearranged for that.
static bool cut_run(const Dealer *dealer, Run run, Bytes *runs, Status *status) {
    if (run.first == run.end) return true;
    bool is_short = run.end - run.first <= larger(SHORTEST_RUN, dealer->count / RUNS);
    if (run.bits == 0 || (is_short && run.bits <= LINE_BITS + INDEX_BITS))
        return bytes_add(runs, &run, sizeof run, status);
    int bit = run.bits - 1, bin_bits = dealer->shift + INDEX_BITS;
    int64_t key = run.key | INT64_C(1) << bit;
    int64_t middle =
        bit >= bin_bits ? start_of_bin(dealer, key >> bin_bits) : partition(dealer, run.first, run.end, bit);
    return cut_run(dealer, (Run){run.key, run.first, middle, bit}, runs, status) &&
           cut_run(dealer, (Run){key, middle, run.end, bit}, runs, status);
}

// ---- Sorting. A task's scratch holds the lines of its run's entries, counted from the run's first.

typedef struct Sorting {
    const Dealer *dealer;
    Run *runs;
    int64_t kept; // the distinct entries of the runs so far
} Sorting;

static bool are_in_order(const Triplets *entries) {
    for (int64_t k = 1; k < entries->count; k++)
        if (((int64_t)entries->i[k] << INDEX_BITS | entries->j[k]) <=
            ((int64_t)entries->i[k - 1] << INDEX_BITS | entries->j[k - 1]))
            return false;
    return true;
}

static bool sort_run(void *context, const JobTask *task) {
    const Dealer *dealer = ((Sorting *)context)->dealer;
    Run *run = &((Sorting *)context)->runs[task->index];
    int64_t count = run->end - run->first, top = run->key >> INDEX_BITS;
    int32_t *lines = (int32_t *)bytes_reserve(task->scratch, (size_t)count * sizeof *lines, task->status);
    if (!lines) return false;
    for (int64_t k = 0; k < count; k++) lines[k] = dealer->lines[run->first + k] - (uint16_t)top;
    int32_t *indices = dealer->block.indices + run->first;
    double *values = dealer->block.values + run->first;
    int64_t height = smaller(INT64_C(1) << larger(0, run->bits - INDEX_BITS), sparse_lines(&dealer->block) - top);
    Triplets entries = {height, sparse_span(&dealer->block), count, lines, indices, 0, values, REPEATS_ADD};
    if (are_in_order(&entries)) return true;
    SparseBlock sorted;
    if (!sparse_from_triplets(task->scratch->pool, 1, &entries, true, &sorted, task->status)) return false;
    run->end = run->first + sparse_count(&sorted);
    memcpy(indices, sorted.indices, (size_t)sparse_count(&sorted) * sizeof *indices);
    memcpy(values, sorted.values, (size_t)sparse_count(&sorted) * sizeof *values);
    sparse_entry_lines(&(Workspace){.threads = 1}, &sorted, 0, lines);
    sparse_release(&sorted);
    return true;
}

// Closes the gap that repeats have left before the run, and notes where each line that has entries ends.
static bool keep_run(void *context, const JobTask *task) {
    Sorting *sorting = context;
    const SparseBlock *block = &sorting->dealer->block;
    const Run *run = &sorting->runs[task->index];
    int64_t count = run->end - run->first, kept = sorting->kept, *ends = block->starts + 1 + (run->key >> INDEX_BITS);
    if (kept != run->first) {
        memmove(block->indices + kept, block->indices + run->first, (size_t)count * sizeof(int32_t));
        memmove(block->values + kept, block->values + run->first, (size_t)count * sizeof(double));
    }
    const int32_t *lines = (const int32_t *)task->scratch->data;
    for (int64_t k = 0; k < count; k++) ends[lines[k]] = kept + k + 1;
    sorting->kept += count;
    return true;
}

bool dealer_finish(const Job *job, Dealer *dealer, SparseBlock *block, Status *status) {
    int64_t *starts = dealer->block.starts, lines = sparse_lines(&dealer->block);
    memset(starts, 0, (size_t)(lines + 1) * sizeof *starts);
    expect_scatter(dealer, false);
    Job few = *job;
    few.threads = (int)smaller(job->threads, SORTING_THREADS);
    Bytes runs = {job->pool};
    bool ok = cut_run(dealer, (Run){0, 0, dealer->count, 2 * INDEX_BITS}, &runs, status);
    Sorting sorting = {dealer, (Run *)runs.data};
    ok = ok &&
         job_run(&few, (Loop){"sorting", (int64_t)(runs.length / sizeof(Run)), &sorting, sort_run, keep_run}, status);
    bytes_release(&runs);
    if (!ok) return false;
    for (int64_t line = 0; line < lines; line++) starts[line + 1] = larger(starts[line + 1], starts[line]);
    *block = sparse_retain(&dealer->block);
    return true;
}
