#include "analysis/refresh.h"
#include "unit.h"

UNIT_TEST(names_are_recognized_in_each_version_and_not_by_chance)
{
    static const struct {
        const char *name;
        enum mt_landmark_kind kind;
    } cases[] = {
        {"H:ReceiveVsync dataCount:24bytes now:1", MT_LANDMARK_RECEIVE_VSYNC},
        {"ReceiveVsync ", MT_LANDMARK_RECEIVE_VSYNC},
        {"ReceiveVsyncLater", MT_LANDMARK_NONE},
        {"Choreographer#doFrame", MT_LANDMARK_DO_FRAME},
        {"Choreographer#doFrame -1", MT_LANDMARK_DO_FRAME},
        {"Choreographer#doFrame - resynced to 4 in 1.0ms", MT_LANDMARK_NONE},
        {"DrawFrames 12", MT_LANDMARK_DRAW_FRAME},
        {"DrawFrames setSurfaceName shop", MT_LANDMARK_NONE},
        {"commit 7 vsyncIn 10.00ms", MT_LANDMARK_SF_COMMIT},
        {"commit", MT_LANDMARK_NONE},
        {"void A::MainThread::HandleLaunchAbility(B &, C)##org.shop", MT_LANDMARK_LAUNCH_ABILITY},
        {"A::MainThread::HandleLaunchAbility##org.shop", MT_LANDMARK_LAUNCH_ABILITY},
        {"void A::AppMgrServiceInner::LoadAbilityNoAppRecord(B)", MT_LANDMARK_NONE},
        {"void run(A::AppMgrServiceInner::LoadAbility)", MT_LANDMARK_NONE},
        {"", MT_LANDMARK_NONE},
    };
    for (size_t i = 0; i < MT_COUNT(cases); i++)
        ck_assert_msg(mt_landmark_of(mt_str_of(cases[i].name)).kind == cases[i].kind, "%s",
                      cases[i].name);
}

UNIT_TEST(a_number_follows_its_key_or_is_unknown)
{
    struct mt_landmark mark =
        mt_landmark_of(MT_STR("ReceiveVsync now:12 expectedEnd: 34 vsyncId:-5, fd:"));
    ck_assert_int_eq(mt_landmark_number(&mark, "now:"), 12);
    ck_assert_int_eq(mt_landmark_number(&mark, "expectedEnd:"), 34);
    ck_assert_int_eq(mt_landmark_number(&mark, "vsyncId:"), -1);
    ck_assert_int_eq(mt_landmark_number(&mark, "fd:"), -1);
    ck_assert_int_eq(mt_landmark_number(&mark, "period:"), -1);
}

static void tick(struct mt_refresh *refresh, int64_t ts_ns)
{
    mt_refresh_add(refresh,
                   &(struct mt_event){.kind = MT_EVENT_COUNTER, .track = 1, .ts_ns = ts_ns},
                   &(struct mt_landmark){.kind = MT_LANDMARK_VSYNC_COUNTER});
}

UNIT_TEST(ticks_with_jitter_and_pauses_give_the_nominal_period)
{
    static const int64_t periods_ns[] = {16666667, 8333333, 11111111, 6944444, 16666667};
    struct mt_refresh refresh = {0};
    uint32_t seed = 1;
    int64_t now_ns = 0;
    for (size_t i = 0; i < MT_COUNT(periods_ns); i++) {
        for (int count = 0; count < 200; count++) {
            now_ns += periods_ns[i] * (count % 50 == 49 ? 12 : 1);
            tick(&refresh, now_ns + next_random(&seed) % 100000);
            if (count >= 2)
                ck_assert_int_eq(refresh.period_ns, periods_ns[i]);
        }
    }
}

UNIT_TEST(a_change_of_phase_is_no_change_of_rate)
{
    static const int64_t times_us[] = {0, 16667, 33333, 44000, 60667, 77333};
    struct mt_refresh refresh = {0};
    for (size_t i = 0; i < MT_COUNT(times_us); i++) {
        tick(&refresh, times_us[i] * 1000);
        ck_assert_int_eq(refresh.period_ns, i < 2 ? 0 : 16666667);
    }
}
