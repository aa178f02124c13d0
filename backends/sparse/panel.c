// Packing panels.
#include "backends/sparse/panel.h"

void panel_pack(const Workspace *work, Operand x, int64_t rows, int64_t width, Lanes *panel) {
    enum { BAND = 64 }; // rows that stay in the first cache while their columns are read in turn
    int64_t padded = lane_groups(width) * LANES;
    double *cells = (double *)panel;
    int chunks = chunk_count(rows * width / 4);
    EACH_CHUNK(work, chunk, chunks, {
        Range range = even_chunk(rows, chunk, chunks);
        for (int64_t first = range.first; first < range.end; first += BAND) {
            int64_t end = smaller(first + BAND, range.end);
            for (int64_t col = 0; col < padded; col++)
                for (int64_t row = first; row < end; row++)
                    cells[row * padded + col] = col < width ? x.data[row * x.row_step + col * x.col_step] : 0;
        }
    });
}
