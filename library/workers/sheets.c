// Putting a block in its place in mapBlock()'s result, from any worker.
#include "library/workers/sheets.h"

#include <stdlib.h>

#include "frontend/engine/placed.h"
#include "frontend/vm.h"
#include "library/files/access.h"
#include "library/sparse/distributed.h"
#include "runtime/buffers/away.h"

static void free_sheets(void *pointer) {
    Sheets *sheets = pointer;
    for (int i = 0; i < DENSE_SHEETS; i++) buffer_release(sheets->blocks[i].buffer);
    for (int64_t i = 0; i < sheets->piece_count; i++) sparse_release(&sheets->pieces[i].block);
    sparse_release(&sheets->stacked);
    pthread_mutex_destroy(&sheets->lock);
    free(sheets);
}

Sheets *sheets_new(Runtime *rt, RowRange rows, int64_t partitions, Value *owner) {
    Sheets *sheets = owned_new(rt, sizeof *sheets + (size_t)partitions * sizeof(SparsePiece), free_sheets, owner);
    pthread_mutex_init(&sheets->lock, NULL);
    sheets->piece_room = partitions;
    sheets->rows = rows;
    return sheets;
}

static Sheets **current_sheets(Runtime *rt) {
    static const Module CURRENT = {sizeof(Sheets *)};
    return module_state(rt, &CURRENT);
}

typedef struct Earlier {
    Sheets **place, *sheets;
} Earlier;

static void put_back(void *pointer) {
    Earlier *earlier = pointer;
    if (earlier->place) *earlier->place = earlier->sheets;
    free(earlier);
}

void use_sheets(Runtime *rt, Sheets *sheets) {
    Sheets **place = current_sheets(rt);
    *(Earlier *)owned_new(rt, sizeof(Earlier), put_back, NULL) = (Earlier){place, *place};
    *place = sheets;
}

bool is_plain_dense(Runtime *rt, Value x) {
    return is_number(x) && !has_class(x) && length_of(x) > 0 && (is_matrix(x) || rank_of(rt, x) == 0);
}

void refuse_widths(Runtime *rt) { raise_error(rt, "the blocks must all have the same number of columns"); }

static void claim_width(Runtime *rt, Sheets *sheets, int sheet, int64_t width) {
    pthread_mutex_lock(&sheets->lock);
    if (sheets->widths[sheet] == 0) sheets->widths[sheet] = width;
    bool fits = sheets->widths[sheet] == width;
    pthread_mutex_unlock(&sheets->lock);
    if (!fits) refuse_widths(rt);
}

// ---- Dense

// A rank's sheet lies as its rows will in the whole result, so that its pages can be handed over.
static Block new_sheet(Runtime *rt, const Sheets *sheets, int64_t cols, CellType cell) {
    int64_t rows = sheets->rows.end - sheets->rows.first, height = sheets->scattered_height;
    size_t run_bytes = (size_t)rows * cell_size(cell);
    if (height == 0 || must_spill(rt, (double)run_bytes * (double)cols))
        return new_drm_block(rt, rows, cols, cell, false);
    Status status = {0};
    size_t bytes = (size_t)(height * cols) * cell_size(cell) + BUFFER_ALIGNMENT;
    Buffer *buffer = scope_adopt_buffer(rt, buffer_scattered(rt->pool, bytes, run_bytes, &status));
    raise_if_failed(rt, &status);
    return block_slice((Block){buffer, buffer->data, height, cols, height, cell}, sheets->rows.first, rows, 0, cols);
}

typedef struct Claim {
    const Sheets *sheets;
    Block *sheet, block;
} Claim;

static void make_sheet(Runtime *rt, void *context) {
    Claim *claim = context;
    if (claim->sheet->buffer) return;
    *claim->sheet = new_sheet(rt, claim->sheets, claim->block.cols, claim->block.cell);
    buffer_retain(claim->sheet->buffer);
}

