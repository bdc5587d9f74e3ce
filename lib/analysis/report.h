/* report.h: the metrics of `mtrace report`: whether a trace is intact, and where its time went.
 *
 * Call mt_report_init(), pass mt_report_sink() to the pairing, and then call mt_report_finish().
 * print/report.h prints the result, and merge.h adds finished reports up. A report can also be
 * loaded: from JSON by saved_report.h, and from a capture by capture/summary.h. */
#ifndef MT_ANALYSIS_REPORT_H
#define MT_ANALYSIS_REPORT_H

#include "analysis/counters.h"
#include "analysis/findings.h"
#include "analysis/frames.h"
#include "analysis/heap_use.h"
#include "analysis/kernel_time.h"
#include "analysis/metric.h"
#include "analysis/objects.h"
#include "analysis/periods.h"
#include "analysis/quiet_tasks.h"
#include "analysis/ui_watch.h"
#include "analysis/wait_findings.h"
#include "base/buf.h"
#include "event/sink.h"

struct mt_report_options {
    size_t top; /* the number of rows in a text table, or 0 for the default */
    const double *windows_ms;
    size_t window_count; /* 0 for the default windows of 100, 500 and 1,000 ms */
    double safety_factor;
    bool gaps;
    bool markdown;                /* the text's tables are written in Markdown */
    struct mt_text_list subnames; /* spans whose subnames the text shows */
    struct mt_text_list callers;  /* spans whose callers and callees are worked out */
    bool stacks;                  /* show the last call stacks even after an ordinary stop */
};

struct mt_report_call {
    int64_t total_ns;
    int64_t begin_ns;
    enum mt_quality quality;
    mt_path_id path;
    mt_name_id stack; /* used instead of `path` in a loaded or merged report */
};

struct mt_report_row {
    mt_name_id name;
    mt_name_id parent;  /* of a subname, caller or callee: the span's name */
    struct mt_str text; /* of `name` */
    bool cpu_unknown;
    int64_t calls;
    int64_t estimated_calls;
    int64_t total_ns;
    int64_t self_ns;
    int64_t cpu_ns;
    int64_t self_cpu_ns;
    int64_t max_cpu_ns;            /* of a call of any quality */
    int64_t threads;               /* at the top level: how many threads ran it */
    struct mt_stats stats;         /* of the whole calls; see struct mt_span */
    struct mt_report_call slowest; /* the slowest call of any quality */
    /* In a row of `spans`: the number of its periods (see periods.h), and the shortest and the
     * longest, or -1 if there are none. */
    int64_t periods;
    int64_t min_period_ns;
    int64_t max_period_ns;
    int64_t partial_period_ns; /* the longest part of a period that an edge of the data cuts */
    /* Also in a row of `spans`: the calls that were not seen from start to end. Those that an edge
     * of the data cuts are overlong if they outlast every whole call of their input. */
    int64_t unfinished_calls;
    int64_t overlong_calls; /* it may be too high, but in a finished report not if there are none */
    int64_t max_cut_ns;
    /* The missing time inside calls, and the longest call that spans a gap, with that time. */
    int64_t gap_ns;
    int64_t max_with_gaps_ns;
    /* The calls that were kept open across a gap in which they may have returned. */
    int64_t guessed_calls;
    int64_t guessed_ns;
    int64_t max_guessed_ns;
};

/* Returns false if the row lacks mt_span_metrics, as in a profile, or if an input was stored by a
 * version that did not have them. */
static inline bool mt_report_has_span_metrics(const struct mt_report_row *row)
{
    return row->periods >= 0;
}

/* Returns the mean of the valid calls, or the mean of all calls if that is higher, as it is after a
 * hang. Returns -1 if there are no calls. */
static inline int64_t mt_report_mean_with_hangs(const struct mt_report_row *row)
{
    return MT_MAX(mt_stats_mean(&row->stats),
                  row->estimated_calls > 0 && row->calls > 0 ? row->total_ns / row->calls : -1);
}

/* Returns whether the row's statistics include estimated calls. */
static inline bool mt_report_has_estimated_stats(const struct mt_report_row *row)
{
    return row->stats.count > row->calls - row->estimated_calls;
}

struct mt_report_rows {
    MT_VEC(struct mt_report_row) rows;
    struct mt_map index; /* (parent, name) to row + 1, until the rows are sorted */
};

/* A stretch between two top-level spans of a thread. */
struct mt_report_gap {
    mt_track_id track;
    mt_name_id after;
    mt_name_id before;
    int64_t ts_ns;
    int64_t dur_ns;
};

