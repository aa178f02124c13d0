// Numbers as bytes on a connection, in either order.
#pragma once

#include "library/files/connection.h"

typedef struct Layout {
    int size; // of a number, or of each half of a complex one
    bool is_big_endian, is_signed;
} Layout;

// Gives how many whole words there were.
int64_t read_words(Runtime *rt, Connection *connection, void *into, int64_t count, int size, bool is_big_endian);
void write_words(Runtime *rt, Connection *connection, const void *words, int64_t count, int size, bool is_big_endian);

// A vector of logicals, integers, doubles or complex numbers, shorter where the input ends.
Value read_numbers(Runtime *rt, Connection *connection, Type type, int64_t count, Layout layout);
void write_numbers(Runtime *rt, Connection *connection, Value numbers, int size, bool is_big_endian);
