// The order of strings.
#include "library/vectors/ordering/collate.h"

#include <stdbool.h>
#include <string.h>

enum { FIRST_DIGIT = 40, FIRST_LETTER = 50, OTHER = 127, ACCENTED_FIRST = 0xC0, ACCENTED_LAST = 0x17F };

// The ranks of the ASCII characters that are neither letters nor digits. Control characters have none, and are skipped.
static const uint8_t sign_ranks[128] = {
    ['\t'] = 1, ['\n'] = 2,  ['\v'] = 3, ['\f'] = 4, ['\r'] = 5, [' '] = 6,  ['_'] = 7,   ['-'] = 8,
    [','] = 9,  [';'] = 10,  [':'] = 11, ['!'] = 12, ['?'] = 13, ['.'] = 14, ['\''] = 15, ['"'] = 16,
    ['('] = 17, [')'] = 18,  ['['] = 19, [']'] = 20, ['{'] = 21, ['}'] = 22, ['@'] = 23,  ['*'] = 24,
    ['/'] = 25, ['\\'] = 26, ['&'] = 27, ['#'] = 28, ['%'] = 29, ['`'] = 30, ['^'] = 31,  ['+'] = 32,
    ['<'] = 33, ['='] = 34,  ['>'] = 35, ['|'] = 36, ['~'] = 37, ['$'] = 38,
};

// The plain letter under each character from U+00C0 to U+017F.
static const char plain_letters[] = "AAAAAAACEEEEIIIIDNOOOOO+OUUUUYZsaaaaaaaceeeeiiiidnooooo+ouuuuyzy"
                                    "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkqLlLlLlL"
                                    "lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

typedef struct Weight {
    int rank;   // 0 at the end of the text
    int accent; // 0 for none
    bool upper;
} Weight;

static Weight ascii_weight(int c, int accent) {
    if (c >= 'a' && c <= 'z') return (Weight){FIRST_LETTER + c - 'a', accent, false};
    if (c >= 'A' && c <= 'Z') return (Weight){FIRST_LETTER + c - 'A', accent, true};
    if (c >= '0' && c <= '9') return (Weight){FIRST_DIGIT + c - '0', accent, false};
    return (Weight){sign_ranks[c], accent, false};
}

// Steps over one character. UTF-8 keeps the order of codes, so other characters are weighed a byte at a time.
static Weight wide_weight(const unsigned char **text) {
    const unsigned char *at = (*text)++;
    int code = (at[0] & 0xE0) == 0xC0 && at[1] ? (at[0] & 0x1F) << 6 | (at[1] & 0x3F) : 0;
    if (code < ACCENTED_FIRST || code > ACCENTED_LAST) return (Weight){OTHER + (at[0] & 0x7F) + 1, 0, false};
    (*text)++;
    Weight weight = ascii_weight(plain_letters[code - ACCENTED_FIRST], 0);
    // Both cases of a letter bear one accent, and the acute goes before the grave.
    if (code < 0x100)
        weight.accent = strchr("\xE1\xE9\xED\xF3\xFA", code | 0x20) ? 1 : code | 0x20;
    else
        weight.accent = code + weight.upper;
    return weight;
}

static inline Weight next_weight(const unsigned char **text) {
    while (**text) {
        Weight weight = **text < 0x80 ? ascii_weight(*(*text)++, 0) : wide_weight(text);
        if (weight.rank) return weight;
    }
    return (Weight){0};
}

int collate(const char *a, const char *b) {
    const unsigned char *left = (const unsigned char *)a, *right = (const unsigned char *)b;
    while (*left == *right && *left && *left < 0x80) left++, right++;
    int by_accent = 0, by_case = 0;
    for (;;) {
        Weight x = next_weight(&left), y = next_weight(&right);
        if (x.rank != y.rank) return x.rank - y.rank;
        if (!x.rank) break;
        if (!by_accent) by_accent = x.accent - y.accent;
        if (!by_case) by_case = x.upper - y.upper;
    }
    if (by_accent) return by_accent;
    return by_case ? by_case : strcmp(a, b);
}

uint64_t collation_prefix(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix; i++) prefix = prefix << 8 | (uint64_t)next_weight(&at).rank;
    return prefix;
}
