/* tracks.h: creates and finds the tracks for the threads, CPUs and counters of a kernel trace. */
#ifndef MT_HITRACE_TRACKS_H
#define MT_HITRACE_TRACKS_H

#include "hitrace/mark.h"
#include "hitrace/record.h"

/* The caller sets `source`, perhaps `dump`, and zeroes the rest. */
struct mt_kernel_tracks {
    struct mt_source *source;
    const struct mt_process_dump *dump; /* for what the records do not tell */
    struct mt_map exited;               /* the thread IDs for which the dump no longer holds */
    struct mt_map threads;
    struct mt_map sampled; /* by (name, thread ID) */
    struct mt_map cpus;
    struct mt_map counters;
    struct mt_map previewed_tgids; /* both are keyed by thread ID */
    struct mt_map previewed_names;
    struct mt_map writers; /* the pid in a mark to the one process that writes it */
    struct mt_map aliases; /* the set of (process, pid) in which the process begins spans */
};

/* Notes a thread's name and process before its track exists. A selection of tracks decides about a
 * track when it is created, and the first record of a thread may lack these facts. */
struct mt_error *mt_thread_preview(struct mt_kernel_tracks *tracks, int64_t tid, struct mt_str name,
                                   int64_t tgid);

/* A mark holds the pid that its writer sees, which in a container is not the kernel's. Pass every
 * mark to mt_process_preview(), with its record's tgid. Then mt_process_of_mark() returns the
 * writer's process if that begins spans under this pid, or if no other process writes the pid.
 * Otherwise it returns the mark's own pid, or 0 if there is none. */
struct mt_error *mt_process_preview(struct mt_kernel_tracks *tracks, const struct mt_mark *mark,
                                    int64_t tgid);
int64_t mt_process_of_mark(const struct mt_kernel_tracks *tracks, const struct mt_mark *mark,
                           mt_track_id writer);

/* Finds or creates a thread's track, and updates its name and process if they are given. For thread
 * 0, the idle thread, it sets *track to 0. */
struct mt_error *mt_thread_track(struct mt_kernel_tracks *tracks, int64_t tid, struct mt_str name,
                                 int64_t tgid, mt_track_id *track);

/* Does the same for a sample. As in every profile, a thread has one track for each of its names. */
struct mt_error *mt_sample_track(struct mt_kernel_tracks *tracks, int64_t tid, struct mt_str name,
                                 int64_t tgid, mt_track_id *track);

/* Forgets a thread that has exited, so that the next thread with this ID gets a new track. */
struct mt_error *mt_thread_forget(struct mt_kernel_tracks *tracks, int64_t tid);

/* These find or create the track of a CPU's idle thread, of a CPU, and of a process's counter. */
struct mt_error *mt_idle_track(struct mt_kernel_tracks *tracks, int64_t cpu, mt_track_id *track);
struct mt_error *mt_cpu_track(struct mt_kernel_tracks *tracks, int64_t cpu, mt_track_id *track);
struct mt_error *mt_counter_track(struct mt_kernel_tracks *tracks, int64_t pid, mt_name_id name,
                                  mt_track_id *track);

/* Creates a track for those of a thread's spans that do not nest with its marks. It has the
 * thread's name and the suffix. */
struct mt_error *mt_side_track(struct mt_kernel_tracks *tracks, mt_track_id home,
                               const char *suffix, mt_track_id *track);

/* Names each track's process after its main thread, or else from the dump or the registry's task
 * names. Call it after the last record. */
struct mt_error *mt_name_processes(struct mt_kernel_tracks *tracks,
                                   const struct mt_registry *registry);

void mt_kernel_tracks_deinit(struct mt_kernel_tracks *tracks);

#endif
