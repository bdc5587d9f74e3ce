/* dump.h: the samples and events of a recording, from text (dump_text.h) or from a binary file
 * (perf_data.h). The names of threads and events can follow the samples, so all samples are added
 * before mt_hiperf_take() gives the first. */
#ifndef MT_HIPERF_DUMP_H
#define MT_HIPERF_DUMP_H

#include "event/source.h"
#include "io/sorter.h"

/* The time, thread and event of a sample, which is all that matching with a sidecar needs. */
struct mt_hiperf_stamp {
    int64_t ts_ns;
    uint64_t counter_id; /* the ID that links the sample to an attr, or 0 */
    uint32_t pid;        /* the process */
    uint32_t tid;
    int32_t raw_id; /* the event's ID in the payload, or -1 */
};

struct mt_hiperf_sample {
    struct mt_hiperf_stamp stamp;
    int64_t number; /* from 1 */
    int64_t line;   /* 0 in a binary file */
    int64_t cpu;
    int64_t period;
    uint64_t recording;  /* tells concatenated dumps apart */
    uint64_t raw_size;   /* the declared size; `raw` is shorter if the dump is cut off */
    uint32_t comm;       /* a number in the dump's `names`, or 0 */
    struct mt_str task;  /* empty without a comm record */
    struct mt_str chain; /* one frame a line, innermost first */
    struct mt_str raw;
};

/* One recorded event, as the dump's attr section and event descriptions define it. */
struct mt_hiperf_attr {
    bool is_counter;         /* such as CPU cycles: known not to be a tracepoint */
    int32_t raw_id;          /* or -1 */
    struct mt_str name;      /* of a tracepoint, without its group */
    struct mt_str full_name; /* such as "hw-cpu-cycles" or "sched:sched_switch"; may be empty */
};

/* The caller sets the first two members and zeroes the rest. */
struct mt_hiperf_dump {
    struct mt_source *source;
    bool keep_stamps;
    MT_VEC(struct mt_hiperf_stamp) stamps; /* in the order of the samples */
    struct mt_sorter samples;
    struct mt_intern names;
    struct mt_map first_comms; /* maps (pid, tid) to the first name that the thread had */
    MT_VEC(struct mt_hiperf_attr) attrs;
    struct mt_map attr_of_id;
    bool off_cpu; /* it was recorded with --offcpu */
};

/* Sets both names of an attr from its full name, which is copied. */
struct mt_error *mt_hiperf_name_attr(struct mt_hiperf_dump *dump, struct mt_hiperf_attr *attr,
                                     struct mt_str name);

/* Sets the sample's `raw_id`, and adds a copy of the sample. */
struct mt_error *mt_hiperf_add(struct mt_hiperf_dump *dump, struct mt_hiperf_sample *sample);

/* Gives the next sample in the order of the file. Its strings are valid until the next call. At the
 * end, it sets the sample's `number` to 0. */
struct mt_error *mt_hiperf_take(struct mt_hiperf_dump *dump, struct mt_hiperf_sample *sample);

/* Returns what is known about a sample's event. If the payload and the attr disagree, the payload's
 * ID is used. */
struct mt_hiperf_attr mt_hiperf_attr_of(const struct mt_hiperf_dump *dump,
                                        const struct mt_hiperf_stamp *stamp);

/* Tells whether part of the payload is missing. hiperf prints only whole 32-bit words, so a shorter
 * remainder does not count. */
static inline bool mt_hiperf_raw_is_cut(const struct mt_hiperf_sample *sample)
{
    return sample->raw.size / 4 < sample->raw_size / 4;
}

void mt_hiperf_deinit(struct mt_hiperf_dump *dump);

#endif
