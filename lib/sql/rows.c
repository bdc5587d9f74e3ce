#include "sql/rows.h"

#include <assert.h>

static struct mt_error *check_room(const struct mt_sql_rows *rows, size_t count)
{
    if (count < UINT32_MAX)
        return NULL;
    return mt_error_new("%s: a table would have more than 4,294,967,295 rows; use a shorter trace",
                        rows->trace->name);
}

/* `span` is NULL for an instant. */
static struct mt_error *start_slice(struct mt_sql_rows *rows, const struct mt_event *event,
                                    const struct mt_span *span)
{
    MT_TRY(check_room(rows, rows->slices.count));
    struct mt_sql_track *track = &rows->tracks.items[event->track];
    struct mt_slice_row row = {.ts_ns = event->ts_ns,
                               .cpu_clock_ns = span ? span->cpu_clock_ns : MT_UNKNOWN_NS,
                               .cpu_ns = MT_UNKNOWN_NS,
                               .self_cpu_ns = MT_UNKNOWN_NS,
                               .arrival = (uint32_t)rows->slices.count + 1,
                               .parent = track->innermost,
                               .track = event->track,
                               .name = event->name,
                               .category = event->category,
                               .quality = event->quality,
                               .instant = !span};
    if (row.parent) {
        row.depth = rows->slices.items[row.parent - 1].depth + 1;
        row.parent_stack = rows->slices.items[row.parent - 1].stack;
    }
    uint32_t key[] = {row.parent_stack, row.category, row.name};
    MT_TRY(
        mt_intern_add(&rows->stacks, (struct mt_str){(const char *)key, sizeof key}, &row.stack));
    MT_TRY(mt_arg_sets_extend(&rows->args, event, &row.arg_set));
    if (span)
        track->innermost = row.arrival;
    track->latest = row.arrival;
    return MT_VEC_PUSH(&rows->slices, row);
}

static struct mt_error *end_slice(struct mt_sql_rows *rows, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_sql_track *track = &rows->tracks.items[event->track];
    assert(track->innermost); /* the pairing balances begins and ends */
    struct mt_slice_row *row = &rows->slices.items[track->innermost - 1];
    track->innermost = row->parent;
    track->latest = row->arrival;
    row->dur_ns = event->flags & MT_EVENT_TRUNCATED ? MT_UNKNOWN_NS : event->ts_ns - row->ts_ns;
    row->total_ns = span->total_ns;
    row->self_ns = span->self_ns;
    row->cpu_ns = span->cpu_ns;
    row->self_cpu_ns = span->self_cpu_ns;
    row->subname = span->subname;
    row->quality = span->quality;
    row->nested = span->nested;
    row->whole = span->whole || span->quality == MT_VALID; /* a summary stores only the quality */
    return mt_arg_sets_extend(&rows->args, event, &row->arg_set);
}

static bool lasts_until(const struct mt_slice_row *slice, int64_t ts_ns)
{
    return slice->dur_ns == MT_UNKNOWN_NS || slice->ts_ns + slice->dur_ns >= ts_ns;
}

static struct mt_error *add_flow(struct mt_sql_rows *rows, const struct mt_event *event)
{
    /* Perfetto has no arrow back to the caller, and its recursive queries would go in circles. */
    if (mt_trace_is_kernel_span(rows->trace, event->name) &&
        mt_str_is(mt_trace_name(rows->trace, event->name), "binder reply"))
        return NULL;
    MT_TRY(check_room(rows, rows->flows.count));
    MT_TRY(MT_VEC_COVER(&rows->tracks, event->from_track));
    const struct mt_sql_track *track = &rows->tracks.items[event->track];
    struct mt_flow_row row = {.from_ns = event->from_ns,
                              .to_ns = event->ts_ns,
                              .arrival = (uint32_t)rows->flows.count,
                              .from_track = event->from_track,
                              .to_track = event->track,
                              .to_slice = track->innermost};
    const struct mt_slice_row *latest =
        track->latest ? &rows->slices.items[track->latest - 1] : NULL;
    if (latest && (latest->instant || !row.to_slice) && lasts_until(latest, event->ts_ns))
        row.to_slice = track->latest;
    /* As in Perfetto, the name and the category are arguments. */
    if (event->name)
        MT_TRY(mt_arg_sets_add_text(&rows->args, MT_STR("name"),
                                    mt_trace_name(rows->trace, event->name)));
    if (event->category)
        MT_TRY(mt_arg_sets_add_text(&rows->args, MT_STR("cat"),
                                    mt_trace_name(rows->trace, event->category)));
    MT_TRY(mt_arg_sets_store(&rows->args, &row.arg_set));
    return MT_VEC_PUSH(&rows->flows, row);
}

