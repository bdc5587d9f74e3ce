/* The format is described in Linux's tools/perf/Documentation/perf.data-file-format.txt. */
#include "perf/container.h"

#include <inttypes.h>

#include "base/cursor.h"

enum { PIPE_HEADER_SIZE = 16, HEADER_SIZE = 104, SECTION_SIZE = 16, MAX_ATTR_SIZE = 4096 };

enum {
    FEATURE_HOSTNAME = 3,
    FEATURE_COMMAND = 11,
    FEATURE_DIRECTORY = 24,
    FIRST_OF_SIMPLEPERF = 128,
    FIRST_OF_HIPERF = 192,
};

struct section {
    uint64_t offset;
    uint64_t size;
};

static struct section read_section(struct mt_cursor *cursor)
{
    uint64_t offset = mt_cursor_u64(cursor);
    return (struct section){offset, mt_cursor_u64(cursor)};
}

static bool fits(const struct mt_perf_container *self, struct section section)
{
    return section.offset <= self->file.size && section.size <= self->file.size - section.offset;
}

/* Replaces the content of `bytes` by a section, which must fit. */
static struct mt_error *load(const struct mt_perf_container *self, struct section section,
                             struct mt_buf *bytes)
{
    bytes->size = 0;
    return section.size ? mt_file_read_into(&self->file, section.offset, section.size, bytes)
                        : NULL;
}

static struct mt_error *unusable(const struct mt_perf_container *self, const char *part,
                                 uint64_t offset)
{
    return mt_error_new("%s: byte %" PRIu64 ": %s of this perf.data is cut off or corrupt; copy "
                        "the file again, or record again",
                        self->source->name, offset, part);
}

void mt_perf_container_incomplete(struct mt_perf_container *container, const char *cause)
{
    if (!container->is_incomplete)
        mt_source_count(container->source, MT_DAMAGED_INPUTS, 1, "%s", cause);
    container->is_incomplete = true;
}

static struct mt_error *read_attrs(struct mt_perf_container *self, uint64_t entry_size,
                                   struct section table, struct mt_buf buffers[2])
{
    if (entry_size < MT_PERF_LEAST_ATTR_SIZE + SECTION_SIZE || entry_size > MAX_ATTR_SIZE ||
        table.size < entry_size || !fits(self, table))
        return unusable(self, "the list of events", table.offset);
    uint64_t room = self->file.size; /* the lists of IDs do not overlap */
    for (uint64_t i = 0; i < table.size / entry_size; i++) {
        uint64_t offset = table.offset + i * entry_size;
        MT_TRY(load(self, (struct section){offset, entry_size}, &buffers[0]));
        struct mt_str entry = mt_buf_str(&buffers[0]);
        struct mt_cursor cursor = mt_cursor_at(entry, entry.size - SECTION_SIZE);
        struct section ids = read_section(&cursor);
        if (!fits(self, ids) || ids.size > room)
            return unusable(self, "the list of events", offset);
        room -= ids.size;
        MT_TRY(load(self, ids, &buffers[1]));
        MT_TRY(mt_perf_attrs_add(&self->attrs, mt_str_head(entry, entry.size - SECTION_SIZE),
                                 mt_buf_str(&buffers[1])));
    }
    return NULL;
}

static struct mt_error *find_features(struct mt_perf_container *self, struct mt_buf *buffer)
{
    uint64_t size = MT_MIN(self->file.size - self->data_end, MT_PERF_FEATURES * SECTION_SIZE);
    MT_TRY(load(self, (struct section){self->data_end, size}, buffer));
    struct mt_cursor cursor = {mt_buf_str(buffer), false};
    for (unsigned i = 0; i < MT_PERF_FEATURES; i++) {
        if (!mt_perf_container_has(self, i))
            continue;
        struct section section = read_section(&cursor);
        if (!cursor.failed && fits(self, section))
            self->features[i] =
                (struct mt_perf_feature){.offset = section.offset, .size = section.size};
        else
            mt_perf_container_incomplete(self,
                                         "the file is cut off after its samples, so names of "
                                         "events and functions may be missing; copy it again");
    }
    return NULL;
}

