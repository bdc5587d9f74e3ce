#include "hiperf/perf_data.h"

#include "event/trace.h"
#include "perf/symbols.h"
#include "tracedat/header.h"

struct loader {
    struct mt_hiperf_dump *dump;
    struct mt_perf_file *file;
    struct mt_perf_symbols *symbols;
    struct mt_buf chain;
    int64_t count;
    bool lacks_cpu;
};

/* simpleperf weighs an off-CPU recording in a way that weights.h does not know. */
bool mt_hiperf_has_payloads(const struct mt_perf_file *file)
{
    bool found = false;
    for (size_t i = 0; i < file->attrs.count; i++)
        found |=
            file->attrs.items[i].type == MT_PERF_TYPE_TRACEPOINT && file->attrs.items[i].payloads;
    return found && (!file->off_cpu || file->writer == MT_WRITER_HIPERF);
}

/* An attr's index plus 1 serves as the ID of its counter. */
static struct mt_error *add_attr(struct mt_hiperf_dump *dump, const struct mt_perf_attr *from)
{
    bool is_tracepoint = from->type == MT_PERF_TYPE_TRACEPOINT;
    struct mt_hiperf_attr attr = {
        .is_counter = !is_tracepoint,
        .raw_id = is_tracepoint && from->config <= UINT16_MAX ? (int32_t)from->config : -1};
    /* Without a group, the name was made up from the ID, and a format may know a better one. */
    if (!is_tracepoint || mt_str_has(from->name, ":"))
        MT_TRY(mt_hiperf_name_attr(dump, &attr, from->name));
    MT_TRY(MT_VEC_PUSH(&dump->attrs, attr));
    return mt_map_put(&dump->attr_of_id, dump->attrs.count, (uint32_t)dump->attrs.count);
}

static struct mt_error *spell_chain(struct loader *self, const struct mt_perf_sample *sample)
{
    const mt_name_id *names;
    size_t count;
    MT_TRY(mt_perf_symbols_name(self->symbols, sample, &names, &count));
    self->chain.size = 0;
    while (count--) {
        struct mt_str name = mt_trace_name(self->dump->source->trace, names[count]);
        mt_buf_add(&self->chain, mt_str_split(&name, '\n'));
        if (count)
            mt_buf_char(&self->chain, '\n');
    }
    return mt_buf_error(&self->chain);
}

static struct mt_error *add_sample(struct loader *self, const struct mt_perf_record *record)
{
    const struct mt_perf_sample *from = &record->sample;
    MT_TRY(spell_chain(self, from));
    struct mt_hiperf_sample sample;
    memset(&sample, 0, sizeof sample); /* its padding is written out too */
    sample.stamp.ts_ns = record->ts_ns;
    sample.stamp.counter_id = (uint64_t)(from->attr - self->file->attrs.items) + 1;
    sample.stamp.pid = record->pid;
    sample.stamp.tid = record->tid;
    sample.number = ++self->count;
    sample.cpu = MT_MAX(record->cpu, 0);
    sample.period = from->period;
    sample.chain = mt_buf_str(&self->chain);
    sample.raw = from->attr->type == MT_PERF_TYPE_TRACEPOINT ? from->raw : MT_STR("");
    sample.raw_size = sample.raw.size;
    struct mt_str comm = from->comm.size || record->tid ? from->comm : MT_STR("swapper");
    MT_TRY(mt_intern_add(&self->dump->names, comm, &sample.comm));
    self->lacks_cpu |= record->cpu < 0;
    return mt_hiperf_add(self->dump, &sample);
}

static struct mt_error *add_samples(struct loader *self)
{
    for (;;) {
        const struct mt_perf_record *record;
        MT_TRY(mt_perf_file_next(self->file, &record));
        if (!record)
            break;
        MT_TRY(record->kind == MT_PERF_SAMPLE ? add_sample(self, record)
                                              : mt_perf_symbols_follow(self->symbols, record));
    }
    if (self->lacks_cpu)
        mt_source_warn(self->dump->source, "samples that name no CPU are shown on CPU 0");
    return mt_perf_symbols_finish(self->symbols);
}

struct mt_error *mt_hiperf_load(struct mt_hiperf_dump *dump, struct mt_perf_file *file,
                                struct mt_record_reader *records)
{
    dump->off_cpu = file->off_cpu;
    dump->samples.context = dump->source->context;
    struct mt_str tracing_data;
    MT_TRY(mt_perf_file_feature(file, MT_PERF_FEATURE_TRACING_DATA, &tracing_data));
    if (tracing_data.size)
        MT_TRY(mt_tracedat_add_formats(records, tracing_data));
    for (size_t i = 0; i < file->attrs.count; i++)
        MT_TRY(add_attr(dump, &file->attrs.items[i]));

    struct loader loader = {.dump = dump, .file = file};
    struct mt_error *error = mt_perf_symbols_open(file, records->options, &loader.symbols);
    if (!error)
        error = add_samples(&loader);
    mt_perf_symbols_close(loader.symbols);
    mt_buf_deinit(&loader.chain);
    return error;
}
