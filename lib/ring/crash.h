/* crash.h: the crash record that the firmware keeps in RAM and sends with a dump. ram_trace(5)
 * specifies both forms. postmortem/crash_record.h interprets it. */
#ifndef MT_RING_CRASH_H
#define MT_RING_CRASH_H

#include "ring/memory.h"

enum { MT_CRASH_VERSION = 1, MT_CRASH_MEMORY_LIMIT = 64 * 1024 * 1024 };

/* The words of the header. */
enum mt_crash_word {
    MT_CRASH_FORMAT,
    MT_CRASH_LENGTH,
    MT_CRASH_PROCESSOR,
    MT_CRASH_ENTRY,
    MT_CRASH_FLAGS,
    MT_CRASH_CORE,
    MT_CRASH_ANCHOR,
    MT_CRASH_MARKER_AT,
    MT_CRASH_ID_SIZE,
    MT_CRASH_ID,
    MT_CRASH_REGISTERS = MT_CRASH_ID + 5,
    MT_CRASH_MOST_WORDS = 128
};

/* Consecutive words of the device's memory. */
struct mt_crash_piece {
    uint32_t address;
    uint32_t count;
    bool repeats; /* all of them equal the first */
    size_t first; /* in `words` */
};

/* A zeroed struct is an absent record. */
struct mt_ring_crash {
    int64_t number; /* its position among the records of its input, from 1 */
    uint32_t id;    /* of the dump that it came with */
    uint32_t header[MT_CRASH_MOST_WORDS];
    bool arrived[MT_CRASH_MOST_WORDS];
    MT_VEC(struct mt_crash_piece) pieces;
    MT_VEC(uint32_t) words;
    uint32_t sent_words; /* how much memory the firmware says that it sent */
    bool overwritten;    /* the memory did not pass its checksum on the device */
    bool discarded;      /* in RAM: the firmware has emptied the ring since */
};

struct mt_ring_block;

/* Adds a block of either crash type. One of another dump begins a new record. */
struct mt_error *mt_ring_crash_add(struct mt_ring_crash *crash, const struct mt_ring_block *block);

/* Gives the last record of a serial log or a binary save. It is in block_reader.c. */
struct mt_error *mt_ring_crash_read(struct mt_context *context, struct mt_input *input,
                                    struct mt_ring_crash *crash);

/* Gives the first record in a dump of RAM whose header is intact. */
struct mt_error *mt_ring_crash_find(const struct mt_memory *memory, struct mt_ring_crash *crash);

/* Returns whether some RAM holds a record that the firmware has not discarded. */
bool mt_ring_crash_is_in(struct mt_str bytes);

/* Joins the pieces into a zeroed `memory`. `name` is that of the input. */
struct mt_error *mt_ring_crash_memory(struct mt_ring_crash *crash, const char *name,
                                      struct mt_memory *memory);

void mt_ring_crash_deinit(struct mt_ring_crash *crash);

#endif
