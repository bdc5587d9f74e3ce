/* budget.h: checks a report against limits such as "control_loop:p99<=200us".
 *
 * Add the budgets to `rules` (budget_rules.h), count the calls of each input, and then call
 * mt_budgets_judge() with the finished report. */
#ifndef MT_ANALYSIS_BUDGET_H
#define MT_ANALYSIS_BUDGET_H

#include "analysis/aliases.h"
#include "analysis/budget_case.h"
#include "analysis/budget_rules.h"

enum mt_verdict {
    MT_MET,
    MT_BROKEN,
    MT_NEVER_RAN, /* nothing in the report has that name */
    MT_UNPROVEN,  /* the figure is unknown, or the true one may be on the limit's other side */
};

const char *mt_verdict_name(enum mt_verdict verdict);

/* The verdict of one rule on one name. */
struct mt_budget {
    const struct mt_budget_rule *rule;
    const char *text;   /* the rule's */
    struct mt_str name; /* `data` is NULL if no name fits the rule */
    enum mt_rule_fit fit;
    size_t order; /* among the verdicts of its rule */
    enum mt_verdict verdict;
    enum mt_doubt doubt; /* why it is unproven */
    struct mt_figure figure;
    const struct mt_report_row *row; /* of a span that ran; otherwise NULL */
    struct mt_budget_frames frames;  /* for a metric of frames */
    const char *slowest_input; /* of several inputs, the one with the worst case; or else NULL */
    struct mt_budget_case worst_case; /* it may be missing unless the budget is broken */
    /* If a limit on the response is met: what the same limit on the job gives. Otherwise MT_MET. */
    enum mt_verdict job_verdict;
    struct mt_figure job;
};

/* Tells whether the budget is broken in a way that the span's slowest call helps to explain. */
static inline bool mt_budget_blames_slowest(const struct mt_budget *budget)
{
    return budget->verdict == MT_BROKEN && budget->rule->metric->blames_slowest &&
           !budget->rule->limit.is_lower;
}

/* Tells whether the budget is broken by a figure that its worst case makes worse. */
static inline bool mt_budget_blames_worst(const struct mt_budget *budget)
{
    return budget->verdict == MT_BROKEN &&
           budget->rule->limit.is_lower == (budget->rule->metric->unit == MT_UNIT_FPS);
}

/* Tells whether the budget is broken, and `mtrace why` can explain its `worst_case`. */
static inline bool mt_budget_has_case(const struct mt_budget *budget)
{
    return mt_budget_blames_worst(budget) && budget->worst_case.kind != MT_NO_CASE &&
           !budget->worst_case.not_kept;
}

/* What is counted for one rule and one name. */
struct mt_budget_tally {
    uint32_t rule;
    uint32_t name; /* in `tallied_names` */
    uint32_t next; /* the index + 1 of another tally of the same name in the live trace, or 0 */
    int64_t calls;
    struct mt_high_calls high_calls;
    const char *slowest_input;
    int64_t slowest_rank;
    struct mt_budget_case
        worst_case;                 /* that of `slowest_input`; its texts are in `tallied_names` */
    struct mt_report_call most_cpu; /* for max_cpu; its `total_ns` is its CPU time */
};

/* A zeroed struct is empty. */
struct mt_budgets {
    struct mt_budget_rules rules;
    MT_VEC(struct mt_budget) list; /* mt_budgets_judge() fills it, in the order of the rules */
    /* Of the one input whose calls are counted. It is borrowed, and NULL for a sum. */
    const struct mt_origin *origin;
    struct mt_kept_cases kept; /* the caller fills it if that input is a summary */
    /* The rest is private. */
    MT_VEC(struct mt_budget_tally) tallies;
    MT_VEC(struct mt_report_row) joined; /* shallow copies of rows, with their unmatched ends */
    struct mt_intern tallied_names;
    struct mt_map tally_of; /* (rule, name) to index + 1 */
    const struct mt_trace *live;
    struct mt_aliases live_aliases;
    /* For each name of the trace that is being read: 0 until it is looked up, and then 1 plus the
     * index + 1 of its first tally. */
    MT_VEC(uint32_t) of_live;
};

/* The calls of every input must be counted in one of two ways: by passing this sink to the pairing
 * of a trace, or by calling mt_budgets_count_saved() with a report that was loaded. */
struct mt_sink mt_budgets_sink(struct mt_budgets *budgets, const struct mt_trace *trace);
struct mt_error *mt_budgets_count_saved(struct mt_budgets *budgets, const struct mt_report *saved);

/* To count inputs on separate threads, give each input its own budgets with a copy of the rules.
 * This records its worst cases. The part must have an `origin`, which must outlive the sum. */
struct mt_error *mt_budgets_set_input(struct mt_budgets *part, const struct mt_report *report);
/* Adds the counts of one input to budgets with the same rules. */
struct mt_error *mt_budgets_add_counts(struct mt_budgets *sum, const struct mt_budgets *part);

/* Fills `list` from a finished report, which it borrows. Each rule gets at least one verdict. */
struct mt_error *mt_budgets_judge(struct mt_budgets *budgets, const struct mt_report *report);

void mt_budgets_deinit(struct mt_budgets *budgets);

#endif
