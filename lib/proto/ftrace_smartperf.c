/* Reads the results of SmartPerf's ftrace plugin. The field numbers are those of
 * trace_plugin_result.proto. It is proto3, so a field that is 0 or empty is left out. */
#include <inttypes.h>

#include "io/protobuf_reader.h"
#include "proto/ftrace_store.h"

static struct mt_error *read_event(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                   struct mt_str message)
{
    enum { TIME = 1, TGID = 2, COMM = 3, COMMON = 50, FLAGS = 2, PREEMPT_COUNT = 3, TID = 4 };
    struct mt_proto_head head = {0};
    struct mt_str name = MT_STR(""), common = MT_STR("");
    struct mt_protobuf_field body = {0};
    struct mt_cursor cursor = {.rest = message};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);) {
        if (field.number == TIME)
            head.time = field.value;
        else if (field.number == TGID)
            head.tgid = (int32_t)field.value;
        else if (field.number == COMM)
            name = field.bytes;
        else if (field.number == COMMON)
            common = field.bytes;
        else if (field.type == MT_WIRE_BYTES)
            body = field;
    }
    struct mt_proto_values *values = &self->values;
    if (cursor.failed || !mt_proto_values_read(values, common)) {
        self->damaged++;
        return NULL;
    }
    head.common = (struct mt_common_fields){
        .pid = (int32_t)mt_proto_get(values, TID).number,
        .flags = (unsigned)mt_proto_get(values, FLAGS).number,
        .preempt_count = (unsigned)mt_proto_get(values, PREEMPT_COUNT).number};
    if (mt_is_task_name(name))
        MT_TRY(mt_proto_thread_name(&self->threads, (int32_t)head.common.pid, name,
                                    (int64_t)MT_MIN(head.time, INT64_MAX), &head.name));
    const struct mt_proto_kind *kind;
    MT_TRY(mt_proto_store_read(self, body.number, body.bytes, &kind));
    return kind ? mt_proto_store_event(self, cpu, &head, kind) : NULL;
}

/* The recorder sets OVERWRITE from the flag by which a page of the kernel tells of lost events. It
 * is not a count. */
static struct mt_error *read_cpu_events(struct mt_proto_ftrace *self, struct mt_str message)
{
    enum { CPU = 1, EVENT = 2, OVERWRITE = 3 };
    bool is_whole = mt_proto_values_read(&self->values, message);
    struct mt_proto_cpu *cpu;
    MT_TRY(mt_proto_store_cpu(self, mt_proto_get(&self->values, CPU).number, &cpu));
    cpu->has_loss |= mt_proto_get(&self->values, OVERWRITE).number != 0;
    struct mt_cursor cursor = {.rest = message};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);)
        if (field.number == EVENT)
            MT_TRY(read_event(self, cpu, field.bytes));
    self->damaged += !is_whole;
    cpu->has_loss |= !is_whole;
    return NULL;
}

static struct mt_error *read_stats(struct mt_proto_ftrace *self, struct mt_str message,
                                   struct mt_str *clock)
{
    enum { IS_END = 1, CPU_STATS = 2, CLOCK = 3 };
    self->damaged += !mt_proto_values_read(&self->values, message);
    bool is_end = mt_proto_get(&self->values, IS_END).number;
    if (mt_proto_get(&self->values, CLOCK).text.size)
        *clock = mt_proto_get(&self->values, CLOCK).text;
    struct mt_cursor cursor = {.rest = message};
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);)
        if (field.number == CPU_STATS)
            MT_TRY(mt_proto_store_stats(self, field.bytes, is_end));
    return NULL;
}

struct mt_error *mt_proto_ftrace_add_result(struct mt_proto_ftrace *ftrace, struct mt_str result,
                                            struct mt_str *clock)
{
    enum { STATS = 1, CPU_EVENTS = 2, SYMBOL = 5, THREAD = 8, KEY = 1, NAME = 2 };
    struct mt_proto_values *values = &ftrace->values;
    struct mt_cursor cursor = {.rest = result};
    for (struct mt_protobuf_field field; mt_protobuf_next_or_cut(&cursor, &field);) {
        if (field.number == STATS) {
            MT_TRY(read_stats(ftrace, field.bytes, clock));
        } else if (field.number == CPU_EVENTS) {
            MT_TRY(read_cpu_events(ftrace, field.bytes));
        } else if (field.number == SYMBOL || field.number == THREAD) {
            ftrace->damaged += !mt_proto_values_read(values, field.bytes);
            uint64_t key = mt_proto_get(values, KEY).number;
            struct mt_str name = mt_proto_get(values, NAME).text;
            if (field.number == THREAD) {
                MT_TRY(mt_proto_ftrace_add_thread(ftrace, (int32_t)key, MT_UNKNOWN_ID, name));
                continue;
            }
            name = mt_str_take(&name, mt_is_not_space);
            mt_buf_printf(&ftrace->kallsyms, "%" PRIx64 " T %.*s\n", key, MT_STR_ARG(name));
        }
    }
    ftrace->damaged += cursor.failed;
    return NULL;
}
