#include "record/live_budgets.h"

#include <poll.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/jobs.h"
#include "capture/input.h"
#include "event/pairing.h"
#include "print/breach.h"
#include "print/report.h"

/* Each budget gets this many messages at once, and then one for each interval. */
enum { MESSAGES_AT_ONCE = 5, MESSAGE_INTERVAL_SECONDS = 10, HANG_POLL_MS = 50 };

#define MESSAGE_INTERVAL_NS (MESSAGE_INTERVAL_SECONDS * MT_NS_PER_SECOND)
/* Most calls end soon after they pass their limit, and then need only one message. */
#define HANG_WAIT_NS (MT_NS_PER_SECOND / 4)

struct alarm {
    int64_t cases;
    int64_t untold;        /* since the latest message */
    int64_t told_until_ns; /* each message moves this on, which limits their rate */
    bool limited;
};

/* A case that is still open, and that gets a message. */
struct hang {
    struct mt_breach breach;
    int64_t untold;
    int64_t tell_ns;
    struct mt_buf message; /* empty once it has been shown */
};

struct mt_live_budgets {
    struct mt_context *context;
    struct mt_budgets *budgets;
    struct mt_origin origin;
    MT_VEC(struct alarm) alarms; /* by rule */
    pthread_t thread;
    atomic_bool closing;
    pthread_mutex_t lock; /* guards `hangs` */
    MT_VEC(struct hang) hangs;
};

void mt_live_budgets_warn_without_elf(const struct mt_live_budgets *self)
{
    const struct mt_budget_rules *rules = &self->budgets->rules;
    for (size_t i = 0; i < rules->list.count; i++) {
        const struct mt_budget_rule *rule = &rules->list.items[i];
        if (rule->metric->subject != MT_SUBJECT_SPAN || mt_str_is(rule->name, "*") ||
            mt_str_starts(rule->name, "0x") || mt_str_starts(rule->name, "irq "))
            continue;
        mt_warn(self->context,
                "budget %s: without --elf, a firmware's functions have addresses instead of "
                "names, so it cannot match one",
                rule->text);
        return;
    }
}

/* Returns whether a new case of the rule may have a message. */
static bool count_case(const struct mt_live_budgets *self, struct alarm *alarm, const char *budget)
{
    int64_t now_ns = mt_clock_steady_ns();
    alarm->cases++;
    if (alarm->told_until_ns - now_ns <= (MESSAGES_AT_ONCE - 1) * MESSAGE_INTERVAL_NS) {
        alarm->told_until_ns = MT_MAX(alarm->told_until_ns, now_ns) + MESSAGE_INTERVAL_NS;
        return true;
    }
    if (!alarm->limited)
        mt_warn(self->context, "budget %s: further cases are counted, and one is shown every %d s",
                budget, MESSAGE_INTERVAL_SECONDS);
    alarm->limited = true;
    alarm->untold++;
    return false;
}

/* Removes the hang that this breach ends. The result has no rule if that was only counted. */
static struct hang take_hang(struct mt_live_budgets *self, const struct mt_breach *end)
{
    for (size_t i = 0; i < self->hangs.count; i++) {
        struct hang hang = self->hangs.items[i];
        if (hang.breach.rule == end->rule && hang.breach.track == end->track &&
            hang.breach.name == end->name && hang.breach.begin_ns == end->begin_ns) {
            self->hangs.items[i] = self->hangs.items[--self->hangs.count];
            return hang;
        }
    }
    return (struct hang){0};
}

static struct mt_error *tell_locked(struct mt_live_budgets *self, const struct mt_report *report,
                                    struct mt_breach breach)
{
    size_t rule = (size_t)(breach.rule - self->budgets->rules.list.items);
    MT_TRY(MT_VEC_COVER(&self->alarms, rule));
    struct alarm *alarm = &self->alarms.items[rule];
    struct hang hang = {.breach = breach, .tell_ns = mt_clock_steady_ns() + HANG_WAIT_NS};
    if (breach.stage == MT_BREACH_ENDED) {
        hang = take_hang(self, &breach);
        breach.stage = hang.message.size ? MT_BREACH_WHOLE : MT_BREACH_ENDED;
        hang.message.size = 0;
    } else if (count_case(self, alarm, breach.rule->text)) {
        hang.untold = alarm->untold;
        alarm->untold = 0;
    } else {
        return NULL;
    }
    if (!hang.breach.rule)
        return NULL;
    mt_breach_describe(&hang.message, report, &breach);
    if (hang.untold && breach.stage != MT_BREACH_ENDED)
        mt_buf_printf(&hang.message, "; %s more since the last message",
                      mt_label_count(hang.untold).text);
    struct mt_error *error = NULL;
    if (breach.stage != MT_BREACH_STILL_OPEN)
        mt_warn(self->context, "budget %s", mt_buf_c_str(&hang.message));
    else if (!(error = MT_VEC_PUSH(&self->hangs, hang)))
        return NULL;
    mt_buf_deinit(&hang.message);
    return error;
}

static struct mt_error *tell(void *state, struct mt_live_state *live,
                             const struct mt_breach *breach)
{
    struct mt_live_budgets *self = state;
    pthread_mutex_lock(&self->lock);
    struct mt_error *error = tell_locked(self, &live->report, *breach);
    pthread_mutex_unlock(&self->lock);
    return error;
}

