// What a name may be made of.
#include "grammar/names.h"

#include <string.h>
#include <unictype.h>

#include "runtime/text/utf8.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static size_t letter_length(const char *text) {
    if (!(*text & 0x80)) return (*text >= 'a' && *text <= 'z') || (*text >= 'A' && *text <= 'Z');
    int32_t code = 0;
    int length = utf8_next(text, &code);
    return code > 0 && uc_is_alpha((ucs4_t)code) ? (size_t)length : 0;
}

size_t name_length(const char *text) {
    const char *end = text;
    for (;;) {
        size_t length = is_digit(*end) || *end == '.' || *end == '_' ? 1 : letter_length(end);
        if (!length) return (size_t)(end - text);
        end += length;
    }
}

bool begins_like_name(const char *text) { return text[0] == '.' ? !is_digit(text[1]) : letter_length(text) > 0; }

bool is_reserved_word(const char *name) {
    static const char *const words[] = {"if",   "else",        "repeat",   "while",       "function",     "for", "in",
                                        "next", "break",       "TRUE",     "FALSE",       "NULL",         "Inf", "NaN",
                                        "NA",   "NA_integer_", "NA_real_", "NA_complex_", "NA_character_"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(name, words[i]) == 0) return true;
    return false;
}

bool is_syntactic_name(const char *name) {
    return begins_like_name(name) && !name[name_length(name)] && !is_reserved_word(name);
}
