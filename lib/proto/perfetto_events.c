#include "proto/perfetto_events.h"

#include <math.h>

#include "base/number.h"
#include "io/protobuf_reader.h"

enum {
    EVENT_DELTA_US = 1,
    EVENT_THREAD_DELTA_US = 2,
    EVENT_CATEGORY_ID = 3,
    EVENT_ARG = 4,
    EVENT_LEGACY = 6,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_EXTRA_VALUE = 12,
    EVENT_TIME_US = 16,
    EVENT_THREAD_TIME_US = 17,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_VALUE = 30,
    EVENT_EXTRA_TRACK = 31,
    EVENT_OLD_FLOW = 36,
    EVENT_OLD_ENDING_FLOW = 42,
    EVENT_REAL_VALUE = 44,
    EVENT_EXTRA_REAL_TRACK = 45,
    EVENT_EXTRA_REAL = 46,
    EVENT_FLOW = 47,
    EVENT_ENDING_FLOW = 48,
};
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum {
    LEGACY_NAME_ID = 1,
    LEGACY_PHASE = 2,
    LEGACY_DURATION_US = 3,
    LEGACY_ID = 6,
    LEGACY_ID_SCOPE = 7,
    LEGACY_BIND_ID = 8,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_ENCLOSED = 12,
    LEGACY_FLOW_DIRECTION = 13,
    LEGACY_SCOPE = 14,
    LEGACY_PID = 18,
    LEGACY_TID = 19,
    LEGACY_FIELDS
};
enum { FLOW_IN = 1, FLOW_OUT = 2 };
enum { SCOPE_GLOBAL = 1, SCOPE_PROCESS = 2 };

/* The event that is being read. */
struct event {
    struct mt_perfetto_sequence *sequence;
    struct mt_chrome_head head;
    int64_t ts_ns;
    uint64_t type;
    uint64_t track;
    struct mt_arg value;
    struct mt_str legacy;
    int64_t time_us;
    bool has_time_us;
    bool has_track;
    bool has_typed_args;
    bool lacks_name;
};

static inline struct mt_error *add_row(struct mt_perfetto_events *self, struct mt_chrome_head head,
                                       int64_t ts_ns, struct mt_str args)
{
    struct mt_sorter *sorter = &self->tracks.file->sorter;
    mt_buf_add(&sorter->bytes, (struct mt_str){(const char *)&head, sizeof head});
    mt_buf_add(&sorter->bytes, args);
    return mt_sorter_add(sorter, ts_ns);
}

static inline struct mt_error *add_main_row(struct mt_perfetto_events *self, struct event *event,
                                            enum mt_chrome_kind kind, int64_t value)
{
    event->head.kind = kind;
    event->head.value = value;
    self->count++;
    return add_row(self, event->head, event->ts_ns, mt_buf_str(&self->args.packed));
}

static struct mt_error *add_flow(struct mt_perfetto_events *self, const struct event *event,
                                 enum mt_chrome_kind kind, uint64_t id)
{
    struct mt_chrome_head head = event->head;
    head.kind = kind;
    head.value = (int64_t)id;
    return add_row(self, head, event->ts_ns, MT_STR(""));
}

static struct mt_error *add_flows(struct mt_perfetto_events *self, const struct event *event)
{
    for (int list = MT_PERFETTO_FLOWS; list <= MT_PERFETTO_ENDING_FLOWS; list++)
        for (size_t i = 0; i < self->lists[list].list.count; i++)
            MT_TRY(add_flow(self, event,
                            list == MT_PERFETTO_FLOWS ? MT_CHROME_FLOW_LINK : MT_CHROME_FLOW_LAST,
                            self->lists[list].list.items[i]));
    return NULL;
}

