#include "analysis/budget.h"

#include <assert.h>

#include "base/utf8.h"

const char *mt_verdict_name(enum mt_verdict verdict)
{
    static const char *const names[] = {"met", "broken", "never_ran", "unproven"};
    return names[verdict];
}

/* Sets *tally to that of this rule and name, and adds one if there is none. */
static struct mt_error *find_tally(struct mt_budgets *budgets, uint32_t rule, struct mt_str text,
                                   struct mt_budget_tally **tally)
{
    uint32_t name = 0;
    MT_TRY(mt_intern_add(&budgets->tallied_names, text, &name));
    uint32_t number = mt_map_get(&budgets->tally_of, mt_map_key(rule, name));
    if (!number) {
        MT_TRY(
            MT_VEC_PUSH(&budgets->tallies, (struct mt_budget_tally){.rule = rule, .name = name}));
        number = (uint32_t)budgets->tallies.count;
        MT_TRY(mt_map_put(&budgets->tally_of, mt_map_key(rule, name), number));
    }
    *tally = &budgets->tallies.items[number - 1];
    return NULL;
}

static struct mt_error *link_tallies(struct mt_budgets *budgets, mt_name_id id, uint32_t *first)
{
    struct mt_str name = mt_trace_name(budgets->live, id);
    MT_TRY(mt_budget_rules_match_name(&budgets->rules, MT_SUBJECT_SPAN, budgets->live,
                                      &budgets->live_aliases, id));
    for (size_t i = 0; i < budgets->rules.matches.count; i++) {
        struct mt_budget_tally *tally;
        MT_TRY(find_tally(budgets, budgets->rules.matches.items[i].rule, name, &tally));
        tally->next = *first;
        *first = (uint32_t)(tally - budgets->tallies.items) + 1;
    }
    return NULL;
}

static struct mt_error *count_call(void *state, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct mt_budgets *budgets = state;
    if (!span || event->kind != MT_EVENT_END)
        return NULL;
    MT_TRY(MT_VEC_COVER(&budgets->of_live, span->name));
    uint32_t *known = &budgets->of_live.items[span->name];
    if (!*known) {
        MT_TRY(link_tallies(budgets, span->name, known));
        ++*known;
    }
    for (uint32_t number = *known - 1; number;) {
        struct mt_budget_tally *tally = &budgets->tallies.items[number - 1];
        const struct mt_budget_rule *rule = &budgets->rules.list.items[tally->rule];
        int64_t last_low = mt_limit_last_low(&rule->limit);
        tally->calls++;
        if (rule->metric->single == MT_SINGLE_CALL_CPU && span->cpu_ns > tally->most_cpu.total_ns)
            tally->most_cpu =
                (struct mt_report_call){span->cpu_ns, span->begin_ns, span->quality, span->path, 0};
        if (span->total_ns > last_low)
            ++*(span->whole ? &tally->high_calls.valid : &tally->high_calls.others);
        else if (span->quality == MT_DEGRADED && event->ts_ns - span->begin_ns > last_low)
            tally->high_calls.others_unsure++;
        number = tally->next;
    }
    return NULL;
}

struct mt_sink mt_budgets_sink(struct mt_budgets *budgets, const struct mt_trace *trace)
{
    budgets->live = trace;
    budgets->of_live.count = 0;
    mt_aliases_deinit(&budgets->live_aliases);
    return (struct mt_sink){count_call, budgets};
}

static struct mt_error *count_row(struct mt_budgets *budgets, const struct mt_trace *trace,
                                  struct mt_aliases *aliases, const struct mt_report_row *row)
{
    struct mt_budget_rules *rules = &budgets->rules;
    MT_TRY(mt_budget_rules_match_name(rules, MT_SUBJECT_SPAN, trace, aliases, row->name));
    for (size_t k = 0; k < rules->matches.count; k++) {
        struct mt_budget_tally *tally;
        MT_TRY(find_tally(budgets, rules->matches.items[k].rule, row->text, &tally));
        tally->calls = mt_add_clamped(tally->calls, row->calls);
        mt_high_calls_add_row(&tally->high_calls, &rules->list.items[tally->rule].limit, row);
    }
    return NULL;
}

