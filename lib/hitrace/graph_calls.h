/* graph_calls.h: turns the records of the function_graph tracer into calls.
 *
 * The kernel measures a call's duration in nanoseconds, apart from the times of its records, which
 * text rounds to microseconds or leaves out. So each call keeps its duration, and starts at the
 * earliest time that is not before its record and lets it nest. That depends on later records:
 * mt_graph_calls_plan() reads them all and lays the calls out, and the timeline then takes the
 * begins and ends in time order, between the events of its other records. */
#ifndef MT_HITRACE_GRAPH_CALLS_H
#define MT_HITRACE_GRAPH_CALLS_H

#include "hitrace/timeline_context.h"
#include "io/sorter.h"

/* One begin, end or comment. */
struct mt_graph_item {
    int64_t ts_ns;
    int64_t dur_ns; /* of the call that it begins or ends, or MT_UNKNOWN_NS */
    int64_t result;
    int64_t tid; /* for an idle thread, -1 minus its CPU */
    mt_name_id name;
    uint16_t flags; /* of its event */
    uint8_t kind;   /* likewise */
    uint8_t quality;
    bool has_result;
};

/* It starts zeroed. */
struct mt_graph_calls {
    struct mt_sorter sorter;
    struct mt_map crowded;     /* the set of threads that have other spans */
    struct mt_map side_tracks; /* by a crowded thread's track */
    bool has_next;
    struct mt_graph_item next;
    struct mt_record record; /* stands for `next` in the timeline */
};

static inline bool mt_is_graph_record(const struct mt_record *record)
{
    return mt_str_starts(record->name, "funcgraph_");
}

/* Reads all records, and rewinds them. */
struct mt_error *mt_graph_calls_plan(struct mt_graph_calls *calls, struct mt_timeline *timeline,
                                     struct mt_sorted_records *sorted);

/* Starts again from the first item, for a reading with new tracks. */
struct mt_error *mt_graph_calls_rewind(struct mt_graph_calls *calls);

/* Tells whether an item comes before this record, which is NULL at the end. */
static inline bool mt_graph_calls_precede(const struct mt_graph_calls *calls,
                                          const struct mt_record *record)
{
    return calls->has_next && (!record || calls->next.ts_ns < record->ts_ns);
}

/* Adds the event of the next item to the timeline. */
struct mt_error *mt_graph_calls_emit(struct mt_graph_calls *calls, struct mt_timeline *timeline);

void mt_graph_calls_deinit(struct mt_graph_calls *calls);

#endif
