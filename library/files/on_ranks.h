// Matrix files of which each rank of a job reads or writes only its own rows.
#pragma once

#include "library/files/matrix_values.h"

// A file that every rank can open, with an index of its text that they have made between them. It lasts until the scope
// closes.
typedef struct SharedFile SharedFile;

// Returns NULL for a source that had to be unpacked, which rank 0 reads alone.
const SharedFile *share_file(Runtime *rt, const char *path, const Source *source, const ReadOptions *options);
// For opening the file here without scanning it again.
Job shared_file_job(Runtime *rt, const SharedFile *file);
// The entries or cells stay on the ranks, and the keys come to rank 0.
Value read_on_ranks(Runtime *rt, const SharedFile *file, const MatrixInfo *info);

// Adds all the rows of a scattered matrix to a file that has just been begun. A sparse one lies by row. Returns false,
// having written nothing, where some rank cannot reach the file.
bool write_on_ranks(Runtime *rt, MatrixWriter *writer, const Rows *rows);
