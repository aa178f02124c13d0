// A formula: several element-wise operators, and the reductions of their results, as one kernel.
//
// It is a program for a machine with one accumulator, `a`, which holds a strip of a column in vector registers. Each
// strip goes through the whole program, so most values never reach memory, and the rest stay in the first-level cache.
// Every cell gets the bits that the single kernels would give it.
#pragma once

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
    double *data;
    int64_t row_step, col_step;
    bool is_slot;
    // The kernel's own: the current strip is at `column` + (row & `row_mask`).
    double *column;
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
