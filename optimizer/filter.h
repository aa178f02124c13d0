// Sums over the rows that a filter keeps, without finding or gathering those rows.
#pragma once

#include "optimizer/rules.h"

// Where the node reduces filtered rows, an equal one that goes through all rows and masks the others; else NULL.
Node *mask_instead_of_filter(const Match *match);
