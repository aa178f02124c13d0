// Takes the diagonal of a pending matrix without computing its other cells.
#pragma once

#include "optimizer/list.h"

// The small pending factors of chains in x that are not known to be finite, and so would keep the written order.
NodeList diagonal_doubts(Graph *graph, Node *x);
// The diagonal of a square node, as a column; or NULL where its recipe does not give it.
Node *diagonal_of_recipe(Graph *graph, Node *x);
