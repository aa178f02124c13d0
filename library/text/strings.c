// Strings by position and character: sizes, substrings, case and code points.
#include "library/text/strings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unicase.h>

#include "frontend/vm.h"
#include "runtime/loops.h"
#include "runtime/text/utf8.h"

Value as_strings(Runtime *rt, Value v) {
    if (is_string(v)) return v;
    if (has_class(v) || !(is_atomic(v) || is_null(v))) v = CALL_BASE(rt, "as.character", v);
    return is_null(v) ? vector_new(rt, T_STRING, 0) : coerce(rt, v, T_STRING);
}

Value strings_like(Runtime *rt, Value model) {
    Value result = vector_new(rt, T_STRING, length_of(model));
    copy_attributes(rt, result, model);
    return result;
}

void add_digits(Text *text, int64_t number) {
    if (number >= 10) add_digits(text, number / 10);
    text_add_char(text, (char)('0' + number % 10));
}

void take_text(Value strings, int64_t i, Text *text) {
    string_set_span(text->rt, strings, i, text->chars, text->length);
    text_truncate(text, 0);
}

Value strings_argument(const Call *call, int index) {
    if (!is_string(call->args[index])) raise_invalid_argument(call, index);
    return call->args[index];
}

void require_valid_utf8(Runtime *rt, const char *chars, int64_t i) {
    if (!is_valid_utf8(chars)) raise_error(rt, "invalid multibyte string, element %" PRId64, i + 1);
}

// As the functions that begin with as.character(x) see their argument: only strings keep their attributes.
static Value character_argument(const Call *call, int index) {
    Value x = call->args[index];
    return is_string(x) ? x : bare_copy(call->rt, as_strings(call->rt, x));
}

// ---- Sizes

typedef enum Measure { MEASURE_CHARS, MEASURE_BYTES, MEASURE_WIDTH } Measure;

static int32_t measure(const char *chars, Measure how) {
    if (how == MEASURE_WIDTH) return (int32_t)utf8_width(chars);
    size_t bytes = strlen(chars);
    return (int32_t)(how == MEASURE_BYTES ? (int64_t)bytes : utf8_count(chars, bytes));
}

// What is measured is the cells, whatever text a method would make of them.
static Value without_class(Runtime *rt, Value x) { return has_class(x) && is_vector(x) ? bare_copy(rt, x) : x; }

static Value nchar(Call *call) {
    Runtime *rt = call->rt;
    if (inherits(rt, call->args[0], "factor")) raise_error(rt, "'nchar()' requires a character vector");
    Value x = as_strings(rt, without_class(rt, call->args[0])), result = vector_new(rt, T_INTEGER, length_of(x));
    Measure how = (Measure)choice_argument(call, 1, (const char *const[]){"chars", "bytes", "width", NULL});
    bool allow_invalid = flag_argument(call, 2);
    int32_t keep_na = is_missing(call->args[3]) ? NA_INT : as_logical(rt, call->args[3]);
    if (keep_na == NA_INT) keep_na = how != MEASURE_WIDTH;
    int32_t *sizes = ints_mut(rt, result);
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *chars = string_at(x, i);
        if (!chars) {
            sizes[i] = keep_na ? NA_INT : 2;
        } else if (how == MEASURE_BYTES || is_valid_utf8(chars)) {
            sizes[i] = measure(chars, how);
        } else {
            if (!allow_invalid) require_valid_utf8(rt, chars, i);
            sizes[i] = NA_INT;
        }
    }
    copy_shape_attributes(rt, result, call->args[0]);
    return result;
}

static Value nzchar(Call *call) {
    Runtime *rt = call->rt;
    Value x = as_strings(rt, without_class(rt, call->args[0])), result = vector_new(rt, T_LOGICAL, length_of(x));
    int32_t for_na = as_logical(rt, call->args[1]) == 1 ? NA_INT : 1, *cells = ints_mut(rt, result);
    const char *const *texts = strings(rt, x);
    EACH_TURN(rt, i, length_of(x), MANY_CHEAP_TURNS, cells[i] = texts[i] ? *texts[i] != '\0' : for_na);
    return result;
}

