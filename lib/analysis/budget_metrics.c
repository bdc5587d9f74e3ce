#include "analysis/budget_metrics.h"

#include "analysis/coverage.h"
#include "analysis/merge.h"
#include "ring/facts.h"

const char *mt_doubt_text(enum mt_doubt doubt)
{
    static const char *const texts[] = {
        [MT_DOUBT_IMPRECISE] = "the figure is not known closely enough",
        [MT_DOUBT_LOSS] = "the trace lacks a part of the run",
        [MT_DOUBT_PARTIAL_CALLS] = "some calls were not seen from start to end",
        [MT_DOUBT_CORRECTED] = "the times are estimates",
        [MT_DOUBT_NO_CPU_TIME] = "the trace does not tell its CPU time",
        [MT_DOUBT_PROFILE] = "a profile has samples and no times",
        [MT_DOUBT_OLD_INPUT] = ("an older mtrace stored an input without this figure (make the "
                                "report again from its trace, or record again)"),
        [MT_DOUBT_NO_PERIOD] = "no two calls follow each other on one track",
        [MT_DOUBT_CALLS_STOP] = ("the calls stop early or start late (if they should, narrow the "
                                 "window with --from or --to)"),
        [MT_DOUBT_OVERLONG] = ("a call that was not seen from start to end is already longer than "
                               "every finished one"),
        [MT_DOUBT_GAP] = "a call spans a gap in the recording, and is too long with that gap",
        [MT_DOUBT_GUESS] = "a call was kept open across a gap in which it may have returned",
        [MT_DOUBT_NO_STATES] = "the trace does not tell when tasks wait and when they are woken",
        [MT_DOUBT_NEVER_WOKEN] = "it was never seen to be woken",
        [MT_DOUBT_UNSEEN_WAKE_UPS] = "some of its wake-ups are not in the trace",
        [MT_DOUBT_CUT_DELAY] = ("one that was not seen from start to end may be longer than every "
                                "finished one"),
        [MT_DOUBT_NO_STACK] = "the trace does not tell how much of its stack it used",
        [MT_DOUBT_NO_OBJECTS] = "the trace does not tell what tasks wait for",
        [MT_DOUBT_HIDDEN_TRACKS] = "--track hides the findings that involve other tasks",
        [MT_DOUBT_NO_HEAP] = "the trace has no allocations",
        [MT_DOUBT_UNSEEN_BLOCKS] = ("blocks that were allocated before the data began, or before a "
                                    "gap, are not counted"),
        [MT_DOUBT_CUT_FRAMES] =
            ("frames that were not seen from start to end may change that (choose "
             "a window between frames with --from or --to)"),
        [MT_DOUBT_ASSUMED_DEADLINE] = ("the trace does not tell the display's refresh rate (record "
                                       "its vsync, or limit the 'max' of the frame's span)"),
        [MT_DOUBT_NO_RATE] = "no frame directly follows another",
    };
    return texts[doubt];
}

/* A histogram has each duration to within 1%, and the minimum and maximum exactly. */
static void add_histogram(struct mt_high_calls *calls, int64_t last_low,
                          const struct mt_stats *stats)
{
    if (!stats->count || stats->max <= last_low)
        return;
    int64_t edge = mt_stats_bucket_of(last_low);
    bool straddles = edge == mt_stats_bucket_of(last_low + 1) && stats->min <= last_low;
    int64_t over = 0;
    int64_t unsure = 0;
    for (size_t at = 0; at < stats->histogram.count; at++) {
        const struct mt_bucket *bucket = &stats->histogram.items[at];
        over += bucket->value > edge ? bucket->count : 0;
        unsure += bucket->value == edge && straddles ? bucket->count : 0;
    }
    int64_t sure = stats->min > last_low ? stats->count : MT_MAX(over, 1);
    calls->valid += sure;
    calls->valid_unsure += MT_MAX(over + unsure - sure, 0);
}

void mt_high_calls_add_row(struct mt_high_calls *calls, const struct mt_limit *limit,
                           const struct mt_report_row *row)
{
    add_histogram(calls, mt_limit_last_low(limit), &row->stats);
    /* The duration of a call that is not valid is known only if it is the slowest call of all. */
    if (row->slowest.total_ns > mt_limit_last_low(limit)) {
        bool known = row->slowest.quality != MT_VALID && !(mt_report_has_estimated_stats(row) &&
                                                           row->slowest.total_ns == row->stats.max);
        calls->others += known;
        calls->others_unsure += MT_MAX(row->calls - row->stats.count - known, 0);
    } else if (row->max_with_gaps_ns > mt_limit_last_low(limit)) {
        calls->others_unsure += MT_MAX(row->calls - row->stats.count, 0);
    }
}

