#include "analysis/budget_watch.h"

/* The range of `matches` that holds the watched rules for a name. */
struct mt_watched_name {
    bool known;
    uint32_t first;
    uint32_t end;
};

struct mt_watched_track {
    struct mt_open_delays delays; /* as they were before the present event */
    int64_t stack_used;
    bool has_value;
    struct mt_value value;
};

struct mt_watched_series {
    int64_t count;
    int64_t last_begin_ns;
};

/* A call or a delay that has a limit and has not ended. */
struct mt_open_case {
    struct mt_breach breach;
    uint32_t depth;     /* of a call */
    int64_t missing_ns; /* the pauses within it */
    int64_t due_ns;     /* it is too long after this time; INT64_MAX if that is not to be told */
};

static bool is_watched(const struct mt_budget_rule *rule)
{
    const struct mt_limit *limit = &rule->limit;
    switch (rule->metric->single) {
    case MT_SINGLE_NONE:
        return false;
    case MT_SINGLE_PERIOD:
    case MT_SINGLE_VALUE:
        return true;
    default:
        return !limit->is_lower && !limit->of_mean && limit->per_million == MT_MILLION;
    }
}

static bool breaks(const struct mt_budget_rule *rule, struct mt_value value)
{
    return mt_limit_is_high(&rule->limit, value) != rule->limit.is_lower;
}

static struct mt_error *look_up(struct mt_budget_watch *self, enum mt_subject_kind kind,
                                mt_name_id name)
{
    const struct mt_trace *trace = self->report->trace;
    struct mt_budget_rules *rules = self->rules;
    MT_TRY(MT_VEC_COVER(&self->names[kind], name));
    MT_TRY(mt_budget_rules_match_name(rules, kind, trace, &self->aliases, name));
    uint32_t first = (uint32_t)self->matches.count;
    for (size_t i = 0; i < rules->matches.count; i++) {
        struct mt_rule_match match = rules->matches.items[i];
        const struct mt_budget_rule *rule = &rules->list.items[match.rule];
        bool names_another = match.fit == MT_FITS_GLOB && mt_intern_find(&trace->names, rule->name);
        /* Whether a glob takes the kernel's spans is known only at the end. */
        if (is_watched(rule) && !names_another && match.fit != MT_FITS_KERNEL_GLOB)
            MT_TRY(MT_VEC_PUSH(&self->matches, match));
    }
    self->names[kind].items[name] =
        (struct mt_watched_name){true, first, (uint32_t)self->matches.count};
    return NULL;
}

static inline struct mt_error *find_rules(struct mt_budget_watch *self, enum mt_subject_kind kind,
                                          mt_name_id name, struct mt_watched_name *found)
{
    if (name >= self->names[kind].count || !self->names[kind].items[name].known)
        MT_TRY(look_up(self, kind, name));
    *found = self->names[kind].items[name];
    return NULL;
}

/* Starts the description of a case at this event, for one of `matches`. */
static struct mt_breach case_of(const struct mt_budget_watch *self, uint32_t match,
                                const struct mt_event *event, mt_name_id name)
{
    return (struct mt_breach){.rule = &self->rules->list.items[self->matches.items[match].rule],
                              .name = name,
                              .by_glob = self->matches.items[match].fit == MT_FITS_GLOB,
                              .track = event->track,
                              .begin_ns = event->ts_ns,
                              .end_ns = event->ts_ns};
}

static struct mt_error *judge(const struct mt_budget_watch *self, struct mt_breach *breach,
                              int64_t value)
{
    breach->value = mt_value_int(value);
    return breaks(breach->rule, breach->value) ? self->broken(self->state, breach) : NULL;
}

static struct mt_error *open_case(struct mt_budget_watch *self, const struct mt_breach *breach,
                                  uint32_t depth)
{
    int64_t due_ns = mt_add_clamped(breach->begin_ns, mt_limit_last_low(&breach->rule->limit));
    self->next_due_ns = MT_MIN(self->next_due_ns, due_ns);
    return MT_VEC_PUSH(&self->open, (struct mt_open_case){*breach, depth, 0, due_ns});
}

/* Forgets the open case, and notes in the breach whether it has been told. */
static void close_case(struct mt_budget_watch *self, struct mt_breach *breach, uint32_t depth)
{
    for (size_t i = self->open.count; i--;) {
        struct mt_open_case *open = &self->open.items[i];
        if (open->breach.rule != breach->rule || open->breach.track != breach->track ||
            open->depth != depth)
            continue;
        if (open->breach.stage == MT_BREACH_STILL_OPEN)
            breach->stage = MT_BREACH_ENDED;
        *open = self->open.items[--self->open.count];
        return;
    }
}

