// samsara for C and C++ programs.
//
//     sam_state *sam = sam_open(NULL);
//     sam_value *result = NULL;
//     sam_matrix inverse;
//     if (sam_eval(sam, "solve(diag(2) * 4)", &result) || sam_read_matrix(sam, result, &inverse))
//         fputs(sam_last_error(sam)->report, stderr);
//     else
//         printf("%g\n", inverse.cells[0]);
//     sam_close(sam);
//
// Errors. Whatever can fail returns a sam_status, which is 0 on success. A failure leaves the interpreter usable, with
// its variables as they were at that moment. The library never exits, installs no signal handler, and prints only what
// a script or an option asks it to.
//
// Handles. A sam_value is a handle that keeps a value alive until sam_release() or sam_close(). A function that makes
// one stores it through its last parameter, and stores NULL on failure. No function takes over a handle that you pass
// to it. Values never change: assigning into a variable gives that variable a new one.
//
// Threads. Interpreters are independent, so each may run on a thread of its own. One interpreter and its handles
// serve one thread at a time, except for sam_interrupt().
#ifndef SAMSARA_H
#define SAMSARA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct sam_state sam_state;
typedef struct sam_value sam_value;

typedef enum sam_status {
    SAM_OK,
    SAM_ERROR,       // a syntax error, an error that no handler took, or a wrong use of this interface
    SAM_INTERRUPTED, // see sam_interrupt()
    SAM_QUIT,        // the script called quit()
} sam_status;

// Such as "0.1.0".
const char *sam_version(void);

// ---- Interpreters

typedef enum sam_stream { SAM_STDOUT, SAM_STDERR } sam_stream;

// Zero is the default of every field.
typedef struct sam_options {
    int threads;   // 0: one for each core
    size_t memory; // the most bytes that vectors and matrices may take; 0: most of the machine's
    bool no_files; // scripts may neither read nor write files

    // Receives all that scripts print, in pieces that do not end in NUL. Where NULL, it goes to stdout and stderr.
    void (*write)(void *context, sam_stream stream, const char *text, size_t length);
    void *write_context;

    // What commandArgs(trailingOnly = TRUE) returns.
    int arg_count;
    const char *const *args;
    // A person is typing: interactive() is TRUE, and a large matrix shows only its corner.
    bool interactive;

    bool no_optimize;           // run every operation as it is written
    const char *disabled_rules; // names of rewrite rules, between commas
    bool explain;               // print each plan before it runs
    bool stats;                 // on closing, print the time of each pass
    bool gc_report;             // on closing, print the collector's counters
    const char *heap_profile;   // on closing, write a heap profile to this file
} sam_options;

// Returns NULL when out of memory. `options` may be NULL; the strings that it points to must outlive the interpreter.
sam_state *sam_open(const sam_options *options);
// Releases every handle, and gives back all borrowed memory. Accepts NULL. Fails where a file or a plot that a script
// left open could not be written, and prints why on the error stream.
sam_status sam_close(sam_state *sam);

// Makes the running call return SAM_INTERRUPTED within a moment. Safe from any thread and from a signal handler.
// It has no effect where no call is running.
void sam_interrupt(sam_state *sam);

// ---- Errors

typedef struct sam_error {
    const char *message; // the cause alone
    const char *report;  // lines for a person: the cause, the source line and the calls that led there
    const char *file;    // "" where the error has no place
    int line, column;    // from 1, or 0 where unknown
    int exit_status;     // after SAM_QUIT, what the script passed to quit()
} sam_error;

// Describes the latest status that was not SAM_OK. It is valid until the next call on this interpreter.
const sam_error *sam_last_error(const sam_state *sam);

// ---- Running code

// Runs code in the global environment and gives its last value, which it does not print. `result` may be NULL.
// Work on large matrices is put off until their cells are read, so that it can be optimized as a whole.
sam_status sam_eval(sam_state *sam, const char *code, sam_value **result);
// Runs a script as the program does, printing each visible value. Errors call it `name`.
sam_status sam_run(sam_state *sam, const char *name, const char *script);

// Makes a function, to be called many times: sam_compile(sam, "X, y", "solve(crossprod(X), crossprod(X, y))", &fit).
sam_status sam_compile(sam_state *sam, const char *parameters, const char *body, sam_value **function);
// Calls a function with `count` arguments. `result` may be NULL.
sam_status sam_call(sam_state *sam, const sam_value *function, sam_value *const *args, int count, sam_value **result);
// The same, where names[i] is the name of args[i], or NULL.
sam_status sam_call_named(sam_state *sam, const sam_value *function, sam_value *const *args, const char *const *names,
                          int count, sam_value **result);

// A global variable, or else a function or a constant of the library.
sam_status sam_get(sam_state *sam, const char *name, sam_value **value);
sam_status sam_set(sam_state *sam, const char *name, const sam_value *value);

// ---- Making values

typedef enum sam_layout { SAM_COLUMN_MAJOR, SAM_ROW_MAJOR } sam_layout;

// A dense matrix whose rows * cols cells lie one after another.
typedef struct sam_matrix {
    const double *cells;
    int64_t rows, cols;
    sam_layout layout;
} sam_matrix;