void mt_budget_row_add_unmatched(struct mt_report_row *row, const struct mt_report_row *unmatched)
{
    if (!row->calls || unmatched->max_cut_ns > row->slowest.total_ns)
        row->slowest =
            (struct mt_report_call){.total_ns = unmatched->max_cut_ns, .quality = MT_ESTIMATED};
    if (!row->stats.count || unmatched->max_cut_ns > row->stats.max)
        row->overlong_calls = mt_add_clamped(MT_MAX(row->overlong_calls, 0), unmatched->calls);
    row->calls = mt_add_clamped(row->calls, unmatched->calls);
    row->estimated_calls = mt_add_clamped(row->estimated_calls, unmatched->calls);
    row->total_ns = mt_add_clamped(row->total_ns, unmatched->total_ns);
}

static struct mt_figure unknown(enum mt_doubt reason)
{
    return (struct mt_figure){.may_be_higher = reason};
}

static struct mt_figure figure_of(int64_t value, enum mt_doubt may_be_higher)
{
    return (struct mt_figure){
        .known = true, .value = mt_value_int(value), .may_be_higher = may_be_higher};
}

static enum mt_doubt doubt_of_loss(const struct mt_metric_input *input)
{
    const struct mt_trace *trace = input->report->trace;
    return mt_coverage_of(trace).whole && mt_trace_quality(trace) == MT_VALID ? MT_NO_DOUBT
                                                                              : MT_DOUBT_LOSS;
}

/* A sum is only a lower bound if calls may have been lost, or if any call's time is one. */
static enum mt_doubt doubt_of_sum(const struct mt_metric_input *input)
{
    if (doubt_of_loss(input))
        return MT_DOUBT_LOSS;
    return mt_report_has_estimated_stats(input->row) ? MT_DOUBT_CORRECTED
           : input->row->estimated_calls             ? MT_DOUBT_PARTIAL_CALLS
                                                     : MT_NO_DOUBT;
}

static bool is_high(const struct mt_metric_input *input, int64_t value)
{
    return value > mt_limit_last_low(input->limit);
}

/* Returns how many calls may be hangs. An older input tells only that its slowest call is one. */
static int64_t overlong_calls(const struct mt_report_row *row)
{
    if (row->overlong_calls >= 0)
        return row->overlong_calls;
    return row->slowest.total_ns > row->stats.max ? MT_MAX(row->calls - row->stats.count, 0) : 0;
}

/* `with_gaps_ns` is the figure if the missing time inside the calls is counted. */
static enum mt_doubt doubt_of_calls(const struct mt_metric_input *input, int64_t with_gaps_ns)
{
    return input->row->gap_ns > 0 && is_high(input, with_gaps_ns) ? MT_DOUBT_GAP
           : !input->row->stats.count                             ? MT_DOUBT_PARTIAL_CALLS
           : overlong_calls(input->row)                           ? MT_DOUBT_OVERLONG
                                                                  : MT_NO_DOUBT;
}

/* An upper limit on a maximum is about the calls that were seen. A lower one asks for a single
 * call anywhere in the run, which may be among those that were not. */
static enum mt_doubt doubt_of_maximum(const struct mt_metric_input *input)
{
    return input->limit->is_lower ? doubt_of_sum(input)
                                  : doubt_of_calls(input, input->row->max_with_gaps_ns);
}

/* Returns how many of the high calls may be high only by a guess. */
static int64_t high_guesses(const struct mt_metric_input *input)
{
    const struct mt_report_row *row = input->row;
    if (row->guessed_calls <= 0 || !is_high(input, row->max_guessed_ns))
        return 0;
    bool slowest_is_sure =
        row->slowest.total_ns > row->max_guessed_ns && row->slowest.total_ns > row->stats.max;
    return MT_MAX(MT_MIN(row->guessed_calls, input->high_calls.others - slowest_is_sure), 0);
}

static struct mt_figure read_max(const struct mt_metric_input *input)
{
    const struct mt_report_row *row = input->row;
    int64_t whole_ns = row->stats.count ? row->stats.max : 0;
    struct mt_figure figure =
        figure_of(MT_MAX(whole_ns, row->slowest.total_ns), doubt_of_maximum(input));
    if (!is_high(input, whole_ns) && high_guesses(input) &&
        high_guesses(input) == input->high_calls.others)
        figure.may_be_lower = MT_DOUBT_GUESS;
    return figure;
}

