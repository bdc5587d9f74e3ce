#include "why/activity.h"

/* One question. Each timeline that is consulted shortens the answer to its next change. */
struct question {
    const struct mt_history *history;
    int64_t ts_ns;
    struct mt_activity_stretch answer;
};

const char *mt_cause_kind_name(enum mt_cause_kind kind)
{
    static const char *const names[] = {"running", "interrupted", "preempted",
                                        "waiting", "missing",     "followed"};
    return names[kind];
}

mt_track_id mt_cause_track(const struct mt_thread_activity *cause)
{
    if (cause->kind == MT_CAUSE_INTERRUPTED || cause->kind == MT_CAUSE_PREEMPTED)
        return cause->other;
    return cause->kind == MT_CAUSE_MISSING ? 0 : cause->thread;
}

static const struct mt_track_history *history_of(const struct question *self, mt_track_id id)
{
    return &self->history->tracks.items[id];
}

static const struct mt_track *track_of(const struct question *self, mt_track_id id)
{
    return mt_trace_track(self->history->trace, id);
}

static void end_by(struct question *self, int64_t ts_ns)
{
    self->answer.until_ns = MT_MIN(self->answer.until_ns, ts_ns);
}

static void rate(struct question *self, enum mt_quality quality)
{
    self->answer.quality = MT_MAX(self->answer.quality, quality);
}

static struct mt_call_change call_of(struct question *self, mt_track_id id)
{
    const struct mt_track_history *track = history_of(self, id);
    size_t count = MT_CHANGES_UNTIL(&track->calls, self->ts_ns);
    if (count < track->calls.count)
        end_by(self, track->calls.items[count].ts_ns);
    return count ? track->calls.items[count - 1] : (struct mt_call_change){0};
}

static struct mt_owner_change owner_in(struct question *self, const struct mt_owner_changes *owners)
{
    size_t count = MT_CHANGES_UNTIL(&owners->list, self->ts_ns);
    if (count < owners->list.count)
        end_by(self, owners->list.items[count].ts_ns);
    return count ? owners->list.items[count - 1] : (struct mt_owner_change){.quality = MT_MISSING};
}

/* Returns the CPU that the thread next runs on, or 0. A switch that lasts no time counts too. */
static mt_track_id next_cpu(const struct question *self, mt_track_id thread)
{
    const struct mt_owner_changes *cpus = &history_of(self, thread)->owners;
    size_t count = MT_CHANGES_UNTIL(&cpus->list, self->ts_ns);
    return count < cpus->list.count ? cpus->list.items[count].owner : 0;
}

static mt_track_id last_cpu(const struct question *self, mt_track_id thread)
{
    const struct mt_owner_changes *cpus = &history_of(self, thread)->owners;
    size_t count = MT_CHANGES_UNTIL(&cpus->list, self->ts_ns);
    return count >= 2 ? cpus->list.items[count - 2].owner : 0;
}

/* Returns the CPU of the thread's source if it has only one, or else 0. */
static mt_track_id only_cpu(const struct question *self, mt_track_id thread)
{
    mt_track_id found = 0;
    for (mt_track_id id = 1; id < self->history->trace->tracks.count; id++) {
        if (track_of(self, id)->kind != MT_TRACK_CPU ||
            track_of(self, id)->source != track_of(self, thread)->source)
            continue;
        if (found)
            return 0;
        found = id;
    }
    return found;
}

static void answer(struct question *self, enum mt_cause_kind kind, mt_track_id other)
{
    self->answer.is.kind = kind;
    self->answer.is.other = other;
}

/* Answers if an interrupt has taken the CPU without a switch. */
static bool find_handler(struct question *self, mt_track_id cpu)
{
    struct mt_owner_change handler = owner_in(self, &history_of(self, cpu)->handlers);
    if (!handler.owner || handler.owner == self->answer.is.thread)
        return false;
    rate(self, handler.quality);
    answer(self, MT_CAUSE_INTERRUPTED, handler.owner);
    return true;
}

static void ask_running(struct question *self, mt_track_id cpu)
{
    if (!find_handler(self, cpu))
        answer(self, MT_CAUSE_RUNNING, 0);
}

