// Buffers whose cells need not be in this process's memory, and so do not count against its budget. Each has an address
// range of its full size, so that blocks and views work on it as on any other.
//
// A spilled buffer is a private file that has no name. It may be read and written anywhere: see
// runtime/buffers/pager.h. A streamed buffer has no cells at its addresses. They come from a file of the user's, by
// block_read(), until it is settled, which makes it a spilled one. A scattered buffer holds only the parts that this
// rank has made or received: see backends/mpi/.
#pragma once

#include "runtime/block.h"

Buffer *buffer_spilled(Pool *pool, int64_t count, size_t size, Status *status);
// Where the program already works on about as much data on disk, a buffer that would crowd the memory is spilled.
// Otherwise it is buffer_new().
Buffer *buffer_new_or_spilled(Pool *pool, int64_t count, size_t size, Status *status);
// Moves a large buffer of the pool's to disk, where it keeps its addresses. No other thread may be using it.
bool buffer_spill(Buffer *buffer);
// `run_bytes` is about how much this rank will hold in one stretch.
Buffer *buffer_scattered(Pool *pool, size_t bytes, size_t run_bytes, Status *status);
// One that is spilled too, and of which this rank will hold about `share_bytes`.
Buffer *buffer_scattered_on_disk(Pool *pool, size_t bytes, size_t share_bytes, Status *status);

// All accept NULL.
bool buffer_is_spilled(const Buffer *buffer);
bool buffer_is_streamed(const Buffer *buffer);
bool buffer_is_scattered(const Buffer *buffer);
bool buffer_is_away(const Buffer *buffer);
static inline bool buffer_is_on_disk(const Buffer *buffer) {
    return buffer_is_spilled(buffer) || buffer_is_streamed(buffer);
}

// Gives one scattered buffer the pages of another, which is then good only to release. Both must be in memory and of
// one size, or else it returns false.
bool buffer_take_pages(Buffer *to, Buffer *from);
// Frees the whole pages of a scattered buffer that lie within the range. Their cells are lost.
void buffer_discard(Buffer *buffer, int64_t start, int64_t end);
// Says whether a buffer, if it is spilled, is about to be written in many places at once.
void buffer_expect_scatter(const Buffer *buffer, bool expected);

// Whether so many bytes would take over half of what the budget has left. The rest is for scratch and for results.
bool crowds_memory(Pool *pool, double bytes);
// Adds to, or takes from, the size of the data on disk that buffer_new_or_spilled() goes by.
void pool_count_on_disk(Pool *pool, int64_t bytes);
double pool_bytes_spilled(Pool *pool);

// ---- Streaming

// The rows of a matrix in a file. It may be read from several threads at once.
typedef struct Feed {
    int64_t rows, cols;
    CellType cell;
    int64_t longest_run; // of the rows that the file holds together, and that are cheapest to read together
    // Where the run that holds this row ends.
    int64_t (*run_end)(const struct Feed *feed, int64_t row);
    // Fills a block that lies by column, and has all the columns.
    bool (*read)(const struct Feed *feed, int64_t first, Block to, int threads, Status *status);
    void (*read_ahead)(const struct Feed *feed, int64_t first, int64_t end);
    void (*close)(struct Feed *feed);
} Feed;

// A packed block, with one count of its buffer. It takes over the feed, also on failure.
bool block_streamed(Pool *pool, Feed *feed, Block *block, Status *status);
// Copies the file of a streamed buffer to a spilled one at the same addresses, and does nothing to any other.
bool buffer_settle(Buffer *buffer, int threads, Status *status);

// The same rows of a block that is on disk and lies by column, with all the columns that must be read with them.
Block block_widened(Block block);
static inline int64_t first_column_in(const Block *widened, const Block *block) {
    return ((char *)block->data - (char *)widened->data) / (int64_t)cell_size(block->cell) / block->stride;
}
// Whether block_read() is the way to read the block, once it is widened. Any other is read in place, once settled.
bool block_is_readable(const Block *block);
// Between a block that is on disk and one of its shape in memory, which both lie by column. No page gets mapped.
bool block_read(Block to, Block from, int threads, Status *status);
bool block_write(Block to, Block from, Status *status);
// Begins to bring the block from the disk.
void block_read_ahead(Block block);
// How many rows of a block on disk to take, from its top, so as to have at least `rows` and end where a run does.
int64_t block_whole_runs(Block block, int64_t rows);
int64_t block_longest_run(const Block *block);

// How many rows of this width to move to or from the disk at once.
int64_t rows_per_slab(Pool *pool, const Block *block);

static inline double block_bytes(const Block *block) {
    return (double)block->rows * (double)block->cols * (double)cell_size(block->cell);
}

// ---- Temporary files

// Makes a file with no name in the temporary folder. Returns its descriptor, or -1 with the reason in errno.
int open_temporary_file(void);
const char *temporary_folder(void);

// A spilled buffer that is made by appending. Start one zeroed.
typedef struct SpillFile {
    bool is_open;
    int fd;
    int64_t bytes;
} SpillFile;

bool spill_append(SpillFile *file, const void *data, size_t length, Status *status);
// The buffer takes over the file.
Buffer *spill_finish(Pool *pool, SpillFile *file, Status *status);
void spill_close(SpillFile *file);