/* This has its own thread, because the analysis waits for input while a hung device is silent. */
static void *tell_hangs(void *state)
{
    struct mt_live_budgets *self = state;
    for (; !self->closing; poll(NULL, 0, HANG_POLL_MS)) {
        pthread_mutex_lock(&self->lock);
        for (size_t i = 0; i < self->hangs.count; i++) {
            struct hang *hang = &self->hangs.items[i];
            if (!hang->message.size || mt_clock_steady_ns() < hang->tell_ns)
                continue;
            mt_warn(self->context, "budget %s", mt_buf_c_str(&hang->message));
            mt_buf_deinit(&hang->message);
        }
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

struct mt_error *mt_live_budgets_open(struct mt_context *context, struct mt_budgets *budgets,
                                      struct mt_live_budgets **out)
{
    struct mt_live_budgets *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct mt_live_budgets){
        .context = context, .budgets = budgets, .lock = PTHREAD_MUTEX_INITIALIZER};
    int number = mt_thread_start(&self->thread, tell_hangs, self);
    if (number) {
        free(self);
        return mt_error_system(number, "start a thread", "--budget");
    }
    *out = self;
    return NULL;
}

struct mt_live_client mt_live_budgets_client(struct mt_live_budgets *self)
{
    return (struct mt_live_client){.broken = tell, .state = self};
}

static struct mt_error *find_kept_cases(struct mt_live_budgets *self, struct mt_trace *trace,
                                        struct mt_capture_input *capture,
                                        struct mt_source_input *opened)
{
    static const struct mt_read_options options;
    MT_TRY(mt_open_capture(capture, trace, self->origin.name, &options, opened));
    if (!opened->source->summarized)
        return NULL;
    self->origin.kind = MT_FROM_SUMMARY;
    struct mt_sink sink = mt_kept_cases_sink(&self->budgets->kept, trace);
    MT_TRY(mt_open_events(opened));
    return mt_pair_events(&opened->reader, trace, &sink, 1);
}

void mt_live_budgets_set_capture(struct mt_live_budgets *self, const char *directory, bool derived)
{
    self->origin = (struct mt_origin){.kind = MT_FROM_TRACE, .name = directory};
    self->budgets->origin = &self->origin;
    if (!derived)
        return;
    struct mt_context quiet = {0};
    struct mt_trace trace;
    struct mt_capture_input capture = {0};
    struct mt_source_input opened = {0};
    mt_trace_init(&trace, &quiet, directory);
    struct mt_error *error = find_kept_cases(self, &trace, &capture, &opened);
    if (error) { /* the verdicts do not depend on it */
        mt_warn(self->context, "no command can explain a broken budget: %s", error->message);
        self->budgets->origin = NULL;
        mt_error_destroy(error);
    }
    mt_close_source(&opened);
    mt_capture_input_close(&capture);
    mt_trace_deinit(&trace);
    mt_context_deinit(&quiet);
}

static void warn_at_end(const struct mt_live_budgets *self, const struct mt_report *report)
{
    for (size_t rule = 0; rule < self->alarms.count; rule++) {
        int64_t cases = self->alarms.items[rule].cases;
        if (cases)
            mt_warn(self->context, "budget %s was broken %s time%s",
                    self->budgets->rules.list.items[rule].text, mt_label_count(cases).text,
                    mt_plural(cases));
    }
    for (int activity = 0; activity < MT_CALLED; activity++) {
        if (!report->quiet.names[activity].strings.count)
            continue;
        struct mt_buf line = {0};
        mt_report_describe_quiet_tasks(&line, report, activity);
        mt_warn(self->context, "the budgets say nothing about %s", mt_buf_c_str(&line));
        mt_buf_deinit(&line);
    }
}

static struct mt_error *print_verdicts(struct mt_context *context, const struct mt_report *report)
{
    struct mt_output *output;
    MT_TRY(mt_output_open(context, NULL, &output));
    struct mt_buf text = {0};
    mt_report_put_budgets(&text, report);
    struct mt_error *error = mt_buf_error(&text);
    mt_buf_add(&output->buf, mt_str_tail(mt_buf_str(&text), 1)); /* without the blank line */
    mt_buf_deinit(&text);
    return mt_output_end(output, error);
}

struct mt_error *mt_live_budgets_judge(struct mt_live_budgets *self,
                                       struct mt_live_analysis *analysis, bool *failed)
{
    const struct mt_error *failure = mt_live_analysis_end(analysis);
    if (failure)
        return mt_error_new("the budgets cannot be judged: %s", failure->message);
    struct mt_live_state *live = mt_live_analysis_state(analysis);
    mt_trace_warn_totals(&live->trace);
    MT_TRY(mt_report_finish(&live->report));
    MT_TRY(mt_budgets_judge(self->budgets, &live->report));
    live->report.budgets = self->budgets;
    bool skipped = mt_live_analysis_skipped(analysis) > 0;
    for (size_t i = 0; i < self->budgets->list.count; i++) {
        struct mt_budget *budget = &self->budgets->list.items[i];
        if (skipped && budget->verdict == MT_MET) {
            budget->verdict = MT_UNPROVEN;
            budget->doubt = MT_DOUBT_LOSS;
        }
        *failed |= budget->verdict != MT_MET;
    }
    warn_at_end(self, &live->report);
    struct mt_context uninterrupted = {0}; /* Ctrl-C is the usual end of a recording */
    struct mt_error *error = print_verdicts(&uninterrupted, &live->report);
    mt_context_deinit(&uninterrupted);
    return error;
}

void mt_live_budgets_close(struct mt_live_budgets *self)
{
    if (!self)
        return;
    self->budgets->origin = NULL;
    self->closing = true;
    pthread_join(self->thread, NULL);
    for (size_t i = 0; i < self->hangs.count; i++)
        mt_buf_deinit(&self->hangs.items[i].message);
    MT_VEC_FREE(&self->hangs);
    MT_VEC_FREE(&self->alarms);
    free(self);
}
