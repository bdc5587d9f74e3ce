/* order.h: puts the records of a perf.data in time order. A recorder empties the buffer of one CPU
 * after another, and the records that it makes up itself have no time. Those keep their order, and
 * come before every record that follows them in the file. */
#ifndef MT_PERF_ORDER_H
#define MT_PERF_ORDER_H

#include "io/sorter.h"

/* Consecutive rows without a time, and the earliest time of the rows that follow them. */
struct mt_perf_untimed {
    int64_t ts_ns;
    size_t end; /* the number of untimed rows up to the last of these */
};

struct mt_perf_order {
    struct mt_sorter timed;
    struct mt_sorter untimed;
    MT_VEC(struct mt_perf_untimed) groups;
    int64_t latest_ns;
    size_t group;
    size_t untimed_taken;
    bool holds_row; /* the next two members have been taken from `timed` */
    int64_t held_ns;
    struct mt_str held;
};

void mt_perf_order_init(struct mt_perf_order *order, const struct mt_context *context);

/* Returns the buffer to which the next row's content must be appended, before mt_perf_order_add()
 * is called with the same time. That is 0 for a row without one, and negative for a row that
 * belongs at the end. */
static inline struct mt_buf *mt_perf_order_row(struct mt_perf_order *order, int64_t ts_ns)
{
    return ts_ns ? &order->timed.bytes : &order->untimed.bytes;
}

struct mt_error *mt_perf_order_add(struct mt_perf_order *order, int64_t ts_ns);

/* Works as mt_sorter_take() does. */
struct mt_error *mt_perf_order_take(struct mt_perf_order *order, int64_t *ts_ns,
                                    struct mt_str *row);

void mt_perf_order_rewind(struct mt_perf_order *order);
void mt_perf_order_deinit(struct mt_perf_order *order);

#endif
