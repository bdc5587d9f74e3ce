/* event.h: the one model that every reader emits and that every analysis and writer consumes.
 *
 * This directory knows no input or output format. To analyze a trace:
 *
 *   1. Call mt_trace_init(), and mt_trace_add_source() for each input (trace.h, source.h).
 *   2. Open a reader on each source (reader.h, format.h). open/open.h does both steps for a file.
 *      With several sources, open/inputs.h joins them (spool.h, shared_tracks.h, merge.h).
 *   3. Call mt_pair_events() with any number of sinks (pairing.h, sink.h). It matches begins with
 *      ends, applies the selection (selection.h), and gives each sink every event and its span.
 *   4. Read the totals from the trace: its call paths, tracks, health (health.h) and warnings.
 *
 * lanes.h, name_stack.h and heap.h help readers. annotation.h and outages.h hold what a capture
 * adds to a timeline. repair.h, select.h and measure*.h are private to the pairing. */
#ifndef MT_EVENT_EVENT_H
#define MT_EVENT_EVENT_H

#include <stdint.h>

#include "base/str.h"

typedef uint32_t mt_source_id; /* an index into a trace's sources, from 0 */

/* Indexes into a trace's other tables, in which 0 means "none". */
typedef uint32_t mt_name_id;
typedef uint32_t mt_track_id;
typedef uint32_t mt_path_id;

/* Marks a duration or CPU clock that the trace does not give. Known ones are never negative. */
#define MT_UNKNOWN_NS INT64_C(-1)

/* These are ordered from best to worst, so MT_MAX() gives the worse of two. */
enum mt_quality { MT_VALID, MT_ESTIMATED, MT_DEGRADED, MT_MISSING };

const char *mt_quality_name(enum mt_quality quality);

enum mt_thread_state {
    MT_STATE_UNKNOWN,
    MT_RUNNING,
    MT_RUNNABLE, /* waits for a CPU */
    MT_SLEEPING,
    MT_BLOCKED, /* waits for an object, or in an uninterruptible wait, usually for I/O */
    MT_ABSENT,  /* has ended, or has not been created yet; no stretch is shown for it */
    MT_THREAD_STATES
};

enum mt_thread_role {
    MT_ORDINARY_THREAD,
    MT_IDLE_THREAD,    /* runs when no other thread can */
    MT_STANDBY_THREAD, /* waits for something rare */
};

/* An object is something that threads wait for. Each has a track. */
enum mt_object_kind {
    MT_OBJECT_UNKNOWN,
    MT_MUTEX,
    MT_SEMAPHORE,
    MT_QUEUE,
    MT_SIGNAL, /* an event or a notification */
};

const char *mt_object_kind_name(enum mt_object_kind kind);

enum mt_arg_type { MT_ARG_TEXT, MT_ARG_INT, MT_ARG_REAL, MT_ARG_BOOL };

struct mt_arg {
    mt_name_id key;
    enum mt_arg_type type;
    union {
        struct mt_str text;
        int64_t integer; /* also holds an MT_ARG_BOOL */
        double real;
    };
};

