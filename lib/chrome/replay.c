#include "chrome/replay.h"

#include "base/number.h"
#include "event/words.h"

struct reading {
    const struct mt_trace *trace;
    struct mt_str args;
    bool wrong; /* a value is out of range, or a track is of the wrong kind */
};

static struct mt_str text_of(const struct reading *self, const char *key)
{
    struct mt_arg arg;
    bool found = mt_chrome_search_args(self->trace, self->args, key, &arg);
    return found && arg.type == MT_ARG_TEXT ? arg.text : MT_STR("");
}

/* Returns 0 for an argument that is absent or wrong. */
static int64_t number_of(struct reading *self, const char *key, int64_t min, int64_t max)
{
    struct mt_arg arg;
    if (!mt_chrome_search_args(self->trace, self->args, key, &arg))
        return 0;
    bool fits = (arg.type == MT_ARG_INT || arg.type == MT_ARG_BOOL) && arg.integer >= min &&
                arg.integer <= max;
    self->wrong |= !fits;
    return fits ? arg.integer : 0;
}

void mt_chrome_replay_track(const struct mt_trace *trace, struct mt_str args,
                            struct mt_chrome_thread *thread)
{
    struct reading self = {trace, args, false};
    struct mt_str kind = text_of(&self, "kind");
    thread->has_id = kind.size;
    thread->id = number_of(&self, "id", INT64_MIN, INT64_MAX);
    if (mt_str_is(kind, mt_track_kind_name(MT_TRACK_INTERRUPT)))
        thread->kind = MT_TRACK_INTERRUPT;
    if (mt_str_is(kind, mt_track_kind_name(MT_TRACK_OBJECT)))
        thread->kind = MT_TRACK_OBJECT;
    for (enum mt_object_kind one = MT_MUTEX; one <= MT_SIGNAL; one++)
        if (mt_str_is(text_of(&self, "object_kind"), mt_object_kind_name(one)))
            thread->object_kind = one;
    for (enum mt_thread_role one = MT_IDLE_THREAD; one <= MT_STANDBY_THREAD; one++)
        if (mt_str_is(text_of(&self, "role"), mt_thread_role_name(one)))
            thread->role = one;
    thread->on_cpu = (uint32_t)number_of(&self, "on_cpu", 0, UINT32_MAX);
    thread->capacity = (uint32_t)number_of(&self, "capacity", 0, UINT32_MAX);
    thread->stack_size = (uint32_t)number_of(&self, "stack_size", 0, UINT32_MAX);
    thread->stack_used = (uint32_t)number_of(&self, "stack_used", 0, UINT32_MAX);
}

static struct mt_error *find_track(struct reading *self, struct mt_chrome_file *file,
                                   uint32_t thread, bool is_object, mt_track_id *track)
{
    enum mt_track_kind kind = thread ? file->threads.items[thread].kind : MT_TRACK_CPU;
    self->wrong |= kind == MT_TRACK_CPU || is_object != (kind == MT_TRACK_OBJECT);
    return self->wrong ? NULL : mt_chrome_track(file, thread, track);
}

static struct mt_error *track_of(struct reading *self, struct mt_chrome_file *file, const char *key,
                                 bool is_object, mt_track_id *track)
{
    uint64_t number = (uint64_t)number_of(self, key, 0, UINT32_MAX);
    return number ? find_track(self, file, mt_map_get(&file->numbered, number), is_object, track)
                  : NULL;
}

static struct mt_error *read_state(struct reading *self, struct mt_chrome_file *file,
                                   struct mt_event *event)
{
    struct mt_str name = text_of(self, "state");
    while (event->state < MT_THREAD_STATES && !mt_str_is(name, mt_thread_state_name(event->state)))
        event->state++;
    self->wrong |= event->state == MT_THREAD_STATES;
    MT_TRY(track_of(self, file, "by", false, &event->from_track));
    return track_of(self, file, "object", true, &event->object);
}

static struct mt_error *read_members(struct reading *self, struct mt_chrome_file *file,
                                     uint32_t thread, struct mt_event *event)
{
    bool on_object = event->kind >= MT_EVENT_TAKE && event->kind <= MT_EVENT_FULL;
    if (event->kind == MT_EVENT_GAP)
        return NULL;
    if (event->kind == MT_EVENT_DEPENDENCY) {
        MT_TRY(track_of(self, file, "by", false, &event->from_track));
        return mt_trace_intern(file->source->trace, text_of(self, "how"), &event->name);
    }
    MT_TRY(find_track(self, file, thread, on_object, &event->track));
    if (on_object) {
        event->level = (int32_t)number_of(self, "level", -1, INT32_MAX);
        MT_TRY(track_of(self, file, "by", false, &event->from_track));
        return track_of(self, file, "holder", false, &event->holder);
    }
    switch (event->kind) {
    case MT_EVENT_STATE:
        return read_state(self, file, event);
    case MT_EVENT_PRIORITY:
        event->priority = (int32_t)number_of(self, "priority", INT32_MIN, INT32_MAX);
        event->own_priority = (int32_t)number_of(self, "own_priority", INT32_MIN, INT32_MAX);
        return NULL;
    case MT_EVENT_WAIT_REASON:
        event->io_wait = number_of(self, "io_wait", 0, 1);
        return mt_trace_intern(file->source->trace, text_of(self, "function"), &event->name);
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        event->address = (uint32_t)number_of(self, "address", 0, UINT32_MAX);
        event->size = (uint32_t)number_of(self, "size", 0, UINT32_MAX);
        return mt_trace_intern(file->source->trace, text_of(self, "function"), &event->name);
    default:
        self->wrong = true;
        return NULL;
    }
}

struct mt_error *mt_chrome_replay_event(struct mt_chrome_file *file,
                                        const struct mt_chrome_row *row, struct mt_event *event,
                                        bool *usable)
{
    struct reading self = {file->source->trace, row->args, false};
    *event = (struct mt_event){.ts_ns = row->ts_ns};
    struct mt_str kind = text_of(&self, "kind");
    for (enum mt_event_kind one = MT_EVENT_GAP; one <= MT_EVENT_DEPENDENCY; one++)
        if (mt_str_is(kind, mt_event_kind_name(one)))
            event->kind = one;
    struct mt_str quality = text_of(&self, "quality");
    for (enum mt_quality one = MT_ESTIMATED; one <= MT_MISSING; one++)
        if (mt_str_is(quality, mt_quality_name(one)))
            event->quality = one;
    for (const struct mt_flag_name *flag = mt_event_flag_names; flag->name; flag++)
        event->flags |= number_of(&self, flag->name, 0, 1) ? flag->flag : 0;
    self.wrong = (event->kind == MT_EVENT_DEPENDENCY) != (row->head.kind == MT_CHROME_DEPENDENCY);
    uint64_t number = (uint64_t)number_of(&self, "track", 0, UINT32_MAX);
    MT_TRY(read_members(&self, file,
                        number ? mt_map_get(&file->numbered, number) : row->head.thread, event));
    *usable = !self.wrong;
    mt_source_count(file->source, MT_UNKNOWN_EVENTS, self.wrong,
                    "the mtrace.event at %s is left out, because it has a value or refers to a "
                    "track that this mtrace does not know; export the trace again",
                    mt_label_duration(row->ts_ns).text);
    return NULL;
}
