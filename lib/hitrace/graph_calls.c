#include "hitrace/graph_calls.h"

#include "base/number.h"
#include "hitrace/graph_line.h"

enum {
    /* The kernel prints seven digits of a duration, so a long one may be short by this much. */
    ROUNDING_NS = 1000,
    /* A call's records lie a little outside what it measures. Beyond this, they contradict it. */
    SLACK_NS = 100 * 1000,
    /* When this many items wait for their outermost calls to end, they are placed as they are. */
    MAX_WAITING = 1 << 18,
    MAX_DEPTH = 1 << 15,
};

struct open_call {
    int64_t depth;
    int64_t record_ns;
    int64_t children_ns;
    mt_name_id name;
    size_t item; /* its begin is at this index minus 1, or has been placed if this is 0 */
};

/* In a trace of exits only, a call whose caller has not ended yet. */
struct ended_call {
    int64_t depth;
    int64_t record_ns;
    size_t item; /* as in open_call */
};

struct thread {
    int64_t tid;
    MT_VEC(struct open_call) open;
    MT_VEC(struct ended_call) ended;
    MT_VEC(struct mt_graph_item) waiting; /* with the earliest time of each */
    int64_t earliest_ns;                  /* for the next item */
    MT_VEC(int64_t) placed_begins;        /* of the calls that are open among the placed items */
    int64_t placed_ns;
};

struct plan {
    struct mt_graph_calls *calls;
    struct mt_source *source;
    MT_VEC(struct thread) threads;
    struct mt_map by_tid;
    size_t waiting;
    bool has_entries;
    int64_t without_end, contradicted;
};

/* Gives the waiting items their final times. A begin may have moved since its callees were read. */
static struct mt_error *place(struct plan *self, struct thread *thread)
{
    struct mt_sorter *sorter = &self->calls->sorter;
    for (size_t i = 0; i < thread->waiting.count; i++) {
        struct mt_graph_item *item = &thread->waiting.items[i];
        if (item->kind == MT_EVENT_END && !(item->flags & MT_EVENT_UNMATCHED)) {
            int64_t begin_ns = thread->placed_begins.items[--thread->placed_begins.count];
            if (item->dur_ns != MT_UNKNOWN_NS)
                item->ts_ns = mt_add_clamped(begin_ns, item->dur_ns);
            if (item->dur_ns != MT_UNKNOWN_NS && thread->placed_ns - item->ts_ns > ROUNDING_NS)
                item->quality = MT_DEGRADED;
        }
        item->ts_ns = thread->placed_ns = MT_MAX(item->ts_ns, thread->placed_ns);
        if (item->kind == MT_EVENT_BEGIN)
            MT_TRY(MT_VEC_PUSH(&thread->placed_begins, item->ts_ns));
        mt_buf_add(&sorter->bytes, (struct mt_str){(const char *)item, sizeof *item});
        MT_TRY(mt_sorter_add(sorter, item->ts_ns));
    }
    self->waiting -= thread->waiting.count;
    thread->waiting.count = 0;
    thread->earliest_ns = MT_MAX(thread->earliest_ns, thread->placed_ns);
    for (size_t at = thread->open.count; at && thread->open.items[at - 1].item; at--)
        thread->open.items[at - 1].item = 0;
    if (thread->ended.count) { /* the last one stands for all */
        thread->ended.items[0] = *MT_VEC_LAST(&thread->ended);
        thread->ended.items[0].item = 0;
        thread->ended.count = 1;
    }
    return NULL;
}

static struct mt_error *place_all(struct plan *self)
{
    for (size_t i = 0; i < self->threads.count; i++) {
        MT_TRY(place(self, &self->threads.items[i]));
        MT_VEC_FREE(&self->threads.items[i].waiting);
    }
    return NULL;
}

static struct mt_error *add(struct plan *self, struct thread *thread, struct mt_graph_item item)
{
    item.tid = thread->tid;
    item.ts_ns = thread->earliest_ns = MT_MAX(item.ts_ns, thread->earliest_ns);
    if (self->source->corrected_times && item.quality == MT_VALID)
        item.quality = MT_ESTIMATED;
    self->waiting++;
    return MT_VEC_PUSH(&thread->waiting, item);
}

/* Ends the innermost call with its last callee, because its own end was not recorded. */
static struct mt_error *give_up(struct plan *self, struct thread *thread, bool is_lost)
{
    thread->open.count--;
    self->without_end += is_lost;
    return add(
        self, thread,
        (struct mt_graph_item){.kind = MT_EVENT_END,
                               .dur_ns = MT_UNKNOWN_NS,
                               .quality = is_lost ? MT_DEGRADED : MT_ESTIMATED,
                               .flags = MT_EVENT_SYNTHETIC | (is_lost ? 0 : MT_EVENT_TRUNCATED)});
}

