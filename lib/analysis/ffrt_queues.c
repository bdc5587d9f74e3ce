#include "analysis/ffrt_queues.h"

static struct mt_ffrt_turn *last_turn(struct mt_ffrt *ffrt, const struct mt_ffrt_task *host)
{
    return &ffrt->turns.items[host->last_turn];
}

static struct mt_error *add_turn(struct mt_ffrt *ffrt, struct mt_ffrt_task *host,
                                 struct mt_ffrt_turn turn)
{
    MT_TRY(MT_VEC_COVER(&ffrt->turns, 0));
    uint32_t number = (uint32_t)ffrt->turns.count;
    MT_TRY(MT_VEC_PUSH(&ffrt->turns, turn));
    *(host->last_turn ? &last_turn(ffrt, host)->next : &host->first_turn) = number;
    host->last_turn = number;
    return NULL;
}

/* If the host's own item has finished, begins the turn that follows it. */
static struct mt_error *end_own_turn(struct mt_ffrt *ffrt, struct mt_ffrt_task *host)
{
    if (host->last_turn || !host->finish_slice)
        return NULL;
    return add_turn(ffrt, host,
                    (struct mt_ffrt_turn){.slice = host->finish_slice, .ts_ns = host->finish_ns});
}

static struct mt_error *follow_host(struct mt_ffrt *ffrt, struct mt_ffrt_task *host, uint32_t slice,
                                    enum mt_ffrt_event event, int64_t ts_ns)
{
    if (event == MT_FFRT_QUEUE_EXECUTE || event == MT_FFRT_QUEUE_FINISH)
        host->marks_items = true;
    if (event == MT_FFRT_QUEUE_FINISH ||
        (event == MT_FFRT_DONE && !host->marks_items && !host->last_turn)) {
        host->finish_slice = slice;
        host->finish_ns = ts_ns;
    }
    /* A task that is done cannot block, so this is the next item or the queue. */
    if (event != MT_FFRT_BLOCK || host->marks_items || host->finish_slice != slice)
        return NULL;
    host->quality = MT_MAX(host->quality, MT_ESTIMATED);
    return end_own_turn(ffrt, host);
}

/* From FFRT 6.0, an item writes only its done mark. It began when the item before it finished. */
static struct mt_error *infer_turn(struct mt_ffrt *ffrt, uint32_t number,
                                   struct mt_ffrt_frame frame, int64_t ts_ns)
{
    struct mt_ffrt_task *host = &ffrt->tasks.items[frame.task];
    struct mt_ffrt_task *task = &ffrt->tasks.items[number];
    if (host->marks_items)
        return NULL;
    if (host->last_turn || host->finish_slice == frame.slice) {
        MT_TRY(end_own_turn(ffrt, host));
    } else if (mt_str_starts(mt_intern_text(&ffrt->names, host->label), MT_FFRT_QUEUE_PREFIX)) {
        /* The host's own item finished before the capture began. */
        MT_TRY(add_turn(ffrt, host, (struct mt_ffrt_turn){.ts_ns = task->since_ns}));
        MT_TRY(mt_ffrt_add_missing_begin(ffrt, task, ts_ns));
    } else {
        return NULL;
    }
    struct mt_ffrt_turn *turn = last_turn(ffrt, host);
    turn->owner = number;
    task->host = frame.task;
    task->quality =
        MT_MAX(task->quality, host->losses_before != ffrt->losses ? MT_DEGRADED : MT_ESTIMATED);
    host->quality = MT_MAX(host->quality, MT_ESTIMATED);
    MT_TRY(
        mt_ffrt_enter_state(ffrt, task, MT_FFRT_TASK_RUNNING, MT_MAX(turn->ts_ns, task->since_ns)));
    return add_turn(ffrt, host, (struct mt_ffrt_turn){.slice = frame.slice, .ts_ns = ts_ns});
}

