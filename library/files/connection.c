// The table of connections, and reading and writing through one.
#include "library/files/connection.h"

#include <stdio.h>
#include <stdlib.h>

#include "library/files/redirect.h"

enum { BUFFER_BYTES = 64 << 10 };

// ---- The table

typedef struct Connections {
    Pin *list;
    int next_number;
} Connections;

static Connection *item_of(Value list, int64_t i) { return as_external(list_at(list, i))->pointer; }

static bool flush_buffer(Connection *connection) {
    bool ok = !connection->failure.failed &&
              outlet_add(connection->outlet, connection->buffer.data, connection->buffer.length, &connection->failure);
    connection->buffer.length = 0;
    return ok;
}

static bool is_file(const Connection *connection) {
    return connection->kind == CONNECTION_FILE || connection->kind == CONNECTION_GZIP;
}

// What a script leaves open is still written out.
static void close_connections(Runtime *rt, void *state) {
    const Connections *connections = state;
    for (int64_t i = 0; connections->list && i < length_of(connections->list->value); i++) {
        Connection *connection = item_of(connections->list->value, i);
        if (!connection->writes || !is_file(connection)) continue;
        if (!flush_buffer(connection) || !outlet_commit(connection->outlet, &connection->failure))
            report_lost_output(rt, &connection->failure);
    }
}

static const Module CONNECTIONS = {sizeof(Connections), NULL, close_connections};

static void release_parts(Connection *connection) {
    source_close(&connection->source);
    outlet_close(connection->outlet);
    bytes_release(&connection->buffer);
    connection->outlet = NULL;
    connection->taken = 0;
    connection->reads = connection->writes = connection->from_stdin = false;
}

static void free_connection(void *pointer) {
    Connection *connection = pointer;
    release_parts(connection);
    free(connection->description);
    free(connection->encoding);
    free(connection);
}

Connection *connection_new(Runtime *rt, ConnectionKind kind, const char *description, const char *encoding) {
    Value self = NIL;
    Connection *connection = owned_new(rt, sizeof *connection, free_connection, &self);
    *connection =
        (Connection){self, -1, kind, strdup(description), encoding ? strdup(encoding) : NULL, .buffer = {rt->pool}};
    if (!connection->description || (encoding && !connection->encoding)) raise_out_of_memory(rt);
    return connection;
}

Value connection_list(Runtime *rt) {
    static const char *const NAMES[] = {"stdin", "stdout", "stderr"};
    Connections *connections = module_state(rt, &CONNECTIONS);
    if (connections->list) return connections->list->value;
    Value list = vector_new(rt, T_LIST, STDERR_NUMBER + 1);
    for (int number = 0; number <= STDERR_NUMBER; number++) {
        Connection *terminal = connection_new(rt, CONNECTION_TERMINAL, NAMES[number], NULL);
        terminal->number = number;
        terminal->reads = terminal->from_stdin = number == STDIN_NUMBER;
        terminal->writes = !terminal->reads;
        list_set(rt, list, number, terminal->self);
    }
    *connections = (Connections){scope_pin(rt, list), STDERR_NUMBER + 1};
    return list;
}

Value connection_value(Runtime *rt, const Connection *connection) {
    static const char *const CLASSES[] = {"terminal", "file", "gzfile", "textConnection"};
    Value v = integers_value(rt, &(int32_t){connection->number}, 1);
    attr_set(rt, v, SYM(rt, class), strings_value(rt, (const char *[]){CLASSES[connection->kind], "connection"}, 2));
    return v;
}

static void forget(Runtime *rt, Value list, int64_t index) {
    for (int64_t i = index + 1; i < length_of(list); i++) list_set(rt, list, i - 1, list_at(list, i));
    list_set(rt, list, length_of(list) - 1, NIL);
    vector_resize(rt, list, length_of(list) - 1);
}

Value connection_register(Runtime *rt, Connection *connection) {
    list_push(rt, connection_list(rt), connection->self);
    connection->number = ((Connections *)module_state(rt, &CONNECTIONS))->next_number++;
    return connection_value(rt, connection);
}

static int64_t place_of(Value list, int number) {
    int64_t i = length_of(list) - 1;
    while (i >= 0 && item_of(list, i)->number != number) i--;
    return i;
}

