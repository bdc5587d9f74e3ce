#include "analysis/frame_finder.h"

#include "base/number.h"

enum {
    ASSUMED_PERIOD_NS = 16666667,
    MOST_HELD = 256,
    /* SurfaceFlinger composites at once after a commit, or not at all. */
    LONGEST_HANDOVER_NS = 2000000,
};

const char *mt_ui_frame_kind_name(enum mt_ui_frame_kind kind)
{
    static const char *const names[] = {"arkui", "render_service", "choreographer", "render_thread",
                                        "surfaceflinger"};
    return names[kind];
}

const char *mt_deadline_source_name(enum mt_deadline_source source)
{
    static const char *const names[] = {"mark", "period", "vsync", "assumed"};
    return names[source];
}

static struct mt_frame_track *known_track(const struct mt_frame_finder *finder, mt_track_id track)
{
    uint32_t number = mt_map_get(&finder->track_numbers, track);
    return number ? &finder->tracks.items[number - 1] : NULL;
}

static struct mt_frame_source *source_of(const struct mt_frame_finder *finder, mt_track_id track)
{
    return &finder->sources.items[mt_trace_track(finder->trace, track)->source];
}

static struct mt_error *deliver(const struct mt_frame_finder *finder, struct mt_ui_frame frame)
{
    const struct mt_refresh *refresh = &source_of(finder, frame.track)->refresh;
    if (!frame.deadline_ns) {
        frame.deadline_ns = refresh->period_ns ? refresh->period_ns : ASSUMED_PERIOD_NS;
        frame.deadline_source = !refresh->period_ns ? MT_DEADLINE_ASSUMED
                                : refresh->counter  ? MT_DEADLINE_VSYNC
                                                    : MT_DEADLINE_PERIOD;
    }
    /* A degraded frame may have ended in a loss, and another may have begun. */
    frame.late = frame.dur_ns > frame.deadline_ns && frame.quality < MT_DEGRADED;
    return finder->found(finder->state, &frame);
}

static struct mt_error *deliver_held(struct mt_frame_finder *finder)
{
    for (size_t i = 0; i < finder->held.count; i++) {
        known_track(finder, finder->held.items[i].track)->held = 0;
        MT_TRY(deliver(finder, finder->held.items[i]));
    }
    finder->held.count = 0;
    return NULL;
}

static void cut(struct mt_ui_frame *frame)
{
    frame->whole = false;
    frame->quality = MT_MAX(frame->quality, MT_ESTIMATED);
}

static bool is_surface_flinger(const struct mt_frame_finder *finder, mt_track_id track)
{
    return mt_str_is(mt_trace_track_name(finder->trace, track), "surfaceflinger");
}

static struct mt_error *end_frame(struct mt_frame_finder *finder, struct mt_frame_track *track)
{
    struct mt_ui_frame *frame = &track->frame;
    const struct mt_frame_source *source = source_of(finder, frame->track);
    frame->after_loss = (source->has_gap && source->gap_end_ns > track->last_ts_ns) ||
                        track->gap_end_ns > track->last_ts_ns;
    track->last_ts_ns = frame->ts_ns;
    track->has_frames = true;
    track->doubtful = false;
    if (track->inner && track->receives)
        cut(frame);
    if (!track->held && (frame->deadline_ns || source->refresh.period_ns))
        return deliver(finder, *frame);
    MT_TRY(MT_VEC_PUSH(&finder->held, *frame));
    track->held++;
    return finder->held.count < MOST_HELD ? NULL : deliver_held(finder);
}

struct mt_error *mt_frame_finder_end(struct mt_frame_finder *finder, const struct mt_event *end,
                                     const struct mt_span *span)
{
    struct mt_frame_track *track = known_track(finder, span->track);
    if (!track || !track->open || track->path != span->path)
        return NULL;
    track->open = false;
    finder->open--;
    struct mt_ui_frame *frame = &track->frame;
    /* A span that a summary has carried over began earlier than it seemed to. */
    frame->ts_ns = MT_MIN(frame->ts_ns, span->begin_ns);
    if (end->ts_ns - span->begin_ns >= frame->dur_ns) {
        frame->name = span->name;
        frame->span_ts_ns = span->begin_ns;
    }
    frame->dur_ns = end->ts_ns - frame->ts_ns;
    frame->quality = MT_MAX(frame->quality, span->quality);
    frame->whole &= span->whole;
    /* A commit is no frame by itself, unless what followed it was not recorded. */
    track->committing &= span->whole || !is_surface_flinger(finder, span->track);
    track->doubtful = track->inner && !track->has_frames;
    return track->committing || track->doubtful ? NULL : end_frame(finder, track);
}