enum mt_event_kind {
    MT_EVENT_BEGIN,
    MT_EVENT_END, /* without a name, it ends the innermost open span of its track */
    MT_EVENT_INSTANT,
    MT_EVENT_COUNTER, /* on a counter track; the value is args[0] */
    MT_EVENT_SAMPLE,
    MT_EVENT_SWITCH,   /* on a CPU track: `thread` runs from now on, and the name is the state in
                          which the previous thread left the CPU */
    MT_EVENT_GAP,      /* no data for dur_ns: on one CPU, for the calls that are open on one other
                          track, or with track 0, in all of `source` */
    MT_EVENT_STATE,    /* a thread is in `state` from now on */
    MT_EVENT_FLOW,     /* an arrow that ends here, in the track's innermost span */
    MT_EVENT_PRIORITY, /* a thread runs at `priority` from now on */
    /* These three are on an object's track, and `from_track` acts. A synthetic one only says how
     * the object stands, as at the start of a recording. */
    MT_EVENT_TAKE,
    MT_EVENT_GIVE,
    MT_EVENT_FULL, /* an item was not sent, for lack of room */
    /* These two are on the track that acts. The name of an ALLOC is the function that asked. */
    MT_EVENT_ALLOC,
    MT_EVENT_FREE,
    /* Tells more about the latest wait of a thread, which may have ended already. The name is the
     * kernel's function in which it waited, or 0. */
    MT_EVENT_WAIT_REASON,
    /* On an async track: since its span began, or since its previous such event, the span has
     * depended on the thread `from_track`, which ran it, ran it next or let it go on. That is 0 if
     * it is unknown. The name says how, in words such as "queued". */
    MT_EVENT_DEPENDENCY,
};

const char *mt_event_kind_name(enum mt_event_kind kind);

enum mt_event_flag {
    /* Not a record of the input: a reader or the pairing derived it. */
    MT_EVENT_SYNTHETIC = 1 << 0,
    /* SWITCH: it is shown, but does not change which thread has the CPU. That happens at a later
     * switch, or at an unknown time. */
    MT_EVENT_NO_HANDOVER = 1 << 1,
    /* GAP: what follows is another recording, so no open span continues, unless
     * MT_EVENT_SAME_RUN allows it. */
    MT_EVENT_RESTART = 1 << 2,
    /* END: ends every span above the innermost one of this name, as longjmp does, but not that
     * one. Without a name, ends all. Only readers emit it. */
    MT_EVENT_UNWIND = 1 << 3,
    /* END or FREE: there was no span to end, so it has none. The pairing sets it, unless a reader
       has. */
    MT_EVENT_UNMATCHED = 1 << 4,
    /* END: the span was still open when its recording ended. Likewise, the state that a STATE ends,
     * the hold that a GIVE ends, or the block of a FREE lasted until the data ends or has a gap.
     * The pairing emits it, and so does a reader that loses sight of a thread. */
    MT_EVENT_TRUNCATED = 1 << 5,
    /* BEGIN, END or GAP: it was measured when its recording was summarized, and the trace's totals
     * include it already. The pairing passes on `measured` instead of measuring the call again. */
    MT_EVENT_MEASURED = 1 << 6,
    /* GAP with MT_EVENT_RESTART: the next recording may be of the same run of the program, so a
     * call continues if the events that follow speak for it. Without MT_EVENT_RESTART: the gap is a
     * pause, in which no event is known to be lost. */
    MT_EVENT_SAME_RUN = 1 << 7,
    /* GAP with MT_EVENT_SAME_RUN: events are known to be lost in it, so a function that is open on
     * both sides may have returned and been called again. On a CPU: a block of the heap may have
     * been freed in it. On another track: it is dropped if no call is open. */
    MT_EVENT_AFTER_LOSS = 1 << 8,
    /* END, only at the close of a look-ahead: it has no time, and its quality rates the evidence
     * that its call is open in the gap. MT_VALID: only pauses lie between, and the track's events
     * nest through them with this call innermost in the gap. MT_ESTIMATED: likewise, but the track
     * is known to run in other pauses. MT_DEGRADED: it lies beyond a further gap, and nothing of
     * its name begins or ends on its track until then. */
    MT_EVENT_ENDS_LATER = 1 << 9,
    /* STATE: the thread becomes runnable because it was woken or created, and not because it lost
     * its CPU. `from_track` woke it, or is 0 if that is unknown. */
    MT_EVENT_WOKEN = 1 << 10,
    /* The event stands at the start of a time window for one that came before it. */
    MT_EVENT_CARRIED_IN = 1 << 11,
    /* INSTANT: it stands for a record that has no event of its own, so that the trace's time range
     * and a window's count of events include that record. No sink gets it. */
    MT_EVENT_ONLY_COUNTED = 1 << 12,
    /* GAP on a thread or an interrupt: it may have run unseen, and is seen from here on. The
     * reader's look-ahead shows its coming events, by which the pairing repairs its calls. No sink
     * gets it.
     */
    MT_EVENT_SEEN_AGAIN = 1 << 13,
    /* STATE with MT_ABSENT: this has held since the latest gap, but was not known until now. */
    MT_EVENT_SINCE_GAP = 1 << 14,
    /* STATE with MT_EVENT_WOKEN: an interrupt woke it. `from_track` is that interrupt, or 0 if the
     * data does not say which. A reader that knows the interrupt's track need not set this. */
    MT_EVENT_BY_INTERRUPT = 1 << 15,
};

