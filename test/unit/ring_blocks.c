/* Tests how ring blocks are parsed, collected, decoded and scanned. The blocks are built here from
 * the description in ram_trace(5), with zlib's CRC, and the expected values follow from it too. */
#include <zlib.h>

#include "base/base64.h"
#include "ring/scanner.h"
#include "unit.h"

enum { INFO = 0x10, EVENTS = 0x11, NAMES = 0x12, IMAGE = 0x13, END = 0x14 };
enum { ID = 0xABCDEF, HZ = 1000, ISR_CODE = 22 };

/* Expands to an array of numbers and its length. */
#define NUMBERS(...) (const uint32_t[]){__VA_ARGS__}, MT_COUNT(((const uint32_t[]){__VA_ARGS__}))

struct bytes {
    char data[512];
    size_t size;
};

/* The fields that every block has. A zero id or frequency stands for ID or HZ. */
struct header {
    unsigned type;
    uint32_t index;
    uint32_t id;
    uint32_t flags;
    uint32_t frequency;
};

static struct mt_str view(const struct bytes *bytes)
{
    return (struct mt_str){bytes->data, bytes->size};
}

static void put_text(struct bytes *bytes, struct mt_str text)
{
    ck_assert_uint_le(bytes->size + text.size, sizeof bytes->data);
    memcpy(bytes->data + bytes->size, text.data, text.size);
    bytes->size += text.size;
}

static void put_little_endian(struct bytes *bytes, uint32_t value, int size)
{
    for (int i = 0; i < size; i++)
        bytes->data[bytes->size++] = (char)(value >> 8 * i);
}

static void put_numbers(struct bytes *bytes, const uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t number = numbers[i];
        for (; number >= 0x80; number >>= 7)
            put_little_endian(bytes, number | 0x80, 1);
        put_little_endian(bytes, number, 1);
    }
}

static uint32_t zlib_crc(uint32_t crc, const struct bytes *bytes, size_t size)
{
    return (uint32_t)crc32(crc, (const Bytef *)bytes->data, (uInt)size);
}

/* Puts the length before the fields and the CRC after them. */
static struct bytes seal(struct mt_str fields)
{
    struct bytes block = {0};
    put_little_endian(&block, (uint32_t)fields.size + 5, 1);
    put_text(&block, fields);
    put_little_endian(&block, zlib_crc(0, &block, block.size), 4);
    return block;
}

/* Each number below 128 is a single byte, so `body` can also spell out ASCII text. */
static struct bytes make_block(struct header header, const uint32_t *body, size_t count)
{
    struct bytes fields = {0};
    put_little_endian(&fields, header.type, 1);
    put_little_endian(&fields, header.id ? header.id : ID, 3);
    put_numbers(&fields,
                NUMBERS(header.index, header.flags, header.frequency ? header.frequency : HZ));
    put_numbers(&fields, body, count);
    return seal(view(&fields));
}

static struct bytes empty_block(struct header header)
{
    return make_block(header, NULL, 0);
}

static struct bytes as_frame(struct bytes block)
{
    struct bytes frame = {"\xB7\x52", 2};
    put_text(&frame, view(&block));
    return frame;
}

static struct bytes as_base64(struct bytes block)
{
    struct mt_buf buf = {0};
    mt_base64_add(&buf, (struct mt_str){block.data, (block.size + 2) / 3 * 3});
    struct bytes text = {0};
    put_text(&text, mt_buf_str(&buf));
    mt_buf_deinit(&buf);
    return text;
}

static struct bytes as_line(struct bytes block)
{
    struct bytes line = {"RTRACE:0:", 9};
    struct bytes text = as_base64(block);
    put_text(&line, view(&text));
    put_text(&line, MT_STR("\n"));
    return line;
}

static struct mt_ring_block parse(const struct bytes *bytes)
{
    struct mt_ring_block block;
    ck_assert(mt_ring_block_parse(view(bytes), &block));
    return block;
}

static bool parses(struct bytes bytes)
{
    struct mt_ring_block block;
    return mt_ring_block_parse(view(&bytes), &block);
}