static Value valid_utf8(Call *call) {
    Value x = strings_argument(call, 0), result = vector_new(call->rt, T_LOGICAL, length_of(x));
    int32_t *cells = ints_mut(call->rt, result);
    for (int64_t i = 0; i < length_of(x); i++) cells[i] = is_valid_utf8(string_at(x, i) ?: "");
    return result;
}

// ---- Substrings

typedef struct Positions {
    const int32_t *cells;
    int64_t count;
} Positions;

static Positions positions_argument(const Call *call, int index, Value x) {
    Positions positions = {integers(call->rt, call->args[index]), length_of(call->args[index])};
    if (positions.count == 0 && length_of(x) > 0) raise_error(call->rt, "invalid substring arguments");
    return positions;
}

typedef struct Span {
    const char *first, *end; // both NULL for NA
} Span;

// Where the last span began. Many pieces of one long text, in order, are then found in one walk over it.
typedef struct Bookmark {
    const char *chars, *first;
    int64_t start;
} Bookmark;

static Span span_of(const char *chars, Positions starts, Positions stops, int64_t i, Bookmark *mark) {
    int64_t start = starts.cells[i % starts.count], stop = stops.cells[i % stops.count];
    if (!chars || start == NA_INT || stop == NA_INT) return (Span){0};
    start = larger(start, 1);
    if (chars != mark->chars || start < mark->start) *mark = (Bookmark){chars, chars, 1};
    const char *first = utf8_skip(mark->first, start - mark->start);
    *mark = (Bookmark){chars, first, start};
    return (Span){first, utf8_skip(first, stop - start + 1)};
}

static Value substr(Call *call) {
    Runtime *rt = call->rt;
    Value x = character_argument(call, 0), result = strings_like(rt, x);
    Positions starts = positions_argument(call, 1, x), stops = positions_argument(call, 2, x);
    Bookmark mark = {0};
    for (int64_t i = 0; i < length_of(x); i++) {
        Span span = span_of(string_at(x, i), starts, stops, i, &mark);
        if (span.first)
            string_set_span(rt, result, i, span.first, (size_t)(span.end - span.first));
        else
            string_set(rt, result, i, NULL);
    }
    return result;
}

static Value assign_substr(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], values = call->args[3];
    if (!is_string(x)) raise_error(rt, "replacing substrings in a non-character object");
    if (!is_string(values) || length_of(values) == 0) raise_error(rt, "invalid value");
    Value result = strings_like(rt, x);
    Positions starts = positions_argument(call, 1, x), stops = positions_argument(call, 2, x);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *chars = string_at(x, i), *value = recycled_string(values, i);
        Span span = span_of(chars, starts, stops, i, &(Bookmark){0});
        if (!span.first || !value) {
            string_set(rt, result, i, NULL);
            continue;
        }
        size_t taken = (size_t)(utf8_skip(value, utf8_count(span.first, (size_t)(span.end - span.first))) - value);
        text_add_span(&text, chars, (size_t)(span.first - chars));
        text_add_span(&text, value, taken);
        text_add(&text, utf8_skip(span.first, utf8_count(value, taken)));
        take_text(result, i, &text);
    }
    return result;
}

static Value strtrim(Call *call) {
    Runtime *rt = call->rt;
    Value x = character_argument(call, 0), result = strings_like(rt, x);
    Positions widths = positions_argument(call, 1, x);
    for (int64_t i = 0; i < length_of(x); i++) {
        int32_t room = widths.cells[i % widths.count], code;
        if (room < 0) raise_invalid_argument(call, 1);
        const char *chars = string_at(x, i), *end = chars;
        if (!chars) {
            string_set(rt, result, i, NULL);
            continue;
        }
        while (*end) {
            int length = utf8_next(end, &code);
            room -= code_point_width(code);
            if (room < 0) break;
            end += length;
        }
        string_set_span(rt, result, i, chars, (size_t)(end - chars));
    }
    return result;
}

// The variant is 1 for endsWith().
static inline bool starts_with(const char *chars, const char *prefix) {
    while (*prefix && *chars == *prefix) chars++, prefix++;
    return !*prefix;
}

