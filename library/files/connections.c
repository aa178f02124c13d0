// The builtins that make, open and close connections, and that read and write lines.
#include "frontend/vm.h"
#include "library/files/arguments.h"
#include "library/files/sink.h"

static const char *open_mode(const Call *call, int index) {
    const char *mode = string_argument(call, index);
    if (strchr(mode, '+')) raise_unsupported(call->rt, "a connection that both reads and writes");
    if (*mode && (!strchr("rwa", mode[0]) || (mode[1] && (!strchr("tb", mode[1]) || mode[2]))))
        raise_invalid_argument(call, index);
    return mode;
}

static void open_as(Runtime *rt, Connection *connection, const char *mode) {
    if (*mode == 'r')
        connection_open_to_read(rt, connection);
    else if (*mode)
        connection_open_to_write(rt, connection, *mode == 'a' ? OUTLET_APPEND : OUTLET_TRUNCATE);
    if (strcmp(mode, "rb") == 0) connection->position = 0; // a byte-order mark is data here
}

static Value file(Call *call) {
    enum { DESCRIPTION, OPEN };
    ConnectionKind kind = call->row->variant;
    const char *description = string_argument(call, DESCRIPTION);
    require_files(call->rt);
    if (!*description) raise_unsupported(call->rt, "a file connection with no name");
    Connection *connection =
        connection_new(call->rt, kind, description, encoding_argument(call, kind == CONNECTION_FILE ? 3 : 2));
    open_as(call->rt, connection, open_mode(call, OPEN));
    return connection_register(call->rt, connection);
}

static void fill_with_lines(Runtime *rt, Connection *connection, Value lines) {
    if (!is_string(lines)) raise_error(rt, "invalid 'text' argument");
    Status status = {0};
    for (int64_t i = 0; i < length_of(lines); i++) {
        const char *line = string_at(lines, i) ? string_at(lines, i) : "NA";
        bool ok = bytes_add(&connection->buffer, line, strlen(line), &status) &&
                  bytes_add(&connection->buffer, "\n", 1, &status);
        require_success(rt, ok, &status);
    }
    connection->reads = true;
}

static void bind_to_variable(const Call *call, Connection *connection, Env *env, bool append) {
    Runtime *rt = call->rt;
    connection->variable = intern(rt, string_argument(call, 0));
    attr_set(rt, connection->self, intern(rt, "environment"), object_value(env));
    Value old = append ? find_variable(rt, env, connection->variable) : UNBOUND;
    if (is_string(old)) attr_set(rt, connection->self, intern(rt, "lines"), bare_copy(rt, old));
}

static Value text_connection(Call *call) {
    enum { OBJECT, OPEN, LOCAL };
    Runtime *rt = call->rt;
    char mode = *open_mode(call, OPEN);
    Connection *connection = connection_new(rt, CONNECTION_TEXT, "text", NULL);
    if (mode == 'r' || !mode) {
        fill_with_lines(rt, connection, call->args[OBJECT]);
    } else {
        if (!is_null(call->args[OBJECT]))
            bind_to_variable(call, connection, flag_argument(call, LOCAL) ? call->env : rt->global, mode == 'a');
        connection_open_to_write(rt, connection, OUTLET_MEMORY);
    }
    return connection_register(rt, connection);
}

static Value text_connection_value(Call *call) {
    Connection *connection = connection_of(call->rt, call->args[0]);
    if (connection->kind != CONNECTION_TEXT || !connection->writes)
        raise_error(call->rt, "'con' is not a textConnection open for writing");
    return attr_get(call->rt, connection->self, intern(call->rt, "lines"));
}

static Value terminal(Call *call) {
    return connection_value(call->rt, connection_numbered(call->rt, call->row->variant));
}

static Value open_connection(Call *call) {
    Connection *connection = connection_of(call->rt, call->args[0]);
    if (connection->reads || connection->writes)
        raise_warning(call->rt, "connection is already open");
    else
        open_as(call->rt, connection, open_mode(call, 1));
    return NIL;
}

static Value close_connection(Call *call) {
    Connection *connection = connection_of(call->rt, call->args[0]);
    if (connection->kind == CONNECTION_TERMINAL) raise_error(call->rt, "cannot close standard connections");
    if (is_sink(call->rt, connection)) raise_error(call->rt, "cannot close 'output' sink connection");
    connection_close(call->rt, connection);
    return NIL;
}

static Value open_connections(Call *call) {
    Value list = connection_list(call->rt), all = vector_new(call->rt, T_LIST, length_of(list) - STDERR_NUMBER - 1);
    for (int64_t i = 0; i < length_of(all); i++)
        list_set(call->rt, all, i,
                 connection_value(call->rt, as_external(list_at(list, i + STDERR_NUMBER + 1))->pointer));
    return all;
}

static Value flush_connection(Call *call) {
    connection_flush(call->rt, connection_of(call->rt, call->args[0]));
    return NIL;
}

static Value is_open(Call *call) {
    const Connection *connection = connection_of(call->rt, call->args[0]);
    char wanted = string_argument(call, 1)[0];
    return logical_value((connection->reads && wanted != 'w') || (connection->writes && wanted != 'r'));
}

// ---- Lines

