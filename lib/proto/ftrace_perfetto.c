/* Reads Perfetto's messages about the kernel: bundles of events, statistics, the process tree and
 * symbols. The field numbers are those of protos/perfetto/trace. */
#include "base/number.h"
#include "io/protobuf_reader.h"
#include "proto/ftrace_store.h"

enum {
    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2,
    BUNDLE_LOST = 3,
    BUNDLE_COMPACT = 4,
    BUNDLE_CLOCK = 5,
    BUNDLE_OWN_TIME = 6,
    BUNDLE_BOOT_TIME = 7,
    BUNDLE_ERROR = 8,
    BUNDLE_PREVIOUS_END = 10,
    BUNDLE_DESCRIPTOR = 11,
};

enum { EVENT_TIME = 1, EVENT_TID = 2, EVENT_FLAGS = 5 };
enum { SWITCH = 4, WAKING = 20, NEW_TASK = 235, RENAME = 236, GENERIC = 327 };
enum { PREV_COMM = 1, PREV_PID, PREV_PRIO, PREV_STATE, NEXT_COMM, NEXT_PID, NEXT_PRIO };
enum { WAKING_COMM = 1, WAKING_PID, WAKING_PRIO, WAKING_CPU = 5 };

/* The packed arrays of CompactSched. */
enum {
    SWITCH_TIMES = 1,
    SWITCH_STATES,
    SWITCH_TIDS,
    SWITCH_PRIORITIES,
    COMPACT_NAME,
    SWITCH_NAMES,
    WAKING_TIMES,
    WAKING_TIDS,
    WAKING_CPUS,
    WAKING_PRIORITIES,
    WAKING_NAMES,
    WAKING_FLAGS,
    COMPACT_FIELDS
};

static struct mt_error *see_name(struct mt_proto_ftrace *self, unsigned tid_field,
                                 unsigned name_field, uint64_t time, uint32_t *name)
{
    return mt_proto_thread_name(
        &self->threads, (int32_t)mt_proto_get(&self->values, tid_field).number,
        mt_proto_get(&self->values, name_field).text, (int64_t)MT_MIN(time, INT64_MAX), name);
}

static struct mt_error *see_new_task(struct mt_proto_ftrace *self, const struct mt_proto_head *head)
{
    enum { PID = 1, COMM, CLONE_FLAGS, IS_THREAD = 0x10000 };
    int32_t tid = (int32_t)mt_proto_get(&self->values, PID).number;
    struct mt_proto_thread *thread;
    MT_TRY(mt_proto_thread_add(&self->threads, tid, &thread));
    if (mt_proto_get(&self->values, CLONE_FLAGS).number & IS_THREAD)
        thread->creator = (int32_t)head->common.pid;
    else if (!thread->tgid)
        thread->tgid = tid;
    return see_name(self, PID, COMM, head->time, &(uint32_t){0});
}

/* Perfetto's events have only the ID of their thread, so names come from the events that tell
 * them. */
static struct mt_error *follow_threads(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                       const struct mt_proto_head *head, uint32_t number)
{
    enum { RENAMED_PID = 1, NEW_COMM = 3 };
    uint32_t name;
    switch (number) {
    case SWITCH:
        MT_TRY(see_name(self, PREV_PID, PREV_COMM, head->time, &name));
        return see_name(self, NEXT_PID, NEXT_COMM, head->time, &cpu->name);
    case NEW_TASK:
        return see_new_task(self, head);
    case RENAME:
        /* Some kernels leave out the ID. A thread nearly always renames itself. */
        if (!mt_proto_get(&self->values, RENAMED_PID).number)
            mt_proto_set(&self->values, RENAMED_PID, (uint64_t)head->common.pid, MT_STR(""));
        return see_name(self, RENAMED_PID, NEW_COMM, head->time, &name);
    default:
        return NULL;
    }
}

