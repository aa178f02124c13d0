// Running sums, products, minima and maxima.
#include "frontend/engine/errand.h"
#include "library/arithmetic/compute.h"

// How far a running result has got. After the first missing value, or an overflow, every result is `last`.
typedef struct Running {
    long double total;
    double last;
    bool has_stopped, has_overflowed;
} Running;

static Running running_start(ReduceOp op) { return (Running){reduce_identity(op)}; }

static void accumulate_reals(ReduceOp op, Running *running, double *out, const double *x, int64_t count) {
    long double total = running->total;
    double extreme = (double)total;
    int64_t i = 0, end = running->has_stopped ? 0 : count;
    switch (op) {
    case REDUCE_SUM:
        for (; i < end && !isnan(x[i]); i++) out[i] = (double)(total += x[i]);
        break;
    case REDUCE_PROD:
        for (; i < end && !isnan(x[i]); i++) out[i] = (double)(total *= x[i]);
        break;
    case REDUCE_MIN:
        for (; i < end && !isnan(x[i]); i++) out[i] = extreme = x[i] < extreme ? x[i] : extreme;
        total = extreme;
        break;
    default:
        for (; i < end && !isnan(x[i]); i++) out[i] = extreme = x[i] > extreme ? x[i] : extreme;
        total = extreme;
    }
    running->total = total;
    if (i < end) *running = (Running){total, isnan(total) ? NAN : x[i], true};
    for (; i < count; i++) out[i] = running->last;
}

static void accumulate_integers(ReduceOp op, Running *running, int32_t *out, const int32_t *x, int64_t count) {
    int64_t i = 0, end = running->has_stopped ? 0 : count;
    int64_t total = (int64_t)fmax(NA_INT, fmin((double)running->total, INT32_MAX));
    for (; i < end && x[i] != NA_INT; i++) {
        total = op == REDUCE_SUM ? total + x[i] : (x[i] > total) == (op == REDUCE_MAX) ? x[i] : total;
        if (total > INT32_MAX || total <= NA_INT) break;
        out[i] = (int32_t)total;
    }
    running->total = (long double)total;
    if (i < end) *running = (Running){.has_stopped = true, .has_overflowed = x[i] != NA_INT};
    for (; i < count; i++) out[i] = NA_INT;
}

// Each result is rounded from the one before, so the ranks take turns, and only that one passes between them.
static bool accumulate_own_rows(Visit *visit, Status *status) {
    ReduceOp op = *(const ReduceOp *)visit->request.data;
    Share share = visit_share(visit, rank_grid(visit->ranks), status);
    Block x = own_rows(visit, 0), out = own_rows(visit, 1);
    Running running = running_start(op);
    for (int64_t col = 0; col < x.cols; col++) {
        if (visit->rank > 0) share_trade(&share, share.first_chunk - 1, &running, sizeof running, false);
        if (x.cell == CELL_REAL)
            accumulate_reals(op, &running, block_cell(&out, 0, col), block_cell(&x, 0, col), x.rows);
        else
            accumulate_integers(op, &running, block_cell(&out, 0, col), block_cell(&x, 0, col), x.rows);
        if (!share.peers) continue;
        share_trade(&share, share.end_chunk % share.chunks, &running, sizeof running, true);
        share.peers->flush(&share);
        if (visit->rank == 0) share_trade(&share, share.chunks - 1, &running, sizeof running, false);
    }
    if (visit->result) *(Running *)visit->result = running;
    return true;
}

// NULL where the DRM's columns do not lie each in one piece.
static Value accumulate_drm(Runtime *rt, ReduceOp op, Running *running, Value x, Type type) {
    Block cells = typed_block_in_place(rt, x, type_of(x) == T_LOGICAL && type == T_INTEGER ? T_LOGICAL : type);
    if (cells.row_major && cells.stride != 1) return NIL;
    ErrandBlock blocks[] = {{cells, READS_ROWS},
                            {{.rows = cells.rows, .cols = cells.cols, .cell = cells.cell}, MAKES_ROWS}};
    run_errand(rt, &(Errand){accumulate_own_rows, {&op, sizeof op}, .blocks = blocks, 2, .result = running});
    return drm_on_block(rt, type, block_packed_as(blocks[1].block, length_of(x), 1), drm_partitions(x), false);
}

static void accumulate_complexes(ReduceOp op, Complex *out, const Complex *x, int64_t count) {
    Complex total = reduce_identity(op);
    for (int64_t i = 0; i < count; i++) out[i] = total = op == REDUCE_SUM ? total + x[i] : total * x[i];
}

static Value accumulate_here(Runtime *rt, ReduceOp op, Running *running, Value x, Type type) {
    Value result = vector_new(rt, type, length_of(x));
    if (type == T_COMPLEX)
        accumulate_complexes(op, cells_mut(rt, result), complexes(rt, x), length_of(x));
    else if (type == T_REAL)
        accumulate_reals(op, running, reals_mut(rt, result), reals(rt, x), length_of(x));
    else
        accumulate_integers(op, running, ints_mut(rt, result), vector_cells(rt, x), length_of(x));
    return result;
}

static Value cumulative(Call *call) {
    Runtime *rt = call->rt;
    ReduceOp op = (ReduceOp)call->row->variant;
    Value x = call->args[0];
    if (is_complex(x) && (op == REDUCE_MIN || op == REDUCE_MAX))
        raise_error(rt, "'%s' not defined for complex numbers", call->row->name);
    bool whole = is_type_in(x, T_LOGICAL, T_INTEGER) && op != REDUCE_PROD;
    Type type = whole ? T_INTEGER : is_complex(x) ? T_COMPLEX : T_REAL;
    Running running = running_start(op);
    Value result = drm_partitions(x) > 0 ? accumulate_drm(rt, op, &running, x, type) : NIL;
    if (is_null(result)) result = accumulate_here(rt, op, &running, x, type);
    if (running.has_overflowed) raise_warning(rt, "integer overflow in 'cumsum'; use 'cumsum(as.numeric(.))'");
    set_names(rt, result, names_of(rt, x));
    return result;
}

BUILTINS(cumulative) = {
    {"cumsum", "x", cumulative, GROUP_MATH, "The running sums.", "cumsum(1:5)", REDUCE_SUM},
    {"cumprod", "x", cumulative, GROUP_MATH, "The running products.", "cumprod(1:5)", REDUCE_PROD},
    {"cummin", "x", cumulative, GROUP_MATH, "The running minima.", "cummin(c(3, 1, 2))", REDUCE_MIN},
    {"cummax", "x", cumulative, GROUP_MATH, "The running maxima.", "cummax(c(1, 3, 2))", REDUCE_MAX},
    {0},
};