static void ask_ready(struct question *self, mt_track_id cpu)
{
    struct mt_owner_change rival = {.quality = MT_MISSING};
    if (cpu)
        rival = owner_in(self, &history_of(self, cpu)->owners);
    if (rival.quality == MT_MISSING || rival.owner == self->answer.is.thread) {
        self->answer.is.flags = MT_KNOWN_READY;
        return;
    }
    if (find_handler(self, cpu))
        return;
    rate(self, rival.quality);
    if (rival.owner && track_of(self, rival.owner)->kind == MT_TRACK_INTERRUPT)
        answer(self, MT_CAUSE_INTERRUPTED, rival.owner);
    else
        answer(self, MT_CAUSE_PREEMPTED,
               track_of(self, rival.owner)->role == MT_IDLE_THREAD ? 0 : rival.owner);
}

/* A thread that serves interrupts or timers has nothing to do with a wait until it is woken to end
 * it. */
static bool serves_others(struct question *self, mt_track_id waker)
{
    if (!track_of(self, waker)->serves_interrupts &&
        track_of(self, waker)->role != MT_STANDBY_THREAD)
        return false;
    const struct mt_track_history *track = history_of(self, waker);
    size_t count = MT_CHANGES_UNTIL(&track->states, self->answer.woken_ns - 1);
    while (count > 1 && track->states.items[count - 1].ts_ns > self->ts_ns) {
        const struct mt_state_change *before = &track->states.items[count - 2];
        if ((before->state == MT_SLEEPING || before->state == MT_BLOCKED) && !before->holder) {
            end_by(self, track->states.items[count - 1].ts_ns);
            return true;
        }
        count--;
    }
    return false;
}

/* In a trace that hides interrupts, only a shared process or a binder call vouches for a waker. */
static bool may_be_chance(const struct question *self, mt_track_id waker, mt_path_id path)
{
    const struct mt_trace *trace = self->history->trace;
    const struct mt_track *thread = track_of(self, self->answer.is.thread);
    return mt_trace_source(trace, thread->source)->hides_interrupts &&
           thread->kind == MT_TRACK_THREAD && !track_of(self, waker)->serves_interrupts &&
           (!thread->pid || thread->pid != track_of(self, waker)->pid) &&
           !mt_trace_is_kernel_span(trace, mt_trace_path_name(trace, path));
}

static void ask_waiting(struct question *self, const struct mt_state_change *wait, mt_path_id path)
{
    struct mt_thread_activity *is = &self->answer.is;
    bool by_interrupt = wait->by_interrupt ||
                        (wait->waker && track_of(self, wait->waker)->kind == MT_TRACK_INTERRUPT);
    by_interrupt = by_interrupt || (wait->waker && serves_others(self, wait->waker));
    bool by_thread = wait->waker && wait->waker != is->thread && !by_interrupt &&
                     track_of(self, wait->waker)->role != MT_IDLE_THREAD;
    if (wait->state == MT_ABSENT && !by_thread) {
        is->flags = MT_NOT_CREATED;
        return;
    }
    answer(self, by_thread ? MT_CAUSE_ELSEWHERE : MT_CAUSE_WAITING,
           by_thread || by_interrupt ? wait->waker : 0);
    is->path = path;
    is->object = wait->object;
    is->reason = wait->reason;
    is->holder = wait->holder;
    bool in_kernel = wait->state == MT_BLOCKED && !wait->object &&
                     track_of(self, is->thread)->kind == MT_TRACK_THREAD;
    is->flags = (wait->io_wait ? MT_FOR_IO : 0) | (by_interrupt ? MT_WOKEN_BY_INTERRUPT : 0) |
                (wait->unfinished ? MT_NEVER_WOKEN : 0) | (in_kernel ? MT_UNINTERRUPTIBLE : 0) |
                (wait->state == MT_ABSENT ? MT_NOT_CREATED : 0);
    if (track_of(self, is->thread)->kind == MT_TRACK_ASYNC && wait->quality == MT_ESTIMATED)
        is->flags |= MT_GUESSED;
    if (by_thread && may_be_chance(self, wait->waker, path))
        is->flags |= MT_MAY_BE_CHANCE;
}

