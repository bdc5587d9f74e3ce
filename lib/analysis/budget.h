/* budget.h: limits such as "control_loop:p99<=200us", and whether a report keeps them. */
#ifndef MT_ANALYSIS_BUDGET_H
#define MT_ANALYSIS_BUDGET_H

#include "analysis/report.h"

enum mt_budget_figure { MT_PERCENTILE, MT_MEAN, MT_TOTAL, MT_SELF, MT_CPU, MT_SELF_CPU, MT_CALLS };

enum mt_verdict {
    MT_MET,
    MT_BROKEN,
    MT_NEVER_RAN,
    MT_UNPROVEN, /* the figure is unknown, a lower bound, or too coarse to tell */
};

const char *mt_verdict_name(enum mt_verdict verdict);

struct mt_budget {
    const char *text;
    struct mt_str name;
    enum mt_budget_figure figure;
    int64_t per_million; /* of a percentile; the maximum is the millionth */
    int64_t limit;       /* the most that is allowed */
    /* Calls over the limit, counted one by one so that a percentile's verdict is exact. */
    int64_t valid_over;
    int64_t others_over;
    /* Calls of saved reports, which do not tell on which side of the limit these are. */
    int64_t valid_unsure;
    int64_t others_unsure;
    /* Among many inputs, the one with the slowest call. */
    const char *slowest_input;
    int64_t slowest_ns;
    uint32_t earlier; /* the number, from 1, of the previous budget of this name */

    enum mt_verdict verdict;
    int64_t value;                   /* -1 if unknown */
    const struct mt_report_row *row; /* NULL if it never ran */
};

/* Whether its value comes from a histogram. */
bool mt_budget_is_approximate(const struct mt_budget *budget);

/* Starts zeroed. */
struct mt_budgets {
    MT_VEC(struct mt_budget) list;
    struct mt_arena arena;
    struct mt_intern names;
    MT_VEC(uint32_t) latest; /* by number in `names`: the number, from 1, of its last budget */
    const struct mt_trace *live;
    MT_VEC(uint32_t) of_live; /* by the live trace's name: one more than that, or 0 if not asked */
};

/* One budget, or "@FILE" with one on each line. A wrong one is a usage error. */
struct mt_error *mt_budgets_add(struct mt_budgets *budgets, struct mt_context *context,
                                const char *text);

/* Every input must pass through one of these two. */
struct mt_sink mt_budgets_sink(struct mt_budgets *budgets, const struct mt_trace *trace);
void mt_budgets_count_saved(struct mt_budgets *budgets, const struct mt_report *saved);

/* So that inputs can be counted apart. The copy starts zeroed, and borrows the other's texts. */
struct mt_error *mt_budgets_copy(struct mt_budgets *copy, const struct mt_budgets *budgets);
void mt_budgets_note_input(struct mt_budgets *copy, const struct mt_report *report,
                           const char *name); /* borrows the name */
void mt_budgets_add_counts(struct mt_budgets *sum, const struct mt_budgets *copy);

/* Gives each its verdict, and says whether all are met. */
bool mt_budgets_judge(struct mt_budgets *budgets, const struct mt_report *report);

void mt_budgets_deinit(struct mt_budgets *budgets);

#endif
