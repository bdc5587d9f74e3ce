/* budget_watch.h: tells of each broken limit as soon as the events show it.
 *
 * It watches the limits that one case can break: `max` and `max_cpu` of a call, `period`, the
 * maximum of a task's latency, response or job, `stack`, and a counter's `value`. The verdicts
 * still come from mt_budgets_judge(), which also judges all other limits. */
#ifndef MT_ANALYSIS_BUDGET_WATCH_H
#define MT_ANALYSIS_BUDGET_WATCH_H

#include "analysis/budget.h"

/* A call or a delay that passes its limit while other events occur is told twice: as a hang at that
 * moment, and again when it ends. */
enum mt_breach_stage {
    MT_BREACH_WHOLE,      /* it is over, and was not told before */
    MT_BREACH_STILL_OPEN, /* it has not ended, and `end_ns` is the present */
    MT_BREACH_ENDED,      /* the end of one that was told as MT_BREACH_STILL_OPEN */
};

/* One case that breaks a limit. */
struct mt_breach {
    const struct mt_budget_rule *rule;
    enum mt_breach_stage stage;
    mt_name_id name; /* of the span, task or counter */
    bool by_glob;
    mt_track_id track;
    mt_path_id path; /* the call, or the one that the task is in; may be 0 */
    /* The call, period or delay. The two are equal for a counter's value or a stack. */
    int64_t begin_ns;
    int64_t end_ns;
    struct mt_value value;      /* in the unit of the rule's metric */
    bool at_least;              /* only a part of it was seen */
    const struct mt_span *span; /* of a call that has just ended; otherwise NULL */
};

struct mt_watched_name;
struct mt_watched_track;
struct mt_watched_series;
struct mt_open_case;

/* The caller sets the first four members and zeroes the rest. */
struct mt_budget_watch {
    struct mt_budget_rules *rules;
    const struct mt_report *report; /* its sink must get each event before this one does */
    struct mt_error *(*broken)(void *state, const struct mt_breach *breach);
    void *state;

    struct mt_aliases aliases;
    MT_VEC(struct mt_watched_name) names[MT_SUBJECT_COUNTER + 1];
    MT_VEC(struct mt_rule_match) matches; /* of all names, one name after another */
    MT_VEC(struct mt_watched_track) tracks;
    MT_VEC(struct mt_watched_series) series; /* as in the report's periods */
    MT_VEC(struct mt_open_case) open;
    int64_t next_due_ns; /* no open case passes its limit until then */
};

struct mt_sink mt_budget_watch_sink(struct mt_budget_watch *watch);

void mt_budget_watch_deinit(struct mt_budget_watch *watch);

#endif
