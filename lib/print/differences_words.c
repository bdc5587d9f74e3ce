#include "print/differences_words.h"

#include <math.h>
#include <stdio.h>

enum { GREATEST_BOUND_PERCENT = 9999 };

const char *mt_diff_status_of(const struct mt_diff_row *row)
{
    struct mt_diff_metric total = row->total.metric;
    if (!row->old_runs || !row->new_runs)
        return row->new_runs ? "added" : "removed";
    return total.new > total.old ? "slower" : total.new < total.old ? "faster" : "same";
}

bool mt_diff_misses_runs(const struct mt_diff *diff, const struct mt_diff_row *row)
{
    return (row->old_runs && row->old_runs < diff->sides[MT_OLD].runs) ||
           (row->new_runs && row->new_runs < diff->sides[MT_NEW].runs);
}

struct mt_label mt_diff_label_change(double percent)
{
    struct mt_label label;
    snprintf(label.text, sizeof label.text, "%+.1f%%", percent);
    return label;
}

struct mt_label mt_diff_label_bound(double percent)
{
    return isnan(percent)                     ? (struct mt_label){"-"}
           : percent > GREATEST_BOUND_PERCENT ? (struct mt_label){"over +9999%"}
                                              : mt_diff_label_change(percent);
}

struct mt_label mt_diff_label_interval(const struct mt_diff_time *time)
{
    struct mt_label label = {"-"};
    if (!isnan(time->low))
        snprintf(label.text, sizeof label.text, "%.16s to %.16s",
                 mt_diff_label_bound(time->low).text, mt_diff_label_bound(time->high).text);
    return label;
}

const char *mt_diff_input_gate_name(enum mt_diff_input_gate gate)
{
    return gate == MT_DIFF_STRICT ? "--strict" : "--whole";
}

void mt_diff_describe_input_failure(struct mt_buf *buf, const struct mt_diff *diff,
                                    enum mt_diff_input_gate gate)
{
    bool old = diff->sides[MT_OLD].fails[gate];
    bool new = diff->sides[MT_NEW].fails[gate];
    mt_buf_printf(buf, "%s failed, because the %s data %s", mt_diff_input_gate_name(gate),
                  !old  ? "new"
                  : new ? "old and the new"
                        : "old",
                  gate == MT_DIFF_STRICT ? "is damaged, empty or for another ELF file"
                                         : "lacks events");
}

static void describe_cut_off(struct mt_buf *buf, const struct mt_diff *diff)
{
    bool one = diff->outcome.cut_off == 1;
    mt_buf_printf(buf,
                  "%s %s more calls that are cut off in the new data than in the old, as by a hang "
                  "or a pause, so %s",
                  mt_label_count(diff->outcome.cut_off).text, one ? "name has" : "names have",
                  one ? "its new total is a lower bound" : "their new totals are lower bounds");
}

#define SELECTIONS_DIFFER                                                                          \
    "the inputs cover different selections of their traces; give diff the selection with which "   \
    "the report was saved, or save all reports with the same one"

void mt_diff_describe_verdict(struct mt_buf *buf, const struct mt_diff *diff)
{
    const int64_t *rows = diff->outcome.rows;
    if (diff->selections_differ) {
        mt_buf_puts(buf, "nothing could be checked, because " SELECTIONS_DIFFER);
        return;
    }
    if (!diff->in_both)
        mt_buf_printf(buf, "the two inputs have no name in common%s",
                      diff->noise ? " that reaches --min-time" : "");
    else if (!diff->outcome.checked)
        mt_buf_printf(buf, "nothing could be checked, because %s",
                      rows[MT_DIFF_UNTESTED]          ? "too few runs have the same names"
                      : diff->outcome.nesting_differs ? "the totals count nested calls differently"
                      : rows[MT_DIFF_UNPROVEN] ? "the totals of a part of a run prove nothing"
                                               : "no call has a known duration");
    else
        mt_buf_printf(
            buf, "%s name%s grew by more than %g%%%s%s", mt_label_count(rows[MT_DIFF_OVER]).text,
            mt_plural(rows[MT_DIFF_OVER]), diff->options.percent,
            diff->options.by_cpu && !diff->weighed ? " in CPU time" : "",
            mt_diff_is_repeated(diff) ? " and by more than the runs' spread explains" : "");
    if (diff->outcome.cut_off) {
        mt_buf_puts(buf, "; ");
        describe_cut_off(buf, diff);
    }
}

