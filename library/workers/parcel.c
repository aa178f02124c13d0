// What a parcel carries that a saved file does not: shared cells, placement, and where code was written.
#include "library/workers/parcel.h"

#include "frontend/builtin.h"
#include "frontend/vm.h"
#include "optimizer/node.h"
#include "runtime/buffers/away.h"
#include "runtime/sparse/value.h"

enum { SHARED_CELLS = SAVED_OTHER, SHARED_SPARSE, PLACED_CALL, FORCED_PROMISE, FACTORIZATION, CHOSEN_ROWS };
enum { FEWEST_SHARED_BYTES = 1024 };

static void add_bytes(Runtime *rt, Bytes *bytes, const void *data, size_t size) {
    Status status;
    status.failed = false;
    bytes->pool = rt->pool;
    if (!bytes_add(bytes, data, size, &status)) raise_if_failed(rt, &status);
}

void parcel_add_run(Runtime *rt, Parcel *parcel, Block run) {
    add_bytes(rt, &parcel->runs, &run, sizeof run);
    buffer_retain(run.buffer);
}

void parcel_release(Parcel *parcel) {
    for (int64_t i = 0; i < parcel_run_count(parcel); i++) buffer_release(parcel_run(parcel, i).buffer);
    bytes_release(&parcel->runs);
    bytes_release(&parcel->stream);
}

static void release_buffer(void *buffer) { buffer_release(buffer); }

Buffer *buffer_for_worker(Runtime *rt, Buffer *buffer) {
    if (!buffer_is_scattered(buffer)) return buffer;
    Status status = {0};
    Buffer *borrowed = buffer_borrow(rt->pool, buffer->data, buffer->bytes, release_buffer, buffer, &status);
    raise_if_failed(rt, &status);
    buffer_retain(buffer);
    return scope_adopt_buffer(rt, borrowed);
}

// ---- Packing

static void put_in_parcel(ValueWriter *writer, const void *data, size_t size) {
    add_bytes(writer->rt, &((Packer *)writer)->parcel->stream, data, size);
}

static void put_run(ValueWriter *writer, Buffer *buffer, void *data, int64_t count, size_t size) {
    Parcel *parcel = ((Packer *)writer)->parcel;
    int64_t words = count * (int64_t)(size / sizeof(int32_t));
    put_word(writer, parcel_run_count(parcel));
    parcel_add_run(writer->rt, parcel, block_of_column(buffer, data, words, CELL_INT));
}

static bool put_shared_cells(ValueWriter *writer, Value v) {
    const Vector *vector = as_vector(v);
    int32_t partitions =
        is_number(v) && vector->node && vector->node->placement.tag ? vector->node->placement.partitions : 0;
    size_t size = type_cell_size(type_of(v));
    vector_cells(writer->rt, v);
    if (!vector->buffer || (partitions == 0 && (size_t)vector->length * size < FEWEST_SHARED_BYTES)) return false;
    writer->put(writer, (int64_t[]){SHARED_CELLS, type_of(v), vector->length, partitions}, 4 * sizeof(int64_t));
    put_run(writer, vector->buffer, vector->data, vector->length, size);
    put_attributes(writer, v);
    return true;
}

static bool put_shared_sparse(ValueWriter *writer, Value v) {
    SparseBlock block = sparse_block(writer->rt, v);
    int64_t words[] = {SHARED_SPARSE, sparse_kind(v), sparse_partitions(v), block.rows, block.cols, block.by_row};
    writer->put(writer, words, sizeof words);
    put_run(writer, block.start_buffer, block.starts, sparse_lines(&block) + 1, sizeof *block.starts);
    put_run(writer, block.index_buffer, block.indices, sparse_count(&block), sizeof *block.indices);
    put_run(writer, block.value_buffer, block.values, sparse_count(&block), sizeof *block.values);
    put_attributes(writer, v);
    return true;
}

static bool put_placed_call(ValueWriter *writer, Value call) {
    Position position = call_position(call);
    if (is_null(position.source)) return false;
    int64_t number = number_of_object(writer->known, position.source);
    writer->put(writer, (int64_t[]){PLACED_CALL, position.line, position.column, number}, 4 * sizeof(int64_t));
    if (number < 0) {
        numbering_add(writer->rt, writer->known, position.source);
        put_vector(writer, position.source);
    }
    put_vector(writer, call);
    return true;
}

// substitute() may still ask for its expression.
static bool put_forced_promise(ValueWriter *writer, Value promise) {
    if (is_unbound(as_promise(promise)->value)) return false;
    put_word(writer, FORCED_PROMISE);
    put_value(writer, promise_expression(promise));
    put_value(writer, as_promise(promise)->value);
    return true;
}

