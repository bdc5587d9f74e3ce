#include "hitrace/span_reading.h"

#include <assert.h>

struct mt_error *mt_span_learn(struct mt_span_reading *self, uint64_t number, unsigned set,
                               unsigned cleared)
{
    if (!self->planning)
        return NULL;
    unsigned fate = (mt_map_get(self->fates, number) | set) & ~cleared;
    if (fate)
        return mt_map_put(self->fates, number, fate);
    mt_map_remove(self->fates, number);
    return NULL;
}

static struct mt_error *add_arg(struct mt_span_reading *self, const char *key, struct mt_arg arg)
{
    if (self->planning)
        return NULL;
    assert(self->arg_count < MT_SPAN_ARGS);
    MT_TRY(mt_trace_intern(mt_span_trace(self), mt_str_of(key), &arg.key));
    self->args[self->arg_count++] = arg;
    return NULL;
}

struct mt_error *mt_span_add_int(struct mt_span_reading *self, const char *key, int64_t value)
{
    return add_arg(self, key, (struct mt_arg){.type = MT_ARG_INT, .integer = value});
}

struct mt_error *mt_span_add_text(struct mt_span_reading *self, const char *key, struct mt_str text)
{
    return add_arg(self, key, (struct mt_arg){.type = MT_ARG_TEXT, .text = text});
}

static struct mt_error *emit(struct mt_span_reading *self, const struct mt_event *event)
{
    return self->planning || !event->track ? NULL : self->emit(self->emit_state, event);
}

static struct mt_error *emit_with_args(struct mt_span_reading *self, struct mt_event *event)
{
    event->args = self->args + self->args_used;
    event->arg_count = self->arg_count - self->args_used;
    self->args_used = self->arg_count;
    return emit(self, event);
}

struct mt_error *mt_span_start(struct mt_span_reading *self, enum mt_event_kind kind,
                               mt_track_id track, const char *category, struct mt_str name)
{
    if (self->planning)
        return NULL;
    struct mt_event event = {.kind = kind, .track = track};
    MT_TRY(mt_trace_intern(mt_span_trace(self), mt_str_of(category), &event.category));
    MT_TRY(mt_trace_intern(mt_span_trace(self), name, &event.name));
    MT_TRY(mt_trace_note_maker(mt_span_trace(self), event.name, MT_MADE_BY_KERNEL));
    return emit_with_args(self, &event);
}

struct mt_error *mt_span_end(struct mt_span_reading *self, mt_track_id track,
                             enum mt_quality quality)
{
    return emit_with_args(
        self, &(struct mt_event){.kind = MT_EVENT_END, .track = track, .quality = quality});
}

struct mt_error *mt_span_cut(struct mt_span_reading *self, mt_track_id track,
                             enum mt_quality quality)
{
    return emit(self, &(struct mt_event){.kind = MT_EVENT_END,
                                         .flags = MT_EVENT_SYNTHETIC,
                                         .track = track,
                                         .quality = quality});
}

struct mt_error *mt_span_arrow(struct mt_span_reading *self, struct mt_span_origin from,
                               mt_track_id to, const char *name)
{
    if (self->planning || !from.track)
        return NULL;
    struct mt_event event = {.kind = MT_EVENT_FLOW,
                             .flags = MT_EVENT_SYNTHETIC,
                             .track = to,
                             .from_track = from.track,
                             .from_ns = from.ts_ns};
    MT_TRY(mt_trace_intern(mt_span_trace(self), mt_str_of(name), &event.name));
    return emit(self, &event);
}

struct mt_error *mt_slots_put(struct mt_slots *slots, uint64_t key, uint32_t *slot)
{
    *slot = mt_map_get(&slots->by_key, key);
    if (*slot)
        return NULL;
    *slot = slots->free.count ? slots->free.items[--slots->free.count]
                              : (uint32_t)slots->by_key.count + 1;
    return mt_map_put(&slots->by_key, key, *slot);
}

struct mt_error *mt_slots_take(struct mt_slots *slots, uint64_t key, uint32_t *slot)
{
    *slot = mt_map_get(&slots->by_key, key);
    mt_map_remove(&slots->by_key, key);
    return *slot ? MT_VEC_PUSH(&slots->free, *slot) : NULL;
}

void mt_slots_deinit(struct mt_slots *slots)
{
    mt_map_deinit(&slots->by_key);
    MT_VEC_FREE(&slots->free);
}