/* Several categories become one, with commas, as in Chrome JSON. */
static struct mt_error *join_categories(struct mt_perfetto_events *self, struct event *event)
{
    const struct mt_perfetto_ids *names = &self->lists[MT_PERFETTO_CATEGORY_NAMES];
    if (names->list.count == 1)
        event->head.category = (mt_name_id)names->list.items[0];
    if (names->list.count <= 1)
        return NULL;
    enum { MOST_CATEGORIES = 32 };
    self->text.size = 0;
    for (size_t i = 0; i < MT_MIN(names->list.count, MOST_CATEGORIES); i++) {
        mt_buf_repeat(&self->text, ',', i > 0);
        mt_buf_add(&self->text, mt_trace_name(self->args.trace, (mt_name_id)names->list.items[i]));
    }
    MT_TRY(mt_buf_error(&self->text));
    return mt_trace_intern(self->args.trace, mt_buf_str(&self->text), &event->head.category);
}

static inline struct mt_error *add_category(struct mt_perfetto_events *self, struct event *event,
                                            const struct mt_protobuf_field *field)
{
    struct mt_perfetto_ids *names = &self->lists[MT_PERFETTO_CATEGORY_NAMES];
    if (field->number == EVENT_CATEGORY) {
        mt_name_id name;
        MT_TRY(mt_trace_intern(self->args.trace, field->bytes, &name));
        return MT_VEC_PUSH(&names->list, name);
    }
    size_t first = names->list.count;
    MT_TRY(mt_perfetto_ids_add(names, field, false));
    for (size_t i = first; i < names->list.count; i++)
        names->list.items[i] = mt_perfetto_name(event->sequence, MT_PERFETTO_CATEGORIES,
                                                names->list.items[i], &event->lacks_name);
    return NULL;
}

static inline struct mt_error *read_field(struct mt_perfetto_events *self, struct event *event,
                                          const struct mt_protobuf_field *field)
{
    switch (field->number) {
    case EVENT_TYPE:
        event->type = field->value;
        return NULL;
    case EVENT_TRACK:
        event->track = field->value;
        event->has_track = true;
        return NULL;
    case EVENT_NAME_ID:
        event->head.name = mt_perfetto_name(event->sequence, MT_PERFETTO_EVENT_NAMES, field->value,
                                            &event->lacks_name);
        return NULL;
    case EVENT_NAME:
        return mt_trace_intern(self->args.trace, field->bytes, &event->head.name);
    case EVENT_CATEGORY:
    case EVENT_CATEGORY_ID:
        return add_category(self, event, field);
    case EVENT_ARG:
        return mt_perfetto_args_add(&self->args, event->sequence, field->bytes);
    case EVENT_VALUE:
    case EVENT_REAL_VALUE:
        event->value.type = field->number == EVENT_VALUE ? MT_ARG_INT : MT_ARG_REAL;
        event->value.integer = (int64_t)field->value;
        return NULL;
    case EVENT_LEGACY:
        event->legacy = field->bytes;
        return NULL;
    case EVENT_DELTA_US:
    case EVENT_TIME_US:
        event->time_us = (int64_t)field->value;
        event->has_time_us = true;
        if (field->number == EVENT_DELTA_US)
            event->time_us = event->sequence->reference_us =
                mt_add_clamped(event->sequence->reference_us, event->time_us);
        return NULL;
    case EVENT_FLOW:
    case EVENT_OLD_FLOW:
        return mt_perfetto_ids_add(&self->lists[MT_PERFETTO_FLOWS], field,
                                   field->number == EVENT_FLOW);
    case EVENT_ENDING_FLOW:
    case EVENT_OLD_ENDING_FLOW:
        return mt_perfetto_ids_add(&self->lists[MT_PERFETTO_ENDING_FLOWS], field,
                                   field->number == EVENT_ENDING_FLOW);
    case EVENT_EXTRA_TRACK:
        return mt_perfetto_ids_add(&self->lists[MT_PERFETTO_EXTRA_TRACKS], field, false);
    case EVENT_EXTRA_REAL_TRACK:
        return mt_perfetto_ids_add(&self->lists[MT_PERFETTO_EXTRA_REAL_TRACKS], field, false);
    case EVENT_EXTRA_VALUE:
        return mt_perfetto_ids_add(&self->lists[MT_PERFETTO_EXTRA_VALUES], field, false);
    case EVENT_EXTRA_REAL:
        return mt_perfetto_ids_add(&self->lists[MT_PERFETTO_EXTRA_REALS], field, true);
    default:
        event->has_typed_args |=
            field->number != EVENT_THREAD_DELTA_US && field->number != EVENT_THREAD_TIME_US;
        return NULL;
    }
}

