/* budget_metrics.h: what a budget can limit, and what a report proves about each such figure. A new
 * metric is one row of the table in budget_metrics.c, with a function that reads its figure. */
#ifndef MT_ANALYSIS_BUDGET_METRICS_H
#define MT_ANALYSIS_BUDGET_METRICS_H

#include "analysis/budget_frames.h"
#include "analysis/report.h"

#define MT_MILLION 1000000

enum mt_subject_kind {
    MT_SUBJECT_SPAN,
    MT_SUBJECT_TASK,
    MT_SUBJECT_COUNTER,
    MT_SUBJECT_HEAP,
    MT_SUBJECT_FINDINGS, /* of one kind, or of all */
    MT_SUBJECT_FRAMES,   /* of the threads of one name, or of all */
};

enum mt_budget_unit {
    MT_UNIT_NS,
    MT_UNIT_CALLS,
    MT_UNIT_COUNT,
    MT_UNIT_BYTES,
    MT_UNIT_PERCENT,
    MT_UNIT_FPS,
    MT_UNIT_NONE,
};

/* Why a figure may not be the true one. */
enum mt_doubt {
    MT_NO_DOUBT,
    MT_DOUBT_IMPRECISE,
    MT_DOUBT_LOSS,
    MT_DOUBT_PARTIAL_CALLS,
    MT_DOUBT_CORRECTED,
    MT_DOUBT_NO_CPU_TIME,
    MT_DOUBT_PROFILE,
    MT_DOUBT_OLD_INPUT,
    MT_DOUBT_NO_PERIOD,
    MT_DOUBT_CALLS_STOP,
    MT_DOUBT_OVERLONG,
    MT_DOUBT_GAP,
    MT_DOUBT_GUESS,
    MT_DOUBT_NO_STATES,
    MT_DOUBT_NEVER_WOKEN,
    MT_DOUBT_UNSEEN_WAKE_UPS,
    MT_DOUBT_CUT_DELAY,
    MT_DOUBT_NO_STACK,
    MT_DOUBT_NO_OBJECTS,
    MT_DOUBT_HIDDEN_TRACKS,
    MT_DOUBT_NO_HEAP,
    MT_DOUBT_UNSEEN_BLOCKS,
    MT_DOUBT_CUT_FRAMES,
    MT_DOUBT_ASSUMED_DEADLINE,
    MT_DOUBT_NO_RATE,
};

/* Returns the words that follow "since", or NULL for MT_NO_DOUBT. */
const char *mt_doubt_text(enum mt_doubt doubt);

/* The longest delay, the gravest finding, the worst frame, the longest interval between frames or
 * the heap's peak. */
struct mt_worst_case {
    bool known;
    int64_t ts_ns;
    int64_t dur_ns; /* MT_UNKNOWN_NS for the peak */
    enum mt_quality quality;
    int64_t rank; /* greater is worse, among the inputs of one budget */
    const struct mt_finding *finding;
    const struct mt_frame_row *frames; /* the row whose worst frame it is */
    bool is_interval;                  /* it is that row's longest interval instead */
};

struct mt_figure {
    bool known;
    bool not_for_globs; /* the subject cannot have this figure, or it means nothing there */
    bool approximate;   /* it comes from a histogram, and may be off by 1% */
    struct mt_value value;
    enum mt_doubt may_be_higher; /* also why it is not known */
    enum mt_doubt may_be_lower;
    struct mt_worst_case worst;
    int64_t delays; /* how many it is about, and how many of them were not seen from start to end */
    int64_t cut_delays;
    int64_t in_kernel_ns; /* the part of a self time that the report gives to kernel spans */
};

/* A limit splits all values into low ones and high ones. */
struct mt_limit {
    struct mt_value value;
    bool is_high;        /* the limit itself is among the high values, as with < and >= */
    bool is_lower;       /* the figure must be high, as with >= and > */
    int64_t per_million; /* of a percentile; MT_MILLION is the maximum */
    bool of_mean;        /* of delays, instead of a percentile */
};

static inline bool mt_limit_is_high(const struct mt_limit *limit, struct mt_value value)
{
    return limit->is_high ? !mt_value_less(value, limit->value)
                          : mt_value_less(limit->value, value);
}

/* Returns the greatest low value of a limit on a time or a count. */
static inline int64_t mt_limit_last_low(const struct mt_limit *limit)
{
    return limit->value.integer - limit->is_high;
}

/* The calls whose wall time is high. They are counted one by one, so that the verdict on a
 * percentile is exact. */
struct mt_high_calls {
    int64_t valid;
    int64_t others;
    /* Calls in saved reports that may be on either side of the limit, because those reports keep
     * only a histogram and the slowest call. Also the calls that are high only with their gaps. */
    int64_t valid_unsure;
    int64_t others_unsure;
};

/* Adds the calls of a row of a report's `unmatched` to a copy of their span's row. */
void mt_budget_row_add_unmatched(struct mt_report_row *row, const struct mt_report_row *unmatched);

/* Adds the calls of a row that was loaded. */
void mt_high_calls_add_row(struct mt_high_calls *calls, const struct mt_limit *limit,
                           const struct mt_report_row *row);

/* The sum of all tracks of one name. */
struct mt_budget_task {
    struct mt_report_track sum;
    bool has_thread;  /* they are not all interrupts */
    bool has_work;    /* one of those is not an idle thread */
    bool lacks_stack; /* the use of one's stack is unknown */
};

/* What a metric reads. After the first two members, only those of its kind of subject are set. */
struct mt_metric_input {
    const struct mt_report *report;
    const struct mt_limit *limit;
    const struct mt_report_row *row;
    const struct mt_report_row *unmatched; /* what `row` includes of those, or NULL */
    struct mt_high_calls high_calls;
    const struct mt_budget_task *task;
    const struct mt_budget_frames *frames;
    bool of_all_frames;
    enum mt_finding_kind findings;    /* MT_FINDING_KINDS for all */
    const struct mt_counter *counter; /* the sum of all counters of that name */
};

/* What a metric is the maximum of, if one such case can break a limit; see budget_watch.h. */
enum mt_single_case {
    MT_SINGLE_NONE,
    MT_SINGLE_CALL,
    MT_SINGLE_CALL_CPU,
    MT_SINGLE_PERIOD,
    MT_SINGLE_LATENCY, /* these three are in the order of enum mt_delay_kind */
    MT_SINGLE_RESPONSE,
    MT_SINGLE_JOB,
    MT_SINGLE_STACK,
    MT_SINGLE_VALUE,
};

struct mt_budget_metric {
    const char *name; /* NULL ends the table */
    enum mt_subject_kind subject;
    enum mt_budget_unit unit;
    struct mt_figure (*read)(const struct mt_metric_input *input);
    bool blames_slowest; /* the slowest call helps to explain a value that is too high */
    bool is_about_periods;
    bool is_about_delays; /* it takes the prefixes max_, mean_ and pNN_ */
    enum mt_single_case single;
};

/* The first row, "max", also stands for every percentile. A row that has the name of the one before
 * it is for a limit in percent. */
extern const struct mt_budget_metric mt_budget_metrics[];

/* Returns NULL if there is none of this name. */
const struct mt_budget_metric *mt_budget_metric_named(struct mt_str name);

/* Returns what the report proves about the metric. */
struct mt_figure mt_budget_metric_read(const struct mt_budget_metric *metric,
                                       const struct mt_metric_input *input);

#endif
