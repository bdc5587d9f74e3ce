/* rows.h: a parsed Chrome JSON file: its events as compact rows in a sorter, and its threads and
 * processes. The reader of Perfetto's track events fills one too; see row_reader.h. */
#ifndef MT_CHROME_ROWS_H
#define MT_CHROME_ROWS_H

#include "chrome/args.h"
#include "event/trace.h"
#include "io/sorter.h"

/* The end time of a span that never ends. */
#define MT_CHROME_NEVER INT64_MAX

/* As the category of an END row: the span's own end may have been lost, so it is cut here. */
#define MT_CHROME_CUT_BY_LOSS UINT32_MAX

/* In the value of an async row, this bit says that the id is declared to be global. */
enum { MT_CHROME_GLOBAL_ID = 1 };

/* The kind of a row, which decides what the `value` in its head means. */
enum mt_chrome_kind {
    MT_CHROME_BEGIN, /* for BEGIN and END, the value is "tts" or MT_UNKNOWN_NS */
    MT_CHROME_END,
    MT_CHROME_COMPLETE, /* the value is the end time, which may be MT_CHROME_NEVER */
    MT_CHROME_INSTANT,
    MT_CHROME_GLOBAL_INSTANT,
    MT_CHROME_COUNTER,     /* the value is the counter's id as a name, or 0 */
    MT_CHROME_TRACK_VALUE, /* its one argument is the value of its thread, which is a counter */
    MT_CHROME_ASYNC_BEGIN, /* for async events and flows, the value is a hash of their identity */
    MT_CHROME_ASYNC_END,
    MT_CHROME_ASYNC_INSTANT,
    MT_CHROME_DEPENDENCY, /* of an async span, in a file that mtrace wrote; see replay.h */
    MT_CHROME_FLOW_START,
    MT_CHROME_FLOW_STEP,
    MT_CHROME_FLOW_LINK, /* a step, or the start if the flow has none yet */
    MT_CHROME_FLOW_END,
    MT_CHROME_FLOW_LAST, /* an end after which the id is free for another flow */
    MT_CHROME_FLOW_END_AT_NEXT,
    MT_CHROME_SAMPLE, /* this and the later kinds occur only in files that mtrace wrote */
    MT_CHROME_RUN,    /* a CPU starts to run a thread; the value is its number, or 0 if unknown */
    MT_CHROME_IDLE,
    MT_CHROME_GAP,        /* the value is the end time */
    MT_CHROME_THREAD_GAP, /* likewise, for the open calls of its thread alone */
    MT_CHROME_REPLAY,     /* see replay.h */
    MT_CHROME_DERIVED_COUNTER,
    /* The next row is a begin or an end that the original input lacked. The value is 1 if the span
     * was still open when its recording ended. */
    MT_CHROME_INFERRED,
};

/* The fixed part of a row. In the sorter, the packed arguments follow it. */
struct mt_chrome_head {
    enum mt_chrome_kind kind;
    uint32_t thread;
    mt_name_id name;
    mt_name_id category;
    int64_t value;
};

struct mt_chrome_row {
    struct mt_chrome_head head;
    int64_t ts_ns;
    struct mt_str args; /* packed; the data is NULL after the last row */
};

/* A thread, which is identified by a pid and a tid, or another track that rows can be on. One of
 * the kind MT_TRACK_ASYNC that has no name borrows tracks from event/lanes.h. */
struct mt_chrome_thread {
    int64_t pid;
    int64_t tid;
    mt_name_id name;
    enum mt_track_kind kind;
    mt_track_id track; /* 0 until it has an event */
    uint32_t same_as;  /* the thread whose track it shares, or 0 */
    uint32_t number;   /* by which the CPU tracks of a file that mtrace wrote refer to it, or 0 */
    /* For its track, in such a file. */
    bool has_id; /* it is used in place of the tid */
    int64_t id;
    enum mt_thread_role role;
    enum mt_object_kind object_kind;
    uint32_t on_cpu; /* the `number` of an interrupt's CPU, or 0 */
    uint32_t capacity;
    uint32_t stack_size;
    uint32_t stack_used;

    bool named_without_tid;
    bool has_pairs;
    bool has_completes;
    uint32_t pair_depth; /* its B events minus its E events so far, in the file's order */
    int64_t latest_ns;
    int64_t complete_begin_ns; /* the times of the thread's most recent X event */
    int64_t complete_end_ns;
};

/* The caller sets `source` and `sorter.context`, and zeroes the rest. */
struct mt_chrome_file {
    struct mt_source *source;
    struct mt_sorter sorter;
    /* Optional. Sets *track to the track that the source has for this thread elsewhere, or to 0. */
    struct mt_error *(*find_thread)(void *state, const struct mt_chrome_thread *thread,
                                    mt_track_id *track);
    void *find_thread_state;
    MT_VEC(struct mt_chrome_thread) threads; /* item 0 is unused */
    struct mt_map thread_of;
    struct mt_map numbered;      /* the threads by their `number` */
    struct mt_map process_names; /* by pid */
    bool from_mtrace;            /* mtrace wrote it */
    bool has_completes;
    bool has_runs;
    bool has_runs_by_name;    /* a span on a CPU track lacks its thread's number */
    bool has_raw_backslashes; /* a name shows that the writer does not escape backslashes */
    bool has_async_names;     /* async spans have more than one name */
    bool shares_async_ids;    /* more than one process has async events whose ids are not local */
    /* The number of X events that enclose the previous one, minus the number that lie inside it. */
    int64_t children_first;
};

/* Returns the thread's index in `threads`, or 0 if there is no such thread. */
uint32_t mt_chrome_find_thread(const struct mt_chrome_file *file, int64_t pid, int64_t tid);

/* Sets *thread to the thread's index, and adds the thread first if it is new. */
struct mt_error *mt_chrome_add_thread(struct mt_chrome_file *file, int64_t pid, int64_t tid,
                                      uint32_t *thread);

/* Sets *track to the thread's track, which is created on first use. */
struct mt_error *mt_chrome_track(struct mt_chrome_file *file, uint32_t thread, mt_track_id *track);

/* Looks up one of the packed arguments. Returns false if none has that key. */
bool mt_chrome_search_args(const struct mt_trace *trace, struct mt_str args, const char *key,
                           struct mt_arg *arg);

/* Sets *row to the next row in time order. Its arguments are valid until the next call. */
static inline struct mt_error *mt_chrome_take_row(struct mt_chrome_file *file,
                                                  struct mt_chrome_row *row)
{
    MT_TRY(mt_sorter_take(&file->sorter, &row->ts_ns, &row->args));
    if (row->args.data) {
        memcpy(&row->head, row->args.data, sizeof row->head);
        row->args = mt_str_tail(row->args, sizeof row->head);
    }
    return NULL;
}

void mt_chrome_file_deinit(struct mt_chrome_file *file);

#endif
