#include "event/event.h"

const char *mt_quality_name(enum mt_quality quality)
{
    static const char *const names[] = {"valid", "estimated", "degraded", "missing"};
    return names[quality];
}

const char *mt_event_kind_name(enum mt_event_kind kind)
{
    static const char *const names[] = {"begin",  "end", "instant", "counter", "sample",
                                        "switch", "gap", "state",   "flow"};
    return names[kind];
}
