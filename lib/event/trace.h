/* trace.h: everything about one timeline that outlives its events: sources, names, tracks and call
 * paths. Readers add names and tracks, and the pairing fills in paths and times. */
#ifndef MT_EVENT_TRACE_H
#define MT_EVENT_TRACE_H

#include "event/annotation.h"
#include "event/event.h"
#include "event/selection.h"
#include "event/source.h"

#define MT_MIXED_FORMATS "mixed"

enum { MT_STACK_LIMIT = 65536 };

enum mt_track_kind {
    MT_TRACK_THREAD, /* also an RTOS task */
    MT_TRACK_INTERRUPT,
    MT_TRACK_ASYNC,
    MT_TRACK_COUNTER,
    MT_TRACK_CPU,
    MT_TRACK_OBJECT,
};

const char *mt_track_kind_name(enum mt_track_kind kind);

/* A reader may learn a track's name and process late, so writers read those at the end. */
struct mt_track {
    enum mt_track_kind kind;
    mt_source_id source;
    mt_name_id name;
    mt_name_id final_name; /* its last name, if known in advance, so that --track can match it */
    mt_name_id process_name;
    mt_name_id label; /* with several machines: its name after that of its input; otherwise 0 */
    int64_t id;       /* the thread, task, interrupt or CPU number, as the input has it */
    int64_t pid;      /* 0 if the input has no processes */
    mt_track_id home; /* on an overflow track: the thread whose overlapping spans it holds */
    mt_path_id root;  /* of its calls */
    mt_path_id sample_root; /* of the stacks of its samples */
    int64_t cpu_ns;
    int64_t state_ns[MT_THREAD_STATES];

    /* The reader sets these. */
    enum mt_thread_role role;
    int64_t stack_size; /* of a thread, in bytes; each is 0 if it is unknown */
    int64_t stack_used; /* the most so far */
    enum mt_object_kind object_kind;
    int64_t capacity; /* of an object, or 0 if it is unknown */
    /* Of an interrupt that takes a CPU without a switch, as in a kernel trace: that CPU's track.
     * The thread that it interrupts stays MT_RUNNING. */
    mt_track_id on_cpu;
    bool serves_interrupts; /* a thread that runs handlers or timers; this is known at the end */
    uint32_t frequency_of;  /* of a counter of a CPU's frequency in kHz: that CPU's number + 1 */
    /* The counter only draws what other events say, such as the level of a queue. */
    bool derived;

    /* The pairing keeps these up to date for the sinks. */
    mt_path_id state_path; /* the thread's innermost call at its latest change of state, or 0 */
    /* Each has a bit for a CPU's number modulo 64: those that have run the thread, and the latest.
     */
    uint64_t cpus;
    uint64_t last_cpu;
    bool has_priority;
    int32_t priority;
    int32_t own_priority;
};

/* Tells whether the track's spans are work with CPU time of its own. An interrupt with `on_cpu` has
 * none, because its time is part of that of the thread that it interrupts. */
static inline bool mt_track_runs(const struct mt_track *track)
{
    return track->kind == MT_TRACK_THREAD || (track->kind == MT_TRACK_INTERRUPT && !track->on_cpu);
}

/* A node of the call tree: all calls of one name under one chain of callers on one track.
 * A parent has a lower number than its children. A track's root has no parent and no name.
 * The stacks of samples form trees of their own, so that weights are never added to times. */
struct mt_path {
    mt_path_id parent;
    mt_track_id track;
    mt_name_id name;
    enum mt_quality quality; /* the worst among its calls */
    bool nested;             /* the same name is among its callers */
    bool sampled;            /* it is a stack of samples */
    uint32_t tally;          /* private to the pairing */
    int64_t calls;           /* in a profile, the number of samples that end here */
    int64_t estimated_calls;
    int64_t self_ns; /* in a profile, the weight of those samples */
    int64_t self_cpu_ns;
};

/* Where a function is defined. */
struct mt_source_line {
    mt_name_id file;
    uint32_t line;
};

struct mt_sampled_event {
    mt_name_id name;
    int64_t samples;
    int64_t weight;
};

/* What the weights of the samples measure; see sampling.h. */
struct mt_sampling {
    MT_VEC(struct mt_sampled_event) events; /* all that the inputs have, whatever is selected */
    struct mt_map number_of;                /* name to index + 1 */
    mt_name_id event;                       /* the one that the trace holds, or 0 if unknown */
    bool by_interval; /* a sample weighs the time to its thread's next one, which is an estimate */
    bool uncounted;   /* one sample event can stand for any number of samples */
};

struct mt_measure;

/* A trace must not move, because its sources point to it. One that was restored from a capture's
 * summary can be read into and paired further, and then continues where the summary ended. */