static void note_coverage(struct mt_buf *buf, const struct mt_diff *diff, bool only_warnings)
{
    const struct mt_diff_side *old = &diff->sides[MT_OLD];
    const struct mt_diff_side *new = &diff->sides[MT_NEW];
    bool cut = mt_diff_is_cut(old) || mt_diff_is_cut(new);
    if (only_warnings ? !cut || !diff->options.gated : !cut && !diff->options.gated)
        return;
    mt_buf_puts(buf, "the old data covers ");
    mt_coverage_describe(buf, &old->coverage);
    mt_buf_puts(buf, ", and the new data covers ");
    mt_coverage_describe(buf, &new->coverage);
    mt_buf_char(buf, '\n');
    if (cut && diff->options.gate != MT_GATE_PER_CALL)
        mt_buf_printf(buf, "the totals are unproven, because they are of a part of a run%s\n",
                      diff->options.gated && diff->outcome.checked && !mt_diff_fails(diff)
                          ? "; only the times per call have passed"
                          : "");
}

static void note_spread(struct mt_buf *buf, const struct mt_diff *diff)
{
    const struct mt_diff_outcome *outcome = &diff->outcome;
    if (isnan(outcome->least_detectable))
        return;
    if (!outcome->varies) {
        mt_buf_puts(buf, "the runs of each side have the same times, so every change is exact\n");
        return;
    }
    mt_buf_printf(buf,
                  "the smallest slowdown that these runs could have shown is %s for the steadiest "
                  "name, %s for the median name and %s for the noisiest; the intervals hold "
                  "together with %d%% confidence\n",
                  mt_diff_label_bound(outcome->least_detectable).text,
                  mt_diff_label_bound(outcome->median_detectable).text,
                  mt_diff_label_bound(outcome->greatest_detectable).text,
                  MT_DIFF_CONFIDENCE_PERCENT);
}

static void note_doubts(struct mt_buf *buf, const struct mt_diff *diff)
{
    const int64_t *rows = diff->outcome.rows;
    if (!mt_diff_is_repeated(diff)) {
        if (diff->options.as_runs)
            mt_buf_puts(buf, "one run on each side is too few to show a spread, so noise counts as "
                             "a change; give several runs after --old and --new\n");
        return;
    }
    int64_t empty_runs = diff->sides[MT_OLD].empty_runs + diff->sides[MT_NEW].empty_runs;
    if (empty_runs)
        mt_buf_printf(buf, "%s run%s without events left out\n", mt_label_count(empty_runs).text,
                      mt_plural(empty_runs));
    if (diff->outcome.always_slower)
        mt_buf_printf(buf,
                      "%s name%s grew by more than %g%% from every old run to every new run, which "
                      "these runs cannot tell from noise; give more runs\n",
                      mt_label_count(diff->outcome.always_slower).text,
                      mt_plural(diff->outcome.always_slower), diff->options.percent);
    if (diff->outcome.too_noisy)
        mt_buf_printf(buf,
                      "the runs are too few or too noisy to show much: half of the names could "
                      "have changed by %s unnoticed; give more runs, or raise --min-time\n",
                      mt_diff_label_bound(diff->outcome.median_detectable).text);
    if (rows[MT_DIFF_IN_NOISE])
        mt_buf_printf(buf,
                      "%s name%s grew by more than %g%% but within the runs' spread, and only more "
                      "runs can tell that from noise\n",
                      mt_label_count(rows[MT_DIFF_IN_NOISE]).text,
                      mt_plural(rows[MT_DIFF_IN_NOISE]), diff->options.percent);
    if (rows[MT_DIFF_UNTESTED])
        mt_buf_printf(buf, "%s name%s in only one run of each side could not be checked\n",
                      mt_label_count(rows[MT_DIFF_UNTESTED]).text,
                      mt_plural(rows[MT_DIFF_UNTESTED]));
    if (diff->outcome.varies && (diff->sides[MT_OLD].runs == 1 || diff->sides[MT_NEW].runs == 1))
        mt_buf_printf(buf, "there is only one %s run, so its spread is taken from the other side\n",
                      diff->sides[MT_OLD].runs == 1 ? "old" : "new");
}

