// Thousands separators, decimal marks and the dropping of zeros.
#include "library/text/printing/marks.h"

#include <string.h>

#include "library/text/strings.h"
#include "runtime/text/utf8.h"

#define DIGITS "0123456789"

Marks marks_arguments(const Call *call, int first) {
    Marks marks = {.big = string_argument(call, first),
                   .big_interval = integer_argument(call, first + 1),
                   .small = string_argument(call, first + 2),
                   .small_interval = integer_argument(call, first + 3),
                   .decimal = string_argument(call, first + 4),
                   .drop_zeros = flag_argument(call, first + 6)};
    if (marks.big_interval < 1) raise_invalid_argument(call, first + 1);
    if (marks.small_interval < 1) raise_invalid_argument(call, first + 3);
    Value zero = call->args[first + 5];
    if (type_of(zero) == T_LOGICAL)
        marks.zero = flag_argument(call, first + 5) ? "0" : " ";
    else if (!is_null(zero))
        marks.zero = string_argument(call, first + 5);
    return marks;
}

static bool is_zero(const char *chars) { return strchr(chars, '0') && !chars[strspn(chars, " +-0.eE")]; }

// The replacement starts where the first 0 stood, or as much earlier as it must to fit.
static void add_zero(Text *text, const char *chars, const char *zero) {
    int64_t width = (int64_t)strlen(chars), needed = utf8_width(zero), start = (int64_t)strcspn(chars, "0");
    if (start + needed > width) start = width > needed ? width - needed : 0;
    text_repeat(text, ' ', start);
    text_add(text, zero);
    text_repeat(text, ' ', width - start - needed);
}

static const char *add_whole_part(Text *text, const char *chars, const Marks *marks) {
    size_t lead = strcspn(chars, DIGITS "."), count = strspn(chars + lead, DIGITS);
    text_add_span(text, chars, lead);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && (count - i) % (size_t)marks->big_interval == 0) text_add(text, marks->big);
        text_add_char(text, chars[lead + i]);
    }
    return chars + lead + count;
}

// `chars` follows the point.
static const char *add_fraction(Text *text, const char *chars, const Marks *marks) {
    size_t count = strspn(chars, DIGITS), kept = count;
    bool drops = marks->drop_zeros && !chars[count];
    while (drops && kept > 0 && chars[kept - 1] == '0') kept--;
    if (kept > 0 || !drops) text_add(text, marks->decimal);
    for (size_t i = 0; i < kept; i++) {
        if (i > 0 && i % (size_t)marks->small_interval == 0) text_add(text, marks->small);
        text_add_char(text, chars[i]);
    }
    return marks->drop_zeros && strcmp(chars + count, "e+00") == 0 ? "" : chars + count;
}

static void add_marked(Text *text, const char *chars, const Marks *marks) {
    if (marks->zero && is_zero(chars)) {
        add_zero(text, chars, marks->zero);
        return;
    }
    chars = add_whole_part(text, chars, marks);
    if (*chars == '.') chars = add_fraction(text, chars + 1, marks);
    text_add(text, chars);
}

void apply_marks(Runtime *rt, Value strings, const Marks *marks, bool keep_width) {
    if (!*marks->big && !*marks->small && strcmp(marks->decimal, ".") == 0 && !marks->zero && !marks->drop_zeros)
        return;
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(strings); i++) {
        const char *chars = string_at(strings, i);
        if (!chars) continue;
        add_marked(&text, chars, marks);
        const char *start = text.chars;
        for (int64_t growth = utf8_width(start) - utf8_width(chars); keep_width && growth > 0 && *start == ' ';
             growth--)
            start++;
        string_set(rt, strings, i, start);
        text_truncate(&text, 0);
    }
}

static Value mark_numbers(Call *call) {
    Value result = shallow_copy(call->rt, strings_argument(call, 0));
    Marks marks = marks_arguments(call, 2);
    apply_marks(call->rt, result, &marks, flag_argument(call, 1));
    return result;
}

BUILTINS(marks) = {
    {".markNumbers", "x, keep.width, " MARK_FORMALS ", ...", mark_numbers},
    {0},
};
