#include "import/thread_tracks.h"

struct mt_error *mt_thread_tracks_find(struct mt_thread_tracks *tracks, struct mt_str comm,
                                       int64_t pid, int64_t tid, mt_track_id *track)
{
    struct mt_trace *trace = tracks->source->trace;
    mt_name_id name;
    MT_TRY(mt_trace_intern(trace, comm, &name));
    uint64_t key = mt_map_key(name, (uint32_t)tid);
    *track = mt_map_get(&tracks->track_of, key);
    if (*track)
        return NULL;
    MT_TRY(mt_trace_add_track(tracks->source, MT_TRACK_THREAD, tid, comm, track));
    struct mt_track *thread = mt_trace_track(trace, *track);
    thread->pid = pid;
    thread->process_name = pid && pid == tid ? name : 0;
    return mt_map_put(&tracks->track_of, key, *track);
}

void mt_thread_tracks_deinit(struct mt_thread_tracks *tracks)
{
    mt_map_deinit(&tracks->track_of);
}