// No handler runs while the lock is held.
static Block sheet_for(Runtime *rt, Sheets *sheets, Type type, Block block) {
    Claim claim = {sheets, &sheets->blocks[type - T_LOGICAL], block};
    pthread_mutex_lock(&sheets->lock);
    Outcome outcome = vm_enter(rt, make_sheet, &claim);
    pthread_mutex_unlock(&sheets->lock);
    if (outcome == OUTCOME_ERROR) raise_error(rt, "%s", rt->failure.message);
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
    return *claim.sheet;
}

static void put_dense(Runtime *rt, Sheets *sheets, Value rows, int64_t first) {
    claim_width(rt, sheets, (int)(type_of(rows) - T_LOGICAL), cols_of(rows));
    Block block = deferred_block(rt, rows), sheet = sheet_for(rt, sheets, type_of(rows), block);
    Status status = {0};
    require_success(
        rt, block_put(block_slice(sheet, first - sheets->rows.first, block.rows, 0, block.cols), block, &status),
        &status);
}

// ---- Sparse

static void put_piece(Runtime *rt, Sheets *sheets, Value rows, int64_t first) {
    claim_width(rt, sheets, SPARSE_SHEET, sparse_cols(rows));
    SparseBlock block = sparse_block_by(rt, rows, true);
    pthread_mutex_lock(&sheets->lock);
    if (sheets->piece_count < sheets->piece_room)
        sheets->pieces[sheets->piece_count++] = (SparsePiece){first, sparse_retain(&block)};
    pthread_mutex_unlock(&sheets->lock);
}

static int compare_pieces(const void *a, const void *b) {
    int64_t left = ((const SparsePiece *)a)->first, right = ((const SparsePiece *)b)->first;
    return (left > right) - (left < right);
}

// The scope owns it.
static SparseBlock empty_rows(Runtime *rt, int64_t count, int64_t width) {
    SparseBlock block;
    Status status = {0};
    require_success(rt, sparse_new(rt->pool, count, width, true, 0, &block, &status), &status);
    memset(block.starts, 0, (size_t)(count + 1) * sizeof *block.starts);
    sparse_value(rt, block, SPARSE_REAL);
    return block;
}

SparseBlock stack_pieces(Runtime *rt, Sheets *sheets, int64_t width) {
    qsort(sheets->pieces, (size_t)sheets->piece_count, sizeof(SparsePiece), compare_pieces);
    SparseBlock *blocks = SCRATCH(rt, SparseBlock, 2 * sheets->piece_count + 1), stacked = {0};
    int count = 0;
    int64_t row = sheets->rows.first;
    for (const SparsePiece *piece = sheets->pieces; piece < sheets->pieces + sheets->piece_count; piece++) {
        if (piece->first > row) blocks[count++] = empty_rows(rt, piece->first - row, width);
        blocks[count++] = piece->block;
        row = piece->first + piece->block.rows;
    }
    blocks[count++] = empty_rows(rt, sheets->rows.end - row, width);
    Workspace work = WORK_OF(rt);
    sparse_bind(&work, blocks, count, true, &stacked);
    work_finish(rt, &work);
    return stacked;
}

// Gives the name of the block's sheet, or NULL where it is not for a sheet.
static Value put_rows(Call *call) {
    Runtime *rt = call->rt;
    Sheets *sheets = *current_sheets(rt);
    Value rows = call->args[0];
    bool is_piece =
        is_sparse(rows) && sparse_kind(rows) == SPARSE_REAL && sparse_rows(rows) > 0 && sparse_cols(rows) > 0;
    if (!sheets || !(is_piece || is_plain_dense(rt, rows))) return NIL;
    int64_t first = count_argument(call, 1) - 1, end = first + (is_piece ? sparse_rows(rows) : rows_of(rows));
    if (first < sheets->rows.first || end > sheets->rows.end) raise_invalid_argument(call, 1);
    (is_piece ? put_piece : put_dense)(rt, sheets, rows, first);
    return string_value(rt, is_piece ? "sparse" : type_name(type_of(rows)));
}

BUILTINS(sheets) = {
    {".putRows", "block, first", put_rows},
    {0},
};
