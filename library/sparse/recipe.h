// The recipe of a pending dense matrix, copied out of the DAG as a list of steps, for reading it cell by cell.
// Computing one step may drop the recipes of others, which is why it is a copy.
#pragma once

#include "library/sparse/sparse.h"
#include "optimizer/node.h"

typedef enum RecipeKind {
    RECIPE_CELLS, // computed in full
    RECIPE_REPEAT,
    RECIPE_SPARSE,
    RECIPE_PRODUCT,
    RECIPE_TRANSPOSE,
    RECIPE_ELEMENTWISE,
} RecipeKind;

typedef struct RecipeStep {
    RecipeKind kind;
    uint64_t id;
    NodeForm form;
    int inputs[NODE_INPUT_LIMIT]; // earlier steps
    Value value;                  // the cells, what is repeated, the sparse matrix, or u of u %*% t(v)
    Value v;
} RecipeStep;

enum { RECIPE_LIMIT = 96 };

// The last step is the result.
typedef struct Recipe {
    int count;
    RecipeStep steps[RECIPE_LIMIT];
} Recipe;

// `wanted` is the number of cells that will be read. A product that is cheaper in full becomes RECIPE_CELLS.
const Recipe *recipe_of(Runtime *rt, Value x, int64_t wanted);

// Bounds on the cells. Both are NaN where a cell may be.
typedef struct Interval {
    double low, high;
} Interval;

Interval recipe_bounds(Runtime *rt, const Recipe *recipe);
