// What the build gathers from library/: the tables of builtins and the .sam files. Each list ends in a NULL name.
#pragma once

#include "frontend/builtin.h"

typedef struct BuiltinTable {
    const char *name;
    const Builtin *rows;
} BuiltinTable;

typedef struct LibraryFile {
    const char *name; // its path from the project's root, such as "library/arithmetic/apply.sam"
    const char *text;
} LibraryFile;

extern const BuiltinTable builtin_tables[];
extern const LibraryFile library_files[];

// The functions of the .sam files that try a method name.class first, in the order of strcmp().
extern const char *const library_generics[];
extern const size_t library_generic_count;
