#include "ring/sleep.h"

#include <math.h>

#include "base/number.h"

/* Two healthy clocks differ by less than one part in DRIFT, even if one is an RC oscillator. An
 * interrupt may come between reading the second clock and recording the count. */
enum { DRIFT = 32, RECORDING_US = 50, ENOUGH_INTERVALS = 8 };

/* What an interval lacks, in ticks. */
struct lack {
    int64_t wraps;
    int64_t sleep;
    int64_t unexplained;
};

struct comparison {
    const struct mt_ring_dump *dump;
    struct mt_ring_readings readings;
    MT_VEC(struct lack) lacks; /* by interval */
    int64_t margin;            /* the most that a healthy first reading is late */
    /* These count, for each site, the intervals that lack time and have their likeliest nap or
     * their only one there, and the naps there in intervals that lack none. */
    struct mt_map slept_at;
    struct mt_map slept_only_at;
    struct mt_map awake_at;
    struct mt_ring_sleep *result;
    struct mt_ring_sleep_carry *carry;
};

static const struct mt_ring_interval *interval_at(const struct comparison *self, size_t i)
{
    return &self->readings.intervals.items[i];
}

static const struct mt_ring_nap *naps_of(const struct comparison *self, size_t i)
{
    return &self->readings.naps.items[interval_at(self, i)->first_nap];
}

/* Returns the last of the likeliest naps of an interval that has some. */
static struct mt_ring_nap likeliest_nap(const struct comparison *self, size_t i)
{
    const struct mt_ring_nap *naps = naps_of(self, i);
    struct mt_ring_nap best = naps[0];
    for (size_t nap = 1; nap < interval_at(self, i)->nap_count; nap++)
        best = naps[nap].rest >= best.rest ? naps[nap] : best;
    return best;
}

static int64_t missed_wraps(const struct comparison *self, const struct mt_ring_interval *interval,
                            int64_t lead)
{
    unsigned bits = self->dump->bits;
    int64_t excess = interval->clock - interval->ticks;
    if (!bits || bits > 32 || excess <= 0)
        return 0;
    int64_t wrap = INT64_C(1) << bits;
    int64_t wraps = (excess + wrap / 2) / wrap * wrap;
    int64_t slack = self->margin + interval->clock / DRIFT;
    /* With more slack, any length would fit, unless the clocks agree to the count. */
    if (slack > wrap / 4)
        slack = self->margin <= wrap / 4 ? self->margin : -1;
    return llabs(excess - wraps) <= slack && lead > wraps / 2 ? wraps : 0;
}

/* Returns the second clock's lead after an interval in which the processor was at work. A lead of
 * up to one count either way may be rounding, which a later reading takes back. */
static int64_t settle_awake(struct comparison *self, size_t i, int64_t lead)
{
    const struct mt_ring_interval *interval = interval_at(self, i);
    int64_t count = self->readings.count_ticks;
    if (lead < -count)
        return MT_MIN(lead + MT_MIN(interval->clock, interval->ticks) / DRIFT, -count);
    if (lead > 0 && i && interval_at(self, i - 1)->measured && interval_at(self, i - 1)->idled) {
        self->lacks.items[i - 1].sleep += lead; /* The reading after that sleep was late. */
        return 0;
    }
    if (lead - interval->clock / DRIFT <= self->margin)
        return lead > count ? MT_MAX(lead - interval->clock / DRIFT, count) : lead;
    self->lacks.items[i].unexplained = interval->may_start_late ? 0 : lead;
    return 0;
}

static void find_lacks(struct comparison *self)
{
    int64_t lead = self->carry->lead; /* over the timestamp and the time restored so far */
    for (size_t i = 0; i < self->lacks.count; i++) {
        const struct mt_ring_interval *interval = interval_at(self, i);
        struct lack *lack = &self->lacks.items[i];
        if (!interval->measured) {
            self->carry->lead = interval->continues ? lead : 0;
            lead = 0;
            continue;
        }
        lead += interval->clock - interval->ticks;
        lack->wraps = missed_wraps(self, interval, lead);
        lead -= lack->wraps;
        if (interval->idled) {
            lack->sleep = MT_MAX(lead, 0);
            lead -= lack->sleep;
        } else {
            lead = settle_awake(self, i, lead);
        }
    }
}

