/* diff_gate.h: the rows of a comparison, and the gate of --fail-over that judges them.
 *
 * With repeated runs, each change gets a confidence interval from spread.h. Bonferroni's correction
 * widens the intervals so that those of all gated times hold together. A time that passes gets a
 * second, stricter test without the extreme runs; see diff_trim.h. */
#ifndef MT_ANALYSIS_DIFF_GATE_H
#define MT_ANALYSIS_DIFF_GATE_H

#include "analysis/spread.h"
#include "base/error.h"
#include "base/list.h"
#include "base/str.h"

enum { MT_DIFF_CONFIDENCE_PERCENT = 95 };

enum mt_diff_gate { MT_GATE_BOTH, MT_GATE_PER_CALL, MT_GATE_TOTAL };

struct mt_diff_options {
    bool gated;
    double percent; /* growth beyond this fails the gate */
    enum mt_diff_gate gate;
    /* a name whose total is below this on both sides is left out as noise */
    struct mt_time_bound min_time;
    bool by_cpu;       /* the times are CPU times instead of wall times */
    bool kernel_spans; /* they are compared too, instead of being part of their callers */
    bool selects;      /* the command line gave every run the same selection */
    bool as_runs;      /* the inputs were given as sets of runs, even if each has only one */
};

/* One metric on both sides: its geometric mean over the runs that have it, or -1 if none has. */
struct mt_diff_metric {
    int64_t old;
    int64_t new;
    double percent; /* the growth, or NaN if a side lacks the value or the old value is 0 */
};

/* A row has the greatest verdict of its times. */
enum mt_diff_verdict {
    MT_DIFF_UNCHECKED, /* the gate does not apply, or a side lacks the value */
    MT_DIFF_UNPROVEN,  /* the sides did not measure it alike, or it is a lower bound */
    MT_DIFF_UNTESTED,  /* too few of the repeated runs have it to show a spread */
    MT_DIFF_WITHIN,    /* it grew by no more than the gate allows */
    MT_DIFF_IN_NOISE,  /* it grew by more, but the spread of the runs can explain that */
    MT_DIFF_OVER,
    MT_DIFF_VERDICTS
};

/* A metric that the gate can check. */
struct mt_diff_time {
    struct mt_diff_metric metric;
    struct mt_ratio ratio;
    /* The same without the extreme runs. The ratio has no freedom if there are too few runs. */
    struct mt_diff_metric trimmed_metric;
    struct mt_ratio trimmed_ratio;
    double least_percent; /* the growth from the slowest old run to the fastest new one, or NaN */
    /* The interval of the growth, in percent. Both are NaN if it is unknown. */
    double low;
    double high;
    enum mt_diff_verdict verdict;
};

struct mt_diff_row {
    struct mt_str name;
    struct mt_diff_metric calls;
    struct mt_diff_time per_call; /* see mt_report_mean_with_hangs() */
    struct mt_diff_time total;
    struct mt_diff_metric self;
    int64_t old_runs; /* how many runs of each side have the name */
    int64_t new_runs;
    /* The growth in percent beyond which the row would have failed, or NaN if that is unknown. */
    double detectable;
    bool paired;          /* its names were paired by ignoring their numbers */
    bool estimated;       /* some call on either side is not valid */
    bool cut_off;         /* a new run has more calls that are seen only in part than any old run */
    bool nesting_differs; /* only some runs count a call once when it lies inside another */
    bool trimmed; /* a time fails without the extreme runs, and its figures leave them out */
};

static inline enum mt_diff_verdict mt_diff_verdict_of(const struct mt_diff_row *row)
{
    return row->per_call.verdict > row->total.verdict ? row->per_call.verdict : row->total.verdict;
}

/* What the gate must know about the runs. */
struct mt_diff_evidence {
    bool repeated;
    bool selections_differ;
    bool old_is_cut; /* a trace covers only a part of its run */
    bool new_is_cut;
};

struct mt_diff_outcome {
    int64_t rows[MT_DIFF_VERDICTS]; /* how many have each verdict */
    int64_t checked;                /* the rows from MT_DIFF_WITHIN on */
    bool varies;                    /* some time differs between the runs of one side */
    /* The least, the median and the greatest `detectable` of the rows, or NaN if none has one. */
    double least_detectable;
    double median_detectable;
    double greatest_detectable;
    /* Half of the names could have doubled, and grown by twice the limit, without failing. */
    bool too_noisy;
    int64_t always_slower; /* the rows that pass, but exceed the limit in every pairing of runs */
    bool inconclusive;     /* for either of these reasons */
    int64_t cut_off;       /* how many rows have each of these flags */
    int64_t nesting_differs;
};

/* Sets the intervals, the verdicts and `detectable` of rows whose other members are set. */
struct mt_error *mt_diff_judge(const struct mt_diff_options *options,
                               struct mt_diff_evidence evidence, struct mt_diff_row *rows,
                               size_t count, struct mt_diff_outcome *outcome);

#endif
