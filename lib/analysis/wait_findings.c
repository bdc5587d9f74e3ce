#include "analysis/wait_findings.h"

/* mtrace-findings(7) gives these rules in words. */
enum {
    MILLISECOND = 1000000,
    STARVED_NS = 100 * MILLISECOND,
    STARVED_IN_SHORT_DATA_NS = 20 * MILLISECOND,
    STARVED_AT_END_NS = 5 * MILLISECOND,
    LONG_WAIT_NS = 1000 * MILLISECOND,
    FIRST_LONG_WAIT_NS = 100 * MILLISECOND,
    START_UP_NS = 10 * MILLISECOND,
    ENOUGH_EARLIER_WAITS = 3,
    LONG_WAIT_FACTOR = 10,
    LEAST_INVERSION_SHARE = 20, /* one part in so many of the wait */
};

static mt_name_id name_of(const struct mt_wait_judge *judge, mt_track_id id)
{
    return id ? mt_trace_track(judge->schedule->trace, id)->name : 0;
}

static void quote(struct mt_buf *text, const struct mt_wait_judge *judge, mt_track_id id)
{
    mt_findings_quote(text, judge->schedule->trace, name_of(judge, id));
}

static void say_where(struct mt_buf *text, const struct mt_wait_judge *judge, mt_path_id path)
{
    const struct mt_trace *trace = judge->schedule->trace;
    mt_findings_say_where(text, trace, mt_trace_path_name(trace, path));
}

static void say_duration(struct mt_buf *text, int64_t dur_ns, enum mt_quality quality)
{
    mt_buf_printf(text, "%s%s", quality == MT_VALID ? "" : "at least ",
                  mt_label_duration(dur_ns).text);
}

static void say_rivals(struct mt_buf *text, const struct mt_wait_judge *judge,
                       const struct mt_rivals *rivals)
{
    quote(text, judge, rivals->leader);
    mt_buf_puts(text, rivals->several ? " and others" : "");
}

static struct mt_error *add(const struct mt_wait_judge *judge, struct mt_finding finding,
                            struct mt_buf **text)
{
    finding.count = 1;
    finding.goes_on =
        finding.quality != MT_VALID && finding.ts_ns <= judge->now_ns - judge->data_ns;
    return mt_findings_add(judge->findings, finding, text);
}

static struct mt_error *add_wait(const struct mt_wait_judge *judge, enum mt_finding_kind kind,
                                 const struct mt_span *wait, struct mt_buf **text)
{
    return add(judge,
               (struct mt_finding){.kind = kind,
                                   .thread = name_of(judge, wait->track),
                                   .subject = name_of(judge, wait->object),
                                   .ts_ns = wait->begin_ns,
                                   .dur_ns = wait->total_ns,
                                   .quality = wait->quality},
               text);
}

static void say_wait(struct mt_buf *text, const struct mt_wait_judge *judge,
                     const struct mt_span *wait, const char *verb)
{
    quote(text, judge, wait->track);
    mt_buf_puts(text, verb);
    say_duration(text, wait->total_ns, wait->quality);
    mt_buf_puts(text, " for ");
    quote(text, judge, wait->object);
    say_where(text, judge, wait->path);
}

static void describe_cycle(struct mt_buf *text, const struct mt_wait_judge *judge,
                           mt_track_id first)
{
    mt_buf_puts(text, "Deadlock: ");
    mt_track_id id = first;
    do {
        const struct mt_schedule_track *thread = mt_schedule_track(judge->schedule, id);
        mt_buf_puts(text, id == first ? "" : "; ");
        quote(text, judge, id);
        mt_buf_puts(text, " waits for ");
        quote(text, judge, thread->object);
        say_where(text, judge, thread->path);
        id = mt_schedule_blocker(judge->schedule, id);
        mt_buf_puts(text, ", which ");
        quote(text, judge, id);
        mt_buf_puts(text, " holds");
    } while (id != first);
}

