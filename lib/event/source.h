/* source.h: one input of a trace. All cores of a device that it records belong to it.
 *
 * A source has its own clock, health and ELF file, and the facts that only its format knows. Every
 * track belongs to one source, and a gap in one source leaves the others untouched. The trace owns
 * its sources; mt_trace_add_source() makes one, and a reader is opened on it. */
#ifndef MT_EVENT_SOURCE_H
#define MT_EVENT_SOURCE_H

#include "event/event.h"
#include "event/health.h"
#include "event/warnings.h"
#include "io/input.h"

/* When the byte at an offset of the input reached the host. */
struct mt_arrival {
    int64_t offset;
    int64_t host_ns;
};

/* A number of events, and the times of the first and the last if there are any. */
struct mt_extent {
    int64_t events;
    int64_t begin_ns;
    int64_t end_ns;
};

static inline void mt_extent_add(struct mt_extent *extent, int64_t ts_ns)
{
    extent->begin_ns = extent->events ? MT_MIN(extent->begin_ns, ts_ns) : ts_ns;
    extent->end_ns = extent->events++ ? MT_MAX(extent->end_ns, ts_ns) : ts_ns;
}

struct mt_extent mt_extent_moved(struct mt_extent extent, int64_t offset_ns);

/* What has put a source on the timeline. Unless it is its own clock, its events are estimated. */
enum mt_alignment { MT_OWN_CLOCK, MT_BY_OFFSET, MT_BY_MARK };

const char *mt_alignment_name(enum mt_alignment alignment);

/* How a source's timestamps relate to the trace's timeline. */
struct mt_source_clock {
    /* A reader sets this static text if its input names the clock: "boot", "mono", "mono_raw",
     * "real", "local" or another of ftrace's names. */
    const char *name;
    /* It may also give what several clocks showed at one instant. */
    struct {
        const char *name;
        int64_t ns;
    } readings[4];
    enum mt_alignment alignment;
    /* Readers emit the source's own timestamps, and event/merge.h adds this to each. */
    int64_t offset_ns;
    /* Borrowed, and in order of offset. A recorded input has them, so that a reader can place
     * parts of it that share no clock. */
    const struct mt_arrival *arrivals;
    size_t arrival_count;
};

/* Describes a struct in which a format keeps facts that the event model has no place for. */
struct mt_facts_type {
    size_t size;
    /* Optional. A time window has kept `kept` of the `seen` events. */
    void (*narrow)(void *facts, int64_t kept, int64_t seen);
    /* Frees what the struct points to. */
    void (*release)(void *facts);
};

struct mt_image;
struct mt_trace;

struct mt_source {
    struct mt_trace *trace;
    struct mt_context *context;
    struct mt_warnings *warnings; /* the trace's */
    mt_source_id id;
    const char *name; /* borrowed; it starts every message about this source */

    /* Whoever opens the reader sets these. */
    const char *format;   /* as the report names it, such as "hitrace" */
    const char *elf_path; /* borrowed; NULL if none was given */
    /* That file, if a caller that wants only events has it open already; borrowed. */
    struct mt_image *elf;
    struct mt_source_clock clock;
    bool continues;        /* the recording goes on in another input, so totals are not final */
    bool short_sighted;    /* the look-ahead at a loss ends too soon to show which calls go on */
    bool follows_snapshot; /* the start of its stream has been read from another input */
    bool summarized; /* its events are only an excerpt of a recording that was measured before */

    /* These are set if the trace has several sources. */
    mt_source_id machine;     /* the source that has its threads and CPUs, which may be itself */
    struct mt_extent extent;  /* of its input, on its own clock */
    struct mt_extent covered; /* of its reader, which may join several inputs, on the timeline */
    int64_t missing_ns;       /* the part of that in which none of its CPUs has data */
    int64_t samples;
    bool follows_gap;  /* it is joined to an input that ends before it starts */
    bool only_samples; /* it has neither spans nor switches */

    /* The reader sets these. */
    /* If the input holds a second one, such as a profile, the reader opens that as bytes by the
     * time that its format's `open` or its last record has returned. The source owns it until
     * open/inputs.h makes it a source of the same machine. The name is static, as in "perf.data".
     */
    struct mt_input *embedded;
    const char *embedded_name;
    struct mt_health health;
    bool has_cpu_time;       /* see mt_trace_set_cpu_time() */
    bool has_waits;          /* it has a kernel's waits, objects or heap; set before any event */
    bool negated_priorities; /* its kernel counts down, as Linux does; see mt_source_priority() */
    bool corrected_times;    /* every event is estimated, because its time was corrected */
    bool post_mortem;        /* the device did not stop the recording in the ordinary way */
    bool repaired;           /* its events passed the pairing before, so a gap ends no call */
    bool cut_stacks;         /* calls older than the recording may be open without showing */
    /* It does not show which wakeups came from interrupts, so a waker may only be the thread that
     * was interrupted. This is known at the end. */
    bool hides_interrupts;
    mt_track_id last_running; /* at the end, or 0 if that is unknown */

    /* The rest is private, except to a capture's summary. */
    int64_t last_record_ns; /* on the trace's timeline; see mt_trace_cover_record() */
    const struct mt_facts_type *facts_type;
    void *facts;
    int warnings_on[MT_HEALTH_ITEMS];
    bool input_checked;
};

/* Returns an event's priority as the source's kernel writes it, which is how users see it. */
static inline int64_t mt_source_priority(const struct mt_source *source, int64_t priority)
{
    return source->negated_priorities ? -priority : priority;
}

/* Shows a warning unless the same one was shown before, and keeps it for the report. */
void mt_source_warn(struct mt_source *source, const char *format, ...) MT_PRINTF(2, 3);

/* Adds to an item of the health, with a warning that gives the reason. After the first few
 * warnings about an item, it only counts. A count of 0 does nothing. */
void mt_source_count(struct mt_source *source, enum mt_health_item item, int64_t count,
                     const char *format, ...) MT_PRINTF(4, 5);

/* Counts the input as damaged if it ended too early. Call it after the last read. */
void mt_source_check_input(struct mt_source *source, const struct mt_input *input);

/* Gives the total of each item that had more warnings than were shown. Call it at the end. */
void mt_source_warn_totals(struct mt_source *source);

/* Returns the source's facts, or NULL if it has none of this type. */
static inline void *mt_source_facts(const struct mt_source *source,
                                    const struct mt_facts_type *type)
{
    return source->facts_type == type ? source->facts : NULL;
}

/* Gives the source zeroed facts of this type, unless it has them. A source has only one type. */
struct mt_error *mt_source_add_facts(struct mt_source *source, const struct mt_facts_type *type);

/* Tells the facts that a time window has kept `kept` of the `seen` events. */
void mt_source_narrow(struct mt_source *source, int64_t kept, int64_t seen);

/* Only the trace calls this. */
void mt_source_destroy(struct mt_source *source);

#endif
