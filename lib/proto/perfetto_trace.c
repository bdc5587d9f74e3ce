#include "proto/perfetto_trace.h"

#include "base/number.h"
#include "event/stored.h"
#include "proto/perfetto_events.h"
#include "proto/perfetto_packets.h"

enum {
    PACKET_FTRACE = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_CLOCKS = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_FTRACE_STATS = 34,
    PACKET_TRACE_STATS = 35,
    PACKET_CLEARED = 41,
    PACKET_AFTER_LOSS = 42,
    PACKET_PROCESS = 43,
    PACKET_THREAD = 44,
    PACKET_SYSTEM = 45,
    PACKET_DEFLATED = 50,
    PACKET_CLOCK = 58,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
    PACKET_MACHINE = 98,
    PACKET_ZSTD = 133,
    PACKET_FIELDS = 160, /* later ones are counted together, under the number 0 */
};
enum { FLAG_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { THREAD_REFERENCE_US = 6 };
enum { STATS_BUFFER = 1, BUFFER_OVERWRITTEN = 3, BUFFER_DISCARDED = 18, BUFFER_WRITER_LOSSES = 19 };
enum { BUNDLE_EVENT = 2, BUNDLE_COMPACT = 4, FIRST_TIME = 1 };

#define NO_EVENTS ""

/* The kinds of packets that are left out. Those that only describe the recording get no warning. */
static const char *const kinds[PACKET_FIELDS] = {
    [0] = "other kinds",
    [4] = "inode_file_map",
    [5] = "chrome_events",
    [7] = "sys_stats",
    [9] = "process_stats",
    [33] = NO_EVENTS, /* the configuration */
    [36] = NO_EVENTS, /* a synchronization marker */
    [37] = "profile_packet",
    [38] = "battery",
    [39] = "android_log",
    [40] = "power_rails",
    [46] = "trigger",
    [47] = NO_EVENTS, /* the installed packages */
    [48] = NO_EVENTS, /* a benchmark of Chrome */
    [49] = "perfetto_metatrace",
    [51] = NO_EVENTS, /* Chrome's version */
    [52] = "gpu_counter_event",
    [53] = "gpu_render_stage_event",
    [54] = "streaming_profile_packet",
    [56] = "heap_graph",
    [57] = "graphics_frame_event",
    [66] = "perf_sample",
    [67] = NO_EVENTS, /* the CPUs */
    [68] = "smaps_packet",
    [69] = NO_EVENTS, /* the start and end of the recording */
    [71] = "gpu_mem_total_event",
    [72] = NO_EVENTS, /* a schema */
    [73] = "memory_tracker_snapshot",
    [76] = "frame_timeline_event",
    [78] = NO_EVENTS, /* the state of Perfetto's viewer */
    [84] = "statsd_atom",
    [89] = NO_EVENTS, /* the trace's uuid */
    [90] = NO_EVENTS, /* a range of interest */
    [95] = "etw_events",
    [117] = "generic_kernel_task_state_event",
    [124] = NO_EVENTS, /* the provenance */
    [135] = "stack_sample",
};

struct reading {
    struct mt_source *source;
    struct mt_perfetto_packets packets;
    struct mt_proto_ftrace *ftrace;
    struct mt_perfetto_events events;
    bool wants_events;
    MT_VEC(struct mt_perfetto_sequence) sequences;
    struct mt_map sequence_of; /* by id; the index + 1 */
    uint32_t generations;
    int64_t left_out[PACKET_FIELDS];
    int64_t of_other_machines;
    uint64_t bundle_ns; /* the time of the latest bundle that has one */
    bool unlinked_bundles;
    int64_t losses;
    int64_t without_start;                   /* events whose sequence's first packets are absent */
    int64_t after_loss;                      /* events that need lost packets */
    int64_t stats[BUFFER_WRITER_LOSSES + 1]; /* the latest, added up over the buffers */
};

struct packet {
    uint32_t sequence;
    uint32_t clock;
    uint64_t time;
    unsigned flags;
    bool has_time;
    bool is_after_loss;
    bool is_remote;
    uint32_t kind;
    struct mt_cursor data;
    struct mt_cursor interned;
    struct mt_cursor defaults;
};

static inline bool parse(struct mt_str bytes, struct packet *packet)
{
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);) {
        switch (field.number) {
        case PACKET_TIME:
            packet->time = field.value;
            packet->has_time = true;
            break;
        case PACKET_SEQUENCE:
            packet->sequence = (uint32_t)field.value;
            break;
        case PACKET_FLAGS:
            packet->flags |= (unsigned)field.value;
            break;
        case PACKET_CLOCK:
            packet->clock = (uint32_t)field.value;
            break;
        case PACKET_CLEARED:
            packet->flags |= field.value ? FLAG_CLEARED : 0;
            break;
        case PACKET_AFTER_LOSS:
            packet->is_after_loss = field.value;
            break;
        case PACKET_MACHINE:
            packet->is_remote = field.value;
            break;
        case PACKET_INTERNED:
            packet->interned.rest = field.bytes;
            break;
        case PACKET_DEFAULTS:
            packet->defaults.rest = field.bytes;
            break;
        default:
            if (field.type == MT_WIRE_BYTES) {
                packet->kind = field.number;
                packet->data.rest = field.bytes;
            }
        }
    }
    return !message.failed;
}