/* Tells whether the percentile is high among the whole calls and some others that are high. */
static bool ranks_high(const struct mt_metric_input *input, int64_t low, int64_t others)
{
    int64_t count = mt_add_clamped(input->row->stats.count, others);
    return count && low < mt_nearest_rank(count, input->limit->per_million, MT_MILLION);
}

static struct mt_figure read_percentile(const struct mt_metric_input *input)
{
    const struct mt_report_row *row = input->row;
    struct mt_high_calls high = input->high_calls;
    if (input->limit->per_million == MT_MILLION)
        return read_max(input);
    if (input->unmatched && is_high(input, input->unmatched->max_cut_ns)) {
        high.others = mt_add_clamped(high.others, 1);
        high.others_unsure = mt_add_clamped(high.others_unsure, input->unmatched->calls - 1);
    }
    int64_t overlong = overlong_calls(row);
    if (!row->stats.count && !high.others)
        return unknown(MT_DOUBT_PARTIAL_CALLS);
    int64_t low = row->stats.count - high.valid;
    bool surely_high = ranks_high(input, low, high.others);
    int64_t count = mt_add_clamped(row->stats.count, surely_high ? high.others : overlong);
    int64_t rank = mt_nearest_rank(count, input->limit->per_million, MT_MILLION);
    int64_t value =
        rank > row->stats.count ? row->slowest.total_ns : mt_stats_at_rank(&row->stats, rank);
    struct mt_figure figure = figure_of(value, MT_NO_DOUBT);
    if (ranks_high(input, low - high.valid_unsure, mt_add_clamped(high.others, high.others_unsure)))
        figure.may_be_higher = row->gap_ns > 0 && is_high(input, row->max_with_gaps_ns)
                                   ? MT_DOUBT_GAP
                                   : MT_DOUBT_IMPRECISE;
    else if (ranks_high(input, low, overlong))
        figure.may_be_higher = MT_DOUBT_OVERLONG;
    if (surely_high && !ranks_high(input, low, high.others - high_guesses(input)))
        figure.may_be_lower = MT_DOUBT_GUESS;
    /* The histogram's error must not contradict the verdict. */
    int64_t last_low = mt_limit_last_low(input->limit);
    if (surely_high)
        value = MT_MAX(value, mt_add_clamped(last_low, 1));
    else if (!figure.may_be_higher)
        value = MT_MIN(value, last_low);
    else
        figure.may_be_lower = figure.may_be_higher;
    figure.value = mt_value_int(value);
    figure.approximate =
        value != row->stats.min && value != row->stats.max && value != row->slowest.total_ns;
    return figure;
}

static struct mt_figure read_mean(const struct mt_metric_input *input)
{
    const struct mt_report_row *row = input->row;
    int64_t mean = mt_report_mean_with_hangs(row);
    if (mean < 0 || row->calls <= 0)
        return unknown(MT_DOUBT_PARTIAL_CALLS);
    int64_t with_gaps_ns = mt_add_clamped(row->total_ns, MT_MAX(row->gap_ns, 0)) / row->calls;
    struct mt_figure figure = figure_of(mean, doubt_of_calls(input, with_gaps_ns));
    if (row->guessed_ns > 0 && !is_high(input, mt_stats_mean(&row->stats)) &&
        !is_high(input, (row->total_ns - row->guessed_ns) / row->calls))
        figure.may_be_lower = MT_DOUBT_GUESS;
    return figure;
}

static struct mt_figure sum_of(const struct mt_metric_input *input, int64_t sum_ns)
{
    if (sum_ns < 0)
        return unknown(MT_DOUBT_NO_CPU_TIME);
    struct mt_figure figure = figure_of(sum_ns, doubt_of_sum(input));
    if (input->row->guessed_ns > 0 && !is_high(input, sum_ns - input->row->guessed_ns))
        figure.may_be_lower = MT_DOUBT_GUESS;
    return figure;
}

/* The time of a callee that was lost to damage may count as its caller's own. That of the kernel's
 * spans always does, so that a verdict does not depend on which kernel events were recorded. */
static struct mt_figure own_sum_of(const struct mt_metric_input *input, int64_t sum_ns,
                                   int64_t in_kernel_ns)
{
    mt_metric_add_optional(&sum_ns, in_kernel_ns);
    struct mt_figure figure = sum_of(input, sum_ns);
    figure.in_kernel_ns = figure.known ? in_kernel_ns : 0;
    if (input->limit->is_lower && mt_trace_quality(input->report->trace) != MT_VALID)
        figure.may_be_lower = MT_DOUBT_LOSS;
    return figure;
}