static inline bool ends_with(const char *chars, const char *suffix) {
    size_t size = strlen(chars), wanted = strlen(suffix);
    return wanted <= size && starts_with(chars + size - wanted, suffix);
}

static Value has_affix(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], affixes = call->args[1];
    if (!is_string(x) || !is_string(affixes)) raise_error(rt, "non-character object(s)");
    int64_t length = larger(length_of(x), length_of(affixes));
    Value result = vector_new(rt, T_LOGICAL, length_of(x) > 0 && length_of(affixes) > 0 ? length : 0);
    int32_t *cells = ints_mut(rt, result);
    bool at_end = call->row->variant;
    EACH_TURN(rt, i, length_of(result), MANY_CHEAP_TURNS, {
        const char *chars = recycled_string(x, i), *affix = recycled_string(affixes, i);
        cells[i] = !chars || !affix ? NA_INT : at_end ? ends_with(chars, affix) : starts_with(chars, affix);
    });
    return result;
}

// ---- Characters

// The characters in `from` become those in `to`.
typedef struct Translation {
    const int32_t *from, *to;
    int64_t count;
} Translation;

typedef int32_t (*CharacterMap)(int32_t code, const Translation *translation);

static void add_mapped(Text *text, const char *chars, CharacterMap map, const Translation *translation) {
    for (int32_t code; *chars; text_add_code_point(text, (uint32_t)map(code, translation)))
        chars += utf8_next(chars, &code);
}

static Value map_characters(Runtime *rt, Value x, CharacterMap map, const Translation *translation) {
    Value result = strings_like(rt, x);
    Text text = text_new(rt);
    char ascii[0x80];
    bool stays_ascii = true;
    for (int32_t code = 1; code < 0x80; code++) {
        int32_t mapped = map(code, translation);
        ascii[code] = (char)mapped;
        stays_ascii &= mapped < 0x80;
    }
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *chars = string_at(x, i);
        if (!chars) {
            string_set(rt, result, i, NULL);
            continue;
        }
        if (stays_ascii && is_ascii(chars)) {
            text_add(&text, chars);
            for (char *c = text.chars; *c; c++) *c = ascii[(int)*c];
        } else {
            require_valid_utf8(rt, chars, i);
            add_mapped(&text, chars, map, translation);
        }
        take_text(result, i, &text);
    }
    return result;
}

static int32_t to_upper(int32_t code, const Translation *unused) {
    (void)unused;
    return (int32_t)uc_toupper((ucs4_t)code);
}

static int32_t to_lower(int32_t code, const Translation *unused) {
    (void)unused;
    return (int32_t)uc_tolower((ucs4_t)code);
}

static int32_t translate(int32_t code, const Translation *translation) {
    for (int64_t i = translation->count - 1; i >= 0; i--)
        if (translation->from[i] == code) return translation->to[i];
    return code;
}

// The variant is 1 for toupper().
static Value change_case(Call *call) {
    return map_characters(call->rt, character_argument(call, 0), call->row->variant ? to_upper : to_lower, NULL);
}

static Value code_points(Runtime *rt, const char *chars) {
    Value result = vector_new(rt, T_INTEGER, utf8_count(chars, strlen(chars)));
    for (int32_t *code = ints_mut(rt, result); *chars; code++) chars += utf8_next(chars, code);
    return result;
}

// The characters of a set such as "a-cx".
static Value expand_ranges(Runtime *rt, const char *set) {
    require_valid_utf8(rt, set, 0);
    Value written = code_points(rt, set);
    const int32_t *codes = integers(rt, written);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(written); i++) {
        int32_t first = codes[i];
        if (i + 2 < length_of(written) && codes[i + 1] == '-') i += 2;
        if (codes[i] < first) raise_error(rt, "decreasing range specification in '%s'", set);
        for (int32_t code = first; code <= codes[i]; code++) text_add_code_point(&text, (uint32_t)code);
    }
    return code_points(rt, text.chars);
}

static Value chartr(Call *call) {
    Runtime *rt = call->rt;
    Value from = expand_ranges(rt, string_argument(call, 0)), to = expand_ranges(rt, string_argument(call, 1));
    if (length_of(from) > length_of(to)) raise_error(rt, "'old' is longer than 'new'");
    Translation translation = {integers(rt, from), integers(rt, to), length_of(from)};
    return map_characters(rt, character_argument(call, 2), translate, &translation);
}