/* A generic event carries its own name and those of its fields. */
static struct mt_error *read_generic(struct mt_proto_ftrace *self, struct mt_str message,
                                     const struct mt_proto_kind **kind)
{
    enum { NAME = 1, FIELD = 2, STRING = 3, SIGNED = 4, UNSIGNED = 5 };
    struct mt_proto_values parts;
    bool is_whole = mt_proto_values_read(&parts, message);
    self->line.size = 0;
    mt_proto_describe_name(&self->line, mt_proto_get(&parts, NAME).text);
    self->values.present = 0;
    struct mt_cursor cursor = {.rest = message};
    unsigned number = 1;
    for (struct mt_protobuf_field field;
         number < MT_PROTO_FIELD_LIMIT && mt_protobuf_next(&cursor, &field);) {
        if (field.number != FIELD)
            continue;
        is_whole &= mt_proto_values_read(&parts, field.bytes);
        unsigned part = parts.present >> SIGNED & 1     ? SIGNED
                        : parts.present >> UNSIGNED & 1 ? UNSIGNED
                                                        : STRING;
        mt_proto_describe_field(&self->line, number, mt_proto_get(&parts, NAME).text,
                                part == SIGNED     ? MT_PROTO_INT64
                                : part == UNSIGNED ? MT_PROTO_UINT64
                                                   : MT_PROTO_STRING);
        struct mt_proto_value value = mt_proto_get(&parts, part);
        mt_proto_set(&self->values, number++, value.number, value.text);
    }
    *kind = NULL;
    self->damaged += !is_whole;
    MT_TRY(mt_buf_error(&self->line));
    if (is_whole)
        MT_TRY(mt_proto_kind_add(&self->kinds, 0, mt_buf_str(&self->line), kind));
    self->unknown += is_whole && !*kind;
    return NULL;
}

/* `type` is one of FieldDescriptorProto. */
static enum mt_proto_type described_type(uint64_t type)
{
    static const char types[] = {[3] = MT_PROTO_INT64,
                                 [4] = MT_PROTO_UINT64,
                                 [5] = MT_PROTO_INT32,
                                 [9] = MT_PROTO_STRING,
                                 [13] = MT_PROTO_UINT32};
    return type < sizeof types ? (enum mt_proto_type)types[type] : MT_PROTO_NO_FIELD;
}

/* The denser form of generic events describes each kind once, with a DescriptorProto. */
static struct mt_error *read_descriptor(struct mt_proto_ftrace *self, struct mt_str message)
{
    enum { EVENT_NUMBER = 1, DESCRIPTOR = 2, NAME = 1, FIELD = 2, NUMBER = 3, TYPE = 5 };
    enum { FIRST_DESCRIBED = 65536 };
    struct mt_proto_values *parts = &self->values;
    bool is_whole = mt_proto_values_read(parts, message);
    uint32_t number = (uint32_t)mt_proto_get(parts, EVENT_NUMBER).number;
    struct mt_cursor cursor = {.rest = mt_proto_get(parts, DESCRIPTOR).text};
    is_whole &= mt_proto_values_read(parts, cursor.rest) && number >= FIRST_DESCRIBED;
    self->line.size = 0;
    mt_proto_describe_name(&self->line, mt_proto_get(parts, NAME).text);
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);) {
        if (field.number != FIELD)
            continue;
        is_whole &= mt_proto_values_read(parts, field.bytes);
        mt_proto_describe_field(&self->line, mt_proto_get(parts, NUMBER).number,
                                mt_proto_get(parts, NAME).text,
                                described_type(mt_proto_get(parts, TYPE).number));
    }
    self->damaged += !is_whole;
    MT_TRY(mt_buf_error(&self->line));
    const struct mt_proto_kind *kind;
    return is_whole ? mt_proto_kind_add(&self->kinds, number, mt_buf_str(&self->line), &kind)
                    : NULL;
}

static struct mt_error *read_event(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                   struct mt_str message)
{
    struct mt_proto_head head = {0};
    struct mt_protobuf_field body = {0};
    struct mt_cursor cursor = {.rest = message};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);) {
        if (field.number == EVENT_TIME)
            head.time = field.value;
        else if (field.number == EVENT_TID)
            head.common.pid = (int32_t)field.value;
        else if (field.number == EVENT_FLAGS)
            head.common.flags = (unsigned)field.value;
        else if (field.type == MT_WIRE_BYTES)
            body = field;
    }
    if (cursor.failed) {
        self->damaged++;
        return NULL;
    }
    cpu->last_time = MT_MAX(cpu->last_time, head.time);
    const struct mt_proto_kind *kind;
    MT_TRY(body.number == GENERIC ? read_generic(self, body.bytes, &kind)
                                  : mt_proto_store_read(self, body.number, body.bytes, &kind));
    if (!kind)
        return NULL;
    MT_TRY(follow_threads(self, cpu, &head, body.number));
    return mt_proto_store_event(self, cpu, &head, kind);
}

struct compact {
    struct mt_cursor arrays[COMPACT_FIELDS];
    bool failed;
};

