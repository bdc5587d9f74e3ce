#include "perf/tail.h"

static struct mt_error *note_thread(struct mt_perf_tail *tail, const struct mt_perf_record *record)
{
    uint32_t known = mt_map_get(&tail->number_of, record->tid);
    uint32_t number = known ? known : (uint32_t)tail->threads.count + 1;
    MT_TRY(MT_VEC_COVER(&tail->threads, number - 1));
    struct mt_perf_tail_thread *thread = &tail->threads.items[number - 1];
    thread->was_named |= record->kind == MT_PERF_COMM;
    if (record->kind == MT_PERF_FORK || record->comm.is_exec)
        thread->start_ns = MT_MAX(thread->start_ns, record->ts_ns);
    return known ? NULL : mt_map_put(&tail->number_of, record->tid, number);
}

struct mt_error *mt_perf_tail_place(struct mt_perf_tail *tail, struct mt_perf_record *record,
                                    bool *keep)
{
    bool is_map = record->kind == MT_PERF_MAP;
    bool is_of_thread = record->kind == MT_PERF_COMM || record->kind == MT_PERF_FORK;
    *keep = true;
    if (record->ts_ns) {
        tail->follows_timed_record = true;
        return is_of_thread ? note_thread(tail, record) : NULL;
    }
    if (!tail->follows_timed_record || !(is_map || is_of_thread))
        return NULL;
    uint32_t number = mt_map_get(&tail->number_of, is_map ? record->pid : record->tid);
    struct mt_perf_tail_thread thread = {0};
    if (number)
        thread = tail->threads.items[number - 1];
    record->ts_ns = MT_MAX(thread.start_ns, 1);
    *keep = is_map || (record->kind == MT_PERF_COMM ? !thread.was_named : !number);
    return NULL;
}

void mt_perf_tail_deinit(struct mt_perf_tail *tail)
{
    mt_map_deinit(&tail->number_of);
    MT_VEC_FREE(&tail->threads);
}