struct mt_error *mt_budgets_count_saved(struct mt_budgets *budgets, const struct mt_report *saved)
{
    struct mt_aliases aliases = {0};
    struct mt_error *error = NULL;
    for (size_t i = 0; budgets->rules.list.count && i < saved->spans.rows.count && !error; i++)
        error = count_row(budgets, saved->trace, &aliases, &saved->spans.rows.items[i]);
    mt_aliases_deinit(&aliases);
    return error;
}

static struct mt_error *keep_case(struct mt_budgets *budgets, struct mt_budget_tally *tally,
                                  struct mt_budget_case found)
{
    uint32_t track = 0;
    MT_TRY(mt_intern_add(&budgets->tallied_names, found.track, &track));
    uint32_t name = 0;
    MT_TRY(mt_intern_add(&budgets->tallied_names, found.name, &name));
    tally->worst_case = found;
    tally->worst_case.name = mt_intern_text(&budgets->tallied_names, name);
    tally->worst_case.track = mt_intern_text(&budgets->tallied_names, track);
    return NULL;
}

static struct mt_error *add_tally(struct mt_budgets *budgets, struct mt_budget_tally *total,
                                  const struct mt_budget_tally *part)
{
    struct mt_high_calls *sum = &total->high_calls;
    sum->valid = mt_add_clamped(sum->valid, part->high_calls.valid);
    sum->others = mt_add_clamped(sum->others, part->high_calls.others);
    sum->valid_unsure = mt_add_clamped(sum->valid_unsure, part->high_calls.valid_unsure);
    sum->others_unsure = mt_add_clamped(sum->others_unsure, part->high_calls.others_unsure);
    total->calls = mt_add_clamped(total->calls, part->calls);
    if (part->slowest_rank <= total->slowest_rank)
        return NULL;
    total->slowest_rank = part->slowest_rank;
    total->slowest_input = part->slowest_input;
    return keep_case(budgets, total, part->worst_case);
}

struct mt_error *mt_budgets_add_counts(struct mt_budgets *sum, const struct mt_budgets *part)
{
    assert(sum->rules.list.count == part->rules.list.count);
    struct mt_buf name = {0};
    struct mt_error *error = NULL;
    for (size_t i = 0; i < part->tallies.count && !error; i++) {
        const struct mt_budget_tally *tally = &part->tallies.items[i];
        name.size = 0; /* the names of a merged report are valid UTF-8 */
        for (struct mt_str rest = mt_intern_text(&part->tallied_names, tally->name); rest.size;)
            mt_utf8_add(&name, mt_utf8_take(&rest));
        struct mt_budget_tally *total = NULL;
        error = mt_error_first(mt_buf_error(&name),
                               find_tally(sum, tally->rule, mt_buf_str(&name), &total));
        if (!error && total)
            error = add_tally(sum, total, tally);
    }
    mt_buf_deinit(&name);
    return error;
}

/* All tracks, counters or rows of frames that have one name. */
struct namesakes {
    mt_name_id name;
    struct mt_budget_task task;
    struct mt_counter counter;
    struct mt_budget_frames frames;
};

struct judge {
    struct mt_budgets *budgets;
    const struct mt_report *report;
    MT_VEC(struct namesakes) groups;
    struct mt_map group_of;            /* name to index + 1 */
    MT_VEC(enum mt_rule_fit) best_fit; /* by rule */
    struct mt_aliases aliases;
};

/* In a sum, the rule may fit the name in only some inputs, because merging has changed it. */
static struct mt_budget_tally read_tally(const struct mt_budgets *budgets, uint32_t rule,
                                         struct mt_metric_input *input, struct mt_str text)
{
    uint32_t name = mt_intern_find(&budgets->tallied_names, text);
    uint32_t number = mt_map_get(&budgets->tally_of, mt_map_key(rule, name));
    struct mt_budget_tally tally =
        number ? budgets->tallies.items[number - 1] : (struct mt_budget_tally){0};
    const struct mt_report_row *row = input->row;
    if (row && (!tally.calls ||
                tally.calls < row->calls - (input->unmatched ? input->unmatched->calls : 0))) {
        mt_high_calls_add_row(&input->high_calls, input->limit, row);
        return (struct mt_budget_tally){0};
    }
    input->high_calls = tally.high_calls;
    return tally;
}