static void set_line(Runtime *rt, Value lines, int64_t i, InputLine line, bool skip_nul, bool warn) {
    if (!memchr(line.text, '\0', line.length)) {
        string_set_span(rt, lines, i, line.text, line.length);
        return;
    }
    Text kept = text_new(rt);
    for (size_t k = 0; k < line.length && (skip_nul || line.text[k]); k++)
        if (line.text[k]) text_add_char(&kept, line.text[k]);
    string_set(rt, lines, i, kept.chars);
    if (warn && !skip_nul) raise_warning(rt, "line %lld appears to contain an embedded nul", (long long)i + 1);
}

static Value read_lines(Call *call) {
    enum { CON, N, OK, WARN, ENCODING, SKIP_NUL };
    Runtime *rt = call->rt;
    double limit = real_argument(call, N);
    bool warn = flag_argument(call, WARN), skip_nul = flag_argument(call, SKIP_NUL);
    Value con = is_missing(call->args[CON]) ? string_value(rt, "") : call->args[CON];
    Connection *connection = connection_to_read(rt, con, encoding_argument(call, ENCODING));
    Value lines = vector_new(rt, T_STRING, 0);
    InputLine line;
    for (int64_t i = 0; (limit < 0 || (double)i < limit) && connection_read_line(rt, connection, &line); i++) {
        vector_resize(rt, lines, i + 1);
        set_line(rt, lines, i, line, skip_nul, warn);
        if (warn && !line.ended) raise_warning(rt, "incomplete final line found on '%s'", connection->description);
    }
    if ((double)length_of(lines) < limit && !flag_argument(call, OK))
        raise_error(rt, "too few lines read in readLines");
    return lines;
}

static Value write_lines(Call *call) {
    Runtime *rt = call->rt;
    Value text = call->args[0];
    const char *sep = string_argument(call, 2);
    if (!is_string(text)) raise_error(rt, "can only write character objects");
    Connection *connection =
        connection_to_write(rt, is_missing(call->args[1]) ? string_value(rt, "") : call->args[1], false);
    for (int64_t i = 0; i < length_of(text); i++) {
        const char *line = string_at(text, i) ? string_at(text, i) : "NA";
        connection_write(rt, connection, line, strlen(line));
        connection_write(rt, connection, sep, strlen(sep));
    }
    connection_finish(rt, connection);
    return NIL;
}

#define LINES_EXAMPLE "path <- tempfile()\nwriteLines(c(\"one\", \"two\"), path)\n"

BUILTINS(connections) = {
    {"file", "description = \"\", open = \"\", blocking = TRUE, encoding = NULL", file, 0,
     "A connection to a file, which may be gzip where it is read, or to \"stdin\".",
     LINES_EXAMPLE "con <- file(path, \"r\")\nreadLines(con, 1)\nreadLines(con, 1)\nclose(con)", CONNECTION_FILE},
    {"gzfile", "description, open = \"\", encoding = NULL", file, 0, "A connection to a gzip file.",
     "path <- tempfile()\ncon <- gzfile(path, \"w\")\nwriteLines(\"packed\", con)\nclose(con)\nreadLines(path)",
     CONNECTION_GZIP},
    {"textConnection", "object, open = \"r\", local = FALSE", text_connection, 0,
     "A connection that reads a character vector, or writes lines to the variable that `object` names.",
     "con <- textConnection(c(\"a\", \"b\"))\nreadLines(con)\nclose(con)"},
    {"textConnectionValue", "con", text_connection_value, 0, "The whole lines written to a text connection so far.",
     "con <- textConnection(NULL, \"w\")\ncat(\"a\\nb\", file = con)\ntextConnectionValue(con)\nclose(con)"},
    {"stdin", "", terminal, 0, "The connection to standard input.", "class(stdin())", STDIN_NUMBER},
    {"stdout", "", terminal, 0, "The connection to the script's output.", "writeLines(\"out\", stdout())",
     STDOUT_NUMBER},
    {"stderr", "", terminal, 0, "The connection for messages.", "class(stderr())", STDERR_NUMBER},
    {"open", "con, open = \"r\", blocking = TRUE", open_connection, GENERIC | INVISIBLE,
     "Opens a connection to read (\"r\"), write (\"w\") or append (\"a\").",
     LINES_EXAMPLE "con <- file(path)\nopen(con)\nreadLines(con, 1)\nclose(con)"},
    {"close", "con, ...", close_connection, GENERIC | INVISIBLE,
     "Closes a connection, and reports any write that failed.",
     "path <- tempfile()\ncon <- file(path, \"w\")\nwriteLines(\"done\", con)\nclose(con)\nreadLines(path)"},
    {".openConnections", "", open_connections},
    {"flush", "con", flush_connection, GENERIC | INVISIBLE, "Writes out what a connection has held back.",
     "cat(\"working\\n\")\nflush(stdout())"},
    {"isOpen", "con, rw = \"\"", is_open, 0, "Whether a connection is open.", "isOpen(stdout(), \"w\")"},
    {"readLines", "con = stdin(), n = -1L, ok = TRUE, warn = TRUE, encoding = \"unknown\", skipNul = FALSE", read_lines,
     0, "Reads lines from a file or a connection.", LINES_EXAMPLE "readLines(path)"},
    {"writeLines", "text, con = stdout(), sep = \"\\n\", useBytes = FALSE", write_lines, INVISIBLE,
     "Writes each string as a line.", "writeLines(c(\"one\", \"two\"))"},
    {0},
};
