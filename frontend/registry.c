// The index of the library. Start-up only notes where each name is defined; its value is made at first use.
#include "frontend/registry.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/compiler/compiler.h"
#include "frontend/interpreter/interpreter.h"
#include "grammar/deparse.h"
#include "grammar/parse.h"

typedef struct LibraryEntry {
    Symbol *name;
    const char *file;
    const Builtin *row; // NULL for a definition in the language
    bool dispatches, is_implied_default;
    const char *comment, *start, *end; // of that definition
} LibraryEntry;

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

// The name that this line begins to define, or NULL.
static Symbol *defined_name(Runtime *rt, const char *line) {
    if (strchr(" #\n})]", *line)) return NULL;
    bool is_quoted = *line == '`';
    size_t length = is_quoted ? strcspn(line + 1, "`\n") : strcspn(line, " \n([$");
    const char *after = line + length + (is_quoted ? 2 : 0);
    return strncmp(after, " <-", 3) == 0 ? intern_span(rt, line + is_quoted, length) : NULL;
}

static void add_file(Runtime *rt, Text *entries, const LibraryFile *file) {
    const char *comment = NULL;
    int32_t first = ITEM_COUNT(*entries, LibraryEntry);
    const char *line = file->text;
    for (; *line; line = next_line(line)) {
        Symbol *name = defined_name(rt, line);
        if (name)
            APPEND(*entries, LibraryEntry, {name, file->name, .comment = comment ? comment : line, .start = line});
        comment = *line != '#' ? NULL : comment ? comment : line;
    }
    LibraryEntry *added = ITEMS(*entries, LibraryEntry);
    for (int32_t i = ITEM_COUNT(*entries, LibraryEntry) - 1; i >= first; i--) {
        added[i].end = line;
        line = added[i].comment;
    }
}

// name.default is the same definition, which does not dispatch.
static void add_default(Runtime *rt, Text *entries, LibraryEntry entry) {
    entry.name = intern(rt, scratch_printf(rt, "%s.default", entry.name->name));
    entry.dispatches = false;
    entry.is_implied_default = true;
    APPEND(*entries, LibraryEntry, entry);
}

static void add_table(Runtime *rt, Text *entries, const BuiltinTable *table) {
    for (const Builtin *row = table->rows; row->name; row++) {
        LibraryEntry entry = {intern(rt, row->name), table->name, row, true};
        APPEND(*entries, LibraryEntry, entry);
        if (row->flags & (GENERIC | BINDS)) add_default(rt, entries, entry);
    }
}

static Value builtin_formals(Runtime *rt, const Builtin *row) {
    Value function = list_at(parse_text(rt, row->name, scratch_printf(rt, "function(%s) 0", row->signature)), 0);
    Value formals = list_at(function, 1);
    for (int64_t i = 0; i < length_of(formals); i++) {
        Value fallback = list_at(formals, i);
        if (!is_call_of(fallback, "-") || length_of(fallback) != 2 || !is_unboxed(list_at(fallback, 1))) continue;
        Value number = list_at(fallback, 1);
        list_set(rt, formals, i,
                 is_unboxed_real(number) ? real_value(-unboxed_real(number)) : integer_value(-unboxed_int(number)));
    }
    return formals;
}

static Value definition_of(Runtime *rt, const LibraryEntry *entry) {
    const char *text = scratch_printf(rt, "%.*s", (int)(entry->end - entry->start), entry->start);
    return list_at(list_at(parse_text(rt, entry->file, text), 0), 2);
}

// Of a generic in the language: a function of its definition's first argument, which only dispatches.
static Value dispatcher_of(Runtime *rt, const LibraryEntry *entry) {
    const char *first = string_at(names_of(rt, list_at(definition_of(rt, entry), 1)), 0);
    const char *text = scratch_printf(rt, "function(`%s`, ...) UseMethod(\"%s\")", first, entry->name->name);
    return list_at(parse_text(rt, entry->file, text), 0);
}

static Value load_base(Runtime *rt, Symbol *name) {
    const LibraryEntry *entry = name->entry;
    Scope scope = scope_open(rt);
    bool visible = rt->vm->visible;
    Value value = entry->row ? builtin_new(rt, entry->row, builtin_formals(rt, entry->row), entry->dispatches)
                             : evaluate(rt, (entry->dispatches ? dispatcher_of : definition_of)(rt, entry), rt->base);
    rt->vm->visible = visible;
    return scope_return(rt, scope, value);
}

