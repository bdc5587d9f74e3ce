#include "analysis/ffrt_tasks.h"

const char *mt_ffrt_anomaly_name(enum mt_ffrt_anomaly anomaly)
{
    static const char *const names[] = {"missing_exec_end", "missing_exec_begin",
                                        "run_after_finish", "gid_reused"};
    return names[anomaly];
}

const char *mt_ffrt_state_name(enum mt_ffrt_state state)
{
    static const char *const names[] = {"unknown", "waiting", "running", "blocked", "done"};
    return names[state];
}

struct mt_error *mt_ffrt_add_item(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                  struct mt_ffrt_item item)
{
    MT_TRY(MT_VEC_COVER(&ffrt->items, 0));
    uint32_t number = (uint32_t)ffrt->items.count;
    MT_TRY(MT_VEC_PUSH(&ffrt->items, item));
    *(task->last_item ? &ffrt->items.items[task->last_item].next : &task->first_item) = number;
    task->last_item = number;
    return NULL;
}

struct mt_error *mt_ffrt_add_anomaly(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                     enum mt_ffrt_anomaly anomaly, int64_t ts_ns)
{
    if (anomaly == MT_MISSING_EXEC_END || anomaly == MT_MISSING_EXEC_BEGIN)
        task->quality = MT_MAX(task->quality, MT_ESTIMATED);
    return mt_ffrt_add_item(
        ffrt, task,
        (struct mt_ffrt_item){.kind = MT_FFRT_ANOMALY, .begin_ns = ts_ns, .anomaly = anomaly});
}

struct mt_error *mt_ffrt_add_missing_begin(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                           int64_t ts_ns)
{
    bool first = !task->lacks_begin;
    task->lacks_begin = true;
    return first ? mt_ffrt_add_anomaly(ffrt, task, MT_MISSING_EXEC_BEGIN, ts_ns) : NULL;
}

void mt_ffrt_add_time(int64_t *sum_ns, int64_t ns)
{
    *sum_ns = mt_add_clamped(MT_MAX(*sum_ns, 0), ns);
}

struct mt_error *mt_ffrt_enter_state(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                     enum mt_ffrt_state state, int64_t ts_ns)
{
    struct mt_ffrt_item stretch = {
        .kind = MT_FFRT_WAITING, .begin_ns = task->since_ns, .end_ns = ts_ns};
    if (task->state == MT_FFRT_TASK_BLOCKED) {
        stretch.kind = MT_FFRT_BLOCKED;
        stretch.reason = task->reason;
        task->reason = 0;
    }
    if (task->state == MT_FFRT_TASK_WAITING || task->state == MT_FFRT_TASK_BLOCKED)
        MT_TRY(mt_ffrt_add_item(ffrt, task, stretch));
    task->state = state;
    task->since_ns = ts_ns;
    return NULL;
}