static uint64_t take(struct compact *compact, unsigned array)
{
    uint64_t value = mt_protobuf_varint(&compact->arrays[array]);
    compact->failed |= compact->arrays[array].failed;
    return value;
}

static struct mt_str take_name(const struct mt_proto_ftrace *self, struct compact *compact,
                               unsigned array)
{
    uint64_t index = take(compact, array);
    compact->failed |= index >= self->compact_names.count;
    return compact->failed ? MT_STR("") : self->compact_names.items[index];
}

/* The thread that writes a compact event is the one that the CPU's last switch brought in. */
static struct mt_error *store_compact(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                      uint32_t number, struct mt_proto_head head)
{
    cpu->last_time = MT_MAX(cpu->last_time, head.time);
    self->without_thread += !cpu->knows_thread;
    if (!cpu->knows_thread)
        return NULL;
    head.common.pid = cpu->tid;
    const struct mt_proto_kind *kind;
    MT_TRY(mt_proto_kind_find(&self->kinds, number, &kind));
    return mt_proto_store_event(self, cpu, &head, kind);
}

static struct mt_error *read_compact_switch(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                            struct compact *compact, uint64_t time)
{
    struct mt_proto_values *values = &self->values;
    const struct mt_str none = MT_STR("");
    /* The thread may have been renamed while it ran. */
    const struct mt_proto_thread *previous =
        cpu->tid ? mt_proto_thread_find(&self->threads, cpu->tid) : NULL;
    if (previous && (uint64_t)previous->named_ns <= time && previous->name)
        cpu->name = previous->name;
    values->present = 0;
    mt_proto_set(values, PREV_COMM, 0, mt_intern_text(&self->threads.names, cpu->name));
    mt_proto_set(values, PREV_PID, (uint64_t)cpu->tid, none);
    mt_proto_set(values, PREV_PRIO, (uint64_t)cpu->priority, none);
    mt_proto_set(values, PREV_STATE, take(compact, SWITCH_STATES), none);
    mt_proto_set(values, NEXT_COMM, 0, take_name(self, compact, SWITCH_NAMES));
    mt_proto_set(values, NEXT_PID, take(compact, SWITCH_TIDS), none);
    mt_proto_set(values, NEXT_PRIO, take(compact, SWITCH_PRIORITIES), none);
    if (compact->failed)
        return NULL;
    MT_TRY(store_compact(self, cpu, SWITCH, (struct mt_proto_head){.time = time}));
    cpu->knows_thread = true;
    cpu->tid = (int32_t)values->at[NEXT_PID].number;
    cpu->priority = (int32_t)values->at[NEXT_PRIO].number;
    return see_name(self, NEXT_PID, NEXT_COMM, time, &cpu->name);
}

static struct mt_error *read_compact_waking(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                            struct compact *compact, uint64_t time)
{
    struct mt_proto_values *values = &self->values;
    const struct mt_str none = MT_STR("");
    values->present = 0;
    mt_proto_set(values, WAKING_COMM, 0, take_name(self, compact, WAKING_NAMES));
    mt_proto_set(values, WAKING_PID, take(compact, WAKING_TIDS), none);
    mt_proto_set(values, WAKING_PRIO, take(compact, WAKING_PRIORITIES), none);
    mt_proto_set(values, WAKING_CPU, take(compact, WAKING_CPUS), none);
    struct mt_proto_head head = {.time = time};
    if (compact->arrays[WAKING_FLAGS].rest.size) /* older versions have none */
        head.common.flags = (unsigned)take(compact, WAKING_FLAGS);
    return compact->failed ? NULL : store_compact(self, cpu, WAKING, head);
}

/* Moves to the time of an array's next event. Returns false at its end. */
static bool advance(struct compact *compact, unsigned array, uint64_t *time)
{
    if (!compact->arrays[array].rest.size)
        return false;
    *time += take(compact, array);
    return true;
}

static struct mt_error *open_compact(struct mt_proto_ftrace *self, struct mt_str message,
                                     struct compact *compact)
{
    struct mt_cursor cursor = {.rest = message};
    self->compact_names.count = 0;
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);) {
        if (field.number == COMPACT_NAME)
            MT_TRY(MT_VEC_PUSH(&self->compact_names, field.bytes));
        else if (field.number < COMPACT_FIELDS)
            compact->arrays[field.number].rest = field.bytes;
    }
    compact->failed = cursor.failed;
    return NULL;
}