/* A call that was open when the recording ended. */
struct mt_report_frame {
    mt_name_id name;
    mt_name_id subname;
    enum mt_quality quality;
    int64_t begin_ns;
};

struct mt_report_track {
    bool used; /* it has spans, samples or a known state, or it ran */
    /* In a finished report, each of these is -1 if the trace cannot tell it. */
    int64_t samples;
    int64_t weight;
    int64_t cpu_ns;
    int64_t runnable_ns;
    int64_t sleeping_ns;
    int64_t blocked_ns;
    int64_t missing_ns; /* the rest of the trace's duration, in which its state is unknown */
    struct mt_task_figures task;
    /* The last top-level span, and the number of gaps in the data before its end. */
    mt_name_id last_name;
    int64_t last_end_ns;
    int64_t last_losses;
    int64_t open_elsewhere; /* how many of its spans are open on overflow tracks */
    /* An interrupt's runs, and the times from one start to the next. */
    int64_t runs;
    struct mt_stats durations;
    struct mt_stats periods;
    int64_t last_begin_ns;
    bool last_begin_valid;
    MT_VEC(struct mt_report_frame) last_stack; /* innermost first */
    int64_t last_stack_losses;
};

/* The numbers in struct mt_report_row, in the order of the JSON: those that every kind of row has,
 * and those that only the rows of `spans` have. */
extern const struct mt_metric mt_row_metrics[];
extern const struct mt_metric mt_span_metrics[];
/* The only numbers that the rows of `unmatched` have. */
extern const struct mt_metric mt_unmatched_metrics[];
/* The members of struct mt_report_track that the JSON lists under "tracks" and under "interrupts",
 * respectively. */
extern const struct mt_metric mt_track_metrics[];
extern const struct mt_metric mt_interrupt_metrics[];

/* What the shares of the spans are of. */
enum mt_share_base {
    MT_OF_TIME_WITH_DATA,
    MT_OF_SPAN_TIME, /* the sum of all rows, which is longer when threads run side by side */
    MT_OF_WEIGHT,
};

struct mt_report {
    const struct mt_trace *trace;
    struct mt_report_options options;
    struct mt_report_rows spans;    /* by self CPU time, then self time, once finished */
    struct mt_report_rows subnames; /* by parent, then total time */
    struct mt_report_rows callers;  /* likewise */
    struct mt_report_rows callees;
    /* The named ends without a beginning, as calls that were open since the data began. Only
     * budgets count them. These rows keep their index. */
    struct mt_report_rows unmatched;
    struct mt_report_rows top_level;   /* by total time */
    MT_VEC(struct mt_report_gap) gaps; /* the longest, longest first */
    int64_t shortest_gap_ns;
    struct mt_map open_subnames;
    MT_VEC(struct mt_report_track) tracks;
    struct mt_kernel_times kernel_times; /* once finished */
    struct mt_counters counters;
    struct mt_findings findings;
    struct mt_objects objects;
    struct mt_heap_use heap;
    struct mt_frames frames;
    struct mt_startups startups;
    struct mt_ui_watch
        ui; /* it fills those two, so a report must not move while events are added */
    struct mt_schedule schedule; /* only while events are added */
    struct mt_quiet_tasks quiet;
    struct mt_periods periods;  /* those that are not in the rows yet */
    bool follows_wrap;          /* the latest gap precedes a dump that lacks its older events */
    bool follows_restart;       /* it precedes another run of the program */
    int64_t periods_since_ns;   /* when the periods were last moved into the rows */
    int64_t longest_stretch_ns; /* without a gap, of those that began while the program ran */
    /* The end of the latest gap that calls can span, and of the latest that was not a pause. */
    int64_t gap_end_ns;
    int64_t loss_end_ns;
    int64_t losses;
    int64_t lost_until_ns; /* the latest end of a gap, if there are losses */
    /* how many inputs were added up; 0 for the report of one trace */
    int64_t inputs;
    int64_t longest_input_ns; /* the most time with data that one of them has */
    const char *input_gates;  /* the gates on the input itself, such as "--strict", or NULL */
    bool input_failed;
    const struct mt_budgets *budgets; /* with their verdicts, to be printed; may be NULL */
    /* The trace has samples and no spans. The rows' times are then weights, and their calls are
     * the samples in which the name is innermost, or -1 if the input does not count samples. */
    bool weighed;
    int64_t weight; /* of all samples */
    /* In a finished report, a span's share is mt_report_own_amount() over `share_whole`. */
    enum mt_share_base share_base;
    int64_t share_whole;
};

