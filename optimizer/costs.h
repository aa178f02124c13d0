// Estimates of work, in multiplications of a large product.
#pragma once

#include "optimizer/node.h"

// Reading or writing a cell, and sending one to another rank.
enum { CELL_MOVED = 12, CELL_SENT = 200 };

// Which side of a matrix is partitioned.
typedef enum Cut { CUT_NONE, CUT_ROWS, CUT_COLUMNS } Cut;

// What a product's cost takes from an operand.
typedef struct Profile {
    double rows, cols;
    unsigned traits;
    bool is_constant;
    Cut cut;
} Profile;

Cut cut_of(const Node *node, bool transposed);
// `is_symmetric` says that the result is, so that one triangle serves.
double product_cost(Profile left, Profile right, bool is_symmetric);
// Of applying an inverse with these traits, or a sparse matrix.
double solving_cost(unsigned traits, Profile right);
double sparse_product_cost(const Node *sparse, double rows, Profile right);
double inverting_cost(unsigned traits, double order);
// The cost of the steps of a recipe that another, which is much like it, does without.
double cost_beside(const Node *recipe, const Node *other);
