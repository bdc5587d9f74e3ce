#include "open/member.h"

/* A stored record starts with this. Its fields and the record itself follow. */
struct record_head {
    size_t fields_size;
    mt_track_id thread;
};

/* An observer must see each record just before its events, so a stored input stores them too. */
static struct mt_error *observe(void *state, const struct mt_source *source,
                                const struct mt_record *record, const struct mt_fields *fields,
                                mt_track_id thread)
{
    struct mt_inputs_member *self = state;
    if (!self->is_stored)
        return self->outer_observer->observe(self->outer_observer->state, source, record, fields,
                                             thread);
    struct mt_buf *buf = mt_spool_start_note(&self->spool);
    struct record_head head = {.thread = thread};
    size_t head_at = buf->size;
    mt_buf_repeat(buf, 0, sizeof head);
    mt_fields_pack(buf, fields);
    MT_TRY(mt_buf_error(buf));
    head.fields_size = buf->size - head_at - sizeof head;
    memcpy(buf->data + head_at, &head, sizeof head);
    mt_record_pack(buf, record);
    return mt_spool_end_note(&self->spool, record->ts_ns);
}

static struct mt_error *show_record(void *state, struct mt_str note)
{
    struct mt_inputs_member *self = state;
    struct record_head head;
    memcpy(&head, note.data, sizeof head);
    note = mt_str_tail(note, sizeof head);
    MT_TRY(mt_fields_unpack(mt_str_head(note, head.fields_size), &self->fields));
    struct mt_record record;
    mt_record_unpack(note.data + head.fields_size, &record);
    return self->outer_observer->observe(self->outer_observer->state, self->opened.source, &record,
                                         &self->fields,
                                         mt_spool_new_track(&self->spool, head.thread));
}

static struct mt_error *watch(void *state, const struct mt_event *event)
{
    struct mt_inputs_member *self = state;
    struct mt_source *source = self->opened.source;
    mt_trace_cover(source->trace, event->ts_ns);
    if (event->kind == MT_EVENT_GAP)
        mt_trace_cover(source->trace, mt_add_clamped(event->ts_ns, event->dur_ns));
    source->samples += event->kind == MT_EVENT_SAMPLE;
    source->only_samples &= event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_SWITCH;
    if (self->mark && (event->kind == MT_EVENT_BEGIN || event->kind == MT_EVENT_INSTANT) &&
        !(event->flags & (MT_EVENT_SYNTHETIC | MT_EVENT_ONLY_COUNTED)) &&
        mt_name_matches(self->mark, mt_trace_name(source->trace, event->name).data))
        mt_extent_add(&self->marks, event->ts_ns);
    return NULL;
}

void mt_inputs_member_init(struct mt_inputs_member *member, const struct mt_read_options *options)
{
    *member = (struct mt_inputs_member){.options = *options,
                                        .outer_observer = options->record_observer,
                                        .observer = {observe, member}};
    if (options->record_observer)
        member->options.record_observer = &member->observer;
}

struct mt_error *mt_inputs_member_store(struct mt_inputs_member *member)
{
    struct mt_source *source = member->opened.source;
    struct mt_trace *trace = source->trace;
    mt_track_id first_track = member->spool.first_track;
    mt_spool_init(&member->spool, source->context);
    member->spool.watch = watch;
    member->spool.take_note = show_record;
    member->spool.state = member;
    member->spool.first_track = first_track;
    member->is_stored = source->only_samples = true;
    if (!member->opened.reader.next)
        MT_TRY(mt_open_events(&member->opened));
    MT_TRY(mt_spool_fill(&member->spool, &member->opened.reader));
    source->only_samples &= source->samples > 0;
    /* Each reader finds the trace as empty as it would if it were the only one. */
    member->stored = (struct mt_extent){trace->has_time ? MT_MAX(trace->events, 1) : 0,
                                        trace->begin_ns, trace->end_ns};
    if (!source->extent.events)
        source->extent = member->stored;
    trace->events = trace->begin_ns = trace->end_ns = 0;
    trace->has_time = false;
    return NULL;
}

void mt_inputs_member_deinit(struct mt_inputs_member *member)
{
    mt_spool_deinit(&member->spool);
    mt_close_source(&member->opened);
    mt_fields_deinit(&member->fields);
    mt_buf_deinit(&member->name);
    MT_VEC_FREE(&member->annotations);
}