UNIT_TEST(the_common_fields_are_read_in_the_specified_order)
{
    /* The index is 300, the flags are 0x02 on core 1, and the frequency is 1,000,000. */
    struct bytes bytes = seal(MT_STR("\x12\x01\x02\x03\xAC\x02\x82\x02\xC0\x84\x3Dxyz"));
    put_text(&bytes, MT_STR("other output"));
    struct mt_ring_block block = parse(&bytes);
    ck_assert_uint_eq(block.bytes.size, 19);
    ck_assert_uint_eq(block.version, 1);
    ck_assert_uint_eq(block.type, MT_RING_BLOCK_NAMES);
    ck_assert_uint_eq(block.id, 0x030201);
    ck_assert_uint_eq(block.number, 300);
    ck_assert_uint_eq(block.flags, 0x102);
    ck_assert_uint_eq(block.frequency, 1000000);
    assert_text(block.body, "xyz");
}

UNIT_TEST(a_block_with_any_flipped_bit_is_rejected)
{
    struct bytes intact = make_block((struct header){EVENTS}, NUMBERS(0, 100, 0, 0, 0, 0x101, 0));
    ck_assert(parses(intact));
    for (size_t bit = 0; bit < intact.size * 8; bit++) {
        struct bytes damaged = intact;
        damaged.data[bit / 8] = (char)(intact.data[bit / 8] ^ 1 << bit % 8);
        ck_assert_msg(!parses(damaged), "bit %zu was not noticed", bit);
    }
}

UNIT_TEST(a_truncated_block_is_rejected)
{
    struct bytes bytes = empty_block((struct header){INFO});
    ck_assert(parses(bytes));
    while (bytes.size--)
        ck_assert(!parses(bytes));
}

UNIT_TEST(a_block_has_12_to_255_bytes)
{
    char fields[250] = "\x10id.\0\0\x01";
    ck_assert(!parses(seal((struct mt_str){fields, 6})));
    ck_assert(parses(seal((struct mt_str){fields, 7})));
    ck_assert(parses(seal((struct mt_str){fields, 250})));
}

UNIT_TEST(version_0_and_frequency_0_are_rejected)
{
    ck_assert(!parses(seal(MT_STR("\x00id.\0\0\x01"))));
    ck_assert(!parses(seal(MT_STR("\x10id.\0\0\0"))));
}

UNIT_TEST(a_later_version_needs_only_its_length_and_crc)
{
    struct bytes bytes = seal(MT_STR("\x30\xFF\xFF\xFF\xFF\xFF\xFF"));
    ck_assert_uint_eq(parse(&bytes).version, 3);
}

UNIT_TEST(base64_text_is_read_up_to_the_stated_length)
{
    char fields[250] = "\x10id.\0\0\x01";
    for (size_t size = 12; size <= 255; size++) {
        struct bytes bytes = seal((struct mt_str){fields, size - 5});
        struct bytes text = as_base64(bytes);
        ck_assert_uint_eq(mt_ring_stated_length(text.data[0], text.data[1]), text.size);
        put_text(&text, MT_STR("AAAA [other output]"));
        char decoded[MT_RING_BLOCK_MAX];
        struct mt_ring_block block;
        ck_assert(mt_ring_block_decode(view(&text), decoded, &block));
        ck_assert(mt_str_equal(block.bytes, view(&bytes)));
    }
}

static void add(struct mt_block_set *set, struct bytes bytes)
{
    struct mt_ring_block block = parse(&bytes);
    assert_ok(mt_block_set_add(set, &block));
}

static bool accepts(const struct mt_block_set *set, struct bytes bytes)
{
    struct mt_ring_block block = parse(&bytes);
    return mt_block_set_accepts(set, &block);
}

UNIT_TEST(a_dump_refuses_another_id_and_a_different_block_at_a_used_index)
{
    struct mt_block_set set = {0};
    add(&set, empty_block((struct header){NAMES, 2}));
    ck_assert(accepts(&set, empty_block((struct header){NAMES, 2})));
    ck_assert(accepts(&set, empty_block((struct header){IMAGE, 1})));
    ck_assert(!accepts(&set, empty_block((struct header){IMAGE, 2})));
    ck_assert(!accepts(&set, empty_block((struct header){IMAGE, 1, .id = 7})));
    mt_block_set_deinit(&set);
}

UNIT_TEST(a_dump_accepts_index_0_only_until_it_is_complete)
{
    struct bytes info = empty_block((struct header){INFO});
    struct mt_block_set set = {0};
    add(&set, info);
    add(&set, empty_block((struct header){END, 2}));
    ck_assert(accepts(&set, info));
    add(&set, empty_block((struct header){IMAGE, 1}));
    ck_assert(!accepts(&set, info));
    mt_block_set_deinit(&set);
}

