#include "hitrace/tracks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/short_text.h"
#include "hitrace/process_dump.h"

static struct mt_error *add_numbered_track(struct mt_source *source, struct mt_map *map,
                                           enum mt_track_kind kind, int64_t id, mt_track_id *track)
{
    char name[MT_NUMBER_SIZE];
    snprintf(name, sizeof name, kind == MT_TRACK_CPU ? "CPU %" PRId64 : "thread-%" PRId64, id);
    MT_TRY(mt_trace_add_track(source, kind, id, mt_str_of(name), track));
    return mt_map_put(map, (uint64_t)id, *track);
}

static inline struct mt_error *numbered_track(struct mt_source *source, struct mt_map *map,
                                              enum mt_track_kind kind, int64_t id,
                                              mt_track_id *track)
{
    *track = mt_map_get(map, (uint64_t)id);
    return *track ? NULL : add_numbered_track(source, map, kind, id, track);
}

struct mt_error *mt_thread_preview(struct mt_kernel_tracks *tracks, int64_t tid, struct mt_str name,
                                   int64_t tgid)
{
    if (tgid > 0 && tgid <= UINT32_MAX && !mt_map_get(&tracks->previewed_tgids, (uint64_t)tid))
        MT_TRY(mt_map_put(&tracks->previewed_tgids, (uint64_t)tid, (uint32_t)tgid));
    if (!mt_is_task_name(name))
        return NULL;
    mt_name_id id = 0;
    MT_TRY(mt_trace_intern(tracks->source->trace, name, &id));
    return mt_map_put(&tracks->previewed_names, (uint64_t)tid, id);
}

#define SEVERAL_WRITERS UINT32_MAX

static bool is_pid(int64_t number)
{
    return number > 0 && number <= INT32_MAX;
}

struct mt_error *mt_process_preview(struct mt_kernel_tracks *tracks, const struct mt_mark *mark,
                                    int64_t tgid)
{
    if (!is_pid(mark->pid) || !is_pid(tgid))
        return NULL;
    if (mark->pid != tgid && mark->type == 'B')
        MT_TRY(mt_map_put(&tracks->aliases, mt_map_key((uint32_t)tgid, (uint32_t)mark->pid), 1));
    uint32_t writer = mt_map_get(&tracks->writers, (uint64_t)mark->pid);
    if (writer == tgid)
        return NULL;
    return mt_map_put(&tracks->writers, (uint64_t)mark->pid,
                      writer ? SEVERAL_WRITERS : (uint32_t)tgid);
}

int64_t mt_process_of_mark(const struct mt_kernel_tracks *tracks, const struct mt_mark *mark,
                           mt_track_id writer)
{
    int64_t own = writer ? mt_trace_track(tracks->source->trace, writer)->pid : 0;
    if (!is_pid(mark->pid) || mark->pid == own)
        return MT_MAX(mark->pid, 0);
    if (is_pid(own) && mt_map_get(&tracks->aliases, mt_map_key((uint32_t)own, (uint32_t)mark->pid)))
        return own;
    uint32_t only = mt_map_get(&tracks->writers, (uint64_t)mark->pid);
    return only && only != SEVERAL_WRITERS ? only : mark->pid;
}

/* A main thread that joins binder's pool takes a name that says nothing about its process. */
static bool names_process(struct mt_str thread)
{
    static const char *const prefixes[] = {"Binder:", "binder:", "Binder_", "HwBinder:", "thread-"};
    for (size_t i = 0; i < MT_COUNT(prefixes); i++)
        if (mt_str_starts(thread, prefixes[i]))
            return false;
    return thread.size;
}

static struct mt_error *name_process_from_dump(struct mt_kernel_tracks *tracks,
                                               struct mt_track *track)
{
    if (!tracks->dump)
        return NULL;
    struct mt_trace *trace = tracks->source->trace;
    struct mt_str name = mt_process_dump_process_name(tracks->dump, track->pid);
    if (!name.size || names_process(mt_trace_name(trace, track->process_name)))
        return NULL;
    return mt_trace_intern(trace, name, &track->process_name);
}

/* If the records give the thread another process, the dump is about an earlier user of its ID. */
static struct mt_error *complete_from_dump(struct mt_kernel_tracks *tracks, struct mt_track *thread)
{
    int64_t tgid = mt_process_dump_tgid(tracks->dump, thread->id);
    if (!thread->pid)
        thread->pid = tgid;
    struct mt_str name = mt_process_dump_thread_name(tracks->dump, thread->id);
    if (!name.size || thread->pid != tgid)
        return NULL;
    return mt_trace_intern(tracks->source->trace, name, &thread->name);
}

struct mt_error *mt_thread_track(struct mt_kernel_tracks *tracks, int64_t tid, struct mt_str name,
                                 int64_t tgid, mt_track_id *track)
{
    *track = 0;
    if (!tid)
        return NULL;
    size_t known = tracks->source->trace->tracks.count;
    MT_TRY(numbered_track(tracks->source, &tracks->threads, MT_TRACK_THREAD, tid, track));
    struct mt_track *thread = mt_trace_track(tracks->source->trace, *track);
    if (!thread->pid && tgid > 0)
        thread->pid = tgid;
    if (!thread->pid)
        thread->pid = mt_map_get(&tracks->previewed_tgids, (uint64_t)tid);
    thread->final_name = mt_map_get(&tracks->previewed_names, (uint64_t)tid);
    if (*track >= known && tracks->dump && !mt_map_get(&tracks->exited, (uint64_t)tid))
        MT_TRY(complete_from_dump(tracks, thread));
    if (thread->pid)
        thread->process_name = mt_map_get(&tracks->previewed_names, (uint64_t)thread->pid);
    if (tracks->source->trace->selection.tracks.count)
        MT_TRY(name_process_from_dump(tracks, thread));
    if (!mt_is_task_name(name) ||
        mt_short_equal(name, mt_trace_name(tracks->source->trace, thread->name)))
        return NULL;
    return mt_trace_intern(tracks->source->trace, name, &thread->name);
}

