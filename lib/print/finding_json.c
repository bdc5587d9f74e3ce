#include "print/finding_json.h"

static const char *text_or_null(const struct mt_trace *trace, mt_name_id name)
{
    return name ? mt_trace_name(trace, name).data : NULL;
}

void mt_finding_put_json(struct mt_json *json, const struct mt_trace *trace,
                         const struct mt_finding *finding)
{
    bool of_heap = finding->kind == MT_HEAP_GROWTH;
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "kind", mt_finding_kind_key(finding->kind));
    mt_json_text(json, "track", text_or_null(trace, finding->thread));
    mt_json_text(json, "object", text_or_null(trace, of_heap ? 0 : finding->subject));
    mt_json_text(json, "function", text_or_null(trace, of_heap ? finding->subject : 0));
    mt_json_int(json, "count", finding->count);
    mt_json_int(json, "ts_ns", finding->ts_ns);
    mt_json_int(json, "dur_ns", finding->dur_ns);
    mt_json_text(json, "quality", mt_quality_name(finding->quality));
    mt_json_str(json, "text", mt_buf_str(&finding->text));
    mt_json_close(json, '}');
}
