/* merge.h: adds reports up. Durations add up too, as if the inputs had run one after another.
 *
 * A sum keeps exactly what a saved report keeps, so merging in batches through saved reports gives
 * the same result as merging all the traces at once. */
#ifndef MT_ANALYSIS_MERGE_H
#define MT_ANALYSIS_MERGE_H

#include "analysis/report.h"

/* It must not move. Its trace has one source, and no call paths. */
struct mt_report_sum {
    struct mt_trace trace;
    struct mt_report report; /* call mt_report_finish() after the last part */
    /* The rest is private. */
    struct mt_map tracks;
    struct mt_map name_of_alias; /* see aliases.h */
};

/* Tells whether an input was stored by a version that kept no findings, task figures, objects or
 * heap, so that the report has only those of its other inputs. That version kept no counters
 * either. */
static inline bool mt_report_has_old_input(const struct mt_report *report)
{
    return report->counters.incomplete;
}

/* Tells whether the times of any input are estimates, because they were corrected. */
bool mt_report_has_corrected_times(const struct mt_report *report);

/* Borrows the context, the name and the options' lists. Release the sum even after an error. */
struct mt_error *mt_report_sum_init(struct mt_report_sum *sum, struct mt_context *context,
                                    const char *name, const struct mt_report_options *options);

/* Adds a finished or loaded report, or another sum's. With `label_notes`, each of its notes gets
 * the name of its trace in front. */
struct mt_error *mt_report_sum_add(struct mt_report_sum *sum, const struct mt_report *part,
                                   bool label_notes);

/* A zeroed sum can be released too. */
void mt_report_sum_deinit(struct mt_report_sum *sum);

#endif
