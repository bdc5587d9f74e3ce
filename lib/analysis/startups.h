/* startups.h: app starts and their phases. start_finder.h finds them. */
#ifndef MT_ANALYSIS_STARTUPS_H
#define MT_ANALYSIS_STARTUPS_H

#include "event/trace.h"

/* Summaries store the numbers of both enums. */
enum mt_startup_kind {
    MT_START_UNKNOWN,
    MT_START_COLD, /* a process was created */
    MT_START_WARM, /* the process existed, and an ability or activity was created */
    MT_START_HOT,  /* that existed too */
    MT_STARTUP_KINDS
};

/* Those of each system are in the order in which they happen. */
enum mt_start_step {
    MT_STEP_TOUCH,
    MT_STEP_START_ABILITY,
    MT_STEP_START_BY_SCB,
    MT_STEP_LOAD_ABILITY,
    MT_STEP_ATTACH,
    MT_STEP_LAUNCH_ABILITY,
    MT_STEP_FOREGROUND,
    MT_STEP_APP_FRAME,
    MT_STEP_RENDER_FRAME,
    MT_STEP_LAUNCHING, /* Android's first */
    MT_STEP_BIND_APPLICATION,
    MT_STEP_ACTIVITY_START,
    MT_STEP_ACTIVITY_RESTART,
    MT_STEP_ACTIVITY_RESUME,
    MT_STEP_DO_FRAME,
    MT_START_STEPS
};

const char *mt_startup_kind_name(enum mt_startup_kind kind); /* NULL for MT_START_UNKNOWN */
const char *mt_start_step_name(enum mt_start_step step);

/* A phase lasts from its own mark to that of the next phase, so the phases tile the start. */
struct mt_start_phase {
    enum mt_start_step step;
    int64_t ts_ns;
    int64_t dur_ns;
    int64_t tid; /* of the thread whose mark begins it; 0 if that is an async span or unknown */
};

struct mt_startup {
    const char *name; /* of the bundle or package; the list owns it */
    enum mt_startup_kind kind;
    int64_t pid; /* 0 if it is unknown */
    int64_t ts_ns;
    int64_t dur_ns;
    /* It is estimated if an edge of the data cuts it, if it is not complete, or if a mark could
     * belong to another start. It is degraded if data was lost in it. */
    enum mt_quality quality;
    bool complete; /* it was followed to its first frame; if not, it ends with its last mark */
    struct mt_start_phase phases[MT_STEP_LAUNCHING];
    size_t phase_count;
};

/* A zeroed struct is empty. */
struct mt_startups {
    MT_VEC(struct mt_startup) rows; /* those of one input are in the order of their starts */
    struct mt_intern names;
    int64_t left_out; /* signs of a start that are too few to name or measure it */
};

/* Appends a copy of the start, with this name. */
struct mt_error *mt_startups_add(struct mt_startups *startups, struct mt_str name,
                                 const struct mt_startup *startup);

/* Appends the starts of a later input. */
struct mt_error *mt_startups_merge(struct mt_startups *sum, const struct mt_startups *later);

/* Returns a bit for each step that a start of this kind has, but whose mark was not seen. */
unsigned mt_startup_missing_steps(const struct mt_startup *startup);

void mt_startups_deinit(struct mt_startups *startups);

#endif