struct mt_error *mt_frame_finder_finish(struct mt_frame_finder *finder)
{
    for (size_t i = 0; i < finder->tracks.count; i++)
        if (finder->tracks.items[i].doubtful)
            MT_TRY(end_frame(finder, &finder->tracks.items[i]));
    return deliver_held(finder);
}

static uint64_t process_key(const struct mt_track *track)
{
    return mt_hash_mix((uint64_t)track->pid) + track->source;
}

/* Any program may have a function called DrawFrame, so such a name needs further evidence. */
static bool is_render_thread(const struct mt_frame_finder *finder, mt_track_id id, const char *name)
{
    const struct mt_track *track = mt_trace_track(finder->trace, id);
    return track->pid && (mt_str_starts(mt_trace_name(finder->trace, track->name), name) ||
                          mt_map_get(&finder->drawing, process_key(track)));
}

/* Returns MT_FRAME_KINDS if the landmark begins no frame. */
static enum mt_ui_frame_kind kind_of(const struct mt_frame_finder *finder, mt_track_id track,
                                     const struct mt_landmark *landmark)
{
    switch (landmark->kind) {
    case MT_LANDMARK_RECEIVE_VSYNC:
        return mt_str_has(landmark->rest, "name:rs ") ? MT_FRAME_RENDER_SERVICE : MT_FRAME_ARKUI;
    case MT_LANDMARK_ARKUI_VSYNC:
        return MT_FRAME_ARKUI;
    case MT_LANDMARK_RS_COMPOSITION:
        return MT_FRAME_RENDER_SERVICE;
    case MT_LANDMARK_RS_RENDER:
        return is_render_thread(finder, track, "RSUniRender") ? MT_FRAME_RENDER_SERVICE
                                                              : MT_FRAME_KINDS;
    case MT_LANDMARK_DO_FRAME:
        return MT_FRAME_CHOREOGRAPHER;
    case MT_LANDMARK_DRAW_FRAME:
        return is_render_thread(finder, track, "RenderThread") ? MT_FRAME_RENDER_THREAD
                                                               : MT_FRAME_KINDS;
    case MT_LANDMARK_SF_COMMIT:
    case MT_LANDMARK_SF_COMPOSITE:
        return MT_FRAME_SURFACE_FLINGER;
    default:
        return MT_FRAME_KINDS;
    }
}

/* The mark's two times are on a clock of their own, so only their difference is used. */
static void read_mark(struct mt_ui_frame *frame, const struct mt_landmark *landmark)
{
    if (landmark->kind != MT_LANDMARK_RECEIVE_VSYNC) {
        frame->vsync_id = mt_landmark_number(landmark, "");
        return;
    }
    frame->vsync_id = mt_landmark_number(landmark, "vsyncId:");
    int64_t now_ns = mt_landmark_number(landmark, "now:");
    int64_t allowed_ns = mt_landmark_number(landmark, "expectedEnd:") - MT_MAX(now_ns, 0);
    if (now_ns >= 0 && allowed_ns > 0 && allowed_ns <= 2 * MT_NS_PER_SECOND) {
        frame->vsync_ns = now_ns;
        frame->deadline_ns = allowed_ns;
    }
}

static bool continues_commit(const struct mt_frame_track *track, const struct mt_event *begin,
                             const struct mt_landmark *landmark)
{
    if (!track->committing || landmark->kind != MT_LANDMARK_SF_COMPOSITE)
        return false;
    int64_t id = mt_landmark_number(landmark, "");
    return id >= 0 ? id == track->frame.vsync_id
                   : begin->ts_ns - track->frame.ts_ns - track->frame.dur_ns < LONGEST_HANDOVER_NS;
}

