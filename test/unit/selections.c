/* Tests of selections on one source. script.h explains the scripts and the lists of calls. All
 * expected times are sums and differences of the times in the scripts. */
#include "script.h"

/* In 100 ns, a calls b and then d, and each of those calls c. */
#define TREE                                                                                       \
    "100 t begin a, 110 t begin b, 120 t begin c, 125 t end c, 140 t end b,"                       \
    "150 t begin d, 160 t begin c, 180 t end c, 190 t end d, 200 t end a"

static struct mt_selection *load(const char *steps)
{
    start_test();
    add_script(steps);
    return &test.trace.selection;
}

static void add_phase(const char *name, int64_t from_ns, int64_t to_ns)
{
    struct mt_annotation phase = {
        .kind = MT_PHASE, .text = name_id(name), .from = AT(from_ns), .to = AT(to_ns)};
    assert_ok(MT_VEC_PUSH(&test.trace.annotations, phase));
}

UNIT_TEST(a_window_cuts_the_calls_at_its_edges)
{
    load(TREE);
    select_window(115, 170);
    pair();
    assert_calls("c 120..125 5/5, b 115..140 25/20 estimated, c 160..170 10/10 estimated, "
                 "d 150..170 20/10 estimated, a 115..170 55/10 estimated");
    ck_assert_int_eq(test.trace.begin_ns, 115);
    ck_assert_int_eq(test.trace.end_ns, 170);
    ck_assert_int_eq(test.trace.events, 5);
}

UNIT_TEST(a_relative_bound_counts_from_the_first_event)
{
    struct mt_selection *selection = load(TREE);
    selection->from = AFTER_START(85);
    pair();
    assert_calls("d 185..190 5/5 estimated, a 185..200 15/10 estimated");
}

UNIT_TEST(windows_that_touch_add_up_to_the_whole)
{
    static const char *const paths[] = {"t/a", "t/a/b", "t/a/b/c", "t/a/d", "t/a/d/c"};
    static const int64_t whole_ns[] = {100 - 30 - 40, 30 - 5, 5, 40 - 20, 20};
    for (int64_t edge = 100; edge <= 200; edge += 5) {
        int64_t sum_ns[MT_COUNT(paths)] = {0};
        for (int second = 0; second < 2; second++) {
            load(TREE);
            select_window(second ? edge : 0, second ? 300 : edge);
            pair();
            for (size_t i = 0; i < MT_COUNT(paths); i++)
                sum_ns[i] += find_path(paths[i]) ? find_path(paths[i])->self_ns : 0;
        }
        for (size_t i = 0; i < MT_COUNT(paths); i++)
            ck_assert_int_eq(sum_ns[i], whole_ns[i]);
    }
}

UNIT_TEST(ties_at_the_edges_do_not_depend_on_the_order_of_tracks)
{
    static const char *const at_start[] = {"10 t end early, 10 t begin exact", "10 u begin cut",
                                           "10 v begin empty, 10 v end empty"};
    static const char *const at_end[] = {"20 t end exact, 20 t begin late",
                                         "20 u begin inner, 20 u end inner", "20 v end outer"};
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    for (size_t i = 0; i < MT_COUNT(orders); i++) {
        const int *order = orders[i];
        char steps[512];
        snprintf(steps, sizeof steps,
                 "0 t begin early, 0 v begin outer, %s,%s,%s,%s,%s,%s, 30 t end late, 30 u end cut",
                 at_start[order[0]], at_start[order[1]], at_start[order[2]], at_end[order[0]],
                 at_end[order[1]], at_end[order[2]]);
        load(steps);
        select_window(10, 20);
        pair();
        ck_assert_uint_eq(count_events(MT_EVENT_END), 4);
        assert_path("t/exact", 1, 10);
        assert_path("u/cut", 1, 10);
        assert_path("v/outer", 1, 10);
        assert_path("v/outer/empty", 1, 0);
        ck_assert_int_eq(find_path("t/exact")->quality, MT_VALID);
        ck_assert_int_eq(find_path("v/outer/empty")->quality, MT_VALID);
        ck_assert_int_eq(find_path("u/cut")->quality, MT_ESTIMATED);
        ck_assert_int_eq(find_path("v/outer")->quality, MT_ESTIMATED);
    }
}

