#include "ring/readings.h"

#include "base/number.h"

struct collector {
    struct mt_ring_readings *readings;
    struct mt_ring_reading_carry at;
    uint64_t longest_ticks;
    uint64_t longest_nap_ticks;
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
    const struct mt_ring_idle_pass *pass = &self->at.pass;
    struct mt_ring_readings *readings = self->readings;
    self->at.open.ticks += (int64_t)pass->ticks;
    if (pass->ticks >= self->longest_ticks) {
        self->longest_ticks = pass->ticks;
        self->at.open.longest_step = pass->index;
    }
    if (!pass->rest)
        return NULL;
    enum mt_ring_rest last =
        self->at.open.idled ? MT_VEC_LAST(&readings->naps)->rest : MT_REST_NONE;
    self->at.open.idled = true;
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
    self->at.open.nap_count = readings->naps.count - self->at.open.first_nap;
    MT_TRY(MT_VEC_PUSH(&readings->intervals, self->at.open));
    self->at.open = (struct mt_ring_interval){.first_nap = readings->naps.count};
    self->longest_ticks = 0;
    return NULL;
}

/* The counts are converted as a sum, so that rounding does not add up. */
static void measure(struct collector *self, uint32_t counts)
{
    const struct mt_ring_dump *dump = self->at.pass.dump;
    mt_uint128 clock =
        (mt_uint128)(self->at.counted + counts) * dump->frequency / self->at.frequency;
    mt_uint128 end = clock + mt_ring_record_end(mt_ring_records_last(&dump->records));
    if (end >> 62 || !mt_ring_ticks_fit(dump, (uint64_t)end * 2)) {
        self->readings->overflows = true;
        return;
    }
    self->at.open.measured = true;
    self->at.open.clock = (int64_t)clock - self->at.clock;
    self->at.counted += counts;
    self->at.clock = (int64_t)clock;
}

static struct mt_error *note_reading(struct collector *self, uint32_t count)
{
    uint32_t counts = count - self->at.count;
    if (self->at.chained && !counts) {
        /* It tells nothing new. If the first reading stays for a whole count, it was a late one. */
        self->at.chained =
            !self->at.is_first || self->at.open.ticks < self->readings->count_ticks * 9 / 10;
        return NULL;
    }
    if (!self->at.chained && self->at.is_first && !counts)
        return NULL;
    bool goes_back = counts > INT32_MAX; /* It was set, or wraps earlier than it should. */
    if (self->at.chained && !goes_back)
        measure(self, counts);
    self->at.is_first = !self->at.open.measured;
    MT_TRY(close_interval(self));
    self->at.open.may_start_late = self->at.is_first && !self->at.pass.idle;
    self->at.chained = true;
    self->at.count = count;
    return NULL;
}

static struct mt_error *collect(struct collector *self, const struct mt_ring_dump *dump)
{
    struct mt_ring_idle_pass before = self->at.pass;
    MT_TRY(mt_ring_idle_start(&self->at.pass, dump));
    if (dump->link == MT_RING_SEAMLESS)
        mt_ring_idle_resume(&self->at.pass, &before);
    /* The naps of the piece before are out of reach, so the first step stands in for them. */
    if (self->at.open.idled)
        MT_TRY(MT_VEC_PUSH(&self->readings->naps,
                           (struct mt_ring_nap){0, before.site, MT_REST_UNLIKELY}));
    self->readings->has_tasks = self->at.pass.has_tasks;
    self->readings->has_idle_task = self->at.pass.has_idle_task;
    while (mt_ring_idle_next(&self->at.pass)) {
        const struct mt_ring_record *record = &self->at.pass.record;
        MT_TRY(note_step(self));
        if (mt_ring_is_gap(record->kind))
            self->at.chained = self->at.is_first = false;
        else if (record->kind == MT_RING_CLOCK && self->at.frequency &&
                 record->b == self->at.frequency)
            MT_TRY(note_reading(self, record->a));
    }
    struct mt_ring_interval open = self->at.open;
    self->at.open.continues = self->at.chained && dump->streamed && !dump->last_piece;
    MT_TRY(close_interval(self));
    self->at.open = (struct mt_ring_interval){
        .ticks = open.ticks, .may_start_late = open.may_start_late, .idled = open.idled};
    return NULL;
}

struct mt_error *mt_ring_readings_collect(struct mt_ring_readings *readings,
                                          struct mt_ring_reading_carry *carry,
                                          const struct mt_ring_dump *dump)
{
    struct collector self = {.readings = readings, .at = *carry};
    uint32_t frequency = mt_ring_second_frequency(dump);
    if (frequency > carry->frequency)
        self.at = (struct mt_ring_reading_carry){.pass = carry->pass, .frequency = frequency};
    frequency = self.at.frequency;
    *readings = (struct mt_ring_readings){
        .count_ticks = frequency ? ((int64_t)dump->frequency + frequency - 1) / frequency : 0};
    struct mt_error *error = collect(&self, dump);
    mt_ring_idle_deinit(&self.at.pass);
    *carry = self.at;
    return error;
}

void mt_ring_readings_deinit(struct mt_ring_readings *readings)
{
    MT_VEC_FREE(&readings->intervals);
    MT_VEC_FREE(&readings->naps);
}