/* Returns an info or end block for 6 events from tick 100 to tick 305, in a ring of 6 slots that
 * has wrapped twice, with its head at slot 3, 4 continuations written and 9 events dropped. */
static struct bytes totals_block(unsigned type, uint32_t index, uint32_t stream_crc)
{
    return make_block((struct header){type, index},
                      NUMBERS(24, 6, 2, 3, 4, 6, 9, 100, 305, 0, stream_crc));
}

/* Returns one block of a dump of five. Each of blocks 1 to 3 holds a call of the function at 0x100
 * that starts at tick 100 times the index and lasts 5 ticks. */
static struct bytes sample_block(uint32_t index)
{
    uint32_t crc = 0;
    struct bytes block = totals_block(INFO, 0, 0);
    for (uint32_t i = 1; i <= index; i++) {
        crc = zlib_crc(crc, &block, block.size - 4);
        block = i == 4 ? totals_block(END, i, crc)
                       : make_block((struct header){EVENTS, i},
                                    NUMBERS(2 * i - 2, 100 * i, 0, 7, ISR_CODE, 0x101, 0,
                                            0x100 ^ 0x101, 5));
    }
    return block;
}

static struct mt_ring_dump decode(struct mt_block_set *set)
{
    struct mt_ring_dump dump = {0};
    assert_ok(mt_block_set_decode(set, &dump));
    mt_block_set_deinit(set);
    return dump;
}

static struct mt_ring_dump decode_sample(const uint32_t *indexes, size_t count)
{
    struct mt_block_set set = {0};
    for (size_t i = 0; i < count; i++)
        add(&set, sample_block(indexes[i]));
    return decode(&set);
}

static void assert_record(const struct mt_ring_dump *dump, size_t index, enum mt_ring_kind kind,
                          uint64_t ticks, uint32_t a, int64_t b)
{
    struct mt_ring_place place = {0};
    struct mt_ring_record record;
    for (size_t i = 0; i <= index; i++)
        ck_assert(mt_ring_records_next(&dump->records, &place, &record));
    ck_assert_int_eq(record.kind, kind);
    ck_assert_uint_eq(record.ticks, ticks);
    ck_assert_uint_eq(record.a, a);
    ck_assert_int_eq(record.b, b);
}