UNIT_TEST(a_window_keeps_the_running_thread_and_the_states_from_before_it)
{
    load("0 cpu run t, 0 u sleeping, 5 t begin a, 40 cpu run u, 40 u running, 100 t end a");
    select_window(30, 70);
    pair();
    ck_assert_int_eq(nth_call(0)->cpu_ns, 10);
    ck_assert_int_eq(track_named("u")->cpu_ns, 30);
    ck_assert_int_eq(track_named("u")->state_ns[MT_SLEEPING], 10);
    ck_assert_int_eq(track_named("u")->state_ns[MT_RUNNING], 30);
}

UNIT_TEST(a_window_counts_only_its_part_of_a_gap)
{
    load("0 t begin a, 10 * gap 30, 60 * gap 30, 100 t end a");
    select_window(25, 70);
    pair();
    assert_calls("a 25..70 20/20 degraded");
    ck_assert_int_eq(test.trace.missing_ns, 15 + 10);
}

UNIT_TEST(a_window_keeps_the_samples_on_its_edges)
{
    load("9 t sample 1 a, 10 t sample 2 a, 20 t sample 4 a, 21 t sample 8 a");
    select_window(10, 20);
    pair();
    assert_path("t/a", 2, 2 + 4);
}

UNIT_TEST(a_window_drops_an_arrow_that_starts_before_it)
{
    load("0 t begin a, 20 t flow 5, 30 t flow 15, 50 t end a");
    select_window(10, 40);
    pair();
    ck_assert_uint_eq(count_events(MT_EVENT_FLOW), 1);
    ck_assert_int_eq(nth_event(MT_EVENT_FLOW, 0)->event.from_ns, 15);
}

UNIT_TEST(a_window_outside_the_trace_is_empty_and_warns)
{
    load(TREE);
    select_window(300, 400);
    pair();
    assert_calls("");
    ck_assert(has_warning("nothing lies between --from and --to"));
    ck_assert_int_eq(mt_trace_quality(&test.trace), MT_MISSING);
}

UNIT_TEST(a_window_that_ends_before_it_starts_is_refused)
{
    load(TREE);
    select_window(150, 140);
    assert_pairing_fails("--from is later than --to");
}

UNIT_TEST(depth_gives_the_time_of_deeper_calls_to_the_last_level)
{
    load(TREE)->depth = 2;
    pair();
    assert_calls("b 110..140 30/30, d 150..190 40/40, a 100..200 100/30");
}

UNIT_TEST(an_excluded_call_gives_its_self_time_and_its_callees_to_its_caller)
{
    load(TREE)->excluded = NAMES("b");
    pair();
    assert_calls("c 120..125 5/5, c 160..180 20/20, d 150..190 40/20, a 100..200 100/55");
    assert_path("t/a/c", 1, 5);
}

UNIT_TEST(focus_keeps_a_subtree_and_the_instants_inside_it)
{
    load("0 t begin a, 1 t instant out, 2 t begin b, 3 t instant in, 4 t begin c, 6 t end c,"
         "9 t end b, 12 t begin c, 13 t end c, 20 t end a")
        ->focus = NAMES("b");
    pair();
    assert_calls("c 4..6 2/2, b 2..9 7/5");
    ck_assert_uint_eq(count_events(MT_EVENT_INSTANT), 1);
    ck_assert_uint_eq(nth_event(MT_EVENT_INSTANT, 0)->event.name, name_id("in"));
}

UNIT_TEST(depth_counts_only_the_levels_that_focus_and_exclude_keep)
{
    struct mt_selection *selection = load(TREE);
    selection->focus = NAMES("b", "d");
    selection->excluded = NAMES("d");
    selection->depth = 1;
    pair();
    assert_calls("b 110..140 30/30, c 160..180 20/20");
}

UNIT_TEST(focus_and_exclude_apply_to_the_frames_of_samples)
{
    struct mt_selection *selection =
        load("0 t sample 1 a/b/c/d, 1 t sample 2 a/b/c, 2 t sample 4 a/d, 3 t sample 8");
    selection->focus = NAMES("b");
    selection->excluded = NAMES("c");
    pair();
    ck_assert_uint_eq(count_events(MT_EVENT_SAMPLE), 2);
    assert_path("t/b/d", 1, 1);
    assert_path("t/b", 1, 2);
}

