#include "proto/ftrace_store.h"

#include <assert.h>
#include <inttypes.h>

#include "base/number.h"

enum { SORTER_BYTES = 8 * 1024 * 1024 };

/* Precedes the payload in the sorter. A row without a payload is a loss. */
struct row {
    uint32_t cpu; /* an index */
    int32_t tgid;
    uint32_t name; /* of a loss: whether it is an overwrite */
};

struct mt_error *mt_proto_ftrace_create(struct mt_record_reader *records,
                                        enum mt_proto_schema schema, struct mt_proto_ftrace **out)
{
    struct mt_proto_ftrace *self = *out = calloc(1, sizeof *self);
    if (!self)
        return mt_error_no_memory();
    bool is_perfetto = schema == MT_SCHEMA_PERFETTO;
    self->records = records;
    /* Perfetto takes a kernel of unknown version for Linux 4.4. */
    self->kinds = (struct mt_proto_kinds){
        .registry = records->registry, .omits_zeros = !is_perfetto, .is_old_kernel = is_perfetto};
    self->sorter =
        (struct mt_sorter){.context = records->source->context, .memory_bytes = SORTER_BYTES};
    return mt_proto_kinds_load(&self->kinds,
                               is_perfetto ? "schemas/perfetto" : "schemas/smartperf");
}

void mt_proto_ftrace_destroy(struct mt_proto_ftrace *ftrace)
{
    if (!ftrace)
        return;
    mt_proto_kinds_deinit(&ftrace->kinds);
    mt_proto_threads_deinit(&ftrace->threads);
    mt_sorter_deinit(&ftrace->sorter);
    MT_VEC_FREE(&ftrace->cpus);
    mt_map_deinit(&ftrace->cpu_index);
    mt_buf_deinit(&ftrace->line);
    MT_VEC_FREE(&ftrace->compact_names);
    mt_buf_deinit(&ftrace->kallsyms);
    free(ftrace);
}

int64_t mt_proto_ftrace_count(const struct mt_proto_ftrace *ftrace)
{
    return ftrace->count;
}

struct mt_error *mt_proto_ftrace_add_thread(struct mt_proto_ftrace *ftrace, int64_t tid,
                                            int64_t tgid, struct mt_str name)
{
    if (tid <= 0 || tid > INT32_MAX)
        return NULL;
    struct mt_proto_thread *thread;
    MT_TRY(mt_proto_thread_add(&ftrace->threads, (int32_t)tid, &thread));
    if (tgid > 0 && tgid <= INT32_MAX)
        thread->tgid = (int32_t)tgid;
    return mt_proto_thread_name(&ftrace->threads, (int32_t)tid, name, MT_PROTO_LISTED,
                                &(uint32_t){0});
}

struct mt_error *mt_proto_store_cpu(struct mt_proto_ftrace *self, uint64_t number,
                                    struct mt_proto_cpu **cpu)
{
    assert(!self->is_taking);
    uint32_t position = mt_map_get(&self->cpu_index, (uint32_t)number);
    if (!position) {
        MT_TRY(MT_VEC_PUSH(&self->cpus, (struct mt_proto_cpu){.number = (uint32_t)number}));
        position = (uint32_t)self->cpus.count;
        MT_TRY(mt_map_put(&self->cpu_index, (uint32_t)number, position));
    }
    *cpu = &self->cpus.items[position - 1];
    return NULL;
}

static void put_row(struct mt_proto_ftrace *self, const struct mt_proto_cpu *cpu, int32_t tgid,
                    uint32_t name)
{
    struct row row = {(uint32_t)(cpu - self->cpus.items), tgid, name};
    mt_buf_add(&self->sorter.bytes, (struct mt_str){(const char *)&row, sizeof row});
}

static struct mt_error *store_loss(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                   int64_t ts_ns)
{
    put_row(self, cpu, 0, cpu->is_overwrite);
    cpu->losses += !cpu->is_overwrite;
    cpu->has_loss = cpu->is_overwrite = false;
    return mt_sorter_add(&self->sorter, ts_ns);
}

