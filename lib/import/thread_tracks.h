/* thread_tracks.h: the tracks of a profile's threads. A thread that changes its name, as at exec,
 * starts another track. */
#ifndef MT_IMPORT_THREAD_TRACKS_H
#define MT_IMPORT_THREAD_TRACKS_H

#include "event/trace.h"

/* The caller sets the first member and zeroes the rest. */
struct mt_thread_tracks {
    struct mt_source *source;
    struct mt_map track_of; /* by (name, tid) */
};

/* Gives the thread's track, after adding it if it is new. `pid` is 0 if it is unknown. */
struct mt_error *mt_thread_tracks_find(struct mt_thread_tracks *tracks, struct mt_str comm,
                                       int64_t pid, int64_t tid, mt_track_id *track);

void mt_thread_tracks_deinit(struct mt_thread_tracks *tracks);

#endif