UNIT_TEST(a_track_is_selected_by_name_glob_or_number)
{
    static const char *const patterns[] = {"worker", "w*", "102"};
    for (size_t i = 0; i < MT_COUNT(patterns); i++) {
        load("0 main begin a, 3 worker begin b, 10 worker end b, 20 main end a")->tracks =
            NAMES(patterns[i]);
        pair();
        assert_calls("b 3..10 7/7");
    }
}

UNIT_TEST(selecting_a_track_does_not_change_its_cpu_time)
{
    load("0 cpu run t, 0 t begin a, 10 cpu run u, 40 cpu run t, 45 t end a")->tracks = NAMES("t");
    pair();
    ck_assert_int_eq(nth_call(0)->cpu_ns, 10 + 5);
    ck_assert_int_eq(track_named("u")->cpu_ns, 0);
}

UNIT_TEST(a_name_with_brackets_or_a_pointer_is_not_a_glob)
{
    ck_assert(mt_name_matches("x[0]", "x[0]") && !mt_name_matches("x[0]", "x0"));
    ck_assert(mt_name_matches("f(char*)", "f(char*)"));
    ck_assert(!mt_name_matches("f(char*)", "f(char, int)"));
    ck_assert(mt_name_matches("f", "f(char, int)") && !mt_name_matches("f", "foo"));
    ck_assert(mt_name_matches("x*", "x[0]") && mt_name_matches("x?", "x0"));
}

UNIT_TEST(only_a_pattern_that_matches_nothing_gets_a_warning)
{
    load(TREE)->excluded = NAMES("b", "misspelt");
    pair();
    ck_assert(has_warning("--exclude 'misspelt' matches nothing"));
    ck_assert(!has_warning("'b'"));
}

UNIT_TEST(min_time_keeps_calls_of_exactly_that_length)
{
    load(TREE)->min_time = AT(30);
    pair();
    assert_calls("b 110..140 30/30, d 150..190 40/40, a 100..200 100/30");

    load(TREE)->min_time = AT(31);
    pair();
    assert_calls("d 150..190 40/40, a 100..200 100/60");
}

UNIT_TEST(min_time_judges_a_call_before_the_window_cuts_it)
{
    load(TREE)->min_time = AT(35);
    select_window(135, 155);
    pair();
    assert_calls("d 150..155 5/5 estimated, a 135..155 20/15 estimated");
}

UNIT_TEST(min_time_refuses_samples)
{
    load("0 t sample 5 a/b")->min_time = AT(1);
    assert_pairing_fails("leave out --min-time");
}

UNIT_TEST(a_phase_selects_the_range_of_the_last_annotation_of_its_name)
{
    load(TREE)->phase = "boot";
    add_phase("boot", 100, 110);
    add_phase("boot", 150, 190);
    add_phase("idle", 180, 200);
    pair();
    assert_calls("c 160..180 20/20, d 150..190 40/20, a 150..190 40/0 estimated");
    ck_assert_uint_eq(test.trace.annotations.count, 2);
    ck_assert_int_eq(mt_annotation_duration_ns(&test.trace.annotations.items[1]), 190 - 180);
    assert_text(mt_trace_name(&test.trace, test.trace.selected), "--phase boot");
}

UNIT_TEST(an_unknown_phase_is_refused_with_the_list_of_phases)
{
    load(TREE)->phase = "bot";
    add_phase("boot", 100, 110);
    assert_pairing_fails("the phases are 'boot'");
}

/* A short span and a long one, with a dependency in each. */
static struct mt_selection *load_dependencies(void)
{
    struct mt_selection *selection = load(
        "100 t begin a, 105 t instant x, 110 t end a, 120 t begin b, 130 t instant x, 190 t end b");
    test.scripts[0].events[1].kind = test.scripts[0].events[4].kind = MT_EVENT_DEPENDENCY;
    return selection;
}

static void assert_only_the_second_dependency(void)
{
    pair();
    int count = 0;
    for (size_t i = 0; i < test.count; i++) {
        if (test.recorded[i].event.kind == MT_EVENT_DEPENDENCY) {
            ck_assert_int_eq(test.recorded[i].event.ts_ns, 130);
            count++;
        }
    }
    ck_assert_int_eq(count, 1);
}

UNIT_TEST(a_dependency_is_left_out_with_its_span)
{
    load_dependencies()->min_time = AT(50);
    assert_only_the_second_dependency();
    load_dependencies()->excluded = NAMES("a");
    assert_only_the_second_dependency();
}