struct mt_error *mt_sample_track(struct mt_kernel_tracks *tracks, int64_t tid, struct mt_str name,
                                 int64_t tgid, mt_track_id *track)
{
    if (!tid || !mt_is_task_name(name))
        return mt_thread_track(tracks, tid, name, tgid, track);
    mt_name_id name_id;
    MT_TRY(mt_trace_intern(tracks->source->trace, name, &name_id));
    uint64_t key = mt_map_key(name_id, (uint32_t)tid);
    *track = mt_map_get(&tracks->sampled, key);
    if (*track)
        return NULL;
    mt_map_remove(&tracks->threads, (uint64_t)tid);
    MT_TRY(mt_thread_track(tracks, tid, name, tgid, track));
    /* A later name must not select this track. */
    struct mt_track *thread = mt_trace_track(tracks->source->trace, *track);
    thread->final_name = name_id;
    if (thread->pid == tid)
        thread->process_name = name_id;
    return mt_map_put(&tracks->sampled, key, *track);
}

struct mt_error *mt_idle_track(struct mt_kernel_tracks *tracks, int64_t cpu, mt_track_id *track)
{
    return mt_thread_track(tracks, -1 - cpu, MT_STR("<idle>"), MT_UNKNOWN_ID, track);
}

struct mt_error *mt_side_track(struct mt_kernel_tracks *tracks, mt_track_id home,
                               const char *suffix, mt_track_id *track)
{
    struct mt_trace *trace = tracks->source->trace;
    struct mt_buf name = {0};
    mt_buf_add(&name, mt_trace_track_name(trace, home));
    mt_buf_puts(&name, suffix);
    struct mt_error *error = mt_buf_error(&name);
    if (!error)
        error = mt_trace_add_track(tracks->source, MT_TRACK_ASYNC, (int64_t)trace->tracks.count,
                                   mt_buf_str(&name), track);
    mt_buf_deinit(&name);
    MT_TRY(error);
    mt_trace_track(trace, *track)->pid = mt_trace_track(trace, home)->pid;
    mt_trace_track(trace, *track)->home = home;
    return NULL;
}

struct mt_error *mt_cpu_track(struct mt_kernel_tracks *tracks, int64_t cpu, mt_track_id *track)
{
    return numbered_track(tracks->source, &tracks->cpus, MT_TRACK_CPU, cpu, track);
}

struct mt_error *mt_counter_track(struct mt_kernel_tracks *tracks, int64_t pid, mt_name_id name,
                                  mt_track_id *track)
{
    uint64_t key = mt_map_key((uint32_t)pid, name);
    *track = mt_map_get(&tracks->counters, key);
    if (*track)
        return NULL;
    MT_TRY(mt_trace_add_track(tracks->source, MT_TRACK_COUNTER, 0,
                              mt_trace_name(tracks->source->trace, name), track));
    mt_trace_track(tracks->source->trace, *track)->pid = pid;
    return mt_map_put(&tracks->counters, key, *track);
}

struct mt_error *mt_thread_forget(struct mt_kernel_tracks *tracks, int64_t tid)
{
    mt_map_remove(&tracks->threads, (uint64_t)tid);
    mt_map_remove(&tracks->previewed_tgids, (uint64_t)tid);
    return tracks->dump && mt_process_dump_tgid(tracks->dump, tid)
               ? mt_map_put(&tracks->exited, (uint64_t)tid, 1)
               : NULL;
}

static bool serves_interrupts(struct mt_str thread)
{
    static const char *const prefixes[] = {"irq/",     "ksoftirqd/",   "ktimers/",
                                           "udk-irq-", "dh-irq-bind-", "utimermgr"};
    for (size_t i = 0; i < MT_COUNT(prefixes); i++)
        if (mt_str_starts(thread, prefixes[i]))
            return true;
    return false;
}

struct mt_error *mt_name_processes(struct mt_kernel_tracks *tracks,
                                   const struct mt_registry *registry)
{
    struct mt_trace *trace = tracks->source->trace;
    /* Restore the threads that have exited, since they can still name a process. */
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        if (mt_trace_track(trace, id)->kind == MT_TRACK_THREAD &&
            mt_trace_track_source(trace, id) == tracks->source)
            MT_TRY(mt_map_put(&tracks->threads, (uint64_t)mt_trace_track(trace, id)->id, id));
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        struct mt_track *track = mt_trace_track(trace, id);
        if (track->source != tracks->source->id)
            continue;
        track->serves_interrupts = serves_interrupts(mt_trace_name(trace, track->name));
        mt_track_id first = mt_map_get(&tracks->threads, (uint64_t)track->pid);
        if (first)
            track->process_name = mt_trace_track(trace, first)->name;
        else if (track->pid)
            MT_TRY(mt_trace_intern(trace, mt_registry_task_name(registry, track->pid),
                                   &track->process_name));
        MT_TRY(name_process_from_dump(tracks, track));
    }
    return NULL;
}

void mt_kernel_tracks_deinit(struct mt_kernel_tracks *tracks)
{
    mt_map_deinit(&tracks->threads);
    mt_map_deinit(&tracks->sampled);
    mt_map_deinit(&tracks->exited);
    mt_map_deinit(&tracks->cpus);
    mt_map_deinit(&tracks->counters);
    mt_map_deinit(&tracks->previewed_tgids);
    mt_map_deinit(&tracks->previewed_names);
    mt_map_deinit(&tracks->writers);
    mt_map_deinit(&tracks->aliases);
}
