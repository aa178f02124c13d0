// Numbers as bytes on a connection: the work of readBin() and writeBin().
#include "library/files/binary.h"

#include "library/vectors/types.h"

enum { BATCH = 4096 };

typedef union Batch {
    int8_t bytes[BATCH];
    int16_t shorts[BATCH];
    int32_t ints[BATCH];
    int64_t longs[BATCH];
    float floats[BATCH];
} Batch;

static void set_order(void *words, int64_t count, int size, bool is_big_endian) {
    if (is_big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)) return;
    for (char *word = words; size > 1 && count > 0; count--, word += size) {
        uint64_t bits = 0;
        memcpy(&bits, word, size == 8 ? 8 : size == 4 ? 4 : 2);
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        memcpy(word, &bits, size == 8 ? 8 : size == 4 ? 4 : 2);
    }
}

int64_t read_words(Runtime *rt, Connection *connection, void *into, int64_t count, int size, bool is_big_endian) {
    count = connection_read(rt, connection, into, count * size) / size;
    set_order(into, count, size, is_big_endian);
    return count;
}

void write_words(Runtime *rt, Connection *connection, const void *words, int64_t count, int size, bool is_big_endian) {
    Batch batch;
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t part = smaller(BATCH, count - done);
        memcpy(&batch, (const char *)words + done * size, (size_t)(part * size));
        set_order(&batch, part, size, is_big_endian);
        connection_write(rt, connection, (const char *)&batch, (size_t)(part * size));
    }
}

static int32_t integer_in(const Batch *batch, int64_t i, Layout layout) {
    if (layout.size == 1) return layout.is_signed ? (int32_t)batch->bytes[i] : (uint8_t)batch->bytes[i];
    if (layout.size == 2) return layout.is_signed ? batch->shorts[i] : (uint16_t)batch->shorts[i];
    return layout.size == 4 ? batch->ints[i] : (int32_t)batch->longs[i];
}

// For words of another size than the cells of v.
static int64_t read_converted(Runtime *rt, Connection *connection, Value v, Layout layout) {
    Batch batch;
    int64_t done = 0;
    for (int64_t part = BATCH; part == BATCH; done += part) {
        part =
            read_words(rt, connection, &batch, smaller(BATCH, length_of(v) - done), layout.size, layout.is_big_endian);
        for (int64_t i = 0; type_of(v) == T_REAL && i < part; i++) reals_mut(rt, v)[done + i] = batch.floats[i];
        for (int64_t i = 0; type_of(v) < T_REAL && i < part; i++)
            ints_mut(rt, v)[done + i] = integer_in(&batch, i, layout);
    }
    return done;
}

static int natural_size(Type type) { return type < T_REAL ? sizeof(int32_t) : sizeof(double); }

static int words_per_cell(Type type) { return type == T_COMPLEX ? 2 : 1; }

Value read_numbers(Runtime *rt, Connection *connection, Type type, int64_t count, Layout layout) {
    int words = words_per_cell(type);
    Value v = vector_new(rt, type, smaller(count, connection_bytes_left(rt, connection) / layout.size / words));
    count = layout.size != natural_size(type)
                ? read_converted(rt, connection, v, layout)
                : read_words(rt, connection, cells_mut(rt, v), length_of(v) * words, layout.size, layout.is_big_endian);
    vector_resize(rt, v, count / words);
    int32_t *flags = type == T_LOGICAL ? ints_mut(rt, v) : NULL;
    for (int64_t i = 0; flags && i < count; i++) flags[i] = flags[i] == NA_INT ? NA_INT : flags[i] != 0;
    return v;
}

static void put_integer(Batch *batch, int64_t i, int size, int32_t number) {
    if (size == 1) batch->bytes[i] = (int8_t)number;
    if (size == 2) batch->shorts[i] = (int16_t)number;
    if (size == 8) batch->longs[i] = number;
}

void write_numbers(Runtime *rt, Connection *connection, Value numbers, int size, bool is_big_endian) {
    Type type = type_of(numbers);
    const void *cells = vector_cells(rt, numbers);
    int64_t count = length_of(numbers) * words_per_cell(type);
    for (int64_t done = 0; done < count; done += BATCH) {
        Batch batch;
        int64_t part = smaller(BATCH, count - done);
        const void *words = size == natural_size(type) ? (const char *)cells + done * size : (const void *)&batch;
        for (int64_t i = 0; words == &batch && i < part; i++) {
            if (type == T_REAL) batch.floats[i] = (float)((const double *)cells)[done + i];
            if (type < T_REAL) put_integer(&batch, i, size, ((const int32_t *)cells)[done + i]);
        }
        write_words(rt, connection, words, part, size, is_big_endian);
        check_interrupt(rt);
    }
}

static int size_argument(const Call *call, int index, Type type) {
    if (type < T_LOGICAL || type > T_COMPLEX)
        raise_error(call->rt, "can only read and write numbers, strings and bytes");
    int32_t size = as_integer(call->rt, call->args[index]);
    if (size == NA_INT) return natural_size(type);
    if (type == T_COMPLEX) raise_error(call->rt, "size changing is not supported for complex vectors");
    if (size != 4 && size != 8 && (type == T_REAL || (size != 1 && size != 2)))
        raise_error(call->rt, "size %d is unknown on this machine", size);
    return size;
}

static Value read_binary(Call *call) {
    enum { CON, TYPE, N, SIZE, SIGNED, BIG };
    Runtime *rt = call->rt;
    Type type = vector_type_named(rt, string_argument(call, TYPE));
    Layout layout = {size_argument(call, SIZE, type), flag_argument(call, BIG), flag_argument(call, SIGNED)};
    Connection *connection = connection_to_read(rt, call->args[CON], NULL);
    if (connection->implicit) connection->position = 0; // a byte-order mark is data here
    return read_numbers(rt, connection, type, count_argument(call, N), layout);
}

static Value write_binary(Call *call) {
    enum { OBJECT, CON, SIZE, BIG };
    Runtime *rt = call->rt;
    int size = size_argument(call, SIZE, type_of(call->args[OBJECT]));
    bool is_big_endian = flag_argument(call, BIG);
    Connection *connection = connection_to_write(rt, call->args[CON], false);
    write_numbers(rt, connection, call->args[OBJECT], size, is_big_endian);
    connection_finish(rt, connection);
    return NIL;
}

static Value bytes_of_text(Call *call) {
    const unsigned char *text = (const unsigned char *)string_argument(call, 0);
    Value bytes = vector_new(call->rt, T_INTEGER, (int64_t)strlen((const char *)text));
    for (int64_t i = 0; text[i]; i++) ints_mut(call->rt, bytes)[i] = text[i];
    return bytes;
}

static Value text_of_bytes(Call *call) {
    const int32_t *bytes = integers(call->rt, call->args[0]);
    Text text = text_new(call->rt);
    for (int64_t i = 0; i < length_of(call->args[0]); i++) {
        if ((uint8_t)bytes[i] == 0) raise_error(call->rt, "embedded nul in string");
        text_add_char(&text, (char)bytes[i]);
    }
    return text_value(&text);
}

BUILTINS(binary) = {
    {".readNumbers", "con, type, n, size, signed, big", read_binary},
    {".writeNumbers", "object, con, size, big", write_binary, INVISIBLE},
    {".bytesOfText", "x", bytes_of_text},
    {".textOfBytes", "x", text_of_bytes},
    {0},
};