static int compare_names(const void *name, const void *listed) { return strcmp(name, *(const char *const *)listed); }

static void mark_generics(Runtime *rt, Text *entries, int32_t first) {
    for (int32_t i = ITEM_COUNT(*entries, LibraryEntry) - 1; i >= first; i--) {
        LibraryEntry *entry = ITEMS(*entries, LibraryEntry) + i;
        entry->dispatches =
            bsearch(entry->name->name, library_generics, library_generic_count, sizeof(char *), compare_names);
        if (entry->dispatches) add_default(rt, entries, *entry);
    }
}

void registry_open(Runtime *rt) {
    Vm *vm = rt->vm;
    Text entries = text_new(rt);
    for (const BuiltinTable *table = builtin_tables; table->name; table++) add_table(rt, &entries, table);
    int32_t builtins = ITEM_COUNT(entries, LibraryEntry);
    for (const LibraryFile *file = library_files; file->name; file++) add_file(rt, &entries, file);
    mark_generics(rt, &entries, builtins);
    vm->entries = malloc(entries.length + 1);
    if (!vm->entries) raise_out_of_memory(rt);
    memcpy(vm->entries, entries.chars, entries.length);
    vm->entry_count = ITEM_COUNT(entries, LibraryEntry);
    for (LibraryEntry *entry = vm->entries; entry < vm->entries + vm->entry_count; entry++)
        if (!entry->name->entry || ((const LibraryEntry *)entry->name->entry)->is_implied_default)
            entry->name->entry = entry;
    rt->hooks.load_base = load_base;
}

void registry_close(Runtime *rt) { free(rt->vm->entries); }

Value library_names(Runtime *rt) { return env_names(rt, rt->base, true); }

Value library_duplicates(Runtime *rt) {
    Value found = vector_new(rt, T_LIST, 0);
    for (const LibraryEntry *entry = rt->vm->entries; entry < rt->vm->entries + rt->vm->entry_count; entry++) {
        const LibraryEntry *chosen = entry->name->entry;
        if (chosen == entry || entry->is_implied_default) continue;
        list_push(rt, found,
                  string_value(rt, scratch_printf(rt, "%s: %s and %s", entry->name->name, chosen->file, entry->file)));
    }
    return coerce(rt, found, T_STRING);
}

// The comment's lines that begin with this marker, without it.
static const char *marked_lines(Runtime *rt, const LibraryEntry *entry, char marker, char separator) {
    Text text = text_new(rt);
    for (const char *line = entry->comment; line < entry->start; line = next_line(line)) {
        if (line[1] != marker) continue;
        const char *words = line + 2 + (line[2] == ' ');
        if (text.length > 0) text_add_char(&text, separator);
        text_add_span(&text, words, strcspn(words, "\n"));
    }
    return text.length > 0 ? text.chars : NULL;
}

static const char *closure_signature(Runtime *rt, Value function) {
    Value formals = as_closure(function)->code->formals, names = names_of(rt, formals);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(formals); i++) {
        text_printf(&text, "%s%s", i ? ", " : "", string_at(names, i));
        if (!is_missing(list_at(formals, i))) text_printf(&text, " = %s", deparse_text(rt, list_at(formals, i)));
    }
    return text.chars;
}

const char *library_file_of(const Symbol *name) {
    return name->entry ? ((const LibraryEntry *)name->entry)->file : NULL;
}

Topic library_topic(Runtime *rt, const char *name) {
    Symbol *symbol = intern(rt, name);
    const LibraryEntry *entry = symbol->entry;
    if (!entry) return (Topic){0};
    if (entry->is_implied_default)
        return (Topic){symbol->name, entry->row ? entry->row->signature : NULL, NULL, NULL, entry->file};
    if (entry->row)
        return (Topic){symbol->name, entry->row->signature, entry->row->help, entry->row->example, entry->file};
    Value value =
        entry->dispatches ? evaluate(rt, definition_of(rt, entry), rt->base) : env_get_here(rt, rt->base, symbol);
    const char *signature = type_of(value) == T_CLOSURE   ? closure_signature(rt, value)
                            : type_of(value) == T_BUILTIN ? as_builtin(value)->row->signature
                                                          : NULL;
    return (Topic){symbol->name, signature, marked_lines(rt, entry, '\'', ' '), marked_lines(rt, entry, '>', '\n'),
                   entry->file};
}
