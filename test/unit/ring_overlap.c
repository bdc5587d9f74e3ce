/* How a dump relates to the one before it, and which calls outlast a dump. */
#include "ring/later_ends.h"
#include "ring/overlap.h"
#include "unit.h"

enum { F = 0x100, G = 0x200, ENTERS = 1 };

/* Returns events `first` up to `end` of a run on a clock of 8 bits. Event n is at 100 n + shift,
 * and is a resume event if n is `resume`. */
static struct mt_ring_dump part_of_run(int64_t first, int64_t end, int64_t resume, uint64_t shift)
{
    struct mt_ring_dump dump = {.id = (uint32_t)end,
                                .frequency = 1000,
                                .bits = 8,
                                .has_totals = true,
                                .first_event = first,
                                .overwritten = first,
                                .sent_events = end - first};
    uint64_t ticks = (100 * (uint64_t)first + shift) % 256;
    assert_ok(mt_ring_records_add(
        &dump.records, (struct mt_ring_record){.kind = MT_RING_CONTEXT, .ticks = ticks, .a = 7}));
    for (int64_t n = first; n < end; n++, ticks += 100) {
        struct mt_ring_slots slots = {.ticks = ticks};
        mt_ring_slots_add(&slots, n == resume ? 0xF4000000 : F | (uint32_t)(n % 2), 0);
        assert_ok(mt_ring_dump_add(&dump, &slots));
    }
    return dump;
}

static struct mt_ring_dump after(struct mt_ring_dump earlier, struct mt_ring_dump later)
{
    struct mt_ring_overlap overlap = {0};
    assert_ok(mt_ring_overlap_remove(&overlap, &earlier));
    ck_assert_int_eq(earlier.link, MT_RING_UNRELATED);
    assert_ok(mt_ring_overlap_remove(&overlap, &later));
    mt_ring_dump_deinit(&earlier);
    MT_VEC_FREE(&overlap.trails);
    return later;
}

UNIT_TEST(only_the_new_events_of_an_overlapping_dump_remain)
{
    const int64_t starts[] = {0, (INT64_C(1) << 32) - 30};
    for (size_t i = 0; i < MT_COUNT(starts); i++) {
        for (int64_t n = starts[i], first = n; first <= n + 40; first++) {
            struct mt_ring_dump dump =
                after(part_of_run(n, n + 40, -1, 0), part_of_run(first, n + 50, n + 40, 0));
            ck_assert_int_eq(dump.link, MT_RING_CONTINUES);
            ck_assert_int_eq(dump.repeated_events, n + 40 - first);
            ck_assert(dump.events == 10 && dump.slots == 10 && !dump.overwritten);
            ck_assert_uint_eq(dump.pause_ticks, 100);
            ck_assert_uint_eq(mt_ring_records_peek(&dump.records, (struct mt_ring_place){0}).a, 7);
            mt_ring_dump_deinit(&dump);
        }
    }
}

static void assert_whole(struct mt_ring_dump later, enum mt_ring_link link)
{
    int64_t events = later.events;
    later = after(part_of_run(0, 40, -1, 0), later);
    ck_assert_int_eq(later.link, link);
    ck_assert_int_eq(later.events, events);
    mt_ring_dump_deinit(&later);
}

UNIT_TEST(an_overlap_needs_the_same_times_and_a_resume_event)
{
    assert_whole(part_of_run(0, 50, 40, 1), MT_RING_AFTER_RESET);
    assert_whole(part_of_run(0, 50, -1, 0), MT_RING_AFTER_RESET);
    assert_whole(part_of_run(0, 30, -1, 0), MT_RING_AFTER_RESET);
    assert_whole(part_of_run(41, 50, 40, 0), MT_RING_AFTER_LOSS);
    struct mt_ring_dump other = part_of_run(0, 50, 40, 0);
    other.frequency++;
    assert_whole(other, MT_RING_UNRELATED);
}

/* Scans one dump for each word, and returns a bit for each that a call outlasts, judging only by
 * the entries and exits of its own function. */
static unsigned outlasted(const uint32_t *words, size_t count, size_t unrelated)
{
    struct mt_ring_later_ends ends = {0};
    for (size_t i = 0; i < count; i++) {
        struct mt_ring_dump dump = {.link =
                                        i == unrelated ? MT_RING_UNRELATED : MT_RING_AFTER_RESET};
        assert_ok(mt_ring_records_add_call(&dump.records, words[i], 0));
        assert_ok(mt_ring_later_ends_scan(&ends, &dump, false));
        mt_ring_dump_deinit(&dump);
    }
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++) {
        assert_ok(mt_ring_later_ends_advance(&ends));
        for (size_t j = 0; j < ends.current.count; j++)
            bits |= (unsigned)!ends.current.items[j].track << i;
    }
    mt_ring_later_ends_deinit(&ends);
    return bits;
}

UNIT_TEST(a_call_outlasts_the_dumps_between_its_latest_entry_and_its_exit)
{
    const uint32_t once[] = {F | ENTERS, G | ENTERS, G, F, G | ENTERS, F};
    ck_assert_uint_eq(outlasted(once, MT_COUNT(once), 0), 1 << 1 | 1 << 2);
    ck_assert_uint_eq(outlasted(once, MT_COUNT(once), 2), 0);
    const uint32_t twice[] = {F | ENTERS, G | ENTERS, F | ENTERS, G | ENTERS, F};
    ck_assert_uint_eq(outlasted(twice, MT_COUNT(twice), 0), 1 << 3);
}
