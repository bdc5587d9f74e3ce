/* memory.h: a device's memory as a debugger saved it: raw bytes or Intel HEX. */
#ifndef MT_RING_MEMORY_H
#define MT_RING_MEMORY_H

#include "base/buf.h"
#include "io/input.h"

enum { MT_MEMORY_LIMIT = 1024 * 1024 * 1024 };

struct mt_memory_piece {
    uint64_t address; /* raw bytes count from 0 */
    struct mt_str bytes;
};

/* Starts zeroed. */
struct mt_memory {
    MT_VEC(struct mt_memory_piece) pieces; /* as long as the file has them without a break */
    struct mt_buf storage;
};

bool mt_memory_is_hex(struct mt_str head);

/* Reads the whole input, which must then stay open and unread while the memory is used. */
struct mt_error *mt_memory_read(struct mt_input *input, struct mt_memory *memory);

/* From an address to the end of its piece; empty if the dump does not have the address. */
struct mt_str mt_memory_at(const struct mt_memory *memory, uint64_t address);

void mt_memory_deinit(struct mt_memory *memory);

#endif