static struct mt_error *add_timed(struct mt_sql_rows *rows, enum mt_timed_table table,
                                  struct mt_timed_row row)
{
    MT_TRY(check_room(rows, rows->timed[table].count));
    row.arrival = (uint32_t)rows->timed[table].count;
    return MT_VEC_PUSH(&rows->timed[table], row);
}

static struct mt_timed_row row_of_stretch(const struct mt_span *span)
{
    return (struct mt_timed_row){.ts_ns = span->begin_ns,
                                 .dur_ns = span->total_ns,
                                 .track = span->track,
                                 .quality = span->quality};
}

static struct mt_error *add_switch(struct mt_sql_rows *rows, const struct mt_event *event,
                                   const struct mt_span *span)
{
    MT_TRY(MT_VEC_COVER(&rows->tracks, event->thread));
    struct mt_sql_track *thread = &rows->tracks.items[event->thread];
    thread->earlier_cpu = thread->cpu_ns < event->ts_ns ? thread->cpu : thread->earlier_cpu;
    thread->cpu = event->track;
    thread->cpu_ns = event->ts_ns;
    struct mt_sql_track *cpu = &rows->tracks.items[event->track];
    if (span) {
        struct mt_timed_row row = row_of_stretch(span);
        row.cpu = event->track;
        row.end_state = event->name;
        row.priority = cpu->has_priority ? cpu->priority : MT_NO_PRIORITY;
        MT_TRY(add_timed(rows, MT_SCHED_ROWS, row));
    }
    cpu->has_priority = false;
    for (uint32_t i = 0; i < event->arg_count; i++) {
        const struct mt_arg *arg = &event->args[i];
        if (arg->type == MT_ARG_INT &&
            mt_str_is(mt_trace_name(rows->trace, arg->key), "next_prio")) {
            cpu->priority = (int32_t)arg->integer;
            cpu->has_priority = cpu->priority == arg->integer;
        }
    }
    return NULL;
}

static bool is_wait(enum mt_thread_state state)
{
    return state == MT_SLEEPING || state == MT_BLOCKED;
}

static struct mt_error *end_state(struct mt_sql_rows *rows, const struct mt_event *event,
                                  const struct mt_span *span)
{
    const struct mt_sql_track *thread = &rows->tracks.items[event->track];
    struct mt_timed_row row = row_of_stretch(span);
    row.kind = span->state;
    row.answer = thread->state.answer;
    if (span->state == MT_RUNNING) {
        /* The switch that starts the thread's next stretch may have come already. */
        bool has_moved = thread->cpu_ns == event->ts_ns && row.ts_ns < event->ts_ns;
        row.running_on = has_moved ? thread->earlier_cpu : thread->cpu;
        return add_timed(rows, MT_STATE_ROWS, row);
    }
    row.path = span->path;
    if (is_wait(span->state)) {
        row.object = span->object;
        row.wait_function = thread->state.wait_function;
    } else {
        row.waker = thread->state.waker;
    }
    return add_timed(rows, MT_STATE_ROWS, row);
}

static struct mt_error *add_state(struct mt_sql_rows *rows, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_sql_track *thread = &rows->tracks.items[event->track];
    if (span)
        MT_TRY(end_state(rows, event, span));
    if (event->state != MT_RUNNABLE)
        thread->last_wait = 0;
    else if (span && is_wait(span->state))
        thread->last_wait = (uint32_t)rows->timed[MT_STATE_ROWS].count;
    thread->state = (struct mt_timed_row){.kind = event->state};
    if (!(event->flags & MT_EVENT_WOKEN))
        return NULL;
    mt_track_id waker = thread->state.waker = event->from_track;
    if (event->flags & MT_EVENT_BY_INTERRUPT ||
        (waker && mt_trace_track(rows->trace, waker)->kind == MT_TRACK_INTERRUPT))
        thread->state.answer = MT_YES;
    else if (waker)
        thread->state.answer = MT_NO;
    return NULL;
}

/* As in Perfetto, a reason belongs to the latest wait only until the thread runs again. */
static void add_wait_reason(struct mt_sql_rows *rows, const struct mt_event *event)
{
    struct mt_sql_track *thread = &rows->tracks.items[event->track];
    struct mt_timed_row *wait = &thread->state;
    if (thread->last_wait)
        wait = &rows->timed[MT_STATE_ROWS].items[thread->last_wait - 1];
    if (!is_wait(wait->kind))
        return;
    wait->wait_function = event->name;
    wait->answer = event->io_wait ? MT_YES : MT_NO;
}

