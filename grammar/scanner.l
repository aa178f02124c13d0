/* R's tokens. Which newlines matter is for tokens.c to say, and what a literal means for literals.c. */

%option reentrant 8bit never-interactive nodefault warn
%option noyywrap nounput noinput noyyalloc noyyrealloc noyyfree
%option prefix="scanner_" extra-type="Parser *"

%{
#include "grammar/names.h"
#include "grammar/parser.h"
#include "runtime/scope.h"

#define YY_DECL int scan_token(yyscan_t yyscanner)
#define YY_USER_ACTION if (YY_START == INITIAL) begin_token(yyextra, (size_t)yyleng);
/* flex gives up only when out of memory, and would then exit. */
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, raise_out_of_memory(scanner_get_extra(yyscanner)->rt))

/* Adds `length` bytes to the latest token. */
static void extend_token(Parser *parser, size_t length) {
    for (const char *end = parser->token_end + length; parser->token_end < end; parser->token_end++) {
        if (*parser->token_end != '\n') continue;
        parser->line++;
        parser->line_start = parser->token_end + 1;
    }
}

static void begin_token(Parser *parser, size_t length) {
    parser->token_start = parser->token_end;
    parser->token = (Syntax){NIL, parser->line, (int32_t)(parser->token_start - parser->line_start) + 1};
    extend_token(parser, length);
}

static int with_value(Parser *parser, int kind, Value value) {
    parser->token.value = value;
    return kind;
}

static int name_token(Parser *parser, const char *text) {
    size_t length = name_length(text);
    if (!text[length]) return with_value(parser, TOKEN_NAME, symbol_value(parser->rt, text));
    parser->token.column += (int32_t)length;
    return TOKEN_UNKNOWN;
}

static Value missing_string(Runtime *rt) { return strings_value(rt, (const char *[]){NULL}, 1); }

#define VALUE(kind, value) with_value(yyextra, kind, value)
#define CALLS(kind, name) VALUE(kind, symbol_value(yyextra->rt, name))
#define OPERATOR(kind) CALLS(kind, yytext)
%}

blank     [ \t\r\f\v]
comment   #[^\n]*
letter    [A-Za-z\x80-\xff]
namechar  ({letter}|[0-9._])
hex       [0-9A-Fa-f]
decimal   ([0-9]+\.?[0-9]*|\.[0-9]+)
number    ({decimal}([eE][-+]?[0-9]+)?|0[xX]{hex}+|0[xX]{hex}*\.?{hex}*[pP][-+]?[0-9]+)
escape    \\(.|\n)

%x RAW_STRING

%%
    size_t raw_bytes_left = 0;

{blank}+|{comment}                  ;
\n(\n|{blank}|{comment})*           return TOKEN_NEWLINE;

{number}[Li]?                       return VALUE(TOKEN_NUMBER, number_literal(yyextra));
{decimal}[eE][-+]?|0[xX]{hex}*\.?   return TOKEN_UNKNOWN;
TRUE                                return VALUE(TOKEN_NUMBER, logical_value(true));
FALSE                               return VALUE(TOKEN_NUMBER, logical_value(false));
NA                                  return VALUE(TOKEN_NUMBER, logical_value(NA_INT));
NA_integer_                         return VALUE(TOKEN_NUMBER, integer_value(NA_INT));
NA_real_                            return VALUE(TOKEN_NUMBER, real_value(NA_REAL));
NA_complex_                         return VALUE(TOKEN_NUMBER, complex_value(yyextra->rt, __builtin_complex(NA_REAL, NA_REAL)));
NA_character_                       return VALUE(TOKEN_NUMBER, missing_string(yyextra->rt));
Inf                                 return VALUE(TOKEN_NUMBER, real_value(INFINITY));
NaN                                 return VALUE(TOKEN_NUMBER, real_value(NAN));
NULL                                return TOKEN_NULL;

function|\\                         return CALLS(TOKEN_FUNCTION, "function");
if                                  return OPERATOR(TOKEN_IF);
else                                return TOKEN_ELSE;
for                                 return OPERATOR(TOKEN_FOR);
in                                  return TOKEN_IN;
while                               return OPERATOR(TOKEN_WHILE);
repeat                              return OPERATOR(TOKEN_REPEAT);
break|next                          return OPERATOR(TOKEN_JUMP);

\"([^"\\]|{escape})*\"              |
'([^'\\]|{escape})*'                return VALUE(TOKEN_STRING, string_literal(yyextra));
`([^`\\]|{escape})*`                return VALUE(TOKEN_NAME, quoted_name(yyextra));
["'`]                               {
                                        parser_fail(yyextra, yyextra->token, "unexpected INCOMPLETE_STRING");
                                        yyextra->incomplete = true;
                                        return TOKEN_UNKNOWN;
                                    }

    /* No pattern can match a raw string's closing to its opening, so it is read apart and then stepped over. */
[rR]["']-*[({[]?                    {
                                        yyextra->token.value = raw_string_literal(yyextra, &raw_bytes_left);
                                        if (!raw_bytes_left) return TOKEN_UNKNOWN;
                                        extend_token(yyextra, raw_bytes_left);
                                        BEGIN(RAW_STRING);
                                    }
<RAW_STRING>.|\n                    if (--raw_bytes_left == 0) { BEGIN(INITIAL); return TOKEN_STRING; }

{letter}{namechar}*                 |
\.(({letter}|[._]){namechar}*)?     return name_token(yyextra, yytext);
_                                   yyextra->token.placeholders = 1; return OPERATOR(TOKEN_PLACEHOLDER);

"<-"|"<<-"|":="                     return OPERATOR(TOKEN_LEFT_ASSIGN);
"->"                                return CALLS(TOKEN_RIGHT_ASSIGN, "<-");
"->>"                               return CALLS(TOKEN_RIGHT_ASSIGN, "<<-");
"|"|"||"                            return OPERATOR(TOKEN_OR);
"&"|"&&"                            return OPERATOR(TOKEN_AND);
[<>]=?|[=!]=                        return OPERATOR(TOKEN_COMPARE);
[-+]                                return OPERATOR(TOKEN_SUM);
[*/]                                return OPERATOR(TOKEN_PRODUCT);
%[^%\n]*%                           return OPERATOR(TOKEN_SPECIAL);
"|>"                                return TOKEN_PIPE;
"^"|"**"                            return CALLS(TOKEN_POWER, "^");
[$@]                                return OPERATOR(TOKEN_MEMBER);
:::?                                return OPERATOR(TOKEN_NAMESPACE);
"[["                                return OPERATOR(TOKEN_DOUBLE_BRACKET);
[?=~!:([{]                          return OPERATOR(yytext[0]);
[)\]},;]                            return yytext[0];
.                                   return TOKEN_UNKNOWN;
<<EOF>>                             begin_token(yyextra, 0); return TOKEN_END;

%%

void *scanner_alloc(yy_size_t bytes, yyscan_t scanner) { return scratch(scanner_get_extra(scanner)->rt, 1, bytes); }

/* Only a buffer that is read from a file grows. */
void *scanner_realloc(void *pointer, yy_size_t bytes, yyscan_t scanner) {
    (void)pointer, (void)bytes, (void)scanner;
    return NULL;
}

void scanner_free(void *pointer, yyscan_t scanner) { (void)pointer, (void)scanner; }

void scanner_open(Parser *parser) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *text = source_text(parser->source);
    parser->line = 1;
    parser->line_start = text;
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0) text += strlen(byte_order_mark);
    parser->token_end = text;
    scanner_lex_init_extra(parser, &parser->scanner);
    scanner__scan_string(text, parser->scanner);
}
