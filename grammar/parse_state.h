// The state of one parse, shared by the scanner, the token filter, the grammar and the tree builder.
// All its memory belongs to the current scope, so nothing leaks when an error unwinds through the parser.
#pragma once

#include "grammar/parse.h"
#include "runtime/symbol.h"

// A token or an expression.
typedef struct Syntax {
    Value value;          // an operator or a keyword has the symbol of the function that it calls
    int32_t line, column; // of its first token
    int32_t depth;
    int32_t placeholders; // how many `_` in it no pipe has filled
    bool is_assignment;   // it is `a = b`, which may not stand as an argument or a condition
} Syntax;

// An argument, a formal or a statement, waiting for the rest of its list.
typedef struct Item {
    Syntax syntax;
    Symbol *tag; // or NULL
} Item;

typedef enum Bracket {
    BRACKET_NONE,
    BRACKET_BRACE,
    BRACKET_GROUP,     // (a + b)
    BRACKET_ARGUMENTS, // f(a), x[i]
    BRACKET_HEADER,    // if (a), function(a): a body must follow
} Bracket;

typedef struct Parser {
    Runtime *rt;
    Value source;
    void *scanner;

    // The text of the latest token, and where the scanner stands after it
    const char *token_start, *token_end, *line_start;
    int32_t line;

    // What the token filter remembers
    Syntax token;
    int kind, previous_kind;
    bool after_operand;     // the latest token can end an expression
    uint8_t *brackets;      // the open ones, innermost last; brackets[0] is BRACKET_NONE
    int32_t *bracket_lines; // where each was opened
    int bracket_count;

    // Lists nest, so one stack holds the items of all that are unfinished. A list is the index of its first item.
    Item *items;
    int item_count, item_capacity;

    char error[256];    // the first one, or ""
    const char *advice; // on that error, or NULL
    Position error_position;
    bool incomplete;
} Parser;

// Records the error. Parsing stops at the next token.
void parser_fail(Parser *parser, Syntax place, const char *format, ...) PRINTF_LIKE(3);

// ---- scanner.l

void scanner_open(Parser *parser);
// The kind of the next token, which it leaves in parser->token.
int scan_token(void *scanner);

// ---- tokens.c

// The next token that matters to the grammar.
int next_token(Parser *parser);
void reject_token(Parser *parser);
void reject_depth(Parser *parser);

// ---- literals.c: each reads the latest token

Value number_literal(Parser *parser);
Value string_literal(Parser *parser);
Value quoted_name(Parser *parser);
// The token is the opening, such as r"--(. Sets `length` to the number of bytes that the rest takes.
Value raw_string_literal(Parser *parser, size_t *length);

// ---- tree.c

// Each returns the index of the item.
int push_item(Parser *parser, Syntax item);
int push_argument(Parser *parser, const Syntax *tag, const Syntax *argument);
int push_formal(Parser *parser, int list, Syntax name, const Syntax *fallback);
void push_statement(Parser *parser, Syntax statement);

Syntax operator_call(Parser *parser, Syntax op, const Syntax *operands, int count);
Syntax binary_call(Parser *parser, Syntax left, Syntax op, Syntax right);
Syntax function_call(Parser *parser, Syntax function, int arguments);
Syntax index_call(Parser *parser, Syntax object, Syntax op, int arguments);
Syntax block_call(Parser *parser, Syntax brace, int statements);
Syntax function_definition(Parser *parser, Syntax keyword, int formals, Syntax body);
Syntax pipe_call(Parser *parser, Syntax input, Syntax op, Syntax call);
Syntax refuse_assignment(Parser *parser, Syntax expression);
