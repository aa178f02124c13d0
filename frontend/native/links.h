// How native code reaches the variables outside its registers. Their places are found afresh at each entry.
#pragma once

#include "frontend/native/native.h"

enum { LOOKUP_LIMIT = 64, OWN_ROOT = -1 };

// Translation numbers all that it keeps track of: the frame's registers, then one cell for each lookup, and then the
// registers of the functions and promises that are in line.
typedef int32_t Cell;
enum { NO_CELL = -1 };

typedef enum Access { ACCESS_READ, ACCESS_OWN, ACCESS_OUTER } Access;

typedef struct Lookup {
    Symbol *name;
    Access access;
    int root;          // the lookup that finds the function in whose environment this one starts, or OWN_ROOT
    Cell cell;         // a register's, or that of the first lookup that finds the same place
    bool has_namesake; // an earlier one has this name
} Lookup;

typedef struct Lookups {
    int count;
    Lookup items[LOOKUP_LIMIT];
} Lookups;

// What a lookup finds.
typedef struct Link {
    Value *place;
    Env *holder;
    Symbol *name;
    Env *closure_env; // where the variable is a closure
} Link;

static inline Value unpromised(Value binding) { return is_promise(binding) ? as_promise(binding)->value : binding; }

// The number of this lookup, which is added where it is new; or -1 where it finds nothing that can be relied on.
int add_lookup(Runtime *rt, const Activation *activation, Lookups *lookups, Link *links, Lookup wanted);
// Whether all are found, and share places just as they did when they were added. The current scope holds them.
bool link_all(Runtime *rt, const Activation *activation, const Lookups *lookups, Link *links);
