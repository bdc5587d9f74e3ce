#include "proto/perfetto_replay.h"

#include "base/number.h"
#include "event/sampling.h"
#include "event/stored.h"
#include "io/sorter.h"
#include "proto/perfetto_packets.h"

/* Sets of kinds of tracks. */
enum {
    RUNNERS = 1 << MT_TRACK_THREAD | 1 << MT_TRACK_INTERRUPT,
    CALLERS = RUNNERS | 1 << MT_TRACK_ASYNC,
    OBJECTS = 1 << MT_TRACK_OBJECT,
    CPUS = 1 << MT_TRACK_CPU,
    COUNTERS = 1 << MT_TRACK_COUNTER,
    NO_TRACK = OBJECTS << 1,
};

/* The flags that can be on an event which has passed the pairing, and that still apply. */
enum {
    KEPT_FLAGS = MT_EVENT_SYNTHETIC | MT_EVENT_NO_HANDOVER | MT_EVENT_RESTART | MT_EVENT_UNMATCHED |
                 MT_EVENT_TRUNCATED | MT_EVENT_SAME_RUN | MT_EVENT_AFTER_LOSS | MT_EVENT_WOKEN |
                 MT_EVENT_CARRIED_IN | MT_EVENT_SINCE_GAP | MT_EVENT_BY_INTERRUPT,
};

/* The integers of an item, by field. */
struct item {
    int64_t of[MT_STORED_FIELDS];
};

struct replay {
    struct mt_reader reader;
    struct mt_source *source;
    struct mt_perfetto_packets packets;
    struct mt_sorter events;
    uint64_t last_ns;
    int64_t event_count;
    MT_VEC(mt_name_id) names; /* by their numbers in the file */
    MT_VEC(struct item) tracks;
    struct mt_map track_of; /* by number: at first the index in `tracks` + 1, and then the id */
    struct item facts;
    int64_t unmatched_ends;
    bool is_whole;
    bool wrong; /* the current item has a value that is out of range */
    struct mt_event event;
    MT_VEC(struct mt_arg) args;
    MT_VEC(mt_name_id) frames;
};

static struct item read_item(struct replay *self, struct mt_str bytes)
{
    struct item item = {0};
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
        if (field.number < MT_STORED_FIELDS)
            item.of[field.number] = (int64_t)field.value;
    self->wrong |= message.failed;
    return item;
}

static struct mt_str bytes_of(struct mt_str bytes, unsigned number)
{
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
        if (field.number == number)
            return field.bytes;
    return MT_STR("");
}

static int64_t up_to(struct replay *self, int64_t value, int64_t most)
{
    bool fits = value >= 0 && value <= most;
    self->wrong |= !fits;
    return fits ? value : 0;
}

static mt_name_id name_of(struct replay *self, int64_t number)
{
    return self->names.items[up_to(self, number, (int64_t)self->names.count - 1)];
}

static mt_track_id find_track(const struct replay *self, int64_t number, unsigned kinds)
{
    mt_track_id id = number ? mt_map_get(&self->track_of, (uint64_t)number) : 0;
    return id && kinds & 1U << mt_trace_track(self->source->trace, id)->kind ? id : 0;
}

static mt_track_id track_of(struct replay *self, int64_t number, unsigned kinds)
{
    mt_track_id id = find_track(self, number, kinds);
    self->wrong |= number ? !id : !(kinds & NO_TRACK);
    return id;
}

static struct mt_error *take_name(struct replay *self, struct mt_str bytes)
{
    struct mt_trace *trace = self->source->trace;
    struct item item = read_item(self, bytes);
    mt_name_id name;
    MT_TRY(mt_trace_intern(trace, bytes_of(bytes, MT_SN_TEXT), &name));
    if (item.of[MT_SN_MAKERS])
        MT_TRY(mt_trace_note_maker(
            trace, name,
            up_to(self, item.of[MT_SN_MAKERS], MT_MADE_BY_PROGRAM | MT_MADE_BY_KERNEL)));
    struct mt_str file = bytes_of(bytes, MT_SN_FILE);
    if (name && file.size)
        MT_TRY(mt_trace_set_source_line(trace, name, file, (uint32_t)item.of[MT_SN_LINE]));
    return MT_VEC_PUSH(&self->names, name);
}

