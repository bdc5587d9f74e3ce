/* Opens a Perfetto trace. Its ftrace bundles become kernel records, and its track events become
 * rows of the Chrome reader. The events of the two are merged by time, and share the kernel's
 * tracks for threads. A trace that mtrace wrote is read by perfetto_replay.c instead. */
#include "chrome/row_reader.h"
#include "hitrace/hitrace.h"
#include "hitrace/options.h"
#include "hitrace/tracks.h"
#include "proto/perfetto_packets.h"
#include "proto/perfetto_replay.h"
#include "proto/perfetto_trace.h"
#include "proto/proto.h"

struct perfetto_records {
    struct mt_record_reader records;
    struct mt_proto_ftrace *ftrace;
};

enum { KERNEL, TRACK_EVENTS, PARTS };

struct part {
    struct mt_reader *reader;
    const struct mt_event *next; /* NULL at its end */
    bool is_due;                 /* `next` has been given out */
};

struct perfetto_reader {
    struct mt_reader reader;
    struct mt_source *source;
    struct part parts[PARTS];
    struct mt_chrome_file *rows;
    struct mt_map threads; /* the latest track by thread ID, among the first `tracks_seen` */
    mt_track_id tracks_seen;
};

static struct mt_error *next_record(struct mt_record_reader *records,
                                    const struct mt_record **record)
{
    return mt_proto_ftrace_next(((struct perfetto_records *)records)->ftrace, record);
}

static void close_records(struct mt_record_reader *records)
{
    mt_proto_ftrace_destroy(((struct perfetto_records *)records)->ftrace);
}

static struct mt_error *read_all(struct mt_input *input, const struct mt_read_options *options,
                                 struct mt_source *source, struct mt_chrome_file *rows,
                                 struct mt_record_reader **out)
{
    MT_TRY(mt_records_open((struct mt_record_reader){.next = next_record, .close = close_records},
                           sizeof(struct perfetto_records), input, options, source, out));
    struct perfetto_records *self = (struct perfetto_records *)*out;
    MT_TRY(mt_proto_ftrace_create(*out, MT_SCHEMA_PERFETTO, &self->ftrace));
    return mt_perfetto_read_trace(input, source, self->ftrace, rows);
}

static struct mt_error *open_records(struct mt_input *input, const struct mt_read_options *options,
                                     struct mt_source *source, struct mt_record_reader **out)
{
    return read_all(input, options, source, NULL, out);
}

/* The kernel's records are read one ahead, so they may have told of the thread's exit already.
 * Then only the trace still has its track. */
static struct mt_error *find_thread(void *state, const struct mt_chrome_thread *thread,
                                    mt_track_id *track)
{
    struct perfetto_reader *self = state;
    struct mt_trace *trace = self->source->trace;
    for (; self->tracks_seen < trace->tracks.count; self->tracks_seen++) {
        const struct mt_track *seen = mt_trace_track(trace, self->tracks_seen);
        if (self->tracks_seen && seen->kind == MT_TRACK_THREAD && seen->source == self->source->id)
            MT_TRY(mt_map_put(&self->threads, (uint64_t)seen->id, self->tracks_seen));
    }
    *track = mt_map_get(&self->threads, (uint64_t)thread->tid);
    int64_t pid = *track ? mt_trace_track(trace, *track)->pid : 0;
    if (pid && pid != thread->pid) /* another thread had this ID, or has it in another namespace */
        *track = 0;
    else if (!*track && thread->tid > 0)
        MT_TRY(mt_thread_track(mt_timeline_tracks(self->parts[KERNEL].reader), thread->tid,
                               mt_trace_name(trace, thread->name), thread->pid, track));
    if (*track)
        mt_trace_track(trace, *track)->pid = thread->pid;
    return NULL;
}

static void name_process(const struct perfetto_reader *self, mt_track_id id)
{
    if (!id)
        return;
    struct mt_track *track = mt_trace_track(self->source->trace, id);
    mt_name_id name = mt_map_get(&self->rows->process_names, (uint64_t)track->pid);
    if (name && track->source == self->source->id)
        track->process_name = name;
}