static struct mt_error *begin_span(struct mt_frame_finder *finder, const struct mt_event *begin,
                                   const struct mt_span *span, const struct mt_landmark *landmark)
{
    enum mt_ui_frame_kind kind = kind_of(finder, span->track, landmark);
    const struct mt_track *thread = mt_trace_track(finder->trace, span->track);
    if (kind == MT_FRAME_KINDS || thread->kind != MT_TRACK_THREAD)
        return NULL;
    size_t number = mt_map_get(&finder->track_numbers, span->track);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&finder->tracks, (struct mt_frame_track){.last_ts_ns = begin->ts_ns,
                                                                    .gap_end_ns = INT64_MIN}));
        number = finder->tracks.count;
        MT_TRY(mt_map_put(&finder->track_numbers, span->track, (uint32_t)number));
    }
    struct mt_frame_track *track = &finder->tracks.items[number - 1];
    if (track->open) {
        /* Older versions do not say who receives a vsync. */
        if (landmark->kind == MT_LANDMARK_RS_COMPOSITION)
            track->frame.kind = kind;
        /* Some versions composite inside the commit. */
        track->committing &= landmark->kind != MT_LANDMARK_SF_COMPOSITE;
        return NULL;
    }
    track->receives |= landmark->kind == MT_LANDMARK_RECEIVE_VSYNC;
    if (track->doubtful)
        MT_TRY(end_frame(finder, track));
    if (kind != MT_FRAME_SURFACE_FLINGER)
        MT_TRY(mt_map_put(&finder->drawing, process_key(thread), 1));
    if (!continues_commit(track, begin, landmark)) {
        track->frame = (struct mt_ui_frame){.track = span->track,
                                            .kind = kind,
                                            .ts_ns = begin->ts_ns,
                                            .whole = true,
                                            .vsync_ns = -1};
        read_mark(&track->frame, landmark);
        /* The commit came before the data, or was lost. */
        if (landmark->kind == MT_LANDMARK_SF_COMPOSITE && track->frame.vsync_id >= 0) {
            track->committing = false;
            if (!is_surface_flinger(finder, span->track))
                return NULL;
            cut(&track->frame);
        }
    }
    track->committing = landmark->kind == MT_LANDMARK_SF_COMMIT;
    track->inner =
        landmark->kind == MT_LANDMARK_ARKUI_VSYNC || landmark->kind == MT_LANDMARK_RS_COMPOSITION;
    track->open = true;
    track->path = span->path;
    finder->open++;
    return NULL;
}

struct mt_error *mt_frame_finder_add(struct mt_frame_finder *finder, const struct mt_event *event,
                                     const struct mt_span *span, const struct mt_landmark *landmark)
{
    MT_TRY(MT_VEC_COVER(&finder->sources, mt_trace_track(finder->trace, event->track)->source));
    struct mt_refresh *refresh = &source_of(finder, event->track)->refresh;
    bool was_known = refresh->period_ns;
    mt_refresh_add(refresh, event, landmark);
    if (!was_known && refresh->period_ns)
        MT_TRY(deliver_held(finder));
    return event->kind == MT_EVENT_BEGIN ? begin_span(finder, event, span, landmark) : NULL;
}

struct mt_error *mt_frame_finder_gap(struct mt_frame_finder *finder, const struct mt_event *gap)
{
    int64_t end_ns = mt_add_clamped(gap->ts_ns, MT_MAX(gap->dur_ns, 1));
    if (mt_trace_gap_is_in_calls(finder->trace, gap)) {
        struct mt_frame_track *track = known_track(finder, gap->track);
        if (track)
            track->gap_end_ns = MT_MAX(track->gap_end_ns, end_ns);
        return NULL;
    }
    MT_TRY(MT_VEC_COVER(&finder->sources, gap->source));
    struct mt_frame_source *source = &finder->sources.items[gap->source];
    source->gap_end_ns = source->has_gap ? MT_MAX(source->gap_end_ns, end_ns) : end_ns;
    source->has_gap = true;
    return NULL;
}

void mt_frame_finder_deinit(struct mt_frame_finder *finder)
{
    MT_VEC_FREE(&finder->tracks);
    MT_VEC_FREE(&finder->sources);
    MT_VEC_FREE(&finder->held);
    mt_map_deinit(&finder->track_numbers);
    mt_map_deinit(&finder->drawing);
}