static struct mt_error *add_use(struct mt_sql_rows *rows, const struct mt_event *event,
                                const struct mt_span *hold)
{
    if (hold) {
        struct mt_timed_row row = row_of_stretch(hold);
        row.path = hold->path;
        row.object = event->track;
        row.is_cut = event->flags & MT_EVENT_TRUNCATED;
        MT_TRY(add_timed(rows, MT_HOLD_ROWS, row));
    }
    if (event->flags & MT_EVENT_SYNTHETIC)
        return NULL;
    return add_timed(rows, MT_USE_ROWS,
                     (struct mt_timed_row){.ts_ns = event->ts_ns,
                                           .track = event->from_track,
                                           .quality = event->quality,
                                           .kind = event->kind,
                                           .object = event->track,
                                           .level = event->level});
}

static struct mt_error *add_block(struct mt_sql_rows *rows, const struct mt_event *event,
                                  const struct mt_span *life)
{
    struct mt_timed_row row = row_of_stretch(life);
    row.is_cut = event->flags & MT_EVENT_TRUNCATED;
    row.address = event->address;
    row.size = event->size;
    row.function = life->name;
    return add_timed(rows, MT_ALLOCATION_ROWS, row);
}

static double counter_value(const struct mt_arg *arg)
{
    return arg->type == MT_ARG_REAL ? arg->real : (double)arg->integer;
}

static struct mt_error *add_frame(void *state, const struct mt_ui_frame *frame)
{
    struct mt_sql_rows *rows = state;
    return MT_VEC_PUSH(&rows->frames, *frame);
}

struct mt_error *mt_sql_rows_add(void *state, const struct mt_event *event,
                                 const struct mt_span *span)
{
    struct mt_sql_rows *rows = state;
    MT_TRY(MT_VEC_COVER(&rows->tracks, event->track));
    if (!rows->ui.frames.trace)
        mt_ui_watch_init(&rows->ui, rows->trace, add_frame, rows, &rows->startups);
    MT_TRY(mt_ui_watch_add(&rows->ui, event, span));
    struct mt_timed_row row = {
        .ts_ns = event->ts_ns, .track = event->track, .quality = event->quality};
    switch (event->kind) {
    case MT_EVENT_BEGIN:
    case MT_EVENT_INSTANT:
        return start_slice(rows, event, span);
    case MT_EVENT_END:
        return span ? end_slice(rows, event, span) : NULL;
    case MT_EVENT_SWITCH:
        return event->flags & MT_EVENT_NO_HANDOVER ? NULL : add_switch(rows, event, span);
    case MT_EVENT_COUNTER:
        row.value = counter_value(&event->args[0]);
        return add_timed(rows, MT_COUNTER_ROWS, row);
    case MT_EVENT_SAMPLE:
        row.weight = event->weight;
        row.path = span->path;
        return add_timed(rows, MT_SAMPLE_ROWS, row);
    case MT_EVENT_GAP:
        /* A gap in one thread's calls repeats time that a CPU's gap lists. */
        if (mt_trace_gap_is_in_calls(rows->trace, event))
            return NULL;
        row.dur_ns = event->dur_ns;
        row.source = event->source;
        return add_timed(rows, MT_MISSING_ROWS, row);
    case MT_EVENT_STATE:
        return add_state(rows, event, span);
    case MT_EVENT_WAIT_REASON:
        add_wait_reason(rows, event);
        return NULL;
    case MT_EVENT_FLOW:
        return add_flow(rows, event);
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        return add_use(rows, event, span);
    case MT_EVENT_ALLOC: /* a block gets its row when it ends */
        return event->address ? NULL : add_block(rows, event, span);
    case MT_EVENT_FREE:
        return span ? add_block(rows, event, span) : NULL;
    default:
        return NULL;
    }
}

static int compare_slices(const void *left, const void *right)
{
    const struct mt_slice_row *a = left;
    const struct mt_slice_row *b = right;
    return a->ts_ns != b->ts_ns ? MT_COMPARE(a->ts_ns, b->ts_ns)
                                : MT_COMPARE(a->arrival, b->arrival);
}

static int compare_timed(const void *left, const void *right)
{
    const struct mt_timed_row *a = left;
    const struct mt_timed_row *b = right;
    return a->ts_ns != b->ts_ns ? MT_COMPARE(a->ts_ns, b->ts_ns)
                                : MT_COMPARE(a->arrival, b->arrival);
}

static int compare_flows(const void *left, const void *right)
{
    const struct mt_flow_row *a = left;
    const struct mt_flow_row *b = right;
    return a->from_ns != b->from_ns ? MT_COMPARE(a->from_ns, b->from_ns)
                                    : MT_COMPARE(a->arrival, b->arrival);
}

