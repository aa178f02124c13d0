// Testing, replacing and splitting strings by pattern.
#include "library/text/search.h"

#include <inttypes.h>
#include <string.h>
#include <unicase.h>

#include "runtime/text/utf8.h"

PatternOptions search_options(const Call *call, SearchFormals formals, Value subjects) {
    Runtime *rt = call->rt;
    PatternOptions options = {flag_argument(call, formals.fixed), flag_argument(call, formals.perl),
                              formals.ignore_case && flag_argument(call, formals.ignore_case)};
    if (options.fixed && options.ignore_case) raise_warning(rt, "argument 'ignore.case = TRUE' will be ignored");
    if (options.fixed && options.perl) raise_warning(rt, "argument 'perl = TRUE' will be ignored");
    if (options.fixed) options = (PatternOptions){.fixed = true};
    bool use_bytes = flag_argument(call, formals.use_bytes);
    for (int64_t i = 0; i < length_of(subjects); i++) {
        const char *chars = string_at(subjects, i) ?: "";
        if (is_ascii(chars)) continue;
        if (use_bytes) raise_unsupported(rt, "useBytes = TRUE on text that is not ASCII");
        if (!is_valid_utf8(chars)) raise_error(rt, "input string %" PRId64 " is invalid", i + 1);
    }
    return options;
}

const char *first_string(const Call *call, int index, const char *name) {
    Value v = as_strings(call->rt, call->args[index]);
    if (length_of(v) == 0) raise_invalid_argument(call, index);
    if (length_of(v) > 1)
        raise_warning(call->rt, "argument '%s' has length > 1 and only the first element will be used", name);
    return string_at(v, 0);
}

size_t next_character(const char *subject, size_t offset) {
    int32_t code;
    return offset + (size_t)utf8_next(subject + offset, &code);
}

// ---- Testing

static Value grepl(Call *call) {
    Runtime *rt = call->rt;
    const char *source = first_string(call, 0, "pattern");
    Value x = as_strings(rt, call->args[1]), result = vector_new(rt, T_LOGICAL, length_of(x));
    PatternOptions options = search_options(call, (SearchFormals){2, 3, 4, 5}, x);
    int32_t *found = ints_mut(rt, result);
    Pattern *pattern = source ? pattern_for(rt, source, options) : NULL;
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *chars = string_at(x, i);
        found[i] = pattern ? chars && pattern_occurs(rt, pattern, chars) : NA_INT;
    }
    return result;
}

// ---- Replacing

typedef struct Substitution {
    Pattern *pattern;
    PatternOptions options;
    const char *replacement;
    bool every;
} Substitution;

// `letter` is that of Perl's \U, \L or \E.
static void add_in_case(Text *text, const char *first, const char *end, char letter) {
    if (letter == 'E') text_add_span(text, first, (size_t)(end - first));
    for (int32_t code; letter != 'E' && first < end;) {
        first += utf8_next(first, &code);
        text_add_code_point(text, letter == 'U' ? uc_toupper((ucs4_t)code) : uc_tolower((ucs4_t)code));
    }
}

static void add_replacement(Text *text, const Substitution *how, const char *subject) {
    if (how->options.fixed) {
        text_add(text, how->replacement);
        return;
    }
    char letter_case = 'E';
    for (const char *at = how->replacement; *at; at++) {
        if (*at != '\\' || !at[1]) {
            text_add_char(text, *at);
        } else if (*++at >= '1' && *at <= '9') {
            Group group = pattern_group(how->pattern, *at - '0');
            add_in_case(text, subject + group.start, subject + group.end, letter_case);
        } else if (how->options.perl && strchr("ULE", *at)) {
            letter_case = *at;
        } else {
            text_add_char(text, *at);
        }
    }
}

// Returns whether anything matched, and otherwise adds nothing. An empty match that touches the one before it does not
// count.
static bool add_substituted(Text *text, const Substitution *how, const char *subject) {
    size_t length = strlen(subject), copied = 0;
    bool any = false;
    for (size_t from = 0; from <= length && pattern_find(text->rt, how->pattern, subject, length, from);) {
        Group match = pattern_group(how->pattern, 0);
        if (!any || match.end > copied) {
            text_add_span(text, subject + copied, match.start - copied);
            if (how->replacement) add_replacement(text, how, subject);
            copied = match.end;
        }
        any = true;
        if (!how->every) break;
        from = match.end > match.start ? match.end : next_character(subject, match.end);
    }
    if (any) text_add_span(text, subject + copied, length - copied);
    return any;
}