static struct mt_kernel_time kernel_time(const struct mt_metric_input *input)
{
    return mt_kernel_time_of(&input->report->kernel_times, input->row->name);
}

static struct mt_figure read_total(const struct mt_metric_input *input)
{
    return sum_of(input, input->row->total_ns);
}

static struct mt_figure read_self(const struct mt_metric_input *input)
{
    return own_sum_of(input, input->row->self_ns, kernel_time(input).wall_ns);
}

static struct mt_figure read_cpu(const struct mt_metric_input *input)
{
    return sum_of(input, input->row->cpu_ns);
}

static struct mt_figure read_self_cpu(const struct mt_metric_input *input)
{
    return own_sum_of(input, input->row->self_cpu_ns, kernel_time(input).cpu_ns);
}

static struct mt_figure read_calls(const struct mt_metric_input *input)
{
    const struct mt_report_row *row = input->row;
    struct mt_figure figure = figure_of(row->calls, doubt_of_loss(input));
    /* A loss can cut one call into several parts, so all the parts together prove only one. */
    int64_t proven = row->stats.count + (row->calls > row->stats.count);
    bool may_be_cut = input->limit->is_lower || mt_trace_quality(input->report->trace) != MT_VALID;
    if (may_be_cut && proven <= mt_limit_last_low(input->limit))
        figure.may_be_lower = doubt_of_loss(input);
    return figure;
}

static struct mt_figure read_max_cpu(const struct mt_metric_input *input)
{
    const struct mt_report_row *row = input->row;
    if (row->cpu_ns < 0)
        return unknown(MT_DOUBT_NO_CPU_TIME);
    if (!mt_report_has_span_metrics(row) || row->max_cpu_ns < 0)
        return unknown(MT_DOUBT_OLD_INPUT);
    struct mt_figure figure = figure_of(row->max_cpu_ns, doubt_of_maximum(input));
    if (row->guessed_calls > 0 && row->max_cpu_ns <= row->max_guessed_ns)
        figure.may_be_lower = MT_DOUBT_GUESS;
    return figure;
}

/* Returns the longest period minus `base_ns`. A loop that has died has no long period, but the one
 * that its last call started is at least as long as the rest of the data. */
static struct mt_figure longest_period_over(const struct mt_metric_input *input, int64_t base_ns)
{
    const struct mt_report_row *row = input->row;
    if (row->periods <= 0)
        return unknown(mt_report_has_span_metrics(row) ? MT_DOUBT_NO_PERIOD : MT_DOUBT_OLD_INPUT);
    bool stops = row->partial_period_ns - base_ns > mt_limit_last_low(input->limit);
    return figure_of(row->max_period_ns - base_ns, stops ? MT_DOUBT_CALLS_STOP : MT_NO_DOUBT);
}

static struct mt_figure read_period(const struct mt_metric_input *input)
{
    if (input->limit->is_lower && input->row->periods > 0)
        return figure_of(input->row->min_period_ns, MT_NO_DOUBT);
    return longest_period_over(input, 0);
}

static struct mt_figure read_jitter(const struct mt_metric_input *input)
{
    struct mt_figure figure = longest_period_over(input, input->row->min_period_ns);
    if (input->limit->is_lower && !figure.may_be_higher)
        figure.may_be_higher = doubt_of_loss(input);
    return figure;
}

static struct mt_figure read_load(const struct mt_metric_input *input)
{
    const struct mt_trace *trace = input->report->trace;
    int64_t seen_ns = mt_trace_seen_ns(trace);
    if (input->task->sum.cpu_ns < 0 || seen_ns <= 0)
        return unknown(MT_DOUBT_NO_CPU_TIME);
    double cpu_ns = (double)input->task->sum.cpu_ns;
    struct mt_figure figure = {.known = true,
                               .value = mt_value_real(100 * cpu_ns / (double)seen_ns)};
    /* While one CPU has no data, the task may have run there. */
    double most_ns = cpu_ns + (double)trace->partly_missing_ns;
    if (mt_limit_is_high(input->limit, mt_value_real(100 * most_ns / (double)seen_ns)))
        figure.may_be_higher = MT_DOUBT_LOSS;
    return figure;
}

