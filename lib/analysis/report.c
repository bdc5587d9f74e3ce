#include "analysis/report.h"

#include "analysis/edges.h"
#include "base/long_name.h"

enum { DEFAULT_TOP = 20 };

#define ROW(member) offsetof(struct mt_report_row, member)
#define TRACK(member) offsetof(struct mt_report_track, member)

/* A summary stores the metrics of one version in the order of these tables, so a new one goes last
 * among the stored ones. */
const struct mt_metric mt_row_metrics[] = {
    {"calls", ROW(calls), MT_METRIC_COUNT, .stored_since = 1},
    {"estimated_calls", ROW(estimated_calls), MT_METRIC_COUNT, .stored_since = 1},
    {"total_ns", ROW(total_ns), MT_METRIC_AMOUNT, .stored_since = 1},
    {"self_ns", ROW(self_ns), MT_METRIC_AMOUNT, .stored_since = 1},
    {"cpu_ns", ROW(cpu_ns), MT_METRIC_AMOUNT, .optional = true, .stored_since = 1},
    {"self_cpu_ns", ROW(self_cpu_ns), MT_METRIC_AMOUNT, .optional = true, .stored_since = 1},
    {0},
};

const struct mt_metric mt_span_metrics[] = {
    {"max_cpu_ns", ROW(max_cpu_ns), MT_METRIC_MOST, .optional = true, .stored_since = 2},
    {"periods", ROW(periods), MT_METRIC_COUNT, .optional = true, .stored_since = 2},
    {"min_period_ns", ROW(min_period_ns), MT_METRIC_LEAST, .optional = true, .stored_since = 2},
    {"max_period_ns", ROW(max_period_ns), MT_METRIC_MOST, .optional = true, .stored_since = 2},
    {"partial_period_ns", ROW(partial_period_ns), MT_METRIC_MOST, .optional = true,
     .stored_since = 2},
    {"unfinished_calls", ROW(unfinished_calls), MT_METRIC_COUNT, .optional = true,
     .stored_since = 2},
    {"overlong_calls", ROW(overlong_calls), MT_METRIC_COUNT, .optional = true, .stored_since = 2},
    {"max_cut_ns", ROW(max_cut_ns), MT_METRIC_MOST, .optional = true, .stored_since = 2},
    {"gap_ns", ROW(gap_ns), MT_METRIC_AMOUNT, .optional = true, .stored_since = 2},
    {"max_with_gaps_ns", ROW(max_with_gaps_ns), MT_METRIC_MOST, .optional = true,
     .stored_since = 2},
    {"guessed_calls", ROW(guessed_calls), MT_METRIC_COUNT, .optional = true, .stored_since = 2},
    {"guessed_ns", ROW(guessed_ns), MT_METRIC_AMOUNT, .optional = true, .stored_since = 2},
    {"max_guessed_ns", ROW(max_guessed_ns), MT_METRIC_MOST, .optional = true, .stored_since = 2},
    {0},
};

const struct mt_metric mt_unmatched_metrics[] = {
    {"calls", ROW(calls), MT_METRIC_COUNT, .stored_since = 2},
    {"total_ns", ROW(total_ns), MT_METRIC_AMOUNT, .stored_since = 2},
    {"max_ns", ROW(max_cut_ns), MT_METRIC_MOST, .stored_since = 2},
    {0},
};

const struct mt_metric mt_track_metrics[] = {
    {"runnable_ns", TRACK(runnable_ns), MT_METRIC_AMOUNT, .optional = true},
    {"sleeping_ns", TRACK(sleeping_ns), MT_METRIC_AMOUNT, .optional = true},
    {"blocked_ns", TRACK(blocked_ns), MT_METRIC_AMOUNT, .optional = true},
    {"missing_ns", TRACK(missing_ns), MT_METRIC_AMOUNT, .optional = true},
    {"weight", TRACK(weight), MT_METRIC_AMOUNT, .optional = true},
    {"samples", TRACK(samples), MT_METRIC_COUNT, .optional = true},
    {"cpu_ns", TRACK(cpu_ns), MT_METRIC_AMOUNT, .optional = true},
    {0},
};

