/* Which thread an FFRT task depended on between its marks. */
#include "hitrace/ffrt_progress.h"

#include <stdio.h>
#include <stdlib.h>

#include "unit.h"

/* `script` has "THREAD MARK" between semicolons. A mark is the type, a bar and the name, with the
 * gid 7, or E for the end of a run. `expected` has what each mark ends. */
static void assert_stretches(const char *script, const char *expected)
{
    struct mt_ffrt_progress progress = {0};
    char found[256] = "";
    char name[32];
    char text[64];
    for (const char *at = script; at; at = strchr(at + 1, ';')) {
        char *rest;
        mt_track_id thread = (mt_track_id)strtoul(at + (*at == ';'), &rest, 10);
        struct mt_ffrt_stretch ended;
        if (rest[1] == 'E') {
            ended = mt_ffrt_progress_end_run(&progress, thread);
        } else {
            struct mt_mark mark;
            struct mt_ffrt_mark ffrt;
            ck_assert_int_eq(sscanf(rest + 3, "%31[^;]", name), 1);
            snprintf(text, sizeof text, "%c|1|H:%s%c7", rest[1], name, rest[1] == 'B' ? '|' : ' ');
            mt_mark_parse(mt_str_of(text), &mark);
            mt_ffrt_mark_parse(&mark, &ffrt);
            ck_assert_msg(ffrt.event, "%s", text);
            ended = mt_ffrt_progress_follow(&progress, &ffrt, thread);
        }
        /* The first mark begins the task's span. */
        if (ended.how && at != script)
            snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s %u",
                     *found ? ", " : "", ended.how, ended.thread);
    }
    ck_assert_str_eq(found, expected);
}

UNIT_TEST(a_task_that_is_ready_at_once)
{
    assert_stretches("1 F|P; 1 F|R; 2 B|FFRTa; 2 F|Co; 2 F|F",
                     "was submitted by 1, was queued for 2, occupied the worker 2");
}

UNIT_TEST(a_task_with_dependencies_waits_for_its_waker)
{
    assert_stretches("1 B|P[a]; 1 B|FFBK[dep]; 3 B|FFWK; 3 F|R; 2 B|FFRT::[a]",
                     "was submitted by 1, had not started, until it was released by 3, "
                     "had not started, until it was released by 3, was queued for 2");
}

UNIT_TEST(a_coroutine_resumes_on_another_worker)
{
    assert_stretches(
        "2 B|FFRTa; 2 B|FFBKmtx; 2 F|B; 2 E; 4 B|FFWK; 3 B|FFRTa; 3 F|F",
        "occupied the worker 2, waited for 4, was queued for 3, occupied the worker 3");
}

UNIT_TEST(a_block_without_a_switch_stays_on_its_worker)
{
    assert_stretches("2 B|FFRTa; 2 B|FFBKchd; 2 F|F", "occupied the worker 2");
}

UNIT_TEST(a_wake_overtakes_its_block)
{
    assert_stretches("2 B|FFRTa; 4 B|FFWK; 4 F|R; 2 F|B; 3 B|FFRTa",
                     "occupied the worker 2, was queued for 3");
}

UNIT_TEST(a_late_ready_mark_is_no_wake)
{
    assert_stretches("1 B|P[a]; 2 B|FFRTa; 1 F|R; 2 F|B; 4 B|FFWK",
                     "was queued for 2, occupied the worker 2, waited for 4");
}

UNIT_TEST(a_libuv_task_is_done_after_its_run)
{
    assert_stretches("1 F|P; 2 B|FFRTex_task; 2 E; 2 F|F",
                     "was queued for 2, occupied the worker 2, occupied the worker 2");
}

UNIT_TEST(an_item_of_a_queue_may_wait_long_for_its_own_submitter)
{
    assert_stretches("1 B|P[sq_1]; 1 F|R; 2 B|FFRTsq_a; 2 F|E; 2 F|D",
                     "had not started, until it was released by 1, "
                     "was queued for 2, occupied the worker 2");
}

UNIT_TEST(marks_that_do_not_fit_give_no_thread)
{
    assert_stretches("2 F|B; 3 B|FFRTa", "waited for 0");     /* no wake */
    assert_stretches("2 B|FFRTa; 3 B|FFRTa", "waited for 0"); /* no block */
    assert_stretches("2 B|FFRTa; 3 F|F", "waited for 0");     /* no resumption */
    assert_stretches("1 F|R; 2 F|B", "waited for 0");         /* no run */
    assert_stretches("1 F|R; 4 B|FFWK", "waited for 0");      /* no run and no block */
}

UNIT_TEST(an_item_that_finishes_without_starting_was_cancelled)
{
    assert_stretches("1 B|P[sq_1]; 3 F|D", "was cancelled by 3");
    assert_stretches("1 B|P[sq_1]; 3 F|F", "was cancelled by 3");
    assert_stretches("1 B|P[job]; 3 F|F", "waited for 0");
}