struct mt_span;

/* Events come in time order within each track. Switches and gaps affect other tracks, so a reader
 * that emits them keeps all its events in order. The pointers in an event are valid only during
 * the call that receives it. */
struct mt_event {
    enum mt_event_kind kind;
    enum mt_quality quality;
    unsigned flags;
    mt_track_id track;
    mt_name_id name;
    mt_name_id category;
    int64_t ts_ns;
    union {
        int64_t dur_ns;     /* GAP */
        int64_t weight;     /* SAMPLE */
        mt_track_id thread; /* SWITCH; 0 is idle */
        struct {            /* STATE */
            enum mt_thread_state state;
            mt_track_id object; /* what a blocked thread waits for, or 0 */
        };
        struct { /* PRIORITY; greater is more urgent */
            int32_t priority;
            int32_t own_priority; /* differs while the thread has inherited another */
        };
        struct {                /* TAKE, GIVE and FULL: how the object stands afterwards */
            mt_track_id holder; /* of a mutex, or of a semaphore that serves as one; else 0 */
            int32_t level;      /* -1 if it is unknown */
        };
        struct {              /* ALLOC and FREE; the pairing sets the size of a FREE */
            uint32_t address; /* 0 if the allocation failed */
            uint32_t size;
        };
        bool io_wait;                   /* WAIT_REASON */
        int64_t from_ns;                /* FLOW */
        const struct mt_span *measured; /* BEGIN and END with MT_EVENT_MEASURED */
    };
    /* FLOW, DEPENDENCY, TAKE, GIVE and FULL. A STATE that ends a wait has the waker here, or the
     * thread that handed its CPU over. */
    mt_track_id from_track;
    mt_source_id source; /* a format's reader leaves it 0, and event/merge.h sets it */
    /* A text argument whose key is the span's own name is its subname. */
    const struct mt_arg *args;
    uint32_t arg_count;
    uint32_t frame_count;
    const mt_name_id *frames; /* SAMPLE, outermost first */
};

/* What the pairing works out about a call, or about another stretch of time; see sink.h. */
struct mt_span {
    mt_track_id track; /* for a stretch on a CPU, this is the thread's track */
    mt_name_id name;
    mt_name_id subname;
    mt_name_id category;
    mt_path_id path;
    enum mt_thread_state state; /* of a stretch that a STATE event ends */
    mt_track_id object;         /* that it waited for, or held */
    uint32_t depth;             /* 0 at the top level */
    enum mt_quality quality;
    bool nested; /* inside another call of the same name */
    /* The call counts in minimum, maximum, mean and percentiles: it is valid, or it is estimated
     * only because its source has corrected times. This is known at the end. */
    bool whole;
    int64_t begin_ns;
    /* The thread's CPU time from the start of the trace up to this event. */
    int64_t cpu_clock_ns;
    /* These are known at the end, and leave out missing time. */
    int64_t total_ns;
    int64_t self_ns;
    int64_t cpu_ns; /* the CPU times may be MT_UNKNOWN_NS */
    int64_t self_cpu_ns;
};

#endif