static struct mt_error *enter(struct plan *self, struct thread *thread, struct open_call call)
{
    while (thread->open.count &&
           (MT_VEC_LAST(&thread->open)->depth >= call.depth || thread->open.count == MAX_DEPTH))
        MT_TRY(give_up(self, thread, true));
    MT_TRY(add(self, thread,
               (struct mt_graph_item){
                   .kind = MT_EVENT_BEGIN, .ts_ns = call.record_ns, .name = call.name}));
    call.item = thread->waiting.count;
    return MT_VEC_PUSH(&thread->open, call);
}

/* Tells whether the duration can belong to the call. It is too short for the callees if it leaves
 * out sleep, or an interrupt just after the measurement. It is too long for the call's records if
 * they belong to different calls. */
static bool fits(const struct plan *self, const struct thread *thread, const struct open_call *call,
                 const struct mt_graph_item *end)
{
    if (self->source->corrected_times)
        return end->dur_ns >= call->children_ns - ROUNDING_NS;
    bool has_callees = call->item && call->item < thread->waiting.count;
    int64_t inside_ns =
        has_callees ? thread->earliest_ns - thread->waiting.items[call->item].ts_ns : 0;
    return inside_ns - end->dur_ns <= SLACK_NS &&
           end->dur_ns - (end->ts_ns - call->record_ns) <= SLACK_NS + end->dur_ns / 100;
}

static struct mt_error *leave(struct plan *self, struct thread *thread,
                              const struct mt_graph_line *line, struct mt_graph_item end)
{
    while (thread->open.count) {
        const struct open_call *top = MT_VEC_LAST(&thread->open);
        if (top->depth < line->depth ||
            (top->depth == line->depth && (!end.name || end.name == top->name)))
            break;
        MT_TRY(give_up(self, thread, true));
    }
    if (!thread->open.count || MT_VEC_LAST(&thread->open)->depth != line->depth) {
        end.flags = MT_EVENT_UNMATCHED;
        return add(self, thread, end);
    }
    struct open_call call = thread->open.items[--thread->open.count];
    end.name = 0;
    if (end.dur_ns != MT_UNKNOWN_NS && line->step != MT_GRAPH_LEAF &&
        !fits(self, thread, &call, &end)) {
        self->contradicted++;
        end.dur_ns = MT_UNKNOWN_NS;
        end.quality = MT_DEGRADED;
    }
    if (end.dur_ns != MT_UNKNOWN_NS && call.item) {
        struct mt_graph_item *begin = &thread->waiting.items[call.item - 1];
        begin->ts_ns = MT_MAX(begin->ts_ns, thread->earliest_ns - end.dur_ns);
        end.ts_ns = mt_add_clamped(begin->ts_ns, end.dur_ns);
    }
    if (thread->open.count) {
        int64_t *sum_ns = &MT_VEC_LAST(&thread->open)->children_ns;
        *sum_ns = mt_add_clamped(*sum_ns, MT_MAX(end.dur_ns, 0));
    }
    return add(self, thread, end);
}

/* With tracing_thresh, the kernel records only the exits of long calls. Each one's begin goes
 * before its callees, which are the deeper calls that ended just before. */
static struct mt_error *add_whole_call(struct plan *self, struct thread *thread, int64_t depth,
                                       struct mt_graph_item end)
{
    bool has_times = !self->source->corrected_times;
    struct mt_graph_item begin = {.kind = MT_EVENT_BEGIN, .name = end.name};
    int64_t begin_ns = has_times ? end.ts_ns - end.dur_ns : 0;
    size_t at = thread->waiting.count;
    for (; thread->ended.count; thread->ended.count--) {
        const struct ended_call *last = MT_VEC_LAST(&thread->ended);
        if (last->depth <= depth || last->record_ns < begin_ns)
            break;
        at = last->item ? last->item - 1 : 0;
        if (!last->item) { /* too late to enclose its first callees */
            end.quality = MT_DEGRADED;
            end.dur_ns = has_times ? MT_UNKNOWN_NS : end.dur_ns;
        }
    }
    MT_TRY(add(self, thread, begin));
    struct mt_graph_item *items = thread->waiting.items;
    begin = *MT_VEC_LAST(&thread->waiting);
    begin.ts_ns = begin_ns;
    memmove(items + at + 1, items + at, (thread->waiting.count - 1 - at) * sizeof *items);
    items[at] = begin;
    end.name = 0;
    MT_TRY(add(self, thread, end));
    return MT_VEC_PUSH(&thread->ended, (struct ended_call){depth, end.ts_ns, at + 1});
}

