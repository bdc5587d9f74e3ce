/* start_finder.h: keeps the app starts that are under way, and turns each into a struct mt_startup
 * when it is over. start_harmony.h and start_android.h decide which start a mark belongs to, and
 * ui_watch.h feeds all three. */
#ifndef MT_ANALYSIS_START_FINDER_H
#define MT_ANALYSIS_START_FINDER_H

#include "analysis/landmarks.h"
#include "analysis/startups.h"

/* The span that begins a phase. */
struct mt_start_mark {
    mt_track_id track; /* 0 if it was not seen */
    mt_path_id path;
    bool open;
    enum mt_quality quality;
    int64_t ts_ns;
    int64_t end_ns;
};

/* A start that is under way, or what may turn out to be a part of one. */
struct mt_start_draft {
    mt_source_id source;
    uint32_t name; /* in the finder's `names`, or 0 */
    int64_t pid;
    struct mt_start_mark marks[MT_START_STEPS];
    int64_t last_ns; /* when a mark last began or ended */
    enum mt_quality quality;
    bool reuses_process;
    bool has_transaction; /* MT_STEP_FOREGROUND is the ability's mark */
    /* HarmonyOS: the app's latest frame, and the commands that its first real one sent. */
    struct mt_start_mark frame;
    bool has_commands;
    int64_t commands[2];
    int64_t launch_id; /* Android: the number after "launchingActivity#" */
};

/* The caller sets the first two members, and zeroes the rest. */
struct mt_start_finder {
    const struct mt_trace *trace;
    struct mt_startups *startups;
    MT_VEC(struct mt_start_draft) drafts; /* oldest first */
    struct mt_intern names;
    struct mt_map name_of_process;
    struct mt_start_mark touch; /* the latest */
    struct mt_start_mark vsync; /* the latest frame that may be the render service's */
    bool has_gap;
    int64_t gap_end_ns;
};

static inline struct mt_start_mark mt_start_mark_of(const struct mt_event *begin,
                                                    const struct mt_span *span)
{
    return (struct mt_start_mark){span->track,    span->path,   true,
                                  begin->quality, begin->ts_ns, begin->ts_ns};
}

/* Returns the draft's last step so far, or MT_START_STEPS if it has none. */
enum mt_start_step mt_start_draft_step(const struct mt_start_draft *draft);

void mt_start_draft_set(struct mt_start_draft *draft, enum mt_start_step step,
                        struct mt_start_mark mark);

/* Adds an empty draft for the event's source. That invalidates the pointers to other drafts. */
struct mt_error *mt_start_finder_open(struct mt_start_finder *finder, const struct mt_event *event,
                                      struct mt_start_draft **draft);
/* Removes a draft, and lists it if it is a start. Later drafts move down by one. */
struct mt_error *mt_start_finder_close(struct mt_start_finder *finder,
                                       struct mt_start_draft *draft);
/* Closes the drafts that have waited too long for their next mark. */
struct mt_error *mt_start_finder_expire(struct mt_start_finder *finder, int64_t now_ns);

/* Adds the END of any span. It is needed only while there are drafts. */
void mt_start_finder_end(struct mt_start_finder *finder, const struct mt_event *end,
                         const struct mt_span *span);
void mt_start_finder_gap(struct mt_start_finder *finder, const struct mt_event *gap);
/* Closes all drafts, and sorts the starts. */
struct mt_error *mt_start_finder_finish(struct mt_start_finder *finder);
void mt_start_finder_deinit(struct mt_start_finder *finder);

#endif
