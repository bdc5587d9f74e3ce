/* budget_case.h: the call or the stretch of a track that explains a broken budget best. */
#ifndef MT_ANALYSIS_BUDGET_CASE_H
#define MT_ANALYSIS_BUDGET_CASE_H

#include "analysis/budget_metrics.h"
#include "analysis/origin.h"

/* A zeroed struct is no case. */
struct mt_budget_case {
    enum { MT_NO_CASE, MT_CASE_CALL, MT_CASE_STRETCH } kind;
    const struct mt_origin *origin; /* NULL if it is not known */
    struct mt_str name;             /* of a call, unless it is that of the budget's subject */
    int64_t begin_ns;
    int64_t end_ns; /* of a stretch */
    /* The track's name, or else its ID if several have that name. A call that its name and time
     * identify has neither. */
    struct mt_str track;
    bool by_id;
    int64_t track_id;
    bool not_kept; /* it is in a capture's summary, but its events are not */
};

/* The starts of the calls and states whose events a summary has. A zeroed struct is empty. */
struct mt_kept_cases {
    const struct mt_trace *trace;
    struct mt_map starts;
};

/* Takes the events of the summary, which `trace` is read from. */
struct mt_sink mt_kept_cases_sink(struct mt_kept_cases *kept, const struct mt_trace *trace);
/* `name` is that of the budget's subject. */
bool mt_kept_cases_have(const struct mt_kept_cases *kept, struct mt_str name,
                        const struct mt_budget_case *wanted);
void mt_kept_cases_deinit(struct mt_kept_cases *kept);

/* Each result borrows names of the report's trace, and has no origin. */

/* `is_slowest` tells that no selected call of its name is slower. */
struct mt_budget_case mt_budget_case_of_call(const struct mt_report *report,
                                             const struct mt_report_call *call, bool is_slowest);

/* `name` is that of the budget's subject. */
struct mt_budget_case mt_budget_case_of_worst(const struct mt_report *report, struct mt_str name,
                                              const struct mt_budget_metric *metric,
                                              const struct mt_worst_case *worst);

#endif