/* An input may meet the budget by itself, and still have the worst case of a sum that does not. */
static struct mt_budget_case find_case(const struct mt_report *report,
                                       const struct mt_budget *budget,
                                       const struct mt_budget_tally *tally)
{
    const struct mt_budget_rule *rule = budget->rule;
    const struct mt_worst_case *worst = &budget->figure.worst;
    if (rule->metric->single == MT_SINGLE_CALL_CPU)
        return mt_budget_case_of_call(report, &tally->most_cpu, false);
    if (rule->metric->blames_slowest)
        return mt_budget_case_of_call(report, &budget->row->slowest, true);
    if (rule->metric->is_about_delays && worst->dur_ns <= mt_limit_last_low(&rule->limit))
        return (struct mt_budget_case){0};
    return mt_budget_case_of_worst(report, budget->name, rule->metric, worst);
}

static enum mt_verdict verdict_on(const struct mt_figure *figure, const struct mt_limit *limit,
                                  enum mt_doubt *doubt)
{
    bool is_high = figure->known && mt_limit_is_high(limit, figure->value);
    *doubt = is_high ? figure->may_be_lower : figure->may_be_higher;
    return *doubt ? MT_UNPROVEN : is_high == limit->is_lower ? MT_MET : MT_BROKEN;
}

static void give_verdict(const struct mt_budgets *budgets, uint32_t rule, struct mt_budget *budget,
                         struct mt_metric_input input)
{
    const struct mt_budget_metric *metric = budget->rule->metric;
    const struct mt_limit *limit = input.limit = &budget->rule->limit;
    budget->row = input.row;
    budget->frames = input.frames ? *input.frames : (struct mt_budget_frames){0};
    struct mt_budget_tally tally = read_tally(budgets, rule, &input, budget->name);
    budget->figure = mt_budget_metric_read(metric, &input);
    budget->verdict = verdict_on(&budget->figure, limit, &budget->doubt);
    /* The slowest thread of a sum need not be that of the input with the worst frame. */
    if (input.frames && tally.slowest_rank != budget->figure.worst.rank)
        tally = (struct mt_budget_tally){0};
    budget->slowest_input = tally.slowest_input;
    budget->worst_case = tally.worst_case;
    if (budgets->origin) {
        budget->worst_case = find_case(input.report, budget, &tally);
        budget->worst_case.origin = budgets->origin;
        budget->worst_case.not_kept =
            budgets->origin->kind == MT_FROM_SUMMARY && budget->worst_case.kind != MT_NO_CASE &&
            !mt_kept_cases_have(&budgets->kept, budget->name, &budget->worst_case);
    }
    if (budget->verdict != MT_MET || limit->is_lower ||
        strcmp(metric->name, mt_delay_key(MT_RESPONSE)) != 0)
        return;
    enum mt_doubt doubt;
    budget->job =
        mt_budget_metric_read(mt_budget_metric_named(mt_str_of(mt_delay_key(MT_JOB))), &input);
    budget->job_verdict = verdict_on(&budget->job, limit, &doubt);
}

static struct mt_error *add_verdict(struct judge *self, struct mt_rule_match match,
                                    struct mt_str name)
{
    struct mt_budgets *budgets = self->budgets;
    const struct mt_budget_rule *rule = &budgets->rules.list.items[match.rule];
    self->best_fit.items[match.rule] = MT_MAX(self->best_fit.items[match.rule], match.fit);
    return MT_VEC_PUSH(&budgets->list, (struct mt_budget){.rule = rule,
                                                          .text = rule->text,
                                                          .name = name,
                                                          .fit = match.fit,
                                                          .order = budgets->list.count,
                                                          .verdict = MT_NEVER_RAN});
}