const struct mt_metric mt_interrupt_metrics[] = {
    {"count", TRACK(runs), MT_METRIC_COUNT, .stored_since = 1},
    {"durations", TRACK(durations), MT_METRIC_STATS, .stored_since = 1},
    {"periods", TRACK(periods), MT_METRIC_STATS, .stored_since = 1},
    {0},
};

void mt_report_init(struct mt_report *report, const struct mt_trace *trace,
                    const struct mt_report_options *options)
{
    *report = (struct mt_report){.trace = trace,
                                 .schedule.trace = trace,
                                 .periods_since_ns = INT64_MIN,
                                 .gap_end_ns = INT64_MIN,
                                 .loss_end_ns = INT64_MIN};
    mt_ui_watch_init(&report->ui, trace, mt_frames_add, &report->frames, &report->startups);
    mt_report_set_options(report, options);
}

void mt_report_set_options(struct mt_report *report, const struct mt_report_options *options)
{
    static const double default_windows_ms[] = {100, 500, 1000};
    report->options = *options;
    if (!options->top)
        report->options.top = DEFAULT_TOP;
    if (options->safety_factor <= 0)
        report->options.safety_factor = 1.25;
    if (!options->window_count) {
        report->options.windows_ms = default_windows_ms;
        report->options.window_count = MT_COUNT(default_windows_ms);
    }
}

struct mt_error *mt_report_add_row(struct mt_report_rows *rows, mt_name_id parent, mt_name_id name)
{
    MT_TRY(MT_VEC_PUSH(&rows->rows, (struct mt_report_row){.name = name,
                                                           .parent = parent,
                                                           .max_cpu_ns = -1,
                                                           .min_period_ns = -1,
                                                           .max_period_ns = -1,
                                                           .partial_period_ns = -1}));
    return mt_map_put(&rows->index, mt_map_key(parent, name), (uint32_t)rows->rows.count);
}

static int compare_gaps(const void *left, const void *right)
{
    const struct mt_report_gap *a = left;
    const struct mt_report_gap *b = right;
    if (a->dur_ns != b->dur_ns)
        return MT_COMPARE(b->dur_ns, a->dur_ns);
    return a->ts_ns != b->ts_ns ? MT_COMPARE(a->ts_ns, b->ts_ns) : MT_COMPARE(a->track, b->track);
}

static void keep_longest_gaps(struct mt_report *report)
{
    size_t kept = MT_MAX(report->options.top, DEFAULT_TOP);
    MT_VEC_SORT(&report->gaps, compare_gaps);
    if (report->gaps.count > kept) {
        report->gaps.count = kept;
        report->shortest_gap_ns = MT_VEC_LAST(&report->gaps)->dur_ns;
    }
}

struct mt_error *mt_report_add_gap(struct mt_report *report, struct mt_report_gap gap)
{
    if (report->gaps.count / 2 > MT_MAX(report->options.top, DEFAULT_TOP))
        keep_longest_gaps(report);
    return MT_VEC_PUSH(&report->gaps, gap);
}

/* A time without a gap. */
struct stretch {
    int64_t begin_ns;
    int64_t end_ns;
    bool cuts_run;  /* it begins while the program runs, at a window or in a wrapped ring */
    bool continues; /* it belongs to the same run as the stretch before it */
};

/* The first and the last start of a call in a stretch. */
struct starts {
    bool any;
    int64_t first_ns;
    int64_t last_ns;
};

/* The time before the first call of a run is the program's start, and no part of a period. */
static int64_t cut_period_ns(struct stretch stretch, const struct mt_report_row *row,
                             struct starts starts)
{
    if (!starts.any)
        return stretch.end_ns - stretch.begin_ns;
    bool was_running = stretch.cuts_run || (stretch.continues && row->partial_period_ns >= 0);
    return MT_MAX(was_running ? starts.first_ns - stretch.begin_ns : 0,
                  stretch.end_ns - starts.last_ns);
}

static void add_cut_period(const struct mt_report *report, struct mt_report_row *row,
                           int64_t period_ns)
{
    if (row->partial_period_ns < 0) /* it was not called in the earlier stretches */
        row->partial_period_ns = report->longest_stretch_ns;
    row->partial_period_ns = MT_MAX(row->partial_period_ns, period_ns);
}