Connection *connection_numbered(Runtime *rt, int number) {
    Value list = connection_list(rt);
    int64_t place = place_of(list, number);
    if (place < 0) raise_error(rt, "invalid connection");
    return as_external(scope_hold(rt, list_at(list, place)))->pointer;
}

Connection *connection_of(Runtime *rt, Value v) {
    if (!inherits(rt, v, "connection")) raise_error(rt, "'con' is not a connection");
    return connection_numbered(rt, as_integer(rt, v));
}

// ---- Opening and closing

// As in R, the reason comes as a warning.
static void require_opened(Runtime *rt, bool ok, const Status *status) {
    if (ok) return;
    if (strncmp(status->message, "cannot open", strlen("cannot open")) != 0) require_success(rt, ok, status);
    raise_warning(rt, "%s", status->message);
    raise_error(rt, "cannot open the connection");
}

static void open_path(Runtime *rt, const char *path, const char *encoding, bool as_r, Source *source) {
    Job job = file_job(rt);
    Status status = {0};
    bool ok = source_open(&job, strcmp(path, "stdin") == 0 ? "-" : path, encoding, source, &status);
    if (!ok) source_close(source);
    (as_r ? require_opened : require_success)(rt, ok, &status);
}

void connection_open_to_read(Runtime *rt, Connection *connection) {
    const char *path = usable_path(rt, connection->description);
    struct stat info;
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
        Status status = {0};
        require_opened(rt, status_fail(&status, "cannot open file '%s': it is a directory", path), &status);
    }
    connection->from_stdin = strcmp(path, "stdin") == 0 && connection->kind == CONNECTION_FILE && !connection->encoding;
    if (!connection->from_stdin) {
        open_path(rt, path, connection->encoding, true, &connection->source);
        connection->position = input_text_start(connection->source.parts);
    }
    connection->reads = true;
}

static void publish_lines(Runtime *rt, Connection *connection, bool last);

void connection_open_to_write(Runtime *rt, Connection *connection, OutletMode mode) {
    if (connection->encoding) raise_unsupported(rt, "writing in the encoding '%s'", connection->encoding);
    const char *path = mode == OUTLET_MEMORY ? connection->description : usable_path(rt, connection->description);
    Job job = file_job(rt);
    Status status = {0};
    connection->outlet = outlet_open(&job, path, mode, connection->kind == CONNECTION_GZIP, &status);
    require_opened(rt, connection->outlet != NULL, &status);
    connection->writes = true;
    if (connection->kind == CONNECTION_TEXT) publish_lines(rt, connection, true);
}

void connection_close(Runtime *rt, Connection *connection) {
    if (connection->writes && connection->kind == CONNECTION_TEXT) publish_lines(rt, connection, true);
    if (connection->writes && is_file(connection) && flush_buffer(connection))
        outlet_commit(connection->outlet, &connection->failure);
    release_parts(connection);
    int64_t place = connection->number < 0 ? -1 : place_of(connection_list(rt), connection->number);
    if (place >= 0) forget(rt, connection_list(rt), place);
    require_success(rt, !connection->failure.failed, &connection->failure);
}

static const char *path_in(Runtime *rt, Value file) {
    if (inherits(rt, file, "connection")) return NULL;
    if (!is_string(file) || length_of(file) != 1 || !string_at(file, 0))
        raise_error(rt, "'file' must be a character string or connection");
    return string_at(file, 0);
}

static Connection *implicit_connection(Runtime *rt, ConnectionKind kind, const char *path, const char *encoding) {
    Connection *connection = connection_new(rt, kind, path, encoding);
    connection->implicit = true;
    return connection;
}

// ---- Reading

Connection *connection_to_read(Runtime *rt, Value file, const char *encoding) {
    const char *path = path_in(rt, file);
    Connection *given = !path ? connection_of(rt, file) : *path ? NULL : connection_numbered(rt, STDIN_NUMBER);
    if (given && given->writes) raise_error(rt, "cannot read from connection");
    if (given && given->reads) return given;
    Connection *connection = given ? implicit_connection(rt, given->kind, given->description, given->encoding)
                                   : implicit_connection(rt, CONNECTION_FILE, path, encoding);
    connection_open_to_read(rt, connection);
    return connection;
}