// The variant is 1 for gsub().
static Value substitute_matches(Call *call) {
    Runtime *rt = call->rt;
    const char *source = first_string(call, 0, "pattern");
    Value x = as_strings(rt, call->args[2]);
    Substitution how = {.replacement = first_string(call, 1, "replacement"), .every = call->row->variant};
    how.options = search_options(call, (SearchFormals){3, 4, 5, 6}, x);
    if (source && !*source && how.options.fixed) raise_error(rt, "zero-length pattern");
    Value result = is_string(call->args[2]) ? shallow_copy(rt, x) : bare_copy(rt, x);
    how.pattern = source ? pattern_for(rt, source, how.options) : NULL;
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(x); i++) {
        if (source && (!string_at(x, i) || !add_substituted(&text, &how, string_at(x, i)))) continue;
        take_text(result, i, &text);
        if (!source || !how.replacement) string_set(rt, result, i, NULL);
    }
    strings_compact(rt, result);
    return result;
}

// ---- Splitting

// Each search sees only what is left of the subject, as in R. `ends` gets two offsets for each piece.
static int64_t find_pieces(Runtime *rt, Pattern *pattern, const char *subject, size_t length, size_t *ends) {
    int64_t count = 0;
    for (size_t start = 0; start < length; count++) {
        Group match = {length - start, length - start};
        if (!pattern)
            match.end = 0;
        else if (pattern_find(rt, pattern, subject + start, length - start, 0))
            match = pattern_group(pattern, 0);
        if (match.end == 0) match.start = match.end = next_character(subject + start, 0);
        ends[2 * count] = start;
        ends[2 * count + 1] = start + match.start;
        start += match.end;
    }
    return count;
}

static Value split_string(Runtime *rt, const char *subject, const char *separator, PatternOptions options,
                          size_t *ends) {
    if (!subject || !separator) return string_value(rt, subject);
    Pattern *pattern = *separator ? pattern_for(rt, separator, options) : NULL;
    Value pieces = vector_new(rt, T_STRING, find_pieces(rt, pattern, subject, strlen(subject), ends));
    for (int64_t i = 0; i < length_of(pieces); i++)
        string_set_span(rt, pieces, i, subject + ends[2 * i], ends[2 * i + 1] - ends[2 * i]);
    return pieces;
}

static Value strsplit(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], separators = as_strings(rt, call->args[1]);
    if (!is_string(x)) raise_error(rt, "non-character argument");
    PatternOptions options = search_options(call, (SearchFormals){0, 3, 2, 4}, x);
    size_t longest = 0;
    for (int64_t i = 0; i < length_of(x); i++) {
        size_t length = strlen(string_at(x, i) ?: "");
        longest = larger(longest, length);
    }
    size_t *ends = SCRATCH(rt, size_t, 2 * (int64_t)longest);
    Value result = vector_new(rt, T_LIST, length_of(x));
    for (int64_t i = 0; i < length_of(x); i++) {
        Scope scope = scope_open(rt);
        const char *separator = length_of(separators) > 0 ? recycled_string(separators, i) : "";
        list_set(rt, result, i, split_string(rt, string_at(x, i), separator, options, ends));
        scope_close(rt, scope);
    }
    attr_set(rt, result, SYM(rt, names), names_of(rt, x));
    return result;
}

BUILTINS(search) = {
    {"grepl", "pattern, x, " SEARCH_FLAGS, grepl, 0, "Whether each string has a match.",
     "grepl(\"^x[0-9]+$\", c(\"x1\", \"y\"))"},
    {"sub", "pattern, replacement, x, " SEARCH_FLAGS, substitute_matches, 0,
     "Replaces the first match in each string. \\1 to \\9 stand for groups.",
     "sub(\"(\\\\w+) (\\\\w+)\", \"\\\\2 \\\\1\", \"row major\")", 0},
    {"gsub", "pattern, replacement, x, " SEARCH_FLAGS, substitute_matches, 0, "Replaces every match in each string.",
     "gsub(\"[aeiou]\", \"\", \"eigenvalue\")", 1},
    {"strsplit", "x, split, fixed = FALSE, perl = FALSE, useBytes = FALSE", strsplit, 0,
     "Cuts each string at the matches of `split`, or into characters where that is empty.",
     "strsplit(c(\"a, b,c\", \"d\"), \", *\")"},
    {0},
};
