/* Tests the Telnet decoder with input that is split at every place. */
#include "record/telnet.h"
#include "unit.h"

static void expect(struct mt_str sent, struct mt_str data, struct mt_str replies)
{
    for (size_t step = 1; step <= sent.size; step++) {
        struct mt_telnet telnet = {0};
        struct mt_buf got = {0}, answered = {0};
        for (size_t at = 0; at < sent.size; at += step)
            mt_telnet_receive(&telnet,
                              (struct mt_str){sent.data + at, MT_MIN(step, sent.size - at)}, &got,
                              &answered);
        mt_telnet_finish(&telnet, &got);
        ck_assert(mt_str_equal(mt_buf_str(&got), data));
        ck_assert(mt_str_equal(mt_buf_str(&answered), replies));
        mt_buf_deinit(&got);
        mt_buf_deinit(&answered);
    }
}

UNIT_TEST(data_that_only_resembles_a_negotiation_is_unchanged)
{
    const struct mt_str inputs[] = {MT_STR("\xff"), MT_STR("\xff\xfb"), MT_STR("\xff\xff\xfb\x01"),
                                    MT_STR("\xff\xfb\x80\xff\xff"),
                                    MT_STR("x\xff\xfb\x01\xff\xff")};
    for (size_t i = 0; i < MT_COUNT(inputs); i++)
        expect(inputs[i], inputs[i], MT_STR(""));
}

UNIT_TEST(commands_and_their_parameters_are_removed)
{
    expect(MT_STR("\xff\xfd\x18x\xff\xff\xff\xf1y\xff\xfa\x2c\x6b\xff\xff\x01\xff\xf0z\r\0"),
           MT_STR("x\xffyz\r\0"), MT_STR("\xff\xfc\x18\xff\xfd\x00"));
}

UNIT_TEST(an_option_is_answered_once)
{
    expect(MT_STR("\xff\xfb\x00\xff\xfb\x00\xff\xfd\x01\xff\xfd\x01\xff\xfe\x03x"), MT_STR("x"),
           MT_STR("\xff\xfd\x00\xff\xfc\x01"));
}

UNIT_TEST(only_the_whole_greeting_of_qemu_ends_the_escapes)
{
    expect(MT_STR("\xff\xfb\x01\xff\xfb\x03\xff\xfb\x00\xff\xfd\x00\xff\xff"), MT_STR("\xff\xff"),
           MT_STR("\xff\xfd\x01\xff\xfd\x00\xff\xfd\x03\xff\xfb\x00"));
    expect(MT_STR("\xff\xfb\x01\xff\xfb\x03\xff\xfb\x00\xff\xff"), MT_STR("\xff"),
           MT_STR("\xff\xfd\x01\xff\xfd\x00\xff\xfd\x03"));
}
