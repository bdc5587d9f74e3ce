/* Reads the pages of a trace.dat, a few of each CPU at a time, and accounts for its losses. */
#include <inttypes.h>

#include "hitrace/options.h"
#include "hitrace/page_records.h"
#include "tracedat/header.h"
#include "tracedat/tracedat.h"

/* trace-cmd puts ten pages into a compressed block. */
enum { READ_BYTES = 64 * 1024, MAX_BLOCK_PAGES = 256, BLOCK_COUNT_BYTES = 4 };

struct stream {
    struct mt_tracedat_cpu where;
    uint64_t at, end; /* the part of the file that is not read yet */
    uint64_t read_at; /* where `bytes` came from */
    struct mt_buf bytes;
    size_t used;
    bool is_cut_off;
    int64_t counted; /* the lost events that its pages have reported */
};

/* The latest event of a CPU. */
struct last_event {
    uint32_t instance;
    uint64_t hash;
};

struct dat_reader {
    struct mt_page_records pages;
    struct mt_tracedat_header header;
    MT_VEC(struct stream) streams;
    bool has_instances; /* several */
    MT_VEC(struct last_event) last_events;
    struct mt_buf text;
    uint64_t bytes_read;
    size_t losses_given;
    struct mt_record loss;
};

/* Reads a stream's next pages. A damaged block gives none, and sets *is_lost. */
static struct mt_error *read_more(struct dat_reader *self, struct stream *stream, bool *is_lost)
{
    struct mt_source *source = self->pages.records.source;
    const struct mt_file *file = &self->header.file;
    size_t page_size = stream->where.page_size;
    MT_TRY(mt_context_check(source->context));
    stream->read_at = stream->at;
    stream->used = stream->bytes.size = 0;
    if (stream->where.is_packed) {
        struct mt_tracedat_block block;
        MT_TRY(mt_tracedat_block_read(file, self->header.packing, stream->at,
                                      MAX_BLOCK_PAGES * page_size, &stream->bytes, &block));
        *is_lost |= !block.is_whole;
        if (!block.is_whole && !(stream->is_cut_off && block.end > file->size))
            mt_source_count(source, MT_BAD_BLOCKS, 1,
                            "the block at offset %" PRIu64
                            " cannot be decompressed, so its events are lost",
                            stream->at);
        stream->at = MT_MIN(block.end, stream->end);
    } else {
        size_t size = MT_MAX(READ_BYTES / page_size, 1) * page_size;
        size = MT_MIN(size, stream->end - stream->at);
        MT_TRY(mt_file_read_into(file, stream->at, size, &stream->bytes));
        stream->at += size;
    }
    mt_context_progress(source->context, source->name,
                        self->bytes_read += stream->at - stream->read_at, file->size);
    return NULL;
}

static struct mt_error *load_page(struct mt_page_records *pages, size_t index, bool *found)
{
    struct dat_reader *self = (struct dat_reader *)pages;
    struct stream *stream = &self->streams.items[index];
    bool is_lost = false;
    while (stream->used == stream->bytes.size && stream->at < stream->end)
        MT_TRY(read_more(self, stream, &is_lost));
    stream->is_cut_off |= is_lost && stream->used == stream->bytes.size;
    *found = stream->used < stream->bytes.size;
    if (!*found)
        return NULL;
    struct mt_page_stream *out = &pages->streams[index];
    size_t page_size = stream->where.page_size;
    struct mt_str bytes =
        mt_str_head(mt_str_tail(mt_buf_str(&stream->bytes), stream->used), page_size);
    out->cpu = stream->where.cpu;
    out->offset = stream->read_at + (stream->where.is_packed ? 0 : stream->used);
    out->is_cut_off = stream->is_cut_off && bytes.size < page_size;
    stream->used += bytes.size;
    mt_page_open(&out->page, self->header.page_kind, page_size, bytes);
    if (out->page.has_loss)
        stream->counted = mt_add_clamped(stream->counted, MT_MAX(out->page.lost, 1));
    out->page.has_loss |= is_lost;
    return NULL;
}

static uint64_t convert_time(const struct mt_page_records *pages, int64_t cpu, uint64_t timestamp)
{
    return mt_tracedat_clock_ns(&((const struct dat_reader *)pages)->header.clock, cpu, timestamp);
}

/* An event that is enabled in two instances is written to one and then to the other. The texts are
 * compared because the padding of a payload is arbitrary. */
static struct mt_error *find_repeat(struct dat_reader *self, const struct mt_record *record,
                                    bool *is_repeat)
{
    self->text.size = 0;
    mt_buf_add(&self->text, record->name);
    MT_TRY(mt_registry_render(self->pages.records.registry, record->format, record->payload,
                              &self->text, NULL));
    struct last_event event = {self->streams.items[self->pages.current].where.instance,
                               mt_hash_text(mt_buf_str(&self->text)) + (uint64_t)record->pid};
    MT_TRY(MT_VEC_COVER(&self->last_events, record->cpu));
    struct last_event *last = &self->last_events.items[record->cpu];
    *is_repeat = last->hash == event.hash && last->instance != event.instance;
    if (*is_repeat)
        mt_source_count(self->pages.records.source, MT_REPEATED_LINES, 1,
                        "several buffer instances recorded the same %.*s; such events count once",
                        MT_STR_ARG(record->name));
    else
        *last = event;
    return NULL;
}

/* A page that is full has no room for the number of events lost before it, and a buffer that drops
 * new events flags no page. The kernel's statistics have both numbers. */
