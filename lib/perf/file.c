#include "perf/file.h"

#include <assert.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "base/intern.h"
#include "base/number.h"
#include "perf/chain.h"
#include "perf/losses.h"
#include "perf/order.h"
#include "perf/scan.h"
#include "perf/tail.h"

enum {
    FEATURE_EVENTS = 12,
    FEATURE_META_INFO = 129,
    FEATURE_OFF_CPU = 195,
    FEATURE_OLD_STACKS = 196, /* newer versions of hiperf keep a process ID there */
    FEATURE_STACKS = 197,
};

/* A row in `order` is this struct, followed by the record's body. */
struct row_head {
    uint32_t type;
    uint16_t misc;
    uint16_t had_stack; /* a sample's copy of the stack, which is not kept */
};

struct file {
    struct mt_perf_file public;
    struct mt_perf_container container;
    struct mt_perf_order order;
    struct mt_perf_tail tail;
    struct mt_perf_losses losses;
    struct mt_perf_chains chains;
    int64_t strays; /* samples of no event */

    struct mt_intern comms;
    struct mt_map comm_of;        /* by thread */
    struct mt_map counter_number; /* by ID: an index into `counter_values`, plus 1 */
    MT_VEC(uint64_t) counter_values;
    struct mt_perf_record record;
    struct mt_perf_sample_parts parts;
};

/* With an event such as "{cycles,instructions}:S", perf reads a group of counters at each sample.
 * That stands for one sample of each counter, whose period is its increase. */
static bool has_counters(const struct file *self, const struct mt_perf_sample_parts *parts)
{
    return parts->counter_size && parts->counters.size && self->container.writer == MT_WRITER_PERF;
}

static struct mt_perf_attr *take_counter(const struct file *self,
                                         struct mt_perf_sample_parts *parts, uint64_t *id,
                                         uint64_t *value)
{
    struct mt_cursor cursor = {parts->counters, false};
    *value = mt_cursor_u64(&cursor);
    cursor = mt_cursor_at(parts->counters, parts->counter_id_at);
    *id = mt_cursor_u64(&cursor);
    parts->counters = mt_str_tail(parts->counters, parts->counter_size);
    return mt_perf_attrs_find(&self->container.attrs, *id);
}

static void count_sample(struct file *self, const struct mt_perf_sample *sample,
                         struct mt_perf_sample_parts *parts)
{
    struct mt_perf_attr *attrs = self->container.attrs.list.items;
    struct mt_perf_attr *own = &attrs[sample->attr - attrs];
    own->samples++;
    own->payloads += sample->raw.size > 0;
    while (has_counters(self, parts)) {
        struct mt_perf_attr *attr = take_counter(self, parts, &(uint64_t){0}, &(uint64_t){0});
        if (attr && attr != own)
            attr->samples++;
    }
}

static struct mt_error *keep_record(void *state, struct mt_perf_record *record, uint64_t offset)
{
    struct file *self = state;
    struct mt_perf_sample_parts parts;
    enum mt_perf_decoding result =
        mt_perf_decode(&self->container.attrs, self->container.writer, record, &parts);
    self->strays += result == MT_PERF_UNKNOWN_ID;
    if (result == MT_PERF_TOO_SHORT)
        mt_source_count(self->public.source, MT_BAD_BLOCKS, 1,
                        "byte %" PRIu64 ": a record of type %" PRIu32 " is too short for its "
                        "fields, and is left out; copy the file again, or record again",
                        offset, record->type);
    if (result != MT_PERF_DECODED)
        return NULL;
    mt_perf_losses_note(&self->losses, record);
    bool keep = true;
    if (self->container.writer == MT_WRITER_PERF &&
        self->container.attrs.list.items[0].sample_id_all)
        MT_TRY(mt_perf_tail_place(&self->tail, record, &keep));
    if (!keep)
        return NULL;
    struct row_head head = {record->type, record->misc, false};
    struct mt_str body = record->body;
    if (record->kind == MT_PERF_SAMPLE) {
        count_sample(self, &record->sample, &parts);
        head.had_stack = parts.stack.size > 0;
        if (head.had_stack)
            body = mt_str_between(body.data, parts.stack.data - 8);
    }
    struct mt_buf *row = mt_perf_order_row(&self->order, record->ts_ns);
    mt_buf_add(row, (struct mt_str){(const char *)&head, sizeof head});
    mt_buf_add(row, body);
    if (head.had_stack)
        mt_buf_repeat(row, '\0', 8); /* the size of a stack */
    return mt_perf_order_add(&self->order, record->ts_ns);
}

