// Reads the sides of rules with the language's own parser, and matches and builds them.
#include "optimizer/pattern.h"

#include <string.h>

#include "grammar/parse.h"
#include "optimizer/diagonal.h"
#include "runtime/scope.h"

typedef struct Spelling {
    const char *name;
    int input_count;
    int op;
    int variant;
} Spelling;

// For right sides only: diag() of a matrix, and its first cell.
enum { MAIN_DIAGONAL = NODE_OP_COUNT, FIRST_CELL };

#define UNARY_SPELLING(constant, name, result) {name, 1, NODE_UNARY, UNARY_##constant},
#define BINARY_SPELLING(constant, name, result) {name, 2, NODE_BINARY, BINARY_##constant},
#define REDUCE_SPELLING(constant, name, result) {name, 1, NODE_REDUCE, REDUCE_##constant},

static const Spelling SPELLINGS[] = {{"t", 1, NODE_AT},
                                     {"OpAt", 1, NODE_AT},
                                     {"%*%", 2, NODE_AB},
                                     {"OpAB", 2, NODE_AB},
                                     {"OpAtB", 2, NODE_ATB},
                                     {"OpAtA", 1, NODE_ATA},
                                     {"OpABt", 2, NODE_ABT},
                                     {"diag", 1, NODE_DIAGONAL},
                                     {"diagonalOf", 1, MAIN_DIAGONAL},
                                     {"first", 1, FIRST_CELL},
                                     {"ifelse", 3, NODE_SELECT},
                                     {"rowSums", 1, NODE_ROW_REDUCE, REDUCE_SUM},
                                     {"colSums", 1, NODE_COL_REDUCE, REDUCE_SUM},
                                     {"cbind", 2, NODE_CBIND},
                                     {"rbind", 2, NODE_RBIND},
                                     UNARY_OPS(UNARY_SPELLING) BINARY_OPS(BINARY_SPELLING) REDUCE_OPS(REDUCE_SPELLING)};

// ---- Parsing

static Term operator_term(Runtime *rt, const char *name, int input_count) {
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (SPELLINGS[i].input_count == input_count && strcmp(SPELLINGS[i].name, name) == 0)
            return (Term){TERM_OPERATOR, SPELLINGS[i].op, SPELLINGS[i].variant, input_count};
    raise_error(rt, "a rule uses '%s' with %d operands, which is no operator", name, input_count);
}

static void add_terms(Runtime *rt, Value expression, Pattern *pattern) {
    while (is_call(expression) && strcmp(symbol_name(list_at(expression, 0)), "(") == 0)
        expression = list_at(expression, 1);
    if (pattern->count == PATTERN_TERMS) raise_error(rt, "a rule has more than %d terms", PATTERN_TERMS);
    Term *term = &pattern->terms[pattern->count++];
    if (is_symbol(expression)) {
        *term = (Term){TERM_VARIABLE, .variant = *symbol_name(expression)};
    } else if (is_call(expression)) {
        *term = operator_term(rt, symbol_name(list_at(expression, 0)), (int)length_of(expression) - 1);
        for (int i = 1; i <= term->input_count; i++) add_terms(rt, list_at(expression, i), pattern);
    } else {
        *term = (Term){TERM_NUMBER, .number = *reals(rt, expression)};
    }
}

void pattern_parse(Runtime *rt, const char *text, Pattern *pattern) {
    Scope scope = scope_open(rt);
    pattern->count = 0;
    add_terms(rt, list_at(parse_text(rt, "rule", text), 0), pattern);
    scope_close(rt, scope);
}

// ---- Matching and building: each consumes the terms of one subtree

static bool match_terms(const Term **next, Node *node, bool spare_read, Match *match) {
    const Term *term = (*next)++;
    if (term->kind == TERM_NUMBER) return node_is(node, NODE_CONSTANT) && node->form.value == term->number;
    if (term->kind == TERM_VARIABLE) {
        Node **bound = &match->variables[term->variant - 'A'];
        if (!*bound) *bound = node;
        return *bound == node;
    }
    if (!node_applies(node, (NodeOp)term->op, term->variant) || node->form.options) return false;
    if (spare_read && node->reads > 0 && !node_is_window(node)) return false;
    for (int i = 0; i < term->input_count; i++)
        if (!match_terms(next, node_input(node, i), spare_read, match)) return false;
    return true;
}

bool pattern_match(const Pattern *pattern, bool spare_read, Match *match) {
    const Term *next = pattern->terms;
    if (!node_applies(match->root, (NodeOp)next->op, next->variant)) return false;
    memset((void *)match->variables, 0, sizeof match->variables);
    return match_terms(&next, match->root, spare_read, match);
}

static Node *build_operator(Graph *graph, const Term *term, Node *const *inputs) {
    switch (term->op) {
    case NODE_DIAGONAL: return node_diagonal(graph, inputs[0]);
    case MAIN_DIAGONAL: return node_main_diagonal(graph, inputs[0]);
    case FIRST_CELL: return node_slice(graph, inputs[0], 0, 1, 0, 1);
    case NODE_UNARY: return node_unary(graph, (UnaryOp)term->variant, inputs[0]);
    case NODE_BINARY: return node_binary(graph, (BinaryOp)term->variant, inputs[0], inputs[1]);
    case NODE_SELECT: return node_select(graph, inputs[0], inputs[1], inputs[2]);
    case NODE_AT: return node_transpose(graph, inputs[0]);
    case NODE_REDUCE:
    case NODE_ROW_REDUCE:
    case NODE_COL_REDUCE: return node_reduce(graph, (NodeOp)term->op, (ReduceOp)term->variant, 0, inputs[0]);
    case NODE_CBIND:
    case NODE_RBIND: return node_bind(graph, (NodeOp)term->op, inputs[0], inputs[1]);
    default: return node_product(graph, (NodeOp)term->op, inputs[0], inputs[1]);
    }
}

static Node *build_terms(const Term **next, const Match *match) {
    const Term *term = (*next)++;
    if (term->kind == TERM_NUMBER) return node_constant(match->graph, T_REAL, term->number, 1, 1);
    if (term->kind == TERM_VARIABLE) return matched(match, (char)term->variant);
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < term->input_count; i++) inputs[i] = build_terms(next, match);
    return build_operator(match->graph, term, inputs);
}

Node *pattern_build(const Pattern *pattern, const Match *match) {
    const Term *next = pattern->terms;
    return build_terms(&next, match);
}