static struct mt_error *tell_hangs(struct mt_budget_watch *self, int64_t now_ns)
{
    self->next_due_ns = INT64_MAX;
    for (size_t i = 0; i < self->open.count; i++) {
        struct mt_open_case *open = &self->open.items[i];
        if (now_ns > open->due_ns) {
            open->due_ns = INT64_MAX;
            open->breach.stage = MT_BREACH_STILL_OPEN;
            open->breach.end_ns = now_ns;
            open->breach.at_least = true;
            MT_TRY(judge(self, &open->breach, now_ns - open->breach.begin_ns - open->missing_ns));
        }
        self->next_due_ns = MT_MIN(self->next_due_ns, open->due_ns);
    }
    return NULL;
}

/* A pause does not count in a call's time. After a loss, the call may have returned unseen. */
static void pass_gap(struct mt_budget_watch *self, const struct mt_event *gap)
{
    bool is_pause = gap->flags & MT_EVENT_SAME_RUN && !(gap->flags & MT_EVENT_AFTER_LOSS);
    bool in_calls = mt_trace_gap_is_in_calls(self->report->trace, gap);
    for (size_t i = 0; i < self->open.count; i++) {
        struct mt_open_case *open = &self->open.items[i];
        if (gap->track && (!in_calls || gap->track != open->breach.track))
            continue;
        open->missing_ns += gap->dur_ns;
        open->due_ns = is_pause ? mt_add_clamped(open->due_ns, gap->dur_ns) : INT64_MAX;
    }
}

/* Sets *since_ns to the start of the period that the report has just ended with this call, or to
 * MT_UNKNOWN_NS. */
static struct mt_error *find_period(struct mt_budget_watch *self, const struct mt_span *span,
                                    int64_t *since_ns)
{
    const struct mt_periods *periods = &self->report->periods;
    uint32_t number = span->name < periods->latest.count ? periods->latest.items[span->name] : 0;
    *since_ns = MT_UNKNOWN_NS;
    if (!number)
        return NULL;
    const struct mt_period_series *series = &periods->series.items[number - 1];
    MT_TRY(MT_VEC_COVER(&self->series, number));
    struct mt_watched_series *before = &self->series.items[number];
    if (series->count == before->count + 1)
        *since_ns = before->last_begin_ns;
    *before = (struct mt_watched_series){series->count, series->last_begin_ns};
    return NULL;
}

static struct mt_error *begin_call(struct mt_budget_watch *self, const struct mt_event *event,
                                   const struct mt_span *span, struct mt_watched_name rules)
{
    int64_t since_ns;
    MT_TRY(find_period(self, span, &since_ns));
    for (uint32_t i = rules.first; i < rules.end; i++) {
        struct mt_breach breach = case_of(self, i, event, span->name);
        breach.path = span->path;
        if (breach.rule->metric->single == MT_SINGLE_CALL)
            MT_TRY(open_case(self, &breach, span->depth));
        if (breach.rule->metric->single == MT_SINGLE_PERIOD && since_ns != MT_UNKNOWN_NS) {
            breach.begin_ns = since_ns;
            MT_TRY(judge(self, &breach, event->ts_ns - since_ns));
        }
    }
    return NULL;
}

static struct mt_error *end_call(struct mt_budget_watch *self, const struct mt_event *event,
                                 const struct mt_span *span, struct mt_watched_name rules)
{
    const struct mt_report *report = self->report;
    /* Such a call may be two, with a return in the gap, so its time proves nothing. */
    bool guessed = span->quality == MT_DEGRADED && span->begin_ns < report->gap_end_ns &&
                   (event->flags & MT_EVENT_SYNTHETIC || span->begin_ns < report->loss_end_ns);
    for (uint32_t i = rules.first; i < rules.end; i++) {
        struct mt_breach breach = case_of(self, i, event, span->name);
        enum mt_single_case single = breach.rule->metric->single;
        if (single == MT_SINGLE_CALL)
            close_case(self, &breach, span->depth);
        breach.path = span->path;
        breach.begin_ns = span->begin_ns;
        breach.at_least = !span->whole;
        breach.span = span;
        if (single != MT_SINGLE_PERIOD && (!guessed || breach.stage == MT_BREACH_ENDED))
            MT_TRY(judge(self, &breach, single == MT_SINGLE_CALL ? span->total_ns : span->cpu_ns));
    }
    return NULL;
}

static struct mt_error *follow_delay(struct mt_budget_watch *self, const struct mt_event *event,
                                     struct mt_breach *breach)
{
    enum mt_delay_kind kind =
        (enum mt_delay_kind)(breach->rule->metric->single - MT_SINGLE_LATENCY);
    struct mt_open_delay before = self->tracks.items[event->track].delays.of[kind];
    bool open = mt_schedule_track(&self->report->schedule, event->track)->delays.of[kind].open;
    if (open == before.open)
        return NULL;
    if (open)
        return open_case(self, breach, 0);
    close_case(self, breach, 0);
    breach->begin_ns = before.begin_ns;
    breach->at_least = !before.whole || event->flags & MT_EVENT_TRUNCATED;
    return judge(self, breach, event->ts_ns - before.begin_ns);
}

