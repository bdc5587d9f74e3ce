#include "ring/readings.h"

#include "base/number.h"

struct collector {
    struct mt_ring_readings *readings;
    struct mt_ring_idle_pass pass;
    uint32_t frequency;
    struct mt_ring_interval open;
    uint64_t longest_ticks;
    uint64_t longest_nap_ticks;
    bool chained;     /* `open` starts with a reading, */
    uint32_t count;   /* which is this one, */
    bool is_first;    /* and follows no other */
    uint64_t counted; /* the counts of all measured intervals */
    int64_t clock;    /* the same in ticks */
};

uint32_t mt_ring_second_frequency(const struct mt_ring_dump *dump)
{
    uint32_t frequency = 0;
    for (size_t i = 0; i < dump->records.whole.count; i++)
        if (dump->records.whole.items[i].kind == MT_RING_CLOCK)
            frequency = MT_MAX(frequency, (uint32_t)dump->records.whole.items[i].b);
    return frequency;
}

/* An unlikely nap is kept only if it is the longest one and there is no likelier one. */
static struct mt_error *note_step(struct collector *self)
{
    const struct mt_ring_idle_pass *pass = &self->pass;
    struct mt_ring_readings *readings = self->readings;
    self->open.ticks += (int64_t)pass->ticks;
    if (pass->ticks >= self->longest_ticks) {
        self->longest_ticks = pass->ticks;
        self->open.longest_step = pass->index;
    }
    if (!pass->rest)
        return NULL;
    enum mt_ring_rest last = self->open.idled ? MT_VEC_LAST(&readings->naps)->rest : MT_REST_NONE;
    self->open.idled = true;
    if (pass->rest == MT_REST_UNLIKELY &&
        (last > MT_REST_UNLIKELY || (last && pass->ticks <= self->longest_nap_ticks)))
        return NULL;
    readings->naps.count -= last == MT_REST_UNLIKELY;
    self->longest_nap_ticks = pass->ticks;
    return MT_VEC_PUSH(&readings->naps, (struct mt_ring_nap){pass->index, pass->site, pass->rest});
}

static struct mt_error *close_interval(struct collector *self)
{
    struct mt_ring_readings *readings = self->readings;
    self->open.nap_count = readings->naps.count - self->open.first_nap;
    MT_TRY(MT_VEC_PUSH(&readings->intervals, self->open));
    self->open = (struct mt_ring_interval){.first_nap = readings->naps.count};
    self->longest_ticks = 0;
    return NULL;
}

/* The counts are converted as a sum, so that rounding does not add up. */
static void measure(struct collector *self, uint32_t counts)
{
    const struct mt_ring_dump *dump = self->pass.dump;
    mt_uint128 clock = (mt_uint128)(self->counted + counts) * dump->frequency / self->frequency;
    mt_uint128 end = clock + mt_ring_record_end(mt_ring_records_last(&dump->records));
    if (end >> 62 || !mt_ring_ticks_fit(dump, (uint64_t)end * 2)) {
        self->readings->overflows = true;
        return;
    }
    self->open.measured = true;
    self->open.clock = (int64_t)clock - self->clock;
    self->counted += counts;
    self->clock = (int64_t)clock;
}

static struct mt_error *note_reading(struct collector *self, uint32_t count)
{
    uint32_t counts = count - self->count;
    if (self->chained && !counts) {
        /* It tells nothing new. If the first reading stays for a whole count, it was a late one. */
        self->chained = !self->is_first || self->open.ticks < self->readings->count_ticks * 9 / 10;
        return NULL;
    }
    if (!self->chained && self->is_first && !counts)
        return NULL;
    bool goes_back = counts > INT32_MAX; /* It was set, or wraps earlier than it should. */
    if (self->chained && !goes_back)
        measure(self, counts);
    self->is_first = !self->open.measured;
    MT_TRY(close_interval(self));
    self->open.may_start_late = self->is_first && !self->pass.idle;
    self->chained = true;
    self->count = count;
    return NULL;
}

static struct mt_error *collect(struct collector *self, const struct mt_ring_dump *dump)
{
    MT_TRY(mt_ring_idle_start(&self->pass, dump));
    self->readings->has_tasks = self->pass.has_tasks;
    self->readings->has_idle_task = self->pass.has_idle_task;
    while (mt_ring_idle_next(&self->pass)) {
        const struct mt_ring_record *record = &self->pass.record;
        MT_TRY(note_step(self));
        if (mt_ring_is_gap(record->kind))
            self->chained = self->is_first = false;
        else if (record->kind == MT_RING_CLOCK && self->frequency && record->b == self->frequency)
            MT_TRY(note_reading(self, record->a));
    }
    return close_interval(self);
}

struct mt_error *mt_ring_readings_collect(struct mt_ring_readings *readings,
                                          const struct mt_ring_dump *dump)
{
    struct collector self = {.readings = readings, .frequency = mt_ring_second_frequency(dump)};
    *readings = (struct mt_ring_readings){
        .count_ticks =
            self.frequency ? ((int64_t)dump->frequency + self.frequency - 1) / self.frequency : 0};
    struct mt_error *error = collect(&self, dump);
    mt_ring_idle_deinit(&self.pass);
    return error;
}

void mt_ring_readings_deinit(struct mt_ring_readings *readings)
{
    MT_VEC_FREE(&readings->intervals);
    MT_VEC_FREE(&readings->naps);
}
