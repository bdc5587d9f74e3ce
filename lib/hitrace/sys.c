/* Reads the records of a binary .sys file. It buffers a few pages of each CPU at a time. */
#include <inttypes.h>

#include "base/number.h"
#include "hitrace/hitrace.h"
#include "hitrace/options.h"
#include "hitrace/page_records.h"
#include "hitrace/sys_index.h"

enum { READ_BYTES = 8 * MT_PAGE_BYTES };

struct cpu_stream {
    size_t next_page;
    uint64_t read_from, read_to; /* the part of the file that is in `bytes` */
    char bytes[READ_BYTES];
};

struct sys_reader {
    struct mt_page_records pages;
    struct mt_sys_index index;
    struct cpu_stream *streams;
    uint64_t bytes_read;
};

static uint64_t page_start(uint64_t entry)
{
    return entry >> MT_SYS_SIZE_BITS;
}

static uint64_t page_end(uint64_t entry)
{
    return page_start(entry) + (entry & ((1U << MT_SYS_SIZE_BITS) - 1));
}

/* Reads a CPU's next page, together with its later pages that directly follow it in the file. */
static struct mt_error *read_ahead(struct sys_reader *self, size_t cpu)
{
    struct cpu_stream *stream = &self->streams[cpu];
    const struct mt_sys_cpu *listed = &self->index.cpus.items[cpu];
    uint64_t from = page_start(listed->pages.items[stream->next_page]), to = from;
    for (size_t i = stream->next_page; i < listed->pages.count; i++) {
        uint64_t entry = listed->pages.items[i];
        if (page_start(entry) != to || page_end(entry) - from > READ_BYTES)
            break;
        to = page_end(entry);
    }
    MT_TRY(mt_context_check(self->pages.records.source->context));
    mt_context_progress(self->pages.records.source->context, self->pages.records.source->name,
                        self->bytes_read += to - from, self->index.file.size);
    MT_TRY(mt_file_read(&self->index.file, from, to - from, stream->bytes));
    stream->read_from = from;
    stream->read_to = to;
    return NULL;
}

static struct mt_error *load_page(struct mt_page_records *pages, size_t cpu, bool *found)
{
    struct sys_reader *self = (struct sys_reader *)pages;
    struct cpu_stream *stream = &self->streams[cpu];
    *found = stream->next_page < self->index.cpus.items[cpu].pages.count;
    if (!*found)
        return NULL;
    uint64_t entry = self->index.cpus.items[cpu].pages.items[stream->next_page];
    if (page_end(entry) > stream->read_to)
        MT_TRY(read_ahead(self, cpu));
    stream->next_page++;
    struct mt_page_stream *out = &pages->streams[cpu];
    out->offset = page_start(entry);
    out->is_cut_off = self->index.cut_off && out->offset + MT_PAGE_BYTES > self->index.file.size;
    mt_page_open(&out->page, self->index.page_kind, MT_PAGE_BYTES,
                 (struct mt_str){stream->bytes + (out->offset - stream->read_from),
                                 page_end(entry) - out->offset});
    return NULL;
}

static void close_sys(struct mt_record_reader *records)
{
    struct sys_reader *self = (struct sys_reader *)records;
    mt_sys_index_deinit(&self->index);
    free(self->streams);
    mt_page_records_deinit(&self->pages);
}

static void report_damage(const struct mt_sys_index *index, struct mt_source *source)
{
    if (index->cut_off)
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "it is cut off at offset %" PRIu64 "; its whole events are read, but the "
                        "names of tasks come last and may be lost. Copy it again, in binary mode",
                        index->file.size);
    else if (index->stray_offset)
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "no segment starts at offset %" PRIu64 ", so the last %s bytes are left "
                        "out. Let hitrace finish, and copy it again, in binary mode",
                        index->stray_offset,
                        mt_label_count((int64_t)(index->file.size - index->stray_offset)).text);
    else if (index->cpus.count && !index->tgids.count)
        mt_source_warn(source, "it lists no processes; that list comes last, so it may be cut off");
    if (index->unknown_type)
        mt_source_warn(source, "passed over a segment of the unknown type %u", index->unknown_type);
}

static struct mt_error *open_sys(struct mt_input *input, const struct mt_read_options *options,
                                 struct mt_source *source, struct mt_record_reader **out)
{
    MT_TRY(
        mt_records_open((struct mt_record_reader){.next = mt_page_records_next, .close = close_sys},
                        sizeof(struct sys_reader), input, options, source, out));
    struct sys_reader *self = (struct sys_reader *)*out;
    MT_TRY(mt_sys_index_read(&self->index, input, self->pages.records.registry, MT_RANK_CAPTURE));
    report_damage(&self->index, source);
    self->streams = calloc(self->index.cpus.count + 1, sizeof *self->streams);
    if (!self->streams)
        return mt_error_no_memory();
    self->pages.load = load_page;
    self->pages.tgids = &self->index.tgids;
    return mt_page_records_start(&self->pages, self->index.cpus.count);
}

const struct mt_format mt_hitrace_sys_format = {
    .name = "sys",
    .family = "hitrace",
    .options = {&mt_kernel_option_group},
    .probe = mt_sys_probe,
    .open_records = open_sys,
};
