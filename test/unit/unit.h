/* unit.h: Check, with tests that register themselves. */
#ifndef MT_TEST_UNIT_H
#define MT_TEST_UNIT_H

#include <check.h>
#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

void unit_add(const TTest *test);

#define UNIT_TEST(name)                                                                            \
    static void name##_body(void);                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body();                                                                             \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_add(void)                                      \
    {                                                                                              \
        unit_add(name);                                                                            \
    }                                                                                              \
    static void name##_body(void)

/* 24 bits. */
static inline uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525U + 1013904223U;
    return *seed >> 8;
}

static inline void assert_ok(struct mt_error *error)
{
    ck_assert_msg(!error, "%s", error ? error->message : "");
}

static inline void assert_text(struct mt_str text, const char *expected)
{
    ck_assert_msg(mt_str_is(text, expected), "'%.*s' is not '%s'", MT_STR_ARG(text), expected);
}

#endif