static struct mt_figure read_value(const struct mt_metric_input *input)
{
    enum mt_doubt doubt = input->report->counters.incomplete ? MT_DOUBT_OLD_INPUT : MT_NO_DOUBT;
    if (input->limit->is_lower)
        return (struct mt_figure){
            .known = true, .value = input->counter->min, .may_be_lower = doubt};
    return (struct mt_figure){.known = true, .value = input->counter->max, .may_be_higher = doubt};
}

/* An older input may be the only reason that a figure is missing. */
static struct mt_figure unrecorded(const struct mt_metric_input *input, enum mt_doubt reason)
{
    return unknown(mt_report_has_old_input(input->report) ? MT_DOUBT_OLD_INPUT : reason);
}

static enum mt_doubt doubt_of_old_input(const struct mt_metric_input *input)
{
    return mt_report_has_old_input(input->report) ? MT_DOUBT_OLD_INPUT : MT_NO_DOUBT;
}

static struct mt_worst_case longest_of(const struct mt_delay *delay)
{
    bool is_cut = delay->cut_count && delay->max_cut_ns > mt_stats_max(&delay->stats);
    int64_t dur_ns = is_cut ? delay->max_cut_ns : delay->stats.max;
    return (struct mt_worst_case){.known = true,
                                  .ts_ns = is_cut ? delay->max_cut_ts_ns : delay->max_ts_ns,
                                  .dur_ns = dur_ns,
                                  .quality = is_cut ? MT_ESTIMATED : MT_VALID,
                                  .rank = dur_ns};
}

/* Delays are judged as the calls of a saved report are, and those that are cut as unfinished calls.
 */
static struct mt_figure read_as_calls(struct mt_metric_input input, const struct mt_delay *delay)
{
    struct mt_worst_case longest = longest_of(delay);
    struct mt_report_row row = {
        .calls = mt_add_clamped(delay->stats.count, delay->cut_count),
        .estimated_calls = delay->cut_count,
        .total_ns = (int64_t)MT_MIN(delay->stats.sum + (uint64_t)delay->max_cut_ns, INT64_MAX),
        .stats = delay->stats,
        .slowest = {.total_ns = longest.dur_ns, .quality = longest.quality},
        .overlong_calls = longest.quality == MT_VALID ? 0 : delay->cut_count,
    };
    input.row = &row;
    add_histogram(&input.high_calls, mt_limit_last_low(input.limit), &delay->stats);
    if (delay->cut_count && is_high(&input, delay->max_cut_ns)) {
        input.high_calls.others = 1;
        input.high_calls.others_unsure = delay->cut_count - 1;
    }
    struct mt_figure figure = input.limit->of_mean ? read_mean(&input) : read_percentile(&input);
    enum mt_doubt *doubts[] = {&figure.may_be_higher, &figure.may_be_lower};
    for (size_t i = 0; i < MT_COUNT(doubts); i++)
        if (*doubts[i] == MT_DOUBT_PARTIAL_CALLS || *doubts[i] == MT_DOUBT_OVERLONG)
            *doubts[i] = MT_DOUBT_CUT_DELAY;
    figure.worst = longest;
    figure.delays = row.calls;
    figure.cut_delays = delay->cut_count;
    return figure;
}

/* Time that was restored after a sleep of the CPU lies only in waits. */
static bool has_estimated_delays(const struct mt_metric_input *input, enum mt_delay_kind kind)
{
    const struct mt_delay *delays = input->task->sum.task.delays;
    bool has_waits = kind == MT_JOB && delays[MT_JOB].stats.sum != delays[MT_RESPONSE].stats.sum;
    return mt_ring_facts(input->report->trace)->overhead_subtracted ||
           (has_waits && mt_report_has_corrected_times(input->report));
}

static struct mt_figure read_delays(const struct mt_metric_input *input, enum mt_delay_kind kind)
{
    const struct mt_task_figures *task = &input->task->sum.task;
    const struct mt_delay *delay = &task->delays[kind];
    if (input->task->sum.runnable_ns < 0)
        return unknown(MT_DOUBT_NO_STATES);
    if (!delay->stats.count && !delay->cut_count)
        return unrecorded(input, task->unwoken ? MT_DOUBT_UNSEEN_WAKE_UPS : MT_DOUBT_NEVER_WOKEN);
    struct mt_figure figure = read_as_calls(*input, delay);
    enum mt_doubt unseen = task->unwoken ? MT_DOUBT_UNSEEN_WAKE_UPS : MT_NO_DOUBT;
    unseen = mt_report_has_old_input(input->report) ? MT_DOUBT_OLD_INPUT : unseen;
    /* Those that are missing cannot lower the maximum, but can lower a mean or a percentile. */
    bool is_max = !input->limit->of_mean && input->limit->per_million == MT_MILLION;
    if (unseen)
        figure.may_be_higher = unseen;
    if (unseen && !is_max && input->limit->is_lower)
        figure.may_be_lower = unseen;
    enum mt_doubt *passing = input->limit->is_lower ? &figure.may_be_lower : &figure.may_be_higher;
    if (!*passing && has_estimated_delays(input, kind))
        *passing = MT_DOUBT_CORRECTED;
    return figure;
}

