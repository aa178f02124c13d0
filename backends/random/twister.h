// The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998), and the draws that R makes from its words.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TWISTER_WORDS = 624 };

// Laid out as R's .Random.seed after its first cell.
typedef struct Twister {
    uint32_t position; // the next word to hand out; at TWISTER_WORDS or beyond, none is left
    uint32_t words[TWISTER_WORDS];
} Twister;

void twister_seed(Twister *twister, uint32_t seed);
uint32_t twister_word(Twister *twister);
void twister_words(Twister *twister, uint32_t *out, int64_t count);
// All TWISTER_WORDS that it has in hand, used or not, with no change to it.
void twister_peek(const Twister *twister, uint32_t *out);

// In (0, 1): a word of 0 stands for half a step.
static inline double uniform_of_word(uint32_t word) {
    double steps = (double)(int32_t)(word ^ UINT32_C(0x80000000)) + 0x1p31; // every vector unit converts signed words
    double uniform = steps * 0x1p-32, least = 0.5 * 2.328306437080797e-10;
    return uniform > least ? uniform : least;
}

static inline double twister_uniform(Twister *twister) { return uniform_of_word(twister_word(twister)); }

// A whole number in [0, bound), by rejection, so that each is equally likely.
int64_t twister_index(Twister *twister, double bound);
// As many of those. With `shrinks`, the bound falls by one after each, and must stay positive.
void twister_indices(Twister *twister, int32_t bound, bool shrinks, int32_t *out, int64_t count);
