// Rewrite rules. A rule is one row, with both sides in the language.
//
// A capital letter stands for any node, and for the same node where it repeats. A number matches a constant. Beside
// R's operators and functions, the sides may use the operators' own names: see optimizer/pattern.c.
// A rule that holds for every operator of a kind, or that searches, is code, and its sides only describe it.
#pragma once

#include "optimizer/list.h"

typedef enum Exactness {
    EXACT,       // the same bits, but for the sign of a zero
    ROUNDING,    // the same up to the order of operations
    FINITE_ONLY, // the same for finite operands, which the guard must ensure
} Exactness;

// When a rule is tried, beside the ordering of chains.
typedef enum Stage { STAGE_LATE, STAGE_EARLY, STAGE_EITHER, STAGE_CHAINS } Stage;

typedef struct Match {
    Graph *graph;
    Node *root;
    Stage stage;
    NodeList *doubts; // the rewriting's
    Node *variables['Z' - 'A' + 1];
} Match;

static inline Node *matched(const Match *match, char variable) { return match->variables[variable - 'A']; }

typedef struct Rule {
    const char *name;
    const char *from, *to;
    Exactness exactness;
    bool (*guard)(const Match *match); // or NULL
    const char *reason;
    Stage stage;
    Node *(*apply)(const Match *match); // where it is code: an equal of the root, or NULL
} Rule;

// In order of priority, ending in a row with no name.
extern const Rule RULES[];