/* Gives a verdict on the subject for each of the rules' `matches`. */
static struct mt_error *judge_matches(struct judge *self, struct mt_str name,
                                      struct mt_metric_input input)
{
    struct mt_budgets *budgets = self->budgets;
    input.report = self->report;
    for (size_t i = 0; i < budgets->rules.matches.count; i++) {
        struct mt_rule_match match = budgets->rules.matches.items[i];
        enum mt_rule_fit best_before = self->best_fit.items[match.rule];
        MT_TRY(add_verdict(self, match, name));
        give_verdict(budgets, match.rule, MT_VEC_LAST(&budgets->list), input);
        if (mt_fits_by_glob(match.fit) && MT_VEC_LAST(&budgets->list)->figure.not_for_globs) {
            budgets->list.count--;
            self->best_fit.items[match.rule] = best_before;
        }
    }
    return NULL;
}

static struct mt_error *judge_subject(struct judge *self, enum mt_subject_kind kind,
                                      mt_name_id name, struct mt_metric_input input)
{
    const struct mt_trace *trace = self->report->trace;
    MT_TRY(mt_budget_rules_match_name(&self->budgets->rules, kind, trace, &self->aliases, name));
    return judge_matches(self, mt_trace_name(trace, name), input);
}

/* These subjects have names that are not the trace's. */
static struct mt_error *judge_heap_and_findings(struct judge *self)
{
    struct mt_budget_rules *rules = &self->budgets->rules;
    MT_TRY(mt_budget_rules_match(rules, MT_SUBJECT_HEAP, MT_STR("heap")));
    MT_TRY(judge_matches(self, MT_STR("heap"), (struct mt_metric_input){0}));
    for (enum mt_finding_kind kind = 0; kind <= MT_FINDING_KINDS; kind++) {
        struct mt_str name = mt_str_of(kind < MT_FINDING_KINDS ? mt_finding_kind_key(kind) : "all");
        MT_TRY(mt_budget_rules_match(rules, MT_SUBJECT_FINDINGS, name));
        MT_TRY(judge_matches(self, name, (struct mt_metric_input){.findings = kind}));
    }
    return NULL;
}

static struct mt_error *judge_all_frames(struct judge *self)
{
    const struct mt_frames *frames = &self->report->frames;
    struct mt_budget_frames all = {0};
    if (!frames->rows.count)
        return NULL;
    for (size_t i = 0; i < frames->rows.count; i++)
        mt_budget_frames_add(&all, &frames->rows.items[i]);
    MT_TRY(mt_budget_rules_match(&self->budgets->rules, MT_SUBJECT_FRAMES, MT_STR("all")));
    return judge_matches(self, MT_STR("all"),
                         (struct mt_metric_input){.frames = &all, .of_all_frames = true});
}

static struct mt_error *add_track(struct mt_budget_task *task, const struct mt_track *track,
                                  const struct mt_report_track *figures)
{
    /* A task that ended before the data began is known only as the holder of a lock. */
    bool is_gone = track->state_ns[MT_ABSENT] && !figures->task.stack_used &&
                   !(figures->cpu_ns | figures->runnable_ns | figures->sleeping_ns |
                     figures->blocked_ns | figures->missing_ns);
    bool is_thread = track->kind == MT_TRACK_THREAD && !is_gone;
    task->has_thread |= is_thread;
    task->has_work |= is_thread && track->role != MT_IDLE_THREAD;
    task->lacks_stack |= !figures->task.stack_used;
    task->sum.used = true;
    mt_metrics_merge(mt_track_metrics, &task->sum, figures);
    return mt_task_figures_merge(&task->sum.task, &figures->task);
}

static struct mt_error *find_group(struct judge *self, mt_name_id name, struct namesakes **group)
{
    uint32_t number = mt_map_get(&self->group_of, name);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&self->groups, (struct namesakes){.name = name}));
        number = (uint32_t)self->groups.count;
        MT_TRY(mt_map_put(&self->group_of, name, number));
    }
    *group = &self->groups.items[number - 1];
    return NULL;
}

