// The values of numbers, strings and quoted names.
#include <ctype.h>
#include <string.h>

#include "grammar/parse_state.h"
#include "runtime/scope.h"
#include "runtime/text/numbers.h"
#include "runtime/text/utf8.h"

static int token_length(const Parser *parser) { return (int)(parser->token_end - parser->token_start); }

static Value integer_literal(Parser *parser, double x) {
    if (x == real_to_int(x)) return integer_value(real_to_int(x));
    raise_warning(parser->rt, "non-integer value %.*s qualified with L; using numeric value", token_length(parser),
                  parser->token_start);
    return real_value(x);
}

Value number_literal(Parser *parser) {
    char last = parser->token_end[-1];
    double x = 0;
    if (!real_from_text(parser->token_start, token_length(parser) - (last == 'L' || last == 'i'), &x))
        parser_fail(parser, parser->token, "unexpected input");
    if (last == 'i') return complex_value(parser->rt, __builtin_complex(0.0, x));
    return last == 'L' ? integer_literal(parser, x) : real_value(x);
}

// ---- Escapes. A quoted token ends in its quote, which is no digit, so no reader here runs past it.

typedef struct Unescaper {
    Parser *parser;
    const char *next;
    Text text;
} Unescaper;

static int digit_value(char c) {
    if (!isxdigit((unsigned char)c)) return 16;
    return c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10;
}

static uint32_t read_digits(Unescaper *in, int base, int most) {
    uint32_t value = 0;
    for (; most > 0 && digit_value(*in->next) < base; most--) value = value * base + digit_value(*in->next++);
    return value;
}

// What follows \x, \u or \U.
static uint32_t read_hex_escape(Unescaper *in, char letter) {
    Parser *parser = in->parser;
    bool braced = letter != 'x' && *in->next == '{';
    in->next += braced;
    if (digit_value(*in->next) == 16)
        parser_fail(parser, parser->token, "'\\%c' used without hex digits in character string", letter);
    uint32_t value = read_digits(in, 16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    if (braced && *in->next++ != '}') parser_fail(parser, parser->token, "invalid \\%c{xxxx} sequence", letter);
    return value;
}

static uint32_t read_code_point(Unescaper *in, char letter) {
    uint32_t code = read_hex_escape(in, letter);
    if (!in->parser->error[0] && code >> 10 == 0xD800 >> 10 && strncmp(in->next, "\\u", 2) == 0) {
        in->next += 2;
        uint32_t low = read_hex_escape(in, 'u');
        if (low >> 10 == 0xDC00 >> 10) code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    if (code > 0x10FFFF || code >> 11 == 0xD800 >> 11)
        parser_fail(in->parser, in->parser->token, "invalid Unicode code point U+%04X", code);
    return code;
}

static void add_byte(Unescaper *in, uint32_t byte) {
    if (byte == 0) parser_fail(in->parser, in->parser->token, "nul character not allowed");
    if (byte > 0xFF) parser_fail(in->parser, in->parser->token, "exceeded maximum allowed octal value \\377");
    text_add_char(&in->text, (char)byte);
}

static void add_code_point(Unescaper *in, uint32_t code) {
    if (code == 0)
        add_byte(in, 0);
    else
        text_add_code_point(&in->text, code);
}

static void add_escape(Unescaper *in) {
    static const char written[] = "abfnrtv\\\"'` \n", meant[] = "\a\b\f\n\r\t\v\\\"'` \n";
    if (digit_value(*in->next) < 8) {
        add_byte(in, read_digits(in, 8, 3));
        return;
    }
    char letter = *in->next++;
    const char *simple = strchr(written, letter);
    if (simple)
        text_add_char(&in->text, meant[simple - written]);
    else if (letter == 'x')
        add_byte(in, read_hex_escape(in, letter));
    else if (letter == 'u' || letter == 'U')
        add_code_point(in, read_code_point(in, letter));
    else
        parser_fail(in->parser, in->parser->token, "'\\%c' is an unrecognized escape in character string",
                    letter & 0x80 ? '?' : letter);
}

// A line ends in a newline alone, however the file was saved.
static void add_source_char(Text *text, const char *c) {
    if (c[0] != '\r' || c[1] != '\n') text_add_char(text, *c);
}

static Text unescape_token(Parser *parser) {
    Unescaper in = {parser, parser->token_start + 1, text_new(parser->rt)};
    while (in.next < parser->token_end - 1 && !parser->error[0]) {
        const char *c = in.next++;
        if (*c == '\\')
            add_escape(&in);
        else
            add_source_char(&in.text, c);
    }
    return in.text;
}

Value string_literal(Parser *parser) {
    Scope scope = scope_open(parser->rt);
    Text text = unescape_token(parser);
    return scope_return(parser->rt, scope, text_value(&text));
}

Value quoted_name(Parser *parser) {
    Text text = unescape_token(parser);
    if (text.length) return symbol_value(parser->rt, text.chars);
    parser_fail(parser, parser->token, "attempt to use zero-length variable name");
    return NIL;
}

Value raw_string_literal(Parser *parser, size_t *length) {
    static const char opening[] = "([{", closing[] = ")]}";
    const char *bracket = strchr(opening, parser->token_end[-1]);
    if (!bracket) {
        parser_fail(parser, parser->token, "malformed raw string literal");
        return NIL;
    }
    Text delimiter = text_new(parser->rt), text = text_new(parser->rt);
    text_add_char(&delimiter, closing[bracket - opening]);
    text_repeat(&delimiter, '-', token_length(parser) - 3);
    text_add_char(&delimiter, parser->token_start[1]);
    const char *end = strstr(parser->token_end, delimiter.chars);
    if (!end) {
        parser_fail(parser, parser->token, "unexpected INCOMPLETE_STRING");
        parser->incomplete = true;
        return NIL;
    }
    for (const char *c = parser->token_end; c < end; c++) add_source_char(&text, c);
    *length = (size_t)(end - parser->token_end) + delimiter.length;
    return text_value(&text);
}