static void note_names(struct mt_buf *buf, const struct mt_diff *diff)
{
    const struct mt_diff_side *old = &diff->sides[MT_OLD];
    const struct mt_diff_side *new = &diff->sides[MT_NEW];
    if (diff->in_both && mt_diff_is_partial(diff))
        mt_buf_printf(buf,
                      "%.1f%% of the old and %.1f%% of the new %s is in names that only one input "
                      "has, and counts only as part of their callers; --rename can pair them\n",
                      mt_diff_unmatched_percent(old), mt_diff_unmatched_percent(new),
                      diff->weighed ? "weight" : "self time");
    if (old->paired || new->paired) {
        mt_buf_printf(buf,
                      "%s old and %s new name%s that only one input has were paired by ignoring "
                      "their numbers",
                      mt_label_count(old->paired).text, mt_label_count(new->paired).text,
                      mt_plural(new->paired));
        if (diff->shared_ids)
            mt_buf_printf(buf, ", together with %s that both have, because the numbers are ids",
                          mt_label_count(diff->shared_ids).text);
        mt_buf_char(buf, '\n');
    }
    if (diff->outcome.nesting_differs)
        mt_buf_printf(buf,
                      "%s total%s unproven, because nested calls count once only in a report that "
                      "was saved with renaming; rename all inputs in the same way\n",
                      mt_label_count(diff->outcome.nesting_differs).text,
                      diff->outcome.nesting_differs == 1 ? " is" : "s are");
    if (diff->without_cpu)
        mt_buf_printf(buf, "%s name%s without CPU time, such as asynchronous spans, left out\n",
                      mt_label_count(diff->without_cpu).text, mt_plural(diff->without_cpu));
}

static void note_kernel_spans(struct mt_buf *buf, const struct mt_diff *diff, bool only_warnings)
{
    int64_t old = diff->sides[MT_OLD].kernel_rows;
    int64_t new = diff->sides[MT_NEW].kernel_rows;
    if (diff->options.kernel_spans && !old != !new)
        mt_buf_printf(buf,
                      "only the %s side has kernel spans, which take self time from their callers; "
                      "if the other is a stored report, make it again from its trace\n",
                      old ? "old" : "new");
    if (!diff->options.kernel_spans && (old || new) && !only_warnings)
        mt_buf_puts(buf, "kernel spans count as part of their callers; --kernel-spans compares "
                         "them too\n");
}

void mt_diff_add_notes(struct mt_buf *buf, const struct mt_diff *diff, bool only_warnings)
{
    if (diff->selections_differ && !diff->options.gated)
        mt_buf_puts(buf, SELECTIONS_DIFFER "\n");
    /* The verdict says this too, but it reaches standard error only if the gate fails. */
    if (only_warnings && diff->options.gated && diff->outcome.cut_off && !mt_diff_fails(diff)) {
        describe_cut_off(buf, diff);
        mt_buf_char(buf, '\n');
    }
    note_doubts(buf, diff);
    if (!only_warnings)
        note_spread(buf, diff);
    note_coverage(buf, diff, only_warnings);
    note_names(buf, diff);
    note_kernel_spans(buf, diff, only_warnings);
}
