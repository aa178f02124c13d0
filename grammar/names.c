// What a name may be made of.
#include "grammar/names.h"

#include <limits.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The length of the letter beyond ASCII that begins the text, or 0.
static size_t wide_letter_length(const char *text) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8) return 0;
    locale_t hosts = uselocale(utf8);
    wchar_t character = 0;
    size_t length = mbrtowc(&character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){0});
    bool is_letter = length <= MB_LEN_MAX && iswalpha(character);
    freelocale(uselocale(hosts));
    return is_letter ? length : 0;
}

static size_t letter_length(const char *text) {
    if (*text & 0x80) return wide_letter_length(text);
    return (*text >= 'a' && *text <= 'z') || (*text >= 'A' && *text <= 'Z');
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
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcmp(name, words[i]) == 0) return true;
    return false;
}

bool is_syntactic_name(const char *name) {
    return begins_like_name(name) && !name[name_length(name)] && !is_reserved_word(name);
}
