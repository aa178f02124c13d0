// Lists that grow in the current scope, so that an error while optimizing or planning leaks nothing.
#pragma once

#include <string.h>

#include "optimizer/node.h"
#include "runtime/scope.h"

#define LIST(Item)                                                                                                     \
    struct {                                                                                                           \
        Item *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        int count, capacity;                                                                                           \
    }

static inline void *list_grown(Runtime *rt, const void *items, int *capacity, size_t size) {
    int old = *capacity;
    *capacity = old ? 4 * old : 16;
    void *grown = scratch(rt, *capacity, size);
    return old ? memcpy(grown, items, (size_t)old * size) : grown;
}

// Earlier pointers into the list may be stale afterwards.
#define LIST_ADD(rt, list, ...)                                                                                        \
    do {                                                                                                               \
        __typeof__(*(list).items) added = __VA_ARGS__;                                                                 \
        if ((list).count == (list).capacity)                                                                           \
            (list).items = (__typeof__((list).items))list_grown(rt, (const void *)(list).items, &(list).capacity,      \
                                                                sizeof(__typeof__(added)));                            \
        (list).items[(list).count++] = added;                                                                          \
    } while (0)

typedef LIST(Node *) NodeList;

// The nodes that the roots reach, resolved, each after its inputs. Each one's `index` is its place in the list, until
// the next walk.
NodeList nodes_in_order(Graph *graph, Node *const *roots, int root_count);
