/* decode.h: takes one record of a perf.data apart. The results point into the record's body. */
#ifndef MT_PERF_DECODE_H
#define MT_PERF_DECODE_H

#include "perf/attrs.h"

enum mt_perf_record_type {
    MT_PERF_RECORD_MMAP = 1,
    MT_PERF_RECORD_LOST = 2,
    MT_PERF_RECORD_COMM = 3,
    MT_PERF_RECORD_EXIT = 4,
    MT_PERF_RECORD_THROTTLE = 5,
    MT_PERF_RECORD_FORK = 7,
    MT_PERF_RECORD_SAMPLE = 9,
    MT_PERF_RECORD_MMAP2 = 10,
    MT_PERF_RECORD_LOST_SAMPLES = 13,
    MT_PERF_RECORD_SWITCH = 14,
    MT_PERF_RECORD_SWITCH_CPU_WIDE = 15,
    MT_PERF_RECORD_FIRST_OF_TOOLS = 64, /* the kernel writes only those below */
};

/* The parts of a sample that a record has no member for. All but `stack` are arrays of 64-bit
 * words. */
struct mt_perf_sample_parts {
    uint64_t ip;
    enum mt_perf_space space;
    struct mt_str counters; /* the values of the events that were read with the sample */
    size_t counter_size;    /* of one of them, in bytes; 0 if they have no IDs */
    size_t counter_id_at;   /* where each has its ID */
    struct mt_str chain;
    struct mt_str call_branches; /* a call stack from the processor's branch records */
    struct mt_str servers;
    struct mt_str stack; /* a copy of the user's stack, for unwinding */
    struct mt_str rest;  /* what follows that field */
};

enum mt_perf_decoding { MT_PERF_DECODED, MT_PERF_TOO_SHORT, MT_PERF_UNKNOWN_ID };

/* Fills in a record whose type, misc and body are set, but not a sample's frames or thread name.
 * `ts_ns` is 0 if the record has no time, and negative if that is out of range. `parts` is set only
 * for a sample. There must be at least one event. */
enum mt_perf_decoding mt_perf_decode(const struct mt_perf_attrs *attrs, enum mt_perf_writer writer,
                                     struct mt_perf_record *record,
                                     struct mt_perf_sample_parts *parts);

#endif
