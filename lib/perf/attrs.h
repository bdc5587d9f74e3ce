/* attrs.h: the events of a perf.data, their names, and the IDs by which records refer to them. */
#ifndef MT_PERF_ATTRS_H
#define MT_PERF_ATTRS_H

#include "base/arena.h"
#include "base/map.h"
#include "perf/record.h"

/* A zeroed table is empty. */
struct mt_perf_attrs {
    struct mt_perf_attr_list list;
    struct mt_map number_of_id; /* the index plus 1 */
    struct mt_arena names;
};

/* The size of the first version of a perf_event_attr. */
enum { MT_PERF_LEAST_ATTR_SIZE = 64 };

/* Adds an event from its perf_event_attr and its array of IDs. */
struct mt_error *mt_perf_attrs_add(struct mt_perf_attrs *attrs, struct mt_str bytes,
                                   struct mt_str ids);

/* Takes simpleperf's record of further IDs. */
struct mt_error *mt_perf_attrs_add_ids(struct mt_perf_attrs *attrs, struct mt_str body);

/* Returns NULL if no event has the ID. */
static inline struct mt_perf_attr *mt_perf_attrs_find(const struct mt_perf_attrs *attrs,
                                                      uint64_t id)
{
    uint32_t number = mt_map_get(&attrs->number_of_id, id);
    return number ? &attrs->list.items[number - 1] : NULL;
}

/* Takes perf's record that changes an event, which may name it. */
struct mt_error *mt_perf_attrs_update(struct mt_perf_attrs *attrs, struct mt_str body);

/* Names each event that has no name yet: from perf's feature of event descriptions, from
 * simpleperf's lines of "NAME,TYPE,CONFIG", or else by what it counts. */
struct mt_error *mt_perf_attrs_name(struct mt_perf_attrs *attrs, struct mt_str descriptions,
                                    struct mt_str types, enum mt_perf_writer writer);

void mt_perf_attrs_deinit(struct mt_perf_attrs *attrs);

#endif