static int compare_frames(const void *left, const void *right)
{
    const struct mt_ui_frame *a = left;
    const struct mt_ui_frame *b = right;
    return a->ts_ns != b->ts_ns   ? MT_COMPARE(a->ts_ns, b->ts_ns)
           : a->track != b->track ? MT_COMPARE(a->track, b->track)
                                  : MT_COMPARE(a->dur_ns, b->dur_ns);
}

/* Finds the innermost slice at the start of each flow. `open` has a zero for each track. */
static void link_flows(struct mt_sql_rows *rows, uint32_t *open)
{
    const struct mt_slice_row *slices = rows->slices.items;
    size_t next = 0;
    for (size_t i = 0; i < rows->flows.count; i++) {
        struct mt_flow_row *flow = &rows->flows.items[i];
        for (; next < rows->slices.count && slices[next].ts_ns <= flow->from_ns; next++)
            open[slices[next].track] = slices[next].arrival;
        uint32_t *slice = &open[flow->from_track];
        while (*slice && !lasts_until(&slices[rows->slice_ids.items[*slice]], flow->from_ns))
            *slice = slices[rows->slice_ids.items[*slice]].parent;
        flow->from_slice = *slice;
    }
}

/* Finds the stretch in which each waker ran. `running` has a zero for each track. */
static void link_wakers(struct mt_sql_rows *rows, uint32_t *running)
{
    struct mt_timed_row *states = rows->timed[MT_STATE_ROWS].items;
    size_t count = rows->timed[MT_STATE_ROWS].count;
    for (size_t i = 0, next = 0; i < count; i++) {
        struct mt_timed_row *row = &states[i];
        if (row->kind != MT_RUNNABLE || !row->waker)
            continue;
        for (; next < count && states[next].ts_ns <= row->ts_ns; next++)
            if (states[next].kind == MT_RUNNING)
                running[states[next].track] = (uint32_t)next + 1;
        uint32_t found = running[row->waker];
        if (found && states[found - 1].ts_ns + states[found - 1].dur_ns >= row->ts_ns)
            row->waker_row = found;
    }
}

struct mt_error *mt_sql_rows_sort(struct mt_sql_rows *rows)
{
    if (rows->ui.frames.trace)
        MT_TRY(mt_ui_watch_finish(&rows->ui));
    MT_VEC_SORT(&rows->frames, compare_frames);
    MT_VEC_SORT(&rows->slices, compare_slices);
    for (size_t i = 0; i < MT_TIMED_TABLES; i++)
        MT_VEC_SORT(&rows->timed[i], compare_timed);
    MT_TRY(MT_VEC_COVER(&rows->slice_ids, rows->slices.count));
    for (uint32_t id = 0; id < rows->slices.count; id++)
        rows->slice_ids.items[rows->slices.items[id].arrival] = id;
    MT_VEC_SORT(&rows->flows, compare_flows);
    size_t tracks = rows->trace->tracks.count + 1;
    uint32_t *latest = calloc(2 * tracks, sizeof *latest);
    if (!latest)
        return mt_error_no_memory();
    link_flows(rows, latest);
    link_wakers(rows, latest + tracks);
    free(latest);
    return NULL;
}

uint32_t mt_sql_rows_find_call(const struct mt_sql_rows *rows, mt_track_id track, mt_name_id name,
                               int64_t ts_ns)
{
    const struct mt_slice_row *slices = rows->slices.items;
    size_t at = 0;
    for (size_t end = rows->slices.count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (slices[middle].ts_ns < ts_ns)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at < rows->slices.count && slices[at].ts_ns == ts_ns; at++)
        if (slices[at].track == track && slices[at].name == name && !slices[at].instant)
            return slices[at].arrival;
    return 0;
}

void mt_sql_rows_deinit(struct mt_sql_rows *rows)
{
    mt_ui_watch_deinit(&rows->ui);
    mt_startups_deinit(&rows->startups);
    MT_VEC_FREE(&rows->frames);
    MT_VEC_FREE(&rows->slices);
    for (size_t i = 0; i < MT_TIMED_TABLES; i++)
        MT_VEC_FREE(&rows->timed[i]);
    MT_VEC_FREE(&rows->flows);
    MT_VEC_FREE(&rows->kernel_events);
    mt_arg_sets_deinit(&rows->args);
    mt_intern_deinit(&rows->stacks);
    MT_VEC_FREE(&rows->slice_ids);
    MT_VEC_FREE(&rows->tracks);
}
