/* merge.h: the sum of saved reports. A trace joins it as its report's JSON, so that a fleet reduced
 * in pieces gives the same figures as one reduced at once. */
#ifndef MT_ANALYSIS_MERGE_H
#define MT_ANALYSIS_MERGE_H

#include "analysis/report.h"

#define MT_REPORT_SCHEMA "mtrace-report/1"

/* It must not move. Durations add up, as if the inputs had run one after another. */
struct mt_merged {
    struct mt_trace trace;
    struct mt_report report; /* to be finished with mt_report_finish() */
    struct mt_map tracks;
};

/* Borrows all three. */
void mt_merged_init(struct mt_merged *merged, struct mt_context *context, const char *name,
                    const struct mt_report_options *options);

/* `name` is for messages. With `label_notes`, it also starts the input's notes. */
struct mt_error *mt_merged_add(struct mt_merged *merged, struct mt_str json, const char *name,
                               bool label_notes);

void mt_merged_deinit(struct mt_merged *merged);

#endif
