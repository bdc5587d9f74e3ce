/* kernel_table.h: what a dump says about the kernel's tasks and objects, apart from its events. The
 * firmware keeps this outside the ring, so it survives a wrap. See ram_trace(5). */
#ifndef MT_RING_KERNEL_TABLE_H
#define MT_RING_KERNEL_TABLE_H

#include "event/event.h"
#include "ring/memory.h"
#include "ring/records.h"

enum mt_ring_table_flag {
    MT_RING_TABLE_VALID = 0x01,
    MT_RING_TABLE_STALE = 0x02,
    MT_RING_TABLE_NOTES = 0x04,
    MT_RING_TABLE_MEASURED = 0x08,
    MT_RING_TABLE_NO_TASK = 0x10,
    MT_RING_TABLE_NO_OBJECT = 0x20,
    MT_RING_TABLE_OBJECT_0 = 0x40,
};

struct mt_ring_kernel_task {
    uint32_t id;
    char name[48];     /* may be empty unless it has ended; the others' are in the dump's `names` */
    bool nameless;     /* it ended without a name, so any in `names` is of a later task */
    int32_t priority;  /* its own, or MT_RING_NO_PRIORITY */
    int32_t inherited; /* the one at which it runs, which is its own unless another was lent */
    enum mt_thread_role role;
    /* Its latest event among these, or MT_RING_CONTINUATION if it has had none: MT_RING_READY,
     * MT_RING_WAIT and MT_RING_SUSPEND. A switch to the task counts as MT_RING_READY. */
    enum mt_ring_kind latest;
    uint32_t object;    /* of MT_RING_WAIT */
    int64_t stack_size; /* in bytes; each is -1 if it is unknown */
    int64_t stack_used;
};

struct mt_ring_kernel_object {
    uint32_t id;
    char name[48];
    enum mt_object_kind kind;
    int64_t capacity; /* each is -1 if it is unknown */
    int64_t level;
    bool taken;     /* its latest event was a take by a task, */
    uint32_t taker; /* which is this one */
};

/* The return addresses of an allocation, each stored like the address of a function. */
struct mt_ring_allocator {
    uint32_t site;       /* in the function that reported it */
    uint32_t caller;     /* in that function's caller, or 0 */
    uint32_t least_size; /* of the blocks with these addresses */
    uint32_t most_size;
};

/* A zeroed struct is that of a firmware that reports none of this. */
struct mt_ring_kernel_table {
    bool has_states; /* the firmware reports when tasks wait and become ready */
    /* These are as they were at the dump's last event. The states, levels and takers are to be
     * trusted only if `current` is set. */
    bool current;
    MT_VEC(struct mt_ring_kernel_task) tasks;
    MT_VEC(struct mt_ring_kernel_object) objects;
    /* These are as they were at the events that ended them. */
    MT_VEC(struct mt_ring_kernel_task) ended_tasks;
    MT_VEC(struct mt_ring_kernel_object) ended_objects;
    MT_VEC(struct mt_ring_allocator) allocators;
    /* The firmware had more than it has room for. */
    bool too_many_tasks;
    bool too_many_objects;
    bool uses_object_0; /* it named, took or gave an object with that id, which means none */
};

/* Says where the tasks' stacks are in a RAM dump. */
struct mt_ring_stacks {
    const struct mt_memory *memory;
    uint64_t shift; /* turns an address on the device into one in `memory` */
};

/* Reads the firmware's snapshot of its table from little-endian words. If they are cut off or
 * invalid, nothing is added, and `current` stays clear. */
struct mt_error *mt_ring_kernel_table_read(struct mt_ring_kernel_table *table, struct mt_str words);

/* Like mt_ring_kernel_table_read(), but for a table in RAM, which its snapshot follows. It also
 * measures the stacks. */
struct mt_error *mt_ring_kernel_table_read_ram(struct mt_ring_kernel_table *table,
                                               struct mt_str words,
                                               const struct mt_ring_stacks *stacks);

/* These add to `ended_tasks` and `ended_objects`. `details` holds the little-endian words that
 * preceded the end event, or is empty if any of them were lost. */
struct mt_error *mt_ring_kernel_table_end_task(struct mt_ring_kernel_table *table, uint32_t id,
                                               struct mt_str details);
struct mt_error *mt_ring_kernel_table_end_object(struct mt_ring_kernel_table *table, uint32_t id,
                                                 struct mt_str details);

/* Frees the table's memory and zeroes it. */
void mt_ring_kernel_table_deinit(struct mt_ring_kernel_table *table);

#endif
