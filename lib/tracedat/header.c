#include "tracedat/header.h"

#include <inttypes.h>

#include "base/number.h"
#include "hitrace/page_records.h"
#include "tracedat/salvage.h"

enum { MIN_PAGE_BYTES = 64, MAX_PAGE_BYTES = 1 << 20, MAX_NAME_BYTES = 256, LABEL_BYTES = 10 };

/* The IDs of options. A section has the ID of the option that points to it. */
enum id {
    OPTIONS = 0,
    DATE = 1,
    CPU_STATS = 2,
    BUFFER = 3,
    TRACE_CLOCK = 4,
    OFFSET = 7,
    TIME_SHIFT = 12,
    TSC_TO_NS = 14,
    HEADER_INFO = 16,
    FTRACE_EVENTS,
    EVENT_FORMATS,
    KALLSYMS,
    PRINTK,
    CMDLINES,
    BUFFER_TEXT,
};

/* Reads the file, or one section after it has been decompressed. After a failure it gives zeros, so
 * a caller checks `error` once. */
struct parser {
    struct mt_tracedat_header *header;
    struct mt_record_reader *records;
    struct mt_error *error;
    uint64_t at;
    bool in_section;
    struct mt_buf section;
    struct mt_cursor cursor; /* in `section` */
    struct mt_buf taken;

    int64_t version;
    uint32_t page_size, cpu_count;
    bool has_clocks;
    uint32_t stats_instance;
    uint64_t parts[CMDLINES + 1];           /* the offsets of sections, by ID */
    MT_VEC(struct mt_tracedat_cpu) buffers; /* of version 6: `offset` is that of the list of CPUs */
};

static void fail(struct parser *self, struct mt_error *error)
{
    self->error = mt_error_first(self->error, error);
}

static void damaged(struct parser *self, const char *what)
{
    if (!self->error)
        self->error = mt_error_new("%s: the trace.dat is damaged or cut off near offset %" PRIu64
                                   ": %s; copy it again, in binary mode",
                                   self->records->source->name, self->at, what);
}

/* The bytes are valid until the next call. */
static struct mt_str take(struct parser *self, uint64_t size)
{
    const struct mt_file *file = &self->header->file;
    uint64_t left =
        self->in_section ? self->cursor.rest.size : file->size - MT_MIN(self->at, file->size);
    if (size > MT_MIN(left, MT_FORMAT_TEXT_LIMIT))
        damaged(self, "a part of its header is incomplete");
    if (self->error)
        return MT_STR("");
    if (self->in_section)
        return mt_cursor_bytes(&self->cursor, size);
    self->taken.size = 0;
    fail(self, mt_file_read_into(file, self->at, size, &self->taken));
    self->at += size;
    return mt_buf_str(&self->taken);
}

static uint64_t take_uint(struct parser *self, size_t size)
{
    return mt_cursor_uint(&(struct mt_cursor){.rest = take(self, size)}, size);
}

/* Takes a string that ends in a NUL, into `name`. */
static struct mt_str take_name(struct parser *self, char name[MAX_NAME_BYTES])
{
    for (size_t size = 0; size < MAX_NAME_BYTES; size++)
        if (!(name[size] = (char)take_uint(self, 1)))
            return (struct mt_str){name, size};
    damaged(self, "a name does not end");
    return MT_STR("");
}

static uint32_t number_of(struct parser *self, struct mt_str name)
{
    uint32_t number = 0;
    if (name.size)
        fail(self, mt_intern_add(&self->header->names, name, &number));
    return number;
}

/* The size of the page's `commit` field is that of the kernel's long. */
static void read_page_layout(struct parser *self)
{
    if (!mt_str_equal(take(self, sizeof "header_page"), MT_STR("header_page\0")))
        damaged(self, "the layout of its pages is missing");
    struct mt_str text = take(self, take_uint(self, 8));
    text = mt_str_tail(text, mt_str_find(text, MT_STR(" commit;")));
    text = mt_str_tail(text, mt_str_find(text, MT_STR("size:")));
    if (text.size)
        self->header->page_kind =
            mt_str_starts(text, "size:4;") ? MT_PAGE_LINUX_32 : MT_PAGE_LINUX_64;
    take(self, sizeof "header_event");
    take(self, take_uint(self, 8));
}