static bool parse_result(struct mt_str text, int64_t *result)
{
    uint64_t bits;
    if (!mt_str_starts(text, "0x") || !mt_parse_hex(text, &bits))
        return mt_parse_int(text, result);
    *result = (int64_t)bits;
    return true;
}

static int64_t tid_of(const struct mt_record *record)
{
    return record->pid ? record->pid : -1 - record->cpu;
}

static struct mt_error *add_line(struct plan *self, const struct mt_record *record,
                                 const struct mt_graph_line *line)
{
    uint32_t number = mt_map_get(&self->by_tid, (uint64_t)tid_of(record));
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&self->threads, (struct thread){.tid = tid_of(record)}));
        number = (uint32_t)self->threads.count;
        MT_TRY(mt_map_put(&self->by_tid, (uint64_t)tid_of(record), number));
    }
    struct thread *thread = &self->threads.items[number - 1];
    struct mt_graph_item item = {.kind =
                                     line->step == MT_GRAPH_NOTE ? MT_EVENT_INSTANT : MT_EVENT_END,
                                 .ts_ns = record->ts_ns,
                                 .dur_ns = line->dur_ns};
    MT_TRY(mt_trace_intern(self->source->trace, line->name, &item.name));
    item.has_result = parse_result(line->result, &item.result);
    if (line->step == MT_GRAPH_NOTE)
        return item.name ? add(self, thread, item) : NULL;
    if (!self->has_entries && item.name && item.dur_ns != MT_UNKNOWN_NS)
        return add_whole_call(self, thread, line->depth, item);
    if (line->step != MT_GRAPH_LEAVES)
        MT_TRY(enter(self, thread,
                     (struct open_call){
                         .depth = line->depth, .record_ns = record->ts_ns, .name = item.name}));
    if (line->step == MT_GRAPH_LEAF && line->dur_ns == MT_UNKNOWN_NS) {
        item.quality = MT_ESTIMATED;
        item.flags = MT_EVENT_SYNTHETIC;
    }
    if (line->step != MT_GRAPH_ENTERS)
        MT_TRY(leave(self, thread, line, item));
    return thread->open.count ? NULL : place(self, thread);
}

/* A mark is written inside a system call, so its span cannot nest with the kernel's calls. */
static bool makes_thread_span(struct mt_str name, struct mt_str text)
{
    if (mt_str_is(name, MT_MARK_EVENT))
        return mt_str_starts(text, "B|") || mt_str_starts(text, "E|") || mt_str_is(text, "E");
    return mt_str_starts(name, "binder_transaction") || mt_str_starts(name, "workqueue_execute") ||
           mt_str_is(name, "softirq_entry");
}

static struct mt_error *add_record(struct plan *self, struct mt_record_reader *records,
                                   const struct mt_record *record)
{
    struct mt_str text = MT_STR("");
    bool is_graph = mt_is_graph_record(record);
    if (is_graph || mt_str_is(record->name, MT_MARK_EVENT))
        MT_TRY(mt_record_text(records, record, &text));
    if (makes_thread_span(record->name, text))
        return mt_map_put(&self->calls->crowded, (uint64_t)tid_of(record), 1);
    if (!is_graph)
        return NULL;
    struct mt_graph_line line;
    if (!mt_graph_line_parse(text, &line) ||
        (line.step == MT_GRAPH_LEAVES) != mt_str_is(record->name, MT_GRAPH_EXIT)) {
        mt_source_count(self->source, MT_SKIPPED_LINES, 1,
                        "the %.*s at %s s shows no call and is left out of the timeline: %.*s",
                        MT_STR_ARG(record->name), mt_label_seconds(record->ts_ns).text,
                        MT_STR_ARG(mt_str_head(text, 80)));
        return NULL;
    }
    MT_TRY(add_line(self, record, &line));
    return self->waiting >= MAX_WAITING + self->threads.count ? place_all(self) : NULL;
}

static struct mt_error *find_entry(struct mt_sorted_records *sorted, bool *found)
{
    const struct mt_record *record;
    do {
        MT_TRY(mt_sorted_next(sorted, &record));
        *found = record && !record->is_loss && mt_str_is(record->name, MT_GRAPH_ENTRY);
    } while (record && !*found);
    mt_sorted_rewind(sorted);
    return NULL;
}