/* The first versions of simpleperf have no features of their own, but also no host name. */
static enum mt_perf_writer find_writer(const struct mt_perf_container *self)
{
    for (unsigned i = MT_PERF_FEATURES; i-- > FIRST_OF_SIMPLEPERF;)
        if (mt_perf_container_has(self, i))
            return i >= FIRST_OF_HIPERF ? MT_WRITER_HIPERF : MT_WRITER_SIMPLEPERF;
    return mt_perf_container_has(self, FEATURE_COMMAND) &&
                   !mt_perf_container_has(self, FEATURE_HOSTNAME)
               ? MT_WRITER_SIMPLEPERF
               : MT_WRITER_PERF;
}

static struct mt_error *check_magic(const struct mt_perf_container *self, struct mt_str magic)
{
    if (mt_str_is(magic, "PERFILE2"))
        return NULL;
    if (mt_str_is(magic, "2ELIFREP"))
        return mt_error_new("%s: this perf.data is from a big-endian machine; give mtrace the text "
                            "that 'perf script' prints for it",
                            self->source->name);
    return mt_error_new("%s: this does not start as a perf.data does; check that --input-format "
                        "matches the file",
                        self->source->name);
}

static struct mt_error *read_header(struct mt_perf_container *self, struct mt_buf buffers[2])
{
    MT_TRY(load(self, (struct section){0, MT_MIN(self->file.size, HEADER_SIZE)}, &buffers[0]));
    struct mt_cursor cursor = {mt_buf_str(&buffers[0]), false};
    MT_TRY(check_magic(self, mt_cursor_bytes(&cursor, 8)));
    self->is_pipe = mt_cursor_u64(&cursor) == PIPE_HEADER_SIZE;
    self->data_offset = PIPE_HEADER_SIZE;
    self->data_end = self->file.size;
    if (self->is_pipe)
        return NULL;
    uint64_t entry_size = mt_cursor_u64(&cursor);
    struct section attrs = read_section(&cursor);
    struct section data = read_section(&cursor);
    read_section(&cursor);
    struct mt_str bits = mt_cursor_bytes(&cursor, sizeof self->feature_bits);
    if (cursor.failed)
        return unusable(self, "the header", 0);
    memcpy(self->feature_bits, bits.data, bits.size);
    if (mt_perf_container_has(self, FEATURE_DIRECTORY))
        return mt_error_new("%s: 'perf record --threads' keeps the samples in other files; give "
                            "mtrace the text that 'perf script' prints for the directory",
                            self->source->name);
    self->writer = find_writer(self);
    MT_TRY(read_attrs(self, entry_size, attrs, buffers));
    self->data_offset = MT_MIN(data.offset, self->file.size);
    if (!data.size) {
        mt_perf_container_incomplete(
            self, "the recorder did not finish this file, so its last samples and its lists of "
                  "symbols and build IDs are missing; stop a recording with Ctrl-C or SIGINT");
    } else if (!fits(self, data)) {
        mt_perf_container_incomplete(
            self, "the file is cut off among its samples, so the later ones and its lists of "
                  "symbols and build IDs are missing; copy it again");
    } else {
        self->data_end = data.offset + data.size;
        return find_features(self, &buffers[0]);
    }
    return NULL;
}

struct mt_error *mt_perf_container_open(struct mt_perf_container *container, struct mt_input *input)
{
    MT_TRY(mt_input_to_file(input, &container->file));
    mt_source_check_input(container->source, input);
    container->is_incomplete = mt_input_damage(input);
    struct mt_buf buffers[2] = {{0}};
    struct mt_error *error = read_header(container, buffers);
    mt_buf_deinit(&buffers[0]);
    mt_buf_deinit(&buffers[1]);
    return error;
}

struct mt_error *mt_perf_container_feature(struct mt_perf_container *container, unsigned feature,
                                           struct mt_str *bytes)
{
    struct mt_perf_feature *section = &container->features[feature];
    if (section->size)
        MT_TRY(load(container, (struct section){section->offset, section->size}, &section->bytes));
    section->size = 0;
    *bytes = mt_buf_str(&section->bytes);
    return NULL;
}

void mt_perf_container_deinit(struct mt_perf_container *container)
{
    mt_perf_attrs_deinit(&container->attrs);
    mt_file_close(&container->file);
    for (size_t i = 0; i < MT_PERF_FEATURES; i++)
        mt_buf_deinit(&container->features[i].bytes);
}