/* An incremental counter starts from 0 whenever its sequence's state is cleared. */
static struct mt_error *add_counter(struct mt_perfetto_events *self, const struct event *event,
                                    struct mt_perfetto_track *track, struct mt_arg value)
{
    if (track->generation != event->sequence->generation || !track->is_incremental)
        track->total = 0;
    track->generation = event->sequence->generation;
    int64_t multiplier = track->multiplier ? track->multiplier : 1;
    bool fits = true;
    if (value.type == MT_ARG_REAL) {
        struct mt_arg total = {.integer = track->total}; /* which holds the bits of a real */
        value.real = value.real * (double)multiplier + total.real;
        fits = isfinite(value.real);
    } else {
        fits = !__builtin_mul_overflow(value.integer, multiplier, &value.integer) &&
               !__builtin_add_overflow(value.integer, track->total, &value.integer);
    }
    mt_source_count(self->tracks.file->source, MT_UNKNOWN_EVENTS, !fits,
                    "values of counters that are not numbers or are too large are left out");
    if (!fits)
        return NULL;
    track->total = value.integer;
    if (!self->value_key)
        MT_TRY(mt_trace_intern(self->args.trace, MT_STR("value"), &self->value_key));
    value.key = self->value_key;
    self->text.size = 0;
    mt_chrome_pack_arg(&self->text, &value);
    MT_TRY(mt_buf_error(&self->text));
    MT_TRY(mt_perfetto_track_use(&self->tracks, track));
    struct mt_chrome_head head = {.kind = MT_CHROME_TRACK_VALUE, .thread = track->thread};
    return add_row(self, head, event->ts_ns, mt_buf_str(&self->text));
}

/* A thread's CPU time at its slices is not read, as in Chrome JSON. */
static struct mt_error *add_extra_values(struct mt_perfetto_events *self, const struct event *event,
                                         bool are_real)
{
    const struct mt_perfetto_ids *values = &self->lists[MT_PERFETTO_EXTRA_VALUES + are_real];
    const struct mt_perfetto_ids *uuids = &self->lists[MT_PERFETTO_EXTRA_TRACKS + are_real];
    if (!uuids->list.count)
        uuids = &event->sequence->extra_tracks[are_real];
    self->args.left_out += values->list.count > uuids->list.count;
    for (size_t i = 0; i < MT_MIN(values->list.count, uuids->list.count); i++) {
        struct mt_perfetto_track *track;
        MT_TRY(mt_perfetto_track(&self->tracks, uuids->list.items[i], &track));
        struct mt_arg value = {.type = are_real ? MT_ARG_REAL : MT_ARG_INT,
                               .integer = (int64_t)values->list.items[i]};
        if (!track->is_thread_time)
            MT_TRY(add_counter(self, event, track, value));
    }
    return NULL;
}

static inline struct mt_error *add_pair(struct mt_perfetto_events *self, struct event *event,
                                        bool begins)
{
    uint32_t thread = event->head.thread;
    self->tracks.file->threads.items[thread].has_pairs = true;
    if (begins) {
        MT_TRY(mt_map_count_up(&event->sequence->open_spans, thread));
        MT_TRY(add_main_row(self, event, MT_CHROME_BEGIN, MT_UNKNOWN_NS));
        return add_flows(self, event);
    }
    if (mt_map_get(&event->sequence->open_spans, thread))
        mt_map_count_down(&event->sequence->open_spans, thread);
    MT_TRY(add_flows(self, event));
    if (event->type) /* as in Perfetto, it ends the innermost slice whatever its name */
        event->head.name = 0;
    return add_main_row(self, event, MT_CHROME_END, MT_UNKNOWN_NS);
}