struct mt_error *mt_ffrt_queue_mark(struct mt_ffrt *ffrt, uint32_t number,
                                    struct mt_ffrt_frame frame, enum mt_ffrt_event event,
                                    int64_t ts_ns)
{
    struct mt_ffrt_task *host = &ffrt->tasks.items[frame.task];
    struct mt_ffrt_task *task = &ffrt->tasks.items[number];
    if (task == host)
        return follow_host(ffrt, host, frame.slice, event, ts_ns);
    if (task->has_run)
        return NULL;
    struct mt_ffrt_turn turn = {.slice = frame.slice, .ts_ns = ts_ns};
    if (event == MT_FFRT_QUEUE_EXECUTE) {
        host->marks_items = true;
        MT_TRY(end_own_turn(ffrt, host));
        task->host = frame.task;
        turn.owner = number;
        return add_turn(ffrt, host, turn);
    }
    if (event == MT_FFRT_DONE && !task->host)
        return infer_turn(ffrt, number, frame, ts_ns);
    if ((event != MT_FFRT_DONE && event != MT_FFRT_QUEUE_FINISH) || !host->last_turn ||
        last_turn(ffrt, host)->owner != number)
        return NULL;
    /* A host that is not itself an item, such as the loop of FFRT 4.1, keeps the time between. */
    turn.owner = host->finish_slice ? 0 : frame.task;
    return add_turn(ffrt, host, turn);
}

/* Gives a stretch of the host's time to `owner`, or to the queue if that is 0. */
static struct mt_error *give(struct mt_ffrt *ffrt, struct mt_ffrt_task *host, uint32_t owner,
                             struct mt_ffrt_item item)
{
    item.next = 0;
    if (!owner) {
        if (item.end_ns != MT_UNKNOWN_NS)
            mt_ffrt_add_time(&host->queue_ns, item.end_ns - item.begin_ns);
        return NULL;
    }
    struct mt_ffrt_task *task = &ffrt->tasks.items[owner];
    if (item.end_ns == MT_UNKNOWN_NS)
        task->quality = MT_MAX(task->quality, MT_ESTIMATED);
    return mt_ffrt_add_item(ffrt, task, item);
}

/* A turn names the slice in which it begins, and items are numbered in order, so the turns and the
 * items can be merged by those numbers. */
static struct mt_error *divide_host(struct mt_ffrt *ffrt, uint32_t number)
{
    struct mt_ffrt_task *host = &ffrt->tasks.items[number];
    const struct mt_ffrt_turn *turns = ffrt->turns.items;
    uint32_t owner = number;
    uint32_t turn = host->first_turn;
    uint32_t at = host->first_item;
    host->first_item = host->last_item = 0;
    for (struct mt_ffrt_item item; at; at = item.next) {
        item = ffrt->items.items[at];
        for (; turn && turns[turn].slice < at; turn = turns[turn].next)
            owner = turns[turn].owner;
        bool moves = item.kind == MT_FFRT_WAITING || item.kind == MT_FFRT_BLOCKED;
        MT_TRY(give(ffrt, host, moves ? owner : number, item));
        if (item.kind != MT_FFRT_SLICE)
            continue;
        struct mt_ffrt_item part = item;
        part.kind = MT_FFRT_PART;
        for (; turn && turns[turn].slice == at; turn = turns[turn].next) {
            part.end_ns = turns[turn].ts_ns;
            MT_TRY(give(ffrt, host, owner, part));
            part.begin_ns = turns[turn].ts_ns;
            owner = turns[turn].owner;
        }
        part.end_ns = item.end_ns;
        MT_TRY(give(ffrt, host, owner, part));
    }
    /* An item that never finished is in the state in which its host's marks leave it. */
    if (owner && owner != number && ffrt->tasks.items[owner].state != MT_FFRT_TASK_DONE) {
        struct mt_ffrt_task *task = &ffrt->tasks.items[owner];
        task->state = host->state;
        task->quality = MT_MAX(task->quality, MT_MAX(host->quality, MT_ESTIMATED));
    }
    if (host->finish_slice || !turns[host->first_turn].slice)
        host->state = MT_FFRT_TASK_DONE;
    return NULL;
}

struct mt_error *mt_ffrt_queues_divide(struct mt_ffrt *ffrt)
{
    for (uint32_t number = 1; number < ffrt->tasks.count; number++)
        if (ffrt->tasks.items[number].first_turn)
            MT_TRY(divide_host(ffrt, number));
    return NULL;
}
