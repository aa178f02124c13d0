// Keeps the pages of spilled buffers within the memory budget, whoever reads or writes them. A thread, which sleeps
// while nothing is spilled, watches how much of the process is mapped from files, and unmaps those pages when they are
// too many. That changes no cell, and a page that is wanted again comes back from the system's cache or the disk.
#pragma once

#include "runtime/buffers/buffer.h"

typedef struct Pager Pager;

// A shared mapping of a file.
typedef struct Paged {
    void *data;
    size_t bytes;
    struct Paged *next, **link; // the pager's
} Paged;

// The pool's pager is started at first use. Where it cannot be, only the system takes the pages back.
void pager_watch(Pool *pool, Paged *paged);
// Accepts what is not watched.
void pager_forget(Pool *pool, Paged *paged);
// Accepts NULL.
void pager_close(Pager *pager);