static struct mt_error *add_instant(struct mt_perfetto_events *self, struct event *event,
                                    bool is_global)
{
    MT_TRY(add_main_row(self, event, is_global ? MT_CHROME_GLOBAL_INSTANT : MT_CHROME_INSTANT, 0));
    return add_flows(self, event);
}

static struct mt_error *add_complete(struct mt_perfetto_events *self, struct event *event,
                                     int64_t duration_us)
{
    int64_t end_ns;
    if (duration_us < 0 || __builtin_mul_overflow(duration_us, 1000, &end_ns))
        end_ns = MT_CHROME_NEVER;
    struct mt_chrome_file *file = self->tracks.file;
    file->threads.items[event->head.thread].has_completes = file->has_completes = true;
    MT_TRY(add_main_row(self, event, MT_CHROME_COMPLETE, mt_add_clamped(event->ts_ns, end_ns)));
    return add_flows(self, event);
}

static struct mt_error *add_phase(struct mt_perfetto_events *self, struct event *event,
                                  const uint64_t *of, uint64_t id)
{
    uint64_t phase = of[LEGACY_PHASE];
    int64_t async_id = (int64_t)(id << 1 | (of[LEGACY_GLOBAL_ID] ? MT_CHROME_GLOBAL_ID : 0));
    switch (phase) {
    case 'B':
    case 'E':
        return add_pair(self, event, phase == 'B');
    case 'X':
        return add_complete(self, event, (int64_t)of[LEGACY_DURATION_US]);
    case 'i':
    case 'I':
    case 'R':
        if (of[LEGACY_SCOPE] == SCOPE_PROCESS)
            return add_main_row(self, event, MT_CHROME_ASYNC_INSTANT, 0);
        return add_instant(self, event, of[LEGACY_SCOPE] == SCOPE_GLOBAL);
    case 'C':
        return add_main_row(self, event, MT_CHROME_COUNTER, 0);
    case 'b':
    case 'S':
    case 'e':
    case 'F':
        self->tracks.file->has_async_names = self->tracks.file->shares_async_ids = true;
        return add_main_row(
            self, event, phase == 'b' || phase == 'S' ? MT_CHROME_ASYNC_BEGIN : MT_CHROME_ASYNC_END,
            async_id);
    case 'n':
    case 'T':
    case 'p':
        return add_main_row(self, event, MT_CHROME_ASYNC_INSTANT, async_id);
    case 's':
    case 't':
        return add_main_row(self, event, phase == 's' ? MT_CHROME_FLOW_START : MT_CHROME_FLOW_STEP,
                            (int64_t)(mt_hash_mix(id) + event->head.name));
    case 'f':
        return add_main_row(self, event,
                            of[LEGACY_ENCLOSED] ? MT_CHROME_FLOW_END : MT_CHROME_FLOW_END_AT_NEXT,
                            (int64_t)(mt_hash_mix(id) + event->head.name));
    default:
        self->unknown++;
        return NULL;
    }
}

