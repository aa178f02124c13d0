// The sides of rules, parsed: they are matched against nodes, and new nodes are built from them.
#pragma once

#include "optimizer/rules.h"

typedef enum TermKind { TERM_VARIABLE, TERM_NUMBER, TERM_OPERATOR } TermKind;

typedef struct Term {
    TermKind kind;
    int op;      // a NodeOp, or one of a few that only build
    int variant; // the operator's, or the variable's letter
    int input_count;
    double number;
} Term;

enum { PATTERN_TERMS = 24 };

// The terms stand in prefix order.
typedef struct Pattern {
    int count;
    Term terms[PATTERN_TERMS];
} Pattern;

void pattern_parse(Runtime *rt, const char *text, Pattern *pattern);
// Binds the variables to match->root's parts. With `spare_read`, no operator matches a node that has been read.
bool pattern_match(const Pattern *pattern, bool spare_read, Match *match);
Node *pattern_build(const Pattern *pattern, const Match *match);