/* Whether some run of intervals lacks more than drift and one late reading explain. A first reading
 * may be later than that, so what it alone shows needs support from the others, if there are any.
 */
static bool lacks_sleep(const struct comparison *self)
{
    int64_t allowance = self->margin;
    int64_t others_excess = 0;
    bool has_others = false;
    bool first_lacks = false;
    for (size_t i = 0; i < self->lacks.count; i++) {
        const struct mt_ring_interval *interval = interval_at(self, i);
        int64_t excess = self->lacks.items[i].sleep - interval->clock / DRIFT;
        if (!interval->measured) {
            allowance = self->margin;
        } else if (interval->may_start_late) {
            first_lacks |= excess > self->margin;
        } else {
            allowance = MT_MIN(allowance - excess, self->margin);
            has_others |= interval->idled;
            others_excess += interval->idled ? excess : 0;
        }
        if (allowance < 0)
            return true;
    }
    return first_lacks && (!has_others || others_excess > 0);
}

/* Returns `rate` with the intervals added. */
static struct mt_ring_rate add_rate(const struct comparison *self, struct mt_ring_rate rate,
                                    bool only_awake)
{
    for (size_t i = 0; i < self->lacks.count; i++) {
        const struct mt_ring_interval *interval = interval_at(self, i);
        if (!interval->measured || (only_awake && interval->idled))
            continue;
        int64_t ticks = interval->ticks + self->lacks.items[i].wraps;
        rate.ticks += ticks;
        rate.clock += interval->clock;
        rate.intervals++;
        rate.fast += ticks - interval->clock > interval->clock / DRIFT;
        rate.slow += interval->clock - ticks > interval->clock / DRIFT;
        rate.rounding = mt_add_clamped(rate.rounding, i + 1 == rate.next ? 0 : self->margin);
        rate.next = i + 2;
    }
    rate.next = rate.next == self->lacks.count; /* The last interval is the next piece's first. */
    return rate;
}

/* A lost or a late tick spoils the sums, and rounding spoils single intervals, so both must agree.
 */
static enum mt_ring_clock_verdict judge_rate(const struct mt_ring_rate *rate)
{
    if (rate->intervals < 2 ||
        llabs(rate->ticks - rate->clock) - rate->clock / DRIFT <= rate->rounding)
        return MT_CLOCK_AGREES;
    bool is_fast = rate->ticks > rate->clock;
    if ((is_fast ? rate->fast : rate->slow) * 2 <= rate->intervals)
        return MT_CLOCK_AGREES;
    return is_fast ? MT_CLOCK_TOO_FAST : MT_CLOCK_TOO_SLOW;
}

static struct mt_error *count_sites(struct comparison *self)
{
    for (size_t i = 0; i < self->lacks.count; i++) {
        const struct mt_ring_interval *interval = interval_at(self, i);
        if (!interval->measured || !interval->idled)
            continue;
        const struct mt_ring_nap *naps = naps_of(self, i);
        bool lacks = self->lacks.items[i].sleep > interval->clock / DRIFT;
        if (lacks)
            MT_TRY(mt_map_count_up(&self->slept_at, likeliest_nap(self, i).site));
        if (lacks && interval->nap_count == 1)
            MT_TRY(mt_map_count_up(&self->slept_only_at, naps->site));
        for (size_t nap = 0; nap < interval->nap_count && !lacks; nap++)
            MT_TRY(mt_map_count_up(&self->awake_at, naps[nap].site));
    }
    return NULL;
}

static bool is_sleeping_site(const struct comparison *self, uint32_t site)
{
    return mt_map_get(&self->slept_at, site) > mt_map_get(&self->awake_at, site);
}

/* Without an idle task, any code may sleep. But a program sleeps in few places, so a timestamp that
 * is always slow by the same factor, whatever code the tick interrupts, has another frequency. */
