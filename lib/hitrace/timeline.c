/* Turns kernel records into events. It interprets trace marks, clock changes, samples and
 * losses, and leaves the rest to sched_records.c and kernel_spans.c. */
#include <inttypes.h>
#include <stddef.h>

#include "base/number.h"
#include "event/lanes.h"
#include "event/outages.h"
#include "hitrace/ffrt_flows.h"
#include "hitrace/ffrt_moves.h"
#include "hitrace/graph_calls.h"
#include "hitrace/hitrace.h"
#include "hitrace/kernel_spans.h"
#include "hitrace/mark.h"
#include "hitrace/options.h"
#include "hitrace/sched_records.h"
#include "hitrace/sorted.h"

/* The state of one reading of the records. A trace with losses is read twice; see losses.h. */
struct reading {
    struct mt_lanes lanes;
    struct mt_ffrt_flows flows;
    struct mt_ffrt_move_cursor cursor;
    struct mt_outages outages;
    int64_t last_ns; /* the time of the latest record */
    struct mt_kernel_spans spans;
};

struct timeline_reader {
    struct mt_reader reader;
    struct mt_timeline timeline;
    struct mt_sorted_records sorted;
    struct reading reading;
    bool has_span_records; /* of the kinds that kernel_spans.h reads */
    struct mt_map span_fates;
    bool has_graph_records;
    struct mt_graph_calls calls;
    const struct mt_record *held; /* the next record, while earlier calls are emitted */
    struct mt_ffrt_moves moves;
    MT_VEC(mt_name_id) frames;
    size_t delivered;
};

static struct timeline_reader *reader_of(struct mt_timeline *self)
{
    return (struct timeline_reader *)((char *)self - offsetof(struct timeline_reader, timeline));
}

static struct mt_error *add_counter(struct mt_timeline *self, int64_t pid, struct mt_str name,
                                    struct mt_arg value)
{
    struct mt_event event = {.kind = MT_EVENT_COUNTER};
    MT_TRY(mt_trace_intern(self->source->trace, MT_STR("value"), &value.key));
    MT_TRY(MT_VEC_PUSH(&self->args, value));
    MT_TRY(mt_trace_intern(self->source->trace, name, &event.name));
    MT_TRY(mt_counter_track(&self->tracks, pid, event.name, &event.track));
    return mt_timeline_add_with_args(self, event);
}

static struct mt_error *read_clock(struct mt_timeline *self)
{
    enum mt_record_kind kind = self->record->kind;
    struct mt_arg value = {.type = MT_ARG_INT};
    int64_t cpu;
    MT_TRY(mt_timeline_load_values(self));
    if (!mt_timeline_value(self, MT_CLOCK_STATE, &value.integer) ||
        !mt_timeline_value(self, MT_CLOCK_CPU, &cpu))
        return mt_timeline_skip(self);
    bool idle = kind == MT_RECORD_CPU_IDLE;
    if (idle && value.integer == UINT32_MAX) /* -1 means "not idle", and is printed unsigned */
        value.integer = -1;
    self->scratch.size = 0;
    if (kind == MT_RECORD_CLOCK_RATE) {
        mt_buf_puts(&self->scratch, "clock ");
        mt_buf_add(&self->scratch, self->values[MT_CLOCK_NAME].text);
    } else {
        mt_buf_puts(&self->scratch, "CPU ");
        mt_buf_int(&self->scratch, cpu);
        mt_buf_add(&self->scratch, idle ? MT_STR(" idle state") : MT_STR(" frequency (kHz)"));
    }
    MT_TRY(mt_buf_error(&self->scratch));
    MT_TRY(add_counter(self, 0, mt_buf_str(&self->scratch), value));
    if (kind == MT_RECORD_CPU_FREQUENCY)
        mt_trace_track(self->source->trace, MT_VEC_LAST(&self->events)->track)->frequency_of =
            (uint32_t)cpu + 1;
    return NULL;
}

