// Products of several sparse factors, in the order that their estimated densities make cheapest.
#pragma once

#include "backends/sparse/products.h"
#include "runtime/sparse/value.h"

typedef struct ChainEstimate {
    double entries; // in the product
    double terms;   // multiplications, in the best order
} ChainEstimate;

ChainEstimate chain_estimate(const SparseChain *chain);
enum { CHAIN_TEXT_SIZE = 16 * FACTOR_LIMIT };
// The best order, as in "%1 %*% (%2 %*% %3)".
void chain_describe(const SparseChain *chain, char text[CHAIN_TEXT_SIZE]);
// A ChainFormer.
bool chain_form(Workspace *work, const SparseChain *chain, SparseBlock *product);
// Whether to multiply a dense operand by each factor in turn, rather than by their product.
bool chain_is_cheaper_unformed(const SparseChain *chain, int64_t width);
// out = chain %*% b, from the right.
bool chain_times_dense(Workspace *work, const SparseChain *chain, Operand b, int64_t width, Target out);
