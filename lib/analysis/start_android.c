/* The system's span of a launch names the package but not its process. So each process that shows
 * signs of a start gets a draft of its own, and the launch takes over one of them when it ends. */
#include "analysis/start_android.h"

#include "base/number.h"

static bool is_launching(const struct mt_start_draft *draft, const struct mt_event *event)
{
    return draft->source == event->source && draft->marks[MT_STEP_LAUNCHING].open;
}

static struct mt_error *begin_launch(struct mt_start_finder *finder, const struct mt_event *begin,
                                     const struct mt_span *span, const struct mt_landmark *landmark)
{
    uint32_t name = 0;
    if (landmark->kind == MT_LANDMARK_LAUNCHING)
        MT_TRY(mt_intern_add(&finder->names, landmark->rest, &name));
    /* Newer versions have both spans, and "launchingActivity#" begins first. */
    for (size_t i = finder->drafts.count; name && i--;) {
        struct mt_start_draft *draft = &finder->drafts.items[i];
        if (is_launching(draft, begin) && draft->launch_id >= 0 &&
            (!draft->name || draft->name == name)) {
            draft->name = name;
            return NULL;
        }
    }
    struct mt_start_draft *draft;
    MT_TRY(mt_start_finder_open(finder, begin, &draft));
    mt_start_draft_set(draft, MT_STEP_LAUNCHING, mt_start_mark_of(begin, span));
    draft->name = name;
    draft->launch_id = name ? -1 : mt_landmark_number(landmark, "");
    return NULL;
}

/* Reads "launchingActivity#7:completed:PACKAGE", in which "-cold" or the like may follow the verb.
 */
static struct mt_error *name_launch(struct mt_start_finder *finder, const struct mt_event *instant,
                                    const struct mt_landmark *landmark)
{
    struct mt_str rest = landmark->rest;
    mt_str_split(&rest, ':');
    if (!mt_str_starts(mt_str_split(&rest, ':'), "completed"))
        return NULL;
    for (size_t i = finder->drafts.count; i--;) {
        struct mt_start_draft *draft = &finder->drafts.items[i];
        if (draft->source == instant->source && draft->launch_id >= 0 &&
            draft->launch_id == mt_landmark_number(landmark, ""))
            return mt_intern_add(&finder->names, rest, &draft->name);
    }
    return NULL;
}

static struct mt_error *add_app_mark(struct mt_start_finder *finder, const struct mt_event *begin,
                                     const struct mt_span *span, enum mt_start_step step)
{
    int64_t pid = mt_trace_track(finder->trace, span->track)->pid;
    struct mt_start_draft *own = NULL;
    bool launching = false;
    for (size_t i = 0; i < finder->drafts.count; i++) {
        struct mt_start_draft *draft = &finder->drafts.items[i];
        launching |= is_launching(draft, begin);
        if (launching && draft->source == begin->source && draft->pid == pid &&
            !draft->marks[MT_STEP_LAUNCHING].track &&
            mt_start_draft_step(draft) > MT_STEP_LAUNCHING)
            own = draft;
    }
    finder->startups->left_out += !launching && step == MT_STEP_ACTIVITY_START;
    if (!launching ||
        (step == MT_STEP_DO_FRAME && !(own && own->marks[MT_STEP_ACTIVITY_RESUME].track)))
        return NULL;
    if (!own)
        MT_TRY(mt_start_finder_open(finder, begin, &own));
    own->pid = pid;
    if (!own->marks[step].track)
        mt_start_draft_set(own, step, mt_start_mark_of(begin, span));
    return NULL;
}

/* A main thread has the last 15 characters of its package as its name. */
static bool runs_package(const struct mt_start_finder *finder, const struct mt_start_draft *process,
                         uint32_t package)
{
    mt_track_id thread = process->marks[mt_start_draft_step(process)].track;
    struct mt_str name = mt_trace_track_name(finder->trace, thread);
    return name.size && mt_str_ends(mt_intern_text(&finder->names, package), name.data);
}

/* Takes over the process with the package's name, or else the last that resumed an activity. */
static void choose_process(struct mt_start_finder *finder, struct mt_start_draft *launch)
{
    struct mt_start_draft *chosen = NULL;
    int candidates = 0;
    for (struct mt_start_draft *draft = launch + 1; draft <= MT_VEC_LAST(&finder->drafts);
         draft++) {
        enum mt_start_step step = mt_start_draft_step(draft);
        if (draft->source != launch->source || draft->marks[MT_STEP_LAUNCHING].track ||
            step < MT_STEP_LAUNCHING || step == MT_START_STEPS)
            continue;
        if (runs_package(finder, draft, launch->name)) {
            chosen = draft;
            candidates = 1;
            break;
        }
        if (draft->marks[MT_STEP_ACTIVITY_RESUME].track) {
            chosen = draft;
            candidates++;
        }
    }
    if (!chosen)
        return;
    if (candidates > 1)
        launch->quality = MT_MAX(launch->quality, MT_ESTIMATED);
    launch->pid = chosen->pid;
    for (int step = MT_STEP_BIND_APPLICATION; step < MT_START_STEPS; step++) {
        launch->marks[step] = chosen->marks[step];
        chosen->marks[step] = (struct mt_start_mark){0};
    }
    chosen->pid = 0;
}

void mt_start_android_end(struct mt_start_finder *finder, const struct mt_event *end)
{
    for (size_t i = 0; i < finder->drafts.count; i++) {
        struct mt_start_draft *draft = &finder->drafts.items[i];
        const struct mt_start_mark *launch = &draft->marks[MT_STEP_LAUNCHING];
        if (launch->track == end->track && !launch->open && launch->end_ns == end->ts_ns &&
            mt_start_draft_step(draft) == MT_STEP_LAUNCHING)
            choose_process(finder, draft);
    }
}

struct mt_error *mt_start_android_add(struct mt_start_finder *finder, const struct mt_event *event,
                                      const struct mt_span *span,
                                      const struct mt_landmark *landmark)
{
    if (event->kind == MT_EVENT_INSTANT)
        return landmark->kind == MT_LANDMARK_LAUNCHING_ACTIVITY
                   ? name_launch(finder, event, landmark)
                   : NULL;
    switch (landmark->kind) {
    case MT_LANDMARK_LAUNCHING_ACTIVITY:
    case MT_LANDMARK_LAUNCHING:
        return begin_launch(finder, event, span, landmark);
    case MT_LANDMARK_BIND_APPLICATION:
        return add_app_mark(finder, event, span, MT_STEP_BIND_APPLICATION);
    case MT_LANDMARK_ACTIVITY_START:
        return add_app_mark(finder, event, span, MT_STEP_ACTIVITY_START);
    case MT_LANDMARK_ACTIVITY_RESTART:
        return add_app_mark(finder, event, span, MT_STEP_ACTIVITY_RESTART);
    case MT_LANDMARK_ACTIVITY_RESUME:
        return add_app_mark(finder, event, span, MT_STEP_ACTIVITY_RESUME);
    case MT_LANDMARK_DO_FRAME:
        return add_app_mark(finder, event, span, MT_STEP_DO_FRAME);
    default:
        return NULL;
    }
}
