// The tiny cases of arithmetic. Each takes the variant of its builtin's handler.
#pragma once

#include "frontend/tiny.h"

TinyCase tiny_operator, tiny_math, tiny_logarithm, tiny_round, tiny_summary, tiny_mean, tiny_product, tiny_transpose;