UNIT_TEST(an_intact_dump_gives_its_events_and_totals)
{
    struct mt_ring_dump dump = decode_sample(NUMBERS(0, 1, 2, 3, 4));
    ck_assert(mt_ring_dump_is_intact(&dump));
    ck_assert_int_eq(dump.events, 6);
    ck_assert_uint_eq(dump.bits, 24);
    ck_assert_int_eq(dump.dropped, 9);
    ck_assert_int_eq(dump.overwritten, 6 * 2 + 3 - 4 - 6);
    assert_record(&dump, 0, MT_RING_CONTEXT, 100, 7, ISR_CODE);
    assert_record(&dump, 1, MT_RING_ENTER, 100, 0x100, 0);
    assert_record(&dump, 6, MT_RING_EXIT, 305, 0x100, 0);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(blocks_are_sorted_and_duplicates_are_counted)
{
    struct mt_ring_dump dump = decode_sample(NUMBERS(0, 3, 4, 3, 2, 0, 1));
    ck_assert(mt_ring_dump_is_intact(&dump));
    ck_assert_int_eq(dump.repeated_lines, 2);
    ck_assert_int_eq(dump.events, 6);
    assert_record(&dump, 3, MT_RING_ENTER, 200, 0x100, 0);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(a_lost_block_leaves_a_gap_between_its_neighbors)
{
    struct mt_ring_dump dump = decode_sample(NUMBERS(0, 1, 3, 4));
    ck_assert_uint_eq(dump.holes.count, 1);
    struct mt_ring_hole hole = dump.holes.items[0];
    ck_assert(hole.first == 2 && hole.count == 1 && hole.events == 2 && !hole.open_ended);
    ck_assert(!dump.stream_crc_differs);
    assert_record(&dump, 3, MT_RING_LOSS, 105, 2, 300);
    assert_record(&dump, 4, MT_RING_CONTEXT, 300, 7, ISR_CODE);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(the_end_block_gives_the_extent_of_a_loss_at_the_start)
{
    struct mt_ring_dump dump = decode_sample(NUMBERS(3, 4));
    ck_assert_uint_eq(dump.holes.count, 1);
    struct mt_ring_hole hole = dump.holes.items[0];
    ck_assert(hole.first == 0 && hole.count == 3 && hole.events == 4);
    assert_record(&dump, 0, MT_RING_LOSS, 100, 4, 300);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(the_info_block_gives_the_extent_of_a_loss_at_the_end)
{
    struct mt_ring_dump dump = decode_sample(NUMBERS(0, 1));
    ck_assert_uint_eq(dump.holes.count, 1);
    struct mt_ring_hole hole = dump.holes.items[0];
    ck_assert(hole.first == 2 && hole.events == 4 && hole.open_ended);
    assert_record(&dump, 3, MT_RING_LOSS, 105, 4, 305);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(the_stream_crc_reveals_a_block_of_another_dump)
{
    struct mt_block_set set = {0};
    for (uint32_t i = 0; i <= 4; i++)
        add(&set, i != 2 ? sample_block(i)
                         : make_block((struct header){EVENTS, 2},
                                      NUMBERS(2, 200, 0, 7, ISR_CODE, 0x201, 0, 1, 5)));
    struct mt_ring_dump dump = decode(&set);
    ck_assert_uint_eq(dump.holes.count, 0);
    ck_assert(dump.stream_crc_differs && !mt_ring_dump_is_intact(&dump));
    mt_ring_dump_deinit(&dump);
}

/* Decodes a dump that has only this block. */
static struct mt_ring_dump decode_block(unsigned type, const uint32_t *body, size_t count)
{
    struct mt_block_set set = {0};
    add(&set, make_block((struct header){type}, body, count));
    return decode(&set);
}

UNIT_TEST(operands_are_split_between_a_slot_and_its_continuation)
{
    struct mt_ring_dump dump = decode_block(
        EVENTS, NUMBERS(0, 10, 1, 0, 0, 0xF1123456, 0, 0xF0000078, 0xFFFFFFFE, 0xF2016FFF, 3));
    assert_record(&dump, 1, MT_RING_SWITCH, 0x10000000A, 0x12345678, 0xFFFFFFFE);
    assert_record(&dump, 2, MT_RING_ISR_ENTER, 0x10000000D, 0x016, 0xFFF);
    ck_assert_int_eq(dump.slots, 3);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(a_counter_is_sign_extended_unless_it_has_a_second_continuation)
{
    struct mt_ring_dump dump =
        decode_block(EVENTS, NUMBERS(0, 0, 0, 0, 0, 0xF6000000, 0, 0xF0000040, 0xFFFFFFFE,
                                     0xF6000000, 1, 0xF0000140, 0xFFFFFFFE, 0xF0000000, 1));
    assert_record(&dump, 1, MT_RING_COUNTER, 0, 0x40, -2);
    assert_record(&dump, 2, MT_RING_COUNTER, 1, 0x40, 0x1FFFFFFFE);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(torn_and_unknown_events_are_counted_and_advance_the_time)
{
    struct mt_ring_dump dump =
        decode_block(EVENTS, NUMBERS(0, 10, 0, 0, 0, 0xF9000000, 0, 0xF5000001, 2, 0xFC000000, 3,
                                     0xF0000000, 99, 0xF6000000, 4, 0xF0000100, 99, 0x101, 5));
    ck_assert(dump.events == 2 && dump.torn == 2 && dump.unknown == 1);
    assert_record(&dump, 3, MT_RING_SKIPPED, 10 + 2 + 3, 2, false);
    assert_record(&dump, 4, MT_RING_SKIPPED, 10 + 2 + 3 + 4, 2, true);
    assert_record(&dump, 5, MT_RING_ENTER, 10 + 2 + 3 + 4 + 5, 0x100, 0);
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(a_later_name_replaces_an_earlier_one_and_unknown_kinds_are_skipped)
{
    struct mt_ring_dump dump = decode_block(
        NAMES, NUMBERS(0, 300, 'a', 'a', 0, 1, 300, 'b', 0, 2, 300, 'c', 0, 4, 300, 'd', 0));
    ck_assert_uint_eq(dump.names.count, 2);
    const struct mt_ring_name *names = dump.names.items;
    ck_assert(names[0].id == 300 && !names[0].is_isr && names[0].changed);
    ck_assert_str_eq(names[0].text, "c");
    ck_assert(names[1].id == 300 && names[1].is_isr && !names[1].changed);
    ck_assert_str_eq(names[1].text, "b");
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(an_image_block_gives_the_anchor_and_build_id_and_may_have_more_fields)
{
    struct mt_ring_dump dump = decode_block(IMAGE, NUMBERS(0x8000401, 0x7F, 2, 'i', 'd', 12345));
    ck_assert(dump.has_anchor);
    ck_assert_uint_eq(dump.anchor, 0x7F08000401);
    assert_text((struct mt_str){dump.build_id, dump.build_id_size}, "id");
    mt_ring_dump_deinit(&dump);
}

UNIT_TEST(a_block_of_an_unknown_type_is_counted)
{
    struct mt_ring_dump dump = decode_block(0x1F, NUMBERS(0, 0, 0, 0, 0, 0x101, 0));
    ck_assert(dump.unknown_blocks == 1 && dump.events == 0);
    mt_ring_dump_deinit(&dump);
}

/* Gives the scanner one line or frame, all of which it must consume. */
static struct mt_scanned_piece scan(struct mt_dump_scanner *scanner, struct bytes bytes)
{
    struct mt_scanned_piece piece = mt_dump_scanner_next(scanner, view(&bytes));
    ck_assert_uint_eq(piece.size, bytes.size);
    return piece;
}

UNIT_TEST(the_scanner_finds_where_text_and_binary_dumps_begin_and_end)
{
    for (int binary = 0; binary <= 1; binary++) {
        struct mt_dump_scanner scanner = {0};
        for (uint32_t i = 0; i < 10; i++) {
            struct bytes block = sample_block(i % 5);
            struct mt_scanned_piece piece =
                scan(&scanner, binary ? as_frame(block) : as_line(block));
            ck_assert_int_eq(piece.begins, i % 5 == 0);
            ck_assert_int_eq(piece.ends, i % 5 == 4);
            ck_assert_int_eq(piece.repeats, i == 5);
        }
        ck_assert(scanner.dumps == 2 && scanner.damaged_dumps == 0 && scanner.binary == binary);
    }
}

UNIT_TEST(the_scanner_stops_before_a_dump_and_waits_for_the_rest_of_a_block)
{
    struct bytes forms[] = {as_frame(sample_block(0)), as_line(sample_block(0))};
    for (size_t i = 0; i < MT_COUNT(forms); i++) {
        struct mt_dump_scanner scanner = {0};
        struct bytes log = {"Ready\n", 6};
        put_text(&log, view(&forms[i]));
        struct mt_scanned_piece piece = mt_dump_scanner_next(&scanner, view(&log));
        ck_assert(piece.size == 6 && !piece.begins);
        for (size_t size = 1; size < forms[i].size - 1; size++)
            ck_assert_uint_eq(
                mt_dump_scanner_next(&scanner, mt_str_head(view(&forms[i]), size)).size, 0);
        ck_assert(scan(&scanner, forms[i]).begins);
    }
}

UNIT_TEST(the_scanner_counts_dumps_without_a_start_or_an_end_as_damaged)
{
    struct mt_dump_scanner scanner = {0};
    ck_assert(scan(&scanner, as_line(sample_block(3))).lacks_start);
    ck_assert(scan(&scanner, as_line(sample_block(4))).ends);
    ck_assert(scanner.dumps == 1 && scanner.damaged_dumps == 1);
    ck_assert(!scan(&scanner, as_line(empty_block((struct header){INFO, .id = 7}))).lacks_start);
    mt_dump_scanner_finish(&scanner);
    ck_assert(scanner.dumps == 2 && scanner.damaged_dumps == 2);
}

UNIT_TEST(the_scanner_follows_the_interleaved_dumps_of_two_cores)
{
    struct mt_dump_scanner scanner = {0};
    ck_assert(scan(&scanner, as_frame(empty_block((struct header){INFO, 0, 1}))).begins);
    ck_assert(scan(&scanner, as_frame(empty_block((struct header){INFO, 0, 2, 256}))).begins);
    ck_assert(scan(&scanner, as_frame(empty_block((struct header){END, 1, 1}))).ends);
    ck_assert(scan(&scanner, as_frame(empty_block((struct header){END, 1, 2, 256}))).ends);
    ck_assert(scanner.dumps == 2 && scanner.damaged_dumps == 0);
}