// A sparse matrix by rows. Row i has the entries row_starts[i] .. row_starts[i + 1] - 1, in ascending order of column.
typedef struct sam_csr {
    const int64_t *row_starts; // rows + 1 of them, of which the first is 0
    const int32_t *columns;    // from 0
    const double *values;
    int64_t rows, cols;
} sam_csr;

// The same by columns, as most sparse results lie.
typedef struct sam_csc {
    const int64_t *column_starts;
    const int32_t *row_numbers;
    const double *values;
    int64_t rows, cols;
} sam_csc;

sam_status sam_new_number(sam_state *sam, double number, sam_value **value);
// UTF-8.
sam_status sam_new_string(sam_state *sam, const char *text, sam_value **value);
// These three copy the cells.
sam_status sam_new_vector(sam_state *sam, const double *cells, int64_t length, sam_value **value);
sam_status sam_new_matrix(sam_state *sam, const sam_matrix *matrix, sam_value **value);
sam_status sam_new_csr(sam_state *sam, const sam_csr *matrix, sam_value **value);

// These two use your memory where it lies, and never write to it. Results that are still put off read it too, so leave
// it unchanged until you have read them, and do not free it before give_back(owner) has been called. That happens
// exactly once, on any thread: on failure, or when nothing refers to the memory, and in sam_close() at the latest.
// `give_back` may be NULL, and may not call this library. After changing the cells, borrow them anew.
sam_status sam_borrow_matrix(sam_state *sam, const sam_matrix *matrix, void (*give_back)(void *owner), void *owner,
                             sam_value **value);
sam_status sam_borrow_csr(sam_state *sam, const sam_csr *matrix, void (*give_back)(void *owner), void *owner,
                          sam_value **value);

// Accepts NULL.
void sam_release(sam_state *sam, sam_value *value);

// ---- Clusters

// Spreads this interpreter's DRMs over the ranks of an Open MPI job. Every rank calls it, before anything else, with
// the options that it gave sam_open(). `communicator` is an MPI_Comm of a host that has started MPI, or NULL: then MPI
// is started, and ended by sam_close(), only where a launcher started several ranks. Rank 0 returns at once, to run
// scripts. The others return with *has_served set, once rank 0 has closed. A lost rank ends the whole job.
sam_status sam_join_cluster(sam_state *sam, const sam_options *options, void *communicator, bool *has_served);

// ---- Reading values. What these point to is the value's own memory, and lasts as long as the handle.

typedef enum sam_type {
    SAM_NULL,
    SAM_NUMBERS, // a logical, integer or double vector or matrix, in core or distributed
    SAM_SPARSE,
    SAM_STRINGS,
    SAM_LIST,
    SAM_FUNCTION,
    SAM_OTHER,
} sam_type;

sam_type sam_type_of(const sam_value *value);
// The number of cells, strings or items.
int64_t sam_length(const sam_value *value);

// The value must have one cell.
sam_status sam_read_number(sam_state *sam, const sam_value *value, double *number);
// Computes the value where it was put off. The layout is SAM_COLUMN_MAJOR, a vector is one column, and NA is a NaN.
sam_status sam_read_matrix(sam_state *sam, const sam_value *value, sam_matrix *matrix);
sam_status sam_read_csr(sam_state *sam, const sam_value *value, sam_csr *matrix);
sam_status sam_read_csc(sam_state *sam, const sam_value *value, sam_csc *matrix);
// `index` counts from 0. NA is NULL.
sam_status sam_read_string(sam_state *sam, const sam_value *value, int64_t index, const char **text);
// An item of a list, by its place from 0 or by its exact name.
sam_status sam_item(sam_state *sam, const sam_value *list, int64_t index, sam_value **item);
sam_status sam_field(sam_state *sam, const sam_value *list, const char *name, sam_value **item);

// What explain() prints for a value that is still put off, as one string. It computes nothing.
sam_status sam_explain(sam_state *sam, const sam_value *value, sam_value **plan);

// ---- Functions written in C

// `args` are the library's to release. Store a handle in `result`, which the library then releases too, or leave it
// NULL for R's NULL. Any status but SAM_OK becomes an error in the script, with the message of the latest failure.
//
// As the body of mapBlock() or allreduceBlock() it runs on several threads at once, each with an interpreter of its
// own. So use the `sam` that is passed, and no handle made elsewhere.
typedef sam_status (*sam_callback)(sam_state *sam, sam_value *const *args, int count, void *context,
                                   sam_value **result);

// Binds a global variable to a function that takes any arguments and passes them to `callback`.
sam_status sam_register(sam_state *sam, const char *name, sam_callback callback, void *context);
// Records a message and returns SAM_ERROR, for a callback to `return sam_fail(sam, "why")`.
sam_status sam_fail(sam_state *sam, const char *message);

// ---- For editors and prompts. None of these runs the code that it is given.

// Whether the text ends in the middle of an expression, so that a prompt should read another line.
bool sam_is_unfinished(sam_state *sam, const char *code);
// The ways to go on from the end of `line`, as strings: names, arguments, fields after `$`, or paths inside quotes.
// Each replaces the line's last `replaced` bytes.
sam_status sam_complete(sam_state *sam, const char *line, size_t *replaced, sam_value **completions);
// One string, "name:line:column: message", for each name or argument that the script uses and nothing defines.
sam_status sam_check(sam_state *sam, const char *name, const char *script, sam_value **findings);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
