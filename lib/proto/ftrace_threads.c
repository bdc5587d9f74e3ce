#include "proto/ftrace_threads.h"

#include <inttypes.h>

enum { MAX_CREATORS = 16 };

struct mt_error *mt_proto_thread_add(struct mt_proto_threads *threads, int32_t tid,
                                     struct mt_proto_thread **thread)
{
    uint32_t position = mt_map_get(&threads->by_tid, (uint32_t)tid);
    if (!position) {
        MT_TRY(MT_VEC_PUSH(&threads->list,
                           (struct mt_proto_thread){.tid = tid, .named_ns = MT_PROTO_LISTED}));
        position = (uint32_t)threads->list.count;
        MT_TRY(mt_map_put(&threads->by_tid, (uint32_t)tid, position));
    }
    *thread = &threads->list.items[position - 1];
    return NULL;
}

struct mt_error *mt_proto_thread_name(struct mt_proto_threads *threads, int32_t tid,
                                      struct mt_str name, int64_t ts_ns, uint32_t *number)
{
    struct mt_proto_thread *thread;
    MT_TRY(mt_proto_thread_add(threads, tid, &thread));
    *number = thread->name;
    if (!mt_str_equal(name, mt_intern_text(&threads->names, *number)))
        MT_TRY(mt_intern_add(&threads->names, name, number));
    if (*number && ts_ns >= thread->named_ns) {
        thread->name = *number;
        thread->named_ns = ts_ns;
    }
    return NULL;
}

struct mt_error *mt_proto_threads_finish(struct mt_proto_threads *threads,
                                         struct mt_registry *registry)
{
    struct mt_buf table = {0};
    for (size_t i = 0; i < threads->list.count; i++) {
        struct mt_proto_thread *thread = &threads->list.items[i];
        int32_t creator = thread->creator;
        for (int step = 0; step < MAX_CREATORS && creator && !thread->tgid; step++) {
            const struct mt_proto_thread *other = mt_proto_thread_find(threads, creator);
            if (!other)
                break;
            thread->tgid = other->tgid;
            creator = other->creator;
        }
        struct mt_str name = mt_intern_text(&threads->names, thread->name);
        name = mt_str_take(&name, mt_is_within_line);
        if (name.size && thread->tid)
            mt_buf_printf(&table, "%" PRId32 " %.*s\n", thread->tid, MT_STR_ARG(name));
    }
    struct mt_error *error = mt_buf_error(&table);
    if (!error)
        error = mt_registry_add_table(registry, MT_TABLE_CMDLINES, mt_buf_str(&table));
    mt_buf_deinit(&table);
    return error;
}

void mt_proto_threads_deinit(struct mt_proto_threads *threads)
{
    MT_VEC_FREE(&threads->list);
    mt_map_deinit(&threads->by_tid);
    mt_intern_deinit(&threads->names);
}
