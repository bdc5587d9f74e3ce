/* stream_block.h: decodes one block of a stream. "STREAMS" in ram_trace(5) specifies them.
 *
 * A stream's blocks have format version 2, which earlier readers refuse. Lines, frames, the length
 * and the CRC are those of a dump. Each core has a stream of its own, complete with names and
 * table. The fields are numbers of up to 64 bits, unless they have a size here:
 *
 *     every block   length:1  0x20+type:1  id:3  index  core:1  events  body  crc:4
 *     sync, end     flags  frequency  bits  cores  capacity  ticks  dropped  idle  task  isr
 *                   [codes]
 *     events        codes
 *     names, image  as in a dump
 *     entry         ahead  ticks  flags  first  slot  kind  words  [name]
 *     backlog       ticks  unsent  dropped  idle  overtime
 *
 * `index` counts a core's blocks from 0, modulo 2^32. `events` is the number of events in the
 * blocks before this one, so it leaves out those that the firmware dropped. Block 0 is a sync
 * block. The codes of an events block depend on all codes since the latest sync block. A sync block
 * without codes is a heartbeat, or reports a drop. */
#ifndef MT_RING_STREAM_BLOCK_H
#define MT_RING_STREAM_BLOCK_H

#include "ring/dump.h"

enum { MT_STREAM_VERSION = 2, MT_STREAM_RECENT = 128, MT_STREAM_DEPTH = 16 };

enum mt_stream_block_type {
    MT_STREAM_SYNC,
    MT_STREAM_EVENTS,
    MT_STREAM_NAMES,
    MT_STREAM_IMAGE,
    MT_STREAM_END, /* a sync block without codes, and the stream's last */
    MT_STREAM_ENTRY,
    MT_STREAM_BACKLOG,
};

/* The state just before the first code of a sync block. If `dropped` has grown since the previous
 * one, that many events were dropped between the latest event or sync block and `ticks`. */
struct mt_stream_sync {
    unsigned flags; /* enum mt_ring_flag */
    bool dropping;  /* the drop goes on after `ticks`, and `task` and `isr` are from before it */
    uint32_t frequency;
    unsigned bits;
    unsigned cores;    /* how many cores stream with this id, on one clock; at least 1 */
    uint32_t capacity; /* of the ring, in slots */
    uint64_t ticks;    /* no later event of this core is earlier */
    uint64_t dropped;  /* since the stream began */
    uint64_t idle;     /* the ticks since then in which the link could have taken more */
    uint32_t task;
    uint32_t isr;
};

/* The state at the head of a full ring, sent ahead of the events that wait in it. */
struct mt_stream_backlog {
    uint64_t ticks;
    uint64_t events;  /* stored since the stream began, whether sent or not */
    uint64_t dropped; /* these two are as in a sync block */
    uint64_t idle;
    uint64_t overtime; /* the ticks spent on sending after the stop; 0 but before the end block */
};

struct mt_stream_block {
    unsigned type; /* may be one that this program does not know */
    uint32_t id;
    uint32_t number; /* its index */
    unsigned core;
    uint64_t events;
    struct mt_stream_sync sync;       /* of a sync or end block */
    struct mt_stream_backlog backlog; /* of a backlog block */
    struct mt_str body;               /* what follows the fields above */
};

/* Reads a whole block whose CRC has been checked. Returns false if it is not of a stream, or if its
 * fields are invalid. */
bool mt_stream_block_read(struct mt_str bytes, struct mt_stream_block *block);

/* Follows one core's stream. A zeroed struct waits for a sync block. */
struct mt_stream_decoder {
    bool in_step;    /* it can decode the events block that starts at `events` */
    uint64_t events; /* the number of the next event */
    uint64_t ticks;  /* of the latest event or sync block */
    uint32_t task;   /* what runs after that */
    uint32_t isr;

    uint32_t latest_new;
    unsigned depth;
    uint32_t open[MT_STREAM_DEPTH];
    uint32_t recent[MT_STREAM_RECENT];
};

/* Takes the state from a sync or end block. It adds no record: those of a loss and of the context
 * are the caller's to add, between this call and the next. */
void mt_stream_decoder_sync(struct mt_stream_decoder *decoder, const struct mt_stream_block *block);

/* Appends the events of a sync or events block to the dump, whose `frequency` must be set. Adds
 * nothing, and clears `in_step`, if the block does not start at the decoder's next event. An
 * invalid code also clears it. The caller must clear it if a sync block may have been lost, which
 * is whenever an index is missing. */
struct mt_error *mt_stream_decoder_add(struct mt_stream_decoder *decoder,
                                       const struct mt_stream_block *block,
                                       struct mt_ring_dump *dump);

enum mt_stream_entry_kind { MT_STREAM_TABLE_END, MT_STREAM_TASK, MT_STREAM_OBJECT };

/* One place in the kernel's table. The firmware goes through the places in order, again and again,
 * and for a last time just before the end block. A pass starts with `first` 0, and ends with
 * MT_STREAM_TABLE_END. */
struct mt_stream_entry {
    enum mt_stream_entry_kind kind;
    uint32_t first; /* the places from here up to `slot`, without that one, are empty */
    uint32_t slot;  /* below 512 */
    /* It holds after this many events of this core, which may be more than have been sent. With
     * several cores, go by the time. */
    uint64_t events;
    uint64_t ticks;
    bool stale; /* its state, level and taker are not to be trusted */
    bool has_states;
    bool too_many_tasks;
    bool too_many_objects;
    bool uses_object_0;
    struct mt_ring_kernel_task task; /* without its name, which is in a names block */
    struct mt_ring_kernel_object object;
};

/* Reads an entry block, and sets `valid` to whether it is. */
struct mt_error *mt_stream_entry_read(const struct mt_stream_block *block,
                                      struct mt_stream_entry *entry, bool *valid);

#endif
