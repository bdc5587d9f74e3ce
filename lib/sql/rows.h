/* rows.h: collects a whole trace in memory as compact rows, from which the SQL tables are
 * filled. */
#ifndef MT_SQL_ROWS_H
#define MT_SQL_ROWS_H

#include "analysis/ui_watch.h"
#include "event/pairing.h"
#include "sql/arg_sets.h"

/* A call or an instant. */
struct mt_slice_row {
    int64_t ts_ns;
    int64_t dur_ns; /* MT_UNKNOWN_NS if the end was never seen */
    int64_t total_ns;
    int64_t self_ns;
    int64_t cpu_clock_ns;
    int64_t cpu_ns;
    int64_t self_cpu_ns;
    uint32_t arrival; /* numbers the slices from 1, in the order of their events */
    uint32_t parent;  /* the caller's `arrival`, or 0 */
    /* equal for slices whose categories and names are equal from the top level down */
    uint32_t stack;
    uint32_t parent_stack;
    uint32_t arg_set;
    uint32_t depth;
    mt_track_id track;
    mt_name_id name;
    mt_name_id subname;
    mt_name_id category;
    enum mt_quality quality;
    bool nested;
    bool instant;
    bool whole;
};

/* A record of a kernel trace. */
struct mt_kernel_row {
    int64_t ts_ns;
    int64_t cpu;
    uint32_t name;      /* its number in the texts of the arguments */
    mt_track_id thread; /* 0 for the idle thread */
    uint32_t arg_set;
    int32_t flags; /* the kernel's common_flags, or -1 if they are unknown */
};

/* An arrow. Its slices are given by their `arrival`, which is 0 outside any slice. */
struct mt_flow_row {
    int64_t from_ns;
    int64_t to_ns;
    uint32_t arrival;
    mt_track_id from_track;
    mt_track_id to_track;
    uint32_t from_slice; /* known after sorting */
    uint32_t to_slice;
    uint32_t arg_set;
};

enum mt_answer { MT_NOT_KNOWN, MT_NO, MT_YES };

/* A row of one of the tables in enum mt_timed_table. */
struct mt_timed_row {
    int64_t ts_ns;
    union {
        int64_t dur_ns;
        int64_t weight;
        double value;
    };
    uint32_t arrival;
    mt_track_id track;
    uint8_t quality;
    uint8_t kind; /* a thread's state, or the kind of event that uses an object */
    bool is_cut;  /* a hold or a block lasted until the data ends or has a gap */
    /* An enum mt_answer: whether a wait was for I/O, or whether an interrupt woke the thread. */
    uint8_t answer;
    union {
        struct {
            mt_track_id cpu;
            mt_name_id end_state;
            int32_t priority; /* or MT_NO_PRIORITY */
        };
        struct { /* of a sample, a state, a hold or a use */
            mt_path_id path;
            union {
                mt_track_id object;
                uint32_t waker_row; /* MT_RUNNABLE, after sorting: the waker's row's id + 1 */
            };
            union {
                mt_track_id waker;        /* MT_RUNNABLE */
                mt_track_id running_on;   /* MT_RUNNING */
                mt_name_id wait_function; /* MT_SLEEPING and MT_BLOCKED */
                int32_t level;
            };
        };
        mt_source_id source; /* of missing time */
        struct {
            uint32_t address;
            uint32_t size;
            mt_name_id function;
        };
    };
};

#define MT_NO_PRIORITY INT32_MIN

enum mt_timed_table {
    MT_COUNTER_ROWS,
    MT_SCHED_ROWS,
    MT_STATE_ROWS,
    MT_SAMPLE_ROWS,
    MT_MISSING_ROWS,
    MT_HOLD_ROWS,
    MT_USE_ROWS,
    MT_ALLOCATION_ROWS,
    MT_TIMED_TABLES
};

struct mt_sql_track {
    uint32_t innermost; /* the `arrival` of the open slice, or 0 */
    uint32_t latest;    /* the `arrival` of the slice that began or ended last, or 0 */
    bool has_priority;  /* of the thread on this CPU */
    int32_t priority;
    struct mt_timed_row state; /* what is known so far of the thread's current state */
    uint32_t last_wait;        /* its row + 1, if the thread has been runnable since */
    mt_track_id cpu;           /* the one that the thread was switched to last, at `cpu_ns` */
    int64_t cpu_ns;
    mt_track_id earlier_cpu;
};

struct mt_report;

/* The caller sets `trace` and `report`, and zeroes the other members. */
struct mt_sql_rows {
    const struct mt_trace *trace;
    const struct mt_report *report; /* it must be finished when the tables are filled */
    MT_VEC(struct mt_slice_row) slices;
    MT_VEC(struct mt_timed_row) timed[MT_TIMED_TABLES];
    MT_VEC(struct mt_flow_row) flows;
    MT_VEC(struct mt_kernel_row) kernel_events; /* see kernel_rows.h */
    MT_VEC(struct mt_ui_frame) frames;
    struct mt_arg_sets args;
    MT_VEC(uint32_t) slice_ids; /* after sorting, the id of the slice with each `arrival` */
    /* The rest is private. */
    struct mt_intern stacks;
    struct mt_ui_watch ui;       /* it gives each frame, of which the report keeps only sums */
    struct mt_startups startups; /* unused, since the report has them */
    MT_VEC(struct mt_sql_track) tracks;
};

/* The event function of a sink whose state is a struct mt_sql_rows. */
struct mt_error *mt_sql_rows_add(void *state, const struct mt_event *event,
                                 const struct mt_span *span);

/* Sorts every table by start time, so that a row's index is its id, and links flows and wakeups to
 * the rows at which they start. Call it after the last event. */
struct mt_error *mt_sql_rows_sort(struct mt_sql_rows *rows);

/* After sorting, returns the `arrival` of the call that begins at this time, or 0. */
uint32_t mt_sql_rows_find_call(const struct mt_sql_rows *rows, mt_track_id track, mt_name_id name,
                               int64_t ts_ns);

void mt_sql_rows_deinit(struct mt_sql_rows *rows);

#endif