/* Takes a STATE of the thread, or a SWITCH to it. */
static struct mt_error *follow_task(struct mt_budget_watch *self, const struct mt_event *event,
                                    mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(self->report->trace, id);
    struct mt_watched_name rules;
    MT_TRY(find_rules(self, MT_SUBJECT_TASK, track->name, &rules));
    MT_TRY(MT_VEC_COVER(&self->tracks, id));
    struct mt_watched_track *before = &self->tracks.items[id];
    for (uint32_t i = rules.first; i < rules.end; i++) {
        struct mt_breach breach = case_of(self, i, event, track->name);
        breach.track = id;
        breach.path = track->state_path;
        if (breach.rule->metric->single == MT_SINGLE_STACK) {
            if (track->stack_used > before->stack_used)
                MT_TRY(judge(self, &breach, track->stack_used));
        } else if (event->kind == MT_EVENT_STATE &&
                   !(breach.by_glob && track->role == MT_IDLE_THREAD)) {
            MT_TRY(follow_delay(self, event, &breach));
        }
    }
    if (rules.first < rules.end)
        before->stack_used = track->stack_used;
    if (event->kind == MT_EVENT_STATE)
        before->delays = mt_schedule_track(&self->report->schedule, id)->delays;
    return NULL;
}

/* A counter that stays beyond its limit is one case. */
static struct mt_error *follow_counter(struct mt_budget_watch *self, const struct mt_event *event)
{
    const struct mt_track *track = mt_trace_track(self->report->trace, event->track);
    const struct mt_counters *counters = &self->report->counters;
    struct mt_watched_name rules;
    MT_TRY(find_rules(self, MT_SUBJECT_COUNTER, track->name, &rules));
    if (track->derived || rules.first == rules.end)
        return NULL;
    const struct mt_counter *counter = counters->rows.items;
    while (counter->name != track->name || counter->pid != track->pid)
        counter++;
    MT_TRY(MT_VEC_COVER(&self->tracks, event->track));
    struct mt_watched_track *before = &self->tracks.items[event->track];
    for (uint32_t i = rules.first; i < rules.end; i++) {
        struct mt_breach breach = case_of(self, i, event, track->name);
        breach.value = counter->last;
        if (breaks(breach.rule, breach.value) &&
            !(before->has_value && breaks(breach.rule, before->value)))
            MT_TRY(self->broken(self->state, &breach));
    }
    before->has_value = true;
    before->value = counter->last;
    return NULL;
}

static struct mt_error *follow(struct mt_budget_watch *self, const struct mt_event *event,
                               const struct mt_span *span)
{
    if (event->kind == MT_EVENT_STATE)
        return follow_task(self, event, event->track);
    if (event->kind == MT_EVENT_SWITCH && event->thread)
        return follow_task(self, event, event->thread);
    if (event->kind == MT_EVENT_COUNTER)
        return follow_counter(self, event);
    if (!span || (event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_END))
        return NULL;
    struct mt_watched_name rules;
    MT_TRY(find_rules(self, MT_SUBJECT_SPAN, span->name, &rules));
    if (rules.first == rules.end)
        return NULL;
    return event->kind == MT_EVENT_BEGIN ? begin_call(self, event, span, rules)
                                         : end_call(self, event, span, rules);
}

static struct mt_error *watch_event(void *state, const struct mt_event *event,
                                    const struct mt_span *span)
{
    struct mt_budget_watch *self = state;
    MT_TRY(follow(self, event, span));
    /* Synthetic events, such as the ends that a gap brings, do not show that time has passed. */
    if (event->ts_ns > self->next_due_ns && !(event->flags & MT_EVENT_SYNTHETIC))
        MT_TRY(tell_hangs(self, event->ts_ns));
    if (event->kind == MT_EVENT_GAP)
        pass_gap(self, event);
    return NULL;
}

struct mt_sink mt_budget_watch_sink(struct mt_budget_watch *watch)
{
    watch->next_due_ns = INT64_MAX;
    return (struct mt_sink){watch_event, watch};
}

void mt_budget_watch_deinit(struct mt_budget_watch *watch)
{
    mt_aliases_deinit(&watch->aliases);
    for (size_t kind = 0; kind < MT_COUNT(watch->names); kind++)
        MT_VEC_FREE(&watch->names[kind]);
    MT_VEC_FREE(&watch->matches);
    MT_VEC_FREE(&watch->tracks);
    MT_VEC_FREE(&watch->series);
    MT_VEC_FREE(&watch->open);
}
