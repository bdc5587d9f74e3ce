#include "proto/perfetto_tracks.h"

#include "base/number.h"
#include "io/protobuf_reader.h"

enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    TRACK_STATIC_NAME = 10,
    TRACK_ATRACE_NAME = 13,
};
enum { PROCESS_PID = 1, PROCESS_COMMAND = 2, PROCESS_NAME = 6 };
enum { TREE_PROCESS = 1, LISTED_PID = 1, LISTED_ARGUMENT = 3 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { COUNTER_TYPE = 1, COUNTER_MULTIPLIER = 4, COUNTER_IS_INCREMENTAL = 5 };
enum { TYPE_THREAD_TIME = 1, TYPE_INSTRUCTIONS = 2 };
enum { MOST_ANCESTORS = 64 };

struct mt_error *mt_perfetto_track(struct mt_perfetto_tracks *tracks, uint64_t uuid,
                                   struct mt_perfetto_track **track)
{
    uint32_t place = mt_map_get(&tracks->index_of, uuid);
    if (!place) { /* track 0 is the global one, which needs no descriptor */
        MT_TRY(MT_VEC_PUSH(&tracks->list, (struct mt_perfetto_track){.is_described = !uuid}));
        place = (uint32_t)tracks->list.count;
        MT_TRY(mt_map_put(&tracks->index_of, uuid, place));
    }
    *track = &tracks->list.items[place - 1];
    return NULL;
}

struct mt_error *mt_perfetto_track_use(struct mt_perfetto_tracks *tracks,
                                       struct mt_perfetto_track *track)
{
    struct mt_chrome_file *file = tracks->file;
    if (track->thread)
        return NULL;
    if (track->is_thread)
        return mt_chrome_add_thread(file, track->pid, track->tid, &track->thread);
    MT_TRY(MT_VEC_COVER(&file->threads, 0));
    track->thread = (uint32_t)file->threads.count;
    return MT_VEC_PUSH(&file->threads, (struct mt_chrome_thread){.kind = MT_TRACK_ASYNC});
}

struct mt_error *mt_perfetto_describe_process(struct mt_perfetto_tracks *tracks,
                                              struct mt_cursor *message,
                                              struct mt_perfetto_track *track)
{
    struct mt_str name = MT_STR("");
    for (struct mt_protobuf_field field; mt_protobuf_next(message, &field);) {
        if (field.number == PROCESS_PID)
            track->pid = (int32_t)field.value;
        else if (field.bytes.size &&
                 (field.number == PROCESS_NAME || (field.number == PROCESS_COMMAND && !name.size)))
            name = field.bytes;
    }
    track->has_pid = true;
    if (mt_map_get(&tracks->listed, (uint64_t)track->pid))
        return NULL;
    mt_name_id id;
    MT_TRY(mt_trace_intern(tracks->file->source->trace, name, &id));
    return id ? mt_map_put(&tracks->file->process_names, (uint64_t)track->pid, id) : NULL;
}

static struct mt_error *list_process(struct mt_perfetto_tracks *self, struct mt_cursor message)
{
    int32_t pid = 0;
    struct mt_str name = MT_STR("");
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);) {
        if (field.number == LISTED_PID)
            pid = (int32_t)field.value;
        else if (field.number == LISTED_ARGUMENT && !name.size)
            name = field.bytes;
    }
    if (pid <= 0 || !name.size)
        return NULL;
    mt_name_id id;
    MT_TRY(mt_trace_intern(self->file->source->trace, name, &id));
    MT_TRY(mt_map_put(&self->listed, (uint64_t)pid, 1));
    return mt_map_put(&self->file->process_names, (uint64_t)pid, id);
}

/* mt_proto_ftrace_add_process_tree() counts the damage in the same message. */
struct mt_error *mt_perfetto_list_processes(struct mt_perfetto_tracks *tracks, struct mt_str tree)
{
    struct mt_cursor message = {.rest = tree};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
        if (field.number == TREE_PROCESS)
            MT_TRY(list_process(tracks, (struct mt_cursor){.rest = field.bytes}));
    return NULL;
}

struct mt_error *mt_perfetto_describe_thread(struct mt_perfetto_tracks *tracks,
                                             struct mt_cursor *message,
                                             struct mt_perfetto_track *track)
{
    struct mt_chrome_file *file = tracks->file;
    mt_name_id name = 0;
    for (struct mt_protobuf_field field; mt_protobuf_next(message, &field);) {
        if (field.number == THREAD_PID)
            track->pid = (int32_t)field.value;
        else if (field.number == THREAD_TID)
            track->tid = (int32_t)field.value;
        else if (field.number == THREAD_NAME)
            MT_TRY(mt_trace_intern(file->source->trace, field.bytes, &name));
    }
    track->has_pid = track->is_thread = true;
    uint32_t thread;
    MT_TRY(mt_chrome_add_thread(file, track->pid, track->tid, &thread));
    if (name)
        file->threads.items[thread].name = name;
    return NULL;
}

