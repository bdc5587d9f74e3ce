/* A dump's packed records, against an array. */
#include "ring/records.h"
#include "unit.h"

enum { RECORDS = 2000 };

static void assert_same(struct mt_ring_record found, struct mt_ring_record expected)
{
    ck_assert(found.ticks == expected.ticks && found.kind == expected.kind &&
              found.a == expected.a && found.b == expected.b);
}

UNIT_TEST(ring_records_come_back_as_they_were_added)
{
    static struct mt_ring_record expected[RECORDS];
    struct mt_ring_records records = {0};
    uint32_t seed = 1;
    uint64_t ticks = 0;
    for (size_t i = 0; i < RECORDS; i++) {
        /* The high half of the time changes at about one record in sixteen. */
        ticks += (uint64_t)next_random(&seed) << (i % 100 ? 5 : 12);
        uint32_t address = next_random(&seed) * 2;
        uint32_t choice = next_random(&seed) % 5;
        expected[i] = (struct mt_ring_record){
            .ticks = ticks, .a = address, .kind = choice % 2 ? MT_RING_ENTER : MT_RING_EXIT};
        if (choice) {
            assert_ok(mt_ring_records_add_call(&records, address | choice % 2, ticks));
        } else {
            expected[i].kind = MT_RING_COUNTER;
            expected[i].b = -(int64_t)ticks;
            assert_ok(mt_ring_records_add(&records, expected[i]));
        }
        assert_same(mt_ring_records_last(&records), expected[i]);
    }
    ck_assert_uint_lt(records.whole.count, RECORDS / 3);

    struct mt_ring_place place = {0};
    struct mt_ring_record record = {0};
    for (size_t i = 0; i < RECORDS; i++) {
        assert_same(mt_ring_records_peek(&records, place), expected[i]);
        ck_assert(mt_ring_records_next(&records, &place, &record));
        assert_same(record, expected[i]);
    }
    ck_assert(!mt_ring_records_next(&records, &place, &record));
    mt_ring_records_deinit(&records);
}
