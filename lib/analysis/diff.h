/* diff.h: compares the spans of old and new runs by name, and applies the gate of --fail-over.
 * Names that only one side has are paired if they differ only in their numbers. If they are
 * ids, the ids that both sides have by chance join them.
 *
 * Zero a struct mt_diff and set its `options`. Call mt_diff_add_run() for each old run and then for
 * each new one, then mt_diff_compare(), and at last mt_diff_deinit(). diff.c matches the names, and
 * diff_gate.c judges the rows. */
#ifndef MT_ANALYSIS_DIFF_H
#define MT_ANALYSIS_DIFF_H

#include "analysis/coverage.h"
#include "analysis/diff_gate.h"
#include "analysis/diff_trim.h"
#include "analysis/report.h"

enum mt_diff_which { MT_OLD, MT_NEW };

/* The gates that each input must pass by itself. */
enum mt_diff_input_gate { MT_DIFF_STRICT, MT_DIFF_WHOLE, MT_DIFF_INPUT_GATES };

/* What is known about one side as a whole. Counts and times are sums over its runs. */
struct mt_diff_side {
    const struct mt_report *first; /* the report of its first run */
    int64_t runs;
    int64_t empty_runs; /* those without events, which `coverage` leaves out */
    int64_t duration_ns;
    enum mt_quality quality; /* the worst */
    struct mt_coverage coverage;
    int64_t paired;       /* the number of names that were paired by ignoring their numbers */
    int64_t unmatched;    /* the number that have no counterpart even so */
    int64_t unmatched_ns; /* their self time, or weight */
    int64_t self_ns;      /* that of all names */
    int64_t kernel_rows;  /* the most rows of kernel spans that a run has, compared or not */
    bool fails[MT_DIFF_INPUT_GATES]; /* some run fails this gate; the caller sets it */
};

struct mt_diff {
    struct mt_diff_options options;
    struct mt_diff_side sides[2];
    bool weighed; /* the runs have samples, so the times are weights */
    /* first those that fail the gate, then by the change in total */
    MT_VEC(struct mt_diff_row) rows;
    struct mt_diff_outcome outcome;
    int64_t in_both;        /* the number of rows whose name is on both sides */
    int64_t noise;          /* the number of names that `min_time` left out */
    int64_t without_cpu;    /* the number that `by_cpu` left out, because they have no CPU time */
    int64_t shared_ids;     /* the number that both sides have, and that were paired even so */
    bool selections_differ; /* the runs are not all of the same selection of their traces */

    /* The rest is private. */
    struct mt_intern names;
    MT_VEC(struct mt_diff_entry) entries; /* by name */
    MT_VEC(struct mt_diff_measure) measures;
    MT_VEC(struct mt_diff_value) values; /* those of one time on one side */
    int64_t tick_ns;                     /* the greatest common divisor of all times */
};

/* Copies what the comparison needs of a finished report. The first report of each side is also
 * borrowed. `renaming` is for the rows of a report whose events were not renamed, and may be NULL.
 * It fails if the report cannot be compared with the others, or in the way that the options ask. */
struct mt_error *mt_diff_add_run(struct mt_diff *diff, enum mt_diff_which which,
                                 const struct mt_report *report,
                                 const struct mt_renaming *renaming);

/* Fills the rows and the counts. Each side must have a run. */
struct mt_error *mt_diff_compare(struct mt_diff *diff);
void mt_diff_deinit(struct mt_diff *diff);

/* Tells whether there are enough runs to have a spread. */
static inline bool mt_diff_is_repeated(const struct mt_diff *diff)
{
    return diff->sides[MT_OLD].runs + diff->sides[MT_NEW].runs > 2;
}

/* Tells whether a side's ring wrapped or filled up, so that its totals are of a part of a run. */
static inline bool mt_diff_is_cut(const struct mt_diff_side *side)
{
    return side->coverage.overwritten || side->coverage.dropped;
}

/* Returns the percentage of a side's self time that is in names that the other side lacks. */
double mt_diff_unmatched_percent(const struct mt_diff_side *side);

/* Tells whether that is so much, on either side, that a verdict must say it. */
bool mt_diff_is_partial(const struct mt_diff *diff);

/* Returns true if the gate fails. It also fails if no name could be checked, because that proves
 * nothing. */
static inline bool mt_diff_fails(const struct mt_diff *diff)
{
    return diff->options.gated && (diff->outcome.rows[MT_DIFF_OVER] || !diff->outcome.checked);
}

static inline bool mt_diff_input_fails(const struct mt_diff *diff, enum mt_diff_input_gate gate)
{
    return diff->sides[MT_OLD].fails[gate] || diff->sides[MT_NEW].fails[gate];
}

static inline bool mt_diff_fails_any_gate(const struct mt_diff *diff)
{
    return mt_diff_fails(diff) || mt_diff_input_fails(diff, MT_DIFF_STRICT) ||
           mt_diff_input_fails(diff, MT_DIFF_WHOLE);
}

#endif
