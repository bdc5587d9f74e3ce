/* perfetto_tracks.h: the tracks of a Perfetto trace. Each is a "thread" in a file of the Chrome
 * reader's rows. A descriptor may follow its track's events, so what a track is becomes final only
 * after the last packet. Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_TRACKS_H
#define MT_PROTO_PERFETTO_TRACKS_H

#include "base/cursor.h"
#include "chrome/rows.h"

struct mt_perfetto_track {
    uint64_t parent;
    int32_t pid;
    int32_t tid;
    mt_name_id name;
    uint32_t thread; /* in the file; 0 until it has an event */
    bool is_described;
    bool has_pid;
    bool is_thread;
    bool is_counter;
    bool has_slices;     /* or instants; then it cannot be a counter */
    bool is_thread_time; /* a counter of its thread's CPU time */
    bool is_incremental;
    bool is_drawing;     /* of an export, in which it only draws what other events say */
    uint32_t generation; /* of the sequence's state in which `total` was added up */
    int64_t multiplier;
    int64_t total;
};

/* The caller sets `file` and zeroes the rest. */
struct mt_perfetto_tracks {
    struct mt_chrome_file *file;
    MT_VEC(struct mt_perfetto_track) list;
    struct mt_map index_of; /* by uuid; the index + 1 */
    struct mt_map listed;   /* the pids that a process tree has named */
};

/* Finds or adds a track. The pointer is valid until the next call. */
struct mt_error *mt_perfetto_track(struct mt_perfetto_tracks *tracks, uint64_t uuid,
                                   struct mt_perfetto_track **track);

/* Sets track->thread, if it is 0. */
struct mt_error *mt_perfetto_track_use(struct mt_perfetto_tracks *tracks,
                                       struct mt_perfetto_track *track);

/* These take a TrackDescriptor, a ProcessDescriptor and a ThreadDescriptor. Damage shows in the
 * cursor. The last two set the ids in *track. */
struct mt_error *mt_perfetto_describe_track(struct mt_perfetto_tracks *tracks,
                                            struct mt_cursor *message);
struct mt_error *mt_perfetto_describe_process(struct mt_perfetto_tracks *tracks,
                                              struct mt_cursor *message,
                                              struct mt_perfetto_track *track);
struct mt_error *mt_perfetto_describe_thread(struct mt_perfetto_tracks *tracks,
                                             struct mt_cursor *message,
                                             struct mt_perfetto_track *track);

/* Takes the names of processes from a ProcessTree. They replace those of descriptors. */
struct mt_error *mt_perfetto_list_processes(struct mt_perfetto_tracks *tracks, struct mt_str tree);

/* Returns the pid that the descriptors so far give a track or its ancestors, or 0. */
int32_t mt_perfetto_process_of(const struct mt_perfetto_tracks *tracks,
                               const struct mt_perfetto_track *track);

/* Gives each of the file's threads its kind, name and process. */
void mt_perfetto_tracks_settle(struct mt_perfetto_tracks *tracks);

void mt_perfetto_tracks_deinit(struct mt_perfetto_tracks *tracks);

#endif
