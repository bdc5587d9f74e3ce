#include "print/listing.h"

#include <assert.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/utf8.h"
#include "event/words.h"
#include "io/csv.h"
#include "print/args.h"
#include "print/details.h"

enum { DEEPEST_INDENT = 40, TRACK_COLUMNS = 16 };

/* The parts of an event that all the formats show. */
struct line {
    const struct mt_event *event;
    const struct mt_span *call; /* NULL unless it begins or ends one */
    enum mt_quality quality;
    struct mt_str name;
    int64_t dur_ns;
    struct mt_details details;
};

static void describe(const struct mt_trace *trace, const struct mt_event *event,
                     const struct mt_span *span, struct line *line)
{
    line->event = event;
    line->call = NULL;
    line->quality = event->quality;
    line->name = mt_trace_name(trace, event->name);
    line->dur_ns = MT_UNKNOWN_NS;
    line->details.count = 0;
    if (span && event->kind <= MT_EVENT_SAMPLE) {
        line->call = event->kind == MT_EVENT_SAMPLE ? NULL : span;
        line->name = mt_trace_name(trace, span->name);
    }
    if (event->kind >= MT_EVENT_STATE)
        line->details = mt_details_of_event(trace, event);
    if (event->kind == MT_EVENT_SWITCH) {
        line->name = event->thread ? mt_trace_track_name(trace, event->thread) : MT_STR("[idle]");
    } else if (event->kind == MT_EVENT_STATE) {
        line->name = mt_str_of(mt_thread_state_name(event->state));
    } else if (event->kind == MT_EVENT_GAP) {
        line->dur_ns = event->dur_ns;
    } else if (span) {
        line->quality = span->quality;
        if (event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_SAMPLE &&
            event->kind != MT_EVENT_ALLOC)
            line->dur_ns = span->total_ns;
    }
    if (event->kind >= MT_EVENT_PRIORITY && event->kind <= MT_EVENT_FULL)
        line->name = MT_STR("");
}

static void put_details(struct mt_buf *buf, const struct line *line)
{
    for (size_t i = 0; i < line->details.count; i++) {
        const struct mt_detail *detail = &line->details.items[i];
        mt_buf_printf(buf, "%s%s=", i || line->name.size ? " " : "", detail->key);
        if (detail->value.type == MT_ARG_TEXT)
            mt_utf8_add_printable(buf, detail->value.text);
        else if (strcmp(detail->key, "address") == 0)
            mt_buf_printf(buf, "0x%08" PRIx64, (uint64_t)detail->value.integer);
        else
            mt_buf_int(buf, detail->value.integer);
    }
}

static void put_args(struct mt_json *json, const char *key, const struct mt_trace *trace,
                     const struct line *line)
{
    if (!line->event->arg_count && !line->details.count)
        return;
    mt_json_open(json, key, '{');
    mt_args_put_json(json, trace, line->event);
    mt_details_put_json(json, &line->details);
    mt_json_close(json, '}');
}

static void put_text(struct mt_listing *listing, const struct line *line)
{
    struct mt_buf *buf = &listing->output->buf;
    const struct mt_event *event = line->event;
    char seconds[MT_NUMBER_SIZE];
    size_t size = mt_format_fixed(seconds, event->ts_ns, 9);
    mt_buf_repeat(buf, ' ', 14 - MT_MIN(size, 14));
    mt_buf_add(buf, (struct mt_str){seconds, size});
    mt_buf_puts(buf, "  ");
    struct mt_str track = mt_trace_track_name(listing->trace, event->track);
    mt_utf8_add_printable(buf, track);
    mt_buf_repeat(buf, ' ', TRACK_COLUMNS + 1 - MT_MIN(mt_utf8_width(track), TRACK_COLUMNS));
    const char *kind = mt_event_kind_name(event->kind);
    mt_buf_puts(buf, kind);
    mt_buf_repeat(buf, ' ',
                  8 - MT_MIN(strlen(kind), 7) +
                      (line->call ? 2 * MT_MIN(line->call->depth, DEEPEST_INDENT) : 0));
    mt_utf8_add_printable(buf, line->name);

    for (uint32_t i = 0; i < event->arg_count; i++) {
        bool is_subname = event->args[i].key == event->name && i == 0;
        mt_buf_puts(buf, is_subname ? "::" : " ");
        if (!is_subname) {
            mt_utf8_add_printable(buf, mt_trace_name(listing->trace, event->args[i].key));
            mt_buf_char(buf, '=');
        }
        listing->scratch.size = 0;
        mt_arg_add_text(&listing->scratch, &event->args[i]);
        mt_utf8_add_printable(buf, mt_buf_str(&listing->scratch));
    }
    put_details(buf, line);
    if (line->dur_ns != MT_UNKNOWN_NS)
        mt_buf_printf(buf, "%s%s", line->name.size || line->details.count ? "  " : "",
                      mt_label_duration(line->dur_ns).text);
    if (line->quality != MT_VALID)
        mt_buf_printf(buf, "  [%s]", mt_quality_name(line->quality));
    mt_buf_char(buf, '\n');
}

