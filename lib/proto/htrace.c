/* Reads the container that HarmonyOS's hiprofiler writes for SmartPerf. It is a series of sections,
 * each with a header. A section holds the packets of plugins, a perf.data, or the file of a plugin
 * that stands alone. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/number.h"
#include "hitrace/options.h"
#include "io/protobuf_reader.h"
#include "proto/ftrace.h"
#include "proto/proto.h"

#define MAGIC "OHOSPROF"

enum {
    MAGIC_BYTES = 8,
    HEADER_BYTES = 1024,
    KIND_AT = 56,
    PLUGIN_NAME_AT = 108,
    PLUGIN_NAME_BYTES = 128,
    LENGTH_BYTES = 4,
    MAX_PACKET_BYTES = 256 * 1024 * 1024,
    MAX_NAMED_PLUGINS = 32,
};

enum { PERF_SECTION = 1, STANDALONE_SECTION = 1000 }; /* any other kind holds packets */

struct htrace_reader {
    struct mt_record_reader records;
    struct mt_proto_ftrace *ftrace;
    bool has_ftrace_plugin;
    bool has_ended; /* early, at damage */
    struct mt_file perf_data;
    struct mt_intern plugins;               /* those that are left out */
    int64_t packets[MAX_NAMED_PLUGINS + 1]; /* by the plugin's number; 0 is for all others */
    struct mt_buf text;
};

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, MAGIC_BYTES, &head));
    *matches = mt_str_starts(head, MAGIC);
    return NULL;
}

static struct mt_error *leave_out(struct htrace_reader *self, struct mt_str plugin)
{
    plugin = mt_str_head(plugin, PLUGIN_NAME_BYTES);
    plugin = mt_str_take(&plugin, mt_is_printable_ascii);
    uint32_t number = mt_intern_find(&self->plugins, plugin);
    if (!number && mt_intern_limit(&self->plugins) <= MAX_NAMED_PLUGINS)
        MT_TRY(mt_intern_add(&self->plugins, plugin, &number));
    self->packets[number]++;
    return NULL;
}

static void end_cut_off(struct htrace_reader *self, uint64_t offset)
{
    self->has_ended = true;
    if (!mt_input_damage(self->records.input)) /* which says so itself */
        mt_source_count(self->records.source, MT_DAMAGED_INPUTS, 1,
                        "it is cut off at offset %" PRIu64 "; its whole events are read. Copy it "
                        "again, in binary mode",
                        offset);
}

static void end_at_stray_bytes(struct htrace_reader *self)
{
    self->has_ended = true;
    mt_source_count(self->records.source, MT_DAMAGED_INPUTS, 1,
                    "no packet or header starts at offset %" PRIu64 ", so the rest is left out. "
                    "Copy it again, in binary mode",
                    mt_input_offset(self->records.input));
}

/* Sets *is_packet to false if the bytes do not even start with a plugin's name. */
static struct mt_error *read_packet(struct htrace_reader *self, struct mt_str packet, bool is_cut,
                                    bool *is_packet)
{
    enum { NAME = 1, PAYLOAD = 3 };
    struct mt_str name = MT_STR(""), payload = MT_STR("");
    struct mt_cursor cursor = {.rest = packet};
    for (struct mt_protobuf_field field; mt_protobuf_next_or_cut(&cursor, &field);) {
        if (field.number == NAME && !cursor.failed)
            name = field.bytes;
        else if (field.number == PAYLOAD)
            payload = field.bytes;
    }
    *is_packet = name.size;
    if (!name.size || mt_str_ends(name, "_config"))
        return NULL;
    if (!mt_str_is(name, "ftrace-plugin") && !mt_str_ends(name, "/libftrace_plugin.z.so"))
        return leave_out(self, name);
    mt_source_count(self->records.source, MT_BAD_BLOCKS, cursor.failed && !is_cut,
                    "the packet at offset %" PRIu64 " is corrupt, and may lack events",
                    mt_input_offset(self->records.input));
    self->has_ftrace_plugin = true;
    struct mt_str clock = {0};
    MT_TRY(mt_proto_ftrace_add_result(self->ftrace, payload, &clock));
    if (mt_str_is(clock, "boot") || mt_str_is(clock, "mono"))
        self->records.source->clock.name = mt_str_is(clock, "boot") ? "boot" : "mono";
    return NULL;
}

