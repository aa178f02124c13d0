// Putting a block in its place in mapBlock()'s result, from any worker.
#include "library/workers/sheets.h"

#include <stdlib.h>

#include "formats/conversion.h"
#include "frontend/placed.h"
#include "frontend/vm.h"
#include "library/files/access.h"
#include "runtime/away.h"

static void free_sheets(void *pointer) {
    Sheets *sheets = pointer;
    for (int i = 0; i < SHEET_COUNT; i++) buffer_release(sheets->blocks[i].buffer);
    pthread_mutex_destroy(&sheets->lock);
    free(sheets);
}

Sheets *sheets_new(Runtime *rt, RowRange rows, Value *owner) {
    Sheets *sheets = owned_new(rt, sizeof *sheets, free_sheets, owner);
    pthread_mutex_init(&sheets->lock, NULL);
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

void copy_rows(Block to, Block from) {
    int64_t step = larger(1, PAGED_BYTES / (from.cols * (int64_t)cell_size(from.cell)));
    for (int64_t row = 0; row < from.rows; row += step) {
        Block source = block_slice(from, row, smaller(step, from.rows - row), 0, from.cols);
        Block place = block_slice(to, row, source.rows, 0, to.cols);
        copy_block(place, source);
        block_drop_pages(source);
        block_drop_pages(place);
    }
}

typedef struct Claim {
    Block *sheet;
    Block shape;
} Claim;

static void make_sheet(Runtime *rt, void *context) {
    Claim *claim = context;
    if (claim->sheet->buffer) return;
    *claim->sheet = new_drm_block(rt, claim->shape.rows, claim->shape.cols, claim->shape.cell, false);
    buffer_retain(claim->sheet->buffer);
}

// No handler runs while the lock is held.
static Block sheet_for(Runtime *rt, Sheets *sheets, Type type, Block block) {
    Claim claim = {&sheets->blocks[type - T_LOGICAL], block};
    claim.shape.rows = sheets->rows.end - sheets->rows.first;
    pthread_mutex_lock(&sheets->lock);
    Outcome outcome = vm_enter(rt, make_sheet, &claim);
    pthread_mutex_unlock(&sheets->lock);
    if (outcome == OUTCOME_ERROR) raise_error(rt, "%s", rt->failure.message);
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
    return *claim.sheet;
}

// A block of another width is left out, and the caller refuses the whole once it has heard of all.
static Value put_rows(Call *call) {
    Runtime *rt = call->rt;
    Sheets *sheets = *current_sheets(rt);
    Value rows = call->args[0];
    int64_t first = count_argument(call, 1) - 1;
    if (!sheets || !is_number(rows) || length_of(rows) == 0) raise_invalid_argument(call, 0);
    if (first < sheets->rows.first || first + rows_of(rows) > sheets->rows.end) raise_invalid_argument(call, 1);
    Block block = deferred_block(rt, rows), sheet = sheet_for(rt, sheets, type_of(rows), block);
    if (sheet.cols == block.cols)
        copy_rows(block_slice(sheet, first - sheets->rows.first, block.rows, 0, block.cols), block);
    return NIL;
}

BUILTINS(sheets) = {
    {".putRows", "block, first", put_rows},
    {0},
};