/* An interrupt does not wait, and an idle thread never stops being ready. */
static struct mt_figure delays_of(const struct mt_metric_input *input, enum mt_delay_kind kind)
{
    struct mt_figure figure = read_delays(input, kind);
    figure.not_for_globs = !input->task->has_work;
    return figure;
}

static struct mt_figure read_latency(const struct mt_metric_input *input)
{
    return delays_of(input, MT_LATENCY);
}

static struct mt_figure read_response(const struct mt_metric_input *input)
{
    return delays_of(input, MT_RESPONSE);
}

static struct mt_figure read_job(const struct mt_metric_input *input)
{
    return delays_of(input, MT_JOB);
}

static struct mt_figure read_stack(const struct mt_metric_input *input)
{
    int64_t used = input->task->sum.task.stack_used;
    enum mt_doubt doubt = input->task->lacks_stack ? MT_DOUBT_NO_STACK : doubt_of_old_input(input);
    struct mt_figure figure = used ? figure_of(used, doubt) : unrecorded(input, MT_DOUBT_NO_STACK);
    figure.not_for_globs = !input->task->has_thread;
    return figure;
}

static struct mt_figure read_peak(const struct mt_metric_input *input)
{
    const struct mt_heap_use *heap = &input->report->heap;
    if (!heap->allocations)
        return unrecorded(input, MT_DOUBT_NO_HEAP);
    struct mt_figure figure = figure_of(heap->peak_bytes, doubt_of_loss(input));
    if (heap->unmatched_frees || heap->unfollowed_blocks ||
        mt_coverage_of(input->report->trace).selected)
        figure.may_be_higher = MT_DOUBT_UNSEEN_BLOCKS;
    if (mt_report_has_old_input(input->report))
        figure.may_be_higher = MT_DOUBT_OLD_INPUT;
    figure.worst = (struct mt_worst_case){.known = true,
                                          .ts_ns = heap->peak_ts_ns,
                                          .dur_ns = MT_UNKNOWN_NS,
                                          .rank = heap->peak_bytes};
    return figure;
}

/* Returns what the trace lacks for showing such findings, if anything. */
static enum mt_doubt blind_spot(const struct mt_report *report, enum mt_finding_kind kind)
{
    /* A saved report has its selection only in words. */
    if (mt_str_has(mt_trace_name(report->trace, report->trace->selected), "--track"))
        return MT_DOUBT_HIDDEN_TRACKS;
    if (kind == MT_HEAP_GROWTH)
        return mt_heap_use_is_known(&report->heap) ? MT_NO_DOUBT : MT_DOUBT_NO_HEAP;
    if (!report->trace->has_states || !report->trace->events)
        return MT_DOUBT_NO_STATES;
    return kind == MT_STARVATION || kind == MT_FINDING_KINDS || report->objects.rows.count
               ? MT_NO_DOUBT
               : MT_DOUBT_NO_OBJECTS;
}

static struct mt_worst_case worst_of(const struct mt_finding *finding)
{
    const int64_t per_kind = INT64_MAX / MT_FINDING_KINDS;
    return (struct mt_worst_case){.known = true,
                                  .ts_ns = finding->ts_ns,
                                  .dur_ns = finding->dur_ns,
                                  .quality = finding->quality,
                                  .rank = (MT_FINDING_KINDS - 1 - finding->kind) * per_kind +
                                          MT_MIN(finding->dur_ns, per_kind - 1),
                                  .finding = finding};
}

