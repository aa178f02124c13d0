// Connections: files, text and the terminal, read and written in order. A path that a script gives in place
// of one becomes a connection that lasts as long as the scope.
#pragma once

#include "formats/input.h"
#include "formats/outlet.h"
#include "library/files/access.h"

typedef enum ConnectionKind { CONNECTION_TERMINAL, CONNECTION_FILE, CONNECTION_GZIP, CONNECTION_TEXT } ConnectionKind;
enum { STDIN_NUMBER, STDOUT_NUMBER, STDERR_NUMBER };

typedef struct Connection {
    Value self; // the External that owns it, whose attributes hold a text connection's lines and their environment
    int number; // never used twice; -1 where scripts cannot see it
    ConnectionKind kind;
    char *description, *encoding;
    bool reads, writes; // neither while it is not open
    bool implicit;      // opened for one call

    bool from_stdin;
    Source source;
    int64_t position; // in the source, of the end of the buffer
    Bytes buffer;     // read ahead, or not yet written
    size_t taken;     // of the buffer, by reading

    Outlet *outlet;
    Symbol *variable; // that a text connection writes
    Status failure;   // of a write; it stays, so that closing reports it too
} Connection;

// A connection that is not open and that the scope owns.
Connection *connection_new(Runtime *rt, ConnectionKind kind, const char *description, const char *encoding);
// Gives it a number, keeps it until it is closed, and returns it as scripts see it.
Value connection_register(Runtime *rt, Connection *connection);
// Raises an error where the value is no connection, or a closed one.
Connection *connection_of(Runtime *rt, Value v);
Connection *connection_numbered(Runtime *rt, int number);
Value connection_value(Runtime *rt, const Connection *connection);
// The list of the Externals of all connections, the three of the terminal first.
Value connection_list(Runtime *rt);

void connection_open_to_read(Runtime *rt, Connection *connection);
void connection_open_to_write(Runtime *rt, Connection *connection, OutletMode mode);
void connection_close(Runtime *rt, Connection *connection);

// ---- Reading. `file` is a connection, a path, or "" for standard input.

Connection *connection_to_read(Runtime *rt, Value file, const char *encoding);

typedef struct InputLine {
    const char *text; // valid until the next read; not NUL-terminated
    size_t length;
    bool ended; // false for a last line with no line end
} InputLine;

bool connection_read_line(Runtime *rt, Connection *connection, InputLine *line);
// Gives how many bytes there were.
int64_t connection_read(Runtime *rt, Connection *connection, void *into, int64_t size);
// Standard input is first read to its end.
int64_t connection_bytes_left(Runtime *rt, Connection *connection);
// Gives back the last line, from this byte of it on.
void connection_unread(Connection *connection, const char *from);
// All that is left to read, for the readers of formats/. Unlike a connection, a path here may name a folder, or be "-".
// The caller closes the source, before the scope and also on errors. With `as_r`, a file that cannot be opened gives
// R's warning and error.
void open_source(Runtime *rt, Value file, const char *encoding, bool as_r, Source *source);

// ---- Writing. `file` is a connection, a path, or "" for the script's output. Each use ends with connection_finish().

// A path is replaced atomically unless `append`, and is compressed where it ends in .gz.
Connection *connection_to_write(Runtime *rt, Value file, bool append);
// A failure is only recorded.
void connection_write(Runtime *rt, Connection *connection, const char *chars, size_t length);
// For the writers of formats/.
Outlet *connection_outlet(Runtime *rt, Connection *connection);
void connection_flush(Runtime *rt, Connection *connection);
// Raises any failure, and commits a connection that was opened for one call.
void connection_finish(Runtime *rt, Connection *connection);