static int64_t count_unreported(struct dat_reader *self, const struct mt_tracedat_losses *losses)
{
    int64_t counted = 0;
    for (size_t i = 0; i < self->streams.count; i++) {
        const struct stream *stream = &self->streams.items[i];
        if (stream->where.instance == losses->instance && stream->where.cpu == losses->cpu)
            counted = stream->counted;
    }
    int64_t more = MT_MAX(losses->overwritten - counted, 0);
    mt_source_count(
        self->pages.records.source, counted ? MT_LOST_EVENTS : MT_OVERWRITTEN_EVENTS, more,
        "the kernel's buffer overwrote %s event%s on CPU %" PRId64 "; record with a larger buffer",
        mt_label_count(losses->overwritten).text, mt_plural(losses->overwritten), losses->cpu);
    return losses->dropped;
}

/* After the last event, gives a loss for each CPU whose data stops early. */
static const struct mt_record *next_final_loss(struct dat_reader *self)
{
    size_t listed = MT_MIN(self->header.losses.count, MT_MAX_PAGE_STREAMS);
    self->loss = (struct mt_record){.is_loss = true};
    while (self->losses_given < listed + self->streams.count) {
        size_t at = self->losses_given++;
        if (at < listed) {
            self->loss.cpu = MT_MAX(self->header.losses.items[at].cpu, 0);
            self->loss.lost = count_unreported(self, &self->header.losses.items[at]);
            if (self->loss.lost)
                return &self->loss;
        } else if (self->streams.items[at - listed].is_cut_off) {
            self->loss.cpu = self->streams.items[at - listed].where.cpu;
            return &self->loss;
        }
    }
    return NULL;
}

static struct mt_error *next(struct mt_record_reader *records, const struct mt_record **record)
{
    struct dat_reader *self = (struct dat_reader *)records;
    for (bool is_repeat = true; is_repeat;) {
        MT_TRY(mt_page_records_next(records, record));
        is_repeat = false;
        if (!*record)
            *record = next_final_loss(self);
        else if (self->has_instances && records->for_timeline && !(*record)->is_loss)
            MT_TRY(find_repeat(self, *record, &is_repeat));
    }
    return NULL;
}

static struct mt_str name_of(const struct dat_reader *self, uint32_t number)
{
    return number ? mt_intern_text(&self->header.names, number) : MT_STR("");
}

static void check_clock(struct dat_reader *self, struct mt_str clock)
{
    static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    for (size_t i = 0; i < MT_COUNT(counters) && !self->header.clock.multiplier; i++)
        if (mt_str_is(clock, counters[i]))
            mt_source_count(self->pages.records.source, MT_CLOCK_FAULTS, 1,
                            "its clock '%s' does not count nanoseconds, but is read as if it did, "
                            "so its times are wrong; record with 'trace-cmd record -C mono'",
                            counters[i]);
}

static struct mt_error *add_streams(struct dat_reader *self)
{
    const struct mt_tracedat_header *header = &self->header;
    for (size_t i = 0; i < header->cpus.count; i++) {
        struct mt_tracedat_cpu cpu = header->cpus.items[i], first = header->cpus.items[0];
        if (!i)
            check_clock(self, name_of(self, cpu.clock));
        if (cpu.clock && first.clock && cpu.clock != first.clock &&
            cpu.instance != header->cpus.items[i - 1].instance)
            mt_source_count(
                self->pages.records.source, MT_CLOCK_FAULTS, 1,
                "the buffer instance '%.*s' has the clock '%.*s' and not '%.*s', so its "
                "events are misplaced among the others; record all with the same -C",
                MT_STR_ARG(name_of(self, cpu.instance)), MT_STR_ARG(name_of(self, cpu.clock)),
                MT_STR_ARG(name_of(self, first.clock)));
        self->has_instances |= cpu.instance != first.instance;
        /* Compressed data starts with the count of its blocks, which its size may leave out. */
        uint64_t start = cpu.offset + (cpu.is_packed ? BLOCK_COUNT_BYTES : 0);
        uint64_t end = cpu.offset + cpu.size;
        struct stream stream = {.where = cpu,
                                .at = start,
                                .end = MT_MIN(end, header->file.size),
                                .is_cut_off = end > header->file.size};
        MT_TRY(MT_VEC_PUSH(&self->streams, stream));
    }
    return NULL;
}

static void close_dat(struct mt_record_reader *records)
{
    struct dat_reader *self = (struct dat_reader *)records;
    for (size_t i = 0; i < self->streams.count; i++)
        mt_buf_deinit(&self->streams.items[i].bytes);
    MT_VEC_FREE(&self->streams);
    MT_VEC_FREE(&self->last_events);
    mt_buf_deinit(&self->text);
    mt_tracedat_header_deinit(&self->header);
    mt_page_records_deinit(&self->pages);
}

static struct mt_error *open_dat(struct mt_input *input, const struct mt_read_options *options,
                                 struct mt_source *source, struct mt_record_reader **out)
{
    MT_TRY(mt_records_open((struct mt_record_reader){.next = next, .close = close_dat},
                           sizeof(struct dat_reader), input, options, source, out));
    struct dat_reader *self = (struct dat_reader *)*out;
    MT_TRY(mt_tracedat_header_read(&self->header, *out));
    MT_TRY(add_streams(self));
    const struct mt_tracedat_clock *clock = &self->header.clock;
    self->pages.load = load_page;
    if (clock->samples.count || clock->multiplier || clock->offset_ns)
        self->pages.convert_time = convert_time;
    return mt_page_records_start(&self->pages, self->streams.count);
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, strlen(MT_TRACEDAT_MAGIC), &head));
    *matches = mt_str_starts(head, MT_TRACEDAT_MAGIC);
    return NULL;
}

const struct mt_format mt_tracedat_format = {
    .name = "trace.dat",
    .family = "hitrace",
    .options = {&mt_kernel_option_group},
    .probe = probe,
    .open_records = open_dat,
};
