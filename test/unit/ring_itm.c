/* ITM packets, written out from the tables of the Armv7-M Architecture Reference Manual. */
#include "ring/itm.h"

#include "base/crc32.h"
#include "unit.h"

/* Every payload that is not port 1's is made of bytes that look like its headers. */
#define MIXED                                                                                      \
    "\0\0\0\0\0\x80\x09G\x70\x0AHI\x30\xC0\x89\x09\x0BJKLM\x94\x89\x89\x89\x09\x09N"               \
    "\xB4\x89\x89\x89\x89\x89\x01\x09O\x08\x8C\x89\x89\x89\x89\x09P\x0D\x09\x0E\x09\x09"           \
    "\x17\x09\x09\x09\x09\x01\x09\x13\x09\x09\x09\x09\x09Q"

UNIT_TEST(only_the_port_is_kept_wherever_the_bytes_are_cut)
{
    const struct mt_str packets = MT_STR(MIXED);
    for (size_t cut = 0; cut <= packets.size; cut++) {
        struct mt_itm_decoder decoder = {.port = 1};
        char out[sizeof MIXED];
        size_t size = mt_itm_decode(&decoder, mt_str_head(packets, cut), out);
        size += mt_itm_decode(&decoder, mt_str_tail(packets, cut), out + size);
        assert_text((struct mt_str){out, size}, "GHIJKLMNOPQ");
    }
}

UNIT_TEST(a_synchronization_packet_ends_any_misreading)
{
    for (uint32_t seed = 0, i = 0; i < 1000; i++) {
        char out[16];
        struct mt_itm_decoder decoder = {.port = 1};
        for (int noise = 0; noise < 9; noise++)
            mt_itm_decode(&decoder, (struct mt_str){&(char){(char)next_random(&seed)}, 1}, out);
        mt_itm_decode(&decoder, MT_STR("\0\0\0\0\0\x80"), out);
        assert_text((struct mt_str){out, mt_itm_decode(&decoder, MT_STR("\x0Bstep"), out)}, "step");
    }
}

enum { FRAME_BYTES = 14 };

static void make_frame(char *frame)
{
    memcpy(frame, (char[]){'\xB7', 'R', 12, 0x14, 1, 2, 3, 0, 0, 1}, 10);
    uint32_t crc = mt_crc32(0, (struct mt_str){frame + 2, 8});
    for (int i = 0; i < 4; i++)
        frame[10 + i] = (char)(crc >> 8 * i);
}

/* Gives the filter one byte at a time, and collects its output. */
static void filter_bytes(struct mt_itm_filter *filter, struct mt_str bytes, struct mt_buf *out)
{
    for (size_t i = 0; i < bytes.size; i++) {
        struct mt_str piece = {bytes.data + i, 1};
        assert_ok(mt_itm_filter_take(filter, &piece));
        mt_buf_add(out, piece);
    }
}

UNIT_TEST(the_filter_finds_a_block_at_any_distance_in_bounded_memory)
{
    char frame[FRAME_BYTES];
    make_frame(frame);
    static const char zeros[65536];
    for (size_t idle = sizeof zeros - 2 * FRAME_BYTES; idle <= sizeof zeros; idle++) {
        struct mt_itm_filter filter = {0};
        struct mt_buf out = {0};
        for (int i = 0; i < 21; i++)
            assert_ok(mt_itm_filter_take(&filter, &(struct mt_str){zeros, idle}));
        for (size_t i = 0; i < FRAME_BYTES; i++)
            filter_bytes(&filter, (struct mt_str){(char[]){0x29, frame[i]}, 2}, &out);
        ck_assert_uint_eq(filter.search.port, 5);
        ck_assert_uint_lt(filter.bytes.size, 3 * sizeof zeros);
        ck_assert_mem_eq(out.data + out.size - FRAME_BYTES, frame, FRAME_BYTES);
        mt_itm_filter_deinit(&filter);
        mt_buf_deinit(&out);
    }
}

UNIT_TEST(a_plain_block_ends_the_search)
{
    char bytes[2 + FRAME_BYTES] = "\x29R"; /* the start of a line on port 5, which never goes on */
    make_frame(bytes + 2);
    struct mt_itm_filter filter = {0};
    struct mt_buf out = {0};
    filter_bytes(&filter, (struct mt_str){bytes, sizeof bytes}, &out);
    ck_assert_int_eq(filter.search.verdict, MT_ITM_ABSENT);
    ck_assert(mt_str_equal(mt_buf_str(&out), (struct mt_str){bytes, sizeof bytes}));
    mt_itm_filter_deinit(&filter);
    mt_buf_deinit(&out);
}
