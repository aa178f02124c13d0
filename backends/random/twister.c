// The generator's recurrence, its seeding, and uniform whole numbers.
#include "backends/random/twister.h"

#include <math.h>

#include "runtime/basics.h"
#include "runtime/clones.h"

enum { LAG = 397, SEED_WARM_UP = 51 };

// The words are the steps of a linear congruential generator, and STRIDE of its steps are one step of another.
FOR_EACH_INSTRUCTION_SET static void seed_words(uint32_t *words, uint32_t seed) {
    enum { STRIDE = 32, MULTIPLIER = 69069 };
    uint32_t multiplier = 1, increment = 0;
    for (int i = 0; i < SEED_WARM_UP; i++) seed = MULTIPLIER * seed + 1;
    for (int i = 0; i < STRIDE; i++) {
        words[i] = seed = MULTIPLIER * seed + 1;
        multiplier *= MULTIPLIER;
        increment = MULTIPLIER * increment + 1;
    }
#pragma omp simd safelen(STRIDE)
    for (int i = STRIDE; i < TWISTER_WORDS; i++) words[i] = multiplier * words[i - STRIDE] + increment;
}

void twister_seed(Twister *twister, uint32_t seed) {
    seed_words(twister->words, seed);
    twister->position = TWISTER_WORDS;
}

static inline uint32_t twist(uint32_t word, uint32_t next, uint32_t lagged) {
    uint32_t joined = (word & UINT32_C(0x80000000)) | (next & UINT32_C(0x7FFFFFFF));
    return lagged ^ (joined >> 1) ^ (-(next & 1) & UINT32_C(0x9908B0DF));
}

static inline uint32_t temper(uint32_t word) {
    word ^= word >> 11;
    word ^= (word << 7) & UINT32_C(0x9D2C5680);
    word ^= (word << 15) & UINT32_C(0xEFC60000);
    return word ^ (word >> 18);
}

// A new word depends only on new words at least 227 places back, so both loops run a vector at a time.
FOR_EACH_INSTRUCTION_SET static void regenerate(Twister *twister) {
    enum { FIRST = TWISTER_WORDS - LAG, LAST = TWISTER_WORDS - 1 };
    uint32_t *words = twister->words;
#pragma omp simd safelen(64)
    for (int i = 0; i < FIRST; i++) words[i] = twist(words[i], words[i + 1], words[i + LAG]);
#pragma omp simd safelen(64)
    for (int i = FIRST; i < LAST; i++) words[i] = twist(words[i], words[i + 1], words[i - FIRST]);
    words[LAST] = twist(words[LAST], words[0], words[LAG - 1]);
    twister->position = 0;
}

FOR_EACH_INSTRUCTION_SET static void temper_words(uint32_t *out, const uint32_t *words, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) out[i] = temper(words[i]);
}

void twister_peek(const Twister *twister, uint32_t *out) { temper_words(out, twister->words, TWISTER_WORDS); }

uint32_t twister_word(Twister *twister) {
    if (twister->position >= TWISTER_WORDS) regenerate(twister);
    return temper(twister->words[twister->position++]);
}

void twister_words(Twister *twister, uint32_t *out, int64_t count) {
    while (count > 0) {
        if (twister->position >= TWISTER_WORDS) regenerate(twister);
        uint32_t left = TWISTER_WORDS - twister->position;
        uint32_t taken = count < left ? (uint32_t)count : left;
        temper_words(out, twister->words + twister->position, taken);
        twister->position += taken;
        out += taken;
        count -= taken;
    }
}

static int bits_below(double bound) {
    if (bound <= 1) return 0;
    if (bound > 0x1p32) return (int)ceil(log2(bound));
    uint64_t largest = (uint64_t)bound - ((double)(uint64_t)bound == bound);
    return 64 - __builtin_clzll(largest);
}

// Like R, this takes the upper 16 bits of each word, and one word more than needed where `bits` is a multiple of 16.
int64_t twister_index(Twister *twister, double bound) {
    if (bound <= 0) return 0;
    int bits = bits_below(bound);
    for (;;) {
        uint64_t pool = 0;
        for (int have = 0; have <= bits; have += 16) pool = pool << 16 | twister_word(twister) >> 16;
        int64_t index = (int64_t)(pool & ((UINT64_C(1) << bits) - 1));
        if ((double)index < bound) return index;
    }
}

// Turns the words of each attempt into its index.
FOR_EACH_INSTRUCTION_SET static void propose_indices(int32_t *out, const uint32_t *words, int bits, int64_t attempts) {
    uint32_t mask = (UINT32_C(1) << bits) - 1;
    if (bits < 16) {
#pragma omp simd
        for (int64_t k = 0; k < attempts; k++) out[k] = (int32_t)(words[k] >> 16 & mask);
    } else {
#pragma omp simd
        for (int64_t k = 0; k < attempts; k++)
            out[k] = (int32_t)(((words[2 * k] & 0xFFFF0000) | words[2 * k + 1] >> 16) & mask);
    }
}

// Keeps those below the bound, in place, and returns how many.
ALWAYS_INLINE int32_t accept_indices(int32_t *indices, int64_t attempts, int32_t bound, bool shrinks) {
    int32_t accepted = 0;
    for (int64_t k = 0; k < attempts; k++) {
        int32_t index = indices[accepted] = indices[k];
        accepted += index < bound - (shrinks ? accepted : 0);
    }
    return accepted;
}

// A batch has no more attempts than indices are wanted, so it takes no word too many, and they all need as many bits.
void twister_indices(Twister *twister, int32_t bound, bool shrinks, int32_t *out, int64_t count) {
    enum { BATCH = 512 };
    uint32_t words[2 * BATCH];
    for (const int32_t *end = out + count; out < end;) {
        int bits = bits_below(bound);
        int64_t attempts = smaller(end - out, BATCH), alike = bound - ((INT64_C(1) << bits) >> 1);
        if (shrinks && attempts > alike) attempts = alike;
        twister_words(twister, words, bits < 16 ? attempts : 2 * attempts);
        propose_indices(out, words, bits, attempts);
        int32_t accepted =
            shrinks ? accept_indices(out, attempts, bound, true) : accept_indices(out, attempts, bound, false);
        out += accepted;
        if (shrinks) bound -= accepted;
    }
}