static uint64_t async_key(const struct mt_mark *mark, int64_t pid)
{
    bool on_track = mark->type == 'G' || mark->type == 'H';
    return mt_hash_mix(mt_hash_text(on_track ? mark->category : mark->name) + (uint64_t)pid) ^
           mt_hash_text(mark->number);
}

/* The gid becomes an argument, because otherwise every task's runs would have a different name.
 * FFRT's finish marks have no matching start, so they become instants. */
static struct mt_error *read_ffrt_mark(struct mt_timeline *self, const struct mt_mark *mark,
                                       const struct mt_ffrt_mark *ffrt, mt_track_id thread)
{
    struct mt_event event = {.kind = mark->type == 'B' ? MT_EVENT_BEGIN : MT_EVENT_INSTANT,
                             .track = thread,
                             .ts_ns = self->record->ts_ns};
    self->scratch.size = 0;
    if (mark->type == 'B')
        mt_buf_add(&self->scratch, ffrt->name);
    else
        mt_buf_printf(&self->scratch, "FFRT %s", mt_ffrt_event_name(ffrt->event));
    MT_TRY(mt_trace_intern(self->source->trace, mt_buf_str(&self->scratch), &event.name));
    MT_TRY(mt_timeline_add_arg(
        self, (struct mt_field){MT_STR("gid"), MT_FIELD_INT, ffrt->gid_text, ffrt->gid}));
    event.args = self->args.items;
    event.arg_count = 1;
    MT_TRY(mt_timeline_add(self, event));
    int64_t process = mt_process_of_mark(&self->tracks, mark, thread);
    return mt_ffrt_flows_follow(&reader_of(self)->reading.flows, mark->pid, process, ffrt, &event);
}

static struct mt_error *preview(void *state, const struct mt_record *record, bool *wanted)
{
    struct mt_timeline *self = state;
    *wanted = true;
    bool by_track = self->source->trace->selection.tracks.count;
    if (by_track)
        MT_TRY(mt_thread_preview(&self->tracks, record->pid, record->task, record->tgid));
    else if (self->records->dump) /* the records take precedence over it */
        MT_TRY(mt_thread_preview(&self->tracks, record->pid, MT_STR(""), record->tgid));
    if (record->kind != MT_RECORD_MARK) {
        reader_of(self)->has_graph_records |= mt_is_graph_record(record);
        bool *found = &reader_of(self)->has_span_records;
        *found = *found || mt_kernel_spans_know(record);
        return NULL;
    }
    struct mt_mark mark;
    struct mt_ffrt_mark ffrt;
    mt_mark_parse(record->content, &mark);
    mt_ffrt_mark_parse(&mark, &ffrt);
    MT_TRY(mt_process_preview(&self->tracks, &mark, record->tgid));
    MT_TRY(mt_ffrt_moves_preview(&reader_of(self)->moves, record, &mark));
    if (by_track)
        MT_TRY(mt_thread_preview(&self->tracks, record->pid, MT_STR(""), mark.pid));
    return ffrt.event ? mt_ffrt_flows_preview(&reader_of(self)->reading.flows, mark.pid, &ffrt)
                      : NULL;
}

/* The marks do not say what the span waited for, so the thread that finishes it is a guess. */
static struct mt_error *add_finisher(struct mt_timeline *self, mt_track_id lane, mt_track_id thread)
{
    if (!lane || !mt_timeline_working_thread(self, thread))
        return NULL;
    struct mt_event event = {.kind = MT_EVENT_DEPENDENCY,
                             .quality = MT_ESTIMATED,
                             .flags = MT_EVENT_SYNTHETIC,
                             .track = lane,
                             .from_track = thread};
    MT_TRY(mt_trace_intern(self->source->trace, MT_STR("was finished by"), &event.name));
    return mt_timeline_add(self, event);
}

