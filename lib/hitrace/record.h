/* record.h: a record, which is one event of a kernel trace, and the interface of the readers that
 * give records. This layer lies below the event model: filters and aggregations work on records,
 * and timeline.c turns them into events. */
#ifndef MT_HITRACE_RECORD_H
#define MT_HITRACE_RECORD_H

#include "event/format.h"
#include "hitrace/record_kind.h"
#include "registry/profile.h"
#include "registry/registry.h"

enum { MT_UNKNOWN_ID = -1 };

/* The strings are valid until the next call to the record's reader.
 *
 * A reader of binary events sets `format` and `payload`, and should leave `content` empty. The text
 * is then made from the payload when something needs it, which most timelines never do. A reader
 * that does set `content` must give the text that the payload renders to. The registry's formats
 * and tables must be complete before the first record that uses them. */
struct mt_record {
    struct mt_str task;
    int64_t pid;  /* the thread */
    int64_t tgid; /* the process, or MT_UNKNOWN_ID */
    int64_t cpu;
    struct mt_str flags; /* may be empty */
    int64_t ts_ns;
    struct mt_str name;
    struct mt_str content;
    struct mt_str line; /* the original text without its last line end; empty for binary input */
    const struct mt_event_format *format; /* it and `payload` are set if the input was binary */
    struct mt_str payload;

    /* These two are set by sorting (sorted.h), and not by readers. A record that has `values` may
     * have neither `content` nor `payload`, and then has no other fields. */
    enum mt_record_kind kind;
    const struct mt_field *values; /* see record_kind.h; or NULL */

    /* These are set only for a profiler's sample. */
    bool is_sample;
    enum mt_quality weight_quality;
    int64_t weight;             /* its period, unless it is estimated */
    struct mt_str chain;        /* its frames, one a line, innermost first */
    struct mt_str given_fields; /* fields from a sidecar, in the form of mt_fields_pack() */

    /* A loss is not an event: it reports that the kernel dropped `lost` events on this CPU, or an
     * unknown number if `lost` is 0. Of the members above, only `cpu` and `line` are set. After
     * sorting (sorted.h), the loss begins at `ts_ns` and lasts for `lost_ns`. A reader
     * that knows that range may set it too. */
    bool is_loss;
    bool is_overwrite; /* the loss is of the oldest events, which a full buffer overwrote */
    int64_t lost;
    int64_t lost_ns;
};

/* Tells whether this is a real name. The kernel prints <...> for a thread whose name it no longer
 * has. */
static inline bool mt_is_task_name(struct mt_str name)
{
    return name.size && !mt_str_is(name, "<...>");
}

/* Writes the four letters that the kernel prints for these flags to `out`. */
static inline struct mt_str mt_record_flags(char *out, struct mt_common_fields common)
{
    enum {
        IRQS_OFF = 1,
        NO_IRQ_FLAGS = 2,
        RESCHED = 4,
        HARD = 8,
        SOFT = 16,
        PREEMPT_RESCHED = 32,
        NMI = 64
    };
    unsigned flags = common.flags;
    out[0] = ".Xdd"[(flags & IRQS_OFF ? 2 : 0) | (flags & NO_IRQ_FLAGS ? 1 : 0)];
    out[1] = ".pnN"[(flags & RESCHED ? 2 : 0) | (flags & PREEMPT_RESCHED ? 1 : 0)];
    out[2] = ".shHzzZZ"[(flags & NMI ? 4 : 0) | (flags & HARD ? 2 : 0) | (flags & SOFT ? 1 : 0)];
    out[3] = ".0123456789abcdef"[common.preempt_count ? 1 + (common.preempt_count & 15) : 0];
    return (struct mt_str){out, 4};
}

/* Sees each record of a kernel trace that is read as events, except losses: once, in time order,
 * and before the events that it gives. The record's time is on its source's own clock, and no
 * selection applies. `thread` is the track of its writer, or 0 for the idle thread. The record and
 * the fields are valid only during the call. */
struct mt_record_observer {
    struct mt_error *(*observe)(void *state, const struct mt_source *source,
                                const struct mt_record *record, const struct mt_fields *fields,
                                mt_track_id thread);
    void *state;
};