// No more than a line, so that a prompt can be answered and the REPL keeps what follows.
static bool read_from_stdin(Bytes *buffer, Status *status) {
    for (int c = 0; c != '\n' && (c = getchar()) != EOF;)
        if (!bytes_add(buffer, &(char){(char)c}, 1, status)) return false;
    clearerr(stdin);
    return true;
}

// Whether there was more.
static bool read_ahead(Runtime *rt, Connection *connection) {
    Bytes *buffer = &connection->buffer;
    if (!connection->from_stdin && !connection->source.count) return false;
    size_t kept = buffer->length -= connection->taken;
    if (kept) memmove(buffer->data, buffer->data + connection->taken, kept);
    connection->taken = 0;
    Status status = {0};
    if (connection->from_stdin) {
        require_files(rt);
        fflush(stdout);
        require_success(rt, read_from_stdin(buffer, &status), &status);
    } else {
        const Input *input = connection->source.parts;
        int64_t size = smaller(larger(BUFFER_BYTES, (int64_t)kept), input->size - connection->position);
        require_success(rt, size == 0 || input_append(input, connection->position, size, buffer, &status), &status);
        connection->position += size;
    }
    check_interrupt(rt);
    return buffer->length > kept;
}

bool connection_read_line(Runtime *rt, Connection *connection, InputLine *line) {
    const Bytes *buffer = &connection->buffer;
    for (bool more = true;; more = read_ahead(rt, connection)) {
        size_t left = buffer->length - connection->taken, length = 0;
        const char *text = left ? buffer->data + connection->taken : "";
        while (length < left && text[length] != '\n' && (text[length] != '\r' || connection->kind == CONNECTION_TEXT))
            length++;
        // A carriage return at the end of the buffer may be half of a line end.
        if (more && (length == left || (length + 1 == left && text[length] == '\r'))) continue;
        *line = (InputLine){text, length, length < left};
        connection->taken +=
            length + line->ended + (length + 1 < left && text[length] == '\r' && text[length + 1] == '\n');
        return left > 0;
    }
}

int64_t connection_read(Runtime *rt, Connection *connection, void *into, int64_t size) {
    const Bytes *buffer = &connection->buffer;
    int64_t done = 0;
    while (done < size && (connection->taken < buffer->length || read_ahead(rt, connection))) {
        size_t part = (size_t)smaller(size - done, (int64_t)(buffer->length - connection->taken));
        memcpy((char *)into + done, buffer->data + connection->taken, part);
        connection->taken += part;
        done += (int64_t)part;
    }
    return done;
}

int64_t connection_bytes_left(Runtime *rt, Connection *connection) {
    while (connection->from_stdin && read_ahead(rt, connection)) continue;
    int64_t unread = connection->source.count ? connection->source.parts->size - connection->position : 0;
    return unread + (int64_t)(connection->buffer.length - connection->taken);
}

void connection_unread(Connection *connection, const char *from) {
    connection->taken = (size_t)(from - connection->buffer.data);
}

void open_source(Runtime *rt, Value file, const char *encoding, bool as_r, Source *source) {
    const char *path = path_in(rt, file);
    Connection *connection = path ? NULL : connection_of(rt, file);
    if (path || (!connection->reads && !connection->writes)) {
        if (!path && connection->encoding) encoding = connection->encoding;
        path = usable_path(rt, path ? path : connection->description);
        open_path(rt, *path ? path : "-", encoding, as_r, source);
        return;
    }
    if (!connection->reads) raise_error(rt, "cannot read from connection");
    while (read_ahead(rt, connection)) continue;
    // The scope takes the buffer, since the connection may be closed first.
    Bytes *rest = scoped_bytes(rt);
    *rest = connection->buffer;
    size_t taken = connection->taken;
    connection->buffer = (Bytes){rt->pool};
    connection->taken = 0;
    Status status = {0};
    const char *text = rest->data ? rest->data + taken : "";
    require_success(rt, source_in_memory(connection->description, text, rest->length - taken, source, &status),
                    &status);
}

// ---- Writing

