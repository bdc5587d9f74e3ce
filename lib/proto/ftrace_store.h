/* ftrace_store.h: keeps the events of either schema until they are taken in time order. Private to
 * the files that implement ftrace.h. */
#ifndef MT_PROTO_FTRACE_STORE_H
#define MT_PROTO_FTRACE_STORE_H

#include "io/sorter.h"
#include "proto/ftrace.h"
#include "proto/ftrace_schema.h"
#include "proto/ftrace_threads.h"

struct mt_proto_cpu {
    uint32_t number;
    bool has_loss;     /* before its next event */
    bool is_overwrite; /* that loss is of its oldest events */
    int64_t losses;    /* how many have been stored */
    /* The kernel's count of lost events, at the start and at the end of the recording. */
    uint64_t lost_before, lost_after;

    /* These serve Perfetto's bundles. */
    uint64_t last_time; /* on the bundles' own clock; 0 before the first event */
    bool knows_thread;
    int32_t tid, priority;
    uint32_t name;
};

/* What an event has besides its own fields. */
struct mt_proto_head {
    uint64_t time;
    struct mt_common_fields common;
    int32_t tgid;  /* 0 if the event does not say */
    uint32_t name; /* of its thread; 0 if the event does not say */
};

struct mt_proto_ftrace {
    struct mt_record_reader *records;
    struct mt_proto_kinds kinds;
    struct mt_proto_threads threads;
    struct mt_sorter sorter;
    MT_VEC(struct mt_proto_cpu) cpus;
    struct mt_map cpu_index;
    struct mt_proto_values values; /* of the event that is being added */
    int64_t shift_ns;              /* is added to its time */
    struct mt_buf line;            /* describes its kind, if only the trace knows that */
    MT_VEC(struct mt_str) compact_names;
    struct mt_buf kallsyms;

    int64_t count;
    int64_t damaged;        /* messages */
    int64_t without_time;   /* events */
    int64_t without_thread; /* compact events before their CPU's thread was known */
    int64_t unknown;        /* events */
    uint32_t first_unknown;
    bool has_foreign_clock, has_clock_pair;
    int64_t to_boot_ns; /* is added to every time when it is taken */
    int64_t drift_ns;   /* how much that difference has grown since */

    bool is_taking;
    char flags[4];
    struct mt_record record;
};

/* Finds or adds a CPU. The pointer is valid until the next call. */
struct mt_error *mt_proto_store_cpu(struct mt_proto_ftrace *self, uint64_t number,
                                    struct mt_proto_cpu **cpu);

/* Stores an event whose fields are in `values`. */
struct mt_error *mt_proto_store_event(struct mt_proto_ftrace *self, struct mt_proto_cpu *cpu,
                                      const struct mt_proto_head *head,
                                      const struct mt_proto_kind *kind);

/* Finds the kind with this field number, and reads the message into `values`. If either fails, it
 * counts the event and sets *kind to NULL. */
struct mt_error *mt_proto_store_read(struct mt_proto_ftrace *self, uint32_t number,
                                     struct mt_str message, const struct mt_proto_kind **kind);

/* Reads a CPU's statistics, whose fields have the same numbers in both schemas. */
struct mt_error *mt_proto_store_stats(struct mt_proto_ftrace *self, struct mt_str message,
                                      bool is_end);

#endif