static struct mt_figure read_findings(const struct mt_metric_input *input)
{
    const struct mt_findings *findings = &input->report->findings;
    enum mt_doubt blind = blind_spot(input->report, input->findings);
    struct mt_figure figure = figure_of(0, doubt_of_old_input(input));
    for (size_t i = 0; i < findings->rows.count; i++) {
        const struct mt_finding *finding = &findings->rows.items[i];
        if ((input->findings == MT_FINDING_KINDS || input->findings == finding->kind) &&
            !figure.value.integer++)
            figure.worst = worst_of(finding);
    }
    if (!figure.may_be_higher)
        figure.may_be_higher = blind || !input->limit->is_lower ? blind : doubt_of_loss(input);
    figure.known = figure.value.integer || !figure.may_be_higher;
    figure.not_for_globs = input->findings == MT_FINDING_KINDS ||
                           (!figure.known && (figure.may_be_higher == MT_DOUBT_NO_HEAP ||
                                              figure.may_be_higher == MT_DOUBT_NO_OBJECTS));
    return figure;
}

/* Completes a figure about frames, of which `row` has the one to blame. */
static struct mt_figure about_frames(const struct mt_metric_input *input, struct mt_figure figure,
                                     const struct mt_frame_row *row)
{
    const struct mt_worst_frame *frame = row && row->worst_count ? row->worst : NULL;
    if (frame)
        figure.worst = (struct mt_worst_case){.known = true,
                                              .ts_ns = frame->ts_ns,
                                              .dur_ns = frame->dur_ns,
                                              .quality = frame->quality,
                                              .rank = mt_budget_frame_rank(frame),
                                              .frames = row};
    figure.not_for_globs |= input->of_all_frames;
    if (input->report->frames.incomplete)
        *(input->limit->is_lower ? &figure.may_be_lower : &figure.may_be_higher) =
            MT_DOUBT_OLD_INPUT;
    return figure;
}

/* As with any estimate, a deadline that is assumed can break a budget, but proves none. */
static struct mt_figure about_late_frames(const struct mt_metric_input *input,
                                          struct mt_figure figure)
{
    if (input->frames->assumed)
        *(input->limit->is_lower ? &figure.may_be_lower : &figure.may_be_higher) =
            MT_DOUBT_ASSUMED_DEADLINE;
    return about_frames(input, figure, input->frames->worst);
}

static struct mt_figure read_late(const struct mt_metric_input *input)
{
    const struct mt_budget_frames *frames = input->frames;
    struct mt_figure figure = figure_of(frames->late, doubt_of_loss(input));
    if (!figure.may_be_higher &&
        is_high(input, mt_add_clamped(frames->late, frames->cut - frames->cut_late)))
        figure.may_be_higher = MT_DOUBT_CUT_FRAMES;
    return about_late_frames(input, figure);
}

static struct mt_figure read_late_share(const struct mt_metric_input *input)
{
    const struct mt_budget_frames *frames = input->frames;
    double late = (double)frames->late;
    double judged = (double)frames->whole + (double)frames->cut_late;
    double unsure = (double)(frames->cut - frames->cut_late);
    if (judged <= 0)
        return about_frames(input, unknown(MT_DOUBT_CUT_FRAMES), NULL);
    struct mt_figure figure = {.known = true, .value = mt_value_real(100 * late / judged)};
    if (mt_limit_is_high(input->limit, mt_value_real(100 * (late + unsure) / (judged + unsure))))
        figure.may_be_higher = MT_DOUBT_CUT_FRAMES;
    if (!mt_limit_is_high(input->limit, mt_value_real(100 * late / (judged + unsure))))
        figure.may_be_lower = MT_DOUBT_CUT_FRAMES;
    return about_late_frames(input, figure);
}

/* A frame lowers the rate only once the next one begins, so a hang at the end is not in it. */
static struct mt_figure read_fps(const struct mt_metric_input *input)
{
    const struct mt_budget_frames *frames = input->frames;
    const struct mt_frame_row *row = input->limit->is_lower ? frames->slowest : frames->fastest;
    struct mt_figure figure = unknown(MT_DOUBT_NO_RATE);
    if (row)
        figure = (struct mt_figure){.known = true, .value = mt_value_real(mt_frame_row_fps(row))};
    if (frames->cut_late && input->limit->is_lower)
        figure.may_be_lower = MT_DOUBT_CUT_FRAMES;
    figure.not_for_globs = !row && !frames->late;
    if (!row || !input->limit->is_lower)
        return about_frames(input, figure, NULL);
    if (row->late || row->cut_late)
        return about_frames(input, figure, row);
    /* Every frame was in time, so the time went between them. */
    struct mt_frame_interval longest = row->longest_interval;
    if (longest.dur_ns)
        figure.worst = (struct mt_worst_case){
            .known = true,
            .ts_ns = longest.ts_ns,
            .dur_ns = longest.dur_ns,
            .rank = mt_budget_frame_rank(&(struct mt_worst_frame){.dur_ns = longest.dur_ns}),
            .frames = row,
            .is_interval = true};
    return about_frames(input, figure, NULL);
}

