#include "analysis/link_advice.h"

#include <math.h>

#include "ring/facts.h"

enum { SLOT_BYTES = 8, TICK_BITS_PER_BYTE = 7, REFINEMENTS = 4 };

const char *mt_drop_cause_name(enum mt_drop_cause cause)
{
    static const char *const names[] = {"slow_link", "bursts", "seldom_sent"};
    return names[cause];
}

static int64_t round_up(double value)
{
    return (int64_t)fmin(ceil(value - 1e-9), 1e17);
}

/* Returns the share of the bytes that is left with `factor` times fewer events. Those events lie
 * further apart, so their time differences take more bytes. */
static double share_left(const struct mt_link_use *use, double factor)
{
    if (isinf(factor))
        return 0;
    double event_bytes = (double)MT_MAX(use->binary_bytes, 1) / (double)use->sent_events;
    return (1 + log2(factor) / TICK_BITS_PER_BYTE / event_bytes) / factor;
}

static void find_exclusions(const struct mt_report *report, const struct mt_link_use *use,
                            struct mt_link_advice *advice)
{
    double excess = (double)advice->needed_bytes / (double)advice->capacity_bytes;
    double factor = excess;
    for (int i = 0; i < REFINEMENTS; i++)
        factor *= excess * share_left(use, factor);
    /* The shares of a selected part say nothing about the whole stream. */
    if (!report->trace->selected)
        advice->exclusions_suffice = mt_advice_exclusions_for(report, factor, &advice->exclusions);
    if (advice->exclusions.count)
        advice->needed_bytes_without = round_up((double)advice->needed_bytes *
                                                share_left(use, advice->exclusions.factor_of_all));
}

bool mt_link_advice_of(const struct mt_report *report, struct mt_link_advice *advice)
{
    const struct mt_ring_facts *facts = mt_ring_facts_if_alone(report->trace);
    const struct mt_link_use *use = &facts->link;
    if (!use->dropped_events || !use->sent_events || !use->sent_bytes || !use->duration_ns)
        return false;
    double safety = report->options.safety_factor;
    double seconds = (double)use->duration_ns / 1e9;
    double overtime = (double)use->overtime_ns / 1e9;
    double busy_seconds = fmax((double)(use->duration_ns - use->idle_ns) / 1e9, 0) + overtime;
    double mean = ((double)use->sent_events + (double)use->dropped_events) / seconds;
    double peak = mt_link_use_peak(use);
    double event_bytes = (double)use->sent_bytes / (double)use->sent_events;
    double capacity = busy_seconds > 0 ? (double)use->sent_bytes / busy_seconds : INFINITY;
    double needed = peak * event_bytes * safety;
    double slot_share = report->trace->events
                            ? (double)facts->bytes / SLOT_BYTES / (double)report->trace->events
                            : 1;
    double event_slots = fmax(slot_share, 1);
    double ring_slots = (double)use->ring_bytes / SLOT_BYTES;
    double margin = fmax(safety, 1); /* a smaller factor must not change the diagnosis */

    *advice = (struct mt_link_advice){
        .cause = mean * event_bytes * margin > capacity   ? MT_SLOW_LINK
                 : peak * event_bytes * margin > capacity ? MT_BURSTS
                                                          : MT_SELDOM_SENT,
        .mean_events = round_up(mean - 0.5),
        .peak_events = round_up(peak - 0.5),
        .bytes_per_event = event_bytes,
        .carried_bytes = round_up((double)use->sent_bytes / (seconds + overtime)),
        .capacity_bytes = isinf(capacity) ? -1 : round_up(capacity),
        .needed_bytes = round_up(needed),
        .needed_binary_bytes =
            use->binary_bytes < use->sent_bytes
                ? round_up(needed * (double)use->binary_bytes / (double)use->sent_bytes)
                : -1,
        .needed_bytes_without = -1,
        .ring_bytes = -1,
        .fill_ns = round_up(ring_slots / event_slots / peak * 1e9)};
    /* The ring goes on filling while it is emptied, and is emptied no faster than the link allows.
     */
    double spare = fmax(1 - peak * event_bytes / capacity, 0);
    advice->interval_ns = round_up((double)advice->fill_ns * spare / safety);
    if (advice->cause != MT_SELDOM_SENT)
        find_exclusions(report, use, advice);
    if (advice->cause != MT_SLOW_LINK)
        advice->ring_bytes =
            round_up((ring_slots + (double)use->most_dropped_events * event_slots) * safety) *
            SLOT_BYTES;
    return true;
}