struct mt_trace {
    struct mt_context *context;
    const char *name; /* borrowed; it starts the messages that are not about one source */
    struct mt_warnings warnings;
    struct mt_selection selection;
    mt_name_id selected; /* the selection in words, which a saved report keeps; 0 for none */
    bool windowed;       /* the selection has narrowed the time range */

    MT_VEC(struct mt_source *) sources; /* by id, from 0 */
    struct mt_intern names;
    MT_VEC(struct mt_source_line) source_lines; /* by name; only functions have one */
    MT_VEC(struct mt_track) tracks;             /* by id; item 0 is unused */
    MT_VEC(struct mt_path) paths;               /* by id; item 0 is unused */
    MT_VEC(uint8_t) span_makers;                /* by name; see mt_trace_is_kernel_span() */
    MT_VEC(struct mt_annotation) annotations;
    struct mt_sampling sampling;

    int64_t events;          /* the number of records in the inputs */
    bool has_cpu_time;       /* every source tells which thread ran when */
    bool has_samples;        /* an input has samples, even if the selection keeps none of them */
    bool has_calls;          /* a call has a path */
    bool has_several_inputs; /* whoever opens them sets this before the first */
    bool has_several_machines;
    bool has_states; /* the states of threads that are not running are known */
    bool has_time;   /* there was an event, so begin_ns and end_ns are set */
    int64_t begin_ns;
    int64_t end_ns;
    int64_t missing_ns;               /* the time in which at least one source or CPU has a gap */
    int64_t partly_missing_ns;        /* the part of that in which other CPUs have data */
    const struct mt_measure *measure; /* private to the pairing; NULL unless that is running */
};

/* Borrows the context and the name. The trace has no source yet. */
void mt_trace_init(struct mt_trace *trace, struct mt_context *context, const char *name);
void mt_trace_deinit(struct mt_trace *trace);

/* Borrows the name. The source stays at its address until the trace is released. */
struct mt_error *mt_trace_add_source(struct mt_trace *trace, const char *name,
                                     struct mt_source **out);

static inline struct mt_source *mt_trace_source(const struct mt_trace *trace, mt_source_id source)
{
    return trace->sources.items[source];
}

/* A reader calls this before its first event, if its input tells which thread ran when. */
void mt_trace_set_cpu_time(struct mt_source *source, bool has_cpu_time);

/* Returns the format that the sources share, or MT_MIXED_FORMATS. */
const char *mt_trace_format(const struct mt_trace *trace);

/* Returns the sum of the sources' health. */
struct mt_health mt_trace_health(const struct mt_trace *trace);

/* Returns MT_VALID, MT_DEGRADED or MT_MISSING. */
enum mt_quality mt_trace_quality(const struct mt_trace *trace);

/* Likewise for one source, which is MT_ESTIMATED if it was moved on the timeline. */
enum mt_quality mt_source_quality(const struct mt_source *source);

/* Returns the source's events and their times on the timeline. If there are several sources, that
 * ignores the selection. */
struct mt_extent mt_source_extent(const struct mt_source *source);

/* Like mt_source_warn(), for a warning that is not about one source. */
void mt_trace_warn(struct mt_trace *trace, const char *format, ...) MT_PRINTF(2, 3);

/* Calls mt_source_warn_totals() for each source. */
void mt_trace_warn_totals(struct mt_trace *trace);

static inline struct mt_error *mt_trace_intern(struct mt_trace *trace, struct mt_str text,
                                               mt_name_id *name)
{
    return mt_intern_add(&trace->names, text, name);
}

/* The returned text is followed by a NUL byte. */
static inline struct mt_str mt_trace_name(const struct mt_trace *trace, mt_name_id name)
{
    return mt_intern_text(&trace->names, name);
}

struct mt_error *mt_trace_set_source_line(struct mt_trace *trace, mt_name_id name,
                                          struct mt_str file, uint32_t line);

/* Returns zeros if the place is unknown. */
static inline struct mt_source_line mt_trace_source_line(const struct mt_trace *trace,
                                                         mt_name_id name)
{
    return name < trace->source_lines.count ? trace->source_lines.items[name]
                                            : (struct mt_source_line){0};
}

enum mt_span_maker { MT_MADE_BY_PROGRAM = 1, MT_MADE_BY_KERNEL = 2 };

/* A reader that makes spans from a kernel's own records calls this for every span's name. */
static inline struct mt_error *mt_trace_note_maker(struct mt_trace *trace, mt_name_id name,
                                                   enum mt_span_maker maker)
{
    MT_TRY(MT_VEC_COVER(&trace->span_makers, name));
    trace->span_makers.items[name] |= (uint8_t)maker;
    return NULL;
}

