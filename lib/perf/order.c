#include "perf/order.h"

enum { TIMED_BYTES = 8 * 1024 * 1024, UNTIMED_BYTES = 2 * 1024 * 1024 };

void mt_perf_order_init(struct mt_perf_order *order, const struct mt_context *context)
{
    *order = (struct mt_perf_order){.timed = {.context = context, .memory_bytes = TIMED_BYTES},
                                    .untimed = {.context = context, .memory_bytes = UNTIMED_BYTES}};
}

/* Joins the last groups, as far as their time is not before this one, and gives them this time. */
static void lower_groups(struct mt_perf_order *order, int64_t ts_ns)
{
    size_t first = order->groups.count;
    while (first && order->groups.items[first - 1].ts_ns >= ts_ns)
        first--;
    if (first == order->groups.count)
        return;
    order->groups.items[first] = (struct mt_perf_untimed){ts_ns, MT_VEC_LAST(&order->groups)->end};
    order->groups.count = first + 1;
}

struct mt_error *mt_perf_order_add(struct mt_perf_order *order, int64_t ts_ns)
{
    int64_t key = ts_ns > 0 ? ts_ns : INT64_MAX;
    if (!ts_ns) {
        size_t before = order->groups.count ? MT_VEC_LAST(&order->groups)->end : 0;
        MT_TRY(MT_VEC_PUSH(&order->groups, (struct mt_perf_untimed){key, before + 1}));
    }
    lower_groups(order, key);
    order->latest_ns = MT_MAX(order->latest_ns, ts_ns);
    return ts_ns ? mt_sorter_add(&order->timed, key) : mt_sorter_add(&order->untimed, 0);
}

struct mt_error *mt_perf_order_take(struct mt_perf_order *order, int64_t *ts_ns, struct mt_str *row)
{
    if (!order->holds_row)
        MT_TRY(mt_sorter_take(&order->timed, &order->held_ns, &order->held));
    const struct mt_perf_untimed *group =
        order->group < order->groups.count ? &order->groups.items[order->group] : NULL;
    order->holds_row = group && (!order->held.data || group->ts_ns <= order->held_ns);
    *ts_ns = MT_MIN(order->holds_row ? group->ts_ns : order->held_ns, order->latest_ns);
    *row = order->held;
    if (!order->holds_row)
        return NULL;
    order->group += ++order->untimed_taken == group->end;
    return mt_sorter_take(&order->untimed, &(int64_t){0}, row);
}

void mt_perf_order_rewind(struct mt_perf_order *order)
{
    mt_sorter_rewind(&order->timed);
    mt_sorter_rewind(&order->untimed);
    order->group = order->untimed_taken = 0;
    order->holds_row = false;
}

void mt_perf_order_deinit(struct mt_perf_order *order)
{
    mt_sorter_deinit(&order->timed);
    mt_sorter_deinit(&order->untimed);
    MT_VEC_FREE(&order->groups);
}
