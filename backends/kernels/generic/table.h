// Gathers the generic kernels into the table KERNELS_TABLE.
#pragma once

#include "backends/kernels/generic/distances.h"
#include "backends/kernels/generic/distributions.h"
#include "backends/kernels/generic/formula.h"
#include "backends/kernels/generic/integers.h"

const Kernels KERNELS_TABLE = {
    .name = KERNELS_NAME,
    .unary = unary,
    .unary_of_one = unary_of_one,
    .binary = binary,
    .integer_binary = integer_binary,
    .binary_to_ints = binary_to_ints,
    .select = select_cells,
    .attempt_distribution = attempt_distribution,
    .formula = formula,
    .copy = copy,
    .load_ints = load_ints,
    .store = store,
    .store_ints = store_ints,
    .repeat = repeat,
    .gather = gather,
    .gather_ints = gather_ints,
    .reduce_rows = reduce_rows,
    .reduce_columns = reduce_columns,
    .reduce_all = reduce_all,
    .fold_rows = fold_rows,
    .fold_row_means = fold_row_means,
    .add_to_means = add_to_means,
    .which_in_rows = which_in_rows,
    .distances = distances,
    .add_by_group = add_by_group,
    .multiply = multiply,
    .add_multiply = add_multiply,
    .add_cross = add_cross,
    .add_gram = add_gram,
};
