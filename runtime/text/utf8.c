// UTF-8 strings, on libunistring's tables.
#include "runtime/text/utf8.h"

#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

enum { ESCAPE_SIZE = 16, SOFT_HYPHEN = 0xAD, LONGEST_CHARACTER = 4 };

static bool is_ascii_byte(char c) { return (unsigned char)c < 0x80; }

static bool is_ascii_span(const char *chars, size_t bytes) {
    uint64_t seen = 0, word;
    for (; bytes >= sizeof word; bytes -= sizeof word, chars += sizeof word) {
        memcpy(&word, chars, sizeof word);
        seen |= word;
    }
    while (bytes-- > 0) seen |= (unsigned char)*chars++;
    return !(seen & UINT64_C(0x8080808080808080));
}

bool is_ascii(const char *chars) { return is_ascii_span(chars, strlen(chars)); }

bool is_valid_utf8(const char *chars) { return is_ascii(chars) || !u8_check((const uint8_t *)chars, strlen(chars)); }

int utf8_next(const char *chars, int32_t *code) {
    ucs4_t decoded = (unsigned char)*chars;
    int length =
        is_ascii_byte(*chars) ? 1 : u8_mbtoucr(&decoded, (const uint8_t *)chars, strnlen(chars, LONGEST_CHARACTER));
    *code = length > 0 ? (int32_t)decoded : -1;
    return length > 0 ? length : 1;
}

int64_t utf8_count(const char *chars, size_t bytes) {
    if (is_ascii_span(chars, bytes)) return (int64_t)bytes;
    int64_t count = 0;
    int32_t code;
    for (const char *end = chars + bytes; chars < end; count++) chars += utf8_next(chars, &code);
    return count;
}

// How many of the first `count` bytes are ASCII, in whole blocks.
static int64_t ascii_blocks(const char *chars, int64_t count) {
    enum { BLOCK = 64 };
    int64_t done = 0, length = count < BLOCK ? 0 : (int64_t)strnlen(chars, (size_t)count);
    for (; done + BLOCK <= length; done += BLOCK) {
        uint64_t words[BLOCK / sizeof(uint64_t)], bits = 0;
        memcpy(words, chars + done, BLOCK);
        for (size_t k = 0; k < BLOCK / sizeof(uint64_t); k++) bits |= words[k];
        if (bits & UINT64_C(0x8080808080808080)) break;
    }
    return done;
}

const char *utf8_skip(const char *chars, int64_t count) {
    int32_t code;
    int64_t plain = ascii_blocks(chars, count);
    chars += plain;
    count -= plain;
    for (; count > 0 && *chars; count--) chars += is_ascii_byte(*chars) ? 1 : utf8_next(chars, &code);
    return chars;
}

int code_point_width(int32_t code) {
    if (code < 0 || (code >= ' ' && code < 0x7F) || code == SOFT_HYPHEN) return 1;
    int width = uc_width((ucs4_t)code, "UTF-8");
    return larger(width, 0);
}

int64_t utf8_width(const char *chars) {
    int64_t width = 0;
    for (int32_t code; *chars; width += code_point_width(code)) chars += utf8_next(chars, &code);
    return width;
}

void text_add_code_point(Text *text, uint32_t code) {
    uint8_t bytes[LONGEST_CHARACTER];
    int length = u8_uctomb(bytes, code, sizeof bytes);
    if (length > 0) text_add_span(text, (const char *)bytes, (size_t)length);
}

// ---- Escapes

static const char *skip_plain(const char *chars, char quote) {
    while (*chars >= ' ' && *chars <= '~' && *chars != '\\' && *chars != quote) chars++;
    return chars;
}

// Writes the escape for a character that skip_plain() stopped at, and returns its length: 0 where it needs none.
static int write_escape(int32_t code, char first_byte, char escape[ESCAPE_SIZE]) {
    if (code < 0) return snprintf(escape, ESCAPE_SIZE, "\\x%02x", (unsigned char)first_byte);
    if (code >= '\a' && code <= '\r') return snprintf(escape, ESCAPE_SIZE, "\\%c", "abtnvfr"[code - '\a']);
    if (code < ' ' || code == 0x7F) return snprintf(escape, ESCAPE_SIZE, "\\%03o", code);
    if (code < 0x80) return snprintf(escape, ESCAPE_SIZE, "\\%c", code);
    if (uc_is_print((ucs4_t)code)) return 0;
    return snprintf(escape, ESCAPE_SIZE, code > 0xFFFF ? "\\U{%06x}" : "\\u%04x", code);
}

void text_add_escaped(Text *text, const char *chars, char quote) {
    if (quote) text_add_char(text, quote);
    while (true) {
        const char *special = skip_plain(chars, quote);
        text_add_span(text, chars, (size_t)(special - chars));
        if (!*special) break;
        char escape[ESCAPE_SIZE];
        int32_t code;
        chars = special + utf8_next(special, &code);
        if (write_escape(code, *special, escape) > 0)
            text_add(text, escape);
        else
            text_add_span(text, special, (size_t)(chars - special));
    }
    if (quote) text_add_char(text, quote);
}

int64_t escaped_width(const char *chars, char quote) {
    int64_t width = quote ? 2 : 0;
    while (true) {
        const char *special = skip_plain(chars, quote);
        width += special - chars;
        if (!*special) return width;
        char escape[ESCAPE_SIZE];
        int32_t code;
        chars = special + utf8_next(special, &code);
        int length = write_escape(code, *special, escape);
        width += length > 0 ? length : code_point_width(code);
    }
}