static struct mt_error *take_track(struct replay *self, struct item item)
{
    uint64_t number = (uint64_t)up_to(self, item.of[MT_ST_NUMBER], UINT32_MAX);
    up_to(self, item.of[MT_ST_KIND], MT_TRACK_OBJECT);
    up_to(self, item.of[MT_ST_ROLE], MT_STANDBY_THREAD);
    up_to(self, item.of[MT_ST_OBJECT_KIND], MT_SIGNAL);
    up_to(self, item.of[MT_ST_STACK_SIZE], UINT32_MAX);
    up_to(self, item.of[MT_ST_STACK_USED], UINT32_MAX);
    up_to(self, item.of[MT_ST_CAPACITY], UINT32_MAX);
    item.of[MT_ST_NAME] = name_of(self, item.of[MT_ST_NAME]);
    item.of[MT_ST_PROCESS_NAME] = name_of(self, item.of[MT_ST_PROCESS_NAME]);
    if (self->wrong)
        return NULL;
    uint32_t place = mt_map_get(&self->track_of, number);
    if (place) {
        self->tracks.items[place - 1] = item;
        return NULL;
    }
    MT_TRY(MT_VEC_PUSH(&self->tracks, item));
    return mt_map_put(&self->track_of, number, (uint32_t)self->tracks.count);
}

static struct mt_error *take_annotation(struct replay *self, struct item item)
{
    struct mt_annotation annotation = {
        .kind = up_to(self, item.of[MT_SO_KIND], MT_ANNOTATION_KINDS - 1),
        .quality = up_to(self, item.of[MT_SO_QUALITY], MT_MISSING),
        .text = name_of(self, item.of[MT_SO_TEXT]),
        .from = {.given = true, .ns = item.of[MT_SO_FROM_NS]},
        .to = {.given = true, .ns = item.of[MT_SO_TO_NS]}};
    self->wrong |= annotation.kind == MT_PICTURE || annotation.to.ns < annotation.from.ns;
    return self->wrong ? NULL : MT_VEC_PUSH(&self->source->trace->annotations, annotation);
}

/* The pairing counts the ends without a beginning again, so those are settled last. */
static void take_health(struct replay *self, struct item item)
{
    enum mt_health_item which = up_to(self, item.of[MT_SH_ITEM], MT_HEALTH_ITEMS - 1);
    int64_t count = up_to(self, item.of[MT_SH_COUNT], INT64_MAX / 2);
    if (which == MT_UNMATCHED_ENDS)
        self->unmatched_ends = count;
    else if (!self->wrong)
        mt_source_count(self->source, which, count,
                        "in the trace that this was exported from, %s: %s",
                        mt_health_row(which)->label, mt_label_count(count).text);
}

static struct mt_error *store_event(struct replay *self, struct mt_str bytes)
{
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field;
         mt_protobuf_next(&message, &field) && field.number <= MT_SE_STEP_NS;)
        self->last_ns += field.number == MT_SE_STEP_NS ? field.value : 0;
    self->event_count++;
    mt_buf_add(&self->events.bytes, bytes);
    return mt_sorter_add(&self->events, (int64_t)self->last_ns);
}

static struct mt_error *take_item(struct replay *self, const struct mt_protobuf_field *field)
{
    if (field->number == MT_ITEM_EVENT)
        return store_event(self, field->bytes);
    struct item item = read_item(self, field->bytes);
    switch (field->number) {
    case MT_ITEM_VERSION:
        if (field->value == MT_STORED_VERSION)
            return NULL;
        return mt_error_new("%s: a newer mtrace wrote this file; read it with that version",
                            self->source->name);
    case MT_ITEM_NAME:
        return take_name(self, field->bytes);
    case MT_ITEM_TRACK:
        return take_track(self, item);
    case MT_ITEM_FACTS:
        self->facts = item;
        return NULL;
    case MT_ITEM_HEALTH:
        take_health(self, item);
        return NULL;
    case MT_ITEM_ANNOTATION:
        return take_annotation(self, item);
    case MT_ITEM_SAMPLED:
        return mt_sampling_add(
            self->source->trace,
            mt_trace_name(self->source->trace, name_of(self, item.of[MT_SS_NAME])),
            up_to(self, item.of[MT_SS_SAMPLES], INT64_MAX),
            up_to(self, item.of[MT_SS_WEIGHT], INT64_MAX));
    default:
        self->is_whole |= field->number == MT_ITEM_END;
        return NULL;
    }
}