/* Covers the spans that have no period in the stretch, because they ran once or not at all. */
static struct mt_error *add_silences(struct mt_report *report, struct stretch stretch)
{
    struct starts *by_row = calloc(report->spans.rows.count + 1, sizeof *by_row);
    if (!by_row)
        return mt_error_no_memory();
    for (size_t i = 0; i < report->periods.series.count; i++) {
        const struct mt_period_series *series = &report->periods.series.items[i];
        struct starts *starts =
            &by_row[mt_map_get(&report->spans.index, mt_map_key(0, series->name))];
        if (!starts->any)
            *starts = (struct starts){true, series->first_begin_ns, series->last_begin_ns};
        starts->first_ns = MT_MIN(starts->first_ns, series->first_begin_ns);
        starts->last_ns = MT_MAX(starts->last_ns, series->last_begin_ns);
    }
    for (size_t i = 0; i < report->spans.rows.count; i++) {
        struct mt_report_row *row = &report->spans.rows.items[i];
        if (mt_report_has_span_metrics(row))
            add_cut_period(report, row, cut_period_ns(stretch, row, by_row[i + 1]));
    }
    free(by_row);
    return NULL;
}

struct mt_error *mt_report_end_periods(struct mt_report *report, int64_t end_ns, bool everywhere)
{
    bool is_first = report->periods_since_ns == INT64_MIN;
    int64_t since_ns = MT_MAX(mt_report_data_since_ns(report), report->periods_since_ns);
    struct stretch stretch = {
        .begin_ns = MT_MIN(since_ns, end_ns),
        .end_ns = end_ns,
        .cuts_run = report->follows_wrap || report->trace->selection.from.given,
    };
    struct stretch per_track = stretch; /* a span may start late on a further track */
    stretch.continues = !is_first && !report->follows_restart;
    if (everywhere && stretch.begin_ns < end_ns)
        MT_TRY(add_silences(report, stretch));
    for (size_t i = 0; i < report->periods.series.count; i++) {
        const struct mt_period_series *series = &report->periods.series.items[i];
        uint32_t number = mt_map_get(&report->spans.index, mt_map_key(0, series->name));
        if (!series->count || !number) /* a period follows a call that has ended, and has a row */
            continue;
        struct mt_report_row *row = &report->spans.rows.items[number - 1];
        mt_metric_add_optional(&row->periods, series->count);
        mt_metric_keep_least(&row->min_period_ns, series->min_ns);
        row->max_period_ns = MT_MAX(row->max_period_ns, series->max_ns);
        struct starts starts = {true, series->first_begin_ns, series->last_begin_ns};
        add_cut_period(report, row, cut_period_ns(per_track, row, starts));
    }
    if (everywhere && stretch.cuts_run)
        report->longest_stretch_ns = MT_MAX(report->longest_stretch_ns, end_ns - stretch.begin_ns);
    report->periods_since_ns = end_ns;
    mt_periods_clear(&report->periods);
    return NULL;
}

static int compare_totals(const void *left, const void *right)
{
    const struct mt_report_row *a = left;
    const struct mt_report_row *b = right;
    if (a->parent != b->parent)
        return MT_COMPARE(a->parent, b->parent);
    return a->total_ns != b->total_ns ? MT_COMPARE(b->total_ns, a->total_ns)
                                      : mt_str_compare(a->text, b->text);
}

static int compare_self_times(const void *left, const void *right)
{
    const struct mt_report_row *a = left;
    const struct mt_report_row *b = right;
    /* A task that sleeps in a function must not make that function the top one. */
    if (a->self_cpu_ns != b->self_cpu_ns)
        return MT_COMPARE(b->self_cpu_ns, a->self_cpu_ns);
    return a->self_ns != b->self_ns ? MT_COMPARE(b->self_ns, a->self_ns) : compare_totals(a, b);
}

