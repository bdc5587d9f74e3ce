/* dump.h: the decoded contents of a ring, however it left the device. See ram_trace(5). */
#ifndef MT_RING_DUMP_H
#define MT_RING_DUMP_H

#include <stdint.h>

#include "base/map.h"
#include "base/str.h"
#include "base/vec.h"
#include "ring/kernel_table.h"
#include "ring/link_use.h"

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
    bool changed; /* the name was changed during the recording */
    char text[48];
};

/* Describes consecutive blocks that are missing or damaged. */
struct mt_ring_hole {
    uint32_t first;
    uint32_t count;
    bool open_ended;    /* the dump's end block is among them, so `count` is a lower bound */
    int64_t events;     /* the number that were lost with them */
    int64_t events_end; /* the index in the dump of the event that follows those */
};

/* Says how a dump relates to the one before it. */
enum mt_ring_link {
    MT_RING_UNRELATED,   /* it is the first, is of another firmware or core, or follows a crash */
    MT_RING_AFTER_LOSS,  /* events between the two are known to be lost */
    MT_RING_AFTER_RESET, /* the ring was reset, and only the pause for that is missing */
    MT_RING_CONTINUES,   /* the ring was not reset, and only a pause is missing */
    MT_RING_SEAMLESS,    /* it is the next piece of a stream, and nothing lies between the two */
};

/* What the decoder remembers from one kernel event to the next. */
struct mt_ring_pending {
    char details[8 * 12];          /* the words of consecutive detail events */
    size_t detail_count;           /* the number of those events */
    size_t next_record;            /* the index of the record that follows them */
    struct mt_map allocator_index; /* maps an allocator to its index + 1 */
};

struct mt_ring_dump {
    int64_t number;  /* its position among the dumps of its input, from 1 */
    uint64_t offset; /* the offset in the input at which its first block or line ends */
    uint32_t id;
    uint32_t frequency;
    unsigned bits; /* the width of a timestamp, or 0 if that is unknown */
    unsigned flags;
    unsigned core;
    /* A stream is read as a series of pieces, each of which is one of these structs with the latest
     * names and tables. Their ticks count on from piece to piece, and a loss is a record. */
    unsigned cores;       /* how many stream with this id, on one clock */
    uint64_t end_ticks;   /* the latest event or heartbeat; no later record is earlier */
    int64_t stray_blocks; /* that fit nowhere in the stream */
    bool may_hide_wraps;  /* a drop may have lasted longer, by whole wraps of the timestamp */
    struct mt_link_use link_use;
    bool streamed;
    bool last_piece;
    bool hurried;   /* it was cut without waiting for the events that follow a loss */
    bool lacks_end; /* it is the last piece, but no end block has arrived */
    bool restarts;  /* with `lacks_end`: a new stream of its core follows */

    bool has_anchor;
    uint64_t anchor; /* the run-time address of the function entry hook */
    size_t build_id_size;
    char build_id[MT_RING_BUILD_ID_BYTES];
    uint32_t build_tag; /* a RAM dump has only this CRC32 of the build ID; 0 if none */
    MT_VEC(struct mt_ring_name) names;
    struct mt_ring_kernel_table kernel;
    struct mt_ring_pending pending;

    struct mt_ring_records records;
    int64_t events;
    int64_t slots;
    int64_t overwritten;
    int64_t dropped;
    int64_t unknown;
    int64_t unknown_blocks;
    int64_t torn;

    bool resume_lost;    /* with MT_RING_CONTINUES: overlap.h found its first new events lost */
    bool has_totals;     /* an info or end block arrived, so the next two are known */
    int64_t first_event; /* the number of events between the ring's last reset and this dump */
    int64_t sent_events; /* includes the lost, unknown and torn ones */

    /* overlap.h sets these. */
    enum mt_ring_link link;
    uint32_t pause_ticks;    /* with MT_RING_CONTINUES: the time since the previous dump's end */
    int64_t repeated_events; /* those that were removed, because an earlier dump had them */

    double overhead_ns; /* see overhead.h */
    bool merged;        /* it holds several cores; see cores.h */

    bool has_crash; /* a crash record came with it; see crash.h */
    bool stream_crc_differs;
    MT_VEC(struct mt_ring_hole) holes;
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

/* Collects the slots of one event. values[0] is unused, because `ticks` holds the time. */
struct mt_ring_slots {
    uint64_t ticks;
    size_t count; /* includes any slots that did not fit into the arrays */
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

/* Adds the event to the dump, or counts it as unknown or torn (incompletely written), and then
 * empties `slots`. Does nothing if `slots` is empty. */
struct mt_error *mt_ring_dump_add(struct mt_ring_dump *dump, struct mt_ring_slots *slots);

/* Like mt_ring_dump_add(), but faster. The first slot must be a function's entry or exit. */
static inline struct mt_error *mt_ring_dump_add_call(struct mt_ring_dump *dump,
                                                     struct mt_ring_slots *slots)
{
    dump->events++;
    dump->slots += (int64_t)slots->count;
    slots->count = 0;
    return mt_ring_records_add_call(&dump->records, slots->words[0], slots->ticks);
}

/* Sets the name of a task or interrupt, replacing any earlier one. `kind` is the kind byte of the
 * name entry. */
struct mt_error *mt_ring_dump_set_name(struct mt_ring_dump *dump, unsigned kind, uint32_t id,
                                       struct mt_str text);

/* These read the body of a names block and of an image block. */
struct mt_error *mt_ring_dump_read_names(struct mt_ring_dump *dump, struct mt_str body);
void mt_ring_dump_read_image(struct mt_ring_dump *dump, struct mt_str body);

/* Forgets the oldest names if a further block's might not fit. A stream repeats those in use. */
void mt_ring_dump_make_room_for_names(struct mt_ring_dump *dump);

/* Call this after the names and the kernel's table have been read. The table has the name that each
 * task had at the last event, whereas its id may have passed to another task since. */
struct mt_error *mt_ring_dump_adopt_names(struct mt_ring_dump *dump);

/* Returns whether the time fits into 64 bits of nanoseconds, with room for more dumps after it. */
static inline bool mt_ring_ticks_fit(const struct mt_ring_dump *dump, uint64_t ticks)
{
    return ticks >> 32 < dump->frequency && ticks >> 63 == 0;
}

static inline bool mt_ring_dump_is_intact(const struct mt_ring_dump *dump)
{
    return !dump->holes.count && !dump->stream_crc_differs;
}

/* Returns whether only a pause lies between the previous dump's records and this one's. */
static inline bool mt_ring_dump_follows_pause(const struct mt_ring_dump *dump)
{
    return dump->link == MT_RING_AFTER_RESET ||
           (dump->link == MT_RING_CONTINUES && !dump->resume_lost);
}

/* Returns the error for a ring whose format version this program cannot read. */
struct mt_error *mt_ring_version_error(const char *input_name, unsigned version);

/* Frees the dump's memory and zeroes it. */
void mt_ring_dump_deinit(struct mt_ring_dump *dump);

#endif