static struct mt_error *add_records(struct plan *self, struct mt_record_reader *records,
                                    struct mt_sorted_records *sorted)
{
    MT_TRY(find_entry(sorted, &self->has_entries));
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_sorted_next(sorted, &record));
        if (!record)
            break;
        if (!record->is_loss && !record->is_sample)
            MT_TRY(add_record(self, records, record));
    }
    /* Without times, the end of the trace is no bound for a call that is still open. */
    for (size_t i = 0; i < self->threads.count && self->source->corrected_times; i++)
        while (self->threads.items[i].open.count)
            MT_TRY(give_up(self, &self->threads.items[i], false));
    mt_source_count(self->source, MT_STACK_MISMATCHES, self->without_end,
                    "the end of %s kernel call%s was not recorded; such a call ends with its last "
                    "callee",
                    mt_label_count(self->without_end).text, mt_plural(self->without_end));
    if (self->contradicted)
        mt_source_warn(
            self->source,
            "the duration of %s kernel call%s contradicts the lines around it, as an "
            "interrupt, a loss or the option nosleep-time can cause; such a call is degraded",
            mt_label_count(self->contradicted).text, mt_plural(self->contradicted));
    return place_all(self);
}

struct mt_error *mt_graph_calls_plan(struct mt_graph_calls *calls, struct mt_timeline *timeline,
                                     struct mt_sorted_records *sorted)
{
    calls->sorter.context = timeline->source->context;
    struct plan plan = {.calls = calls, .source = timeline->source};
    struct mt_error *error = add_records(&plan, timeline->records, sorted);
    for (size_t i = 0; i < plan.threads.count; i++) {
        MT_VEC_FREE(&plan.threads.items[i].open);
        MT_VEC_FREE(&plan.threads.items[i].ended);
        MT_VEC_FREE(&plan.threads.items[i].waiting);
        MT_VEC_FREE(&plan.threads.items[i].placed_begins);
    }
    MT_VEC_FREE(&plan.threads);
    mt_map_deinit(&plan.by_tid);
    mt_sorted_rewind(sorted);
    return error ? error : mt_graph_calls_rewind(calls);
}

static struct mt_error *take_next(struct mt_graph_calls *calls)
{
    int64_t ts_ns;
    struct mt_str row;
    MT_TRY(mt_sorter_take(&calls->sorter, &ts_ns, &row));
    calls->has_next = row.data;
    if (row.data)
        memcpy(&calls->next, row.data, sizeof calls->next);
    return NULL;
}

struct mt_error *mt_graph_calls_rewind(struct mt_graph_calls *calls)
{
    if (!calls->sorter.context)
        return NULL;
    mt_map_deinit(&calls->side_tracks);
    mt_sorter_rewind(&calls->sorter);
    return take_next(calls);
}

static struct mt_error *find_track(struct mt_graph_calls *calls, struct mt_timeline *timeline,
                                   int64_t tid, mt_track_id *track)
{
    mt_track_id thread;
    if (tid < 0)
        MT_TRY(mt_idle_track(&timeline->tracks, -1 - tid, &thread));
    else
        MT_TRY(mt_thread_track(&timeline->tracks, tid, MT_STR(""), MT_UNKNOWN_ID, &thread));
    *track = mt_map_get(&calls->crowded, (uint64_t)tid) ? mt_map_get(&calls->side_tracks, thread)
                                                        : thread;
    if (*track)
        return NULL;
    MT_TRY(mt_side_track(&timeline->tracks, thread, " (kernel)", track));
    return mt_map_put(&calls->side_tracks, thread, *track);
}

struct mt_error *mt_graph_calls_emit(struct mt_graph_calls *calls, struct mt_timeline *timeline)
{
    const struct mt_graph_item *item = &calls->next;
    calls->record.ts_ns = item->ts_ns;
    timeline->record = &calls->record;
    struct mt_event event = {
        .kind = item->kind, .quality = item->quality, .flags = item->flags, .name = item->name};
    MT_TRY(find_track(calls, timeline, item->tid, &event.track));
    if (item->has_result)
        MT_TRY(mt_timeline_add_arg(timeline, (struct mt_field){.key = MT_STR("retval"),
                                                               .type = MT_FIELD_INT,
                                                               .integer = item->result}));
    if (timeline->has_losses)
        MT_TRY(mt_losses_start_record(&timeline->losses, item->ts_ns));
    MT_TRY(mt_timeline_add_with_args(timeline, event));
    if (timeline->has_losses)
        MT_TRY(mt_losses_end_record(&timeline->losses));
    return take_next(calls);
}

void mt_graph_calls_deinit(struct mt_graph_calls *calls)
{
    mt_sorter_deinit(&calls->sorter);
    mt_map_deinit(&calls->crowded);
    mt_map_deinit(&calls->side_tracks);
}
