#include "analysis/advice.h"
#include "ring/facts.h"

#include <math.h>

enum { SLOT_BYTES = 8, MIN_CALLS = 16, MIN_RING_PERCENT = 4 };

bool mt_advice_applies(const struct mt_report *report)
{
    return mt_ring_facts_if_alone(report->trace)->bytes && mt_report_events_per_second(report) > 0;
}

/* Returns how much time on the device the data covers. It includes the tracer's overhead, even if
 * that was subtracted from the timeline. */
static double device_ns(const struct mt_trace *trace)
{
    return (double)(mt_trace_duration_ns(trace) - trace->missing_ns +
                    mt_ring_facts_if_alone(trace)->subtracted_ns);
}

int64_t mt_advice_ring_bytes(const struct mt_report *report, double window_ms)
{
    const struct mt_trace *trace = report->trace;
    const struct mt_link_use *link = &mt_ring_facts_if_alone(trace)->link;
    double filled_ns = link->duration_ns && link->sent_events
                           ? (double)trace->events * 1e9 / mt_link_use_peak(link)
                           : device_ns(trace);
    double bytes = (double)mt_ring_facts_if_alone(trace)->bytes * window_ms * 1e6 *
                   report->options.safety_factor / filled_ns;
    /* The small margin keeps rounding error from adding a slot to an exact result. */
    double slots = ceil(bytes / SLOT_BYTES - 1e-9);
    return (int64_t)fmin(slots, 1e17) * SLOT_BYTES;
}

static bool is_name_part(char c)
{
    return mt_is_word(c) || c == ':';
}

/* Removes a C++ function's parameters, or the file name that distinguishes static functions. */
static struct mt_str spelling_of(struct mt_str name)
{
    return mt_str_trim_end(mt_str_split(&name, '('));
}

static void rank(struct mt_exclusions *advice, struct mt_exclusion function)
{
    size_t at = advice->count;
    advice->count += at < MT_MAX_EXCLUSIONS;
    for (; at && advice->functions[at - 1].bytes < function.bytes; at--)
        if (at < MT_MAX_EXCLUSIONS)
            advice->functions[at] = advice->functions[at - 1];
    if (at < MT_MAX_EXCLUSIONS)
        advice->functions[at] = function;
}

static void choose_functions(const struct mt_report *report, bool only_cheap,
                             struct mt_exclusions *advice)
{
    const struct mt_trace *trace = report->trace;
    const struct mt_report_row *rows = report->spans.rows.items;
    double traced_ns = 0;
    for (size_t i = 0; i < report->spans.rows.count; i++)
        traced_ns += (double)(trace->has_cpu_time ? rows[i].self_cpu_ns : rows[i].self_ns);
    for (size_t i = 0; i < report->spans.rows.count; i++) {
        /* A whole call has two events in the ring, and any other has one. */
        int64_t bytes = (rows[i].calls + rows[i].stats.count) * SLOT_BYTES;
        double share = (double)bytes / (double)mt_ring_facts_if_alone(trace)->bytes;
        int64_t own_ns = trace->has_cpu_time ? rows[i].cpu_ns : rows[i].total_ns;
        bool cheap = share * 100 >= MIN_RING_PERCENT && (double)own_ns <= share * traced_ns;
        if (rows[i].calls >= MIN_CALLS && (cheap || !only_cheap) &&
            mt_intern_find(&mt_ring_facts_if_alone(trace)->functions, rows[i].text))
            rank(advice, (struct mt_exclusion){.row = &rows[i],
                                               .bytes = bytes,
                                               .mean_ns = own_ns / rows[i].calls,
                                               .spelling = spelling_of(rows[i].text)});
    }
}

/* GCC excludes every function whose name contains a listed name. Returns a function that `spelling`
 * would exclude by accident, if there is one. */
static struct mt_str find_other_match(const struct mt_trace *trace,
                                      const struct mt_exclusions *advice, struct mt_str spelling)
{
    for (size_t i = 0; i < mt_ring_facts_if_alone(trace)->functions.strings.count; i++) {
        struct mt_str other = mt_ring_facts_if_alone(trace)->functions.strings.items[i];
        /* The compiler's clones, such as f.part.0, are the same function. */
        struct mt_str rest = other;
        bool harmless = mt_str_find(spelling_of(other), spelling) == MT_STR_NOWHERE ||
                        (mt_str_equal(mt_str_split(&rest, '.'), spelling) && rest.size);
        for (size_t j = 0; j < advice->count && !harmless; j++)
            harmless = mt_str_equal(other, advice->functions[j].row->text);
        if (!harmless)
            return other;
    }
    return (struct mt_str){0};
}

/* Decides which of the chosen functions go into GCC's option, and works out the factors. */
static void weigh(const struct mt_report *report, struct mt_exclusions *advice)
{
    double bytes = (double)mt_ring_facts_if_alone(report->trace)->bytes;
    double left_by_flag = bytes;
    double left_by_all = bytes;
    for (size_t i = 0; i < advice->count; i++) {
        struct mt_exclusion *function = &advice->functions[i];
        struct mt_str unusual = function->spelling;
        mt_str_take(&unusual, is_name_part);
        if (function->spelling.size && !unusual.size) {
            function->also_matches = find_other_match(report->trace, advice, function->spelling);
            function->in_flag = !function->also_matches.data;
        }
        left_by_flag -= function->in_flag ? (double)function->bytes : 0;
        left_by_all -= (double)function->bytes;
    }
    advice->factor_of_flag = left_by_flag > 0 ? bytes / left_by_flag : INFINITY;
    advice->factor_of_all = left_by_all > 0 ? bytes / left_by_all : INFINITY;
}

void mt_advice_exclusions(const struct mt_report *report, struct mt_exclusions *advice)
{
    *advice = (struct mt_exclusions){0};
    if (!mt_ring_facts_if_alone(report->trace)->bytes)
        return;
    choose_functions(report, true, advice);
    weigh(report, advice);
}

/* Shortens the list to the first functions that reach the factor, if there are such. */
static bool keep_enough(const struct mt_report *report, double factor, struct mt_exclusions *advice)
{
    size_t chosen = advice->count;
    for (size_t count = 1; count <= chosen; count++) {
        advice->count = count;
        weigh(report, advice);
        if (advice->factor_of_all >= factor)
            return true;
    }
    return false;
}

bool mt_advice_exclusions_for(const struct mt_report *report, double factor,
                              struct mt_exclusions *advice)
{
    *advice = (struct mt_exclusions){0};
    if (!mt_ring_facts_if_alone(report->trace)->bytes)
        return false;
    choose_functions(report, true, advice);
    if (keep_enough(report, factor, advice))
        return true;
    advice->count = 0;
    choose_functions(report, false, advice);
    return keep_enough(report, factor, advice);
}

void mt_advice_add_flag(struct mt_buf *buf, const struct mt_exclusions *advice)
{
    const char *before = "-finstrument-functions-exclude-function-list=";
    for (size_t i = 0; i < advice->count; i++) {
        if (advice->functions[i].in_flag) {
            mt_buf_printf(buf, "%s%.*s", before, MT_STR_ARG(advice->functions[i].spelling));
            before = ",";
        }
    }
}

double mt_advice_overhead_percent(const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    if (mt_ring_facts_if_alone(trace)->overhead_ns <= 0 || device_ns(trace) <= 0)
        return -1;
    return 100 * mt_ring_facts_if_alone(trace)->overhead_ns * (double)trace->events /
           device_ns(trace);
}
