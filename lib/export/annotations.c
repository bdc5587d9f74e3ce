#include "export/annotations.h"

#include <stdio.h>

#include "io/table.h"

struct mt_error *mt_annotation_draw(struct mt_annotation_rows *rows, const struct mt_trace *trace,
                                    size_t index, struct mt_drawn_annotation *drawn)
{
    static const char *const titles[] = {"Remarks", "Phases", "Pictures", "Outages"};
    const struct mt_annotation *annotation = &trace->annotations.items[index];
    enum mt_annotation_kind kind = annotation->kind;
    /* Perfetto drops what lies before zero, where a time mapped from the host's clock can be. */
    int64_t floor_ns = MT_MIN(trace->begin_ns, 0);
    *drawn = (struct mt_drawn_annotation){.name = annotation->text,
                                          .lasts = mt_annotation_lasts(kind),
                                          .quality = annotation->quality,
                                          .from_ns = MT_MAX(annotation->from.ns, floor_ns),
                                          .to_ns = MT_MAX(annotation->to.ns, floor_ns)};
    if (drawn->from_ns != annotation->from.ns)
        drawn->quality = MT_MAX(drawn->quality, MT_ESTIMATED);

    size_t number = 1;
    for (; drawn->row < rows->list.count; drawn->row++) {
        const struct mt_annotation_row *row = &rows->list.items[drawn->row];
        if (row->kind == kind && row->end_ns <= drawn->from_ns)
            break;
        number += row->kind == kind;
    }
    MT_TRY(MT_VEC_COVER(&rows->list, drawn->row));
    rows->list.items[drawn->row] = (struct mt_annotation_row){kind, drawn->to_ns};
    if (number > 1)
        snprintf(drawn->row_name.text, sizeof drawn->row_name.text, "%s %zu", titles[kind], number);
    else
        snprintf(drawn->row_name.text, sizeof drawn->row_name.text, "%s", titles[kind]);
    snprintf(drawn->category.text, sizeof drawn->category.text, "mtrace.%s",
             mt_annotation_kind_name(kind));
    return NULL;
}

void mt_annotations_put_json(struct mt_json *json, const struct mt_trace *trace)
{
    mt_json_open(json, "annotations", '[');
    for (size_t i = 0; i < trace->annotations.count; i++) {
        const struct mt_annotation *annotation = &trace->annotations.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "kind", mt_annotation_kind_name(annotation->kind));
        mt_json_str(json, "text", mt_trace_name(trace, annotation->text));
        mt_json_int(json, "ts_ns", annotation->from.ns);
        mt_json_int(json, "dur_ns", mt_annotation_duration_ns(annotation));
        mt_json_text(json, "quality", mt_quality_name(annotation->quality));
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_rows(struct mt_buf *buf, const struct mt_trace *trace, size_t limit)
{
    struct mt_table table;
    mt_table_init(&table, "at (s)|for|<kind|<quality|<text");
    for (size_t i = 0; limit && i < trace->annotations.count; i++) {
        const struct mt_annotation *annotation = &trace->annotations.items[i];
        if (annotation->kind == MT_PICTURE)
            continue;
        limit--;
        mt_table_printf(&table, "%s", mt_label_seconds(annotation->from.ns).text);
        mt_table_duration(&table, mt_annotation_lasts(annotation->kind)
                                      ? mt_annotation_duration_ns(annotation)
                                      : MT_UNKNOWN_NS);
        mt_table_printf(&table, "%s", mt_annotation_kind_name(annotation->kind));
        mt_table_printf(&table, "%s", mt_quality_name(annotation->quality));
        mt_table_text(&table, mt_trace_name(trace, annotation->text));
    }
    mt_table_finish(&table, buf);
}

void mt_annotations_put_text(struct mt_buf *buf, const struct mt_trace *trace, size_t limit)
{
    if (!trace->annotations.count)
        return;
    int64_t pictures = 0;
    for (size_t i = 0; i < trace->annotations.count; i++)
        pictures += trace->annotations.items[i].kind == MT_PICTURE;
    size_t rows = trace->annotations.count - (size_t)pictures;
    mt_buf_puts(buf, "\n" MT_ANNOTATIONS_NAME);
    if (rows > limit)
        mt_buf_printf(buf, " (first %zu of %zu)", limit, rows);
    mt_buf_char(buf, '\n');
    if (rows)
        put_rows(buf, trace, limit);
    if (pictures)
        mt_buf_printf(buf, "  The timeline has %s picture%s.\n", mt_label_count(pictures).text,
                      mt_plural(pictures));
}