/* A selection of tracks goes by the names that they have when their events pass. */
static void name_processes_of(const struct perfetto_reader *self, const struct mt_event *event)
{
    name_process(self, event->track);
    name_process(self, event->kind == MT_EVENT_SWITCH ? event->thread : event->from_track);
}

/* The kernel keeps only 15 bytes of a name, so descriptors and process trees have better ones. */
static void apply_names(const struct perfetto_reader *self)
{
    struct mt_trace *trace = self->source->trace;
    for (size_t i = 1; i < self->rows->threads.count; i++) {
        const struct mt_chrome_thread *thread = &self->rows->threads.items[i];
        if (thread->kind == MT_TRACK_THREAD && thread->track && thread->name)
            mt_trace_track(trace, thread->track)->name = thread->name;
    }
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        name_process(self, id);
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct perfetto_reader *self = (struct perfetto_reader *)reader;
    struct part *parts = self->parts;
    for (struct part *part = parts; part < parts + PARTS; part++) {
        if (part->is_due)
            MT_TRY(part->reader->next(part->reader, &part->next));
        part->is_due = false;
    }
    const struct mt_event *other = parts[TRACK_EVENTS].next;
    struct part *first =
        &parts[parts[KERNEL].next && (!other || parts[KERNEL].next->ts_ns <= other->ts_ns)
                   ? KERNEL
                   : TRACK_EVENTS];
    *event = first->next;
    first->is_due = *event;
    if (!*event)
        apply_names(self);
    else if (self->source->trace->selection.tracks.count)
        name_processes_of(self, *event);
    return NULL;
}

static void close_reader(struct mt_reader *reader)
{
    struct perfetto_reader *self = (struct perfetto_reader *)reader;
    for (size_t i = 0; i < PARTS; i++)
        if (self->parts[i].reader)
            self->parts[i].reader->close(self->parts[i].reader);
    mt_map_deinit(&self->threads);
    free(self);
}

static struct mt_error *open_parts(struct perfetto_reader *self, struct mt_input *input,
                                   const struct mt_read_options *options)
{
    struct part *parts = self->parts;
    MT_TRY(mt_chrome_rows_create(self->source, &parts[TRACK_EVENTS].reader, &self->rows));
    struct mt_record_reader *records = NULL;
    struct mt_error *error = read_all(input, options, self->source, self->rows, &records);
    if (error || !mt_proto_ftrace_count(((struct perfetto_records *)records)->ftrace)) {
        mt_records_close(records);
        MT_TRY(error);
    } else {
        parts[KERNEL].is_due = true;
        self->rows->find_thread = find_thread;
        self->rows->find_thread_state = self;
    }
    parts[TRACK_EVENTS].is_due = true;
    error = mt_chrome_rows_finish(parts[TRACK_EVENTS].reader);
    if (!parts[KERNEL].is_due)
        return error;
    /* This comes last, because it decides whether the source has CPU time. */
    return mt_error_first(error, mt_timeline_open(records, &parts[KERNEL].reader));
}

static struct mt_error *open_events(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_source *source, struct mt_record_reader **records,
                                    struct mt_reader **out)
{
    (void)records; /* any packet may hold track events, which records cannot give */
    bool is_export;
    MT_TRY(mt_perfetto_is_export(input, &is_export));
    if (is_export)
        return mt_perfetto_open_export(input, source, out);
    struct perfetto_reader *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self =
        (struct perfetto_reader){.reader = {.next = next, .close = close_reader}, .source = source};
    *out = &self->reader;
    return open_parts(self, input, options);
}

const struct mt_format mt_perfetto_format = {
    .name = "perfetto",
    .binary = true,
    .options = {&mt_kernel_option_group},
    .probe = mt_perfetto_probe,
    .open_records = open_records,
    .open_either = open_events,
};
