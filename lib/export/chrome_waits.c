#include "export/chrome_waits.h"

#include <inttypes.h>

#include "export/chrome_replay.h"

static struct mt_error *find_row(struct mt_chrome_output *chrome, const struct mt_drawn_item *item,
                                 struct mt_chrome_lane **lane)
{
    *lane = &chrome->findings;
    if (item->row != MT_AMONG_FINDINGS) {
        MT_TRY(mt_chrome_need_lane(chrome, item->track));
        *lane = &chrome->lanes.items[item->track];
    }
    uint32_t pid = (*lane)->pid;
    if (item->row == MT_BESIDE_TRACK) {
        MT_TRY(MT_VEC_COVER(&chrome->states, item->track));
        *lane = &chrome->states.items[item->track];
    }
    return (*lane)->place.size ? NULL : mt_chrome_open_synthetic_lane(chrome, &pid, *lane);
}

/* Writes an event's fixed members, and leaves its JSON object open. */
static void open_event(struct mt_chrome_output *chrome, const struct mt_chrome_lane *lane,
                       char phase, struct mt_str name, int64_t ts_ns)
{
    mt_chrome_start_line(chrome);
    mt_buf_puts(chrome->buf, "{\"ph\":\"");
    mt_buf_char(chrome->buf, phase);
    mt_buf_puts(chrome->buf, "\",\"name\":");
    mt_json_quote(chrome->buf, name);
    mt_buf_add(chrome->buf, lane->place);
    char time[MT_NUMBER_SIZE];
    mt_buf_add(chrome->buf, (struct mt_str){time, mt_format_fixed(time, ts_ns, 3)});
}

/* Opens one of the events that make up an item. */
static void open_part(struct mt_chrome_output *chrome, const struct mt_chrome_lane *lane,
                      const struct mt_drawn_item *item, char phase)
{
    bool is_arrow = phase == 's' || phase == 'f';
    open_event(chrome, lane, phase, is_arrow ? MT_STR(MT_WAKEUP_NAME) : item->name,
               phase == 'E' ? item->to_ns : item->from_ns);
    mt_buf_printf(chrome->buf, ",\"cat\":\"%s\"", is_arrow ? MT_WAKEUP_CATEGORY : item->category);
}

/* An arrow must start inside a span, so a mark that has one is an empty span. */
static struct mt_error *put_item(struct mt_chrome_output *chrome, const struct mt_drawn_item *item)
{
    struct mt_chrome_lane *lane;
    MT_TRY(find_row(chrome, item, &lane));
    bool is_span = item->lasts || item->arrow;
    open_part(chrome, lane, item, is_span ? 'B' : 'i');
    mt_buf_puts(chrome->buf, is_span ? "" : ",\"s\":\"t\"");
    struct mt_json json = mt_chrome_open_args(chrome);
    mt_details_put_json(&json, &item->details);
    if (item->quality != MT_VALID)
        mt_json_text(&json, "quality", mt_quality_name(item->quality));
    mt_buf_puts(chrome->buf, "}}");
    if (item->arrow) {
        open_part(chrome, lane, item, item->lasts ? 'f' : 's');
        mt_buf_printf(chrome->buf, ",\"id\":%" PRIu64 "%s}", item->arrow,
                      item->lasts ? ",\"bp\":\"e\"" : "");
    }
    if (is_span) {
        open_part(chrome, lane, item, 'E');
        mt_buf_char(chrome->buf, '}');
    }
    return NULL;
}

struct mt_error *mt_chrome_put_replay(struct mt_chrome_output *chrome, const struct mt_event *event)
{
    mt_track_id others[2];
    mt_replay_other_tracks(event, others);
    MT_TRY(mt_chrome_need_lane(chrome, event->track));
    for (size_t i = 0; i < MT_COUNT(others); i++)
        if (others[i])
            MT_TRY(mt_chrome_need_lane(chrome, others[i]));
    open_event(chrome, &chrome->lanes.items[event->track], 'M', MT_STR("mtrace.event"),
               event->ts_ns);
    struct mt_json json = mt_chrome_open_args(chrome);
    mt_replay_put_event(&json, chrome->trace, event);
    mt_buf_puts(chrome->buf, "}}");
    return NULL;
}

static void close_sched(struct mt_chrome_output *chrome, const struct mt_event *event,
                        mt_track_id track)
{
    mt_buf_puts(chrome->buf, MT_CHROME_NAMELESS_ARGS);
    struct mt_json json = {.buf = chrome->buf, .has_member = true};
    if (track)
        mt_json_int(&json, "track", track);
    mt_replay_put_event(&json, chrome->trace, event);
    mt_buf_puts(chrome->buf, "}}");
}

static struct mt_error *mention(struct mt_chrome_output *chrome, mt_track_id track)
{
    MT_TRY(MT_VEC_COVER(&chrome->lanes, track));
    chrome->lanes.items[track].is_mentioned = track;
    return NULL;
}

static void open_without_thread(struct mt_chrome_output *chrome, const char *name, int64_t ts_ns)
{
    const struct mt_chrome_lane nowhere = {.place = MT_STR(",\"pid\":0,\"tid\":0,\"ts\":")};
    open_event(chrome, &nowhere, 'M', mt_str_of(name), ts_ns);
}

