/* record.h: the events that a perf.data describes, and its records. The numbers are those of
 * Linux's perf_event.h, unless another writer is named. */
#ifndef MT_PERF_RECORD_H
#define MT_PERF_RECORD_H

#include <stdint.h>

#include "base/str.h"
#include "base/vec.h"

enum mt_perf_writer { MT_WRITER_PERF, MT_WRITER_HIPERF, MT_WRITER_SIMPLEPERF };

enum {
    MT_PERF_FEATURE_TRACING_DATA = 1,
    MT_PERF_FEATURE_BUILD_IDS = 2,
    MT_PERF_FEATURES = 256,
};

enum { MT_PERF_TYPE_HARDWARE, MT_PERF_TYPE_SOFTWARE, MT_PERF_TYPE_TRACEPOINT };

/* One recorded event. */
struct mt_perf_attr {
    struct mt_str name; /* as `perf script` prints it: "cycles:u", "sched:sched_switch" */
    uint32_t type;
    uint64_t config; /* of a tracepoint: the ID of its format */
    uint64_t period; /* of a sample that has none of its own */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers; /* a mask */
    bool excludes_user;
    bool excludes_kernel;
    bool sample_id_all; /* the other records end with a sample's thread, time and IDs */
    bool has_clock;
    int32_t clock_id; /* with `has_clock`, as for clock_gettime() */
    int64_t samples;  /* how many the file has */
    int64_t payloads; /* how many of them have a raw payload */
};

struct mt_perf_attr_list {
    struct mt_perf_attr *items;
    size_t count;
    size_t capacity;
};

/* Tells whether this is the event that `perf record --off-cpu` adds. Its periods are times. */
static inline bool mt_perf_is_off_cpu_time(const struct mt_perf_attr *attr)
{
    return attr->type == MT_PERF_TYPE_SOFTWARE && mt_str_starts(attr->name, "offcpu-time");
}

/* Whose address space an address is in. */
enum mt_perf_space { MT_PERF_USER, MT_PERF_KERNEL, MT_PERF_ELSEWHERE /* a guest or hypervisor */ };

struct mt_perf_address {
    uint64_t address;
    uint32_t pid; /* the sample's, or that of the HongMeng server that ran the frame */
    enum mt_perf_space space;
};

/* Why callers are missing from a sample's frames. */
enum mt_perf_stack_gap {
    MT_PERF_WHOLE_STACK,
    MT_PERF_NOT_UNWOUND,
    MT_PERF_NOT_IN_TABLE,
    MT_PERF_STACK_GAPS
};

struct mt_perf_sample {
    const struct mt_perf_attr *attr;
    int64_t period;
    struct mt_str comm; /* the thread's name at this time, or empty if the file has none */
    /* Innermost first, and without context markers. A sample without a call chain has its
     * instruction pointer here. The addresses after the first are return addresses. */
    const struct mt_perf_address *frames;
    size_t frame_count;
    enum mt_perf_stack_gap gap;
    struct mt_str raw; /* a tracepoint's payload, or empty */
};

struct mt_perf_map {
    enum mt_perf_space space;
    uint64_t start;
    uint64_t size;
    uint64_t offset;     /* in the file */
    uint32_t protection; /* 0 if the record has none; simpleperf marks JIT code with 0x4000 */
    bool is_data;        /* it is not executable */
    struct mt_str path;
    struct mt_str build_id; /* bytes; empty unless the record has one */
};

enum mt_perf_record_kind {
    MT_PERF_SAMPLE,
    MT_PERF_MAP,
    MT_PERF_COMM,
    MT_PERF_FORK, /* of a process if `pid` differs from `parent_pid`, and else of a thread */
    MT_PERF_EXIT,
    MT_PERF_SWITCH,
    MT_PERF_LOST, /* it is counted in the source's health already */
    MT_PERF_OTHER,
};

struct mt_perf_record {
    enum mt_perf_record_kind kind;
    uint32_t type; /* as in the file */
    uint16_t misc;
    struct mt_str body; /* all that follows the record's header */
    int64_t ts_ns;      /* a record without a time has that of a sample near it, or 0 */
    uint32_t pid;       /* the process; that of a kernel's map is UINT32_MAX or 0 */
    uint32_t tid;
    int32_t cpu; /* or -1 */
    union {
        struct mt_perf_sample sample;
        struct mt_perf_map map;
        struct {
            struct mt_str name;
            bool is_exec;
        } comm;
        struct {
            uint32_t parent_pid;
            uint32_t parent_tid;
            bool is_synthetic; /* the process ran before the recording, and its maps follow */
        } fork;
        bool switches_out;
        int64_t lost;
    };
};

#endif
