/* Tests the link meter with made-up counters, on a clock of 1,000 ticks a second. */
#include "ring/link_meter.h"
#include "unit.h"

static void add(struct mt_link_meter *meter, unsigned core, uint32_t number,
                struct mt_link_reading at, struct mt_link_use *use)
{
    struct mt_stream_block block = {.core = core, .number = number};
    struct mt_stream_decoder decoder = {.in_step = true, .ticks = at.ticks, .events = at.events};
    struct mt_stream_sync sync = {
        .frequency = 1000, .cores = 2, .capacity = 100, .dropped = at.dropped, .idle = at.idle};
    mt_link_meter_add(meter, (struct mt_link_block){&block, &decoder, &sync, 40, 30}, use);
}

UNIT_TEST(cores_share_the_time_and_add_their_rates)
{
    struct mt_link_meter meter = {0};
    struct mt_link_use use = {0};
    for (unsigned core = 0; core < 2; core++) {
        add(&meter, core, 0, (struct mt_link_reading){5000, 0, 0, 0}, &use);
        add(&meter, core, 1, (struct mt_link_reading){6000, 100, core ? 200 : 0, 250}, &use);
    }
    ck_assert_int_eq(use.duration_ns, 1000000000);
    ck_assert_int_eq(use.idle_ns, 250000000);
    ck_assert_int_eq(use.peak_events_per_second, 100 + 300);
    ck_assert(use.sent_events == 200 && use.sent_bytes == 80 && use.binary_bytes == 60);
}

UNIT_TEST(a_burst_that_fits_the_ring_is_no_peak)
{
    struct mt_link_meter meter = {0};
    struct mt_link_use use = {0};
    add(&meter, 0, 0, (struct mt_link_reading){0, 0, 0, 0}, &use);
    add(&meter, 0, 1, (struct mt_link_reading){1, 99, 0, 0}, &use);
    add(&meter, 0, 2, (struct mt_link_reading){2000, 100, 0, 0}, &use);
    ck_assert_int_eq(use.peak_events_per_second, 50);
}

UNIT_TEST(drops_add_up_until_the_link_is_idle_and_lost_blocks_are_left_out)
{
    struct mt_link_meter meter = {0};
    struct mt_link_use use = {0};
    add(&meter, 0, 0, (struct mt_link_reading){0, 0, 0, 0}, &use);
    add(&meter, 0, 1, (struct mt_link_reading){10, 10, 30, 0}, &use);
    add(&meter, 0, 2, (struct mt_link_reading){20, 20, 70, 0}, &use);
    add(&meter, 0, 3, (struct mt_link_reading){30, 30, 120, 5}, &use);
    add(&meter, 0, 9, (struct mt_link_reading){90, 90, 999, 5}, &use);
    ck_assert_int_eq(use.most_dropped_events, 70);
    ck_assert(use.sent_events == 30 && use.dropped_events == 120);
}