/* Tells whether all spans of this name so far are the kernel's, such as an interrupt or a request
 * to a disk, and none was marked by the program. */
static inline bool mt_trace_is_kernel_span(const struct mt_trace *trace, mt_name_id name)
{
    return name < trace->span_makers.count && trace->span_makers.items[name] == MT_MADE_BY_KERNEL;
}

/* Adds a track of this source to its trace. That invalidates all pointers to tracks. */
struct mt_error *mt_trace_add_track(struct mt_source *source, enum mt_track_kind kind, int64_t id,
                                    struct mt_str name, mt_track_id *track);

static inline struct mt_track *mt_trace_track(const struct mt_trace *trace, mt_track_id track)
{
    return &trace->tracks.items[track];
}

static inline struct mt_source *mt_trace_track_source(const struct mt_trace *trace,
                                                      mt_track_id track)
{
    return mt_trace_source(trace, mt_trace_track(trace, track)->source);
}

static inline struct mt_str mt_trace_track_name(const struct mt_trace *trace, mt_track_id track)
{
    return mt_trace_name(trace, track ? mt_trace_track(trace, track)->name : 0);
}

/* Returns a name that tells the track from those of other machines. */
static inline mt_name_id mt_track_label(const struct mt_track *track)
{
    return track->label ? track->label : track->name;
}

/* Returns the base name of the input that stands for the track's machine. */
const char *mt_trace_machine_name(const struct mt_trace *trace, const struct mt_track *track);

/* Returns a number that is the same for the tracks of one process. */
uint64_t mt_trace_process_key(const struct mt_trace *trace, const struct mt_track *track,
                              int64_t pid);

/* Tells whether totals and profiles leave this path out: they are of calls if there are any, and
 * otherwise of samples. */
static inline bool mt_trace_sets_aside(const struct mt_trace *trace, const struct mt_path *path)
{
    return path->sampled && trace->has_calls;
}

/* Returns the root of the track's paths that totals and profiles show, or 0. */
static inline mt_path_id mt_trace_root(const struct mt_trace *trace, mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(trace, id);
    return trace->has_calls ? track->root : track->sample_root;
}

/* Returns the name of a path's innermost call, or 0 for no path. */
static inline mt_name_id mt_trace_path_name(const struct mt_trace *trace, mt_path_id path)
{
    return path ? trace->paths.items[path].name : 0;
}

/* Tells whether a gap concerns only the open calls of one track, and not a CPU or a source. */
static inline bool mt_trace_gap_is_in_calls(const struct mt_trace *trace,
                                            const struct mt_event *gap)
{
    return gap->track && mt_trace_track(trace, gap->track)->kind != MT_TRACK_CPU;
}

/* Extends the trace's time range to this time on its timeline. The pairing does so for every
 * event. */
static inline void mt_trace_cover(struct mt_trace *trace, int64_t ts_ns)
{
    trace->begin_ns = trace->has_time ? MT_MIN(trace->begin_ns, ts_ns) : ts_ns;
    trace->end_ns = trace->has_time ? MT_MAX(trace->end_ns, ts_ns) : ts_ns;
    trace->has_time = true;
}

/* Extends the source and its trace to this time on the source's own clock. A reader calls it for
 * each record if some of its records give no event. */
static inline void mt_trace_cover_record(struct mt_source *source, int64_t own_ns)
{
    int64_t ts_ns = mt_add_clamped(own_ns, source->clock.offset_ns);
    source->last_record_ns = MT_MAX(source->last_record_ns, ts_ns);
    mt_trace_cover(source->trace, ts_ns);
}

static inline int64_t mt_trace_duration_ns(const struct mt_trace *trace)
{
    return trace->end_ns - trace->begin_ns;
}

/* Returns the time with data, which is what shares of time and event rates are of. */
static inline int64_t mt_trace_seen_ns(const struct mt_trace *trace)
{
    return mt_trace_duration_ns(trace) - (trace->missing_ns - trace->partly_missing_ns);
}

/* Likewise, for the track's own machine. */
int64_t mt_trace_track_seen_ns(const struct mt_trace *trace, mt_track_id track);

/* Returns the error for a sum of times or weights that does not fit in 64 bits. */
struct mt_error *mt_trace_overflow_error(const struct mt_trace *trace);

/* Fails if the times or weights of all call paths together do not fit in 64 bits. If it succeeds,
 * no sum over some of them overflows either. */
struct mt_error *mt_trace_check_sums(const struct mt_trace *trace);

/* A span's subname is its argument whose key is the span's own name. If the event has one, this
 * interns its value as *subname; otherwise *subname is left alone. */
struct mt_error *mt_trace_subname(struct mt_trace *trace, const struct mt_event *event,
                                  mt_name_id span_name, mt_name_id *subname);

#endif
