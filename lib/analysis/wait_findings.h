/* wait_findings.h: the rules by which a wait or a stretch of being ready becomes a finding. Each
 * function looks at the schedule as it is just before the event that ends the stretch. */
#ifndef MT_ANALYSIS_WAIT_FINDINGS_H
#define MT_ANALYSIS_WAIT_FINDINGS_H

#include "analysis/heap_use.h"
#include "analysis/schedule.h"

struct mt_wait_judge {
    struct mt_schedule *schedule;
    struct mt_findings *findings;
    int64_t now_ns;
    int64_t data_ns; /* the time since the data began, or since its latest gap */
    bool mid_run;    /* the program was running before that time, unseen */
    bool goes_on;    /* the data ends only for a gap */
};

/* Takes a STATE event with its span, and the thread's figures so far. */
struct mt_error *mt_judge_stretch(const struct mt_wait_judge *judge, const struct mt_event *event,
                                  const struct mt_span *stretch,
                                  const struct mt_task_figures *history);

/* Takes a TAKE, GIVE or FULL. */
struct mt_error *mt_judge_object(const struct mt_wait_judge *judge, const struct mt_event *event);

/* Adds the findings that depend on how long the data is. Call it when the data ends or has a gap.
 */
struct mt_error *mt_judge_data(struct mt_wait_judge judge, const struct mt_heap_use *heap);

#endif
