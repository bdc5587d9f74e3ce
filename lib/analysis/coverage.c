#include "analysis/coverage.h"

static bool has_uncounted_loss(const struct mt_health *health)
{
    const int64_t *counts = health->counts;
    /* The events of damaged blocks are counted as lost if the rest of the dump tells how many. */
    return (counts[MT_BAD_BLOCKS] && !counts[MT_LOST_EVENTS]) || counts[MT_SKIPPED_LINES] ||
           counts[MT_DAMAGED_INPUTS] || counts[MT_INHERITED_DAMAGE] || counts[MT_OUTAGES];
}

/* A saved report has its selection only in words, in which the renaming comes last. */
static bool is_narrowed(const struct mt_trace *trace)
{
    struct mt_str words = mt_trace_name(trace, trace->selected);
    return words.size && !mt_str_starts(words, "--rename ") &&
           !mt_str_is(words, "--ignore-numbers");
}

struct mt_coverage mt_coverage_of(const struct mt_trace *trace)
{
    struct mt_health health = mt_trace_health(trace);
    struct mt_coverage coverage = {
        .selected = is_narrowed(trace),
        .events = trace->events,
        .overwritten = health.counts[MT_OVERWRITTEN_EVENTS],
        .dropped = health.counts[MT_DROPPED_EVENTS],
        .lost = mt_add_clamped(
            health.counts[MT_LOST_EVENTS],
            mt_add_clamped(health.counts[MT_TORN_EVENTS], health.counts[MT_UNDECODED_SAMPLES])),
        .lost_uncounted = has_uncounted_loss(&health),
        .breaks_off = health.counts[MT_UNFINISHED_STREAMS] || health.counts[MT_RESTARTS],
        .joined_late = health.counts[MT_LATE_JOINS],
        .unmatched = health.counts[MT_UNMATCHED_ENDS],
        .seen_ns = mt_trace_seen_ns(trace),
        .missing_ns = trace->missing_ns,
    };
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        coverage.between_inputs |= mt_trace_source(trace, id)->follows_gap;
    int64_t unseen =
        mt_add_clamped(coverage.overwritten, mt_add_clamped(coverage.dropped, coverage.lost));
    coverage.whole = !mt_coverage_has_loss(&coverage) && mt_trace_quality(trace) != MT_MISSING;
    /* The tracers that write Chrome JSON say that they lost events, but not how many. */
    bool at_least = unseen && !strcmp(mt_trace_format(trace), "chrome");
    coverage.run_events = at_least || coverage.selected || coverage.lost_uncounted ||
                                  coverage.breaks_off || coverage.between_inputs
                              ? -1
                              : mt_add_clamped(trace->events, unseen);
    return coverage;
}

void mt_coverage_describe_losses(struct mt_buf *buf, const struct mt_coverage *coverage)
{
    const struct {
        int64_t count;
        const char *fate;
    } losses[] = {{coverage->overwritten,
                   coverage->joined_late ? "before the stream was joined" : "overwritten"},
                  {coverage->dropped, "dropped"},
                  {coverage->lost, "lost"}};
    const char *separator = " (";
    for (size_t i = 0; i < MT_COUNT(losses); i++) {
        if (!losses[i].count)
            continue;
        mt_buf_printf(buf, "%s%s %s", separator, mt_label_count(losses[i].count).text,
                      losses[i].fate);
        separator = ", ";
    }
    if (coverage->lost_uncounted) {
        mt_buf_printf(buf, "%san unknown number lost to damage", separator);
        separator = ", ";
    }
    if (coverage->between_inputs) {
        mt_buf_printf(buf, "%sthe time between its inputs unseen", separator);
        separator = ", ";
    }
    if (coverage->breaks_off)
        mt_buf_printf(buf, "%sany later events unseen", separator);
    mt_buf_char(buf, ')');
}

void mt_coverage_describe(struct mt_buf *buf, const struct mt_coverage *coverage)
{
    struct mt_label seen = mt_label_duration(coverage->seen_ns);
    if (coverage->whole) {
        if (coverage->selected)
            mt_buf_printf(buf, "the whole selection, of %s", seen.text);
        else
            mt_buf_puts(buf, "the whole run");
        if (coverage->missing_ns)
            mt_buf_printf(buf, ", apart from %s that was not recorded",
                          mt_label_duration(coverage->missing_ns).text);
        if (coverage->unmatched)
            mt_buf_printf(buf, ", %s %s end%s without a beginning",
                          coverage->missing_ns ? "and from" : "apart from",
                          mt_label_count(coverage->unmatched).text, mt_plural(coverage->unmatched));
        return;
    }
    if (coverage->selected) {
        mt_buf_printf(buf, "a selection of %s from a run that lacks events", seen.text);
    } else if (coverage->breaks_off && coverage->events) {
        mt_buf_printf(buf, "the run only up to where the stream breaks off: %s event%s, in %s",
                      mt_label_count(coverage->events).text, mt_plural(coverage->events),
                      seen.text);
    } else if (coverage->run_events > 0) {
        mt_buf_printf(buf, "only %s of %s events, or %s, in %s",
                      mt_label_count(coverage->events).text,
                      mt_label_count(coverage->run_events).text,
                      mt_label_percent(coverage->events, coverage->run_events).text, seen.text);
    } else if (coverage->events) {
        mt_buf_printf(buf, "only %s event%s, in %s", mt_label_count(coverage->events).text,
                      mt_plural(coverage->events), seen.text);
    } else {
        mt_buf_puts(buf, "no events");
    }
    if (mt_coverage_has_loss(coverage))
        mt_coverage_describe_losses(buf, coverage);
}
