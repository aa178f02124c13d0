// Where matches lie: regexpr(), gregexpr() and regexec().
#include <string.h>

#include "library/text/search.h"
#include "runtime/text/utf8.h"

typedef struct Locator {
    Runtime *rt;
    Pattern *pattern;
    int captures;    // how many groups are reported beside each match
    bool all_ascii;  // R then says that it worked on bytes
    int32_t *places; // a start and a length for each match and group so far, in characters
    int64_t count, capacity;
    size_t known_offset; // a place in the subject that is `known_count` characters in, which keeps counting linear
    int64_t known_count;
    Symbol *length_name, *type_name, *bytes_name; // of the attributes that each result has
    Value type;
    Value described; // the first result that has all three, whose attributes later ones copy at once
} Locator;

static Locator locator_for(const Call *call, Value x, bool with_captures) {
    Runtime *rt = call->rt;
    const char *source = first_string(call, 0, "pattern");
    if (!source) raise_invalid_argument(call, 0);
    PatternOptions options = search_options(call, (SearchFormals){2, 3, 4, 5}, x);
    Locator locator = {rt,
                       pattern_for(rt, source, options),
                       .all_ascii = is_ascii(source),
                       .length_name = intern(rt, "match.length"),
                       .type_name = intern(rt, "index.type"),
                       .bytes_name = intern(rt, "useBytes"),
                       .type = string_value(rt, "chars"),
                       .described = NIL};
    if (with_captures && options.perl) locator.captures = pattern_group_count(locator.pattern);
    for (int64_t i = 0; i < length_of(x); i++) locator.all_ascii &= is_ascii(string_at(x, i) ?: "");
    return locator;
}

static void add_place(Locator *locator, int64_t start, int64_t length) {
    if (locator->count == locator->capacity) {
        locator->capacity = 2 * locator->capacity + 16;
        int32_t *places = SCRATCH(locator->rt, int32_t, 2 * locator->capacity);
        if (locator->places) memcpy(places, locator->places, 2 * (size_t)locator->count * sizeof *places);
        locator->places = places;
    }
    locator->places[2 * locator->count] = (int32_t)start;
    locator->places[2 * locator->count++ + 1] = (int32_t)length;
}

static void add_group(Locator *locator, const char *subject, int index) {
    Group group = pattern_group(locator->pattern, index);
    if (!group.found) {
        add_place(locator, 0, 0);
        return;
    }
    if (group.start < locator->known_offset) locator->known_offset = locator->known_count = 0;
    locator->known_count += utf8_count(subject + locator->known_offset, group.start - locator->known_offset);
    locator->known_offset = group.start;
    add_place(locator, locator->known_count + 1, utf8_count(subject + group.start, group.end - group.start));
}

static void add_match(Locator *locator, const char *subject) {
    for (int index = 0; index <= locator->captures; index++) add_group(locator, subject, index);
}

static void add_no_match(Locator *locator, const char *subject) {
    for (int index = 0; index <= locator->captures; index++)
        add_place(locator, subject ? -1 : NA_INT, subject ? -1 : NA_INT);
}

static bool find_first(Locator *locator, const char *subject) {
    locator->known_offset = locator->known_count = 0;
    if (subject && pattern_find(locator->rt, locator->pattern, subject, strlen(subject), 0)) return true;
    add_no_match(locator, subject);
    return false;
}

// The starts (part 0) or lengths (part 1) of `groups` groups from `first_group` on, group by group.
static Value places_of(const Locator *locator, int part, int first_group, int groups) {
    int64_t stride = locator->captures + 1, matches = locator->count / stride;
    Value result = vector_new(locator->rt, T_INTEGER, matches * groups);
    int32_t *cells = ints_mut(locator->rt, result);
    for (int group = first_group; group < first_group + groups; group++)
        for (int64_t i = 0; i < matches; i++) *cells++ = locator->places[2 * (i * stride + group) + part];
    return result;
}

static void attach_captures(const Locator *locator, Value result) {
    Runtime *rt = locator->rt;
    Value names = pattern_group_names(rt, locator->pattern);
    for (int part = 0; part < 2; part++) {
        Value places = places_of(locator, part, 1, locator->captures);
        set_matrix_shape(rt, places, length_of(result), locator->captures);
        set_dimnames(rt, places, NIL, names);
        attr_set(rt, result, intern(rt, part == 0 ? "capture.start" : "capture.length"), places);
    }
    attr_set(rt, result, intern(rt, "capture.names"), names);
}

// R's form for the places gathered so far, which it forgets.
static Value take_places(Locator *locator, bool described) {
    Runtime *rt = locator->rt;
    Value result = places_of(locator, 0, 0, 1);
    if (described && !is_null(locator->described)) copy_attributes(rt, result, locator->described);
    attr_set(rt, result, locator->length_name, places_of(locator, 1, 0, 1));
    if (described && locator->all_ascii && is_null(locator->described)) {
        locator->described = result;
        attr_set(rt, result, locator->type_name, locator->type);
        attr_set(rt, result, locator->bytes_name, logical_value(1));
    }
    if (described && locator->captures > 0) attach_captures(locator, result);
    locator->count = 0;
    return result;
}

static Value regexpr(Call *call) {
    Value x = as_strings(call->rt, call->args[1]);
    Locator locator = locator_for(call, x, true);
    for (int64_t i = 0; i < length_of(x); i++)
        if (find_first(&locator, string_at(x, i))) add_match(&locator, string_at(x, i));
    return take_places(&locator, true);
}

static void add_every_match(Locator *locator, const char *subject) {
    size_t length = strlen(subject), from;
    do {
        add_match(locator, subject);
        Group match = pattern_group(locator->pattern, 0);
        from = match.end > match.start ? match.end : next_character(subject, match.end);
    } while (from < length && pattern_find(locator->rt, locator->pattern, subject, length, from));
}

static void add_every_group(Locator *locator, const char *subject) {
    for (int index = 0; index <= pattern_group_count(locator->pattern); index++) add_group(locator, subject, index);
}

// The variant is 1 for gregexpr() and 0 for regexec().
static Value locate_in_each(Call *call) {
    Runtime *rt = call->rt;
    Value x = as_strings(rt, call->args[1]), result = vector_new(rt, T_LIST, length_of(x));
    Locator locator = locator_for(call, x, call->row->variant);
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *subject = string_at(x, i);
        if (find_first(&locator, subject)) (call->row->variant ? add_every_match : add_every_group)(&locator, subject);
        list_set(rt, result, i, take_places(&locator, subject != NULL));
    }
    return result;
}

BUILTINS(locate) = {
    {"regexpr", "pattern, text, " SEARCH_FLAGS, regexpr, 0, "The start and length of the first match in each string.",
     "regexpr(\"a+\", c(\"baab\", \"x\"))"},
    {"gregexpr", "pattern, text, " SEARCH_FLAGS, locate_in_each, 0,
     "For each string, the starts and lengths of all its matches.", "gregexpr(\"a\", \"banana\")", 1},
    {"regexec", "pattern, text, " SEARCH_FLAGS, locate_in_each, 0,
     "For each string, the starts and lengths of its first match and of that match's groups.",
     "regexec(\"(\\\\d+)x(\\\\d+)\", \"20x30\")", 0},
    {0},
};
