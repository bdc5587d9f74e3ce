#include "record/live_figures.h"

#include "base/utf8.h"

enum { EVENTS_PER_HEALTH_COPY = 64, NAME_BYTES = 512 };

/* The name is copied, because the trace's names move while the reader adds to them. */
static void name_row(const struct mt_live_figures *self, struct mt_live_row *row, mt_name_id name)
{
    row->name_id = name;
    row->name.size = 0;
    mt_buf_add(&row->name, mt_str_head(mt_trace_name(&self->live->trace, name), NAME_BYTES));
}

static struct mt_error *find_function(struct mt_live_figures *self, mt_name_id name,
                                      uint32_t *number)
{
    MT_TRY(MT_VEC_COVER(&self->function_of, name));
    if (name && !self->function_of.items[name]) {
        MT_TRY(MT_VEC_PUSH(&self->functions, (struct mt_live_row){0}));
        name_row(self, MT_VEC_LAST(&self->functions), name);
        self->function_of.items[name] = (uint32_t)self->functions.count;
    }
    *number = self->function_of.items[name];
    return NULL;
}

/* Charges the track's innermost function up to this CPU time of the track. */
static void charge_function(struct mt_live_figures *self, mt_track_id track, int64_t cpu_clock_ns)
{
    struct mt_live_stack *stack = &self->stacks.items[track];
    int64_t clock_ns = self->has_cpu_time ? cpu_clock_ns : self->seen_ns.total;
    if (stack->function && clock_ns > stack->clock_ns)
        self->functions.items[stack->function - 1].busy_ns.total += clock_ns - stack->clock_ns;
    stack->clock_ns = MT_MAX(stack->clock_ns, clock_ns);
}

static struct mt_error *add_call(struct mt_live_figures *self, const struct mt_event *event,
                                 const struct mt_span *span)
{
    const struct mt_trace *trace = &self->live->trace;
    MT_TRY(MT_VEC_COVER(&self->stacks, span->track));
    charge_function(self, span->track, span->cpu_clock_ns);
    uint32_t *innermost = &self->stacks.items[span->track].function;
    MT_TRY(find_function(self, span->name, innermost));
    if (event->kind == MT_EVENT_BEGIN || !*innermost)
        return NULL;
    struct mt_live_row *row = &self->functions.items[*innermost - 1];
    row->calls.total++;
    row->longest_ns = MT_MAX(row->longest_ns, span->whole ? span->total_ns : 0);
    return find_function(self, mt_trace_path_name(trace, trace->paths.items[span->path].parent),
                         innermost);
}

static void charge_task(struct mt_live_figures *self, struct mt_live_core *core, int64_t ts_ns)
{
    int64_t dur_ns = MT_MAX(ts_ns - core->since_ns, 0);
    core->since_ns += dur_ns;
    if (!core->task)
        return;
    self->tasks.items[core->task - 1].busy_ns.total += dur_ns;
    core->cpu_clock_ns += dur_ns;
    charge_function(self, core->thread, core->cpu_clock_ns);
}

static struct mt_error *add_switch(struct mt_live_figures *self, const struct mt_event *event)
{
    const struct mt_trace *trace = &self->live->trace;
    MT_TRY(MT_VEC_COVER(&self->stacks, event->thread));
    uint32_t index = 0;
    while (index < self->cores.count && self->cores.items[index].track != event->track)
        index++;
    MT_TRY(MT_VEC_COVER(&self->cores, index));
    struct mt_live_core *core = &self->cores.items[index];
    core->track = event->track;
    core->id = mt_trace_track(trace, event->track)->id;
    charge_task(self, core, event->ts_ns);
    uint64_t key = mt_map_key(index, event->thread);
    core->task = mt_map_get(&self->task_of, key);
    if (!event->thread)
        return NULL;
    if (!core->task) {
        MT_TRY(MT_VEC_PUSH(&self->tasks, (struct mt_live_row){.core = index}));
        core->task = (uint32_t)self->tasks.count;
        MT_TRY(mt_map_put(&self->task_of, key, core->task));
    }
    const struct mt_track *thread = mt_trace_track(trace, event->thread);
    struct mt_live_row *row = &self->tasks.items[core->task - 1];
    core->thread = event->thread;
    core->cpu_clock_ns = thread->cpu_ns;
    row->idle = thread->role == MT_IDLE_THREAD;
    if (row->name_id != thread->name)
        name_row(self, row, thread->name);
    return NULL;
}