static void put_json(struct mt_listing *listing, const struct line *line)
{
    const struct mt_trace *trace = listing->trace;
    const struct mt_event *event = line->event;
    struct mt_json json = {.buf = &listing->output->buf};
    mt_json_open(&json, NULL, '{');
    mt_json_int(&json, "ts_ns", event->ts_ns);
    mt_json_text(&json, "kind", mt_event_kind_name(event->kind));
    mt_json_text(&json, "track",
                 event->track ? mt_trace_track_name(trace, event->track).data : NULL);
    mt_json_int_if(&json, "track_id", event->track,
                   event->track ? mt_trace_track(trace, event->track)->id : 0);
    if (line->name.size)
        mt_json_str(&json, "name", line->name);
    else
        mt_json_text(&json, "name", NULL);
    mt_json_text(&json, "quality", mt_quality_name(line->quality));
    if (line->dur_ns != MT_UNKNOWN_NS)
        mt_json_int(&json, "dur_ns", line->dur_ns);
    if (line->call) {
        struct mt_source_line source = mt_trace_source_line(trace, line->call->name);
        mt_json_int(&json, "depth", line->call->depth);
        mt_json_text(&json, "file", source.file ? mt_trace_name(trace, source.file).data : NULL);
        mt_json_int_if(&json, "line", source.line, source.line);
    }
    put_args(&json, "args", trace, line);
    mt_json_close(&json, '}');
}

static void put_csv(struct mt_listing *listing, const struct line *line)
{
    const struct mt_trace *trace = listing->trace;
    const struct mt_event *event = line->event;
    struct mt_buf *buf = &listing->output->buf;
    struct mt_source_line source = mt_trace_source_line(trace, line->call ? line->call->name : 0);
    mt_csv_int(buf, event->ts_ns);
    mt_csv_text(buf, mt_str_of(mt_event_kind_name(event->kind)));
    mt_csv_text(buf, mt_trace_track_name(trace, event->track));
    mt_csv_int_if(buf, event->track, event->track ? mt_trace_track(trace, event->track)->id : 0);
    mt_csv_text(buf, line->name);
    mt_csv_text(buf, mt_str_of(mt_quality_name(line->quality)));
    mt_csv_int_if(buf, line->dur_ns != MT_UNKNOWN_NS, line->dur_ns);
    mt_csv_int_if(buf, line->call, line->call ? line->call->depth : 0);
    mt_csv_text(buf, mt_trace_name(trace, source.file));
    mt_csv_int_if(buf, source.line, source.line);
    listing->scratch.size = 0;
    put_args(&(struct mt_json){.buf = &listing->scratch}, NULL, trace, line);
    mt_csv_text(buf, mt_str_trim_end(mt_buf_str(&listing->scratch)));
    mt_csv_end_row(buf);
}

/* A reader derives each state, from one record or several. Those that only repeat a switch are left
 * out. */
static bool is_listed(const struct mt_trace *trace, const struct mt_event *event)
{
    if (event->flags & MT_EVENT_CARRIED_IN)
        return false;
    if (event->kind == MT_EVENT_STATE)
        return event->flags & MT_EVENT_WOKEN || event->state >= MT_SLEEPING;
    if (event->kind == MT_EVENT_WAIT_REASON || event->kind == MT_EVENT_DEPENDENCY)
        return true;
    if (event->kind == MT_EVENT_COUNTER && mt_trace_track(trace, event->track)->derived)
        return false;
    return !(event->flags & MT_EVENT_SYNTHETIC);
}

static struct mt_error *put_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_listing *listing = state;
    if (!is_listed(listing->trace, event))
        return NULL;
    struct line line;
    describe(listing->trace, event, span, &line);
    if (listing->format == MT_AS_JSON)
        put_json(listing, &line);
    else if (listing->format == MT_AS_CSV)
        put_csv(listing, &line);
    else
        put_text(listing, &line);
    MT_TRY(mt_buf_error(&listing->scratch));
    return mt_output_drain(listing->output);
}

struct mt_sink mt_listing_start(struct mt_listing *listing)
{
    assert(listing->trace && listing->output);
    if (listing->format == MT_AS_CSV)
        mt_buf_puts(&listing->output->buf,
                    "ts_ns,kind,track,track_id,name,quality,dur_ns,depth,file,line,args\n");
    return (struct mt_sink){put_event, listing};
}

void mt_listing_deinit(struct mt_listing *listing)
{
    mt_buf_deinit(&listing->scratch);
}
