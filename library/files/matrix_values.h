// Between the rows of a matrix file and values.
#pragma once

#include "formats/matrix_file.h"
#include "library/files/access.h"
#include "runtime/buffers/away.h"

// An open file, and what has been read from it. It lasts until the scope closes.
typedef struct OpenMatrix {
    Source source; // until the reader takes it over
    MatrixReader *reader;
    Rows rows;
    Status status;
} OpenMatrix;

OpenMatrix *open_matrix_new(Runtime *rt);
void open_matrix(Runtime *rt, OpenMatrix *file, Job job, const ReadOptions *options);
// All of it, in memory unless it is sparse and may be spilled.
Value whole_matrix(Runtime *rt, OpenMatrix *file);
Type type_of_content(Content content);
SparseKind kind_of_content(Content content);
// NULL where there are none.
Value names_value(Runtime *rt, Strings names);

// The keys of a matrix, gathered a run at a time. They last until the scope closes.
typedef struct KeyList KeyList;
KeyList *key_list_new(Runtime *rt, int64_t count, bool on_disk);
void key_list_add(Runtime *rt, KeyList *list, Strings keys);
Value key_list_finish(Runtime *rt, KeyList *list);

// drmRead(), of a file that has its source. `path` is NULL unless the script gave one.
Value read_drm(Runtime *rt, const char *path, OpenMatrix *file, const ReadOptions *options);
