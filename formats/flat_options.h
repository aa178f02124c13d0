// Read options as bytes that another process can use.
#pragma once

#include "formats/matrix_file.h"

// Adds a whole number of words, to bytes that hold one.
bool options_flatten(const ReadOptions *options, Bytes *into, Status *status);
// Turns such bytes back into options, in place.
const ReadOptions *options_from_flat(char *flat);