static struct mt_error *read_async_mark(struct mt_timeline *self, const struct mt_mark *mark,
                                        int64_t pid, struct mt_event event)
{
    event.kind = mark->type == 'S' || mark->type == 'G' ? MT_EVENT_BEGIN : MT_EVENT_END;
    struct mt_lanes *lanes = &reader_of(self)->reading.lanes;
    if (event.kind == MT_EVENT_END)
        MT_TRY(add_finisher(self, mt_lanes_find(lanes, async_key(mark, pid)), event.track));
    MT_TRY(mt_lanes_place(lanes, async_key(mark, pid), pid, &event));
    if (event.kind == MT_EVENT_BEGIN && self->has_losses)
        MT_TRY(mt_losses_start_async(&self->losses, async_key(mark, pid), event.track));
    if (event.kind == MT_EVENT_END)
        event.name = 0;
    return mt_timeline_add_with_args(self, event);
}

static struct mt_error *see_writer_of_mark(struct mt_timeline *self, mt_track_id thread)
{
    if (!self->source->has_cpu_time && !self->has_losses)
        return NULL;
    mt_track_id cpu;
    MT_TRY(mt_cpu_track(&self->tracks, self->record->cpu, &cpu));
    if (self->has_losses)
        MT_TRY(mt_losses_mark(&self->losses, cpu, thread));
    if (!self->source->has_cpu_time || !self->record->pid)
        return NULL;
    return mt_scheduler_see(&self->scheduler, cpu, mt_timeline_working_thread(self, thread));
}

static struct mt_error *read_mark(struct mt_timeline *self, mt_track_id thread)
{
    const struct mt_record *record = self->record;
    struct mt_kernel_tracks *tracks = &self->tracks;
    struct mt_mark mark;
    mt_mark_parse(record->content, &mark);
    int64_t pid = mt_process_of_mark(tracks, &mark, thread);
    MT_TRY(mt_thread_track(tracks, record->pid, MT_STR(""), pid, &thread));
    if (!thread) /* the kernel wrote it on an idle CPU */
        MT_TRY(mt_idle_track(tracks, record->cpu, &thread));
    MT_TRY(see_writer_of_mark(self, thread));
    bool is_used;
    MT_TRY(mt_ffrt_moves_apply(&reader_of(self)->moves, &reader_of(self)->reading.cursor, self,
                               &is_used));
    if (is_used)
        return NULL;

    struct mt_ffrt_mark ffrt;
    mt_ffrt_mark_parse(&mark, &ffrt);
    if (ffrt.event && !mt_lanes_find(&reader_of(self)->reading.lanes, async_key(&mark, pid)))
        return read_ffrt_mark(self, &mark, &ffrt, thread);

    struct mt_arg value = {.type = MT_ARG_INT};
    if (mark.type == 'C' && !mt_parse_int(mark.number, &value.integer))
        value.type = MT_ARG_REAL;
    if (mark.type == 'C' && (value.type == MT_ARG_INT || mt_parse_double(mark.number, &value.real)))
        return add_counter(self, pid, mark.name, value);

    struct mt_event event = {.kind = MT_EVENT_INSTANT, .track = thread};
    for (struct mt_str args = mark.args; args.size;)
        MT_TRY(mt_timeline_add_arg(self, mt_mark_take_arg(&args)));
    MT_TRY(mt_trace_intern(self->source->trace, mark.category, &event.category));
    struct mt_str name = mark.type ? mark.name : mt_str_trim(record->content);
    if (mark.type != 'E')
        MT_TRY(mt_trace_intern(self->source->trace, name.size ? name : MT_STR("[unnamed]"),
                               &event.name));
    if (mark.type == 'S' || mark.type == 'F' || mark.type == 'G' || mark.type == 'H')
        return read_async_mark(self, &mark, pid, event);
    if (mark.type == 'B' || mark.type == 'E')
        event.kind = mark.type == 'B' ? MT_EVENT_BEGIN : MT_EVENT_END;
    MT_TRY(mt_ffrt_flows_note(&reader_of(self)->reading.flows, &event));
    return mt_timeline_add_with_args(self, event);
}

