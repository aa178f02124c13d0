// Chooses the table of kernels that this CPU runs.
#include <stdlib.h>
#include <string.h>

#include "backends/kernels/variants.h"

const Kernels *kernels_named(const char *name) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    bool avx512 =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    if (avx512 && strcmp(name, "avx512") == 0) return &kernels_avx512;
    if (avx2 && strcmp(name, "avx2") == 0) return &kernels_avx2;
#endif
    return strcmp(name, "portable") == 0 ? &kernels_portable : NULL;
}

const Kernels *kernels_select(void) {
    const char *wanted = getenv("SAMSARA_KERNELS");
    const Kernels *kernels = wanted ? kernels_named(wanted) : NULL;
    if (!kernels) kernels = kernels_named("avx512");
    if (!kernels) kernels = kernels_named("avx2");
    return kernels ? kernels : &kernels_portable;
}