/* Times and names depend on all earlier items, so nothing is read after a damaged one. */
static struct mt_error *read_pieces(struct replay *self)
{
    struct mt_str packet;
    do {
        MT_TRY(mt_perfetto_next_packet(&self->packets, &packet));
        if (!packet.data)
            break;
        struct mt_protobuf_field field;
        struct mt_cursor message = {.rest = packet};
        if (!mt_protobuf_next(&message, &field) || field.number != MT_STORED_PIECE) {
            self->wrong = message.failed;
            continue;
        }
        struct mt_cursor piece = {.rest = field.bytes};
        while (!self->wrong && mt_protobuf_next(&piece, &field))
            MT_TRY(take_item(self, &field));
        self->wrong |= piece.failed;
    } while (!self->wrong && !self->is_whole);
    if (self->is_whole)
        MT_TRY(mt_perfetto_next_packet(&self->packets, &packet));
    if (self->is_whole && packet.data)
        return mt_error_new("%s: at byte %s, another trace follows the one that mtrace exported; "
                            "give them as separate files",
                            self->source->name, mt_label_count((int64_t)self->packets.offset).text);
    mt_source_count(self->source, MT_DAMAGED_INPUTS, !self->is_whole && !self->packets.is_cut,
                    "the export is cut off or damaged at byte %s; the events before that were read",
                    mt_label_count((int64_t)self->packets.offset).text);
    return NULL;
}

static int compare_tracks(const void *left, const void *right)
{
    return MT_COMPARE(((const struct item *)left)->of[MT_ST_NUMBER],
                      ((const struct item *)right)->of[MT_ST_NUMBER]);
}

/* The tracks get their original order. */
static struct mt_error *add_tracks(struct replay *self)
{
    struct mt_trace *trace = self->source->trace;
    MT_VEC_SORT(&self->tracks, compare_tracks);
    for (size_t i = 0; i < self->tracks.count; i++) {
        const int64_t *of = self->tracks.items[i].of;
        mt_track_id id;
        MT_TRY(mt_trace_add_track(self->source, of[MT_ST_KIND], of[MT_ST_ID],
                                  mt_trace_name(trace, (mt_name_id)of[MT_ST_NAME]), &id));
        MT_TRY(mt_map_put(&self->track_of, (uint64_t)of[MT_ST_NUMBER], id));
    }
    for (size_t i = 0; i < self->tracks.count; i++) {
        const int64_t *of = self->tracks.items[i].of;
        struct mt_track *track =
            mt_trace_track(trace, mt_map_get(&self->track_of, (uint64_t)of[MT_ST_NUMBER]));
        track->process_name = (mt_name_id)of[MT_ST_PROCESS_NAME];
        track->pid = of[MT_ST_PID];
        track->role = of[MT_ST_ROLE];
        track->stack_size = of[MT_ST_STACK_SIZE];
        track->stack_used = of[MT_ST_STACK_USED];
        track->object_kind = of[MT_ST_OBJECT_KIND];
        track->capacity = of[MT_ST_CAPACITY];
        track->serves_interrupts = of[MT_ST_SERVES_INTERRUPTS];
        track->frequency_of = (uint32_t)of[MT_ST_FREQUENCY_OF];
        track->derived = of[MT_ST_DERIVED];
        if (track->kind == MT_TRACK_ASYNC)
            track->home = find_track(self, of[MT_ST_HOME], RUNNERS);
        if (track->kind == MT_TRACK_INTERRUPT)
            track->on_cpu = find_track(self, of[MT_ST_ON_CPU], CPUS);
    }
    return NULL;
}

