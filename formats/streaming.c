// A reader as the feed of a streamed block.
#include <stdlib.h>

#include "formats/format.h"
#include "runtime/buffers/away.h"

typedef struct ReaderFeed {
    Feed feed;
    MatrixReader *reader;
} ReaderFeed;

static const MatrixReader *reader_of(const Feed *feed) { return ((const ReaderFeed *)feed)->reader; }

static int64_t run_end(const Feed *feed, int64_t row) { return reader_of(feed)->format->run_end(reader_of(feed), row); }

static bool read_rows(const Feed *feed, int64_t first, Block to, int threads, Status *status) {
    MatrixReader own = *reader_of(feed);
    own.job.threads = threads;
    return matrix_reader_read_into(&own, first, to, &(Strings){0}, status);
}

static void read_ahead(const Feed *feed, int64_t first, int64_t end) {
    if (reader_of(feed)->format->read_ahead) reader_of(feed)->format->read_ahead(reader_of(feed), first, end);
}

static void close_feed(Feed *feed) {
    matrix_reader_close(((ReaderFeed *)feed)->reader);
    free(feed);
}

bool matrix_reader_streams(const MatrixReader *reader) {
    const MatrixInfo *info = &reader->info;
    double run_bytes =
        (double)reader->longest_run * (double)info->cols * (double)cell_size(content_cell(info->content));
    return reader->format->run_end && !info->sparse && !reader->source.parts->memory && info->rows >= info->cols &&
           run_bytes <= 16.0 * PIECE_BYTES;
}

bool matrix_reader_stream(MatrixReader *reader, Block *block, Status *status) {
    ReaderFeed *feed = malloc(sizeof *feed);
    if (!feed) {
        matrix_reader_close(reader);
        return status_fail(status, "cannot allocate a reader");
    }
    const MatrixInfo *info = &reader->info;
    input_open_lanes(reader->source.parts, reader->job.threads);
    // The block may outlive the interpreter that opened it, and a pass minds interrupts and progress itself.
    reader->job = (Job){reader->job.pool, 1, reader->job.piece_bytes};
    reader->skips_keys = true;
    *feed = (ReaderFeed){{info->rows, info->cols, content_cell(info->content), reader->longest_run, run_end, read_rows,
                          read_ahead, close_feed},
                         reader};
    return block_streamed(reader->job.pool, &feed->feed, block, status);
}
