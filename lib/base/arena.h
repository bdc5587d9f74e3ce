/* arena.h: many allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef MT_BASE_ARENA_H
#define MT_BASE_ARENA_H

#include "base/str.h"

struct mt_arena {
    struct mt_arena_chunk *chunks;
    char *next;
    size_t room;
};

/* Zeroed memory aligned to 8 bytes, or NULL. */
void *mt_arena_alloc(struct mt_arena *arena, size_t size);

/* A copy with a terminator, or NULL. */
char *mt_arena_copy(struct mt_arena *arena, struct mt_str text);

void mt_arena_deinit(struct mt_arena *arena);

#endif