static bool is_slow_everywhere(const struct comparison *self, const struct mt_ring_rate *all)
{
    if (self->readings.has_idle_task || all->intervals < ENOUGH_INTERVALS)
        return false;
    int64_t steady = 0;
    int64_t at_one_site = 0;
    int64_t single_naps = 0;
    int64_t single_at_one_site = 0;
    for (size_t i = 0; i < self->lacks.count; i++) {
        const struct mt_ring_interval *interval = interval_at(self, i);
        if (!interval->measured || !interval->idled)
            continue;
        double expected = (double)interval->clock * (double)all->ticks / (double)all->clock;
        steady += fabs((double)interval->ticks - expected) <= expected / DRIFT;
        uint32_t site = likeliest_nap(self, i).site;
        at_one_site = MT_MAX(at_one_site, mt_map_get(&self->slept_at, site));
        single_naps += interval->nap_count == 1;
        single_at_one_site = MT_MAX(single_at_one_site, mt_map_get(&self->slept_only_at, site));
    }
    if (single_naps >= ENOUGH_INTERVALS / 2 && single_at_one_site * 3 > single_naps * 2)
        return false;
    return steady * 10 >= all->intervals * 9 && at_one_site * 3 <= all->intervals * 2;
}

static enum mt_ring_clock_verdict judge(struct comparison *self, bool slept_before)
{
    if (self->readings.overflows)
        return MT_CLOCK_OVERFLOWS;
    struct mt_ring_rate awake = self->carry->awake = add_rate(self, self->carry->awake, true);
    struct mt_ring_rate all = self->carry->all = add_rate(self, self->carry->all, false);
    struct mt_ring_rate here = add_rate(self, (struct mt_ring_rate){0}, false);
    /* A stream's first few intervals need not decide, since more will come. */
    bool waits = self->dump->streamed && !self->dump->last_piece;
    enum mt_ring_clock_verdict verdict =
        waits && awake.intervals < ENOUGH_INTERVALS ? MT_CLOCK_AGREES : judge_rate(&awake);
    const struct mt_ring_rate *rate = verdict ? &awake : &all;
    if (rate->clock)
        self->result->measured_hz =
            self->dump->frequency * (double)rate->ticks / (double)rate->clock;
    if (verdict)
        return verdict;
    verdict = waits && all.intervals < ENOUGH_INTERVALS ? MT_CLOCK_AGREES : judge_rate(&all);
    if (verdict == MT_CLOCK_TOO_FAST && awake.intervals > 2 * awake.fast)
        return MT_CLOCK_SECOND_STOPS;
    if (verdict == MT_CLOCK_TOO_FAST || (verdict && is_slow_everywhere(self, &here)))
        return verdict;
    return slept_before || lacks_sleep(self) ? MT_CLOCK_SLEEPS : MT_CLOCK_AGREES;
}

static struct mt_error *add_delay(struct comparison *self, size_t index, int64_t ticks)
{
    self->result->restored_ticks += MT_MAX(ticks, 0);
    return ticks ? MT_VEC_PUSH(&self->result->delays, (struct mt_ring_delay){index, ticks}) : NULL;
}

/* Without an idle task, the surest sign of sleep is that time has been missing when the processor
 * could have slept nowhere else. */
static int rank_of(const struct comparison *self, struct mt_ring_nap nap)
{
    if (self->readings.has_idle_task)
        return (int)nap.rest;
    bool proved =
        mt_map_get(&self->slept_only_at, nap.site) > mt_map_get(&self->awake_at, nap.site);
    return 2 * (int)(proved * MT_REST_LIKELY + nap.rest) + is_sleeping_site(self, nap.site);
}

/* Nothing tells how the time was divided among an interval's likeliest naps, so each gets an equal
 * share. */
static struct mt_error *share_out(struct comparison *self, size_t i, int64_t ticks)
{
    const struct mt_ring_nap *naps = naps_of(self, i);
    int best = 0;
    int64_t shares = 0;
    for (size_t nap = 0; nap < interval_at(self, i)->nap_count; nap++) {
        int rank = rank_of(self, naps[nap]);
        shares = rank > best ? 1 : shares + (rank == best);
        best = MT_MAX(best, rank);
    }
    for (size_t nap = 0; shares; nap++) {
        if (rank_of(self, naps[nap]) < best)
            continue;
        int64_t share = ticks / shares--;
        MT_TRY(add_delay(self, naps[nap].index, share));
        ticks -= share;
    }
    return NULL;
}