/* A thread has another number in each run, so only its name can join the inputs of a sum. */
static struct mt_error *group_by_name(struct judge *self)
{
    const struct mt_report *report = self->report;
    struct namesakes *group;
    for (mt_track_id id = 1; id < report->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(report->trace, id);
        if (!mt_track_runs(track) || !report->tracks.items[id].used)
            continue;
        MT_TRY(find_group(self, track->name, &group));
        MT_TRY(add_track(&group->task, track, &report->tracks.items[id]));
    }
    for (size_t i = 0; i < report->counters.rows.count; i++) {
        MT_TRY(find_group(self, report->counters.rows.items[i].name, &group));
        mt_counter_merge(&group->counter, &report->counters.rows.items[i]);
    }
    for (size_t i = 0; i < report->frames.rows.count; i++) {
        MT_TRY(find_group(self, report->frames.rows.items[i].name, &group));
        mt_budget_frames_add(&group->frames, &report->frames.rows.items[i]);
    }
    return NULL;
}

/* A glob with a lower limit must not pass over a known task that has no track. */
static struct mt_error *judge_absent_tasks(struct judge *self)
{
    const struct mt_intern *names = &self->report->quiet.names[MT_NEVER_SEEN];
    struct mt_budget_rules *rules = &self->budgets->rules;
    for (size_t i = 0; i < names->strings.count; i++) {
        struct mt_str name = names->strings.items[i];
        uint32_t number =
            mt_map_get(&self->group_of, mt_intern_find(&self->report->trace->names, name));
        if (number && self->groups.items[number - 1].task.sum.used)
            continue;
        MT_TRY(mt_budget_rules_match(rules, MT_SUBJECT_TASK, name));
        for (size_t k = 0; k < rules->matches.count; k++)
            if (rules->list.items[rules->matches.items[k].rule].limit.is_lower)
                MT_TRY(add_verdict(self, rules->matches.items[k], name));
    }
    return NULL;
}

static struct mt_error *judge_unmatched_rules(struct judge *self)
{
    for (uint32_t rule = 0; rule < self->budgets->rules.list.count; rule++) {
        if (self->best_fit.items[rule])
            continue;
        MT_TRY(add_verdict(self, (struct mt_rule_match){rule, MT_FITS_NOT}, (struct mt_str){0}));
        struct mt_budget *budget = MT_VEC_LAST(&self->budgets->list);
        enum mt_subject_kind subject = budget->rule->metric->subject;
        if ((subject == MT_SUBJECT_COUNTER && self->report->counters.incomplete) ||
            (subject == MT_SUBJECT_FRAMES && self->report->frames.incomplete)) {
            budget->verdict = MT_UNPROVEN;
            budget->doubt = MT_DOUBT_OLD_INPUT;
        }
    }
    return NULL;
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct mt_budget *a = left;
    const struct mt_budget *b = right;
    return a->rule != b->rule ? MT_COMPARE(a->rule, b->rule) : MT_COMPARE(a->order, b->order);
}

static void keep_best_fits(const struct judge *self)
{
    struct mt_budgets *budgets = self->budgets;
    size_t kept = 0;
    for (size_t i = 0; i < budgets->list.count; i++) {
        struct mt_budget budget = budgets->list.items[i];
        if (budget.fit == self->best_fit.items[budget.rule - budgets->rules.list.items])
            budgets->list.items[kept++] = budget;
    }
    budgets->list.count = kept;
    MT_VEC_SORT(&budgets->list, compare_verdicts);
}

static struct mt_error *judge_span(struct judge *self, const struct mt_report_row *row)
{
    const struct mt_report_rows *unmatched = &self->report->unmatched;
    struct mt_metric_input input = {.row = row};
    uint32_t number = mt_map_get(&unmatched->index, mt_map_key(0, row->name));
    if (number) {
        struct mt_report_row *joined = &self->budgets->joined.items[number - 1];
        input = (struct mt_metric_input){.row = joined,
                                         .unmatched = &unmatched->rows.items[number - 1]};
        *joined = *row;
        mt_budget_row_add_unmatched(joined, input.unmatched);
    }
    return judge_subject(self, MT_SUBJECT_SPAN, row->name, input);
}

