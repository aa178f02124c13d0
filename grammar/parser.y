/* R's expression syntax. tokens.c has already dropped the newlines that end nothing and told the `=` of a tag from that
   of an assignment, so one nonterminal serves every expression, with no conflicts. */

%define api.pure
%define api.prefix {grammar_}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%param {Parser *parser}
%expect 0

%code requires {
#include "grammar/parse_state.h"
}

%code {
#include "runtime/scope.h"

#define YYMALLOC(bytes) scratch(parser->rt, 1, bytes)
#define YYFREE(pointer) ((void)0)
/* No construct holds more than this many places of the stack for each level of nesting. */
#define YYMAXDEPTH (8 * PARSE_DEPTH_LIMIT)

#define OPERATOR_CALL(op, ...) \
    operator_call(parser, op, (Syntax[]){__VA_ARGS__}, sizeof((Syntax[]){__VA_ARGS__}) / sizeof(Syntax))

static int grammar_lex(GRAMMAR_STYPE *value, Parser *parser) {
    int kind = next_token(parser);
    value->TOKEN_NAME = parser->token;
    return kind;
}

static void grammar_error(Parser *parser, const char *cause) {
    if (strcmp(cause, "memory exhausted") == 0) reject_depth(parser);
    else reject_token(parser);
}
}

%code top {
#include <string.h>
}

%token <Syntax> NAME NUMBER STRING NULL PLACEHOLDER JUMP
%token <Syntax> FUNCTION IF FOR WHILE REPEAT
%token <Syntax> LEFT_ASSIGN RIGHT_ASSIGN OR AND COMPARE SUM PRODUCT SPECIAL PIPE POWER MEMBER NAMESPACE DOUBLE_BRACKET
%token <Syntax> '?' '=' '~' '!' ':' '(' '[' '{'
%token END 0
%token ELSE IN TAG NEWLINE UNKNOWN

%nterm <Syntax> expr condition name tag
%nterm <int> list arguments argument formals some_formals statements

%left '?'
%precedence BODY
%precedence ELSE
%right '='
%right LEFT_ASSIGN
%left RIGHT_ASSIGN
%left '~'
%left OR
%left AND
%precedence '!'
%nonassoc COMPARE
%left SUM
%left PRODUCT
%left SPECIAL PIPE
%left ':'
%precedence SIGN
%right POWER
%precedence MEMBER '(' '[' DOUBLE_BRACKET

%%

program:
  %empty
| program NEWLINE
| program expr separator                { push_statement(parser, $expr); }
;

separator: NEWLINE | ';';

expr:
  name
| NUMBER
| NULL
| PLACEHOLDER
| JUMP                                  { $$ = operator_call(parser, $1, NULL, 0); }
| name NAMESPACE name                   { $$ = binary_call(parser, $1, $2, $3); }
| '(' expr ')'                          { $$ = OPERATOR_CALL($1, $2); }
| '{' statements '}'                    { $$ = block_call(parser, $1, $2); }
| '{' statements expr '}'               { push_item(parser, $3); $$ = block_call(parser, $1, $2); }

| '?' expr                              { $$ = OPERATOR_CALL($1, $2); }
| '~' expr                              { $$ = OPERATOR_CALL($1, $2); }
| '!' expr                              { $$ = OPERATOR_CALL($1, $2); }
| SUM expr %prec SIGN                   { $$ = OPERATOR_CALL($1, $2); }

| expr '?' expr                         { $$ = binary_call(parser, $1, $2, $3); }
| expr '=' expr                         { $$ = binary_call(parser, $1, $2, $3); $$.is_assignment = true; }
| expr LEFT_ASSIGN expr                 { $$ = binary_call(parser, $1, $2, $3); }
| expr RIGHT_ASSIGN expr                { $$ = binary_call(parser, $3, $2, $1); $$.line = $1.line; $$.column = $1.column; }
| expr '~' expr                         { $$ = binary_call(parser, $1, $2, $3); }
| expr OR expr                          { $$ = binary_call(parser, $1, $2, $3); }
| expr AND expr                         { $$ = binary_call(parser, $1, $2, $3); }
| expr COMPARE expr                     { $$ = binary_call(parser, $1, $2, $3); }
| expr SUM expr                         { $$ = binary_call(parser, $1, $2, $3); }
| expr PRODUCT expr                     { $$ = binary_call(parser, $1, $2, $3); }
| expr SPECIAL expr                     { $$ = binary_call(parser, $1, $2, $3); }
| expr PIPE expr                        { $$ = pipe_call(parser, $1, $2, $3); }
| expr ':' expr                         { $$ = binary_call(parser, $1, $2, $3); }
| expr POWER expr                       { $$ = binary_call(parser, $1, $2, $3); }
| expr MEMBER name                      { $$ = binary_call(parser, $1, $2, $3); }

| expr '(' arguments ')'                { $$ = function_call(parser, $1, $3); }
| expr '[' arguments ']'                { $$ = index_call(parser, $1, $2, $3); }
| expr DOUBLE_BRACKET arguments ']' ']' { $$ = index_call(parser, $1, $2, $3); }

| FUNCTION '(' formals ')' expr %prec BODY { $$ = function_definition(parser, $1, $3, $5); }
| IF condition expr %prec BODY             { $$ = OPERATOR_CALL($1, $2, $3); }
| IF condition expr ELSE expr              { $$ = OPERATOR_CALL($1, $2, $3, $5); }
| FOR '(' NAME IN expr ')' expr %prec BODY { $$ = OPERATOR_CALL($1, $3, refuse_assignment(parser, $5), $7); }
| WHILE condition expr %prec BODY          { $$ = OPERATOR_CALL($1, $2, $3); }
| REPEAT expr %prec BODY                   { $$ = OPERATOR_CALL($1, $2); }
;

name: NAME | STRING;

condition: '(' expr ')'                 { $$ = refuse_assignment(parser, $2); };

list: %empty                            { $$ = parser->item_count; };

statements:
  list
| statements separator
| statements expr separator             { $$ = $1; push_item(parser, $2); }
;

arguments:
  argument
| arguments ',' argument                { $$ = $1; (void)$3; }
;

argument:
  %empty                                { $$ = push_argument(parser, NULL, NULL); }
| expr                                  { $$ = push_argument(parser, NULL, &$1); }
| tag TAG                               { $$ = push_argument(parser, &$1, NULL); }
| tag TAG expr                          { $$ = push_argument(parser, &$1, &$3); }
;

tag: name | NULL;

formals: list | some_formals;

some_formals:
  NAME                                  { $$ = push_formal(parser, parser->item_count, $1, NULL); }
| NAME TAG expr                         { $$ = push_formal(parser, parser->item_count, $1, &$3); }
| some_formals ',' NAME                 { $$ = $1; push_formal(parser, $1, $3, NULL); }
| some_formals ',' NAME TAG expr        { $$ = $1; push_formal(parser, $1, $3, &$5); }
;
