/* Says which events to record, so that an answer of `mtrace why` can go further. */
#include "print/why_words.h"
#include "ring/facts.h"

/* Each is worth saying if it takes this share of the time. */
enum { LEAST_SHARE = 10 };

enum lack {
    NO_SWITCHES,
    NO_THREAD,
    NO_CONTEXT,
    NO_STATES,
    NO_WAKERS,
    NO_INTERRUPT,
    NO_REASON,
    NO_DATA,
    NO_SPAN,
    NO_LACK,
};

enum family { FIRMWARE, KERNEL, OTHER, FAMILIES };

static const char *const advice[NO_LACK][FAMILIES] = {
    [NO_SWITCHES] =
        {"The trace has no task switches, so time in other tasks would count as this call's own. "
         "With an RTOS, include its header from firmware/ports, or call ram_trace_task_switch(), "
         "ram_trace_task_ready() and ram_trace_task_wait().",
         "The trace has no scheduler events, so it cannot tell running from waiting. Record "
         "sched_switch and sched_waking or sched_wakeup: the category 'sched' of hitrace or "
         "atrace.",
         "The trace has no scheduler events, so it cannot tell running from waiting. A kernel "
         "trace with sched_switch and sched_waking, and these spans as trace marks, would."},
    [NO_THREAD] = {[KERNEL] = "The span belongs to no thread. Its chain is that of the thread that "
                              "finished it, which may have had other work too. To explain a "
                              "certain thread in this time, use --track, --from and --to."},
    [NO_CONTEXT] = {[KERNEL] =
                        "The trace does not show interrupts. A wakeup by a timer or a device "
                        "then names the thread that happened to run, so a step of the chain "
                        "may be chance. Record the category 'irq' to rule that out."},
    [NO_STATES] = {[FIRMWARE] =
                       "The trace does not say whether a task that is off the CPU is ready or "
                       "waits. Include your RTOS's header from firmware/ports, or call "
                       "ram_trace_task_wait() and ram_trace_task_ready().",
                   [OTHER] = "The trace has switches, but no thread states. Use the trace from "
                             "which it was exported."},
    [NO_WAKERS] = {"The trace does not say who woke each task. Call ram_trace_task_ready() where "
                   "the kernel makes one ready.",
                   "The trace does not say who woke each thread. Record sched_waking or "
                   "sched_wakeup.",
                   "The trace does not say who woke each thread. A kernel trace with sched_waking "
                   "does."},
    [NO_INTERRUPT] = {[KERNEL] = "To see which interrupt ended a wait, record irq_handler_entry, "
                                 "softirq_entry and their exits: the category 'irq'."},
    [NO_REASON] = {[KERNEL] = "To see where in the kernel a thread was blocked, record "
                              "sched_blocked_reason, and for disks block_rq_issue and "
                              "block_rq_complete."},
    [NO_DATA] = {"Part of this time has no data. Use a larger ring, or stream the trace.",
                 "Part of this time has no data. Use a larger buffer, or record fewer categories.",
                 "Part of this time has no data."},
    [NO_SPAN] = {"A task ran outside every traced function. Instrument its files with "
                 "-finstrument-functions to see what it did.",
                 "A thread ran outside every trace mark. Record its categories, or profile it with "
                 "hiperf or perf, to see what it did."},
};

static enum family family_of(const struct mt_source *source)
{
    if (mt_ring_facts_in(source))
        return FIRMWARE;
    return strcmp(source->format, "hitrace") == 0 ? KERNEL : OTHER;
}

static enum lack lack_of_wait(const struct mt_history *history, const struct mt_thread_activity *is)
{
    if (is->flags & MT_MAYBE_READY)
        return NO_STATES;
    if (!history->has_wakers && !(is->flags & MT_NEVER_WOKEN))
        return NO_WAKERS;
    if (is->flags & MT_UNINTERRUPTIBLE && !history->has_reasons)
        return NO_REASON;
    return is->flags & MT_WOKEN_BY_INTERRUPT && !is->other && !history->has_handlers ? NO_INTERRUPT
                                                                                     : NO_LACK;
}

static enum lack lack_of(const struct mt_why *why, const struct mt_thread_activity *is,
                         mt_path_id path)
{
    const struct mt_history *history = &why->search.history;
    if (is->flags & MT_LOST)
        return NO_DATA;
    if (is->flags & (MT_OUTSIDE_TRACE | MT_NOT_CREATED))
        return NO_LACK;
    if (!mt_trace_track_source(why->trace, is->thread)->has_cpu_time)
        return NO_SWITCHES;
    if (is->kind == MT_CAUSE_MISSING)
        return history->has_gaps ? NO_DATA : NO_LACK;
    if (is->kind == MT_CAUSE_WAITING)
        return lack_of_wait(history, is);
    return !path && mt_cause_track(is) ? NO_SPAN : NO_LACK;
}

/* Returns what makes a step of a chain doubtful. */
static enum lack lack_of_step(const struct mt_link *link)
{
    if (link->is.flags & MT_GUESSED)
        return NO_THREAD;
    return link->is.flags & MT_MAY_BE_CHANCE ? NO_CONTEXT : NO_LACK;
}

const char *mt_why_advice(const struct mt_why *why, size_t index)
{
    const struct mt_source *source =
        mt_trace_track_source(why->trace, why->answers.items[0].call.span.track);
    if (source->summarized)
        return index ? NULL
                     : "The capture keeps only its slowest calls, and no scheduler events. Record "
                       "with --keep raw to see their causes.";
    int64_t lacking_ns[NO_LACK + 1] = {0};
    for (size_t i = 0; i < why->answers.count; i++) {
        const struct mt_chain *chain = &why->answers.items[i].chain;
        for (size_t k = 1; k < chain->links.count; k++) {
            const struct mt_link *link = &chain->links.items[k];
            int64_t *sum_ns = &lacking_ns[link->first_child ? lack_of_step(link) : NO_LACK];
            *sum_ns = mt_add_clamped(*sum_ns, link->dur_ns);
        }
        for (size_t k = 0; k < chain->segments.count; k++) {
            const struct mt_segment *segment = &chain->segments.items[k];
            int64_t *sum_ns =
                &lacking_ns[lack_of(why, &chain->links.items[segment->link].is, segment->path)];
            *sum_ns = mt_add_clamped(*sum_ns, segment->dur_ns);
        }
    }
    const struct mt_found_call *slowest = &why->answers.items[0].call;
    if ((!slowest->begin_seen || !slowest->end_seen) && !why->search.question.at.given && !index--)
        return "The slowest call is cut off by the trace. Add --finished to explain the slowest of "
               "those that begin and end in it.";
    for (int lack = 0; lack < NO_LACK; lack++) {
        const char *text = advice[lack][family_of(source)];
        if (text && lacking_ns[lack] > why->dur_ns / LEAST_SHARE && !index--)
            return text;
    }
    return NULL;
}
