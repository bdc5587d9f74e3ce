/* ffrt_tasks.h: FFRT's tasks, and the list of what happened to each.
 *
 * A task is identified by its process (tgid) and FFRT's task ID (gid). A slice is one run of a task
 * on a worker thread. A companion is another record that the worker wrote during a slice. */
#ifndef MT_ANALYSIS_FFRT_TASKS_H
#define MT_ANALYSIS_FFRT_TASKS_H

#include "hitrace/ffrt_mark.h"
#include "hitrace/filter.h"
#include "hitrace/record_store.h"

enum mt_ffrt_anomaly {
    MT_MISSING_EXEC_END,
    MT_MISSING_EXEC_BEGIN,
    MT_RUN_AFTER_DONE,
    MT_GID_REUSED
};

const char *mt_ffrt_anomaly_name(enum mt_ffrt_anomaly anomaly);

enum mt_ffrt_item_kind {
    MT_FFRT_RECORD,
    MT_FFRT_SLICE,
    MT_FFRT_PART, /* the task's part of a slice that a queue's items share; see ffrt_queues.h */
    MT_FFRT_WAITING,
    MT_FFRT_BLOCKED,
    MT_FFRT_ANOMALY
};

/* One thing that happened to a task. A task's items form a list, in which those of one kind are
 * in time order. */
struct mt_ffrt_item {
    uint32_t next; /* 0 ends the list */
    enum mt_ffrt_item_kind kind : 8;
    bool abandoned; /* the task began another slice without blocking first */
    int64_t begin_ns;
    /* The end of a slice, a part or a stretch. It is MT_UNKNOWN_NS if a slice's end was not
     * seen. */
    int64_t end_ns;
    union {
        mt_record_place record;
        uint32_t thread; /* of a slice or a part: an index into `threads` */
        uint32_t reason; /* of a blocked stretch: a number in `names` */
        enum mt_ffrt_anomaly anomaly;
    };
};

enum mt_ffrt_state {
    MT_FFRT_TASK_UNKNOWN,
    MT_FFRT_TASK_WAITING,
    MT_FFRT_TASK_RUNNING,
    MT_FFRT_TASK_BLOCKED,
    MT_FFRT_TASK_DONE
};

const char *mt_ffrt_state_name(enum mt_ffrt_state state);

struct mt_ffrt_task {
    int64_t tgid;
    int64_t gid;
    uint32_t label;
    uint32_t first_item;
    bool is_selected;         /* by the list of gids */
    uint32_t host;            /* the task in whose slices it ran, or 0 */
    enum mt_ffrt_state state; /* its state at the end of the capture */
    enum mt_quality quality;
    /* Each is MT_UNKNOWN_NS if no such stretch was seen. */
    int64_t wait_ns;
    int64_t run_ns;
    int64_t blocked_ns;
    int64_t queue_ns; /* the time under this task's gid that belongs to no item of its queue */

    /* The rest is private. */
    uint32_t last_item;
    uint32_t open_slice;
    uint32_t reason;
    size_t suspended; /* how many begin marks its coroutine had open when it blocked */
    bool has_run;
    bool lacks_begin;
    enum mt_ffrt_state after_slice;
    int64_t since_ns;
    int64_t losses_before;
    bool was_ready;
    bool marks_items;      /* its queue writes a mark when an item starts, as before FFRT 5.1 */
    uint32_t finish_slice; /* the slice in which its own work finished, or 0 */
    int64_t finish_ns;
    uint32_t first_turn; /* 0 unless it is a host */
    uint32_t last_turn;
};

/* From this moment on, a host's time belongs to `owner`, or to the queue if that is 0. */
struct mt_ffrt_turn {
    uint32_t next; /* 0 ends the host's list */
    uint32_t owner;
    uint32_t slice; /* 0 if the turn began before the capture */
    int64_t ts_ns;
};

struct mt_ffrt_companion {
    int64_t ts_ns;
    mt_record_place record;
};

/* An open begin mark. */
struct mt_ffrt_frame {
    bool is_lifecycle;
    bool began_slice;
    uint32_t task; /* this and `slice` name the innermost open slice, and are 0 if there is none */
    uint32_t slice;
};

struct mt_ffrt_thread {
    int64_t pid;
    MT_VEC(struct mt_ffrt_frame) open;
    uint32_t runs;        /* how many of the open marks began slices */
    uint32_t unseen_task; /* a task that runs here, although its begin is not in the capture */
    int64_t last_end_ns;
    size_t settled; /* how many of the companions are known to lie in a slice */
    MT_VEC(struct mt_ffrt_companion) companions;
};

/* The caller sets the first three members and zeroes the rest. An empty list of IDs selects all. */
struct mt_ffrt {
    struct mt_id_list tgids;
    struct mt_id_list gids;
    struct mt_record_filter *companion_filter; /* NULL to keep no records at all */

    MT_VEC(struct mt_ffrt_task) tasks; /* in order of first appearance; item 0 is unused */
    MT_VEC(struct mt_ffrt_item) items; /* item 0 is unused */
    MT_VEC(struct mt_ffrt_turn) turns; /* item 0 is unused */
    MT_VEC(struct mt_ffrt_thread) threads;
    int64_t selected; /* how many of the tasks are */
    struct mt_intern names;
    struct mt_record_store store;
    struct mt_map task_index;
    struct mt_map thread_index;
    int64_t losses;
    int64_t end_ns;
};

/* Appends an item to the task's list. */
struct mt_error *mt_ffrt_add_item(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                  struct mt_ffrt_item item);

/* Appends an anomaly, and lowers the task's quality if it means that a mark is missing. */
struct mt_error *mt_ffrt_add_anomaly(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                     enum mt_ffrt_anomaly anomaly, int64_t ts_ns);

/* Appends MT_MISSING_EXEC_BEGIN, unless the task already has it. */
struct mt_error *mt_ffrt_add_missing_begin(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                           int64_t ts_ns);

/* Changes the task's state. If it was waiting or blocked, that stretch becomes an item. */
struct mt_error *mt_ffrt_enter_state(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                     enum mt_ffrt_state state, int64_t ts_ns);

/* Adds to a sum that starts as MT_UNKNOWN_NS. */
void mt_ffrt_add_time(int64_t *sum_ns, int64_t ns);

#endif
