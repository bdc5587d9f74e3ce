#include "hitrace/timeline_context.h"

#include "base/number.h"

struct mt_error *mt_timeline_load_fields(struct mt_timeline *self)
{
    if (self->has_fields)
        return NULL;
    self->has_fields = true;
    return mt_record_fields(self->records, self->record, &self->fields);
}

struct mt_error *mt_timeline_load_values(struct mt_timeline *self)
{
    self->values = self->record->values;
    if (self->values)
        return NULL;
    MT_TRY(mt_timeline_load_fields(self));
    const struct mt_pick *pick = mt_record_classes[self->record->kind].pick;
    for (size_t i = 0; i < pick->count; i++) {
        const struct mt_field *field = mt_fields_find(&self->fields, pick->fields[i].key);
        self->found_values[i] = field ? *field : (struct mt_field){.type = MT_FIELD_TEXT};
    }
    self->values = self->found_values;
    return NULL;
}

bool mt_timeline_int(const struct mt_timeline *self, const char *key, int64_t *value)
{
    const struct mt_field *field = mt_fields_find(&self->fields, mt_str_of(key));
    *value = field ? field->integer : 0;
    return field && field->type == MT_FIELD_INT;
}

struct mt_str mt_timeline_text(const struct mt_timeline *self, const char *key)
{
    const struct mt_field *field = mt_fields_find(&self->fields, mt_str_of(key));
    return field ? field->text : MT_STR("");
}

struct mt_error *mt_timeline_skip(struct mt_timeline *self)
{
    struct mt_str text;
    MT_TRY(mt_record_text(self->records, self->record, &text));
    mt_source_count(self->source, MT_SKIPPED_LINES, !self->is_trial,
                    "the %.*s at %s s lacks a field and is left out of the timeline: %.*s",
                    MT_STR_ARG(self->record->name), mt_label_seconds(self->record->ts_ns).text,
                    MT_STR_ARG(mt_str_head(text, 80)));
    return NULL;
}

static struct mt_error *see_mark(struct mt_timeline *self, struct mt_event *event)
{
    struct mt_trace *trace = self->source->trace;
    if (event->kind == MT_EVENT_BEGIN)
        MT_TRY(mt_trace_note_maker(trace, event->name, MT_MADE_BY_PROGRAM));
    return mt_trace_track(trace, event->track)->kind == MT_TRACK_THREAD
               ? mt_thread_spans_see_mark(self->thread_spans, event)
               : NULL;
}

struct mt_error *mt_timeline_add(struct mt_timeline *self, struct mt_event event)
{
    event.ts_ns = self->record->ts_ns;
    if (self->has_losses) {
        event.ts_ns = self->losses.now_ns;
        MT_TRY(mt_losses_note(&self->losses, &event));
    }
    if (self->thread_spans && (event.kind == MT_EVENT_BEGIN || event.kind == MT_EVENT_END))
        MT_TRY(see_mark(self, &event));
    return MT_VEC_PUSH(&self->events, event);
}

static inline struct mt_error *push(struct mt_timeline *self, const struct mt_event *event)
{
    MT_TRY(MT_VEC_PUSH(&self->events, *event));
    MT_VEC_LAST(&self->events)->ts_ns =
        self->has_losses ? self->losses.now_ns : self->record->ts_ns;
    return NULL;
}

struct mt_error *mt_timeline_emit_kernel_span(void *timeline, const struct mt_event *event)
{
    return push(timeline, event);
}

struct mt_error *mt_timeline_emit(void *timeline, const struct mt_event *event)
{
    struct mt_timeline *self = timeline;
    bool is_plain =
        !self->has_losses && event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_END;
    return is_plain ? push(self, event) : mt_timeline_add(self, *event);
}

struct mt_error *mt_timeline_add_arg(struct mt_timeline *self, struct mt_field field)
{
    struct mt_arg arg = {.type = MT_ARG_TEXT, .text = field.text};
    if (field.type == MT_FIELD_INT)
        arg = (struct mt_arg){.type = MT_ARG_INT, .integer = field.integer};
    MT_TRY(mt_trace_intern(self->source->trace, field.key, &arg.key));
    return MT_VEC_PUSH(&self->args, arg);
}

struct mt_error *mt_timeline_add_with_args(struct mt_timeline *self, struct mt_event event)
{
    event.args = self->args.items;
    event.arg_count = (uint32_t)self->args.count;
    return mt_timeline_add(self, event);
}