/* Moves to a bundle's next ordinary event, and gives its time. Returns false at the end. */
static bool next_event(struct mt_cursor *bundle, struct mt_str *event, uint64_t *time)
{
    struct mt_protobuf_field field;
    do
        if (!mt_protobuf_next(bundle, &field))
            return false;
    while (field.number != BUNDLE_EVENT);
    *event = field.bytes;
    struct mt_cursor cursor = {.rest = field.bytes};
    while (mt_protobuf_next(&cursor, &field) && field.number != EVENT_TIME)
        continue;
    *time = field.number == EVENT_TIME ? field.value : 0;
    return true;
}

/* Reads the switches, the wakings and the ordinary events in time order, since each depends on the
 * ones before it, and a loss comes before them all. */
static struct mt_error *read_events(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                    struct mt_str bundle, struct mt_str compact_sched)
{
    struct compact compact = {0};
    MT_TRY(open_compact(self, compact_sched, &compact));
    struct mt_cursor events = {.rest = bundle};
    struct mt_str event = MT_STR("");
    uint64_t event_time = 0, switch_time = 0, waking_time = 0;
    bool has_event = next_event(&events, &event, &event_time);
    bool has_switch = advance(&compact, SWITCH_TIMES, &switch_time);
    bool has_waking = advance(&compact, WAKING_TIMES, &waking_time);
    for (;;) {
        has_switch &= !compact.failed;
        has_waking &= !compact.failed;
        bool switch_is_first = has_switch && (!has_waking || switch_time < waking_time);
        uint64_t compact_time = switch_is_first ? switch_time : waking_time;
        if (has_event && (!(has_switch || has_waking) || event_time < compact_time)) {
            MT_TRY(read_event(self, cpu, event));
            has_event = next_event(&events, &event, &event_time);
        } else if (switch_is_first) {
            MT_TRY(read_compact_switch(self, cpu, &compact, switch_time));
            has_switch = advance(&compact, SWITCH_TIMES, &switch_time);
        } else if (has_waking) {
            MT_TRY(read_compact_waking(self, cpu, &compact, waking_time));
            has_waking = advance(&compact, WAKING_TIMES, &waking_time);
        } else {
            break;
        }
    }
    self->damaged += compact.failed || events.failed;
    if (compact.failed || events.failed) {
        cpu->has_loss = true;
        cpu->knows_thread = false;
    }
    return NULL;
}

/* Only the bundles of one CPU have a pair of readings, so the first pair also serves the bundles
 * before it. Later pairs count if the device has slept; their jitter would only reorder events. */
static void follow_clock(struct mt_proto_ftrace *self, const struct mt_proto_values *bundle)
{
    enum { JITTER_NS = 10 * 1000 * 1000 };
    self->has_foreign_clock |= mt_proto_get(bundle, BUNDLE_CLOCK).number != 0;
    uint64_t boot_time = mt_proto_get(bundle, BUNDLE_BOOT_TIME).number;
    if (!boot_time)
        return;
    uint64_t to_boot = boot_time - mt_proto_get(bundle, BUNDLE_OWN_TIME).number;
    if (!self->has_clock_pair)
        self->to_boot_ns = (int64_t)to_boot;
    self->has_clock_pair = true;
    int64_t drift_ns = (int64_t)(to_boot - (uint64_t)self->to_boot_ns);
    if (drift_ns > mt_add_clamped(self->drift_ns, JITTER_NS))
        self->drift_ns = drift_ns;
}

struct mt_error *mt_proto_ftrace_add_bundle(struct mt_proto_ftrace *ftrace, struct mt_str bundle,
                                            int64_t shift_ns)
{
    struct mt_proto_values head;
    mt_proto_values_read(&head, bundle); /* read_events() finds the same damage */
    struct mt_cursor cursor = {.rest = head.present >> BUNDLE_DESCRIPTOR & 1 ? bundle : MT_STR("")};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);)
        if (field.number == BUNDLE_DESCRIPTOR)
            MT_TRY(read_descriptor(ftrace, field.bytes));

    follow_clock(ftrace, &head);
    ftrace->shift_ns = mt_add_clamped(shift_ns, ftrace->drift_ns);

    struct mt_proto_cpu *cpu;
    MT_TRY(mt_proto_store_cpu(ftrace, mt_proto_get(&head, BUNDLE_CPU).number, &cpu));
    bool is_lost = mt_proto_get(&head, BUNDLE_LOST).number;
    bool lacks_bundles = mt_proto_get(&head, BUNDLE_PREVIOUS_END).number > cpu->last_time;
    if (is_lost || lacks_bundles) {
        /* Perfetto's own buffer overwrites the oldest bundles when it is full. */
        cpu->is_overwrite = !is_lost && !cpu->last_time && (!cpu->has_loss || cpu->is_overwrite);
        cpu->has_loss = true;
        cpu->knows_thread = false;
    }
    MT_TRY(read_events(ftrace, cpu, bundle, mt_proto_get(&head, BUNDLE_COMPACT).text));
    if (head.present >> BUNDLE_ERROR & 1)
        mt_source_count(ftrace->records->source, MT_BAD_BLOCKS, 1,
                        "Perfetto could not parse a page of the kernel's buffer, so the rest of "
                        "that page's events are lost");
    return NULL;
}