/* A LegacyEvent has the members of an event in Chrome JSON. It may accompany a type. */
static struct mt_error *add_legacy(struct mt_perfetto_events *self, struct event *event,
                                   int64_t pid, struct mt_cursor *message)
{
    uint64_t of[LEGACY_FIELDS] = {0};
    struct mt_cursor legacy = {.rest = event->legacy};
    for (struct mt_protobuf_field field; mt_protobuf_next(&legacy, &field);)
        if (field.number < LEGACY_FIELDS)
            of[field.number] =
                field.number == LEGACY_ID_SCOPE ? mt_hash_text(field.bytes) : field.value;
    message->failed |= legacy.failed;
    if (legacy.failed)
        return NULL;
    if (event->type) {
        static const char phases[] = {[TYPE_BEGIN] = 'B', [TYPE_END] = 'E', [TYPE_INSTANT] = 'i'};
        of[LEGACY_PHASE] = (uint64_t)phases[event->type];
    }
    if (of[LEGACY_NAME_ID])
        event->head.name = mt_perfetto_name(event->sequence, MT_PERFETTO_EVENT_NAMES,
                                            of[LEGACY_NAME_ID], &event->lacks_name);
    struct mt_chrome_file *file = self->tracks.file;
    if (of[LEGACY_PID])
        pid = (int32_t)of[LEGACY_PID];
    if (of[LEGACY_PID] || of[LEGACY_TID])
        MT_TRY(mt_chrome_add_thread(file, pid, of[LEGACY_TID] ? (int32_t)of[LEGACY_TID] : pid,
                                    &event->head.thread));
    uint64_t id = mt_hash_mix(of[LEGACY_ID] | of[LEGACY_LOCAL_ID] | of[LEGACY_GLOBAL_ID]);
    id = mt_hash_mix(mt_hash_mix(id + event->head.category) ^ of[LEGACY_ID_SCOPE]);
    MT_TRY(add_phase(self, event, of, id + (of[LEGACY_LOCAL_ID] ? (uint64_t)pid + 1 : 0)));
    uint64_t direction = of[LEGACY_FLOW_DIRECTION];
    if (!direction || of[LEGACY_PHASE] == 'E')
        return NULL;
    return add_flow(self, event,
                    direction == FLOW_OUT  ? MT_CHROME_FLOW_START
                    : direction == FLOW_IN ? MT_CHROME_FLOW_END
                                           : MT_CHROME_FLOW_STEP,
                    mt_hash_mix(of[LEGACY_BIND_ID]));
}

/* An export without stored events has tracks that only draw what its other events say. All slices
 * of these categories are on such tracks. */
static bool is_drawing(const struct mt_perfetto_events *self, const struct event *event)
{
    static const char *const kinds[] = {"cpu", "state", "hold", "finding", "missing"};
    struct mt_str category = mt_trace_name(self->args.trace, event->head.category);
    if (!mt_str_eat(&category, "mtrace."))
        return false;
    for (size_t i = 0; i < MT_COUNT(kinds); i++)
        if (mt_str_is(category, kinds[i]))
            return true;
    return false;
}

static struct mt_error *add_event(struct mt_perfetto_events *self, struct event *event,
                                  struct mt_cursor *message)
{
    struct mt_perfetto_sequence *sequence = event->sequence;
    /* Chrome sets track 0 on events that have only a phase, and still means the writer's thread. */
    if (event->has_track && !event->track && !event->type)
        event->has_track = false;
    uint64_t uuid = event->has_track ? event->track : sequence->track;
    struct mt_perfetto_track *track;
    MT_TRY(mt_perfetto_track(&self->tracks, uuid, &track));
    if (event->type == TYPE_COUNTER) {
        self->count++;
        return add_counter(self, event, track, event->value);
    }
    track->is_drawing |= !track->is_thread && event->head.category && is_drawing(self, event);
    self->drawings += track->is_drawing;
    if (track->is_drawing)
        return NULL;
    track->has_slices = true;
    bool is_global = !uuid && (event->has_track || !sequence->thread);
    if (uuid || is_global)
        MT_TRY(mt_perfetto_track_use(&self->tracks, track));
    event->head.thread = uuid || is_global ? track->thread : sequence->thread;
    if (event->type <= TYPE_INSTANT && event->legacy.size)
        return add_legacy(self, event,
                          uuid ? mt_perfetto_process_of(&self->tracks, track)
                               : self->tracks.file->threads.items[event->head.thread].pid,
                          message);
    if (event->type == TYPE_BEGIN || event->type == TYPE_END)
        return add_pair(self, event, event->type == TYPE_BEGIN);
    self->unknown += event->type != TYPE_INSTANT;
    return event->type == TYPE_INSTANT ? add_instant(self, event, is_global) : NULL;
}