static void apply_facts(struct replay *self)
{
    struct mt_source *source = self->source;
    struct mt_trace *trace = source->trace;
    const int64_t *of = self->facts.of;
    source->repaired = true;
    trace->events +=
        self->is_whole ? up_to(self, of[MT_SF_EVENTS], INT64_MAX / 1024) : self->event_count;
    if (of[MT_SF_HAS_TIME] && of[MT_SF_BEGIN_NS] >= 0 && of[MT_SF_BEGIN_NS] <= of[MT_SF_END_NS]) {
        mt_trace_cover_record(source, of[MT_SF_BEGIN_NS]);
        mt_trace_cover_record(source, of[MT_SF_END_NS]);
    }
    mt_trace_set_cpu_time(source, of[MT_SF_HAS_CPU_TIME]);
    source->has_waits = of[MT_SF_HAS_WAITS];
    source->negated_priorities = of[MT_SF_NEGATED_PRIORITIES];
    source->corrected_times = of[MT_SF_CORRECTED_TIMES];
    source->post_mortem = of[MT_SF_POST_MORTEM];
    source->cut_stacks = of[MT_SF_CUT_STACKS];
    source->hides_interrupts = of[MT_SF_HIDES_INTERRUPTS];
    source->last_running = find_track(self, of[MT_SF_LAST_RUNNING], RUNNERS);
    source->health.elf = up_to(self, of[MT_SF_ELF_CHECK], MT_ELF_MISMATCH);
    source->health.elf_by_addresses = of[MT_SF_ELF_BY_ADDRESSES];
    if (of[MT_SF_SAMPLED_EVENT])
        trace->sampling.event = name_of(self, of[MT_SF_SAMPLED_EVENT]);
    trace->sampling.by_interval |= of[MT_SF_BY_INTERVAL] != 0;
    trace->sampling.uncounted |= of[MT_SF_UNCOUNTED] != 0;
}

static struct mt_error *read_arg(struct replay *self, struct mt_str bytes)
{
    struct item item = read_item(self, bytes);
    struct mt_arg arg = {name_of(self, item.of[MT_SA_KEY]),
                         up_to(self, item.of[MT_SA_TYPE], MT_ARG_BOOL),
                         .integer = item.of[MT_SA_VALUE]};
    if (arg.type == MT_ARG_TEXT)
        arg.text = bytes_of(bytes, MT_SA_VALUE);
    self->wrong |= arg.type == MT_ARG_REAL && !__builtin_isfinite(arg.real);
    return MT_VEC_PUSH(&self->args, arg);
}

static struct mt_error *read_frames(struct replay *self, struct mt_str bytes)
{
    struct mt_cursor list = {.rest = bytes};
    while (list.rest.size && self->frames.count < MT_STACK_LIMIT)
        MT_TRY(MT_VEC_PUSH(&self->frames, name_of(self, (int64_t)mt_protobuf_varint(&list))));
    self->wrong |= list.failed || list.rest.size;
    return NULL;
}

/* Fills in the event's union, and returns the kinds of tracks that the event may be on. */
static unsigned read_union(struct replay *self, int64_t first, int64_t second)
{
    struct mt_event *event = &self->event;
    switch (event->kind) {
    case MT_EVENT_INSTANT:
        return ~0U;
    case MT_EVENT_COUNTER:
        self->wrong |= !self->args.count || self->args.items[0].type == MT_ARG_TEXT;
        return COUNTERS;
    case MT_EVENT_SAMPLE:
        event->weight = up_to(self, first, INT64_MAX);
        event->frames = self->frames.items;
        event->frame_count = (uint32_t)self->frames.count;
        return CALLERS;
    case MT_EVENT_SWITCH:
        event->thread = track_of(self, first, RUNNERS | NO_TRACK);
        return CPUS;
    case MT_EVENT_GAP:
        event->dur_ns = up_to(self, first, INT64_MAX);
        return CALLERS | CPUS | NO_TRACK;
    case MT_EVENT_STATE:
        event->state = up_to(self, first, MT_THREAD_STATES - 1);
        event->object = track_of(self, second, OBJECTS | NO_TRACK);
        return RUNNERS;
    case MT_EVENT_FLOW:
        event->from_ns = up_to(self, first, INT64_MAX);
        self->wrong |= !event->from_track;
        return CALLERS;
    case MT_EVENT_PRIORITY:
        event->priority = (int32_t)first;
        event->own_priority = (int32_t)second;
        return RUNNERS;
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        event->holder = track_of(self, first, RUNNERS | NO_TRACK);
        event->level = MT_MAX((int32_t)second, -1);
        return OBJECTS;
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        event->address = (uint32_t)first;
        event->size = (uint32_t)second;
        return RUNNERS;
    case MT_EVENT_WAIT_REASON:
        event->io_wait = first;
        return RUNNERS;
    default:
        return CALLERS;
    }
}