/* The event breaks the cycle that `member` is in, or the data ends. */
static struct mt_error *judge_deadlock(const struct mt_wait_judge *judge,
                                       const struct mt_event *event, mt_track_id member)
{
    struct mt_schedule *schedule = judge->schedule;
    if (!mt_schedule_is_deadlocked(schedule, member))
        return NULL;
    struct mt_finding finding = {.kind = MT_DEADLOCK, .ts_ns = INT64_MIN};
    mt_track_id first = member;
    mt_track_id id = member;
    do {
        struct mt_schedule_track *thread = mt_schedule_track(schedule, id);
        const struct mt_schedule_track *lock = mt_schedule_track(schedule, thread->object);
        int64_t since_ns = MT_MAX(thread->since_ns, lock->holder_since_ns);
        if (since_ns > finding.ts_ns) {
            finding.ts_ns = since_ns;
            finding.quality = since_ns == thread->since_ns ? thread->quality : lock->holder_quality;
        }
        thread->explained = true;
        first = MT_MIN(first, id);
        id = mt_schedule_blocker(schedule, id);
    } while (id != member);

    bool lasts = event->flags & MT_EVENT_TRUNCATED;
    finding.thread = name_of(judge, first);
    finding.subject = name_of(judge, mt_schedule_track(schedule, first)->object);
    finding.dur_ns = event->ts_ns - finding.ts_ns;
    finding.quality = MT_MAX(finding.quality, event->quality);
    struct mt_buf *text = NULL;
    if (lasts || finding.dur_ns)
        MT_TRY(add(judge, finding, &text));
    if (!text)
        return NULL;
    describe_cycle(text, judge, first);
    mt_buf_puts(text,
                lasts ? ". It still stands when the data ends, after " : ". It was broken after ");
    say_duration(text, finding.dur_ns, finding.quality);
    mt_buf_puts(text, lasts ? "." : ", as by a timeout.");
    return NULL;
}

static struct mt_error *judge_inversion(const struct mt_wait_judge *judge,
                                        const struct mt_span *wait)
{
    const struct mt_schedule_track *waiter = mt_schedule_track(judge->schedule, wait->track);
    struct mt_buf *text = NULL;
    if (waiter->inversion.total_ns > wait->total_ns / LEAST_INVERSION_SHARE)
        MT_TRY(add_wait(judge, MT_PRIORITY_INVERSION, wait, &text));
    if (!text)
        return NULL;
    mt_buf_puts(text, "Priority inversion: ");
    say_wait(text, judge, wait, " waited ");
    mt_buf_puts(text, ", while ");
    quote(text, judge, waiter->holders.leader);
    mt_buf_puts(text, " held it");
    say_where(text, judge, waiter->holder_path);
    mt_buf_printf(text, ". For %s of that, the less urgent ",
                  mt_label_duration(waiter->inversion.total_ns).text);
    say_rivals(text, judge, &waiter->inversion);
    mt_buf_puts(text, " kept ");
    quote(text, judge, waiter->preempted);
    mt_buf_puts(text, waiter->preempted == waiter->holders.leader
                          ? " from running."
                          : ", which it depended on, from running.");
    return NULL;
}

static bool holder_has_ended(const struct mt_wait_judge *judge, const struct mt_span *wait)
{
    return mt_schedule_track(judge->schedule, mt_schedule_blocker(judge->schedule, wait->track))
        ->ended;
}

/* A short piece of a running program shows too little of what is usual. */
static bool is_long_wait(const struct mt_wait_judge *judge, const struct mt_span *wait,
                         const struct mt_task_figures *history)
{
    const struct mt_schedule *schedule = judge->schedule;
    const struct mt_trace *trace = schedule->trace;
    int64_t dur_ns = wait->total_ns;
    if (trace->selection.to.given && dur_ns < LONG_WAIT_NS)
        return false;
    bool fills_data = judge->mid_run ? dur_ns >= MT_MAX(judge->data_ns, FIRST_LONG_WAIT_NS)
                                     : dur_ns > judge->data_ns / 4 * 3;
    if (mt_schedule_waits_for_lock(schedule, wait->track) ||
        mt_schedule_track(schedule, wait->track)->for_room) {
        int64_t usual_ns = mt_schedule_track(schedule, wait->object)->max_wait_ns;
        return dur_ns >= LONG_WAIT_NS || (fills_data && dur_ns) || holder_has_ended(judge, wait) ||
               (usual_ns && dur_ns / LONG_WAIT_FACTOR >= usual_ns && dur_ns > judge->data_ns / 4);
    }
    if (mt_trace_track(trace, wait->track)->role != MT_ORDINARY_THREAD ||
        dur_ns / LONG_WAIT_FACTOR < history->max_wait_ns)
        return false;
    if (history->waits >= ENOUGH_EARLIER_WAITS)
        return dur_ns > judge->data_ns / 4 || dur_ns >= LONG_WAIT_NS;
    if (mt_trace_track(trace, wait->object)->object_kind == MT_QUEUE)
        return false; /* a server that has had no work yet */
    return dur_ns >= LONG_WAIT_NS ? dur_ns > judge->data_ns / 2
                                  : !judge->mid_run && fills_data && dur_ns >= FIRST_LONG_WAIT_NS;
}

