#include "analysis/start_finder.h"

#include "base/number.h"

enum { MOST_DRAFTS = 64 };

#define LONGEST_SILENCE_NS (10 * MT_NS_PER_SECOND)

enum mt_start_step mt_start_draft_step(const struct mt_start_draft *draft)
{
    for (int step = MT_START_STEPS; step--;)
        if (draft->marks[step].track)
            return (enum mt_start_step)step;
    return MT_START_STEPS;
}

void mt_start_draft_set(struct mt_start_draft *draft, enum mt_start_step step,
                        struct mt_start_mark mark)
{
    draft->marks[step] = mark;
    draft->last_ns = MT_MAX(draft->last_ns, mark.end_ns);
}

struct mt_error *mt_start_finder_open(struct mt_start_finder *finder, const struct mt_event *event,
                                      struct mt_start_draft **draft)
{
    if (finder->drafts.count == MOST_DRAFTS) { /* requests that led to nothing go first */
        size_t oldest = 0;
        while (oldest < MOST_DRAFTS && finder->drafts.items[oldest].name)
            oldest++;
        MT_TRY(mt_start_finder_close(finder, &finder->drafts.items[oldest % MOST_DRAFTS]));
    }
    MT_TRY(MT_VEC_PUSH(&finder->drafts, (struct mt_start_draft){.source = event->source,
                                                                .last_ns = event->ts_ns,
                                                                .launch_id = -1}));
    *draft = MT_VEC_LAST(&finder->drafts);
    return NULL;
}

static enum mt_startup_kind kind_of(const struct mt_start_draft *draft)
{
    const struct mt_start_mark *marks = draft->marks;
    if (marks[MT_STEP_ATTACH].track || marks[MT_STEP_BIND_APPLICATION].track)
        return MT_START_COLD;
    if (marks[MT_STEP_LAUNCH_ABILITY].track) /* without its beginning, it may have been cold */
        return marks[MT_STEP_LOAD_ABILITY].track ? MT_START_WARM : MT_START_UNKNOWN;
    if (marks[MT_STEP_ACTIVITY_START].track)
        return MT_START_WARM;
    return marks[MT_STEP_FOREGROUND].track || marks[MT_STEP_ACTIVITY_RESUME].track
               ? MT_START_HOT
               : MT_START_UNKNOWN;
}

/* A mark that is out of order, or that follows the end, begins no phase. */
static void add_phases(struct mt_startup *startup, const struct mt_trace *trace,
                       const struct mt_start_draft *draft, int64_t end_ns)
{
    struct mt_start_phase *phase = NULL;
    for (int step = 0; step < MT_START_STEPS; step++) {
        const struct mt_start_mark *mark = &draft->marks[step];
        if (!mark->track || (phase && (mark->ts_ns < phase->ts_ns || mark->ts_ns > end_ns)))
            continue;
        if (phase)
            phase->dur_ns = mark->ts_ns - phase->ts_ns;
        const struct mt_track *track = mt_trace_track(trace, mark->track);
        phase = &startup->phases[startup->phase_count++];
        *phase = (struct mt_start_phase){(enum mt_start_step)step, mark->ts_ns,
                                         MT_MAX(end_ns - mark->ts_ns, 0),
                                         track->kind == MT_TRACK_THREAD ? track->id : 0};
        startup->quality = MT_MAX(startup->quality, mark->quality);
    }
    startup->ts_ns = startup->phases[0].ts_ns;
    startup->dur_ns = MT_MAX(end_ns - startup->ts_ns, 0);
}

