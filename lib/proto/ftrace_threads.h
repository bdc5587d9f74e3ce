/* ftrace_threads.h: the last name and the process of each thread ID, as the kernel's saved_cmdlines
 * and saved_tgids would give them. A zeroed table is empty. */
#ifndef MT_PROTO_FTRACE_THREADS_H
#define MT_PROTO_FTRACE_THREADS_H

#include "base/intern.h"
#include "registry/registry.h"

/* The time of a name from a list of threads. Any event's name replaces it. */
#define MT_PROTO_LISTED INT64_C(-1)

struct mt_proto_thread {
    int32_t tid;
    int32_t tgid;    /* 0 if it is unknown */
    int32_t creator; /* a thread of the same process, or 0 */
    uint32_t name;   /* a number in `names` */
    int64_t named_ns;
};

struct mt_proto_threads {
    MT_VEC(struct mt_proto_thread) list;
    struct mt_map by_tid; /* gives an index plus 1 */
    struct mt_intern names;
};

/* Finds or adds a thread. The pointer is valid until the next thread is added. */
struct mt_error *mt_proto_thread_add(struct mt_proto_threads *threads, int32_t tid,
                                     struct mt_proto_thread **thread);

/* Notes that a thread had this name at that time, and gives the name's number. */
struct mt_error *mt_proto_thread_name(struct mt_proto_threads *threads, int32_t tid,
                                      struct mt_str name, int64_t ts_ns, uint32_t *number);

/* Returns NULL for a thread that was never added. */
static inline const struct mt_proto_thread *
mt_proto_thread_find(const struct mt_proto_threads *threads, int32_t tid)
{
    uint32_t position = mt_map_get(&threads->by_tid, (uint32_t)tid);
    return position ? &threads->list.items[position - 1] : NULL;
}

/* Gives each thread the process of its creator, and the registry the names. */
struct mt_error *mt_proto_threads_finish(struct mt_proto_threads *threads,
                                         struct mt_registry *registry);

void mt_proto_threads_deinit(struct mt_proto_threads *threads);

#endif