// The variable grows in place while nothing else refers to it. With `last`, an unfinished line counts too.
static void publish_lines(Runtime *rt, Connection *connection, bool last) {
    Bytes *text = outlet_memory(connection->outlet);
    Symbol *key = intern(rt, "lines");
    Value lines = attr_get(rt, connection->self, key);
    Env *env = connection->variable ? as_env(attr_get(rt, connection->self, intern(rt, "environment"))) : NULL;
    if (is_null(lines))
        lines = vector_new(rt, T_STRING, 0);
    else if (as_object(lines)->refs > 1U + (env && same_value(env_get_here(rt, env, connection->variable), lines)))
        lines = shallow_copy(rt, lines);
    size_t start = 0;
    while (start < text->length) {
        const char *end = memchr(text->data + start, '\n', text->length - start);
        if (!end && !last) break;
        size_t length = end ? (size_t)(end - text->data) - start : text->length - start;
        vector_resize(rt, lines, length_of(lines) + 1);
        string_set_span(rt, lines, length_of(lines) - 1, text->data + start, length);
        start += length + (end != NULL);
    }
    if (start > 0) memmove(text->data, text->data + start, text->length -= start);
    attr_set(rt, connection->self, key, lines);
    if (env) env_set(rt, env, connection->variable, lines);
}

Connection *connection_to_write(Runtime *rt, Value file, bool append) {
    const char *path = path_in(rt, file);
    Connection *given = !path ? connection_of(rt, file) : *path ? NULL : connection_numbered(rt, STDOUT_NUMBER);
    if (given && given->reads) raise_error(rt, "cannot write to this connection");
    if (given && given->writes) return given;
    if (path && path[0] == '|') raise_unsupported(rt, "a pipe to a command");
    Connection *connection =
        given ? implicit_connection(rt, given->kind, given->description, given->encoding)
              : implicit_connection(rt, is_gzip_name(path) ? CONNECTION_GZIP : CONNECTION_FILE, path, NULL);
    connection_open_to_write(rt, connection, append && path ? OUTLET_APPEND : OUTLET_REPLACE);
    return connection;
}

void connection_write(Runtime *rt, Connection *connection, const char *chars, size_t length) {
    if (!connection->writes || connection->failure.failed) return;
    if (connection->kind == CONNECTION_TERMINAL) {
        output_write(rt, connection->number == STDOUT_NUMBER ? STREAM_OUTPUT : STREAM_ERROR, chars, length);
    } else if (connection->kind == CONNECTION_TEXT) {
        if (outlet_add(connection->outlet, chars, length, &connection->failure)) publish_lines(rt, connection, false);
    } else if (bytes_add(&connection->buffer, chars, length, &connection->failure) &&
               connection->buffer.length >= BUFFER_BYTES) {
        flush_buffer(connection);
    }
}

void connection_flush(Runtime *rt, Connection *connection) {
    if (connection->writes && is_file(connection)) flush_buffer(connection);
    if (connection->kind == CONNECTION_TERMINAL) fflush(stdout);
    require_success(rt, !connection->failure.failed, &connection->failure);
}

Outlet *connection_outlet(Runtime *rt, Connection *connection) {
    if (is_file(connection)) connection_flush(rt, connection);
    if (!connection->outlet) connection_open_to_write(rt, connection, OUTLET_MEMORY);
    if (connection->kind == CONNECTION_TERMINAL) bytes_release(outlet_memory(connection->outlet));
    return connection->outlet;
}

void connection_finish(Runtime *rt, Connection *connection) {
    if (connection->kind == CONNECTION_TEXT && connection->writes) publish_lines(rt, connection, false);
    if (connection->kind == CONNECTION_TERMINAL && connection->outlet) {
        Bytes *text = scoped_bytes(rt);
        *text = *outlet_memory(connection->outlet);
        outlet_memory(connection->outlet)->buffer = NULL;
        outlet_close(connection->outlet);
        connection->outlet = NULL;
        if (text->length > 0) connection_write(rt, connection, text->data, text->length);
    }
    if (connection->implicit) connection_close(rt, connection);
    require_success(rt, !connection->failure.failed, &connection->failure);
}

void write_to_file(Runtime *rt, Value file, bool append, const char *chars, size_t length) {
    Connection *connection = connection_to_write(rt, file, append);
    connection_write(rt, connection, chars, length);
    connection_finish(rt, connection);
}
