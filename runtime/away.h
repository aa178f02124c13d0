// Buffers whose cells need not be in this process's memory, and so do not count against its budget. Each has an address
// range of its full size, so that blocks and views work on it as on any other.
//
// A spilled buffer is a private file that has no name. It may be read anywhere, and whoever reads much of it drops the
// pages afterwards. A scattered buffer holds only the parts that this rank has made or received: see backends/mpi/.
#pragma once

#include "runtime/block.h"

Buffer *buffer_spilled(Pool *pool, int64_t count, size_t size, Status *status);
// `run_bytes` is about how much this rank will hold in one stretch.
Buffer *buffer_scattered(Pool *pool, size_t bytes, size_t run_bytes, Status *status);

// All accept NULL.
bool buffer_is_spilled(const Buffer *buffer);
bool buffer_is_scattered(const Buffer *buffer);
static inline bool buffer_is_away(const Buffer *buffer) {
    return buffer_is_spilled(buffer) || buffer_is_scattered(buffer);
}

// Where the block is spilled, takes its pages, and some around them, out of the process. No cell changes.
void block_drop_pages(Block block);
// Frees the whole pages of a scattered buffer that lie within the range. Their cells are lost.
void buffer_discard(Buffer *buffer, int64_t start, int64_t end);

// How much of a spilled buffer one thread reads or writes before it drops the pages.
enum { PAGED_BYTES = 16 << 20 };

static inline double block_bytes(const Block *block) {
    return (double)block->rows * (double)block->cols * (double)cell_size(block->cell);
}

// Makes a file with no name in the temporary folder. Returns its descriptor, or -1 with the reason in errno.
int open_temporary_file(void);
const char *temporary_folder(void);