static struct mt_error *list(struct mt_start_finder *finder, const struct mt_start_draft *draft)
{
    const struct mt_start_mark *marks = draft->marks;
    enum mt_start_step step = mt_start_draft_step(draft);
    bool android = marks[MT_STEP_LAUNCHING].track;
    bool requested = marks[MT_STEP_START_ABILITY].track || marks[MT_STEP_START_BY_SCB].track;
    /* Services are requested and loaded too, and Android's apps are resumed without a launch. */
    if (!android && (step < MT_STEP_ATTACH || step > MT_STEP_RENDER_FRAME))
        return NULL;
    if (android ? !draft->name
                : !marks[MT_STEP_LAUNCH_ABILITY].track &&
                      !(requested && marks[MT_STEP_FOREGROUND].track)) {
        finder->startups->left_out++;
        return NULL;
    }
    const struct mt_start_mark *last = &marks[android ? MT_STEP_LAUNCHING : step];
    struct mt_startup startup = {.kind = kind_of(draft),
                                 .pid = draft->pid,
                                 .quality = draft->quality,
                                 .complete = (android || step >= MT_STEP_APP_FRAME) &&
                                             !last->open && last->quality != MT_ESTIMATED};
    add_phases(&startup, finder->trace, draft, last->end_ns);
    bool lacks_beginning = startup.phases[0].step == MT_STEP_ATTACH ||
                           startup.phases[0].step == MT_STEP_LAUNCH_ABILITY;
    if (!startup.complete || lacks_beginning)
        startup.quality = MT_MAX(startup.quality, MT_ESTIMATED);
    struct mt_str name = mt_intern_text(&finder->names, draft->name);
    return mt_startups_add(finder->startups, name.size ? name : MT_STR("[unknown]"), &startup);
}

struct mt_error *mt_start_finder_close(struct mt_start_finder *finder, struct mt_start_draft *draft)
{
    struct mt_error *error = list(finder, draft);
    size_t later = --finder->drafts.count - (size_t)(draft - finder->drafts.items);
    memmove(draft, draft + 1, later * sizeof *draft);
    return error;
}

static bool has_open_mark(const struct mt_start_draft *draft)
{
    for (int step = 0; step < MT_START_STEPS; step++)
        if (draft->marks[step].open)
            return true;
    return false;
}

struct mt_error *mt_start_finder_expire(struct mt_start_finder *finder, int64_t now_ns)
{
    for (size_t i = finder->drafts.count; i--;) {
        struct mt_start_draft *draft = &finder->drafts.items[i];
        if (now_ns - draft->last_ns > LONGEST_SILENCE_NS && !has_open_mark(draft))
            MT_TRY(mt_start_finder_close(finder, draft));
    }
    return NULL;
}

static bool end_mark(struct mt_start_mark *mark, const struct mt_event *end,
                     const struct mt_span *span)
{
    if (!mark->open || mark->path != span->path)
        return false;
    mark->open = false;
    mark->end_ns = end->ts_ns;
    mark->quality = span->whole ? MT_VALID : span->quality;
    return true;
}

void mt_start_finder_end(struct mt_start_finder *finder, const struct mt_event *end,
                         const struct mt_span *span)
{
    end_mark(&finder->vsync, end, span);
    for (size_t i = 0; i < finder->drafts.count; i++) {
        struct mt_start_draft *draft = &finder->drafts.items[i];
        end_mark(&draft->frame, end, span);
        for (int step = 0; step < MT_START_STEPS; step++) {
            if (!end_mark(&draft->marks[step], end, span))
                continue;
            draft->last_ns = end->ts_ns;
            /* Any loss so far may have held the mark that really came first. */
            for (int first = 0; finder->has_gap && first <= step; first++)
                if (draft->marks[first].track && draft->marks[first].ts_ns < finder->gap_end_ns)
                    draft->marks[step].quality = MT_DEGRADED;
        }
    }
}

void mt_start_finder_gap(struct mt_start_finder *finder, const struct mt_event *gap)
{
    if (mt_trace_gap_is_in_calls(finder->trace, gap))
        return;
    int64_t end_ns = mt_add_clamped(gap->ts_ns, gap->dur_ns);
    finder->gap_end_ns = finder->has_gap ? MT_MAX(finder->gap_end_ns, end_ns) : end_ns;
    finder->has_gap = true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct mt_startup *a = left;
    const struct mt_startup *b = right;
    if (a->ts_ns != b->ts_ns)
        return MT_COMPARE(a->ts_ns, b->ts_ns);
    return a->pid != b->pid ? MT_COMPARE(a->pid, b->pid) : strcmp(a->name, b->name);
}

struct mt_error *mt_start_finder_finish(struct mt_start_finder *finder)
{
    while (finder->drafts.count)
        MT_TRY(mt_start_finder_close(finder, MT_VEC_LAST(&finder->drafts)));
    MT_VEC_SORT(&finder->startups->rows, compare_starts);
    return NULL;
}

void mt_start_finder_deinit(struct mt_start_finder *finder)
{
    MT_VEC_FREE(&finder->drafts);
    mt_intern_deinit(&finder->names);
    mt_map_deinit(&finder->name_of_process);
}