static void read_formats(struct parser *self)
{
    for (uint64_t left = take_uint(self, 4); left && !self->error; left--) {
        struct mt_str text = take(self, take_uint(self, 8));
        fail(self, mt_registry_add_formats(self->records->registry, text,
                                           self->records->source->name, MT_RANK_CAPTURE));
    }
}

static void read_part(struct parser *self, enum id id)
{
    char name[MAX_NAME_BYTES];
    if (id == HEADER_INFO) {
        read_page_layout(self);
    } else if (id == FTRACE_EVENTS) {
        read_formats(self);
    } else if (id == EVENT_FORMATS) {
        for (uint64_t systems = take_uint(self, 4); systems && !self->error; systems--) {
            take_name(self, name);
            read_formats(self);
        }
    } else {
        enum mt_registry_table table = id == KALLSYMS ? MT_TABLE_KALLSYMS
                                       : id == PRINTK ? MT_TABLE_PRINTK_FORMATS
                                                      : MT_TABLE_CMDLINES;
        struct mt_str text = take(self, take_uint(self, id == CMDLINES ? 8 : 4));
        fail(self, mt_registry_add_table(self->records->registry, table, text));
    }
}

static void add_cpu(struct parser *self, struct mt_tracedat_cpu cpu)
{
    if (cpu.page_size < MIN_PAGE_BYTES || cpu.page_size > MAX_PAGE_BYTES)
        damaged(self, "the size of its pages is impossible");
    if (cpu.cpu >= MT_MAX_PAGE_STREAMS || self->header->cpus.count == MT_MAX_PAGE_STREAMS ||
        cpu.offset > INT64_MAX || cpu.size > INT64_MAX)
        damaged(self, "its list of CPUs is impossible");
    if (cpu.size && !self->error)
        fail(self, MT_VEC_PUSH(&self->header->cpus, cpu));
}

static void refuse_latency(struct parser *self)
{
    fail(self, mt_error_new("%s: this trace.dat holds the text of a latency tracer, which mtrace "
                            "does not read; record trace events instead",
                            self->records->source->name));
}

struct section {
    uint16_t id;
    bool is_packed;
    uint64_t start, end; /* of its content; `end` is beyond that of the file if it is cut off */
};

/* Reads the head of a section, without moving the parser. */
static struct section section_at(struct parser *self, uint64_t offset)
{
    char head[16];
    const struct mt_file *file = &self->header->file;
    struct section section = {.start = UINT64_MAX, .end = UINT64_MAX};
    if (self->error || offset > file->size || file->size - offset < sizeof head)
        return section;
    fail(self, mt_file_read(file, offset, sizeof head, head));
    struct mt_cursor cursor = {.rest = {head, self->error ? 0 : sizeof head}};
    section.id = mt_cursor_u16(&cursor);
    section.is_packed = mt_cursor_u16(&cursor) & 1;
    mt_cursor_u32(&cursor); /* its description */
    uint64_t size = mt_cursor_uint(&cursor, 8);
    section.start = offset + sizeof head;
    section.end = section.start + MT_MIN(size, file->size);
    return section;
}

static void read_buffer(struct parser *self, struct mt_cursor *option)
{
    struct mt_tracedat_cpu cpu = {.offset = mt_cursor_uint(option, 8)};
    cpu.instance = number_of(self, mt_str_split(&option->rest, '\0'));
    if (self->version == 6) {
        fail(self, MT_VEC_PUSH(&self->buffers, cpu));
        return;
    }
    cpu.clock = number_of(self, mt_str_split(&option->rest, '\0'));
    cpu.page_size = mt_cursor_u32(option);
    cpu.is_packed = section_at(self, cpu.offset).is_packed;
    for (uint32_t left = mt_cursor_u32(option); left && !option->failed; left--) {
        cpu.cpu = mt_cursor_u32(option);
        cpu.offset = mt_cursor_uint(option, 8);
        cpu.size = mt_cursor_uint(option, 8);
        add_cpu(self, cpu);
    }
}

