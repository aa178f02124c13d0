// Rewrite rules. A rule is one row, with both sides in the language.
//
// A capital letter stands for any node, and for the same node where it repeats. A number matches a constant. Beside
// R's operators and functions, the sides may use the operators' own names: see optimizer/pattern.c.
#pragma once

#include "optimizer/node.h"

typedef enum Exactness {
    EXACT,       // the same bits, but for the sign of a zero
    ROUNDING,    // the same up to the order of operations
    FINITE_ONLY, // the same for finite operands, which the guard must ensure
} Exactness;

typedef struct Match {
    Graph *graph;
    Node *root;
    Node *variables['Z' - 'A' + 1];
} Match;

static inline Node *matched(const Match *match, char variable) { return match->variables[variable - 'A']; }

typedef struct Rule {
    const char *name;
    const char *from, *to;
    Exactness exactness;
    bool (*guard)(const Match *match); // or NULL
    const char *reason;
} Rule;

// In order of priority, ending in a row with no name.
extern const Rule RULES[];
