#include "ring/link_use.h"

#include "base/number.h"

#define MEMBER(name)                                                                               \
    {                                                                                              \
#name, offsetof(struct mt_link_use, name)                                                  \
    }

const struct mt_link_use_member mt_link_use_members[] = {MEMBER(duration_ns),
                                                         MEMBER(idle_ns),
                                                         MEMBER(overtime_ns),
                                                         MEMBER(sent_events),
                                                         MEMBER(dropped_events),
                                                         MEMBER(sent_bytes),
                                                         MEMBER(binary_bytes),
                                                         MEMBER(ring_bytes),
                                                         MEMBER(peak_events_per_second),
                                                         MEMBER(most_dropped_events),
                                                         {0}};

double mt_link_use_peak(const struct mt_link_use *use)
{
    double events = (double)use->sent_events + (double)use->dropped_events;
    return MT_MAX(events * 1e9 / (double)use->duration_ns, (double)use->peak_events_per_second);
}

void mt_link_use_add(struct mt_link_use *sum, struct mt_link_use part)
{
    for (const struct mt_link_use_member *member = mt_link_use_members; member->key; member++) {
        int64_t *total = mt_link_use_at(sum, member);
        int64_t value = *mt_link_use_at(&part, member);
        bool keeps_greatest = member->offset >= offsetof(struct mt_link_use, ring_bytes);
        *total = keeps_greatest ? MT_MAX(*total, value) : mt_add_clamped(*total, value);
    }
}
