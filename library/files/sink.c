// sink(): while one is in place, this file stands in for the host's callback for output.
#include "library/files/sink.h"

enum { SINK_LIMIT = 20 };

typedef struct Sink {
    Connection *connection;
    bool split, closes;
} Sink;

typedef struct Sinks {
    Runtime *rt;
    Sink stack[SINK_LIMIT];
    int count;
    Connection *messages;
    void (*host_write)(void *context, Stream stream, const char *chars, size_t length);
    void *host_context;
} Sinks;

static void divert(void *context, Stream stream, const char *chars, size_t length);

static void set_diverted(Sinks *sinks, bool diverted) {
    Options *options = &sinks->rt->options;
    if (options->write != divert) {
        sinks->host_write = options->write;
        sinks->host_context = options->write_context;
    }
    options->write = diverted ? divert : sinks->host_write;
    options->write_context = diverted ? sinks : sinks->host_context;
}

static void write_to_host(Sinks *sinks, Stream stream, const char *chars, size_t length) {
    set_diverted(sinks, false);
    output_write(sinks->rt, stream, chars, length);
    set_diverted(sinks, true);
}

static void write_to(Sinks *sinks, Connection *connection, const char *chars, size_t length) {
    if (connection->kind != CONNECTION_TERMINAL)
        connection_write(sinks->rt, connection, chars, length);
    else
        write_to_host(sinks, connection->number == STDOUT_NUMBER ? STREAM_OUTPUT : STREAM_ERROR, chars, length);
}

static void divert(void *context, Stream stream, const char *chars, size_t length) {
    Sinks *sinks = context;
    if (stream == STREAM_ERROR && sinks->messages) {
        write_to(sinks, sinks->messages, chars, length);
        return;
    }
    for (int i = sinks->count - 1; stream == STREAM_OUTPUT && i >= 0; i--) {
        write_to(sinks, sinks->stack[i].connection, chars, length);
        if (!sinks->stack[i].split) return;
    }
    write_to_host(sinks, stream, chars, length);
}

static void open_sinks(Runtime *rt, void *state) { ((Sinks *)state)->rt = rt; }

static void close_sinks(Runtime *rt, void *state) {
    (void)rt;
    set_diverted(state, false);
}

static const Module SINKS = {sizeof(Sinks), open_sinks, close_sinks};

bool is_sink(Runtime *rt, const Connection *connection) {
    const Sinks *sinks = module_state(rt, &SINKS);
    for (int i = 0; i < sinks->count; i++)
        if (sinks->stack[i].connection == connection) return true;
    return sinks->messages == connection;
}

static void push_sink(Runtime *rt, Sinks *sinks, Value file, bool append, bool split) {
    if (sinks->count == SINK_LIMIT) raise_error(rt, "sink stack is full");
    bool named = is_string(file) && length_of(file) == 1 && string_at(file, 0);
    Connection *connection =
        named ? connection_new(rt, CONNECTION_FILE, string_at(file, 0), NULL) : connection_of(rt, file);
    if (connection->reads) raise_error(rt, "cannot write to this connection");
    if (!connection->writes)
        connection_open_to_write(rt, connection, named && append ? OUTLET_APPEND : OUTLET_TRUNCATE);
    if (named) connection_register(rt, connection);
    sinks->stack[sinks->count++] = (Sink){connection, split, named};
}

static void pop_sink(Runtime *rt, Sinks *sinks) {
    if (sinks->count == 0) {
        raise_warning(rt, "no sink to remove");
        return;
    }
    Sink sink = sinks->stack[--sinks->count];
    scope_hold(rt, sink.connection->self);
    if (sink.closes)
        connection_close(rt, sink.connection);
    else
        connection_flush(rt, sink.connection);
}

static const char *const TYPES[] = {"output", "message", NULL};

static Value sink(Call *call) {
    enum { FILE_ARGUMENT, APPEND, TYPE, SPLIT };
    Runtime *rt = call->rt;
    Sinks *sinks = module_state(rt, &SINKS);
    Value file = call->args[FILE_ARGUMENT];
    if (choice_argument(call, TYPE, TYPES) == 1) {
        Connection *connection = is_null(file) ? NULL : connection_of(rt, file);
        if (connection && !connection->writes) raise_error(rt, "'file' must be NULL or an already open connection");
        sinks->messages = connection && connection->number != STDERR_NUMBER ? connection : NULL;
    } else if (is_null(file)) {
        pop_sink(rt, sinks);
    } else {
        push_sink(rt, sinks, file, flag_argument(call, APPEND), flag_argument(call, SPLIT));
    }
    set_diverted(sinks, sinks->count > 0 || sinks->messages);
    return NIL;
}

static Value sink_number(Call *call) {
    const Sinks *sinks = module_state(call->rt, &SINKS);
    if (choice_argument(call, 0, TYPES) == 0) return integer_value(sinks->count);
    return integer_value(sinks->messages ? sinks->messages->number : STDERR_NUMBER);
}

BUILTINS(sink) = {
    {"sink", "file = NULL, append = FALSE, type = c(\"output\", \"message\"), split = FALSE", sink, INVISIBLE,
     "Sends output, or messages, to a file or a connection, until it is called with none.",
     "path <- tempfile()\nsink(path)\nprint(1:3)\nsink()\nreadLines(path)"},
    {"sink.number", "type = c(\"output\", \"message\")", sink_number, 0, "How many sinks are in place.",
     "before <- sink.number()\nsink(tempfile())\nduring <- sink.number()\nsink()\nduring - before"},
    {0},
};