/* simpleperf's meta information is keys and values, each ended by a NUL. */
static struct mt_str meta_value(struct mt_str meta, const char *wanted)
{
    while (meta.size) {
        struct mt_str key = mt_str_split(&meta, '\0');
        struct mt_str value = mt_str_split(&meta, '\0');
        if (mt_str_is(key, wanted))
            return value;
    }
    return MT_STR("");
}

static struct mt_error *read_features(struct file *self)
{
    struct mt_perf_container *container = &self->container;
    struct mt_str events;
    struct mt_str meta;
    struct mt_str stacks;
    bool has_new_stacks = mt_perf_container_has(container, FEATURE_STACKS);
    MT_TRY(mt_perf_container_feature(container, FEATURE_EVENTS, &events));
    MT_TRY(mt_perf_container_feature(container, FEATURE_META_INFO, &meta));
    MT_TRY(mt_perf_container_feature(
        container, has_new_stacks ? FEATURE_STACKS : FEATURE_OLD_STACKS, &stacks));
    self->public.off_cpu = mt_perf_container_has(container, FEATURE_OFF_CPU) ||
                           mt_str_is(meta_value(meta, "trace_offcpu"), "true");
    mt_perf_losses_note_statistics(&self->losses, meta_value(meta, "record_stat"));
    MT_TRY(mt_perf_chains_load(&self->chains, stacks));
    return mt_perf_attrs_name(&container->attrs, events, meta_value(meta, "event_type_info"),
                              container->writer);
}

/* Without a clock of the user's choice, the kernel uses its scheduler's, which has no name here. */
static const char *clock_name(const struct mt_perf_attr *attr)
{
    static const char *const names[] = {
        [0] = "real", [1] = "mono", [4] = "mono_raw", [7] = "boot", [11] = "tai"};
    return attr->has_clock && (uint32_t)attr->clock_id < MT_COUNT(names) ? names[attr->clock_id]
                                                                         : NULL;
}

struct mt_error *mt_perf_file_open(struct mt_input *input, struct mt_source *source,
                                   struct mt_perf_file **out)
{
    struct file *self = calloc(1, sizeof *self);
    *out = (struct mt_perf_file *)self;
    if (!self)
        return mt_error_no_memory();
    self->public.source = self->container.source = source;
    mt_perf_order_init(&self->order, source->context);
    MT_TRY(mt_perf_container_open(&self->container, input));
    self->public.writer = self->chains.writer = self->container.writer;
    MT_TRY(mt_perf_scan(&self->container, keep_record, self));
    if (!self->container.attrs.list.count)
        return mt_error_new("%s: this perf.data ends before it describes any event; look at the "
                            "messages of perf record, and record again",
                            source->name);
    MT_TRY(read_features(self));
    self->public.attrs = self->container.attrs.list;
    source->clock.name = clock_name(self->public.attrs.items);
    mt_perf_losses_count(&self->losses, self->public.writer, source);
    mt_source_count(source, MT_UNDECODED_SAMPLES, self->strays,
                    "left out %s sample%s with an ID that no event of the file has; record again",
                    mt_label_count(self->strays).text, mt_plural(self->strays));
    return NULL;
}

struct mt_error *mt_perf_file_feature(struct mt_perf_file *file, unsigned feature,
                                      struct mt_str *bytes)
{
    assert(feature < MT_PERF_FEATURES);
    return mt_perf_container_feature(&((struct file *)file)->container, feature, bytes);
}