/* A reader of records. Each format embeds this as the first member of its own struct. */
struct mt_record_reader {
    /* Gives the next record. At the end of the input, it succeeds and sets *record to NULL. */
    struct mt_error *(*next)(struct mt_record_reader *records, const struct mt_record **record);
    void (*close)(struct mt_record_reader *records);

    /* The rest is filled in by mt_records_open(). */
    struct mt_input *input;
    const struct mt_read_options *options;
    struct mt_source *source;
    struct mt_registry *registry;
    struct mt_profile *profile;
    struct mt_buf rendered;     /* the text of the payload that mt_record_fields() read last */
    struct mt_buf text;         /* of mt_record_text() */
    struct mt_record with_text; /* the reader's record, with its `content` added */
    bool has_records;
    bool is_joined;    /* other readers have counted its losses; see joined.h */
    bool is_hongmeng;  /* known once the records are sorted (sorted.h) */
    bool for_timeline; /* the caller makes events, so a sample is useful even without its payload */
    bool defers_text;  /* the caller accepts binary records without `content` */

    /* The caller may set `only_tgids`, which allows the reader to skip records that are known to
     * belong to other processes. `left_out` counts the skipped records. */
    struct mt_id_list only_tgids;
    int64_t left_out;

    /* That of a systrace page, which the format owns; or NULL. It is complete after the last
     * record. */
    const struct mt_process_dump *dump;
};

/* Allocates a format's reader of `size` bytes, which starts with a copy of `kind` and is otherwise
 * zeroed, and loads the event formats and the profile that the options name. The input, the options
 * and the source must outlive the reader. The caller closes *out even after an error. */
struct mt_error *mt_records_open(struct mt_record_reader kind, size_t size, struct mt_input *input,
                                 const struct mt_read_options *options, struct mt_source *source,
                                 struct mt_record_reader **out);

/* Frees the reader, but does not close its input. It accepts NULL. */
void mt_records_close(struct mt_record_reader *records);

/* Gives the next record, or NULL at the end. Use this instead of the reader's `next`, because it
 * also counts losses and damage to the input in the source's health. */
struct mt_error *mt_records_next(struct mt_record_reader *records, const struct mt_record **record);

/* Counts lost events in the source's health, with a warning. A format calls this for a loss that it
 * does not give as a record. `lost` is 0 if the number is unknown. */
void mt_records_count_loss(struct mt_record_reader *records, int64_t cpu, int64_t lost);

/* Tells whether `only_tgids` excludes a record of this process, and counts the record if so. */
static inline bool mt_records_leave_out(struct mt_record_reader *records, int64_t tgid)
{
    bool unwanted = records->only_tgids.count && tgid != MT_UNKNOWN_ID &&
                    !mt_ids_have(records->only_tgids, tgid);
    records->left_out += unwanted;
    return unwanted;
}

/* Tells whether the event is a trace mark, or one that an event format or the profile describes. */
bool mt_records_know(const struct mt_record_reader *records, struct mt_str name);

/* Gives the record's `content`, or makes it from the payload. It is valid until the record changes
 * or this function is called again. */
struct mt_error *mt_record_text(struct mt_record_reader *records, const struct mt_record *record,
                                struct mt_str *text);

/* These give one of a record's `values`. If it has none, because its format is unusual, they give
 * what follows the label in its `content`: a decimal or 0x number, or all the rest. */
bool mt_record_number(const struct mt_record *record, size_t position, const char *label,
                      int64_t *number);
struct mt_str mt_record_string(const struct mt_record *record, size_t position, const char *label);

/* Replaces the content of `fields` with the record's typed fields. They are valid until the record
 * changes or this function is called again. */
struct mt_error *mt_record_fields(struct mt_record_reader *records, const struct mt_record *record,
                                  struct mt_fields *fields);

/* Appends fields in the form of `given_fields`. */
void mt_fields_pack(struct mt_buf *buf, const struct mt_fields *fields);

/* Replaces the content of `fields` with those in these bytes, into which they then point. */
struct mt_error *mt_fields_unpack(struct mt_str bytes, struct mt_fields *fields);

/* Appends a copy of the record without its `line`. The copy contains a pointer to the record's
 * format, so it can be unpacked only while the reader is open. */
void mt_record_pack(struct mt_buf *buf, const struct mt_record *record);

/* Reads the packed record at the start of `bytes`. Its strings point into `bytes`. */
void mt_record_unpack(const char *bytes, struct mt_record *record);

#endif