/* Marks the naps of an interval that no readings enclose. */
static struct mt_error *doubt_naps(struct comparison *self, size_t i)
{
    for (size_t nap = 0; nap < interval_at(self, i)->nap_count; nap++) {
        struct mt_ring_nap at = naps_of(self, i)[nap];
        if (at.rest == MT_REST_LIKELY ||
            (at.rest == MT_REST_POSSIBLE && is_sleeping_site(self, at.site)))
            MT_TRY(add_delay(self, at.index, -1));
    }
    return NULL;
}

static struct mt_error *place_lack(struct comparison *self, size_t i, bool sleeps)
{
    const struct mt_ring_interval *interval = interval_at(self, i);
    struct lack lack = self->lacks.items[i];
    if (!interval->measured)
        return sleeps && !interval->continues ? doubt_naps(self, i) : NULL;
    if (interval->idled && sleeps)
        return share_out(self, i, lack.wraps + lack.sleep);
    self->result->unexplained_ticks += lack.unexplained;
    size_t index = interval->idled ? likeliest_nap(self, i).index : interval->longest_step;
    return add_delay(self, index, lack.unexplained ? -1 : lack.wraps);
}

static struct mt_error *apply_delays(struct mt_ring_dump *dump, const struct mt_ring_sleep *sleep,
                                     int64_t earlier)
{
    struct mt_ring_records delayed = {0};
    struct mt_error *error = NULL;
    struct mt_ring_place place = {0};
    struct mt_ring_record record;
    size_t next = 0;
    for (int64_t sum = earlier; !error && mt_ring_records_next(&dump->records, &place, &record);) {
        for (; next < sleep->delays.count && sleep->delays.items[next].index < place.next; next++)
            sum += MT_MAX(sleep->delays.items[next].ticks, 0);
        record.ticks += (uint64_t)sum;
        record.b += record.kind == MT_RING_LOSS ? sum : 0;
        error = mt_ring_records_append(&delayed, record);
    }
    mt_ring_records_deinit(&dump->records);
    dump->records = delayed;
    dump->end_ticks += dump->streamed ? (uint64_t)(earlier + sleep->restored_ticks) : 0;
    return error;
}

static struct mt_error *compare(struct comparison *self, bool slept_before)
{
    struct mt_ring_sleep *result = self->result;
    MT_TRY(mt_ring_readings_collect(&self->readings, &self->carry->readings, self->dump));
    MT_TRY(MT_VEC_COVER(&self->lacks, self->readings.intervals.count - 1));
    self->margin = self->readings.count_ticks * 3 / 2 + 2 +
                   (int64_t)self->dump->frequency * RECORDING_US / 1000000;
    find_lacks(self);
    MT_TRY(count_sites(self));
    result->has_tasks = self->readings.has_tasks;
    result->has_idle_task = self->readings.has_idle_task;
    result->verdict = judge(self, slept_before);
    for (size_t i = 0; i < self->lacks.count && result->verdict <= MT_CLOCK_SLEEPS; i++)
        MT_TRY(place_lack(self, i, result->verdict == MT_CLOCK_SLEEPS));
    if (!result->verdict && result->restored_ticks)
        result->verdict = MT_CLOCK_WRAPPED;
    return NULL;
}

struct mt_error *mt_ring_restore_sleep(struct mt_ring_dump *dump, bool slept_before,
                                       struct mt_ring_sleep_carry *carry,
                                       struct mt_ring_sleep *sleep)
{
    *sleep = (struct mt_ring_sleep){0};
    struct comparison self = {.dump = dump, .result = sleep, .carry = carry};
    struct mt_error *error = compare(&self, slept_before);
    mt_ring_readings_deinit(&self.readings);
    MT_VEC_FREE(&self.lacks);
    mt_map_deinit(&self.slept_at);
    mt_map_deinit(&self.slept_only_at);
    mt_map_deinit(&self.awake_at);
    int64_t earlier = carry->restored_ticks;
    carry->restored_ticks += sleep->restored_ticks;
    return error || !carry->restored_ticks ? error : apply_delays(dump, sleep, earlier);
}