static void ask_by_state(struct question *self, mt_path_id path)
{
    mt_track_id thread = self->answer.is.thread;
    const struct mt_track_history *track = history_of(self, thread);
    size_t count = MT_CHANGES_UNTIL(&track->states, self->ts_ns);
    if (count < track->states.count)
        end_by(self, self->answer.woken_ns = track->states.items[count].ts_ns);
    if (!count) {
        self->answer.is.flags = track->states.count && !path ? MT_NOT_SEEN_YET : 0;
        return;
    }
    const struct mt_state_change *state = &track->states.items[count - 1];
    rate(self, state->quality);
    if (state->state == MT_RUNNING)
        ask_running(self, owner_in(self, &track->owners).owner);
    else if (state->state == MT_RUNNABLE)
        ask_ready(self, state->unfinished ? only_cpu(self, thread) : next_cpu(self, thread));
    else if (state->state != MT_STATE_UNKNOWN)
        ask_waiting(self, state, path);
}

/* For an interrupt, or a thread of which only the switches are known. */
static void ask_by_switches(struct question *self, mt_path_id path)
{
    mt_track_id thread = self->answer.is.thread;
    struct mt_owner_change run = owner_in(self, &history_of(self, thread)->owners);
    if (run.owner) {
        rate(self, run.quality);
        ask_running(self, run.owner);
        return;
    }
    mt_track_id cpu = last_cpu(self, thread);
    if (!cpu)
        return;
    struct mt_owner_change rival = owner_in(self, &history_of(self, cpu)->owners);
    if (rival.quality == MT_MISSING)
        return;
    rate(self, rival.quality);
    bool is_interrupt = rival.owner && track_of(self, rival.owner)->kind == MT_TRACK_INTERRUPT;
    if (is_interrupt && (rival.interrupted == thread ||
                         (path && track_of(self, thread)->kind != MT_TRACK_THREAD))) {
        answer(self, MT_CAUSE_INTERRUPTED, rival.owner);
        return;
    }
    rate(self, MT_ESTIMATED);
    answer(self, MT_CAUSE_WAITING, rival.owner);
    self->answer.is.path = path;
    self->answer.is.flags = MT_MAYBE_READY;
}

static void ask(struct question *self, mt_path_id path, bool alone)
{
    const struct mt_track *track = track_of(self, self->answer.is.thread);
    bool is_async = track->kind == MT_TRACK_ASYNC;
    if (!is_async && (alone || track->on_cpu)) {
        rate(self, alone ? MT_ESTIMATED : MT_VALID);
        if (path || track->kind == MT_TRACK_THREAD)
            ask_running(self, track->on_cpu);
        return;
    }
    if (!is_async && !mt_trace_source(self->history->trace, track->source)->has_cpu_time)
        return;
    if (is_async || (track->kind == MT_TRACK_THREAD && self->history->has_states))
        ask_by_state(self, path);
    else
        ask_by_switches(self, path);
}

struct mt_activity_stretch mt_activity_at(const struct mt_history *history, mt_track_id track,
                                          int64_t ts_ns, bool alone)
{
    struct question self = {
        history, ts_ns, {.is = {.kind = MT_CAUSE_MISSING, .thread = track}, .until_ns = INT64_MAX}};
    struct mt_activity_stretch *found = &self.answer;
    struct mt_call_change call = call_of(&self, track);
    const struct mt_trace *trace = history->trace;
    if (ts_ns < trace->begin_ns || ts_ns >= trace->end_ns) {
        found->is.flags = MT_OUTSIDE_TRACE;
        end_by(&self, ts_ns < trace->begin_ns ? trace->begin_ns : INT64_MAX);
    } else if (call.how == MT_CALLS_LOST) {
        found->is.flags = MT_LOST;
    } else {
        end_by(&self, trace->end_ns);
        ask(&self, call.path, alone);
    }
    mt_track_id charged = mt_cause_track(&found->is);
    if (charged && charged != track)
        call = call_of(&self, charged);
    else if (!charged && found->is.kind == MT_CAUSE_PREEMPTED)
        call.path = 0;
    found->path = call.how == MT_CALLS_LOST ? 0 : call.path;
    if (found->is.kind == MT_CAUSE_MISSING)
        found->quality = MT_MISSING;
    return *found;
}