static inline struct mt_error *find_sequence(struct reading *self, uint32_t id,
                                             struct mt_perfetto_sequence **sequence)
{
    uint32_t place = mt_map_get(&self->sequence_of, id);
    if (!place) {
        MT_TRY(MT_VEC_PUSH(&self->sequences, (struct mt_perfetto_sequence){
                                                 .id = id, .generation = ++self->generations}));
        place = (uint32_t)self->sequences.count;
        MT_TRY(mt_map_put(&self->sequence_of, id, place));
    }
    *sequence = &self->sequences.items[place - 1];
    return NULL;
}

static struct mt_error *lose(struct reading *self, struct mt_perfetto_sequence *sequence)
{
    sequence->is_valid = false;
    sequence->has_lost = true;
    return mt_perfetto_events_lose(&self->events, sequence);
}

/* The first packet of every sequence is marked as following a loss. */
static inline struct mt_error *
update_state(struct reading *self, struct mt_perfetto_sequence *sequence, struct packet *packet)
{
    if (packet->is_after_loss && sequence->has_packets) {
        self->losses++;
        MT_TRY(lose(self, sequence));
    }
    sequence->has_packets = true;
    if (packet->flags & FLAG_CLEARED) {
        mt_perfetto_sequence_clear(sequence, ++self->generations);
        sequence->is_valid = true;
    }
    if (packet->defaults.rest.data)
        MT_TRY(mt_perfetto_sequence_set_defaults(sequence, &packet->defaults));
    if (!packet->interned.rest.size)
        return NULL;
    MT_TRY(mt_proto_ftrace_add_interned(self->ftrace, packet->interned.rest));
    return mt_perfetto_sequence_intern(sequence, self->source->trace, &packet->interned);
}

/* Returns the time of a bundle's first event, or 0. */
static uint64_t time_of_bundle(struct mt_cursor bundle)
{
    for (struct mt_protobuf_field field; mt_protobuf_next(&bundle, &field);) {
        struct mt_cursor inner = {.rest = field.bytes};
        if (field.number != BUNDLE_EVENT && field.number != BUNDLE_COMPACT)
            continue;
        while (mt_protobuf_next(&inner, &field))
            if (field.number == FIRST_TIME)
                return field.bytes.size
                           ? mt_protobuf_varint(&(struct mt_cursor){.rest = field.bytes})
                           : field.value;
    }
    return 0;
}

static struct mt_error *take_bundle(struct reading *self, struct mt_cursor bundle)
{
    uint64_t boot_ns = time_of_bundle(bundle);
    boot_ns = boot_ns ? boot_ns : self->bundle_ns;
    self->bundle_ns = boot_ns;
    int64_t ts_ns;
    MT_TRY(mt_perfetto_clocks_convert(&self->events.clocks, 0, MT_PERFETTO_BOOT, boot_ns, &ts_ns));
    self->unlinked_bundles |= ts_ns < 0 && boot_ns;
    return mt_proto_ftrace_add_bundle(self->ftrace, bundle.rest,
                                      ts_ns < 0 ? 0 : (int64_t)((uint64_t)ts_ns - boot_ns));
}

static void take_stats(struct reading *self, struct mt_cursor *message)
{
    memset(self->stats, 0, sizeof self->stats);
    for (struct mt_protobuf_field field; mt_protobuf_next(message, &field);) {
        struct mt_cursor buffer = {.rest = field.number == STATS_BUFFER ? field.bytes : MT_STR("")};
        while (mt_protobuf_next(&buffer, &field))
            if (field.number < MT_COUNT(self->stats))
                self->stats[field.number] += (int64_t)MT_MIN(field.value, UINT32_MAX);
    }
}