/* A sample becomes one sample event, and never a span or a change of state. */
static struct mt_error *read_sample(struct mt_timeline *self, mt_track_id thread)
{
    if (!thread)
        MT_TRY(mt_idle_track(&self->tracks, self->record->cpu, &thread));
    reader_of(self)->frames.count = 0;
    struct mt_str chain =
        self->record->chain.size ? self->record->chain : MT_STR("[no call chain]");
    while (chain.size) {
        size_t line_end = mt_str_find_last(chain, '\n');
        mt_name_id name;
        MT_TRY(mt_trace_intern(self->source->trace, mt_str_tail(chain, line_end + 1), &name));
        MT_TRY(MT_VEC_PUSH(&reader_of(self)->frames, name));
        chain.size = line_end == MT_STR_NOWHERE ? 0 : line_end;
    }
    return mt_timeline_add(
        self, (struct mt_event){.kind = MT_EVENT_SAMPLE,
                                .track = thread,
                                .quality = self->record->weight_quality,
                                .weight = self->record->weight,
                                .frames = reader_of(self)->frames.items,
                                .frame_count = (uint32_t)reader_of(self)->frames.count});
}

static struct mt_error *read_loss(struct mt_timeline *self)
{
    struct mt_event gap = {
        .kind = MT_EVENT_GAP, .quality = MT_MISSING, .dur_ns = self->record->lost_ns};
    MT_TRY(mt_cpu_track(&self->tracks, self->record->cpu, &gap.track));
    MT_TRY(mt_scheduler_lose(&self->scheduler, gap.track));
    return mt_timeline_add(self, gap);
}

/* After a loss, any record shows who runs on its CPU. */
static struct mt_error *see_writer_after_loss(struct mt_timeline *self, mt_track_id thread)
{
    mt_track_id cpu;
    MT_TRY(mt_cpu_track(&self->tracks, self->record->cpu, &cpu));
    if (!mt_scheduler_is_lost(&self->scheduler, cpu) || self->record->kind == MT_RECORD_SWITCH)
        return NULL;
    return mt_scheduler_see(&self->scheduler, cpu, mt_timeline_working_thread(self, thread));
}

static struct mt_error *observe_record(struct mt_timeline *self, mt_track_id thread)
{
    const struct mt_record_observer *observer = self->records->options->record_observer;
    if (!observer || self->is_trial)
        return NULL;
    MT_TRY(mt_timeline_load_fields(self));
    struct mt_record record = *self->record;
    if (!record.content.size && record.format && !record.given_fields.size)
        record.content = mt_buf_str(&self->records->rendered);
    return observer->observe(observer->state, self->source, &record, &self->fields, thread);
}

static struct mt_error *read_event(struct mt_timeline *self, mt_track_id thread)
{
    const struct mt_record *record = self->record;
    self->source->trace->events += !self->is_trial;
    mt_trace_cover_record(self->source, record->ts_ns);
    MT_TRY(observe_record(self, thread));
    if (record->is_sample)
        return read_sample(self, thread);
    if (self->scheduler.lost_cpus && self->source->has_cpu_time)
        MT_TRY(see_writer_after_loss(self, thread));
    if (record->kind == MT_RECORD_MARK)
        return read_mark(self, thread);
    if (record->kind >= MT_RECORD_CPU_IDLE && record->kind <= MT_RECORD_CLOCK_RATE)
        return read_clock(self);
    return mt_sched_read_record(self, thread);
}

static struct mt_error *read_record(struct mt_timeline *self)
{
    const struct mt_record *record = self->record;
    mt_track_id thread = 0;
    if (record->is_sample)
        MT_TRY(mt_sample_track(&self->tracks, record->pid, record->task, record->tgid, &thread));
    else if (!record->is_loss)
        MT_TRY(mt_thread_track(&self->tracks, record->pid, record->task, record->tgid, &thread));
    MT_TRY(record->is_loss ? read_loss(self) : read_event(self, thread));
    return self->thread_spans ? mt_kernel_spans_read(&reader_of(self)->reading.spans, thread)
                              : NULL;
}

/* An outage of the recorder before this record is a loss on every CPU. Whoever opened the reader
 * adds its gap to the events. */
