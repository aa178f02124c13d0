// Patterns on PCRE2. R's default kind is POSIX's, so it is translated, and the longest of its alternatives wins.
#include "library/text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/scope.h"
#include "runtime/text/utf8.h"

enum { CACHE_SIZE = 16, USES_BEFORE_JIT = 32, WORKSPACE_SIZE = 1024 };

struct Pattern {
    char *source;
    PatternOptions options;
    pcre2_code *code; // NULL for a plain search
    pcre2_match_data *match;
    bool longest_wins, is_native;
    int group_count, groups_set;
    int64_t uses;
    Group whole;
};

typedef struct PatternCache {
    Pattern patterns[CACHE_SIZE];
    int next; // the one to replace
} PatternCache;

static void pattern_clear(Pattern *pattern) {
    free(pattern->source);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    *pattern = (Pattern){0};
}

static void cache_close(Runtime *rt, void *state) {
    (void)rt;
    for (int i = 0; i < CACHE_SIZE; i++) pattern_clear(&((PatternCache *)state)->patterns[i]);
}

static const Module cache_module = {sizeof(PatternCache), NULL, cache_close};

// ---- Compiling

// In POSIX's brackets, a backslash stands for itself. Returns what follows them.
static const char *translate_brackets(Text *text, const char *at) {
    text_add_char(text, *at++);
    if (*at == '^') text_add_char(text, *at++);
    for (const char *first = at; *at && (*at != ']' || at == first); at++) {
        const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;
        if (class_end) {
            text_add_span(text, at, (size_t)(class_end + 2 - at));
            at = class_end + 1;
            continue;
        }
        if (strchr("\\[]", *at) || (at == first && strchr(":.=", *at))) text_add_char(text, '\\');
        text_add_char(text, *at);
    }
    return at;
}

static const char *translate_posix(Runtime *rt, const char *at) {
    Text text = text_new(rt);
    while (*at) {
        if (*at == '[') {
            at = translate_brackets(&text, at);
        } else if (at[0] == '\\' && (at[1] == '<' || at[1] == '>')) {
            text_add(&text, at[1] == '<' ? "\\b(?=\\w)" : "\\b(?<=\\w)");
            at += 2;
        } else if (*at == '*' && text.length == 0) {
            at++;
        } else {
            if (at[0] == '\\' && at[1]) text_add_char(&text, *at++);
            text_add_char(&text, *at++);
        }
    }
    return text.chars;
}

static bool has_lazy_repeat(const char *source) {
    return strstr(source, "*?") || strstr(source, "+?") || strstr(source, "??") || strstr(source, "}?");
}

static void compile(Runtime *rt, Pattern *pattern, const char *source, PatternOptions options) {
    uint32_t flags = PCRE2_UTF | (options.ignore_case ? PCRE2_CASELESS : 0);
    if (!options.perl) flags |= PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY;
    const char *translated = options.perl ? source : translate_posix(rt, source);
    int error;
    PCRE2_SIZE error_offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)translated, PCRE2_ZERO_TERMINATED, flags, &error, &error_offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(error, reason, sizeof reason);
        raise_error(rt, "invalid regular expression '%s', reason '%s'", source, (const char *)reason);
    }
    pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
    if (!pattern->match) raise_out_of_memory(rt);
    pattern->group_count = (int)pcre2_get_ovector_count(pattern->match) - 1;
    pattern->longest_wins = !options.perl && strchr(source, '|') && !has_lazy_repeat(source);
}

Pattern *pattern_for(Runtime *rt, const char *source, PatternOptions options) {
    PatternCache *cache = module_state(rt, &cache_module);
    for (Pattern *known = cache->patterns; known < cache->patterns + CACHE_SIZE; known++)
        if (known->source && strcmp(known->source, source) == 0 &&
            memcmp(&known->options, &options, sizeof options) == 0)
            return known;
    if (!is_valid_utf8(source)) raise_error(rt, "regular expression is invalid UTF-8");
    Pattern *pattern = &cache->patterns[cache->next];
    cache->next = (cache->next + 1) % CACHE_SIZE;
    pattern_clear(pattern);
    if (!options.fixed && (options.ignore_case || strpbrk(source, ".\\|()[{^$*+?")))
        compile(rt, pattern, source, options);
    pattern->options = options;
    pattern->source = strdup(source);
    if (!pattern->source) raise_out_of_memory(rt);
    return pattern;
}