struct mt_error *mt_perfetto_events_add(struct mt_perfetto_events *events,
                                        struct mt_perfetto_sequence *sequence, int64_t ts_ns,
                                        struct mt_cursor *message)
{
    struct event event = {.sequence = sequence, .ts_ns = ts_ns, .value.type = MT_ARG_INT};
    for (size_t i = 0; i < MT_PERFETTO_LISTS; i++)
        events->lists[i].list.count = 0;
    events->args.packed.size = events->args.count = 0;
    for (struct mt_protobuf_field field; mt_protobuf_next(message, &field);)
        MT_TRY(read_field(events, &event, &field));
    if (message->failed)
        return NULL;
    int64_t own_ns;
    if (event.has_time_us && !__builtin_mul_overflow(event.time_us, 1000, &own_ns))
        MT_TRY(mt_perfetto_clocks_convert(&events->clocks, 0, MT_PERFETTO_MONOTONIC,
                                          (uint64_t)own_ns, &event.ts_ns));
    if (event.ts_ns < 0 || event.ts_ns == MT_CHROME_NEVER) {
        events->untimed++;
        return NULL;
    }
    sequence->last_ns = MT_MAX(sequence->last_ns, event.ts_ns);
    MT_TRY(join_categories(events, &event));
    if (!event.head.name && event.type != TYPE_END && event.type != TYPE_COUNTER && event.type)
        MT_TRY(mt_trace_intern(events->args.trace, MT_STR("[unnamed]"), &event.head.name));
    MT_TRY(add_event(events, &event, message));
    events->unnamed += event.lacks_name;
    events->with_typed_args += event.has_typed_args;
    if (events->lists[MT_PERFETTO_EXTRA_VALUES].list.count)
        MT_TRY(add_extra_values(events, &event, false));
    return events->lists[MT_PERFETTO_EXTRA_REALS].list.count
               ? add_extra_values(events, &event, true)
               : NULL;
}

struct mt_error *mt_perfetto_events_lose(struct mt_perfetto_events *events,
                                         struct mt_perfetto_sequence *sequence)
{
    const struct mt_map *open = &sequence->open_spans;
    for (size_t i = 0; open->slots && i <= open->mask; i++) {
        struct mt_chrome_head head = {MT_CHROME_END, (uint32_t)open->slots[i].key, 0,
                                      MT_CHROME_CUT_BY_LOSS, MT_UNKNOWN_NS};
        for (uint32_t depth = open->slots[i].value; depth; depth--)
            MT_TRY(add_row(events, head, sequence->last_ns, MT_STR("")));
    }
    mt_map_deinit(&sequence->open_spans);
    return NULL;
}

void mt_perfetto_events_finish(struct mt_perfetto_events *events)
{
    struct mt_source *source = events->tracks.file->source;
    source->trace->events += events->count;
    mt_perfetto_tracks_settle(&events->tracks);
    mt_source_count(source, MT_UNKNOWN_EVENTS, events->unknown,
                    "left out %s track event%s of a type or phase that mtrace does not read",
                    mt_label_count(events->unknown).text, mt_plural(events->unknown));
    mt_source_count(source, MT_CLOCK_FAULTS, events->untimed > 0,
                    "left out %s track event%s without a time that a clock snapshot links to the "
                    "trace's clock; check what wrote the file",
                    mt_label_count(events->untimed).text, mt_plural(events->untimed));
    mt_source_count(source, MT_UNRESOLVED_ADDRESSES, events->unnamed,
                    "the file does not define the interned name or category of %s track event%s",
                    mt_label_count(events->unnamed).text, mt_plural(events->unnamed));
    mt_source_count(source, MT_UNKNOWN_EVENTS, events->drawings,
                    "this is an export that does not hold mtrace's own events, so its losses, "
                    "waits and qualities are unknown; export the original trace again");
    int64_t args = events->with_typed_args + events->args.left_out;
    if (args)
        mt_source_warn(source,
                       "left out %s argument%s of track events that need a program's own schema, "
                       "or are damaged or too many",
                       mt_label_count(args).text, mt_plural(args));
}

void mt_perfetto_events_deinit(struct mt_perfetto_events *events)
{
    mt_perfetto_tracks_deinit(&events->tracks);
    mt_perfetto_clocks_deinit(&events->clocks);
    mt_buf_deinit(&events->args.packed);
    mt_buf_deinit(&events->args.path);
    for (size_t i = 0; i < MT_PERFETTO_LISTS; i++)
        MT_VEC_FREE(&events->lists[i].list);
    mt_buf_deinit(&events->text);
}
