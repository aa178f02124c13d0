// The structure of a square block of doubles. Each look ends at the first cell that tells against it, so a general
// matrix costs next to nothing.
#pragma once

#include "runtime/block.h"

typedef enum Structure { STRUCTURE_GENERAL, STRUCTURE_UPPER, STRUCTURE_LOWER, STRUCTURE_DIAGONAL } Structure;

Structure block_structure(Block square);
bool block_is_symmetric(Block square);
// The order of the first block on the diagonal that has at least `least` rows, and only zeros beside and below it.
int64_t leading_block_order(Block square, int64_t least);