/* This deprecated packet names the thread of all events on its sequence. */
static struct mt_error *take_thread(struct reading *self, struct mt_perfetto_sequence *sequence,
                                    struct mt_cursor *message)
{
    struct mt_cursor copy = *message;
    for (struct mt_protobuf_field field; mt_protobuf_next(&copy, &field);)
        if (field.number == THREAD_REFERENCE_US)
            sequence->reference_us = (int64_t)field.value;
    struct mt_perfetto_track track = {0};
    MT_TRY(mt_perfetto_describe_thread(&self->events.tracks, message, &track));
    MT_TRY(mt_perfetto_track_use(&self->events.tracks, &track));
    sequence->thread = track.thread;
    return NULL;
}

static inline struct mt_error *take_data(struct reading *self,
                                         struct mt_perfetto_sequence *sequence,
                                         struct packet *packet, int64_t ts_ns)
{
    struct mt_cursor *data = &packet->data;
    switch (packet->kind) {
    case 0:
        return NULL;
    case PACKET_EVENT:
        if (packet->flags & FLAG_NEEDS_STATE && !sequence->is_valid)
            ++*(sequence->has_lost ? &self->after_loss : &self->without_start);
        else if (self->wants_events)
            return mt_perfetto_events_add(&self->events, sequence, ts_ns, data);
        else
            self->left_out[PACKET_EVENT]++;
        return NULL;
    case PACKET_FTRACE:
        return take_bundle(self, *data);
    case PACKET_FTRACE_STATS:
        return mt_proto_ftrace_add_stats(self->ftrace, data->rest);
    case PACKET_SYSTEM:
        return mt_proto_ftrace_add_system_info(self->ftrace, data->rest);
    case PACKET_PROCESS_TREE:
        MT_TRY(mt_perfetto_list_processes(&self->events.tracks, data->rest));
        return mt_proto_ftrace_add_process_tree(self->ftrace, data->rest);
    case PACKET_CLOCKS:
        return mt_perfetto_clocks_add(&self->events.clocks, sequence->id, data->rest,
                                      &data->failed);
    case PACKET_TRACE_STATS:
        take_stats(self, data);
        return NULL;
    case PACKET_TRACK:
        return mt_perfetto_describe_track(&self->events.tracks, data);
    case PACKET_PROCESS:
        return mt_perfetto_describe_process(&self->events.tracks, data,
                                            &(struct mt_perfetto_track){0});
    case PACKET_THREAD:
        return take_thread(self, sequence, data);
    case PACKET_DEFLATED:
    case PACKET_ZSTD:
        return mt_perfetto_unpack(&self->packets, data->rest, packet->kind == PACKET_ZSTD);
    default:
        if (packet->kind != MT_STORED_PIECE)
            self->left_out[packet->kind < PACKET_FIELDS && kinds[packet->kind] ? packet->kind
                                                                               : 0]++;
        return NULL;
    }
}

static inline struct mt_error *take_packet(struct reading *self, struct mt_str bytes)
{
    struct packet packet = {0};
    if (!parse(bytes, &packet)) {
        mt_perfetto_count_damage(&self->packets);
        return NULL;
    }
    self->of_other_machines += packet.is_remote;
    if (packet.is_remote)
        return NULL;
    struct mt_perfetto_sequence *sequence;
    MT_TRY(find_sequence(self, packet.sequence, &sequence));
    MT_TRY(update_state(self, sequence, &packet));
    int64_t ts_ns = -1;
    uint32_t clock = packet.clock ? packet.clock : sequence->clock;
    /* Any packet advances an incremental clock, except the snapshot that sets it. */
    if (packet.has_time && (packet.kind == PACKET_EVENT ||
                            (mt_perfetto_is_sequence_clock(clock) && packet.kind != PACKET_CLOCKS)))
        MT_TRY(mt_perfetto_clocks_convert(&self->events.clocks, sequence->id, clock, packet.time,
                                          &ts_ns));
    MT_TRY(take_data(self, sequence, &packet, ts_ns));
    if (!packet.data.failed && !packet.interned.failed && !packet.defaults.failed)
        return NULL;
    mt_perfetto_count_damage(&self->packets);
    return packet.kind == PACKET_EVENT ? mt_perfetto_events_lose(&self->events, sequence) : NULL;
}