// ---- Matching

static bool run(Runtime *rt, Pattern *pattern, const char *subject, size_t length, size_t from, uint32_t flags) {
    flags |= PCRE2_NO_UTF_CHECK;
    // The direct way into native code skips checks that cost as much as a short match, but takes no anchors.
    int found = (pattern->is_native && !(flags & PCRE2_ANCHORED) ? pcre2_jit_match : pcre2_match)(
        pattern->code, (PCRE2_SPTR)subject, length, from, flags, pattern->match, NULL);
    if (found == PCRE2_ERROR_JIT_STACKLIMIT)
        found =
            pcre2_match(pattern->code, (PCRE2_SPTR)subject, length, from, flags | PCRE2_NO_JIT, pattern->match, NULL);
    if (found == PCRE2_ERROR_NOMATCH) return false;
    if (found < 0) raise_error(rt, "regular expression '%s' is too costly to match", pattern->source);
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(pattern->match);
    if (offsets[0] > offsets[1] || offsets[0] < from) raise_unsupported(rt, "\\K in a lookaround");
    pattern->whole = (Group){offsets[0], offsets[1], true};
    pattern->groups_set = found;
    return true;
}

// Backtracking takes the first alternative that fits. The automaton tells whether another reaches further.
static void lengthen(Runtime *rt, Pattern *pattern, const char *subject, size_t length) {
    int workspace[WORKSPACE_SIZE];
    size_t start = pattern->whole.start, end = pattern->whole.end;
    if (end == length) return;
    int found = pcre2_dfa_match(pattern->code, (PCRE2_SPTR)subject, length, start, PCRE2_ANCHORED | PCRE2_NO_UTF_CHECK,
                                pattern->match, NULL, workspace, WORKSPACE_SIZE);
    size_t longest = found >= 0 ? pcre2_get_ovector_pointer(pattern->match)[1] : end;
    if (longest == end && pattern->group_count == 0) return;
    uint32_t exact = PCRE2_ANCHORED | PCRE2_ENDANCHORED | (longest < length ? PCRE2_NOTEOL : 0);
    if (longest <= end || !run(rt, pattern, subject, longest, start, exact))
        run(rt, pattern, subject, length, start, 0);
}

// A pattern may forbid it and still be reported as compiled, so the size of the code decides.
static void compile_to_native(Pattern *pattern) {
    size_t size = 0;
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    pattern->is_native = pcre2_pattern_info(pattern->code, PCRE2_INFO_JITSIZE, &size) == 0 && size > 0;
}

static bool find_any(Runtime *rt, Pattern *pattern, const char *subject, size_t length, size_t from) {
    if (!pattern->code) {
        const char *found = strstr(subject + from, pattern->source);
        if (!found) return false;
        size_t start = (size_t)(found - subject);
        pattern->whole = (Group){start, start + strlen(pattern->source), true};
        return true;
    }
    if (++pattern->uses == USES_BEFORE_JIT) compile_to_native(pattern);
    return run(rt, pattern, subject, length, from, 0);
}

bool pattern_find(Runtime *rt, Pattern *pattern, const char *subject, size_t length, size_t from) {
    if (!find_any(rt, pattern, subject, length, from)) return false;
    if (pattern->longest_wins) lengthen(rt, pattern, subject, length);
    return true;
}

bool pattern_occurs(Runtime *rt, Pattern *pattern, const char *subject) {
    return find_any(rt, pattern, subject, strlen(subject), 0);
}

Group pattern_group(const Pattern *pattern, int index) {
    if (index == 0) return pattern->whole;
    if (index >= pattern->groups_set) return (Group){0};
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(pattern->match) + 2 * index;
    return offsets[0] == PCRE2_UNSET ? (Group){0} : (Group){offsets[0], offsets[1], true};
}

int pattern_group_count(const Pattern *pattern) { return pattern->group_count; }

Value pattern_group_names(Runtime *rt, const Pattern *pattern) {
    Value names = vector_new(rt, T_STRING, pattern->group_count);
    if (!pattern->code) return names;
    uint32_t count, entry_size;
    PCRE2_SPTR entry;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &entry);
    // An entry is the group's number in two bytes, and then its name.
    for (; count > 0; count--, entry += entry_size)
        string_set(rt, names, (entry[0] << 8 | entry[1]) - 1, (const char *)entry + 2);
    return names;
}
