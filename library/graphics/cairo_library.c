// Finding Cairo's functions. The library stays loaded, since it keeps caches for the whole process.
#include "library/graphics/cairo_library.h"

#include <dlfcn.h>
#include <stddef.h>

bool cairo_load(Cairo *cairo, Status *status) {
    void *library = dlopen("libcairo.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!library) return status_fail(status, "plots need Cairo (the package libcairo2): %s", dlerror());
    bool complete = true;
#define X(name) complete &= (cairo->name = (__typeof__(cairo->name))dlsym(library, "cairo_" #name)) != NULL;
    CAIRO_FUNCTIONS(X)
#undef X
    return complete || status_fail(status, "this build of Cairo cannot write PNG and PDF");
}

#ifdef __SANITIZE_ADDRESS__
// Fontconfig links its configuration by offsets, which a leak check cannot follow.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) { return "leak:libfontconfig"; }
__attribute__((visibility("default"))) const char *__lsan_default_options(void) { return "print_suppressions=0"; }
#endif
