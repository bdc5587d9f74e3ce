/* diff.h: two reports compared by name. */
#ifndef MT_ANALYSIS_DIFF_H
#define MT_ANALYSIS_DIFF_H

#include "analysis/calltree.h"
#include "analysis/report.h"

enum mt_diff_gate { MT_GATE_BOTH, MT_GATE_PER_CALL, MT_GATE_TOTAL };

struct mt_diff_options {
    bool gated;
    double percent; /* growth beyond this fails the gate */
    enum mt_diff_gate gate;
    struct mt_time_bound min_time; /* names with less in total on both sides are noise */
};

/* Each is -1 where that side has none. */
struct mt_diff_figure {
    int64_t old;
    int64_t new;
    bool over;
};

struct mt_diff_row {
    struct mt_str name;
    struct mt_diff_figure calls;
    struct mt_diff_figure per_call; /* see mt_report_mean_with_hangs() */
    struct mt_diff_figure total;
    struct mt_diff_figure self;
    bool estimated; /* some call on either side is not valid */
};

struct mt_diff {
    const struct mt_report *old;
    const struct mt_report *new;
    struct mt_diff_options options;
    MT_VEC(struct mt_diff_row) rows; /* those over the gate, then by the change in total */
    int64_t over;
    int64_t in_both; /* and not noise */
    int64_t noise;
};

/* NaN unless both sides have it and the old is not 0. */
double mt_diff_percent(struct mt_diff_figure figure);

/* The caller sets the first three members and zeroes the rest. */
struct mt_error *mt_diff_compare(struct mt_diff *diff);

/* A gate that has nothing to compare proves nothing, and fails. */
static inline bool mt_diff_fails(const struct mt_diff *diff)
{
    return diff->options.gated && (diff->over || !diff->in_both);
}

/* For each node of the new tree, the total of the old one's with the same names above it, or -1.
 * Threads of one name count as one. The caller frees *baseline. */
struct mt_error *mt_diff_baseline(const struct mt_calltree *old, const struct mt_calltree *new,
                                  int64_t **baseline);

#endif
