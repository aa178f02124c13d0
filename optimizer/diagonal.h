// Takes the diagonal of a pending matrix without computing its other cells.
#pragma once

#include "optimizer/node.h"

// The diagonal of a square node, as a column; or NULL where its recipe does not give it.
Node *diagonal_of_recipe(Graph *graph, Node *x);