const struct mt_budget_metric mt_budget_metrics[] = {
    {"max", MT_SUBJECT_SPAN, MT_UNIT_NS, read_percentile, .blames_slowest = true,
     .single = MT_SINGLE_CALL},
    {"mean", MT_SUBJECT_SPAN, MT_UNIT_NS, read_mean, .blames_slowest = true},
    {"total", MT_SUBJECT_SPAN, MT_UNIT_NS, read_total, .blames_slowest = true},
    {"self", MT_SUBJECT_SPAN, MT_UNIT_NS, read_self, .blames_slowest = true},
    {"cpu", MT_SUBJECT_SPAN, MT_UNIT_NS, read_cpu, .blames_slowest = true},
    {"self_cpu", MT_SUBJECT_SPAN, MT_UNIT_NS, read_self_cpu, .blames_slowest = true},
    {"max_cpu", MT_SUBJECT_SPAN, MT_UNIT_NS, .read = read_max_cpu, .single = MT_SINGLE_CALL_CPU},
    {"calls", MT_SUBJECT_SPAN, MT_UNIT_CALLS, read_calls, .blames_slowest = true},
    {"period", MT_SUBJECT_SPAN, MT_UNIT_NS, read_period, .is_about_periods = true,
     .single = MT_SINGLE_PERIOD},
    {"jitter", MT_SUBJECT_SPAN, MT_UNIT_NS, read_jitter, .is_about_periods = true},
    {"load", MT_SUBJECT_TASK, MT_UNIT_PERCENT, .read = read_load},
    {"latency", MT_SUBJECT_TASK, MT_UNIT_NS, read_latency, .is_about_delays = true,
     .single = MT_SINGLE_LATENCY},
    {"response", MT_SUBJECT_TASK, MT_UNIT_NS, read_response, .is_about_delays = true,
     .single = MT_SINGLE_RESPONSE},
    {"job", MT_SUBJECT_TASK, MT_UNIT_NS, read_job, .is_about_delays = true,
     .single = MT_SINGLE_JOB},
    {"stack", MT_SUBJECT_TASK, MT_UNIT_BYTES, .read = read_stack, .single = MT_SINGLE_STACK},
    {"late", MT_SUBJECT_FRAMES, MT_UNIT_COUNT, .read = read_late},
    {"late", MT_SUBJECT_FRAMES, MT_UNIT_PERCENT, .read = read_late_share},
    {"fps", MT_SUBJECT_FRAMES, MT_UNIT_FPS, .read = read_fps},
    {"peak", MT_SUBJECT_HEAP, MT_UNIT_BYTES, .read = read_peak},
    {"findings", MT_SUBJECT_FINDINGS, MT_UNIT_COUNT, .read = read_findings},
    {"value", MT_SUBJECT_COUNTER, MT_UNIT_NONE, .read = read_value, .single = MT_SINGLE_VALUE},
    {0},
};

const struct mt_budget_metric *mt_budget_metric_named(struct mt_str name)
{
    for (const struct mt_budget_metric *metric = mt_budget_metrics; metric->name; metric++)
        if (mt_str_is(name, metric->name))
            return metric;
    return NULL;
}

struct mt_figure mt_budget_metric_read(const struct mt_budget_metric *metric,
                                       const struct mt_metric_input *input)
{
    if (metric->subject != MT_SUBJECT_COUNTER && input->report->weighed)
        return unknown(MT_DOUBT_PROFILE);
    struct mt_figure figure = metric->read(input);
    if (!figure.known || metric->subject != MT_SUBJECT_SPAN || metric->unit != MT_UNIT_NS)
        return figure;
    /* An estimate can break a budget, but cannot prove that it is met. */
    enum mt_doubt *passing = input->limit->is_lower ? &figure.may_be_lower : &figure.may_be_higher;
    if (!*passing && mt_report_has_estimated_stats(input->row))
        *passing = MT_DOUBT_CORRECTED;
    /* A call that never returned is ended with its caller, which may be far too late. */
    if (!*passing && input->limit->is_lower && input->row->estimated_calls &&
        mt_trace_health(input->report->trace).counts[MT_STACK_MISMATCHES])
        *passing = MT_DOUBT_PARTIAL_CALLS;
    return figure;
}
