/* The layouts are those of Linux's perf_event.h. */
#include "perf/decode.h"

#include "base/cursor.h"

enum {
    HAS_IP = 1 << 0,
    HAS_TID = 1 << 1,
    HAS_TIME = 1 << 2,
    HAS_ADDRESS = 1 << 3,
    HAS_READ = 1 << 4,
    HAS_CHAIN = 1 << 5,
    HAS_ID = 1 << 6,
    HAS_CPU = 1 << 7,
    HAS_PERIOD = 1 << 8,
    HAS_STREAM = 1 << 9,
    HAS_RAW = 1 << 10,
    HAS_BRANCHES = 1 << 11,
    HAS_REGISTERS = 1 << 12,
    HAS_STACK = 1 << 13,
    HAS_IDENTIFIER = 1 << 16,
};
#define HAS_SERVERS (UINT64_C(1) << 31) /* hiperf on HongMeng */

enum { READ_TIMES = 1 << 0 | 1 << 1, READ_ID = 1 << 2, READ_GROUP = 1 << 3, READ_LOST = 1 << 4 };

enum { BRANCH_CALL_STACK = 1 << 11, BRANCH_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

/* Bit 13 means that a map holds data, a name comes from exec, a fork is synthetic, or a switch
 * takes the thread off its CPU. */
enum { MISC_MODE = 7, MISC_OF_TYPE = 1 << 13, MISC_BUILD_ID = 1 << 14 };

/* Returns the size of the fields that the mask has, which take one word each. */
static size_t size_of(uint64_t mask)
{
    return 8 * (size_t)__builtin_popcountll(mask);
}

static uint64_t word_if(struct mt_cursor *cursor, uint64_t present)
{
    return present ? mt_cursor_u64(cursor) : 0;
}

static enum mt_perf_space space_of(uint16_t misc)
{
    enum { UNKNOWN, KERNEL, USER };
    unsigned mode = misc & MISC_MODE;
    return mode == KERNEL ? MT_PERF_KERNEL : mode <= USER ? MT_PERF_USER : MT_PERF_ELSEWHERE;
}

/* All events of a file keep their ID in the same place. A record that a tool made up has ID 0. */
static const struct mt_perf_attr *find_attr(const struct mt_perf_attrs *attrs,
                                            const struct mt_perf_record *record)
{
    const struct mt_perf_attr *first = &attrs->list.items[0];
    uint64_t type = first->sample_type;
    if (attrs->list.count == 1 || !(type & (HAS_ID | HAS_IDENTIFIER)))
        return first;
    size_t offset;
    if (record->type == MT_PERF_RECORD_SAMPLE)
        offset =
            type & HAS_IDENTIFIER ? 0 : size_of(type & (HAS_IP | HAS_TID | HAS_TIME | HAS_ADDRESS));
    else
        offset = record->body.size - 8 -
                 (type & HAS_IDENTIFIER ? 0 : size_of(type & (HAS_STREAM | HAS_CPU)));
    struct mt_cursor cursor = mt_cursor_at(record->body, offset);
    uint64_t id = mt_cursor_u64(&cursor);
    return id ? mt_perf_attrs_find(attrs, id) : first;
}

static void read_thread(struct mt_cursor *cursor, struct mt_perf_record *record)
{
    record->pid = mt_cursor_u32(cursor);
    record->tid = mt_cursor_u32(cursor);
}

static void read_counters(struct mt_cursor *cursor, uint64_t format,
                          struct mt_perf_sample_parts *parts)
{
    bool group = format & READ_GROUP;
    size_t times = size_of(format & READ_TIMES);
    uint64_t count = group ? mt_cursor_u64(cursor) : 1;
    mt_cursor_bytes(cursor, group ? times : 0);
    parts->counter_id_at = 8 + (group ? 0 : times);
    size_t size = parts->counter_id_at + size_of(format & (READ_ID | READ_LOST));
    parts->counters = mt_cursor_array(cursor, count, size);
    parts->counter_size = format & READ_ID ? size : 0;
}

static void read_branches(struct mt_cursor *cursor, uint64_t type,
                          struct mt_perf_sample_parts *parts)
{
    uint64_t count = mt_cursor_u64(cursor);
    word_if(cursor, type & BRANCH_INDEX);
    struct mt_str branches = mt_cursor_array(cursor, count, 24);
    mt_cursor_array(cursor, type & BRANCH_COUNTERS ? count : 0, 8);
    if (type & BRANCH_CALL_STACK)
        parts->call_branches = branches;
}

static struct mt_str read_words(struct mt_cursor *cursor)
{
    uint64_t count = mt_cursor_u64(cursor);
    return mt_cursor_array(cursor, count, 8);
}

static int64_t as_count(uint64_t value)
{
    return (int64_t)MT_MIN(value, (uint64_t)INT64_MAX);
}

/* Newer versions of perf put the thread, the time off the CPU and the stack in the payload. */
static bool read_off_cpu_payload(struct mt_perf_record *record, struct mt_perf_sample_parts *parts)
{
    struct mt_cursor cursor = {record->sample.raw, false};
    read_thread(&cursor, record);
    record->sample.period = as_count(mt_cursor_u64(&cursor));
    parts->chain = read_words(&cursor);
    record->sample.raw.size = 0;
    return !cursor.failed;
}

static bool read_sample(const struct mt_perf_attr *attr, enum mt_perf_writer writer,
                        struct mt_perf_record *record, struct mt_perf_sample_parts *parts)
{
    struct mt_cursor cursor = {record->body, false};
    uint64_t type = attr->sample_type;
    *parts = (struct mt_perf_sample_parts){.space = space_of(record->misc)};
    record->kind = MT_PERF_SAMPLE;
    record->sample = (struct mt_perf_sample){.attr = attr, .raw = MT_STR("")};
    word_if(&cursor, type & HAS_IDENTIFIER);
    parts->ip = word_if(&cursor, type & HAS_IP);
    if (type & HAS_TID)
        read_thread(&cursor, record);
    record->ts_ns = (int64_t)word_if(&cursor, type & HAS_TIME);
    word_if(&cursor, type & HAS_ADDRESS);
    word_if(&cursor, type & HAS_ID);
    word_if(&cursor, type & HAS_STREAM);
    if (type & HAS_CPU)
        record->cpu = (int32_t)mt_cursor_u64(&cursor);
    record->sample.period = as_count(type & HAS_PERIOD ? mt_cursor_u64(&cursor) : attr->period);
    if (type & HAS_READ)
        read_counters(&cursor, attr->read_format, parts);
    if (type & HAS_CHAIN)
        parts->chain = read_words(&cursor);
    if (type & HAS_RAW)
        record->sample.raw = mt_cursor_bytes(&cursor, mt_cursor_u32(&cursor));
    if (type & HAS_BRANCHES)
        read_branches(&cursor, attr->branch_sample_type, parts);
    if (word_if(&cursor, type & HAS_REGISTERS))
        mt_cursor_bytes(&cursor, size_of(attr->user_registers));
    if (writer == MT_WRITER_HIPERF && type & HAS_SERVERS)
        parts->servers = read_words(&cursor);
    parts->stack = mt_cursor_array(&cursor, word_if(&cursor, type & HAS_STACK), 1);
    word_if(&cursor, parts->stack.size);
    parts->rest = cursor.rest;
    if (record->sample.raw.size && mt_perf_is_off_cpu_time(attr))
        return read_off_cpu_payload(record, parts) && !cursor.failed;
    return !cursor.failed;
}

/* Reads the fields that end a record other than a sample, and takes them off the cursor. */
static void read_ending(uint64_t type, struct mt_cursor *body, struct mt_perf_record *record)
{
    size_t size =
        size_of(type & (HAS_TID | HAS_TIME | HAS_ID | HAS_STREAM | HAS_CPU | HAS_IDENTIFIER));
    if (size > body->rest.size) {
        body->failed = true;
        return;
    }
    struct mt_cursor cursor = mt_cursor_at(body->rest, body->rest.size - size);
    body->rest.size -= size;
    if (type & HAS_TID)
        read_thread(&cursor, record);
    record->ts_ns = (int64_t)word_if(&cursor, type & HAS_TIME);
    mt_cursor_bytes(&cursor, size_of(type & (HAS_ID | HAS_STREAM)));
    if (type & HAS_CPU)
        record->cpu = (int32_t)mt_cursor_u32(&cursor);
}

static struct mt_str read_text(const struct mt_cursor *cursor)
{
    return mt_str_head(cursor->rest, mt_str_find_char(cursor->rest, '\0'));
}

static void read_map(struct mt_cursor *cursor, struct mt_perf_record *record)
{
    struct mt_perf_map *map = &record->map;
    *map = (struct mt_perf_map){.space = space_of(record->misc),
                                .is_data = record->misc & MISC_OF_TYPE,
                                .build_id = MT_STR("")};
    read_thread(cursor, record);
    map->start = mt_cursor_u64(cursor);
    map->size = mt_cursor_u64(cursor);
    map->offset = mt_cursor_u64(cursor);
    if (record->type == MT_PERF_RECORD_MMAP2) {
        size_t id_size = mt_cursor_u32(cursor) & 0xFF;
        struct mt_str id = mt_str_head(mt_cursor_bytes(cursor, 20), id_size);
        if (record->misc & MISC_BUILD_ID)
            map->build_id = id;
        map->protection = (uint32_t)mt_cursor_u64(cursor);
    }
    map->path = read_text(cursor);
}

static enum mt_perf_record_kind read_other(struct mt_cursor *cursor, struct mt_perf_record *record)
{
    switch (record->type) {
    case MT_PERF_RECORD_MMAP:
    case MT_PERF_RECORD_MMAP2:
        read_map(cursor, record);
        return MT_PERF_MAP;
    case MT_PERF_RECORD_COMM:
        read_thread(cursor, record);
        record->comm.name = read_text(cursor);
        record->comm.is_exec = record->misc & MISC_OF_TYPE;
        return MT_PERF_COMM;
    case MT_PERF_RECORD_FORK:
    case MT_PERF_RECORD_EXIT:
        record->pid = mt_cursor_u32(cursor);
        record->fork.parent_pid = mt_cursor_u32(cursor);
        record->tid = mt_cursor_u32(cursor);
        record->fork.parent_tid = mt_cursor_u32(cursor);
        record->fork.is_synthetic = record->misc & MISC_OF_TYPE;
        return record->type == MT_PERF_RECORD_FORK ? MT_PERF_FORK : MT_PERF_EXIT;
    case MT_PERF_RECORD_SWITCH:
    case MT_PERF_RECORD_SWITCH_CPU_WIDE:
        record->switches_out = record->misc & MISC_OF_TYPE;
        return MT_PERF_SWITCH;
    case MT_PERF_RECORD_LOST:
    case MT_PERF_RECORD_LOST_SAMPLES:
        word_if(cursor, record->type == MT_PERF_RECORD_LOST);
        record->lost = as_count(mt_cursor_u64(cursor));
        return MT_PERF_LOST;
    default:
        return MT_PERF_OTHER;
    }
}

enum mt_perf_decoding mt_perf_decode(const struct mt_perf_attrs *attrs, enum mt_perf_writer writer,
                                     struct mt_perf_record *record,
                                     struct mt_perf_sample_parts *parts)
{
    record->ts_ns = 0;
    record->pid = record->tid = 0;
    record->cpu = -1;
    if (record->type == MT_PERF_RECORD_SAMPLE) {
        const struct mt_perf_attr *attr = find_attr(attrs, record);
        if (!attr)
            return MT_PERF_UNKNOWN_ID;
        return read_sample(attr, writer, record, parts) ? MT_PERF_DECODED : MT_PERF_TOO_SHORT;
    }
    struct mt_cursor cursor = {record->body, false};
    const struct mt_perf_attr *first = &attrs->list.items[0];
    if (first->sample_id_all && record->type < MT_PERF_RECORD_FIRST_OF_TOOLS) {
        const struct mt_perf_attr *attr = find_attr(attrs, record);
        read_ending((attr ? attr : first)->sample_type, &cursor, record);
    }
    record->kind = read_other(&cursor, record);
    return cursor.failed ? MT_PERF_TOO_SHORT : MT_PERF_DECODED;
}
