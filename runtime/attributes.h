// Attributes. They are stored as given: the checks of `dim<-`, `names<-` and their kin belong to those builtins.
#pragma once

#include "runtime/symbol.h"

// NULL where absent. A matrix's dim is made on request, so prefer rows_of() and cols_of().
Value attr_get(Runtime *rt, Value v, const Symbol *name);
// On an object that you made, copied or own. NULL removes. A dim must be an integer vector.
void attr_set(Runtime *rt, Value v, const Symbol *name, Value value);
void set_matrix_shape(Runtime *rt, Value v, int64_t rows, int64_t cols);
void set_class(Runtime *rt, Value v, const char *name);
// Sets dimnames to list(row_names, col_names), or removes it where both are NULL.
void set_dimnames(Runtime *rt, Value v, Value row_names, Value col_names);

// Whether v has no attribute, or none but a matrix's dim.
static inline bool is_bare(Value v) { return !is_object(v) || is_null(as_object(v)->attributes); }
static inline bool has_attributes(Value v) { return !is_bare(v) || is_matrix(v); }

// The names attribute, or the dimnames of a 1-d array.
Value find_names(Runtime *rt, Value v);
static inline Value names_of(Runtime *rt, Value v) { return is_bare(v) ? NIL : find_names(rt, v); }
// dimnames(v)[[axis + 1]]
Value axis_names(Runtime *rt, Value v, int axis);
// length(dim(v))
int rank_of(Runtime *rt, Value v);
// As attributes(v): a named list, or NULL.
Value attributes_list(Runtime *rt, Value v);

// Adds those of `from` to `to`: all of them, all but names, dim and dimnames, or only those three.
void copy_attributes(Runtime *rt, Value to, Value from);
void copy_other_attributes(Runtime *rt, Value to, Value from);
void copy_shape_attributes(Runtime *rt, Value to, Value from);

// As class(v).
Value class_of(Runtime *rt, Value v);
// The classes that dispatch tries, such as c("matrix", "array", "double", "numeric").
Value dispatch_classes(Runtime *rt, Value v);
// Whether the class attribute has this name.
bool inherits(Runtime *rt, Value v, const char *name);