// A factorization is made again where it arrives. Any other C resource, such as an open file, arrives as NULL.
static void put_resource(ValueWriter *writer, Value v) {
    Value arguments = attr_get(writer->rt, v, intern(writer->rt, "arguments"));
    if (!is_null(arguments)) put_word(writer, FACTORIZATION);
    put_value(writer, arguments);
}

static bool put_other(ValueWriter *writer, Value v) {
    if (as_object(v)->flags & OBJECT_ROWS_CHOSEN) put_word(writer, CHOSEN_ROWS);
    if (is_type_in(v, T_LOGICAL, T_COMPLEX)) return put_shared_cells(writer, v);
    if (is_call(v)) return put_placed_call(writer, v);
    if (is_promise(v)) return put_forced_promise(writer, v);
    if (is_sparse(v)) return put_shared_sparse(writer, v);
    if (type_of(v) != T_EXTERNAL) return false;
    put_resource(writer, v);
    return true;
}

Packer packer_new(Runtime *rt, Numbering *known, Parcel *parcel) {
    return (Packer){{rt, known, put_in_parcel, put_other}, parcel};
}

// ---- Unpacking

static void get_from_parcel(ValueReader *reader, void *into, size_t size) {
    const Bytes *stream = &((Unpacker *)reader)->parcel->stream;
    memcpy(into, stream->data + stream->length - reader->bytes_left - size, size);
}

// The scope or the parcel owns its buffer.
static Block get_run(ValueReader *reader) {
    Block run = parcel_run(((Unpacker *)reader)->parcel, get_word(reader));
    run.buffer = buffer_for_worker(reader->rt, run.buffer);
    return run;
}

static Value get_shared_cells(ValueReader *reader) {
    Runtime *rt = reader->rt;
    Type type = (Type)get_word(reader);
    int64_t length = get_word(reader), partitions = get_word(reader);
    Block run = get_run(reader);
    Value v = get_attributes(reader, vector_adopt(rt, type, length, buffer_retain(run.buffer), run.data));
    return partitions > 0 ? CALL_BASE(rt, "drm.default", v, count_value(partitions)) : v;
}

static Value get_shared_sparse(ValueReader *reader) {
    SparseKind kind = (SparseKind)get_word(reader);
    int64_t partitions = get_word(reader), rows = get_word(reader), cols = get_word(reader), by_row = get_word(reader);
    Block starts = get_run(reader), indices = get_run(reader), values = get_run(reader);
    SparseBlock block = {rows,        cols,          by_row,         starts.data,  indices.data,
                         values.data, starts.buffer, indices.buffer, values.buffer};
    Value v = sparse_value(reader->rt, sparse_retain(&block), kind);
    sparse_set_partitions(v, (int32_t)partitions);
    return get_attributes(reader, v);
}

static Value get_placed_call(ValueReader *reader) {
    int64_t line = get_word(reader), column = get_word(reader), number = get_word(reader);
    if (number < 0) number = numbering_add(reader->rt, reader->known, get_value(reader));
    Value call = get_value(reader);
    call_set_position(reader->rt, call,
                      (Position){list_at(reader->known->objects, number), (int32_t)line, (int32_t)column});
    return call;
}

static Value get_forced_promise(ValueReader *reader) {
    Code *code = code_new(reader->rt, UNBOUND, get_value(reader));
    return promise_forced(reader->rt, code, get_value(reader));
}

static Value get_factorization(ValueReader *reader) {
    return CALL_BASE(reader->rt, "do.call", string_value(reader->rt, ".sparseCholesky"), get_value(reader));
}

static Value get_chosen_rows(ValueReader *reader) {
    Value rows = shallow_copy(reader->rt, get_value(reader));
    as_object(rows)->flags |= OBJECT_ROWS_CHOSEN;
    return rows;
}

static Value get_other(ValueReader *reader, int64_t tag) {
    switch (tag) {
    case SHARED_CELLS: return get_shared_cells(reader);
    case SHARED_SPARSE: return get_shared_sparse(reader);
    case PLACED_CALL: return get_placed_call(reader);
    case FORCED_PROMISE: return get_forced_promise(reader);
    case FACTORIZATION: return get_factorization(reader);
    default: return get_chosen_rows(reader);
    }
}

Unpacker unpacker_new(Runtime *rt, Numbering *known, const Parcel *parcel) {
    return (Unpacker){{rt, known, (int64_t)parcel->stream.length, get_from_parcel, .get_other = get_other}, parcel};
}