/* The text is a CPU's `stats` file, or names the instance to which the following ones belong. */
static void read_stats(struct parser *self, struct mt_str text)
{
    struct mt_tracedat_losses losses = {0};
    while (text.size) {
        struct mt_str line = mt_str_split(&text, '\n');
        int64_t count = 0;
        if (mt_str_eat(&line, "Buffer: "))
            self->stats_instance = number_of(self, line);
        else if (mt_str_eat(&line, "CPU: "))
            mt_take_int(&line, &losses.cpu);
        else if (mt_str_eat(&line, "overrun: ") && mt_take_int(&line, &count))
            losses.overwritten = MT_MAX(count, 0);
        else if ((mt_str_eat(&line, "dropped events: ") || mt_str_eat(&line, "commit overrun: ")) &&
                 mt_take_int(&line, &count))
            losses.dropped = mt_add_clamped(losses.dropped, MT_MAX(count, 0));
    }
    losses.instance = self->stats_instance;
    if (losses.overwritten || losses.dropped)
        fail(self, MT_VEC_PUSH(&self->header->losses, losses));
}

/* The number is decimal or has 0x, and a negative one wraps. */
static uint64_t time_offset(struct mt_str text)
{
    uint64_t value = 0;
    bool negative = mt_str_eat(&text, "-");
    unsigned base = mt_str_eat(&text, "0x") ? 16 : 10;
    mt_take_uint(&text, base, &value);
    return negative ? 0 - value : value;
}

static void read_option(struct parser *self, uint64_t id, struct mt_cursor option)
{
    struct mt_tracedat_clock *clock = &self->header->clock;
    if (id == DATE || id == OFFSET) {
        clock->offset_ns += time_offset(option.rest) * (id == DATE ? 1000 : 1);
    } else if (id == TSC_TO_NS) {
        clock->multiplier = mt_cursor_u32(&option);
        clock->shift = mt_cursor_u32(&option);
    } else if (id == TIME_SHIFT) {
        fail(self, mt_tracedat_clock_read_samples(clock, &option));
    } else if (id == CPU_STATS) {
        read_stats(self, option.rest);
    } else if (id == BUFFER) {
        read_buffer(self, &option);
    } else if (id == BUFFER_TEXT) {
        refuse_latency(self);
    } else if (id >= HEADER_INFO && id <= CMDLINES) {
        self->parts[id] = mt_cursor_uint(&option, 8);
    }
    self->has_clocks |= id == TRACE_CLOCK;
    if (option.failed)
        damaged(self, "an option is incomplete");
}

/* Stops after the ID that ends the list. */
static void read_options(struct parser *self)
{
    for (uint64_t id; (id = take_uint(self, 2)) != OPTIONS;)
        read_option(self, id, (struct mt_cursor){.rest = take(self, take_uint(self, 4))});
}

/* Reads the list of an instance's CPUs, and then the text of its trace_clock file. */
static void read_v6_cpus(struct parser *self, uint32_t instance, struct mt_str label)
{
    struct mt_tracedat_header *header = self->header;
    if (mt_str_starts(label, "latency"))
        refuse_latency(self);
    else if (!mt_str_starts(label, "flyrecord"))
        damaged(self, "its list of CPUs is missing");
    size_t first = header->cpus.count;
    struct mt_tracedat_cpu cpu = {.instance = instance, .page_size = self->page_size};
    for (; cpu.cpu < self->cpu_count && !self->error; cpu.cpu++) {
        cpu.offset = take_uint(self, 8);
        cpu.size = take_uint(self, 8);
        add_cpu(self, cpu);
    }
    uint64_t size = self->has_clocks && self->at + 8 <= header->file.size ? take_uint(self, 8) : 0;
    if (size > MAX_NAME_BYTES || self->at + size > header->file.size)
        return;
    struct mt_str clocks = take(self, size);
    mt_str_split(&clocks, '[');
    uint32_t clock = number_of(self, mt_str_split(&clocks, ']'));
    for (size_t i = first; i < header->cpus.count; i++)
        header->cpus.items[i].clock = clock;
}

static void report_cut(struct parser *self, const char *effect)
{
    self->header->is_cut_off = true;
    mt_source_count(self->records->source, MT_DAMAGED_INPUTS, 1,
                    "it is cut off at offset %" PRIu64 ", %s. Copy it again, in binary mode",
                    self->header->file.size, effect);
}