static struct mt_error *judge_long_wait(const struct mt_wait_judge *judge,
                                        const struct mt_span *wait,
                                        const struct mt_task_figures *history)
{
    struct mt_buf *text = NULL;
    if (is_long_wait(judge, wait, history))
        MT_TRY(add_wait(judge, MT_LONG_WAIT, wait, &text));
    if (!text)
        return NULL;
    mt_buf_puts(text, "Long wait: ");
    say_wait(text, judge, wait, " has waited ");
    mt_buf_puts(text, " when the data ends");
    mt_track_id holder = mt_schedule_blocker(judge->schedule, wait->track);
    if (holder) {
        mt_buf_puts(text, ", and ");
        quote(text, judge, holder);
        mt_buf_puts(text,
                    holder_has_ended(judge, wait) ? " has ended without giving it" : " holds it");
        say_where(text, judge, mt_schedule_track(judge->schedule, holder)->path);
    }
    if (history->waits && !holder)
        mt_buf_printf(text, ". Its longest wait or delay before that was %s.",
                      mt_label_duration(history->max_wait_ns).text);
    else
        mt_buf_puts(text, holder ? "." : ". It was never seen to be woken.");
    return NULL;
}

static void say_full(struct mt_buf *text, const struct mt_wait_judge *judge, mt_track_id queue)
{
    int64_t capacity = mt_trace_track(judge->schedule->trace, queue)->capacity;
    mt_buf_puts(text, "Full queue: ");
    quote(text, judge, queue);
    mt_buf_puts(text, " had no room");
    if (capacity)
        mt_buf_printf(text, " in its capacity of %s", mt_label_count(capacity).text);
    mt_buf_puts(text, ", so ");
}

static struct mt_error *judge_full_queue(const struct mt_wait_judge *judge,
                                         const struct mt_span *wait)
{
    struct mt_buf *text = NULL;
    if (wait->total_ns)
        MT_TRY(add_wait(judge, MT_FULL_QUEUE, wait, &text));
    if (!text)
        return NULL;
    say_full(text, judge, wait->object);
    quote(text, judge, wait->track);
    mt_buf_puts(text, " waited ");
    say_duration(text, wait->total_ns, wait->quality);
    mt_buf_puts(text, " to send");
    say_where(text, judge, wait->path);
    mt_buf_char(text, '.');
    return NULL;
}

static struct mt_error *add_starvation(const struct mt_wait_judge *judge, mt_track_id id,
                                       const struct mt_ready_stretch *ready)
{
    struct mt_buf *text;
    MT_TRY(add(judge,
               (struct mt_finding){.kind = MT_STARVATION,
                                   .thread = name_of(judge, id),
                                   .ts_ns = ready->ts_ns,
                                   .dur_ns = ready->dur_ns,
                                   .quality = ready->quality},
               &text));
    if (!text)
        return NULL;
    mt_buf_puts(text, "Starvation: ");
    quote(text, judge, id);
    mt_buf_puts(text, " was ready for ");
    say_duration(text, ready->dur_ns, ready->quality);
    say_where(text, judge, ready->path);
    mt_buf_puts(text, " without running");
    if (ready->rivals.leader) {
        mt_buf_puts(text, ", while ");
        say_rivals(text, judge, &ready->rivals);
        mt_buf_puts(text, " had the CPU");
    }
    mt_buf_char(text, '.');
    return NULL;
}

/* Whether a shorter stretch is starvation depends on how long the data is, which is not known yet.
 */