/* The recorder writes a section's length last. So the packets run to the next header or to the end
 * of the input, and the length only shows whether some are absent. */
static struct mt_error *read_packets(struct htrace_reader *self, uint64_t size)
{
    struct mt_input *input = self->records.input;
    uint64_t start = mt_input_offset(input);
    while (!self->has_ended) {
        uint64_t offset = mt_input_offset(input);
        struct mt_str bytes;
        MT_TRY(mt_context_check(self->records.source->context));
        MT_TRY(mt_input_peek(input, MAGIC_BYTES, &bytes));
        if (!bytes.size || mt_str_starts(bytes, MAGIC)) {
            if (offset - start < size)
                end_cut_off(self, offset);
            else if (offset - start > size)
                mt_source_warn(self->records.source,
                               "it has more packets than its header says, so the recorder did not "
                               "finish; the last events may be absent");
            self->has_ended = !bytes.size;
            break;
        }
        struct mt_cursor cursor = {.rest = bytes};
        size_t length = mt_cursor_u32(&cursor);
        bool is_cut = cursor.failed, is_packet = false;
        if (!is_cut && length <= MAX_PACKET_BYTES) {
            MT_TRY(mt_input_peek(input, LENGTH_BYTES + length, &bytes));
            bytes = mt_str_head(bytes, LENGTH_BYTES + length);
            is_cut = bytes.size < LENGTH_BYTES + length;
            MT_TRY(read_packet(self, mt_str_tail(bytes, LENGTH_BYTES), is_cut, &is_packet));
        }
        if (is_cut)
            end_cut_off(self, offset + bytes.size);
        else if (is_packet)
            mt_input_skip(input, bytes.size);
        else
            end_at_stray_bytes(self);
    }
    return NULL;
}

/* Consumes a section's body, and appends it to `copy` unless that is NULL. */
static struct mt_error *pass_body(struct htrace_reader *self, uint64_t size, struct mt_file *copy)
{
    struct mt_input *input = self->records.input;
    while (size && !self->has_ended) {
        struct mt_str bytes;
        MT_TRY(mt_context_check(self->records.source->context));
        MT_TRY(mt_input_peek(input, 1, &bytes));
        bytes.size = (size_t)MT_MIN(bytes.size, size);
        if (!bytes.size)
            end_cut_off(self, mt_input_offset(input));
        else if (copy)
            MT_TRY(mt_file_append(copy, bytes));
        mt_input_skip(input, bytes.size);
        size -= bytes.size;
    }
    return NULL;
}

/* The header has what six clocks showed at one instant, or zeros. */
static void read_clocks(struct mt_source_clock *clock, struct mt_str header)
{
    static const struct {
        const char *name;
        size_t at;
    } clocks[] = {{"boot", 60}, {"real", 68}, {"mono", 84}, {"mono_raw", 100}};
    for (size_t i = 0; i < MT_COUNT(clocks); i++) {
        struct mt_cursor cursor = mt_cursor_at(header, clocks[i].at);
        clock->readings[i].name = clocks[i].name;
        clock->readings[i].ns = (int64_t)mt_cursor_u64(&cursor);
    }
}

static struct mt_error *read_section(struct htrace_reader *self)
{
    struct mt_input *input = self->records.input;
    struct mt_str header;
    MT_TRY(mt_input_peek(input, HEADER_BYTES, &header));
    bool has_magic = mt_str_starts(header, MAGIC);
    if (!mt_input_offset(input) && (!has_magic || header.size < HEADER_BYTES))
        return mt_error_new(has_magic ? "%s: this SmartPerf trace is cut off in its header; copy "
                                        "it again, in binary mode"
                                      : "%s: it does not start with " MAGIC ", as a SmartPerf "
                                        "trace does; leave out --input-format",
                            self->records.source->name);
    if (!header.size)
        self->has_ended = true;
    else if (!has_magic)
        end_at_stray_bytes(self);
    else if (header.size < HEADER_BYTES)
        end_cut_off(self, mt_input_offset(input) + header.size);
    if (self->has_ended)
        return NULL;

