#include "import/intervals.h"

#include <assert.h>

enum { SORTER_BYTES = 8 * 1024 * 1024 };

struct moment {
    uint64_t thread;
    int64_t number;
    int64_t ts_ns;
};

void mt_intervals_init(struct mt_intervals *intervals, const struct mt_context *context)
{
    *intervals = (struct mt_intervals){{.context = context, .memory_bytes = SORTER_BYTES},
                                       {.context = context, .memory_bytes = SORTER_BYTES}};
}

struct mt_error *mt_intervals_add(struct mt_intervals *intervals, uint64_t thread, int64_t number,
                                  int64_t ts_ns)
{
    struct moment moment = {thread, number, ts_ns};
    mt_buf_add(&intervals->by_time.bytes, (struct mt_str){(const char *)&moment, sizeof moment});
    return mt_sorter_add(&intervals->by_time, ts_ns);
}

static struct mt_error *add_interval(struct mt_intervals *self, int64_t number, int64_t ns)
{
    if (!number)
        return NULL;
    ns = MT_MAX(ns, 1);
    mt_buf_add(&self->by_number.bytes, (struct mt_str){(const char *)&ns, sizeof ns});
    return mt_sorter_add(&self->by_number, number);
}

/* The latest sample of each thread. */
struct latest {
    struct mt_map number_of;
    MT_VEC(struct moment) moments;
};

static struct mt_error *measure(struct mt_intervals *self, struct latest *latest)
{
    for (;;) {
        struct moment moment;
        struct mt_str row;
        MT_TRY(mt_sorter_take(&self->by_time, &moment.ts_ns, &row));
        if (!row.data)
            break;
        memcpy(&moment, row.data, sizeof moment);
        uint32_t number = mt_map_get(&latest->number_of, moment.thread);
        bool is_first = !number;
        if (is_first) {
            number = (uint32_t)latest->number_of.count + 1;
            MT_TRY(mt_map_put(&latest->number_of, moment.thread, number));
        }
        MT_TRY(MT_VEC_COVER(&latest->moments, number - 1));
        struct moment *before = &latest->moments.items[number - 1];
        if (!is_first)
            MT_TRY(add_interval(self, before->number, moment.ts_ns - before->ts_ns));
        *before = moment;
    }
    for (size_t i = 0; i < latest->moments.count; i++)
        MT_TRY(add_interval(self, latest->moments.items[i].number, 0));
    return NULL;
}

struct mt_error *mt_intervals_measure(struct mt_intervals *intervals)
{
    struct latest latest = {0};
    struct mt_error *error = measure(intervals, &latest);
    mt_map_deinit(&latest.number_of);
    MT_VEC_FREE(&latest.moments);
    return error;
}

struct mt_error *mt_intervals_take(struct mt_intervals *intervals, int64_t number, int64_t *ns)
{
    int64_t key;
    struct mt_str row;
    MT_TRY(mt_sorter_take(&intervals->by_number, &key, &row));
    assert(row.data && key == number);
    (void)number;
    memcpy(ns, row.data, sizeof *ns);
    return NULL;
}

void mt_intervals_deinit(struct mt_intervals *intervals)
{
    mt_sorter_deinit(&intervals->by_time);
    mt_sorter_deinit(&intervals->by_number);
}
