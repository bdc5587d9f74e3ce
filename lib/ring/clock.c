#include "ring/clock.h"

#include "base/number.h"
#include "event/trace.h"
#include "ring/readings.h"
#include "ring/tick_periods.h"

static int64_t ns_of(const struct mt_ring_dump *dump, uint64_t ticks)
{
    return (int64_t)((mt_uint128)ticks * MT_NS_PER_SECOND / dump->frequency);
}

static struct mt_error *check_tick_periods(struct mt_ring_clock *clock,
                                           const struct mt_ring_dump *dump)
{
    if (clock->has_uneven_ticks)
        return NULL;
    struct mt_ring_tick_periods periods;
    MT_TRY(mt_ring_examine_tick_periods(dump, &periods));
    clock->has_uneven_ticks = periods.follow_work;
    if (periods.follow_work)
        mt_source_warn(clock->source,
                       "the timestamp seems to stop while the processor sleeps, which makes waits "
                       "too short and CPU shares too high: the tick's period varies from %s to %s "
                       "with the work done in it; call ram_trace_clock() in the tick, or take "
                       "timestamps from a timer that runs in sleep",
                       mt_label_duration(ns_of(dump, periods.shortest)).text,
                       mt_label_duration(ns_of(dump, periods.longest)).text);
    return NULL;
}

/* A timestamp that seems too fast is no fault of the trace, because a tick may as well be lost. One
 * that is too slow is, since its short times would let a budget pass. */
static void report_wrong_rate(struct mt_ring_clock *clock, const struct mt_ring_dump *dump)
{
    const struct mt_ring_sleep *sleep = &clock->sleep;
    bool is_slow = sleep->verdict == MT_CLOCK_TOO_SLOW;
    if (sleep->verdict == MT_CLOCK_OVERFLOWS) {
        mt_source_count(clock->source, MT_CLOCK_FAULTS, 1,
                        "the second clock gives more time than a trace can hold, so it is not "
                        "used; check the arguments of ram_trace_clock()");
    } else if (sleep->verdict == MT_CLOCK_SECOND_STOPS) {
        mt_source_warn(clock->source,
                       "the second clock, such as the kernel's tick, loses counts while the "
                       "processor is idle; the times are those of the timestamp");
    } else {
        clock->source->health.counts[MT_CLOCK_FAULTS] += is_slow;
        mt_source_warn(clock->source,
                       "timestamp_frequency looks wrong: it is %s Hz, but by the second clock the "
                       "timestamp runs at %s Hz; no time was changed, so correct it or the "
                       "frequency given to ram_trace_clock()%s",
                       mt_label_count(dump->frequency).text,
                       mt_label_count((int64_t)MT_MIN(sleep->measured_hz + 0.5, 1e18)).text,
                       !is_slow ? ", unless that clock loses counts"
                       : sleep->has_tasks && !sleep->has_idle_task
                           ? ", or name the task that sleeps with ram_trace_task_role()"
                           : "");
    }
}

static void pass_delays(struct mt_ring_clock *clock, size_t records)
{
    for (; clock->next_delay < clock->sleep.delays.count; clock->next_delay++) {
        const struct mt_ring_delay *delay = &clock->sleep.delays.items[clock->next_delay];
        if (delay->index >= records)
            return;
        ++*(delay->ticks < 0 ? &clock->passed.unknown : &clock->passed.restored);
    }
}

struct mt_error *mt_ring_clock_correct(struct mt_ring_clock *clock, struct mt_ring_dump *dump)
{
    struct mt_ring_sleep *sleep = &clock->sleep;
    pass_delays(clock, SIZE_MAX);
    MT_VEC_FREE(&sleep->delays);
    clock->next_delay = 0;
    clock->sleeps &= dump->link != MT_RING_UNRELATED;
    if (dump->link != MT_RING_SEAMLESS)
        clock->carry = (struct mt_ring_sleep_carry){0};
    if (!clock->sleeps && !clock->carry.readings.frequency && !mt_ring_second_frequency(dump)) {
        if (dump->streamed)
            mt_ring_idle_skip(&clock->carry.readings.pass, &dump->records);
        return check_tick_periods(clock, dump);
    }

