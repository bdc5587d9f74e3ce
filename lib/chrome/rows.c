#include "chrome/rows.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/long_name.h"
#include "base/number.h"

/* Returns the thread's index, or 0, and sets *key to its key in the map. If hashes collide, the
 * next free key is used. */
static uint32_t search(const struct mt_chrome_file *file, int64_t pid, int64_t tid, uint64_t *key)
{
    for (*key = mt_hash_mix((uint64_t)pid) + (uint64_t)tid;; ++*key) {
        uint32_t at = mt_map_get(&file->thread_of, *key);
        if (!at || (file->threads.items[at].pid == pid && file->threads.items[at].tid == tid))
            return at;
    }
}

uint32_t mt_chrome_find_thread(const struct mt_chrome_file *file, int64_t pid, int64_t tid)
{
    uint64_t key;
    return search(file, pid, tid, &key);
}

struct mt_error *mt_chrome_add_thread(struct mt_chrome_file *file, int64_t pid, int64_t tid,
                                      uint32_t *thread)
{
    uint64_t key;
    *thread = search(file, pid, tid, &key);
    if (*thread)
        return NULL;
    MT_TRY(MT_VEC_COVER(&file->threads, 0));
    *thread = (uint32_t)file->threads.count;
    MT_TRY(MT_VEC_PUSH(&file->threads,
                       (struct mt_chrome_thread){.pid = pid, .tid = tid, .latest_ns = INT64_MIN}));
    return mt_map_put(&file->thread_of, key, *thread);
}

static struct mt_error *add_track(struct mt_chrome_file *file, struct mt_chrome_thread *self,
                                  mt_track_id *track)
{
    /* uftrace names a thread in a record that has the thread's id as its pid. */
    const struct mt_chrome_thread *record =
        &file->threads.items[mt_chrome_find_thread(file, self->tid, self->tid)];
    mt_name_id name = !self->name && record->named_without_tid ? record->name : self->name;
    struct mt_label unnamed;
    bool is_other = self->kind == MT_TRACK_ASYNC || self->kind == MT_TRACK_COUNTER;
    snprintf(unnamed.text, sizeof unnamed.text, "%s-%" PRId64, is_other ? "track" : "thread",
             self->tid);
    struct mt_str text = name ? mt_trace_name(file->source->trace, name) : mt_str_of(unnamed.text);
    /* The file gives the name once, but a list of events repeats it in every line. */
    if (text.size > MT_LONG_NAME_BYTES)
        mt_source_warn(file->source, "names of threads that have more than 4 KiB are shortened");
    char room[MT_SHORT_NAME_SIZE];
    text = mt_shorten_long_name(text, room);
    int64_t id = self->has_id ? self->id : self->tid;
    struct mt_str number = text;
    if (self->kind == MT_TRACK_CPU && mt_str_eat(&number, "CPU "))
        mt_take_int(&number, &id);
    MT_TRY(mt_trace_add_track(file->source, self->kind, id, text, track));
    self->track = *track;
    struct mt_track *added = mt_trace_track(file->source->trace, *track);
    if (self->kind != MT_TRACK_CPU && self->kind != MT_TRACK_OBJECT)
        added->pid = self->pid;
    /* The CPUs have their tracks before any event is read. */
    const struct mt_chrome_thread *cpu =
        &file->threads.items[mt_map_get(&file->numbered, self->on_cpu)];
    if (self->kind == MT_TRACK_INTERRUPT && cpu->kind == MT_TRACK_CPU)
        added->on_cpu = cpu->track;
    if (added->on_cpu)
        added->pid = 0;
    added->role = self->role;
    added->object_kind = self->object_kind;
    added->capacity = self->capacity;
    added->stack_size = self->stack_size;
    added->stack_used = self->stack_used;
    return NULL;
}

struct mt_error *mt_chrome_track(struct mt_chrome_file *file, uint32_t thread, mt_track_id *track)
{
    assert(thread < file->threads.count);
    struct mt_chrome_thread *self = &file->threads.items[thread];
    struct mt_chrome_thread *owner = self->same_as ? &file->threads.items[self->same_as] : self;
    if (!owner->track && owner->kind == MT_TRACK_THREAD && file->find_thread)
        MT_TRY(file->find_thread(file->find_thread_state, owner, &owner->track));
    if (!owner->track)
        MT_TRY(add_track(file, owner, track));
    *track = self->track = owner->track;
    return NULL;
}

bool mt_chrome_search_args(const struct mt_trace *trace, struct mt_str args, const char *key,
                           struct mt_arg *arg)
{
    while (mt_chrome_take_arg(&args, arg))
        if (mt_str_is(mt_trace_name(trace, arg->key), key))
            return true;
    return false;
}

void mt_chrome_file_deinit(struct mt_chrome_file *file)
{
    mt_sorter_deinit(&file->sorter);
    MT_VEC_FREE(&file->threads);
    mt_map_deinit(&file->thread_of);
    mt_map_deinit(&file->numbered);
    mt_map_deinit(&file->process_names);
}