static struct mt_error *read_event(struct replay *self, int64_t ts_ns, struct mt_str bytes)
{
    int64_t of[MT_SE_ARG] = {0};
    self->args.count = self->frames.count = 0;
    self->wrong = false;
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);) {
        if (field.number < MT_SE_ARG)
            of[field.number] = (int64_t)field.value;
        else if (field.number == MT_SE_ARG)
            MT_TRY(read_arg(self, field.bytes));
        else if (field.number == MT_SE_FRAMES)
            MT_TRY(read_frames(self, field.bytes));
    }
    self->event =
        (struct mt_event){.kind = up_to(self, of[MT_SE_KIND], MT_EVENT_DEPENDENCY),
                          .quality = up_to(self, of[MT_SE_QUALITY], MT_MISSING),
                          .flags = (unsigned)of[MT_SE_FLAGS] & KEPT_FLAGS,
                          .name = name_of(self, of[MT_SE_NAME]),
                          .category = name_of(self, of[MT_SE_CATEGORY]),
                          .ts_ns = ts_ns,
                          .from_track = track_of(self, of[MT_SE_FROM_TRACK], CALLERS | NO_TRACK),
                          .args = self->args.items,
                          .arg_count = (uint32_t)self->args.count};
    unsigned kinds = read_union(self, of[MT_SE_FIRST], of[MT_SE_SECOND]);
    self->event.track = track_of(self, of[MT_SE_TRACK], kinds);
    self->wrong |= message.failed;
    if (self->event.kind == MT_EVENT_GAP && !self->event.track && self->facts.of[MT_SF_SOURCES] > 1)
        mt_source_warn(self->source, "this was exported from several inputs, and the time that one "
                                     "of them lacks now counts as missing in all");
    return NULL;
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct replay *self = (struct replay *)reader;
    for (*event = NULL;;) {
        int64_t ts_ns;
        struct mt_str bytes;
        MT_TRY(mt_sorter_take(&self->events, &ts_ns, &bytes));
        if (!bytes.data)
            break;
        MT_TRY(read_event(self, ts_ns, bytes));
        if (!self->wrong) {
            *event = &self->event;
            return NULL;
        }
        mt_source_count(self->source, MT_BAD_BLOCKS, 1,
                        "the event at %s s is damaged, and is left out; export the trace again",
                        mt_label_seconds(ts_ns).text);
    }
    int64_t *unmatched = &self->source->health.counts[MT_UNMATCHED_ENDS];
    *unmatched = MT_MAX(*unmatched, self->unmatched_ends);
    return NULL;
}

static void close_replay(struct mt_reader *reader)
{
    struct replay *self = (struct replay *)reader;
    mt_perfetto_packets_deinit(&self->packets);
    mt_sorter_deinit(&self->events);
    MT_VEC_FREE(&self->names);
    MT_VEC_FREE(&self->tracks);
    mt_map_deinit(&self->track_of);
    MT_VEC_FREE(&self->args);
    MT_VEC_FREE(&self->frames);
    free(self);
}

struct mt_error *mt_perfetto_is_export(struct mt_input *input, bool *matches)
{
    enum { FIRST_PACKET_BYTES = 64 };
    struct mt_cursor trace = {0};
    MT_TRY(mt_input_peek(input, FIRST_PACKET_BYTES, &trace.rest));
    trace.rest = mt_str_head(trace.rest, FIRST_PACKET_BYTES);
    struct mt_protobuf_field packet;
    *matches = mt_protobuf_next(&trace, &packet) && bytes_of(packet.bytes, MT_STORED_PIECE).size;
    return NULL;
}

struct mt_error *mt_perfetto_open_export(struct mt_input *input, struct mt_source *source,
                                         struct mt_reader **out)
{
    struct replay *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct replay){.reader = {.next = next, .close = close_replay},
                            .source = source,
                            .packets = {.input = input, .source = source},
                            .events = {.context = source->context}};
    *out = &self->reader;
    MT_TRY(MT_VEC_COVER(&self->names, 0));
    MT_TRY(read_pieces(self));
    MT_TRY(add_tracks(self));
    apply_facts(self);
    return NULL;
}
