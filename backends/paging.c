// Dropping the pages that a pass has been through.
#include "backends/paging.h"

#include "runtime/away.h"

int64_t paging_rows(const Sweep *sweep) {
    // A gathered cell may bring a whole stretch of the file with it.
    enum { GATHERED_BYTES = 4 << 10 };
    int64_t row_bytes = 0;
    for (int i = 0; i < sweep->pass->step_count; i++) {
        const Block *source = &sweep->sources[i];
        if (buffer_is_spilled(source->buffer))
            row_bytes += source->cols *
                         (sweep->steps[i].kind == STEP_GATHER ? GATHERED_BYTES : (int64_t)cell_size(source->cell));
    }
    return row_bytes ? PAGED_BYTES / row_bytes + 1 : 0;
}

void drop_rows(const Sweep *sweep, int64_t first, int64_t end) {
    for (int i = 0; i < sweep->pass->step_count; i++) {
        Block source = sweep->sources[i];
        if (!buffer_is_spilled(source.buffer)) continue;
        RowRange range = step_rows(&sweep->steps[i], source.rows, (RowRange){first, end});
        block_drop_pages(block_slice(source, range.first, range.end - range.first, 0, source.cols));
    }
}
