// The filter between the scanner and the grammar. It follows the brackets, to drop the newlines that end nothing and to
// tell the `=` after a tag from an assignment.
#include <string.h>

#include "grammar/names.h"
#include "grammar/parser.h"
#include "runtime/scope.h"

static Bracket innermost(const Parser *parser) { return parser->brackets[parser->bracket_count]; }

static bool else_follows(const Parser *parser) {
    return strncmp(parser->token_end, "else", 4) == 0 && name_length(parser->token_end) == 4;
}

static bool newline_ends_statement(const Parser *parser) {
    if (!parser->after_operand && parser->kind != TOKEN_NAMESPACE) return false;
    return innermost(parser) == BRACKET_NONE || (innermost(parser) == BRACKET_BRACE && !else_follows(parser));
}

static bool follows_tag(const Parser *parser) {
    if (innermost(parser) != BRACKET_ARGUMENTS && innermost(parser) != BRACKET_HEADER) return false;
    if (parser->kind != TOKEN_NAME && parser->kind != TOKEN_STRING && parser->kind != TOKEN_NULL) return false;
    int before = parser->previous_kind;
    return before == '(' || before == '[' || before == TOKEN_DOUBLE_BRACKET || before == ',';
}

static Bracket parenthesis_role(const Parser *parser) {
    switch (parser->kind) {
    case TOKEN_FUNCTION:
    case TOKEN_IF:
    case TOKEN_FOR:
    case TOKEN_WHILE: return BRACKET_HEADER;
    default: return parser->after_operand ? BRACKET_ARGUMENTS : BRACKET_GROUP;
    }
}

static void open_bracket(Parser *parser, Bracket bracket) {
    if (parser->bracket_count == PARSE_DEPTH_LIMIT) {
        reject_depth(parser);
        return;
    }
    parser->brackets[++parser->bracket_count] = bracket;
    parser->bracket_lines[parser->bracket_count] = parser->token.line;
}

// The grammar checks that it is the right one.
static Bracket close_bracket(Parser *parser) {
    return parser->bracket_count ? parser->brackets[parser->bracket_count--] : BRACKET_NONE;
}

// Returns whether the token can end an expression.
static bool follow_brackets(Parser *parser, int kind) {
    switch (kind) {
    case '{': open_bracket(parser, BRACKET_BRACE); return false;
    case '(': open_bracket(parser, parenthesis_role(parser)); return false;
    case TOKEN_DOUBLE_BRACKET: open_bracket(parser, BRACKET_ARGUMENTS); __attribute__((fallthrough));
    case '[': open_bracket(parser, BRACKET_ARGUMENTS); return false;
    case ')':
    case ']':
    case '}': return close_bracket(parser) != BRACKET_HEADER;
    case TOKEN_NAME:
    case TOKEN_NUMBER:
    case TOKEN_STRING:
    case TOKEN_NULL:
    case TOKEN_PLACEHOLDER:
    case TOKEN_JUMP: return true;
    default: return false;
    }
}

int next_token(Parser *parser) {
    if (parser->error[0]) return TOKEN_GRAMMAR_error;
    int kind = scan_token(parser->scanner);
    while (kind == TOKEN_NEWLINE && !newline_ends_statement(parser)) kind = scan_token(parser->scanner);
    if (kind == TOKEN_END && parser->after_operand && innermost(parser) == BRACKET_NONE) kind = TOKEN_NEWLINE;
    if (kind == '=' && follows_tag(parser)) kind = TOKEN_TAG;
    parser->after_operand = follow_brackets(parser, kind);
    parser->previous_kind = parser->kind;
    parser->kind = kind;
    return parser->error[0] ? TOKEN_GRAMMAR_error : kind;
}

// NULL for a token that is best shown as it was written.
static const char *token_description(int kind) {
    switch (kind) {
    case TOKEN_END: return "end of input";
    case TOKEN_NEWLINE: return "end of line";
    case TOKEN_NAME: return "symbol";
    case TOKEN_NUMBER: return "numeric constant";
    case TOKEN_STRING: return "string constant";
    case TOKEN_LEFT_ASSIGN: return "assignment";
    case TOKEN_SPECIAL: return "SPECIAL";
    case TOKEN_UNKNOWN: return "input";
    default: return NULL;
    }
}

// The likely cause of the commonest mistakes, or NULL.
static const char *token_advice(const Parser *parser) {
    const char *token = parser->token_start;
    if (parser->kind == TOKEN_ELSE && innermost(parser) == BRACKET_NONE && parser->previous_kind == TOKEN_NEWLINE)
        return "outside braces, it must stand on the line where its 'if' ends";
    if (parser->kind == TOKEN_UNKNOWN && (!strncmp(token, "“", 3) || !strncmp(token, "‘", 3)))
        return "strings take straight quotation marks";
    if (parser->bracket_count == 0) return NULL;
    int32_t line = parser->bracket_lines[parser->bracket_count];
    bool begins_line = token == parser->line_start + strspn(parser->line_start, " \t");
    if (parser->kind != TOKEN_END && !(begins_line && innermost(parser) != BRACKET_BRACE && line < parser->token.line))
        return NULL;
    return scratch_printf(parser->rt, "a bracket on line %d is still open", line);
}

void reject_token(Parser *parser) {
    if (!parser->error[0]) parser->advice = token_advice(parser);
    const char *description = token_description(parser->kind);
    int length = (int)(parser->token_end - parser->token_start);
    if (parser->kind == TOKEN_END && !parser->error[0]) parser->incomplete = true;
    if (description)
        parser_fail(parser, parser->token, "unexpected %s", description);
    else
        parser_fail(parser, parser->token, "unexpected '%.*s'", length, parser->token_start);
}

void reject_depth(Parser *parser) {
    parser_fail(parser, parser->token, "the expression is nested more than %d levels deep", PARSE_DEPTH_LIMIT);
}