static struct mt_error *describe_counter(struct mt_perfetto_tracks *self, struct mt_cursor *message,
                                         struct mt_perfetto_track *track)
{
    uint64_t type = 0;
    track->is_counter = true;
    for (struct mt_protobuf_field field; mt_protobuf_next(message, &field);) {
        if (field.number == COUNTER_TYPE)
            type = field.value;
        else if (field.number == COUNTER_MULTIPLIER)
            track->multiplier = (int64_t)field.value;
        else if (field.number == COUNTER_IS_INCREMENTAL)
            track->is_incremental = field.value;
    }
    track->is_thread_time = type == TYPE_THREAD_TIME;
    if (type != TYPE_INSTRUCTIONS || track->name)
        return NULL;
    return mt_trace_intern(self->file->source->trace, MT_STR("thread_instruction_count"),
                           &track->name);
}

struct mt_error *mt_perfetto_describe_track(struct mt_perfetto_tracks *tracks,
                                            struct mt_cursor *message)
{
    struct mt_protobuf_field field;
    struct mt_cursor first_pass = *message;
    uint64_t uuid = 0;
    while (mt_protobuf_next(&first_pass, &field))
        uuid = field.number == TRACK_UUID ? field.value : uuid;
    message->failed |= first_pass.failed;
    struct mt_perfetto_track *track;
    MT_TRY(mt_perfetto_track(tracks, uuid, &track));
    while (mt_protobuf_next(message, &field)) {
        struct mt_cursor inner = {.rest = field.bytes};
        track->is_described = true;
        if (field.number == TRACK_PARENT)
            track->parent = field.value;
        else if (field.number == TRACK_PROCESS)
            MT_TRY(mt_perfetto_describe_process(tracks, &inner, track));
        else if (field.number == TRACK_THREAD)
            MT_TRY(mt_perfetto_describe_thread(tracks, &inner, track));
        else if (field.number == TRACK_COUNTER)
            MT_TRY(describe_counter(tracks, &inner, track));
        else if (field.number == TRACK_NAME || field.number == TRACK_STATIC_NAME ||
                 field.number == TRACK_ATRACE_NAME)
            MT_TRY(mt_trace_intern(tracks->file->source->trace, field.bytes, &track->name));
        message->failed |= inner.failed;
    }
    return NULL;
}

int32_t mt_perfetto_process_of(const struct mt_perfetto_tracks *tracks,
                               const struct mt_perfetto_track *track)
{
    for (int step = 0; !track->has_pid && track->parent && step < MOST_ANCESTORS; step++) {
        uint32_t place = mt_map_get(&tracks->index_of, track->parent);
        if (!place)
            break;
        track = &tracks->list.items[place - 1];
    }
    return track->pid;
}

void mt_perfetto_tracks_settle(struct mt_perfetto_tracks *tracks)
{
    struct mt_chrome_file *file = tracks->file;
    int64_t undescribed = 0;
    for (size_t i = 0; i < tracks->list.count; i++) {
        const struct mt_perfetto_track *track = &tracks->list.items[i];
        if (!track->thread)
            continue;
        struct mt_chrome_thread *thread = &file->threads.items[track->thread];
        undescribed += !track->is_described;
        if (thread->kind == MT_TRACK_THREAD) {
            thread->name = thread->name ? thread->name : track->name;
        } else if (track->is_thread) {
            thread->same_as = mt_chrome_find_thread(file, track->pid, track->tid);
            thread->pid = track->pid;
        } else {
            thread->kind =
                track->is_counter && !track->has_slices ? MT_TRACK_COUNTER : MT_TRACK_ASYNC;
            thread->name = track->name;
            thread->pid = mt_perfetto_process_of(tracks, track);
            thread->tid = (int64_t)track->thread;
        }
    }
    if (undescribed)
        mt_source_warn(
            file->source,
            "%s track%s no descriptor, so their threads and processes are unknown; their "
            "slices are read as asynchronous spans",
            mt_label_count(undescribed).text, undescribed == 1 ? " has" : "s have");
}

void mt_perfetto_tracks_deinit(struct mt_perfetto_tracks *tracks)
{
    MT_VEC_FREE(&tracks->list);
    mt_map_deinit(&tracks->index_of);
    mt_map_deinit(&tracks->listed);
}
