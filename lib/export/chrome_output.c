#include "export/chrome_output.h"

#include <inttypes.h>

struct mt_error *mt_chrome_keep_scratch(struct mt_chrome_output *chrome, struct mt_str *kept)
{
    MT_TRY(mt_buf_error(&chrome->scratch));
    const char *copy = mt_arena_copy(&chrome->arena, mt_buf_str(&chrome->scratch));
    if (!copy)
        return mt_error_no_memory();
    *kept = (struct mt_str){copy, chrome->scratch.size};
    chrome->scratch.size = 0;
    return NULL;
}

static struct mt_error *choose_pid(struct mt_chrome_output *chrome, mt_track_id id,
                                   struct mt_chrome_lane *lane)
{
    if (!id)
        return mt_viewer_claim_id(&chrome->ids, 0, 0, &lane->pid);
    const struct mt_track *track = mt_trace_track(chrome->trace, id);
    if (track->kind == MT_TRACK_CPU || track->kind == MT_TRACK_OBJECT) {
        uint32_t *pid = track->kind == MT_TRACK_CPU ? &chrome->cpu_pid : &chrome->object_pid;
        if (!*pid)
            MT_TRY(mt_viewer_claim_id(&chrome->ids, 0, 0, pid));
        lane->pid = *pid;
        return NULL;
    }
    lane->input_pid = track->pid;
    return mt_viewer_pid(&chrome->ids, chrome->trace, track, &lane->pid);
}

struct mt_error *mt_chrome_open_lane(struct mt_chrome_output *chrome, mt_track_id id)
{
    MT_TRY(MT_VEC_COVER(&chrome->lanes, id));
    struct mt_chrome_lane *lane = &chrome->lanes.items[id];
    const struct mt_track *track = id ? mt_trace_track(chrome->trace, id) : NULL;
    enum mt_track_kind kind = track ? track->kind : MT_TRACK_CPU;
    lane->end_ns = INT64_MIN;
    chrome->has_interrupts |= track && track->on_cpu;
    MT_TRY(choose_pid(chrome, id, lane));
    mt_buf_printf(&chrome->scratch, ",\"pid\":%" PRIu32, lane->pid);
    if (kind == MT_TRACK_ASYNC) {
        mt_buf_printf(&chrome->scratch, ",\"id2\":{\"local\":\"0x%" PRIx32 "\"}", id);
    } else if (kind != MT_TRACK_COUNTER) {
        bool keeps_id = kind == MT_TRACK_THREAD || kind == MT_TRACK_OBJECT;
        MT_TRY(mt_viewer_claim_id(&chrome->ids, lane->pid, keeps_id ? track->id : 0, &lane->tid));
        mt_buf_printf(&chrome->scratch, ",\"tid\":%" PRIu32, lane->tid);
    }
    mt_buf_puts(&chrome->scratch, ",\"ts\":");
    return mt_chrome_keep_scratch(chrome, &lane->place);
}

struct mt_error *mt_chrome_open_synthetic_lane(struct mt_chrome_output *chrome, uint32_t *pid,
                                               struct mt_chrome_lane *lane)
{
    lane->end_ns = INT64_MIN;
    if (!*pid)
        MT_TRY(mt_viewer_claim_id(&chrome->ids, 0, 0, pid));
    lane->pid = *pid;
    MT_TRY(mt_viewer_claim_id(&chrome->ids, *pid, 0, &lane->tid));
    mt_buf_printf(&chrome->scratch, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":", *pid,
                  lane->tid);
    return mt_chrome_keep_scratch(chrome, &lane->place);
}

void mt_chrome_open_name(struct mt_chrome_output *chrome, uint32_t pid, uint32_t tid,
                         struct mt_str name)
{
    mt_chrome_start_line(chrome);
    mt_buf_printf(chrome->buf,
                  "{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32
                  ",\"args\":{\"name\":",
                  tid ? "thread" : "process", pid, tid);
    mt_json_quote(chrome->buf, name);
}

void mt_chrome_put_name(struct mt_chrome_output *chrome, uint32_t pid, uint32_t tid,
                        struct mt_str name)
{
    mt_chrome_open_name(chrome, pid, tid, name);
    mt_buf_puts(chrome->buf, "}}");
}
