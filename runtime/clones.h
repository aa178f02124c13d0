// Marks a function whose loops are compiled for each instruction set, and chosen when the program loads.
#pragma once

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_INSTRUCTION_SET __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_INSTRUCTION_SET
#endif
