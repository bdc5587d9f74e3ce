#include "print/details.h"

#include <assert.h>

static void add(struct mt_details *details, const char *key, struct mt_arg value)
{
    assert(details->count < MT_MAX_DETAILS);
    details->items[details->count++] = (struct mt_detail){key, value};
}

void mt_details_add_text(struct mt_details *details, const char *key, struct mt_str text)
{
    if (text.size)
        add(details, key, (struct mt_arg){.type = MT_ARG_TEXT, .text = text});
}

void mt_details_add_int(struct mt_details *details, const char *key, int64_t value)
{
    add(details, key, (struct mt_arg){.type = MT_ARG_INT, .integer = value});
}

void mt_details_put_json(struct mt_json *json, const struct mt_details *details)
{
    for (size_t i = 0; i < details->count; i++) {
        const struct mt_detail *detail = &details->items[i];
        if (detail->value.type == MT_ARG_TEXT)
            mt_json_str(json, detail->key, detail->value.text);
        else
            mt_json_int(json, detail->key, detail->value.integer);
    }
}

struct mt_str mt_details_waker(const struct mt_trace *trace, const struct mt_event *wakeup)
{
    if (!wakeup->from_track && wakeup->flags & MT_EVENT_BY_INTERRUPT)
        return MT_STR("[interrupt]");
    return mt_trace_track_name(trace, wakeup->from_track);
}

static void add_waker(struct mt_details *details, const struct mt_trace *trace,
                      const struct mt_event *event)
{
    if (event->flags & MT_EVENT_WOKEN)
        mt_details_add_text(details, "waker", mt_details_waker(trace, event));
}

static void add_priority(struct mt_details *details, const struct mt_trace *trace,
                         const struct mt_event *event)
{
    const struct mt_source *source = mt_trace_source(trace, event->source);
    mt_details_add_int(details, "priority", mt_source_priority(source, event->priority));
    if (event->own_priority != event->priority)
        mt_details_add_int(details, "own_priority",
                           mt_source_priority(source, event->own_priority));
}

struct mt_details mt_details_of_event(const struct mt_trace *trace, const struct mt_event *event)
{
    struct mt_details details = {0};
    switch (event->kind) {
    case MT_EVENT_STATE:
        mt_details_add_text(&details, "object", mt_trace_track_name(trace, event->object));
        add_waker(&details, trace, event);
        break;
    case MT_EVENT_PRIORITY:
        add_priority(&details, trace, event);
        break;
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        mt_details_add_text(&details, "by", mt_trace_track_name(trace, event->from_track));
        if (event->holder != event->from_track)
            mt_details_add_text(&details, "holder", mt_trace_track_name(trace, event->holder));
        if (event->level >= 0)
            mt_details_add_int(&details, "level", event->level);
        break;
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        mt_details_add_int(&details, "address", event->address);
        if (!(event->flags & MT_EVENT_UNMATCHED))
            mt_details_add_int(&details, "size", event->size);
        break;
    case MT_EVENT_WAIT_REASON:
        mt_details_add_int(&details, "io_wait", event->io_wait);
        break;
    case MT_EVENT_DEPENDENCY:
        mt_details_add_text(&details, "thread", mt_trace_track_name(trace, event->from_track));
        break;
    default:
        break;
    }
    return details;
}

struct mt_details mt_details_of_drawn(const struct mt_trace *trace, const struct mt_event *event,
                                      const struct mt_span *span)
{
    if (event->kind == MT_EVENT_FULL)
        return mt_details_of_event(trace, event);
    struct mt_details details = {0};
    if (event->kind == MT_EVENT_ALLOC) {
        mt_details_add_text(&details, "function", mt_trace_name(trace, span->name));
        mt_details_add_int(&details, "size", event->size);
        return details;
    }
    mt_details_add_text(&details, "object", mt_trace_track_name(trace, span->object));
    if (span->state != MT_RUNNING)
        mt_details_add_text(&details, "function",
                            mt_trace_name(trace, mt_trace_path_name(trace, span->path)));
    if (span->state == MT_BLOCKED || span->state == MT_SLEEPING)
        add_waker(&details, trace, event);
    return details;
}
