// Moves slices and gathers toward the stored data, so that only the cells that are asked for are computed.
#pragma once

#include "optimizer/rules.h"

// An equal node in which the slice or gather stands one operator lower, or NULL. Each cell keeps its bits.
Node *push_down(const Match *match);