static void sort_rows(const struct mt_trace *trace, struct mt_report_rows *rows,
                      int (*compare)(const void *, const void *))
{
    for (size_t i = 0; i < rows->rows.count; i++) {
        struct mt_report_row *row = &rows->rows.items[i];
        row->text = mt_trace_name(trace, row->name);
        if (row->cpu_unknown)
            row->cpu_ns = row->self_cpu_ns = MT_UNKNOWN_NS;
        if (row->cpu_ns < 0)
            row->max_cpu_ns = MT_UNKNOWN_NS;
        if (trace->sampling.uncounted)
            row->calls = -1;
    }
    MT_VEC_SORT(&rows->rows, compare);
    mt_map_deinit(&rows->index);
}

static struct mt_error *add_path(struct mt_report_rows *rows, mt_name_id parent, mt_name_id name,
                                 const struct mt_path *path, int64_t total)
{
    struct mt_report_row *row = NULL;
    MT_TRY(mt_report_find_row(rows, parent, name, &row));
    row->cpu_unknown = true;
    row->periods = -1;
    row->calls += path->calls;
    row->estimated_calls += path->estimated_calls;
    row->self_ns = mt_add_clamped(row->self_ns, path->self_ns);
    row->total_ns = mt_add_clamped(row->total_ns, total);
    return NULL;
}

/* Adds a path to the callers and callees. A top-level call has its track as its caller. */
static struct mt_error *add_edge(struct mt_report *report, const struct mt_path *path,
                                 int64_t total)
{
    const struct mt_trace *trace = report->trace;
    const struct mt_path *caller = &trace->paths.items[path->parent];
    mt_name_id name = caller->parent ? caller->name : mt_trace_track(trace, path->track)->name;
    if (mt_names_match(report->options.callers, mt_trace_name(trace, path->name).data))
        MT_TRY(add_path(&report->callers, path->name, name, path, total));
    if (caller->parent && mt_names_match(report->options.callers, mt_trace_name(trace, name).data))
        MT_TRY(add_path(&report->callees, name, path->name, path, total));
    return NULL;
}

/* `totals` starts as zeros. Children have higher numbers, so each is complete before its parent. */
static struct mt_error *add_paths(struct mt_report *report, int64_t *totals,
                                  const bool *nested_edges)
{
    for (size_t id = report->trace->paths.count; id-- > 1;) {
        const struct mt_path *path = &report->trace->paths.items[id];
        totals[id] = mt_add_clamped(totals[id], path->self_ns);
        if (!path->parent || mt_trace_sets_aside(report->trace, path))
            continue;
        totals[path->parent] = mt_add_clamped(totals[path->parent], totals[id]);
        if (report->weighed)
            MT_TRY(add_path(&report->spans, 0, path->name, path, path->nested ? 0 : totals[id]));
        MT_TRY(add_edge(report, path, nested_edges[id] ? 0 : totals[id]));
    }
    return NULL;
}

void mt_report_add_stack(struct mt_buf *buf, const struct mt_report *report,
                         const struct mt_report_call *call)
{
    enum { MAX_FRAMES = 64 };
    const struct mt_trace *trace = report->trace;
    if (!call->path) {
        mt_buf_add(buf, mt_trace_name(trace, call->stack));
        return;
    }
    char room[MT_SHORT_NAME_SIZE];
    mt_buf_add(buf, mt_shorten_long_name(
                        mt_trace_track_name(trace, trace->paths.items[call->path].track), room));
    mt_name_id names[MAX_FRAMES];
    size_t count = 0;
    for (mt_path_id id = call->path; id && trace->paths.items[id].parent && count < MAX_FRAMES;
         id = trace->paths.items[id].parent)
        names[count++] = trace->paths.items[id].name;
    while (count--) {
        mt_buf_char(buf, '\0');
        mt_buf_add(buf, mt_shorten_long_name(mt_trace_name(trace, names[count]), room));
    }
}