struct mt_error *mt_proto_ftrace_add_stats(struct mt_proto_ftrace *ftrace, struct mt_str stats)
{
    enum { PHASE = 1, CPU_STATS = 2, START = 1, END = 2 };
    ftrace->damaged += !mt_proto_values_read(&ftrace->values, stats);
    uint64_t phase = mt_proto_get(&ftrace->values, PHASE).number;
    struct mt_cursor cursor = {.rest = stats};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);)
        if (field.number == CPU_STATS && (phase == START || phase == END))
            MT_TRY(mt_proto_store_stats(ftrace, field.bytes, phase == END));
    return NULL;
}

/* A process's name stands in for that of its main thread, which the tree does not list. */
static struct mt_error *read_process(struct mt_proto_ftrace *self, struct mt_str message)
{
    enum { PID = 1, ARGUMENT = 3 };
    int64_t pid = 0;
    struct mt_str name = MT_STR("");
    struct mt_cursor cursor = {.rest = message};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);) {
        if (field.number == PID)
            pid = (int32_t)field.value;
        else if (field.number == ARGUMENT && !name.size)
            name = field.bytes;
    }
    self->damaged += cursor.failed;
    return mt_proto_ftrace_add_thread(self, pid, pid, name);
}

struct mt_error *mt_proto_ftrace_add_process_tree(struct mt_proto_ftrace *ftrace,
                                                  struct mt_str tree)
{
    enum { PROCESS = 1, THREAD = 2, TID = 1, NAME = 2, TGID = 3 };
    struct mt_proto_values *values = &ftrace->values;
    struct mt_cursor cursor = {.rest = tree};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);) {
        if (field.number == PROCESS) {
            MT_TRY(read_process(ftrace, field.bytes));
        } else if (field.number == THREAD) {
            ftrace->damaged += !mt_proto_values_read(values, field.bytes);
            MT_TRY(mt_proto_ftrace_add_thread(ftrace, (int32_t)mt_proto_get(values, TID).number,
                                              (int32_t)mt_proto_get(values, TGID).number,
                                              mt_proto_get(values, NAME).text));
        }
    }
    ftrace->damaged += cursor.failed;
    return NULL;
}

struct mt_error *mt_proto_ftrace_add_interned(struct mt_proto_ftrace *ftrace, struct mt_str data)
{
    enum { KERNEL_SYMBOL = 26, ID = 1, NAME = 2 };
    struct mt_proto_values *values = &ftrace->values;
    struct mt_cursor cursor = {.rest = data};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);)
        if (field.number == KERNEL_SYMBOL && mt_proto_values_read(values, field.bytes))
            MT_TRY(mt_proto_kinds_add_symbol(&ftrace->kinds, mt_proto_get(values, ID).number,
                                             mt_proto_get(values, NAME).text));
    return NULL;
}

struct mt_error *mt_proto_ftrace_add_system_info(struct mt_proto_ftrace *ftrace, struct mt_str info)
{
    enum { UTSNAME = 1, RELEASE = 3 };
    struct mt_proto_values *values = &ftrace->values;
    mt_proto_values_read(values, info);
    mt_proto_values_read(values, mt_proto_get(values, UTSNAME).text);
    struct mt_str release = mt_proto_get(values, RELEASE).text;
    uint64_t major, minor;
    if (mt_take_uint(&release, 10, &major) && mt_str_eat(&release, ".") &&
        mt_take_uint(&release, 10, &minor))
        ftrace->kinds.is_old_kernel = major < 4 || (major == 4 && minor < 14);
    return NULL;
}
