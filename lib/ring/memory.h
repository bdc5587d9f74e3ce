/* memory.h: reads a debugger's dump of a device's memory, as raw bytes, Intel HEX or an ELF
 * core file. */
#ifndef MT_RING_MEMORY_H
#define MT_RING_MEMORY_H

#include "base/buf.h"
#include "io/input.h"

enum { MT_MEMORY_LIMIT = 1024 * 1024 * 1024 };

struct mt_memory_region {
    uint64_t address; /* 0 for a file of raw bytes */
    struct mt_str bytes;
};

/* The caller zeroes this before mt_memory_read(). */
struct mt_memory {
    MT_VEC(struct mt_memory_region) regions; /* each is a run of consecutive addresses */
    struct mt_buf storage;
    bool cut_off;         /* a core file ends before one of its segments does */
    bool has_false_stack; /* a core file's segment from address 0 was left out */
};

/* Returns whether one of the first few lines of `head` is a valid Intel HEX record. */
bool mt_memory_is_hex(struct mt_str head);

/* Returns whether `head` is the start of an ELF core file. */
bool mt_memory_is_core(struct mt_str head);

/* Reads the whole input, which must then stay open and unread while the memory is used. */
struct mt_error *mt_memory_read(struct mt_input *input, struct mt_memory *memory);

/* Does the same for a file that is in memory, and must stay there. `name` is for messages. */
struct mt_error *mt_memory_parse(const char *name, struct mt_str file, struct mt_memory *memory);

/* Builds a memory from copies of pieces. After the last piece, call mt_memory_finish(). */
struct mt_error *mt_memory_add(struct mt_memory *memory, uint64_t address, struct mt_str bytes);
struct mt_error *mt_memory_add_word(struct mt_memory *memory, uint64_t address, uint32_t word);
void mt_memory_finish(struct mt_memory *memory);

/* Returns the bytes from an address to the end of its region, or none if the dump lacks it. */
struct mt_str mt_memory_at(const struct mt_memory *memory, uint64_t address);

void mt_memory_deinit(struct mt_memory *memory);

#endif
