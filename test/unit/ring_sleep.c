/* Restoring sleep from a second clock, against a simulation that knows the true time. */
#include "ring/sleep.h"
#include "unit.h"

enum { HZ = 1000000, BUSY_TASK = 1, IDLE_TASK = 2, TICK_CODE = 16, READINGS = 400 };

struct device {
    uint32_t second_hz;
    int64_t drift_ppm; /* of the timestamp */
    bool stops;
    bool locks; /* its scheduler is locked now and then, and the count stands still meanwhile */
};

struct run {
    struct mt_ring_dump dump;
    struct device device;
    int64_t now_us;
    int64_t counted_us;
    int64_t true_us[READINGS];
    size_t readings;
    uint32_t count;
};

static void add(struct run *run, enum mt_ring_kind kind, uint32_t a, int64_t b)
{
    int64_t ticks = run->counted_us + run->counted_us * run->device.drift_ppm / 1000000;
    assert_ok(mt_ring_records_add(&run->dump.records,
                                  (struct mt_ring_record){(uint64_t)ticks, b, a, kind}));
}

/* Runs or sleeps until the next millisecond, and takes its interrupt up to 40 us late. */
static void run_to_tick(struct run *run, bool sleeps, bool locked, uint32_t *seed)
{
    int64_t rest_us = 1000 - run->now_us % 1000;
    int64_t late_us = next_random(seed) % 40;
    run->now_us += rest_us + late_us;
    run->counted_us += late_us + (sleeps && run->device.stops ? 0 : rest_us);
    if (!locked)
        run->count = UINT32_MAX - 99 + (uint32_t)(run->now_us * run->device.second_hz / HZ);
    add(run, MT_RING_ISR_ENTER, 0, TICK_CODE);
    add(run, MT_RING_CLOCK, run->count, run->device.second_hz);
    add(run, MT_RING_ISR_EXIT, TICK_CODE, 0);
    run->true_us[run->readings++] = run->now_us;
}

static void simulate(struct run *run, struct device device, uint32_t seed)
{
    *run = (struct run){.dump = {.frequency = HZ, .bits = 32}, .device = device};
    assert_ok(mt_ring_dump_set_name(&run->dump, 0, IDLE_TASK, MT_STR("idle")));
    add(run, MT_RING_CONTEXT, BUSY_TASK, 0);
    run_to_tick(run, false, false, &seed);
    run_to_tick(run, false, false, &seed);
    while (run->readings + 20 < READINGS) {
        bool locked = device.locks && next_random(&seed) % 4 == 0;
        for (uint32_t ticks = next_random(&seed) % 10; ticks--;)
            run_to_tick(run, false, locked, &seed);
        add(run, MT_RING_SWITCH, BUSY_TASK, IDLE_TASK);
        for (uint32_t ticks = 1 + next_random(&seed) % 10; ticks--;)
            run_to_tick(run, true, false, &seed);
        add(run, MT_RING_SWITCH, IDLE_TASK, BUSY_TASK);
    }
}

static enum mt_ring_clock_verdict restore(struct run *run, int64_t *restored_ticks)
{
    struct mt_ring_sleep sleep;
    assert_ok(mt_ring_restore_sleep(&run->dump, false, &(struct mt_ring_sleep_carry){0}, &sleep));
    ck_assert_int_eq(sleep.unexplained_ticks, 0);
    *restored_ticks = sleep.restored_ticks;
    MT_VEC_FREE(&sleep.delays);
    return sleep.verdict;
}

UNIT_TEST(healthy_clocks_are_left_alone)
{
    const int64_t drifts[] = {0, 100, -100, 20000, -20000};
    for (uint32_t seed = 0; seed < 200; seed++) {
        struct run run;
        simulate(&run,
                 (struct device){seed % 2 ? 1000 : 32768, drifts[seed % 5], false, seed % 4 == 1},
                 seed);
        int64_t restored;
        ck_assert_int_eq(restore(&run, &restored), MT_CLOCK_AGREES);
        ck_assert_int_eq(restored, 0);
        mt_ring_dump_deinit(&run.dump);
    }
}

UNIT_TEST(every_reading_gets_its_true_time_and_errors_do_not_add_up)
{
    for (uint32_t seed = 0; seed < 200; seed++) {
        struct run run;
        simulate(&run, (struct device){seed % 2 ? 1000 : 32768, 0, true, seed % 4 == 1}, seed);
        int64_t restored;
        ck_assert_int_eq(restore(&run, &restored), MT_CLOCK_SLEEPS);
        size_t reading = 0;
        struct mt_ring_record record;
        /* A tick is up to 40 us late, and the other clock is rounded to 31 us. */
        for (struct mt_ring_place at = {0}; mt_ring_records_next(&run.dump.records, &at, &record);)
            if (record.kind == MT_RING_CLOCK)
                ck_assert_int_le(llabs((int64_t)record.ticks - run.true_us[reading++]), 40);
        ck_assert_uint_eq(reading, run.readings);
        mt_ring_dump_deinit(&run.dump);
    }
}

UNIT_TEST(a_wrong_frequency_is_told_from_sleep)
{
    for (uint32_t seed = 0; seed < 40; seed++) {
        struct run run;
        bool fast = seed % 2;
        simulate(&run, (struct device){1000, fast ? 1000000 : -500000, seed % 4 < 2, false}, seed);
        int64_t restored;
        ck_assert_int_eq(restore(&run, &restored), fast ? MT_CLOCK_TOO_FAST : MT_CLOCK_TOO_SLOW);
        ck_assert_int_eq(restored, 0);
        mt_ring_dump_deinit(&run.dump);
    }
}

UNIT_TEST(readings_of_more_time_than_fits_change_nothing)
{
    struct run run = {.dump = {.frequency = UINT32_MAX, .bits = 32}};
    add(&run, MT_RING_CONTEXT, 0, 0);
    for (uint32_t i = 0; i < 8; i++)
        add(&run, MT_RING_CLOCK, i * (uint32_t)INT32_MAX, 1);
    int64_t restored;
    ck_assert_int_eq(restore(&run, &restored), MT_CLOCK_OVERFLOWS);
    ck_assert_int_eq(restored, 0);
    mt_ring_dump_deinit(&run.dump);
}