/* Opening a thread's lane fixes its process, which a kernel trace may tell only with the thread's
 * first span. So these events name their threads by number. */
struct mt_error *mt_chrome_put_sched(struct mt_chrome_output *chrome, const struct mt_event *event)
{
    mt_track_id others[2];
    mt_replay_other_tracks(event, others);
    MT_TRY(mention(chrome, others[0]));
    chrome->has_sched = true;
    if (event->kind != MT_EVENT_DEPENDENCY) {
        MT_TRY(mention(chrome, event->track));
        open_without_thread(chrome, "mtrace.sched", event->ts_ns);
        close_sched(chrome, event, event->track);
        return NULL;
    }
    MT_TRY(mt_chrome_need_lane(chrome, event->track));
    const struct mt_chrome_lane *lane = &chrome->lanes.items[event->track];
    open_event(chrome, lane, 'M', MT_STR("mtrace.dependency"), event->ts_ns);
    mt_buf_puts(chrome->buf, ",\"tid\":0");
    if (lane->category) { /* it is part of the span's id */
        mt_buf_puts(chrome->buf, ",\"cat\":");
        mt_json_quote(chrome->buf, mt_trace_name(chrome->trace, lane->category));
    }
    close_sched(chrome, event, 0);
    return NULL;
}

void mt_chrome_put_inferred(struct mt_chrome_output *chrome, const struct mt_event *event)
{
    open_without_thread(chrome,
                        event->flags & MT_EVENT_TRUNCATED ? "mtrace.unfinished" : "mtrace.inferred",
                        event->ts_ns);
    mt_buf_puts(chrome->buf, MT_CHROME_NAMELESS_ARGS "}}");
}

void mt_chrome_put_bounds(struct mt_chrome_output *chrome)
{
    const int64_t bounds_ns[] = {chrome->trace->begin_ns, chrome->trace->end_ns};
    for (size_t i = 0; i < MT_COUNT(bounds_ns); i++) {
        open_without_thread(chrome, "mtrace.bound", bounds_ns[i]);
        mt_buf_puts(chrome->buf, MT_CHROME_NAMELESS_ARGS "}}");
    }
}

struct mt_error *mt_chrome_put_wait_event(struct mt_export_file *file, const struct mt_event *event,
                                          const struct mt_span *span)
{
    struct mt_chrome_output *chrome = file->state;
    MT_TRY(mt_waits_draw(&chrome->drawing, event, span));
    for (size_t i = 0; i < chrome->drawing.count; i++)
        MT_TRY(put_item(chrome, &chrome->drawing.items[i]));
    /* The blocks that are left end again by themselves, at the gap or the end that follows. */
    if (event->kind != MT_EVENT_FREE || !(event->flags & MT_EVENT_TRUNCATED))
        MT_TRY(mt_chrome_put_replay(chrome, event));
    return mt_output_drain(file->output);
}

static void put_sort_index(struct mt_chrome_output *chrome, const struct mt_chrome_lane *lane,
                           uint64_t index)
{
    mt_chrome_start_line(chrome);
    mt_buf_printf(chrome->buf,
                  "{\"ph\":\"M\",\"name\":\"thread_sort_index\",\"pid\":%" PRIu32
                  ",\"tid\":%" PRIu32 ",\"args\":{\"sort_index\":%" PRIu64 "}}",
                  lane->pid, lane->tid, index);
}

/* Viewers sort threads by this index or by name. Either way, a task's states follow its calls. */
static struct mt_error *put_state_names(struct mt_chrome_output *chrome)
{
    for (mt_track_id id = 0; id < chrome->states.count; id++) {
        const struct mt_chrome_lane *lane = &chrome->states.items[id];
        if (!lane->tid)
            continue;
        chrome->scratch.size = 0;
        mt_buf_add(&chrome->scratch, mt_trace_track_name(chrome->trace, id));
        mt_buf_puts(&chrome->scratch, " (state)");
        mt_chrome_put_name(chrome, lane->pid, lane->tid, mt_buf_str(&chrome->scratch));
        put_sort_index(chrome, &chrome->lanes.items[id], 2 * (uint64_t)id);
        put_sort_index(chrome, lane, 2 * (uint64_t)id + 1);
    }
    return mt_buf_error(&chrome->scratch);
}

struct mt_error *mt_chrome_finish_waits(struct mt_export_file *file)
{
    struct mt_chrome_output *chrome = file->state;
    for (size_t i = 0; i < mt_waits_finding_count(file->job); i++) {
        struct mt_drawn_item item = mt_waits_draw_finding(file->job, i);
        MT_TRY(put_item(chrome, &item));
    }
    if (chrome->findings.tid) {
        mt_chrome_put_name(chrome, chrome->findings.pid, 0, MT_STR(MT_FINDINGS_NAME));
        mt_chrome_put_name(chrome, chrome->findings.pid, chrome->findings.tid,
                           MT_STR(MT_FINDINGS_NAME));
    }
    return put_state_names(chrome);
}
