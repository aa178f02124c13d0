// Keeps a pass over spilled blocks from holding their pages.
#pragma once

#include "backends/tiles.h"

// How many rows a thread takes between drops, or 0 where nothing in the pass is spilled.
int64_t paging_rows(const Sweep *sweep);
// Drops what these rows of the pass have read or written.
void drop_rows(const Sweep *sweep, int64_t first, int64_t end);