static struct mt_error *judge_spans(struct judge *self)
{
    const struct mt_report *report = self->report;
    self->budgets->joined.count = 0;
    MT_TRY(MT_VEC_COVER(&self->budgets->joined, report->unmatched.rows.count));
    for (size_t i = 0; i < report->spans.rows.count; i++)
        MT_TRY(judge_span(self, &report->spans.rows.items[i]));
    for (size_t i = 0; i < report->unmatched.rows.count; i++) {
        mt_name_id name = report->unmatched.rows.items[i].name;
        struct mt_report_row none = {.name = name,
                                     .text = mt_trace_name(report->trace, name),
                                     .cpu_ns = MT_UNKNOWN_NS,
                                     .self_cpu_ns = MT_UNKNOWN_NS};
        if (!self->budgets->joined.items[i].name)
            MT_TRY(judge_span(self, &none));
    }
    return NULL;
}

static struct mt_error *judge_all(struct judge *self)
{
    MT_TRY(MT_VEC_COVER(&self->best_fit, self->budgets->rules.list.count));
    MT_TRY(judge_spans(self));
    MT_TRY(group_by_name(self));
    for (size_t i = 0; i < self->groups.count; i++) {
        const struct namesakes *group = &self->groups.items[i];
        if (group->task.sum.used)
            MT_TRY(judge_subject(self, MT_SUBJECT_TASK, group->name,
                                 (struct mt_metric_input){.task = &group->task}));
        if (group->counter.count)
            MT_TRY(judge_subject(self, MT_SUBJECT_COUNTER, group->name,
                                 (struct mt_metric_input){.counter = &group->counter}));
        if (group->frames.whole || group->frames.cut)
            MT_TRY(judge_subject(self, MT_SUBJECT_FRAMES, group->name,
                                 (struct mt_metric_input){.frames = &group->frames}));
    }
    MT_TRY(judge_all_frames(self));
    MT_TRY(judge_heap_and_findings(self));
    MT_TRY(judge_absent_tasks(self));
    MT_TRY(judge_unmatched_rules(self));
    keep_best_fits(self);
    return NULL;
}

struct mt_error *mt_budgets_judge(struct mt_budgets *budgets, const struct mt_report *report)
{
    struct judge judge = {.budgets = budgets, .report = report};
    budgets->list.count = 0;
    struct mt_error *error = budgets->rules.list.count ? judge_all(&judge) : NULL;
    for (size_t i = 0; i < judge.groups.count; i++)
        mt_task_figures_deinit(&judge.groups.items[i].task.sum.task);
    MT_VEC_FREE(&judge.groups);
    mt_aliases_deinit(&judge.aliases);
    mt_map_deinit(&judge.group_of);
    MT_VEC_FREE(&judge.best_fit);
    return error;
}

struct mt_error *mt_budgets_set_input(struct mt_budgets *part, const struct mt_report *report)
{
    assert(part->origin);
    MT_TRY(mt_budgets_judge(part, report));
    for (; part->list.count; part->list.count--) {
        const struct mt_budget *budget = MT_VEC_LAST(&part->list);
        const struct mt_report_row *row = budget->row;
        if (!row && !budget->figure.worst.known)
            continue;
        struct mt_budget_tally *tally;
        MT_TRY(find_tally(part, (uint32_t)(budget->rule - part->rules.list.items), budget->name,
                          &tally));
        tally->slowest_input = part->origin->name;
        tally->slowest_rank = row ? row->slowest.total_ns : budget->figure.worst.rank;
        if (row && budget->rule->metric->single == MT_SINGLE_CALL_CPU)
            tally->slowest_rank = row->max_cpu_ns;
        MT_TRY(keep_case(part, tally, budget->worst_case));
    }
    return NULL;
}

void mt_budgets_deinit(struct mt_budgets *budgets)
{
    mt_budget_rules_deinit(&budgets->rules);
    MT_VEC_FREE(&budgets->list);
    MT_VEC_FREE(&budgets->tallies);
    MT_VEC_FREE(&budgets->joined);
    mt_kept_cases_deinit(&budgets->kept);
    mt_intern_deinit(&budgets->tallied_names);
    mt_map_deinit(&budgets->tally_of);
    MT_VEC_FREE(&budgets->of_live);
    mt_aliases_deinit(&budgets->live_aliases);
}
