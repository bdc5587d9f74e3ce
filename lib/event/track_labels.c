#include "event/track_labels.h"

#include <inttypes.h>
#include <stdio.h>

static void add_name(struct mt_track_labels *labels, const struct mt_trace *trace, mt_name_id name)
{
    if (name)
        labels->texts[labels->count++] = mt_trace_name(trace, name).data;
}

static void add_number(struct mt_track_labels *labels, struct mt_label *room, int64_t number,
                       bool hex)
{
    (void)snprintf(room->text, sizeof room->text, hex ? "0x%" PRIx64 : "%" PRId64, number);
    labels->texts[labels->count++] = room->text;
}

void mt_track_labels(const struct mt_trace *trace, mt_track_id id, struct mt_track_labels *labels)
{
    const struct mt_track *own = mt_trace_track(trace, id);
    const struct mt_track *track = own->home ? mt_trace_track(trace, own->home) : own;
    labels->count = 0;
    add_name(labels, trace, own->name);
    add_name(labels, trace, track->name);
    add_name(labels, trace, track->final_name);
    if (mt_track_runs(track) && track->id >= 0) {
        add_number(labels, &labels->numbers[0], track->id, false);
        add_number(labels, &labels->numbers[1], track->id, true);
    }
    labels->own_count = labels->count;
    add_name(labels, trace, track->process_name);
    if (track->pid > 0)
        add_number(labels, &labels->numbers[2], track->pid, false);
}

enum mt_track_match mt_track_matches(const struct mt_trace *trace, mt_track_id id,
                                     const char *pattern)
{
    struct mt_track_labels labels;
    mt_track_labels(trace, id, &labels);
    for (size_t i = 0; i < labels.count; i++)
        if (mt_name_matches(pattern, labels.texts[i]))
            return i < labels.own_count ? MT_MATCHES_TRACK : MT_MATCHES_PROCESS;
    return MT_NO_TRACK_MATCH;
}
