/* dump.h: one saved ring, decoded, whichever way it left the device. ram_trace(5) is the format. */
#ifndef MT_RING_DUMP_H
#define MT_RING_DUMP_H

#include <stdint.h>

#include "base/str.h"
#include "base/vec.h"
#include "ring/records.h"

enum { MT_RING_VERSION = 1, MT_RING_SLOT_BYTES = 8, MT_RING_BUILD_ID_BYTES = 20 };

enum mt_ring_flag {
    MT_RING_RELATIVE = 0x01,
    MT_RING_SCHEDULED = 0x02,
    MT_RING_POLLED = 0x04,
    MT_RING_RUNNING = 0x08,
    MT_RING_FROZEN = 0x10,
    MT_RING_STOP_WHEN_FULL = 0x20,
};

struct mt_ring_name {
    uint32_t id;
    bool is_isr;
    bool changed; /* during the recording */
    char text[48];
};

/* A run of blocks that did not arrive. */
struct mt_ring_hole {
    uint32_t first;
    uint32_t count;
    bool open_ended; /* the save's last block is among them, so their number is a lower bound */
    int64_t events;
};

struct mt_ring_dump {
    int64_t number;  /* in its input, from 1 */
    uint64_t offset; /* in its input: of the end of its first block or line */
    uint32_t id;
    uint32_t frequency;
    unsigned bits; /* of the timestamp; 0 if unknown */
    unsigned flags;
    unsigned core;

    bool has_anchor;
    uint64_t anchor; /* where the entry hook was at run time */
    char build_id[MT_RING_BUILD_ID_BYTES];
    size_t build_id_size;
    uint32_t build_tag; /* a RAM dump has only this CRC32 of the build ID; 0 if none */
    MT_VEC(struct mt_ring_name) names;

    struct mt_ring_records records;
    int64_t events;
    int64_t slots;
    int64_t overwritten;
    int64_t dropped;
    int64_t unknown;
    int64_t unknown_blocks;
    int64_t torn;

    MT_VEC(struct mt_ring_hole) holes;
    bool stream_crc_differs;
    int64_t repeated_lines;
    int64_t repaired_lines;
};

static inline bool mt_ring_is_continuation(uint32_t word)
{
    return word >> 24 == 0xF0;
}

static inline bool mt_ring_is_function(uint32_t word)
{
    return word < 0xF0000000U;
}

/* The slots of one event. For the first, `values` is unused. */
struct mt_ring_slots {
    uint64_t ticks;
    size_t count; /* may be more than are kept */
    uint32_t words[3];
    uint32_t values[3];
};

static inline void mt_ring_slots_add(struct mt_ring_slots *slots, uint32_t word, uint32_t value)
{
    if (slots->count < MT_COUNT(slots->words)) {
        slots->words[slots->count] = word;
        slots->values[slots->count] = value;
    }
    slots->count++;
}

/* Adds the event, or counts it as unknown or torn, and empties `slots`. Empty slots are no event.
 */
struct mt_error *mt_ring_dump_add(struct mt_ring_dump *dump, struct mt_ring_slots *slots);

/* The same for slots that start with a function's entry or exit. */
static inline struct mt_error *mt_ring_dump_add_call(struct mt_ring_dump *dump,
                                                     struct mt_ring_slots *slots)
{
    dump->events++;
    dump->slots += (int64_t)slots->count;
    slots->count = 0;
    return mt_ring_records_add_call(&dump->records, slots->words[0], slots->ticks);
}

/* `kind` is the byte stored with the name. Replaces an earlier name of the same owner. */
struct mt_error *mt_ring_dump_name(struct mt_ring_dump *dump, unsigned kind, uint32_t id,
                                   struct mt_str text);

/* False if the time is too late for 64 bits of nanoseconds, with room to lay dumps end to end. */
static inline bool mt_ring_ticks_fit(const struct mt_ring_dump *dump, uint64_t ticks)
{
    return ticks >> 32 < dump->frequency && ticks >> 63 == 0;
}

static inline bool mt_ring_dump_is_whole(const struct mt_ring_dump *dump)
{
    return !dump->holes.count && !dump->stream_crc_differs;
}

struct mt_error *mt_ring_version_error(const char *input_name, unsigned version);

/* Leaves a zeroed dump. */
void mt_ring_dump_deinit(struct mt_ring_dump *dump);

#endif
