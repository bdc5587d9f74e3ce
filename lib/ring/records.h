/* records.h: the decoded events of a dump, to be read in order. Nearly all are a function's entry
 * or exit, and those take 8 bytes here, as they did on the device. */
#ifndef MT_RING_RECORDS_H
#define MT_RING_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum mt_ring_kind {
    /* These have the numbers that the firmware uses. */
    MT_RING_CONTINUATION,
    MT_RING_SWITCH,    /* a: the outgoing task; b: the incoming task */
    MT_RING_ISR_ENTER, /* a: the interrupt code before; b: after */
    MT_RING_ISR_EXIT,
    MT_RING_RESUME,
    MT_RING_MARK,       /* a: name */
    MT_RING_COUNTER,    /* a: name; b: value */
    MT_RING_SPAN_BEGIN, /* a: name; b: subname */
    MT_RING_SPAN_END,
    MT_RING_TICK,
    MT_RING_UNWIND, /* a: function */
    MT_RING_TRIGGER,
    /* The decoder adds these. */
    MT_RING_ENTER = 16, /* a: function */
    MT_RING_EXIT,
    MT_RING_CONTEXT, /* a: task; b: interrupt code. It starts a dump and follows each loss. */
    MT_RING_LOSS,    /* there is no data from `ticks` until b; a: the number of lost events */
    MT_RING_SKIPPED, /* an unknown or torn event; a: its slots; b: whether it is torn */
    /* The kernel's events. Unless said otherwise, `a` is the task or the object. */
    MT_RING_PRIORITY, /* b: the priority before and after, as a pair */
    MT_RING_INHERIT,  /* likewise, for a priority that is lent or taken back */
    MT_RING_READY,
    MT_RING_WAIT, /* the object is 0 for a delay */
    MT_RING_SUSPEND,
    MT_RING_TASK_END, /* b: the index in the dump's `ended_tasks` */
    MT_RING_TAKE,     /* b: the level */
    MT_RING_GIVE,
    MT_RING_FULL,
    MT_RING_OBJECT_END, /* b: the index in the dump's `ended_objects` */
    MT_RING_FREE,       /* a: address */
    MT_RING_ALLOC,      /* a: address; b: the size and the index in `allocators`, as a pair */
    MT_RING_CLOCK,      /* a: the count of the second clock; b: its frequency */
    MT_RING_DETAIL,     /* carried a part of what an end event refers to; only its time is left */
    MT_RING_STOP,       /* ram_trace_stop() was called */
    /* halts.h adds these, which are no events of the firmware. */
    MT_RING_HALT,    /* the task waits, and no other runs in its place */
    MT_RING_PROCEED, /* it runs again; a switch or a gap also ends a halt */
    /* cores.h adds these. */
    MT_RING_CORE,  /* a: the core whose records follow */
    MT_RING_BLIND, /* it has no data until b, and then until a context; a: events may be lost */
};

/* Marks a priority that the firmware had not given. */
#define MT_RING_NO_PRIORITY INT32_MIN

struct mt_ring_record {
    uint64_t ticks;
    int64_t b;
    uint32_t a;
    enum mt_ring_kind kind;
};

static inline int64_t mt_ring_pair(uint32_t first, uint32_t second)
{
    return (int64_t)((uint64_t)second << 32 | first);
}

static inline uint32_t mt_ring_first(int64_t pair)
{
    return (uint32_t)pair;
}

static inline uint32_t mt_ring_second(int64_t pair)
{
    return (uint32_t)((uint64_t)pair >> 32);
}

static inline bool mt_ring_is_gap(enum mt_ring_kind kind)
{
    return kind == MT_RING_LOSS || kind == MT_RING_RESUME;
}

static inline uint64_t mt_ring_record_end(struct mt_ring_record record)
{
    return record.kind == MT_RING_LOSS ? (uint64_t)record.b : record.ticks;
}

