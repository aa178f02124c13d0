// A formula: several element-wise operators, and the reductions of their results, as one kernel.
//
// It is a program for a machine with one accumulator, `a`, which holds a strip of a column in vector registers. Each
// strip goes through the whole program, so most values never reach memory, and the rest stay in the first-level cache.
// Every cell gets the bits that the single kernels would give it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/scalar.h"

enum {
    SLOT_CELLS = 392,    // room for a value that the formula alone uses
    FORMULA_COLUMNS = 64 // the most at a time
};

typedef enum Action {
    ACTION_LOAD,         // a = x
    ACTION_STORE,        // x = a
    ACTION_LOAD_INTS,    // a = x, where x holds integers
    ACTION_STORE_INTS,   // x = a, likewise
    ACTION_STREAM,       // x = a, past the caches: see kernel_finish_streams()
    ACTION_STREAM_INTS,  // x = a, likewise, where x holds integers
    ACTION_CONFINE,      // a = a, or NA where an integer cannot hold it
    ACTION_UNARY,        // a = op(a)
    ACTION_BINARY,       // a = op(a, x)
    ACTION_REVERSED,     // a = op(x, a), for + - * and /
    ACTION_SQUARE,       // a = a * a
    ACTION_SELECT,       // a = ifelse(a, x, y)
    ACTION_FOLD_ROWS,    // x = op(x, a), where x is one column
    ACTION_ADD_PRODUCTS, // x = x + a * y, where x is one column and y one row: the next terms of a %*% t(y)
    ACTION_FOLD_COLUMNS, // x[j] = op(a[, j]), where x is a slot
    ACTION_DOT,          // x[j] = sum(a[, j] * y), where x is a slot
    ACTION_END,
} Action;

// Cells with an Operand's steps, or a slot.
typedef struct Place {
    union {
        double *data;
        int32_t *ints;
    };
    int64_t row_step, col_step;
    bool is_slot;
    bool is_far; // probably in main memory
    // The kernel's own: the current strip is (row & `row_mask`) cells down its column.
    int64_t row_mask;
} Place;

typedef struct FormulaStep {
    uint8_t action;
    uint8_t op; // a UnaryOp, BinaryOp or ReduceOp
    bool na_rm;
    uint8_t handler; // the kernel's own, with the address of its code
    const void *code;
    unsigned warnings; // KernelWarning bits, which the kernel sets
    int32_t tag;       // the caller's own
    Place x, y;
} FormulaStep;

static inline bool action_moves_ints(Action action) {
    return action == ACTION_LOAD_INTS || action == ACTION_STORE_INTS || action == ACTION_STREAM_INTS;
}

// A thread calls this before another may read what it has streamed.
static inline void kernel_finish_streams(void) { atomic_thread_fence(memory_order_seq_cst); }
