#include "analysis/refresh.h"

#include "base/number.h"

enum {
    SHORTEST_PERIOD_NS = 2000000,
    /* A counter only ticks while someone asks for vsyncs, so slower ticks have skipped some. */
    LONGEST_TICK_NS = 22000000,
    /* For this long, a period is not replaced by weaker evidence. */
    FRESH_NS = 50000000,
};

static bool within(int64_t value, int64_t wanted, int percent)
{
    return llabs(value - wanted) * 100 <= wanted * percent;
}

/* Ticks are written by a thread, and so they jitter around the display's rate. */
static int64_t nominal_period_ns(int64_t measured_ns)
{
    static const int rates[] = {48, 60, 72, 90, 120, 144, 165, 240};
    for (size_t i = 0; i < MT_COUNT(rates); i++) {
        int64_t period_ns = (MT_NS_PER_SECOND + rates[i] / 2) / rates[i];
        if (within(measured_ns, period_ns, 6))
            return period_ns;
    }
    return measured_ns;
}

static void add_measured(struct mt_refresh *refresh, const struct mt_event *tick, int64_t period_ns)
{
    bool fresh = refresh->period_ns && tick->ts_ns - refresh->seen_ns < FRESH_NS;
    if (refresh->period_ns && !refresh->counter &&
        (fresh || within(period_ns, refresh->period_ns, 10)))
        return;
    /* One counter may tick at every second vsync while another ticks at each. */
    if (fresh && refresh->counter != tick->track && period_ns > refresh->period_ns)
        return;
    refresh->period_ns = period_ns;
    refresh->seen_ns = tick->ts_ns;
    refresh->counter = tick->track;
}

/* Two intervals in a row must agree, because a change of phase makes a single one differ. */
static void add_tick(struct mt_refresh *refresh, const struct mt_event *tick)
{
    struct mt_vsync_ticks *ticks = refresh->ticks;
    while (ticks->track && ticks->track != tick->track)
        if (++ticks == refresh->ticks + MT_COUNT(refresh->ticks))
            return;
    int64_t interval_ns = ticks->track ? tick->ts_ns - ticks->last_ns : 0;
    if (interval_ns < SHORTEST_PERIOD_NS || interval_ns > LONGEST_TICK_NS)
        interval_ns = 0;
    if (interval_ns && within(interval_ns, ticks->interval_ns, 6))
        add_measured(refresh, tick, nominal_period_ns((interval_ns + ticks->interval_ns) / 2));
    *ticks = (struct mt_vsync_ticks){tick->track, tick->ts_ns, interval_ns};
}

void mt_refresh_add(struct mt_refresh *refresh, const struct mt_event *event,
                    const struct mt_landmark *landmark)
{
    bool is_counter = event->kind == MT_EVENT_COUNTER;
    int64_t stated_ns = 0;
    if (landmark->kind == MT_LANDMARK_PERIOD_SPAN)
        stated_ns = mt_landmark_number(landmark, "period:");
    else if (landmark->kind == MT_LANDMARK_PERIOD_COUNTER && is_counter &&
             event->args[0].type == MT_ARG_INT)
        stated_ns = event->args[0].integer;
    else if (landmark->kind == MT_LANDMARK_VSYNC_COUNTER && is_counter &&
             !(event->flags & MT_EVENT_SYNTHETIC))
        add_tick(refresh, event);
    if (stated_ns < SHORTEST_PERIOD_NS || stated_ns > MT_NS_PER_SECOND)
        return;
    refresh->period_ns = stated_ns;
    refresh->seen_ns = event->ts_ns;
    refresh->counter = 0;
}
