// Edits of single characters: the distances of adist(), and the shortening of abbreviate().
#include <string.h>

#include "library/text/strings.h"
#include "runtime/text/utf8.h"

// The code points of string i. Returns how many there are.
static int64_t decode(Runtime *rt, Value strings, int64_t i, int32_t *codes) {
    const char *chars = string_at(strings, i);
    require_valid_utf8(rt, chars, i);
    int64_t count = 0;
    while (*chars) chars += utf8_next(chars, &codes[count++]);
    return count;
}

// Room for the code points of any of the strings, and one more.
static int32_t *room_for_codes(Runtime *rt, Value strings) {
    size_t longest = 0;
    for (int64_t i = 0; i < length_of(strings); i++) {
        size_t length = strlen(string_at(strings, i) ?: "");
        longest = larger(length, longest);
    }
    return SCRATCH(rt, int32_t, (int64_t)longest + 1);
}

// Levenshtein's, with one row of the table in `costs`. With `to_part`, to the nearest part of `to` (Sellers, 1980).
static int32_t edit_distance(Runtime *rt, const int32_t *from, int64_t from_count, const int32_t *to, int64_t to_count,
                             bool to_part, int32_t *costs) {
    for (int32_t j = 0; j <= to_count; j++) costs[j] = to_part ? 0 : j;
    for (int64_t i = 0; i < from_count; i++) {
        int32_t diagonal = costs[0]++;
        for (int64_t j = 1; j <= to_count; j++) {
            int32_t replaced = diagonal + (from[i] != to[j - 1]), skipped = 1 + smaller(costs[j], costs[j - 1]);
            diagonal = costs[j];
            costs[j] = smaller(replaced, skipped);
        }
        check_interrupt(rt);
    }
    for (int64_t j = 0; to_part && j < to_count; j++) costs[to_count] = smaller(costs[to_count], costs[j]);
    return costs[to_count];
}

static Value edit_distances(Call *call) {
    Runtime *rt = call->rt;
    Value x = strings_argument(call, 0), y = strings_argument(call, 1);
    Value result = matrix_new(rt, T_REAL, length_of(x), length_of(y));
    double *out = reals_mut(rt, result);
    bool to_part = flag_argument(call, 2);
    int32_t *from = room_for_codes(rt, x), *to = room_for_codes(rt, y), *costs = room_for_codes(rt, y);
    for (int64_t j = 0; j < length_of(y); j++) {
        int64_t to_count = string_at(y, j) ? decode(rt, y, j, to) : 0;
        for (int64_t i = 0; i < length_of(x); i++)
            *out++ = string_at(x, i) && string_at(y, j)
                         ? edit_distance(rt, from, decode(rt, x, i, from), to, to_count, to_part, costs)
                         : NA_REAL;
    }
    return result;
}

// What an abbreviation gives up, in order. It keeps the first character of each word.
typedef enum Loss { LAST_VOWELS, VOWELS, SMALL_LETTERS, OTHERS, SPACES } Loss;

static bool may_lose(Loss loss, const int32_t *codes, int64_t i, int64_t count) {
    if (loss == SPACES || codes[i] == ' ') return loss == SPACES && codes[i] == ' ';
    if (i == 0 || codes[i - 1] == ' ' || (loss == LAST_VOWELS && i + 1 < count && codes[i + 1] != ' ')) return false;
    bool is_small = codes[i] >= 'a' && codes[i] <= 'z';
    return loss == OTHERS || (is_small && (loss == SMALL_LETTERS || strchr("aeiou", codes[i])));
}

// Drops characters from the end on. Returns how many are left.
static int64_t shorten(int32_t *codes, int64_t count, int64_t size, int32_t *dropped) {
    int64_t spaces = 0;
    for (int64_t i = 0; i < count; i++) spaces += codes[i] == ' ';
    for (Loss loss = LAST_VOWELS; loss <= SPACES; loss++) {
        int64_t excess = count - size - (loss == SPACES ? 0 : spaces), kept = 0;
        for (int64_t i = count - 1; i >= 0; i--) excess -= dropped[i] = excess > 0 && may_lose(loss, codes, i, count);
        for (int64_t i = 0; i < count; i++)
            if (!dropped[i]) codes[kept++] = codes[i];
        count = kept;
    }
    return count;
}

static Value abbreviations(Call *call) {
    Runtime *rt = call->rt;
    Value x = strings_argument(call, 0), result = vector_new(rt, T_STRING, length_of(x));
    int32_t size = integer_argument(call, 1), *codes = room_for_codes(rt, x), *dropped = room_for_codes(rt, x);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(x); i++) {
        int64_t count = string_at(x, i) ? shorten(codes, decode(rt, x, i, codes), size, dropped) : 0;
        for (int64_t k = 0; k < count; k++) text_add_code_point(&text, (uint32_t)codes[k]);
        take_text(result, i, &text);
    }
    return result;
}

BUILTINS(edits) = {
    {".editDistances", "x, y, partial = FALSE", edit_distances},
    {".abbreviations", "x, minlength", abbreviations},
    {0},
};
