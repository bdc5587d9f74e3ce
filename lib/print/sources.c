#include "print/sources.h"

#include "base/number.h"
#include "base/utf8.h"

static void describe(struct mt_buf *buf, const struct mt_source *source)
{
    struct mt_extent extent = mt_source_extent(source);
    mt_buf_printf(buf, "%s, %s, %s event%s", source->format,
                  mt_quality_name(mt_source_quality(source)), mt_label_count(extent.events).text,
                  mt_plural(extent.events));
    if (extent.events)
        mt_buf_printf(buf, " from %s to %s s", mt_label_seconds(extent.begin_ns).text,
                      mt_label_seconds(extent.end_ns).text);
    if (source->clock.alignment != MT_OWN_CLOCK)
        mt_buf_printf(buf, ", moved by %s s", mt_label_seconds(source->clock.offset_ns).text);
    if (source->health.elf == MT_ELF_MISMATCH)
        mt_buf_puts(buf, "; the ELF does not match");
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (source->health.counts[item])
            mt_buf_printf(buf, "; %s: %s", mt_health_label(&source->health, item),
                          mt_label_count(source->health.counts[item]).text);
}

void mt_sources_put_text(struct mt_buf *buf, const struct mt_trace *trace)
{
    for (mt_source_id id = 0; trace->sources.count > 1 && id < trace->sources.count; id++) {
        mt_buf_puts(buf, "  Input ");
        mt_utf8_add_printable(buf, mt_str_of(mt_trace_source(trace, id)->name));
        mt_buf_puts(buf, ": ");
        describe(buf, mt_trace_source(trace, id));
        mt_buf_char(buf, '\n');
    }
}

void mt_health_put_json(struct mt_json *json, const struct mt_health *health)
{
    mt_json_open(json, "health", '{');
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        mt_json_int(json, mt_health_row(item)->key, health->counts[item]);
    mt_json_text(json, "elf", mt_elf_check_name(health->elf));
    mt_json_close(json, '}');
}

static void put_source(struct mt_json *json, const struct mt_source *source)
{
    struct mt_extent extent = mt_source_extent(source);
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "name", source->name);
    mt_json_text(json, "input", source->format);
    mt_json_int(json, "machine", source->machine);
    mt_json_text(json, "aligned_by", mt_alignment_name(source->clock.alignment));
    mt_json_int(json, "offset_ns", source->clock.offset_ns);
    mt_json_int_if(json, "begin_ns", extent.events, extent.begin_ns);
    mt_json_int_if(json, "end_ns", extent.events, extent.end_ns);
    mt_json_int(json, "events", extent.events);
    mt_json_int(json, "samples", source->samples);
    mt_json_text(json, "quality", mt_quality_name(mt_source_quality(source)));
    struct mt_buf text = {0};
    describe(&text, source);
    mt_json_str(json, "text", mt_buf_str(&text));
    json->buf->failed |= text.failed;
    mt_buf_deinit(&text);
    mt_health_put_json(json, &source->health);
    mt_json_close(json, '}');
}

void mt_sources_put_json(struct mt_json *json, const struct mt_trace *trace)
{
    if (trace->sources.count < 2)
        return;
    mt_json_open(json, "sources", '[');
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        put_source(json, mt_trace_source(trace, id));
    mt_json_close(json, ']');
}
