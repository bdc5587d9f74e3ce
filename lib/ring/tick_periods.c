#include "ring/tick_periods.h"

#include "ring/idle.h"
#include "ring/isr_code.h"

/* Going to sleep and waking take less than AWAKE_US. A tickless kernel's periods are longer than
 * LONGEST_TICK_US when it is busy, and say nothing. */
enum {
    SYSTICK = MT_RING_ISR_BIAS - 1,
    AWAKE_US = 250,
    LONGEST_TICK_US = 21000,
    ENOUGH_CHANGES = 4
};

struct period {
    int64_t ticks;
    int64_t idle;
    uint32_t site; /* of the code that the tick interrupted */
};

struct tally {
    int64_t awake_ticks;
    int64_t longest_ticks;
    int64_t following; /* changes in the work that changed the period as much */
    int64_t steady;    /* those that left it alone */
    int64_t same_site; /* neighbors that end in the same code */
    int64_t pairs;
    int64_t long_idles;
};

static void compare(struct tally *tally, struct period before, struct period after)
{
    int64_t change = after.ticks - before.ticks;
    int64_t more_work = change - (after.idle - before.idle);
    tally->pairs++;
    tally->same_site += before.site == after.site;
    tally->long_idles += after.idle > tally->awake_ticks;
    if (llabs(more_work) <= MT_MAX(before.ticks, after.ticks) / 5)
        return;
    tally->steady += llabs(change) < llabs(more_work) / 2;
    tally->following += llabs(change - more_work) < llabs(more_work) / 4 &&
                        MT_MAX(before.ticks, after.ticks) <= tally->longest_ticks;
}

static bool is_tick(const struct mt_ring_record *record)
{
    return record->kind == MT_RING_ISR_ENTER && record->b == SYSTICK;
}

static void tally_periods(struct mt_ring_idle_pass *pass, struct tally *tally,
                          struct mt_ring_tick_periods *periods)
{
    struct period before = {0};
    struct period open = {0};
    for (int ticks_seen = 0; mt_ring_idle_next(pass);) {
        open.ticks += (int64_t)pass->ticks;
        if (pass->rest >= (pass->has_idle_task ? MT_REST_UNLIKELY : MT_REST_LIKELY))
            open.idle += (int64_t)pass->ticks;
        if (mt_ring_is_gap(pass->record.kind))
            ticks_seen = 0;
        if (!is_tick(&pass->record))
            continue;
        open.site = pass->site;
        if (ticks_seen > 0) {
            periods->shortest = MT_MIN(periods->shortest, (uint64_t)open.ticks);
            periods->longest = MT_MAX(periods->longest, (uint64_t)open.ticks);
        }
        if (ticks_seen > 1)
            compare(tally, before, open);
        ticks_seen += ticks_seen < 2;
        before = open;
        open = (struct period){0};
    }
}

struct mt_error *mt_ring_examine_tick_periods(const struct mt_ring_dump *dump,
                                              struct mt_ring_tick_periods *periods)
{
    *periods = (struct mt_ring_tick_periods){.shortest = UINT64_MAX};
    size_t ticks = 0;
    for (size_t i = 0; i < dump->records.whole.count; i++)
        ticks += is_tick(&dump->records.whole.items[i]);
    if (ticks <= ENOUGH_CHANGES)
        return NULL;
    struct tally tally = {.awake_ticks = (int64_t)dump->frequency * AWAKE_US / 1000000,
                          .longest_ticks = (int64_t)dump->frequency * LONGEST_TICK_US / 1000000};
    struct mt_ring_idle_pass pass;
    struct mt_error *error = mt_ring_idle_start(&pass, dump);
    if (!error)
        tally_periods(&pass, &tally, periods);
    /* Masked interrupts lengthen periods too, but the idle time around them is long. Without an
     * idle task, the sign of sleep is that the tick keeps finding the program in one place. */
    periods->follow_work =
        tally.following >= ENOUGH_CHANGES && tally.following > 3 * tally.steady &&
        tally.long_idles * 10 < tally.pairs &&
        (pass.has_idle_task || (!pass.has_tasks && tally.same_site * 3 > tally.pairs * 2));
    mt_ring_idle_deinit(&pass);
    return error;
}