    MT_TRY(mt_ring_restore_sleep(dump, clock->sleeps, &clock->carry, sleep));
    if (sleep->verdict > MT_CLOCK_SLEEPS && !clock->has_wrong_rate)
        report_wrong_rate(clock, dump);
    clock->has_wrong_rate |= sleep->verdict > MT_CLOCK_SLEEPS;
    clock->sleeps |= sleep->verdict == MT_CLOCK_SLEEPS;
    int64_t *sum = clock->sleeps ? &clock->slept_ns : &clock->wrapped_ns;
    *sum = mt_add_clamped(*sum, ns_of(dump, (uint64_t)sleep->restored_ticks));
    clock->unexplained_ns =
        mt_add_clamped(clock->unexplained_ns, ns_of(dump, (uint64_t)sleep->unexplained_ticks));
    clock->marks |= sleep->delays.count > 0;
    clock->source->corrected_times |= sleep->restored_ticks > 0;
    return NULL;
}

static void mark(const struct mt_ring_clock *clock, struct mt_ring_clock_passed since,
                 struct mt_event *event)
{
    enum mt_quality quality = since.unknown != clock->passed.unknown     ? MT_DEGRADED
                              : since.restored != clock->passed.restored ? MT_ESTIMATED
                                                                         : MT_VALID;
    event->quality = MT_MAX(event->quality, quality);
}

/* A call that is not among the open ones began before the first delay. */
static void end_call(const struct mt_ring_clock *clock, struct mt_ring_clock_track *track,
                     struct mt_event *event)
{
    while (track->calls.count && MT_VEC_LAST(&track->calls)->name != event->name)
        track->calls.count--;
    if (event->flags & MT_EVENT_UNWIND)
        mark(clock, (struct mt_ring_clock_passed){0}, event);
    else
        mark(clock,
             track->calls.count ? track->calls.items[--track->calls.count].passed
                                : (struct mt_ring_clock_passed){0},
             event);
}

struct mt_error *mt_ring_clock_mark(struct mt_ring_clock *clock, size_t records,
                                    struct mt_event *event)
{
    pass_delays(clock, records);
    MT_TRY(MT_VEC_COVER(&clock->tracks, event->track));
    struct mt_ring_clock_track *track = &clock->tracks.items[event->track];
    switch (event->kind) {
    case MT_EVENT_BEGIN:
        if (track->calls.count == MT_STACK_LIMIT)
            track->calls.count = 0;
        return MT_VEC_PUSH(&track->calls, (struct mt_ring_clock_call){event->name, clock->passed});
    case MT_EVENT_END:
        end_call(clock, track, event);
        return NULL;
    case MT_EVENT_SWITCH:
    case MT_EVENT_STATE:
    case MT_EVENT_GIVE:
        mark(clock, track->passed, event);
        track->passed = event->flags & MT_EVENT_NO_HANDOVER ? track->passed : clock->passed;
        return NULL;
    case MT_EVENT_TAKE:
        track->passed = clock->passed;
        return NULL;
    default:
        return NULL;
    }
}

void mt_ring_clock_report(struct mt_ring_clock *clock)
{
    if (clock->slept_ns)
        mt_source_warn(clock->source,
                       "the timestamp stops while the processor sleeps; %s was restored from the "
                       "second clock, so the times that include sleep are estimated%s",
                       mt_label_duration(clock->slept_ns).text,
                       clock->passed.unknown
                           ? ", and those with sleep that no two readings enclose "
                             "are degraded and too short"
                           : "");
    if (clock->wrapped_ns)
        mt_source_warn(
            clock->source,
            "the timestamp wrapped unseen; %s was restored from the second clock, so the "
            "times that include it are estimated; call ram_trace_tick() at least once "
            "in each wrap",
            mt_label_duration(clock->wrapped_ns).text);
    mt_source_count(clock->source, MT_CLOCK_FAULTS, clock->unexplained_ns > 0,
                    "the timestamp fell %s behind the second clock while no idle task ran, as in a "
                    "debugger's halt or a task that sleeps; that time is left out, so take "
                    "timestamps from a timer that runs on",
                    mt_label_duration(clock->unexplained_ns).text);
}

void mt_ring_clock_deinit(struct mt_ring_clock *clock)
{
    MT_VEC_FREE(&clock->sleep.delays);
    for (size_t i = 0; i < clock->tracks.count; i++)
        MT_VEC_FREE(&clock->tracks.items[i].calls);
    MT_VEC_FREE(&clock->tracks);
}