static void finish_track(const struct mt_report *report, mt_track_id id)
{
    const struct mt_trace *trace = report->trace;
    struct mt_report_track *track = &report->tracks.items[id];
    if (!report->inputs) { /* the pairing has measured these */
        const struct mt_track *measured = mt_trace_track(trace, id);
        track->cpu_ns = measured->cpu_ns;
        track->runnable_ns = measured->state_ns[MT_RUNNABLE];
        track->sleeping_ns = measured->state_ns[MT_SLEEPING];
        track->blocked_ns = measured->state_ns[MT_BLOCKED];
        track->task.stack_size = measured->stack_size;
        track->task.stack_used = measured->stack_used;
        track->missing_ns = mt_trace_duration_ns(trace);
        for (int state = 0; state < MT_THREAD_STATES; state++)
            track->missing_ns -= measured->state_ns[state];
    }
    if (!trace->has_cpu_time || mt_trace_track(trace, id)->on_cpu)
        track->cpu_ns = MT_UNKNOWN_NS;
    if (!trace->has_states || mt_trace_track(trace, id)->kind == MT_TRACK_INTERRUPT)
        track->runnable_ns = track->sleeping_ns = track->blocked_ns = track->missing_ns =
            MT_UNKNOWN_NS;
    if (!report->weighed)
        track->weight = track->samples = -1;
    if (trace->sampling.uncounted)
        track->samples = -1;
    if (track->last_stack_losses != report->losses) /* it is from an earlier dump */
        track->last_stack.count = 0;
}

/* A thread has one path for each name at its top level. */
static void count_top_level_threads(struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    for (mt_path_id id = 1; id < trace->paths.count; id++) {
        const struct mt_path *path = &trace->paths.items[id];
        const struct mt_track *track = mt_trace_track(trace, path->track);
        if (track->kind != MT_TRACK_THREAD || path->parent != track->root)
            continue;
        uint32_t number = mt_map_get(&report->top_level.index, mt_map_key(0, path->name));
        if (number)
            report->top_level.rows.items[number - 1].threads++;
    }
}

static struct mt_error *choose_share_base(struct mt_report *report)
{
    int64_t self_ns = 0;
    int64_t own = 0;
    for (size_t i = 0; i < report->spans.rows.count; i++) {
        const struct mt_report_row *row = &report->spans.rows.items[i];
        self_ns = mt_add_clamped(self_ns, row->self_ns);
        own = mt_add_clamped(own, MT_MAX(mt_report_own_amount(report, row), 0));
    }
    int64_t seen_ns = mt_trace_seen_ns(report->trace);
    report->share_base = report->weighed ? MT_OF_WEIGHT
                         : own > seen_ns ? MT_OF_SPAN_TIME
                                         : MT_OF_TIME_WITH_DATA;
    report->share_whole = report->weighed ? report->weight : MT_MAX(own, seen_ns);
    return self_ns == INT64_MAX || report->share_whole == INT64_MAX
               ? mt_trace_overflow_error(report->trace)
               : NULL;
}

/* These are settled for each input, so that adding another one cannot hide them. */
static void finish_spans(struct mt_report *report)
{
    for (size_t i = 0; i < report->spans.rows.count; i++) {
        struct mt_report_row *row = &report->spans.rows.items[i];
        if (row->overlong_calls > 0 && row->stats.count && row->max_cut_ns <= row->stats.max)
            row->overlong_calls = 0;
        if (!row->periods)
            row->partial_period_ns = mt_trace_seen_ns(report->trace);
    }
}

