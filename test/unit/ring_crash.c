/* Tests how a crash record is put together from blocks, and found in RAM. The bytes are built here
 * from the description in ram_trace(5), with zlib's CRC. */
#include <zlib.h>

#include "ring/block.h"
#include "ring/crash.h"
#include "unit.h"

static void add(struct mt_ring_crash *crash, unsigned type, uint32_t id, struct mt_str body)
{
    const struct mt_ring_block block = {.type = type, .id = id, .body = body};
    assert_ok(mt_ring_crash_add(crash, &block));
}

static void add_memory(struct mt_ring_crash *crash, struct mt_str body)
{
    add(crash, MT_RING_BLOCK_CRASH_MEMORY, 1, body);
}

static void assert_region(const struct mt_memory *memory, size_t index, uint64_t address,
                          struct mt_str bytes)
{
    ck_assert_uint_lt(index, memory->regions.count);
    ck_assert_uint_eq(memory->regions.items[index].address, address);
    ck_assert(mt_str_equal(memory->regions.items[index].bytes, bytes));
}

UNIT_TEST(pieces_are_joined_in_any_order_and_once)
{
    struct mt_ring_crash crash = {0};
    add_memory(&crash, MT_STR("\x20\x02\x09"
                              "\x12\x05\x07"));
    add_memory(&crash, MT_STR("\x10\x04\x01\x82\x02"));
    add_memory(&crash, MT_STR("\x11\x04\x82\x02\x07"));
    struct mt_memory memory = {0};
    assert_ok(mt_ring_crash_memory(&crash, "log", &memory));
    ck_assert_uint_eq(memory.regions.count, 2);
    assert_region(&memory, 0, 0x40, MT_STR("\1\0\0\0\2\1\0\0\7\0\0\0\7\0\0\0"));
    assert_region(&memory, 1, 0x80, MT_STR("\x09\0\0\0"));
    mt_memory_deinit(&memory);
    mt_ring_crash_deinit(&crash);
}

UNIT_TEST(pieces_that_are_cut_off_empty_or_beyond_memory_are_left_out)
{
    struct mt_ring_crash crash = {0};
    add_memory(&crash, MT_STR("\x10\x04\x01"));
    add_memory(&crash, MT_STR("\x10\x01\x01"));
    add_memory(&crash, MT_STR("\xFF\xFF\xFF\xFF\x03\x05\x01"));
    add_memory(&crash, MT_STR("\x90\x80\x80\x80\x04\x02\x01"));
    ck_assert_uint_eq(crash.pieces.count, 0);
    mt_ring_crash_deinit(&crash);
}

UNIT_TEST(a_run_larger_than_the_limit_is_refused)
{
    struct mt_ring_crash crash = {0};
    add_memory(&crash, MT_STR("\x10\x81\x80\x80\x80\x01\x07"));
    struct mt_memory memory = {0};
    struct mt_error *error = mt_ring_crash_memory(&crash, "log", &memory);
    ck_assert(error && strstr(error->message, "64 MiB"));
    mt_error_destroy(error);
    mt_memory_deinit(&memory);
    mt_ring_crash_deinit(&crash);
}

UNIT_TEST(a_block_of_another_dump_begins_a_new_record)
{
    struct mt_ring_crash crash = {0};
    add_memory(&crash, MT_STR("\x10\x02\x01"));
    add(&crash, MT_RING_BLOCK_CRASH, 2, MT_STR("\x05\x00\x7F\x2A\x2B"));
    ck_assert_int_eq(crash.number, 2);
    ck_assert_uint_eq(crash.pieces.count, 0);
    ck_assert_uint_eq(crash.sent_words, 5);
    ck_assert(!crash.arrived[126] && crash.arrived[127] && crash.header[127] == 0x2A);
    mt_ring_crash_deinit(&crash);
}

enum { HEADER_AT = 5, PIECES_AT = HEADER_AT + MT_CRASH_REGISTERS, RECORD_WORDS = PIECES_AT + 3 };

static void put_word(unsigned char *record, size_t at, uint32_t word)
{
    for (size_t i = 0; i < 4; i++)
        record[at * 4 + i] = (unsigned char)(word >> i * 8);
}

static uint32_t crc_of(const unsigned char *record, size_t from, size_t to)
{
    return (uint32_t)crc32(0, record + from * 4, (uInt)(to - from) * 4);
}

UNIT_TEST(damage_in_ram_loses_the_record_or_its_memory_but_never_changes_it)
{
    unsigned char record[RECORD_WORDS * 4] = {0};
    put_word(record, 0, 0x9E535243);
    put_word(record, 3, 3);
    put_word(record, HEADER_AT + MT_CRASH_LENGTH, MT_CRASH_REGISTERS);
    put_word(record, PIECES_AT, 0x2000);
    put_word(record, PIECES_AT + 1, 0x80000009);
    put_word(record, 2, crc_of(record, HEADER_AT, PIECES_AT));
    put_word(record, 4, crc_of(record, PIECES_AT, RECORD_WORDS));
    struct mt_memory memory = {0};
    const struct mt_memory_region region = {0, {(const char *)record, sizeof record}};
    assert_ok(MT_VEC_PUSH(&memory.regions, region));

    for (size_t at = 0; at < sizeof record; at++) {
        size_t word = at / 4;
        struct mt_ring_crash crash = {0};
        record[at] ^= 0x10;
        assert_ok(mt_ring_crash_find(&memory, &crash));
        record[at] ^= 0x10;
        bool breaks_memory = word == 3 || word == 4 || word >= PIECES_AT;
        ck_assert_int_eq(crash.number, word == 1 || breaks_memory);
        ck_assert_int_eq(crash.discarded, word == 1);
        ck_assert_int_eq(crash.overwritten, breaks_memory);
        ck_assert_uint_eq(crash.pieces.count, word == 1);
        ck_assert(word != 1 || (crash.pieces.items[0].count == 9 && crash.pieces.items[0].repeats));
        mt_ring_crash_deinit(&crash);
    }
    mt_memory_deinit(&memory);
}