/* A name outlives its thread, which is still sampled while it exits. */
static struct mt_error *follow_thread(struct file *self, const struct mt_perf_record *record)
{
    uint32_t comm = 0;
    if (record->kind == MT_PERF_COMM)
        MT_TRY(mt_intern_add(&self->comms, record->comm.name, &comm));
    else if (record->kind == MT_PERF_FORK)
        comm = mt_map_get(&self->comm_of, record->fork.parent_tid);
    else
        return NULL;
    if (comm)
        return mt_map_put(&self->comm_of, record->tid, comm);
    mt_map_remove(&self->comm_of, record->tid);
    return NULL;
}

/* Makes the record a sample of the next counter. Sets *given unless that has not increased. */
static struct mt_error *next_counter(struct file *self, bool *given)
{
    uint64_t id;
    uint64_t value;
    const struct mt_perf_attr *attr = take_counter(self, &self->parts, &id, &value);
    *given = false;
    if (!attr)
        return NULL;
    if (!mt_map_get(&self->counter_number, id)) {
        MT_TRY(MT_VEC_PUSH(&self->counter_values, 0));
        MT_TRY(mt_map_put(&self->counter_number, id, (uint32_t)self->counter_values.count));
    }
    uint64_t *before = &self->counter_values.items[mt_map_get(&self->counter_number, id) - 1];
    self->record.sample.attr = attr;
    self->record.sample.period = (int64_t)(value - *before);
    *before = value;
    *given = self->record.sample.period > 0;
    return NULL;
}

/* Sets *given unless the record only holds counters. */
static struct mt_error *read_row(struct file *self, int64_t ts_ns, struct mt_str row, bool *given)
{
    struct mt_perf_record *record = &self->record;
    struct row_head head;
    memcpy(&head, row.data, sizeof head);
    record->type = head.type;
    record->misc = head.misc;
    record->body = mt_str_tail(row, sizeof head);
    *given = mt_perf_decode(&self->container.attrs, self->public.writer, record, &self->parts) ==
             MT_PERF_DECODED;
    record->ts_ns = ts_ns;
    if (!*given) {
        self->parts.counters.size = 0;
        mt_source_count(self->public.source, MT_BAD_BLOCKS, 1,
                        "a record does not fit its event, and is left out; record again");
        return NULL;
    }
    if (record->kind != MT_PERF_SAMPLE)
        return follow_thread(self, record);
    struct mt_perf_sample *sample = &record->sample;
    sample->comm = mt_intern_text(&self->comms, mt_map_get(&self->comm_of, record->tid));
    MT_TRY(mt_perf_chains_read(&self->chains, &self->parts, record));
    bool has_callers =
        sample->frame_count > 1 && sample->frames[sample->frame_count - 1].space == MT_PERF_USER;
    if (head.had_stack && !has_callers)
        sample->gap = MT_PERF_NOT_UNWOUND;
    *given = !has_counters(self, &self->parts);
    return NULL;
}

struct mt_error *mt_perf_file_next(struct mt_perf_file *file, const struct mt_perf_record **record)
{
    struct file *self = (struct file *)file;
    *record = NULL;
    for (bool given = false; !given;) {
        if (has_counters(self, &self->parts)) {
            MT_TRY(next_counter(self, &given));
            continue;
        }
        int64_t ts_ns;
        struct mt_str row;
        MT_TRY(mt_perf_order_take(&self->order, &ts_ns, &row));
        if (!row.data)
            return NULL;
        MT_TRY(read_row(self, ts_ns, row, &given));
    }
    *record = &self->record;
    return NULL;
}

void mt_perf_file_rewind(struct mt_perf_file *file)
{
    struct file *self = (struct file *)file;
    mt_perf_order_rewind(&self->order);
    mt_map_deinit(&self->comm_of);
    mt_map_deinit(&self->counter_number);
    MT_VEC_FREE(&self->counter_values);
    self->parts.counters.size = 0;
}

void mt_perf_file_close(struct mt_perf_file *file)
{
    struct file *self = (struct file *)file;
    if (!self)
        return;
    mt_perf_file_rewind(file);
    mt_perf_container_deinit(&self->container);
    mt_perf_order_deinit(&self->order);
    mt_perf_tail_deinit(&self->tail);
    mt_perf_chains_deinit(&self->chains);
    mt_intern_deinit(&self->comms);
    free(self);
}
