// Which stored DRMs lie in memory: spilling those that do not fit, and dropping those that can be computed again.
#pragma once

#include "backends/passes.h"
#include "optimizer/rewrite.h"

// Checkpoints that may be dropped. Their number bounds how deep a loop of them can make a lineage.
enum { DROPPABLE_LIMIT = 16 };

typedef struct Droppables {
    struct Droppable {
        Node *checkpoint, *lineage; // both counted
    } items[DROPPABLE_LIMIT];       // oldest first
    int count;
} Droppables;

// From now on, DRMs give way to an allocation that would exceed the budget.
void spilling_open(Runtime *rt);
void spilling_close(Runtime *rt);

// Whether a new DRM of this size belongs on disk, once what can be dropped for it has been.
bool must_spill(Runtime *rt, double bytes);
// An uninitialized packed block for a new DRM, in memory or spilled. The scope owns its buffer.
Block new_drm_block(Runtime *rt, int64_t rows, int64_t cols, CellType cell, bool on_disk);
// Copies a block in memory to one that may be spilled. From any thread.
bool block_put(Block to, Block from, Status *status);
// Puts a spilled block, with one count, in the slot of each of the pass's DRMs that does not fit.
bool spill_outputs(Runtime *rt, NodeList nodes, const Plan *plan, const Pass *pass, Block *slots, Status *status);

// Drops checkpoints to make room for these nodes, and keeps the rest until the scope closes.
void make_room_for(Runtime *rt, Node *const *nodes, int count);
// Keeps a stored block's cells until the scope closes, though its checkpoint may be dropped.
void hold_if_droppable(Runtime *rt, Block block);

typedef enum Hint { HINT_MEMORY_AND_DISK, HINT_MEMORY_ONLY, HINT_DISK_ONLY, HINT_NONE } Hint;

// A node for the DRM x that nothing is optimized across, and that is kept as the hint says.
Node *checkpoint_node(Runtime *rt, Value x, Hint hint);
// Where the node is a checkpoint that has its lineage, frees its cells.
void drop_checkpoint(Runtime *rt, Node *node);
