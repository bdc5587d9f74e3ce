/* A kernel's spans among a thread's marks: each end, though it has no name, ends its own span. */
#include "hitrace/thread_spans.h"

#include "unit.h"

enum { STEPS = 60, SEEDS = 300, MARK = 0 };

/* The open spans of the thread's track and of its overflow track, by name. */
struct observer {
    mt_name_id open[2][STEPS];
    size_t depth[2];
    mt_name_id ended;
    bool on_overflow;
};

static struct mt_error *observe(void *state, const struct mt_event *event)
{
    struct observer *observer = state;
    size_t track = event->track - 1;
    observer->on_overflow |= track == 1;
    if (event->kind == MT_EVENT_BEGIN)
        observer->open[track][observer->depth[track]++] = event->name;
    else if (observer->depth[track] && !(event->flags & MT_EVENT_UNMATCHED))
        observer->ended = observer->open[track][--observer->depth[track]];
    return NULL;
}

static void add_mark(struct mt_thread_spans *spans, struct observer *observer, bool begins)
{
    struct mt_event mark = {.kind = begins ? MT_EVENT_BEGIN : MT_EVENT_END, .track = 1};
    assert_ok(mt_thread_spans_see_mark(spans, &mark));
    observer->ended = MARK;
    assert_ok(observe(observer, &mark));
    ck_assert_uint_eq(observer->ended, MARK);
}

static void end_item(struct mt_thread_spans *spans, struct observer *observer)
{
    if (!mt_thread_span_top(spans, MT_WORK_ITEM))
        return;
    observer->ended = MARK;
    assert_ok(mt_thread_span_end(spans, MT_VALID));
    ck_assert(spans->reading->planning || observer->ended != MARK);
}

/* Tells whether the overflow track was used. */
static bool read_steps(struct mt_span_reading reading, uint32_t seed)
{
    struct observer observer = {0};
    struct mt_thread_spans spans = {.reading = &reading};
    reading.emit = observe;
    reading.emit_state = &observer;
    for (reading.number = 1; reading.number <= STEPS; reading.number++) {
        uint32_t choice = next_random(&seed) >> 22;
        mt_track_id track;
        if (choice < 2)
            add_mark(&spans, &observer, choice);
        else if (choice == 2)
            end_item(&spans, &observer);
        else
            assert_ok(mt_thread_span_begin(&spans, (struct mt_thread_span){.kind = MT_WORK_ITEM},
                                           "workqueue", MT_STR("item"), &track));
    }
    mt_thread_spans_deinit(&spans);
    return observer.on_overflow;
}

UNIT_TEST(no_end_of_a_mark_or_of_a_kernel_span_ends_the_other)
{
    int overflows = 0;
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        struct mt_context context = {0};
        struct mt_trace trace;
        struct mt_kernel_tracks tracks = {0};
        struct mt_map fates = {0};
        mt_trace_init(&trace, &context, "trace");
        assert_ok(mt_trace_add_source(&trace, "source", &tracks.source));
        struct mt_span_reading reading = {.tracks = &tracks, .fates = &fates, .planning = true};
        assert_ok(mt_thread_track(&tracks, 11, MT_STR("worker"), 10, &reading.thread));
        read_steps(reading, seed);
        reading.planning = false;
        overflows += read_steps(reading, seed);
        mt_map_deinit(&fates);
        mt_kernel_tracks_deinit(&tracks);
        mt_trace_deinit(&trace);
    }
    ck_assert_int_gt(overflows, 0);
}
