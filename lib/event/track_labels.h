/* track_labels.h: the texts by which --track can name a track. */
#ifndef MT_EVENT_TRACK_LABELS_H
#define MT_EVENT_TRACK_LABELS_H

#include "event/trace.h"

/* It must not be moved, because some of its texts point into it. */
struct mt_track_labels {
    const char *texts[7];
    size_t count;
    size_t own_count; /* the rest are the name and number of its process */
    struct mt_label numbers[3];
};

void mt_track_labels(const struct mt_trace *trace, mt_track_id id, struct mt_track_labels *labels);

enum mt_track_match { MT_NO_TRACK_MATCH, MT_MATCHES_PROCESS, MT_MATCHES_TRACK };

enum mt_track_match mt_track_matches(const struct mt_trace *trace, mt_track_id id,
                                     const char *pattern);

#endif