struct mt_error *mt_report_finish(struct mt_report *report)
{
    if (!report->inputs) {
        MT_TRY(mt_report_end_periods(report, report->trace->end_ns, true));
        MT_TRY(mt_judge_data(mt_report_judge(report, report->trace->end_ns), &report->heap));
        MT_TRY(mt_quiet_tasks_finish(&report->quiet, report->trace));
        MT_TRY(mt_ui_watch_finish(&report->ui));
        MT_TRY(mt_kernel_times_add_paths(&report->kernel_times, report->trace));
        finish_spans(report);
    }
    count_top_level_threads(report);
    report->weighed |= report->trace->has_samples;
    report->weighed &= report->inputs || !report->spans.rows.count;
    if (report->weighed || report->options.callers.count) {
        int64_t *totals = calloc(report->trace->paths.count + 1, sizeof *totals);
        bool *nested_edges;
        struct mt_error *error = mt_edges_find_nested(report->trace, &nested_edges);
        if (!error)
            error = totals ? add_paths(report, totals, nested_edges) : mt_error_no_memory();
        free(nested_edges);
        free(totals);
        MT_TRY(error);
    }
    sort_rows(report->trace, &report->callers, compare_totals);
    sort_rows(report->trace, &report->callees, compare_totals);
    sort_rows(report->trace, &report->spans, compare_self_times);
    sort_rows(report->trace, &report->subnames, compare_totals);
    sort_rows(report->trace, &report->top_level, compare_totals);
    keep_longest_gaps(report);
    MT_TRY(mt_findings_finish(&report->findings));
    MT_TRY(mt_objects_finish(&report->objects, report->trace));
    mt_frames_finish(&report->frames, report->trace);
    mt_heap_use_finish(&report->heap, report->trace);
    MT_TRY(MT_VEC_COVER(&report->tracks, report->trace->tracks.count));
    for (mt_track_id id = 1; id < report->trace->tracks.count; id++)
        finish_track(report, id);
    return choose_share_base(report);
}

const struct mt_report_row *mt_report_children(const struct mt_report_rows *children,
                                               mt_name_id span, size_t *count)
{
    const struct mt_report_row *rows = children->rows.items;
    size_t low = 0;
    for (size_t high = children->rows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].parent < span)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < children->rows.count && rows[low + *count].parent == span;)
        ++*count;
    return *count ? rows + low : NULL;
}

bool mt_report_has_stack(const struct mt_report *report, mt_track_id track)
{
    const struct mt_source *source = mt_trace_track_source(report->trace, track);
    enum mt_track_kind kind = mt_trace_track(report->trace, track)->kind;
    if (source->post_mortem && (kind == MT_TRACK_THREAD || track == source->last_running))
        return true;
    return kind != MT_TRACK_ASYNC && report->tracks.items[track].last_stack.count;
}

int64_t mt_report_top_level_whole(const struct mt_report *report, const struct mt_report_row *row)
{
    int64_t whole;
    return __builtin_mul_overflow(mt_trace_seen_ns(report->trace), row->threads, &whole) ? INT64_MAX
                                                                                         : whole;
}

double mt_report_events_per_second(const struct mt_report *report)
{
    int64_t seen_ns = mt_trace_seen_ns(report->trace);
    return seen_ns > 0 ? (double)report->trace->events * 1e9 / (double)seen_ns : 0;
}

static void free_rows(struct mt_report_rows *rows)
{
    for (size_t i = 0; i < rows->rows.count; i++) {
        mt_stats_deinit(&rows->rows.items[i].stats);
        mt_metrics_deinit(mt_row_metrics, &rows->rows.items[i]);
    }
    MT_VEC_FREE(&rows->rows);
    mt_map_deinit(&rows->index);
}

void mt_report_deinit(struct mt_report *report)
{
    free_rows(&report->spans);
    free_rows(&report->subnames);
    free_rows(&report->callers);
    free_rows(&report->callees);
    free_rows(&report->unmatched);
    free_rows(&report->top_level);
    MT_VEC_FREE(&report->gaps);
    for (size_t i = 0; i < report->tracks.count; i++) {
        mt_metrics_deinit(mt_track_metrics, &report->tracks.items[i]);
        mt_metrics_deinit(mt_interrupt_metrics, &report->tracks.items[i]);
        mt_task_figures_deinit(&report->tracks.items[i].task);
        MT_VEC_FREE(&report->tracks.items[i].last_stack);
    }
    MT_VEC_FREE(&report->tracks);
    mt_map_deinit(&report->open_subnames);
    mt_kernel_times_deinit(&report->kernel_times);
    mt_counters_deinit(&report->counters);
    mt_findings_deinit(&report->findings);
    mt_objects_deinit(&report->objects);
    mt_heap_use_deinit(&report->heap);
    mt_frames_deinit(&report->frames);
    mt_startups_deinit(&report->startups);
    mt_ui_watch_deinit(&report->ui);
    mt_schedule_deinit(&report->schedule);
    mt_quiet_tasks_deinit(&report->quiet);
    mt_periods_deinit(&report->periods);
}