static struct mt_error *check_outage(struct mt_timeline *self)
{
    const struct mt_event *event = &(struct mt_event){.ts_ns = self->record->ts_ns};
    mt_outages_check(&reader_of(self)->reading.outages, &event);
    if (event->kind != MT_EVENT_GAP)
        return NULL;
    MT_TRY(mt_losses_start_record(&self->losses, event->ts_ns));
    const struct mt_trace *trace = self->source->trace;
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        if (track->kind == MT_TRACK_CPU && track->source == self->source->id) {
            struct mt_event gap = *event;
            gap.track = id;
            MT_TRY(mt_scheduler_lose(&self->scheduler, id));
            MT_TRY(mt_losses_note(&self->losses, &gap));
        }
    }
    if (self->thread_spans)
        MT_TRY(mt_kernel_spans_outage(&reader_of(self)->reading.spans));
    return mt_losses_end_record(&self->losses);
}

/* Replaces the events with those of the next record. At the end, `record` is NULL. */
static struct mt_error *read_next_record(struct mt_timeline *self)
{
    reader_of(self)->delivered = self->events.count = self->args.count = 0;
    self->has_fields = false;
    const struct mt_record **held = &reader_of(self)->held;
    if (!*held)
        MT_TRY(mt_sorted_next(&reader_of(self)->sorted, held));
    if (mt_graph_calls_precede(&reader_of(self)->calls, *held))
        return mt_graph_calls_emit(&reader_of(self)->calls, self);
    self->record = *held;
    *held = NULL;
    if (!self->record)
        return NULL;
    reader_of(self)->reading.last_ns = self->record->ts_ns;
    reader_of(self)->reading.cursor.number++;
    if (!self->has_losses)
        return read_record(self);
    if (reader_of(self)->reading.outages.trace)
        MT_TRY(check_outage(self));
    MT_TRY(mt_losses_start_record(&self->losses, self->record->ts_ns));
    MT_TRY(read_record(self));
    return mt_losses_end_record(&self->losses);
}

static struct mt_error *add_last_events(struct mt_timeline *self)
{
    struct reading *reading = &reader_of(self)->reading;
    struct mt_record last = {.ts_ns = reading->last_ns};
    self->record = &last;
    struct mt_error *error = mt_ffrt_flows_finish(&reading->flows);
    self->record = NULL;
    return error;
}

static struct mt_error *finish(struct mt_timeline *self)
{
    int64_t count = self->scheduler.hand_overs;
    if (count)
        mt_source_warn(self->source,
                       "a binder call passed a CPU to another thread with no sched_switch %s "
                       "time%s; the CPU times and states around those calls are estimated",
                       mt_label_count(count).text, mt_plural(count));
    mt_ffrt_moves_warn(&reader_of(self)->moves, self->source);
    mt_kernel_spans_warn(&reader_of(self)->reading.spans);
    return mt_name_processes(&self->tracks, self->records->registry);
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct mt_timeline *self = &((struct timeline_reader *)reader)->timeline;
    *event = NULL;
    while (reader_of(self)->delivered == self->events.count) {
        MT_TRY(read_next_record(self));
        if (!self->record)
            MT_TRY(add_last_events(self));
        if (!self->record && !self->events.count)
            return finish(self);
    }
    *event = &self->events.items[reader_of(self)->delivered++];
    return NULL;
}

static void start_reading(struct mt_timeline *self)
{
    struct reading *reading = &reader_of(self)->reading;
    self->tracks = (struct mt_kernel_tracks){.source = self->source, .dump = self->records->dump};
    self->scheduler = (struct mt_scheduler){.emit = mt_timeline_emit, .emit_state = self};
    *reading = (struct reading){.lanes = {.source = self->source},
                                .flows = {.timeline = self, .lanes = &reading->lanes}};
    mt_outages_start(&reading->outages, self->source->trace);
    if (self->thread_spans)
        mt_kernel_spans_start(&reading->spans, self, &reader_of(self)->span_fates);
}

