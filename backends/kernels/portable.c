// The kernels for any CPU: vectors of two, with the C library for the transcendental functions.
#define LANES 2
#include "backends/kernels/generic/lanewise.h"

#define KERNELS_TABLE kernels_portable
#define KERNELS_NAME "portable"
#include "backends/kernels/generic/table.h"
