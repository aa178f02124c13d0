// The errands by which ranks read and write their parts of a matrix file.
#include "library/files/on_ranks.h"

#include <stdlib.h>

#include "formats/flat_options.h"
#include "frontend/engine/placed.h"
#include "library/sparse/distributed.h"

static Job job_of(const Visit *visit, int64_t piece_bytes) {
    const Machine *machine = visit->machine;
    return (Job){machine->pool, machine->threads, piece_bytes, machine->stop};
}

static void free_list(void *list) {
    bytes_list_release(list);
    free(list);
}

// Empty bytes for each rank, which the scope releases.
static Bytes *bytes_for_ranks(Runtime *rt) {
    BytesList *list = owned_new(rt, sizeof *list, free_list, NULL);
    Status status = {0};
    require_success(rt, bytes_list_new(rt->pool, rank_count(rt), list, &status), &status);
    return list->items;
}

static void add_bytes(Runtime *rt, Bytes *bytes, const void *data, size_t length) {
    Status status = {0};
    require_success(rt, bytes_add(bytes, data, length, &status), &status);
}

// ---- Reading. A request is a ReadRequest, the flat options, and then the index.

typedef struct ReadRequest {
    char path[PATH_MAX];
    uint64_t fingerprint; // of the source, as rank 0 saw it
    int64_t piece_bytes, pieces, option_bytes;
} ReadRequest;

struct SharedFile {
    Bytes *request;
    TextIndex *index;
};

static IndexedPiece *index_in(const ReadRequest *request) {
    return (IndexedPiece *)((char *)(request + 1) + request->option_bytes);
}

// The caller releases `options`, after the reader.
static MatrixReader *open_own_reader(const Visit *visit, TextIndex *index, Bytes *options, Status *status) {
    const ReadRequest *request = visit->request.data;
    Job job = job_of(visit, request->piece_bytes);
    job.index = index;
    Source source = {0};
    if (bytes_add(options, request + 1, (size_t)request->option_bytes, status) &&
        source_open(&job, request->path, NULL, &source, status) &&
        (source_fingerprint(&source) == request->fingerprint ||
         status_fail(status, "'%s' is not the same file on every rank, or was changed", request->path)))
        return matrix_reader_open(&job, source, options_from_flat(options->data), status);
    source_close(&source);
    return NULL;
}

// Opening is only a way to have the pieces indexed. A piece where that fails stays unknown, and rank 0 finds out why.
static bool index_own_pieces(Visit *visit, Status *status) {
    const ReadRequest *request = visit->request.data;
    int64_t first = request->pieces * visit->rank / visit->ranks,
            end = request->pieces * (visit->rank + 1) / visit->ranks;
    size_t bytes = (size_t)(end - first) * sizeof(IndexedPiece);
    char *pieces = bytes_reserve(visit->reply, bytes, status);
    if (!pieces) return false;
    visit->reply->length = bytes;
    Bytes options = {visit->machine->pool};
    TextIndex index = {memset(pieces, 0, bytes), first, end, .is_being_made = true};
    matrix_reader_close(open_own_reader(visit, &index, &options, &(Status){0}));
    bytes_release(&options);
    return true;
}

const SharedFile *share_file(Runtime *rt, const char *path, const Source *source, const ReadOptions *options) {
    if (!source_is_plain(source)) return NULL;
    ReadRequest head = {"", source_fingerprint(source), file_job(rt).piece_bytes};
    if (!realpath(path, head.path)) raise_error(rt, "'%s' was moved while it was being read", path);
    for (int i = 0; i < source->count; i++) head.pieces += run_count(source->parts[i].size, head.piece_bytes);
    SharedFile *file = SCRATCH(rt, SharedFile, 1);
    *file = (SharedFile){scoped_bytes(rt), SCRATCH(rt, TextIndex, 1)};
    Bytes *request = file->request;
    Status status = {0};
    add_bytes(rt, request, &head, sizeof head);
    require_success(rt, options_flatten(options, request, &status), &status);
    ((ReadRequest *)request->data)->option_bytes = (int64_t)(request->length - sizeof head);
    Errand errand = {index_own_pieces, {request->data, request->length}, .replies = bytes_for_ranks(rt)};
    run_errand(rt, &errand);
    for (int rank = 0; rank < rank_count(rt); rank++)
        add_bytes(rt, request, errand.replies[rank].data, errand.replies[rank].length);
    *file->index = (TextIndex){index_in((const ReadRequest *)request->data), 0, head.pieces};
    return file;
}

Job shared_file_job(Runtime *rt, const SharedFile *file) {
    Job job = file_job(rt);
    job.index = file->index;
    return job;
}

typedef bool RowReader(MatrixReader *reader, RowRange rows, Visit *visit, Status *status);