static void end_reading(struct mt_timeline *self)
{
    struct reading *reading = &reader_of(self)->reading;
    mt_kernel_tracks_deinit(&self->tracks);
    mt_scheduler_deinit(&self->scheduler);
    mt_lanes_deinit(&reading->lanes);
    mt_ffrt_flows_deinit(&reading->flows);
    mt_kernel_spans_deinit(&reading->spans);
}

/* Reads all records to learn what follows each loss, and then starts again from the first. */
static struct mt_error *plan_losses(struct mt_timeline *self)
{
    size_t tracks_before = self->source->trace->tracks.count;
    self->is_trial = true;
    do
        MT_TRY(read_next_record(self));
    while (self->record);
    self->is_trial = false;
    mt_losses_plan(&self->losses);
    self->source->trace->tracks.count = tracks_before;
    end_reading(self);
    start_reading(self);
    MT_TRY(mt_graph_calls_rewind(&reader_of(self)->calls));
    return mt_sorted_restart(&reader_of(self)->sorted);
}

static struct mt_error *plan_kernel_spans(struct timeline_reader *reader)
{
    struct mt_timeline *self = &reader->timeline;
    struct mt_kernel_options options;
    mt_option_values_get(&self->records->options->of_formats, &mt_kernel_option_group, &options);
    if (options.no_kernel_spans || !reader->has_span_records)
        return NULL;
    MT_TRY(mt_kernel_spans_plan(self->source, &reader->sorted, &reader->span_fates));
    mt_kernel_spans_start(&reader->reading.spans, self, &reader->span_fates);
    return NULL;
}

static void close_timeline(struct mt_reader *reader)
{
    struct mt_timeline *self = &((struct timeline_reader *)reader)->timeline;
    mt_sorted_deinit(&reader_of(self)->sorted);
    mt_records_close(self->records);
    end_reading(self);
    mt_losses_deinit(&self->losses);
    mt_map_deinit(&reader_of(self)->span_fates);
    mt_graph_calls_deinit(&reader_of(self)->calls);
    mt_ffrt_moves_deinit(&reader_of(self)->moves);
    mt_fields_deinit(&self->fields);
    mt_buf_deinit(&self->scratch);
    MT_VEC_FREE(&self->events);
    MT_VEC_FREE(&self->args);
    MT_VEC_FREE(&reader_of(self)->frames);
    free(reader);
}

struct mt_error *mt_timeline_open(struct mt_record_reader *records, struct mt_reader **out)
{
    struct mt_source *source = records->source;
    records->for_timeline = records->defers_text = true;
    struct timeline_reader *reader = malloc(sizeof *reader);
    if (!reader) {
        mt_records_close(records);
        return mt_error_no_memory();
    }
    struct mt_timeline *self = &reader->timeline;
    *reader = (struct timeline_reader){
        .reader = {.next = next, .close = close_timeline},
        .timeline = {.source = source,
                     .records = records,
                     .losses = {.source = source, .scheduler = &self->scheduler}},
        .sorted = {.preview = preview,
                   .preview_state = self,
                   .checks_switches = true,
                   .keeps_only_values = !records->options->record_observer}};
    start_reading(self);
    *out = &reader->reader;

    MT_TRY(mt_sorted_read(&reader->sorted, records));
    self->tracks.dump = records->dump;
    mt_trace_set_cpu_time(source, reader->sorted.has_switches);
    bool has_outages = mt_outages_remain(&reader->reading.outages);
    self->has_losses = reader->sorted.has_losses || has_outages;
    if (!reader->reading.flows.tasks.count && !has_outages)
        MT_TRY(mt_ffrt_moves_plan(&reader->moves, &reader->sorted));
    MT_TRY(plan_kernel_spans(reader));
    if (reader->has_graph_records)
        MT_TRY(mt_graph_calls_plan(&reader->calls, self, &reader->sorted));
    return self->has_losses ? plan_losses(self) : NULL;
}

struct mt_kernel_tracks *mt_timeline_tracks(struct mt_reader *reader)
{
    return &((struct timeline_reader *)reader)->timeline.tracks;
}
