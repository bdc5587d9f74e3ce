#include "event/event.h"

const char *mt_quality_name(enum mt_quality quality)
{
    static const char *const names[] = {"valid", "estimated", "degraded", "missing"};
    return names[quality];
}

const char *mt_event_kind_name(enum mt_event_kind kind)
{
    static const char *const names[] = {
        "begin", "end",   "instant", "counter",     "sample",    "switch",
        "gap",   "state", "flow",    "priority",    "take",      "give",
        "full",  "alloc", "free",    "wait_reason", "dependency"};
    return names[kind];
}

const char *mt_object_kind_name(enum mt_object_kind kind)
{
    static const char *const names[] = {"unknown", "mutex", "semaphore", "queue", "event"};
    return names[kind];
}