static struct mt_error *report_left_out(struct reading *self)
{
    struct mt_buf list = {0};
    int64_t total = 0;
    for (size_t i = 1; i <= PACKET_FIELDS; i++) {
        size_t kind = i % PACKET_FIELDS;
        const char *name = kind == PACKET_EVENT ? "track_event" : kinds[kind];
        if (!self->left_out[kind] || !name || !*name)
            continue;
        mt_buf_printf(&list, "%s%s (%s)", total ? ", " : "", name,
                      mt_label_count(self->left_out[kind]).text);
        total += self->left_out[kind];
    }
    mt_source_count(self->source, MT_UNKNOWN_EVENTS, total, "left out packets that %s: %s",
                    self->wants_events ? "mtrace does not read" : "are not kernel records",
                    mt_buf_c_str(&list));
    mt_source_count(self->source, MT_UNKNOWN_EVENTS, self->of_other_machines,
                    "left out %s packet%s from other machines, such as a virtual one",
                    mt_label_count(self->of_other_machines).text,
                    mt_plural(self->of_other_machines));
    struct mt_error *error = mt_buf_error(&list);
    mt_buf_deinit(&list);
    return error;
}

/* The service's own count of losses overlaps with the marks on the packets. */
static void report_losses(const struct reading *self)
{
    struct mt_source *source = self->source;
    int64_t losses = MT_MAX(self->losses, self->stats[BUFFER_WRITER_LOSSES]);
    mt_source_count(source, MT_LOST_EVENTS, losses + self->after_loss,
                    "packets were lost %s time%s, and %s later event%s could not be read without "
                    "them; the slices that were open end at the loss. Record with a larger buffer",
                    mt_label_count(losses).text, mt_plural(losses),
                    mt_label_count(self->after_loss).text, mt_plural(self->after_loss));
    int64_t chunks = self->stats[BUFFER_OVERWRITTEN];
    mt_source_count(source, MT_OVERWRITTEN_EVENTS, chunks > 0,
                    "Perfetto's buffer overwrote %s chunk%s of older packets; record with a larger "
                    "buffer to keep them",
                    mt_label_count(chunks).text, mt_plural(chunks));
    mt_source_count(source, chunks ? MT_OVERWRITTEN_EVENTS : MT_LOST_EVENTS, self->without_start,
                    "left out %s track event%s for lack of the first packets of their writers; "
                    "record with a larger buffer, or with incremental_state_config",
                    mt_label_count(self->without_start).text, mt_plural(self->without_start));
    chunks = self->stats[BUFFER_DISCARDED];
    mt_source_count(source, MT_DROPPED_EVENTS, chunks > 0,
                    "Perfetto's buffer was full, and discarded %s chunk%s of later packets; record "
                    "with a larger buffer to keep them",
                    mt_label_count(chunks).text, mt_plural(chunks));
    mt_source_count(source, MT_CLOCK_FAULTS, self->unlinked_bundles,
                    "no clock snapshot links the kernel's events to the trace's clock, so they may "
                    "be shifted against the track events");
}

/* The kernel's records name few processes, and cut the names of threads short. */
static struct mt_error *tell_threads(const struct reading *self)
{
    const struct mt_chrome_file *file = self->events.tracks.file;
    for (size_t i = 1; i < file->threads.count; i++) {
        const struct mt_chrome_thread *thread = &file->threads.items[i];
        if (thread->kind == MT_TRACK_THREAD && thread->tid > 0)
            MT_TRY(mt_proto_ftrace_add_thread(self->ftrace, thread->tid,
                                              thread->pid > 0 ? thread->pid : MT_UNKNOWN_ID,
                                              mt_trace_name(self->source->trace, thread->name)));
    }
    return NULL;
}

static struct mt_error *read_packets(struct reading *self)
{
    for (;;) {
        struct mt_str bytes;
        MT_TRY(mt_perfetto_next_packet(&self->packets, &bytes));
        if (!bytes.data)
            break;
        MT_TRY(take_packet(self, bytes));
    }
    mt_perfetto_events_finish(&self->events);
    mt_perfetto_clocks_describe(&self->events.clocks, &self->source->clock);
    report_losses(self);
    MT_TRY(report_left_out(self));
    return tell_threads(self);
}

struct mt_error *mt_perfetto_read_trace(struct mt_input *input, struct mt_source *source,
                                        struct mt_proto_ftrace *ftrace, struct mt_chrome_file *rows)
{
    struct mt_chrome_file only_threads = {.source = source};
    struct reading self = {
        .source = source,
        .packets = {.input = input, .source = source},
        .ftrace = ftrace,
        .events = {.tracks.file = rows ? rows : &only_threads, .args.trace = source->trace},
        .wants_events = rows};
    struct mt_error *error = read_packets(&self);
    mt_perfetto_packets_deinit(&self.packets);
    mt_perfetto_events_deinit(&self.events);
    for (size_t i = 0; i < self.sequences.count; i++)
        mt_perfetto_sequence_deinit(&self.sequences.items[i]);
    MT_VEC_FREE(&self.sequences);
    mt_map_deinit(&self.sequence_of);
    mt_chrome_file_deinit(&only_threads);
    return error;
}
