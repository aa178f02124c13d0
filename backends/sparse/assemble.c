// Making a sparse block line by line.
#include "backends/sparse/assemble.h"

static int64_t line_count(const Assembly *assembly) { return assembly->by_row ? assembly->rows : assembly->cols; }

const int64_t *assembly_measure(Workspace *work, const Assembly *assembly) {
    int64_t lines = line_count(assembly);
    int64_t *bounds = workspace_take(work, lines + 1, sizeof(int64_t));
    if (!bounds) return NULL;
    int chunks = chunk_count(lines + assembly->extra_steps);
    EACH_CHUNK(work, chunk, chunks, {
        if (workspace_is_interrupted(work)) continue;
        Range range = even_chunk(lines, chunk, chunks);
        for (int64_t line = range.first; line < range.end; line++)
            bounds[line + 1] = assembly->bound(assembly->context, line, chunk_thread);
    });
    if (!workspace_was_finished(work)) return NULL;
    int64_t total = bounds[0] = 0;
    for (int64_t line = 1; line <= lines; line++) bounds[line] = total += bounds[line];
    return bounds;
}

static Piece fill_lines(const Assembly *assembly, Range lines, int64_t offset, const SparseBlock *block, int thread) {
    int64_t next = offset;
    for (int64_t line = lines.first; line < lines.end; line++) {
        LineOutput out = {block->indices + next, block->values + next, thread};
        block->starts[line + 1] = next += assembly->fill(assembly->context, line, out);
    }
    return (Piece){lines, offset, next - offset};
}

bool assembly_fill(Workspace *work, const Assembly *assembly, const int64_t *bounds, SparseBlock *block) {
    int64_t lines = line_count(assembly);
    if (!sparse_new(work->pool, assembly->rows, assembly->cols, assembly->by_row, bounds[lines], block, work->status))
        return false;
    Piece pieces[CHUNK_LIMIT];
    int chunks = chunk_count(bounds[lines] + lines + assembly->extra_steps);
    EACH_CHUNK(work, chunk, chunks, {
        if (workspace_is_interrupted(work)) continue;
        Range range = line_chunk(bounds, lines, chunk, chunks);
        pieces[chunk] = fill_lines(assembly, range, bounds[range.first], block, chunk_thread);
    });
    if (workspace_was_finished(work)) return sparse_close_gaps(work, block, pieces, chunks);
    sparse_release(block);
    return false;
}

bool sparse_assemble(Workspace *work, const Assembly *assembly, SparseBlock *block) {
    const int64_t *bounds = assembly_measure(work, assembly);
    return bounds && assembly_fill(work, assembly, bounds, block);
}
