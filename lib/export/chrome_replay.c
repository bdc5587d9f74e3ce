#include "export/chrome_replay.h"

#include "event/words.h"

static bool is_on_object(const struct mt_event *event)
{
    return event->kind >= MT_EVENT_TAKE && event->kind <= MT_EVENT_FULL;
}

void mt_replay_other_tracks(const struct mt_event *event, mt_track_id others[2])
{
    bool is_state = event->kind == MT_EVENT_STATE;
    bool has_actor = is_state || is_on_object(event) || event->kind == MT_EVENT_DEPENDENCY;
    others[0] = has_actor ? event->from_track : 0;
    others[1] = is_state ? event->object : is_on_object(event) ? event->holder : 0;
}

static void put_unless_zero(struct mt_json *json, const char *key, int64_t value)
{
    if (value)
        mt_json_int(json, key, value);
}

void mt_replay_put_event(struct mt_json *json, const struct mt_trace *trace,
                         const struct mt_event *event)
{
    mt_track_id others[2];
    mt_replay_other_tracks(event, others);
    mt_json_text(json, "kind", mt_event_kind_name(event->kind));
    put_unless_zero(json, "by", others[0]);
    if (event->kind == MT_EVENT_STATE) {
        mt_json_text(json, "state", mt_thread_state_name(event->state));
        put_unless_zero(json, "object", event->object);
    } else if (event->kind == MT_EVENT_PRIORITY) {
        mt_json_int(json, "priority", event->priority);
        mt_json_int(json, "own_priority", event->own_priority);
    } else if (is_on_object(event)) {
        put_unless_zero(json, "holder", event->holder);
        mt_json_int(json, "level", event->level);
    } else if (event->kind == MT_EVENT_WAIT_REASON) {
        mt_json_str(json, "function", mt_trace_name(trace, event->name));
        put_unless_zero(json, "io_wait", event->io_wait);
    } else if (event->kind == MT_EVENT_DEPENDENCY) {
        mt_json_str(json, "how", mt_trace_name(trace, event->name));
    } else if (event->kind != MT_EVENT_GAP) {
        mt_json_int(json, "address", event->address);
        mt_json_int(json, "size", event->size);
        mt_json_str(json, "function", mt_trace_name(trace, event->name));
    }
    for (const struct mt_flag_name *flag = mt_event_flag_names; flag->name; flag++)
        if (event->flags & flag->flag)
            mt_json_bool(json, flag->name, true);
    if (event->quality != MT_VALID)
        mt_json_text(json, "quality", mt_quality_name(event->quality));
}

void mt_replay_put_track(struct mt_json *json, const struct mt_track *track)
{
    mt_json_text(json, "kind", mt_track_kind_name(track->kind));
    mt_json_int(json, "id", track->id); /* the tid differs if an earlier track had this id */
    if (track->kind == MT_TRACK_OBJECT)
        mt_json_text(json, "object_kind", mt_object_kind_name(track->object_kind));
    if (track->role != MT_ORDINARY_THREAD)
        mt_json_text(json, "role", mt_thread_role_name(track->role));
    put_unless_zero(json, "on_cpu", track->on_cpu);
    put_unless_zero(json, "capacity", track->capacity);
    put_unless_zero(json, "stack_size", track->stack_size);
    put_unless_zero(json, "stack_used", track->stack_used);
}