static void read_v6(struct parser *self)
{
    for (enum id id = HEADER_INFO; id <= CMDLINES; id++)
        read_part(self, id);
    self->cpu_count = (uint32_t)take_uint(self, 4);
    struct mt_str label = take(self, LABEL_BYTES);
    if (mt_str_starts(label, "options")) {
        read_options(self);
        label = take(self, LABEL_BYTES);
    }
    read_v6_cpus(self, 0, label);
    for (size_t i = 0; i < self->buffers.count && !self->error; i++) {
        uint64_t offset = self->buffers.items[i].offset, size = self->header->file.size;
        if (offset > size || size - offset < LABEL_BYTES + (uint64_t)self->cpu_count * 16) {
            report_cut(self, "so the events of a buffer instance are lost");
            break;
        }
        if (offset < self->at)
            damaged(self, "its buffer instances overlap");
        self->at = offset;
        read_v6_cpus(self, self->buffers.items[i].instance, take(self, LABEL_BYTES));
    }
}

static void enter_section(struct parser *self, enum id id, uint64_t offset)
{
    struct mt_tracedat_header *header = self->header;
    self->in_section = false;
    self->at = offset;
    struct section section = section_at(self, offset);
    if (section.id != id || section.end > header->file.size)
        damaged(self, "a section is missing or incomplete");
    self->at = section.start;
    if (!section.is_packed || self->error)
        return;
    struct mt_tracedat_block block;
    fail(self, mt_tracedat_block_read(&header->file, header->packing, self->at,
                                      MT_FORMAT_TEXT_LIMIT, &self->section, &block));
    if (!block.is_whole)
        damaged(self, "a section cannot be decompressed");
    self->in_section = true;
    self->cursor = (struct mt_cursor){.rest = mt_buf_str(&self->section)};
}

static void salvage_cpus(struct parser *self, struct section section)
{
    struct mt_tracedat_header *header = self->header;
    if (header->cpus.count && MT_VEC_LAST(&header->cpus)->offset >= section.start)
        return; /* its list survived */
    struct mt_tracedat_cpu cpu = {.instance = number_of(self, MT_STR("(unlisted)")),
                                  .page_size = MT_MAX(self->page_size, 1),
                                  .is_packed = section.is_packed};
    for (uint64_t end = section.start; !self->error; cpu.cpu++) {
        cpu.offset = (end + cpu.page_size - 1) / cpu.page_size * cpu.page_size;
        if (cpu.offset >= MT_MIN(section.end, header->file.size))
            break;
        fail(self, mt_tracedat_find_cpu_end(&header->file, cpu.is_packed, cpu.page_size, cpu.offset,
                                            section.end, &end));
        cpu.size = end - cpu.offset;
        add_cpu(self, cpu);
    }
}

/* Sections follow each other, so they can be found without the options that point to them. */
static void salvage_sections(struct parser *self, uint64_t offset)
{
    size_t listed = self->header->cpus.count;
    while (offset < self->header->file.size && !self->error) {
        struct section section = section_at(self, offset);
        if (section.id >= HEADER_INFO && section.id <= CMDLINES)
            self->parts[section.id] = offset;
        else if (section.id == BUFFER)
            salvage_cpus(self, section);
        offset = section.end;
    }
    if (!self->header->cpus.count)
        damaged(self, "it ends before its first event");
    if (!self->error)
        report_cut(self,
                   self->header->cpus.count > listed
                       ? "before its list of CPUs, so their numbers are guessed, and the last "
                         "ones may be absent"
                       : "so any further buffer instances are lost");
}

static void read_v7(struct parser *self)
{
    enum { MAX_OPTION_LISTS = 4096 };
    char name[MAX_NAME_BYTES];
    struct mt_str packing = take_name(self, name);
    if (!self->error)
        fail(self,
             mt_tracedat_packing_of(packing, self->records->source->name, &self->header->packing));
    take_name(self, name); /* the version of the compressor */
    uint64_t offset = take_uint(self, 8), first_section = self->at;
    for (int lists = 0; offset && !self->error; lists++) {
        if (section_at(self, offset).end > self->header->file.size) {
            salvage_sections(self, first_section);
            break;
        }
        if (lists == MAX_OPTION_LISTS)
            damaged(self, "its lists of options form a circle");
        enter_section(self, OPTIONS, offset);
        read_options(self);
        take(self, 4);
        offset = take_uint(self, 8);
    }
    if (!self->parts[HEADER_INFO])
        damaged(self, "its options are missing");
    for (enum id id = HEADER_INFO; id <= CMDLINES; id++) {
        if (self->parts[id]) {
            enter_section(self, id, self->parts[id]);
            read_part(self, id);
        }
    }
}

