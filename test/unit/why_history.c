#include "script.h"
#include "why/chain.h"
#include "why/peers.h"

static struct mt_history history;

static void add_recorded(size_t from, size_t to)
{
    history.trace = &test.trace;
    for (size_t i = from; i < to; i++)
        assert_ok(mt_history_add(&history, &test.recorded[i].event,
                                 test.recorded[i].has_span ? &test.recorded[i].span : NULL));
}

static void play(const char *steps)
{
    mt_history_deinit(&history);
    history = (struct mt_history){0};
    start_test();
    mt_trace_set_cpu_time(add_script(steps), true);
    pair();
    add_recorded(0, test.count);
}

static const char *describe(const char *track, int64_t from_ns, int64_t to_ns)
{
    static char text[512];
    struct mt_chain chain = {0};
    assert_ok(
        mt_chain_follow(&chain, &history, find_track(track), (struct mt_window){from_ns, to_ns}));
    size_t size = 0;
    for (size_t i = 0; i < chain.segments.count; i++) {
        const struct mt_segment *segment = &chain.segments.items[i];
        const struct mt_thread_activity *is = &chain.links.items[segment->link].is;
        size += (size_t)snprintf(
            text + size, sizeof text - size, "%s%d %s %s/%s", i ? ", " : "", (int)segment->dur_ns,
            mt_cause_kind_name(is->kind), mt_trace_track_name(&test.trace, mt_cause_track(is)).data,
            mt_trace_name(&test.trace, mt_trace_path_name(&test.trace, segment->path)).data);
    }
    mt_chain_deinit(&chain);
    return text;
}

#define MIGRATION                                                                                  \
    "0 cpu0 run a, 0 a running, 0 cpu1 run c, 0 c running, 0 c begin hog, 10 a begin f, "          \
    "20 a runnable, 20 cpu0 run b, 20 b running, 35 c end, 40 c sleeping, 40 cpu1 run, "           \
    "45 cpu1 run a, 45 a running, 50 a end, 60 a sleeping, 60 cpu1 run"

UNIT_TEST(a_ready_thread_is_preempted_on_the_cpu_that_it_runs_on_next)
{
    play(MIGRATION);
    ck_assert_str_eq(describe("a", 10, 50), "10 running a/f, 15 preempted c/hog, 5 preempted c/, "
                                            "5 preempted /, 5 running a/f");
}

UNIT_TEST(time_outside_the_trace_is_missing)
{
    play(MIGRATION);
    ck_assert_str_eq(describe("b", 50, 70), "10 running b/, 10 missing /");
}

UNIT_TEST(trimming_changes_no_answer_inside_a_window)
{
    for (int64_t from_ns = 0; from_ns < 60; from_ns += 5) {
        for (int64_t to_ns = from_ns + 1; to_ns <= 60; to_ns += 7) {
            play(MIGRATION);
            char before[512];
            snprintf(before, sizeof before, "%s", describe("a", from_ns, to_ns));
            mt_history_trim(&history, (struct mt_window[]){{from_ns, to_ns}, {0, 1}}, 2);
            ck_assert_str_eq(describe("a", from_ns, to_ns), before);
        }
    }
}

UNIT_TEST(trimming_forgets_the_rest)
{
    play("0 a begin f, 1 a end, 2 a begin f, 3 a end, 4 a begin f, 5 a end, 6 a begin f, 7 a end");
    ck_assert_uint_eq(history.changes, 8);
    mt_history_trim(&history, NULL, 0);
    ck_assert_uint_eq(history.changes, 3);
}

UNIT_TEST(a_recursive_callee_counts_once_and_a_gap_not_at_all)
{
    play("0 a begin f, 10 a begin g, 20 a begin g, 30 a end, 40 a end, 50 a gap 30, 100 a end");
    struct mt_callees callees = {0};
    assert_ok(mt_callees_of(&callees, &history, nth_call(2)));
    ck_assert_uint_eq(callees.rows.count, 2);
    ck_assert_int_eq(callees.rows.items[0].times.total_ns, 70);
    ck_assert_int_eq(callees.rows.items[0].times.self_ns, 40);
    ck_assert_int_eq(callees.rows.items[1].times.calls, 2);
    ck_assert_int_eq(callees.rows.items[1].times.total_ns, 30);
    MT_VEC_FREE(&callees.rows);
}

UNIT_TEST(the_typical_call_is_near_the_median_of_widely_spread_calls)
{
    play("0 a begin f, 1 a end");
    for (uint32_t round = 1; round < 20; round++) {
        uint32_t seed = round;
        struct mt_peers peers = {0};
        struct mt_span call = *nth_call(0);
        for (int i = 0; i < 500; i++) {
            call.begin_ns++;
            call.total_ns = 1000 + next_random(&seed) % 30000;
            assert_ok(mt_peers_add(&peers, &history, &call, &(int64_t){1}));
        }
        int64_t median_ns = mt_stats_percentile(&peers.stats, 50);
        int64_t typical_ns =
            mt_peers_nearest(&peers, median_ns, nth_call(0), 0, NULL)->call.total_ns;
        ck_assert_int_lt(llabs(typical_ns - median_ns), median_ns / 16);
        mt_peers_deinit(&peers);
    }
}