static bool with_own_rows(Visit *visit, RowReader *read, Status *status) {
    const ReadRequest *request = visit->request.data;
    Bytes options = {visit->machine->pool};
    MatrixReader *reader =
        open_own_reader(visit, &(TextIndex){index_in(request), 0, request->pieces}, &options, status);
    bool ok =
        reader && read(reader, rank_rows(matrix_reader_info(reader)->rows, visit->ranks, visit->rank), visit, status);
    matrix_reader_close(reader);
    bytes_release(&options);
    return ok;
}

static bool read_cells(MatrixReader *reader, RowRange rows, Visit *visit, Status *status) {
    Block whole = visit->blocks[0];
    int64_t height = buffer_is_spilled(whole.buffer) ? rows_per_slab(visit->machine->pool, &whole) : whole.rows;
    bool ok = true;
    for (int64_t first = rows.first; ok && first < rows.end; first += height) {
        Block slab = block_rows(whole, (RowRange){first, smaller(first + height, rows.end)});
        Strings keys = {0};
        ok = matrix_reader_read_into(reader, first, slab, &keys, status) &&
             bytes_pack_strings(visit->reply, keys.items, 0, keys.count, status);
        strings_release(&keys);
    }
    return ok;
}

static bool read_entries(MatrixReader *reader, RowRange rows, Visit *visit, Status *status) {
    Rows own;
    matrix_reader_skip_keys(reader);
    return matrix_reader_read(reader, rows.first, rows.end - rows.first, &own, status) &&
           leave_lines(visit, &own.sparse, status);
}

static bool read_keys(MatrixReader *reader, RowRange rows, Visit *visit, Status *status) {
    Rows own;
    bool ok = matrix_reader_read(reader, rows.first, rows.end - rows.first, &own, status) &&
              bytes_pack_strings(visit->reply, own.keys.items, 0, own.keys.count, status);
    rows_release(&own);
    return ok;
}

static bool read_width(MatrixReader *reader, RowRange rows, Visit *visit, Status *status) {
    int64_t cols = 0;
    return matrix_reader_measure(reader, rows.first, rows.end - rows.first, &cols, status) &&
           bytes_add(visit->reply, &cols, sizeof cols, status);
}

static bool read_own_cells(Visit *visit, Status *status) { return with_own_rows(visit, read_cells, status); }
static bool read_own_entries(Visit *visit, Status *status) { return with_own_rows(visit, read_entries, status); }
static bool read_own_keys(Visit *visit, Status *status) { return with_own_rows(visit, read_keys, status); }
static bool read_own_width(Visit *visit, Status *status) { return with_own_rows(visit, read_width, status); }

static Errand errand_on(Runtime *rt, const SharedFile *file, bool (*run)(Visit *, Status *)) {
    return (Errand){run, {file->request->data, file->request->length}, .replies = bytes_for_ranks(rt)};
}

static Value gathered_keys(Runtime *rt, Bytes *replies, int64_t count, bool on_disk) {
    KeyList *keys = key_list_new(rt, count, on_disk);
    for (Bytes *reply = replies; reply < replies + rank_count(rt); reply++) {
        for (const char *key = reply->data; key < reply->data + reply->length; key += strlen(key) + 1)
            key_list_add(rt, keys, (Strings){&(const char *){unpacked_string(key)}, 1});
        bytes_release(reply);
    }
    return key_list_finish(rt, keys);
}

static Value dense_on_ranks(Runtime *rt, const SharedFile *file, const MatrixInfo *info, Value *keys) {
    ErrandBlock made = {{.rows = info->rows, .cols = info->cols, .cell = content_cell(info->content)}, MAKES_ROWS};
    Errand errand = errand_on(rt, file, read_own_cells);
    errand.blocks = &made;
    errand.block_count = 1;
    run_errand(rt, &errand);
    if (info->keyed) *keys = gathered_keys(rt, errand.replies, info->rows, buffer_is_spilled(made.block.buffer));
    return matrix_on_block(rt, type_of_content(info->content), made.block);
}

static void settle_width(Runtime *rt, const SharedFile *file) {
    Errand errand = errand_on(rt, file, read_own_width);
    run_errand(rt, &errand);
    ReadOptions *options = (ReadOptions *)(file->request->data + sizeof(ReadRequest));
    for (int rank = 0; rank < rank_count(rt); rank++)
        options->cols = larger(options->cols, *(const int64_t *)errand.replies[rank].data);
}

static Value sparse_on_ranks(Runtime *rt, const SharedFile *file, const MatrixInfo *info, Value *keys) {
    if (info->cols == UNKNOWN_WIDTH) settle_width(rt, file);
    if (info->keyed) {
        Errand errand = errand_on(rt, file, read_own_keys);
        run_errand(rt, &errand);
        *keys = gathered_keys(rt, errand.replies, info->rows, false);
    }
    Errand errand = errand_on(rt, file, read_own_entries);
    return stacked_value(rt, &errand, kind_of_content(info->content));
}