static void read_start(struct parser *self)
{
    const char *origin = self->records->source->name;
    char name[MAX_NAME_BYTES];
    if (!mt_str_is(take(self, strlen(MT_TRACEDAT_MAGIC)), MT_TRACEDAT_MAGIC))
        damaged(self, "it does not start as a trace.dat does");
    struct mt_str version = take_name(self, name);
    if (!mt_parse_int(version, &self->version) || self->version < 6 || self->version > 7)
        fail(self, mt_error_new("%s: this trace.dat has version %.*s, and mtrace reads 6 and 7; "
                                "pipe 'trace-cmd report -t' into mtrace",
                                origin, MT_STR_ARG(mt_str_head(version, 8))));
    if (take_uint(self, 1))
        fail(self, mt_error_new("%s: this trace.dat is from a big-endian kernel, which mtrace does "
                                "not read; pipe 'trace-cmd report -t' into mtrace",
                                origin));
    self->header->page_kind = take_uint(self, 1) == 4 ? MT_PAGE_LINUX_32 : MT_PAGE_LINUX_64;
    self->page_size = (uint32_t)take_uint(self, 4);
}

/* Ranges that do not overlap keep the work in proportion to the file. */
static void check_ranges(struct parser *self)
{
    const struct mt_tracedat_header *header = self->header;
    uint64_t size = header->file.size, sum = 0;
    for (size_t i = 0; i < header->cpus.count && !self->error; i++) {
        const struct mt_tracedat_cpu *cpu = &header->cpus.items[i];
        sum += MT_MIN(cpu->size, size - MT_MIN(cpu->offset, size));
        if (sum > size)
            damaged(self, "the data of its CPUs overlap");
        else if (cpu->offset + cpu->size > size && !header->is_cut_off)
            report_cut(self, "so the last CPUs lose some or all of their events");
    }
}

struct mt_error *mt_tracedat_header_read(struct mt_tracedat_header *header,
                                         struct mt_record_reader *records)
{
    MT_TRY(mt_input_to_file(records->input, &header->file));
    struct parser parser = {.header = header, .records = records};
    read_start(&parser);
    if (parser.version == 6)
        read_v6(&parser);
    else
        read_v7(&parser);
    check_ranges(&parser);
    mt_buf_deinit(&parser.section);
    mt_buf_deinit(&parser.taken);
    MT_VEC_FREE(&parser.buffers);
    return parser.error;
}

struct mt_error *mt_tracedat_add_formats(struct mt_record_reader *records, struct mt_str bytes)
{
    struct mt_tracedat_header header = {0};
    struct parser parser = {
        .header = &header, .records = records, .in_section = true, .cursor = {.rest = bytes}};
    take(&parser, strlen(MT_TRACEDAT_MAGIC));
    take_name(&parser, (char[MAX_NAME_BYTES]){0}); /* the version */
    take(&parser, 1 + 1 + 4); /* the byte order, and the sizes of a long and of a page */
    /* Version 0.5 ends before the names of threads. */
    for (enum id id = HEADER_INFO;
         id < CMDLINES || (id == CMDLINES && parser.cursor.rest.size >= 8); id++)
        read_part(&parser, id);
    if (parser.error == mt_error_no_memory())
        return parser.error;
    mt_source_count(records->source, MT_BAD_BLOCKS, parser.error != NULL,
                    "its event formats are damaged; copy the file again, or give --formats");
    mt_error_destroy(parser.error);
    return NULL;
}

void mt_tracedat_header_deinit(struct mt_tracedat_header *header)
{
    mt_file_close(&header->file);
    MT_VEC_FREE(&header->clock.samples);
    mt_intern_deinit(&header->names);
    MT_VEC_FREE(&header->cpus);
    MT_VEC_FREE(&header->losses);
}
