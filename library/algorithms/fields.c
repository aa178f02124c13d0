// The reader behind readInteractions(): it keeps some fields of each line as numbers, and each distinct id once.
#include <string.h>
#include <unistr.h>

#include "library/algorithms/words.h"
#include "library/files/access.h"

enum { FIELD_LIMIT = 3 };

typedef struct Column {
    int32_t field; // from 1
    Dictionary ids;
    Ints numbers;
} Column;

typedef struct FieldReader {
    Runtime *rt;
    const char *path, *separators;
    Bytes *copy; // of the line, to cut up
    long long line;
    int count;
    int32_t last_field;
    Column columns[FIELD_LIMIT];
} FieldReader;

static void keep_field(FieldReader *reader, int32_t field, const char *id) {
    for (Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->field != field) continue;
        ints_push(reader->rt, &column->numbers,
                  dictionary_number(reader->rt, &column->ids, id, word_hash(id, strlen(id)), true));
    }
}

// Cuts off the next field, or returns NULL. A field in double quotes may hold separators, and quotes that are doubled.
static const char *next_id(const FieldReader *reader, char **rest) {
    char *id = *rest + strspn(*rest, reader->separators), *end = id + 1;
    if (*id != '"') return strtok_r(id, reader->separators, rest);
    char *out = id;
    for (; *end && (*end != '"' || end[1] == '"'); end += 1 + (*end == '"')) *out++ = *end;
    if (!*end || !strchr(reader->separators, end[1]))
        raise_error(reader->rt, "line %lld of '%s' has a quote that is not closed where its field ends", reader->line,
                    reader->path);
    *out = '\0';
    *rest = end + 1;
    return id;
}

// A run of separators counts as one, and a line with no field is skipped.
static void read_line(void *context, const char *text, size_t length) {
    FieldReader *reader = context;
    reader->line++;
    if (u8_check((const uint8_t *)text, length))
        raise_error(reader->rt, "line %lld of '%s' is not UTF-8", reader->line, reader->path);
    Status status = {0};
    reader->copy->length = 0;
    require_success(reader->rt,
                    bytes_add(reader->copy, text, length, &status) && bytes_add(reader->copy, "", 1, &status), &status);
    char *rest = reader->copy->data;
    for (int32_t field = 1; field <= reader->last_field; field++) {
        const char *id = next_id(reader, &rest);
        if (!id && field == 1) return;
        if (!id)
            raise_error(reader->rt, "line %lld of '%s' has no field %d: see 'sep'", reader->line, reader->path,
                        reader->last_field);
        keep_field(reader, field, id);
    }
}

// For each of the fields, a list of its distinct `ids` and of each line's place among them, as `numbers`.
static Value read_fields(Call *call) {
    Runtime *rt = call->rt;
    FieldReader reader = {rt, string_argument(call, 0), string_argument(call, 1), scoped_bytes(rt)};
    if (length_of(call->args[2]) > FIELD_LIMIT) raise_invalid_argument(call, 2);
    for (; reader.count < length_of(call->args[2]); reader.count++) {
        int32_t field = integers(rt, call->args[2])[reader.count];
        if (field < 1) raise_error(rt, "fields are numbered from 1");
        reader.last_field = larger(reader.last_field, field);
        reader.columns[reader.count] =
            (Column){field, dictionary_new(rt, vector_new(rt, T_STRING, 0)), ints_new(rt, 0)};
    }
    read_each_line(rt, reader.path, read_line, &reader);
    Value result = vector_new(rt, T_LIST, reader.count);
    for (int k = 0; k < reader.count; k++) {
        const Column *column = &reader.columns[k];
        vector_resize(rt, column->numbers.store, column->numbers.count);
        list_set(rt, result, k, LIST_OF(rt, {"ids", column->ids.words}, {"numbers", column->numbers.store}));
    }
    return result;
}

BUILTINS(id_fields) = {
    {".readFields", "path, sep, fields", read_fields},
    {0},
};
