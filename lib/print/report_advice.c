/* report_advice.c: the report's advice on configuring the tracer, as text and as JSON. */
#include <math.h>

#include "analysis/link_advice.h"
#include "analysis/merge.h"
#include "io/table.h"
#include "print/report_advice.h"
#include "ring/facts.h"

/* Returns whether GCC's flag lists all of the functions. */
static bool put_functions(struct mt_buf *buf, const struct mt_report *report,
                          const struct mt_exclusions *advice)
{
    struct mt_table table;
    mt_table_init(&table, report->trace->has_cpu_time ? "of ring|calls|mean cpu|<name"
                                                      : "of ring|calls|mean|<name");
    bool all_in_flag = true;
    for (size_t i = 0; i < advice->count; i++) {
        const struct mt_exclusion *function = &advice->functions[i];
        const char *name = function->row->text.data;
        mt_table_percent(&table, function->bytes, mt_ring_facts_if_alone(report->trace)->bytes);
        mt_table_count(&table, function->row->calls);
        mt_table_duration(&table, function->mean_ns);
        if (function->also_matches.data)
            mt_table_printf(&table, "%s  [not in the flag: GCC would match %s too]", name,
                            function->also_matches.data);
        else
            mt_table_printf(&table, "%s%s", name, function->in_flag ? "" : "  [not in the flag]");
        all_in_flag &= function->in_flag;
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    return all_in_flag;
}

static void put_flag(struct mt_buf *buf, const struct mt_exclusions *advice)
{
    mt_buf_puts(buf, "    ");
    mt_advice_add_flag(buf, advice);
    mt_buf_char(buf, '\n');
}

static void put_exclusions(struct mt_buf *buf, const struct mt_report *report)
{
    struct mt_exclusions advice;
    mt_advice_exclusions(report, &advice);
    if (!advice.count)
        return;
    mt_buf_puts(buf, "\nFrequent functions that take more of the ring than of the time\n");
    bool all_in_flag = put_functions(buf, report, &advice);
    if (advice.factor_of_flag > 1) {
        mt_buf_printf(buf, "  With this GCC flag, the ring holds %.2f times as long:\n",
                      advice.factor_of_flag);
        put_flag(buf, &advice);
    }
    if (!all_in_flag)
        mt_buf_printf(
            buf, "  With __attribute__((no_instrument_function)) on all of them: %.2f times.\n",
            advice.factor_of_all);
}

static void put_speed(struct mt_buf *buf, const char *before, int64_t bytes, const char *after)
{
    mt_buf_printf(buf, "%s%s bytes a second (%s baud)%s", before, mt_label_count(bytes).text,
                  mt_label_count(mt_link_baud(bytes)).text, after);
}

static void put_link_exclusions(struct mt_buf *buf, const struct mt_report *report,
                                const struct mt_link_advice *advice)
{
    const struct mt_exclusions *exclusions = &advice->exclusions;
    if (!exclusions->count) {
        mt_buf_printf(buf, "  - Or trace less. %s\n",
                      report->trace->selected
                          ? "The report of the whole stream names the functions to exclude."
                          : "No frequent function was found in the ELF file (--elf) to exclude.");
        return;
    }
    put_speed(
        buf,
        advice->exclusions_suffice
            ? "  - Or exclude the functions below. The rest fits this link, at "
            : "  - Excluding the most frequent functions, below, is not enough for this link.\n"
              "    The rest would still need ",
        advice->needed_bytes_without, ".\n");
    mt_buf_puts(buf, "\nFunctions to exclude from the stream\n");
    bool all_in_flag = put_functions(buf, report, exclusions);
    if (exclusions->factor_of_flag > 1) {
        mt_buf_puts(buf, "  Use this GCC flag:\n");
        put_flag(buf, exclusions);
    }
    if (!all_in_flag)
        mt_buf_puts(
            buf,
            "  Give those that are not in the flag __attribute__((no_instrument_function)).\n");
}

static void put_larger_ring(struct mt_buf *buf, const struct mt_link_use *use,
                            const struct mt_link_advice *advice)
{
    mt_buf_printf(buf, "  - Or enlarge the ring from %s to %s bytes.\n",
                  mt_label_count(use->ring_bytes).text, mt_label_count(advice->ring_bytes).text);
}

static void put_link(struct mt_buf *buf, const struct mt_report *report,
                     const struct mt_link_advice *advice)
{
    static const char *const causes[] = {[MT_SLOW_LINK] = "the link is too slow",
                                         [MT_BURSTS] = "the link is too slow for the bursts",
                                         [MT_SELDOM_SENT] =
                                             "the ring filled while the link was idle"};
    const struct mt_link_use *use = &mt_ring_facts_if_alone(report->trace)->link;
    mt_buf_printf(
        buf, "\nThe stream dropped %s of its events: %s\n",
        mt_label_percent(use->dropped_events, mt_add_clamped(use->sent_events, use->dropped_events))
            .text,
        causes[advice->cause]);
    mt_buf_printf(
        buf, "  The firmware made %s events a second, and %s at the peak; each took %.1f bytes.\n",
        mt_label_count(advice->mean_events).text, mt_label_count(advice->peak_events).text,
        advice->bytes_per_event);
    put_speed(buf, "  The link carried ", advice->carried_bytes, "");
    mt_buf_printf(buf, ", and was idle %s of the time.\n",
                  mt_label_percent(MT_MIN(use->idle_ns, use->duration_ns), use->duration_ns).text);
    mt_buf_printf(buf, "  Estimated remedies, with a safety factor of %g:\n",
                  report->options.safety_factor);
    if (advice->cause == MT_SELDOM_SENT) {
        mt_buf_printf(buf, "  - Call ram_trace_stream() at least every %s; the ring fills in %s.\n",
                      mt_label_duration(advice->interval_ns).text,
                      mt_label_duration(advice->fill_ns).text);
        put_larger_ring(buf, use, advice);
        return;
    }
    put_speed(buf, "  - Use a link of ", advice->needed_bytes, ". If yours is that fast, call\n");
    mt_buf_puts(buf, "    ram_trace_stream() more often, or give the sink a larger buffer.\n");
    if (advice->needed_binary_bytes >= 0) {
        put_speed(buf, "  - Or stream in binary instead of text, which needs ",
                  advice->needed_binary_bytes, ".\n");
        mt_buf_puts(buf, advice->needed_binary_bytes <= advice->capacity_bytes
                             ? "    This link carries that.\n"
                             : "    That is still more than this link carries.\n");
    }
    if (advice->cause == MT_BURSTS)
        put_larger_ring(buf, use, advice);
    put_link_exclusions(buf, report, advice);
}

void mt_report_put_advice(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    struct mt_link_advice link;
    bool dropped = mt_link_advice_of(report, &link);
    if (mt_advice_applies(report)) {
        mt_buf_printf(buf, "\nRing size %s, with a safety factor of %g\n",
                      mt_ring_facts_if_alone(trace)->link.duration_ns
                          ? "that outlasts a pause in sending"
                          : "at this rate",
                      report->options.safety_factor);
        struct mt_table table;
        mt_table_init(&table, "window|bytes");
        for (size_t i = 0; i < report->options.window_count; i++) {
            mt_table_printf(&table, "%g ms", report->options.windows_ms[i]);
            mt_table_count(&table, mt_advice_ring_bytes(report, report->options.windows_ms[i]));
        }
        mt_table_finish_as(&table, report->options.markdown, buf);
    }
    if (dropped)
        put_link(buf, report, &link);
    else
        put_exclusions(buf, report);
    if (mt_ring_facts_if_alone(trace)->bench.count)
        mt_buf_puts(
            buf,
            "\nCost of tracing, as the device measured it; its cycles are ticks of its clock\n");
    if (mt_advice_overhead_percent(report) >= 0)
        mt_buf_printf(buf, "  Tracing took %.2f%% of the CPU, at %.1f ns an event; %s\n",
                      mt_advice_overhead_percent(report),
                      mt_ring_facts_if_alone(trace)->overhead_ns,
                      mt_ring_facts_if_alone(trace)->overhead_subtracted
                          ? "that was subtracted"
                          : "--subtract-overhead takes it out");
    for (size_t i = 0; i < mt_ring_facts_if_alone(trace)->bench.count; i++)
        mt_buf_printf(buf, "  %s = %s\n",
                      mt_trace_name(trace, mt_ring_facts_if_alone(trace)->bench.items[i].key).data,
                      mt_label_double(mt_ring_facts_if_alone(trace)->bench.items[i].value).text);
}

static void put_functions_json(struct mt_json *json, const struct mt_report *report,
                               const struct mt_exclusions *advice)
{
    mt_json_open(json, "functions", '[');
    for (size_t i = 0; i < advice->count; i++) {
        const struct mt_exclusion *function = &advice->functions[i];
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", function->row->text);
        mt_json_int(json, "calls", function->row->calls);
        mt_json_rounded(json, "ring_percent",
                        100.0 * (double)function->bytes /
                            (double)mt_ring_facts_if_alone(report->trace)->bytes,
                        3);
        mt_json_bool(json, "in_flag", function->in_flag);
        mt_json_text(json, "would_also_match", function->also_matches.data);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    struct mt_buf flag = {0};
    mt_advice_add_flag(&flag, advice);
    mt_json_text(json, "flag", flag.size ? mt_buf_c_str(&flag) : NULL);
    mt_buf_deinit(&flag);
}

static void put_exclusions_json(struct mt_json *json, const struct mt_report *report)
{
    struct mt_exclusions advice;
    mt_advice_exclusions(report, &advice);
    if (!advice.count) {
        mt_json_text(json, "exclude_advice", NULL);
        return;
    }
    mt_json_open(json, "exclude_advice", '{');
    put_functions_json(json, report, &advice);
    mt_json_rounded(json, "window_factor", advice.factor_of_flag, 2);
    mt_json_rounded(json, "window_factor_of_all", advice.factor_of_all, 2);
    mt_json_close(json, '}');
}

static void put_known(struct mt_json *json, const char *key, int64_t value)
{
    mt_json_int_if(json, key, value >= 0, value);
}

static void put_stream_json(struct mt_json *json, struct mt_link_use use)
{
    if (!use.sent_bytes) {
        mt_json_text(json, "stream", NULL);
        return;
    }
    mt_json_open(json, "stream", '{');
    for (const struct mt_link_use_member *member = mt_link_use_members; member->key; member++)
        mt_json_int(json, member->key, *mt_link_use_at(&use, member));
    mt_json_close(json, '}');
}

static void put_link_json(struct mt_json *json, const struct mt_report *report)
{
    struct mt_link_advice advice;
    if (!mt_link_advice_of(report, &advice)) {
        mt_json_text(json, "link_advice", NULL);
        return;
    }
    mt_json_open(json, "link_advice", '{');
    mt_json_text(json, "quality", mt_quality_name(MT_ESTIMATED));
    mt_json_text(json, "cause", mt_drop_cause_name(advice.cause));
    mt_json_int(json, "mean_events_per_second", advice.mean_events);
    mt_json_int(json, "peak_events_per_second", advice.peak_events);
    mt_json_rounded(json, "bytes_per_event", advice.bytes_per_event, 2);
    mt_json_int(json, "carried_bytes_per_second", advice.carried_bytes);
    put_known(json, "capacity_bytes_per_second", advice.capacity_bytes);
    mt_json_int(json, "needed_bytes_per_second", advice.needed_bytes);
    mt_json_int(json, "needed_baud", mt_link_baud(advice.needed_bytes));
    put_known(json, "binary_bytes_per_second", advice.needed_binary_bytes);
    put_known(json, "binary_baud", mt_link_baud(advice.needed_binary_bytes));
    put_known(json, "needed_ring_bytes", advice.ring_bytes);
    mt_json_int_if(json, "call_every_ns", advice.cause == MT_SELDOM_SENT, advice.interval_ns);
    put_functions_json(json, report, &advice.exclusions);
    put_known(json, "rest_bytes_per_second", advice.needed_bytes_without);
    mt_json_bool(json, "exclusions_suffice", advice.exclusions_suffice);
    mt_json_close(json, '}');
}

void mt_report_put_advice_json(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    mt_json_open(json, "buffer_advice", '[');
    for (size_t i = 0; mt_advice_applies(report) && i < report->options.window_count; i++) {
        mt_json_open(json, NULL, '{');
        mt_json_double(json, "window_ms", report->options.windows_ms[i]);
        mt_json_int(json, "bytes", mt_advice_ring_bytes(report, report->options.windows_ms[i]));
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');

    put_exclusions_json(json, report);
    put_stream_json(json, mt_ring_facts_if_alone(trace)->link);
    put_link_json(json, report);
    double overhead = mt_advice_overhead_percent(report);
    mt_json_rounded(json, "overhead_percent", overhead < 0 ? NAN : overhead, 3);
    mt_json_bool(json, "overhead_subtracted", mt_ring_facts_if_alone(trace)->overhead_subtracted);
    mt_json_bool(json, "corrected_times", mt_report_has_corrected_times(report));

    if (!mt_ring_facts_if_alone(trace)->bench.count) {
        mt_json_text(json, "bench", NULL);
        return;
    }
    mt_json_open(json, "bench", '{');
    for (size_t i = 0; i < mt_ring_facts_if_alone(trace)->bench.count; i++) {
        mt_json_key(json, mt_trace_name(trace, mt_ring_facts_if_alone(trace)->bench.items[i].key));
        mt_json_double(json, NULL, mt_ring_facts_if_alone(trace)->bench.items[i].value);
    }
    mt_json_close(json, '}');
}