/* Returns the number of slots in which the firmware stores this event. */
int64_t mt_ring_record_slots(const struct mt_ring_record *record);

/* Updates the task and the interrupt in a context record to those that run after `record`. */
static inline void mt_ring_follow_context(struct mt_ring_record *context,
                                          const struct mt_ring_record *record)
{
    if (record->kind == MT_RING_CONTEXT)
        *context = *record;
    else if (record->kind == MT_RING_SWITCH)
        context->a = (uint32_t)record->b;
    else if (record->kind >= MT_RING_ISR_ENTER && record->kind <= MT_RING_RESUME)
        context->b = record->b;
}

#define MT_RING_KEPT_WHOLE UINT32_MAX

struct mt_ring_packed {
    uint32_t word;  /* the word of a function event's slot, or MT_RING_KEPT_WHOLE */
    uint32_t value; /* the low 32 bits of its time, or an index into `whole` */
};

/* Holds a sequence of records. A zeroed struct is empty. */
struct mt_ring_records {
    MT_VEC(struct mt_ring_packed) packed;
    /* Holds the records that cannot be packed: everything but function events, and any function
     * event whose time differs from the previous record's in its high 32 bits. */
    MT_VEC(struct mt_ring_record) whole;
    uint64_t last_ticks;
};

/* Marks a position in the records. A zeroed place is at the first record. */
struct mt_ring_place {
    size_t next;
    uint64_t ticks; /* the time of the previous record */
};

struct mt_error *mt_ring_records_add(struct mt_ring_records *records, struct mt_ring_record record);

static inline struct mt_ring_record mt_ring_call_record(uint32_t word, uint64_t ticks)
{
    return (struct mt_ring_record){
        .ticks = ticks, .a = word & ~1U, .kind = word & 1 ? MT_RING_ENTER : MT_RING_EXIT};
}

static inline struct mt_error *mt_ring_records_add_call(struct mt_ring_records *records,
                                                        uint32_t word, uint64_t ticks)
{
    if (ticks >> 32 != records->last_ticks >> 32)
        return mt_ring_records_add(records, mt_ring_call_record(word, ticks));
    records->last_ticks = ticks;
    return MT_VEC_PUSH(&records->packed, (struct mt_ring_packed){word, (uint32_t)ticks});
}

/* Like mt_ring_records_add(), but packs the record if it can. */
struct mt_error *mt_ring_records_append(struct mt_ring_records *records,
                                        struct mt_ring_record record);

/* If the next record is a packed function event, reads it, advances and returns true. */
static inline bool mt_ring_records_next_call(const struct mt_ring_records *records,
                                             struct mt_ring_place *place,
                                             struct mt_ring_record *record)
{
    if (place->next == records->packed.count ||
        records->packed.items[place->next].word == MT_RING_KEPT_WHOLE)
        return false;
    struct mt_ring_packed packed = records->packed.items[place->next++];
    place->ticks = place->ticks >> 32 << 32 | packed.value;
    *record = mt_ring_call_record(packed.word, place->ticks);
    return true;
}

/* Reads the next record of any kind and advances. Returns false at the end. */
static inline bool mt_ring_records_next(const struct mt_ring_records *records,
                                        struct mt_ring_place *place, struct mt_ring_record *record)
{
    if (mt_ring_records_next_call(records, place, record))
        return true;
    if (place->next == records->packed.count)
        return false;
    *record = records->whole.items[records->packed.items[place->next++].value];
    place->ticks = record->ticks;
    return true;
}

/* Returns the next record without advancing, or a zeroed record at the end. */
struct mt_ring_record mt_ring_records_peek(const struct mt_ring_records *records,
                                           struct mt_ring_place place);

/* Returns the last record. There must be at least one. */
struct mt_ring_record mt_ring_records_last(const struct mt_ring_records *records);

/* Frees the records and leaves the sequence empty. */
void mt_ring_records_deinit(struct mt_ring_records *records);

#endif
