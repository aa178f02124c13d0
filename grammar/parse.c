// The parser's entry points.
#include "grammar/parse.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "grammar/parser.h"
#include "runtime/scope.h"

void parser_fail(Parser *parser, Syntax place, const char *format, ...) {
    if (parser->error[0]) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->error, sizeof parser->error, format, arguments);
    va_end(arguments);
    parser->error_position = (Position){parser->source, place.line, place.column};
}

static Parsed collect_statements(const Parser *parser) {
    Value expressions = vector_new(parser->rt, T_EXPRESSION, parser->item_count);
    int32_t *lines = SCRATCH(parser->rt, int32_t, parser->item_count);
    for (int i = 0; i < parser->item_count; i++) {
        list_set(parser->rt, expressions, i, parser->items[i].syntax.value);
        lines[i] = parser->items[i].syntax.line;
    }
    return (Parsed){expressions, lines};
}

Parsed parse_source(Runtime *rt, Value source) {
    uint8_t brackets[PARSE_DEPTH_LIMIT + 1];
    brackets[0] = BRACKET_NONE;
    int32_t bracket_lines[PARSE_DEPTH_LIMIT + 1];
    Parser parser = {.rt = rt, .source = source, .brackets = brackets, .bracket_lines = bracket_lines};
    scanner_open(&parser);
    grammar_parse(&parser);
    if (!parser.error[0]) return collect_statements(&parser);
    return (Parsed){NIL,
                    NULL,
                    scratch_printf(rt, "%s", parser.error),
                    parser.error_position,
                    parser.advice ?: "",
                    parser.incomplete};
}

Value parse_text(Runtime *rt, const char *name, const char *text) {
    Parsed parsed = parse_source(rt, source_new(rt, name, text, strlen(text)));
    if (!parsed.error) return parsed.expressions;
    Text message = text_new(rt);
    text_printf(&message, "%s:%d:%d: %s\n", name, parsed.position.line, parsed.position.column, parsed.error);
    add_source_excerpt(&message, parsed.position);
    if (message.chars[message.length - 1] == '\n') text_truncate(&message, message.length - 1);
    raise_error(rt, "%s", message.chars);
}