struct mt_error *mt_proto_store_event(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                      const struct mt_proto_head *head,
                                      const struct mt_proto_kind *kind)
{
    int64_t ts_ns;
    if (__builtin_add_overflow(head->time, self->shift_ns, &ts_ns) || ts_ns < 0) {
        self->without_time++;
        return NULL;
    }
    if (cpu->has_loss)
        MT_TRY(store_loss(self, cpu, ts_ns));
    struct mt_buf *bytes = &self->sorter.bytes;
    size_t start = bytes->size;
    put_row(self, cpu, head->tgid, head->name);
    MT_TRY(mt_proto_pack(&self->kinds, kind, head->common, &self->values, bytes));
    if (bytes->size == start + sizeof(struct row)) {
        bytes->size = start;
        self->unknown++;
        return NULL;
    }
    self->count++;
    return mt_sorter_add(&self->sorter, ts_ns);
}

struct mt_error *mt_proto_store_read(struct mt_proto_ftrace *self, uint32_t number,
                                     struct mt_str message, const struct mt_proto_kind **kind)
{
    MT_TRY(mt_proto_kind_find(&self->kinds, number, kind));
    if (!*kind) {
        if (!self->unknown++)
            self->first_unknown = number;
    } else if (!mt_proto_values_read(&self->values, message)) {
        self->damaged++;
        *kind = NULL;
    }
    return NULL;
}

struct mt_error *mt_proto_store_stats(struct mt_proto_ftrace *self, struct mt_str message,
                                      bool is_end)
{
    enum { CPU = 1, OVERRUN = 3, COMMIT_OVERRUN = 4, DROPPED = 8 };
    struct mt_proto_values *values = &self->values;
    if (!mt_proto_values_read(values, message)) {
        self->damaged++;
        return NULL;
    }
    struct mt_proto_cpu *cpu;
    MT_TRY(mt_proto_store_cpu(self, mt_proto_get(values, CPU).number, &cpu));
    *(is_end ? &cpu->lost_after : &cpu->lost_before) = mt_proto_get(values, OVERRUN).number +
                                                       mt_proto_get(values, COMMIT_OVERRUN).number +
                                                       mt_proto_get(values, DROPPED).number;
    return NULL;
}

static int64_t lost_on(const struct mt_proto_cpu *cpu)
{
    return cpu->lost_after > cpu->lost_before
               ? (int64_t)MT_MIN(cpu->lost_after - cpu->lost_before, INT64_MAX)
               : 0;
}

/* A CPU's only loss gets the kernel's count. Each of several counts as one event, so this adds the
 * rest. */
static struct mt_error *finish_cpu(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu)
{
    if (cpu->has_loss)
        MT_TRY(store_loss(self, cpu, INT64_MAX));
    int64_t lost = lost_on(cpu);
    if (cpu->losses != 1 && lost > cpu->losses)
        mt_source_count(self->records->source, MT_LOST_EVENTS, lost - cpu->losses,
                        "the kernel lost %s event%s on CPU %" PRIu32 "%s; record with a larger "
                        "buffer",
                        mt_label_count(lost).text, mt_plural(lost), cpu->number,
                        cpu->losses ? " in all" : ", and the trace does not say when");
    return NULL;
}

