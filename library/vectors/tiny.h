// The tiny cases of making vectors and taking them apart. Each takes the variant of its builtin's handler.
#pragma once

#include "frontend/tiny.h"

TinyCase tiny_extract, tiny_assign, tiny_element, tiny_combine, tiny_colon, tiny_convert, tiny_as_vector, tiny_drop,
    tiny_extent, tiny_length;
// The numbers in `...` as one vector, with no names.
TinyCase tiny_joined;