    struct mt_cursor cursor = mt_cursor_at(header, MAGIC_BYTES);
    uint64_t size = mt_cursor_uint(&cursor, sizeof size);
    size -= MT_MIN(size, HEADER_BYTES);
    cursor = mt_cursor_at(header, KIND_AT);
    uint32_t kind = mt_cursor_u32(&cursor);
    if (kind != PERF_SECTION && kind != STANDALONE_SECTION)
        read_clocks(&self->records.source->clock, header);
    bool is_first_profile = kind == PERF_SECTION && !self->perf_data.size;
    if (kind == STANDALONE_SECTION)
        MT_TRY(leave_out(self, mt_str_tail(header, PLUGIN_NAME_AT)));
    else if (kind == PERF_SECTION && !is_first_profile)
        MT_TRY(leave_out(self, MT_STR("a further perf.data")));
    mt_input_skip(input, HEADER_BYTES);
    if (kind == PERF_SECTION || kind == STANDALONE_SECTION)
        return pass_body(self, size, is_first_profile ? &self->perf_data : NULL);
    return read_packets(self, size);
}

/* Lists the plugins that are left out in `text`, as "NAME (3 packets), ...". */
static void list_plugins(struct htrace_reader *self)
{
    size_t limit = mt_intern_limit(&self->plugins);
    for (size_t i = 1; i <= limit; i++) {
        uint32_t number = (uint32_t)(i % limit);
        int64_t count = self->packets[number];
        if (count)
            mt_buf_printf(&self->text, "%s%s (%s packet%s)", self->text.size ? ", " : "",
                          number ? mt_intern_text(&self->plugins, number).data : "others",
                          mt_label_count(count).text, mt_plural(count));
    }
}

static struct mt_error *finish(struct htrace_reader *self)
{
    struct mt_source *source = self->records.source;
    list_plugins(self);
    const char *plugins = mt_buf_c_str(&self->text);
    MT_TRY(mt_buf_error(&self->text));
    if (!self->has_ftrace_plugin && !self->perf_data.size)
        return mt_error_new("%s: this SmartPerf trace has no kernel events and no samples%s%s; "
                            "record it with ftrace-plugin or hiperf-plugin",
                            source->name, *plugins ? ", only " : "", plugins);
    if (*plugins)
        mt_source_warn(source, "left out the data of %s", plugins);
    source->embedded_name = "perf.data";
    return self->perf_data.size ? mt_input_open_file(source->context, &self->perf_data,
                                                     source->name, &source->embedded)
                                : NULL;
}

static struct mt_error *next(struct mt_record_reader *records, const struct mt_record **record)
{
    MT_TRY(mt_proto_ftrace_next(((struct htrace_reader *)records)->ftrace, record));
    if (!*record && records->source->embedded && !records->for_timeline)
        mt_source_warn(records->source, "left out its perf.data, which export, query and why read");
    return NULL;
}

static void close_htrace(struct mt_record_reader *records)
{
    struct htrace_reader *self = (struct htrace_reader *)records;
    mt_proto_ftrace_destroy(self->ftrace);
    mt_file_close(&self->perf_data);
    mt_intern_deinit(&self->plugins);
    mt_buf_deinit(&self->text);
}

static struct mt_error *open_htrace(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_source *source, struct mt_record_reader **out)
{
    MT_TRY(mt_records_open((struct mt_record_reader){.next = next, .close = close_htrace},
                           sizeof(struct htrace_reader), input, options, source, out));
    struct htrace_reader *self = (struct htrace_reader *)*out;
    MT_TRY(mt_proto_ftrace_create(&self->records, MT_SCHEMA_SMARTPERF, &self->ftrace));
    while (!self->has_ended)
        MT_TRY(read_section(self));
    return finish(self);
}

const struct mt_format mt_htrace_format = {
    .name = "htrace",
    .family = "hitrace",
    .binary = true,
    .options = {&mt_kernel_option_group},
    .probe = probe,
    .open_records = open_htrace,
};