static struct mt_error *judge_ready(const struct mt_wait_judge *judge,
                                    const struct mt_span *stretch, bool lasts)
{
    struct mt_schedule_track *thread = mt_schedule_track(judge->schedule, stretch->track);
    if (stretch->total_ns < (lasts ? STARVED_AT_END_NS : STARVED_IN_SHORT_DATA_NS) ||
        thread->explained ||
        mt_trace_track(judge->schedule->trace, stretch->track)->role == MT_IDLE_THREAD)
        return NULL;
    struct mt_ready_stretch ready = {stretch->begin_ns, stretch->total_ns, stretch->quality,
                                     stretch->path,
                                     mt_schedule_rivals_since(judge->schedule, stretch->begin_ns)};
    if (ready.dur_ns >= STARVED_NS)
        return add_starvation(judge, stretch->track, &ready);
    if (ready.dur_ns > thread->longest_ready.dur_ns)
        thread->longest_ready = ready;
    return NULL;
}

struct mt_error *mt_judge_data(struct mt_wait_judge judge, const struct mt_heap_use *heap)
{
    const struct mt_schedule *schedule = judge.schedule;
    for (mt_track_id id = 1; id < schedule->tracks.count; id++) {
        struct mt_ready_stretch *ready = &mt_schedule_track(schedule, id)->longest_ready;
        bool is_piece = judge.mid_run || schedule->trace->selection.to.given;
        if (is_piece ? ready->dur_ns >= MT_MAX(judge.data_ns, STARVED_IN_SHORT_DATA_NS)
                     : ready->dur_ns > judge.data_ns / 2)
            MT_TRY(add_starvation(&judge, id, ready));
        ready->dur_ns = 0;
    }
    /* A program that starts allocates much and frees little. */
    if (judge.goes_on && !judge.mid_run && judge.data_ns < START_UP_NS)
        return NULL;
    for (size_t i = 0; i < heap->growths.count; i++) {
        const struct mt_heap_growth *growth = &heap->growths.items[i];
        mt_track_id thread = growth->last.track;
        int64_t ran_until_ns =
            thread < schedule->tracks.count ? mt_schedule_track(schedule, thread)->ran_until_ns : 0;
        MT_TRY(mt_heap_use_judge(growth, schedule->trace, judge.now_ns - judge.data_ns,
                                 ran_until_ns ? ran_until_ns : judge.now_ns, judge.findings));
    }
    return NULL;
}

struct mt_error *mt_judge_stretch(const struct mt_wait_judge *judge, const struct mt_event *event,
                                  const struct mt_span *stretch,
                                  const struct mt_task_figures *history)
{
    bool lasts = event->flags & MT_EVENT_TRUNCATED;
    if (event->state == MT_RUNNING)
        mt_findings_end_long_wait(judge->findings, name_of(judge, event->track));
    if (stretch && stretch->state == MT_RUNNABLE)
        return judge_ready(judge, stretch, lasts);
    MT_TRY(judge_deadlock(judge, event, event->track));
    if (!stretch || !stretch->object)
        return NULL;
    const struct mt_schedule_track *thread = mt_schedule_track(judge->schedule, event->track);
    MT_TRY(mt_schedule_waited_for_room(judge->schedule, event) ? judge_full_queue(judge, stretch)
                                                               : judge_inversion(judge, stretch));
    bool explained = thread->explained || thread->inversion.total_ns > stretch->total_ns / 2;
    return lasts && !explained ? judge_long_wait(judge, stretch, history) : NULL;
}

struct mt_error *mt_judge_object(const struct mt_wait_judge *judge, const struct mt_event *event)
{
    const struct mt_schedule *schedule = judge->schedule;
    if (event->kind != MT_EVENT_FULL) {
        mt_track_id holder = mt_schedule_track(schedule, event->track)->holder;
        for (size_t i = 0; holder != event->holder && i < schedule->waiters.count; i++)
            if (mt_schedule_track(schedule, schedule->waiters.items[i])->object == event->track)
                MT_TRY(judge_deadlock(judge, event, schedule->waiters.items[i]));
        return NULL;
    }
    struct mt_buf *text;
    MT_TRY(add_wait(judge, MT_FULL_QUEUE,
                    &(struct mt_span){.track = event->from_track,
                                      .object = event->track,
                                      .begin_ns = event->ts_ns},
                    &text));
    if (!text)
        return NULL;
    say_full(text, judge, event->track);
    quote(text, judge, event->from_track);
    mt_buf_puts(text, " failed to send.");
    return NULL;
}