static void copy_health(struct mt_live_figures *self)
{
    struct mt_health health = mt_trace_health(&self->live->trace);
    self->dropped_events.total = health.counts[MT_DROPPED_EVENTS];
    self->lost_events.total = health.counts[MT_LOST_EVENTS];
    self->bad_blocks.total = health.counts[MT_BAD_BLOCKS];

    const struct mt_findings *findings = &self->live->report.findings;
    int64_t occurrences = 0;
    for (size_t i = 0; i < findings->rows.count; i++)
        occurrences += findings->rows.items[i].count;
    if (occurrences == self->occurrences)
        return;
    self->occurrences = occurrences;
    self->findings.size = 0;
    for (size_t i = 0; i < findings->rows.count; i++) {
        const struct mt_finding *finding = &findings->rows.items[i];
        if (!finding->count)
            continue;
        mt_buf_printf(&self->findings, "%s (%s): ", mt_finding_kind_key(finding->kind),
                      mt_label_count(finding->count).text);
        mt_utf8_add_printable(&self->findings, mt_buf_str(&finding->text));
        mt_buf_char(&self->findings, '\n');
    }
}

static void pass_time(struct mt_live_figures *self, const struct mt_event *event)
{
    if (!self->visits++)
        self->now_ns = event->ts_ns;
    if (event->ts_ns > self->now_ns) {
        self->seen_ns.total += event->ts_ns - self->now_ns;
        self->now_ns = event->ts_ns;
    }
    if (event->kind == MT_EVENT_GAP && !event->track)
        self->now_ns = MT_MAX(self->now_ns, event->ts_ns + event->dur_ns);
}

static struct mt_error *add_locked(struct mt_live_figures *self, const struct mt_event *event,
                                   const struct mt_span *span)
{
    const struct mt_trace *trace = &self->live->trace;
    pass_time(self, event);
    self->has_cpu_time = trace->has_cpu_time;
    self->events.total = trace->events;
    self->missing_ns.total = trace->missing_ns;
    /* Findings arise at changes of state, and a deadlock may be the last thing that a device sends.
     */
    if (self->visits % EVENTS_PER_HEALTH_COPY == 1 || event->kind == MT_EVENT_GAP ||
        event->kind == MT_EVENT_STATE)
        copy_health(self);
    if (span && (event->kind == MT_EVENT_BEGIN || event->kind == MT_EVENT_END))
        return add_call(self, event, span);
    if (event->kind != MT_EVENT_SWITCH || event->flags & MT_EVENT_NO_HANDOVER)
        return NULL;
    return add_switch(self, event);
}

static struct mt_error *add_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_live_figures *self = state;
    pthread_mutex_lock(&self->lock);
    struct mt_error *error = add_locked(self, event, span);
    pthread_mutex_unlock(&self->lock);
    return error;
}

static struct mt_error *begin(void *state, struct mt_live_state *live)
{
    ((struct mt_live_figures *)state)->live = live;
    return NULL;
}

static struct mt_error *add_breach(void *state, struct mt_live_state *live,
                                   const struct mt_breach *breach)
{
    (void)live;
    struct mt_live_figures *self = state;
    if (breach->stage == MT_BREACH_ENDED)
        return NULL;
    pthread_mutex_lock(&self->lock);
    size_t index = 0;
    while (index < self->broken.count && self->broken.items[index].rule != breach->rule)
        index++;
    struct mt_error *error = MT_VEC_COVER(&self->broken, index);
    if (!error)
        self->broken.items[index] = (struct mt_live_limit){
            breach->rule, self->broken.items[index].cases + 1, breach->begin_ns};
    pthread_mutex_unlock(&self->lock);
    return error;
}

struct mt_live_client mt_live_figures_client(struct mt_live_figures *figures)
{
    return (struct mt_live_client){
        .sink = {add_event, figures}, .begin = begin, .broken = add_breach, .state = figures};
}

bool mt_live_figures_advance(struct mt_live_figures *self)
{
    if (self->visits == self->visits_before)
        return false;
    self->visits_before = self->visits;
    for (size_t i = 0; i < self->cores.count; i++)
        charge_task(self, &self->cores.items[i], self->now_ns);
    for (size_t i = 0; i < self->tasks.count; i++)
        mt_live_sum_advance(&self->tasks.items[i].busy_ns);
    for (size_t i = 0; i < self->functions.count; i++) {
        mt_live_sum_advance(&self->functions.items[i].busy_ns);
        mt_live_sum_advance(&self->functions.items[i].calls);
    }
    struct mt_live_sum *sums[] = {&self->seen_ns,        &self->missing_ns,  &self->events,
                                  &self->dropped_events, &self->lost_events, &self->bad_blocks};
    for (size_t i = 0; i < MT_COUNT(sums); i++)
        mt_live_sum_advance(sums[i]);
    return true;
}

void mt_live_figures_deinit(struct mt_live_figures *self)
{
    for (size_t i = 0; i < self->functions.count; i++)
        mt_buf_deinit(&self->functions.items[i].name);
    for (size_t i = 0; i < self->tasks.count; i++)
        mt_buf_deinit(&self->tasks.items[i].name);
    MT_VEC_FREE(&self->functions);
    MT_VEC_FREE(&self->tasks);
    MT_VEC_FREE(&self->cores);
    MT_VEC_FREE(&self->broken);
    mt_buf_deinit(&self->findings);
    MT_VEC_FREE(&self->function_of);
    mt_map_deinit(&self->task_of);
    MT_VEC_FREE(&self->stacks);
}