static void report_left_out(const struct mt_proto_ftrace *self)
{
    struct mt_source *source = self->records->source;
    mt_source_count(source, MT_BAD_BLOCKS, self->damaged,
                    "%s message%s of kernel events %s corrupt or cut off, and left out from the "
                    "fault on; copy the file again, in binary mode",
                    mt_label_count(self->damaged).text, mt_plural(self->damaged),
                    self->damaged == 1 ? "is" : "are");
    mt_source_count(source, MT_CLOCK_FAULTS, self->without_time,
                    "left out %s kernel event%s whose time is out of range",
                    mt_label_count(self->without_time).text, mt_plural(self->without_time));
    mt_source_count(source, MT_UNKNOWN_EVENTS, self->unknown,
                    "left out %s kernel event%s of an unknown kind, the first with the field "
                    "number %" PRIu32,
                    mt_label_count(self->unknown).text, mt_plural(self->unknown),
                    self->first_unknown);
    if (self->without_thread)
        mt_source_warn(source,
                       "left out %s compact scheduler event%s up to a CPU's first switch, because "
                       "that form does not name the running thread",
                       mt_label_count(self->without_thread).text, mt_plural(self->without_thread));
    if (self->kinds.shortened)
        mt_source_warn(source, "cut the text of %s kernel event%s to 64 KiB",
                       mt_label_count(self->kinds.shortened).text,
                       mt_plural(self->kinds.shortened));
    if (self->has_foreign_clock && !self->has_clock_pair)
        mt_source_warn(source, "the kernel's events are not on the boot clock, and the trace does "
                               "not relate the two, so they may not line up with other events");
}

static struct mt_error *start_taking(struct mt_proto_ftrace *self)
{
    self->is_taking = true;
    for (size_t i = 0; i < self->cpus.count; i++)
        MT_TRY(finish_cpu(self, &self->cpus.items[i]));
    report_left_out(self);
    MT_TRY(mt_buf_error(&self->kallsyms));
    MT_TRY(mt_registry_add_table(self->records->registry, MT_TABLE_KALLSYMS,
                                 mt_buf_str(&self->kallsyms)));
    mt_buf_deinit(&self->kallsyms);
    return mt_proto_threads_finish(&self->threads, self->records->registry);
}

/* Leaves *record NULL for an event that is not wanted. */
static struct mt_error *make_record(struct mt_proto_ftrace *self, struct row row,
                                    const struct mt_record **record)
{
    struct mt_record *out = &self->record;
    out->ts_ns = MT_MAX(mt_add_clamped(out->ts_ns, self->to_boot_ns), 0);
    MT_TRY(mt_registry_find(self->records->registry, out->payload, &out->format));
    assert(out->format);
    struct mt_common_fields common = mt_event_format_common(out->format, out->payload);
    const struct mt_proto_thread *thread =
        row.name && row.tgid ? NULL : mt_proto_thread_find(&self->threads, (int32_t)common.pid);
    if (thread) {
        row.name = row.name ? row.name : thread->name;
        row.tgid = row.tgid ? row.tgid : thread->tgid;
    }
    out->tgid = row.tgid > 0 ? row.tgid : MT_UNKNOWN_ID;
    if (mt_records_leave_out(self->records, out->tgid))
        return NULL;
    out->pid = common.pid;
    out->task = !common.pid ? MT_STR("<idle>")
                : row.name  ? mt_intern_text(&self->threads.names, row.name)
                            : MT_STR("<...>");
    out->flags = mt_record_flags(self->flags, common);
    out->name = mt_event_format_name(out->format);
    *record = out;
    return NULL;
}

struct mt_error *mt_proto_ftrace_next(struct mt_proto_ftrace *ftrace,
                                      const struct mt_record **record)
{
    if (!ftrace->is_taking)
        MT_TRY(start_taking(ftrace));
    struct mt_record *out = &ftrace->record;
    for (*record = NULL; !*record;) {
        struct mt_str bytes;
        MT_TRY(mt_sorter_take(&ftrace->sorter, &out->ts_ns, &bytes));
        if (!bytes.data)
            break;
        struct row row;
        memcpy(&row, bytes.data, sizeof row);
        const struct mt_proto_cpu *cpu = &ftrace->cpus.items[row.cpu];
        out->cpu = cpu->number;
        out->payload = mt_str_tail(bytes, sizeof row);
        out->is_loss = out->is_overwrite = false;
        out->lost = 0;
        if (out->payload.size) {
            MT_TRY(make_record(ftrace, row, record));
            continue;
        }
        *out = (struct mt_record){.is_loss = true,
                                  .is_overwrite = row.name,
                                  .cpu = cpu->number,
                                  .lost = !row.name && cpu->losses == 1 ? lost_on(cpu) : 0};
        *record = out;
    }
    return NULL;
}