Value read_on_ranks(Runtime *rt, const SharedFile *file, const MatrixInfo *info) {
    Value keys = NIL, v = (info->sparse ? sparse_on_ranks : dense_on_ranks)(rt, file, info, &keys);
    set_dimnames(rt, v, keys, names_value(rt, info->names));
    return v;
}

// ---- Writing. Each rank renders its rows twice: to learn their size, and then into their place in the draft. Its own
// request is that place, and then its keys.

typedef struct WriteRequest {
    WriterPlan plan;
    SharedDraft draft;
    int64_t piece_bytes;
    bool only_counts;
} WriteRequest;

static RowRange rows_to_write(const Visit *visit, const WriterPlan *plan) {
    return plan->info.sparse ? own_line_range(visit, 0) : visit->rows[0];
}

static bool add_own_rows(MatrixWriter *writer, const Visit *visit, const WriterPlan *plan, Strings keys,
                         Status *status) {
    RowRange own = rows_to_write(visit, plan);
    if (own.first == own.end) return true;
    Rows rows = {plan->info.sparse ? (Block){0} : own_rows(visit, 0), .keys = keys};
    bool ok =
        (!plan->info.sparse || own_lines(visit, 0, &rows.sparse, status)) && matrix_writer_add(writer, &rows, status);
    sparse_release(&rows.sparse);
    return ok;
}

// The count's reply is empty where the draft is out of reach.
static bool write_own_rows(Visit *visit, Status *status) {
    const WriteRequest *request = visit->request.data;
    if (request->only_counts && !draft_is_reachable(&request->draft)) return true;
    Job job = job_of(visit, request->piece_bytes);
    const int64_t *offset = visit->own_request.data;
    Bytes packed = {.data = (char *)(offset + 1), .length = visit->own_request.bytes - sizeof *offset};
    Strings keys = {0};
    Outlet *outlet = outlet_join(&job, request->only_counts ? NULL : &request->draft, *offset, status);
    MatrixWriter *writer =
        outlet ? matrix_writer_join(outlet, &request->plan, rows_to_write(visit, &request->plan).first, status) : NULL;
    bool ok = writer && (!request->plan.info.keyed || strings_unpack(job.pool, &packed, 1, &keys, status)) &&
              add_own_rows(writer, visit, &request->plan, keys, status) && outlet_commit(outlet, status) &&
              matrix_writer_report(writer, visit->reply, status);
    strings_release(&keys);
    matrix_writer_close(writer);
    outlet_close(outlet);
    return ok;
}

static Message *places_and_keys(Runtime *rt, int64_t rows, Strings keys) {
    int ranks = rank_count(rt);
    Message *messages = SCRATCH(rt, Message, ranks);
    Bytes *stores = bytes_for_ranks(rt);
    for (int rank = 0; rank < ranks; rank++) {
        RowRange own = rank_rows(rows, ranks, rank);
        Status status = {0};
        add_bytes(rt, &stores[rank], &(int64_t){0}, sizeof(int64_t));
        require_success(rt, bytes_pack_strings(&stores[rank], keys.items, own.first, own.end - own.first, &status),
                        &status);
        messages[rank] = (Message){stores[rank].data, stores[rank].length};
    }
    return messages;
}

bool write_on_ranks(Runtime *rt, MatrixWriter *writer, const Rows *rows) {
    WriteRequest request = {.piece_bytes = file_job(rt).piece_bytes, .only_counts = true};
    if (!matrix_writer_plan(writer, &request.plan, &request.draft)) return false;
    int ranks = rank_count(rt);
    const MatrixInfo *info = &request.plan.info;
    Errand errand = errand_on_lines(rt, write_own_rows, (Message){&request, sizeof request}, 1, 0);
    if (info->sparse)
        errand_add_lines(rt, &errand, &rows->sparse, usual_lines(rt, info->rows));
    else
        errand_add_block(&errand, rows->dense, READS_ROWS, NULL);
    errand.own_requests = places_and_keys(rt, info->rows, rows->keys);
    errand.replies = bytes_for_ranks(rt);
    run_errand(rt, &errand);
    for (int rank = 0; rank < ranks; rank++)
        if (errand.replies[rank].length == 0) return false;
    for (int rank = 0; rank < ranks; rank++) {
        Status status = {0};
        int64_t *offset = (int64_t *)errand.own_requests[rank].data;
        require_success(rt, matrix_writer_leave_room(writer, &errand.replies[rank], offset, &status), &status);
    }
    request.only_counts = false;
    errand.replies = bytes_for_ranks(rt);
    run_errand(rt, &errand);
    return true;
}