/* Starts an empty report, which borrows the trace and the lists in the options. */
void mt_report_init(struct mt_report *report, const struct mt_trace *trace,
                    const struct mt_report_options *options);
/* Replaces the options of a report that is not finished yet. */
void mt_report_set_options(struct mt_report *report, const struct mt_report_options *options);
struct mt_sink mt_report_sink(struct mt_report *report);

/* Returns where the data starts: at the start of the trace or window, or after the latest loss. */
static inline int64_t mt_report_data_since_ns(const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    int64_t since_ns = trace->begin_ns;
    /* The trace's own range is narrowed only after its last event. */
    if (trace->selection.from.given && !trace->windowed)
        since_ns = MT_MAX(since_ns, mt_time_bound_ns(trace->selection.from, since_ns));
    return report->losses ? MT_MAX(since_ns, report->lost_until_ns) : since_ns;
}

/* Returns what the rules for findings need at this time. */
static inline struct mt_wait_judge mt_report_judge(struct mt_report *report, int64_t ts_ns)
{
    return (struct mt_wait_judge){
        .schedule = &report->schedule,
        .findings = &report->findings,
        .now_ns = ts_ns,
        .data_ns = MT_MAX(ts_ns - mt_report_data_since_ns(report), 0),
        .mid_run =
            report->follows_wrap || report->losses > 1 || report->trace->selection.from.given,
    };
}

/* Moves the periods into the rows, because the data ends or has a gap at this time. `everywhere` is
 * false for a gap on one track. */
struct mt_error *mt_report_end_periods(struct mt_report *report, int64_t end_ns, bool everywhere);
/* Computes the remaining metrics and sorts the rows. Call it once, after the last event. It fails
 * if a sum does not fit in 64 bits. */
struct mt_error *mt_report_finish(struct mt_report *report);
void mt_report_deinit(struct mt_report *report);

/* Only mt_report_find_row() calls this. */
struct mt_error *mt_report_add_row(struct mt_report_rows *rows, mt_name_id parent, mt_name_id name);

/* Sets *row to the row with this parent and name, and adds one if there is none. The pointer is
 * valid until the next row is added. The report must not be finished. */
static inline struct mt_error *mt_report_find_row(struct mt_report_rows *rows, mt_name_id parent,
                                                  mt_name_id name, struct mt_report_row **row)
{
    size_t number = mt_map_get(&rows->index, mt_map_key(parent, name));
    if (!number) {
        MT_TRY(mt_report_add_row(rows, parent, name));
        number = rows->rows.count;
    }
    *row = &rows->rows.items[number - 1];
    return NULL;
}

/* Adds a stretch between top-level spans. Only the longest ones are kept. */
struct mt_error *mt_report_add_gap(struct mt_report *report, struct mt_report_gap gap);

/* Appends the name of the call's track, and then the innermost 64 frames of its stack from the
 * outside in, with a NUL before each. Very long names are shortened. */
void mt_report_add_stack(struct mt_buf *buf, const struct mt_report *report,
                         const struct mt_report_call *call);

/* Returns a span's subnames, callers or callees in a finished report, and sets *count. Returns NULL
 * if it has none. */
const struct mt_report_row *mt_report_children(const struct mt_report_rows *children,
                                               mt_name_id span, size_t *count);

/* Returns true if a track's last call stack should be shown, even if it is empty. */
bool mt_report_has_stack(const struct mt_report *report, mt_track_id track);

/* Returns what ranks a span: its self CPU time if the trace has CPU times, and otherwise its self
 * time or weight. It is -1 for a span without CPU time in a trace that has them. */
static inline int64_t mt_report_own_amount(const struct mt_report *report,
                                           const struct mt_report_row *row)
{
    return report->trace->has_cpu_time && !report->weighed ? row->self_cpu_ns : row->self_ns;
}

/* Returns what a top-level row's share is of: the time with data, once for each of its threads. */
int64_t mt_report_top_level_whole(const struct mt_report *report, const struct mt_report_row *row);

/* Returns the most time with data that one of the report's inputs has. */
static inline int64_t mt_report_longest_input_ns(const struct mt_report *report)
{
    return report->longest_input_ns > 0 ? report->longest_input_ns
                                        : mt_trace_seen_ns(report->trace);
}

/* Returns the event rate over the time that has data, or 0 if there is no such time. */
double mt_report_events_per_second(const struct mt_report *report);

#endif
