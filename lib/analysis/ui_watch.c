#include "analysis/ui_watch.h"

#include "analysis/start_android.h"
#include "analysis/start_harmony.h"

void mt_ui_watch_init(struct mt_ui_watch *watch, const struct mt_trace *trace, mt_frame_fn *found,
                      void *state, struct mt_startups *startups)
{
    *watch = (struct mt_ui_watch){.frames = {.trace = trace, .found = found, .state = state},
                                  .starts = {.trace = trace, .startups = startups}};
}

static struct mt_error *add_landmark(struct mt_ui_watch *watch, const struct mt_event *event,
                                     const struct mt_span *span)
{
    struct mt_landmark landmark;
    MT_TRY(mt_landmarks_find(&watch->landmarks, watch->frames.trace, event, &landmark));
    if (landmark.kind == MT_LANDMARK_NONE)
        return NULL;
    if (event->kind != MT_EVENT_INSTANT)
        MT_TRY(mt_frame_finder_add(&watch->frames, event, span, &landmark));
    if (event->kind == MT_EVENT_COUNTER)
        return NULL;
    MT_TRY(mt_start_finder_expire(&watch->starts, event->ts_ns));
    if (event->kind == MT_EVENT_BEGIN)
        MT_TRY(mt_start_harmony_add(&watch->starts, event, span, &landmark));
    return mt_start_android_add(&watch->starts, event, span, &landmark);
}

struct mt_error *mt_ui_watch_add(struct mt_ui_watch *watch, const struct mt_event *event,
                                 const struct mt_span *span)
{
    /* A capture's summary has counted these already, and keeps only a few of them. */
    if (event->flags & MT_EVENT_MEASURED)
        return NULL;
    switch (event->kind) {
    case MT_EVENT_BEGIN:
    case MT_EVENT_INSTANT:
    case MT_EVENT_COUNTER:
        return event->track ? add_landmark(watch, event, span) : NULL;
    case MT_EVENT_END:
        if (!span)
            return NULL;
        mt_start_finder_end(&watch->starts, event, span);
        mt_start_android_end(&watch->starts, event);
        MT_TRY(mt_start_finder_expire(&watch->starts, event->ts_ns));
        return mt_frame_finder_end(&watch->frames, event, span);
    case MT_EVENT_GAP:
        mt_start_finder_gap(&watch->starts, event);
        return mt_frame_finder_gap(&watch->frames, event);
    default:
        return NULL;
    }
}

static struct mt_error *add_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    return mt_ui_watch_add(state, event, span);
}

struct mt_sink mt_ui_watch_sink(struct mt_ui_watch *watch)
{
    return (struct mt_sink){add_event, watch};
}

struct mt_error *mt_ui_watch_finish(struct mt_ui_watch *watch)
{
    MT_TRY(mt_frame_finder_finish(&watch->frames));
    return mt_start_finder_finish(&watch->starts);
}

void mt_ui_watch_deinit(struct mt_ui_watch *watch)
{
    mt_landmarks_deinit(&watch->landmarks);
    mt_frame_finder_deinit(&watch->frames);
    mt_start_finder_deinit(&watch->starts);
}
