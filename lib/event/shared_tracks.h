/* shared_tracks.h: gives the sources of one machine the same tracks for its threads and CPUs. */
#ifndef MT_EVENT_SHARED_TRACKS_H
#define MT_EVENT_SHARED_TRACKS_H

#include "event/spool.h"

struct mt_shared_threads {
    int64_t shared;
    int64_t own; /* those that no earlier source has */
};

/* The source's tracks must be the trace's last ones, from spool->first_track on. This removes each
 * thread or CPU among them that an earlier source of its machine has, and tells the spool the new
 * numbers. */
struct mt_error *mt_share_tracks(struct mt_source *source, struct mt_spool *spool,
                                 struct mt_shared_threads *threads);

/* If the trace has several machines, gives each track a `label` with the name of its input. */
struct mt_error *mt_label_tracks(struct mt_trace *trace);

#endif