static Value utf8_to_int(Call *call) {
    Value x = call->args[0];
    if (!is_string(x) || length_of(x) != 1) raise_error(call->rt, "argument must be a character vector of length 1");
    const char *chars = string_at(x, 0);
    return chars && is_valid_utf8(chars) ? code_points(call->rt, chars) : integer_value(NA_INT);
}

static bool is_character_code(int32_t code) {
    return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

static Value int_to_utf8(Call *call) {
    Runtime *rt = call->rt;
    const int32_t *codes = integers(rt, call->args[0]);
    int64_t length = length_of(call->args[0]);
    bool multiple = flag_argument(call, 1);
    Value result = vector_new(rt, T_STRING, multiple ? length : 1);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length; i++) {
        if (!is_character_code(codes[i])) {
            string_set(rt, result, multiple ? i : 0, NULL);
            if (multiple) continue;
            return result;
        }
        if (codes[i] != 0) text_add_code_point(&text, (uint32_t)codes[i]);
        if (multiple) take_text(result, i, &text);
    }
    if (!multiple) take_text(result, 0, &text);
    return result;
}

static Value strtoi(Call *call) {
    Runtime *rt = call->rt;
    Value x = as_strings(rt, call->args[0]), result = vector_new(rt, T_INTEGER, length_of(x));
    int32_t base = integer_argument(call, 1), *cells = ints_mut(rt, result);
    if (base < 0 || base == 1 || base > 36) raise_invalid_argument(call, 1);
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *chars = string_at(x, i) ?: "";
        char *end;
        long long value = strtoll(chars, &end, base);
        cells[i] = *chars && !*end ? real_to_int((double)value) : NA_INT;
    }
    return result;
}

BUILTINS(strings) = {
    {"nchar", "x, type = \"chars\", allowNA = FALSE, keepNA = .optional", nchar, 0,
     "The size of each string in characters, bytes or columns.", "nchar(c(\"a\", \"día\", NA))"},
    {"nzchar", "x, keepNA = FALSE", nzchar, 0, "Whether each string has any characters.", "nzchar(c(\"a\", \"\"))"},
    {"validUTF8", "x", valid_utf8, 0, "Whether each string is valid UTF-8.", "validUTF8(\"día\")"},
    {"substr", "x, start, stop", substr, 0, "The characters from `start` to `stop`.", "substr(\"matrix\", 2, 4)"},
    {"substr<-", "x, start, stop, value", assign_substr, 0, "Overwrites the characters from `start` to `stop`.",
     "x <- \"matrix\"; substr(x, 1, 1) <- \"M\"; x"},
    {"strtrim", "x, width", strtrim, 0, "Cuts strings to a width in columns.", "strtrim(\"matrix\", 3)"},
    {"startsWith", "x, prefix", has_affix, 0, "Whether each string begins with `prefix`.",
     "startsWith(c(\"matrix\", \"array\"), \"mat\")", 0},
    {"endsWith", "x, suffix", has_affix, 0, "Whether each string ends with `suffix`.",
     "endsWith(c(\"a.csv\", \"a.mtx\"), \".csv\")", 1},
    {"tolower", "x", change_case, 0, "Strings in lower case.", "tolower(\"QR\")", 0},
    {"toupper", "x", change_case, 0, "Strings in upper case.", "toupper(\"svd\")", 1},
    {"chartr", "old, new, x", chartr, 0, "Replaces each character of `old` by the one in its place in `new`.",
     "chartr(\"a-c\", \"A-C\", \"abcd\")"},
    {"utf8ToInt", "x", utf8_to_int, 0, "The code points of a string.", "utf8ToInt(\"día\")"},
    {"intToUtf8", "x, multiple = FALSE", int_to_utf8, 0, "A string from code points, or one for each.",
     "intToUtf8(c(72, 105))"},
    {"strtoi", "x, base = 0L", strtoi, 0, "Reads integers in any base.", "strtoi(c(\"ff\", \"z\"), 16)"},
    {0},
};
