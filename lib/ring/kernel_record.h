/* kernel_record.h: a record with tracks in place of its ids. The files that follow a kernel's tasks
 * and objects see the records in this form; kernel.h tells in which order. */
#ifndef MT_RING_KERNEL_RECORD_H
#define MT_RING_KERNEL_RECORD_H

#include "ring/tracks.h"

struct mt_ring_kernel_record {
    enum mt_ring_kind kind;
    int64_t b;
    mt_track_id subject; /* the task or the object that it is about, or 0 */
    /* These run after the record. */
    mt_track_id task;
    mt_track_id isr;
    mt_track_id task_before; /* ran on this core before the record */
    bool runs_elsewhere;     /* the subject has another core; only set for `foresee` */
    /* For a change of priority or the end of a task: what the dump says of the subject, or NULL. */
    const struct mt_ring_kernel_task *entry;
};

/* A stretch is the records from one gap to the next. */
struct mt_ring_stretch {
    size_t at;       /* the index in the dump's `whole` of its first record */
    bool after_loss; /* its first task may have begun to wait just before it */
    bool has_table;  /* the states, levels and takers in the kernel table hold at its end */
    /* It is the next piece of a stream, or one of several cores has data again. What is known still
     * holds, so `start` only adds what was unknown. */
    bool continues;
    bool has_context; /* its first record says which task runs */
};

static inline mt_track_id mt_ring_actor(const struct mt_ring_kernel_record *record)
{
    return record->isr ? record->isr : record->task;
}

static inline int32_t mt_ring_old_priority(const struct mt_ring_kernel_record *record)
{
    return (int32_t)mt_ring_first(record->b);
}

static inline int32_t mt_ring_new_priority(const struct mt_ring_kernel_record *record)
{
    return (int32_t)mt_ring_second(record->b);
}

#endif
