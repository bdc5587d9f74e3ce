/* records.h: the decoded events of a dump, to be read in order. Nearly all are a function's entry
 * or exit, and those take 8 bytes here, as they did on the device. */
#ifndef MT_RING_RECORDS_H
#define MT_RING_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum mt_ring_kind {
    /* As the firmware numbers them. */
    MT_RING_CONTINUATION,
    MT_RING_SWITCH,    /* a: the task that leaves; b: the one that comes */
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
    /* Ours. */
    MT_RING_ENTER = 16, /* a: function */
    MT_RING_EXIT,
    MT_RING_CONTEXT, /* a: task; b: interrupt code. Starts the dump and follows each loss. */
    MT_RING_LOSS,    /* no data from `ticks` to b */
};

struct mt_ring_record {
    uint64_t ticks;
    int64_t b;
    uint32_t a;
    enum mt_ring_kind kind;
};

#define MT_RING_KEPT_WHOLE UINT32_MAX

struct mt_ring_packed {
    uint32_t word;  /* a function's, as in its slot; or MT_RING_KEPT_WHOLE */
    uint32_t value; /* the low half of its ticks; or an index into `whole` */
};

/* A zeroed one is empty. */
struct mt_ring_records {
    MT_VEC(struct mt_ring_packed) packed;
    /* All but calls, and each call whose ticks have another high half than the record's before. */
    MT_VEC(struct mt_ring_record) whole;
    uint64_t last_ticks;
};

/* A zeroed one is before the first record. */
struct mt_ring_place {
    size_t next;
    uint64_t ticks; /* of the record before */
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

/* If the record at a place is a packed call, reads it and moves past it. */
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

/* The same for any record. False at the end. */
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

/* The record at a place; at the end, a zeroed one. */
struct mt_ring_record mt_ring_records_peek(const struct mt_ring_records *records,
                                           struct mt_ring_place place);

/* There must be one. */
struct mt_ring_record mt_ring_records_last(const struct mt_ring_records *records);

/* Leaves a zeroed one. */
void mt_ring_records_deinit(struct mt_ring_records *records);

#endif
